//! From a problem to a filter: a graph of 32- and 64-bit integers and `f32` that may pass too much, but never too little.
//!
//! A node of the problem is lowered in up to three ways, each on demand:
//!
//! - a bool to a [`Truth`], which knows when it is unsure;
//! - an integer or a decimal to an exact [`Linear`](exact::Linear) sum, in the narrowest type that holds it;
//! - any number to an approximate [`Form`](form::Form), with a bound on its error.
//!
//! Sums stay symbolic until something needs their value, and the [`Emitter`] then groups their terms by level.
//! Where a lowering cannot vouch for a value it raises a *doubt*, and the candidate goes to the host.

mod approximate;
mod comparisons;
mod elementary;
mod emitter;
mod estimate;
mod exact;
mod form;
mod loops;
#[cfg(test)]
mod tests;
mod threshold;
mod truth;

use rustc_hash::FxHashMap;
use trommel_ir::{Graph, Node, NodeId, Op};
use trommel_space::Problem;

use crate::layout::Layout;
use crate::machine::{Machine, turn_instructions};
pub use emitter::Emitter;
pub use threshold::Threshold;
pub use truth::Truth;

/// A problem with more operations than this is left to the host, because no driver compiles it in fair time.
const MOST_OPERATIONS: usize = 40_000;

/// What a filter tests, whatever its layout.
pub struct Subject<'a> {
    pub(crate) problem: &'a Problem,
    /// The problem's graph, with the test against the bar added.
    graph: Graph,
    /// The requirements, split at every `and`.
    conditions: Vec<NodeId>,
    /// Whether the score reaches the bar, in a ranked search.
    reaches_bar: Option<(NodeId, Threshold)>,
    /// The loop turns that one statement may take on the device.
    budget: u32,
    /// The loops that lie in no other, each with the instructions of a turn.
    loops: Vec<(NodeId, f64)>,
    /// Whether the filter runs any loop of the model's.
    pub has_loops: bool,
    is_too_large: bool,
}

impl<'a> Subject<'a> {
    /// Prepares a problem for a machine. If the search is `ranked`, the score must also reach the bar.
    pub fn new(problem: &'a Problem, ranked: bool, machine: Machine) -> Self {
        let mut graph = problem.graph.clone();
        let reaches_bar =
            problem.objective.filter(|_| ranked).map(|it| Threshold::test(&mut graph, &problem.space, it));
        let conditions = problem.conditions();
        let roots: Vec<_> =
            conditions.iter().copied().chain(reaches_bar.map(|it| it.0)).chain([problem.stuck]).collect();
        // Loops that follow one another in a statement share its budget, and each that starts is counted here.
        let mut loops = Vec::new();
        for id in graph.needed(&roots) {
            if let Node::Loop(repeat) = &graph[id] {
                loops.push((id, turn_instructions(&graph, repeat, machine.lookup)));
            }
        }
        let affordable = machine.loop_instructions / loops.iter().map(|(_, turn)| turn).sum::<f64>().max(1.0);
        let budget = (machine.turns / loops.len().max(1) as u32).min(affordable as u32).max(1);
        let is_too_large = graph.operation_count(&roots) > MOST_OPERATIONS;
        Subject { problem, graph, conditions, reaches_bar, budget, has_loops: !loops.is_empty(), loops, is_too_large }
    }

    /// The most instructions that the loops of one candidate take on the device.
    fn most_loop_work(&self) -> f64 {
        f64::from(self.budget) * self.loops.iter().map(|(_, turn)| turn).sum::<f64>()
    }
}

/// A test of candidates that a device can run.
pub struct Filter {
    /// The graph that holds its nodes.
    pub emitter: Emitter,
    /// The position of each slot, then the low digit of a split slot.
    pub inputs: Vec<NodeId>,
    /// The words that [`Threshold::words`] makes.
    pub threshold_inputs: [NodeId; Threshold::WORDS],
    /// How to tell it the bar, in a ranked search.
    pub threshold: Option<Threshold>,
    /// The requirements on outer slots alone.
    pub outer: Truth,
    /// All else: that the cell is a candidate, meets the other requirements and reaches the bar.
    pub rest: Truth,
    /// A `U32`: about how many instructions the cell's loops take, if it has any.
    pub loop_work: Option<NodeId>,
    /// The most that this can be.
    pub most_loop_work: f64,
}

