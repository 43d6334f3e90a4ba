//! One thread of the tree during one step. It takes the most promising region and dives to its leaves.

use std::sync::Mutex;
use std::time::Duration;

use fastrand::Rng;
use trommel_bound::{Bound, Cutoff, Outlook, Subproblem};
use trommel_clock::Instant;
use trommel_space::{Bar, Domain, Problem, Region, ScoreOrder};

use super::queue::Open;
use super::tactics::{Allowance, Tactics};
use super::{Tree, facets, keys, lock, neighbours};
use crate::Error;
use crate::collector::{Collector, Division};
use crate::engine::cpu::LeafSweeper;
use crate::judge::{Hit, Judge, Verdict, Verdicts};
use crate::strategy::Stride;
use crate::task::Keeping;

/// The linear bounds for a region that has a warm start, and for one that has none.
const ATTEMPTS: usize = 3;
const COLD_ATTEMPTS: usize = 24;
/// The instructions that the smallest leaf has beyond those of a single candidate.
const SMALLEST_LEAF: f64 = 64.0;
/// The listed candidates that are tested against one bar.
const LISTED_RUN: usize = 256;
/// The best results, of which the neighbours are searched.
const LEADERS: usize = 256;

/// What a thread keeps from one step to the next.
pub(super) struct Own {
    pub stack: Vec<Open>,
    tactics: Tactics,
    random: Rng,
}

impl Own {
    pub fn new(thread: usize) -> Own {
        Own { stack: Vec::new(), tactics: Tactics::default(), random: Rng::with_seed(thread as u64) }
    }
}

/// What a thread has done in a step.
#[derive(Default)]
pub(super) struct Report {
    pub stride: Stride,
    /// The results that the collector has not taken.
    pub losers: usize,
    pub sweeping: Duration,
}

pub(super) struct Worker<'a, 'c, B> {
    pub tree: &'a Tree<'a>,
    pub collector: &'a Mutex<&'c mut dyn Collector>,
    pub own: &'a mut Own,
    pub bound: B,
    pub sweeper: LeafSweeper<'a>,
    pub judge: Judge<'a>,
    pub cutoff: Option<Cutoff>,
    pub report: Report,
}

impl<B: Bound> Worker<'_, '_, B> {
    pub fn work(mut self, deadline: Instant) -> Result<Report, Error> {
        let has_time = || Instant::now() <= deadline && self.tree.device.as_ref().is_none_or(|it| it.has_room());
        loop {
            let mut queue = lock(&self.tree.queue);
            if self.own.stack.is_empty() {
                self.own.stack.extend(queue.pop());
            }
            if self.own.stack.is_empty() && queue.busy == 0 {
                return Ok(self.report);
            }
            queue.busy += usize::from(!self.own.stack.is_empty());
            drop(queue);
            if self.own.stack.is_empty() {
                std::thread::yield_now();
            } else {
                let dived = self.dive(has_time);
                lock(&self.tree.queue).busy -= 1;
                dived?;
            }
            if !has_time() {
                return Ok(self.report);
            }
        }
    }

    fn dive(&mut self, has_time: impl Fn() -> bool) -> Result<(), Error> {
        let mut is_first = true;
        while has_time() && (self.visit_neighbours()? || self.visit_swaps()?) {}
        while let Some(open) = self.own.stack.pop() {
            let began = Instant::now();
            let parts = self.visit(open, std::mem::take(&mut is_first))?;
            self.tree.swaps.iter().for_each(|swaps| lock(swaps).earn(began.elapsed()));
            if let Some([first, second]) = parts {
                let mut queue = lock(&self.tree.queue);
                if queue.is_full() {
                    self.own.stack.push(second)
                } else {
                    queue.push(second)
                }
                self.own.stack.push(first);
            }
            if !has_time() {
                break;
            }
        }
        Ok(())
    }

    /// Tests the most promising neighbours of a good result, and says whether that was due.
    fn visit_neighbours(&mut self) -> Result<bool, Error> {
        let began = Instant::now();
        let Some(allowance) = self.own.tactics.neighbours().filter(|_| self.tree.swaps.is_none()) else {
            return Ok(false);
        };
        let leaders: Vec<_> = lock(self.collector).kept().take(LEADERS).collect();
        let Some(leader) = self.own.random.choice(leaders) else { return Ok(false) };
        let around = neighbours::around(self.tree.tape.space, &self.tree.roots, leader, &mut self.own.random);
        let Some(region) = around else { return Ok(false) };
        let mut subproblem = Subproblem::new(region);
        self.update_cutoff(&subproblem);
        let outlook = self.bound.tighten(&mut subproblem, self.cutoff.as_ref(), ATTEMPTS);
        if outlook == Outlook::Open
            && !self.can_only_tie(&subproblem)
            && self.bound.listing(&subproblem.region).is_some()
        {
            let (_, listed) = self.list(allowance);
            self.examine(&subproblem, &listed)?;
        }
        self.own.tactics.after_neighbours(began.elapsed());
        Ok(true)
    }

