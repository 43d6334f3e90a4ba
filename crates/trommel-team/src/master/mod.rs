//! The linear program that tunes the prices: a mixture of builds for each member, in which no row is used more than once
//! in all. The prices are its duals.
//!
//! This is the revised simplex method: the primal one with Devex pricing for builds that are new, and the dual one with
//! steepest edges for builds that are banned. A member may also go without, at a penalty, so there is always a solution.
//! No bound rests on its accuracy, since any prices give one.

mod basis;

use futures_lite::future::yield_now;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::pool::{BuildId, Pool};
use basis::{Basis, Kind, LEAST_PIVOT, NOISE, Variable};

/// The inverse is computed anew after so many pivots, which takes about as long as a quarter of them.
const PIVOTS_PER_INVERSION: usize = 600;
const PIVOTS_PER_PAUSE: usize = 50;
/// Either method gives up after so many pivots for each constraint, in case rounding has made it cycle.
const MOST_PIVOTS: usize = 200;
/// The builds outside the basis that are kept between branches, for each constraint. The others are found again.
const KEPT_PER_CONSTRAINT: usize = 4;
/// A level may lie this far below zero. It is a hundredth of the perturbation.
const LEVEL_TOLERANCE: f64 = 1e-9;

#[derive(Clone)]
pub(crate) struct Master {
    members: usize,
    basis: Basis,
    outside: Vec<Variable>,
    has_build: FxHashSet<BuildId>,
    /// The pivots since the last inversion.
    pivots: usize,
    /// For each equation: its dual after solving, and room for a line of the inverse.
    duals: Vec<f64>,
    line: Vec<f64>,
}

impl Master {
    /// One in which all go without. `penalty` is the value of that.
    pub fn new(members: usize, rows: usize, penalty: f64) -> Master {
        Master {
            members,
            basis: Basis::new(members, members + rows, penalty),
            outside: Vec::new(),
            has_build: FxHashSet::default(),
            pivots: 0,
            duals: vec![0.0; members + rows],
            line: vec![0.0; members + rows],
        }
    }

    /// What each member's builds in the mixture are worth less their prices.
    pub fn worths(&self) -> &[f64] {
        &self.duals[..self.members]
    }

    /// The price of each row.
    pub fn prices(&self) -> &[f64] {
        &self.duals[self.members..]
    }

    /// What the duals say that the mixture is worth.
    pub fn value(&self) -> f64 {
        self.duals.iter().sum()
    }

    /// The builds of the mixture, with their shares.
    pub fn mixture(&self) -> impl Iterator<Item = (BuildId, f64)> {
        let share = |(variable, &level): (&Variable, &f64)| match variable.kind {
            Kind::Build(id) => Some((id, level)),
            Kind::Slack(_) => None,
        };
        self.basis.variables.iter().zip(&self.basis.levels).filter_map(share)
    }

    /// How much of each row each member has in the mixture.
    pub fn flows(&self, pool: &Pool) -> Vec<((usize, u32), f64)> {
        let mut flows = FxHashMap::<_, f64>::default();
        for (id, share) in self.mixture() {
            let build = pool.get(id);
            build.rows.iter().for_each(|&row| *flows.entry((build.member, row)).or_default() += share);
        }
        let mut flows: Vec<_> = flows.into_iter().collect();
        flows.sort_unstable_by_key(|&(key, _)| key);
        flows
    }

    /// Adds a build, and says whether it is new here.
    pub fn add(&mut self, pool: &Pool, id: BuildId) -> bool {
        let (is_new, build) = (self.has_build.insert(id), pool.get(id));
        if is_new {
            let equations = build.rows.iter().map(|row| row + self.members as u32).chain([build.member as u32]);
            self.outside.push(Variable::new(Kind::Build(id), equations.collect(), build.value));
        }
        is_new
    }

    /// Keeps only the builds that are allowed and promising. Solving drives any others out of the basis.
    pub fn restrict(&mut self, is_allowed: impl Fn(BuildId) -> bool) {
        let mut losses: Vec<_> = self.outside.iter().map(|variable| -variable.gain).collect();
        let most = KEPT_PER_CONSTRAINT * self.basis.size();
        let least =
            if losses.len() > most { -*losses.select_nth_unstable_by(most, f64::total_cmp).1 } else { f64::MIN };
        for variable in self.basis.variables.iter_mut().chain(&mut self.outside) {
            variable.is_banned = matches!(variable.kind, Kind::Build(id) if !is_allowed(id));
        }
        self.drop_outside(|variable| variable.is_banned || variable.gain < least);
    }

    fn drop_outside(&mut self, is_dropped: impl Fn(&Variable) -> bool) {
        let has_build = &mut self.has_build;
        self.outside.retain(|it| !matches!(it.kind, Kind::Build(id) if is_dropped(it) && has_build.remove(&id)));
    }

    /// Computes the inverse anew, for the same basis or else for one of slacks.
    fn invert(&mut self, stays: bool) {
        self.outside.retain(|variable| matches!(variable.kind, Kind::Build(_)));
        self.outside.extend(self.basis.rebuild(stays));
        self.drop_outside(|variable| variable.is_banned);
        self.line.fill(0.0);
        self.pivots = 0;
    }

    /// Computes the duals and the reduced costs.
    fn price(&mut self) {
        self.basis.duals(&mut self.duals);
        for variable in &mut self.outside {
            (variable.gain, variable.weight) = (variable.cost - variable.weigh(&self.duals), 1.0);
        }
    }

