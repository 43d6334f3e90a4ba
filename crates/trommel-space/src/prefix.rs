//! Cutting a range of numbers into runs of prefixes: candidates that share their first slots, and differ freely after
//! the next.

use std::ops::Range;

use crate::{Arrangement, Space, binomial};

/// The parts that a run is split into. With more, a part is sooner small; with fewer, less is bounded in vain.
const PARTS: u128 = 16;

/// The candidates whose slots before `slot` are as in `positions`, with a position of `slot` below `end` and not
/// below its own. Their numbers are consecutive.
#[derive(Clone, Debug)]
pub struct PrefixRun {
    /// The first candidate.
    pub positions: Vec<u64>,
    /// The first slot that varies.
    pub slot: usize,
    /// One past its last position.
    pub end: u128,
    /// The number of candidates.
    pub length: u128,
}

impl PrefixRun {
    /// The longest run that starts at this number and has at most `limit` candidates.
    pub fn longest(space: &Space, number: u128, limit: u128) -> PrefixRun {
        let mut run = PrefixRun { positions: space.positions(number), slot: 0, end: 0, length: 0 };
        // The slots after the varying one must start from their least positions.
        run.slot = (0..space.slots().len()).rfind(|&slot| !run.is_least(space, slot)).unwrap_or(0);
        while run.length_to(space, run.varying().start + 1) > limit {
            run.slot += 1;
        }
        let (mut fits, mut past) = (run.varying().start + 1, run.last_end(space) + 1);
        while past - fits > 1 {
            let middle = fits.midpoint(past);
            if run.length_to(space, middle) <= limit { fits = middle } else { past = middle }
        }
        run.ending_at(space, fits)
    }

    /// The fewest runs that make up some numbers, in order.
    pub fn covering(space: &Space, mut numbers: Range<u128>) -> Vec<PrefixRun> {
        let mut runs = Vec::new();
        while !numbers.is_empty() {
            let run = PrefixRun::longest(space, numbers.start, numbers.end - numbers.start);
            numbers.start += run.length;
            runs.push(run);
        }
        runs
    }

    /// Up to sixteen runs that make up this one of several candidates. Their positions past the varying slot mean
    /// nothing.
    pub fn parts(mut self, space: &Space) -> Vec<PrefixRun> {
        if self.end - self.varying().start == 1 {
            self.slot += 1;
            let (pick, slots) = space.pick_of(self.slot);
            let rises = pick.arrangement() == Arrangement::Combination && self.slot > slots.start;
            self.positions[self.slot] = if rises { self.positions[self.slot - 1] + 1 } else { 0 };
            self.end = self.last_end(space);
        }
        let width = (self.end - self.varying().start).div_ceil(PARTS);
        let part = |start: u128| {
            let mut part = self.clone();
            part.positions[self.slot] = start as u64;
            part.ending_at(space, self.end.min(start + width))
        };
        let starts = (0..PARTS).map(|place| self.varying().start + place * width).filter(|&start| start < self.end);
        starts.map(part).filter(|part| part.length > 0).collect()
    }

    /// The greatest end that the varying slot can have.
    pub fn last_end(&self, space: &Space) -> u128 {
        u128::from(space.slots()[self.slot].greatest) + 1
    }

    /// The same with another end.
    pub fn ending_at(self, space: &Space, end: u128) -> PrefixRun {
        PrefixRun { end, length: self.length_to(space, end), ..self }
    }

    /// The positions of the slot that varies.
    pub fn varying(&self) -> Range<u128> {
        self.positions[self.slot].into()..self.end
    }

    /// The place of a position among those that the earlier slots of a permutation have left.
    pub fn lehmer_digit(&self, space: &Space, slot: usize, position: u128) -> u128 {
        let earlier = &self.positions[space.pick_of(slot).1.start..slot];
        position - earlier.iter().filter(|&&taken| u128::from(taken) < position).count() as u128
    }

    /// Whether a slot has the least position that the slots before it allow.
    fn is_least(&self, space: &Space, slot: usize) -> bool {
        let (pick, slots) = space.pick_of(slot);
        let position = self.positions[slot];
        match pick.arrangement() {
            Arrangement::Combination if slot > slots.start => position == self.positions[slot - 1] + 1,
            Arrangement::Permutation => self.lehmer_digit(space, slot, position.into()) == 0,
            Arrangement::Combination | Arrangement::Repeating => position == 0,
        }
    }

    /// The length that the run would have with this end.
    fn length_to(&self, space: &Space, end: u128) -> u128 {
        let (pick, slots) = space.pick_of(self.slot);
        let start = self.varying().start;
        let later_slots = self.slot + 1..slots.end;
        let own = match pick.arrangement() {
            Arrangement::Combination => {
                // The ways to fill the slots that are left with positions from this one on.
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
        let later_picks = &space.picks()[space.slots()[self.slot].pick + 1..];
        later_picks.iter().fold(own, |ways, (later, _)| ways * later.size())
    }
}
