//! Delimited text: which delimiter it has, and its table.

mod records;

use crate::cells::{Cell, Cells};
use crate::grid::{Grid, check_size};
use crate::header::{Outline, SAMPLED_ROWS, count_titles, usual_width};
use crate::{Error, Format, MOST_CELLS};
use records::{Record, Records, StrayQuotes};

/// A sample ends after this many bytes, so that a file of few and huge rows is not read once for each delimiter.
const SAMPLED_BYTES: usize = 4 << 20;

/// The first rows. One that cannot be read ends them.
fn sample(mut records: Records<'_>) -> Vec<Record<'_>> {
    let mut sample = Vec::new();
    while sample.len() < SAMPLED_ROWS
        && records.bytes_read() < SAMPLED_BYTES
        && let Some(Ok(record)) = records.next()
    {
        sample.push(record);
    }
    sample
}

/// The delimiter that cuts most rows alike. A comma loses a tie, since it may mark decimals.
fn find_delimiter(text: &str) -> u8 {
    let agreement = |delimiter: u8| {
        let rows = sample(Records::new(text, delimiter, StrayQuotes::EndWithLine));
        let (width, count) = usual_width(&rows.iter().map(Record::width).collect::<Vec<_>>());
        (width > 1).then_some((delimiter, count))
    };
    let best = b",|;\t".iter().copied().filter_map(agreement).max_by_key(|&(_, count)| count);
    best.map_or(b',', |(delimiter, _)| delimiter)
}

pub(crate) fn read(text: &str, format: Format, has_header: bool) -> Result<Grid, Error> {
    let delimiter = if format == Format::Tsv { b'\t' } else { find_delimiter(text) };
    // Most programs that write tabs quote nothing, so there a quote is often just a letter.
    let strays = if delimiter == b'\t' { StrayQuotes::AreText } else { StrayQuotes::AreRefused };
    let mut records = Records::new(text, delimiter, strays);
    // Spreadsheets take a first line such as this for the name of the delimiter.
    if text.starts_with("sep=") {
        records.next();
    }
    if has_header {
        let outlines: Vec<_> = sample(records.clone()).iter().map(|row| Outline::of(row.cells())).collect();
        for _ in 0..count_titles(&outlines) {
            records.next();
        }
    }

    let first = records.clone().next().ok_or(Error::Empty)??;
    let width = first.width();
    if has_header {
        records.next();
    }
    // Each cell takes a byte, so only a long file can have too many. Counting its rows is far quicker than storing
    // them.
    if text.len() >= MOST_CELLS {
        check_size(records.clone().take(MOST_CELLS / width + 1).count(), width)?;
    }

    let mut grid = Grid::default();
    let mut columns = vec![Cells::default(); width];
    for record in &mut records {
        add_row(&mut columns, grid.rows, &record?)?;
        grid.rows += 1;
    }
    for (heading, cells) in first.cells().zip(columns) {
        let name = if has_header { heading } else { "" };
        if !name.is_empty() || cells.last_row().is_some() {
            grid.push_column(name.to_owned(), cells);
        }
    }
    grid.delimiter = Some(delimiter);
    grid.cautions.extend(records.caution());
    Ok(grid)
}

/// Adds a row that has a cell for each column, and beyond them only blanks.
fn add_row(columns: &mut [Cells], row: usize, record: &Record<'_>) -> Result<(), Error> {
    let expected = columns.len();
    let ragged = || Error::Ragged { row: record.line, found: record.width(), expected };
    let mut texts = record.cells();
    for column in columns {
        column.push(row, Cell::written(texts.next().ok_or_else(ragged)?))?;
    }
    if texts.all(str::is_empty) { Ok(()) } else { Err(ragged()) }
}
