//! The elementary functions from arithmetic alone, for singles and doubles, to within a few units in the last place.
//!
//! No device has them for doubles, those that it has for singles differ from one to the next, and a CPU's vector unit
//! has none. Each function reduces its operand to a short range, sums a Taylor series there, and undoes the reduction.
//! The steps are public too, for users that know more about their operands or need less accuracy.

mod exact;

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, PI, SQRT_2};

use crate::{Graph, NodeId, Op, Type};

/// What the nearest doubles to ln 2 and to π/2 leave out.
const LN_2_TAIL: f64 = 2.319_046_813_846_299_6e-17;
const HALF_PI_TAIL: f64 = 6.123_233_995_736_766e-17;
/// The doublings that make any subnormal a normal number.
const SUBNORMAL_DOUBLINGS: i32 = 64;

/// A power series, whose first coefficient is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Series {
    /// `exp(x)` in powers of `x`, for sizes up to `ln(2) / 2`.
    Exp,
    /// `sin(x) / x` in powers of `x²`, for sizes up to `π / 4`.
    Sin,
    /// `cos(x)`, likewise.
    Cos,
    /// `atanh(x) / x` in powers of `x²`, for sizes up to `3 - 2√2`.
    Atanh,
    /// `atan(x) / x` in powers of `x²`, for sizes up to `√2 - 1`.
    Atan,
}

impl Series {
    /// The coefficient of a power.
    pub fn coefficient(self, power: usize) -> f64 {
        let factorial = |n: usize| (1..=n).map(|factor| factor as f64).product::<f64>();
        let sign = if power.is_multiple_of(2) { 1.0 } else { -1.0 };
        match self {
            Series::Exp => 1.0 / factorial(power),
            Series::Sin => sign / factorial(2 * power + 1),
            Series::Cos => sign / factorial(2 * power),
            Series::Atanh => 1.0 / (2 * power + 1) as f64,
            Series::Atan => sign / (2 * power + 1) as f64,
        }
    }

    /// The terms for a single and for a double, after which the rest is lost in the rounding.
    fn terms(self) -> (usize, usize) {
        match self {
            Series::Exp => (8, 14),
            Series::Sin | Series::Cos => (6, 9),
            Series::Atanh => (5, 11),
            Series::Atan => (9, 21),
        }
    }
}

/// A number with only its first significant bits.
fn leading(value: f64, bits: u32) -> f64 {
    f64::from_bits(value.to_bits() & !0 << (53 - bits))
}

/// Builds functions of one float type in a graph.
pub struct Reals<'a> {
    /// The graph.
    pub graph: &'a mut Graph,
    ty: Type,
    fence: Option<NodeId>,
    /// The last terms of each series that are left out.
    dropped_terms: usize,
}

impl<'a> Reals<'a> {
    /// For `F32` or `F64`.
    pub fn new(graph: &'a mut Graph, ty: Type) -> Self {
        Reals { graph, ty, fence: None, dropped_terms: 0 }
    }

    /// Keeps doubles from a driver's fast math. `fence` is a `U32` zero that its compiler cannot see.
    pub fn with_fence(self, fence: NodeId) -> Self {
        Reals { fence: Some(fence), ..self }
    }

    /// Leaves out the last term of each series, for speed. Singles are then good to a few ten-millionths.
    pub fn rough(self) -> Self {
        Reals { dropped_terms: 1, ..self }
    }

    fn by_type<T>(&self, single: T, double: T) -> T {
        if self.ty == Type::F32 { single } else { double }
    }

    /// The bits of the type's fraction.
    pub fn fraction_bits(&self) -> i128 {
        self.by_type(23, 52)
    }

    /// A constant.
    pub fn number(&mut self, value: f64) -> NodeId {
        self.graph.float(self.ty, value)
    }

    /// The same value. If it is a double and there is a fence, a driver cannot see what it is or where it came from.
    pub fn fenced(&mut self, a: NodeId) -> NodeId {
        let Some(fence) = self.fence.filter(|_| self.graph.ty(a) == Type::F64) else { return a };
        let bits = self.graph.bits_of(a);
        let zero = self.graph.cast(fence, Type::U64);
        let bits = self.graph.binary(Op::Xor, bits, zero);
        self.graph.float_of(bits)
    }

