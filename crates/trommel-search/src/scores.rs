//! The scores of results by several objectives, and conditions on them.

use trommel_ir::{Compiler, Evaluator, NodeId, Op, Type, Value};
use trommel_space::{LOOP_BUDGET, Objective, Problem, ScoreOrder, load_inputs};

/// From this size on, not every integer is a double.
pub(crate) const INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// Computes some objectives for candidates that are known to be results.
pub(crate) struct Scorer {
    pub orders: Vec<ScoreOrder>,
    evaluator: Evaluator,
    inputs: Vec<Value>,
}

impl Scorer {
    pub fn new(problem: &Problem, objectives: &[Objective], compiler: Option<Compiler>) -> Scorer {
        let nodes: Vec<_> = objectives.iter().map(|objective| objective.score).collect();
        Scorer {
            orders: objectives.iter().map(|&objective| ScoreOrder::new(&problem.graph, objective)).collect(),
            evaluator: Evaluator::new(&problem.graph, &nodes, compiler),
            inputs: Vec::new(),
        }
    }

    pub fn scores(&mut self, positions: &[u64]) -> Vec<Value> {
        load_inputs(&mut self.inputs, LOOP_BUDGET, positions);
        self.evaluator.run(&self.inputs);
        (0..self.orders.len()).map(|place| self.evaluator.output(place)).collect()
    }

    /// The rank of each of some scores. Lower is better.
    pub fn ranks(&self, scores: &[Value]) -> Vec<i128> {
        self.orders.iter().zip(scores).map(|(order, &score)| order.rank(score)).collect()
    }

    pub fn ranks_at(&mut self, positions: &[u64]) -> Vec<i128> {
        let scores = self.scores(positions);
        self.ranks(&scores)
    }
}

/// Requires an objective to beat a score or to tie with it.
pub(crate) fn require_reaching(problem: &mut Problem, objective: Objective, score: Value) {
    let graph = &mut problem.graph;
    let (order, ty) = (ScoreOrder::new(graph, objective), graph.ty(objective.score));
    let least = match ty.is_float() {
        true => order.worst_tie(score),
        false => Value::int(score.as_int().clamp(ty.limits().0, ty.limits().1)),
    };
    let (lower, higher) = order.worse_and_better((graph.constant(ty, least), objective.score));
    let holds = graph.binary(Op::Le, lower, higher);
    problem.require(holds);
}

/// An `F64` that is higher the better an objective is.
pub(crate) fn merit_node(problem: &mut Problem, objective: Objective) -> NodeId {
    let real = problem.graph.cast(objective.score, Type::F64);
    if objective.maximize { real } else { problem.graph.unary(Op::Neg, real) }
}

/// A value that the [`merit_node`] of each result reaches that beats a score, or that ties with it unless ties lose.
pub(crate) fn least_merit(problem: &Problem, objective: Objective, score: Value, ties_lose: bool) -> f64 {
    let ty = problem.graph.ty(objective.score);
    let merit = ScoreOrder::new(&problem.graph, objective).sign() * score.to_f64(ty);
    match ty.is_float() {
        _ if !merit.is_finite() => merit,
        true if ties_lose => merit.next_up(),
        true => ScoreOrder::below_ties(merit),
        false if ties_lose && merit.abs() < INEXACT => merit + 1.0,
        false => merit,
    }
}
