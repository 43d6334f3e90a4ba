//! `search --unused`: the rows that no good result picks.

use std::io::{Write, stdout};
use std::path::PathBuf;

use serde_json::{Map, json};
use trommel::checkpoint::OutputFormat;
use trommel::table::Table;
use trommel::text::{csv, printable, sheet_cell};
use trommel::{Datum, Model, unused_rows};

use crate::arguments::SearchArguments;
use crate::failure::{Failure, note};
use crate::interrupt::Signals;
use crate::output::create;

pub fn run(arguments: &SearchArguments, name: &str, models: &[Model], inputs: &[PathBuf]) -> Result<(), Failure> {
    let signals = Signals::watch()?;
    let rows = signals.guard(|| unused_rows(models, name, &arguments.settings().interrupt(signals.flag())))?;
    let (_, table) = models[0].tables().iter().find(|(own, _)| own == name).expect("the search has found it");
    let text = listed(table, &rows, arguments.run.format());
    match &arguments.run.output {
        Some(path) => create(path, inputs)?.write_all(text.as_bytes())?,
        None => stdout().write_all(text.as_bytes())?,
    }
    note(format!("{} of the {} rows of `{}` are unused", rows.len(), table.rows(), printable(name)));
    Ok(())
}

fn listed(table: &Table, rows: &[usize], format: OutputFormat) -> String {
    let cells = |row: usize| (0..table.names().len()).map(move |column| table.cell(column, row - 1));
    // A negative number is no formula.
    let as_text =
        |cell: &str| if cell.parse::<f64>().is_ok() { cell.to_owned() } else { sheet_cell(Datum::Text(cell)) };
    let line = |&row: &usize| match format {
        OutputFormat::Table => format!("row {row}: {}\n", printable(&table.describe(row - 1))),
        OutputFormat::Csv => csv([[row.to_string()].into_iter().chain(cells(row).map(as_text))]),
        OutputFormat::Jsonl => {
            let cells: Map<_, _> = table.names().iter().cloned().zip(cells(row).map(Into::into)).collect();
            format!("{}\n", json!({"row": row, "cells": cells}))
        }
    };
    let headings = ["row"].into_iter().chain(table.names().iter().map(String::as_str)).map(as_text);
    let header = (format == OutputFormat::Csv).then(|| csv([headings]));
    header.into_iter().chain(rows.iter().map(line)).collect()
}
