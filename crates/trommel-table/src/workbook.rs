//! A sheet of an xlsx workbook. A formula gives the value that was saved with it.

use std::io::Cursor;

use calamine::{DataRef, Reader, Xlsx};
use csv::StringRecord;

use crate::file::choose_part;
use crate::grid::{Grid, MOST_CELLS};
use crate::{Error, LARGEST_FILE};

fn text(value: &DataRef<'_>) -> String {
    match value {
        // A spreadsheet shows 15 digits, and what lies past them is the noise of binary fractions.
        DataRef::Float(number) if number.fract() != 0.0 => {
            format!("{number:.14e}").parse().unwrap_or(*number).to_string()
        }
        other => calamine::Data::from(other.clone()).to_string().trim().to_owned(),
    }
}

pub(crate) fn read(file: &[u8], sheet: Option<&str>, has_header: bool) -> Result<Grid, Error> {
    let mut book = Xlsx::new(Cursor::new(file))?;
    let mut names = book.sheet_names();
    names.retain(|name| {
        book.worksheet_cells_reader(name).and_then(|mut cells| cells.next_cell()).is_ok_and(|first| first.is_some())
    });
    let (mut cells, mut rows) =
        (book.worksheet_cells_reader(&names[choose_part(names.clone(), sheet)?])?, Vec::<(usize, StringRecord)>::new());
    let (mut width, mut bytes) = (0, 0);
    while let Some(cell) = cells.next_cell()? {
        let ((row, column), text) = (cell.get_position(), text(cell.get_value()));
        if text.is_empty() {
            continue;
        }
        if rows.last().is_none_or(|last| last.0 != row as usize + 1) {
            rows.push((row as usize + 1, StringRecord::new()));
        }
        (width, bytes) = (width.max(column as usize + 1), bytes + text.len() as u64);
        if width * rows.len() > MOST_CELLS || bytes > LARGEST_FILE {
            return Err(if bytes > LARGEST_FILE {
                Error::TooLarge(LARGEST_FILE)
            } else {
                Error::TooManyCells(MOST_CELLS)
            });
        }
        if let Some((_, record)) = rows.last_mut() {
            record
                .extend(std::iter::repeat_n("", (column as usize).saturating_sub(record.len())).chain([text.as_str()]));
        }
    }
    rows.iter_mut().for_each(|(_, record)| record.extend(std::iter::repeat_n("", width.saturating_sub(record.len()))));
    Grid::from_rows(rows.into_iter().map(Ok), has_header)
}
