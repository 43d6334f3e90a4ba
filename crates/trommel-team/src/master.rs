//! The linear program that tunes the prices: a mixture of builds for each member, in which no row is used more than once
//! in all. The prices are its duals.
//!
//! This is the revised simplex method with a dense inverse and Devex pricing. Only the rows that builds in the basis use
//! have a constraint. A member may also go without, at a penalty, so there is always a feasible basis. Nothing that is
//! proved rests on its accuracy, since any prices give a bound.

use futures_lite::future::yield_now;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::pool::{BuildId, Pool};

/// An entry of the entering column that is smaller than this is taken for zero.
const LEAST_PIVOT: f64 = 1e-7;
/// What is left of an entry that has cancelled.
const NOISE: f64 = 1e-12;
/// Each row may be used this much more than once, times a number of its own from 1 to 2. Without that, nearly every
/// pivot would be degenerate.
const PERTURBATION: f64 = 1e-7;
/// The inverse is computed anew after so many pivots, which takes about as long as a quarter of them.
const PIVOTS_PER_INVERSION: usize = 1000;
const PIVOTS_PER_PAUSE: usize = 50;
/// Solving gives up after so many pivots for each constraint, in case rounding has made it cycle.
const MOST_PIVOTS: usize = 200;
/// The builds outside the basis that are kept between solves, for each constraint. The others are found again if need be.
const KEPT_PER_CONSTRAINT: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Build(BuildId),
    /// This member goes without.
    Absence(usize),
    /// What is left of this row.
    Slack(u32),
}

#[derive(Clone, Copy)]
struct Variable {
    kind: Kind,
    cost: f64,
    /// Outside the basis: its reduced cost, and its Devex weight.
    gain: f64,
    weight: f64,
}

pub(crate) struct Master {
    members: usize,
    penalty: f64,
    /// The row of each constraint after those of the members, and the constraint of each such row.
    rows: Vec<u32>,
    constraints: Vec<Option<u32>>,
    basis: Vec<Variable>,
    levels: Vec<f64>,
    inverse: Vec<Vec<f64>>,
    outside: Vec<Variable>,
    has_build: FxHashSet<BuildId>,
    pivots: usize,
    /// The duals, after solving: one for each member, and one for every row.
    pub worths: Vec<f64>,
    pub prices: Vec<f64>,
}

fn capacity(row: u32) -> f64 {
    // Multiples of the golden ratio spread evenly.
    1.0 + PERTURBATION * (1.0 + (f64::from(row) * 0.618_033_988_749_895).fract())
}

impl Variable {
    fn new(kind: Kind, cost: f64) -> Variable {
        Variable { kind, cost, gain: 0.0, weight: 1.0 }
    }

    /// The sum of its column, weighted by a number for each member and for each row.
    #[inline]
    fn weigh(&self, pool: &Pool, members: &[f64], rows: &[f64]) -> f64 {
        match self.kind {
            Kind::Absence(member) => members[member],
            Kind::Slack(row) => rows[row as usize],
            Kind::Build(id) => {
                let build = pool.get(id);
                members[build.member] + build.rows.iter().map(|&row| rows[row as usize]).sum::<f64>()
            }
        }
    }
}

impl Master {
    /// One in which all go without. `penalty` is the value of that.
    pub fn new(members: usize, rows: usize, penalty: f64) -> Master {
        let mut master = Master {
            members,
            penalty,
            rows: Vec::new(),
            constraints: vec![None; rows],
            basis: Vec::new(),
            levels: Vec::new(),
            inverse: Vec::new(),
            outside: Vec::new(),
            has_build: FxHashSet::default(),
            pivots: 0,
            worths: vec![0.0; members],
            prices: vec![0.0; rows],
        };
        master.clear_basis();
        master
    }

    fn clear_basis(&mut self) {
        self.rows.drain(..).for_each(|row| self.constraints[row as usize] = None);
        self.basis = (0..self.members).map(|member| Variable::new(Kind::Absence(member), self.penalty)).collect();
        self.levels = vec![1.0; self.members];
        self.inverse =
            (0..self.members).map(|own| (0..self.members).map(|it| f64::from(it == own)).collect()).collect();
        self.outside.retain(|variable| matches!(variable.kind, Kind::Build(_)));
    }

