//! Pruning in the order of numbers. Runs of prefixes are split until each is settled or too short to be worth bounding.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;
use trommel_bound::{Bound, Cutoff, Outlook, Subproblem, Tape};
use trommel_clock::Instant;
use trommel_space::{Bar, PrefixRun, Problem, Region};

use crate::task::Task;

/// A run is split while sweeping it would take longer than some number of bounds. That number falls to the first of
/// these while bounds save more than they cost, and else rises to the second.
const CAUTION: Range<f64> = 16.0..16384.0;
/// Where it starts. Below this, bounds have proved that they pay.
const FIRST_CAUTION: f64 = 4.0 * CAUTION.start;
/// It rises faster than it falls, since bounds that do not pay are a loss, and those that are not tried only a chance missed.
const CAUTION_AFTER_GAIN: f64 = 0.5;
const CAUTION_AFTER_LOSS: f64 = 4.0;
/// The runs that each thread bounds at a time while bounds pay, and the fewest that are worth handing to a thread.
const RUNS_PER_THREAD: usize = 32;
const LEAST_SHARE: usize = 8;
/// The bounds from which it is judged whether they pay, when they are made one at a time.
const BOUNDS_PER_REVIEW: usize = 64;
/// The linear bounds for a run. It has no warm start, and so gets one more than a node of the tree.
const ATTEMPTS: usize = 4;
/// What a bound is guessed to take for each step of the rule, until some have been timed.
const SECONDS_PER_STEP: f64 = 1e-7;

/// What becomes of a stretch of candidates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Dropped,
    /// They are all results, and are counted without a visit.
    Counted,
    Swept,
}

/// As [`Task::open`], but only those that meet some run.
type OpenRegions = Option<Arc<[Arc<Region>]>>;

enum State {
    Unbounded(PrefixRun, OpenRegions),
    Decided(Fate),
}

struct Stretch {
    /// The number after its last candidate.
    end: u128,
    state: State,
}

impl Stretch {
    fn fate(&self) -> Option<Fate> {
        if let State::Decided(fate) = self.state { Some(fate) } else { None }
    }
}

/// What bounds have cost and saved since it was last judged whether they pay.
#[derive(Default)]
struct Account {
    spent: Duration,
    bounded: usize,
    settled: f64,
}

pub(super) struct Stretches<'a> {
    tape: Tape<'a>,
    open: OpenRegions,
    counts: bool,
    end: u128,
    /// The rest of the range, the first stretch last.
    stretches: Vec<Stretch>,
    /// The shortest run that is ever split.
    shortest: u128,
    caution: f64,
    /// The time that one bound takes, as all threads work.
    seconds_each: f64,
    account: Account,
}

impl<'a> Stretches<'a> {
    pub fn new(problem: &'a Problem, task: &Task, shortest: u128) -> Self {
        let tape = task.tape(problem);
        let mut stretches = Stretches {
            seconds_each: SECONDS_PER_STEP * tape.length() as f64,
            tape,
            open: task.open.clone().map(Arc::from),
            counts: task.demand.only_counts,
            end: task.numbers.end,
            stretches: Vec::new(),
            shortest,
            caution: FIRST_CAUTION,
            account: Account::default(),
        };
        stretches.restart(task.numbers.start);
        stretches
    }

    /// Goes back to this number.
    pub fn restart(&mut self, start: u128) {
        self.stretches = unbounded(start, PrefixRun::covering(self.tape.space, start..self.end), &self.open);
        self.stretches.reverse();
    }

    /// The end and the fate of the stretch that holds `number`, if bounding a few more runs is enough to tell.
    /// Numbers must rise from call to call. `rate` is that of the sweep, in candidates a second.
    pub fn fate_of(&mut self, number: u128, bar: Option<Bar>, rate: f64) -> Option<(u128, Fate)> {
        while self.stretches.pop_if(|stretch| stretch.end <= number).is_some() {}
        if self.stretches.last()?.fate().is_none() {
            self.bound_some(bar, rate);
        }
        let fate = self.stretches.last()?.fate()?;
        let alike = self.stretches.iter().rev().take_while(|stretch| stretch.fate() == Some(fate));
        alike.last().map(|stretch| (stretch.end, fate))
    }

