// Controls for a param whose sensible values the model shows.

import { element } from "./dom.js";
import { checkbox, field } from "./fields.js";

/** The texts of a list as a model writes it, or nothing if it is anything else. */
export function textsIn(written) {
  try {
    const list = JSON.parse(written);
    return list.every((item) => typeof item === "string") ? list : undefined;
  } catch {
    return undefined;
  }
}

/** A menu. Unless the model allows no other text, its last entry turns it into a field. */
export function oneOf({ texts, areAll }, usual, text, change) {
  const offered = [...new Set([...texts, usual, text])];
  const menu = element("select", {}, ...offered.map((it) => new Option(it || "(none)", it, false, it === text)));
  if (!areAll) menu.append(new Option("Other…"));
  menu.onchange = () => {
    if (menu.selectedIndex < offered.length) return change((text = menu.value));
    const other = Object.assign(field(text, change), { id: menu.id });
    menu.replaceWith(other);
    other.select();
    other.focus();
  };
  return menu;
}

/** A box to tick for each, which folds away behind the names of those that are ticked. */
export function someOf({ texts }, usual, chosen, change) {
  const [ticked, summary] = [new Set(chosen), element("summary")];
  const sumUp = () => (summary.textContent = [...ticked].join(", ") || "None chosen");
  const box = (text) => {
    const toggle = (isOn) => {
      if (isOn) ticked.add(text);
      else ticked.delete(text);
      sumUp();
      change(JSON.stringify([...ticked]));
    };
    return element("label", {}, checkbox(ticked.has(text), toggle), text);
  };
  sumUp();
  return element(
    "details",
    { className: "several" },
    summary,
    ...[...new Set([...texts, ...usual, ...chosen])].map(box),
  );
}
