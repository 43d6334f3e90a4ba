//! Tables for the dear functions of one or two slots.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use trommel_ir::{Compiler, Evaluator, Graph, Node, NodeId, Table, Type, Value, transplant};
use trommel_space::{Arrangement, BUDGET_INPUT, Problem, Space, slot_input};

use super::instructions_of;

/// A function of fewer instructions costs about what a look-up does, once a filter has narrowed and hoisted its parts.
const LEAST_INSTRUCTIONS: f64 = 160.0;
/// The host fills an entry this many times more slowly than a device would compute it, or nearly.
const LEAST_USES: u128 = 256;
/// The entries of a table, which as singles still fit a core's caches, and of all together: 64 MiB on the host.
const MOST_ENTRIES: u128 = 1 << 20;
const MOST_IN_ALL: u128 = 1 << 22;
/// The instructions for filling all tables: about a second at most, since bounds may make the whole search shorter.
const MOST_WORK: f64 = 2e9;
/// The most functions that are weighed, each of which takes a walk through the graph.
const MOST_FUNCTIONS: usize = 1024;
/// The entries that a thread fills at a time.
const SHARE: usize = 256;

/// The slots that a value depends on, rising.
type Slots = Vec<usize>;

/// The graph with look-ups in place of dear functions, and its roots, if there is any such function.
pub(super) fn tabulated(
    problem: &Problem,
    roots: &[NodeId],
    most_slots: usize,
    candidates: u128,
    compiler: Option<Compiler>,
) -> Option<(Graph, Vec<NodeId>)> {
    let Problem { graph, space, .. } = problem;
    let most_entries = MOST_ENTRIES.min(candidates / LEAST_USES);
    let fits = |slots: &Slots| slots.len() <= most_slots && entries(space, slots) <= most_entries;
    let mut groups = BTreeMap::<Slots, Vec<NodeId>>::new();
    for (id, slots) in widest_functions(graph, roots, fits).into_iter().take(MOST_FUNCTIONS) {
        if instructions_of(graph, &[id]) >= LEAST_INSTRUCTIONS {
            groups.entry(slots).or_default().push(id);
        }
    }
    let mut target = Graph::default();
    let mut lookups = Vec::new();
    let mut work = 0.0;
    let mut all_entries = 0;
    for (slots, functions) in groups {
        work += entries(space, &slots) as f64 * instructions_of(graph, &functions);
        all_entries += entries(space, &slots) * functions.len() as u128;
        if work > MOST_WORK || all_entries > MOST_IN_ALL {
            break;
        }
        let index = index(&mut target, space, &slots);
        let columns = filled(problem, &slots, &functions, compiler);
        for (id, values) in functions.into_iter().zip(columns) {
            lookups.push((id, target.lookup(&Table::new(graph.ty(id), values), index)));
        }
    }
    (!lookups.is_empty()).then(|| {
        let roots = transplant(graph, roots, &mut target, lookups);
        (target, roots)
    })
}

fn positions(space: &Space, slot: usize) -> u128 {
    u128::from(space.slots()[slot].greatest) + 1
}

fn entries(space: &Space, slots: &[usize]) -> u128 {
    slots.iter().fold(1, |entries, &slot| entries.saturating_mul(positions(space, slot)))
}

/// The computed scalars whose slots fit a table, and which are roots or are read by something whose slots do not.
fn widest_functions(graph: &Graph, roots: &[NodeId], fits: impl Fn(&Slots) -> bool) -> Vec<(NodeId, Slots)> {
    let nodes = graph.needed(roots);
    let mut narrow = FxHashMap::<NodeId, Slots>::default();
    let mut wanted: FxHashSet<_> = roots.iter().copied().collect();
    for &id in &nodes {
        let own = match graph[id] {
            // What an open loop comes to depends on who runs it.
            Node::Input(BUDGET_INPUT) => None,
            Node::Input(number) => Some(vec![number as usize - 1]),
            _ => graph.operands(id).try_fold(Slots::new(), |mut all, operand| {
                all.extend(narrow.get(&operand)?);
                all.sort_unstable();
                all.dedup();
                Some(all)
            }),
        };
        match own.filter(&fits) {
            Some(slots) => drop(narrow.insert(id, slots)),
            None => wanted.extend(graph.operands(id)),
        }
    }
    let is_computed = |id: NodeId| matches!(graph[id], Node::Apply(..) | Node::Exit(..) | Node::Item(_));
    let functions =
        nodes.into_iter().filter(|&id| wanted.contains(&id) && is_computed(id) && graph.length(id).is_none());
    functions.filter_map(|id| Some((id, narrow.remove(&id).filter(|slots| !slots.is_empty())?))).collect()
}

/// The earlier slot changes fastest, since it is the one in which the lanes of a sweep differ.
fn index(graph: &mut Graph, space: &Space, slots: &[usize]) -> NodeId {
    let mut index = graph.word(0);
    for &slot in slots.iter().rev() {
        let position = slot_input(graph, space, slot);
        let position = graph.cast(position, Type::U32);
        index = graph.scale_and_add(index, positions(space, slot) as i128, position);
    }
    index
}

/// Whether some candidate has these positions in these slots.
fn occur(space: &Space, slots: &[usize], at: &[u64]) -> bool {
    let are_in_range = slots.iter().zip(at).all(|(&slot, &position)| position >= space.slots()[slot].least);
    are_in_range
        && match (slots, at) {
            (&[first, second], &[a, b]) if space.pick_of(first).1.contains(&second) => {
                match space.pick_of(first).0.arrangement() {
                    Arrangement::Combination => a + (second - first) as u64 <= b,
                    Arrangement::Permutation => a != b,
                    Arrangement::Repeating => true,
                }
            }
            _ => true,
        }
}

/// The entries of each function. One that no candidate reads repeats another, and so does not widen the bounds.
fn filled(problem: &Problem, slots: &[usize], functions: &[NodeId], compiler: Option<Compiler>) -> Vec<Vec<Value>> {
    let space = &problem.space;
    let evaluator = Evaluator::new(&problem.graph, functions, compiler);
    let start = || (evaluator.clone(), vec![Value::default(); 1 + space.slots().len()]);
    let row = |(evaluator, inputs): &mut (Evaluator, Vec<Value>), index: usize| {
        let first = positions(space, slots[0]) as u64;
        let at = &[index as u64 % first, index as u64 / first][..slots.len()];
        occur(space, slots, at).then(|| {
            for (&slot, &position) in slots.iter().zip(at) {
                inputs[1 + slot] = Value::int(position.into());
            }
            evaluator.run(inputs);
            (0..functions.len()).map(|place| evaluator.output(place)).collect::<Vec<_>>()
        })
    };
    let indices = (0..entries(space, slots) as usize).into_par_iter().with_min_len(SHARE);
    let rows: Vec<_> = indices.map_init(start, row).collect();
    let any = rows.iter().flatten().next().expect("there is a candidate");
    (0..functions.len()).map(|place| rows.iter().map(|row| row.as_ref().unwrap_or(any)[place]).collect()).collect()
}
