// Results that are found only while they are read.

export class Stream {
  /** It is there once the last result has been read. */
  summary;
  #batches;
  #signal;

  /** `batches` yields arrays of results, and returns the summary. */
  constructor(batches, signal) {
    [this.#batches, this.#signal] = [batches, signal];
  }

  async *batches() {
    this.summary = (yield* this.#batches) ?? this.summary;
  }

  async *[Symbol.asyncIterator]() {
    for await (const batch of this.batches()) {
      for (const result of batch) {
        this.#signal?.throwIfAborted();
        yield result;
      }
    }
  }

  async collect() {
    const batches = [];
    for await (const batch of this.batches()) batches.push(batch);
    // It is no item, so loops and comparisons pass over it.
    return Object.defineProperty(batches.flat(), "summary", { value: this.summary });
  }
}
