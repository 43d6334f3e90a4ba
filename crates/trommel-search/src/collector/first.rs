//! The results with the lowest numbers.

use trommel_space::Space;

use super::{Collector, Release, Results};
use crate::Error;
use crate::judge::{Hit, Verdicts};

pub(super) struct First<'a> {
    space: &'a Space,
    wanted: usize,
    numbers: Vec<u128>,
    /// How many of them have been given out.
    released: usize,
}

impl<'a> First<'a> {
    pub fn new(space: &'a Space, wanted: usize) -> Self {
        First { space, wanted, numbers: Vec::new(), released: 0 }
    }

    fn keep(&mut self, hits: &[Hit]) -> usize {
        let taken = hits.len().min(self.wanted - self.numbers.len());
        self.numbers.extend(hits[..taken].iter().map(|hit| hit.number));
        taken
    }
}

impl Collector for First<'_> {
    fn offer(&mut self, results: Verdicts) -> Result<usize, Error> {
        Ok(self.keep(&results.hits))
    }

    fn is_satisfied(&self) -> bool {
        self.numbers.len() == self.wanted
    }

    fn release(&mut self, _: bool) -> Release {
        let first = std::mem::replace(&mut self.released, self.numbers.len());
        Results::new(self.space, self.numbers[first..].iter().copied()).into()
    }

    fn kept(&self) -> Box<dyn Iterator<Item = u128> + '_> {
        Box::new(self.numbers.iter().copied())
    }

    fn restore(&mut self, kept: &[Hit], _: &[u64]) {
        self.released = self.keep(kept);
    }
}
