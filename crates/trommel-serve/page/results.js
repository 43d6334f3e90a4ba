// The results of a run, in the table, the plot, the explanation and a file.

import { byId, download, stem } from "./dom.js";
import { clearExplanation, explain, showRank } from "./explanation.js";
import { count, valueOf } from "./numbers.js";
import { Scatter } from "./scatter.js";
import { Table } from "./table.js";

const [table, scatter] = [new Table(choose), new Scatter(choose)];
let run = {};

/** The server's id of the last run that it has kept for this page. */
export let lastRun;

function showChosen() {
  const row = run.rows.find(({ key }) => key === run.chosen);
  scatter.show(run.rows, run.chosen);
  if (run.chosen !== undefined) showRank(row?.cells[0], run.columns[1].role === "step");
}

function choose(row, takesFocus = true) {
  if (!row || row.key === run.chosen) return;
  run.chosen = row.key;
  table.choose(row.key, takesFocus);
  showChosen();
  explain(run.id, row);
}

/** Forgets the last run. How its table was sorted is kept only for the same work. */
export function clearResults(work) {
  const isAnother = work !== run.work;
  run = { work, rows: [], columns: [], isPartial: true };
  table.clear(isAnother);
  showRows([]);
  clearExplanation(isAnother);
  for (const id of ["no-rows", "count"]) byId(id).textContent = "";
}

/** A front is plotted by its scores. */
export function showHeading({ heading: { columns, csv }, run: id }, isFront = false) {
  Object.assign(run, { id, csv, columns: [{ name: "#", role: "rank", isNumber: true }] });
  lastRun = id;
  for (const column of columns) {
    const isTaken = run.columns.some(({ name }) => name === column.name);
    run.columns.push(isTaken ? { ...column, name: `${column.role} ${column.name}` } : column);
  }
  table.showColumns(run.columns);
  scatter.showColumns(run.columns, isFront);
  byId("results").classList.toggle("front", isFront);
}

function caption(end) {
  if (end?.isCut) return `These are the first ${count(run.rows.length)}. The command gives them all.`;
  return run.isPartial && run.rows.length ? "Partial: these are only the results so far." : "";
}

/** They are marked as partial unless they come with an end that says otherwise. With an end, one is chosen. */
export function showRows(rows, end) {
  const ranked = (row, place) => {
    const cells = [String(place + 1), ...row.cells];
    const values = cells.map((cell, at) => (run.columns[at].isNumber ? valueOf(cell) : NaN));
    return { ...row, cells, values, key: [row.member, row.row, row.number].join() };
  };
  Object.assign(run, { rows: rows?.map(ranked) ?? run.rows, isPartial: !end || end.isPartial || Boolean(end.isCut) });
  table.showRows(run.rows);
  table.showCaption(caption(end));
  showChosen();
  byId("download").disabled = !run.rows.length;
  if (!end) return;
  if (!run.rows.some(({ key }) => key === run.chosen)) choose(run.rows[0], false);
  if (run.rows.length) return;
  clearExplanation(true);
  byId("no-rows").textContent = end.obstacle ? `No results: ${end.obstacle}` : "None had been found.";
}

byId("download").onclick = () =>
  download(
    `${stem(run.work.name)}${run.isPartial ? "-partial" : ""}.csv`,
    run.csv + table.rows.map((row) => row.csv).join(""),
  );
