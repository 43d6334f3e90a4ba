//! Merged cells. A workbook keeps the value in the first cell of a region, and people mean it for all of them.

use std::ops::Range;

use calamine::Dimensions;

use super::sheet::Sheet;
use crate::Error;
use crate::cells::{Cell, Cells, Value};
use crate::grid::check_size;

/// The merged regions below a sheet's header. They fill blank cells, but make no row or column of those left out.
pub(super) struct Merges<'a> {
    first_row: usize,
    /// For each column, the rows that a region covers and its value, from the top down.
    columns: Vec<Vec<(Range<usize>, Cell<'a>)>>,
}

impl<'a> Merges<'a> {
    pub fn new(mut regions: Vec<Dimensions>, sheet: &'a Sheet, first_row: usize) -> Result<Self, Error> {
        let mut columns = vec![Vec::new(); sheet.columns.len()];
        let mut covered = 0;
        regions.sort_unstable_by_key(|region| region.start);
        for Dimensions { start, end } in regions {
            let Some(top) = sheet.rows.binary_search(&start.0).ok().filter(|&top| top >= first_row) else { continue };
            let left = start.1 as usize;
            let Some(cell) = sheet.columns.get(left).map(|cells| cells.get(top)).filter(|it| !it.is_blank()) else {
                continue;
            };
            let rows = top..sheet.rows.partition_point(|&row| row <= end.0);
            // Text alone in its row is a heading or a note. Spread out, it would turn columns of numbers into text.
            let is_note = cell.value == Value::Written && sheet.counts[top] == 1;
            let right = if is_note { left } else { end.1 as usize };
            for column in columns.iter_mut().take(right + 1).skip(left) {
                column.push((rows.clone(), cell));
                covered += rows.len().max(1);
            }
            // Only regions that overlap, as in a damaged file, can cover more cells than the sheet has.
            check_size(covered, 1)?;
        }
        Ok(Merges { first_row, columns })
    }

    /// The cells of a column below the header that are not blank, with their rows: its own, and those of regions.
    pub fn fill(&self, place: usize, own: &'a Cells) -> Vec<(usize, Cell<'a>)> {
        let mut cells: Vec<_> = own.filled().filter(|&(row, _)| row >= self.first_row).collect();
        for (rows, cell) in &self.columns[place] {
            cells.extend(rows.clone().map(|row| (row, *cell)));
        }
        // The sort is stable, so a value that a merge left in place goes before that of its region.
        cells.sort_by_key(|&(row, _)| row);
        cells.dedup_by_key(|&mut (row, _)| row);
        cells
    }
}
