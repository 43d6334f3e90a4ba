// The views of a search: its questions, and a team.

import { byId, showView } from "./dom.js";
import { count, duration, share } from "./numbers.js";
import { optionsOf } from "./options.js";
import { lastRun, showHeading, showRows } from "./results.js";
import { Job } from "./server.js";
import { showFacts, showState } from "./status.js";

function showProgress({ candidates, covered, scores, seconds, device }, end, results) {
  const [part, rate] = [covered / (candidates || 1), covered / seconds];
  const found = `${count(results)} result${results === 1 ? "" : "s"}`;
  if (end && !end.isPartial) {
    const whole = covered < candidates ? `the first ${count(covered)} of ${count(candidates)}` : count(candidates);
    return showFacts([found, `${whole} candidates`, duration(seconds)], 1, device);
  }
  const time = end ? `after ${duration(seconds)}` : covered > 0 && `${duration((candidates - covered) / rate)} left`;
  showFacts([`${share(part)} of ${count(candidates)} covered`, `${count(rate)} a second`, scores, time], part, device);
}

function showCount({ results }, end) {
  const number = BigInt(results).toLocaleString("en");
  const whole = end?.obstacle ? `${number}: ${end.obstacle}` : number;
  byId("count").textContent = end && !end.isPartial ? whole : `${number} so far`;
}

function showStanding({ sums, searches, seconds, device }, end) {
  const isProved = end && !end.isPartial;
  showFacts([sums, `${count(searches)} searches`, duration(seconds)], isProved ? 1 : 0, device ?? "");
}

export function search(work, overhear) {
  const { question, top, table, within, by, timeLimit } = optionsOf(work);
  const common = { source: work.source(), timeLimit, replaces: lastRun };
  const order =
    question === "team"
      ? { team: { ...common, members: work.members, by } }
      : { search: { ...common, question, top, table, within } };
  showView("search", question, question === "count" ? "" : "rows");
  showState("running", "Searching");
  let results = 0;
  return new Job(order, (news) => {
    const { heading, rows, progress, standing, end } = news;
    results = question === "count" ? Number(progress?.results) : (rows?.length ?? results);
    if (heading) showHeading(news, question === "pareto");
    if (rows || end) showRows(rows, end);
    if (progress) showProgress(progress, end, results);
    if (progress && question === "count") showCount(progress, end);
    if (standing) showStanding(standing, end);
    overhear(news);
  });
}
