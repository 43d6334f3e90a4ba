//! Comparisons, and the operators that evaluate only what they need.

use trommel_ir::{Node, NodeId, Op};

use super::Compiler;
use super::expressions::Guarded;
use super::spellings::ColumnId;
use super::values::{Kind, Scalar, Val};
use crate::diagnostic::Result;
use crate::syntax::ast::Comparison;

impl Compiler<'_> {
    /// Any comparison but `in` and `not in`.
    pub(super) fn compare(&mut self, comparison: Comparison, a: Scalar, b: Scalar) -> Result<Scalar> {
        let (op, a, b) = match comparison {
            Comparison::Less => (Op::Lt, a, b),
            Comparison::AtMost => (Op::Le, a, b),
            Comparison::Greater => (Op::Lt, b, a),
            Comparison::AtLeast => (Op::Le, b, a),
            Comparison::Equal | Comparison::NotEqual => (Op::Eq, a, b),
            Comparison::In | Comparison::NotIn => unreachable!("membership is tested by `contains`"),
        };
        let (a, b) = self.comparable(op, a, b);
        if (a.kind, b.kind) == (Kind::Text, Kind::Text) && op == Op::Eq {
            self.check_for_typo(a, b);
            self.check_for_typo(b, a);
        }
        let node = match (a.kind, b.kind) {
            (Kind::Row(table), Kind::Row(other)) if op == Op::Eq && table != other => self.never,
            (Kind::Row(_), Kind::Row(_)) | (Kind::Text, Kind::Text) if op == Op::Eq => {
                self.graph.binary(op, a.node, b.node)
            }
            (Kind::Text, Kind::Text) => {
                let complaint = self.complaint("text can only be compared with `==`, `!=` and `in`");
                let columns = [a, b].map(|side| side.spelling.and_then(|spelling| spelling.column));
                let has_dates = |it: &ColumnId| self.tables[it.table as usize].file.epoch(it.place as usize).is_some();
                if columns.iter().flatten().any(has_dates) {
                    return Err(complaint.help("a date can also be ordered against a constant such as \"2024-02-29\""));
                }
                return Err(complaint);
            }
            _ => self.compare_numbers(op, a, b)?,
        };
        let node = if comparison == Comparison::NotEqual { self.graph.not(node) } else { node };
        Ok(self.made_of(Kind::Bool, node, a, b))
    }

    fn compare_numbers(&mut self, op: Op, a: Scalar, b: Scalar) -> Result<NodeId> {
        let a = self.number(a)?;
        let b = self.number(b)?;
        let kind = self.common_kind(&[a, b])?;
        // A constant that the other side's type cannot hold, as in `u32(x) > -1`, is still compared by its value.
        let too_wide = kind.is_integer() && [a, b].iter().any(|side| !kind.ty().holds(self.ends(side.node)));
        let (a, b) =
            if too_wide { (self.recast(a, Kind::Whole), self.recast(b, Kind::Whole)) } else { self.unified(a, b)? };
        if a.kind != Kind::Real || self.iteration.compares_exactly {
            return Ok(self.graph.binary(op, a.node, b.node));
        }
        Ok(match op {
            Op::Lt => self.graph.binary(Op::LtNear, a.node, b.node),
            Op::Le => self.graph.binary(Op::LeNear, a.node, b.node),
            Op::Eq => {
                let at_most = self.graph.binary(Op::LeNear, a.node, b.node);
                let at_least = self.graph.binary(Op::LeNear, b.node, a.node);
                self.graph.all(&[at_most, at_least])
            }
            other => unreachable!("{other:?} does not compare"),
        })
    }

    /// `if condition { yes } else { no }`. The fault of the side not taken is dropped.
    pub(super) fn choose(&mut self, condition: Scalar, yes: Scalar, no: Scalar) -> Result<Scalar> {
        let (yes, no) = self.unified(yes, no)?;
        let factored = self.factored(condition.node, yes.node, no.node);
        let node = factored.unwrap_or_else(|| self.graph.select(condition.node, yes.node, no.node));
        let fault = self.graph.select(condition.node, yes.fault, no.fault);
        let spelling = self.choose_spelling(condition.node, yes, no);
        Ok(self.failing(Scalar { kind: yes.kind, node, fault, spelling }, condition.fault))
    }

    /// `if c { x + a } else { x }` as `x + if c { a } else { 0 }`, and the like. The value is the same, but now the
    /// planner can regroup the sum or the product, and pruning can bound it closely.
    fn factored(&mut self, condition: NodeId, yes: NodeId, no: NodeId) -> Option<NodeId> {
        let ty = self.graph.ty(yes);
        if yes == no || self.graph.value(condition).is_some() {
            return None;
        }
        // Only -0.0 leaves every float as it is when added, -0.0 included.
        for (op, neutral) in [(Op::Add, -0.0), (Op::Sub, 0.0), (Op::Mul, 1.0)] {
            let Some((common, yes_rest, no_rest)) = self.common_operand(op, yes, no) else { continue };
            let neutral =
                if ty.is_float() { self.graph.float(ty, neutral) } else { self.graph.int(ty, neutral as i128) };
            let chosen = self.graph.select(condition, yes_rest.unwrap_or(neutral), no_rest.unwrap_or(neutral));
            return Some(self.graph.binary(op, common, chosen));
        }
        None
    }

    /// A value that is not constant and that `op` makes both nodes from, with the other operand of each. A node that
    /// is that value itself has none.
    fn common_operand(&self, op: Op, yes: NodeId, no: NodeId) -> Option<(NodeId, Option<NodeId>, Option<NodeId>)> {
        let splits = |node: NodeId| {
            let mut splits = vec![(node, None)];
            if let Node::Apply(own, [a, b, _]) = self.graph[node]
                && own == op
            {
                splits.push((a, Some(b)));
                if op != Op::Sub {
                    splits.push((b, Some(a)));
                }
            }
            splits
        };
        let no_splits = splits(no);
        splits(yes).into_iter().find_map(|(common, yes_rest)| {
            let &(_, no_rest) = no_splits.iter().find(|(other, _)| *other == common)?;
            self.graph.value(common).is_none().then_some((common, yes_rest, no_rest))
        })
    }

    pub(super) fn choose_values(&mut self, condition: Scalar, yes: &Val, no: &Val) -> Result<Val> {
        if matches!(yes, Val::Scalar(_)) != matches!(no, Val::Scalar(_)) {
            return Err(self.complaint(format!("one branch gives {yes}, and the other {no}")));
        }
        self.zip(yes, no, |this, yes, no| this.choose(condition, yes, no))
    }

    /// `a or b` if `decisive` is true, else `a and b`.
    pub(super) fn connect(&mut self, decisive: bool, a: Scalar, b: Scalar) -> Result<Scalar> {
        let a = self.condition(a)?;
        let b = self.condition(b)?;
        let decided = self.truth(decisive);
        if decisive { self.choose(a, decided, b) } else { self.choose(a, b, decided) }
    }

    /// Compiles code that is reached only where `condition` is `wanted`.
    pub(super) fn assuming<T>(&mut self, condition: Scalar, wanted: bool, code: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.flow.path;
        let met = if wanted { condition.node } else { self.graph.not(condition.node) };
        let reached = self.graph.and_not(met, condition.fault);
        self.flow.path = self.graph.and(outer, reached);
        let compiled = code(self);
        self.flow.path = outer;
        compiled
    }

    /// `item in collection`
    pub(super) fn contains(&mut self, collection: &Val, item: Scalar) -> Result<Scalar> {
        if let Some(range) = self.as_dynamic_range(collection) {
            return self.range_contains(range, item);
        }
        if let Val::Keys(keys) = collection {
            return self.keys_contain(keys, item);
        }
        if let Some(text) = self.scalar(collection).ok().and_then(Scalar::as_text) {
            return self.text_contains(text, item);
        }
        let mut found = item.with(Kind::Bool, self.never);
        for Guarded { item: member, guard } in self.members(collection)? {
            let equal = self.compare(Comparison::Equal, item, member)?;
            let equal = guard.map_or(Ok(equal), |guard| self.connect(false, guard, equal))?;
            found = self.apply(Op::Or, found, equal);
        }
        Ok(found)
    }
}
