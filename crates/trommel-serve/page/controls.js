// A control for each param and file of a model, or each input of a document.

import { byId, element } from "./dom.js";

/** The milliseconds for which a control must rest before its value is used. */
const [AFTER_TYPING, AFTER_SLIDING] = [400, 40];

const powerBelow = (value) => 10 ** Math.floor(Math.log10(value));
const tidy = (value) => String(Number(value.toPrecision(15)));
const numberIn = (text) => Number(text.replaceAll("_", ""));
/** More inputs than this get a field to find one by. */
const FEW = 12;
let madeSoFar = 0;

/** A field that reports a value once, whether by a pause in typing or by Enter. */
function field(text, change, className = "") {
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
function numberParts(text, change, { usual, isWhole, min = Math.min(2 * usual, 0), max = Math.max(2 * usual, 0) }) {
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
    change(value, delay);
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

function checkbox(checked, change) {
  return element("input", { type: "checkbox", checked, onchange: (event) => change(event.target.checked) });
}

function row(name, parts, hint = "") {
  const target = parts.find((part) => part.type !== "range");
  target.id = `control-${madeSoFar++}`;
  const label = element("label", { htmlFor: target.id, title: name }, name);
  return element(
    "div",
    { className: "control" },
    label,
    ...parts,
    ...(hint ? [element("span", { className: "hint" }, hint)] : []),
  );
}

/** A row for each item of a list. `make` takes its text, a way to change it, and its place. */
function itemRows(text, change, make) {
  const items = text.slice(1, -1).split(",");
  const setter = (place) => (item, delay) =>
    change(`[${Object.assign(items, { [place]: item.replaceAll(",", ".") })}]`, delay);
  return items.map((item, place) => make(item.trim(), setter(place), place));
}

/** The scalar and the length of a type such as `float3`. Any other type has neither. */
const numericShape = (type) => type.match(/^(float|int)([234])?$/)?.slice(1) ?? [];

/** What an input of a document is until it is set. */
export function usualValue({ type, default: given }) {
  const [scalar, length] = numericShape(type);
  return given ?? (length ? Array(Number(length)).fill(0) : scalar ? 0 : type === "bool" ? false : null);
}

function narrowDown() {
  const wanted = byId("find").hidden ? "" : byId("find").value.trim().toLowerCase();
  for (const made of byId("controls").children) made.hidden = !made.textContent.toLowerCase().includes(wanted);
}

export class Controls {
  #shown;

  /** `changed(delay)` follows each change of the work, and `choose(name)` asks for a file. */
  constructor(changed, choose) {
    Object.assign(this, { changed, choose });
    byId("find").oninput = narrowDown;
  }

  /** `make` takes the value now and a way to change it, and gives rows. */
  #valued(work, name, usual, make) {
    const rows = make(work.values.get(name) ?? usual, (text, delay = 0) => {
      if (text === usual) work.values.delete(name);
      else work.values.set(name, text);
      mark();
      this.#offerReset(work);
      this.changed(delay);
    });
    const mark = () => rows.forEach((made) => made.classList.toggle("changed", work.values.has(name)));
    mark();
    return rows;
  }

  #param(work, { name, written, remark }) {
    const parts = (text, change) => {
      if (/^(true|false)$/.test(written)) return [checkbox(text === "true", (isOn) => change(String(isOn)))];
      if (!/^-?\d[\d_]*(\.\d+)?$/.test(written) || Math.abs(numberIn(written)) > 1e14) return [field(text, change)];
      return numberParts(text, change, { usual: numberIn(written), isWhole: !written.includes(".") });
    };
    // A few reals are a point or a colour, whose length nobody wants to change.
    if (/^\[ *-?\d+\.\d+(, *-?\d+\.\d+){1,3} *\]$/.test(written)) {
      const usual = written.match(/-?[\d.]+/g).map(Number);
      const item = (text, change, place) =>
        row(
          `${name}[${place}]`,
          numberParts(text, change, { usual: usual[place] }),
          place === usual.length - 1 ? remark : "",
        );
      return this.#valued(work, name, written, (text, change) => itemRows(text, change, item));
    }
    // Text needs no quotes.
    const usual = written.match(/^"([^"\\]*)"$/)?.[1] ?? written;
    return this.#valued(work, name, usual, (text, change) => [row(name, parts(text, change), remark)]);
  }

  #input(work, input) {
    const { id, type, label, ui } = input;
    const [scalar, length] = numericShape(type);
    const name = typeof label === "string" ? label : id;
    const usual = usualValue(input);
    const [min, max] = [ui?.min, ui?.max].map((limit) => (Number.isFinite(limit) ? limit : undefined));
    const number = (text, change, value) =>
      numberParts(text, change, { usual: Number(value), isWhole: scalar === "int", min, max });
    return this.#valued(work, id, JSON.stringify(usual), (text, change) => {
      if (type === "bool") return [row(name, [checkbox(Boolean(JSON.parse(text)), (isOn) => change(String(isOn)))])];
      if (scalar && !length) return [row(name, number(text, change, usual))];
      if (!scalar || !Array.isArray(usual)) return [row(name, [field(text, change)])];
      return itemRows(text, change, (item, set, place) =>
        row(`${name}.${"xyzw"[place]}`, number(item, set, usual[place])),
      );
    });
  }

  #file(work, name, label, usual, remark) {
    const file = work.files.get(name) ?? work.images.get(name);
    const title = "Choose a file, or drop one here";
    const parts = [element("button", { title, onclick: () => this.choose(name) }, file?.name ?? usual)];
    const set = (key, value, delay) => {
      file[key] = value;
      this.changed(delay);
    };
    if (file?.maxedId) {
      const box = checkbox(Boolean(file.isMaxed), (isOn) => set("isMaxed", isOn, 0));
      parts.push(element("label", { className: "option" }, box, " with main stats at their top level"));
    } else if (/\.(xls[xm]|json)$/i.test(file?.name)) {
      const part = field(file.part ?? "", (text, delay) => set("part", text.trim() || null, delay));
      parts.push(
        Object.assign(part, {
          placeholder: "# the sheet or list, if there are several",
          ariaLabel: `Part of ${file.name}`,
        }),
      );
    }
    const made = row(label, parts, file?.caveat ?? remark);
    made.dataset.file = name;
    made.classList.toggle("changed", Boolean(file));
    return [made];
  }

  #offerReset(work) {
    byId("reset").disabled = work.values.size + work.files.size + work.images.size === 0;
  }

  show(work) {
    const rows = (input) => {
      if (input.kind === "param") return this.#param(work, input);
      if (input.kind)
        return this.#file(work, input.name, input.name, input.written.replace(/^"|"$/g, ""), input.remark);
      if (input.type === "texture2d")
        return this.#file(work, input.id, String(input.label ?? input.id), "Choose an image…");
      return this.#input(work, input);
    };
    this.#shown = JSON.stringify(work.inputs);
    const filesFirst = (a, b) => ("file" in b.dataset) - ("file" in a.dataset);
    byId("controls").replaceChildren(...work.inputs.flatMap(rows).sort(filesFirst));
    byId("find").hidden = work.inputs.length <= FEW;
    narrowDown();
    byId("inputs").hidden = work.inputs.length === 0;
    this.#offerReset(work);
  }

  /** Leaves the controls, and so the focus, alone unless their declarations have changed. */
  refresh(work) {
    if (this.#shown !== JSON.stringify(work.inputs)) this.show(work);
  }
}