    /// Adds a build, and says whether it is new here.
    pub fn add(&mut self, pool: &Pool, id: BuildId) -> bool {
        let is_new = self.has_build.insert(id);
        if is_new {
            self.outside.push(Variable::new(Kind::Build(id), pool.get(id).value));
        }
        is_new
    }

    /// Keeps only the builds that are allowed and promising. Any other in the basis costs more than going without, so
    /// that solving drives it out.
    pub fn restrict(&mut self, pool: &Pool, is_allowed: impl Fn(BuildId) -> bool) {
        let mut gains: Vec<_> = self.outside.iter().map(|variable| -variable.gain).collect();
        let most = KEPT_PER_CONSTRAINT * self.basis.len();
        let least = if gains.len() > most { -*gains.select_nth_unstable_by(most, f64::total_cmp).1 } else { f64::MIN };
        self.outside.retain(|variable| {
            let Kind::Build(id) = variable.kind else { return true };
            variable.gain >= least && is_allowed(id) || !self.has_build.remove(&id)
        });
        for variable in self.basis.iter_mut().chain(&mut self.outside) {
            if let Kind::Build(id) = variable.kind {
                variable.cost = if is_allowed(id) { pool.get(id).value } else { 2.0 * self.penalty };
            }
        }
    }

    /// The builds of the mixture, with their shares.
    pub fn mixture(&self) -> impl Iterator<Item = (BuildId, f64)> {
        let share = |(variable, &level): (&Variable, &f64)| match variable.kind {
            Kind::Build(id) if variable.cost > 2.0 * self.penalty => Some((id, level)),
            _ => None,
        };
        self.basis.iter().zip(&self.levels).filter_map(share)
    }

    /// What the duals say that the mixture is worth.
    pub fn value(&self) -> f64 {
        self.worths.iter().sum::<f64>() + self.rows.iter().map(|&row| self.prices[row as usize]).sum::<f64>()
    }

    /// The constraint of a row. A new one has its slack in the basis.
    fn constraint(&mut self, row: u32) -> usize {
        if let Some(constraint) = self.constraints[row as usize] {
            return constraint as usize;
        }
        let constraint = self.basis.len();
        self.constraints[row as usize] = Some(constraint as u32);
        self.rows.push(row);
        self.inverse.iter_mut().for_each(|line| line.push(0.0));
        self.inverse.push((0..=constraint).map(|it| f64::from(it == constraint)).collect());
        self.basis.push(Variable::new(Kind::Slack(row), 0.0));
        self.levels.push(capacity(row));
        constraint
    }

    /// The column of a variable, in terms of the basis.
    fn column(&mut self, pool: &Pool, kind: Kind) -> Vec<f64> {
        let constraints = match kind {
            Kind::Absence(member) => vec![member],
            Kind::Slack(row) => vec![self.constraint(row)],
            Kind::Build(id) => {
                let build = pool.get(id);
                build.rows.iter().map(|&row| self.constraint(row)).chain([build.member]).collect()
            }
        };
        self.inverse.iter().map(|line| constraints.iter().map(|&constraint| line[constraint]).sum()).collect()
    }

    /// Puts a variable with this column at a place of the basis, and returns the one that was there.
    fn exchange(&mut self, place: usize, entering: Variable, column: &[f64]) -> Variable {
        let mut own = std::mem::take(&mut self.inverse[place]);
        own.iter_mut().for_each(|entry| *entry = if entry.abs() > NOISE { *entry / column[place] } else { 0.0 });
        let step = self.levels[place] / column[place];
        for ((line, level), &factor) in self.inverse.iter_mut().zip(&mut self.levels).zip(column) {
            if factor.abs() > NOISE {
                line.iter_mut().zip(&own).for_each(|(entry, own)| *entry -= factor * own);
                *level -= factor * step;
            }
        }
        (self.inverse[place], self.levels[place]) = (own, step);
        std::mem::replace(&mut self.basis[place], entering)
    }

    /// Builds the same basis up again, without the errors that have gathered and the rows that it no longer uses.
    fn invert(&mut self, pool: &Pool) {
        let old = std::mem::take(&mut self.basis);
        let stays: FxHashSet<_> = old.iter().map(|variable| variable.kind).collect();
        self.clear_basis();
        for variable in old.into_iter().filter(|variable| matches!(variable.kind, Kind::Build(_))) {
            let column = self.column(pool, variable.kind);
            let free = (0..column.len()).filter(|&place| !stays.contains(&self.basis[place].kind));
            match free.max_by(|&a, &b| column[a].abs().total_cmp(&column[b].abs())) {
                Some(place) if column[place].abs() > LEAST_PIVOT => {
                    let left = self.exchange(place, variable, &column);
                    self.outside.push(left);
                }
                _ => self.outside.push(variable),
            }
        }
        self.pivots = 0;
        // Rounding has led it to a basis that is none.
        if self.levels.iter().any(|&level| level < -PERTURBATION.sqrt()) {
            self.outside.append(&mut self.basis);
            self.clear_basis();
        }
    }

