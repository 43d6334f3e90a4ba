//! Results that are reported before they are asked for, so that all cores can share that work.

use std::time::Duration;

use trommel_clock::Instant;
use trommel_lang::{Datum, Reporter};

use crate::{Column, Columns, Error};

/// Each lot is twice as long as the last while one takes less than this, which is about a step of a search. So little
/// is computed that nobody reads, and dear results are not held back.
const LONGEST_LOT: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Lookahead {
    columns: Columns,
    /// The place of the next result.
    next: usize,
    /// The results that the next lot should have.
    next_length: usize,
}

impl Lookahead {
    /// The lot that follows this one. `report` is told the most results that it should give.
    pub fn followed_by(&self, report: impl FnOnce(usize) -> Result<Columns, Error>) -> Result<Lookahead, Error> {
        let began = Instant::now();
        let columns = report(self.next_length.max(1))?;
        let length = columns.numbers.len();
        let next_length = if began.elapsed() < LONGEST_LOT { 2 * length } else { length / 2 };
        Ok(Lookahead { columns, next: 0, next_length: next_length.max(rayon::current_num_threads()) })
    }

    pub fn starts_with(&self, number: u128) -> bool {
        self.columns.numbers.get(self.next) == Some(&number)
    }

    /// The items of the next result.
    pub fn take<'a>(&mut self, reporter: &Reporter<'a>) -> Vec<Datum<'a>> {
        let row = self.next;
        self.next += 1;
        let word = |column: &Column| column.faults.binary_search(&row).is_err().then(|| column.words[row]);
        self.columns.items.iter().enumerate().map(|(place, column)| reporter.datum(place, word(column))).collect()
    }
}
