//! Results, as the page's table takes them. Each row brings its line of the CSV file.

use serde_json::{Value, json};
use trommel::text::{cell, csv, sheet_headings, sheet_row};
use trommel::{Found, Model};

use crate::trouble::Trouble;

/// The most that a table may ask for.
const MOST: usize = 10_000;

pub fn admit(wanted: usize) -> Result<usize, Trouble> {
    let refusal = || Trouble::new(format!("the page shows from 1 to {MOST} results; the command gives any number"));
    (1..=MOST).contains(&wanted).then_some(wanted).ok_or_else(refusal)
}

pub fn heading(model: &Model) -> Value {
    let roles = [
        ("score", model.score().map(std::slice::from_ref).unwrap_or_default()),
        ("pick", model.picks()),
        ("show", model.shows()),
    ];
    let fields = roles.into_iter().flat_map(|(role, fields)| fields.iter().map(move |field| (role, field)));
    let fields =
        fields.map(|(role, field)| json!({"name": field.name(), "role": role, "isNumber": model.is_number(field)}));
    let step = model.iterates().then(|| json!({"name": "step", "role": "step", "isNumber": true}));
    json!({"columns": step.into_iter().chain(fields).collect::<Value>(), "csv": csv([sheet_headings(model)])})
}

pub fn row(model: &Model, found: &Found<'_>) -> Value {
    let cells = found
        .step()
        .map(|step| step.to_string())
        .into_iter()
        .chain(model.fields().map(|field| cell(found.items(field))));
    json!({"number": found.number().to_string(), "cells": cells.collect::<Value>(), "csv": csv([sheet_row(found)])})
}