    fn bound_some(&mut self, bar: Option<Bar>, rate: f64) {
        let began = Instant::now();
        let longest_leaf = ((rate * self.seconds_each * self.caution) as u128).max(self.shortest);
        let count = if self.caution < FIRST_CAUTION { RUNS_PER_THREAD * rayon::current_num_threads() } else { 1 };
        let first: Vec<_> = self.stretches.drain(self.stretches.len().saturating_sub(count)..).rev().collect();
        let cutoff = bar.map(|bar| Cutoff::new(self.tape.space, bar));
        self.account.bounded += first.iter().filter(|stretch| stretch.fate().is_none()).count();
        let refined: Vec<_> = first
            .into_par_iter()
            .with_min_len(LEAST_SHARE)
            .map_init(|| self.tape.bound(), |bound, stretch| self.refine(bound, stretch, cutoff.as_ref(), longest_leaf))
            .collect();
        for (settled, parts) in refined.into_iter().rev() {
            self.account.settled += settled as f64;
            self.stretches.extend(parts.into_iter().rev());
        }
        self.account.spent += began.elapsed();
        if self.account.bounded >= BOUNDS_PER_REVIEW * count.isqrt() {
            self.review(rate);
        }
    }

    fn review(&mut self, rate: f64) {
        let Account { spent, bounded, settled } = std::mem::take(&mut self.account);
        // What bounds can settle, a sift often skips cheaply too, so they must pay twice over.
        let has_paid = settled / rate > 2.0 * spent.as_secs_f64();
        let change = if has_paid { CAUTION_AFTER_GAIN } else { CAUTION_AFTER_LOSS };
        self.caution = (self.caution * change).clamp(CAUTION.start, CAUTION.end);
        self.seconds_each = spent.as_secs_f64() / bounded as f64;
    }

    /// The candidates of a stretch that need no sweep, and the stretches that replace it.
    fn refine(
        &self,
        bound: &mut impl Bound,
        stretch: Stretch,
        cutoff: Option<&Cutoff>,
        longest_leaf: u128,
    ) -> (u128, Vec<Stretch>) {
        let State::Unbounded(run, open) = stretch.state else { return (0, vec![stretch]) };
        let open: OpenRegions =
            open.map(|regions| regions.iter().filter(|region| region.meets(&run)).cloned().collect());
        let space = self.tape.space;
        let mut subproblem = Subproblem::new(Region::around(space, &self.tape.is_listed, &run));
        let whole = subproblem.region.clone();
        let is_settled = open.as_ref().is_some_and(|regions| regions.is_empty());
        let outlook = if is_settled { Outlook::Empty } else { bound.tighten(&mut subproblem, cutoff, ATTEMPTS) };
        // What is whole may be only the part of the run that is left after narrowing.
        let is_whole = outlook == Outlook::Whole && subproblem.region == whole;
        let (settled, fate) = if outlook == Outlook::Empty {
            (run.length, Fate::Dropped)
        } else if is_whole && self.counts {
            (run.length, Fate::Counted)
        } else if is_whole || run.length <= longest_leaf {
            (0, Fate::Swept)
        } else {
            return (0, unbounded(stretch.end - run.length, run.parts(space), &open));
        };
        (settled, vec![Stretch { end: stretch.end, state: State::Decided(fate) }])
    }
}

/// The stretches for runs that follow one another from `start`.
fn unbounded(mut start: u128, runs: Vec<PrefixRun>, open: &OpenRegions) -> Vec<Stretch> {
    let stretch = |run: PrefixRun| {
        start += run.length;
        Stretch { end: start, state: State::Unbounded(run, open.clone()) }
    };
    runs.into_iter().map(stretch).collect()
}
