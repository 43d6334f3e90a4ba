// The package in Node. Expected values are worked out here, or by the interpreter.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { compile, importInventory, ModelError, RunError } from "../src/node.js";

const numbers = (results) => results.map((result) => result.number);
const upTo = (end) => Array.from({ length: end }, (_, place) => place);

const GEAR = [
  { name: "axe", power: 5, weight: 4.5, serial: 2n ** 60n },
  { name: "bow", power: 4, weight: 1.1, serial: 7n },
  { name: "club", power: 3, weight: 2.2, serial: null },
  { name: "dart", power: 1, weight: 0.1, serial: 9n },
];
const PACKING = `param most = 3.3
table gear
pick bag[2] from gear unordered
let weight = sum(bag.weight)
require weight <= most
maximize sum(bag.power)
show weight`;
const names = (result) => result.picks.bag.map((item) => item.cells.name).join();

test("the best results have their items, and decimals are exact", async () => {
  const model = await compile(PACKING, { gear: GEAR });
  const best = await model.top(2);
  assert.deepEqual(best.map(names), ["bow,club", "bow,dart"]);
  assert.deepEqual(best[0].picks.bag[1], { row: 3, cells: GEAR[2] });
  assert.deepEqual([best[0].score, best[0].show, best.summary.complete], [7, { weight: 3.3 }, true]);
  const [heavy] = await (await model.using({ most: 6 })).top(1);
  assert.equal(heavy.picks.bag[0].cells.serial, 2n ** 60n);
  assert.equal(await model.count(), 3n);
});

test("a table may be text, bytes or a file", async () => {
  const csv = "name,power,weight\r\naxe,5,1\r\nbow,4,1\r\n";
  const json = JSON.stringify(GEAR.slice(0, 2).map(({ name, power }) => ({ name, power, weight: 1 })));
  const utf16 = Buffer.from(`\ufeff${csv}`, "utf16le");
  for (const gear of [csv, json, utf16, new Blob([json]), new File([csv.replaceAll(",", "\t")], "gear.tsv")]) {
    assert.deepEqual((await (await compile(PACKING, { gear })).top()).map(names), ["axe,bow"]);
  }
});

test("params, matrices, keys and used files are taken as given", async () => {
  const text = `use "parts/own.trm"\nparam word = "a"\nparam list = [0]\nmatrix cost\nkeys barred
pick x from 0..3\nrequire not (x in barred)\nshow word, value = cost[x][1] + list[1] + extra, big = u64(x) - 1`;
  const given = {
    word: 'a "b" \\',
    list: new Int32Array([1, 20]),
    cost: upTo(3).map((x) => [0, x]),
    barred: new Set([1n]),
  };
  const model = await compile(
    text,
    { ...given, extra: { expression: "10 ** 2" } },
    { files: { "parts/own.trm": "param extra = 0" } },
  );
  assert.deepEqual(
    (await model.all().collect()).map((result) => result.show),
    [
      { word: given.word, value: 120, big: 2n ** 64n - 1n },
      { word: given.word, value: 122, big: 1n },
    ],
  );
});

test("errors have their place, and name their cause", async () => {
  const refusal = { name: "ModelError", line: 2, column: 10, message: /sise/ };
  await assert.rejects(compile("pick x from 0..9\nmaximize sise"), refusal);
  await assert.rejects(compile(PACKING, { gear: GEAR, mots: 1 }), /did you mean `most`/);
  await assert.rejects(compile(PACKING, { gear: 5 }), /`gear` takes text, bytes or a file, and not Number/);
  await assert.rejects(compile('table t = "t.csv"\npick x from t'), /not among the `files`/);
  await assert.rejects(compile("star_rail/nothing"), ModelError);
  await assert.rejects(compile(PACKING, { gear: () => 1 }), TypeError);
  await assert.rejects(compile(PACKING, new Map()), /`given` is a plain object/);
  const model = await compile(PACKING, { gear: GEAR });
  await assert.rejects(model.top(-1), /`top` is a whole number/);
  await assert.rejects(model.top(1, { backend: "tpu" }), /one of auto/);
  await assert.rejects(model.count({ timelimit: 1 }), /no option `timelimit`/);
  await assert.rejects(model.top(1, { backend: "gpu" }), RunError);
  assert.match((await (await model.using({ most: 1 })).top()).summary.obstacle, /weight <= most/);
});

