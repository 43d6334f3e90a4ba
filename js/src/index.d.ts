/** A file, its bytes, or its text. */
export type FileLike = Blob | ArrayBuffer | Uint8Array | string;

/** A file with a name, whose extension says how to read it, or with a `part`: a sheet, a list in JSON, or `max-level`. */
export interface NamedFile {
  file: FileLike;
  name?: string;
  part?: string;
}

/** A file, which may be a game's export, or an object for each row. */
export type TableLike = FileLike | NamedFile | readonly object[];

export type Scalar = number | bigint | boolean | string;

/** A value, or an `expression` as a model would write it. */
export type Param = Scalar | ArrayLike<Scalar> | { expression: string };

/** For each param, table, matrix or key set that it names, what replaces the model's own. */
export type Given = Record<string, Param | TableLike | ReadonlySet<number | bigint> | undefined>;

/** A picked row of a table. */
export interface Item {
  /** Its number, from 1. */
  row: number;
  /** A blank cell is null. */
  cells: Record<string, Scalar | null>;
}

/** A fault is null. A `u64` is a bigint, and so is an `int` that a number cannot hold exactly. */
export type Value = Scalar | Item | null | Array<Scalar | Item | null>;

export type Score = number | bigint;

/** `Picks` and `Show` are for the caller to state, since only the model's text knows them. */
export interface Result<Picks = Record<string, Value>, Show = Record<string, Value>> {
  /** Its number in the space. */
  number: bigint;
  /** By the first objective, if there is one. */
  score?: Score;
  /** By each objective, if there are several. */
  scores?: Score[];
  picks: Picks;
  show: Show;
  /** The steps that it took, in an iteration. */
  step?: number;
  /** The row of which it is the best result, from `perRow`. */
  row?: number;
  member?: string;
  /** In a team, the best score that its member could reach alone, and the team's sum. */
  alone?: Score;
  total?: number;
}

export interface Explanation<Picks, Show> extends Omit<Result<Picks, Show>, "score"> {
  score?: Score | null;
  /** Whether it meets every requirement. */
  isResult: boolean;
  /** Each `let` and `require`, in the model's order. A row of a table is its number. */
  steps: Array<{ name: string; value: Value }>;
}

export interface Progress {
  /** A team has no counts. In an iteration, the candidates are those that started, and those covered have stopped. */
  candidates: bigint;
  covered: bigint;
  evaluated: bigint;
  results: bigint;
  /** The best score so far, or a team's sum. */
  best?: Score;
  /** What nothing can beat. A search has it only in its summary. */
  bound?: Score;
  /** The steps that an iteration has taken. */
  steps?: number;
  backend?: "cpu" | "gpu" | "reference";
  device?: string;
  workers: number;
  seconds: number;
  /** All so far, such as that of a lost GPU. */
  warnings: string[];
}

export interface Summary extends Progress {
  /** It is false after a time limit. */
  complete: boolean;
  /** Why there are no results. */
  obstacle?: string;
  /** Advice on the model. */
  hint?: string;
  /** That of each member, where they were asked apart. */
  members?: Summary[];
}

export type Results<Picks, Show> = Array<Result<Picks, Show>> & { readonly summary: Summary };

/** It searches only while it is read, and can be read once. Leaving its loop ends it. */
export interface Stream<Picks, Show> extends AsyncIterable<Result<Picks, Show>> {
  /** It is there once the last result has been read. */
  readonly summary?: Summary;
  /** Many results at a time, which is faster. */
  batches(): AsyncGenerator<Array<Result<Picks, Show>>, void>;
  collect(): Promise<Results<Picks, Show>>;
}

export interface Abortable {
  /** An abort ends the workers at once, and the call fails with the signal's reason. */
  signal?: AbortSignal;
}

export interface RunOptions extends Abortable {
  /** `auto` starts on the CPU, and moves a long job to a hardware GPU. */
  backend?: "auto" | "cpu" | "gpu" | "reference";
  prune?: boolean;
  /** The most that share a long search. By default there is one for each core, up to 16. */
  workers?: number;
  /** It is called about ten times a second by each worker. */
  onProgress?: (progress: Progress) => void;
}

/** The first candidate, and the one after the last. */
export type Range = readonly [number | bigint, number | bigint];

export interface SearchOptions extends RunOptions {
  range?: Range;
  /** The seconds after which a search gives what it has. */
  timeLimit?: number;
}

export interface TopOptions extends SearchOptions {
  /** Only results within so many percent of the best. */
  within?: number;
  /** Each result has so many items that are not in each one before it. */
  differ?: number;
  /** The most results that one row may be in. */
  mostUses?: number;
}

