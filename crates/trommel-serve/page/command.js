// The command that gives what the page shows.

import { fileName, stem } from "./dom.js";
import { viewportOf } from "./images.js";
import { optionsOf } from "./options.js";

/** For a POSIX shell, or on Windows for PowerShell. */
function quoted(word) {
  if (/^[\w./:=+-]+$/.test(word)) return word;
  return `'${word.replaceAll("'", navigator.platform.startsWith("Win") ? "''" : "'\\''")}'`;
}

const optional = (name, value) => (value === null || value === undefined ? [] : [name, String(value)]);

function modelWords(work) {
  const path = ({ name, isMaxed, part }) => (isMaxed ? `${name}#max-level` : part ? `${name}#${part}` : name);
  const tables = work.files.flatMap(([name, file]) => ["--table", `${name}=${path(file)}`]);
  return [...tables, ...work.values.flatMap(([name, text]) => ["--set", `${name}=${text}`])];
}

function searchWords(work) {
  const { question, top, table, within, by, timeLimit } = optionsOf(work);
  const asked = {
    top: ["--top", String(top)],
    "per-row": ["--per-row", table, ...optional("--within", within)],
    team: ["--members", "members.csv", "--by", by],
  };
  const words = [
    ...modelWords(work),
    ...(asked[question] ?? [`--${question}`]),
    ...optional("--time-limit", timeLimit),
  ];
  return [question === "team" ? "team" : "search", words];
}

function iterateWords(work, { isPicture, color }) {
  const { top, maxSteps, precision } = optionsOf(work);
  const output = isPicture ? ["--image", `${stem(work.name)}.png`, "--color", color] : ["--top", String(top)];
  return ["iterate", [...modelWords(work), ...optional("--max-steps", maxSteps), "--precision", precision, ...output]];
}

function graphWords(work, { time = 0, isPicture }) {
  const given = [...work.values, ...work.files.map(([id, { name }]) => [id, name])];
  const output = isPicture ? ["-o", `${stem(work.name)}-frame.png`] : [];
  const words = given.flatMap(([id, value]) => ["--input", `${id}=${value}`]);
  return ["run", [...words, "--size", viewportOf(work).join("x"), "--time", String(time), ...output]];
}

/** The line, and what must be done before it can run. `shown` is what only the run knows. */
export function commandFor(work, view, shown) {
  const [verb, words] = { search: searchWords, iterate: iterateWords, graph: graphWords }[view](work, shown);
  const served = work.isEdited ? undefined : work.origin === "example" ? `examples:/${work.name}` : work.path;
  const beside = work.isExample ? `, over the copy that "trommel new ${work.name}" makes` : "";
  const advice = [
    !served && (work.isEdited || work.isExample) && `Download the source first${beside}.`,
    verb === "team" && "Download the members first.",
    work.files.length && "The files that you dropped must be in the working directory.",
  ];
  const line = ["trommel", verb, served ?? fileName(work.name), ...words].map(quoted).join(" ");
  return [line, advice.filter(Boolean).join(" ")];
}
