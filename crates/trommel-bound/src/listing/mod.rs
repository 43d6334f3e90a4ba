//! Listing the candidates of a region that meet all the rows of its program, by meeting in the middle.
//!
//! A sweep tests a whole box, of which the rows leave a sliver: with six slots, the candidates whose losses add up to
//! less than the room are at most a 720th, and each narrow window leaves a hundredth of those. Here the slots are cut
//! into two [`halves`], and [`meeting`] finds the pairs that fit. That takes time by the square root of the box.

mod costs;
mod floors;
mod halves;
mod meeting;
mod sizes;

use std::ops::Range;

use trommel_space::{Arrangement, Domain, Region};

use crate::items::Items;
use crate::program::Program;
use crate::tape::Tape;
use costs::{Costs, cost};
use floors::Floors;
use halves::{Half, Offer};

/// A longer run of positions is split and not listed.
const LONGEST_RUN: u128 = 1 << 14;
/// A half may outgrow the estimate for both by this factor.
const SIZE_ERROR: f64 = 4.0;
/// Meeting may look at each choice this often. Under narrow windows it takes about 60.
const LOOKS_PER_CHOICE: usize = 600;
/// How much of the room is left after each cut, when only the best candidates are listed.
const ROOM_CUT: f64 = 0.8;
/// More cuts than this would leave only the candidates that tie for the best.
const MOST_CUTS: usize = 60;

/// An item, or a position of a run. Its gain in any row lies this far from that at one place to that at the next.
#[derive(Clone, Copy)]
struct Item {
    position: u32,
    place: usize,
    share: f64,
}

impl Item {
    #[inline]
    fn gain(self, values: &[f64]) -> f64 {
        if self.share == 0.0 {
            values[self.place]
        } else {
            values[self.place] + self.share * (values[self.place + 1] - values[self.place])
        }
    }
}

/// A row, as how far each item falls short of its slot's best, and how much of that a result can bear in all.
#[derive(Default)]
struct Losses {
    each: Vec<f64>,
    room: f64,
    /// How much less it can bear if the bar rises by one.
    aim: f64,
}

#[derive(Default)]
pub(crate) struct Lister {
    items: Vec<Item>,
    spans: Vec<Range<usize>>,
    /// Whether a slot's position must be above that of the slot before.
    rises: Vec<bool>,
    /// The rows together, by their multipliers.
    lowest: Losses,
    values: Vec<f64>,
}

impl Lister {
    /// Takes a region that has been narrowed by a program. It returns the partial choices that listing is expected to
    /// make, if it can be done.
    pub fn prepare(&mut self, tape: &Tape<'_>, items: &Items, program: &Program, region: &Region) -> Option<f64> {
        let is_listable = |domain: &Domain| match *domain {
            Domain::Run(_, last) => domain.length() <= LONGEST_RUN && u32::try_from(last).is_ok(),
            Domain::List(_) => true,
        };
        self.spans.clear();
        if !program.room.is_finite() || region.domains.len() < 2 || !region.domains.iter().all(is_listable) {
            return None;
        }
        self.items.clear();
        self.rises.clear();
        for (slot, domain) in region.domains.iter().enumerate() {
            let start = self.items.len();
            if let Domain::Run(first, last) = *domain {
                let place = items.spans[slot].start;
                let ends = &items.positions[place..];
                let share = |position: u64| (position - ends[0]) as f64 / (ends[1] - ends[0]).max(1) as f64;
                self.items.extend((first..=last).map(|it| Item { position: it as u32, place, share: share(it) }));
            } else {
                let item = |place: usize| Item { position: items.positions[place] as u32, place, share: 0.0 };
                self.items.extend(program.kept(items, slot).map(item));
            }
            self.spans.push(start..self.items.len());
            let (pick, slots) = tape.space.pick_of(slot);
            self.rises.push(pick.arrangement() == Arrangement::Combination && slots.start < slot);
        }
        self.lowest = self.losses(program, program.multipliers.iter().copied().enumerate());
        Some(self.best_cut(self.lowest.room).1)
    }

    /// Those of a weighted sum of rows.
    fn losses(&mut self, program: &Program, weights: impl Iterator<Item = (usize, f64)>) -> Losses {
        let mut losses = Losses::default();
        self.values.clear();
        self.values.resize(program.handicaps.len(), 0.0);
        for (row, weight) in weights.filter(|&(_, weight)| weight > 0.0) {
            crate::vectors::add_scaled(&mut self.values, weight, program.values(row));
            losses.room += weight * program.rows[row].constant;
            losses.aim += weight * f64::from(program.rows[row].is_aim);
        }
        losses.each.extend(self.items.iter().map(|item| item.gain(&self.values)));
        for span in &self.spans {
            let (_, most) = crate::vectors::ends(&losses.each[span.clone()]);
            losses.each[span.clone()].iter_mut().for_each(|gain| *gain = most - *gain);
            losses.room += most;
        }
        losses
    }

