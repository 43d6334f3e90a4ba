//! Adding up the counts of the parts of a search.

use trommel_keys::KeySet;

use crate::Model;

/// The count of a whole search, from those of its parts. Under `distinct`, a key that several parts have counts once.
#[derive(Debug)]
pub struct Tally {
    sum: u128,
    keys: Option<KeySet>,
}

impl Tally {
    /// Zero, for searches of a model.
    pub fn new(model: &Model) -> Tally {
        Tally { sum: 0, keys: model.problem().distinct.map(|_| KeySet::new()) }
    }

    /// Adds a part's count, and the [keys](crate::Snapshot::keys) of its snapshot.
    pub fn add(&mut self, results: u128, keys: impl IntoIterator<Item = u64>) {
        self.sum = self.sum.saturating_add(results);
        if let Some(known) = &mut self.keys {
            known.extend(keys);
        }
    }

    /// The count so far.
    pub fn total(&self) -> u128 {
        self.keys.as_ref().map_or(self.sum, |keys| keys.len() as u128)
    }
}
