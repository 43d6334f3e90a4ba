//! Results, as the page's table takes them. Each row brings its line of the CSV file.

use serde_json::{Value, json};
use trommel::sheet::{Headings, Sheet};
use trommel::text::{cell, csv, has_lines, sheet_cell, sheet_headings, sheet_row};
use trommel::{Field, Found, Model};

use crate::notice::Notice;

/// The most rows that a table may ask for. All of them are sent again whenever the best results change.
pub const MOST: usize = 10_000;

pub fn admit(wanted: usize) -> Result<usize, Notice> {
    if !(1..=MOST).contains(&wanted) {
        return Err(Notice::new(format!("the page shows from 1 to {MOST} results; the command gives any number")));
    }
    Ok(wanted)
}

/// The fields that have a column, with their roles. What `describe` shows is on the cards instead.
fn fields(model: &Model) -> impl Iterator<Item = (&'static str, &Field)> {
    let roles = [("score", model.scores()), ("pick", model.picks()), ("show", model.shows())].into_iter();
    roles
        .flat_map(|(role, fields)| fields.iter().map(move |field| (role, field)))
        .filter(|(_, field)| !has_lines(field))
}

/// The name, the role and whether it holds numbers, of each of a model's own columns.
fn columns(model: &Model) -> impl Iterator<Item = (&str, &'static str, bool)> {
    let own = fields(model).map(|(role, field)| (field.name(), role, model.is_number(field)));
    model.iterates().then_some(("step", "step", true)).into_iter().chain(own)
}

pub struct Rows<'a> {
    on_page: Headings<'a>,
    in_file: Headings<'a>,
}

impl<'a> Rows<'a> {
    pub fn new(sheet: Sheet<'a>) -> Self {
        Rows {
            on_page: Headings::new(sheet, |model| columns(model).map(|(name, ..)| name.to_owned()).collect()),
            in_file: Headings::new(sheet, |model| sheet_headings(model).collect()),
        }
    }

    pub fn heading(&self) -> Value {
        let Headings { sheet, names, .. } = &self.on_page;
        let mut described: Vec<_> =
            names.iter().map(|name| json!({"name": name, "role": "margin", "isNumber": name != "member"})).collect();
        for (model, places) in sheet.models.iter().zip(self.on_page.places()) {
            for ((name, role, is_number), &place) in columns(model).zip(places) {
                described[place] = json!({"name": name, "role": role, "isNumber": is_number});
            }
        }
        json!({"columns": described, "csv": csv([self.in_file.names.clone()])})
    }

    pub fn row(&self, found: &Found<'_>) -> Value {
        let own = fields(found.model()).map(|(_, field)| found.printed(field, cell));
        let own = found.step().map(|step| step.to_string()).into_iter().chain(own);
        json!({
            "number": found.number().to_string(),
            "member": self.on_page.sheet.place_of(found),
            "row": found.row(),
            "cells": self.on_page.row(found, own, |value| cell(&[value])),
            "csv": csv([self.in_file.row(found, sheet_row(found), sheet_cell)]),
        })
    }

    pub fn all(&self, found: &[Found<'_>]) -> Value {
        found.iter().map(|found| self.row(found)).collect()
    }
}