    /// Offers what differs from some results in one item, and says whether that was due.
    fn visit_swaps(&mut self) -> Result<bool, Error> {
        let Some(swaps) = &self.tree.swaps else { return Ok(false) };
        let (began, space, numbers) = (Instant::now(), self.tree.tape.space, &self.tree.task.numbers);
        let due = lock(swaps).due(self.collector);
        let is_whole = self.tree.task.candidates() == space.size();
        for &number in &due {
            let mut varied = Vec::new();
            space.for_each_neighbour(number, |positions| {
                if is_whole || numbers.contains(&space.number(positions)) {
                    varied.extend_from_slice(positions);
                }
            });
            self.offer(&varied)?;
        }
        lock(swaps).spend(began.elapsed());
        Ok(!due.is_empty())
    }

    fn update_cutoff(&mut self, subproblem: &Subproblem) {
        let bar = lock(self.collector).bar_within(subproblem);
        if bar != self.cutoff.as_ref().map(|cutoff| cutoff.bar) {
            self.cutoff = bar.map(|bar| Cutoff::new(self.tree.tape.space, bar));
        }
    }

    /// Whether a subproblem promises no more than the bar's score.
    fn can_only_tie(&self, subproblem: &Subproblem) -> bool {
        let Problem { graph, objective, .. } = self.tree.problem;
        let cutoff = self.cutoff.as_ref().filter(|cutoff| cutoff.bar.number != Bar::NO_NUMBER);
        objective.zip(cutoff).is_some_and(|(objective, cutoff)| {
            let merit = ScoreOrder::new(graph, objective).sign() * cutoff.bar.score.to_f64(graph.ty(objective.score));
            ScoreOrder::below_ties(subproblem.promise) <= merit
        })
    }

    fn division(&self, subproblem: &Subproblem) -> Option<Division> {
        let has_facets = self.tree.task.demand.keeping != Keeping::Goal;
        has_facets.then(|| lock(self.collector).division(subproblem))?
    }

    /// The instructions of sweeping a region.
    fn cost(&self, region: &Region) -> f64 {
        self.tree.leaves.cost(|slot| region.domains[slot].length() as f64)
    }

    /// Settles a subproblem, or returns its two parts. The first of a dive is the most promising of all.
    fn visit(&mut self, mut open: Open, is_first: bool) -> Result<Option<[Open; 2]>, Error> {
        let space = self.tree.tape.space;
        let outlook = self.tighten(&mut open.subproblem);
        let region = &open.subproblem.region;
        let left = if outlook == Outlook::Empty { 0 } else { region.candidates(space) };
        if outlook == Outlook::Whole || left == 0 {
            self.report.stride.counted += left;
            self.report.stride.covered += open.candidates;
            return Ok(None);
        }
        let cost = self.cost(region);
        let smallest_leaf = self.tree.leaves.cost(|_| 1.0) + SMALLEST_LEAF;
        let largest_leaf = self.own.tactics.largest_leaf().min(self.tree.largest_leaf).max(smallest_leaf);
        if keys::has_several(&open) && left > 1 {
            self.report.stride.covered += open.shed(space);
            return Ok(Some(keys::halves(open)));
        }
        if (left == 1 || cost <= largest_leaf) && self.sweep(region, largest_leaf)? {
            self.report.stride.evaluated += left;
        } else if let Some(division) = self.division(&open.subproblem) {
            self.report.stride.covered += open.shed(space);
            return Ok(Some(facets::divide(open, division, self.tree.problem)));
        } else if self.can_only_tie(&open.subproblem) {
            // Numbers alone decide among ties, and neither listings nor the usual splits know of them.
            self.report.stride.covered += open.shed(space);
            return Ok(Some(open.split_by(space, Subproblem::split_in_order)));
        } else if !self.try_listing(&open.subproblem, cost, is_first)? {
            self.report.stride.covered += open.shed(space);
            return Ok(self
                .hand_over(open, cost / largest_leaf)
                .map(|open| open.split_by(space, |it| self.bound.split(it))));
        }
        self.report.stride.covered += open.candidates;
        Ok(None)
    }

    fn tighten(&mut self, subproblem: &mut Subproblem) -> Outlook {
        let began = Instant::now();
        if self.tree.problem.later.is_empty() {
            self.update_cutoff(subproblem);
        } else {
            let bar = facets::break_ties(subproblem, self.tree.problem, &**lock(self.collector));
            self.cutoff = bar.map(|bar| Cutoff::new(self.tree.tape.space, bar));
        }
        let before = self.cost(&subproblem.region);
        let attempts = if subproblem.is_cold() { COLD_ATTEMPTS } else { ATTEMPTS };
        let outlook = self.bound.tighten(subproblem, self.cutoff.as_ref(), attempts);
        let after = if outlook == Outlook::Open { self.cost(&subproblem.region) } else { 0.0 };
        self.own.tactics.after_bounding(before, after, began.elapsed());
        outlook
    }

