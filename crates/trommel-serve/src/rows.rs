//! Results, as the page's table takes them. Each row brings its line of the CSV file.

use serde_json::{Value, json};
use trommel::text::{cell, csv, sheet_headings, sheet_row};
use trommel::{Found, Model};

use crate::notice::Notice;

/// The most rows that a table may ask for. All of them are sent again whenever the best results change.
const MOST: usize = 10_000;

pub fn admit(wanted: usize) -> Result<usize, Notice> {
    if !(1..=MOST).contains(&wanted) {
        return Err(Notice::new(format!("the page shows from 1 to {MOST} results; the command gives any number")));
    }
    Ok(wanted)
}

pub fn heading(model: &Model) -> Value {
    let roles = [("score", model.scores()), ("pick", model.picks()), ("show", model.shows())];
    let mut columns = Vec::new();
    if model.iterates() {
        columns.push(json!({"name": "step", "role": "step", "isNumber": true}));
    }
    for (role, fields) in roles {
        for field in fields {
            columns.push(json!({"name": field.name(), "role": role, "isNumber": model.is_number(field)}));
        }
    }
    json!({"columns": columns, "csv": csv([sheet_headings(model)])})
}

pub fn row(model: &Model, found: &Found<'_>) -> Value {
    let step = found.step().map(|step| step.to_string());
    let fields = model.fields().map(|field| found.printed(field, cell));
    let cells: Value = step.into_iter().chain(fields).collect();
    json!({"number": found.number().to_string(), "cells": cells, "csv": csv([sheet_row(found)])})
}
