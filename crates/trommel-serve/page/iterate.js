// The view of an iteration.

import { byId, offer, showView } from "./dom.js";
import { count, duration } from "./numbers.js";
import { Picture } from "./picture.js";
import { clearResults, showHeading, showRows } from "./results.js";
import { Job, ask } from "./server.js";
import { notify, showFacts, showState } from "./status.js";

/** The work that is drawn, while it can be zoomed, and what to call once it has been. */
let [drawn, zoomed] = [];

const picture = new Picture(async (pixel, outward) => {
  const work = drawn;
  if (!work) return;
  drawn = undefined;
  const { error, params } = await ask("zoom", { source: work.source(), pixel, outward });
  if (error) {
    drawn ??= work;
    return notify(error.message.replace(/^error: /, "Cannot zoom: "));
  }
  Object.entries(params).forEach(([name, text]) => work.values.set(name, text));
  zoomed();
});

export function onZoom(listener) {
  zoomed = listener;
}

function showStanding({ steps, running, finished, dropped, seconds, device }, maxSteps, isComplete) {
  const facts = [
    `step ${count(steps)}${maxSteps === null ? "" : ` of ${count(maxSteps)}`}`,
    `${count(running)} left`,
    `${count(finished)} finished`,
    dropped && `${count(dropped)} dropped by a fault`,
    duration(seconds),
  ];
  showFacts(facts, isComplete ? 1 : maxSteps ? steps / maxSteps : finished / (finished + running || 1), device);
}

export function iterate(work, overhear) {
  const [source, maxSteps] = [work.source(), byId("steps").value === "" ? null : byId("steps").valueAsNumber];
  const [top, isSingle, color] = [byId("top").valueAsNumber, byId("precision").value === "single", byId("color").value];
  if (byId("steps").parentElement.hidden) showView("picture");
  clearResults(source);
  picture.clear();
  drawn = undefined;
  showState("running", "Iterating");
  const rows = [];
  let last;
  return new Job({ iterate: { source, top, maxSteps, isSingle, color } }, (news) => {
    const { heading, grid, bytes, standing, moreRows = [], end } = news;
    if (heading) {
      showView(grid ? "picture" : "list");
      showHeading(heading);
      const shown = heading.columns.filter(({ role, isNumber }) => role === "show" && isNumber);
      offer(byId("color"), ["step", ...shown.map(({ name }) => name)]);
      drawn = grid && work;
    }
    if (grid) picture.begin(grid);
    if (bytes) picture.receive(bytes);
    rows.push(...moreRows);
    if (moreRows.length || end) showRows(rows, end);
    if (standing || end) showStanding((last = standing ?? last), maxSteps, end && !end.isPartial);
    if (end) picture.paint();
    if (end?.obstacle && drawn) notify(`No candidate starts: ${end.obstacle}`);
    overhear(news);
  });
}
