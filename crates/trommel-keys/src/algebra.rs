//! Two sets together.

use std::ops::{BitAnd, BitOr, BitXor, Sub};

use crate::scan::{BUFFER, Scan};
use crate::{KeySet, Vectors};

impl KeySet {
    /// The keys that `other` holds, or else those that it lacks. They are probed in batches.
    fn filtered_by<'a>(&'a self, other: &'a KeySet, is_held: bool) -> impl Iterator<Item = u64> + 'a {
        let mut scan = Scan::new(&self.table, self.length, Vectors::best());
        let buffers = std::iter::from_fn(move || {
            let mut buffer = [0; BUFFER];
            let mut found = [false; BUFFER];
            let count = scan.fill(&self.table, &mut buffer);
            other.contains_each(&buffer[..count], &mut found[..count]);
            (count > 0).then(|| (0..count).filter_map(move |place| (found[place] == is_held).then_some(buffer[place])))
        });
        buffers.flatten()
    }

    fn smaller_first<'a>(&'a self, other: &'a KeySet) -> (&'a KeySet, &'a KeySet) {
        if self.length <= other.length { (self, other) } else { (other, self) }
    }

    /// The keys of either set, each once.
    pub fn union<'a>(&'a self, other: &'a KeySet) -> impl Iterator<Item = u64> + 'a {
        let (smaller, larger) = self.smaller_first(other);
        larger.iter().chain(smaller.difference(larger))
    }

    /// The keys of both sets.
    pub fn intersection<'a>(&'a self, other: &'a KeySet) -> impl Iterator<Item = u64> + 'a {
        let (smaller, larger) = self.smaller_first(other);
        smaller.filtered_by(larger, true)
    }

    /// The keys that `other` lacks.
    pub fn difference<'a>(&'a self, other: &'a KeySet) -> impl Iterator<Item = u64> + 'a {
        self.filtered_by(other, false)
    }

    /// The keys of just one of the sets.
    pub fn symmetric_difference<'a>(&'a self, other: &'a KeySet) -> impl Iterator<Item = u64> + 'a {
        self.difference(other).chain(other.difference(self))
    }

    /// Whether `other` holds every key.
    pub fn is_subset(&self, other: &KeySet) -> bool {
        self.length <= other.length && self.difference(other).next().is_none()
    }

    /// Whether it holds every key of `other`.
    pub fn is_superset(&self, other: &KeySet) -> bool {
        other.is_subset(self)
    }

    /// Whether the sets share no key.
    pub fn is_disjoint(&self, other: &KeySet) -> bool {
        self.intersection(other).next().is_none()
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $keys:ident),+) => {$(
        impl $operator for &KeySet {
            type Output = KeySet;

            fn $method(self, other: &KeySet) -> KeySet {
                self.$keys(other).collect()
            }
        }
    )+};
}

operators!(BitOr bitor union, BitAnd bitand intersection, Sub sub difference, BitXor bitxor symmetric_difference);
