// Cuts a range into shards, and searches one for some seconds.

import { Run } from "./run.js";

/** When a shard hands back its rest. Tests change it. */
export const shardTimes = {
  // Starting one takes up to a tenth of a second. Longer ones would leave with an older bar, and hold results back.
  seconds: 3,
  // Branch and bound settles nothing until it ends, so it is given longer.
  branchingSeconds: 10,
};
/** It also does so with this many results, which must wait for those before them. */
const MOST_NUMBERS = 1 << 16;
/** Shards grow by this factor while they take less than its inverse of their time. */
const GROWTH = 4;
/** A shard takes at most this part of a worker's share of what is open, so that all workers end at about one time... */
const PARTS_OF_REST = 2n;
/** ...but no less than this part of its share of all. */
const PARTS_OF_ALL = 12n;

const least = (a, b) => (a < b ? a : b);

export class Shards {
  /** The ranges that are neither done nor out, in order. */
  #open;
  #length;
  #workers;
  #shortest;

  /** `rate` is the candidates that a worker covers in a second, if that is known. */
  constructor([start, end], workers, rate) {
    this.#open = start < end ? [[start, end]] : [];
    this.#workers = BigInt(workers);
    this.#shortest = (end - start) / (PARTS_OF_ALL * this.#workers) + 1n;
    this.#length = rate ? BigInt(Math.ceil((rate * shardTimes.seconds) / 2)) : this.#shortest;
  }

  /** The first candidate that is open, if any is. */
  get first() {
    return this.#open[0]?.[0];
  }

  cut() {
    const share = this.#open.reduce((sum, [start, end]) => sum + end - start, 0n) / (PARTS_OF_REST * this.#workers);
    const longest = share > this.#shortest ? share : this.#shortest;
    const [start, end] = this.#open.shift();
    const middle = least(start + least(this.#length, longest), end);
    if (middle < end) this.#open.unshift([middle, end]);
    return [start, middle];
  }

  /** The next shards are sized by how one went, and its rest is open again. */
  takeBack({ range: [start, end], reached, seconds }) {
    if (reached < end) {
      this.#open.push([reached, end]);
      this.#open.sort(([a], [b]) => (a < b ? -1 : 1));
      this.#length = reached > start ? (reached - start) / 2n + 1n : (end - start) / BigInt(GROWTH ** 2) + 1n;
    } else if (seconds < shardTimes.seconds / GROWTH && (end - start) * BigInt(GROWTH) > this.#length) {
      this.#length = (end - start) * BigInt(GROWTH);
    }
  }
}

/**
 * Fills in the outcome of a shard. All candidates from the start of its `range` to `reached` are dealt with, and hold
 * so many `results`. The `numbers` are those of its results in order, and a ranked search also has some `kept`.
 */
export async function searchShard(link, order, outcome, warnings, onStint) {
  const [start, end] = outcome.range;
  const run = await Run.start(link, { ...order, kind: "shard", backend: "cpu", range: outcome.range }, warnings);
  for (;;) {
    await run.advance();
    outcome.numbers = outcome.numbers.concat(run.news.numbers);
    [outcome.progress, outcome.seconds] = [run.news.progress, run.seconds];
    onStint();
    if (run.goesOn && run.seconds < shardTimes.seconds && outcome.numbers.length < MOST_NUMBERS) continue;
    const settled = await run.ask("settled");
    // Every shard must get somewhere, or else be one that can be split.
    const mayGiveUp = run.seconds > shardTimes.branchingSeconds && run.news.progress.covered > 0n;
    if (settled && (!run.goesOn || settled.covered !== "0" || mayGiveUp)) {
      const reached = run.goesOn ? start + BigInt(settled.covered) : end;
      return Object.assign(outcome, { reached, results: BigInt(settled.results), kept: settled.kept });
    }
  }
}