    /// Gives a region of so many of the CPU's leaves to the GPU, or else back.
    fn hand_over(&self, open: Open, leaves: f64) -> Option<Open> {
        match &self.tree.device {
            Some(device) => device.take(open, leaves, self.cutoff.as_ref()),
            None => Some(open),
        }
    }

    /// Sweeps a leaf, and says whether it could.
    fn sweep(&mut self, region: &Region, largest_leaf: f64) -> Result<bool, Error> {
        let began = Instant::now();
        let space = self.tree.tape.space;
        let lists: Vec<_> = region.domains.iter().map(Domain::positions).collect();
        let bar = self.cutoff.as_ref().map(|cutoff| cutoff.within(region));
        let Some((counted, survivors)) = self.sweeper.sweep(space, &lists, bar) else {
            self.own.tactics.after_overflow(self.cost(region));
            return Ok(false);
        };
        self.report.stride.counted += u128::from(counted);
        self.report.sweeping += began.elapsed();
        self.offer(&survivors)?;
        self.own.tactics.after_sweeping(largest_leaf, survivors.len() / lists.len(), began.elapsed());
        Ok(true)
    }

    /// Lists the subproblem that was last bounded or probes it, if either seems to pay, and says whether it is settled.
    fn try_listing(&mut self, subproblem: &Subproblem, sweep_cost: f64, is_best: bool) -> Result<bool, Error> {
        let is_ranked = self.tree.tape.is_ranked();
        let Some(listing) = self.bound.listing(&subproblem.region) else { return Ok(false) };
        if let Some(allowance) = self.own.tactics.probe(listing, is_best, self.cutoff.is_some()).filter(|_| is_ranked) {
            let began = Instant::now();
            let (_, listed) = self.list(allowance);
            let has_found = self.examine(subproblem, &listed)? > 0;
            self.own.tactics.after_probing(has_found, began.elapsed());
            // The parts will be bounded against the higher bar.
            if has_found {
                return Ok(false);
            }
        }
        let Some(allowance) = self.own.tactics.listing(listing, sweep_cost, is_ranked) else { return Ok(false) };
        let began = Instant::now();
        let (is_complete, listed) = self.list(allowance);
        // What a count has found in a listing that failed, it will find again.
        let taken = if is_complete || is_ranked { self.examine(subproblem, &listed)? } else { 0 };
        self.own.tactics.after_listing(is_complete || taken > 0, began.elapsed());
        Ok(is_complete)
    }

    /// Whether a listing has come to its end, and the positions of its candidates.
    fn list(&mut self, allowance: Allowance) -> (bool, Vec<u32>) {
        let most = allowance.candidates * self.tree.tape.space.slots().len();
        let mut listed = Vec::new();
        let is_complete = self.bound.list(allowance.size, &mut |positions| {
            listed.extend_from_slice(positions);
            listed.len() < most
        });
        (is_complete, listed)
    }

    /// Tests listed candidates of a subproblem, and says how many the collector has taken.
    fn examine(&mut self, subproblem: &Subproblem, listed: &[u32]) -> Result<usize, Error> {
        let space = self.tree.tape.space;
        let mut taken = 0;
        self.report.stride.evaluated += (listed.len() / space.slots().len()) as u128;
        for run in listed.chunks(LISTED_RUN * space.slots().len()) {
            let bar = self.cutoff.as_ref().map(|cutoff| cutoff.within(&subproblem.region));
            let (counted, survivors) = self.sweeper.examine(space, run, bar);
            self.report.stride.counted += u128::from(counted);
            if !survivors.is_empty() {
                taken += self.offer(&survivors)?;
                self.update_cutoff(subproblem);
            }
        }
        Ok(taken)
    }

    /// Judges the candidates with these positions, and says how many the collector has taken.
    fn offer(&mut self, survivors: &[u64]) -> Result<usize, Error> {
        let space = self.tree.tape.space;
        let mut verdicts = Verdicts::default();
        for positions in survivors.chunks(space.slots().len()) {
            if let Verdict::Kept(score, key) = self.judge.glance(positions) {
                verdicts.hits.push(Hit { number: space.number(positions), score, key });
                verdicts.positions.extend_from_slice(positions);
            }
        }
        let offered = verdicts.hits.len();
        let taken = if offered == 0 { 0 } else { lock(self.collector).offer(verdicts)? };
        self.report.losers += offered - taken;
        Ok(taken)
    }
}
