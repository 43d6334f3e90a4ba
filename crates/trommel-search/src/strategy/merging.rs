//! Merging states, on all cores. It settles nothing until its end, so it runs beside a strategy that does.

use std::sync::Arc;
use std::time::Duration;

use trommel_clock::Instant;
use trommel_prefix::{Chain, Keeping, Limit, Merged, Merger};
use trommel_space::Problem;

use super::{STEP, raise_bar};
use crate::Error;
use crate::collector::Collector;
use crate::task::Task;

/// What a prefix is guessed to take one thread, and the prefixes that this guess counts as beside those that are timed.
const GUESSED_SECONDS: f64 = 2e-8;
const GUESSED_PREFIXES: f64 = 1e6;
/// The prefixes that each thread makes in a round. Fewer would visit each shard for too little.
const ROUND: usize = 1 << 19;

/// With fewer candidates than this for each result that is wanted, nearly every prefix would be kept.
const LEAST_CHOICE: u128 = 10_000;

pub(crate) struct Merging {
    chain: Arc<Chain>,
    merger: Merger,
    round: usize,
    spent: Duration,
    /// The work that the merger has done, and its forecast of the rest.
    work: (f64, f64),
    threads: usize,
}

impl Merging {
    /// There is none if too many results are wanted, or the chain's states cannot repeat.
    pub fn new(chain: &Arc<Chain>, task: &Task, has_key: bool, memory: impl FnOnce() -> usize) -> Option<Merging> {
        let keeping = match task.demand.most {
            _ if task.demand.looks_further => return None,
            Some(wanted) if task.candidates() / LEAST_CHOICE < wanted as u128 && !task.tuning.always_merges => {
                return None;
            }
            Some(wanted) => Keeping::Best(wanted),
            None if has_key => Keeping::Best(1),
            None => task.demand.only_counts.then_some(Keeping::Count)?,
        };
        let merger = chain.may_merge().then(|| Merger::new(chain, task.numbers.clone(), keeping, memory()))?;
        let threads = rayon::current_num_threads();
        let round = task.tuning.most_candidates.min((ROUND * threads) as u128) as usize;
        Some(Merging { work: merger.work(chain), chain: chain.clone(), merger, round, spent: Duration::ZERO, threads })
    }

    fn seconds_each(&self) -> f64 {
        let guessed = GUESSED_PREFIXES * GUESSED_SECONDS / self.threads as f64;
        (self.spent.as_secs_f64() + guessed) / (self.work.0 + GUESSED_PREFIXES)
    }

    pub fn spent(&self) -> Duration {
        self.spent
    }

    pub fn seconds_left(&self) -> f64 {
        self.work.1 * self.seconds_each()
    }

    /// About what share of its work is done.
    pub fn share_done(&self) -> f64 {
        self.work.0 / (self.work.0 + self.work.1).max(1.0)
    }

    /// Takes a step of about so long at most, and says if that has ended it.
    pub fn advance(
        &mut self,
        problem: &Problem,
        task: &Task,
        collector: &mut dyn Collector,
        limit: Duration,
    ) -> Result<Option<Merged>, Error> {
        let (began, limit) = (Instant::now(), limit.min(STEP));
        let cost = collector.bar().map_or(Limit::NONE, |bar| self.chain.limit(bar.number, false));
        let round = self.round.min((limit.as_secs_f64() / self.seconds_each()) as usize);
        let best = self.merger.best();
        let ending = loop {
            let ending = self.merger.advance(&self.chain, cost, round)?;
            if ending.is_some() || self.merger.best() != best || began.elapsed() > limit {
                break ending;
            }
        };
        // The best result's neighbours make a close bar, which leaves the second pass little to keep.
        if best.is_none() && self.merger.best().is_some() {
            collector.offer(task.judge(problem).judge_listed(self.merger.best().as_slice())?.1)?;
            raise_bar(problem, &Task { interrupt: task.interrupt.or_after(self.spent), ..task.clone() }, collector)?;
        }
        self.spent += began.elapsed();
        self.work = self.merger.work(&self.chain);
        Ok(ending)
    }
}
