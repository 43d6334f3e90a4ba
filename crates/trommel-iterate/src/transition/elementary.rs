//! The functions of reals from arithmetic alone, to within a few units in the last place.
//!
//! No device has them for doubles, and those that it has for singles are rough and differ from one to the next.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, PI, SQRT_2};

use trommel_ir::{Graph, Node, NodeId, Op, Type};

/// What the nearest doubles to ln 2 and to π/2 leave out.
const LN_2_TAIL: f64 = 2.319_046_813_846_299_6e-17;
const HALF_PI_TAIL: f64 = 6.123_233_995_736_766e-17;
/// The bits of the largest whole exponent that is multiplied out.
const EXPONENT_BITS: u32 = 10;

/// An op from reals to a real, and whether it is in doubt. An op with one operand is given it twice.
pub(super) fn apply(graph: &mut Graph, fence: NodeId, op: Op, a: NodeId, b: NodeId) -> (NodeId, NodeId) {
    let (ty, doubt) = (graph.ty(a), graph.bool(false));

    let mut reals = Reals { graph, ty, fence, doubt };
    let node = match op {
        Op::Add | Op::Sub | Op::Mul | Op::Div => reals.rounded(op, a, b),
        Op::Min | Op::Max => {
            let twin = reals.fenced(b);
            reals.graph.float_extreme(op, a, [b, twin])
        }
        Op::Modulo => reals.modulo(a, b),
        Op::Exp => reals.exp(a),
        Op::Log => reals.log(a),
        Op::Sin | Op::Cos | Op::Tan => reals.circular(op, a),
        Op::Atan2 => reals.angle(a, b),
        Op::Pow => reals.power(a, b),
        _ => reals.graph.apply(op, ty, &[a, b][..op.arity()]),
    };
    (node, reals.doubt)
}

/// The same value. If it is a double, a driver cannot see what it is or where it came from.
pub(super) fn fenced(graph: &mut Graph, fence: NodeId, a: NodeId) -> NodeId {
    if graph.ty(a) != Type::F64 {
        return a;
    }
    let (bits, zero) = (graph.bits_of(a), graph.cast(fence, Type::U64));
    let bits = graph.binary(Op::Xor, bits, zero);
    graph.float_of(bits)
}

/// A number with only its first significant bits.
fn leading(value: f64, bits: u32) -> f64 {
    f64::from_bits(value.to_bits() & !0 << (53 - bits))
}

fn factorial(n: usize) -> f64 {
    (1..=n).map(|factor| factor as f64).product()
}

fn alternating(place: usize) -> f64 {
    if place.is_multiple_of(2) { 1.0 } else { -1.0 }
}

struct Reals<'a> {
    graph: &'a mut Graph,
    ty: Type,
    fence: NodeId,
    doubt: NodeId,
}

