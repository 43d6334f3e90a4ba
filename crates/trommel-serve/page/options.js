// The fields of the toolbar. Each work has its own values of them.

import { byId, offer } from "./dom.js";
import { notify } from "./status.js";

const IDS = ["question", "top", "table", "within", "by", "time-limit", "steps", "precision", "color", "size"];
const USUAL = Object.fromEntries(IDS.map((id) => [id, byId(id).defaultValue ?? byId(id).options[0]?.value]));

const numberOf = (text) => (text === "" ? null : Number(text));

function canAsk({ objectives, picked }, question) {
  const needs = { pareto: objectives > 1, "per-row": objectives > 0 && picked.length > 0, team: objectives === 1 };
  return needs[question] ?? true;
}

/** What a work's run is to be. A choice that its model no longer offers gives way to the usual one. */
export function optionsOf(work) {
  const all = { ...USUAL, ...work.options };
  return {
    ...all,
    question: canAsk(work, all.question) ? all.question : USUAL.question,
    table: work.picked.includes(all.table) ? all.table : work.picked[0],
    top: numberOf(all.top),
    within: numberOf(all.within),
    timeLimit: numberOf(all["time-limit"]),
    maxSteps: numberOf(all.steps),
  };
}

export function showOptions(work) {
  const options = optionsOf(work);
  offer(byId("table"), work.picked);
  if (![...byId("color").options].some(({ value }) => value === options.color)) offer(byId("color"), [options.color]);
  for (const option of byId("question").options) option.disabled = !canAsk(work, option.value);
  for (const id of IDS) byId(id).value = options[id] ?? "";
}

/** `current()` gives the open work. */
export function onOptions(current, changed) {
  for (const field of IDS.map(byId)) {
    field.onchange = () => {
      if (field.validity.valid) {
        current().options[field.id] = field.value;
        return changed();
      }
      notify(`${field.parentElement.textContent.trim()} stays as it was. ${field.validationMessage}`);
      showOptions(current());
    };
  }
}
