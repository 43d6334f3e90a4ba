// The command's questions, asked through the package, so that its cases can be tried in Node and in browsers.

const SWITCHES = ["all", "count", "pareto", "no-prune"];

function parsed([command, path, ...words]) {
  const flags = { set: [], table: [], shared: [] };
  while (words.length) {
    const name = words.shift().slice(2);
    const value = SWITCHES.includes(name) || words.shift();
    if (Array.isArray(flags[name])) flags[name].push(value);
    else flags[name] = value;
  }
  return { command, path, flags };
}

const pair = (text) => [text.slice(0, text.indexOf("=")), text.slice(text.indexOf("=") + 1)];
const beside = (path, other) => new URL(other, `file:///${path}`).pathname.slice(1);

/** Adds a file, and each that its text seems to name. */
async function gather(path, read, files) {
  const bytes = path in files ? undefined : await read(path);
  if (!bytes) return;
  files[path] = bytes;
  const pattern = path.endsWith(".trm") ? /(?<=")[\w./-]+(?=["#])/g : /[\w./-]+\.trm/g;
  for (const name of new TextDecoder().decode(bytes).match(pattern) ?? []) {
    await gather(beside(path, name), read, files);
    await gather(beside(path, `${name}.trm`), read, files);
  }
}

/** A value as the command's JSON Lines have it. */
function printed(_, value) {
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number" && !Number.isFinite(value)) return String(value).replace("Infinity", "inf");
  return value?.cells ? value.row : value;
}

async function ask(trommel, { command, path, flags }, read, notes) {
  const files = {};
  const named = async (path) => (await gather(path, read, files), { file: files[path], name: path });
  const given = Object.fromEntries(flags.set.map(pair).map(([name, expression]) => [name, { expression }]));
  for (const [name, file] of flags.table.map(pair)) given[name] = await named(file);
  const [{ file }, members] = [await named(path), flags.members && (await named(flags.members))];
  let model = await trommel.compile(file, given, { files, name: path });
  if (members) model = await model.members(members);
  notes.push(...model.warnings);

  const number = (name) => flags[name] && Number(flags[name]);
  const [top, within] = [number("top"), number("within")];
  const options = { backend: flags.backend, prune: !flags["no-prune"] };
  if (command === "team") return model.team({ ...options, by: flags.by, shared: flags.shared });
  options.range = flags.range?.split("..").map(BigInt);
  if (command === "iterate") {
    return model.iterate({ ...options, top, maxSteps: number("max-steps"), precision: flags.precision }).collect();
  }
  if (flags.count) return [await model.count(options)].flat();
  if (flags.pareto) return model.pareto({ ...options, top });
  if (flags["per-row"]) return model.perRow(flags["per-row"], { ...options, top, within });
  if (flags.all || (top === undefined && !model.hasObjective)) return model.all(options).collect();
  return model.top(top, { ...options, within, differ: number("differ"), mostUses: number("most-uses") });
}

/** `read` gives the bytes of a path, if there is such a file. */
export async function runCommand(trommel, words, read) {
  const notes = [];
  try {
    const results = await ask(trommel, parsed(words), read, notes);
    const { warnings = [], obstacle, backend } = results.summary ?? {};
    const stdout = results.map((result) => `${JSON.stringify(result, printed)}\n`).join("");
    return {
      status: 0,
      stdout,
      stderr: [...notes, ...warnings.map((it) => `warning: ${it}`), obstacle ?? ""].join("\n"),
      backend,
    };
  } catch (error) {
    return { status: error instanceof trommel.ModelError ? 2 : 1, stdout: "", stderr: error.message };
  }
}