    /// An op whose result is [fenced](Reals::fenced), so that a driver can neither fuse it with another nor regroup it.
    pub fn rounded(&mut self, op: Op, a: NodeId, b: NodeId) -> NodeId {
        // Drivers take a product with zero for zero, and multiply where they should divide by a constant.
        let [a, b] = [a, b].map(|id| match self.graph.value(id) {
            Some(value) if op == Op::Div || op == Op::Mul && value.as_float() == 0.0 => self.fenced(id),
            _ => id,
        });
        let result = self.graph.binary(op, a, b);
        self.fenced(result)
    }

    /// The [rounded](Reals::rounded) product.
    pub fn mul(&mut self, a: NodeId, b: NodeId) -> NodeId {
        self.rounded(Op::Mul, a, b)
    }

    /// `a * factor + addend`
    pub fn scale_and_add(&mut self, a: NodeId, factor: f64, addend: NodeId) -> NodeId {
        let factor = self.number(factor);
        let product = self.mul(a, factor);
        self.rounded(Op::Add, product, addend)
    }

    /// `-a` where a condition holds, and otherwise `a`.
    pub fn negated_if(&mut self, a: NodeId, condition: NodeId) -> NodeId {
        let negated = self.graph.unary(Op::Neg, a);
        self.graph.select(condition, negated, a)
    }

    /// `value` where a condition holds, and otherwise `a`.
    pub fn replaced_if(&mut self, a: NodeId, condition: NodeId, value: f64) -> NodeId {
        let value = self.number(value);
        self.graph.select(condition, value, a)
    }

    /// Whether `a` is above a limit.
    pub fn exceeds(&mut self, a: NodeId, limit: f64) -> NodeId {
        let limit = self.number(limit);
        self.graph.binary(Op::Lt, limit, a)
    }

    /// Whether the sign bit is set, as it is for -0.
    pub fn has_sign(&mut self, a: NodeId) -> NodeId {
        let words = self.graph.to_words(a);
        let top = self.graph.cast(words[words.len() - 1], Type::I32);
        self.graph.with_int(Op::Lt, top, 0)
    }

    fn has_bit(&mut self, integer: NodeId, bit: u32) -> NodeId {
        let masked = self.graph.with_int(Op::And, integer, 1 << bit);
        self.graph.join_words(Type::Bool, &[masked])
    }

    /// `first` times a series in `x`, by Horner's rule. The first term is added last, so that it is rounded only once.
    pub fn series(&mut self, series: Series, first: NodeId, x: NodeId) -> NodeId {
        let (single, double) = series.terms();
        let last = self.by_type(single, double) - self.dropped_terms - 1;
        let mut sum = self.number(series.coefficient(last));
        for power in (1..last).rev() {
            let raised = self.mul(sum, x);
            sum = self.graph.with_float(Op::Add, raised, series.coefficient(power));
        }
        let scale = self.mul(first, x);
        let rest = self.mul(sum, scale);
        self.rounded(Op::Add, first, rest)
    }

    /// Cody and Waite's reduction: the nearest whole number of times that the sum of `parts` goes into `a`, as an
    /// `I32`, and what is left. Parts with few bits have exact multiples.
    pub fn reduced(&mut self, a: NodeId, reciprocal: f64, parts: &[f64]) -> [NodeId; 2] {
        let reciprocal = self.number(reciprocal);
        let ratio = self.mul(a, reciprocal);
        let times = self.graph.unary(Op::Round, ratio);
        let count = self.graph.cast(times, Type::I32);
        [count, parts.iter().fold(a, |rest, part| self.scale_and_add(times, -part, rest))]
    }

    /// The first part leaves room for the bits of any exponent.
    fn ln_2_parts(&self) -> [f64; 2] {
        let high = leading(LN_2, self.by_type(12, 32));
        [high, LN_2 - high + LN_2_TAIL]
    }

    /// 2 to the power of an `I32` that is the exponent of a normal number.
    pub fn power_of_two(&mut self, exponent: NodeId) -> NodeId {
        let one = self.number(1.0);
        let one = self.graph.bits_of(one);
        let exponent = self.graph.cast(exponent, self.graph.ty(one));
        let bits = self.graph.scale_and_add(exponent, 1 << self.fraction_bits(), one);
        self.graph.float_of(bits)
    }

