//! A problem as a flat list of steps, for the passes that bound it.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use trommel_ir::{Bounds, Node, NodeId, Op, Table, Type};
use trommel_space::{Arrangement, BUDGET_INPUT, Problem, ScoreOrder, Space};

use crate::ratio::Ratio;

/// A slot with more items than this is bounded as a run of positions, and never item by item: each bound walks the
/// lists, and each region that waits holds a copy.
const LONGEST_LIST: u128 = 1 << 17;
/// A size from here up is so far from underflow that it can be divided by, or have its logarithm taken.
pub(crate) const LEAST_MODERATE: f64 = 1e-100;

pub(crate) enum Source {
    /// A constant, or a value of which only its bounds are known.
    Opaque,
    /// The feature with this number.
    Feature(usize),
    /// An entry of a table, at the index that an earlier step gives.
    Lookup(Arc<Table>, usize),
    /// An op on earlier steps, of which the first has this type.
    Apply(Op, Type, [usize; 3]),
}

pub(crate) struct Step {
    pub source: Source,
    pub ty: Type,
    /// Its bounds over the whole space.
    pub bounds: Bounds,
    /// The same as a curve in one earlier step, if it is such a quotient.
    pub ratio: Option<Ratio>,
}

/// A number that each item of a slot has.
pub(crate) struct Feature {
    pub slot: usize,
    pub step: usize,
    /// Its exact value at each position. It is empty for the position itself.
    pub values: Vec<f64>,
}

impl Feature {
    pub fn at(&self, position: u64) -> f64 {
        self.values.get(position as usize).copied().unwrap_or(position as f64)
    }
}

/// A problem, made ready for bounding.
pub struct Tape<'a> {
    /// Its candidates.
    pub space: &'a Space,
    pub(crate) steps: Vec<Step>,
    pub(crate) features: Vec<Feature>,
    /// Whether a slot's positions are kept as a list.
    pub is_listed: Vec<bool>,
    /// Whether a slot goes into a loop, an array or an index of one, and so matters in ways that no step shows.
    pub(crate) is_hidden: Vec<bool>,
    /// The steps that must all be true.
    pub(crate) conditions: Vec<usize>,
    /// The step of the score, and its order. There is none unless a low score may rule a candidate out.
    pub(crate) score: Option<(usize, ScoreOrder)>,
    /// Whether a loop can run out of turns. That is an error even for a candidate that would not have been a result.
    pub may_stick: bool,
}

impl<'a> Tape<'a> {
    /// The number of steps, which is what a bound costs.
    pub fn length(&self) -> usize {
        self.steps.len()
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
        let roots: Vec<_> = conditions.iter().copied().chain(objective.map(|it| it.score)).collect();
        let slot_of = |id: NodeId| {
            let Node::Input(number) = graph[id] else { return None };
            (number != BUDGET_INPUT).then(|| number as usize - 1)
        };
        let picks = || space.slots().iter().map(|slot| &space.picks()[slot.pick].0);
        let fits: Vec<_> = picks().map(|pick| pick.items() <= LONGEST_LIST).collect();
        // Slots that constrain one another need lists. Any other gets one only if it has a feature in a table.
        let mut is_listed: Vec<_> =
            picks().zip(&fits).map(|(pick, &fits)| fits && pick.arrangement() != Arrangement::Repeating).collect();
        let mut places = FxHashMap::default();
        let mut steps = Vec::new();
        let mut features = Vec::new();
        // Nothing is learnt from what goes into a loop or an array.
        let is_sealed = |id: NodeId| matches!(graph[id], Node::Loop(_)) || graph.length(id).is_some();
        let is_opaque = |&id: &NodeId| matches!(graph[id], Node::Exit(..) | Node::Item(_));
        let opaque: Vec<_> = graph.needed(&roots).into_iter().filter(is_opaque).collect();
        let mut is_hidden = vec![false; fits.len()];
        for slot in graph.needed(&opaque).into_iter().filter_map(slot_of) {
            is_hidden[slot] = true;
        }
        for id in graph.needed_past(&roots, is_sealed) {
            let ty = graph.ty(id);
            let bounds = graph.bounds(id);
            // A feature is held in doubles.
            let is_exact = bounds.is_finite() && (ty.is_float() || bounds.magnitude() < 2_f64.powi(53));
            let mut feature = |slot, values| {
                features.push(Feature { slot, step: steps.len(), values });
                Source::Feature(features.len() - 1)
            };
            let source = match &graph[id] {
                Node::Input(_) => slot_of(id).map_or(Source::Opaque, |slot| feature(slot, Vec::new())),
                Node::Lookup(table, index) => match slot_of(*index).filter(|&slot| fits[slot] && is_exact) {
                    Some(slot) => {
                        is_listed[slot] = true;
                        feature(slot, table.values().iter().map(|value| value.to_f64(ty)).collect())
                    }
                    None => Source::Lookup(table.clone(), places[index]),
                },
                Node::Apply(op, operands) => {
                    Source::Apply(*op, graph.ty(operands[0]), operands.map(|operand| places[&operand]))
                }
                Node::Const(_) | Node::Load(..) | Node::Provided(_) | Node::Loop(_) | Node::Exit(..) => Source::Opaque,
                Node::Array(_) | Node::Item(_) | Node::Store(_) => Source::Opaque,
            };
            places.insert(id, steps.len());
            let ratio =
                if let Source::Apply(Op::Div, Type::F64, [a, b, _]) = source { Ratio::of(&steps, a, b) } else { None };
            steps.push(Step { source, ty, bounds, ratio });
        }
        let score = objective.map(|it| (places[&it.score], ScoreOrder::new(graph, it)));
        Tape {
            space,
            steps,
            features,
            is_listed,
            is_hidden,
            conditions: conditions.iter().map(|id| places[id]).collect(),
            score,
            may_stick,
        }
    }
}
