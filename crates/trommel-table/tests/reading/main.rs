//! Tables and matrices in each format.

#[cfg(feature = "xlsx")]
mod workbooks;

use trommel_table::{Column, Error, Format, Matrix, Moment, Number, Numbers, Remark, Table, read_text};

fn column(cells: &str) -> Column {
    let rows: String = cells.split(' ').map(|cell| format!("x,{cell}\n")).collect();
    Table::parse(&format!("key,value\n{rows}"), Format::Csv).unwrap().column(1).unwrap()
}

#[test]
fn numerals_are_exact() {
    let exact = |digits, scale| Some(Number::Exact { digits, scale });
    assert_eq!(Number::parse("-12.50"), exact(-125, 1));
    assert_eq!(Number::parse("+.5e3"), exact(500, 0));
    assert_eq!(Number::parse("1200"), exact(1200, 0));
    assert_eq!(Number::parse("1E-10"), exact(1, 10));
    assert_eq!(Number::parse("-0.00"), exact(0, 0));
    assert_eq!(Number::parse("1e60"), Some(Number::Rounded(1e60)));
    for word in ["inf", "NaN", "1e999", "1-2", ".", "e5", "0x10", "1,200", ""] {
        assert_eq!(Number::parse(word), None, "{word}");
    }
}

#[test]
fn a_column_takes_the_narrowest_type() {
    let numbers = |numbers, blanks: &[usize]| Column::Numbers { numbers, blanks: blanks.to_vec(), remarks: vec![] };
    assert_eq!(column("1 2.0  -3"), numbers(Numbers::Ints(vec![1, 2, 0, -3]), &[2]));
    assert_eq!(column("1 0.25"), numbers(Numbers::Decimals { digits: vec![100, 25], scale: 2 }, &[]));
    assert_eq!(
        column("18446744073709551615"),
        numbers(Numbers::Decimals { digits: vec![u64::MAX.into()], scale: 0 }, &[])
    );
    assert_eq!(column("1e30 1e-30"), numbers(Numbers::Reals(vec![1e30, 1e-30]), &[]));
    assert_eq!(column("1 two 3"), Column::Text { first_word: 1, is_stray: true });
}

