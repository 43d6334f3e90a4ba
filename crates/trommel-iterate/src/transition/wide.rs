//! Decimals and untyped integers, which have 128 bits on the host, in 64. A value that does not fit is in doubt.

use trommel_ir::{Bounds, NodeId, Op, Type};

use super::{Lowered, Lowering};

/// An integer up to this size can be multiplied by another such without overflowing an `I64`.
const SAFE_FACTOR: i128 = 1 << 31;
/// The same for a sum or a difference. It also keeps out the least `I64`, whose negation overflows.
const SAFE_TERM: i128 = 1 << 62;

/// The 64-bit type for a value with these bounds. It is signed, unless only an unsigned one holds them.
pub(super) fn carrier(bounds: Bounds) -> Type {
    if Type::U64.holds(bounds.ends()) && !Type::I64.holds(bounds.ends()) { Type::U64 } else { Type::I64 }
}

/// The size below which each operand cannot make the result overflow an `I64`, where it needs one. `factor` is the
/// size of the second operand, if that is a constant.
fn safe_sizes(op: Op, factor: Option<i128>) -> [Option<i128>; 2] {
    match op {
        Op::Mul => match factor {
            Some(factor) => [Some(i128::from(i64::MAX) / factor), None],
            None => [Some(SAFE_FACTOR); 2],
        },
        Op::Add | Op::Sub | Op::Abs | Op::Div => [Some(SAFE_TERM); 2],
        // No size is below zero, so a shift that may overflow is always in doubt.
        Op::Shl => [Some(0), None],
        // Their results fit wherever their operands do.
        Op::Rem | Op::Min | Op::Max | Op::And | Op::Or | Op::Xor | Op::Not | Op::Shr | Op::Select => [None; 2],
        // These give no wide integer from wide integers.
        Op::Popcount | Op::LeadingZeros | Op::TrailingZeros | Op::Cast | Op::Bitcast | Op::Unscale => [None; 2],
        Op::Eq | Op::Lt | Op::Le | Op::LtNear | Op::LeNear => [None; 2],
        Op::Modulo | Op::Neg | Op::Floor | Op::Ceil | Op::Round | Op::Trunc | Op::Single | Op::Sqrt => [None; 2],
        Op::Exp | Op::Log | Op::Sin | Op::Cos | Op::Tan | Op::Atan2 | Op::Pow => [None; 2],
    }
}

impl Lowering<'_> {
    /// A node in a type that is meant to hold it.
    pub(super) fn get_as(&mut self, id: NodeId, ty: Type) -> Lowered {
        let Lowered { node, mut doubt } = self.get(id);
        if self.out.ty(node) != ty && !ty.holds(self.source.bounds(id).ends()) {
            // Between `I64` and `U64`, a value changes just if its top bit is set.
            let signed = self.out.cast(node, Type::I64);
            let changes = self.out.with_int(Op::Lt, signed, 0);
            doubt = self.out.or(doubt, changes);
        }
        Lowered { node: self.out.cast(node, ty), doubt }
    }

    /// An op that takes or gives an `I128`.
    pub(super) fn apply_wide(&mut self, id: NodeId, op: Op, operands: &[NodeId]) -> Lowered {
        let a = operands[0];
        let to = self.carrier(id);
        let (node, doubt) = match op {
            Op::Cast if self.source.ty(a).is_float() => self.truncated(a),
            Op::Cast if self.source.ty(id) == Type::I128 => return self.get_as(a, to),
            Op::Cast => (self.get(a).node, self.get(a).doubt),
            Op::Unscale => {
                let digits = self.get(a);
                let scale = self.source.bounds(operands[1]).ends().0;
                let whole = self.out.cast(digits.node, to);
                let unit = to.round(libm::exp10(scale as f64));
                let is_too_fine = self.out.bool(unit.is_infinite());
                (self.out.with_float(Op::Div, whole, unit), self.out.or(digits.doubt, is_too_fine))
            }
            _ => self.arithmetic(id, op, operands),
        };
        Lowered { node: self.out.cast(node, to), doubt }
    }

    /// A real as an integer, and whether that is in doubt.
    fn truncated(&mut self, a: NodeId) -> (NodeId, NodeId) {
        let Lowered { node, doubt } = self.get(a);
        let ty = if self.real == Type::F64 { Type::I64 } else { Type::I32 };
        let size = self.out.unary(Op::Abs, node);
        let fits = self.out.with_float(Op::Lt, size, -ty.limits().0 as f64);
        let is_sure = self.out.and_not(fits, doubt);
        (self.out.cast(node, ty), self.out.not(is_sure))
    }

    /// An op in 64 bits, and whether it is in doubt. Testing the operands' sizes is cheaper than detecting an overflow,
    /// and doubting too much only costs time.
    fn arithmetic(&mut self, id: NodeId, op: Op, operands: &[NodeId]) -> (NodeId, NodeId) {
        let is_shift = matches!(op, Op::Shl | Op::Shr);
        let wide = operands.iter().chain([&id]).filter(|&&id| self.source.ty(id) == Type::I128);
        let all = wide.map(|&id| self.source.bounds(id)).reduce(Bounds::union).filter(|_| !is_shift);
        let ty = all.map_or(Type::I64, carrier);
        let a = self.get_as(operands[0], ty);
        let mut b = if is_shift { self.get(operands[1]) } else { self.get_as(operands[operands.len() - 1], ty) };
        if is_shift {
            b.node = self.out.with_int(Op::Min, b.node, 63);
        }
        let may_overflow = self.source.ty(id) == Type::I128 && !ty.holds(self.source.bounds(id).ends());
        let factor = self.out.value(b.node).map(|factor| factor.as_int().abs().max(1));
        let limits = if may_overflow { safe_sizes(op, factor) } else { [None; 2] };
        let mut doubt = self.doubt_of(&[a, b]);
        for (node, limit) in [a.node, b.node].into_iter().zip(limits) {
            let Some(limit) = limit else { continue };
            let is_low = self.out.with_int(Op::Le, node, -limit);
            let is_below = self.out.with_int(Op::Lt, node, limit);
            let is_high = self.out.not(is_below);
            doubt = self.out.any(&[doubt, is_low, is_high]);
        }
        let node = if op.arity() == 1 { self.out.unary(op, a.node) } else { self.out.binary(op, a.node, b.node) };
        (node, doubt)
    }
}
