//! When one entry *beats* another with the same key: each completion of the other then gives a result that ranks lower
//! than the same completion of the one. An entry that K others beat is part of none of the best K.

use super::{Keeping, Move, tag};
use crate::chain::Row;

#[derive(Clone, Copy)]
pub(super) struct Ranking<'a> {
    pub row: &'a Row,
    pub keeping: Keeping,
    margin: f64,
    is_monotone: bool,
}

impl<'a> Ranking<'a> {
    /// That of the children of a move.
    pub fn new(next: &Move<'a>) -> Self {
        let (margin, is_monotone) = next.chain.tolerance();
        Ranking { row: &next.chain.rows[next.slot + 1], keeping: next.keeping, margin, is_monotone }
    }

    #[inline]
    pub fn cost(self, entry: &[u32]) -> f64 {
        self.row.cost.map_or(0.0, |cost| cost.of(|word| entry[word]))
    }

    /// Whether an entry beats another, if its resources are no worse.
    #[inline]
    pub fn ranks_above(self, a: &[u32], b: &[u32]) -> bool {
        let (own, other) = (self.cost(a), self.cost(b));
        own < other - self.margin || self.is_monotone && own <= other && tag(a) < tag(b)
    }

    /// Whether that holds too for all that come before it, by cost and then by number.
    #[inline]
    pub fn all_up_to_rank_above(self, a: &[u32], b: &[u32]) -> bool {
        if self.margin == 0.0 { self.ranks_above(a, b) } else { self.cost(a) < self.cost(b) - self.margin }
    }

    #[inline]
    pub fn beats(self, a: &[u32], b: &[u32]) -> bool {
        self.row.resources.iter().all(|it| it.of(|word| a[word]) <= it.of(|word| b[word])) && self.ranks_above(a, b)
    }
}
