//! The built-in functions of scalars.

use trommel_ir::{Bounds, Graph, NodeId, Op, Turns, Type, Value};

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
        self.through_real(a, |graph, x| graph.unary(op, x))
    }

    /// A function of a real, applied to any number. That of an `f32` is an `f32`.
    pub(super) fn through_real(
        &mut self,
        a: Scalar,
        function: impl FnOnce(&mut Graph, NodeId) -> NodeId,
    ) -> Result<Scalar> {
        let real = self.real(a)?;
        let result = real.with(Kind::Real, function(&mut self.graph, real.node));
        self.in_precision_of(result, a.kind)
    }

    /// -1, 0 or 1, as an `int`. That of a NaN is a fault.
    pub(super) fn sign(&mut self, a: Scalar) -> Result<Scalar> {
        let a = self.number(a)?;
        let zero = self.graph.constant(a.kind.ty(), Value::default());
        let [above, below] = [(zero, a.node), (a.node, zero)].map(|(low, high)| {
            let is_less = self.graph.binary(Op::Lt, low, high);
            self.graph.cast(is_less, Type::I64)
        });
        let sign = a.with(Kind::Int, self.graph.binary(Op::Sub, above, below));
        let is_number = self.graph.binary(Op::Eq, a.node, a.node);
        let is_nan = self.graph.not(is_number);
        Ok(self.failing(sign, is_nan))
    }

    /// The greatest common divisor, by Euclid's method. It is a fault if its type cannot hold it.
    pub(super) fn gcd(&mut self, a: Scalar, b: Scalar) -> Result<Scalar> {
        let [a, b] = [self.integer(a)?, self.integer(b)?];
        let (a, b) = self.unified(a, b)?;
        let [a, b] = [self.typed(a)?, self.typed(b)?];
        let (a, b) = self.unified(a, b)?;
        let graph = &mut self.graph;
        let [x, y] = [a, b].map(|side| {
            let wide = graph.cast(side.node, if side.kind == Kind::I32 { Type::I64 } else { side.kind.ty() });
            let size = graph.unary(Op::Abs, wide);
            graph.cast(size, Type::U64)
        });
        let divisor = euclid(graph, self.loops.depth(), x, y);
        let fits = graph.with_int(Op::Le, divisor, a.kind.ty().limits().1);
        let (fault, divisor) = (graph.not(fits), graph.cast(divisor, a.kind.ty()));
        let result = self.made_of(a.kind, divisor, a, b);
        Ok(self.failing(result, fault))
    }

    /// A number rounded by [`Op::Floor`], [`Op::Ceil`], [`Op::Round`] or [`Op::Trunc`], in up to 128 bits.
    pub(super) fn rounded(&mut self, op: Op, a: Scalar) -> Scalar {
        match a.kind {
            Kind::Single | Kind::Real => self.rounded_real(op, a),
            Kind::Decimal(scale) if scale <= LARGEST_ROUNDED_SCALE => self.rounded_decimal(op, a, 10_i128.pow(scale)),
            Kind::Decimal(scale) => {
                let real = self.graph.with_int(Op::Unscale, a.node, scale.into());
                self.rounded_real(op, a.with(Kind::Real, real))
            }
            Kind::Bool | Kind::Whole | Kind::Int | Kind::I32 | Kind::U32 | Kind::U64 => a,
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
        let bits = self.graph.cast(a.node, if a.kind.ty().bits() == 32 { Type::U32 } else { Type::U64 });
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

/// The greatest common divisor of two `U64`s, in a loop that has so many around it.
fn euclid(graph: &mut Graph, depth: u32, mut a: NodeId, mut b: NodeId) -> NodeId {
    while graph.value(a).is_some() && graph.value(b).is_some() && !graph.is(b, false) {
        (a, b) = (b, graph.binary(Op::Rem, a, b));
    }
    let greatest = graph.bounds(a).ends().1.max(graph.bounds(b).ends().1);
    // Neighbouring Fibonacci numbers take most turns, and those grow by a bit in fewer than one and a half.
    let turns = 3 * (i128::BITS - greatest.leading_zeros()) / 2 + 2;
    let goes_on = |graph: &mut Graph, b: NodeId| {
        let is_done = graph.with_int(Op::Eq, b, 0);
        graph.not(is_done)
    };
    let init = [goes_on(graph, b), graph.word(0), a, b];
    let bounds =
        [Bounds::of_type(Type::Bool), Bounds::of_type(Type::U32), Bounds::int(0, greatest), Bounds::int(0, greatest)];
    let variables: Vec<_> =
        init.iter().zip(bounds).map(|(&first, bounds)| graph.variable_like(depth, first, bounds)).collect();
    let rest = graph.binary(Op::Rem, variables[2], variables[3]);
    let next = [goes_on(graph, rest), graph.with_int(Op::Add, variables[1], 1), variables[3], rest];
    graph.close_loop_of(Turns::AtMost(turns), &variables, &init, &next)[2]
}
