// The table of a team's members. A work holds it as rows of cells under a row of headings.

import { byId, download, element } from "./dom.js";
import { field } from "./fields.js";
import { ask } from "./server.js";

/** What a file is dropped on to become the members. No input can have this name. */
export const MEMBERS = "#members";
const OWN_COLUMNS = ["name", "weight", "model"];

let changed;

/** `listener(delay)` follows each change, and `choose(name)` asks for a file. */
export function onMembers(listener, choose) {
  changed = listener;
  byId("load-members").onclick = () => choose(MEMBERS);
}

/** Gives a work the members of an upload. Without one, it gets those of a `team.csv` beside it, or else two plain ones. */
export async function loadMembers(work, upload) {
  const { error, cells } = await ask("members", { source: work.source(), upload });
  if (error && upload) throw new Error(error.message.replace(/^error: /, ""));
  work.members = cells ?? [["name", "weight"], ...["First", "Second"].map((name) => [name, ""])];
}

function csv(cells) {
  const isFormula = (cell) => /^[=+\-@\t\r]/.test(cell) && Number.isNaN(Number(cell));
  const quoted = (cell) => (/[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  return cells.map((row) => `${row.map((cell) => quoted(isFormula(cell) ? `'${cell}` : cell)).join()}\n`).join("");
}

export function showMembers(work) {
  const [headings, ...members] = work.members;
  const reshaping = (change) => (event) => {
    change(event);
    showMembers(work);
    changed(0);
  };
  const remover = (what, disabled, remove) =>
    element("button", { className: "quiet", ariaLabel: `Remove ${what}`, disabled, onclick: reshaping(remove) }, "×");
  const heading = (name, column) => {
    const remove = () => work.members.forEach((cells) => cells.splice(column, 1));
    const choices = (work.input(name)?.choices?.texts ?? []).map((text) => new Option(text));
    const list = element("datalist", { id: `choices-${column}` }, ...choices);
    return element("span", {}, name, remover(`the column ${name}`, headings.length === 1, remove), list);
  };
  const line = (cells, place) => {
    const cell = (text, column) => {
      const made = field(text, (typed, delay) => {
        cells[column] = typed;
        changed(delay);
      });
      made.setAttribute("list", `choices-${column}`);
      return Object.assign(made, {
        size: Math.max(text.length, 4),
        ariaLabel: `${headings[column]} of member ${place + 1}`,
      });
    };
    const remove = () => work.members.splice(place + 1, 1);
    return [...cells.map(cell), remover(`member ${place + 1}`, members.length === 1, remove)];
  };
  byId("roster").style.setProperty("--columns", headings.length);
  byId("roster").replaceChildren(...headings.map(heading), element("span"), ...members.flatMap(line));

  const params = work.inputs.filter(({ kind }) => kind === "param").map(({ name }) => name);
  const unused = [...new Set([...OWN_COLUMNS, ...params])].filter((name) => !headings.includes(name));
  byId("add-column").replaceChildren(new Option("Add a column…", ""), ...unused.map((name) => new Option(name)));
  byId("add-column").onchange = reshaping(({ target }) =>
    work.members.forEach((cells) => cells.push(cells === headings ? target.value : "")),
  );
  byId("add-member").onclick = reshaping(() =>
    work.members.push(headings.map((name) => (name === "name" ? `Member ${members.length + 1}` : ""))),
  );
  byId("save-members").onclick = () => download("members.csv", csv(work.members));
}
