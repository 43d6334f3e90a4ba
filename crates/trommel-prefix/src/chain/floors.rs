//! The least that the rest of a cost can be, by trying the terms that depend on one or two slots.
//!
//! That sees what intervals cannot: two slots of a permutation never hold one item, and if all items are used, each that
//! is left must still be paid for. For a tour, it is the shortest way into each city that is not yet visited.

use trommel_ir::{Graph, Interpreter, NodeId, Op, Table, Type, Value};
use trommel_space::{Arrangement, Space};

use super::ends::add;
use super::uses_all;
use crate::normal::Normal;

/// The operations that may be interpreted, which take about ten milliseconds. Terms past that get their fixed bounds.
const EFFORT: usize = 2_000_000;

/// For each slot and each of its positions, the least sum of the terms that it completes.
pub(super) struct Floors(Vec<Vec<f64>>);

impl Floors {
    pub fn new(normal: &Normal, space: &Space) -> Floors {
        let mut effort = EFFORT;
        let of_slot = |slot: usize| {
            let mut sums = vec![0.0; space.pick_of(slot).0.items() as usize];
            for &term in normal.terms(slot + 1) {
                let fixed = normal.nodes.graph.bounds(term).float_ends().0;
                let tried = tried(normal, space, term, &mut effort).unwrap_or_default();
                for (position, sum) in sums.iter_mut().enumerate() {
                    *sum += tried.get(position).copied().filter(|least| least.is_finite()).unwrap_or(fixed);
                }
            }
            sums
        };
        let is_useful = normal.cost.as_ref().is_some_and(|cost| cost.margin.is_finite());
        Floors((0..normal.positions.len()).filter(|_| is_useful).map(of_slot).collect())
    }

    /// Those of one slot, unless the cost has no finite bounds.
    pub fn of_slot(&self, slot: usize) -> Option<&[f64]> {
        self.0.get(slot).map(Vec::as_slice)
    }

    /// The least of the terms after a cut, given the words of the positions that its permutation has used.
    pub fn rest(&self, graph: &mut Graph, ty: Type, space: &Space, cut: usize, used: &[NodeId]) -> Option<NodeId> {
        self.0.get(cut)?;
        let (pick, slots) = space.pick_of(cut);
        let value = |real: f64| if ty == Type::F64 { Value::float(real) } else { Value::int(real as i128) };
        let least = |values: &mut dyn Iterator<Item = f64>| values.fold(f64::INFINITY, f64::min);
        // What an item costs wherever it goes is counted for the item, and only the remainder for the slot.
        let pays_all = !used.is_empty() && uses_all(pick);
        let of_item = |item: usize| least(&mut self.0[cut..slots.end].iter().map(|floors| floors[item]));
        let of_items: Vec<_> = (0..pick.items() as usize).filter(|_| pays_all).map(of_item).collect();
        let of_slot = |slot: usize| {
            let counted = |item: usize| of_items.get(item).filter(|_| slot < slots.end).unwrap_or(&0.0);
            least(&mut self.0[slot].iter().enumerate().map(|(item, floor)| floor - counted(item)))
        };
        let mut rest = graph.constant(ty, value((cut..self.0.len()).map(of_slot).sum()));
        for (byte, items) in of_items.chunks(8).enumerate() {
            let unused = |bits: usize| (0..items.len()).filter(|bit| bits >> bit & 1 == 0).map(|bit| items[bit]).sum();
            let table = Table::new(ty, (0..256).map(unused).map(value).collect());
            let shifted = graph.with_int(Op::Shr, used[byte / 4], 8 * (byte % 4) as i128);
            let bits = graph.with_int(Op::And, shifted, 0xFF);
            let own = graph.lookup(&table, bits);
            rest = add(graph, rest, own);
        }
        Some(rest)
    }
}

/// The least value of a term for each position of its last slot, if it has at most one other and that is affordable.
fn tried(normal: &Normal, space: &Space, term: NodeId, effort: &mut usize) -> Option<Vec<f64>> {
    let nodes = &normal.nodes;
    let support = Some(nodes.support(term)).filter(|support| support.count_ones() <= 2)?;
    let (first, last) = (support.trailing_zeros() as usize, nodes.cut_of(term) - 1);
    let positions = |slot: usize| space.slots()[slot].least..space.slots()[slot].greatest + 1;
    let others = if first == last { 0..1 } else { positions(first) };
    let cells = usize::try_from(others.end * positions(last).end).ok()?;
    *effort = effort.checked_sub(cells.checked_mul(1 + nodes.graph.operation_count(&[term]))?)?;
    let (pick, slots) = space.pick_of(last);
    let goes_with = |other: u64, own: u64| match pick.arrangement() {
        Arrangement::Combination if (slots.start..last).contains(&first) => other + (last - first) as u64 <= own,
        Arrangement::Permutation if (slots.start..last).contains(&first) => other != own,
        _ => true,
    };
    let mut interpreter = Interpreter::new(&nodes.graph, &[term]);
    let mut inputs = vec![Value::default(); last + 2];
    let mut least = vec![f64::INFINITY; positions(last).end as usize];
    for own in positions(last) {
        for other in others.clone().filter(|&other| goes_with(other, own)) {
            inputs[first + 1] = Value::int(other.into());
            inputs[last + 1] = Value::int(own.into());
            interpreter.run(&inputs);
            least[own as usize] = least[own as usize].min(interpreter.output(0).to_f64(nodes.graph.ty(term)));
        }
    }
    Some(least)
}
