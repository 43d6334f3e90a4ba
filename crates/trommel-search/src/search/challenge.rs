//! The strategies that go by prefixes, as challengers of the *incumbent*: the tree, or a sweep.
//!
//! Merging runs beside it, for a share of the time that depends on which is expected to end first, and wins by ending.
//! Backtracking is tried out now and then on a sample, and takes over if that shows it to be faster.

use std::sync::Arc;
use std::time::Duration;

use trommel_clock::Instant;
use trommel_cpu::Width;
use trommel_prefix::{Chain, Merged, Purpose};
use trommel_space::Problem;

use super::Progress;
use super::incumbent::Incumbent;
use crate::collector::Collector;
use crate::strategy::{Backtrack, Merging, Prospect};
use crate::task::{Demand, Task};
use crate::{Error, Options, Tuning};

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
/// One that counts shares its time evenly, until it has had the inverse of this of what merging still needs.
const TRUSTED_LEAD: f64 = 30.0;
/// Each trial of backtracking has a sample that is this many times as large as the last, between these sizes.
const RETRIAL: u32 = 3;
const SAMPLES: std::ops::Range<usize> = 32..2048;
/// The next may take this share of the time so far. It may take the second while backtracking seems faster and to take
/// under a minute, or while merging leads and so gains by a better bar.
const TRIALS_SHARE: f64 = 0.025;
const EAGER_SHARE: f64 = 0.3;
const WITHIN_REACH_SECONDS: f64 = 60.0;
/// It must be expected to take at most this share of what the incumbent has left. The incumbent first gets the second share
/// of that time, or the third if it is a tree, since its pruning may yet set in.
const CLEARLY_FASTER: f64 = 0.5;
const SWEEPS_CHANCE: f64 = 0.05;
const TREES_CHANCE: f64 = 0.2;
/// A sweep gets no such chance if backtracking starts this many times faster.
const FAR_FASTER: f64 = 10.0;
/// Bounds may settle what backtracking cannot, and a sample may show it far too fast. So what it has replaced comes back
/// whenever that has had this many times as long, until its own time has doubled.
const RETURN: u32 = 30;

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
    /// A sweep again, or a tree, in place of that.
    Sweeping,
    Branching,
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
    /// The seconds that a sweep of those would take at best.
    pub shortest_sweep: f64,
}

/// What the trials of backtracking have shown.
#[derive(Clone, Copy, Debug)]
struct Trials {
    prospect: Prospect,
    /// The size of the last sample, and what the next trial is expected to take.
    sample: usize,
    next: Duration,
}

#[derive(Default)]
pub(super) struct Challenge {
    /// The seconds that reading the chain takes, once they are known, and the chain once it is read.
    reading: Option<f64>,
    chain: Option<Arc<Chain>>,
    /// With the progress at which it began.
    merging: Option<(Merging, Progress)>,
    /// The seconds that merging gets for each of the incumbent's.
    ratio: f64,
    trials: Option<Trials>,
    pub incumbent: Incumbent,
    has_taken_over: bool,
    /// Whether what was last replaced was a tree, the time that it had, and the incumbent's time until which the next stays.
    was_tree: bool,
    had: Duration,
    stays_until: Duration,
    /// Those since the chain was read.
    turns: u64,
}

/// About how long it takes to make and compile a task's chain, if it can have one.
pub(super) fn seconds_to_read(problem: &Problem, task: &Task) -> Option<f64> {
    let may_have = cfg!(feature = "cpu") && task.prunes && Chain::suits(&problem.space);
    let rule = may_have.then(|| &task.rule_for_bounds(problem).problem)?;
    let each = SECONDS_PER_SLOT + SECONDS_PER_OPERATION * rule.graph.operation_count(&rule.roots()) as f64;
    let seconds = each * rule.space.slots().len() as f64;
    // If a loop may run out of turns, every candidate must be tried.
    (seconds <= LONGEST_READING_SECONDS && rule.graph.is(rule.stuck, false)).then_some(seconds)
}

