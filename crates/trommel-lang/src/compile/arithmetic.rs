//! The arithmetic and bit operators, with Python's meaning, built from the IR's total ops.

use trommel_ir::{NodeId, Op, Type};

use super::Compiler;
use super::values::{Kind, Scalar};
use crate::diagnostic::Result;
use crate::syntax::ast::{Operator, Prefix};

/// The most digits after the point of a product that stays exact.
const LARGEST_SCALE: u32 = 300;

impl Compiler<'_> {
    pub(super) fn operate(&mut self, operator: Operator, a: Scalar, b: Scalar) -> Result<Scalar> {
        let bitwise = match operator {
            Operator::BitAnd => Some(Op::And),
            Operator::BitOr => Some(Op::Or),
            Operator::BitXor => Some(Op::Xor),
            _ => None,
        };
        if let Some(op) = bitwise {
            let bools = a.kind == Kind::Bool && b.kind == Kind::Bool;
            let (a, b) = if bools { (a, b) } else { (self.integer(a)?, self.integer(b)?) };
            return self.wrapping(op, a, b);
        }
        let (a, b) = (self.number(a)?, self.number(b)?);
        match operator {
            Operator::Add => self.ring(Op::Add, a, b),
            Operator::Subtract => self.ring(Op::Sub, a, b),
            Operator::Multiply => self.ring(Op::Mul, a, b),
            Operator::Divide => self.on_reals(Op::Div, a, b),
            Operator::Power => self.power(a, b),
            Operator::ShiftLeft => self.shift(Op::Shl, a, b),
            Operator::ShiftRight => self.shift(Op::Shr, a, b),
            _ => {
                let (quotient, remainder) = self.divide_down(a, b)?;
                Ok(if operator == Operator::Modulo { remainder } else { quotient })
            }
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
            Prefix::Minus if a.kind == Kind::Real => Ok(a.with(a.kind, self.graph.unary(Op::Neg, a.node))),
            Prefix::Minus => {
                let zero = self.whole(0);
                self.ring(Op::Sub, zero, a)
            }
        }
    }

    /// Applies an op to two scalars of the kind that it gives.
    pub(super) fn plainly(&mut self, op: Op, a: Scalar, b: Scalar) -> Scalar {
        let node = self.graph.binary(op, a.node, b.node);
        self.made_of(a.kind, node, a, b)
    }

    pub(super) fn on_reals(&mut self, op: Op, a: Scalar, b: Scalar) -> Result<Scalar> {
        let (a, b) = (self.real(a)?, self.real(b)?);
        Ok(self.plainly(op, a, b))
    }

    /// Adds, subtracts or multiplies.
    fn ring(&mut self, op: Op, a: Scalar, b: Scalar) -> Result<Scalar> {
        match self.common_kind(&[a, b])? {
            Kind::Real => self.on_reals(op, a, b),
            Kind::Decimal(_) => {
                let scale = |scalar: Scalar| if let Kind::Decimal(scale) = scalar.kind { scale } else { 0 };
                let product = Kind::Decimal(scale(a) + scale(b));
                let (x, y) = if op == Op::Mul {
                    (self.recast(a, product), self.recast(b, product))
                } else {
                    self.unified(a, b)?
                };
                let exact =
                    x.kind != Kind::Real && scale(x) <= LARGEST_SCALE && self.exact_ends(op, x.node, y.node).is_some();
                if exact { Ok(self.plainly(op, x, y)) } else { self.on_reals(op, a, b) }
            }
            _ => self.wrapping(op, a, b),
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
        let (a, b) = (self.low_bits(a, kind)?, self.low_bits(b, kind)?);
        self.warn_if_wrapping(op, a, b.node);
        Ok(self.plainly(op, a, b))
    }

    /// An integer as `kind`, if it has no more bits, so that `x & -8` works on any type.
    fn low_bits(&mut self, scalar: Scalar, kind: Kind) -> Result<Scalar> {
        let (lo, hi) = self.ends(scalar.node);
        let reach = 1_i128 << kind.ty().bits().min(126);
        if -reach <= lo && hi < reach { Ok(self.recast(scalar, kind)) } else { self.coerce(scalar, kind) }
    }

    fn warn_if_wrapping(&mut self, op: Op, a: Scalar, b: NodeId) {
        if a.kind != Kind::Int || self.exact_ends(op, a.node, b).is_some_and(|ends| Type::I64.holds(ends)) {
            return;
        }
        // Nothing is known of a loop's variables, and a value that has wrapped has had its warning.
        let unknown = |id: NodeId| self.graph.is_in_loop(id) || self.ends(id) == Type::I64.limits();
        if !unknown(a.node) && !unknown(b) && !self.warned.contains(&self.at) && !self.graph.runs_loop(&[a.node, b]) {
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
        let (ty, (b_lo, b_hi)) = (self.graph.ty(a), self.ends(b));
        if b_lo == b_hi && b_lo > 0 && b_lo.count_ones() == 1 {
            return (
                self.graph.with_int(Op::Shr, a, b_lo.trailing_zeros().into()),
                self.graph.with_int(Op::And, a, b_lo - 1),
            );
        }
        let (quotient, remainder) = (self.graph.binary(Op::Div, a, b), self.graph.binary(Op::Rem, a, b));
        let (below, b_below) = (self.is_negative(remainder), self.is_negative(b));
        let zero = self.graph.int(ty, 0);
        let above = self.graph.binary(Op::Lt, zero, remainder);
        let too_high = self.graph.select(b_below, above, below);
        let (excess, correction) = (self.graph.cast(too_high, ty), self.graph.select(too_high, b, zero));
        let mut remainder = self.graph.binary(Op::Add, remainder, correction);
        if b_lo > 0 {
            // This changes no value. It shows the bounds that the remainder is a safe index.
            remainder = self.graph.binary(Op::Max, remainder, zero);
            remainder = self.graph.with_int(Op::Min, remainder, b_hi - 1);
        }
        (self.graph.binary(Op::Sub, quotient, excess), remainder)
    }

    fn divide_reals_down(&mut self, a: Scalar, b: Scalar) -> Result<(Scalar, Scalar)> {
        let (a, b) = (self.real(a)?, self.real(b)?);
        let remainder = self.plainly(Op::Modulo, a, b);
        let multiple = self.graph.binary(Op::Sub, a.node, remainder.node);
        let near = self.graph.binary(Op::Div, multiple, b.node);
        let mut quotient = self.graph.unary(Op::Round, near);
        let (lo, hi) = self.graph.bounds(b.node).float_ends();
        if lo <= 0.0 && 0.0 <= hi {
            let (by_zero, plain) =
                (self.graph.with_float(Op::Eq, b.node, 0.0), self.graph.binary(Op::Div, a.node, b.node));
            quotient = self.graph.select(by_zero, plain, quotient);
        }
        Ok((remainder.with(Kind::Real, quotient), remainder))
    }

    /// The left side of a shift or a power: a constant takes the type of an unsigned right side.
    fn led_by(&mut self, a: Scalar, b: Scalar) -> Result<Scalar> {
        if a.kind == Kind::Whole && matches!(b.kind, Kind::U32 | Kind::U64) { self.low_bits(a, b.kind) } else { Ok(a) }
    }

    fn power(&mut self, base: Scalar, exponent: Scalar) -> Result<Scalar> {
        if !base.kind.is_integer() || !exponent.kind.is_integer() {
            return self.on_reals(Op::Pow, base, exponent);
        }
        let mut square = self.led_by(base, exponent)?;
        let (one, negative) = (self.whole(1), self.is_negative(exponent.node));
        let mut result = self.coerce(one, square.kind)?;
        let bits = 128 - self.ends(exponent.node).1.max(0).leading_zeros();
        for bit in 0..bits {
            if bit > 0 {
                // Past a variable exponent the squares may be too large for 128 bits, and must wrap as the result does.
                square = if self.known(exponent).is_some() { square } else { self.typed(square)? };
                square = self.wrapping(Op::Mul, square, square)?;
            }
            let masked = self.graph.with_int(Op::And, exponent.node, 1 << bit);
            let clear = self.graph.with_int(Op::Eq, masked, 0);
            let factor = self.choose(self.sound(Kind::Bool, clear), one, square)?;
            result = self.wrapping(Op::Mul, result, factor)?;
        }
        let fault = self.graph.any(&[base.fault, exponent.fault, negative]);
        Ok(Scalar { fault, ..result })
    }

    fn shift(&mut self, op: Op, a: Scalar, amount: Scalar) -> Result<Scalar> {
        let (a, amount) = (self.integer(a)?, self.integer(amount)?);
        let mut a = self.led_by(a, amount)?;
        let negative = self.is_negative(amount.node);
        let at_least_zero = self.graph.with_int(Op::Max, amount.node, 0);
        let capped = self.graph.with_int(Op::Min, at_least_zero, 128);
        let steps = self.graph.cast(capped, Type::U32);
        if a.kind == Kind::Whole && op == Op::Shl && (self.ends(steps).1 > 126 || !self.stays_whole(op, a.node, steps))
        {
            a = self.typed(a)?;
        }
        let last = i128::from(a.kind.ty().bits()) - 1;
        let (within, kept) = (self.graph.with_int(Op::Le, steps, last), self.graph.with_int(Op::Min, steps, last));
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
