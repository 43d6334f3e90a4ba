// The parts that controls are made of.

import { element } from "./dom.js";

/** The milliseconds for which a control must rest before its value is used. */
const [AFTER_TYPING, AFTER_SLIDING] = [400, 40];

const powerBelow = (value) => 10 ** Math.floor(Math.log10(value));
const tidy = (value) => String(Number(value.toPrecision(15)));
export const numberIn = (text) => Number(text.replaceAll("_", ""));
let madeSoFar = 0;

/** Writes numbers such as `.5`, `5.`, `+5` and `05` as JSON and models want them. What is in quotes stays. */
export const withNumerals = (text) =>
  text.replace(/"(?:[^"\\]|\\.)*"|(?<=^\s*|[[,:]\s*)([+-]?)(\d*)(\.\d*)?(?=[eE][+-]?\d|\s*(?:[\],}]|$))/g, numeral);

function numeral(match, sign, whole, fraction = "") {
  if (sign === undefined || !/\d/.test(whole + fraction)) return match;
  return `${sign.replace("+", "")}${whole.replace(/^0+/, "") || "0"}${fraction === "." ? ".0" : fraction}`;
}

/** A field that reports a value once, whether by a pause in typing or by Enter. */
export function field(text, change, className = "") {
  const input = element("input", { type: "text", value: text, className, spellcheck: false, autocomplete: "off" });
  let isPending = false;
  input.oninput = () => {
    isPending = true;
    change(input.value, AFTER_TYPING);
  };
  input.onkeydown = (event) => {
    if (event.key !== "Enter" || event.ctrlKey || event.metaKey || !isPending) return;
    isPending = false;
    change(input.value, 0);
  };
  return input;
}

/** Without limits, the slider reaches from zero to twice the default. */
export function numberParts(
  text,
  change,
  { usual, isWhole, min = Math.min(2 * usual, 0), max = Math.max(2 * usual, 0) },
) {
  const step = isWhole ? 1 : max > min ? powerBelow((max - min) / 100) : 0.1;
  const slider = element("input", {
    type: "range",
    min,
    max,
    step,
    value: numberIn(text),
    tabIndex: -1,
    ariaHidden: "true",
  });
  const set = (value, delay) => {
    slider.value = numberIn(value);
    change(withNumerals(value), delay);
  };
  const input = field(text, set, "number");
  slider.oninput = () => set((input.value = tidy(slider.valueAsNumber)), AFTER_SLIDING);
  input.addEventListener("keydown", (event) => {
    const next = numberIn(input.value) + step * (event.shiftKey ? 10 : 1) * { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (Number.isNaN(next)) return;
    event.preventDefault();
    set((input.value = tidy(next)), event.repeat ? AFTER_SLIDING : 0);
  });
  return max > min ? [slider, input] : [input];
}

export function checkbox(checked, change) {
  return element("input", { type: "checkbox", checked, onchange: (event) => change(event.target.checked) });
}

export function row(name, parts, hint = "") {
  const target = parts.find((part) => part.type !== "range");
  target.id = `control-${madeSoFar++}`;
  const label = element("label", { htmlFor: target.id, title: name }, name);
  if (target.matches("details")) target.ariaLabel = name;
  return element(
    "div",
    { className: "control" },
    label,
    ...parts,
    ...(hint ? [element("span", { className: "hint" }, hint)] : []),
  );
}

/** A row for each item of a list. `make` takes its text, a way to change it, and its place. */
export function itemRows(text, change, make) {
  const items = text.slice(1, -1).split(",");
  const setter = (place) => (item, delay) =>
    change(`[${Object.assign(items, { [place]: withNumerals(item.replaceAll(",", ".")) })}]`, delay);
  return items.map((item, place) => make(item.trim(), setter(place), place));
}
