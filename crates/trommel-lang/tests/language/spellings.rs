//! Dates, codes and columns without cells, which are numbers and text at once.

use rust_xlsxwriter::{Format, Workbook};
use trommel_lang::{Model, Overrides};
use trommel_table::{Contents, Data};

use crate::shown;

fn file(name: &str, bytes: Vec<u8>) -> Data {
    Contents { name: name.to_owned(), part: None, bytes }.into()
}

fn csv(text: &str) -> Data {
    file("t.csv", text.into())
}

/// Three days of March 2023, and a time on each.
fn trips() -> Data {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet().write_row(0, 0, ["day", "start"]).unwrap();
    let format = Format::new().set_num_format("dd.mm.yyyy");
    sheet.write_column_with_format(1, 0, [45_000, 45_007, 44_990], &format).unwrap();
    sheet.write_column_with_format(1, 1, [45_000.5, 45_007.0, 44_990.25], &format).unwrap();
    file("t.xlsx", book.save_to_buffer().unwrap())
}

fn model(data: &Data, text: &str) -> Model {
    let text = format!("table t = \"t\"\n{text}");
    Model::from_text(&text, &Overrides::default().data("t", data.clone())).unwrap_or_else(|error| panic!("{error}"))
}

fn check(data: &Data, cases: &[(&str, &str)]) {
    let prelude = "fn same(a) { var b = a; b }\nfn days(a: int) { a }\n\
                   fn later(a) { var b = a; var n = 0; while n < a % 3 { n += 1; b += 1 }; b }\npick r from t";
    for (expression, expected) in cases {
        assert_eq!(shown(&model(data, &format!("{prelude}\nshow {expression}"))), *expected, "{expression}");
    }
}

#[test]
fn a_date_is_shown_as_its_text_wherever_it_is_only_passed_on() {
    let cases = [
        ("r.day", "2023-03-15 2023-03-22 2023-03-05"),
        ("same(r.start)", "2023-03-15T12:00:00 2023-03-22 2023-03-05T06:00:00"),
        ("max(r.day, t[0].day)", "2023-03-15 2023-03-22 2023-03-15"),
        ("min((t where day > 44999).day)", "2023-03-15 2023-03-15 2023-03-15"),
        ("[r.day, r.start][r.day % 2]", "2023-03-15 2023-03-22 2023-03-05"),
        ("[d for d in t.day][r.day % 3]", "2023-03-15 2023-03-22 2023-03-05"),
        ("if r.day > 45000 { r.day } else { \"past\" }", "past 2023-03-22 past"),
    ];
    check(&trips(), &cases);
    let picked = model(&trips(), "pick d from t.day\nshow d");
    assert_eq!(shown(&picked), "2023-03-15 2023-03-22 2023-03-05");
    for word in ["2023-03-22", "45007"] {
        assert_eq!(picked.number_of(&[("d".to_owned(), word.to_owned())]), Ok(1));
    }
}

#[test]
fn arithmetic_on_a_date_counts_days() {
    let cases = [
        ("r.day - min(t.day)", "10 17 0"),
        ("r.start - r.day", "0.5 0.0 0.25"),
        ("r.day + 0", "45000 45007 44990"),
        ("sum([r.day])", "45000 45007 44990"),
        ("days(r.day)", "45000 45007 44990"),
        ("later(r.day)", "45000 45008 44992"),
        ("max(r.day, 45001)", "45001 45007 45001"),
        ("r.day == 45007", "false true false"),
        ("r.day in 44990..45001", "true false true"),
    ];
    check(&trips(), &cases);
}

#[test]
fn a_date_is_compared_with_text() {
    let cases = [
        ("r.day == \"2023-03-22\"", "false true false"),
        ("\"2023-03-15 12:00\" != r.start", "false true true"),
        ("r.day in [\"2023-03-05\", \"2023-03-15\"]", "true false true"),
        ("\"2023-03-06\" <= r.day < \"2023-03-22\"", "true false false"),
        ("r.start > \"2023-03-15\"", "true true false"),
    ];
    check(&trips(), &cases);
}

#[test]
fn a_code_keeps_its_zeros_and_still_computes() {
    let cases = [
        ("r.zip", "01234 1234 20000"),
        ("r.zip + 1", "1235 1235 20001"),
        ("r.zip == \"01234\"", "true false false"),
        ("r.zip == 1234", "true true false"),
    ];
    check(&csv("zip\n01234\n1234\n20000\n"), &cases);
}

#[test]
fn a_column_without_cells_is_numbers_or_text() {
    let rule = "pick r from t where kind != \"ore\"\nrequire r.kind in [\"a\", \"b\"] and r.kind == r.name\n\
                maximize r.cost\nshow r.name, if r.cost > 1 { r.kind } else { \"cheap\" }";
    let empty = model(&csv("name,kind,cost\n"), rule);
    assert_eq!(empty.problem().space.size(), 0);
    assert!(empty.warnings().iter().all(|warning| !warning.message().contains("as its")));
    check(&csv("name,note\naxe,\n"), &[("r.note == \"old\"", "false"), ("r.note == \"\"", "true"), ("r.note", "0")]);
}

#[test]
fn only_cells_are_checked_for_spelling() {
    let data = csv("kind,other\nore,gem\ngem,ore\n");
    let warnings = |rule: &str| {
        let model = model(&data, &format!("param wanted = \"wood\"\npick r from t\nshow r.kind\nrequire {rule}"));
        model.warnings().iter().map(|warning| warning.message().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(warnings("any([\"ore\", \"wood\"] == wanted)"), [""; 0]);
    assert_eq!(warnings("[\"ore\", \"wood\"][int(r == t[0])] == wanted"), [""; 0]);
    assert_eq!(warnings("r.other == wanted"), ["no row of `t` has \"wood\" as its `other`"]);
}
