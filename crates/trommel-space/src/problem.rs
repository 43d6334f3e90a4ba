//! Conditions and a score over a space.
//!
//! Input 0 of the graph is the loop budget, and input `1 + s` is the position of slot `s`.

use std::collections::HashSet;

use trommel_ir::{Bounds, Graph, Node, NodeId, Op, Type, Value};

use crate::{Clause, Dynamics, Holding, Indexing, Space, Stock};

/// The turns that the loops of one statement may take for one candidate, if any of them is open.
pub const LOOP_BUDGET: u32 = 1 << 27;

/// The input that holds the loop budget. A back end may try a smaller one first.
pub const BUDGET_INPUT: u32 = 0;

/// The variable of each loop that counts its statement's turns against the budget.
pub const TURNS_VARIABLE: usize = 1;

/// A condition that every result meets.
#[derive(Clone, Debug)]
pub struct Requirement {
    /// False if the candidate is rejected. It is true where a loop ran out of turns before that was known.
    pub holds: NodeId,
    /// Where the condition stands and what it says, for messages.
    pub description: String,
    /// Whether it is the one that the objective makes, which asks for a score that is a number.
    pub is_objective: bool,
    /// Whether it is a fault that rejects the candidate.
    pub is_fault: NodeId,
    /// A `U32`: zero, or one more than the place in [`Problem::indexings`] of an index that was out of range.
    pub bad_index: NodeId,
    /// Like [`Problem::stuck`], for this condition alone.
    pub stuck: NodeId,
    /// Its parts, all of which hold just where it does.
    pub clauses: Vec<Clause>,
}

impl Requirement {
    /// A requirement that cannot fault and that no message names.
    pub fn plain(graph: &mut Graph, holds: NodeId) -> Requirement {
        let none = graph.word(0);
        let is_fault = graph.bool(false);
        Requirement {
            holds,
            description: String::new(),
            is_objective: false,
            is_fault,
            bad_index: none,
            stuck: none,
            clauses: Vec::new(),
        }
    }
}

/// What results are ranked by.
#[derive(Clone, Copy, Debug)]
pub struct Objective {
    /// An integer or an `F64`. The requirements rule out a NaN.
    pub score: NodeId,
    /// Whether more is better.
    pub maximize: bool,
}

/// A space, and the rules that keep and rank its candidates.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The candidates.
    pub space: Space,
    /// The values computed from a candidate.
    pub graph: Graph,
    /// What makes a candidate a result.
    pub requirements: Vec<Requirement>,
    /// What makes a result better.
    pub objective: Option<Objective>,
    /// The further objectives, each of which decides the ties of those before it.
    pub later: Vec<Objective>,
    /// A `U64` key. Of results that share one, only the first in the order of output is kept.
    pub distinct: Option<NodeId>,
    /// A `U32`: zero, or one more than the place in `overruns` of a loop that the requirements, the score, the key or
    /// the starting state need and that ran out of turns.
    pub stuck: NodeId,
    /// For each loop, the message to give if it runs out of turns.
    pub overruns: Vec<String>,
    /// The indices whose bounds do not keep them in range.
    pub indexings: Vec<Indexing>,
    /// How the candidates move, if the problem is one to iterate.
    pub dynamics: Option<Dynamics>,
    /// The item of each slot.
    pub holdings: Vec<Holding>,
    /// The names of the tables.
    pub tables: Vec<String>,
}

impl Problem {
    /// All its objectives, in order.
    pub fn objectives(&self) -> impl Iterator<Item = Objective> {
        self.objective.iter().chain(&self.later).copied()
    }

    /// The items of the candidate at some positions, each once and in a fixed order.
    pub fn items(&self, positions: &[u64]) -> Vec<(Stock, i128)> {
        let held = self.holdings.iter().zip(positions);
        let mut items: Vec<_> = held.filter_map(|(holding, &at)| Some((holding.stock, holding.at(at)?))).collect();
        items.sort_unstable();
        items.dedup();
        items
    }

    /// Adds a requirement that cannot fault and that no message names.
    pub fn require(&mut self, holds: NodeId) {
        self.requirements.push(Requirement::plain(&mut self.graph, holds));
    }

    /// Whether every candidate plainly meets the requirements.
    pub fn admits_all(&self) -> bool {
        self.graph.is(self.stuck, false) && self.requirements.iter().all(|it| self.graph.is(it.holds, true))
    }

    /// Whether plainly none does.
    pub fn admits_none(&self) -> bool {
        self.requirements.iter().any(|it| self.graph.is(it.holds, false))
    }

    /// All that decides whether a candidate is a result, and where it ranks.
    pub fn roots(&self) -> Vec<NodeId> {
        let holds = self.requirements.iter().map(|requirement| requirement.holds);
        holds.chain(self.objective.map(|objective| objective.score)).chain(self.distinct).chain([self.stuck]).collect()
    }

    /// What the requirement at a place computes. That of the objective includes the score.
    pub fn roots_of(&self, place: usize) -> Vec<NodeId> {
        let requirement = &self.requirements[place];
        let score = self.objective.filter(|_| requirement.is_objective).map(|objective| objective.score);
        [requirement.holds].into_iter().chain(score).collect()
    }

    /// The requirements, split at every `and`, each once and in order.
    pub fn conditions(&self) -> Vec<NodeId> {
        let mut pending: Vec<_> = self.requirements.iter().rev().map(|requirement| requirement.holds).collect();
        let mut conditions = Vec::new();
        let mut seen = HashSet::new();
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            if let Node::Apply(Op::And, [a, b, _]) = self.graph[id] {
                pending.extend([b, a]);
            } else {
                conditions.push(id);
            }
        }
        conditions
    }
}

/// The node that holds the loop budget.
pub fn budget_input(graph: &mut Graph) -> NodeId {
    graph.input(BUDGET_INPUT, Type::U32, Bounds::int(0, LOOP_BUDGET.into()))
}

/// The node that holds the position of a slot.
pub fn slot_input(graph: &mut Graph, space: &Space, slot: usize) -> NodeId {
    let crate::Slot { least, greatest, ty, .. } = space.slots()[slot];
    graph.input(slot as u32 + 1, ty, Bounds::int(least.into(), greatest.into()))
}

/// Replaces `inputs` by those of a candidate.
pub fn load_inputs(inputs: &mut Vec<Value>, budget: u32, positions: &[u64]) {
    inputs.clear();
    inputs.push(Value::int(budget.into()));
    inputs.extend(positions.iter().map(|&position| Value::int(position.into())));
}