    /// `exp(rest) * 2^doublings`, for a rest within the range of [`Series::Exp`].
    pub fn exp_of_reduced(&mut self, [doublings, rest]: [NodeId; 2]) -> NodeId {
        let one = self.number(1.0);
        let mut scaled = self.series(Series::Exp, one, rest);
        // Each half of the scaling is a normal number, even where the result overflows or is subnormal.
        let half = self.graph.with_int(Op::Shr, doublings, 1);
        for exponent in [half, self.graph.binary(Op::Sub, doublings, half)] {
            let power = self.power_of_two(exponent);
            scaled = self.mul(scaled, power);
        }
        scaled
    }

    /// [`Op::Exp`], for any operand.
    pub fn exp(&mut self, a: NodeId) -> NodeId {
        // Past this the result is infinite or zero. Selects keep a NaN, where a minimum might drop it.
        let limit = self.by_type(105.0, 750.0);
        let is_high = self.exceeds(a, limit);
        let is_low = self.graph.with_float(Op::Lt, a, -limit);
        let a = self.replaced_if(a, is_high, limit);
        let a = self.replaced_if(a, is_low, -limit);
        let reduced = self.reduced(a, LOG2_E, &self.ln_2_parts());
        self.exp_of_reduced(reduced)
    }

    /// A positive normal number as its exponent, and a mantissa from √½ up to √2.
    pub fn split(&mut self, a: NodeId) -> [NodeId; 2] {
        let fraction = self.fraction_bits();
        let lowest = self.number(FRAC_1_SQRT_2);
        let [bits, lowest] = [a, lowest].map(|float| self.graph.bits_of(float));
        let centred = self.graph.binary(Op::Sub, bits, lowest);
        let field = self.graph.with_int(Op::And, centred, -1 << fraction);
        let centred = self.graph.cast(centred, self.by_type(Type::I32, Type::I64));
        let exponent = self.graph.with_int(Op::Shr, centred, fraction);
        let mantissa = self.graph.binary(Op::Sub, bits, field);
        [self.graph.cast(exponent, self.ty), self.graph.float_of(mantissa)]
    }

    /// Like [`Reals::split`], also for a subnormal.
    pub fn split_any(&mut self, a: NodeId) -> [NodeId; 2] {
        let is_tiny = self.graph.with_float(Op::Lt, a, self.by_type(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE));
        let raised = self.graph.with_float(Op::Mul, a, 2_f64.powi(SUBNORMAL_DOUBLINGS));
        let normal = self.graph.select(is_tiny, raised, a);
        let [exponent, mantissa] = self.split(normal);
        let lowered = self.graph.with_float(Op::Sub, exponent, SUBNORMAL_DOUBLINGS.into());
        [self.graph.select(is_tiny, lowered, exponent), mantissa]
    }

    /// The logarithm of such a mantissa `m`, as `2 * atanh((m - 1) / (m + 1))`.
    pub fn log_of_mantissa(&mut self, mantissa: NodeId) -> NodeId {
        let [below, above] = [Op::Sub, Op::Add].map(|op| self.graph.with_float(op, mantissa, 1.0));
        let ratio = self.rounded(Op::Div, below, above);
        let twice = self.rounded(Op::Add, ratio, ratio);
        let square = self.mul(ratio, ratio);
        self.series(Series::Atanh, twice, square)
    }

    /// [`Op::Log`], for any operand.
    pub fn log(&mut self, a: NodeId) -> NodeId {
        let [exponent, mantissa] = self.split_any(a);
        let series = self.log_of_mantissa(mantissa);
        let sum = self.ln_2_parts().into_iter().rfold(series, |sum, part| self.scale_and_add(exponent, part, sum));
        let is_finite = self.graph.with_float(Op::Lt, a, f64::INFINITY);
        let is_zero = self.graph.with_float(Op::Eq, a, 0.0);
        let sum = self.graph.select(is_finite, sum, a);
        let is_negative = self.graph.with_float(Op::Lt, a, 0.0);
        let sum = self.replaced_if(sum, is_negative, f64::NAN);
        self.replaced_if(sum, is_zero, f64::NEG_INFINITY)
    }