impl Filter {
    pub(crate) fn new(subject: &Subject<'_>, layout: &Layout) -> Filter {
        let mut lowering = Lowering::new(subject, layout);
        let always = lowering.out.bool(true);
        let is_candidate =
            Truth::exactly(layout.constraint(&subject.problem.space, &mut lowering.out, &lowering.inputs));
        let (outer, rest) = if subject.is_too_large {
            (Truth::exactly(always), Truth { sure: lowering.never, maybe: always })
        } else {
            lowering.requirements()
        };
        let rest = lowering.out.both(is_candidate, rest);
        let loop_work = (subject.has_loops && !subject.is_too_large).then(|| lowering.loop_work());
        let most_loop_work = loop_work.map_or(0.0, |_| subject.most_loop_work());
        Filter {
            threshold: lowering.threshold,
            emitter: lowering.out,
            inputs: lowering.inputs,
            threshold_inputs: lowering.threshold_inputs,
            outer,
            rest,
            loop_work,
            most_loop_work,
        }
    }
}

struct Lowering<'a> {
    subject: &'a Subject<'a>,
    source: &'a Graph,
    out: Emitter,
    split: Option<usize>,
    inputs: Vec<NodeId>,
    threshold_inputs: [NodeId; Threshold::WORDS],
    threshold: Option<Threshold>,
    /// The constant false of `out`.
    never: NodeId,
    truths: FxHashMap<NodeId, Truth>,
    linears: FxHashMap<NodeId, exact::Linear>,
    forms: FxHashMap<NodeId, form::Form>,
    /// The variables of each loop, inside it and after it.
    carried: FxHashMap<(NodeId, Option<u32>), loops::Carried>,
    /// For sums of terms, a least value that the requirements so far demand.
    facts: FxHashMap<Vec<(NodeId, i128)>, i128>,
}

impl<'a> Lowering<'a> {
    fn new(subject: &'a Subject<'a>, layout: &Layout) -> Self {
        let (mut emitter, inputs) = Emitter::new(&subject.problem.space, layout);
        let threshold_inputs = std::array::from_fn(|word| emitter.word_input((inputs.len() + word) as u32));
        Lowering {
            subject,
            source: &subject.graph,
            split: layout.split_slot(),
            inputs,
            threshold_inputs,
            threshold: subject.reaches_bar.map(|(_, threshold)| threshold),
            never: emitter.bool(false),
            truths: FxHashMap::default(),
            linears: FxHashMap::default(),
            forms: FxHashMap::default(),
            carried: FxHashMap::default(),
            facts: FxHashMap::default(),
            out: emitter,
        }
    }

    /// The two parts of [`Filter`].
    fn requirements(&mut self) -> (Truth, Truth) {
        let always = Truth::exactly(self.out.bool(true));
        let (mut outer, mut rest) = (always, always);
        for &condition in &self.subject.conditions {
            let truth = self.truth(condition);
            self.learn(condition);
            let part =
                if self.out.level(truth.maybe).is_outer() && !self.subject.has_loops { &mut outer } else { &mut rest };
            *part = self.out.both(*part, truth);
        }
        let reaches_bar = self.subject.reaches_bar.map_or(always, |(test, _)| self.truth(test));
        let (stuck, doubt) = self.word(self.subject.problem.stuck);
        let free = self.out.with_int(Op::Eq, stuck, 0);
        let free = self.out.and_not(free, doubt);
        // Only the host can finish a loop that ran out of turns here.
        let unfinished = self.out.not(free);
        let verdict = self.out.doubted(reaches_bar, unfinished);
        (outer, self.out.both(rest, verdict))
    }

    fn ends(&self, id: NodeId) -> (i128, i128) {
        self.source.bounds(id).ends()
    }
}

/// Runs a step of a recursion on a stack that grows as needed.
fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, step)
}
