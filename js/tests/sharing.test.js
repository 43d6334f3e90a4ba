// Searches that several workers share give the answers of one.

import assert from "node:assert/strict";
import { test } from "node:test";

import "../src/node.js";
import { compile } from "../src/api.js";
import { sharing } from "../src/answer.js";
import { shardTimes } from "../src/shards.js";

// Workers then join after the first stint, and shards hand back their rests, however fast the machine is.
Object.assign(sharing, { secondsAlone: 0, leastSecondsLeft: 0 });
Object.assign(shardTimes, { seconds: 0.1, branchingSeconds: 0.3 });

const HASHES = `pick x: u64 from 0..300_000_000
let mixed = (x ^ x >> 7) * 0x9E3779B97F4A7C15
let hash = (mixed ^ mixed >> 29) * 0xD6E8FEB86659FD93
`;

async function agree(text, ask, given) {
  const model = await compile(text, given);
  let most = 1;
  const onProgress = ({ workers }) => (most = Math.max(most, workers));
  const [alone, shared] = [await ask(model, { workers: 1 }), await ask(model, { workers: 3, onProgress })];
  assert.ok(alone > 0n || alone.length > 0);
  assert.deepEqual(shared, alone);
  assert.equal(most, 3);
  if (!alone.summary) return;
  assert.equal(shared.summary.results, alone.summary.results);
  assert.equal(shared.summary.complete, true);
}

const RARE = `${HASHES}require hash >> 48 == 0`;

test("a count of a range", () => agree(RARE, (model, options) => model.count({ ...options, range: [12345, 29e7] })));
test("all, in order", () => agree(RARE, (model, options) => model.all(options).collect()));
test("the first", () => agree(RARE, (model, options) => model.top(4000, options)));
test("the best, with ties", () => agree(`${HASHES}maximize hash >> 44`, (model, options) => model.top(500, options)));
test("a front", () =>
  agree(`${HASHES}maximize hash >> 40\nmaximize u32(hash) >> 8`, (model, options) => model.pareto(options)));

test("a tree, beside its shards", () => {
  const weights = Array.from({ length: 60 }, (_, place) => ({
    w: ((place + 3) ** 3 * 7919) % 100003,
    v: (place * 611) % 97,
  }));
  const text =
    "table items\npick bag[8] from items unordered\nrequire sum(bag.w) % 1009 == 5\nmaximize sum(bag.v) * sum(bag.w)";
  return agree(text, (model, options) => model.top(3000, options), { items: weights });
});
