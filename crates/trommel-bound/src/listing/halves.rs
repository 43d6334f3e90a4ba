//! The partial choices of some slots that break no row, whatever the other slots choose.

use super::costs::{BUDGET, Costs, is_above, sum};
use super::floors::Floors;
use crate::vectors::for_each_unit;

/// What one slot offers.
pub(super) struct Offer<'a, const LANES: usize> {
    /// By rising cost in the first row, with the position in the last lane.
    pub items: &'a [Costs<LANES>],
    /// If its position must lie on one side of that of the slot before it in the half: whether above.
    pub rises: Option<bool>,
    /// Those of the slots after it in the half, and of the other half.
    pub rest: &'a Floors<LANES>,
}

pub(super) struct Half<const LANES: usize> {
    /// The last lane of each is its place in the last of the levels.
    pub choices: Vec<Costs<LANES>>,
    /// For each slot and each choice up to it: the place of the choice before it, and its position.
    levels: Vec<Vec<(u32, u32)>>,
}

impl<const LANES: usize> Half<LANES> {
    /// There is none if it would have more than so many choices.
    pub fn of<'a>(offers: impl Iterator<Item = Offer<'a, LANES>>, most: usize) -> Option<Self> {
        let mut half = Half { choices: vec![[0; LANES]], levels: Vec::new() };
        for offer in offers {
            let (choices, level) = extended(&half.choices, half.levels.last().map_or(&[], |it| it), &offer, most)?;
            half.choices = choices;
            half.levels.push(level);
        }
        Some(half)
    }

    /// The positions of a choice, from the last slot that was offered to the first.
    pub fn positions(&self, mut place: u32) -> impl Iterator<Item = u32> {
        self.levels.iter().rev().map(move |level| {
            let position;
            (place, position) = level[place as usize];
            position
        })
    }
}

type Level<const LANES: usize> = (Vec<Costs<LANES>>, Vec<(u32, u32)>);

for_each_unit! {
    fn extended<const LANES: usize>(choices: &[Costs<LANES>], last: &[(u32, u32)], offer: &Offer<'_, LANES>, most: usize) -> Option<Level<LANES>> {
        let mut longer = Vec::new();
        let mut level = Vec::new();
        for (place, choice) in choices.iter().enumerate() {
            for item in offer.items.iter().take_while(|item| choice[0] + item[0] <= BUDGET) {
                let position = item[LANES - 1].cast_unsigned();
                let is_in_order = |rises: bool| if rises { position > last[place].1 } else { position < last[place].1 };
                let mut both = sum(choice, item);
                if !is_above(&both, &offer.rest.limits(both[0])) && offer.rises.is_none_or(is_in_order) {
                    both[LANES - 1] = level.len() as i32;
                    longer.push(both);
                    level.push((place as u32, position));
                }
            }
            if level.len() > most {
                return None;
            }
        }
        Some((longer, level))
    }
}
