//! Many results at once, column by column.

use std::ops::Range;

use rayon::prelude::*;
use trommel_lang::Reporter;

use crate::{Error, Model};

/// The results that one thread takes at a time: enough to repay its copy of the reporter.
const CHUNK: usize = 2048;
/// The most if the fields run a loop. Nothing is known of how long that runs, and a call should still end soon.
const CHUNK_WITH_LOOPS: usize = 32;
/// The most chunks in a call. More would keep more cores busy, but make the caller wait longer to hear an interrupt.
const MOST_CHUNKS: usize = 32;

/// One item of a field, for many results.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Column {
    /// The values, each in the 64 bits that its [`ItemType`](crate::ItemType) describes.
    pub words: Vec<u64>,
    /// The places of the faults, rising. Their words are zero.
    pub faults: Vec<usize>,
}

/// Results in the order of output. They are computed on all cores, and so come faster than one by one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Columns {
    /// Their numbers.
    pub numbers: Vec<u128>,
    /// The steps that they took, if they come from an iteration.
    pub steps: Vec<u64>,
    /// The rows, from 1, of which they are the best, if that was asked for.
    pub rows: Vec<usize>,
    /// A column for each of the [places](crate::Field::places) of the model's fields.
    pub items: Vec<Column>,
}

impl Columns {
    /// None, with the columns of a model.
    pub fn new(model: &Model) -> Columns {
        Columns { items: vec![Column::default(); model.item_types().len()], ..Columns::default() }
    }

    /// Adds more results of the same model.
    pub fn append(&mut self, more: &Columns) {
        for (column, more) in self.items.iter_mut().zip(&more.items) {
            column.faults.extend(more.faults.iter().map(|place| place + self.numbers.len()));
            column.words.extend(&more.words);
        }
        self.numbers.extend(&more.numbers);
        self.steps.extend(&more.steps);
        self.rows.extend(&more.rows);
    }

    /// Adds the result that a reporter has just computed.
    fn push(&mut self, reporter: &Reporter<'_>, number: u128, step: Option<u64>) {
        for (item, column) in self.items.iter_mut().enumerate() {
            let word = reporter.word(item);
            if word.is_none() {
                column.faults.push(column.words.len());
            }
            column.words.push(word.unwrap_or(0));
        }
        self.numbers.push(number);
        self.steps.extend(step);
    }

    /// Reports the first of some results, and stops before one that fails unless that is the very first.
    /// `compute` runs the reporter for a place, and gives its number and any step.
    pub(crate) fn gather<'a>(
        model: &'a Model,
        reporter: &Reporter<'a>,
        places: Range<usize>,
        compute: impl Fn(&mut Reporter<'a>, usize) -> Result<(u128, Option<u64>), Error> + Sync,
    ) -> Result<Columns, Error> {
        let even_share = places.len().div_ceil(rayon::current_num_threads()).max(1);
        let length = if reporter.runs_loops() { CHUNK_WITH_LOOPS.min(even_share) } else { CHUNK };
        let report_chunk = |first: usize| {
            let own = first..places.end.min(first + length);
            let mut reporter = reporter.clone();
            let mut columns = Columns::new(model);
            for column in &mut columns.items {
                column.words.reserve(own.len());
            }
            for place in own {
                match compute(&mut reporter, place) {
                    Ok((number, step)) => columns.push(&reporter, number, step),
                    Err(error) => return (columns, Some(error)),
                }
            }
            (columns, None)
        };
        let firsts = places.clone().into_par_iter().step_by(length).take(MOST_CHUNKS);
        let chunks: Vec<_> = firsts.map(report_chunk).collect();
        let mut all = Columns::new(model);
        for (chunk, failure) in chunks {
            all.append(&chunk);
            match failure {
                Some(error) if all.numbers.is_empty() => return Err(error),
                Some(_) => break,
                None => {}
            }
        }
        Ok(all)
    }
}
