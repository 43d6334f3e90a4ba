//! The strategies that go by prefixes, as challengers of the *incumbent*: the tree, or a sweep.
//!
//! Merging runs beside it, for a share of the time that depends on which is expected to end first, and wins by ending.
//! Backtracking is tried out now and then on a sample, and takes over if that shows it to be faster.

use std::sync::Arc;
use std::time::{Duration, Instant};

use trommel_cpu::Width;
use trommel_prefix::{Chain, Merged};
use trommel_space::Problem;

use super::Progress;
use crate::collector::Collector;
use crate::strategy::{Backtrack, Merging};
use crate::task::Task;
use crate::{Error, Options};

/// What reading and compiling a chain takes for each slot, and for each operation at each slot.
const SECONDS_PER_SLOT: f64 = 2e-4;
const SECONDS_PER_OPERATION: f64 = 3e-7;
/// That is done once it is at most this share of the incumbent's time. A rule that takes longer than the next figure
/// has no chain, since the search could not be stopped meanwhile.
const READING_SHARE: f64 = 0.05;
const LONGEST_READING_SECONDS: f64 = 0.5;
/// The time that merging gets for each second of the incumbent's: when it is expected to end later, when sooner but
/// against a forecast that is often far too high, and at most.
const BEHIND: f64 = 0.03;
const DOUBTFULLY_AHEAD: f64 = 1.0;
const FAR_AHEAD: f64 = 50.0;
/// A tree that ranks mostly ends within this time, however it seems to stall, so until then merging counts as behind.
const TREES_GRACE: Duration = Duration::from_millis(250);
/// Backtracking is tried out again when the incumbent has had this many times as long, with a sample that is as much
/// larger, between these sizes.
const RETRIAL: u32 = 3;
const SAMPLES: std::ops::Range<usize> = 32..2048;
/// It must be expected to take at most this share of what the incumbent has left. The incumbent first gets the second share
/// of that time, or the third if it is a tree, since its pruning may yet set in.
const CLEARLY_FASTER: f64 = 0.5;
const SWEEPS_CHANCE: f64 = 0.05;
const TREES_CHANCE: f64 = 0.3;
/// The weight that the incumbent's earlier steps keep in its rate, from step to step.
const RECENCY: f64 = 0.7;

/// What is to take the next step.
pub(super) enum Turn {
    Incumbent,
    /// Merging has taken it.
    Taken,
    /// Merging has counted so many results since this progress.
    Counted(Progress, u128),
    /// Only these candidates can matter. Their numbers rise.
    Among(Vec<u128>),
    /// Backtracking, from now on.
    Backtracking(Arc<Chain>),
}

/// How the search stands.
pub(super) struct Standing<'a> {
    pub problem: &'a Problem,
    pub options: &'a Options,
    /// The candidates that are not settled in order, and the progress up to them.
    pub rest: Task,
    pub settled: Progress,
    /// The candidates that the incumbent has left, and whether it is a tree.
    pub left: u128,
    pub is_tree: bool,
}

#[derive(Default)]
pub(super) struct Challenge {
    /// The seconds that reading the chain takes, once they are known, and the chain once it is read.
    reading: Option<f64>,
    chain: Option<Arc<Chain>>,
    /// With the progress at which it began.
    merging: Option<(Merging, Progress)>,
    /// The seconds that merging is owed, and those that it gets for each of the incumbent's.
    credit: f64,
    ratio: f64,
    /// The seconds that backtracking would take, its sample, and the incumbent's time at which it is tried again.
    backtracking: Option<(f64, usize, Duration)>,
    has_taken_over: bool,
    /// The incumbent's time, and its recent seconds and candidates.
    spent: Duration,
    recent: (f64, f64),
}

impl Challenge {
    /// One in which nothing will be tried.
    pub fn none() -> Challenge {
        Challenge { reading: Some(f64::INFINITY), ..Challenge::default() }
    }

    /// Takes note of a step of the incumbent.
    pub fn after_step(&mut self, took: Duration, covered: u128) {
        self.spent += took;
        self.credit += self.ratio * took.as_secs_f64();
        self.recent = (RECENCY * self.recent.0 + took.as_secs_f64(), RECENCY * self.recent.1 + covered as f64);
    }

    /// How long the incumbent's next step should be at most. Its first are short, to show its rate soon.
    pub fn step_limit(&self) -> Duration {
        self.spent.max(Duration::from_millis(2))
    }

    /// While merging is expected to end first: the share of its work that is done.
    pub fn lead(&self) -> Option<f64> {
        self.merging.as_ref().filter(|_| self.ratio > DOUBTFULLY_AHEAD).map(|(merging, _)| merging.share_done())
    }

    /// Drops what depends on the progress so far.
    pub fn rewind(&mut self) {
        self.merging = None;
    }

    /// The seconds that the incumbent has left, at its recent rate.
    fn seconds_left(&self, standing: &Standing<'_>) -> f64 {
        if self.recent.0 == 0.0 { 0.0 } else { standing.left as f64 / self.recent.1 * self.recent.0 }
    }

