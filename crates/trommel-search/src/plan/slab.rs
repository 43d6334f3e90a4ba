//! Cutting a range of numbers into slabs: candidates that share their first slots, and differ freely after the next.

use std::ops::Range;

use trommel_space::{Arrangement, Space, binomial};

use super::layout::{Digit, Layout, pick_of};

/// The candidates whose slots before `slot` are as in `positions`, with a position of `slot` below `end` and not
/// below its own. Their numbers are consecutive.
#[derive(Clone, Debug)]
pub(crate) struct Slab {
    /// The first candidate.
    pub positions: Vec<u64>,
    pub slot: usize,
    pub end: u128,
    /// The number of candidates.
    pub length: u128,
}

impl Slab {
    /// The longest slab that starts at this number and has at most `limit` candidates.
    fn longest(space: &Space, number: u128, limit: u128) -> Slab {
        let mut slab = Slab { positions: space.positions(number), slot: 0, end: 0, length: 0 };
        slab.slot = (0..space.slots().len()).rfind(|&slot| !slab.is_least(space, slot)).unwrap_or(0);
        while slab.length_to(space, slab.run().start + 1) > limit {
            slab.slot += 1;
        }
        let (mut fits, mut past) = (slab.run().start + 1, slab.last_end(space) + 1);
        while past - fits > 1 {
            let middle = fits.midpoint(past);
            if slab.length_to(space, middle) <= limit { fits = middle } else { past = middle }
        }
        slab.ending_at(space, fits)
    }

    /// The same, but one that suits the axes of a layout.
    pub fn starting_at(space: &Space, layout: &Layout, number: u128, limit: u128) -> Slab {
        let slab = Slab::longest(space, number, limit);
        // The ranks of a subset are a run only if nothing but its last slot is cut short.
        let inside = |slots: &Range<usize>| slots.contains(&slab.slot) && slots.contains(&(slab.slot + 1));
        let inside_subset =
            layout.outer.iter().chain(&layout.inner).any(|axis| axis.digit == Digit::Subset && inside(&axis.slots));
        let end = if inside_subset && slab.end < slab.last_end(space) { slab.run().start + 1 } else { slab.end };
        slab.ending_at(space, end)
    }

    /// The fewest slabs that make up some numbers, in order.
    pub fn covering(space: &Space, mut numbers: Range<u128>) -> Vec<Slab> {
        let next = || {
            (!numbers.is_empty())
                .then(|| Slab::longest(space, numbers.start, numbers.end - numbers.start))
                .inspect(|slab| numbers.start += slab.length)
        };
        std::iter::from_fn(next).collect()
    }

    /// Up to sixteen slabs that make up this one of several candidates. Their positions past the varying slot mean nothing.
    pub fn parts(mut self, space: &Space) -> Vec<Slab> {
        if self.end - self.run().start == 1 {
            self.slot += 1;
            let (pick, slots) = pick_of(space, self.slot);
            let rises = pick.arrangement() == Arrangement::Combination && self.slot > slots.start;
            self.positions[self.slot] = if rises { self.positions[self.slot - 1] + 1 } else { 0 };
            self.end = self.last_end(space);
        }
        let width = (self.end - self.run().start).div_ceil(16);
        let part = |start: u128| {
            let mut part = self.clone();
            part.positions[self.slot] = start as u64;
            part.ending_at(space, self.end.min(start + width))
        };
        self.run().step_by(width as usize).map(part).filter(|part| part.length > 0).collect()
    }

    fn last_end(&self, space: &Space) -> u128 {
        u128::from(space.slots()[self.slot].greatest) + 1
    }

    fn ending_at(self, space: &Space, end: u128) -> Slab {
        Slab { end, length: self.length_to(space, end), ..self }
    }

    /// The positions of the slot that varies.
    pub fn run(&self) -> Range<u128> {
        self.positions[self.slot].into()..self.end
    }

    /// The place of a position among those that the earlier slots of a permutation have left.
    pub fn lehmer_digit(&self, space: &Space, slot: usize, position: u128) -> u128 {
        let earlier = &self.positions[pick_of(space, slot).1.start..slot];
        position - earlier.iter().filter(|&&taken| u128::from(taken) < position).count() as u128
    }

    /// Whether a slot has the least position that the slots before it allow.
    fn is_least(&self, space: &Space, slot: usize) -> bool {
        let ((pick, slots), position) = (pick_of(space, slot), self.positions[slot]);
        match pick.arrangement() {
            Arrangement::Combination if slot > slots.start => position == self.positions[slot - 1] + 1,
            Arrangement::Permutation => self.lehmer_digit(space, slot, position.into()) == 0,
            _ => position == 0,
        }
    }

    /// The length that the slab would have with this end.
    fn length_to(&self, space: &Space, end: u128) -> u128 {
        let ((pick, slots), start) = (pick_of(space, self.slot), self.run().start);
        let later_slots = self.slot + 1..slots.end;
        let own = match pick.arrangement() {
            Arrangement::Combination => {
                let from =
                    |position: u128| binomial(pick.items() - position, slots.end - self.slot).unwrap_or(u128::MAX);
                from(start) - from(end)
            }
            Arrangement::Permutation => {
                let digits = self.lehmer_digit(space, self.slot, end) - self.lehmer_digit(space, self.slot, start);
                later_slots.fold(digits, |ways, slot| ways * (pick.items() - (slot - slots.start) as u128))
            }
            Arrangement::Repeating => later_slots.fold(end - start, |ways, _| ways * pick.items()),
        };
        space.picks()[space.slots()[self.slot].pick + 1..].iter().fold(own, |ways, (later, _)| ways * later.size())
    }
}
