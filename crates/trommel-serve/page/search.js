// The view of a search.

import { byId, showView } from "./dom.js";
import { count, duration, share } from "./numbers.js";
import { clearResults, showHeading, showRows } from "./results.js";
import { Job } from "./server.js";
import { showFacts, showState } from "./status.js";

function showProgress({ candidates, covered, seconds, device }, end, results) {
  const [part, rate] = [covered / (candidates || 1), covered / seconds];
  const found = `${count(results)} result${results === 1 ? "" : "s"}`;
  if (end && !end.isPartial) {
    const whole = covered < candidates ? `the first ${count(covered)} of ${count(candidates)}` : count(candidates);
    return showFacts([found, `${whole} candidates`, duration(seconds)], 1, device);
  }
  const time = end ? `after ${duration(seconds)}` : covered > 0 && `${duration((candidates - covered) / rate)} left`;
  showFacts([`${share(part)} of ${count(candidates)} covered`, `${count(rate)} a second`, time], part, device);
}

export function search(work, overhear) {
  const source = work.source();
  showView("search");
  clearResults(source);
  showState("running", "Searching");
  let results = 0;
  return new Job({ search: { source, top: byId("top").valueAsNumber } }, (news) => {
    const { heading, rows, progress, end } = news;
    results = rows?.length ?? results;
    if (heading) showHeading(heading);
    if (rows) showRows(rows, end);
    if (progress) showProgress(progress, end, results);
    overhear(news);
  });
}