export interface IterateOptions extends RunOptions {
  range?: Range;
  /** Only the first so many to finish. */
  top?: number;
  maxSteps?: number;
  precision?: "double" | "single";
}

export interface TeamOptions extends RunOptions {
  timeLimit?: number;
  by?: "share" | "total" | "priority";
  /** The tables whose rows several members may pick. */
  shared?: readonly string[];
}

declare class Questions<Picks, Show> {
  /** Whether it ranks its results. */
  readonly hasObjective: boolean;
  /** What the compiler has warned of. */
  readonly warnings: string[];
  /** The best so many, 10 by default. Without an objective, the first. */
  top(count?: number, options?: TopOptions): Promise<Results<Picks, Show>>;
  /** The results that no other beats in every objective. */
  pareto(options?: SearchOptions & { top?: number }): Promise<Results<Picks, Show>>;
  /** For each row of a table, the best result that picks it. */
  perRow(table: string, options?: SearchOptions & { top?: number; within?: number }): Promise<Results<Picks, Show>>;
  /** Every result, by rising number. */
  all(options?: SearchOptions): Stream<Picks, Show>;
  /** The rows of a table that no result picks, or none within so many percent of the best. */
  unused(table: string, options?: Abortable & { within?: number }): Promise<Item[]>;
}

export declare class Model<Picks = Record<string, Value>, Show = Record<string, Value>> extends Questions<Picks, Show> {
  private constructor();
  /** What can be given, each with its default or its path as the model writes it. */
  readonly inputs: Array<{ name: string; kind: "param" | "table" | "matrix" | "keys"; written: string }>;
  /** The number of its candidates. */
  readonly size: bigint;
  /** Whether it has a `state`. */
  readonly iterates: boolean;
  /** A changed copy. */
  using(given: Given, options?: Abortable): Promise<Model<Picks, Show>>;
  /** A model for each row of a table, whose cells replace the params of the same names. */
  members(table: TableLike, options?: Abortable): Promise<Members<Picks, Show>>;
  /** At a time limit it fails with a `RunError` that has a `summary`. */
  count(options?: SearchOptions): Promise<bigint>;
  /** The candidates in the order in which they finish. */
  iterate(options?: IterateOptions): Stream<Picks, Show>;
  /** One candidate step by step, whether or not it is a result. */
  explain(candidate: bigint | number | { number: bigint }, options?: Abortable): Promise<Explanation<Picks, Show>>;
  /** Some lines for people on how a search will run. */
  outline(): Promise<string[]>;
}

/** Its questions ask each member apart, but for `team` and `unused`. */
export declare class Members<Picks = Record<string, Value>, Show = Record<string, Value>> extends Questions<
  Picks,
  Show
> {
  private constructor();
  readonly names: string[];
  count(options?: SearchOptions): Promise<bigint[]>;
  /** A result for each member, with no row given to two of them. */
  team(options?: TeamOptions): Promise<Results<Picks, Show>>;
  explain(result: { number: bigint; member?: string }, options?: Abortable): Promise<Explanation<Picks, Show>>;
}

export interface CompileOptions extends Abortable {
  /** What the model's paths lead to, in `use` and in its tables. */
  files?: Record<string, FileLike>;
  /** What messages call the model. Its paths are relative to any folder in this. */
  name?: string;
}

/** The source is a model's text or file, or the name of an example, such as `star_rail/damage`. */
export declare function compile<Picks = Record<string, Value>, Show = Record<string, Value>>(
  source: FileLike,
  given?: Given,
  options?: CompileOptions,
): Promise<Model<Picks, Show>>;

/** A game's export as a table. A model needs no such table: it takes the export itself. */
export declare function importInventory(
  file: FileLike | NamedFile,
  options?: Abortable & { maxLevel?: boolean },
): Promise<{ csv: string; caveat: string | null; misreads: string[] }>;

/** Frees the memory of the workers that wait for a question. They would otherwise end after half a minute. */
export declare function closeIdleWorkers(): void;

declare class TrommelError extends Error {
  /** From 1, if it has a place in a model. */
  readonly line?: number;
  readonly column?: number;
  /** The used file that holds the place, if the model itself does not. */
  readonly file?: string;
}

/** Bad input. */
export declare class ModelError extends TrommelError {}

/** A failure of the work itself. */
export declare class RunError extends TrommelError {
  /** How far a count came before its time limit. */
  readonly summary?: Summary;
}

export {};
