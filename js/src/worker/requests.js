// The requests of the package. A worker holds one compiled recipe, and one run of that.

import * as engine from "../../wasm/engine.js";
import { fileOf, givenAs, sourceOf, tableOf } from "./given.js";

let compiled;
let run;

/** Lends the engine's form of a recipe. */
function withRecipe({ source, files, given, members }, use) {
  const recipe = source.example
    ? engine.Recipe.ofExample(source.example)
    : engine.Recipe.ofFile(source.name, source.bytes);
  try {
    for (const [path, bytes] of files) recipe.file(path, bytes);
    for (const [input, { written, name, part, bytes }] of given) {
      if (bytes) recipe.data(input, name, part, bytes);
      else recipe.param(input, written);
    }
    if (members) recipe.members(members.name, members.part, members.bytes);
    return use(recipe);
  } finally {
    recipe.free();
  }
}

export function compile(recipe) {
  const next = withRecipe(recipe, (it) => it.compile());
  compiled?.free();
  compiled = next;
}

/** Makes a recipe of only text and bytes, from any earlier one and some changes, and compiles it. */
export async function prepare(earlier, { source, name, files = {}, given = {}, members }) {
  const recipe = { ...(earlier ?? { source: await sourceOf(source, name), files: new Map() }) };
  for (const [path, file] of Object.entries(files)) recipe.files.set(path, (await fileOf(path, file)).bytes);
  recipe.given = new Map(recipe.given);
  const inputs = JSON.parse(withRecipe({ ...recipe, given: [] }, (it) => it.inputs()));
  for (const [input, value] of Object.entries(given)) {
    const kind = inputs.find((it) => it.name === input)?.kind;
    if (value !== undefined) recipe.given.set(input, await givenAs(kind, input, value));
  }
  if (members !== undefined) recipe.members = await tableOf("members", members);
  compile(recipe);
  return { recipe, inputs, models: JSON.parse(compiled.describe()) };
}

export async function importInventory(file, isAtMaxLevel) {
  const { name, bytes } = await tableOf("export", file);
  return JSON.parse(engine.importInventory(name, bytes, isAtMaxLevel));
}

export const outline = () => compiled.outline();
export const explain = (member, number) => compiled.explain(member, number);
export const unused = (order) => compiled.unused(order);

export function drop() {
  run?.free();
  run = undefined;
}

export async function start(order) {
  drop();
  run = await engine.Run.start(compiled, order);
}

export const advance = async () => ({ goesOn: await run.advance(), rows: run.take(), news: run.news() });

export const ask = (question, argument) => run[question](argument);