    /// Takes a variable from outside into a place of the basis, and leaves the one that was there outside unless it is
    /// banned. Returns the gain and the weight of the first.
    fn exchange(&mut self, chosen: usize, place: usize, column: &[f64]) -> (f64, f64) {
        let entering = self.outside.swap_remove(chosen);
        let (gain, weight) = (entering.gain, entering.weight);
        match self.basis.exchange(place, entering, column) {
            Variable { kind: Kind::Build(id), is_banned: true, .. } => drop(self.has_build.remove(&id)),
            left => self.outside.push(Variable { gain: 0.0, weight: 1.0, ..left }),
        }
        self.pivots += 1;
        (gain, weight)
    }

    /// Makes a pivot of the primal method, and says whether any gains more than a tolerance.
    fn primal_pivot(&mut self, tolerance: f64) -> bool {
        let gaining = self.outside.iter().enumerate().filter(|(_, variable)| variable.gain > tolerance);
        let steepest =
            gaining.map(|(place, it)| (place, it.gain * it.gain / it.weight)).max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((chosen, _)) = steepest else { return false };
        let column = self.basis.column(&self.outside[chosen]);
        // Of the variables that nearly tie for leaving, the one with the largest entry does, as Harris has it.
        let levels = &mut self.basis.levels;
        let falling = || (0..column.len()).filter(|&place| column[place] > LEAST_PIVOT);
        let reach = falling().map(|place| (levels[place].max(0.0) + NOISE) / column[place]).fold(f64::MAX, f64::min);
        let first = falling().filter(|&place| levels[place] / column[place] <= reach);
        let Some(place) = first.max_by(|&a, &b| column[a].total_cmp(&column[b])) else { return false };
        levels[place] = levels[place].max(0.0);
        let (gain, weight) = self.exchange(chosen, place, &column);
        self.basis.line(place, &mut self.line);
        for variable in &mut self.outside {
            let entry = variable.weigh(&self.line);
            variable.gain -= gain * entry;
            variable.weight = variable.weight.max(entry * entry * weight);
        }
        true
    }

    /// The place of the variable that is banned or below zero by the steepest edge, if there is any.
    fn worst_place(&self) -> Option<usize> {
        let Basis { variables, levels, .. } = &self.basis;
        let wrong = (0..levels.len()).filter(|&place| variables[place].is_banned || levels[place] < -LEVEL_TOLERANCE);
        let slopes = wrong.map(|place| (place, levels[place] * levels[place] / self.basis.steepness(place)));
        slopes.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| place)
    }

    /// Drives the variable at a place out by a pivot of the dual method, and says whether it could.
    fn dual_pivot(&mut self, place: usize, tolerance: f64) -> bool {
        self.basis.line(place, &mut self.line);
        let mut entries: Vec<_> = self.outside.iter().map(|variable| variable.weigh(&self.line)).collect();
        let level = self.basis.levels[place];
        let falls = level > LEVEL_TOLERANCE || level >= -LEVEL_TOLERANCE && entries.iter().any(|&it| it > LEAST_PIVOT);
        let sign = if falls { 1.0 } else { -1.0 };
        let helping = || (0..entries.len()).filter(|&other| sign * entries[other] > LEAST_PIVOT);
        let ratio = |other: usize, slack: f64| (slack - self.outside[other].gain.min(0.0)) / entries[other].abs();
        let reach = helping().map(|other| ratio(other, tolerance)).fold(f64::MAX, f64::min);
        let first = helping().filter(|&other| ratio(other, 0.0) <= reach);
        let Some(chosen) = first.max_by(|&a, &b| entries[a].abs().total_cmp(&entries[b].abs())) else { return false };
        let column = self.basis.column(&self.outside[chosen]);
        let step = self.exchange(chosen, place, &column).0.min(0.0) / entries.swap_remove(chosen);
        // The variable that has left had a 1 in this line.
        entries.push(1.0);
        self.outside.iter_mut().zip(entries).for_each(|(variable, entry)| variable.gain -= step * entry);
        true
    }

    /// Makes pivots of one kind until there are no more, and says whether they were not too many.
    async fn repeat(&mut self, mut pivot: impl FnMut(&mut Master) -> bool) -> bool {
        for made in 1..MOST_PIVOTS * self.basis.size() {
            if self.pivots >= PIVOTS_PER_INVERSION {
                self.invert(true);
                self.price();
            }
            if !pivot(self) {
                return true;
            }
            if made % PIVOTS_PER_PAUSE == 0 {
                yield_now().await;
            }
        }
        false
    }

    /// Solves it, until no build gains more than a tolerance.
    pub async fn solve(&mut self, tolerance: f64) {
        self.price();
        self.repeat(|master| master.worst_place().is_some_and(|place| master.dual_pivot(place, tolerance))).await;
        if self.worst_place().is_some() {
            self.invert(false);
        }
        self.price();
        // Reduced costs that are only updated drift, so they are computed anew until none is left that gains.
        while self.outside.iter().any(|variable| variable.gain > tolerance) {
            let before = self.value();
            let has_ended = self.repeat(|master| master.primal_pivot(tolerance)).await;
            self.price();
            if !has_ended || self.value() <= before + tolerance {
                break;
            }
        }
        let least_price = tolerance / self.basis.size() as f64;
        self.duals[self.members..].iter_mut().filter(|price| **price < least_price).for_each(|price| *price = 0.0);
    }

    /// About what the mixture would be worth with only some of its builds, after a few pivots toward that.
    pub fn foresee(&self, is_allowed: impl Fn(BuildId) -> bool, pivots: usize, tolerance: f64) -> f64 {
        let mut copy = self.clone();
        copy.restrict(is_allowed);
        for _ in 0..pivots {
            if !copy.worst_place().is_some_and(|place| copy.dual_pivot(place, tolerance)) {
                break;
            }
        }
        copy.basis.duals(&mut copy.duals);
        copy.value()
    }
}
