use std::io::{Cursor, Read, Write};

use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet, XlsxError};
use trommel_table::{Column, Contents, Data, Error, Matrix, Numbers, Table};

fn data(bytes: Vec<u8>, sheet: Option<&str>) -> Data {
    Contents { name: "book.xlsx".to_owned(), part: sheet.map(str::to_owned), bytes }.into()
}

/// A workbook with one sheet.
fn book(fill: impl FnOnce(&mut Worksheet) -> Result<&mut Worksheet, XlsxError>) -> Vec<u8> {
    let mut book = Workbook::new();
    fill(book.add_worksheet()).unwrap();
    book.save_to_buffer().unwrap()
}

/// The same workbook with some of its XML replaced, for what only other programs write.
fn edited(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    let mut copy = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut is_found = false;
    for name in ["_rels/.rels", "xl/_rels/workbook.xml.rels", "xl/workbook.xml", "xl/styles.xml"]
        .into_iter()
        .chain(["xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"])
    {
        let mut xml = String::new();
        archive.by_name(name).unwrap().read_to_string(&mut xml).unwrap();
        is_found |= xml.contains(old);
        copy.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        copy.write_all(xml.replace(old, new).as_bytes()).unwrap();
    }
    assert!(is_found, "the workbook has no {old}");
    copy.finish().unwrap().into_inner()
}

fn table(bytes: Vec<u8>) -> Table {
    Table::read(&data(bytes, None)).unwrap()
}

fn texts(table: &Table, column: usize) -> Vec<&str> {
    table.cells(column).collect()
}

fn numbers(table: &Table, column: usize) -> Numbers {
    match table.column(column).unwrap() {
        Column::Numbers { numbers, .. } => numbers,
        other => panic!("the column is {other:?}"),
    }
}

fn shown_as(code: &str) -> Format {
    Format::new().set_num_format(code)
}

#[test]
fn a_workbook_gives_the_sheet_that_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let mut book = Workbook::new();
    book.add_worksheet().set_name("Notes").unwrap().write(0, 0, "Nothing here").unwrap();
    let sheet = book.add_worksheet().set_name("My gear").unwrap();
    sheet.write(0, 1, "A title").unwrap().write_row(2, 1, ["name", "cost"]).unwrap();
    sheet.write(3, 1, "Axe").unwrap().write(3, 2, 0.1 + 0.2).unwrap().write(5, 1, "Bow").unwrap();
    book.save(folder.path().join("book.xlsx")).unwrap();
    let read = |name: &str| Table::read(&Data::read(&folder.path().join(name)).unwrap());
    assert!(matches!(read("book.xlsx"), Err(Error::WhichPart { .. })));
    let table = read("book.xlsx#my gear").unwrap();
    assert_eq!(table.row_names().unwrap(), ["Axe", "Bow"]);
    assert_eq!(texts(&table, 1), ["0.3", ""]);
}

#[test]
fn hidden_and_empty_sheets_are_passed_over_unless_named() {
    let mut book = Workbook::new();
    book.add_worksheet().set_name("Formats").unwrap().write_blank(0, 0, &shown_as("0.0")).unwrap();
    book.add_worksheet().set_name("Lookup").unwrap().set_hidden(true).write(0, 0, "hidden").unwrap();
    assert_eq!(table(book.save_to_buffer().unwrap()).names(), ["hidden"]);

    book.add_worksheet().write(0, 0, "visible").unwrap();
    let bytes = book.save_to_buffer().unwrap();
    assert_eq!(table(bytes.clone()).names(), ["visible"]);
    assert_eq!(Table::read(&data(bytes.clone(), Some("Lookup"))).unwrap().names(), ["hidden"]);
    assert!(matches!(Table::read(&data(bytes, Some("Formats"))), Err(Error::Empty)));
}

#[test]
fn typed_numbers_keep_their_value_beside_text() {
    let table = table(book(|sheet| sheet.write(0, 0, "size")?.write(1, 0, 2.125)?.write(2, 0, "0,5")));
    assert_eq!(numbers(&table, 0), Numbers::Decimals { digits: vec![2125, 500], scale: 3 });
}