impl Reals<'_> {
    fn by_type<T>(&self, single: T, double: T) -> T {
        if self.ty == Type::F32 { single } else { double }
    }

    fn fraction_bits(&self) -> i128 {
        self.by_type(23, 52)
    }

    fn number(&mut self, value: f64) -> NodeId {
        self.graph.float(self.ty, value)
    }

    /// An op that a driver can neither fuse with another nor regroup.
    fn rounded(&mut self, op: Op, a: NodeId, b: NodeId) -> NodeId {
        // Drivers take a product with zero for zero, and multiply where they should divide by a constant.
        let [a, b] = [a, b].map(|id| match self.graph.value(id) {
            Some(value) if op == Op::Div || op == Op::Mul && value.as_float() == 0.0 => self.fenced(id),
            _ => id,
        });
        let result = self.graph.binary(op, a, b);
        self.fenced(result)
    }

    fn mul(&mut self, a: NodeId, b: NodeId) -> NodeId {
        self.rounded(Op::Mul, a, b)
    }

    fn fenced(&mut self, a: NodeId) -> NodeId {
        fenced(self.graph, self.fence, a)
    }

    /// `a * factor + addend`
    fn scale_and_add(&mut self, a: NodeId, factor: f64, addend: NodeId) -> NodeId {
        let factor = self.number(factor);
        let product = self.mul(a, factor);
        self.rounded(Op::Add, product, addend)
    }

    fn negated_if(&mut self, a: NodeId, negate: NodeId) -> NodeId {
        let negated = self.graph.unary(Op::Neg, a);
        self.graph.select(negate, negated, a)
    }

    fn replaced_if(&mut self, a: NodeId, condition: NodeId, value: f64) -> NodeId {
        let value = self.number(value);
        self.graph.select(condition, value, a)
    }

    fn exceeds(&mut self, a: NodeId, limit: f64) -> NodeId {
        let limit = self.number(limit);
        self.graph.binary(Op::Lt, limit, a)
    }

    /// Whether the sign bit is set, as it is for -0.
    fn has_sign(&mut self, a: NodeId) -> NodeId {
        let words = self.graph.to_words(a);
        let top = self.graph.cast(words[words.len() - 1], Type::I32);
        self.graph.with_int(Op::Lt, top, 0)
    }

    fn has_bit(&mut self, integer: NodeId, bit: u32) -> NodeId {
        let masked = self.graph.with_int(Op::And, integer, 1 << bit);
        self.graph.join_words(Type::Bool, &[masked])
    }

    /// `first + first * Σ coefficient(place) * x^place`, over the places from 1 up to, but not including, `terms`.
    fn series(&mut self, first: NodeId, x: NodeId, terms: usize, coefficient: impl Fn(usize) -> f64) -> NodeId {
        let mut sum = self.number(coefficient(terms - 1));
        for place in (1..terms - 1).rev() {
            let raised = self.mul(sum, x);
            sum = self.graph.with_float(Op::Add, raised, coefficient(place));
        }
        let scale = self.mul(first, x);
        let rest = self.mul(sum, scale);
        self.rounded(Op::Add, first, rest)
    }

    /// The nearest whole number of times that the sum of `parts` goes into `a`, and what is left. Parts with few
    /// bits have exact multiples.
    fn reduced(&mut self, a: NodeId, reciprocal: f64, parts: &[f64]) -> (NodeId, NodeId) {
        let reciprocal = self.number(reciprocal);
        let ratio = self.mul(a, reciprocal);
        let times = self.graph.unary(Op::Round, ratio);
        (self.graph.cast(times, Type::I32), parts.iter().fold(a, |rest, part| self.scale_and_add(times, -part, rest)))
    }

    fn ln_2_parts(&self) -> [f64; 2] {
        let high = leading(LN_2, self.by_type(12, 32));
        [high, LN_2 - high + LN_2_TAIL]
    }

    fn exp(&mut self, a: NodeId) -> NodeId {
        let limit = self.by_type(105.0, 750.0);
        let (is_high, is_low) = (self.exceeds(a, limit), self.graph.with_float(Op::Lt, a, -limit));
        let a = self.replaced_if(a, is_high, limit);
        let a = self.replaced_if(a, is_low, -limit);
        let ((doublings, rest), one) = (self.reduced(a, LOG2_E, &self.ln_2_parts()), self.number(1.0));
        let series = self.series(one, rest, self.by_type(8, 14), |place| 1.0 / factorial(place));
        // Each half of the scaling is a normal number, even where the result overflows or is subnormal.
        let half = self.graph.with_int(Op::Shr, doublings, 1);
        [half, self.rounded(Op::Sub, doublings, half)].into_iter().fold(series, |scaled, exponent| {
            let (one, step) = (self.graph.bits_of(one), 1 << self.fraction_bits());
            let exponent = self.graph.cast(exponent, self.graph.ty(one));
            let bits = self.graph.scale_and_add(exponent, step, one);
            let power = self.graph.float_of(bits);
            self.mul(scaled, power)
        })
    }

    /// The exponent, plus the series of `2 * atanh((m - 1) / (m + 1))` for a mantissa `m` near 1.
    fn log(&mut self, a: NodeId) -> NodeId {
        let (fraction, signed) = (self.fraction_bits(), self.by_type(Type::I32, Type::I64));
        let is_tiny = self.graph.with_float(Op::Lt, a, self.by_type(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE));
        let raised = self.graph.with_float(Op::Mul, a, 2_f64.powi(64));
        let (normal, lowest) = (self.graph.select(is_tiny, raised, a), self.number(FRAC_1_SQRT_2));
        let [bits, lowest] = [normal, lowest].map(|float| self.graph.bits_of(float));
        let centred = self.rounded(Op::Sub, bits, lowest);
        let (field, centred) =
            (self.graph.with_int(Op::And, centred, -1 << fraction), self.graph.cast(centred, signed));
        let (exponent, mantissa) =
            (self.graph.with_int(Op::Shr, centred, fraction), self.rounded(Op::Sub, bits, field));
        let (exponent, mantissa) = (self.graph.cast(exponent, self.ty), self.graph.float_of(mantissa));
        let lowered = self.graph.with_float(Op::Sub, exponent, 64.0);
        let exponent = self.graph.select(is_tiny, lowered, exponent);
        let [below, above] = [Op::Sub, Op::Add].map(|op| self.graph.with_float(op, mantissa, 1.0));
        let ratio = self.rounded(Op::Div, below, above);
        let (twice, square) = (self.rounded(Op::Add, ratio, ratio), self.mul(ratio, ratio));
        let series = self.series(twice, square, self.by_type(5, 11), |place| 1.0 / (2 * place + 1) as f64);
        let sum = self.ln_2_parts().into_iter().rfold(series, |sum, part| self.scale_and_add(exponent, part, sum));
        let (is_finite, is_zero) =
            (self.graph.with_float(Op::Lt, a, f64::INFINITY), self.graph.with_float(Op::Eq, a, 0.0));
        let (sum, is_negative) = (self.graph.select(is_finite, sum, a), self.graph.with_float(Op::Lt, a, 0.0));
        let sum = self.replaced_if(sum, is_negative, f64::NAN);
        self.replaced_if(sum, is_zero, f64::NEG_INFINITY)
    }

    /// The sine, the cosine or the tangent. A huge angle is in doubt.
    fn circular(&mut self, op: Op, a: NodeId) -> NodeId {
        let (bits, limit) = self.by_type((8, 65_536.0), (22, 2e9));
        let (first, both) = (leading(FRAC_PI_2, bits), leading(FRAC_PI_2, 2 * bits));
        let all = leading(FRAC_PI_2, (3 * bits).min(53));
        let (quarters, rest) =
            self.reduced(a, FRAC_2_PI, &[first, both - first, all - both, FRAC_PI_2 - all + HALF_PI_TAIL]);
        let (size, square, one) = (self.graph.unary(Op::Abs, a), self.mul(rest, rest), self.number(1.0));
        let (is_huge, is_finite) = (self.exceeds(size, limit), self.graph.with_float(Op::Lt, size, f64::INFINITY));
        self.doubt = self.graph.and(is_huge, is_finite);
        let [cosine, sine] = [(one, 0), (rest, 1)].map(|(first, odd)| {
            self.series(first, square, self.by_type(6, 9), |place| alternating(place) / factorial(2 * place + odd))
        });
        let [sine, cosine] = [0, 1].map(|ahead| {
            let quarters = self.graph.with_int(Op::Add, quarters, ahead);
            let quarters = self.graph.cast(quarters, Type::U32);
            let [is_odd, is_negative] = [0, 1].map(|bit| self.has_bit(quarters, bit));
            let size = self.graph.select(is_odd, cosine, sine);
            self.negated_if(size, is_negative)
        });
        match op {
            Op::Sin => sine,
            Op::Cos => cosine,
            _ => self.rounded(Op::Div, sine, cosine),
        }
    }

    /// The angle within an eighth of a turn, measured from its nearer edge, and then reflected.
    fn angle(&mut self, y: NodeId, x: NodeId) -> NodeId {
        let [height, width] = [y, x].map(|side| self.graph.unary(Op::Abs, side));
        let (is_steep, is_diagonal) =
            (self.graph.binary(Op::Lt, width, height), self.graph.binary(Op::Eq, width, height));
        let (short, long) = (self.graph.select(is_steep, width, height), self.graph.select(is_steep, height, width));
        let (slope, reach) = (self.rounded(Op::Div, short, long), self.rounded(Op::Add, short, long));
        let is_origin = self.graph.with_float(Op::Eq, reach, 0.0);
        let slope = self.replaced_if(slope, is_diagonal, 1.0);
        let slope = self.replaced_if(slope, is_origin, 0.0);
        let [below, above] = [Op::Sub, Op::Add].map(|op| self.graph.with_float(op, slope, 1.0));
        let (turned, is_far) = (self.rounded(Op::Div, below, above), self.exceeds(slope, SQRT_2 - 1.0));
        let slope = self.graph.select(is_far, turned, slope);
        let square = self.mul(slope, slope);
        let mut angle =
            self.series(slope, square, self.by_type(9, 21), |place| alternating(place) / (2 * place + 1) as f64);
        for (condition, op, edge) in
            [(is_far, Op::Add, FRAC_PI_4), (is_steep, Op::Sub, FRAC_PI_2), (self.has_sign(x), Op::Sub, PI)]
        {
            let edge = self.number(edge);
            let moved = self.graph.binary(op, edge, angle);
            angle = self.graph.select(condition, moved, angle);
        }
        let is_below = self.has_sign(y);
        self.negated_if(angle, is_below)
    }

    /// A whole exponent is multiplied out, which keeps exact powers exact. A large one is in doubt.
    fn power(&mut self, base: NodeId, exponent: NodeId) -> NodeId {
        let (size, whole) = (self.graph.unary(Op::Abs, exponent), self.graph.unary(Op::Trunc, exponent));
        let is_whole = match self.graph[exponent] {
            Node::Const(value) if value.as_float() == 0.5 => return self.graph.unary(Op::Sqrt, base),
            Node::Apply(Op::Cast, _) => self.graph.bool(true),
            _ => self.graph.binary(Op::Eq, whole, exponent),
        };
        let (is_large, count) =
            (self.exceeds(size, f64::from((1 << EXPONENT_BITS) - 1)), self.graph.cast(size, Type::I32));
        let (count, one) = (self.graph.cast(count, Type::U32), self.number(1.0));
        let (mut product, mut square) = (one, base);
        for bit in 0..EXPONENT_BITS {
            let (is_set, raised) =
                (self.has_bit(count, bit), if product == one { square } else { self.mul(product, square) });
            (product, square) = (self.graph.select(is_set, raised, product), self.mul(square, square));
        }
        let (is_negative, inverse) =
            (self.graph.with_float(Op::Lt, exponent, 0.0), self.rounded(Op::Div, one, product));
        let (multiplied, logarithm) = (self.graph.select(is_negative, inverse, product), self.log(base));
        let scaled = self.mul(logarithm, exponent);
        let general = self.exp(scaled);
        self.doubt = self.graph.and(is_whole, is_large);
        self.graph.select(is_whole, multiplied, general)
    }

    /// The divisor is cut in two, so that both products and the remainder are exact. A large quotient is in doubt.
    fn modulo(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let (cut, [size, divisor]) = (self.fraction_bits() / 2 + 1, [a, b].map(|it| self.graph.unary(Op::Abs, it)));
        let (ratio, bits) = (self.rounded(Op::Div, size, divisor), self.graph.bits_of(divisor));
        let (times, high) = (self.graph.unary(Op::Floor, ratio), self.graph.with_int(Op::And, bits, -1 << cut));
        let high = self.graph.float_of(high);
        let rest = [high, self.rounded(Op::Sub, divisor, high)].into_iter().fold(size, |rest, part| {
            let product = self.mul(times, part);
            self.rounded(Op::Sub, rest, product)
        });
        let (is_over, restored) = (self.graph.with_float(Op::Lt, rest, 0.0), self.rounded(Op::Add, rest, divisor));
        let rest = self.graph.select(is_over, restored, rest);
        let ([a_negative, b_negative], is_some) = ([a, b].map(|it| self.has_sign(it)), self.exceeds(rest, 0.0));
        let (differ, mirrored) =
            (self.graph.binary(Op::Xor, a_negative, b_negative), self.rounded(Op::Sub, divisor, rest));
        let wraps = self.graph.and(differ, is_some);
        let rest = self.graph.select(wraps, mirrored, rest);
        let (is_large, is_endless) =
            (self.exceeds(ratio, 2_f64.powi(cut as i32 - 1)), self.graph.with_float(Op::Eq, divisor, f64::INFINITY));
        self.doubt = self.graph.or(is_large, is_endless);
        self.negated_if(rest, b_negative)
    }
}

