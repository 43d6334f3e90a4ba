// The results of a run, in the table, the plot, the explanation and a file.

import { byId, download, stem } from "./dom.js";
import { clearExplanation, explain } from "./explanation.js";
import { valueOf } from "./numbers.js";
import { Scatter } from "./scatter.js";
import { Table } from "./table.js";

const [table, scatter] = [new Table(choose), new Scatter(choose)];
let run;

function choose(row) {
  run.chosen = row.number;
  table.choose(row.number);
  scatter.show(run.rows, row.number);
  explain(run.source, row, run.columns[1].role === "step");
}

export function clearResults(source) {
  run = { source, rows: [], columns: [], isPartial: true };
  table.choose(undefined);
  showRows([]);
  clearExplanation();
  byId("no-rows").textContent = "";
}

export function showHeading({ columns, csv }) {
  Object.assign(run, { csv, columns: [{ name: "#", role: "rank", isNumber: true }] });
  for (const column of columns) {
    const isTaken = run.columns.some(({ name }) => name === column.name);
    run.columns.push(isTaken ? { ...column, name: `${column.role} ${column.name}` } : column);
  }
  table.showColumns(run.columns);
  scatter.showColumns(run.columns);
}

/** They are marked as partial unless they come with an end that says otherwise. */
export function showRows(rows, end) {
  const ranked = (row, place) => {
    const cells = [String(place + 1), ...row.cells];
    return { ...row, cells, values: cells.map((cell, at) => (run.columns[at].isNumber ? valueOf(cell) : NaN)) };
  };
  Object.assign(run, { rows: rows.map(ranked), isPartial: end?.isPartial ?? true });
  table.showRows(run.rows);
  table.showCaption(run.isPartial && rows.length ? "Partial: these are only the results so far." : "");
  scatter.show(run.rows, run.chosen);
  byId("download").disabled = !rows.length;
  if (end && !rows.length)
    byId("no-rows").textContent = end.obstacle ? `No results: ${end.obstacle}` : "None had been found.";
}

byId("download").onclick = () =>
  download(
    `${stem(run.source.name)}${run.isPartial ? "-partial" : ""}.csv`,
    run.csv + table.rows.map((row) => row.csv).join(""),
  );
