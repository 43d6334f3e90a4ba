//! The outlook of a region, and the dropping of items that cannot be part of a result.
//!
//! Intervals come first, and are narrowed by the conditions and the bar. What those ask is then relaxed to the rows of a
//! linear program. Each *attempt* solves that, moves the reference point toward the solution, and relaxes the score
//! there once more, as outer approximation does.

use trommel_ir::Value;
use trommel_space::{Domain, Region, ScoreOrder};

use crate::intervals::{Contradiction, Intervals, widened};
use crate::items::Items;
use crate::limits::{self, Limit};
use crate::listing::Lister;
use crate::program::Program;
use crate::reference_point::evaluate;
use crate::relaxation::Relaxation;
use crate::tape::{Source, Tape};
use crate::{Bound, Cutoff, Listing, Outlook, Subproblem, Window, dominance};

/// The steps and items of all the rows for one set of intervals. They take some tens of milliseconds, so that a huge
/// rule cannot hold a search up for long.
const MOST_STEPS_BOUNDED: usize = 1 << 21;
/// The most limits that become rows. Solving takes time by the cube of their number.
const MOST_LIMITS: usize = 24;
/// How far the reference point moves toward a solution. Going all the way would swing it from corner to corner.
const STRIDE: f64 = 0.5;
/// Another attempt follows one that has lowered the bound's height above the bar to this share.
const WORTHWHILE_FALL: f64 = 0.9;

pub(crate) struct Bounder<'a> {
    pub tape: &'a Tape<'a>,
    pub items: Items,
    pub intervals: Intervals,
    pub relaxation: Relaxation,
    pub program: Program,
    /// The limit that each row of the program relaxes.
    pub relaxed: Vec<Limit>,
    /// The value of each step at the reference point.
    pub values: Vec<f64>,
    limits: Vec<Limit>,
    lister: Lister,
}

/// The bits that it takes to number the positions of each run, added up.
fn run_bits(region: &Region) -> u32 {
    region.domains.iter().filter(|domain| matches!(domain, Domain::Run(..))).map(|run| run.length().ilog2()).sum()
}

impl Bound for Bounder<'_> {
    fn tighten(&mut self, subproblem: &mut Subproblem, cutoff: Option<&Cutoff>, attempts: usize) -> Outlook {
        self.outlook(subproblem, cutoff, attempts).unwrap_or(Outlook::Empty)
    }

    fn split(&mut self, subproblem: Subproblem) -> [Subproblem; 2] {
        self.branch(subproblem)
    }

    fn listing(&mut self, region: &Region) -> Option<Listing> {
        let size = self.lister.prepare(self.tape, &self.items, &self.program, region)?;
        Some(Listing { size, looseness: self.looseness() })
    }

    fn list(&mut self, most_size: f64, visit: &mut dyn FnMut(&[u32]) -> bool) -> bool {
        self.lister.list(&self.program, most_size, visit)
    }

    fn drop_dominated(&mut self, region: &mut Region, wanted: usize) {
        dominance::drop_dominated(self.tape, region, wanted);
    }
}

impl<'a> Bounder<'a> {
    pub fn new(tape: &'a Tape<'a>) -> Self {
        Bounder {
            tape,
            items: Items::default(),
            intervals: Intervals::default(),
            relaxation: Relaxation::default(),
            program: Program::new(tape),
            relaxed: Vec::new(),
            values: Vec::new(),
            limits: Vec::new(),
            lister: Lister::default(),
        }
    }

