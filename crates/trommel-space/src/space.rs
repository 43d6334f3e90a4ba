//! The product of picks.

use std::ops::Range;

use trommel_ir::Type;

use crate::{Arrangement, Pick};

/// The most slots in a space.
pub const MOST_SLOTS: usize = 256;

/// A neighbour's position lies at most this far from the candidate's. That is any row of an inventory.
const NEIGHBOURS_REACH: u64 = 2048;

/// Why a space is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TooLarge {
    /// Its candidates cannot be numbered.
    #[error("the space has 2^128 candidates or more, too many to number")]
    Candidates,
    /// A source is too long.
    #[error("a pick can choose from at most 2^64 items")]
    Items,
    /// It has more than [`MOST_SLOTS`] slots.
    #[error("a model can pick at most {MOST_SLOTS} items in all")]
    Slots,
}

/// A place for one picked item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The pick that it belongs to.
    pub pick: usize,
    /// Its least position.
    pub least: u64,
    /// Its greatest position.
    pub greatest: u64,
    /// The type of its position in the IR.
    pub ty: Type,
}

/// All candidates: one choice from each pick, with the first pick as the most significant digit.
#[derive(Clone, Debug)]
pub struct Space {
    picks: Vec<(Pick, Range<usize>)>,
    slots: Vec<Slot>,
    size: u128,
}

impl Default for Space {
    fn default() -> Self {
        Space { picks: Vec::new(), slots: Vec::new(), size: 1 }
    }
}

impl Space {
    /// Adds a last pick, and returns its slots.
    pub fn push(&mut self, pick: Pick) -> Result<Range<usize>, TooLarge> {
        let slots = self.slots.len()..self.slots.len() + pick.take();
        let size = self.size.checked_mul(pick.size()).ok_or(TooLarge::Candidates)?;
        if slots.end > MOST_SLOTS {
            return Err(TooLarge::Slots);
        }
        let ty = if pick.items() <= 1 << 32 { Type::U32 } else { Type::U64 };
        let slot = |(least, greatest)| Slot { pick: self.picks.len(), least, greatest, ty };
        self.slots.extend((0..pick.take()).map(|place| slot(pick.extremes(place))));
        self.picks.push((pick, slots.clone()));
        self.size = size;
        Ok(slots)
    }

    /// The number of candidates.
    pub fn size(&self) -> u128 {
        self.size
    }

    /// Each pick, with its slots.
    pub fn picks(&self) -> &[(Pick, Range<usize>)] {
        &self.picks
    }

    /// The slots of all picks.
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// The pick that a slot belongs to, and all its slots.
    pub fn pick_of(&self, slot: usize) -> &(Pick, Range<usize>) {
        &self.picks[self.slots[slot].pick]
    }

    /// The number of a candidate.
    pub fn number(&self, positions: &[u64]) -> u128 {
        self.picks.iter().fold(0, |number, (pick, slots)| number * pick.size() + pick.number(&positions[slots.clone()]))
    }

    /// The candidate with this number, which must be below the size.
    pub fn positions(&self, mut number: u128) -> Vec<u64> {
        let mut positions = vec![0; self.slots.len()];
        for (pick, slots) in self.picks.iter().rev() {
            pick.unrank(number % pick.size(), &mut positions[slots.clone()]);
            number /= pick.size();
        }
        positions
    }

    /// Visits the positions of candidates that differ from one in a single item.
    pub fn for_each_neighbour(&self, number: u128, mut visit: impl FnMut(&[u64])) {
        let positions = self.positions(number);
        let mut varied = positions.clone();
        for (slot, &own) in positions.iter().enumerate() {
            let (pick, slots) = self.pick_of(slot);
            let is_free = |position: &u64| match pick.arrangement() {
                Arrangement::Repeating => *position != own,
                Arrangement::Combination | Arrangement::Permutation => !positions[slots.clone()].contains(position),
            };
            let last = own.saturating_add(NEIGHBOURS_REACH).min((pick.items() - 1) as u64);
            for position in (own.saturating_sub(NEIGHBOURS_REACH)..=last).filter(is_free) {
                varied.copy_from_slice(&positions);
                varied[slot] = position;
                if pick.arrangement() == Arrangement::Combination {
                    varied[slots.clone()].sort_unstable();
                }
                visit(&varied);
            }
        }
    }

    /// Steps to the next candidate. After the last it goes back to the first, and returns false.
    pub fn advance(&self, positions: &mut [u64]) -> bool {
        self.picks.iter().rev().any(|(pick, slots)| pick.advance(&mut positions[slots.clone()]))
    }
}