pub(super) fn chain(problem: &Problem, task: &Task, width: Width) -> Chain {
    let purpose = match task.demand {
        Demand { is_ranked: true, .. } => Purpose::Best,
        Demand { only_counts: true, .. } => Purpose::Count,
        _ => Purpose::First,
    };
    Chain::new(&task.rule_for_bounds(problem).problem, purpose, width)
}

impl Challenge {
    /// One in a search that took so long to start. That counts as the incumbent's time.
    pub fn after(spent: Duration) -> Challenge {
        Challenge { incumbent: Incumbent::after(spent), ..Challenge::default() }
    }

    /// One in which nothing will be tried.
    pub fn none() -> Challenge {
        Challenge { reading: Some(f64::INFINITY), ..Challenge::default() }
    }

    /// While merging is expected to end first: the share of its work that is done.
    pub fn lead(&self) -> Option<f64> {
        self.merging.as_ref().filter(|_| self.ratio > DOUBTFULLY_AHEAD).map(|(merging, _)| merging.share_done())
    }

    pub fn is_merging(&self) -> bool {
        self.merging.is_some()
    }

    /// Drops what depends on the progress so far.
    pub fn rewind(&mut self) {
        self.merging = None;
    }

    /// The seconds that the incumbent has left, at its recent rate or else at best.
    fn seconds_left(&self, standing: &Standing<'_>) -> f64 {
        self.incumbent.seconds_for(standing.left).unwrap_or(standing.shortest_sweep)
    }

    fn read(&mut self, standing: &Standing<'_>) {
        let Standing { problem, options, rest, .. } = standing;
        let reading = *self.reading.get_or_insert_with(|| seconds_to_read(problem, rest).unwrap_or(f64::INFINITY));
        let is_doubtful = standing.is_tree && rest.demand.is_ranked;
        let horizon = self.incumbent.spent.as_secs_f64() + if is_doubtful { 0.0 } else { self.seconds_left(standing) };
        let is_forced = rest.tuning.always_backtracks || rest.tuning.always_merges || rest.tuning.alternates;
        if reading.is_infinite() || reading > READING_SHARE * horizon && !is_forced {
            return;
        }
        let chain = Arc::new(chain(problem, rest, options.width.unwrap_or(Width::widest())));
        // A key that runs a loop is not in the rule.
        let may_merge = rest.rule_for_bounds(problem).problem.distinct.is_some() == problem.distinct.is_some();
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
        // A count needs no bar, and merging may spare it the trials.
        let waits = self.merging.is_some() && self.spent_on_merging().is_zero() && !standing.rest.demand.is_ranked;
        if !(self.has_taken_over || waits || standing.rest.tuning.always_merges) {
            self.try_backtracking(&chain, standing, collector)?;
        }
        if let Some(turn) = self.merge(standing, collector)? {
            return Ok(turn);
        }
        self.turns += 1;
        if !self.is_time_to_change(standing) {
            return Ok(Turn::Incumbent);
        }
        let spent = self.incumbent.spent;
        self.has_taken_over = !self.has_taken_over;
        if self.has_taken_over {
            self.had = 2 * self.had + spent.saturating_sub(self.stays_until);
            self.was_tree = standing.is_tree;
            return Ok(Turn::Backtracking(chain));
        }
        // A tree starts again from its root.
        self.stays_until = spent + if self.was_tree { 2 * self.had } else { self.had };
        Ok(if self.was_tree { Turn::Branching } else { Turn::Sweeping })
    }

    /// Whether backtracking should take over, or give way again.
    fn is_time_to_change(&self, standing: &Standing<'_>) -> bool {
        let Tuning { alternates, always_backtracks, .. } = standing.rest.tuning;
        let spent = self.incumbent.spent;
        match self.has_taken_over {
            _ if alternates => self.turns > 1 && self.turns.is_power_of_two(),
            true => !always_backtracks && spent > RETURN * self.had,
            false => always_backtracks || spent >= self.stays_until && self.is_backtracking_faster(standing),
        }
    }

