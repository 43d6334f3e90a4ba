//! Folding at construction. No rule changes a value, so none reorders float arithmetic.

use crate::{Graph, Node, NodeId, Op, Table, Type, Value};

/// Ops on the entries that one input selects are folded into new tables, up to this many entries a table. Each fold
/// evaluates the op for every entry, so larger ones would slow compiling.
const LARGEST_FOLDED_TABLE: usize = 1 << 16;
/// The entries that all the folds of a graph may make. It keeps their memory to 64 MiB.
const FOLDED_ENTRIES: usize = 1 << 22;

impl Graph {
    /// The node for `op` with a result of type `to`, or a simpler one with the same value.
    pub fn apply(&mut self, op: Op, to: Type, operands: &[NodeId]) -> NodeId {
        debug_assert!(
            op.accepts(&operands.iter().map(|&id| self.ty(id)).collect::<Vec<_>>(), to),
            "{op:?} cannot make a {to} from {:?}",
            operands.iter().map(|&id| self.ty(id)).collect::<Vec<_>>()
        );
        let mut ids = [0, 1, 2].map(|place| *operands.get(place).unwrap_or(&operands[0]));
        let ty = self.ty(ids[0]);
        let commutes = matches!(op, Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Eq)
            || matches!(op, Op::Min | Op::Max) && !ty.is_float();
        // One order of operands, with a constant last, lets equal values be one node and halves the rules below.
        let rank = |id| (self.value(id).is_some(), id);
        if commutes && rank(ids[0]) > rank(ids[1]) {
            ids = [ids[1], ids[0], ids[1]];
        }
        if let [Some(a), Some(b), Some(c)] = ids.map(|id| self.value(id)) {
            return self.constant(to, op.eval(ty, to, [a, b, c]));
        }
        let bounds = op.tight_bounds(ty, to, ids.map(|id| self.bounds(id)), ids[0] == ids[1]);
        if let Some(value) = bounds.only_value() {
            return self.constant(to, value);
        }
        // An op with no rule is simply kept, so a new one needs nothing here.
        let simpler = match op {
            Op::Select => self.simplify_select(ids),
            Op::Cast => self.simplify_cast(ids[0], to),
            Op::Bitcast
                if let Node::Apply(Op::Bitcast, [inner, ..]) = self[ids[0]]
                    && to.bits() == 64 =>
            {
                Some(inner)
            }
            _ if ty.is_float() => self.simplify_float(op, ids[0], ids[1]),
            _ => self.simplify_int(op, ids[0], ids[1]),
        };
        simpler
            .or_else(|| self.fold_into_table(op, to, ids))
            .unwrap_or_else(|| self.intern(Node::Apply(op, ids), to, bounds))
    }

    fn simplify_select(&mut self, [condition, yes, no]: [NodeId; 3]) -> Option<NodeId> {
        if yes == no || self.is(condition, true) {
            return Some(yes);
        }
        if self.is(condition, false) {
            return Some(no);
        }
        if let Node::Apply(Op::Not, [opposite, ..]) = self[condition] {
            return Some(self.select(opposite, no, yes));
        }
        if self.ty(yes) != Type::Bool {
            return None;
        }
        // A choice between bools, one of them constant, is an `and` or an `or`.
        let (condition, fixed, other) = match (self.value(yes), self.value(no)) {
            (Some(fixed), _) => (condition, fixed, no),
            (_, Some(fixed)) => (self.not(condition), fixed, yes),
            _ => return None,
        };
        Some(if fixed.as_bool() { self.or(condition, other) } else { self.and_not(other, condition) })
    }

    fn simplify_cast(&mut self, a: NodeId, to: Type) -> Option<NodeId> {
        let Node::Apply(Op::Cast, [source, ..]) = self[a] else { return None };
        let middle = self.ty(a);
        if middle.is_float() || self.ty(source).is_float() {
            return None;
        }
        // The middle type can be left out if it drops nothing, or only bits that the last type drops too.
        let keeps_low_bits = to.is_int() && to.bits() <= middle.bits();
        (keeps_low_bits || middle.holds(self.bounds(source).ends())).then(|| self.cast(source, to))
    }

