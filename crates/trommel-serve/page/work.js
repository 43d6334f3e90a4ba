// What the user has made of each entry of the menu. It outlasts a reload.

const KEY = `work ${location.pathname}`;

export class Work {
  /** The values of the changed controls, as text, and the dropped files; both by name. */
  values = new Map();
  files = new Map();
  /** The pixels for a document's texture inputs. */
  images = new Map();
  /** What the last check found declared. */
  inputs = [];

  constructor({ name, text, isExample = false }) {
    Object.assign(this, { name, isExample });
    // A text area has only one kind of line break.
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

  /** As the server takes it. */
  source(files = this.files) {
    const dropped = [...files].map(([name, file]) => [
      name,
      { id: file.isMaxed ? file.maxedId : file.id, part: file.part },
    ]);
    const { name, text, isExample } = this;
    return { name, text, isExample, params: Object.fromEntries(this.values), files: Object.fromEntries(dropped) };
  }

  /** Forgets the setting of each input whose declaration has changed, so that an edit takes effect. */
  declare(inputs) {
    const key = (input) => input.id ?? input.name;
    const declared = (list, name) =>
      JSON.stringify(list.filter((input) => key(input) === name).map((input) => ({ ...input, remark: 0 })));
    for (const settings of [this.values, this.files, this.images]) {
      for (const name of settings.keys())
        if (declared(inputs, name) !== declared(this.inputs, name)) settings.delete(name);
    }
    this.inputs = inputs;
  }
}

export function remember(works, current) {
  const record = ({ name, isExample, original, text, saved, values, files, inputs }) => ({
    entry: { name, isExample, text: original },
    state: { text, saved, inputs },
    values: [...values],
    files: [...files],
  });
  try {
    sessionStorage.setItem(KEY, JSON.stringify({ records: works.map(record), place: works.indexOf(current) }));
  } catch {
    // It is full. The browser still asks before it lets an edit go.
  }
}

/** The works, and the one that was open. Text that was not edited is the server's, which may be newer. */
export function recall(entries) {
  const { records, place } = JSON.parse(sessionStorage.getItem(KEY)) ?? { records: [], place: 0 };
  const works = [...entries, ...records.slice(entries.length).map((record) => record.entry)].map(
    (entry) => new Work(entry),
  );
  records.forEach(({ entry, state, values, files }, at) => {
    const text = state.text === entry.text ? works[at].text : state.text;
    Object.assign(works[at], state, { text, values: new Map(values), files: new Map(files) });
  });
  return [works, works[place]];
}
