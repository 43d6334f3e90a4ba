//! Errors and warnings in full, as snapshots. Review a change with `cargo insta review`.

use trommel_lang::{Model, Overrides};
use trommel_table::{Contents, Data};

const GEAR: &str = "name,slot,cost,weight\nCap,head,5%,1\nBoot,feet,,n/a\nClog,Feet,7%,3\n";

/// The error of a model, or all of its warnings.
fn rendered(text: &str) -> String {
    let gear = || Ok(Data::from(Contents { name: "t.csv".to_owned(), part: None, bytes: GEAR.into() }));
    match Model::from_text(text, &Overrides::default().reader(move |_| gear())) {
        Ok(model) => model.warnings().iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n"),
        Err(error) => error.to_string(),
    }
}

#[test]
fn diagnostics_are_rendered_as_their_snapshots() {
    let cases = [
        ("misspelt_name", "pick x from 0..9\nlet speed = x\nrequire sped > 3"),
        ("assignment_for_comparison", "pick x from 0..9\nrequire x = 3"),
        ("mismatched_brackets", "pick x from 0..9\nshow (x + [1, 2)"),
        ("declared_twice", "pick x from 0..9\nlet x = 2"),
        ("mixed_types", "pick x from 0..9\nshow x + u32(x)"),
        ("error_in_a_call", "fn half(a) {\n    var t = 0\n    t = a / 2\n    t\n}\npick x from 0..9\nshow half(x)"),
        ("chain_without_else", "pick x from 0..9\nshow if x > 5 { 1 } else if x > 2 { 2 }"),
        ("too_many_operations", "pick x from 0..9\nshow sum(i * x for i in 0..2 ** 40)"),
        ("iteration_without_end", "pick x from 0..9\nstate s = x\nstep { s += 1 }"),
        ("misspelt_column", "table t = \"t\"\npick r from t\nmaximize r.cots"),
        ("word_among_numbers", "table t = \"t\"\npick r from t\nmaximize r.weight"),
        ("blank_and_percent", "table t = \"t\"\npick r from t\nmaximize r.cost"),
        (
            "near_spellings",
            "table t = \"t\"\npick r from t where slot == \"haed\"\npick s from t where slot == \"feet\"",
        ),
        ("wrapping_and_index", "pick x from 0..2 ** 40\nrequire x * x > [1, 2][2]"),
    ];
    for (name, text) in cases {
        insta::assert_snapshot!(name, rendered(text), text);
    }
}
