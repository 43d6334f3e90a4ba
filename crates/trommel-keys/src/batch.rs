//! Many keys at once. Their fingerprints and then their slots are fetched ahead, so that cache misses overlap.

use crate::KeySet;
use crate::table::{Home, Table};

/// The keys that go through each stage of the software pipeline together. Their work must last as long as a fetch from
/// memory, while their lines must stay in the nearest cache until they are used.
const RUN: usize = 32;

/// The largest table that stays near enough to the processor to be read without looking ahead.
const CACHED_SLOTS: usize = 1 << 18;

/// Runs of keys on their way to being probed.
struct Lookahead<'a> {
    keys: &'a [u64],
    inserts: bool,
    /// A ring of three runs: one is probed, one waits for its slots, and one for its fingerprints.
    homes: [[Home; RUN]; 3],
}

impl<'a> Lookahead<'a> {
    fn new(table: &Table, keys: &'a [u64], inserts: bool) -> Self {
        let mut lookahead = Lookahead { keys, inserts, homes: [[Home::default(); RUN]; 3] };
        for run in 0..2 {
            lookahead.fetch(table, run);
        }
        lookahead
    }

    /// Asks for the fingerprints of a run, and for the slots of the one before it.
    #[inline(always)]
    fn fetch(&mut self, table: &Table, run: usize) {
        for (home, &key) in self.homes[run % 3].iter_mut().zip(self.keys.get(run * RUN..).unwrap_or_default()) {
            *home = table.home(key);
            table.prefetch_fingerprints(*home);
        }
        for &home in &self.homes[(run + 2) % 3] {
            table.prefetch_key(home, self.inserts);
        }
    }

    /// The keys of a run with their homes. Runs must be taken in order.
    #[inline(always)]
    fn take(&mut self, table: &Table, run: usize) -> impl Iterator<Item = (u64, Home)> + use<'_> {
        self.fetch(table, run + 2);
        self.keys[run * RUN..].iter().copied().zip(self.homes[run % 3].iter().copied())
    }
}

impl KeySet {
    /// Writes to `found` whether it holds each of `keys`.
    ///
    /// # Panics
    /// If the two differ in length.
    pub fn contains_each(&self, keys: &[u64], found: &mut [bool]) {
        assert_eq!(keys.len(), found.len(), "each key needs a place for its answer");
        if self.slots() <= CACHED_SLOTS {
            for (found, &key) in found.iter_mut().zip(keys) {
                *found = self.contains(key);
            }
            return;
        }
        let mut lookahead = Lookahead::new(&self.table, keys, false);
        for (run, found) in found.chunks_mut(RUN).enumerate() {
            for (found, (key, home)) in found.iter_mut().zip(lookahead.take(&self.table, run)) {
                *found = self.table.find(key, home).is_ok();
            }
        }
    }

    /// Adds `keys` in order, and writes to `is_new` whether each was new.
    ///
    /// # Panics
    /// If the two differ in length.
    pub fn insert_each(&mut self, mut keys: &[u64], mut is_new: &mut [bool]) {
        assert_eq!(keys.len(), is_new.len(), "each key needs a place for its answer");
        while let [first, ..] = *keys {
            // Growth moves every home, so no more are taken at once than surely fit.
            let room = (self.capacity() - self.length).min(keys.len());
            if room < RUN {
                is_new[0] = self.insert(first);
            } else {
                self.insert_within_capacity(&keys[..room], &mut is_new[..room]);
            }
            let done = if room < RUN { 1 } else { room };
            keys = &keys[done..];
            is_new = &mut is_new[done..];
        }
    }

    fn insert_within_capacity(&mut self, keys: &[u64], is_new: &mut [bool]) {
        let mut lookahead = Lookahead::new(&self.table, keys, true);
        for (run, is_new) in is_new.chunks_mut(RUN).enumerate() {
            for (is_new, (key, home)) in is_new.iter_mut().zip(lookahead.take(&self.table, run)) {
                *is_new = self.table.insert(key, home);
                self.length += usize::from(*is_new);
            }
        }
    }
}