    fn outlook(
        &mut self,
        subproblem: &mut Subproblem,
        cutoff: Option<&Cutoff>,
        attempts: usize,
    ) -> Result<Outlook, Contradiction> {
        let tape = self.tape;
        loop {
            let region = &mut subproblem.region;
            if region.is_empty() {
                return Err(Contradiction);
            }
            let before = (region.listed(), run_bits(region));
            // Bounds are worth computing again only if the lists have lost a quarter of their items, or a run its half.
            let has_shrunk = |region: &Region| 4 * region.listed() < 3 * before.0 || run_bits(region) + 1 < before.1;
            self.items.gather(tape, region);
            self.intervals.compute(tape, region, &self.items);
            if self.is_whole() {
                return Ok(Outlook::Whole);
            }
            let bar = cutoff.map(|cutoff| cutoff.within(region));
            let aim = self.narrow_intervals(bar, subproblem.keys, &subproblem.windows)?;
            if self.intervals.sift(tape, &self.items, region) {
                if region.is_empty() || has_shrunk(region) {
                    continue;
                }
                self.items.gather(tape, region);
            }
            self.program.start(&self.items, region);
            self.solve(subproblem, aim, attempts)?;
            self.program.narrow(&self.items, &mut subproblem.region)?;
            self.note_reach(subproblem, aim, bar)?;
            if !has_shrunk(&subproblem.region) {
                return Ok(Outlook::Open);
            }
        }
    }

    fn is_whole(&self) -> bool {
        let holds = |&condition: &usize| self.intervals.truth(condition) == Some(true);
        self.tape.score.is_none() && !self.tape.may_stick && self.tape.conditions.iter().all(holds)
    }

    /// Fails if no score within the intervals can matter. The bar is a score, and whether ties with it lose.
    fn check_score(&self, bar: Option<(Value, bool)>) -> Result<(), Contradiction> {
        let Some(((score, order), (bar, ties_lose))) = self.tape.score.zip(bar) else { return Ok(()) };
        let is_beaten = order.surely_loses(order.best(self.intervals.exact[score]), bar, ties_lose);
        if is_beaten { Err(Contradiction) } else { Ok(()) }
    }

    /// Narrows the intervals by all that a result must meet, collects the limits that this leaves, and returns the aim.
    fn narrow_intervals(
        &mut self,
        bar: Option<(Value, bool)>,
        keys: Option<(i128, i128)>,
        windows: &[Window],
    ) -> Result<Option<Limit>, Contradiction> {
        let tape = self.tape;
        self.check_score(bar)?;
        let intervals = &mut self.intervals;
        for &condition in &tape.conditions {
            intervals.demand(tape, condition, true)?;
        }
        if let Some((key, keys)) = tape.key.zip(keys) {
            intervals.demand_within(tape, key, (keys.0 as f64, keys.1 as f64))?;
        }
        // Results that are better than a window are few, so ruling them out would not repay its row.
        for (&(score, order), &(_, worst)) in tape.later.iter().zip(windows).filter(|(_, window)| window.1 < i128::MAX)
        {
            let least = order.score_of(worst).to_f64(tape.steps[score].ty);
            intervals.demand_within(tape, score, order.worse_and_better((least, order.sign() * f64::INFINITY)))?;
        }
        if let Some(((score, order), (bar, ties_lose))) = tape.score.zip(bar) {
            let ty = tape.steps[score].ty;
            let merit = order.sign() * bar.to_f64(ty);
            // An integer that must beat the bar beats it by one at least.
            let least = if ty.is_float() { ScoreOrder::below_ties(merit) } else { merit + f64::from(ties_lose) };
            let ends = order.worse_and_better((order.sign() * least, order.sign() * f64::INFINITY));
            intervals.demand_within(tape, score, ends)?;
        }
        intervals.hand_back(tape)?;
        self.limits.clear();
        limits::collect(tape, intervals, &mut self.limits);
        let aim = Limit::aim(tape, intervals);
        self.limits.retain(|&limit| !aim.is_some_and(|aim| aim.covers(limit)));
        intervals.carry_forward(tape)?;
        self.check_score(bar).map(|()| aim)
    }

    /// Adds a limit to the program, relaxed at the reference point.
    fn add_row(&mut self, limit: Limit, is_aim: bool) {
        self.relaxation.clear(self.tape.steps.len());
        self.relaxation.add_limit(limit, 1.0);
        self.relaxation.reduce(self.tape, &self.intervals, &self.values);
        if self.program.add(&self.items, &self.relaxation, is_aim) {
            self.relaxed.push(limit);
        }
    }

