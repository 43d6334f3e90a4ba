// A run in one worker, which works only while it is asked to.

import { Reader } from "./rows.js";

const withoutNulls = (object) => Object.fromEntries(Object.entries(object).filter(([, value]) => value !== null));

export class Run {
  goesOn = true;
  /** The seconds that it has been waited for. */
  seconds = 0;
  /** What its last stint has told: `progress`, `isFull` and `isHungry`, and a shard's `numbers`. */
  news;
  #link;
  #order;
  #warnings;
  #reader = new Reader();

  /** It adds its warnings to a set. */
  static async start(link, order, warnings) {
    const json = JSON.stringify(order, (_, value) => (typeof value === "bigint" ? String(value) : value));
    await link.call("start", [json]);
    const run = new Run();
    [run.#link, run.#order, run.#warnings] = [link, order, warnings];
    return run;
  }

  get link() {
    return this.#link;
  }

  /** Works for a stint, and gives the results that are then final. */
  async advance() {
    const began = performance.now();
    const { goesOn, rows, news } = await this.#link.call("advance");
    this.seconds += (performance.now() - began) / 1000;
    const { counts, progress, warnings, ...rest } = JSON.parse(news);
    const [candidates, covered, evaluated, results] = counts.map(BigInt);
    warnings.forEach((warning) => this.#warnings.add(warning));
    this.goesOn = goesOn;
    this.news = { ...rest, progress: { candidates, covered, evaluated, results, ...this.#read(progress) } };
    return this.#reader.rows(rows);
  }

  #read(object) {
    return this.#reader.fields(withoutNulls(object));
  }

  /** Asks one of the questions of `engine/src/run.rs`. */
  async ask(question, argument) {
    const answer = await this.#link.call("ask", [question, argument]);
    return answer && JSON.parse(answer);
  }

  /** What a summary says of its end. `results` are those of the whole question. */
  async ending(results = this.news.progress.results) {
    const { counts, top } = this.#order;
    return this.#read(await this.ask("ending", results === 0n && !counts && top !== 0));
  }
}
