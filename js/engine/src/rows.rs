//! Results as JSON, for `js/src/rows.js`.
//!
//! What JSON cannot hold is an object with one key: `{"big": "18446744073709551615"}`, `{"real": "inf"}`, and
//! `{"item": 0}` for a row of a table. Each such item is sent once in a run, and is then known by its place.

use std::io::Write;

use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};
use trommel::sheet::{after, before};
use trommel::table::{Column, Numbers, Table};
use trommel::{Datum, Explanation, Field, Found, ItemType, Model};

/// The greatest integer up to which a double holds them all.
const SAFE_INTEGER: u64 = (1 << 53) - 1;

/// A value that is no row of a table.
pub fn plain(datum: Datum<'_>) -> Value {
    match datum {
        Datum::Null => json!(null),
        Datum::Bool(value) => json!(value),
        Datum::Int(value) if value.unsigned_abs() <= SAFE_INTEGER => json!(value),
        Datum::Int(value) => json!({"big": value.to_string()}),
        Datum::U64(value) => json!({"big": value.to_string()}),
        Datum::Real(value) if value.is_finite() => json!(value),
        Datum::Real(value) => json!({"real": value.to_string()}),
        Datum::Text(value) => json!(value),
        Datum::Row { number, .. } => json!(number),
    }
}

/// A table's columns as JavaScript gets them. One that has no typed form is its text.
struct Columns(Vec<Option<Column>>);

impl Columns {
    fn of(table: &Table) -> Columns {
        Columns((0..table.names().len()).map(|it| table.column(it).ok().filter(|_| !table.shows_as_text(it))).collect())
    }

    fn cell(&self, table: &Table, column: usize, row: usize) -> Value {
        match (&self.0[column], table.cell(column, row)) {
            (_, "") => json!(null),
            (Some(Column::Bools(truths)), _) => json!(truths[row]),
            (Some(Column::Numbers { numbers, .. }), _) => match numbers {
                Numbers::Ints(ints) => plain(Datum::Int(ints[row])),
                Numbers::Reals(reals) => plain(Datum::Real(reals[row])),
                Numbers::Decimals { digits, scale: 0 } => json!({"big": digits[row].to_string()}),
                Numbers::Decimals { .. } => json!(numbers.numeral(row).parse::<f64>().ok()),
            },
            (Some(Column::Text { .. }) | None, text) => json!(text),
        }
    }
}

/// The results and the items that have not been taken.
#[derive(Default)]
pub struct Rows {
    /// Their JSON, each behind a comma.
    text: Vec<u8>,
    new_items: Vec<Value>,
    /// These go by the addresses of tables and models, which outlive the run.
    items: FxHashMap<(*const Table, usize), usize>,
    columns: FxHashMap<*const Table, Columns>,
    types: FxHashMap<*const Model, Vec<ItemType>>,
}

impl Rows {
    /// The bytes of the results.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    pub fn take(&mut self) -> String {
        let text = String::from_utf8(std::mem::take(&mut self.text)).expect("JSON is text");
        let items = Value::from(std::mem::take(&mut self.new_items));
        format!(r#"{{"items":{items},"rows":[{}]}}"#, text.get(1..).unwrap_or_default())
    }

    /// The place of a row, from 1, of one of a model's tables.
    pub fn item(&mut self, model: &Model, table: usize, row: usize) -> usize {
        let (table, next) = (&model.tables()[table].1, self.items.len());
        *self.items.entry((table, row)).or_insert_with(|| {
            let columns = self.columns.entry(table).or_insert_with(|| Columns::of(table));
            let cell = |(column, name): (usize, &String)| (name.clone(), columns.cell(table, column, row - 1));
            let cells: Map<_, _> = table.names().iter().enumerate().map(cell).collect();
            self.new_items.push(json!({"row": row, "cells": cells}));
            next
        })
    }

    fn put(&mut self, text: std::fmt::Arguments<'_>) {
        self.text.write_fmt(text).expect("memory takes any text");
    }

    /// Writes the items of a field. `table` is that of its rows, if it has any.
    fn field(&mut self, field: &Field, items: &[Datum<'_>], table: Option<(&Model, usize)>) {
        self.text.extend(field.is_array().then_some(b'['));
        for (place, &item) in items.iter().enumerate() {
            self.text.extend((place > 0).then_some(b','));
            if let (Datum::Row { number, .. }, Some((model, table))) = (item, table) {
                let item = self.item(model, table, number);
                self.put(format_args!(r#"{{"item":{item}}}"#));
            } else {
                serde_json::to_writer(&mut self.text, &plain(item)).expect("memory takes any JSON");
            }
        }
        self.text.extend(field.is_array().then_some(b']'));
    }

    fn named_fields(&mut self, key: &str, found: &Found<'_>, fields: &[Field]) {
        let model = found.model();
        self.put(format_args!(r#","{key}":{{"#));
        for (place, field) in fields.iter().enumerate() {
            self.text.extend((place > 0).then_some(b','));
            serde_json::to_writer(&mut self.text, field.name()).expect("memory takes any JSON");
            self.text.push(b':');
            let table = match field.of(self.types.entry(model).or_insert_with(|| model.item_types())).first() {
                Some(&ItemType::Row(table)) => Some((model, table)),
                _ => None,
            };
            found.printed(field, |items| self.field(field, items, table));
        }
        self.text.push(b'}');
    }

    /// Writes a result but for its last brace.
    fn open(&mut self, found: &Found<'_>) {
        self.put(format_args!(r#",{{"number":"{}""#, found.number()));
        let step = found.step().map(|step| ("step", Datum::Int(step as i64)));
        let score = found.score().map(|score| ("score", score));
        for (key, value) in before(found).chain(step).chain(score).chain(after(found)) {
            self.put(format_args!(r#","{key}":{}"#, plain(value)));
        }
        if found.model().scores().len() > 1 {
            self.put(format_args!(r#","scores":{}"#, found.scores().map(plain).collect::<Value>()));
        }
        self.named_fields("picks", found, found.model().picks());
        self.named_fields("show", found, found.model().shows());
    }

    pub fn push(&mut self, found: &Found<'_>) {
        self.open(found);
        self.text.push(b'}');
    }

    /// Writes a candidate with its steps, in which a row of a table is its number.
    pub fn push_explanation(&mut self, explanation: &Explanation<'_>) {
        self.open(explanation.candidate());
        self.put(format_args!(r#","isResult":{},"steps":["#, explanation.is_result()));
        for (place, (step, _)) in explanation.steps().enumerate() {
            self.text.extend((place > 0).then_some(b','));
            self.put(format_args!("[{},", json!(step.name())));
            explanation.printed(step, |items| self.field(step, items, None));
            self.text.push(b']');
        }
        self.text.extend(b"]}");
    }
}
