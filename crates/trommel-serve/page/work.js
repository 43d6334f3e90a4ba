// What the user has made of an entry of the menu.

export const keyOf = (input) => input.id ?? input.name;
export const isFile = (input) => (input.kind ? input.kind !== "param" : input.type === "texture2d");
const declarationOf = (input) => input.written ?? JSON.stringify([input.type, input.default]);

export class Work {
  /**
   * What was given for each input, by its name: `{text}` for a value, or a dropped file. Each has the declaration that it
   * was given for, and counts only while the text has that. So an edited default takes effect, and nothing is lost to
   * a line that is half typed.
   */
  #given = new Map();
  /** The changed fields of the toolbar, the cells of a team's members, and what each zoom has replaced. */
  options = {};
  members;
  zooms = [];
  /** What the last check that got so far has found. */
  inputs = [];
  objectives = 0;
  picked = [];

  /** `origin` is `file`, `example` or `own`. A copy of an example still `isExample`, to find that one's files. */
  constructor({ name, text, path, isExample = false, origin = isExample ? "example" : path ? "file" : "own", label }) {
    Object.assign(this, { name, path, isExample, origin, label: label ?? name });
    // The editor has only one kind of line break.
    this.text = this.original = this.saved = text.replace(/\r\n?/g, "\n");
  }

  get isDocument() {
    return /\.json$/i.test(this.name);
  }

  get isEdited() {
    return this.text !== this.original;
  }

  get isUnsaved() {
    return this.isEdited && this.text !== this.saved;
  }

  get hasSettings() {
    return this.#given.size > 0 || Object.keys(this.options).length > 0 || this.members !== undefined;
  }

  input(name) {
    return this.inputs.find((input) => keyOf(input) === name);
  }

  given(input) {
    const given = this.#given.get(keyOf(input));
    return given?.declaration === declarationOf(input) && "text" in given !== isFile(input) ? given : undefined;
  }

  /** Nothing gives the input its default back. */
  give(input, given) {
    if (given) this.#given.set(keyOf(input), { ...given, declaration: declarationOf(input) });
    else this.#given.delete(keyOf(input));
  }

  reset() {
    this.#given.clear();
    this.zooms = [];
  }

  #counting(areFiles) {
    const inputs = this.inputs.filter((input) => isFile(input) === areFiles && this.given(input));
    return inputs.map((input) => [keyOf(input), this.given(input)]);
  }

  /** The names and the texts of the changed values. */
  get values() {
    return this.#counting(false).map(([name, { text }]) => [name, text]);
  }

  get files() {
    return this.#counting(true);
  }

  /** As the server takes it. */
  source() {
    const dropped = ([name, file]) => [name, { id: file.isMaxed ? file.maxedId : file.id, part: file.part }];
    const [params, files] = [this.values, this.files.map(dropped)].map(Object.fromEntries);
    return { name: this.name, text: this.text, isExample: this.isExample, params, files };
  }

  /** Takes in a check. One that failed half way knows less than the last, whose knowledge then stays. */
  declare({ inputs = this.inputs, error, objectives = this.objectives, picked = this.picked }) {
    const known = (input) => {
      const earlier = this.input(input.name);
      return error && earlier?.written === input.written ? { choices: earlier.choices, default: earlier.default } : {};
    };
    const merged = inputs.map((input) => (input.kind ? { ...input, ...known(input) } : input));
    Object.assign(this, { inputs: merged, objectives, picked });
  }

  /** All but its text, as JSON can hold it. */
  get settings() {
    return { given: [...this.#given], options: this.options, members: this.members, zooms: this.zooms };
  }

  set settings({ given = [], options = {}, members, zooms = [] }) {
    this.#given = new Map(structuredClone(given));
    Object.assign(this, structuredClone({ options, members, zooms }));
  }
}
