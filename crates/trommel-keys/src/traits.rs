//! The traits of a standard collection.

use std::fmt;

use crate::iter::Keys;
use crate::{IntoIter, Iter, KeySet, Vectors};

impl Default for KeySet {
    fn default() -> KeySet {
        KeySet::new()
    }
}

/// A clone is attached to the same device, if any, and has buffers of its own there.
impl Clone for KeySet {
    fn clone(&self) -> KeySet {
        KeySet {
            table: self.table.clone(),
            length: self.length,
            #[cfg(feature = "gpu")]
            gatherer: self.gatherer.for_a_clone(),
        }
    }
}

impl PartialEq for KeySet {
    fn eq(&self, other: &KeySet) -> bool {
        self.length == other.length && self.is_subset(other)
    }
}

impl Eq for KeySet {}

impl fmt::Debug for KeySet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_set().entries(self).finish()
    }
}

impl Extend<u64> for KeySet {
    fn extend<I: IntoIterator<Item = u64>>(&mut self, keys: I) {
        /// Enough keys for the lookahead to get going, and few enough for the stack.
        const BATCH: usize = 1024;
        let mut keys = keys.into_iter();
        let mut batch = [0; BATCH];
        let mut count = BATCH;
        self.reserve(keys.size_hint().0.saturating_sub(self.length));
        while count == BATCH {
            count = 0;
            for (place, key) in batch.iter_mut().zip(&mut keys) {
                *place = key;
                count += 1;
            }
            self.insert_each(&batch[..count], &mut [false; BATCH][..count]);
        }
    }
}

impl<'a> Extend<&'a u64> for KeySet {
    fn extend<I: IntoIterator<Item = &'a u64>>(&mut self, keys: I) {
        self.extend(keys.into_iter().copied());
    }
}

impl FromIterator<u64> for KeySet {
    fn from_iter<I: IntoIterator<Item = u64>>(keys: I) -> KeySet {
        let mut set = KeySet::new();
        set.extend(keys);
        set
    }
}

impl<const N: usize> From<[u64; N]> for KeySet {
    fn from(keys: [u64; N]) -> KeySet {
        keys.into_iter().collect()
    }
}

impl IntoIterator for KeySet {
    type Item = u64;
    type IntoIter = IntoIter;

    fn into_iter(self) -> IntoIter {
        Keys::new(self, Vectors::best())
    }
}

impl<'a> IntoIterator for &'a KeySet {
    type Item = u64;
    type IntoIter = Iter<'a>;

    #[inline]
    fn into_iter(self) -> Iter<'a> {
        self.iter()
    }
}
