// A control for each param and file of a model, or each input of a document, in the groups that its text makes.

import { oneOf, someOf, textsIn } from "./choices.js";
import { byId, element } from "./dom.js";
import { checkbox, field, itemRows, numberIn, numberParts, row, withNumerals } from "./fields.js";
import { isFile, keyOf } from "./work.js";

/** More inputs than this get a field to find one by. */
const FEW = 12;

/** The scalar and the length of a type such as `float3`. Any other type has neither. */
const numericShape = (type) => type.match(/^(float|int)([234])?$/)?.slice(1) ?? [];

/** What an input of a document is until it is set. */
export function usualValue({ type, default: given }) {
  const [scalar, length] = numericShape(type);
  return given ?? (length ? Array(Number(length)).fill(0) : scalar ? 0 : type === "bool" ? false : null);
}

const helpOf = ({ preface, remark }) => [preface, remark].filter(Boolean).join(" ");
/** A param's default, as its control holds it. Text needs no quotes. */
const usualText = ({ written, default: value }) => String(value ?? written.match(/^"([^"\\]*)"$/)?.[1] ?? written);

function paramParts(input, text, change) {
  const { written, choices } = input;
  const [usual, list] = [usualText(input), textsIn(written)];
  if (typeof input.default === "string" || written.startsWith('"'))
    return [choices ? oneOf(choices, usual, text, change) : field(text, change)];
  if (/^(true|false)$/.test(usual)) return [checkbox(text === "true", (isOn) => change(String(isOn)))];
  if (choices && list && textsIn(text)) return [someOf(choices, list, textsIn(text), change)];
  if (!/^-?\d[\d_]*(\.\d+)?$/.test(written) || Math.abs(numberIn(written)) > 1e14)
    return [field(text, (typed, delay) => change(withNumerals(typed), delay))];
  return numberParts(text, change, { usual: numberIn(written), isWhole: !written.includes(".") });
}

function paramRows(input, text, change) {
  const { name, written } = input;
  // A few reals are a point or a colour, whose length nobody wants to change.
  if (!/^\[ *-?\d+\.\d+(, *-?\d+\.\d+){1,3} *\]$/.test(written))
    return [row(name, paramParts(input, text, change), helpOf(input))];
  const usual = written.match(/-?[\d.]+/g).map(Number);
  return itemRows(text, change, (item, set, place) => {
    const help = place === usual.length - 1 ? helpOf(input) : "";
    return row(`${name}[${place}]`, numberParts(item, set, { usual: usual[place] }), help);
  });
}

function documentRows(input, text, change) {
  const { id, type, label, ui } = input;
  const [scalar, length] = numericShape(type);
  const [name, usual] = [typeof label === "string" ? label : id, usualValue(input)];
  const [min, max] = [ui?.min, ui?.max].map((limit) => (Number.isFinite(limit) ? limit : undefined));
  const number = (item, set, value) =>
    numberParts(item, set, { usual: Number(value), isWhole: scalar === "int", min, max });
  if (type === "bool") return [row(name, [checkbox(Boolean(JSON.parse(text)), (isOn) => change(String(isOn)))])];
  if (scalar && !length) return [row(name, number(text, change, usual))];
  if (!scalar || !Array.isArray(usual))
    return [row(name, [field(text, (typed, delay) => change(withNumerals(typed), delay))])];
  return itemRows(text, change, (item, set, place) => row(`${name}.${"xyzw"[place]}`, number(item, set, usual[place])));
}

/** Files come first, but those of a long model that it does not pick from come last. Each group has a heading. */
function groupsOf({ inputs, picked }) {
  const isAside = ({ name, written }) => inputs.length > FEW && picked.length > 0 && written && !picked.includes(name);
  const [files, values] = [inputs.filter(isFile), inputs.filter((input) => !isFile(input))];
  const paragraphs = [...Map.groupBy(values, ({ paragraph }) => paragraph).values()];
  const groups = [
    ["", files.filter((file) => !isAside(file))],
    ...paragraphs.map((own) => [own[0].kind ? own[0].heading : "", own]),
    ["Other files.", files.filter(isAside)],
  ];
  return groups.filter(([, own]) => own.length);
}

