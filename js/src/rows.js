// Results, from the JSON that `engine/src/rows.rs` describes.

const REALS = { inf: Infinity, "-inf": -Infinity, NaN: NaN };

/** It reads one run, whose results share the objects of their items. */
export class Reader {
  items = [];

  value(value) {
    if (value === null || typeof value !== "object") return value;
    if (Array.isArray(value)) return value.map((item) => this.value(item));
    if ("item" in value) return this.items[value.item];
    return "big" in value ? BigInt(value.big) : REALS[value.real];
  }

  /** Reads each member of an object in its place. */
  fields(object) {
    for (const key in object) if (typeof object[key] === "object") object[key] = this.value(object[key]);
    return object;
  }

  rows(json) {
    const { items, rows } = JSON.parse(json);
    for (const { row, cells } of items) this.items.push({ row, cells: this.fields(cells) });
    for (const row of rows) {
      row.number = BigInt(row.number);
      for (const key of ["score", "scores", "step", "alone", "total"]) if (key in row) row[key] = this.value(row[key]);
      this.fields(row.picks);
      this.fields(row.show);
      row.steps &&= row.steps.map(([name, value]) => ({ name, value: this.value(value) }));
    }
    return rows;
  }
}