test("the other questions", async () => {
  const model = await compile(PACKING, { gear: GEAR });
  assert.deepEqual((await model.perRow("gear")).map((it) => [it.row, it.score]).flat(), [2, 7, 3, 7, 4, 5]);
  assert.deepEqual(await model.unused("gear"), [{ row: 1, cells: GEAR[0] }]);
  assert.deepEqual((await model.top(9, { within: 30 })).map(names), ["bow,club", "bow,dart"]);
  const front = await (await compile(`${PACKING}\nminimize weight`, { gear: GEAR })).pareto();
  assert.deepEqual(front.map((it) => it.scores).flat(), [7, 3.3, 5, 1.2]);
  const { isResult, steps } = await model.explain(0);
  assert.deepEqual([isResult, steps.map((step) => step.value)], [false, [5.6, false]]);

  const members = await model.members([
    { name: "Weak", most: 1.5 },
    { name: "Strong", most: 9 },
  ]);
  assert.deepEqual(await members.count(), [1n, 6n]);
  const team = await members.team({ by: "total" });
  assert.deepEqual([team.map(names), team[0].total], [["bow,dart", "axe,club"], 13]);
  assert.equal((await members.explain(team[1])).isResult, true);
});

test("an export gives the builds of its table", async () => {
  const file = readFileSync(new URL("../../examples/star_rail/export.json", import.meta.url));
  const best = async (relics) => numbers(await (await compile("star_rail/damage", { relics })).top(5));
  const expected = await best((await importInventory(file)).csv);
  assert.equal(expected.length, 5);
  assert.deepEqual(await best(file), expected);
});

test("an iteration comes in the order of its steps", async () => {
  const model = await compile(
    "pick n from 1..2000\nstate x = n\nstep { x = if x % 2 == 0 { x >> 1 } else { 3 * x + 1 } }\nuntil x == 1",
  );
  const steps = (x) => (x === 1 ? 0 : 1 + steps(x % 2 ? 3 * x + 1 : x / 2));
  const expected = upTo(1999).map((place) => [steps(place + 1), place + 1]);
  const found = [];
  for await (const { step, picks } of model.iterate()) found.push([step, picks.n]);
  assert.deepEqual(
    found,
    expected.sort(([a], [b]) => a - b),
  );
});

test("generated code with loops, arrays and wide decimals equals the interpreter", async () => {
  const model = await compile(`fn shuffled(seed) {
    var items = [i for i in 0..40]
    var x = u64(seed)
    var turns = 0
    while turns < 30 + seed % 17 {
      x = x * 0x9E3779B97F4A7C15 + 1
      let at = int((x >> 33) % 40)
      items[at] = items[(at + 7) % 40] + turns
      turns += 1
    }
    sum(items)
  }
  pick seed from 0..3000
  let total = shuffled(seed)
  require total % 3 != 0
  maximize total * 1234567890.123456789 + seed
  show wave = sin(real(total))`);
  const expected = await model.top(3000, { backend: "reference" });
  assert.ok(expected.length > 1000);
  assert.deepEqual(await model.top(3000, { backend: "cpu" }), expected);
});

const ENDLESS = "pick x: u64 from 0..2 ** 62\nlet mixed = (x ^ x >> 7) * 0x9E3779B97F4A7C15\n";

test("a stream works only while it is read, and a time limit gives the best so far", async () => {
  const first = [];
  for await (const { number } of (await compile(ENDLESS)).all()) if (first.push(number) === 3) break;
  assert.deepEqual(first, [0n, 1n, 2n]);
  const ranked = await compile(`${ENDLESS}maximize mixed >> 3`);
  const partial = await ranked.top(2, { timeLimit: 0.5, prune: false });
  assert.deepEqual([partial.length, partial.summary.complete], [2, false]);
  await assert.rejects((await compile(`${ENDLESS}require mixed < 5`)).count({ timeLimit: 0.1 }), /out of time/);
});

test("an abort ends a search, and the model can be asked again", async () => {
  const model = await compile(`${ENDLESS}require mixed % 1000 == 0`);
  const control = new AbortController();
  const onProgress = ({ workers }) => workers > 1 && control.abort();
  await assert.rejects(model.count({ signal: control.signal, onProgress, workers: 2 }), { name: "AbortError" });
  await assert.rejects(model.top(1, { signal: control.signal }), { name: "AbortError" });
  assert.deepEqual(numbers(await model.top(1)), [0n]);
});

test("a program ends although its workers wait", () => {
  const program = `import { compile } from "${new URL("../src/node.js", import.meta.url)}";
    const stream = (await compile("pick x from 0..10 ** 12")).all();
    console.log((await stream.batches().next()).value[5].picks.x);`;
  assert.equal(
    execFileSync(process.execPath, ["--input-type=module", "--eval", program], { timeout: 25_000 }).toString().trim(),
    "5",
  );
});
