//! The set: its size, its growth, and one key at a time.

use crate::hash::fresh_seed;
use crate::table::Table;
use crate::{Iter, Vectors};

/// A set of `u64` keys. The order of iteration is arbitrary, and differs from set to set.
pub struct KeySet {
    pub(crate) table: Table,
    pub(crate) length: usize,
    #[cfg(feature = "gpu")]
    pub(crate) gatherer: crate::gpu::Gatherer,
}

impl KeySet {
    /// An empty set.
    pub fn new() -> KeySet {
        KeySet::with_capacity(0)
    }

    /// An empty set that takes this many keys before it grows.
    pub fn with_capacity(capacity: usize) -> KeySet {
        KeySet {
            table: Table::holding(capacity, fresh_seed()),
            length: 0,
            #[cfg(feature = "gpu")]
            gatherer: Default::default(),
        }
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The keys that it can hold without growing.
    pub fn capacity(&self) -> usize {
        self.table.capacity()
    }

    /// The size of its table, a power of two.
    pub fn slots(&self) -> usize {
        self.table.slots()
    }

    /// Whether it holds a key.
    #[inline]
    pub fn contains(&self, key: u64) -> bool {
        self.table.find(key, self.table.home(key)).is_ok()
    }

    /// Adds a key, and says whether it is new.
    #[inline]
    pub fn insert(&mut self, key: u64) -> bool {
        if self.length == self.capacity() && !self.make_room_for(key) {
            return false;
        }
        let is_new = self.table.insert(key, self.table.home(key));
        self.length += usize::from(is_new);
        is_new
    }

    /// Grows a full table, unless it holds the key already.
    #[cold]
    fn make_room_for(&mut self, key: u64) -> bool {
        let is_new = !self.contains(key);
        self.reserve(is_new.into());
        is_new
    }

    /// Takes a key out, and says whether it was there.
    pub fn remove(&mut self, key: u64) -> bool {
        let Ok(slot) = self.table.find(key, self.table.home(key)) else { return false };
        self.table.remove(slot);
        self.length -= 1;
        true
    }

    /// Keeps only the keys for which `keep` holds.
    pub fn retain(&mut self, mut keep: impl FnMut(u64) -> bool) {
        let unwanted: Vec<_> = self.iter().filter(|&key| !keep(key)).collect();
        for key in unwanted {
            self.remove(key);
        }
    }

    /// Removes every key, and keeps the table.
    pub fn clear(&mut self) {
        self.table.clear();
        self.length = 0;
    }

    /// Makes room for this many more keys.
    pub fn reserve(&mut self, more: usize) {
        let wanted = self.length.saturating_add(more);
        if wanted > self.capacity() {
            // With the same seed the keys keep their order, so the new table is written from front to back.
            self.move_to(Table::holding(wanted, self.table.seed));
        }
    }

    /// Moves to the smallest table that holds the keys.
    pub fn shrink_to_fit(&mut self) {
        let table = Table::holding(self.length, fresh_seed());
        if table.slots() < self.slots() {
            self.move_to(table);
        }
    }

    fn move_to(&mut self, mut table: Table) {
        // `for_each` takes the keys a buffer at a time, which a `for` loop cannot.
        self.iter().for_each(|key| {
            table.insert(key, table.home(key));
        });
        self.table = table;
    }

    /// The keys, found as they are asked for and with no allocation.
    #[inline]
    pub fn iter(&self) -> Iter<'_> {
        self.iter_with(Vectors::best())
    }
}