#[cfg(test)]
mod tests {
    use trommel_ir::{Bounds, Interpreter, Value};

    use super::*;

    const EDGES: [f64; 10] = [0.0, 1.0, 2.0, 0.5, 3.0, 1e-40, 1e-310, 1e30, f64::INFINITY, f64::NAN];

    #[test]
    fn each_function_is_as_close_as_stated_or_in_doubt() {
        let mut random = fastrand::Rng::with_seed(1);
        let ops = [(Op::Exp, 2.0), (Op::Log, 2.0), (Op::Sin, 2.0), (Op::Cos, 2.0), (Op::Tan, 4.0), (Op::Atan2, 3.0)];
        for (ty, epsilon, least) in [(Type::F32, f32::EPSILON.into(), 1e-37), (Type::F64, f64::EPSILON, 1e-307)] {
            for (op, units) in ops.into_iter().chain([(Op::Modulo, 0.0), (Op::Pow, 1500.0)]) {
                let mut graph = Graph::default();
                let ([a, b], fence) = ([0, 1].map(|it| graph.input(it, ty, Bounds::of_type(ty))), graph.word(0));
                let (result, doubt) = apply(&mut graph, fence, op, a, b);
                let (mut interpreter, mut sure) = (Interpreter::new(&graph, &[result, doubt]), 0);
                for _ in 0..20_000 {
                    let operands = [(); 3].map(|()| {
                        let any = random.f64() * 2_f64.powi(random.i32(-6..12));
                        let size = if random.u8(..6) == 0 { EDGES[random.usize(..EDGES.len())] } else { any };
                        Value::float(ty.round(if random.bool() { size } else { -size }))
                    });
                    interpreter.run(&operands);
                    let (got, expected) = (interpreter.output(0).as_float(), op.eval(ty, ty, operands).as_float());
                    let is_close = (got - expected).abs() <= units * epsilon * expected.abs() + least;
                    let is_odd_power = op == Op::Pow && operands[..2].iter().any(|it| !it.as_float().is_finite());
                    sure += usize::from(!interpreter.output(1).as_bool());
                    assert!(
                        is_close
                            || got == expected
                            || got.is_nan() && expected.is_nan()
                            || is_odd_power
                            || interpreter.output(1).as_bool(),
                        "{op:?} of {:?} as {ty} is {got:e}, not {expected:e}",
                        operands.map(Value::as_float)
                    );
                }
                assert!(sure > 15_000, "{op:?} as {ty} is sure only {sure} times");
            }
        }
    }
}
