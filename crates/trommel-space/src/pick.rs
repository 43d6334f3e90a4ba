//! The choices of one pick, and their numbers.
//!
//! - A repeating pick is a number in base `items`.
//! - A permutation is numbered by its Lehmer code: each slot's digit is the place of its position among those that the
//!   earlier slots have left, so the radix falls by one from slot to slot.
//! - A combination is numbered from the end, by the combinatorial number system. The choices after it are those that
//!   first differ from it in some slot by a greater position, and for each slot that is one binomial.

use std::sync::Arc;

use crate::{MOST_SLOTS, TooLarge};

/// Binomials are kept in a table if it has at most this many entries, which take 4 MiB. A larger one would cost more to
/// fill than most searches spend on numbering.
const LARGEST_BINOMIAL_TABLE: u128 = 1 << 18;

/// Which lists of positions a pick allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrangement {
    /// Rising positions.
    Combination,
    /// Different positions, in any order.
    Permutation,
    /// Any positions. A pick of one item is always this.
    Repeating,
}

/// A choice of `take` positions below `items`.
#[derive(Clone, Debug)]
pub struct Pick {
    items: u128,
    take: usize,
    arrangement: Arrangement,
    size: u128,
    /// For a combination, `binomial(n, k)` at `n * take + k - 1`; empty if that would be large.
    binomials: Arc<[u128]>,
}

/// The number of ways to choose `k` of `n`, if it is under 2^128.
pub fn binomial(n: u128, k: usize) -> Option<u128> {
    let Some(rest) = n.checked_sub(k as u128) else { return Some(0) };
    (1..=rest.min(k as u128)).try_fold(1_u128, |ways, step| {
        // Dividing first keeps the product within the result.
        let factor = n - step + 1;
        (ways / step).checked_mul(factor)?.checked_add(ways % step * factor / step)
    })
}

impl Pick {
    /// A pick from at most 2^64 items. It has no choices if there are too few.
    pub fn new(items: u128, take: usize, arrangement: Arrangement) -> Result<Pick, TooLarge> {
        let arrangement = if take <= 1 { Arrangement::Repeating } else { arrangement };
        // With more slots than this, a product has passed 2^128 or will never change again.
        let mut factors = (0..take.min(MOST_SLOTS + 1) as u128).rev().map(|used| match arrangement {
            Arrangement::Permutation => items.saturating_sub(used),
            Arrangement::Combination | Arrangement::Repeating => items,
        });
        let size = match arrangement {
            Arrangement::Combination if items <= 1 << 64 => binomial(items, take),
            Arrangement::Combination | Arrangement::Permutation | Arrangement::Repeating => {
                factors.try_fold(1, u128::checked_mul)
            }
        };
        let size = size.ok_or(TooLarge::Candidates)?;
        if items > 1 << 64 {
            return Err(TooLarge::Items);
        }
        if take > MOST_SLOTS {
            return Err(TooLarge::Slots);
        }
        let tabulate = arrangement == Arrangement::Combination && items * take as u128 <= LARGEST_BINOMIAL_TABLE;
        let row = |n| (1..=take).map(move |k| binomial(n, k).unwrap_or(u128::MAX));
        let binomials = (0..if tabulate { items } else { 0 }).flat_map(row).collect();
        Ok(Pick { items, take, arrangement, size, binomials })
    }

    /// The number of items to choose from.
    pub fn items(&self) -> u128 {
        self.items
    }

    /// The number of slots.
    pub fn take(&self) -> usize {
        self.take
    }

    /// Which lists of positions are allowed.
    pub fn arrangement(&self) -> Arrangement {
        self.arrangement
    }

    /// The number of choices.
    pub fn size(&self) -> u128 {
        self.size
    }

