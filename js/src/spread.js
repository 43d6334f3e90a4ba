// A search that several workers share. They take shards, and one more judges those results again in a *merge*.
//
// The *lead*, which began the search, takes shards too if it has settled all its work in order. A tree, or merged states,
// would be lost by that. Such a lead goes on as a rival of the shards, and whichever ends first gives the answer.

import { Run } from "./run.js";
import { searchShard, Shards } from "./shards.js";

/** While more numbers than this wait for an earlier shard, no later one is sent. */
const MOST_WAITING = 1 << 20;

const isRanked = ({ model, order }) =>
  order.pareto || order.perRow !== undefined || (order.top !== undefined && model.hasObjective);

export class Spread {
  #question;
  #context;
  #lead;
  #isRanked;
  #isOrdered;
  #hasRival;
  #kept;
  #shards;
  #merge;
  /** The candidates that are left to the shards. */
  #rest;
  /** The workers without a task, and how many more may be hired. */
  #free = [];
  #vacancies;
  /** Each task's promise, by its outcome. */
  #tasks = new Map();
  /** The outcomes that wait for an earlier shard, by their starts, and the start that is next. */
  #waiting = new Map();
  #next;
  /** The progress of what the lead has settled, and of the shards that have been taken in. */
  #done;

  /** A limit on time needs one bound, and `distinct` without a ranking needs one set of keys. */
  static suits(question) {
    const { model, order } = question;
    return order.kind === "search" && order.timeLimit === undefined && (!model.isDistinct || isRanked(question));
  }

  constructor(question, context, { lead, settled, isInOrder }) {
    const { progress } = lead.news;
    const [start, covered] = [question.order.range?.[0] ?? 0n, BigInt(settled.covered)];
    [this.#question, this.#context, this.#lead, this.#kept] = [question, context, lead, settled.kept];
    this.#isRanked = isRanked(question);
    this.#isOrdered = !this.#isRanked && !question.order.counts;
    this.#hasRival = !isInOrder && !this.#isOrdered;
    this.#next = start + covered;
    this.#rest = [this.#next, start + progress.candidates];
    this.#shards = new Shards(this.#rest, context.workers, isInOrder && Number(covered) / lead.seconds);
    this.#vacancies = context.workers - 1;
    const evaluated = progress.evaluated < covered ? progress.evaluated : covered;
    this.#done = { ...progress, covered, evaluated, results: BigInt(settled.results), workers: context.workers };
  }

  /** Yields arrays of results, and returns the summary. */
  async *answer() {
    if (this.#hasRival) this.#begin({ isRival: true }, (outcome) => this.#runRival(outcome));
    else this.#free.push(this.#lead.link);
    if (!this.#question.order.counts) await this.#startMerge();
    if (this.#isRanked) yield* this.#feed(this.#kept);
    while (this.#merge?.goesOn !== false) {
      await this.#send();
      if ([...this.#tasks.keys()].every((task) => task.isRival)) {
        if (this.#merge) yield* this.#feed(undefined);
        break;
      }
      const outcome = await Promise.race(this.#tasks.values());
      this.#tasks.delete(outcome);
      if (outcome.error && !this.#isOrdered) throw outcome.error;
      if (outcome.isRival) {
        if (outcome.rows.length) yield outcome.rows;
        return { ...this.#lead.news.progress, workers: this.#done.workers, ...(await this.#lead.ending()) };
      }
      yield* this.#takeIn(outcome);
    }
    const progress = this.#progress();
    return { ...progress, complete: true, ...(await this.#merge?.ending(progress.results)) };
  }

  #progress() {
    const shards = [...this.#tasks.keys(), ...this.#waiting.values()];
    const covered = shards.reduce((sum, { progress }) => sum + (progress?.covered ?? 0n), this.#done.covered);
    const { results = 0n, best = this.#done.best } = this.#merge?.news?.progress ?? {};
    const rivals = this.#hasRival ? this.#lead.news.progress.covered : 0n;
    const earlier = this.#isRanked ? 0n : this.#done.results;
    return { ...this.#done, covered: covered > rivals ? covered : rivals, results: earlier + results, best };
  }

  #report = () => this.#context.report(this.#progress());

  /** A task's promise never fails. Its outcome has the error. */
  #begin(outcome, work) {
    const keep = (error) => Object.assign(outcome, { error });
    this.#tasks.set(outcome, work(outcome).catch(keep));
  }

  async #runRival(outcome) {
    outcome.rows = [];
    while (this.#lead.goesOn) {
      outcome.rows = outcome.rows.concat(await this.#lead.advance());
      this.#report();
    }
    return outcome;
  }

  async #startMerge() {
    const { recipe, order } = this.#question;
    // The lead has given the first results of a search in order.
    const top = order.top && order.top - Number(this.#done.results);
    const own = { ...order, ...(this.#isOrdered && { top, range: this.#rest }), kind: "merge" };
    this.#merge = await Run.start(await this.#context.crew.hireFor(recipe), own, this.#context.warnings);
  }

  /** Gives the merge some numbers, or says that there are no more. It yields the results that are then final. */
  async *#feed(numbers) {
    await this.#merge.ask("feed", numbers);
    do {
      const rows = await this.#merge.advance();
      if (rows.length) yield rows;
    } while (this.#merge.goesOn && !this.#merge.news.isHungry);
  }

  /** Gives each worker that has no task a shard, with what the merge knows by now. */
  async #send() {
    const { crew, warnings } = this.#context;
    const { recipe, order } = this.#question;
    const known = this.#isRanked ? await this.#merge.ask("lead") : {};
    const waiting = [...this.#waiting.values()].reduce((sum, { numbers }) => sum + numbers.length, 0);
    const mayCut = ({ first }) => first !== undefined && (waiting < MOST_WAITING || first === this.#next);
    while ((this.#free.length || this.#vacancies) && mayCut(this.#shards)) {
      const link = this.#free.pop();
      if (!link) this.#vacancies--;
      this.#begin({ range: this.#shards.cut(), numbers: [] }, async (outcome) => {
        outcome.link = link ?? (await crew.hireFor(recipe));
        return searchShard(outcome.link, { ...order, ...known }, outcome, warnings, this.#report);
      });
    }
  }

  async *#takeIn(outcome) {
    if (!outcome.error) {
      this.#shards.takeBack(outcome);
      this.#free.push(outcome.link);
    }
    if (!this.#isOrdered) return yield* this.#absorb(outcome);
    this.#waiting.set(outcome.range[0], outcome);
    for (let due; this.#merge.goesOn && (due = this.#waiting.get(this.#next));) {
      this.#waiting.delete(this.#next);
      // The results before an error come first, and may be all that is wanted.
      if (due.error) yield* this.#feed(due.numbers);
      if (due.error && this.#merge.goesOn) throw due.error;
      if (due.error) return;
      this.#next = due.reached;
      yield* this.#absorb(due);
    }
  }

  async *#absorb({ range: [start], reached, progress, results, numbers, kept }) {
    const covered = reached - start;
    this.#done.covered += covered;
    this.#done.evaluated += progress.evaluated < covered ? progress.evaluated : covered;
    if (!this.#merge) this.#done.results += results;
    else yield* this.#feed(this.#isRanked ? numbers.concat(kept) : numbers);
  }
}
