//! Interval arithmetic as code: the least and the greatest value that a node can yet take, given a prefix's state.

use rustc_hash::FxHashMap;
use trommel_bound::Trend;
use trommel_ir::{Bounds, Graph, Node, NodeId, Op, Table, Type, Value};
use trommel_space::{Arrangement, Space};

use super::trends::{is_tame, trend};
use crate::normal::Normal;

/// Past this depth a node's fixed bounds are taken. It leaves room for a few ops at each slot, and spares the stack.
const DEEPEST: usize = 400;

pub(super) struct Ends<'a> {
    normal: &'a Normal,
    space: &'a Space,
    cut: usize,
    /// The graph of the step, and its node for each one that is live at the cut.
    pub graph: &'a mut Graph,
    known: &'a FxHashMap<NodeId, NodeId>,
    made: FxHashMap<(NodeId, bool), NodeId>,
    depth: usize,
}

/// A sum in which constants are gathered. That is exact for integers, and for a real zero.
pub(super) fn add(graph: &mut Graph, a: NodeId, b: NodeId) -> NodeId {
    let (a, b) = if graph.value(a).is_some() { (b, a) } else { (a, b) };
    let ty = graph.ty(a);
    match (&graph[a], graph.value(b)) {
        (_, Some(value)) if value.to_f64(ty) == 0.0 => a,
        (&Node::Apply(Op::Add, [rest, first, _]), Some(_)) if ty.is_int() && graph.value(first).is_some() => {
            let both = graph.binary(Op::Add, first, b);
            graph.binary(Op::Add, rest, both)
        }
        _ => graph.binary(Op::Add, a, b),
    }
}

impl<'a> Ends<'a> {
    pub fn new(
        (normal, space, cut): (&'a Normal, &'a Space, usize),
        graph: &'a mut Graph,
        known: &'a FxHashMap<NodeId, NodeId>,
    ) -> Self {
        Ends { normal, space, cut, graph, known, made: FxHashMap::default(), depth: 0 }
    }

    /// The high or the low end. For a bool, those say whether it may hold and whether it must.
    pub fn end(&mut self, id: NodeId, is_high: bool) -> NodeId {
        if let Some(&end) = self.known.get(&id).or(self.made.get(&(id, is_high))) {
            return end;
        }
        self.depth += 1;
        let derived = if self.depth < DEEPEST { self.derived(id, is_high) } else { None };
        self.depth -= 1;
        let source = &self.normal.nodes.graph;
        let fixed = match source.bounds(id) {
            Bounds::Int { lo, hi } => Value::int(if is_high { hi } else { lo }),
            Bounds::Float { lo, hi, .. } => Value::float(if is_high { hi } else { lo }),
        };
        let end = derived.unwrap_or_else(|| self.graph.constant(source.ty(id), source.value(id).unwrap_or(fixed)));
        self.made.insert((id, is_high), end);
        end
    }

    fn derived(&mut self, id: NodeId, is_high: bool) -> Option<NodeId> {
        let source = &self.normal.nodes.graph;
        match source[id] {
            Node::Input(_) if !is_high => self.least_position(id),
            Node::Lookup(ref table, index) if source.bounds(id).is_finite() => {
                let least = self.least_position(index)?;
                Some(self.graph.lookup(&extremes_from(table, is_high), least))
            }
            Node::Apply(op, operands) => self.of_op(id, op, operands, is_high),
            _ => None,
        }
    }

    /// For a later slot of the combination that the cut lies in, the least position that is left to it.
    fn least_position(&mut self, input: NodeId) -> Option<NodeId> {
        let Node::Input(number) = self.normal.nodes.graph[input] else { return None };
        let slot = number as usize - 1;
        let (pick, slots) = self.space.pick_of(slot);
        let last = self.cut.checked_sub(1).filter(|&last| last >= slots.start && last < slot)?;
        let last_position = self.known.get(&self.normal.positions[last]);
        let &last_position = last_position.filter(|_| pick.arrangement() == Arrangement::Combination)?;
        Some(self.graph.with_int(Op::Add, last_position, (slot - last) as i128))
    }

    fn of_op(&mut self, id: NodeId, op: Op, operands: [NodeId; 3], is_high: bool) -> Option<NodeId> {
        let source = &self.normal.nodes.graph;
        let ([a, b, c], ty) = (operands, source.ty(id));
        if !is_tame(source, id) || !operands.iter().all(|&operand| source.bounds(operand).is_finite()) {
            return None;
        }
        let is_known = |operand: NodeId| self.known.contains_key(&operand) || source.value(operand).is_some();
        let side = |place: usize| match trend(source, id, place) {
            Trend::Rising => Some(is_high),
            Trend::Falling => Some(!is_high),
            Trend::Unknown => is_known(operands[place]).then_some(is_high),
        };
        if let Some(sides) = (0..op.arity()).map(side).collect::<Option<Vec<_>>>() {
            let ends: Vec<_> = operands.iter().zip(sides).map(|(&operand, side)| self.end(operand, side)).collect();
            return Some(match (op, ends.last().and_then(|&last| self.graph.value(last))) {
                (Op::Add, _) => add(self.graph, ends[0], ends[1]),
                (Op::Sub, Some(value)) if ty == Type::I64 => {
                    let negated = self.graph.int(ty, -value.as_int());
                    add(self.graph, ends[0], negated)
                }
                _ => self.graph.apply(op, ty, &ends),
            });
        }
        match op {
            Op::Select => {
                let [yes, no] = [b, c].map(|side| self.end(side, is_high));
                let extremes = if ty == Type::Bool { [Op::And, Op::Or] } else { [Op::Min, Op::Max] };
                Some(self.graph.binary(extremes[usize::from(is_high)], yes, no))
            }
            Op::Eq if is_high => {
                let overlaps = [(a, b), (b, a)].map(|(low, high)| {
                    let (low, high) = (self.end(low, false), self.end(high, true));
                    self.graph.binary(Op::Le, low, high)
                });
                Some(self.graph.all(&overlaps))
            }
            Op::Abs if ty != Type::I32 => {
                let zero = self.graph.constant(ty, Value::default());
                let (above, below) = (self.end(a, is_high), self.end(a, !is_high));
                let below = self.graph.binary(Op::Sub, zero, below);
                let farther = self.graph.binary(Op::Max, above, below);
                Some(self.graph.binary(Op::Max, farther, zero))
            }
            _ => None,
        }
    }
}

/// For each place of a table, its greatest or least entry from there on.
fn extremes_from(table: &Table, is_high: bool) -> std::sync::Arc<Table> {
    let ty = table.ty();
    let mut values = table.values().to_vec();
    for place in (1..values.len()).rev() {
        let op = if is_high { Op::Max } else { Op::Min };
        values[place - 1] = op.eval(ty, ty, [values[place - 1], values[place], values[place]]);
    }
    Table::new(ty, values)
}
