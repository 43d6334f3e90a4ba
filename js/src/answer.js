// The answer to a question, batch by batch. One worker starts on it, and others join if it proves long.

import { Crew } from "./crew.js";
import { Run } from "./run.js";
import { Spread } from "./spread.js";

/** When further workers join. Tests change it. */
export const sharing = {
  // Starting them takes up to a few tenths of a second, and by this time `auto` has tried any GPU.
  secondsAlone: 1,
  // With less than this left, they would come too late.
  leastSecondsLeft: 0.5,
};

/** Whether more workers would end a run sooner. They would not if its reader or a GPU sets the pace. */
function wantsHelp({ seconds, news: { progress, isFull } }) {
  const secondsLeft = seconds * (Number(progress.candidates) / Number(progress.covered) - 1);
  const isLong = seconds >= sharing.secondsAlone && secondsLeft >= sharing.leastSecondsLeft;
  return isLong && !isFull && progress.backend === "cpu";
}

/** Yields arrays of results, and returns the summary. The question has a `recipe`, its `model`, and an `order`. */
export async function* answer(question, { signal, onProgress, workers }) {
  const began = performance.now();
  const crew = new Crew(signal);
  const warnings = new Set();
  const inFull = (progress) => {
    const seconds = (performance.now() - began) / 1000;
    return { workers: 1, ...progress, seconds, warnings: [...warnings] };
  };
  const report = (progress) => onProgress?.(inFull(progress));
  try {
    const lead = await Run.start(await crew.hireFor(question.recipe), question.order, warnings);
    let mayShare = workers > 1 && Spread.suits(question);
    while (lead.goesOn) {
      const rows = await lead.advance();
      report(lead.news.progress);
      if (rows.length) yield rows;
      if (!(mayShare && lead.goesOn && wantsHelp(lead))) continue;
      const { canShare, isInOrder } = await lead.ask("sharing");
      const settled = canShare && (await lead.ask("settled"));
      mayShare = canShare;
      if (settled) {
        const spread = new Spread(question, { crew, warnings, report, workers }, { lead, settled, isInOrder });
        return inFull(yield* spread.answer());
      }
    }
    return inFull({ ...lead.news.progress, ...(await lead.ending()) });
  } finally {
    await crew.dismiss();
  }
}
