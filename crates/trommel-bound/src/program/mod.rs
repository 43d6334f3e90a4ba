//! The linear program of a region: rows that each give every item a gain, and whose sums are at least zero for every
//! result that matters. Some rows are *aims*, which bound how far the score can pass the bar.
//!
//! A weighted sum of rows is a row too, and its greatest value is that of each slot's best item: a *corner*. An item
//! that falls short of its slot's best by more than that value is in no result, which is reduced-cost fixing. Each row is
//! first used alone in this way. The weights that give the lowest bound are then solved for, by column generation.

mod chains;
mod master;

use std::ops::Range;

use trommel_space::{Arrangement, Domain, Region};

use crate::intervals::Contradiction;
use crate::items::Items;
use crate::relaxation::Relaxation;
use crate::tape::Tape;
use crate::vectors;
use master::Master;

/// The positions of a run that are kept are widened by this factor, which is far more than their rounding error.
const REACH_MARGIN: f64 = 1.000001;
/// The multipliers are good enough once the bound can fall by no more than this share of itself...
const CLOSE_SHARE: f64 = 0.03;
/// ...or this share of an aim's span, for a bound that lies far above the bar.
const CLOSE_SPAN: f64 = 1e-3;
/// The most corners that are looked for, for each row. Two or three are usual.
const MOST_CORNERS: usize = 6;

#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub constant: f64,
    pub is_aim: bool,
}

#[derive(Default)]
pub(crate) struct Program {
    pub rows: Vec<Row>,
    /// The gain of each item, row after row.
    values: Vec<f64>,
    /// Zero for an item, or minus infinity once it has been struck out.
    pub handicaps: Vec<f64>,
    /// The slots that choose together: each alone, or all those of a listed combination.
    groups: Vec<Range<usize>>,
    /// What is left of each slot that is a run.
    runs: Vec<Option<(u64, u64)>>,
    /// The weight of each row in the lowest bound so far, and that bound.
    pub multipliers: Vec<f64>,
    pub room: f64,
    /// For the weights that were last tried: the gain of each item, what chains reach, and each slot's best item.
    pub gains: Vec<f64>,
    reached: Vec<f64>,
    pub best: Vec<usize>,
    /// The items of each corner so far.
    corners: Vec<usize>,
    master: Master,
    weights: Vec<f64>,
}

impl Program {
    pub fn new(tape: &Tape<'_>) -> Program {
        let mut groups = Vec::new();
        for (pick, slots) in tape.space.picks() {
            if pick.arrangement() == Arrangement::Combination && tape.is_listed[slots.start] {
                groups.push(slots.clone());
            } else {
                // The slots of a permutation are taken to be independent.
                groups.extend(slots.clone().map(|slot| slot..slot + 1));
            }
        }
        Program { groups, best: vec![0; tape.space.slots().len()], ..Program::default() }
    }

    /// Starts with no rows, on the items of a region.
    pub fn start(&mut self, items: &Items, region: &Region) {
        self.rows.clear();
        self.values.clear();
        self.corners.clear();
        self.multipliers.clear();
        self.room = f64::INFINITY;
        for numbers in [&mut self.handicaps, &mut self.gains, &mut self.reached] {
            numbers.clear();
            numbers.resize(items.positions.len(), 0.0);
        }
        self.runs.clear();
        self.runs.extend(region.domains.iter().map(|it| if let Domain::Run(..) = it { Some(it.ends()) } else { None }));
    }

    /// Adds a relaxation as a row, and says whether it could.
    pub fn add(&mut self, items: &Items, relaxation: &Relaxation, is_aim: bool) -> bool {
        if !relaxation.constant.is_finite() {
            return false;
        }
        let start = self.values.len();
        self.values.resize(start + items.positions.len(), 0.0);
        let constant = relaxation.constant + items.weigh(&relaxation.weights, &mut self.values[start..]);
        self.rows.push(Row { constant, is_aim });
        self.multipliers.push(0.0);
        true
    }

    pub fn values(&self, row: usize) -> &[f64] {
        &self.values[row * self.handicaps.len()..][..self.handicaps.len()]
    }

    /// Finds the best corner for the weights, and returns its value.
    fn price(&mut self, items: &Items) -> f64 {
        self.gains.copy_from_slice(&self.handicaps);
        let mut total = 0.0;
        for ((row, values), &weight) in self.rows.iter().zip(self.values.chunks(self.gains.len())).zip(&self.weights) {
            if weight > 0.0 {
                total += weight * row.constant;
                vectors::add_scaled(&mut self.gains, weight, values);
            }
        }
        for slots in &self.groups {
            let spans = &items.spans[slots.clone()];
            if let [span] = spans {
                self.best[slots.start] = span.start + vectors::best(&self.gains[span.clone()]);
                total += self.gains[self.best[slots.start]];
            } else {
                chains::reach(&items.positions, spans, &self.gains, &mut self.reached, &mut self.best[slots.clone()]);
                total += self.reached[self.best[slots.end - 1]];
            }
        }
        total
    }

