//! Dropping the results of an unranked search whose key has come before.

use trommel_keys::KeySet;

use super::{Collector, Release};
use crate::Error;
use crate::judge::{Hit, Verdicts};

/// The most keys that are remembered. Their table then takes 4.5 GiB.
const MOST_KEYS: usize = 400_000_000;

/// Passes the first result of each key on to another collector.
pub(super) struct Distinct<'a> {
    inner: Box<dyn Collector + 'a>,
    seen: KeySet,
    /// The number and the key of each result that the last offer passed on.
    latest: Vec<(u128, u64)>,
}

impl<'a> Distinct<'a> {
    pub fn new(inner: Box<dyn Collector + 'a>) -> Self {
        Distinct { inner, seen: KeySet::new(), latest: Vec::new() }
    }
}

impl Collector for Distinct<'_> {
    fn offer(&mut self, mut results: Verdicts) -> Result<usize, Error> {
        let keys: Vec<_> = results.hits.iter().map(|hit| hit.key).collect();
        let mut is_new = vec![false; keys.len()];
        self.seen.insert_each(&keys, &mut is_new);
        if self.seen.len() > MOST_KEYS {
            return Err(Error::TooManyKeys { most: MOST_KEYS });
        }
        let slots = results.positions.len() / keys.len().max(1);
        let mut for_positions = is_new.iter().flat_map(|is_new| std::iter::repeat_n(is_new, slots));
        results.positions.retain(|_| for_positions.next() == Some(&true));
        let mut for_hits = is_new.iter();
        results.hits.retain(|_| for_hits.next() == Some(&true));
        self.latest = results.hits.iter().map(|hit| (hit.number, hit.key)).collect();
        self.inner.offer(results)
    }

    fn is_satisfied(&self) -> bool {
        self.inner.is_satisfied()
    }

    fn release(&mut self, is_last: bool) -> Release {
        self.inner.release(is_last)
    }

    fn kept(&self) -> Box<dyn Iterator<Item = u128> + '_> {
        self.inner.kept()
    }

    fn keys(&self) -> Vec<u64> {
        self.seen.iter().collect()
    }

    fn restore(&mut self, kept: &[Hit], keys: &[u64]) {
        self.seen.extend(keys.iter().copied());
        self.inner.restore(kept, &[]);
    }

    fn take_back(&mut self, number: u128) {
        while let Some((_, key)) = self.latest.pop_if(|latest| latest.0 >= number) {
            self.seen.remove(key);
        }
        self.inner.take_back(number);
    }
}
