//! Boxes: a run of digits on each axis of a layout. They are data, so one compiled sweep takes any of them.

use std::cmp::Ordering;
use std::ops::Range;

use trommel_space::{Arrangement, PrefixRun, Space, binomial};

use super::{Axis, Digit, Layout};

/// A step of a staircase grows until it has this many outer choices, even if that wastes cells. Fewer would leave a
/// workgroup's threads idle.
const ENOUGH_OUTER: u128 = 2048;
/// Otherwise a step ends where only this share of its inner choices can still follow. A greater share wastes fewer
/// cells, and takes more boxes.
const STEP_SHARE: f64 = 0.9;

/// Every pair of an outer and an inner choice, for runs of digits.
#[derive(Clone, Debug)]
pub(crate) struct SearchBox {
    /// The numbers of choices.
    pub outer: u128,
    pub inner: u128,
    /// The words of each axis. They are valid if both numbers are below 2^31.
    pub words: Vec<u32>,
}

/// The digits of one axis.
#[derive(Clone, Debug)]
struct Run {
    count: u128,
    first: u128,
    /// For each slot of a subset, its degree and its base. The slot's position is its base plus the greatest `c` for
    /// which `binomial(c, degree)` fits the rank, or the base alone at degree 0.
    degrees: Vec<(usize, u128)>,
}

impl Run {
    fn of(digits: Range<u128>) -> Run {
        Run { count: digits.end - digits.start, first: digits.start, degrees: Vec::new() }
    }
}

/// The part of a combination that varies: the slots from `slot` on, of which the first is in `run`.
#[derive(Clone)]
struct Free {
    slot: usize,
    run: Range<u128>,
}

struct Cutter<'a> {
    space: &'a Space,
    layout: &'a Layout,
    prefixes: &'a PrefixRun,
}

/// Boxes that hold each candidate of a run of prefixes once.
pub(crate) fn boxes(space: &Space, layout: &Layout, prefixes: &PrefixRun) -> Vec<SearchBox> {
    let cutter = Cutter { space, layout, prefixes };
    let axes = || layout.outer.iter().chain(&layout.inner);
    let mut runs: Vec<_> = axes().map(|axis| cutter.run(axis)).collect();
    let at_cut = layout.outer.len().saturating_sub(1);
    let is_divided = layout.divided_pick(space).is_some_and(|(pick, _)| pick.arrangement() == Arrangement::Combination);
    let pairs = match layout.low_digits {
        Some(length) => split(&runs[at_cut], length.into()),
        None if is_divided && cutter.free(layout.cut).slot < layout.cut => cutter.staircase(&runs[..at_cut]),
        None => return vec![assemble(layout, &runs)],
    };
    // The two axes that meet at the cut depend on each other, so they take several boxes.
    let each = |(outer, inner)| {
        runs[at_cut] = outer;
        runs[at_cut + 1] = inner;
        assemble(layout, &runs)
    };
    pairs.into_iter().map(each).collect()
}

/// The box of a listed layout whose slots have these places among the lists.
pub(crate) fn listed_box(layout: &Layout, places: impl Iterator<Item = Range<u128>>) -> SearchBox {
    assemble(layout, &places.map(Run::of).collect::<Vec<_>>())
}

fn cells(runs: &[Run]) -> u128 {
    runs.iter().fold(1, |cells, run| cells.saturating_mul(run.count))
}

fn assemble(layout: &Layout, runs: &[Run]) -> SearchBox {
    let entry = |narrow: u128, wide: u128| [narrow as u32, wide as u32, (wide >> 32) as u32];
    let mut words = Vec::with_capacity(layout.axis_words());
    for run in runs {
        words.extend(entry(run.count, run.first));
        words.extend(run.degrees.iter().flat_map(|&(degree, base)| entry(degree as u128, base)));
    }
    let (outer, inner) = runs.split_at(layout.outer.len());
    SearchBox { outer: cells(outer), inner: cells(inner), words }
}

/// The high and the low digits for some positions of the split slot: whole runs, then what is left.
fn split(positions: &Run, length: u128) -> Vec<(Run, Run)> {
    let (whole, left) = (positions.count / length, positions.count % length);
    let parts = [(positions.first, whole, length), (positions.first + whole * length, 1, left)];
    let parts = parts.into_iter().filter(|&(_, high, low)| high * low > 0);
    parts.map(|(first, high, low)| (Run::of(first..first + high), Run::of(0..low))).collect()
}