    /// Strikes out the items that fall short by more than `room`, just after pricing, and says how many.
    fn strike_out(&mut self, items: &Items, room: f64) -> usize {
        let mut struck = 0;
        for slots in &self.groups {
            let spans = &items.spans[slots.clone()];
            let all = spans[0].start..spans[spans.len() - 1].end;
            if let Some((first, last)) = &mut self.runs[slots.start] {
                let ends = &items.positions[all.clone()];
                let rise = self.gains[all.start + 1] - self.gains[all.start];
                // The cast holds at the ends of the type, and makes a NaN zero.
                let reach = if rise.abs() > room {
                    (room / rise.abs() * (ends[1] - ends[0]) as f64 * REACH_MARGIN + 1.0) as u64
                } else {
                    u64::MAX
                };
                if rise > 0.0 {
                    *first = ends[1].saturating_sub(reach).max(*first);
                } else {
                    *last = ends[0].saturating_add(reach).min(*last);
                }
                continue;
            }
            if spans.len() > 1 {
                chains::through(&items.positions, spans, &mut self.gains, &mut self.reached);
            }
            let least = self.gains[self.best[slots.end - 1]] - room;
            struck += vectors::strike_out(&mut self.handicaps[all.clone()], &self.gains[all], least);
        }
        struck
    }

    /// Bounds by the weights, and says what that comes to and how many items it strikes out.
    fn try_weights(&mut self, items: &Items) -> Result<(f64, usize), Contradiction> {
        let room = self.price(items);
        if room < 0.0 {
            return Err(Contradiction);
        }
        self.corners.extend(&self.best);
        Ok((room, if room.is_finite() { self.strike_out(items, room) } else { 0 }))
    }

    /// Narrows by each row alone, until none strikes out another item.
    pub fn propagate(&mut self, items: &Items) -> Result<(), Contradiction> {
        let rows = self.rows.len();
        let mut unchecked = rows;
        for row in (0..rows).cycle() {
            if unchecked == 0 {
                break;
            }
            self.weights.clear();
            self.weights.extend((0..rows).map(|other| f64::from(other == row)));
            let (_, struck) = self.try_weights(items)?;
            unchecked = if struck > 0 { rows - 1 } else { unchecked - 1 };
        }
        // Only the last corner of each row is of use to the master.
        self.corners.drain(..self.corners.len() - rows * self.best.len());
        Ok(())
    }

    /// Gives the master the corners from this one on.
    fn add_corners(&mut self, first: usize) {
        for corner in self.corners.chunks(self.best.len()).skip(first) {
            let rows = self.rows.iter().zip(self.values.chunks(self.gains.len()));
            self.master
                .add(rows.map(|(row, values)| corner.iter().map(|&item| values[item]).sum::<f64>() + row.constant));
        }
    }

    /// Lowers the bound as far as the rows allow, and narrows by it. They must have been propagated. Without an aim,
    /// it finds the mixture of rows that is hardest to meet.
    pub fn solve(&mut self, items: &Items) -> Result<(), Contradiction> {
        let has_aim = self.rows.iter().any(|row| row.is_aim);
        let is_aim = |row: &Row| row.is_aim || !has_aim;
        self.master.start(self.rows.iter().map(is_aim));
        self.add_corners(0);
        for _ in 0..MOST_CORNERS * self.rows.len() {
            let reached = self.master.solve();
            if self.room - reached <= CLOSE_SPAN.min(CLOSE_SHARE * self.room) {
                break;
            }
            let multipliers = self.master.multipliers();
            let total: f64 = self.rows.iter().zip(multipliers).filter(|(row, _)| is_aim(row)).map(|it| it.1).sum();
            // It is 1, unless the master has been led astray by rounding.
            if !(0.5..2.0).contains(&total) {
                break;
            }
            self.weights.clear();
            self.weights.extend(multipliers.iter().map(|multiplier| multiplier / total));
            let (room, _) = self.try_weights(items)?;
            if room < self.room {
                self.room = room;
                self.multipliers.clone_from(&self.weights);
            }
            self.add_corners(self.corners.len() / self.best.len() - 1);
        }
        Ok(())
    }

    /// The best mixture of corners, if solving has found a bound: the items of each, and its share.
    pub fn mixture(&self) -> Vec<(&[usize], f64)> {
        if !self.room.is_finite() {
            return Vec::new();
        }
        let slots = self.best.len();
        let used = self.master.mixture().filter(|&(_, share)| share > 0.0);
        used.map(|(corner, share)| (&self.corners[corner * slots..][..slots], share)).collect()
    }

    /// Leaves the gains and the best items of the lowest bound. An item of a combination has the gain of the best
    /// choice with it.
    pub fn price_lowest(&mut self, items: &Items) {
        self.weights.clone_from(&self.multipliers);
        self.price(items);
        for slots in self.groups.iter().filter(|slots| slots.len() > 1) {
            chains::through(&items.positions, &items.spans[slots.clone()], &mut self.gains, &mut self.reached);
        }
    }

    /// The places of the items of a slot that have not been struck out.
    pub fn kept(&self, items: &Items, slot: usize) -> impl Iterator<Item = usize> + Clone {
        items.spans[slot].clone().filter(|&item| self.handicaps[item] == 0.0)
    }

    /// Drops from the region what has been struck out.
    pub fn narrow(&self, items: &Items, region: &mut Region) -> Result<(), Contradiction> {
        for (slot, domain) in region.domains.iter_mut().enumerate() {
            match (self.runs[slot], &mut *domain) {
                (Some((first, last)), _) if first > last => return Err(Contradiction),
                (Some((first, last)), _) => *domain = Domain::Run(first, last),
                (None, Domain::List(positions)) => {
                    let mut handicaps = self.handicaps[items.spans[slot].clone()].iter();
                    positions.retain(|_| handicaps.next() == Some(&0.0));
                }
                (None, Domain::Run(..)) => unreachable!("each run has its ends"),
            }
        }
        if region.is_empty() { Err(Contradiction) } else { Ok(()) }
    }
}
