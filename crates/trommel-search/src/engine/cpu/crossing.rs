//! The innermost loop of a tiled sweep, which holds some vectors of outer choices and steps through inner ones.

use rustc_hash::FxHashMap;
use trommel_cpu::{Blueprint, Width};
use trommel_ir::{Graph, Node, NodeId, transplant};
use trommel_plan::Plan;

use super::routines::read_values;

/// The registers that a step of the innermost loop needs for its own values.
const WORKING_REGISTERS: usize = 7;
/// Held vectors share each broadcast of an inner value, and their work can overlap. Past this many, that gains little
/// and leaves more lanes idle at the end of a box.
const MOST_HELD: usize = 4;
/// A processor looks about this many operations ahead. It overlaps the vectors of a shorter loop by itself, and a longer
/// one needs the registers more than the sharing.
const LONG_LOOP: usize = 256;
/// Several copies of more operations than this would not fit the instruction cache.
const LONGEST_INTERLEAVED: usize = 2048;
/// The independent operations that keep a core's vector units busy.
const WANTED_OVERLAP: usize = 6;

/// The vectors whose operations should alternate, in a long and straight loop where each waits for the one before, as in
/// a hash.
fn strands(plan: &Plan) -> Option<usize> {
    let graph = &plan.filter.emitter;
    let is_straight = plan.hot.iter().all(|&id| matches!(graph[id], Node::Apply(..) | Node::Lookup(..)));
    if !is_straight || !(LONG_LOOP + 1..=LONGEST_INTERLEAVED).contains(&plan.hot.len()) {
        return None;
    }
    let mut depths = FxHashMap::default();
    for &id in &plan.hot {
        let deepest = graph.operands(id).filter_map(|operand| depths.get(&operand).copied()).max();
        depths.insert(id, deepest.unwrap_or(0) + 1);
    }
    let vectors: usize = plan.hot.iter().map(|&id| graph.ty(id).words()).sum();
    Some((WANTED_OVERLAP * depths.into_values().max()?).div_ceil(vectors))
}

/// The vectors of outer choices that fit the registers.
pub(super) fn held_vectors(plan: &Plan, width: Width) -> usize {
    let held = if plan.hot_operations() > LONG_LOOP {
        strands(plan).unwrap_or(1).min(width.registers() / WORKING_REGISTERS)
    } else {
        let each = plan.words(&plan.outer_values) + usize::from(plan.counts);
        (width.registers() - WORKING_REGISTERS) / each.max(1)
    };
    held.clamp(1, MOST_HELD)
}

/// For each held vector it marks what is unsure, and counts what is sure.
pub(super) fn crossing(plan: &Plan, held: usize) -> Blueprint {
    let fixed = held * plan.words(&plan.outer_values);
    let stepped = plan.words(&plan.inner_values);
    let is_interleaved = held > 1 && strands(plan).is_some();
    let mut blueprint = Blueprint { fixed, stepped, is_shared: true, is_interleaved, ..Blueprint::default() };
    // Without a sift the lanes hold consecutive outer choices, which differ in one slot.
    blueprint.reads_in_order = plan.sift.is_none();
    let source = &plan.filter.emitter;
    let graph = &mut blueprint.graph;
    let mut numbers = 0..;
    let mut given: Vec<_> = (0..held).map(|_| read_values(source, &plan.outer_values, graph, &mut numbers)).collect();
    let inner = read_values(source, &plan.inner_values, graph, &mut numbers);
    for copies in &mut given {
        copies.extend(&inner);
    }
    let roots = [plan.test.sure, plan.test.maybe];
    if is_interleaved {
        given = interleaved(source, &roots, graph, given);
    }
    for copies in given {
        let test = transplant(source, &roots, graph, copies);
        blueprint.marked.push(graph.and_not(test[1], test[0]));
        if plan.counts {
            blueprint.counted.push(test[0]);
        }
    }
    blueprint
}

/// Nodes of the filter, each with its copy for one held vector.
type Copies = Vec<(NodeId, NodeId)>;

/// Copies each node behind `roots` for all the vectors, before it goes on to the next.
fn interleaved(source: &Graph, roots: &[NodeId], graph: &mut Graph, given: Vec<Copies>) -> Vec<Copies> {
    let mut strands: Vec<_> = given.into_iter().map(FxHashMap::from_iter).collect();
    for id in source.needed_past(roots, |id| strands[0].contains_key(&id)) {
        for copies in &mut strands {
            let copy = graph.rebuild(&source[id], source.ty(id), source.bounds(id), |operand| copies[&operand]);
            copies.insert(id, copy);
        }
    }
    strands.into_iter().map(Vec::from_iter).collect()
}
