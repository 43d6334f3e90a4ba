//! The built-in functions of scalars.

use trommel_ir::{Op, Type};

use super::Compiler;
use super::arithmetic::LAST_POSITIVE_BIT;
use super::values::{Kind, Scalar};
use crate::diagnostic::Result;

/// The largest scale that is rounded on integers. That doubles a remainder, and twice 10^38 passes an `i128`.
const LARGEST_ROUNDED_SCALE: u32 = 37;

impl Compiler<'_> {
    /// The smaller or the larger of two numbers.
    pub(super) fn extreme(&mut self, op: Op, a: Scalar, b: Scalar) -> Result<Scalar> {
        let x = self.number(a)?;
        let y = self.number(b)?;
        let (x, y) = self.unified(x, y)?;
        let mut result = self.apply(op, x, y);
        // The latest of some dates is a date.
        if a.spelling.is_some() && b.spelling.is_some() {
            let is_first = self.graph.binary(Op::Eq, result.node, x.node);
            result.spelling = self.choose_spelling(is_first, a, b);
        }
        Ok(result)
    }

    pub(super) fn absolute(&mut self, a: Scalar) -> Result<Scalar> {
        let a = self.number(a)?;
        Ok(a.with(a.kind, self.graph.unary(Op::Abs, a.node)))
    }

    pub(super) fn real_function(&mut self, op: Op, a: Scalar) -> Result<Scalar> {
        let a = self.real(a)?;
        Ok(a.with(Kind::Real, self.graph.unary(op, a.node)))
    }

    /// A number rounded by [`Op::Floor`], [`Op::Ceil`], [`Op::Round`] or [`Op::Trunc`], in up to 128 bits.
    pub(super) fn rounded(&mut self, op: Op, a: Scalar) -> Scalar {
        match a.kind {
            Kind::Real => self.rounded_real(op, a),
            Kind::Decimal(scale) if scale <= LARGEST_ROUNDED_SCALE => self.rounded_decimal(op, a, 10_i128.pow(scale)),
            Kind::Decimal(scale) => {
                let real = self.graph.with_int(Op::Unscale, a.node, scale.into());
                self.rounded_real(op, a.with(Kind::Real, real))
            }
            Kind::Bool | Kind::Whole | Kind::Int | Kind::U32 | Kind::U64 => a,
            Kind::Text | Kind::Row(_) => unreachable!("only a number is rounded"),
        }
    }

    fn rounded_real(&mut self, op: Op, a: Scalar) -> Scalar {
        let whole = self.graph.unary(op, a.node);
        let size = self.graph.unary(Op::Abs, a.node);
        let finite = self.graph.with_float(Op::Lt, size, f64::INFINITY);
        // A float past 2^126 has no low bits set.
        let small = self.graph.with_float(Op::Lt, size, 2_f64.powi(LAST_POSITIVE_BIT as i32));
        let wide = self.graph.cast(whole, Type::I128);
        let zero = self.graph.int(Type::I128, 0);
        let node = self.graph.select(small, wide, zero);
        let fault = self.graph.not(finite);
        self.failing(a.with(Kind::Whole, node), fault)
    }

    fn rounded_decimal(&mut self, op: Op, a: Scalar, unit: i128) -> Scalar {
        let divisor = self.graph.int(Type::I128, unit);
        if op == Op::Trunc {
            return a.with(Kind::Whole, self.graph.binary(Op::Div, a.node, divisor));
        }
        let (floor, rest) = self.floored(a.node, divisor);
        let stays = match op {
            Op::Floor => self.graph.bool(true),
            Op::Ceil => self.graph.with_int(Op::Eq, rest, 0),
            Op::Round => {
                // Half to even: adding the parity of the floor tips only a rest of exactly one half.
                let odd = self.graph.with_int(Op::And, floor, 1);
                let leaning = self.graph.scale_and_add(rest, 2, odd);
                self.graph.binary(Op::Le, leaning, divisor)
            }
            other => unreachable!("{other:?} does not round"),
        };
        let rises = self.graph.not(stays);
        let step = self.graph.cast(rises, Type::I128);
        a.with(Kind::Whole, self.graph.binary(Op::Add, floor, step))
    }

    /// A count of bits.
    pub(super) fn bit_count(&mut self, op: Op, a: Scalar) -> Result<Scalar> {
        let a = self.integer(a)?;
        let a = self.typed(a)?;
        let count = self.graph.unary(op, a.node);
        Ok(self.recast(a.with(Kind::U32, count), Kind::Int))
    }

    /// Rotates in the direction of [`Op::Shl`] or [`Op::Shr`], by `amount` modulo the width.
    pub(super) fn rotated(&mut self, op: Op, a: Scalar, amount: Scalar) -> Result<Scalar> {
        let a = self.integer(a)?;
        let amount = self.integer(amount)?;
        let a = self.typed(a)?;
        let bits = self.graph.cast(a.node, if a.kind == Kind::U32 { Type::U32 } else { Type::U64 });
        let forward = self.graph.cast(amount.node, Type::U32);
        let zero = self.graph.word(0);
        // The IR shifts modulo the width, so a shift by the negated amount is one by the rest of the width.
        let backward = self.graph.binary(Op::Sub, zero, forward);
        let moved = self.graph.binary(op, bits, forward);
        let wrapped = self.graph.binary(if op == Op::Shl { Op::Shr } else { Op::Shl }, bits, backward);
        let joined = self.graph.or(moved, wrapped);
        let node = self.graph.cast(joined, a.kind.ty());
        Ok(self.made_of(a.kind, node, a, amount))
    }
}