    /// The largest angle that [`Reals::quarter_turns`] takes. Past it, the multiples of the parts are not exact.
    pub fn largest_angle(&self) -> f64 {
        self.by_type(65_536.0, 2e9)
    }

    /// An angle as an `I32` number of quarter turns, and a rest of at most half of one.
    pub fn quarter_turns(&mut self, a: NodeId) -> [NodeId; 2] {
        let bits = self.by_type(8, 22);
        let [first, both, all] = [bits, 2 * bits, (3 * bits).min(53)].map(|bits| leading(FRAC_PI_2, bits));
        self.reduced(a, FRAC_2_PI, &[first, both - first, all - both, FRAC_PI_2 - all + HALF_PI_TAIL])
    }

    /// The sine and the cosine of an angle in the form of [`Reals::quarter_turns`].
    pub fn sine_and_cosine(&mut self, [quarters, rest]: [NodeId; 2]) -> [NodeId; 2] {
        let square = self.mul(rest, rest);
        let one = self.number(1.0);
        let cosine = self.series(Series::Cos, one, square);
        let sine = self.series(Series::Sin, rest, square);
        // A cosine is the sine of an angle that is a quarter turn ahead.
        [0, 1].map(|ahead| {
            let quarters = self.graph.with_int(Op::Add, quarters, ahead);
            let quarters = self.graph.cast(quarters, Type::U32);
            let [is_odd, is_negative] = [0, 1].map(|bit| self.has_bit(quarters, bit));
            let size = self.graph.select(is_odd, cosine, sine);
            self.negated_if(size, is_negative)
        })
    }

    /// [`Op::Atan2`], for any operands: the angle within an eighth of a turn, measured from its nearer edge, and then
    /// reflected.
    pub fn atan2(&mut self, y: NodeId, x: NodeId) -> NodeId {
        let [height, width] = [y, x].map(|side| self.graph.unary(Op::Abs, side));
        let is_steep = self.graph.binary(Op::Lt, width, height);
        let is_diagonal = self.graph.binary(Op::Eq, width, height);
        let short = self.graph.select(is_steep, width, height);
        let long = self.graph.select(is_steep, height, width);
        let slope = self.rounded(Op::Div, short, long);
        // Two infinities and two zeros have no quotient, but they do have an angle.
        let reach = self.rounded(Op::Add, short, long);
        let is_origin = self.graph.with_float(Op::Eq, reach, 0.0);
        let slope = self.replaced_if(slope, is_diagonal, 1.0);
        let slope = self.replaced_if(slope, is_origin, 0.0);
        // atan(s) = π/4 + atan((s - 1) / (s + 1))
        let [below, above] = [Op::Sub, Op::Add].map(|op| self.graph.with_float(op, slope, 1.0));
        let turned = self.rounded(Op::Div, below, above);
        let is_far = self.exceeds(slope, SQRT_2 - 1.0);
        let slope = self.graph.select(is_far, turned, slope);
        let square = self.mul(slope, slope);
        let mut angle = self.series(Series::Atan, slope, square);
        let is_left = self.has_sign(x);
        for (condition, op, edge) in
            [(is_far, Op::Add, FRAC_PI_4), (is_steep, Op::Sub, FRAC_PI_2), (is_left, Op::Sub, PI)]
        {
            let edge = self.number(edge);
            let moved = self.graph.binary(op, edge, angle);
            angle = self.graph.select(condition, moved, angle);
        }
        let is_below = self.has_sign(y);
        self.negated_if(angle, is_below)
    }

    /// `base` to the power of a whole float from 0 up to `2^bits`, by repeated squaring. Exact powers stay exact.
    pub fn whole_power(&mut self, base: NodeId, exponent: NodeId, bits: u32) -> NodeId {
        let count = self.graph.cast(exponent, Type::I32);
        let count = self.graph.cast(count, Type::U32);
        let one = self.number(1.0);
        let mut product = one;
        let mut square = base;
        for bit in 0..bits {
            let is_set = self.has_bit(count, bit);
            let raised = if product == one { square } else { self.mul(product, square) };
            product = self.graph.select(is_set, raised, product);
            square = self.mul(square, square);
        }
        product
    }
}
