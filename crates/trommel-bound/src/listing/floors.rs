//! The least that some slots cost in each row, given what they may cost in the first.
//!
//! Most partial choices have used up most of the first row's room. That leaves the other slots only their few best items,
//! whose costs in the other rows are then known well enough to drop most such choices as they are made.

use super::costs::{BUDGET, Costs, lanewise, left_by, sum};
use crate::vectors::for_each_unit;

/// The steps in which the first row's room is counted. The work goes by their square.
const STEPS: usize = 32;

#[inline(always)]
fn step_of(cost: i32) -> usize {
    (cost.cast_unsigned() / (BUDGET.cast_unsigned() / STEPS as u32)) as usize
}

/// For each step, the least costs of the choices that reach no further.
#[derive(Clone)]
pub(super) struct Floors<const LANES: usize>([Costs<LANES>; STEPS + 1]);

impl<const LANES: usize> Floors<LANES> {
    /// Those of no slots.
    pub const NONE: Self = Floors([[0; LANES]; STEPS + 1]);
    const UNREACHABLE: Self = Floors([[BUDGET + 1; LANES]; STEPS + 1]);

    /// The most that a choice of the other slots can cost, if it costs this much in the first row.
    #[inline(always)]
    pub fn limits(&self, first_cost: i32) -> Costs<LANES> {
        left_by(&self.0[step_of(BUDGET - first_cost)])
    }
}

for_each_unit! {
    /// The floors with one more slot, none of whose items exceeds the first row's room.
    pub(super) fn with_slot<const LANES: usize>(floors: &Floors<LANES>, items: &[Costs<LANES>]) -> Floors<LANES> {
        let mut own = Floors::UNREACHABLE.0;
        for item in items {
            own[step_of(item[0])] = lanewise(&own[step_of(item[0])], item, i32::min);
        }
        let mut both = Floors::UNREACHABLE;
        for (step, own) in own.iter().enumerate().filter(|(_, own)| own[0] <= BUDGET) {
            for (both, others) in both.0[step..].iter_mut().zip(&floors.0) {
                *both = lanewise(both, &sum(own, others), i32::min);
            }
        }
        both
    }
}
