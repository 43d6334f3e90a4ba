//! An xlsx workbook: which sheet is meant, and the table on it. A formula gives the value that was saved with it.

mod merges;
mod sheet;
mod values;

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetVisible, Xlsx};

use crate::cells::Cells;
use crate::file::choose_part;
use crate::grid::Grid;
use crate::header::{Outline, SAMPLED_ROWS, count_titles};
use crate::{Error, LARGEST_FILE};
use merges::Merges;
use sheet::{Position, Sheet};

type Book<'a> = Xlsx<Cursor<&'a [u8]>>;

const RECALCULATE: &str = "open the workbook in a spreadsheet program, recalculate it and save it";

/// Whether a sheet has a value or a formula. One that has only formats, or is a chart, has not.
fn holds_anything(book: &mut Book<'_>, name: &str) -> bool {
    let Ok(mut cells) = book.worksheet_cells_reader(name) else { return false };
    loop {
        match cells.next_cell_with_formula_metadata() {
            Ok(Some(cell)) if cell.value == DataRef::Empty && cell.formula.is_none() => {}
            Ok(None) => return false,
            // A damaged sheet must not be passed over for another.
            Ok(Some(_)) | Err(_) => return true,
        }
    }
}

/// The sheet that is named, or else the only one that holds anything. A hidden one counts only if no other does.
fn choose_sheet(book: &mut Book<'_>, wanted: Option<&str>) -> Result<String, Error> {
    let mut sheets = book.sheets_metadata().to_vec();
    if wanted.is_none() {
        sheets.retain(|sheet| holds_anything(book, &sheet.name));
        if sheets.iter().any(|sheet| sheet.visible == SheetVisible::Visible) {
            sheets.retain(|sheet| sheet.visible == SheetVisible::Visible);
        }
    }
    let place = choose_part(sheets.iter().map(|sheet| sheet.name.clone()).collect(), wanted)?;
    Ok(sheets.swap_remove(place).name)
}

/// What a spreadsheet calls a cell, such as `AB12`.
fn address((row, column): Position) -> String {
    // The letters are a numeral in bijective base 26, which has no zero.
    let mut letters = String::new();
    let mut rest = column + 1;
    while rest > 0 {
        rest -= 1;
        letters.insert(0, char::from(b'A' + (rest % 26) as u8));
        rest /= 26;
    }
    format!("{letters}{}", row + 1)
}

fn unsaved(position: Position) -> String {
    format!("cell {} holds a formula with no saved value; {RECALCULATE}", address(position))
}

pub(crate) fn read(file: &[u8], wanted: Option<&str>, has_header: bool) -> Result<Grid, Error> {
    let mut book = Xlsx::new(Cursor::new(file))?;
    let name = choose_sheet(&mut book, wanted)?;
    let sheet = Sheet::read(&mut book, &name)?;
    // A matrix uses every cell, while a table fails only when such a column is used.
    if let Some(&position) = sheet.unsaved.first().filter(|_| !has_header || sheet.rows.is_empty()) {
        return Err(Error::Shape(unsaved(position)));
    }
    if sheet.rows.is_empty() {
        return Err(Error::Empty);
    }

    // The header is found before merged cells are filled, or a title that spans the table would pass for one.
    let outline = |row| Outline::of(sheet.columns.iter().map(|cells| cells.get(row).text));
    let outlines: Vec<_> = (0..sheet.rows.len().min(SAMPLED_ROWS)).map(outline).collect();
    let header = has_header.then(|| count_titles(&outlines));
    let first_row = header.map_or(0, |header| header + 1);
    let merges = Merges::new(book.merge_cells_by_sheet_name(&name)?, &sheet, first_row)?;

    let mut grid = Grid::default();
    grid.rows = sheet.rows.len() - first_row;
    grid.epoch = Some(if book.has_1904_epoch() { 1904 } else { 1900 });
    let is_below_header = |&&(row, _): &&Position| header.is_none_or(|header| row > sheet.rows[header]);
    let mut first_unsaved = vec![None; sheet.columns.len()];
    for &position in sheet.unsaved.iter().filter(is_below_header) {
        first_unsaved[position.1 as usize].get_or_insert(position);
    }
    grid.cautions.extend(sheet.unsaved.first().filter(|first| !is_below_header(first)).copied().map(unsaved));
    if let Some(position) = sheet.placeholder {
        grid.cautions.push(format!(
            "every formula, such as that of cell {}, has the saved value 0; if a script wrote them, {RECALCULATE}",
            address(position)
        ));
    }

    let mut bytes = 0;
    for (place, own) in sheet.columns.iter().enumerate() {
        let name = header.map_or("", |header| own.get(header).text);
        if name.is_empty() && own.last_row().is_none_or(|last| last < first_row) {
            continue;
        }
        let mut cells = Cells::default();
        for (row, cell) in merges.fill(place, own) {
            bytes += cell.text.len() as u64;
            if bytes > LARGEST_FILE {
                return Err(Error::TooLarge(LARGEST_FILE));
            }
            cells.push(row - first_row, cell)?;
        }
        cells.unreadable = first_unsaved[place].map(unsaved);
        grid.push_column(name.to_owned(), cells);
    }
    Ok(grid)
}
