//! Only the number of results.

use super::{Collector, Release};
use crate::Error;
use crate::judge::Verdicts;

#[derive(Default)]
pub(super) struct Count {
    unreleased: u128,
}

impl Collector for Count {
    fn offer(&mut self, results: Verdicts) -> Result<usize, Error> {
        self.unreleased += results.hits.len() as u128;
        Ok(results.hits.len())
    }

    fn release(&mut self, _: bool) -> Release {
        Release { counted: std::mem::take(&mut self.unreleased), ..Release::default() }
    }
}
