//! What models mean, and what is said about those that are wrong.

mod builtins;
mod collections;
mod diagnostics;
mod errors;
mod expressions;
mod files;
mod functions;
mod spellings;
mod tables;

use trommel_lang::{Datum, Model, Overrides};

fn compile(text: &str) -> Model {
    Model::from_text(text, &Overrides::default()).unwrap_or_else(|error| panic!("{text}\n{error}"))
}

fn error(text: &str) -> String {
    Model::from_text(text, &Overrides::default()).err().unwrap_or_else(|| panic!("accepted: {text}")).to_string()
}

/// The first shown value of every candidate, between spaces.
fn shown(model: &Model) -> String {
    let space = &model.problem().space;
    let mut reporter = model.reporter();
    let word = |datum: &Datum| match *datum {
        Datum::Null => "null".to_owned(),
        Datum::Bool(value) => value.to_string(),
        Datum::Int(value) => value.to_string(),
        Datum::U64(value) => format!("{value}u"),
        Datum::Real(value) => format!("{value:?}"),
        Datum::Text(text) => text.to_owned(),
        Datum::Row { number, name } => format!("{number}:{}", name.unwrap_or("?")),
    };
    let candidate = |number| {
        let report = reporter.report(&space.positions(number)).unwrap();
        model.shows()[0].printed(&report, |items| items.iter().map(word).collect::<Vec<_>>().join(","))
    };
    (0..space.size()).map(candidate).collect::<Vec<_>>().join(" ")
}

/// Checks expressions of `x`, which is picked from `source` after the `prelude`.
fn check(prelude: &str, source: &str, cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        let model = compile(&format!("{prelude}\npick x from {source}\nshow it = {expression}"));
        assert_eq!(shown(&model), *expected, "{expression}");
    }
}
