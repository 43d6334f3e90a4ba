//! When one entry *beats* another with the same key: each completion of the other then gives a result that ranks lower
//! than the same completion of the one. An entry that K others beat is part of none of the best K.

use super::{Keeping, Move, tag};
use crate::chain::{Gauge, Row};

/// For dominance, an entry is compared with twice as many as must beat it, and so many more: the last that were kept. In
/// the order of cost, those have the best resources.
const MORE_RIVALS: usize = 30;
/// If more than this many must beat it, that costs more than it saves.
const MOST_DOMINATING: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Ranking<'a> {
    pub row: &'a Row,
    pub keeping: Keeping,
    /// The words that two entries must share to be compared, and the resources that are compared.
    pub key: usize,
    pub resources: &'a [Gauge],
    pub slack: f64,
    margin: f64,
    is_monotone: bool,
}

impl<'a> Ranking<'a> {
    /// That of the children of a move.
    pub fn new(next: &Move<'a>) -> Self {
        let (margin, is_monotone) = next.chain.tolerance();
        let row = &next.chain.rows[next.slot + 1];
        let dominates = next.dominates && matches!(next.keeping, Keeping::Best(..=MOST_DOMINATING));
        let (key, resources) = if dominates { (row.key, &row.resources[..]) } else { (row.identity, &[][..]) };
        Ranking { row, keeping: next.keeping, key, resources, slack: next.slack, margin, is_monotone }
    }

    #[inline(always)]
    pub fn cost(self, entry: &[u32]) -> f64 {
        self.row.cost.map_or(0.0, |cost| cost.of(|word| entry[word]))
    }

    /// Whether costs are exact, and lie in one word.
    pub fn has_plain_cost(self) -> bool {
        self.margin == 0.0 && self.is_monotone && self.row.cost.is_some_and(Gauge::is_word)
    }

    /// Whether an entry beats another, if its resources are no worse.
    #[inline(always)]
    pub fn ranks_above(self, a: &[u32], b: &[u32]) -> bool {
        let (own, other) = (self.cost(a), self.cost(b));
        own < other - self.margin || self.is_monotone && own <= other && tag(a) < tag(b)
    }

    /// Whether that holds too for all that come before it, by cost and then by number.
    #[inline(always)]
    pub fn all_up_to_rank_above(self, a: &[u32], b: &[u32]) -> bool {
        if self.margin == 0.0 { self.ranks_above(a, b) } else { self.cost(a) < self.cost(b) - self.margin }
    }

    /// Whether an entry costs so much less than another that no completion of that one is within the limit, if its
    /// resources are no worse. Its own would cost less than any result does.
    #[inline(always)]
    pub fn outdoes(self, a: &[u32], b: &[u32]) -> bool {
        self.cost(a) + self.slack < self.cost(b)
    }

    /// Whether so many of some others with its key beat an entry, or one outdoes it. They come before it, by cost and then by number.
    pub fn is_beaten(self, entry: &[u32], others: &[&[u32]], wanted: usize) -> bool {
        if self.resources.is_empty() {
            let is_outdone = others.first().is_some_and(|best| self.outdoes(best, entry));
            if is_outdone || others.len() < wanted {
                return is_outdone;
            }
            let cost = self.cost(entry);
            let cheaper = others.partition_point(|other| self.cost(other) < cost - self.margin);
            let level = others.len() - others.partition_point(|other| self.cost(other) != cost);
            return cheaper + if self.is_monotone { level } else { 0 } >= wanted;
        }
        let is_no_worse =
            |other: &[u32]| self.resources.iter().all(|it| it.of(|word| other[word]) <= it.of(|word| entry[word]));
        let rivals = others.iter().rev().take(2 * wanted + MORE_RIVALS);
        let betters = rivals.filter(|other| is_no_worse(other) && self.ranks_above(other, entry));
        betters.zip(1..).any(|(other, count)| count >= wanted || self.outdoes(other, entry))
    }
}

/// Dominance pays if it drops this share of a layer.
const WORTHWHILE_DROP: f64 = 0.05;

/// At which cuts dominance is looked for. Each time that it has not paid, it rests for twice as many.
#[derive(Default)]
pub(super) struct Dominance {
    due: usize,
    rest: usize,
}

impl Dominance {
    pub fn is_due(&self, cut: usize) -> bool {
        cut >= self.due
    }

    /// Takes note of the share of a cut's children that it has dropped, if that is known.
    pub fn after_layer(&mut self, cut: usize, dropped: Option<f64>) {
        if let Some(dropped) = dropped {
            self.rest = if dropped < WORTHWHILE_DROP { 2 * self.rest + 1 } else { 0 };
            self.due = cut + 1 + self.rest;
        }
    }
}
