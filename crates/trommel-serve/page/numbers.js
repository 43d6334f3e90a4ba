// Numbers as people read them.

export const count = (value) =>
  value < 1e9 ? Math.round(value).toLocaleString("en") : value.toExponential(1).replace("+", "");

export function duration(seconds) {
  if (seconds < 1) return `${Math.ceil(seconds * 1000)} ms`;
  const units = [
    ["s", 1],
    ["min", 60],
    ["hours", 3600],
    ["days", 86_400],
    ["years", 31_557_600],
  ];
  const [name, size] = units.findLast(([, size]) => size === 1 || seconds >= 2 * size);
  return `${seconds < 10 * size ? (seconds / size).toFixed(1) : count(seconds / size)} ${name}`;
}

/** It rounds down, so that only the whole is 100%. */
export const share = (part) => `${(Math.floor(part * 1000) / 10).toFixed(1)}%`;

export const valueOf = (cell) =>
  ({ "": NaN, true: 1, false: 0, inf: Infinity, "-inf": -Infinity })[cell] ?? Number(cell);

/** A column of reals with the fewest decimals that tell its cells apart. Any other column stays as it is. */
export function aligned(cells) {
  // A team's members need not all have a column.
  if (cells.includes("")) {
    const filled = aligned(cells.filter(Boolean)).values();
    return cells.map((cell) => cell && filled.next().value);
  }
  if (!cells.every((cell) => /^-?\d{1,12}\.\d+$/.test(cell))) return cells;
  const values = cells.map(Number);
  const different = new Set(values).size;
  for (let decimals = 0; decimals < 16; decimals++) {
    const rounded = values.map((value) => value.toFixed(decimals));
    const isWithin = (error) => rounded.every((cell, row) => Math.abs(cell - values[row]) <= error * Math.abs(cell));
    if (isWithin(0) || (decimals >= 2 && isWithin(5e-4) && new Set(rounded).size === different)) return rounded;
  }
  return cells;
}
