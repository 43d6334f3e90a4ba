//! The arithmetic and bit operators, with Python's meaning, built from the IR's total ops.

use trommel_ir::{NodeId, Op, Type};

use super::Compiler;
use super::values::{Kind, Scalar};
use crate::diagnostic::Result;
use crate::syntax::ast::{Operator, Prefix};

/// The most digits after the point of a product that stays exact. A double still holds ten to this power.
const LARGEST_SCALE: u32 = 300;
/// The highest power of two that an `i128` holds.
pub(super) const LAST_POSITIVE_BIT: u32 = 126;

impl Compiler<'_> {
    pub(super) fn operate(&mut self, operator: Operator, a: Scalar, b: Scalar) -> Result<Scalar> {
        let (a, b) = self.operands(operator, a, b)?;
        match operator {
            Operator::Add => self.ring(Op::Add, a, b),
            Operator::Subtract => self.ring(Op::Sub, a, b),
            Operator::Multiply => self.ring(Op::Mul, a, b),
            Operator::Divide => self.on_reals(Op::Div, a, b),
            Operator::FloorDivide => self.divide_down(a, b).map(|(quotient, _)| quotient),
            Operator::Modulo => self.divide_down(a, b).map(|(_, remainder)| remainder),
            Operator::Power => self.power(a, b),
            Operator::BitAnd => self.wrapping(Op::And, a, b),
            Operator::BitOr => self.wrapping(Op::Or, a, b),
            Operator::BitXor => self.wrapping(Op::Xor, a, b),
            Operator::ShiftLeft => self.shift(Op::Shl, a, b),
            Operator::ShiftRight => self.shift(Op::Shr, a, b),
        }
    }

    /// Operands as numbers. As in Python, a bit operator takes integers, but keeps two bools as they are.
    fn operands(&mut self, operator: Operator, a: Scalar, b: Scalar) -> Result<(Scalar, Scalar)> {
        if !matches!(operator, Operator::BitAnd | Operator::BitOr | Operator::BitXor) {
            Ok((self.number(a)?, self.number(b)?))
        } else if a.kind == Kind::Bool && b.kind == Kind::Bool {
            Ok((a, b))
        } else {
            Ok((self.integer(a)?, self.integer(b)?))
        }
    }

    pub(super) fn prefixed(&mut self, prefix: Prefix, a: Scalar) -> Result<Scalar> {
        let a = match prefix {
            Prefix::Not => self.condition(a)?,
            Prefix::Invert => self.integer(a)?,
            Prefix::Plus | Prefix::Minus => self.number(a)?,
        };
        match prefix {
            Prefix::Plus => Ok(a),
            Prefix::Not | Prefix::Invert => Ok(a.with(a.kind, self.graph.not(a.node))),
            Prefix::Minus if a.kind.is_float() => Ok(a.with(a.kind, self.graph.unary(Op::Neg, a.node))),
            Prefix::Minus => {
                let zero = self.whole(0);
                self.ring(Op::Sub, zero, a)
            }
        }
    }

    /// Applies an op to two scalars of the kind that it gives.
    pub(super) fn apply(&mut self, op: Op, a: Scalar, b: Scalar) -> Scalar {
        let node = self.graph.binary(op, a.node, b.node);
        self.made_of(a.kind, node, a, b)
    }

    pub(super) fn on_reals(&mut self, op: Op, a: Scalar, b: Scalar) -> Result<Scalar> {
        let (a, b, kind) = self.reals(a, b)?;
        let result = self.apply(op, a, b);
        self.in_precision_of(result, kind)
    }

    /// Two numbers as reals, and the kind of what is made from them. Beside an `f32`, each is first made one.
    fn reals(&mut self, a: Scalar, b: Scalar) -> Result<(Scalar, Scalar, Kind)> {
        let is_single = a.kind == Kind::Single || b.kind == Kind::Single;
        let (a, b) = if is_single { self.unified(a, b)? } else { (a, b) };
        Ok((self.real(a)?, self.real(b)?, if is_single { Kind::Single } else { Kind::Real }))
    }

    /// Adds, subtracts or multiplies.
    fn ring(&mut self, op: Op, a: Scalar, b: Scalar) -> Result<Scalar> {
        match self.common_kind(&[a, b])? {
            Kind::Single | Kind::Real => self.on_reals(op, a, b),
            Kind::Decimal(_) => {
                // The digits of a product are those of its factors multiplied, while terms need one scale.
                let (x, y) = if op == Op::Mul {
                    let product = Kind::Decimal(a.kind.scale() + b.kind.scale());
                    (self.recast(a, product), self.recast(b, product))
                } else {
                    self.unified(a, b)?
                };
                let is_decimal = x.kind != Kind::Real && x.kind.scale() <= LARGEST_SCALE;
                let is_exact = is_decimal && self.exact_ends(op, x.node, y.node).is_some();
                if is_exact { Ok(self.apply(op, x, y)) } else { self.on_reals(op, a, b) }
            }
            Kind::Bool | Kind::Whole | Kind::Int | Kind::I32 | Kind::U32 | Kind::U64 => self.wrapping(op, a, b),
            Kind::Text | Kind::Row(_) => unreachable!("the operands are numbers"),
        }
    }

    /// Whether an integer without a type may stay so as the result of `op`, because an `int` would not wrap.
    fn stays_whole(&self, op: Op, a: NodeId, b: NodeId) -> bool {
        self.exact_ends(op, a, b).is_some_and(|ends| ends.0 == ends.1 || Type::I64.holds(ends))
    }

    /// Applies an op whose low bits depend on the operands' low bits alone.
    fn wrapping(&mut self, op: Op, a: Scalar, b: Scalar) -> Result<Scalar> {
        let mut kind = self.common_kind(&[a, b])?;
        if kind == Kind::Whole && !self.stays_whole(op, a.node, b.node) {
            let typed = [self.typed(a)?, self.typed(b)?];
            kind = if typed.iter().any(|operand| operand.kind == Kind::U64) { Kind::U64 } else { Kind::Int };
        }
        let a = self.low_bits(a, kind)?;
        let b = self.low_bits(b, kind)?;
        self.warn_if_wrapping(op, a, b.node);
        Ok(self.apply(op, a, b))
    }

    /// An integer as `kind`, if it has no more bits, so that `x & -8` works on any type.
    fn low_bits(&mut self, scalar: Scalar, kind: Kind) -> Result<Scalar> {
        let (lo, hi) = self.ends(scalar.node);
        let reach = 1_i128 << kind.ty().bits().min(LAST_POSITIVE_BIT);
        if -reach <= lo && hi < reach { Ok(self.recast(scalar, kind)) } else { self.coerce(scalar, kind) }
    }

    fn warn_if_wrapping(&mut self, op: Op, a: Scalar, b: NodeId) {
        if a.kind != Kind::Int || self.exact_ends(op, a.node, b).is_some_and(|ends| Type::I64.holds(ends)) {
            return;
        }
        // Nothing is known of a loop's variables, and a value that has wrapped has had its warning.
        let unknown = |id: NodeId| self.graph.is_in_loop(id) || self.ends(id) == Type::I64.limits();
        let is_news = !unknown(a.node) && !unknown(b) && !self.warned.contains(&self.at);
        // Looking for a loop walks the graph, and so comes last.
        if is_news && !self.graph.runs_loop(&[a.node, b]) {
            let complaint = self.complaint("this int can pass 64 bits and wrap around");
            self.warn(complaint.help("use `real(x)` for large values, or `u64` where wrapping is meant"));
        }
    }

    pub(super) fn is_negative(&mut self, node: NodeId) -> NodeId {
        self.graph.with_int(Op::Lt, node, 0)
    }

    /// `a // b` and `a % b`.
    pub(super) fn divide_down(&mut self, a: Scalar, b: Scalar) -> Result<(Scalar, Scalar)> {
        if !self.common_kind(&[a, b])?.is_integer() {
            return self.divide_reals_down(a, b);
        }
        let (a, b) = self.unified(a, b)?;
        let by_zero = self.graph.with_int(Op::Eq, b.node, 0);
        let result = self.made_of(a.kind, a.node, a, b);
        let result = self.failing(result, by_zero);
        let (quotient, remainder) = self.floored(a.node, b.node);
        Ok((result.with(a.kind, quotient), result.with(a.kind, remainder)))
    }

    /// The quotient of two integers rounded down, and its remainder.
    pub(super) fn floored(&mut self, a: NodeId, b: NodeId) -> (NodeId, NodeId) {
        let ty = self.graph.ty(a);
        let (b_lo, b_hi) = self.ends(b);
        if b_lo == b_hi && b_lo > 0 && b_lo.count_ones() == 1 {
            // An arithmetic shift rounds down already.
            let quotient = self.graph.with_int(Op::Shr, a, b_lo.trailing_zeros().into());
            let remainder = self.graph.with_int(Op::And, a, b_lo - 1);
            return (quotient, remainder);
        }
        // The IR cuts toward zero. That is one too high where the remainder and the divisor differ in sign.
        let quotient = self.graph.binary(Op::Div, a, b);
        let remainder = self.graph.binary(Op::Rem, a, b);
        let below = self.is_negative(remainder);
        let b_below = self.is_negative(b);
        let zero = self.graph.int(ty, 0);
        let above = self.graph.binary(Op::Lt, zero, remainder);
        let too_high = self.graph.select(b_below, above, below);
        let excess = self.graph.cast(too_high, ty);
        let correction = self.graph.select(too_high, b, zero);
        let mut remainder = self.graph.binary(Op::Add, remainder, correction);
        if b_lo > 0 {
            // This changes no value. It shows the bounds that the remainder is a safe index.
            remainder = self.graph.binary(Op::Max, remainder, zero);
            remainder = self.graph.with_int(Op::Min, remainder, b_hi - 1);
        }
        (self.graph.binary(Op::Sub, quotient, excess), remainder)
    }

    fn divide_reals_down(&mut self, a: Scalar, b: Scalar) -> Result<(Scalar, Scalar)> {
        let (a, b, kind) = self.reals(a, b)?;
        let remainder = self.apply(Op::Modulo, a, b);
        // As in Python, the quotient comes from the remainder, so that the two agree where `a / b` rounds up to a
        // whole.
        let multiple = self.graph.binary(Op::Sub, a.node, remainder.node);
        let near = self.graph.binary(Op::Div, multiple, b.node);
        let mut quotient = self.graph.unary(Op::Round, near);
        let (lo, hi) = self.graph.bounds(b.node).float_ends();
        if lo <= 0.0 && 0.0 <= hi {
            let by_zero = self.graph.with_float(Op::Eq, b.node, 0.0);
            let plain = self.graph.binary(Op::Div, a.node, b.node);
            quotient = self.graph.select(by_zero, plain, quotient);
        }
        Ok((self.in_precision_of(remainder.with(Kind::Real, quotient), kind)?, self.in_precision_of(remainder, kind)?))
    }

    /// The left side of a shift or a power: a constant takes the type of a right side that wraps.
    fn left_operand(&mut self, a: Scalar, b: Scalar) -> Result<Scalar> {
        if a.kind == Kind::Whole && matches!(b.kind, Kind::I32 | Kind::U32 | Kind::U64) {
            self.low_bits(a, b.kind)
        } else {
            Ok(a)
        }
    }

    fn power(&mut self, base: Scalar, exponent: Scalar) -> Result<Scalar> {
        if !base.kind.is_integer() || !exponent.kind.is_integer() {
            return self.on_reals(Op::Pow, base, exponent);
        }
        // Exponentiation by squaring, unrolled over the bits that the exponent can have.
        let mut square = self.left_operand(base, exponent)?;
        let one = self.whole(1);
        let negative = self.is_negative(exponent.node);
        let mut result = self.coerce(one, square.kind)?;
        let bits = i128::BITS - self.ends(exponent.node).1.max(0).leading_zeros();
        for bit in 0..bits {
            if bit > 0 {
                // Past a variable exponent the squares may be too large for 128 bits, and must wrap as the result does.
                square = if self.known(exponent).is_some() { square } else { self.typed(square)? };
                square = self.wrapping(Op::Mul, square, square)?;
            }
            let masked = self.graph.with_int(Op::And, exponent.node, 1 << bit);
            let clear = self.graph.with_int(Op::Eq, masked, 0);
            let factor = self.choose(self.faultless(Kind::Bool, clear), one, square)?;
            result = self.wrapping(Op::Mul, result, factor)?;
        }
        let fault = self.graph.any(&[base.fault, exponent.fault, negative]);
        Ok(Scalar { fault, ..result })
    }

    fn shift(&mut self, op: Op, a: Scalar, amount: Scalar) -> Result<Scalar> {
        let a = self.integer(a)?;
        let amount = self.integer(amount)?;
        let mut a = self.left_operand(a, amount)?;
        let negative = self.is_negative(amount.node);
        let at_least_zero = self.graph.with_int(Op::Max, amount.node, 0);
        let capped = self.graph.with_int(Op::Min, at_least_zero, i128::BITS.into());
        let steps = self.graph.cast(capped, Type::U32);
        if a.kind == Kind::Whole
            && op == Op::Shl
            && (self.ends(steps).1 > LAST_POSITIVE_BIT.into() || !self.stays_whole(op, a.node, steps))
        {
            a = self.typed(a)?;
        }
        // The IR takes an amount modulo the width. So it is capped, which is all that a signed right shift needs, and
        // any other shift past the width is replaced by zero.
        let last = i128::from(a.kind.ty().bits()) - 1;
        let within = self.graph.with_int(Op::Le, steps, last);
        let kept = self.graph.with_int(Op::Min, steps, last);
        self.warn_if_wrapping(op, a, kept);
        let mut node = self.graph.binary(op, a.node, kept);
        if op == Op::Shl || !a.kind.ty().is_signed() {
            let zero = self.graph.int(a.kind.ty(), 0);
            node = self.graph.select(within, node, zero);
        }
        let result = self.made_of(a.kind, node, a, amount);
        Ok(self.failing(result, negative))
    }
}
