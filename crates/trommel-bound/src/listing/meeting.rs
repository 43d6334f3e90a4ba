//! Finding the pairs of two halves' choices whose costs fit the budget together, by divide and conquer.
//!
//! Each side loses the choices that do not fit beside the other's least costs. One side is then partitioned by the row
//! that rejects most pairs, as in quicksort, and each part meets the other side again. Under a narrow window both sides
//! thus halve at each level, which is a sort and a merge in effect, and it works for several windows at once.

use std::ops::Range;

use super::costs::{BUDGET, Costs, is_above, lanewise, left_by, sum};
use crate::vectors::for_each_unit;

/// Trying every pair costs no more than another level while there are at most this many for each choice.
const PAIRS_PER_CHOICE: usize = 8;
/// The pairs by which a row is chosen.
const SAMPLES: usize = 16;

/// Some choices of one half, with the least and the greatest cost in each row.
#[derive(Clone)]
struct Side<const LANES: usize> {
    places: Range<usize>,
    least: Costs<LANES>,
    greatest: Costs<LANES>,
}

impl<const LANES: usize> Side<LANES> {
    #[inline(always)]
    fn of(choices: &[Costs<LANES>], places: Range<usize>) -> Self {
        let mut side = Side { places: places.clone(), least: [i32::MAX; LANES], greatest: [0; LANES] };
        for choice in &choices[places] {
            side.least = lanewise(&side.least, choice, i32::min);
            side.greatest = lanewise(&side.greatest, choice, i32::max);
        }
        side
    }

    /// Moves the choices that meet a test to the front, and returns the place of the first other.
    #[inline(always)]
    fn partition(&self, choices: &mut [Costs<LANES>], test: impl Fn(&Costs<LANES>) -> bool) -> usize {
        let own = &mut choices[self.places.clone()];
        let mut front = 0;
        // Swapping every time is faster than a branch that cannot be foretold.
        for place in 0..own.len() {
            let choice = own[place];
            own[place] = std::mem::replace(&mut own[front], choice);
            front += usize::from(test(&choice));
        }
        self.places.start + front
    }

    /// Without the choices that cannot fit beside another side.
    #[inline(always)]
    fn beside(self, choices: &mut [Costs<LANES>], other: &Side<LANES>) -> Self {
        let limits = left_by(&other.least);
        if !is_above(&self.greatest, &limits) {
            return self;
        }
        let end = self.partition(choices, |choice| !is_above(choice, &limits));
        Side::of(choices, self.places.start..end)
    }
}

/// The row that rejects most of some pairs, among those that can reject any.
#[inline(always)]
fn strictest<const LANES: usize>(halves: [&[Costs<LANES>]; 2], worst: &Costs<LANES>) -> Option<usize> {
    let mut rejections = [0; LANES];
    for sample in 0..SAMPLES {
        // Seven and the number of samples have no common factor, so the second half is visited in another order.
        let pair = [sample, sample * 7 % SAMPLES];
        let costs =
            sum(&halves[0][pair[0] * halves[0].len() / SAMPLES], &halves[1][pair[1] * halves[1].len() / SAMPLES]);
        rejections = lanewise(&rejections, &costs, |count, cost| count + i32::from(cost > BUDGET));
    }
    (0..LANES - 1).filter(|&row| worst[row] > BUDGET).max_by_key(|&row| rejections[row])
}

for_each_unit! {
    /// Visits the last lanes of each pair that fits, and says whether it came to the end. It gives up when `visit`
    /// returns false, or when it has looked at choices and pairs `effort` times.
    pub(super) fn meet<const LANES: usize>(
        halves: [&mut [Costs<LANES>]; 2],
        mut effort: usize,
        visit: &mut dyn FnMut([u32; 2]) -> bool,
    ) -> bool {
        let mut pending = vec![([0, 1].map(|half| Side::of(halves[half], 0..halves[half].len())), 0)];
        while let Some((mut sides, changed)) = pending.pop() {
            let mut spent = 0;
            for half in [1 - changed, changed] {
                if !sides[1 - half].places.is_empty() {
                    spent += sides[half].places.len();
                    sides[half] = sides[half].clone().beside(halves[half], &sides[1 - half]);
                }
            }
            let own = [0, 1].map(|half| &halves[half][sides[half].places.clone()]);
            let pairs = own[0].len() * own[1].len();
            let is_few = pairs <= PAIRS_PER_CHOICE * (own[0].len() + own[1].len());
            let row = if is_few { None } else { strictest(own, &sum(&sides[0].greatest, &sides[1].greatest)) };
            let spread = |half: usize, row: usize| sides[half].greatest[row] - sides[half].least[row];
            if let Some(row) = row.filter(|&row| spread(0, row).max(spread(1, row)) > 0) {
                let half = usize::from(spread(1, row) > spread(0, row));
                let middle = sides[half].least[row] + spread(half, row) / 2;
                let cut = sides[half].partition(halves[half], |choice| choice[row] <= middle);
                // The cheaper part is met first, since it has the better results.
                for places in [cut..sides[half].places.end, sides[half].places.start..cut] {
                    let mut parts = sides.clone();
                    parts[half] = Side::of(halves[half], places);
                    pending.push((parts, half));
                }
            } else {
                spent += pairs;
                let short = usize::from(own[1].len() < own[0].len());
                for choice in own[short] {
                    let limits = left_by(choice);
                    for other in own[1 - short].iter().filter(|other| !is_above(other, &limits)) {
                        let mut pair = [other[LANES - 1].cast_unsigned(); 2];
                        pair[short] = choice[LANES - 1].cast_unsigned();
                        if !visit(pair) {
                            return false;
                        }
                    }
                }
            }
            let Some(left) = effort.checked_sub(spent) else { return false };
            effort = left;
        }
        true
    }
}
