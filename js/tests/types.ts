// It is only type-checked, against the packed package.

import { compile, type Item, ModelError } from "trommel-search";

const model = await compile<{ bag: Item[] }, { weight: number }>("...", { most: 3, gear: [{ power: 1 }] });
const best = await model.top(5, { signal: AbortSignal.timeout(100), onProgress: ({ covered }) => covered + 1n });
export const facts: [number, number, boolean] = [best[0].picks.bag[0].row, best[0].show.weight, best.summary.complete];
export const counts: bigint[] = await (await model.members(new File([], "team.csv"))).count();
for await (const result of model.iterate({ maxSteps: 9 })) await model.explain(result);
export const lineOf = (error: unknown): number | undefined => (error instanceof ModelError ? error.line : undefined);

// @ts-expect-error: there is no such back end.
await model.count({ backend: "tpu" });
