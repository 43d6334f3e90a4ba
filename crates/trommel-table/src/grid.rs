//! Cells as text, column by column, and finding the table among the rows of a file.

use csv::StringRecord;

use crate::notation::{Mark, evidence};
use crate::{CellType, Error, Format, delimited, json};

/// The most cells of a file, blank ones included.
pub(crate) const MOST_CELLS: usize = 1 << 27;
/// The rows that decide the delimiter and the width.
pub(crate) const SAMPLED_ROWS: usize = 200;

/// The cells of a row that is not blank, with its number in the file.
pub(crate) type Row = (usize, StringRecord);

#[derive(Clone, Debug, Default)]
pub(crate) struct Grid {
    pub names: Vec<String>,
    pub columns: Vec<StringRecord>,
    pub rows: usize,
    /// The type of each column, unless they come from a file.
    pub types: Vec<CellType>,
    /// What stood between the cells, if they come from delimited text.
    pub delimiter: Option<u8>,
}

/// The length that most of some rows have, and how many have it. A tie goes to the earlier rows.
pub(crate) fn usual_width(rows: &[Row]) -> (usize, usize) {
    let count = |(_, row): &Row| (row.len(), rows.iter().filter(|(_, other)| other.len() == row.len()).count());
    rows.iter().rev().map(count).max_by_key(|&(_, count)| count).unwrap_or_default()
}

/// The rows above the header: each has a few cells at its start, where the table has many more.
fn titles(rows: &[Row]) -> usize {
    let reach = |(_, row): &Row| {
        row.iter().enumerate().filter(|(_, cell)| !cell.is_empty()).last().map_or(0, |(place, _)| place + 1)
    };
    let (margin, widest) = (
        rows.iter().filter_map(|(_, row)| row.iter().position(|cell| !cell.is_empty())).min(),
        rows.iter().map(reach).max(),
    );
    let (margin, widest) = (margin.unwrap_or(0), widest.unwrap_or(0).min(usual_width(rows).0));
    let count =
        rows.iter().take_while(|&row| widest > margin + 1 && 2 * (reach(row) - margin) <= widest - margin).count();
    let is_numeral = |cell: &str| cell.starts_with(|first: char| first.is_ascii_digit() || first == '-');
    // If data comes next, the first row was a header that is too short.
    rows.get(count)
        .filter(|(_, next)| 4 * next.iter().filter(|cell| is_numeral(cell)).count() < widest)
        .map_or(0, |_| count)
}

impl Grid {
    pub fn parse(text: &str, format: Format, part: Option<&str>, has_header: bool) -> Result<Grid, Error> {
        match format {
            Format::Json | Format::JsonLines => json::read(text, format, part, has_header),
            _ => delimited::read(text, format, has_header),
        }
    }

    /// The decimal mark, if some cells show it and none shows the other.
    pub fn mark(&self) -> Option<Mark> {
        let mut marks = self.columns.iter().flatten().filter_map(evidence);
        marks.next().filter(|&first| marks.all(|mark| mark == first))
    }

    /// Takes rows of one length. With a header, it passes over titles. Columns that are wholly blank are left out.
    pub fn from_rows(mut rows: impl Iterator<Item = Result<Row, Error>>, has_header: bool) -> Result<Grid, Error> {
        let mut sample = rows.by_ref().take(SAMPLED_ROWS).collect::<Result<Vec<_>, _>>()?;
        sample.drain(..if has_header { titles(&sample) } else { 0 });
        let expected = sample.first().ok_or(Error::Empty)?.1.len();
        let names = if has_header {
            sample.remove(0).1.iter().map(str::to_owned).collect()
        } else {
            vec![String::new(); expected]
        };
        let mut grid = Grid { names, columns: vec![StringRecord::new(); expected], ..Grid::default() };
        for row in sample.into_iter().map(Ok).chain(rows) {
            let (row, cells) = row?;
            if cells.len() < expected || cells.iter().skip(expected).any(|cell| !cell.is_empty()) {
                return Err(Error::Ragged { row, found: cells.len(), expected });
            }
            grid.columns.iter_mut().zip(&cells).for_each(|(column, cell)| column.push_field(cell));
            grid.rows += 1;
            if grid.rows * expected > MOST_CELLS {
                return Err(Error::TooManyCells(MOST_CELLS));
            }
        }
        let is_used = |(name, cells): &(String, StringRecord)| !name.is_empty() || !cells.as_slice().is_empty();
        (grid.names, grid.columns) = grid.names.into_iter().zip(grid.columns).filter(is_used).unzip();
        Ok(grid)
    }
}
