// The view of an iteration.

import { byId, offer, showView } from "./dom.js";
import { count, duration } from "./numbers.js";
import { optionsOf } from "./options.js";
import { Picture } from "./picture.js";
import { lastRun, showHeading, showRows } from "./results.js";
import { Job } from "./server.js";
import { notify, showFacts, showState } from "./status.js";
import { offerUndo, undoZoom, zoom } from "./zoom.js";

/** The work whose picture the canvas has, or is about to have again. */
let drawn;

const picture = new Picture(
  (click) => drawn && zoom(drawn, click),
  () => drawn && undoZoom(drawn),
);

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

/** Gives the name of what colours the picture: what was asked for, if the model shows that. */
function showColors({ columns }, wanted) {
  const shown = columns.filter(({ role, isNumber }) => role === "show" && isNumber).map(({ name }) => name);
  offer(byId("color"), [...new Set(["step", ...shown])]);
  return (byId("color").value = shown.includes(wanted) ? wanted : "step");
}

export function iterate(work, overhear) {
  const { top, maxSteps, precision, color } = optionsOf(work);
  const order = { source: work.source(), top, maxSteps, isSingle: precision === "single", color };
  if (byId("steps").parentElement.hidden) showView("picture");
  picture.clear();
  if (drawn !== work) picture.aimAtMiddle();
  if (drawn !== work) drawn = undefined;
  offerUndo(work);
  showState("running", "Iterating");
  const [rows, shown] = [[], { isPicture: true, color }];
  let last;
  const job = new Job({ iterate: { ...order, isExact: true, replaces: lastRun } }, (news) => {
    const { heading, grid, kind, knots, bytes, standing, moreRows = [], end } = news;
    if (heading) {
      showView(grid ? "picture" : "list");
      showHeading(news);
      Object.assign(shown, { isPicture: Boolean(grid), color: showColors(heading, color) });
      drawn = grid && work;
    }
    if (grid) picture.begin(grid, kind, shown.color);
    if (knots) picture.recolor(knots);
    if (bytes) picture.receive(bytes);
    rows.push(...moreRows);
    if (moreRows.length || end) showRows(rows, end);
    last = standing ?? last;
    if (last && (standing || end)) showStanding(last, maxSteps, end && !end.isPartial);
    if (end) picture.paint();
    if (end?.obstacle && drawn) notify(`No candidate starts: ${end.obstacle}`);
    overhear(news);
  });
  return Object.assign(job, { shown });
}