    fn read(&mut self, standing: &Standing<'_>) {
        let Standing { problem, options, rest, .. } = standing;
        let seconds = |problem: &Problem| {
            let each =
                SECONDS_PER_SLOT + SECONDS_PER_OPERATION * problem.graph.operation_count(&problem.roots()) as f64;
            Some(each * problem.space.slots().len() as f64).filter(|&seconds| seconds <= LONGEST_READING_SECONDS)
        };
        let reading = *self.reading.get_or_insert_with(|| {
            let rule = Chain::suits(problem).then(|| &rest.rule_for_bounds(problem).problem);
            rule.filter(|rule| Chain::suits(rule)).and_then(seconds).unwrap_or(f64::INFINITY)
        });
        let is_doubtful = standing.is_tree && rest.demand.is_ranked;
        let horizon = self.spent.as_secs_f64() + if is_doubtful { 0.0 } else { self.seconds_left(standing) };
        let is_forced = rest.tuning.always_backtracks || rest.tuning.always_merges;
        if reading.is_infinite() || reading > READING_SHARE * horizon && !is_forced {
            return;
        }
        let rule = &rest.rule_for_bounds(problem).problem;
        let chain = Arc::new(Chain::new(rule, rest.demand.is_ranked, options.width.unwrap_or(Width::widest())));
        // A key that runs a loop is not in the rule.
        let may_merge = rule.distinct.is_some() == problem.distinct.is_some();
        if may_merge && (rest.tuning.always_merges || !is_forced) {
            let merging = Merging::new(&chain, rest, problem.distinct.is_some(), || options.memory());
            self.merging = merging.map(|merging| (merging, standing.settled));
        }
        self.chain = Some(chain);
    }

    /// Decides whose turn it is, and takes it if it is merging's.
    pub fn turn(&mut self, standing: &Standing<'_>, collector: &mut dyn Collector) -> Result<Turn, Error> {
        if self.chain.is_none() {
            self.read(standing);
        }
        let Some(chain) = self.chain.clone() else { return Ok(Turn::Incumbent) };
        if let Some(turn) = self.merge(standing, collector)? {
            return Ok(turn);
        }
        let takes_over = !self.has_taken_over && self.is_backtracking_faster(&chain, standing, collector)?;
        if !takes_over {
            return Ok(Turn::Incumbent);
        }
        (self.has_taken_over, self.recent) = (true, (0.0, 0.0));
        Ok(Turn::Backtracking(chain))
    }

    fn merge(&mut self, standing: &Standing<'_>, collector: &mut dyn Collector) -> Result<Option<Turn>, Error> {
        let left = self.seconds_left(standing);
        let Some((merging, start)) = &mut self.merging else { return Ok(None) };
        let is_doubtful = standing.is_tree && standing.rest.demand.is_ranked;
        let lead = left / merging.seconds_left();
        self.ratio = match lead {
            _ if lead < 1.0 || lead.is_nan() || is_doubtful && self.spent < TREES_GRACE => BEHIND,
            _ if is_doubtful => DOUBTFULLY_AHEAD,
            _ => lead.min(FAR_AHEAD),
        };
        // What was earned at one ratio is not spent at a far lower one.
        let most = self.ratio * self.spent.as_secs_f64();
        self.credit = if standing.rest.tuning.always_merges { 1.0 } else { self.credit.min(most) };
        if self.credit <= 0.0 {
            return Ok(None);
        }
        let (began, start) = (Instant::now(), *start);
        let merged = merging.advance(collector, Duration::from_secs_f64(self.credit))?;
        self.credit -= began.elapsed().as_secs_f64();
        self.merging.take_if(|_| merged.is_some());
        Ok(Some(match merged {
            Some(Merged::Count(count)) => Turn::Counted(start, count),
            Some(Merged::Among(numbers)) => Turn::Among(numbers),
            Some(Merged::TooMany) | None => Turn::Taken,
        }))
    }

    fn is_backtracking_faster(
        &mut self,
        chain: &Arc<Chain>,
        standing: &Standing<'_>,
        collector: &mut dyn Collector,
    ) -> Result<bool, Error> {
        if standing.rest.tuning.always_backtracks {
            return Ok(true);
        }
        let seconds = match self.backtracking {
            Some((seconds, _, due)) if self.spent < due => seconds,
            earlier => {
                let sample = earlier.map_or(SAMPLES.start, |(_, sample, _)| SAMPLES.end.min(sample * RETRIAL as usize));
                let began = Instant::now();
                let seconds =
                    Backtrack::new(standing.problem, &standing.rest, chain.clone()).try_out(sample, collector)?;
                let due = (self.spent * RETRIAL).max(began.elapsed().div_f64(READING_SHARE));
                self.backtracking = Some((seconds, sample, due));
                seconds
            }
        };
        let chance = if standing.is_tree { TREES_CHANCE } else { SWEEPS_CHANCE };
        Ok(seconds < CLEARLY_FASTER * self.seconds_left(standing) && self.spent.as_secs_f64() >= chance * seconds)
    }
}
