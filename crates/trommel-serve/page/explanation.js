// One result, step by step.

import { byId, element } from "./dom.js";
import { ask } from "./server.js";

const [title, panel] = ["why-title", "explanation"].map(byId);
let asked = 0;

const hint = (text) => element("p", { className: "hint" }, text);
const list = (lines) =>
  element("dl", {}, ...lines.flatMap(([label, value]) => [element("dt", {}, label), element("dd", {}, value)]));

export function clearExplanation() {
  asked++;
  title.textContent = "Explanation";
  panel.replaceChildren(hint("Choose a row or a point to see every let and require of that result."));
}

/** `source` is that of the run, whatever has been edited since. */
export async function explain(source, row, isIteration) {
  const turn = ++asked;
  const { error, lines, rows } = await ask("explain", { source, number: row.number });
  if (turn !== asked) return;
  title.textContent = `Explanation of #${row.cells[0]}${isIteration ? ", at its start" : ""}`;
  if (error) return panel.replaceChildren(hint(error.message));
  const cells = rows.map(([name, cells]) => [name, cells.map((cell) => cell.join("\u00a0")).join(", ")]);
  panel.replaceChildren(...[lines, cells].filter((part) => part.length).map(list));
}