    /// Spreads numbers for the constraints over the members and all rows.
    fn spread(&self, numbers: &[f64], members: &mut [f64], rows: &mut [f64]) {
        members.copy_from_slice(&numbers[..self.members]);
        self.rows.iter().zip(&numbers[self.members..]).for_each(|(&row, &number)| rows[row as usize] = number);
    }

    /// Computes the duals and the reduced costs.
    fn price(&mut self, pool: &Pool) {
        let mut duals = vec![0.0; self.basis.len()];
        for (variable, line) in self.basis.iter().zip(&self.inverse).filter(|(variable, _)| variable.cost != 0.0) {
            duals.iter_mut().zip(line).for_each(|(dual, entry)| *dual += variable.cost * entry);
        }
        let (mut worths, mut prices) = (std::mem::take(&mut self.worths), std::mem::take(&mut self.prices));
        prices.fill(0.0);
        self.spread(&duals, &mut worths, &mut prices);
        for variable in &mut self.outside {
            (variable.gain, variable.weight) = (variable.cost - variable.weigh(pool, &worths, &prices), 1.0);
        }
        (self.worths, self.prices) = (worths, prices);
    }

    /// The place of the variable that leaves the basis as one with this column enters. Of those that nearly tie, it is
    /// the one with the largest entry, as Harris has it.
    fn leaving(&self, column: &[f64]) -> Option<usize> {
        let falling = || (0..column.len()).filter(|&place| column[place] > LEAST_PIVOT);
        let reach =
            falling().map(|place| (self.levels[place].max(0.0) + NOISE) / column[place]).fold(f64::MAX, f64::min);
        falling()
            .filter(|&place| self.levels[place] / column[place] <= reach)
            .max_by(|&a, &b| column[a].total_cmp(&column[b]))
    }

    /// Makes one pivot, and says whether any gains more than a tolerance. `line` is room for a line of the inverse.
    fn pivot(&mut self, pool: &Pool, tolerance: f64, line: &mut (Vec<f64>, Vec<f64>)) -> bool {
        let gaining = self.outside.iter().enumerate().filter(|(_, variable)| variable.gain > tolerance);
        let steepest =
            gaining.map(|(place, it)| (place, it.gain * it.gain / it.weight)).max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((chosen, _)) = steepest else { return false };
        let column = self.column(pool, self.outside[chosen].kind);
        let Some(place) = self.leaving(&column) else { return false };
        let entering = self.outside.swap_remove(chosen);
        self.levels[place] = self.levels[place].max(0.0);
        let left = self.exchange(place, entering, &column);
        self.outside.push(Variable { gain: 0.0, weight: 1.0, ..left });
        self.spread(&self.inverse[place], &mut line.0, &mut line.1);
        for variable in &mut self.outside {
            let entry = variable.weigh(pool, &line.0, &line.1);
            variable.gain -= entering.gain * entry;
            variable.weight = variable.weight.max(entry * entry * entering.weight);
        }
        self.pivots += 1;
        true
    }

    /// Solves it, until no build gains more than a tolerance.
    pub async fn solve(&mut self, pool: &Pool, tolerance: f64) {
        let mut line = (vec![0.0; self.members], vec![0.0; self.prices.len()]);
        let mut made = 0;
        loop {
            if self.pivots >= PIVOTS_PER_INVERSION {
                self.invert(pool);
                line.1.fill(0.0);
            }
            self.price(pool);
            let before = made;
            while self.pivots < PIVOTS_PER_INVERSION
                && made < MOST_PIVOTS * self.basis.len()
                && self.pivot(pool, tolerance, &mut line)
            {
                made += 1;
                if made % PIVOTS_PER_PAUSE == 0 {
                    yield_now().await;
                }
            }
            if made == before {
                break;
            }
        }
        self.prices.iter_mut().for_each(|price| *price = if *price > NOISE * tolerance.sqrt() { *price } else { 0.0 });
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
}
