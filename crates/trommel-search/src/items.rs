//! Values that depend on the item of a slot.

use trommel_ir::{NodeId, Op, Table, Type, Value};
use trommel_space::{Problem, Reading, Stock, slot_input};

/// An item of a candidate: its stock, and the bits of its value.
pub(crate) type Item = (Stock, i128);

/// A slot with more positions than this is tested by comparisons, since a table would be mostly waste.
const LONGEST_TABLE: u64 = 1 << 17;

/// A table of what the value of a slot's item comes to, or the lack of one, read at the slot's position.
pub fn by_item(problem: &mut Problem, slot: usize, ty: Type, value: impl Fn(Option<i128>) -> Value) -> NodeId {
    let own = problem.space.slots()[slot];
    let holding = &problem.holdings[slot];
    let values = (0..=own.greatest).map(|position| value(holding.at(position.max(own.least)))).collect();
    let position = slot_input(&mut problem.graph, &problem.space, slot);
    problem.graph.lookup(&Table::new(ty, values), position)
}

/// Whether a slot holds an item that is among some sorted ones, or one that is not.
pub(crate) fn holds_among(problem: &mut Problem, slot: usize, items: &[Item], is_among: bool) -> NodeId {
    let holding = problem.holdings[slot].clone();
    if problem.space.slots()[slot].greatest < LONGEST_TABLE || matches!(holding.reading, Reading::IfChosen(_)) {
        let test = |value| items.binary_search(&(holding.stock, value)).is_ok() == is_among;
        return by_item(problem, slot, Type::Bool, |value| Value::bool(value.is_some_and(test)));
    }
    let Problem { graph, space, .. } = problem;
    let (position, greatest) = (slot_input(graph, space, slot), space.slots()[slot].greatest);
    let own = items.iter().filter(|(stock, _)| *stock == holding.stock).flat_map(|&(_, it)| holding.positions_of(it));
    let matches: Vec<_> =
        own.filter(|&at| at <= greatest).map(|at| graph.with_int(Op::Eq, position, at.into())).collect();
    let is_any = graph.any(&matches);
    if is_among { is_any } else { graph.not(is_any) }
}