#[test]
fn a_formula_without_a_value_fails_only_its_column() {
    let saved = book(|sheet| {
        sheet.write_row(0, 0, ["n", "twice"])?.write_column(1, 0, [4, 5])?;
        sheet.write(1, 1, Formula::new("A2*2").set_result("8"))?.write(2, 1, Formula::new("A3*2").set_result("10"))
    });
    assert_eq!(numbers(&table(saved.clone()), 1), Numbers::Ints(vec![8, 10]));
    assert!(table(saved.clone()).cautions().is_empty());
    for nothing in ["", "<v/>"] {
        let bytes = edited(&saved, "<v>10</v>", nothing);
        let table = table(bytes.clone());
        assert_eq!(numbers(&table, 0), Numbers::Ints(vec![4, 5]));
        let expected = "cell B3 holds a formula with no saved value";
        assert!(table.column(1).unwrap_err().to_string().starts_with(expected));
        assert!(Matrix::read(&data(bytes, None)).unwrap_err().to_string().starts_with(expected));
    }
    let empty_text = edited(&saved, "><f>A3*2</f><v>10</v>", " t=\"str\"><f>A3*2</f><v></v>");
    assert_eq!(numbers(&table(empty_text), 1), Numbers::Ints(vec![8, 0]));
}

#[test]
fn formulas_that_all_give_zero_are_warned_of() {
    let table = table(book(|sheet| sheet.write(0, 0, "cost")?.write(1, 0, Formula::new("2*3"))));
    assert!(table.cautions()[0].starts_with("every formula, such as that of cell A2, has the saved value 0"));
}

#[test]
fn merged_cells_share_their_value_below_the_header() {
    let table = table(book(|sheet| {
        let plain = Format::new();
        sheet.merge_range(0, 0, 0, 2, "A title", &plain)?.write_row(1, 0, ["kind", "low", "high"])?;
        sheet.merge_range(2, 0, 3, 0, "ore", &plain)?.write_row(2, 1, [1, 2])?;
        sheet.merge_range(3, 1, 4, 2, "", &plain)?.write(3, 1, 7)?.write(4, 0, "gem")?;
        sheet.merge_range(5, 0, 5, 2, "A note", &plain)
    }));
    assert_eq!(table.names(), ["kind", "low", "high"]);
    assert_eq!(texts(&table, 0), ["ore", "ore", "gem", "A note"]);
    assert_eq!(numbers(&table, 1), Numbers::Ints(vec![1, 7, 7, 0]));
    assert_eq!(numbers(&table, 2), Numbers::Ints(vec![2, 7, 7, 0]));
}

#[test]
fn dates_and_times_are_iso_text_and_count_days() {
    let bytes = book(|sheet| {
        sheet.write(0, 0, "when")?;
        let cells = [(45_000.0, "d/m/yy"), (45_000.75, "m/d/yy h:mm"), (0.25, "h:mm"), (1.5, "[h]:mm")];
        for (row, (serial, code)) in (1..).zip(cells) {
            sheet.write_with_format(row, 0, serial, &shown_as(code))?;
        }
        Ok(sheet)
    });
    let days = Numbers::Decimals { digits: vec![4_500_000, 4_500_075, 25, 150], scale: 2 };
    let in_text = edited(&bytes, "><v>45000.75</v>", " t=\"d\"><v>2023-03-15T18:00:00</v>");
    for table in [table(bytes.clone()), table(in_text)] {
        assert_eq!(texts(&table, 0), ["2023-03-15", "2023-03-15T18:00:00", "06:00:00", "36:00:00"]);
        assert_eq!((numbers(&table, 0), table.shows_as_text(0), table.epoch(0)), (days.clone(), true, Some(1900)));
    }
    let table = table(edited(&bytes, "<workbookPr ", "<workbookPr date1904=\"1\" "));
    assert_eq!(texts(&table, 0), ["2027-03-16", "2027-03-16T18:00:00", "06:00:00", "36:00:00"]);
    assert_eq!((numbers(&table, 0), table.epoch(0)), (days, Some(1904)));
}

#[test]
fn codes_keep_their_zeros() {
    let table = table(book(|sheet| {
        sheet.write(0, 0, "zip")?.write(1, 0, "00501")?.write_with_format(2, 0, 1234, &shown_as("00000"))
    }));
    assert_eq!(texts(&table, 0), ["00501", "01234"]);
    assert_eq!((numbers(&table, 0), table.shows_as_text(0)), (Numbers::Ints(vec![501, 1234]), true));
}

#[test]
fn a_sheet_past_the_limit_on_cells_is_refused() {
    let bytes = book(|sheet| sheet.write(0, 16_383, "far")?.write_column(1, 0, 0..8192));
    assert!(matches!(Table::read(&data(bytes, None)), Err(Error::TooManyCells(_))));
}