    /// The least and the greatest position of a slot.
    pub fn extremes(&self, slot: usize) -> (u64, u64) {
        let rises = self.arrangement == Arrangement::Combination && self.size > 0;
        let (before, after) = if rises { (slot, self.take - 1 - slot) } else { (0, 0) };
        (before as u64, self.items.saturating_sub(1 + after as u128) as u64)
    }

    /// The ways to fill the slots of a combination from `slot` on with positions past `position`.
    fn ways_past(&self, position: u64, slot: usize) -> u128 {
        let n = self.items - 1 - u128::from(position);
        let k = self.take - slot;
        if self.binomials.is_empty() {
            binomial(n, k).unwrap_or(u128::MAX)
        } else {
            self.binomials[n as usize * self.take + k - 1]
        }
    }

    fn radix(&self, slot: usize) -> u128 {
        if self.arrangement == Arrangement::Permutation { self.items - slot as u128 } else { self.items }
    }

    /// The number of a choice.
    pub(crate) fn number(&self, positions: &[u64]) -> u128 {
        let slots = positions.iter().copied().enumerate();
        if self.arrangement == Arrangement::Combination {
            return self.size - 1 - slots.map(|(slot, position)| self.ways_past(position, slot)).sum::<u128>();
        }
        slots.fold(0, |number, (slot, position)| {
            let earlier = if self.arrangement == Arrangement::Permutation { &positions[..slot] } else { &[] };
            let digit = position - earlier.iter().filter(|&&used| used < position).count() as u64;
            number * self.radix(slot) + u128::from(digit)
        })
    }

    /// Writes the choice with this number to `positions`.
    pub(crate) fn unrank(&self, mut number: u128, positions: &mut [u64]) {
        if self.arrangement == Arrangement::Combination {
            return self.unrank_combination(self.size - 1 - number, positions);
        }
        for (slot, position) in positions.iter_mut().enumerate().rev() {
            *position = (number % self.radix(slot)) as u64;
            number /= self.radix(slot);
        }
        if self.arrangement == Arrangement::Permutation {
            // From the right, each Lehmer digit is put back among the later ones, which step over it.
            for slot in (0..positions.len()).rev() {
                let taken = positions[slot];
                for later in &mut positions[slot + 1..] {
                    *later += u64::from(*later >= taken);
                }
            }
        }
    }

    /// Each slot takes the least position that leaves no more choices past it than are still to be accounted for.
    fn unrank_combination(&self, mut later_choices: u128, positions: &mut [u64]) {
        for (slot, position) in positions.iter_mut().enumerate() {
            let (mut lo, mut hi) = self.extremes(slot);
            while lo < hi {
                let middle = lo.midpoint(hi);
                if self.ways_past(middle, slot) <= later_choices { hi = middle } else { lo = middle + 1 }
            }
            *position = lo;
            later_choices -= self.ways_past(lo, slot);
        }
    }

    /// Steps to the next choice. After the last it goes back to the first, and returns false.
    pub(crate) fn advance(&self, positions: &mut [u64]) -> bool {
        let raised = (0..self.take).rev().find_map(|slot| {
            let next = self.first_allowed(&positions[..slot], positions[slot].checked_add(1)?)?;
            Some((slot, next))
        });
        if let Some((slot, next)) = raised {
            positions[slot] = next;
        }
        for slot in raised.map_or(0, |(slot, _)| slot + 1)..self.take {
            positions[slot] = self.first_allowed(&positions[..slot], 0).expect("a valid prefix can be completed");
        }
        raised.is_some()
    }

    /// The least position from `least` on that can follow `earlier`.
    fn first_allowed(&self, earlier: &[u64], least: u64) -> Option<u64> {
        let mut allowed = least..=self.extremes(earlier.len()).1;
        match self.arrangement {
            Arrangement::Combination => {
                Some(least.max(earlier.last().map_or(0, |last| last + 1))).filter(|at| allowed.contains(at))
            }
            Arrangement::Permutation => allowed.find(|position| !earlier.contains(position)),
            Arrangement::Repeating => allowed.next(),
        }
    }
}