fn choose(n: u128, k: usize) -> u128 {
    binomial(n, k).unwrap_or(u128::MAX)
}

impl Cutter<'_> {
    /// One past the greatest position of a slot.
    fn end(&self, slot: usize) -> u128 {
        u128::from(self.space.slots()[slot].greatest) + 1
    }

    fn run(&self, axis: &Axis) -> Run {
        let slot = axis.slots.start;
        let position = u128::from(self.prefixes.positions[slot]);
        let positions = match slot.cmp(&self.prefixes.slot) {
            Ordering::Less => position..position + 1,
            Ordering::Equal => self.prefixes.varying(),
            Ordering::Greater => 0..self.end(slot),
        };
        match axis.digit {
            Digit::Position | Digit::High | Digit::Low => Run::of(positions),
            Digit::Lehmer => {
                let digit = |position| self.prefixes.lehmer_digit(self.space, slot, position);
                Run::of(digit(positions.start)..digit(positions.end))
            }
            Digit::Subset => {
                let free = self.free(slot);
                if free.slot < slot {
                    // This is the inner part of a divided combination, which the staircase fills in.
                    Run::of(0..0)
                } else {
                    self.subset(&axis.slots, &free, self.lasts(&axis.slots, &free))
                }
            }
        }
    }

    /// What varies in the combination that has this slot.
    fn free(&self, slot: usize) -> Free {
        let slots = &self.space.pick_of(slot).1;
        if self.prefixes.slot < slots.start {
            return Free { slot: slots.start, run: 0..self.end(slots.start) };
        }
        let slot = self.prefixes.slot.min(slots.end - 1);
        let position = u128::from(self.prefixes.positions[slot]);
        let run = if slot == self.prefixes.slot { self.prefixes.varying() } else { position..position + 1 };
        if run.end == position + 1 && slot + 1 < slots.end {
            return Free { slot: slot + 1, run: run.end..self.end(slot + 1) };
        }
        Free { slot, run }
    }

    /// The positions of the last of these slots.
    fn lasts(&self, slots: &Range<usize>, free: &Free) -> Range<u128> {
        let last = slots.end - 1;
        if last == free.slot {
            free.run.clone()
        } else {
            free.run.start + last.saturating_sub(free.slot) as u128..self.end(last)
        }
    }

    /// The subsets of these slots that end at one of `lasts`. In colexicographic order their ranks are consecutive,
    /// because the first `binomial(n, k)` subsets are those of the first `n` items.
    fn subset(&self, slots: &Range<usize>, free: &Free, lasts: Range<u128>) -> Run {
        let size = slots.end.saturating_sub(free.slot);
        let base = if size == 1 { lasts.start } else { free.run.start };
        let ranks = if size == 0 { 0..1 } else { choose(lasts.start - base, size)..choose(lasts.end - base, size) };
        let degree = |slot: usize| {
            if slot < free.slot { (0, self.prefixes.positions[slot].into()) } else { (slot + 1 - free.slot, base) }
        };
        Run { degrees: slots.clone().map(degree).collect(), ..Run::of(ranks) }
    }

    /// The two parts of a divided combination, as a staircase of boxes over a triangle.
    ///
    /// The later the outer part ends, the fewer inner parts can follow. So the ends are grouped into steps, each with
    /// the inner parts that can follow its first. The cells that overhang the triangle fail the layout's constraint.
    fn staircase(&self, other_outer: &[Run]) -> Vec<(Run, Run)> {
        let (outer, inner) = (&self.layout.outer[other_outer.len()].slots, &self.layout.inner[0].slots);
        let free = self.free(outer.start);
        let mut steps = Vec::new();
        let Range { mut start, end } = self.lasts(outer, &free);
        while start < end {
            // The inner choices go about as the positions left, to the power of the inner slots.
            let left = (self.end(outer.end - 1) - start) as f64;
            let dropped_share = 1.0 - STEP_SHARE.powf(1.0 / inner.len() as f64);
            let mut width = ((left * dropped_share) as u128).max(1);
            let step = |width: u128| self.subset(outer, &free, start..end.min(start + width));
            while start + width < end && step(width).count.saturating_mul(cells(other_outer)) < ENOUGH_OUTER {
                width *= 2;
            }
            let rest = Free { slot: inner.start, run: start + 1..self.end(inner.start) };
            steps.push((step(width), self.subset(inner, &rest, self.lasts(inner, &rest))));
            start += width;
        }
        steps
    }
}
