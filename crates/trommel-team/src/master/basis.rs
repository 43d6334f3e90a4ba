//! The basis of the linear program, with its dense inverse.
//!
//! There is an equation for each member and for each row, numbered in that order. Only those that a build in the basis
//! has touched are kept as *constraints*; the others plainly hold.

use multiversion::multiversion;
use rustc_hash::FxHashSet;

use crate::pool::BuildId;

/// An entry that is smaller than this is no pivot.
pub(super) const LEAST_PIVOT: f64 = 1e-7;
/// What is left of an entry that has cancelled.
pub(super) const NOISE: f64 = 1e-12;
/// Each row may be used this much more than once, times a number of its own from 1 to 2. Without that, nearly every
/// pivot would be degenerate.
const PERTURBATION: f64 = 1e-7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Build(BuildId),
    /// What is left of this equation. For a member, that it goes without.
    Slack(u32),
}

#[derive(Clone)]
pub(super) struct Variable {
    pub kind: Kind,
    /// The equations in which it has a 1.
    pub equations: Box<[u32]>,
    pub cost: f64,
    /// Outside the basis: its reduced cost, and its Devex weight.
    pub gain: f64,
    pub weight: f64,
    /// Whether it must leave the basis.
    pub is_banned: bool,
}

impl Variable {
    pub fn new(kind: Kind, equations: Box<[u32]>, cost: f64) -> Variable {
        Variable { kind, equations, cost, gain: 0.0, weight: 1.0, is_banned: false }
    }

    fn slack(equation: u32, cost: f64) -> Variable {
        Variable::new(Kind::Slack(equation), [equation].into(), cost)
    }

    /// The sum of a number for each of its equations.
    #[inline]
    pub fn weigh(&self, numbers: &[f64]) -> f64 {
        self.equations.iter().map(|&equation| numbers[equation as usize]).sum()
    }
}

/// No operation is fused, so each version gives the same bits.
#[multiversion(targets("x86_64+avx2"))]
fn subtract(line: &mut [f64], factor: f64, other: &[f64]) {
    line.iter_mut().zip(other).for_each(|(entry, other)| *entry -= factor * other);
}

#[derive(Clone)]
pub(super) struct Basis {
    members: usize,
    /// The value of a member who goes without.
    penalty: f64,
    /// The equation of each constraint, and the constraint of each equation that has one.
    equations: Vec<u32>,
    constraints: Vec<Option<u32>>,
    pub variables: Vec<Variable>,
    pub levels: Vec<f64>,
    inverse: Vec<Vec<f64>>,
}

impl Basis {
    /// One in which all go without.
    pub fn new(members: usize, equations: usize, penalty: f64) -> Basis {
        let (variables, levels, inverse) = Default::default();
        let mut basis = Basis {
            members,
            penalty,
            equations: Vec::new(),
            constraints: vec![None; equations],
            variables,
            levels,
            inverse,
        };
        for member in 0..members as u32 {
            basis.constraint(member);
        }
        basis
    }

    pub fn size(&self) -> usize {
        self.variables.len()
    }

    /// The constraint of an equation. A new one has its slack in the basis.
    fn constraint(&mut self, equation: u32) -> usize {
        if let Some(constraint) = self.constraints[equation as usize] {
            return constraint as usize;
        }
        let (constraint, is_member) = (self.size(), (equation as usize) < self.members);
        self.constraints[equation as usize] = Some(constraint as u32);
        self.equations.push(equation);
        self.inverse.iter_mut().for_each(|line| line.push(0.0));
        self.inverse.push((0..=constraint).map(|other| f64::from(other == constraint)).collect());
        self.variables.push(Variable::slack(equation, if is_member { self.penalty } else { 0.0 }));
        // Multiples of the golden ratio spread evenly.
        let perturbation = PERTURBATION * (1.0 + (f64::from(equation) * 0.618_033_988_749_895).fract());
        self.levels.push(if is_member { 1.0 } else { 1.0 + perturbation });
        constraint
    }

    /// The column of a variable, in terms of the basis.
    pub fn column(&mut self, variable: &Variable) -> Vec<f64> {
        let constraints: Vec<_> = variable.equations.iter().map(|&equation| self.constraint(equation)).collect();
        self.inverse.iter().map(|line| constraints.iter().map(|&constraint| line[constraint]).sum()).collect()
    }

    /// Puts a variable with this column at a place, and returns the one that was there.
    pub fn exchange(&mut self, place: usize, entering: Variable, column: &[f64]) -> Variable {
        let mut own = std::mem::take(&mut self.inverse[place]);
        own.iter_mut().for_each(|entry| *entry = if entry.abs() > NOISE { *entry / column[place] } else { 0.0 });
        let step = self.levels[place] / column[place];
        for ((line, level), &factor) in self.inverse.iter_mut().zip(&mut self.levels).zip(column) {
            if factor.abs() > NOISE {
                subtract(line, factor, &own);
                *level -= factor * step;
            }
        }
        (self.inverse[place], self.levels[place]) = (own, step);
        std::mem::replace(&mut self.variables[place], entering)
    }

    /// Writes numbers for the constraints at their equations.
    fn spread(&self, numbers: &[f64], by_equation: &mut [f64]) {
        self.equations.iter().zip(numbers).for_each(|(&equation, &number)| by_equation[equation as usize] = number);
    }

    /// Writes a line of the inverse by equations, over one that has only been written for this basis.
    pub fn line(&self, place: usize, by_equation: &mut [f64]) {
        self.spread(&self.inverse[place], by_equation);
    }

    /// The square of that line's length.
    pub fn steepness(&self, place: usize) -> f64 {
        self.inverse[place].iter().map(|entry| entry * entry).sum()
    }

    /// Writes the dual of each equation.
    pub fn duals(&self, by_equation: &mut [f64]) {
        let mut duals = vec![0.0; self.size()];
        for (variable, line) in self.variables.iter().zip(&self.inverse).filter(|(variable, _)| variable.cost != 0.0) {
            subtract(&mut duals, -variable.cost, line);
        }
        by_equation.fill(0.0);
        self.spread(&duals, by_equation);
    }

    /// Starts again from slacks, and puts the builds back if the basis `stays`. That clears the errors that have
    /// gathered, and the constraints that are no longer touched. It returns the variables that are then outside.
    pub fn rebuild(&mut self, stays: bool) -> Vec<Variable> {
        let old = std::mem::replace(self, Basis::new(self.members, self.constraints.len(), self.penalty)).variables;
        let kinds: FxHashSet<_> = old.iter().map(|variable| variable.kind).collect();
        let mut outside = Vec::new();
        for variable in old.into_iter().filter(|variable| matches!(variable.kind, Kind::Build(_))) {
            let column = if stays { self.column(&variable) } else { Vec::new() };
            let free = (0..column.len()).filter(|&place| !kinds.contains(&self.variables[place].kind));
            outside.push(match free.max_by(|&a, &b| column[a].abs().total_cmp(&column[b].abs())) {
                Some(place) if column[place].abs() > LEAST_PIVOT => self.exchange(place, variable, &column),
                _ => variable,
            });
        }
        outside
    }
}
