//! Lazy iterators.

use std::borrow::Borrow;
use std::fmt;
use std::iter::FusedIterator;

use crate::scan::{BUFFER, Scan};
use crate::{KeySet, Vectors};

/// The keys of a set that is borrowed or owned. It scans a few hundred ahead, into a buffer of its own.
#[derive(Clone)]
pub struct Keys<S> {
    set: S,
    scan: Scan,
    buffer: [u64; BUFFER],
    /// The part of the buffer that has not been given out, and the keys that have not reached it.
    next: usize,
    end: usize,
    unscanned: usize,
}

/// What [`KeySet::iter`] gives.
pub type Iter<'a> = Keys<&'a KeySet>;
/// What [`KeySet::into_iter`] gives.
pub type IntoIter = Keys<KeySet>;

impl<S: Borrow<KeySet>> Keys<S> {
    #[inline]
    pub(crate) fn new(set: S, vectors: Vectors) -> Self {
        let KeySet { table, length, .. } = set.borrow();
        Keys { scan: Scan::new(table, *length, vectors), buffer: [0; BUFFER], next: 0, end: 0, unscanned: *length, set }
    }
}

impl KeySet {
    /// [`KeySet::iter`] with other instructions than the best.
    #[inline]
    pub fn iter_with(&self, vectors: Vectors) -> Iter<'_> {
        Keys::new(self, vectors)
    }
}

impl<S: Borrow<KeySet>> Iterator for Keys<S> {
    type Item = u64;

    #[inline]
    fn next(&mut self) -> Option<u64> {
        if self.next == self.end {
            std::hint::cold_path();
            self.next = 0;
            self.end = self.scan.fill(&self.set.borrow().table, &mut self.buffer);
            self.unscanned -= self.end;
            if self.end == 0 {
                return None;
            }
        }
        self.next += 1;
        // The remainder changes nothing, but saves a bounds check.
        Some(self.buffer[(self.next - 1) % BUFFER])
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.unscanned + self.end - self.next;
        (left, Some(left))
    }

    #[inline]
    fn fold<T, F: FnMut(T, u64) -> T>(self, start: T, mut step: F) -> T {
        let mut take = |all, keys: &[u64]| keys.iter().copied().fold(all, &mut step);
        let start = take(start, &self.buffer[self.next..self.end]);
        self.scan.fold(&self.set.borrow().table, start, take)
    }
}

impl<S: Borrow<KeySet>> ExactSizeIterator for Keys<S> {}

impl<S: Borrow<KeySet>> FusedIterator for Keys<S> {}

impl<S: Borrow<KeySet>> fmt::Debug for Keys<S> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Keys").field("left", &self.len()).finish()
    }
}