    fn best_cut(&self, room: f64) -> (usize, f64) {
        sizes::best_cut(self.spans.iter().map(|span| &self.lowest.each[span.clone()]), room)
    }

    /// As [`Bound::list`](crate::Bound::list), for the region that was last prepared.
    pub fn list(&mut self, program: &Program, most_size: f64, visit: &mut dyn FnMut(&[u32]) -> bool) -> bool {
        if self.spans.is_empty() {
            return false;
        }
        let cuts = if self.lowest.aim > 0.0 { MOST_CUTS } else { 0 };
        let rooms = std::iter::successors(Some(self.lowest.room), |room| Some(room * ROOM_CUT)).take(1 + cuts);
        let Some((room, (cut, size))) = rooms.map(|room| (room, self.best_cut(room))).find(|(_, it)| it.1 <= most_size)
        else {
            return false;
        };
        let raise = self.lowest.room - room;
        // The aims differ little, so one mixture of them does for all, and spares lanes.
        let (aims, limits): (Vec<_>, Vec<_>) = (0..program.rows.len()).partition(|&row| program.rows[row].is_aim);
        let mut rows: Vec<_> = limits.into_iter().map(|row| self.losses(program, [(row, 1.0)].into_iter())).collect();
        rows.push(self.losses(program, aims.into_iter().map(|row| (row, program.multipliers[row]))));
        // A row that all candidates meet is of no use, and those that most of them break come first.
        let worst =
            |row: &Losses| self.spans.iter().map(|span| crate::vectors::ends(&row.each[span.clone()]).1).sum::<f64>();
        let room_of = |row: &Losses| row.room - raise * row.aim;
        rows.retain(|row| worst(row) > room_of(row));
        rows.sort_by_cached_key(|row| (room_of(row) / worst(row)).max(0.0).to_bits());
        let rows: Vec<_> = [&self.lowest].into_iter().chain(&rows).map(|row| (&row.each[..], room_of(row))).collect();
        let most = (SIZE_ERROR * size) as usize;
        // Seven rows fill a vector of AVX2, or half a line of the cache.
        let is_complete = if rows.len() < 8 {
            self.meet::<8>(&rows, cut, most, visit)
        } else {
            self.meet::<16>(&rows, cut, most, visit)
        };
        is_complete && raise == 0.0
    }

    /// As [`Offer::items`].
    fn costs<const LANES: usize>(&self, rows: &[(&[f64], f64)], slot: usize) -> Vec<Costs<LANES>> {
        let costs = |place: usize| {
            let mut costs = [0; LANES];
            for (lane, &(losses, room)) in costs.iter_mut().zip(rows) {
                *lane = cost(losses[place], room);
            }
            costs[LANES - 1] = self.items[place].position.cast_signed();
            costs
        };
        let mut places: Vec<_> = self.spans[slot].clone().filter(|&place| rows[0].0[place] <= rows[0].1).collect();
        places.sort_unstable_by_key(|&place| rows[0].0[place].to_bits());
        places.into_iter().map(costs).collect()
    }

    fn meet<const LANES: usize>(
        &self,
        rows: &[(&[f64], f64)],
        cut: usize,
        most: usize,
        visit: &mut dyn FnMut(&[u32]) -> bool,
    ) -> bool {
        let slots = self.spans.len();
        let items: Vec<_> = (0..slots).map(|slot| self.costs::<LANES>(rows, slot)).collect();
        let grow = |floors: &mut Floors<LANES>, items: &Vec<_>| {
            Some(std::mem::replace(floors, floors::with_slot(floors, items)))
        };
        let before: Vec<_> = items.iter().scan(Floors::NONE, grow).collect();
        let after: Vec<_> = items.iter().rev().scan(Floors::NONE, grow).collect();
        // Each half grows from its own end toward the cut, as its size was estimated.
        let forward = |slot: usize| Offer {
            items: &items[slot],
            rises: self.rises[slot].then_some(true),
            rest: &after[slots - 1 - slot],
        };
        let falls = |slot: usize| (self.rises.get(slot + 1) == Some(&true)).then_some(false);
        let backward = |slot: usize| Offer { items: &items[slot], rises: falls(slot), rest: &before[slot] };
        let Some(mut first) = Half::of((0..cut).map(forward), most) else { return false };
        let Some(mut second) = Half::of((cut..slots).rev().map(backward), most) else { return false };
        let mut choices = [std::mem::take(&mut first.choices), std::mem::take(&mut second.choices)];
        let effort = LOOKS_PER_CHOICE * (choices[0].len() + choices[1].len());
        let mut positions = Vec::with_capacity(slots);
        meeting::meet(choices.each_mut().map(|half| &mut half[..]), effort, &mut |[a, b]| {
            positions.clear();
            positions.extend(first.positions(a));
            positions.reverse();
            positions.extend(second.positions(b));
            self.rises[cut] && positions[cut - 1] >= positions[cut] || visit(&positions)
        })
    }
}
