//! The bits of floats, and the upper half of a product.

use trommel_ir::{Graph, NodeId, Op, Type};

use super::Compiler;
use super::values::{Kind, Scalar};
use crate::diagnostic::Result;

/// The bits that a double has beyond those of a single, and how much larger its exponent's bias is, in place.
const EXTRA_BITS: i128 = 29;
const EXTRA_BIAS: i128 = (1023 - 127) << 52;
const SINGLE_SIZE: i128 = 0x7FFF_FFFF;
const SINGLE_INFINITY: i128 = 0x7F80_0000;
const LEAST_NORMAL: i128 = 0x0080_0000;
/// The value of the lowest bit of a single below that.
const LEAST_SINGLE: f64 = f32::from_bits(1) as f64;

/// The bits of a double. Processors differ in those of a NaN, so all have the same here.
fn bits_of_double(graph: &mut Graph, x: NodeId) -> NodeId {
    let (bits, nan) = (graph.bits_of(x), graph.int(Type::U64, 0x7FF8 << 48));
    let is_number = graph.binary(Op::Eq, x, x);
    graph.select(is_number, bits, nan)
}

fn bits_of_single(graph: &mut Graph, x: NodeId) -> NodeId {
    let bits = bits_of_double(graph, x);
    let size = graph.with_int(Op::And, bits, i64::MAX.into());
    let is_tiny = graph.with_int(Op::Lt, size, EXTRA_BIAS + (LEAST_NORMAL << EXTRA_BITS));
    let is_finite = graph.with_int(Op::Lt, size, f64::INFINITY.to_bits().into());
    // The low bits of the highest exponent are all ones in either width.
    let rebased = graph.with_int(Op::Sub, size, EXTRA_BIAS);
    let usual = graph.select(is_finite, rebased, size);
    let usual = graph.with_int(Op::Shr, usual, EXTRA_BITS);
    let usual = graph.cast(usual, Type::U32);
    let usual = graph.with_int(Op::And, usual, SINGLE_SIZE);
    let magnitude = graph.unary(Op::Abs, x);
    let units = graph.with_float(Op::Mul, magnitude, LEAST_SINGLE.recip());
    let units = graph.cast(units, Type::U32);
    let size = graph.select(is_tiny, units, usual);
    let high = graph.to_words(bits)[1];
    let sign = graph.with_int(Op::And, high, !SINGLE_SIZE);
    graph.or(size, sign)
}

fn single_of_bits(graph: &mut Graph, bits: NodeId) -> NodeId {
    let size = graph.with_int(Op::And, bits, SINGLE_SIZE);
    let [is_tiny, is_finite, is_positive] = [(size, LEAST_NORMAL), (size, SINGLE_INFINITY), (bits, SINGLE_SIZE + 1)]
        .map(|(word, limit)| graph.with_int(Op::Lt, word, limit));
    let [bias, endless_bias] = [EXTRA_BIAS, 2 * EXTRA_BIAS].map(|bias| graph.int(Type::U64, bias));
    let (bias, wide) = (graph.select(is_finite, bias, endless_bias), graph.cast(size, Type::U64));
    let moved = graph.with_int(Op::Shl, wide, EXTRA_BITS);
    let usual = graph.binary(Op::Add, moved, bias);
    let (usual, units) = (graph.float_of(usual), graph.cast(size, Type::F64));
    let tiny = graph.with_float(Op::Mul, units, LEAST_SINGLE);
    let magnitude = graph.select(is_tiny, tiny, usual);
    let negated = graph.unary(Op::Neg, magnitude);
    graph.select(is_positive, magnitude, negated)
}

/// The upper half of the product of two `U32`s or two `U64`s.
fn high_product(graph: &mut Graph, a: NodeId, b: NodeId) -> NodeId {
    let halves = |graph: &mut Graph, id: NodeId| {
        let wide = graph.cast(id, Type::U64);
        [graph.with_int(Op::And, wide, u32::MAX.into()), graph.with_int(Op::Shr, wide, 32)]
    };
    let ([a_low, a_high], [b_low, b_high]) = (halves(graph, a), halves(graph, b));
    let low = graph.binary(Op::Mul, a_low, b_low);
    let [_, carry] = halves(graph, low);
    if graph.ty(a) == Type::U32 {
        return graph.cast(carry, Type::U32);
    }
    // Long multiplication with digits of 32 bits.
    let multiply_add = |graph: &mut Graph, x: NodeId, y: NodeId, addend: NodeId| {
        let product = graph.binary(Op::Mul, x, y);
        graph.binary(Op::Add, product, addend)
    };
    let first = multiply_add(graph, a_high, b_low, carry);
    let [kept, first_carry] = halves(graph, first);
    let second = multiply_add(graph, a_low, b_high, kept);
    let [_, second_carry] = halves(graph, second);
    let carries = graph.binary(Op::Add, first_carry, second_carry);
    multiply_add(graph, a_high, b_high, carries)
}

impl Compiler<'_> {
    pub(super) fn bits_of_float(&mut self, a: Scalar) -> Result<Scalar> {
        match self.number(a)?.kind {
            Kind::Single => Ok(a.with(Kind::U32, bits_of_single(&mut self.graph, a.node))),
            Kind::Real | Kind::Decimal(_) => {
                let real = self.real(a)?;
                Ok(a.with(Kind::U64, bits_of_double(&mut self.graph, real.node)))
            }
            kind => Err(self
                .complaint(format!("expected an f32 or a real, found {kind}"))
                .help("convert with `f32(x)` or `real(x)`")),
        }
    }

    pub(super) fn float_of_bits(&mut self, a: Scalar) -> Result<Scalar> {
        match self.unsigned(a)?.kind {
            Kind::U32 => Ok(a.with(Kind::Single, single_of_bits(&mut self.graph, a.node))),
            _ => Ok(a.with(Kind::Real, self.graph.float_of(a.node))),
        }
    }

    pub(super) fn mul_high(&mut self, a: Scalar, b: Scalar) -> Result<Scalar> {
        let (a, b) = self.unified(a, b)?;
        let kind = self.unsigned(a)?.kind;
        let node = high_product(&mut self.graph, a.node, b.node);
        Ok(self.made_of(kind, node, a, b))
    }

    fn unsigned(&self, a: Scalar) -> Result<Scalar> {
        if matches!(a.kind, Kind::U32 | Kind::U64) {
            return Ok(a);
        }
        Err(self
            .complaint(format!("expected a u32 or a u64, found {}", a.kind))
            .help("its width matters; write `u32(x)` or `u64(x)`"))
    }

    /// Equality without the tolerance.
    pub(super) fn identical(&mut self, a: Scalar, b: Scalar) -> Result<Scalar> {
        let [a, b] = [self.number(a)?, self.number(b)?];
        let (a, b) = self.unified(a, b)?;
        let node = self.graph.binary(Op::Eq, a.node, b.node);
        Ok(self.made_of(Kind::Bool, node, a, b))
    }
}
