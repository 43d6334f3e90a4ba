//! `use`, data without a file, `lookup`, and what cells and matrix files may hold.

use trommel_lang::{Diagnostic, Model, Overrides};

use crate::{error, shown};

/// Compiles the first of some files.
fn from_files(files: &[(&str, &str)], overrides: &Overrides) -> Result<Model, Diagnostic> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("parts")).unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    Model::from_file(folder.path().join(files[0].0), overrides)
}

const PARTS: [(&str, &str); 4] = [
    ("main.trm", "let base = 10\nuse \"parts/a.trm\"; use \"./parts/b.trm\"\nshow it = twice(x.n) + more"),
    ("parts/a.trm", "use \"../parts/b.trm\"\ntable t = \"t.csv\"\npick x from t # no line break"),
    ("parts/b.trm", "\u{feff}param more = 1\r\nfn twice(n) { base + 2 * n }"),
    ("parts/t.csv", "n\n1\n2\n"),
];

#[test]
fn a_file_is_used_once_and_has_paths_of_its_own() {
    let model = from_files(&PARTS, &Overrides::default().set("more", 5)).unwrap();
    assert_eq!((shown(&model), model.files().len()), ("17 19".into(), 4));
    // The folder is gone by now.
    let given = model.data().iter().fold(Overrides::default(), |all, (name, data)| all.data(name, data.clone()));
    assert_eq!(shown(&model.recipe().script.compile(&given).unwrap()), "13 15");
}

#[test]
fn an_error_in_a_used_file_points_into_it() {
    let with_b =
        |text| from_files(&[PARTS[0], PARTS[1], ("parts/b.trm", text), PARTS[3]], &Overrides::default()).unwrap_err();
    for (text, message, place) in [
        ("\nlet y = nothing", "`nothing` is not declared", (2, 9)),
        ("let y = (", "never closed", (1, 9)),
        ("use \"../main.trm\"", "in a cycle", (1, 1)),
        ("use \"none.trm\"", "cannot read", (1, 1)),
        ("let base = 2", "declared twice", (1, 5)),
        ("let more = 0\nfn twice(n) { n.cell }", "only rows have columns", (2, 15)),
    ] {
        let error = with_b(text);
        assert!(error.message().contains(message) && error.to_string().contains("b.trm:"), "{error}");
        assert!(error.used_file().unwrap().ends_with("b.trm"));
        assert_eq!((error.place(), error.span()), (Some(place), Some(14..31)), "{error}");
    }
}

#[test]
fn a_table_without_a_file_must_be_given() {
    assert!(error("table t\npick x from t").contains("--table t=FILE"));
}

fn with_table(table: &str, rule: &str) -> String {
    shown(
        &from_files(&[("m.trm", &format!("table t = \"t.csv\"\n{rule}")), ("t.csv", table)], &Overrides::default())
            .unwrap(),
    )
}

#[test]
fn a_lookup_finds_the_first_row_or_is_a_fault() {
    let table = "code,n,half\nb,7,0.5\na,-2,1.5\nb,3,2\nc,7,9\n";
    assert_eq!(with_table(table, "pick x from [\"a\", \"b\", \"z\"]\nshow lookup(t.code, x).n"), "-2 7 null");
    assert_eq!(with_table(table, "pick x from [-3, -2, 3, 5, 7, 8]\nshow lookup(t.n, x).code"), "null a b null b null");
    assert_eq!(with_table(table, "pick x from 1..5\nshow lookup(t.half, x / 2).n"), "7 null -2 3");
    assert_eq!(with_table(table, "pick x from [7]\nshow lookup((t where half > 1).n, x).code"), "c");
}

#[test]
fn hexadecimal_cells_are_integers_and_still_equal_their_text() {
    let table = "small,large\n0xFF,0xFFFFFFFFFFFFFFFF\n7,1\n";
    assert_eq!(with_table(table, "pick r from t\nshow r.small"), "255 7");
    assert_eq!(with_table(table, "pick r from t\nshow r.large + 2"), "1u 3u");
    assert_eq!(with_table(table, "pick r from t\nshow r.small == \"0xFF\""), "true false");
}

#[test]
fn a_matrix_file_may_have_spaces_and_infinities() {
    for text in ["  0 1.5  inf\n-Inf   2 3\n", "0,1.5,inf\n-inf,2,3", "0 1.5\tinf\r\n-inf 2\t3\r\n"] {
        let files = [("m.trm", "matrix m = \"m.txt\"\npick i from 0..2\nshow m[i]"), ("m.txt", text)];
        assert_eq!(shown(&from_files(&files, &Overrides::default()).unwrap()), "0.0,1.5,inf -inf,2.0,3.0", "{text}");
    }
}