    fn solve(&mut self, subproblem: &mut Subproblem, aim: Option<Limit>, attempts: usize) -> Result<(), Contradiction> {
        let tape = self.tape;
        self.relaxed.clear();
        if aim.is_none() && self.limits.is_empty() {
            return Ok(());
        }
        if subproblem.is_cold() {
            let sums =
                tape.steps.iter().zip(&self.intervals.ends).filter(|(step, _)| matches!(step.source, Source::Sum(_)));
            subproblem.reference_point = sums.map(|(_, (lo, hi))| lo.midpoint(*hi)).collect();
        }
        evaluate(tape, &self.intervals, &subproblem.reference_point, &mut self.values);
        let affordable = (MOST_STEPS_BOUNDED / (tape.length() + self.items.positions.len())).max(1);
        let most_limits = MOST_LIMITS.min(affordable);
        if self.limits.len() > most_limits {
            self.limits.sort_by(|a, b| a.at(&self.values).total_cmp(&b.at(&self.values)));
            self.limits.truncate(most_limits);
        }
        for place in 0..self.limits.len() {
            self.add_row(self.limits[place], false);
        }
        for attempt in 0..attempts.clamp(1, affordable) {
            let before = self.program.room;
            if let Some(aim) = aim {
                self.add_row(aim, true);
            }
            if self.program.rows.is_empty() {
                break;
            }
            if attempt == 0 {
                self.program.propagate(&self.items)?;
            }
            self.program.solve(&self.items)?;
            self.approach_solution(&mut subproblem.reference_point);
            if aim.is_none() || !(self.relaxation.has_chosen && self.program.room < WORTHWHILE_FALL * before) {
                break;
            }
            evaluate(tape, &self.intervals, &subproblem.reference_point, &mut self.values);
        }
        Ok(())
    }

    fn approach_solution(&self, reference_point: &mut [f64]) {
        let sums =
            self.tape.steps.iter().filter_map(|step| if let Source::Sum(it) = &step.source { Some(it) } else { None });
        let mixture = self.program.mixture();
        for (value, numbers) in reference_point.iter_mut().zip(sums).filter(|_| !mixture.is_empty()) {
            let solution: f64 =
                self.tape.features[numbers.clone()].iter().map(|it| self.items.mixed(it, &mixture)).sum();
            *value += STRIDE * (solution - *value);
        }
    }

    /// Carries the program's bound up to the score, and notes what the subproblem's results can have.
    fn note_reach(
        &mut self,
        subproblem: &mut Subproblem,
        aim: Option<Limit>,
        bar: Option<(Value, bool)>,
    ) -> Result<(), Contradiction> {
        let tape = self.tape;
        if let Some(aim) = aim.filter(|_| self.program.rows.iter().any(|row| row.is_aim)) {
            self.intervals.narrow(tape, aim.aimed_step(), widened(aim.ends_within(self.program.room), 0.0))?;
            self.intervals.carry_forward(tape)?;
            self.check_score(bar)?;
        }
        if let Some((score, order)) = tape.score {
            let (_, best) = order.worse_and_better(self.intervals.ends[score]);
            subproblem.promise = subproblem.promise.min(order.sign() * best);
        }
        for (&(score, order), (best, worst)) in tape.later.iter().zip(&mut subproblem.windows) {
            let reach = order.best(self.intervals.exact[score]);
            if !(tape.steps[score].ty.is_float() && reach.as_float().is_nan()) {
                *best = order.rank(reach).max(*best);
            }
            if best > worst {
                return Err(Contradiction);
            }
        }
        subproblem.possible_keys = tape.key.map(|key| self.intervals.exact[key].ends());
        if let Some((keys, possible)) = subproblem.keys.as_mut().zip(subproblem.possible_keys) {
            *keys = (keys.0.max(possible.0), keys.1.min(possible.1));
        }
        Ok(())
    }
}
