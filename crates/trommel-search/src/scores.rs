//! The scores of results by several objectives, and conditions on them.

use trommel_ir::{Compiler, Evaluator, Graph, NodeId, Op, Value};
use trommel_space::{LOOP_BUDGET, Objective, Problem, ScoreOrder, load_inputs};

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

/// One score of the result with a number.
pub(crate) fn score_of(problem: &Problem, objective: Objective, number: u128) -> Value {
    Scorer::new(problem, &[objective], None).scores(&problem.space.positions(number))[0]
}

/// Requires an objective to beat a score or to tie with it.
pub(crate) fn require_reaching(problem: &mut Problem, objective: Objective, score: Value) {
    let graph = &mut problem.graph;
    let (order, ty) = (ScoreOrder::new(graph, objective), graph.ty(objective.score));
    let least = match ty.is_float() {
        true => order.worst_tie(score),
        false => Value::int(score.as_int().clamp(ty.limits().0, ty.limits().1)),
    };
    let least = graph.constant(ty, least);
    let holds = reaches(graph, objective, least);
    problem.require(holds);
}

/// A score that each result reaches which beats this one, or which ties with it unless ties lose.
pub(crate) fn least_to_win(problem: &Problem, objective: Objective, score: Value, ties_lose: bool) -> Value {
    let (order, ty) = (ScoreOrder::new(&problem.graph, objective), problem.graph.ty(objective.score));
    if !ty.is_float() {
        let least = if ties_lose { order.next_better(score.as_int()) } else { score.as_int() };
        return Value::int(least.clamp(ty.limits().0, ty.limits().1));
    }
    let merit = order.sign() * score.as_float();
    let least = if ties_lose || merit.is_infinite() { merit } else { ScoreOrder::below_ties(merit) };
    Value::float(order.sign() * if ties_lose { least.next_up() } else { least })
}

/// Whether an objective is at least as good as a node of its type.
pub(crate) fn reaches(graph: &mut Graph, objective: Objective, least: NodeId) -> NodeId {
    let (lower, higher) = ScoreOrder::new(graph, objective).worse_and_better((least, objective.score));
    graph.binary(Op::Le, lower, higher)
}

/// A condition that holds for all results that [`least_to_win`] speaks of.
pub(crate) fn may_beat(problem: &mut Problem, objective: Objective, score: Value, ties_lose: bool) -> NodeId {
    let least = least_to_win(problem, objective, score, ties_lose);
    let least = problem.graph.constant(problem.graph.ty(objective.score), least);
    reaches(&mut problem.graph, objective, least)
}
