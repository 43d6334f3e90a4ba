//! Bools that know when they are unsure: Kleene's three-valued logic, with each value held in two bools.

use trommel_ir::{Node, NodeId, Op};

use super::{Emitter, Lowering, Part, with_stack};

/// `sure` implies the real value, which implies `maybe`. They are one node where the value is exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Truth {
    /// Whether it is known to hold.
    pub sure: NodeId,
    /// Whether it may hold.
    pub maybe: NodeId,
}

impl Truth {
    pub(crate) fn exactly(node: NodeId) -> Truth {
        Truth { sure: node, maybe: node }
    }
}

impl Emitter {
    pub(crate) fn both(&mut self, a: Truth, b: Truth) -> Truth {
        Truth { sure: self.combine(Op::And, a.sure, b.sure), maybe: self.combine(Op::And, a.maybe, b.maybe) }
    }

    /// Whether all of some parts hold.
    pub(crate) fn all_of(&mut self, parts: &[Part]) -> Truth {
        let always = Truth::exactly(self.bool(true));
        parts.iter().fold(always, |all, part| self.both(all, part.truth))
    }

    pub(super) fn either(&mut self, a: Truth, b: Truth) -> Truth {
        Truth { sure: self.combine(Op::Or, a.sure, b.sure), maybe: self.combine(Op::Or, a.maybe, b.maybe) }
    }

    pub(super) fn negated(&mut self, a: Truth) -> Truth {
        Truth { sure: self.not(a.maybe), maybe: self.not(a.sure) }
    }

    pub(crate) fn unsure(&mut self, a: Truth) -> NodeId {
        self.and_not(a.maybe, a.sure)
    }

    /// The same, but unsure where `doubt` holds.
    pub(super) fn doubted(&mut self, a: Truth, doubt: NodeId) -> Truth {
        Truth { sure: self.and_not(a.sure, doubt), maybe: self.or(a.maybe, doubt) }
    }

    fn chosen(&mut self, condition: Truth, yes: Truth, no: Truth) -> Truth {
        if condition.sure == condition.maybe {
            let condition = condition.sure;
            return Truth {
                sure: self.select(condition, yes.sure, no.sure),
                maybe: self.select(condition, yes.maybe, no.maybe),
            };
        }
        let opposite = self.negated(condition);
        let taken = self.both(condition, yes);
        let other = self.both(opposite, no);
        self.either(taken, other)
    }
}

fn no_bool(op: Op) -> ! {
    unreachable!("{op:?} gives no bool")
}

impl Lowering<'_> {
    /// Lowers a `Bool` node.
    pub(super) fn truth(&mut self, id: NodeId) -> Truth {
        if let Some(&known) = self.truths.get(&id) {
            return known;
        }
        let truth = with_stack(|| self.lower_truth(id));
        self.truths.insert(id, truth);
        truth
    }

    fn lower_truth(&mut self, id: NodeId) -> Truth {
        match &self.source[id] {
            Node::Const(value) => Truth::exactly(self.out.bool(value.as_bool())),
            Node::Lookup(table, index) => {
                let (index, doubt) = self.word(*index);
                let entry = self.out.lookup(table, index);
                self.out.doubted(Truth::exactly(entry), doubt)
            }
            &Node::Apply(op @ (Op::Eq | Op::Lt | Op::Le | Op::LtNear | Op::LeNear), [a, b, _]) => {
                self.compare(id, op, a, b)
            }
            &Node::Apply(op, operands) => {
                let [a, b, c] = operands.map(|operand| self.truth(operand));
                match op {
                    Op::And => self.out.both(a, b),
                    Op::Or => self.out.either(a, b),
                    Op::Not => self.out.negated(a),
                    Op::Select => self.out.chosen(a, b, c),
                    Op::Xor => {
                        let not_b = self.out.negated(b);
                        self.out.chosen(a, not_b, b)
                    }
                    Op::Eq | Op::Lt | Op::Le | Op::LtNear | Op::LeNear => unreachable!("{op:?} takes no bools"),
                    Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem | Op::Modulo | Op::Neg | Op::Abs => no_bool(op),
                    Op::Min | Op::Max | Op::Floor | Op::Ceil | Op::Round | Op::Trunc | Op::Unscale => no_bool(op),
                    Op::Sqrt | Op::Exp | Op::Log | Op::Pow | Op::Sin | Op::Cos | Op::Tan | Op::Atan2 => no_bool(op),
                    Op::Shl | Op::Shr | Op::Popcount | Op::LeadingZeros | Op::TrailingZeros => no_bool(op),
                    Op::Cast | Op::Bitcast | Op::Single => no_bool(op),
                }
            }
            Node::Provided(_) | Node::Exit(..) => {
                let carried = self.carried(id);
                self.out.doubted(Truth::exactly(carried.node), carried.doubt)
            }
            Node::Item(_) => {
                let (item, doubt) = self.stored(id);
                self.out.doubted(Truth::exactly(item), doubt)
            }
            Node::Input(_) | Node::Load(..) | Node::Loop(_) | Node::Array(_) | Node::Store(_) => {
                unreachable!("no such node of a problem is a bool")
            }
        }
    }
}
