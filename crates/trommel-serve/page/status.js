// How the run stands.

import { byId, element } from "./dom.js";

/** `state` is `running`, `done`, `stopped` or `failed`. */
export function showState(state, title) {
  byId("output").dataset.state = state;
  byId("state").textContent = title;
  if (state !== "running" && document.activeElement === byId("stop")) byId("run").focus();
  byId("stop").disabled = state !== "running";
}

export function showFacts(facts, part = 0, device = "") {
  const parts = facts.filter(Boolean).flatMap((fact) => [" · ", element("span", {}, fact)]);
  byId("facts").replaceChildren(...parts.slice(1));
  byId("progress").value = part;
  byId("device").textContent = device;
}

export function notify(message = "", level = "warning") {
  Object.assign(byId("notice"), { textContent: message, className: level, hidden: !message });
}
