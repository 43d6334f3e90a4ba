//! Which parts of a rule a device takes on. The others are left to the judge.

use rustc_hash::FxHashSet;
use trommel_ir::{Graph, Lockstep, Node, NodeId, Storage};

use super::exactness::Exactness;
use crate::machine::{MOST_OPERATIONS, Machine, instructions, turns};

/// Each part that is refused takes a walk through the graph, so after this many the rest are not tried.
const MOST_REFUSALS: usize = 16;

/// What some nodes take of a device.
#[derive(Clone, Copy, Default)]
struct Load {
    operations: usize,
    instructions: f64,
    turns: f64,
    array_words: usize,
}

/// For each part, given by its roots, whether it fits beside the earlier ones that do.
pub(super) fn fitting(graph: &Graph, parts: &[&[NodeId]], exactness: &Exactness, machine: Machine) -> Vec<bool> {
    let mut taken = FxHashSet::default();
    let mut roots = Vec::new();
    let mut load = Load::default();
    let mut refusals = 0;
    let fits = |part: &&[NodeId]| {
        if refusals >= MOST_REFUSALS {
            return part.iter().all(|&id| graph.value(id).is_some());
        }
        let nodes = graph.needed_past(part, |id| taken.contains(&id));
        let inside = graph.with_bodies(nodes.clone());
        let has_arrays = inside.iter().any(|&id| graph.length(id).is_some());
        let doubles = inside.iter().filter(|&&id| exactness.is_double(id));
        let lengthening: usize = doubles.map(|&id| machine.lengthening(graph, id)).sum();
        let more = Load {
            operations: load.operations + graph.count_operations(&nodes) + lengthening,
            instructions: load.instructions + instructions(graph, &nodes, machine.lookup),
            turns: load.turns + turns(graph, &nodes),
            array_words: if has_arrays {
                Storage::new(graph, &[&roots[..], part].concat()).words()
            } else {
                load.array_words
            },
        };
        let fits = more.operations <= MOST_OPERATIONS
            && more.instructions <= machine.loop_instructions
            && more.turns <= machine.turn_limit / 2.0
            && more.array_words <= machine.array_words
            && inside.iter().all(|&id| scattered_items(graph, id) <= machine.scattered_items);
        if fits {
            load = more;
            taken.extend(nodes);
            roots.extend_from_slice(part);
        } else {
            refusals += 1;
        }
        fits
    };
    parts.iter().map(fits).collect()
}

/// If a node is a loop that lanes leave at different turns, the length of the longest array in which they write to
/// different places. Each lane of a vector then waits for the slowest, on loads and stores that are made one by one, so
/// scalar code may be faster. It is zero for any other node.
pub(super) fn scattered_items(graph: &Graph, id: NodeId) -> u32 {
    let Node::Loop(repeat) = &graph[id] else { return 0 };
    let lockstep = Lockstep::new(graph, repeat, |id| graph.value(id).is_some(), |_| true);
    let scattered = |&id: &NodeId| match graph[id] {
        Node::Store([_, _, index, _]) if !lockstep.is_even && !lockstep.alike.contains(&index) => graph.length(id),
        _ => None,
    };
    repeat.body.iter().filter_map(scattered).max().unwrap_or(0)
}
