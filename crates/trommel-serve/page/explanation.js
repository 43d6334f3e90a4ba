// The chosen result: its items as cards, and its steps.

import { byId, element } from "./dom.js";
import { ask } from "./server.js";

const [title, panel, cards] = ["why-title", "explanation", "cards"].map(byId);
let asked = 0;

const hint = (text) => element("p", { className: "hint" }, text);
const list = (lines) =>
  element("dl", {}, ...lines.flatMap(([label, value]) => [element("dt", {}, label), element("dd", {}, value)]));

/** Words come before numbers, since they say which item it is. */
function card([place, cells, called]) {
  const isNumber = ([, cell]) => !Number.isNaN(Number(cell));
  const own = cells.filter(([heading, cell]) => cell !== called || !/^(name|id)$/i.test(heading));
  const heading = element("h3", {}, element("span", {}, place), " ", called);
  return element(
    "article",
    { className: "card panel" },
    heading,
    list(own.toSorted((a, b) => isNumber(a) - isNumber(b))),
  );
}

/** The cards keep their room unless `isFinal`, so that the table does not jump from run to run. */
export function clearExplanation(isFinal) {
  asked++;
  panel.ariaBusy = null;
  title.textContent = "Explanation";
  cards.style.minHeight = isFinal ? "" : `${cards.offsetHeight}px`;
  cards.hidden ||= isFinal;
  cards.replaceChildren();
  panel.replaceChildren(hint("Choose a row or a point to see every let and require of that result."));
}

/** A result's rank changes while a search runs, and it has none once it is out of the table. */
export function showRank(rank, isIteration) {
  const called = rank === undefined ? "a result that has since been beaten" : `#${rank}`;
  title.textContent = `Explanation of ${called}${isIteration ? ", at its start" : ""}`;
}

/** The server has kept the run's model and data, whatever has been edited or saved since. */
export async function explain(run, { member, number }) {
  const turn = ++asked;
  panel.ariaBusy = "true";
  const { error, lines, rows = [] } = await ask("explain", { run, member, number });
  if (turn !== asked) return;
  panel.ariaBusy = null;
  panel.replaceChildren(error ? hint(error.message) : list(lines));
  cards.replaceChildren(...rows.map(card));
  cards.style.minHeight = "";
  cards.hidden = rows.length === 0;
}
