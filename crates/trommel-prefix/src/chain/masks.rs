//! Conditions as bit sets. Where a prefix can tell all the positions of its next slot that a condition allows at once,
//! the others are never tried.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use trommel_ir::{Graph, Interpreter, NodeId, Op, Table, Type, Value, transplant};
use trommel_space::Space;

use crate::normal::{Normal, is_worth_masking};

/// The most pairs of a known value and a position that are tried for a condition. They take about a millisecond.
const LARGEST_TABLE: i128 = 1 << 15;

/// The conditions of one slot, by how they are tested.
#[derive(Default)]
pub(super) struct Masks {
    /// Those that are tested for each position.
    pub unmasked: Vec<NodeId>,
    /// Those that depend on the position and on no more than one known value, by that value.
    tabulated: BTreeMap<Option<NodeId>, Vec<NodeId>>,
}

impl Masks {
    pub fn new(normal: &Normal, space: &Space, slot: usize) -> Masks {
        let (nodes, items) = (&normal.nodes, space.pick_of(slot).0.items());
        let is_small = |id: NodeId| {
            let values = || nodes.graph.bounds(id).ends().1 - nodes.graph.bounds(id).ends().0 + 1;
            !nodes.graph.ty(id).is_float() && values() <= LARGEST_TABLE / items as i128
        };
        // Even without a condition, a table keeps the position within those that the slot has.
        let mut masks = Masks { tabulated: [(None, Vec::new())].into(), ..Masks::default() };
        for &condition in &normal.conditions[slot + 1] {
            if !is_worth_masking(items) {
                masks.unmasked.push(condition);
            } else {
                match known_in(normal, slot, condition)[..] {
                    [] => masks.tabulated.entry(None).or_default().push(condition),
                    [value] if is_small(value) => masks.tabulated.entry(Some(value)).or_default().push(condition),
                    _ => masks.unmasked.push(condition),
                }
            }
        }
        masks
    }

    /// The known nodes that the mask is made from.
    pub fn needs(&self) -> impl Iterator<Item = NodeId> {
        self.tabulated.keys().flatten().copied()
    }

    /// The words of the mask of a slot that has one, in a graph with a copy of what it needs and of its sets.
    pub fn words(
        &self,
        (normal, space, slot): (&Normal, &Space, usize),
        graph: &mut Graph,
        known: &FxHashMap<NodeId, NodeId>,
    ) -> Vec<NodeId> {
        let mut words = vec![graph.word(u32::MAX); space.pick_of(slot).0.items().div_ceil(32) as usize];
        for (&value, conditions) in &self.tabulated {
            let index = value.map_or(graph.word(0), |value| {
                let copy = graph.cast(known[&value], Type::I64);
                let distance = graph.with_int(Op::Sub, copy, normal.nodes.graph.bounds(value).ends().0);
                graph.cast(distance, Type::U32)
            });
            for (word, table) in words.iter_mut().zip(tables(normal, space, slot, value, conditions)) {
                let allowed = graph.lookup(&Table::new(Type::U32, table), index);
                *word = graph.and(*word, allowed);
            }
        }
        for set in [&normal.used[slot], &normal.barred[slot]] {
            for (word, taken) in words.iter_mut().zip(set) {
                *word = graph.and_not(*word, known[taken]);
            }
        }
        words
    }
}

/// The values of earlier slots that a condition reads.
fn known_in(normal: &Normal, slot: usize, condition: NodeId) -> Vec<NodeId> {
    let nodes = &normal.nodes;
    let mut known = Vec::new();
    nodes.graph.needed_past(&[condition], |id| {
        known.extend((1..=slot).contains(&nodes.cut_of(id)).then(|| nodes.peeled(id)));
        nodes.cut_of(id) <= slot
    });
    known.sort_unstable();
    known.dedup();
    known
}

/// For each word of the mask, the positions that some conditions allow at each value of the known node, from its least.
fn tables(
    normal: &Normal,
    space: &Space,
    slot: usize,
    value: Option<NodeId>,
    conditions: &[NodeId],
) -> Vec<Vec<Value>> {
    let source = &normal.nodes.graph;
    let mut graph = Graph::default();
    let inputs = [normal.positions[slot]].into_iter().chain(value).zip(0..);
    let inputs: Vec<_> =
        inputs.map(|(id, number)| (id, graph.input(number, source.ty(id), source.bounds(id)))).collect();
    let copies = transplant(source, conditions, &mut graph, inputs);
    let holds = graph.all(&copies);
    let mut interpreter = Interpreter::new(&graph, &[holds]);
    let (lo, hi) = value.map_or((0, 0), |value| source.bounds(value).ends());
    let mut tables = vec![vec![0; (hi - lo + 1) as usize]; space.pick_of(slot).0.items().div_ceil(32) as usize];
    for known in lo..=hi {
        for position in space.slots()[slot].least..=space.slots()[slot].greatest {
            interpreter.run(&[Value::int(position.into()), Value::int(known)]);
            tables[position as usize / 32][(known - lo) as usize] |= interpreter.output(0).as_int() << (position % 32);
        }
    }
    tables.into_iter().map(|table| table.into_iter().map(Value::int).collect()).collect()
}
