//! What the table and the CSV format share.

use trommel::{Datum, Field, Found, Model};

/// The headings of the columns before the fields.
pub fn leading_names(model: &Model) -> impl Iterator<Item = String> {
    model.iterates().then_some("step").into_iter().chain(["number"]).map(str::to_owned)
}

/// A result's cells in those columns.
pub fn leading(found: &Found<'_>) -> impl Iterator<Item = String> {
    found.step().map(|step| step.to_string()).into_iter().chain([found.number().to_string()])
}

/// The fields after the number, in the order of their columns.
pub fn fields(model: &Model) -> impl Iterator<Item = &Field> {
    model.score().into_iter().chain(model.picks()).chain(model.shows())
}

/// The text of a value that comes from the user's files.
pub fn own_text<'a>(datum: Datum<'a>) -> Option<&'a str> {
    match datum {
        Datum::Text(text) => Some(text),
        Datum::Row { name, .. } => name.filter(|name| !name.is_empty()),
        _ => None,
    }
}

/// A value in full. A row without a name is its number.
pub fn plain(datum: Datum<'_>) -> String {
    match (own_text(datum), datum) {
        (Some(text), _) => text.to_owned(),
        (_, Datum::Bool(value)) => value.to_string(),
        (_, Datum::Int(value)) => value.to_string(),
        (_, Datum::U64(value)) => value.to_string(),
        (_, Datum::Real(value)) => format!("{value:?}"),
        (_, Datum::Row { number, .. }) => number.to_string(),
        _ => String::new(),
    }
}
