//! Sets of positions as words of bits: those that a permutation has used, and those that conditions with `!=` bar.

use trommel_ir::{Graph, Node, NodeId, Op, Type};
use trommel_space::{Arrangement, Space};

use super::Slotted;

/// The most positions of a slot that are kept as a bit set. With more, its words would cost more than they save.
pub(crate) const MOST_MASKED: u128 = 256;

/// Whether conditions on a slot with so many positions become masks. Trying two costs no more than a look-up does.
pub(crate) fn is_worth_masking(items: u128) -> bool {
    (3..=MOST_MASKED).contains(&items)
}

/// One word of the bit set that has only this `U32`.
pub(crate) fn only_bit(graph: &mut Graph, place: NodeId, word: usize) -> NodeId {
    let [none, one] = [0, 1].map(|bits| graph.word(bits));
    let bit = graph.binary(Op::Shl, one, place);
    let own_word = graph.with_int(Op::Shr, place, 5);
    let is_here = graph.with_int(Op::Eq, own_word, word as i128);
    graph.select(is_here, bit, none)
}

/// Adds the conditions that the picks' arrangements make, and gives the sets of those used in place of the others.
pub(super) fn arrange(
    graph: &mut Graph,
    space: &Space,
    positions: &[NodeId],
    conditions: &mut Vec<NodeId>,
) -> Vec<Vec<NodeId>> {
    let mut used = vec![Vec::new(); positions.len()];
    for (pick, slots) in space.picks() {
        let own = &positions[slots.clone()];
        match pick.arrangement() {
            Arrangement::Repeating => {}
            Arrangement::Combination => conditions.extend(own.windows(2).map(|it| graph.binary(Op::Lt, it[0], it[1]))),
            Arrangement::Permutation if pick.items() <= MOST_MASKED => {
                let mut words = vec![graph.int(Type::U32, 0); pick.items().div_ceil(32) as usize];
                for slot in slots.clone() {
                    used[slot].clone_from(&words);
                    for (place, word) in words.iter_mut().enumerate() {
                        let bit = only_bit(graph, positions[slot], place);
                        *word = graph.or(*word, bit);
                    }
                }
            }
            Arrangement::Permutation => {
                for (place, &later) in own.iter().enumerate() {
                    for &earlier in &own[..place] {
                        let is_same = graph.binary(Op::Eq, earlier, later);
                        conditions.push(graph.not(is_same));
                    }
                }
            }
        }
    }
    used
}

/// Takes out the conditions which say just that a slot's position is not some known value, and gives the set of those
/// values. It is built slot by slot, so that slots which must all differ share one.
pub(super) fn bar(nodes: &mut Slotted, position: NodeId, items: u128, conditions: &mut Vec<NodeId>) -> Vec<NodeId> {
    let mut values = Vec::new();
    conditions.retain(|&condition| {
        let value = unequal(nodes, position, condition).filter(|_| is_worth_masking(items));
        values.extend(value);
        value.is_none()
    });
    values.sort_by_key(|&value| nodes.cut_of(value));
    let word = |word: usize| {
        let graph = &mut nodes.graph;
        let all = (1 << (items as usize - 32 * word).min(32)) - 1;
        let set = values.iter().fold(graph.word(0), |set, &value| {
            let value = graph.cast(value, Type::U32);
            let bit = only_bit(graph, value, word);
            let bit = graph.with_int(Op::And, bit, all);
            graph.or(set, bit)
        });
        nodes.learn(set);
        set
    };
    (0..items.div_ceil(32) as usize).filter(|_| !values.is_empty()).map(word).collect()
}

fn unequal(nodes: &Slotted, position: NodeId, condition: NodeId) -> Option<NodeId> {
    let graph = &nodes.graph;
    let Node::Apply(Op::Not, [equation, ..]) = graph[condition] else { return None };
    let Node::Apply(Op::Eq, [a, b, _]) = graph[equation] else { return None };
    let is_known = |id: NodeId| nodes.cut_of(id) < nodes.cut_of(position);
    let (value, other) = if is_known(a) { (a, b) } else { (b, a) };
    let is_position = graph.ty(other) == Type::I64 && graph[other] == Node::Apply(Op::Cast, [position; 3]);
    // A negative value then wraps to a word that is no position.
    (is_position && is_known(value) && Type::I32.holds(graph.bounds(value).ends())).then_some(value)
}
