//! The greatest weighted sum of features over a region, and what each listed item costs against it.
//!
//! A linear bound is a sum over the slots, so each slot takes its best item. An item's *loss* is its reduced cost: the
//! bound falls by that much if the item is taken. Dropping each item whose loss is more than the room between the bound
//! and the bar is reduced-cost fixing.

use trommel_space::{Arrangement, Domain, Region};

use crate::tape::Tape;

/// The positions of a run that are kept are widened by this factor, which is far more than their rounding error.
const REACH_MARGIN: f64 = 1.000001;

#[derive(Default)]
pub(crate) struct Assignment {
    /// For each item of each list, how far the best sum with it falls short of the best of all.
    pub losses: Vec<Vec<f64>>,
    /// The position of each slot in the best.
    pub best: Vec<u64>,
    /// The weight of each slot's position itself.
    slopes: Vec<f64>,
}

impl Assignment {
    /// The greatest sum, for these weights of steps. Slots of a permutation are taken to be independent.
    pub fn solve(&mut self, tape: &Tape<'_>, region: &Region, weights: &[f64]) -> f64 {
        let slots = region.domains.len();
        self.losses.resize(slots, Vec::new());
        self.best.resize(slots, 0);
        self.slopes.clear();
        self.slopes.resize(slots, 0.0);
        for (gains, domain) in self.losses.iter_mut().zip(&region.domains) {
            gains.clear();
            gains.resize(domain.listed().len(), 0.0);
        }
        for feature in tape.features.iter().filter(|feature| weights[feature.step] != 0.0) {
            let weight = weights[feature.step];
            let items = self.losses[feature.slot].iter_mut().zip(region.domains[feature.slot].listed());
            if feature.values.is_empty() {
                self.slopes[feature.slot] = weight;
                for (gain, &position) in items {
                    *gain += weight * f64::from(position);
                }
            } else {
                for (gain, &position) in items {
                    *gain += weight * feature.values[position as usize];
                }
            }
        }
        let mut total = 0.0;
        for (pick, slots) in tape.space.picks() {
            if pick.arrangement() == Arrangement::Combination && tape.is_listed[slots.start] {
                rising_gains(&region.domains[slots.clone()], &mut self.losses[slots.clone()]);
                // The gains of each slot are those of whole choices, so they are not added up.
                let greatest = slots.clone().map(|slot| self.settle(slot, &region.domains[slot]));
                total += greatest.fold(f64::NEG_INFINITY, f64::max);
            } else {
                total += slots.clone().map(|slot| self.settle(slot, &region.domains[slot])).sum::<f64>();
            }
        }
        total
    }

    /// Turns the gains of a slot into losses, and returns the greatest.
    fn settle(&mut self, slot: usize, domain: &Domain) -> f64 {
        let mut most = f64::NEG_INFINITY;
        self.best[slot] = if self.slopes[slot] > 0.0 { domain.ends().1 } else { domain.ends().0 };
        if let Domain::Run(..) = domain {
            return self.slopes[slot] * self.best[slot] as f64;
        }
        for (&gain, &position) in self.losses[slot].iter().zip(domain.listed()) {
            if gain > most {
                most = gain;
                self.best[slot] = position.into();
            }
        }
        for gain in &mut self.losses[slot] {
            *gain = most - *gain;
        }
        most
    }

    /// Drops the positions that lose more than `room`. It returns false if that leaves a slot with none.
    pub fn narrow(&mut self, region: &mut Region, room: f64) -> bool {
        for ((domain, losses), &slope) in region.domains.iter_mut().zip(&mut self.losses).zip(&self.slopes) {
            match domain {
                Domain::List(positions) => {
                    let mut each = losses.iter();
                    positions.retain(|_| each.next().is_some_and(|&loss| loss <= room));
                    losses.retain(|&loss| loss <= room);
                }
                Domain::Run(first, last) => {
                    let reach = (room / slope.abs() * REACH_MARGIN + 1.0).min(u64::MAX as f64) as u64;
                    if slope > 0.0 {
                        *first = last.saturating_sub(reach).max(*first)
                    } else {
                        *last = first.saturating_add(reach).min(*last)
                    }
                }
            }
        }
        region.domains.iter().all(|domain| domain.length() > 0)
    }
}

/// Replaces the gain of each item by that of the best rising choice of one item from each list that has it.
///
/// This is dynamic programming along a chain. A backward pass finds the best way to go on after each item, a forward
/// pass the best way to reach it, and their sum is the best choice through it.
fn rising_gains(lists: &[Domain], gains: &mut [Vec<f64>]) {
    let mut after = vec![vec![0.0; gains[gains.len() - 1].len()]];
    for slot in (0..lists.len() - 1).rev() {
        let totals = gains[slot + 1].iter().zip(&after[after.len() - 1]).map(|(gain, rest)| gain + rest);
        let mut later = lists[slot + 1].listed().iter().zip(totals).rev().peekable();
        let mut best = f64::NEG_INFINITY;
        let mut row = vec![0.0; gains[slot].len()];
        for (rest, position) in row.iter_mut().zip(lists[slot].listed()).rev() {
            while let Some((_, total)) = later.next_if(|(next, _)| *next > position) {
                best = best.max(total);
            }
            *rest = best;
        }
        after.push(row);
    }
    for slot in 1..lists.len() {
        let (done, rest) = gains.split_at_mut(slot);
        let mut earlier = lists[slot - 1].listed().iter().zip(&done[slot - 1]).peekable();
        let mut best = f64::NEG_INFINITY;
        for (gain, position) in rest[0].iter_mut().zip(lists[slot].listed()) {
            while let Some((_, &total)) = earlier.next_if(|(before, _)| *before < position) {
                best = best.max(total);
            }
            *gain += best;
        }
    }
    for (gains, after) in gains.iter_mut().zip(after.iter().rev()) {
        for (gain, rest) in gains.iter_mut().zip(after) {
            *gain += rest;
        }
    }
}
