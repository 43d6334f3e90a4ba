//! What a counted loop computes from its turn alone, such as the forcing term of a simulation. It is the same for all
//! candidates, so it is worked out once, and each turn reads it from a table.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::liveness::Liveness;
use crate::{Bounds, Graph, Interpreter, Lockstep, Loop, Node, NodeId, Op, Table, Turns, Value, transplant};

/// A value of fewer operations, none of them dear, costs no more than counting the turns and reading a table.
const LEAST_OPERATIONS: usize = 8;
/// Each value takes a walk through the loop to be weighed, and a table of its own.
const MOST_VALUES: usize = 64;

fn is_worth_a_table(graph: &Graph, alike: &FxHashSet<NodeId>, repeat: &Loop, value: NodeId) -> bool {
    let is_computed = |id: NodeId| alike.contains(&id) && graph.turns_from(id, repeat.depth);
    let op = |id: NodeId| if let Node::Apply(op, _) = graph[id] { Some(op) } else { None };
    let ops: Vec<_> = graph.needed_past(&[value], |id| !is_computed(id)).into_iter().filter_map(op).collect();
    let is_dear = |op: &Op| {
        use Op::*;
        matches!(op, Div | Rem | Modulo | Sqrt | Exp | Log | Sin | Cos | Tan | Atan2 | Pow | Unscale)
    };
    ops.len() >= LEAST_OPERATIONS || ops.iter().any(is_dear)
}

/// Some values of a loop's body, each with its entry for every turn. `constant` knows the nodes outside the loop. The
/// operations that this interprets come out of `budget`.
pub(super) fn timetables(
    graph: &Graph,
    live: &Liveness,
    repeat: &Loop,
    constant: impl Fn(NodeId) -> Option<Value>,
    budget: &mut usize,
) -> Vec<(NodeId, Arc<Table>)> {
    let Turns::AtMost(turns @ 2..) = repeat.turns else { return Vec::new() };
    let Lockstep { uniform, alike, .. } = Lockstep::new(graph, repeat, |id| constant(id).is_some(), |_| true);
    let readers = live.among(&repeat.body).filter(|id| !alike.contains(id));
    let read: FxHashSet<_> = readers.flat_map(|id| graph.operands(id)).chain(repeat.next.iter().copied()).collect();
    let offered = live.among(&repeat.body).filter(|id| alike.contains(id) && read.contains(id)).take(MOST_VALUES);
    let values: Vec<_> = offered.filter(|&id| is_worth_a_table(graph, &alike, repeat, id)).collect();
    if values.is_empty() {
        return Vec::new();
    }

    // One turn, as a graph from the uniform variables to their next values and the tabulated ones.
    let places: Vec<_> = (0..repeat.variables.len()).filter(|&it| uniform.contains(&repeat.variables[it])).collect();
    let mut turn = Graph::default();
    let mut given = Vec::new();
    for (number, &place) in (0..).zip(&places) {
        let variable = repeat.variables[place];
        given.push((variable, turn.input(number, graph.ty(variable), Bounds::of_type(graph.ty(variable)))));
    }
    given.extend(repeat.captured.iter().filter_map(|&id| Some((id, turn.constant(graph.ty(id), constant(id)?)))));
    let roots: Vec<_> = places.iter().map(|&place| repeat.next[place]).chain(values.iter().copied()).collect();
    let roots = transplant(graph, &roots, &mut turn, given);
    let Some(left) = budget.checked_sub(turn.operation_count(&roots).max(values.len()).saturating_mul(turns as usize))
    else {
        return Vec::new();
    };
    *budget = left;

    let mut interpreter = Interpreter::new(&turn, &roots);
    let mut state: Vec<_> = places.iter().filter_map(|&place| constant(repeat.init[place])).collect();
    let mut columns = vec![Vec::new(); values.len()];
    for _ in 0..turns {
        interpreter.run(&state);
        for (output, value) in state.iter_mut().enumerate() {
            *value = interpreter.output(output);
        }
        for (output, column) in (state.len()..).zip(&mut columns) {
            column.push(interpreter.output(output));
        }
    }
    values.into_iter().zip(columns).map(|(id, column)| (id, Table::new(graph.ty(id), column))).collect()
}