    fn simplify_float(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<NodeId> {
        match (op, &self[a]) {
            (Op::Mul | Op::Div, _) if self.value(b) == Some(Value::float(1.0)) => Some(a),
            (Op::Add, _) if self.value(b) == Some(Value::float(-0.0)) => Some(a),
            (Op::Neg, &Node::Apply(Op::Neg, [inner, ..])) => Some(inner),
            (Op::Abs, _) if self.bounds(a).float_ends().0 > 0.0 => Some(a),
            (Op::Eq, _) if a == b && !self.bounds(a).may_be_nan() => Some(self.bool(true)),
            _ => None,
        }
    }

    fn simplify_int(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<NodeId> {
        let ty = self.ty(a);
        let (a_lo, a_hi) = self.bounds(a).ends();
        let (b_lo, b_hi) = self.bounds(b).ends();
        let opposed = |x: NodeId, y: NodeId| self[x] == Node::Apply(Op::Not, [y; 3]);
        let opposed = opposed(a, b) || opposed(b, a);
        Some(match (op, self.value(b).map(Value::as_int)) {
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::Shr | Op::Div, Some(0))
            | (Op::Mul | Op::Div, Some(1)) => a,
            (Op::Shl | Op::Shr, Some(amount)) if amount >= ty.bits().into() => {
                self.with_int(op, a, amount % i128::from(ty.bits()))
            }
            (Op::And, Some(mask)) if mask == ty.wrap(-1) => a,
            (Op::And, Some(mask)) if mask & mask.wrapping_add(1) == 0 && 0 <= a_lo && a_hi <= mask => a,
            (Op::Or, Some(mask)) if mask == ty.wrap(-1) => b,
            (Op::Xor, Some(mask)) if mask == ty.wrap(-1) => self.not(a),
            (Op::And | Op::Or | Op::Min | Op::Max, _) if a == b => a,
            (Op::Sub | Op::Xor, _) if a == b => self.int(ty, 0),
            (Op::Eq | Op::Le | Op::Lt, _) if a == b => self.bool(op != Op::Lt),
            (Op::And, _) if opposed => self.int(ty, 0),
            (Op::Or, _) if opposed => self.int(ty, -1),
            (Op::Min, _) if a_hi <= b_lo => a,
            (Op::Min, _) if b_hi <= a_lo => b,
            (Op::Max, _) if a_lo >= b_hi => a,
            (Op::Max, _) if b_lo >= a_hi => b,
            (Op::Abs, _) if a_lo >= 0 => a,
            (Op::Rem, _) if 0 <= a_lo && a_hi < b_lo => a,
            (Op::Not, _) if let Node::Apply(Op::Not, [inner, ..]) = self[a] => inner,
            _ => return None,
        })
    }

    /// Computes an op ahead for each item, where all that varies is read from tables by the same input.
    /// Besides saving the work, this gives the op its exact bounds.
    fn fold_into_table(&mut self, op: Op, to: Type, ids: [NodeId; 3]) -> Option<NodeId> {
        let mut shared = None;
        for id in ids.into_iter().filter(|&id| self.value(id).is_none()) {
            let Node::Lookup(_, item) = self[id] else { return None };
            // A loop over a table would otherwise convert each cell in each turn.
            let is_conversion = matches!(op, Op::Unscale | Op::Cast) && to.is_float() && self.is_in_loop(item);
            if !(matches!(self[item], Node::Input(_)) || is_conversion) || *shared.get_or_insert(item) != item {
                return None;
            }
        }
        let item = shared?;
        let length = usize::try_from(self.bounds(item).ends().1).ok()?.checked_add(1)?;
        if length > LARGEST_FOLDED_TABLE || self.tabulated + length > FOLDED_ENTRIES {
            return None;
        }
        self.tabulated += length;
        let entry = |id: NodeId, at: usize| match &self[id] {
            Node::Lookup(table, _) => table.values()[at],
            _ => self.value(id).unwrap_or_default(),
        };
        let values = (0..length).map(|at| op.eval(self.ty(ids[0]), to, ids.map(|id| entry(id, at)))).collect();
        Some(self.lookup(&Table::new(to, values), item))
    }
}
