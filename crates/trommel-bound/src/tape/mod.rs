//! A problem as a flat list of steps, for the passes that bound it.

mod builder;
mod curves;
mod features;
mod ratio;

use std::ops::Range;
use std::sync::Arc;

use trommel_ir::{Bounds, Node, Op, Table, Type};
use trommel_space::{Problem, ScoreOrder, Space};

use builder::Builder;
pub(crate) use curves::{Curve, MOST_VALUES};
pub(crate) use features::{Columns, Feature};
use ratio::Ratio;

/// A size from here up is so far from underflow that it can be divided by, or have its logarithm taken.
pub(crate) const LEAST_MODERATE: f64 = 1e-100;

pub(crate) enum Source {
    /// A constant, or a value of which only its bounds are known.
    Opaque,
    /// The features with these numbers, added in this order. Integers do not wrap on the way.
    Sum(Range<usize>),
    /// An entry of a table, at the index that an earlier step gives.
    Lookup(Arc<Table>, usize),
    /// A function of one earlier step that has few values.
    Curve(Curve),
    /// An op on earlier steps, of which the first has this type.
    Apply(Op, Type, [usize; 3]),
}

impl Source {
    /// The steps that it reads.
    pub fn operands(&self) -> &[usize] {
        match self {
            Source::Opaque | Source::Sum(_) => &[],
            Source::Lookup(_, index) => std::slice::from_ref(index),
            Source::Curve(curve) => std::slice::from_ref(&curve.base),
            Source::Apply(op, _, places) => &places[..op.arity()],
        }
    }
}

pub(crate) struct Step {
    pub source: Source,
    pub ty: Type,
    /// Its bounds over the whole space.
    pub bounds: Bounds,
    /// The same as a curve in one earlier step, if it is such a quotient.
    pub ratio: Option<Ratio>,
}

impl Step {
    /// Whether a limit on it says little or nothing of its operands.
    fn scrambles(&self) -> bool {
        match self.source {
            Source::Opaque => self.bounds.only_value().is_none(),
            Source::Lookup(..) => true,
            Source::Sum(_) | Source::Curve(_) => false,
            Source::Apply(Op::And | Op::Or | Op::Xor | Op::Not, ty, _) => ty != Type::Bool,
            Source::Apply(Op::Rem | Op::Modulo | Op::Sin | Op::Cos | Op::Tan | Op::Atan2, ..) => true,
            Source::Apply(Op::Bitcast | Op::Popcount | Op::LeadingZeros | Op::TrailingZeros, ..) => true,
            // An integer that can be anything has wrapped.
            Source::Apply(..) => self.ty.is_int() && self.bounds.ends() == self.ty.limits(),
        }
    }
}

/// A problem, made ready for bounding.
pub struct Tape<'a> {
    /// Its candidates.
    pub space: &'a Space,
    pub(crate) steps: Vec<Step>,
    /// The node of each step.
    #[cfg(test)]
    pub(crate) nodes: Vec<trommel_ir::NodeId>,
    pub(crate) features: Vec<Feature>,
    /// The features of each slot.
    pub(crate) columns: Vec<Columns>,
    /// Whether a slot's positions are kept as a list.
    pub is_listed: Vec<bool>,
    /// Whether a slot goes into a loop, an array or an index of one, and so matters in ways that no step shows.
    pub(crate) is_hidden: Vec<bool>,
    /// The steps that must all be true.
    pub(crate) conditions: Vec<usize>,
    /// The step of the score, and its order. There is none unless a low score may rule a candidate out.
    pub(crate) score: Option<(usize, ScoreOrder)>,
    /// Beside a score, the same for the later objectives.
    pub(crate) later: Vec<(usize, ScoreOrder)>,
    /// Beside a score, the integer whose low 64 bits are the key of `distinct`.
    pub(crate) key: Option<usize>,
    /// Whether a loop can run out of turns. That is an error even for a candidate that would not have been a result.
    pub may_stick: bool,
}

impl<'a> Tape<'a> {
    /// The number of steps and features, which is what a bound costs.
    pub fn length(&self) -> usize {
        self.steps.len() + self.features.len()
    }

    /// Whether a low score may rule a candidate out.
    pub fn is_ranked(&self) -> bool {
        self.score.is_some()
    }

    /// The least and the greatest key of `distinct`, if the score counts and a limit on the key can narrow a region.
    pub fn keys(&self) -> Option<(i128, i128)> {
        let key = self.key?;
        let mut is_needed = vec![false; key + 1];
        is_needed[key] = true;
        for (place, step) in self.steps[..=key].iter().enumerate().rev() {
            if is_needed[place] {
                if step.scrambles() {
                    return None;
                }
                step.source.operands().iter().for_each(|&operand| is_needed[operand] = true);
            }
        }
        Some(self.steps[key].bounds.ends())
    }

    /// The score counts only if the search `is_ranked`.
    pub fn new(problem: &'a Problem, is_ranked: bool) -> Self {
        Tape::over(&problem.space, problem, is_ranked)
    }

    /// The same for a problem that does not outlive it, with a space that equals this one.
    pub fn over(space: &'a Space, problem: &Problem, is_ranked: bool) -> Self {
        let graph = &problem.graph;
        let conditions = problem.conditions();
        let may_stick = !graph.is(problem.stuck, false);
        let objective = problem.objective.filter(|_| is_ranked && !may_stick);
        // Before its cast, a key that crosses zero has neighbours for neighbours.
        let key = problem.distinct.filter(|_| objective.is_some()).map(|key| match graph[key] {
            Node::Apply(Op::Cast, [signed, ..]) if graph.ty(signed).is_int() && graph.ty(signed).bits() <= 64 => signed,
            _ => key,
        });
        let later = if objective.is_some() { &problem.later[..] } else { &[] };
        let scores = objective.iter().chain(later).map(|it| it.score);
        let roots: Vec<_> = conditions.iter().copied().chain(scores).chain(key).collect();
        let built = Builder::of(space, graph, &roots);
        Tape {
            space,
            conditions: conditions.iter().map(|id| built.places[id]).collect(),
            score: objective.map(|it| (built.places[&it.score], ScoreOrder::new(graph, it))),
            later: later.iter().map(|&it| (built.places[&it.score], ScoreOrder::new(graph, it))).collect(),
            key: key.map(|key| built.places[&key]),
            #[cfg(test)]
            nodes: built.nodes(),
            columns: (0..space.slots().len()).map(|slot| Columns::of(&built.features, slot)).collect(),
            steps: built.steps,
            features: built.features,
            is_listed: built.is_listed,
            is_hidden: built.is_hidden,
            may_stick,
        }
    }
}
