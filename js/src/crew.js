// The workers of one question, and those that wait for the next.

import { Link } from "./link.js";

/** A worker holds its memory for as long as it lives, and a new one starts in some tens of milliseconds. */
const IDLE_MILLISECONDS = 30_000;

/** Each with the timer that ends it. */
const idle = new Map();

function take(link) {
  clearTimeout(idle.get(link));
  idle.delete(link);
  return link;
}

function rest(link) {
  const timer = setTimeout(() => take(link).end(), IDLE_MILLISECONDS);
  // Node would otherwise wait for it.
  timer.unref?.();
  idle.set(link, timer);
}

export function closeIdleWorkers() {
  for (const link of idle.keys()) take(link).end();
}

/** An abort ends all its workers at once, since one in a long loop hears no message. */
export class Crew {
  #links = [];
  #signal;
  #abort = () => this.#links.forEach((link) => link.end(this.#signal.reason));

  constructor(signal) {
    signal?.throwIfAborted();
    signal?.addEventListener("abort", this.#abort);
    this.#signal = signal;
  }

  /** A worker, if possible one that has compiled the recipe. */
  hire(recipe) {
    this.#signal?.throwIfAborted();
    const resting = [...idle.keys()].filter((link) => !link.hasEnded);
    const link = take(resting.find((link) => link.recipe === recipe) ?? resting.at(-1) ?? new Link());
    this.#links.push(link);
    return link;
  }

  /** A worker that has compiled the recipe. */
  async hireFor(recipe) {
    const link = this.hire(recipe);
    if (link.recipe !== recipe) {
      link.recipe = undefined;
      await link.call("compile", [recipe]);
      link.recipe = recipe;
    }
    return link;
  }

  /** Ends the workers that are still busy, and has the others drop their runs. */
  async dismiss() {
    this.#signal?.removeEventListener("abort", this.#abort);
    const dismiss = async (link) => {
      if (link.isBusy) link.end(new Error("the question is over"));
      await link.call("drop");
      rest(link);
    };
    await Promise.allSettled(this.#links.splice(0).map(dismiss));
  }
}

/** Does some work with a crew of its own. */
export async function withCrew(signal, work) {
  const crew = new Crew(signal);
  try {
    return await work(crew);
  } finally {
    await crew.dismiss();
  }
}
