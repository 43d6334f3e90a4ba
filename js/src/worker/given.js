// JavaScript's values as the engine takes them: params as a model would write them, and data as files.

const refusal = (cause) => JSON.stringify({ message: `error: ${cause}`, isBadInput: true });
const kindOf = (value) => (value === null ? "null" : (value?.constructor?.name ?? typeof value));
const encoded = (text) => new TextEncoder().encode(text);

const isBytes = (value) => value instanceof ArrayBuffer || value instanceof Uint8Array;
const isList = (value) => Array.isArray(value) || (ArrayBuffer.isView(value) && !(value instanceof DataView));
const isRecord = (value) => typeof value === "object" && value !== null && !isList(value);

function expression(name, value, isInList = false) {
  // A number stands for its shortest numeral, so 0.1 is exactly a tenth.
  if (typeof value === "number" && !Number.isFinite(value)) return `${Math.sign(value) || 0} / 0`;
  if (["boolean", "number", "bigint"].includes(typeof value)) return String(value);
  if (typeof value === "string") return `"${value.replace(/["\\]/g, "\\$&")}"`;
  if (isList(value) && isInList)
    throw refusal(`the param \`${name}\` can have one dimension; declare a \`matrix\` for two`);
  if (isList(value)) return `[${Array.from(value, (item) => expression(name, item, true)).join(", ")}]`;
  throw refusal(`the param \`${name}\` takes a number, a boolean, text or an array of them, and not ${kindOf(value)}`);
}

function written(name, value) {
  if (value?.expression !== undefined) return String(value.expression);
  // The language has no way to quote a line break, and takes unquoted text as it is.
  return typeof value === "string" && value.includes("\n") ? value : expression(name, value);
}

/** Unlike `JSON.stringify`, it keeps the digits of a bigint, and takes typed arrays. */
function json(value) {
  if (typeof value === "bigint") return String(value);
  if (value === Infinity || value === -Infinity) return value > 0 ? '"inf"' : '"-inf"';
  if (isList(value)) return `[${Array.from(value, json).join(",")}]`;
  if (!isRecord(value) || value instanceof Date) return JSON.stringify(value) ?? "null";
  const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${json(member)}`);
  return `{${members.join(",")}}`;
}

/** The bytes of a file, or of its text, and any name of its own. */
export async function fileOf(what, file) {
  if (typeof file === "string") return { bytes: encoded(file) };
  if (isBytes(file)) return { bytes: new Uint8Array(file) };
  if (!(file instanceof Blob)) throw refusal(`\`${what}\` takes text, bytes or a file, and not ${kindOf(file)}`);
  const buffer = await file
    .arrayBuffer()
    .catch((cause) => Promise.reject(refusal(`cannot read \`${what}\`: ${cause.message}`)));
  return { name: file.name, bytes: new Uint8Array(buffer) };
}

/** A file's name says how to read it. One that has none is JSON if it starts like that, and else CSV. */
export async function tableOf(what, value) {
  if (Array.isArray(value)) return { name: `${what}.json`, bytes: encoded(json(value)) };
  const { file = value, name, part } = isRecord(value) && "file" in value ? value : {};
  const { name: own, bytes } = await fileOf(what, file);
  const isJson = /^\s*(\{|\[\s*[[{\]])/.test(new TextDecoder().decode(bytes.subarray(0, 1024)));
  return { name: String(name ?? own ?? `${what}.${isJson ? "json" : "csv"}`), part: part?.toString(), bytes };
}

/** What is given for an input of a kind. If the model has no such input, the engine says so. */
export async function givenAs(kind, name, value) {
  if (kind === "keys" && (value instanceof Set || (isList(value) && !isBytes(value)))) {
    const inexact = [...value].find((key) => typeof key === "number" && !Number.isSafeInteger(key));
    if (inexact !== undefined) throw refusal(`the key ${inexact} of \`${name}\` is no exact integer; give a bigint`);
    return { name, bytes: encoded([...value].join("\n")) };
  }
  const isData = kind ? kind !== "param" : isRecord(Array.isArray(value) ? value[0] : value) && !value.expression;
  return isData ? tableOf(name, value) : { written: written(name, value) };
}

/** A string is a model's text if it has a line break or a `pick ... from`, and else the name of an example. */
export async function sourceOf(source, name) {
  if (typeof source === "string" && !/\n|\bpick\b.*\bfrom\b/.test(source)) return { example: source || " " };
  const { name: own, bytes } = await fileOf("source", source);
  return { name: name ?? own ?? "model", bytes };
}
