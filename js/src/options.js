// The options of a question, checked before any work starts.

import { platform } from "./link.js";

/** More workers would each hold the model, and gain little. */
const MOST_USUAL_WORKERS = 16;

const isWhole = (value) => (typeof value === "bigint" || Number.isSafeInteger(value)) && value >= 0;
const whole = (least) => [`a whole number from ${least} up`, (value) => Number.isSafeInteger(value) && value >= least];
const amount = ["a number from 0 up", (value) => typeof value === "number" && value >= 0 && value < Infinity];
const oneOf = (...names) => [`one of ${names.join(", ")}`, (value) => names.includes(value)];
const record = ["a plain object", (value) => Object.prototype.toString.call(value) === "[object Object]"];
const isText = (value) => typeof value === "string";

/** What each must be, in words and as a test. */
const OPTIONS = {
  backend: oneOf("auto", "cpu", "gpu", "reference"),
  by: oneOf("share", "total", "priority"),
  differ: whole(1),
  files: record,
  given: record,
  maxLevel: ["true or false", (value) => typeof value === "boolean"],
  maxSteps: whole(0),
  mostUses: whole(1),
  name: ["text", isText],
  onProgress: ["a function", (value) => typeof value === "function"],
  perRow: ["the name of a table", isText],
  precision: oneOf("double", "single"),
  prune: ["true or false", (value) => typeof value === "boolean"],
  range: ["two whole numbers from 0 up", (value) => Array.isArray(value) && value.length === 2 && value.every(isWhole)],
  shared: ["an array of the names of tables", (value) => Array.isArray(value) && value.every(isText)],
  signal: ["an AbortSignal", (value) => typeof value?.throwIfAborted === "function"],
  timeLimit: amount,
  top: whole(0),
  within: amount,
  workers: whole(1),
};

/** Gives the options back, unless one is not among the names or has a value that it cannot take. */
export function checked(options = {}, names) {
  if (typeof options !== "object" || options === null) throw new TypeError(`${options} is no object of options`);
  for (const [name, value] of Object.entries(options)) {
    if (!names.includes(name))
      throw new TypeError(`there is no option \`${name}\` here; there are ${names.join(", ")}`);
    const [words, test] = OPTIONS[name];
    if (value !== undefined && !test(value)) throw new TypeError(`\`${name}\` is ${words}, and not ${String(value)}`);
  }
  return options;
}

/**
 * The order for the engine, and how to run it. `asked` holds what a method's own arguments say, and `further` names the
 * options that it takes beside the usual ones.
 */
export function orderOf(kind, asked, options, further) {
  const { counts, pareto, ...given } = asked;
  const usual = ["backend", "prune", "signal", "onProgress", "workers"];
  const { signal, onProgress, workers, range, ...rest } = checked(options, [...usual, ...further]);
  const order = { ...rest, ...checked(given, ["top", "perRow"]), kind, counts, pareto, range: range?.map(BigInt) };
  return [order, { signal, onProgress, workers: workers ?? Math.min(platform.cores, MOST_USUAL_WORKERS) }];
}
