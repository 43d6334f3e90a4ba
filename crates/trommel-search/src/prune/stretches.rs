//! Pruning in the order of numbers. Slabs are split until each is settled or too short to be worth bounding.

use std::ops::Range;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use trommel_space::Problem;

use super::bounder::{Bounder, Hurdle, Verdict};
use super::region::Region;
use super::rule::Rule;

use crate::plan::Slab;
use crate::ranking::Bar;
use crate::sweep::Task;

/// A slab is split while sweeping it would take longer than some number of bounds. That number falls to the first of
/// these while bounds save more than they cost, and else rises to the second.
const CAUTION: Range<f64> = 16.0..16384.0;
/// The slabs that each thread bounds at a time, while bounds pay.
const WAVE: usize = 32;
const ATTEMPTS: usize = 4;

/// What becomes of a stretch of candidates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Dropped,
    /// They are all results, and are counted without a visit.
    Counted,
    Swept,
}

struct Piece {
    /// The number after its last candidate.
    end: u128,
    /// Its fate, or the slab that has yet to be bounded.
    state: Result<Fate, Slab>,
}

pub(crate) struct Stretches<'a> {
    rule: Rule<'a>,
    counts: bool,
    end: u128,
    /// The rest of the range, the first piece last.
    pieces: Vec<Piece>,
    /// The shortest slab that is ever split.
    shortest: u128,
    caution: f64,
    /// The time that one bound takes, as all threads work.
    seconds_each: f64,
    /// Since the last review: the time spent, the slabs bounded and the candidates settled.
    spent: Duration,
    bounded: usize,
    settled: f64,
}

impl<'a> Stretches<'a> {
    pub fn new(problem: &'a Problem, task: &Task, shortest: u128) -> Self {
        let rule = Rule::new(problem, task.is_ranked);
        let mut stretches = Stretches {
            seconds_each: 1e-7 * rule.steps.len() as f64,
            rule,
            counts: task.only_counts,
            end: task.numbers.end,
            pieces: Vec::new(),
            shortest,
            caution: 4.0 * CAUTION.start,
            spent: Duration::ZERO,
            bounded: 0,
            settled: 0.0,
        };
        stretches.restart(task.numbers.start);
        stretches
    }

    /// Goes back to this number.
    pub fn restart(&mut self, start: u128) {
        self.pieces = pieces(start, Slab::covering(self.rule.space, start..self.end));
        self.pieces.reverse();
    }

    /// The end and the fate of the stretch that holds `number`, if bounding a few more slabs is enough to tell.
    /// Numbers must rise from call to call. `rate` is that of the sweep, in candidates a second.
    pub fn fate_of(&mut self, number: u128, bar: Option<Bar>, rate: f64) -> Option<(u128, Fate)> {
        while self.pieces.pop_if(|piece| piece.end <= number).is_some() {}
        if self.pieces.last()?.state.is_err() {
            self.bound_some(bar, rate);
        }
        let fate = *self.pieces.last()?.state.as_ref().ok()?;
        let alike = self.pieces.iter().rev().take_while(|piece| piece.state.as_ref().is_ok_and(|&own| own == fate));
        alike.last().map(|piece| (piece.end, fate))
    }

    fn bound_some(&mut self, bar: Option<Bar>, rate: f64) {
        let (began, pays) = (Instant::now(), self.caution < 4.0 * CAUTION.start);
        let longest_leaf = ((rate * self.seconds_each * self.caution) as u128).max(self.shortest);
        let count = if pays { WAVE * rayon::current_num_threads() } else { 1 };
        let wave: Vec<_> = self.pieces.drain(self.pieces.len().saturating_sub(count)..).rev().collect();
        let hurdle = bar.map(|bar| (bar.score, self.rule.space.positions(bar.number)));
        let bounded = wave.iter().filter(|piece| piece.state.is_err()).count();
        let refine = |bounder: &mut Bounder<'_>, piece| self.refine(bounder, piece, hurdle.as_ref(), longest_leaf);
        let refined: Vec<_> =
            wave.into_par_iter().with_min_len(8).map_init(|| Bounder::new(&self.rule), refine).collect();
        for (settled, parts) in refined.into_iter().rev() {
            self.settled += settled as f64;
            self.pieces.extend(parts.into_iter().rev());
        }
        (self.spent, self.bounded) = (self.spent + began.elapsed(), self.bounded + bounded);
        if self.bounded >= 64 * count.isqrt() {
            let spent = std::mem::take(&mut self.spent).as_secs_f64();
            // What bounds can settle, a sift often skips cheaply too, so they must pay twice over.
            let has_paid = std::mem::take(&mut self.settled) / rate > 2.0 * spent;
            self.caution = (self.caution * if has_paid { 0.5 } else { 4.0 }).clamp(CAUTION.start, CAUTION.end);
            self.seconds_each = spent / std::mem::take(&mut self.bounded) as f64;
        }
    }

    /// The candidates of a piece that need no sweep, and the pieces that replace it.
    fn refine(
        &self,
        bounder: &mut Bounder<'_>,
        piece: Piece,
        hurdle: Option<&Hurdle>,
        longest_leaf: u128,
    ) -> (u128, Vec<Piece>) {
        let Err(slab) = piece.state else { return (0, vec![piece]) };
        let mut region = Region::around(&self.rule, &slab);
        let listed = region.listed();
        let fate = match bounder.tighten(&mut region, hurdle, ATTEMPTS) {
            Verdict::Empty => Fate::Dropped,
            // What is whole may be only the part of the slab that is left after narrowing.
            Verdict::Whole if region.listed() == listed => {
                if self.counts {
                    Fate::Counted
                } else {
                    Fate::Swept
                }
            }
            _ if slab.length > longest_leaf => {
                return (0, pieces(piece.end - slab.length, slab.parts(self.rule.space)));
            }
            _ => Fate::Swept,
        };
        (if fate == Fate::Swept { 0 } else { slab.length }, vec![Piece { end: piece.end, state: Ok(fate) }])
    }
}

/// The pieces for slabs that follow one another from `start`.
fn pieces(mut start: u128, slabs: Vec<Slab>) -> Vec<Piece> {
    let piece = |slab: Slab| {
        start += slab.length;
        Piece { end: start, state: Err(slab) }
    };
    slabs.into_iter().map(piece).collect()
}
