//! Every result, by rising number.

use trommel_space::Space;

use super::{Collector, Release, Results};
use crate::Error;
use crate::judge::Verdicts;

pub(super) struct All {
    slots: usize,
    unreleased: Verdicts,
}

impl All {
    pub fn new(space: &Space) -> All {
        All { slots: space.slots().len(), unreleased: Verdicts::default() }
    }
}

impl Collector for All {
    fn offer(&mut self, results: Verdicts) -> Result<usize, Error> {
        let count = results.hits.len();
        self.unreleased.append(results);
        Ok(count)
    }

    fn release(&mut self, _: bool) -> Release {
        let Verdicts { hits, positions, .. } = std::mem::take(&mut self.unreleased);
        let numbers = hits.iter().map(|hit| hit.number).collect();
        Results { numbers, positions, slots: self.slots, rows: Vec::new() }.into()
    }
}