    fn spent_on_merging(&self) -> Duration {
        self.merging.as_ref().map_or(Duration::ZERO, |(merging, _)| merging.spent())
    }

    fn merge(&mut self, standing: &Standing<'_>, collector: &mut dyn Collector) -> Result<Option<Turn>, Error> {
        let left = self.seconds_left(standing);
        let Some((merging, start)) = &mut self.merging else { return Ok(None) };
        let is_doubtful = standing.is_tree && standing.rest.demand.is_ranked;
        let spent = self.incumbent.spent.as_secs_f64();
        let lead = left / merging.seconds_left();
        self.ratio = match lead {
            _ if lead < 1.0 || lead.is_nan() || is_doubtful && self.incumbent.spent < TREES_GRACE => BEHIND,
            _ if is_doubtful || standing.is_tree && merging.seconds_left() > TRUSTED_LEAD * spent => DOUBTFULLY_AHEAD,
            _ => lead.min(FAR_AHEAD),
        };
        // A count has no bar to wait for, so merging starts at once, and may take as long as reading did.
        let head_start = self.reading.filter(|_| !standing.rest.demand.is_ranked).unwrap_or(0.0);
        let owed = head_start + self.ratio * spent - merging.spent().as_secs_f64();
        let owed = if standing.rest.tuning.always_merges { 1.0 } else { owed };
        if owed <= 0.0 {
            return Ok(None);
        }
        let (merged, start) =
            (merging.advance(standing.problem, &standing.rest, collector, Duration::from_secs_f64(owed))?, *start);
        self.merging.take_if(|_| merged.is_some());
        Ok(Some(match merged {
            Some(Merged::Count(count)) => Turn::Counted(start, count),
            Some(Merged::Among(numbers)) => Turn::Among(numbers),
            Some(Merged::TooMany) | None => Turn::Taken,
        }))
    }

    /// Runs a trial, if the next is due.
    fn try_backtracking(
        &mut self,
        chain: &Arc<Chain>,
        standing: &Standing<'_>,
        collector: &mut dyn Collector,
    ) -> Result<(), Error> {
        let is_due = |trials: Trials| {
            let is_promising = trials.prospect.seconds < self.seconds_left(standing).min(WITHIN_REACH_SECONDS);
            let gains = standing.rest.demand.is_ranked && self.lead().is_some();
            let share = if is_promising || gains { EAGER_SHARE } else { TRIALS_SHARE };
            trials.next <= (self.incumbent.spent + self.spent_on_merging()).mul_f64(share)
        };
        if !self.trials.is_none_or(is_due) {
            return Ok(());
        }
        let sample = self.trials.map_or(SAMPLES.start, |trials| SAMPLES.end.min(trials.sample * RETRIAL as usize));
        chain.compile()?;
        let began = Instant::now();
        let prospect = Backtrack::new(standing.problem, &standing.rest, chain.clone()).try_out(sample, collector)?;
        let next = began.elapsed().max(self.trials.map_or(Duration::ZERO, |trials| trials.next)) * RETRIAL;
        self.trials = Some(Trials { prospect, sample, next });
        Ok(())
    }

    fn is_backtracking_faster(&self, standing: &Standing<'_>) -> bool {
        let Some(Trials { prospect, .. }) = self.trials else { return false };
        let left = self.seconds_left(standing);
        let chance = match standing.is_tree {
            true => TREES_CHANCE,
            // Both go in order, so their rates are on the same candidates.
            false if prospect.rate * left > FAR_FASTER * standing.left as f64 => 0.0,
            false => SWEEPS_CHANCE,
        };
        prospect.seconds < CLEARLY_FASTER * left && self.incumbent.spent.as_secs_f64() >= chance * prospect.seconds
    }
}
