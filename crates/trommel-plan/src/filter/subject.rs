//! The part of making a filter that is done once for all layouts.

use trommel_ir::{Graph, Node, NodeId};
use trommel_space::Problem;

use super::Threshold;
use crate::machine::{Machine, turn_instructions};

/// A problem with more operations than this is left to the host, because no driver compiles it in fair time.
const MOST_OPERATIONS: usize = 40_000;

/// What a filter tests, whatever its layout.
pub struct Subject<'a> {
    pub(crate) problem: &'a Problem,
    /// The problem's graph, with the test against the bar added.
    pub(super) graph: Graph,
    /// The requirements, split at every `and`.
    pub(super) conditions: Vec<NodeId>,
    /// Whether the score reaches the bar, in a ranked search.
    pub(super) reaches_bar: Option<(NodeId, Threshold)>,
    /// The loop turns that one statement may take on the device.
    pub(super) budget: u32,
    /// The loops that lie in no other, each with the instructions of a turn.
    pub(super) loops: Vec<(NodeId, f64)>,
    /// Whether the filter runs any loop of the model's.
    pub has_loops: bool,
    pub(super) is_too_large: bool,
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
        let mut loops = Vec::new();
        for id in graph.needed(&roots) {
            if let Node::Loop(repeat) = &graph[id] {
                loops.push((id, turn_instructions(&graph, repeat, machine.lookup)));
            }
        }
        // Loops that follow one another in a statement share its budget, and each that starts is counted here.
        let turns_each = machine.turns / loops.len().max(1) as u32;
        let affordable = machine.loop_instructions / loops.iter().map(|(_, turn)| turn).sum::<f64>().max(1.0);
        let budget = turns_each.min(affordable as u32).max(1);
        let is_too_large = graph.operation_count(&roots) > MOST_OPERATIONS;
        Subject { problem, graph, conditions, reaches_bar, budget, has_loops: !loops.is_empty(), loops, is_too_large }
    }

    /// The most instructions that the loops of one candidate take on the device.
    pub(super) fn most_loop_work(&self) -> f64 {
        f64::from(self.budget) * self.loops.iter().map(|(_, turn)| turn).sum::<f64>()
    }
}
