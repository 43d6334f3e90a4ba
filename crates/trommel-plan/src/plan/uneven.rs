//! The loops of a test that lanes leave at different turns, and which an engine may run apart from the rest of it.

use trommel_ir::{Graph, Lockstep, Node, NodeId, Turns};

use crate::filter::{Emitter, Part, Truth};
use crate::machine::instructions;

/// Each loop takes two more routines, and carries the results of those before it.
const MOST_LOOPS: usize = 4;
/// Some thousand candidates pass through a turn, or through all that lies between the loops, without a look at the
/// clock. With this many instructions that takes a tenth of a second at most.
const MOST_INSTRUCTIONS: f64 = (1 << 18) as f64;

/// A test in which those loops lie in no branch.
pub struct Uneven {
    /// The loops in the order in which they run, each with the instructions of a turn.
    pub loops: Vec<(NodeId, f64)>,
    /// Where this fails the test does, so no loop need start. It runs no loop itself.
    pub guard: NodeId,
    /// It holds where the plan's own test does.
    pub test: Truth,
}

fn has_open_loop(graph: &Graph, nodes: Vec<NodeId>) -> bool {
    graph.with_bodies(nodes).into_iter().any(|id| matches!(&graph[id], Node::Loop(it) if it.turns == Turns::Open))
}

/// The instructions of a turn, if a node is such a loop, and what a lane knows in it fits a few words.
fn uneven_turn(graph: &Graph, id: NodeId) -> Option<f64> {
    let Node::Loop(repeat) = &graph[id] else { return None };
    let is_scalar = |&id: &NodeId| graph.length(id).is_none() && !matches!(graph[id], Node::Loop(_));
    let turn = instructions(graph, &repeat.body, 1.0);
    let suits = repeat.turns != Turns::BRANCH
        && repeat.variables.iter().chain(&repeat.captured).all(is_scalar)
        && !has_open_loop(graph, repeat.body.clone())
        && turn <= MOST_INSTRUCTIONS
        && !Lockstep::new(graph, repeat, |id| graph.value(id).is_some(), |_| true).is_even;
    suits.then_some(turn)
}

impl Uneven {
    /// For the test that `given` and all the parts hold.
    pub(super) fn new(graph: &mut Emitter, given: Truth, parts: &[Part], counts: bool) -> Option<Uneven> {
        if !graph.has_loops() {
            return None;
        }
        let all = graph.all_of(parts);
        let mut test = graph.both(given, all);
        if !counts {
            test.sure = graph.bool(false);
        }
        let mut between = graph.needed(&[test.sure, test.maybe]);
        let loops: Vec<_> = between.iter().filter_map(|&id| Some((id, uneven_turn(graph, id)?))).collect();
        between.retain(|&id| loops.iter().all(|it| it.0 != id));
        let is_short = instructions(graph, &between, 1.0) <= MOST_INSTRUCTIONS && !has_open_loop(graph, between);
        if !is_short || !(1..=MOST_LOOPS).contains(&loops.len()) {
            return None;
        }
        let plain: Vec<_> = parts.iter().copied().filter(|part| !graph.runs_loop(&[part.truth.maybe])).collect();
        Some(Uneven { loops, guard: graph.all_of(&plain).maybe, test })
    }
}
