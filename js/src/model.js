// Models, and their questions. A model is only a recipe, which each worker compiles for itself.

import { answer } from "./answer.js";
import { withCrew } from "./crew.js";
import { RunError } from "./errors.js";
import { checked, orderOf } from "./options.js";
import { Reader } from "./rows.js";
import { Stream } from "./stream.js";

const SEARCH = ["range", "timeLimit"];

/** Has a worker read what is given into a recipe, and compile that. */
function prepare(earlier, changes, signal) {
  checked({ given: changes.given }, ["given"]);
  return withCrew(signal, async (crew) => {
    const link = crew.hire(earlier);
    link.recipe = undefined;
    const { recipe, inputs, models } = await link.call("prepare", [earlier, changes]);
    link.recipe = recipe;
    return { recipe, inputs, models };
  });
}

export async function compile(source, given = {}, options = undefined) {
  const { files = {}, name, signal } = checked(options, ["files", "name", "signal"]);
  return new Model(await prepare(undefined, { source, name, files, given }, signal));
}

export async function importInventory(file, options = undefined) {
  const { maxLevel = false, signal } = checked(options, ["maxLevel", "signal"]);
  return withCrew(signal, (crew) => crew.hire().call("importInventory", [file, maxLevel]));
}

function summed(summaries) {
  const total = { ...summaries.at(-1) };
  for (const key of ["candidates", "covered", "evaluated", "results", "seconds"]) {
    total[key] = summaries.map((summary) => summary[key]).reduce((a, b) => a + b);
  }
  const warnings = [...new Set(summaries.flatMap((summary) => summary.warnings))];
  return { ...total, warnings, complete: summaries.every((summary) => summary.complete), members: summaries };
}

/** Asks each member in turn, within one limit on time. */
async function* answerEach({ recipe, models }, order, manner) {
  if (recipe.members === undefined || order.kind === "team") {
    return yield* answer({ recipe, model: models[0], order }, manner);
  }
  const summaries = [];
  for (const [member, model] of models.entries()) {
    const spent = summaries.reduce((sum, { seconds }) => sum + seconds, 0);
    const timeLimit = order.timeLimit && Math.max(order.timeLimit - spent, 0);
    summaries.push(yield* answer({ recipe, model, order: { ...order, member, timeLimit } }, manner));
  }
  return summed(summaries);
}

function stream(compiled, ...question) {
  const [order, manner] = orderOf(...question);
  return new Stream(answerEach(compiled, order, manner), manner.signal);
}

async function count(compiled, options) {
  const { summary } = await stream(compiled, "search", { counts: true }, options, SEARCH).collect();
  if (summary.complete) return summary;
  throw Object.assign(new RunError("error: the count has run out of time"), { summary });
}

const ask = ({ recipe }, signal, request, ...args) =>
  withCrew(signal, async (crew) => (await crew.hireFor(recipe)).call(request, args));

async function explain(compiled, member, candidate, options) {
  const { signal } = checked(options, ["signal"]);
  const number = candidate?.number ?? candidate;
  if (typeof number === "number" && !Number.isSafeInteger(number)) {
    throw new TypeError(`${number} is no exact number of a candidate; give a bigint`);
  }
  return new Reader().rows(await ask(compiled, signal, "explain", member, String(number)))[0];
}

/** What a model and its members are both asked. */
class Questions {
  #compiled;

  constructor(compiled) {
    this.#compiled = compiled;
    this.hasObjective = compiled.models[0].hasObjective;
    this.warnings = [...new Set(compiled.models.flatMap((model) => model.warnings))];
  }

  async top(top = 10, options = undefined) {
    return stream(this.#compiled, "search", { top }, options, [...SEARCH, "within", "differ", "mostUses"]).collect();
  }

  async pareto(options) {
    return stream(this.#compiled, "search", { pareto: true }, options, [...SEARCH, "top"]).collect();
  }

  async perRow(table, options) {
    return stream(this.#compiled, "search", { perRow: table ?? "" }, options, [...SEARCH, "top", "within"]).collect();
  }

  all(options) {
    return stream(this.#compiled, "search", {}, options, SEARCH);
  }

  async unused(table, options) {
    const { signal, within } = checked(options, ["signal", "within"]);
    const order = { kind: "search", ...checked({ perRow: table ?? "" }, ["perRow"]), within };
    const reader = new Reader();
    reader.rows(await ask(this.#compiled, signal, "unused", JSON.stringify(order)));
    return reader.items;
  }
}

export class Model extends Questions {
  #compiled;

  constructor(compiled) {
    super(compiled);
    this.#compiled = compiled;
    this.inputs = compiled.inputs;
    this.size = BigInt(compiled.models[0].size);
    this.iterates = compiled.models[0].iterates;
  }

  async using(given, options) {
    return new Model(await prepare(this.#compiled.recipe, { given }, checked(options, ["signal"]).signal));
  }

  async members(members, options) {
    if (members === undefined) throw new TypeError("the members must be a table");
    return new Members(await prepare(this.#compiled.recipe, { members }, checked(options, ["signal"]).signal));
  }

  async count(options) {
    return (await count(this.#compiled, options)).results;
  }

  iterate(options) {
    return stream(this.#compiled, "iterate", {}, options, ["range", "top", "maxSteps", "precision"]);
  }

  explain(candidate, options) {
    return explain(this.#compiled, 0, candidate, options);
  }

  async outline() {
    return JSON.parse(await ask(this.#compiled, undefined, "outline"));
  }
}

export class Members extends Questions {
  #compiled;

  constructor(compiled) {
    super(compiled);
    this.#compiled = compiled;
    this.names = compiled.models.map((model) => model.member);
  }

  async count(options) {
    return (await count(this.#compiled, options)).members.map((summary) => summary.results);
  }

  async team(options) {
    return stream(this.#compiled, "team", {}, options, ["timeLimit", "by", "shared"]).collect();
  }

  async explain(result, options) {
    const member = this.names.indexOf(result?.member);
    if (member < 0) throw new TypeError(`there is no member named ${result?.member}`);
    return explain(this.#compiled, member, result, options);
  }
}