/** The first sentence of a heading is its title, and the rest is help. */
function group(heading, controls) {
  if (!heading) return element("div", { className: "group" }, ...controls);
  const [, title, help] = heading.match(/^(.*?)(?:\.(?: |$)|$)(.*)$/s);
  const hint = help ? [element("p", { className: "hint" }, help)] : [];
  return element("details", { className: "group", open: true }, element("summary", {}, title), ...hint, ...controls);
}

function narrowDown() {
  const wanted = byId("find").hidden ? "" : byId("find").value.trim().toLowerCase();
  for (const made of byId("controls").children) {
    const controls = [...made.querySelectorAll(".control")];
    const isWanted = ({ textContent }) => textContent.toLowerCase().includes(wanted);
    for (const control of controls)
      control.hidden = ![...control.querySelectorAll(":scope > label, .hint")].some(isWanted);
    made.hidden = controls.every(({ hidden }) => hidden);
    if (wanted) made.open = true;
  }
}

/** What a control is made from. Where its paragraph starts changes with every edit, and does not count. */
const recipeOf = (input) => JSON.stringify({ ...input, paragraph: 0 });
const layoutOf = (groups) => JSON.stringify(groups.map(([heading, own]) => [heading, own.map(keyOf)]));

export class Controls {
  #layout;
  /** The recipe and the element of each input, by its name. */
  #made = new Map();

  /** `changed(delay)` follows each change of the work, and `choose(name)` asks for a file. */
  constructor(changed, choose) {
    Object.assign(this, { changed, choose });
    byId("find").oninput = narrowDown;
  }

  #valueRows(work, input) {
    const usual = input.kind ? usualText(input) : JSON.stringify(usualValue(input));
    const rows = (input.kind ? paramRows : documentRows)(input, work.given(input)?.text ?? usual, (text, delay = 0) => {
      work.give(input, text === usual ? undefined : { text });
      mark();
      this.#offerReset(work);
      this.changed(delay);
    });
    const mark = () => rows.forEach((made) => made.classList.toggle("changed", Boolean(work.given(input))));
    mark();
    return rows;
  }

  #fileRow(work, input) {
    const [name, file, title] = [keyOf(input), work.given(input), "Choose a file, or drop one here"];
    const usual = input.kind ? input.written.replace(/^"|"$/g, "") || "Choose a file…" : "Choose an image…";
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
    const made = row(String(input.label ?? name), parts, file?.caveat ?? (input.kind && helpOf(input)));
    made.dataset.file = name;
    made.classList.toggle("changed", Boolean(file));
    return made;
  }

  #make(work, input) {
    const made = element("div", {}, ...(isFile(input) ? [this.#fileRow(work, input)] : this.#valueRows(work, input)));
    this.#made.set(keyOf(input), { recipe: recipeOf(input), made });
    return made;
  }

  #offerReset(work) {
    byId("reset").disabled = work.values.length + work.files.length === 0;
  }

  show(work) {
    const groups = groupsOf(work);
    const controlsOf = (inputs) => inputs.map((input) => this.#make(work, input));
    this.#layout = layoutOf(groups);
    this.#made.clear();
    byId("controls").replaceChildren(...groups.map(([heading, own]) => group(heading, controlsOf(own))));
    byId("find").hidden = work.inputs.length <= FEW;
    narrowDown();
    byId("inputs").hidden = work.inputs.length === 0;
    this.#offerReset(work);
  }

  /** Leaves a control, and so the focus, alone unless its declaration has changed. */
  refresh(work) {
    if (this.#layout !== layoutOf(groupsOf(work))) return this.show(work);
    for (const input of work.inputs) {
      const { recipe, made } = this.#made.get(keyOf(input));
      if (recipe !== recipeOf(input)) made.replaceWith(this.#make(work, input));
    }
    narrowDown();
    this.#offerReset(work);
  }
}