#[test]
fn every_format_gives_the_same_table() {
    let files = [
        (Format::Csv, "name, cost\r\n\"Axe, old\",0.1\r\n\r\nBow,\r\n,\r\n"),
        (Format::Csv, "My shop;;\n;;\nname;cost;\nAxe, old;0,1;\nBow;;\n"),
        (Format::Csv, "sep=|\nname|cost\nAxe, old|$0.10\nBow|\n"),
        (Format::Json, r#"{"version": 2, "shop": {"items": [{"name": "Axe, old", "cost": 0.1}, {"name": "Bow"}]}}"#),
        (Format::Tsv, "name\tcost\nAxe, old\t0.1\nBow\t\n"),
        (Format::Json, r#"[{"name": "Axe, old", "cost": 1e-1}, {"cost": null, "name": "Bow"}]"#),
        (Format::JsonLines, r#"[{"name": "Axe, old", "cost": 0.1}, {"name": "Bow"}]"#),
        (Format::JsonLines, "{\"name\": \"Axe, old\", \"cost\": 0.1}\n{\"name\": \"Bow\"}\n"),
    ];
    for (format, text) in files {
        let table = Table::parse(text, format).unwrap();
        assert_eq!(table.names(), ["name", "cost"]);
        assert_eq!(table.row_names().unwrap(), ["Axe, old", "Bow"]);
        let numbers = Numbers::Decimals { digits: vec![1, 0], scale: 1 };
        assert_eq!(
            table.column(1).unwrap(),
            Column::Numbers { numbers, blanks: vec![1], remarks: vec![] },
            "{format:?}"
        );
    }
}

#[test]
fn bad_files_name_their_cause() {
    let message = |text, format| Table::parse(text, format).unwrap_err().to_string();
    assert_eq!(message("a,b\n1,2\n1,2,3\n", Format::Csv), "row 3 of the file has 3 cells, but the first has 2");
    assert_eq!(message("\n", Format::Csv), "it is empty");
    assert!(message("[{\"a\": 1},\n 5]", Format::Json).contains("row 2"));
    assert!(Matrix::parse("1,2\n3,x\n", Format::Csv).unwrap_err().to_string().contains("row 2, column 2 holds \"x\""));
}

#[test]
fn a_matrix_is_read_row_by_row() {
    let expected =
        Matrix { rows: 2, columns: 3, numbers: Numbers::Ints(vec![1, 2, 3, 4, 5, 6]), blanks: vec![], remarks: vec![] };
    assert_eq!(Matrix::parse("1,2,3\n4,5,6", Format::Csv).unwrap(), expected);
    assert_eq!(Matrix::parse("[[1,2,3],[4,5,6]]", Format::Json).unwrap(), expected);
}

#[test]
fn files_are_limited_and_lose_their_byte_order_mark() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}abc").unwrap();
    assert_eq!(read_text(file.path(), 6).unwrap(), "abc");
    assert!(matches!(read_text(file.path(), 5), Err(Error::TooLarge(5))));
    std::fs::write(&file, [0xff, 0xfe, b'a', 0]).unwrap();
    assert_eq!(read_text(file.path(), 6).unwrap(), "a");
    std::fs::write(&file, b"caf\xe9").unwrap();
    assert!(matches!(read_text(file.path(), 6), Err(Error::NotText)));
}

#[test]
fn notation_is_read_where_the_file_settles_it() {
    let read = |text: &str| Table::parse(text, Format::Csv).unwrap().column(0);
    let expect = |text, digits: &[i128], scale, remarks: &[Remark]| {
        let numbers = if scale == 0 {
            Numbers::Ints(digits.iter().map(|&it| it as i64).collect())
        } else {
            Numbers::Decimals { digits: digits.to_vec(), scale }
        };
        assert_eq!(
            read(text).unwrap(),
            Column::Numbers { numbers, blanks: vec![], remarks: remarks.to_vec() },
            "{text}"
        );
    };
    expect("a;b\n1.200,5;x\n−3;y\n(1 000);z", &[12_005, -30, -10_000], 1, &[]);
    expect("a;b\n1.200;0,5", &[1200], 0, &[]);
    expect("a,b\n\"1,200\",0.5", &[1200], 0, &[]);
    expect("a,b\n\"1,200\",5", &[1200], 0, &[Remark::Thousands(0)]);
    expect("a;b\n1.200;5", &[12], 1, &[Remark::Decimals(0)]);
    expect("a,b\n0,x\n12.5 %,y", &[0, 125], 1, &[Remark::Percent(1)]);
    assert!(matches!(read("a;b\n7;x\n1,200;y"), Err(Error::Ambiguous { row: 2, .. })));
    assert_eq!(read("a;b\n1,5;x\n2.5;y\n3;z").unwrap(), Column::Text { first_word: 1, is_stray: true });
    assert!(matches!(Table::parse("a\n1,5\n2,5\n", Format::Csv), Err(Error::Ragged { row: 2, .. })));
}

#[test]
fn names_match_loosely_and_nested_objects_become_columns() {
    let table =
        Table::parse(r#"{"axe": {"CRIT Rate": 1, "stats": {"hp": 2, "tags": [3]}, "HP%": 4}}"#, Format::Json).unwrap();
    assert_eq!(table.names(), ["key", "CRIT Rate", "stats.hp", "stats.tags.0", "HP%"]);
    assert_eq!(
        ["crit_rate", "stats_hp", "hp", "HP%", "atk"].map(|name| table.find(name)),
        [vec![1], vec![2], vec![2], vec![4], vec![]]
    );
    assert!(
        Table::parse(r#"{"a": [{"x": 1}], "b": [{"x": 2}]}"#, Format::Json)
            .unwrap_err()
            .to_string()
            .contains("[\"a\", \"b\"]")
    );
}

#[test]
fn a_typed_number_is_never_read_again_and_shows_no_notation() {
    let read = |text: &str| match Table::parse(text, Format::JsonLines).unwrap().column(0).unwrap() {
        Column::Numbers { numbers, remarks, .. } => (numbers, remarks),
        other => panic!("{text} gives {other:?}"),
    };
    let decimals = |digits: &[i128], scale| Numbers::Decimals { digits: digits.to_vec(), scale };
    assert_eq!(read(r#"{"a": 2.125} {"a": "0,5"}"#), (decimals(&[2125, 500], 3), vec![]));
    assert_eq!(read(r#"{"a": 2.125, "b": "0,5"}"#), (decimals(&[2125], 3), vec![]));
    assert_eq!(read(r#"{"a": "3.400", "b": "0,5"} {"a": 7}"#), (Numbers::Ints(vec![3400, 7]), vec![]));
    assert_eq!(read(r#"{"a": "3.400", "b": "0,5"} {"a": 0.5}"#), (decimals(&[34_000, 5], 1), vec![]));
    assert_eq!(read(r#"{"a": 0.5} {"a": "3.400"}"#), (decimals(&[5, 34], 1), vec![Remark::Decimals(1)]));
    assert_eq!(read(r#"{"a": 0.5} {"a": "3,400"}"#), (decimals(&[5, 34_000], 1), vec![Remark::Thousands(1)]));
}

fn last_cells(text: &str, format: Format) -> Vec<String> {
    let table = Table::parse(text, format).unwrap();
    table.cells(table.names().len() - 1).map(str::to_owned).collect()
}

#[test]
fn quotes_hide_delimiters_and_line_breaks() {
    let text = "a,b\r\n1,\"x,\"\"y\"\"\r\nz\"\r\n2, \"p, q\" \r\n3,5\" nail\r4,\"Big\" Al\n5,\"\"";
    assert_eq!(last_cells(text, Format::Csv), ["x,\"y\"\r\nz", "p, q", "5\" nail", "\"Big\" Al", ""]);
    assert_eq!(last_cells("a\tb\n1\t\"x\ny\"\n2\t\"p\tq\"\n", Format::Tsv), ["x\ny", "p\tq"]);
}

#[test]
fn a_stray_quote_never_hides_rows() {
    let unclosed =
        [("a,b\n1,\"x\n2,y\n", 2), ("a,b\n1,\"x\ny\"\n\n2,\"y\n3,\"z\"\n", 5), ("a;\"b\n1;x\n", 1), ("a\rx\r\"y", 3)];
    for (text, line) in unclosed {
        let message = Table::parse(text, Format::Csv).unwrap_err().to_string();
        assert!(message.starts_with(&format!("line {line} opens a quote that is not closed")), "{message}");
    }
    assert!(Matrix::parse("1,2\n3,\"4\n5,6\n", Format::Csv).unwrap_err().to_string().contains("line 2 opens a quote"));
    assert!(Matrix::parse("1\t\"2\n3\t4\n", Format::Tsv).unwrap_err().to_string().contains("row 1, column 2"));

    for format in [Format::Tsv, Format::Csv] {
        assert_eq!(last_cells("a\tb\n1\t\"x\n2\ty\n", format), ["\"x", "y"]);
        assert_eq!(last_cells("a\tb\n1\t\"x\n2\t\"y\"\n", format), ["\"x", "y"]);
        assert_eq!(last_cells("a\tb\n1\t\"x\n2\ty\n3\t12\"\n", format), ["\"x", "y", "12\""]);
    }
    let paired = Table::parse("a,b,c\n1,2,\"x\n3,4,y\n5,6,12\"\n", Format::Csv).unwrap();
    assert_eq!(paired.cautions(), ["a quote on line 2 is closed only on line 4, so those lines are read as one row"]);
}

#[test]
fn only_leading_zeros_make_a_code() {
    let table = Table::parse("a,b,c\n01234,0,0.5\n20000,10,-0.25\n", Format::Csv).unwrap();
    assert_eq!([0, 1, 2].map(|column| table.shows_as_text(column)), [true, false, false]);
}

#[test]
fn rows_with_keys_of_their_own_are_read_up_to_the_limit_on_cells() {
    let rows = |count: usize| (0..count).map(|row| format!("{{\"k{row}\": {row}}}\n")).collect::<String>();
    let table = Table::parse(&rows(11_585), Format::JsonLines).unwrap();
    assert_eq!([table.cell(77, 76), table.cell(77, 77), table.cell(77, 78)], ["", "77", ""]);
    let Column::Numbers { numbers: Numbers::Ints(ints), blanks, .. } = table.column(77).unwrap() else { panic!() };
    assert_eq!((ints[77], ints.iter().sum::<i64>(), blanks.len()), (77, 77, 11_584));
    assert!(matches!(Table::parse(&rows(11_586), Format::JsonLines), Err(Error::TooManyCells(_))));
}

#[test]
fn delimited_text_past_the_limit_on_cells_is_refused() {
    let row = format!("1{}\n", ",".repeat((1 << 16) - 1));
    assert!(matches!(Matrix::parse(&row.repeat((1 << 11) + 1), Format::Csv), Err(Error::TooManyCells(_))));
}

#[test]
fn moments_are_read_in_several_forms_and_shown_in_one() {
    let forms = [
        ("-1:30", "-01:30:00"),
        ("36:00:00.5", "36:00:00.500"),
        ("2024-2-29T00:00:00", "2024-02-29"),
        ("2024-02-29 8:05", "2024-02-29T08:05:00"),
        ("2024-03-01", "2024-03-01"),
    ];
    let moments = forms.map(|(written, _)| Moment::parse(written).unwrap());
    assert_eq!(moments.map(|moment| moment.to_string()), forms.map(|(_, shown)| shown));
    assert!(moments.is_sorted_by_key(|moment| moment.rank()));
    for text in ["", "01/02/2024", "2024-13-01", "24-02-01", "2024-02-01T25:00", "8:60", "8:00:00.x"] {
        assert_eq!(Moment::parse(text), None, "{text}");
    }
}

#[cfg(not(feature = "xlsx"))]
#[test]
fn a_workbook_names_the_feature_that_it_needs() {
    let file = trommel_table::Contents { name: "book.xlsx".to_owned(), part: None, bytes: Vec::new() };
    assert!(Table::read(&file.into()).unwrap_err().to_string().contains("feature `xlsx`"));
}
