//! Tables and matrices in each format.

use trommel_table::{Column, Data, Error, Format, Matrix, Number, Numbers, Remark, Table, read_text};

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
fn a_workbook_gives_the_sheet_that_is_named() {
    let (folder, mut book) = (tempfile::tempdir().unwrap(), rust_xlsxwriter::Workbook::new());
    book.add_worksheet().set_name("Notes").unwrap().write(0, 0, "Nothing here").unwrap();
    let sheet = book.add_worksheet().set_name("My gear").unwrap();
    sheet.write(0, 1, "A title").unwrap().write_row(2, 1, ["name", "cost"]).unwrap();
    sheet.write(3, 1, "Axe").unwrap().write(3, 2, 0.1 + 0.2).unwrap().write(5, 1, "Bow").unwrap();
    book.save(folder.path().join("book.xlsx")).unwrap();
    assert!(matches!(
        Table::read(&Data::read(&folder.path().join("book.xlsx")).unwrap()),
        Err(Error::WhichPart { .. })
    ));
    let table = Table::read(&Data::read(&folder.path().join("book.xlsx#my gear")).unwrap()).unwrap();
    assert_eq!(
        (table.row_names().unwrap(), table.cells(1).collect::<Vec<_>>()),
        (vec!["Axe".to_owned(), "Bow".to_owned()], vec!["0.3", ""])
    );
}
