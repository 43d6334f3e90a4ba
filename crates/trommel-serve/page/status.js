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

/** Shows the engine's warnings about a run. They stay until the next, whatever is edited. */
export function caution(cautions) {
  byId("cautions").append(...cautions.map(({ message }) => element("p", { className: "warning" }, message)));
}

export function clearStatus() {
  notify();
  showFacts([]);
  byId("cautions").replaceChildren();
}

/** Shows something that is about no one run, until it is dismissed or its topic comes without a message. */
export function alert(topic, message) {
  const earlier = byId(`alert-${topic}`);
  if (earlier?.firstChild.textContent === message) return;
  earlier?.remove();
  if (!message) return;
  const dismiss = element("button", { className: "quiet far", onclick: () => alert(topic) }, "Dismiss");
  byId("alerts").append(element("p", { id: `alert-${topic}`, className: "warning bar" }, message, dismiss));
}
