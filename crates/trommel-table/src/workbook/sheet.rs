//! The cells of one sheet, as they lie.

use std::collections::HashMap;

use calamine::{DataRef, Style};

use super::{Book, values};
use crate::cells::{Cell, Cells};
use crate::grid::check_size;
use crate::{Error, LARGEST_FILE};

/// A row and a column of a sheet, from 0.
pub(super) type Position = (u32, u32);

/// The most columns that the format allows a sheet.
const MOST_COLUMNS: u32 = 1 << 14;

/// A sheet without its blank rows.
#[derive(Default)]
pub(super) struct Sheet {
    pub columns: Vec<Cells>,
    /// For each row, where it lies on the sheet, and how many of its cells are not blank.
    pub rows: Vec<u32>,
    pub counts: Vec<u32>,
    /// The formulas that have no saved value, from the top down.
    pub unsaved: Vec<Position>,
    /// The first formula, if all that have a value have 0. Some libraries save that in place of computing anything.
    pub placeholder: Option<Position>,
}

impl Sheet {
    pub fn read(book: &mut Book<'_>, name: &str) -> Result<Sheet, Error> {
        let is_1904 = book.has_1904_epoch();
        let paddings = paddings(book, name)?;
        let mut reader = book.worksheet_cells_reader(name)?;
        let mut sheet = Sheet::default();
        let mut is_computed = false;
        // A small file can unpack to any size.
        let mut bytes = 0;
        while let Some(record) = reader.next_cell_with_formula_metadata()? {
            let position = record.pos;
            let digits = paddings.get(&position).copied().unwrap_or(0);
            let (text, value) = values::read(&record.value, digits, is_1904);
            if !text.is_empty() {
                sheet.add(position, Cell { text: &text, value })?;
                bytes += text.len();
            }
            if record.formula.is_some() {
                if record.value == DataRef::Empty {
                    sheet.widen(position.1)?;
                    sheet.unsaved.push(position);
                    bytes += size_of::<Position>();
                } else if record.value == DataRef::Float(0.0) {
                    sheet.placeholder.get_or_insert(position);
                } else {
                    is_computed = true;
                }
            }
            if bytes as u64 > LARGEST_FILE {
                return Err(Error::TooLarge(LARGEST_FILE));
            }
        }
        if is_computed {
            sheet.placeholder = None;
        }
        Ok(sheet)
    }

    fn widen(&mut self, column: u32) -> Result<(), Error> {
        if column >= MOST_COLUMNS {
            return Err(Error::Shape(format!("it has a cell past the {MOST_COLUMNS} columns of a sheet")));
        }
        self.columns.resize_with(self.columns.len().max(column as usize + 1), Cells::default);
        Ok(())
    }

    fn add(&mut self, (row, column): Position, cell: Cell<'_>) -> Result<(), Error> {
        self.widen(column)?;
        if self.rows.last() != Some(&row) {
            self.rows.push(row);
            self.counts.push(0);
        }
        check_size(self.rows.len(), self.columns.len())?;
        let last = self.rows.len() - 1;
        let cells = &mut self.columns[column as usize];
        if cells.last_row() == Some(last) {
            return Err(Error::Shape(format!("it has two values for cell {}", super::address((row, column)))));
        }
        self.counts[last] += 1;
        cells.push(last, cell)
    }
}

/// The digits to which a format such as `00000` pads a whole number.
fn padding(style: &Style) -> Option<usize> {
    let code = &style.number_format.as_ref()?.format_code;
    (code.len() > 1 && code.bytes().all(|byte| byte == b'0')).then_some(code.len())
}

/// The cells with such a format. Finding them takes a pass of its own, which few workbooks need.
fn paddings(book: &mut Book<'_>, name: &str) -> Result<HashMap<Position, usize>, Error> {
    let mut reader = book.worksheet_cells_reader(name)?;
    let by_style: Vec<_> = reader.styles().iter().map(padding).collect();
    let mut by_cell = HashMap::new();
    if by_style.iter().any(Option::is_some) {
        while let Some((cell, style)) = reader.next_cell_with_style_id()? {
            if let (Some(&Some(digits)), DataRef::Float(_)) = (by_style.get(style), cell.get_value()) {
                by_cell.insert(cell.get_position(), digits);
                check_size(by_cell.len(), 1)?;
            }
        }
    }
    Ok(by_cell)
}
