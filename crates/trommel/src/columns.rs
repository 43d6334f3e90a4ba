//! Many results at once, column by column.

use std::ops::Range;

use rayon::prelude::*;
use trommel_lang::Reporter;

use crate::{Error, Model};

/// The results that one thread takes at a time, and the most such shares in a call.
const SHARE: usize = 2048;
const SHARES: usize = 32;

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
    }

    /// Reports the first of some results, and stops before one that fails unless that is the very first.
    /// `compute` runs the reporter for a place, and gives its number and any step.
    pub(crate) fn gather<'a>(
        model: &'a Model,
        reporter: &Reporter<'a>,
        places: Range<usize>,
        compute: impl Fn(&mut Reporter<'a>, usize) -> Result<(u128, Option<u64>), Error> + Sync,
    ) -> Result<Columns, Error> {
        // Nothing is known of how long a loop runs.
        let length = if model.problem().overruns.is_empty() { SHARE } else { SHARE / 64 };
        let share = |first: usize| {
            let (mut reporter, mut columns) = (reporter.clone(), Columns::new(model));
            let own = first..places.end.min(first + length);
            columns.items.iter_mut().for_each(|column| column.words.reserve(own.len()));
            let outcome = own.into_iter().try_for_each(|place| {
                let (number, step) = compute(&mut reporter, place)?;
                for (item, column) in columns.items.iter_mut().enumerate() {
                    let word = reporter.word(item);
                    column.faults.extend(word.is_none().then_some(column.words.len()));
                    column.words.push(word.unwrap_or(0));
                }
                columns.numbers.push(number);
                columns.steps.extend(step);
                Ok(())
            });
            (columns, outcome.err())
        };
        let shares: Vec<_> = places.clone().into_par_iter().step_by(length).take(SHARES).map(share).collect();
        let mut all = Columns::new(model);
        for (share, failure) in shares {
            all.append(&share);
            match failure {
                Some(error) if all.numbers.is_empty() => return Err(error),
                Some(_) => break,
                None => {}
            }
        }
        Ok(all)
    }
}
