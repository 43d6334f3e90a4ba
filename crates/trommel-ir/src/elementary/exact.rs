//! Functions of doubles that give the interpreter's very bits. Each returns its value and a *doubt*, which holds for the
//! rare operands that it does not cover.
//!
//! The op table takes its functions from the `libm` crate, which follows Sun's fdlibm. So these use the reductions and the
//! minimax coefficients of that library, and round at the same places. A test compares them bit for bit.

use std::f64::consts::{FRAC_2_PI, LOG2_E};

use super::Reals;
use crate::{NEAR, NodeId, Op, Type};

const fn doubles<const N: usize>(bits: [u64; N]) -> [f64; N] {
    let mut values = [0.0; N];
    let mut place = 0;
    while place < N {
        values[place] = f64::from_bits(bits[place]);
        place += 1;
    }
    values
}

/// ln 2, as a head whose whole multiples are exact, and a tail.
const LN_2: [f64; 2] = doubles([0x3FE6_2E42_FEE0_0000, 0x3DEA_39EF_3579_3C76]);
/// π/2 likewise, and then that tail split once more.
const HALF_PI: [f64; 4] =
    doubles([0x3FF9_21FB_5440_0000, 0x3DD0_B461_1A62_6331, 0x3DD0_B461_1A60_0000, 0x3BA3_198A_2E03_7073]);
const EXP: [f64; 5] = doubles([
    0x3FC5_5555_5555_553E,
    0xBF66_C16C_16BE_BD93,
    0x3F11_566A_AF25_DE2C,
    0xBEBB_BD41_C5D2_6BF1,
    0x3E66_3769_72BE_A4D0,
]);
const LOG_ODD: [f64; 4] =
    doubles([0x3FE5_5555_5555_5593, 0x3FD2_4924_9422_9359, 0x3FC7_4664_96CB_03DE, 0x3FC2_F112_DF3E_5244]);
const LOG_EVEN: [f64; 3] = doubles([0x3FD9_9999_9997_FA04, 0x3FCC_71C5_1D8E_78AF, 0x3FC3_9A09_D078_C69F]);
const SINE: [f64; 6] = doubles([
    0xBFC5_5555_5555_5549,
    0x3F81_1111_1110_F8A6,
    0xBF2A_01A0_19C1_61D5,
    0x3EC7_1DE3_57B1_FE7D,
    0xBE5A_E5E6_8A2B_9CEB,
    0x3DE5_D93A_5ACF_D57C,
]);
const COSINE: [f64; 6] = doubles([
    0x3FA5_5555_5555_554C,
    0xBF56_C16C_16C1_5177,
    0x3EFA_01A0_19CB_1590,
    0xBE92_7E4F_809C_52AD,
    0x3E21_EE9E_BDB4_B1C4,
    0xBDA8_FAE9_BE88_38D4,
]);
/// Adding this rounds a double to a whole number, which is then the low word of the sum.
const ROUNDER: f64 = (3_u64 << 51) as f64;
/// The high words of √½, and of π/4 to 9π/4 in steps of π/2.
const ROOT_OF_HALF: u32 = 0x3FE6_A09E;
const ODD_EIGHTHS: [u32; 5] = [0x3FE9_21FB, 0x4002_D97C, 0x400F_6A7A, 0x4015_FDBC, 0x401C_463B];
/// The high words of π/2 to 2π in steps of π/2.
const QUARTERS: [u32; 4] = [0x3FF9_21FB, 0x4009_21FB, 0x4012_D97C, 0x4019_21FB];

impl Reals<'_> {
    fn plus(&mut self, a: NodeId, b: NodeId) -> NodeId {
        self.rounded(Op::Add, a, b)
    }

    fn minus(&mut self, a: NodeId, b: NodeId) -> NodeId {
        self.rounded(Op::Sub, a, b)
    }

    fn with(&mut self, op: Op, a: NodeId, b: f64) -> NodeId {
        let b = self.number(b);
        self.rounded(op, a, b)
    }

    /// A polynomial by Horner's rule, lowest power first.
    fn horner(&mut self, x: NodeId, coefficients: &[f64]) -> NodeId {
        let mut sum = self.number(coefficients[coefficients.len() - 1]);
        for &coefficient in coefficients.iter().rev().skip(1) {
            let product = self.mul(x, sum);
            sum = self.with(Op::Add, product, coefficient);
        }
        sum
    }

    /// The high word of a double's size.
    fn high_word(&mut self, a: NodeId) -> NodeId {
        let word = self.graph.to_words(a)[1];
        self.graph.with_int(Op::And, word, i32::MAX.into())
    }

    fn is_at_most(&mut self, word: NodeId, limit: u32) -> NodeId {
        self.graph.with_int(Op::Le, word, limit.into())
    }

    /// Whether a double is an infinity or a NaN, by its bits, which no driver reasons about.
    pub fn is_not_finite(&mut self, a: NodeId) -> NodeId {
        if self.graph.bounds(a).is_finite() {
            return self.graph.bool(false);
        }
        let high = self.high_word(a);
        let is_finite = self.is_at_most(high, 0x7FEF_FFFF);
        self.graph.not(is_finite)
    }

    /// Whether a double is no NaN.
    pub fn is_number(&mut self, a: NodeId) -> NodeId {
        if self.fence.is_none() {
            return self.graph.binary(Op::Eq, a, a);
        }
        // Arithmetic makes only quiet NaNs, which show in the high word.
        let high = self.high_word(a);
        self.is_at_most(high, 0x7FF0_0000)
    }

    /// A comparison that must be false if `a` is a NaN. A driver may turn `not (x < y)` into `x >= y`.
    pub fn unless_nan(&mut self, comparison: NodeId, a: NodeId) -> NodeId {
        let is_number = if self.fence.is_some() { self.is_number(a) } else { self.graph.bool(true) };
        self.graph.and(comparison, is_number)
    }

    /// [`Op::Single`], on the bits of a double. It is in doubt where a single would lose digits, or is not finite.
    pub fn nearest_single(&mut self, x: NodeId) -> (NodeId, NodeId) {
        const DROPPED: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
        let graph = &mut *self.graph;
        if graph.ty(x) == Type::F32 {
            return (x, graph.bool(false));
        }
        // Adding just under a half and the last bit that is kept rounds halves to even.
        let bits = graph.bits_of(x);
        let kept = graph.with_int(Op::Shr, bits, DROPPED.into());
        let odd = graph.with_int(Op::And, kept, 1);
        let raised = graph.with_int(Op::Add, bits, (1 << (DROPPED - 1)) - 1);
        let raised = graph.binary(Op::Add, raised, odd);
        let rounded = graph.with_int(Op::And, raised, -1 << DROPPED);
        let rounded = graph.float_of(rounded);
        let high_of = |single: f32| (f64::from(single).to_bits() >> 32) as u32;
        let high = self.high_word(x);
        let above_least = self.graph.with_int(Op::Sub, high, high_of(f32::MIN_POSITIVE).into());
        let is_normal = self.is_at_most(above_least, high_of(f32::MAX) - 1 - high_of(f32::MIN_POSITIVE));
        let size = self.graph.with_int(Op::Shl, bits, 1);
        let is_zero = self.graph.with_int(Op::Eq, size, 0);
        let is_sure = self.graph.or(is_normal, is_zero);
        (rounded, self.graph.not(is_sure))
    }

    /// Whether `high` is more than [`NEAR`] above `low`, given that it is above it at all.
    pub fn are_apart(&mut self, low: NodeId, high: NodeId) -> NodeId {
        let gap = self.minus(high, low);
        let negated = self.graph.unary(Op::Neg, low);
        let is_low_larger = self.graph.binary(Op::Lt, high, negated);
        let size = self.graph.select(is_low_larger, negated, high);
        let tolerance = self.with(Op::Mul, size, NEAR);
        let is_wide = self.graph.binary(Op::Lt, tolerance, gap);
        // An infinite gap has an infinite tolerance.
        let is_endless = match self.fence {
            Some(_) => self.is_not_finite(gap),
            None => self.graph.with_float(Op::Eq, gap, f64::INFINITY),
        };
        let are_apart = self.graph.or(is_wide, is_endless);
        self.unless_nan(are_apart, gap)
    }

    /// [`Op::Exp`]. A result that is subnormal, or nearly overflows, is in doubt.
    pub fn exact_exp(&mut self, x: NodeId) -> (NodeId, NodeId) {
        let high = self.high_word(x);
        let is_negative = self.has_sign(x);
        // x = k ln 2 + r. Up to half of ln 2, k is 0, and up to one and a half it is 1 or -1.
        let [half, one] = [0.5, 1.0].map(|size| {
            let size = self.number(size);
            self.negated_if(size, is_negative)
        });
        let scaled = self.scale_and_add(x, LOG2_E, half);
        let k = self.graph.unary(Op::Trunc, scaled);
        let is_single = self.is_at_most(high, 0x3FF0_A2B1);
        let k = self.graph.select(is_single, one, k);
        let is_reduced = self.is_at_most(high, 0x3FD6_2E42);
        let k = self.replaced_if(k, is_reduced, 0.0);
        let [head, tail] = LN_2.map(|part| self.with(Op::Mul, k, part));
        let head = self.minus(x, head);
        let r = self.minus(head, tail);

        // exp(r) = 1 + r + r c / (2 - c), where c is r less an even polynomial.
        let square = self.mul(r, r);
        let series = self.horner(square, &EXP);
        let series = self.mul(square, series);
        let c = self.minus(r, series);
        let two = self.number(2.0);
        let divisor = self.minus(two, c);
        let dividend = self.mul(r, c);
        let quotient = self.rounded(Op::Div, dividend, divisor);
        let sum = self.minus(quotient, tail);
        let sum = self.plus(sum, head);
        let is_tiny = self.is_at_most(high, 0x3E30_0000);
        let sum = self.graph.select(is_tiny, x, sum);
        let reduced = self.with(Op::Add, sum, 1.0);

        // The low bits of a rounded k, moved up, add it to the exponent.
        let raised = self.with(Op::Add, k, ROUNDER);
        let [k_bits, bits] = [raised, reduced].map(|it| self.graph.bits_of(it));
        let exponent = self.graph.with_int(Op::Shl, k_bits, 52);
        let bits = self.graph.binary(Op::Add, bits, exponent);
        let value = self.graph.float_of(bits);
        let vanishes = self.graph.with_float(Op::Lt, x, -746.0);
        let is_ordinary = self.is_at_most(high, (707_f64.to_bits() >> 32) as u32);
        let is_sure = self.graph.or(is_ordinary, vanishes);
        (self.replaced_if(value, vanishes, 0.0), self.graph.not(is_sure))
    }

    /// [`Op::Log`]. Any operand but a positive normal number is in doubt.
    pub fn exact_log(&mut self, x: NodeId) -> (NodeId, NodeId) {
        // x = 2^k (1 + f), where 1 + f lies between √½ and √2.
        let words = self.graph.to_words(x);
        let shifted = self.graph.with_int(Op::Add, words[1], (0x3FF0_0000 - ROOT_OF_HALF).into());
        let field = self.graph.with_int(Op::Shr, shifted, 20);
        let field = self.graph.cast(field, Type::F64);
        let k = self.with(Op::Sub, field, 1023.0);
        let fraction = self.graph.with_int(Op::And, shifted, 0xF_FFFF);
        let high = self.graph.with_int(Op::Add, fraction, ROOT_OF_HALF.into());
        let mantissa = self.graph.join_words(Type::F64, &[words[0], high]);
        let f = self.with(Op::Sub, mantissa, 1.0);

        // ln(1 + f) = f - f²/2 + s (f²/2 + R), where s = f / (2 + f) and R is an even polynomial in s.
        let half = self.with(Op::Mul, f, 0.5);
        let half_square = self.mul(half, f);
        let divisor = self.with(Op::Add, f, 2.0);
        let s = self.rounded(Op::Div, f, divisor);
        let square = self.mul(s, s);
        let fourth = self.mul(square, square);
        let [odd, even] = [(square, &LOG_ODD[..]), (fourth, &LOG_EVEN)].map(|(power, coefficients)| {
            let series = self.horner(fourth, coefficients);
            self.mul(power, series)
        });
        let series = self.plus(odd, even);
        let sum = self.plus(half_square, series);
        let sum = self.mul(s, sum);
        let sum = self.scale_and_add(k, LN_2[1], sum);
        let sum = self.minus(sum, half_square);
        let sum = self.plus(sum, f);
        let above_subnormals = self.graph.with_int(Op::Sub, words[1], 0x10_0000);
        let is_normal = self.is_at_most(above_subnormals, 0x7FDF_FFFF);
        (self.scale_and_add(k, LN_2[0], sum), self.graph.not(is_normal))
    }

    /// [`Op::Sin`] or [`Op::Cos`]. An angle past a million is in doubt, and so is one within a few units in the last
    /// place of a whole quarter turn.
    pub fn exact_circular(&mut self, op: Op, x: NodeId) -> (NodeId, NodeId) {
        let high = self.high_word(x);
        let (quarters, [head, tail], doubt) = self.exact_quarters(x, high);
        let z = self.mul(head, head);
        let z_squared = self.mul(z, z);

        let low = self.horner(z, &SINE[1..4]);
        let upper = self.horner(z, &SINE[4..]);
        let z_cubed = self.mul(z, z_squared);
        let upper = self.mul(z_cubed, upper);
        let series = self.plus(low, upper);
        let cube = self.mul(z, head);
        let half_tail = self.with(Op::Mul, tail, 0.5);
        let rest = self.mul(cube, series);
        let rest = self.minus(half_tail, rest);
        let rest = self.mul(z, rest);
        let rest = self.minus(rest, tail);
        let third_order = self.with(Op::Mul, cube, SINE[0]);
        let rest = self.minus(rest, third_order);
        let mut sine = self.minus(head, rest);
        if op == Op::Sin {
            // An angle that needs no reduction has no tail, and its terms are grouped in another way.
            let whole = self.mul(z, series);
            let whole = self.with(Op::Add, whole, SINE[0]);
            let whole = self.mul(cube, whole);
            let plain = self.plus(head, whole);
            let is_reduced = self.is_at_most(high, ODD_EIGHTHS[0]);
            sine = self.graph.select(is_reduced, plain, sine);
        }

        let low = self.horner(z, &COSINE[..3]);
        let low = self.mul(z, low);
        let upper = self.horner(z, &COSINE[3..]);
        let z_to_fourth = self.mul(z_squared, z_squared);
        let upper = self.mul(z_to_fourth, upper);
        let series = self.plus(low, upper);
        let one = self.number(1.0);
        let half_z = self.with(Op::Mul, z, 0.5);
        let leading = self.minus(one, half_z);
        let lost = self.minus(one, leading);
        let lost = self.minus(lost, half_z);
        let rest = self.mul(z, series);
        let cross = self.mul(head, tail);
        let rest = self.minus(rest, cross);
        let rest = self.plus(lost, rest);
        let cosine = self.plus(leading, rest);

        // A cosine is the sine of a quarter turn more.
        let quarters = self.graph.with_int(Op::Add, quarters, (op == Op::Cos).into());
        let [is_odd, is_opposite] = [1, 2].map(|bit| {
            let set = self.graph.with_int(Op::And, quarters, bit);
            self.graph.join_words(Type::Bool, &[set])
        });
        let value = self.graph.select(is_odd, cosine, sine);
        let value = self.negated_if(value, is_opposite);
        let is_tiny = self.is_at_most(high, if op == Op::Sin { 0x3E4F_FFFF } else { 0x3E46_A09D });
        (self.graph.select(is_tiny, if op == Op::Sin { x } else { one }, value), doubt)
    }

    /// Cody and Waite's reduction: the quarter turns in an angle, what is left as a head and a tail, and the doubt.
    fn exact_quarters(&mut self, x: NodeId, high: NodeId) -> (NodeId, [NodeId; 2], NodeId) {
        let rounder = self.number(ROUNDER);
        let raised = self.scale_and_add(x, FRAC_2_PI, rounder);
        let quarters = self.graph.to_words(raised)[0];
        let count = self.minus(raised, rounder);
        let [first, first_tail, second, second_tail] = HALF_PI.map(|part| self.with(Op::Mul, count, part));
        let rough = self.minus(x, first);
        let rough_head = self.minus(rough, first_tail);

        // Where more than 16 bits cancel, the next part of π/2 is taken too. A small angle gets that only if its whole high
        // word cancels.
        let mut is_plain = self.is_at_most(high, ODD_EIGHTHS[4]);
        for quarter in QUARTERS {
            let is_quarter = self.graph.with_int(Op::Eq, high, quarter.into());
            is_plain = self.graph.and_not(is_plain, is_quarter);
        }
        let cancels = self.loses_bits(high, rough_head, 16);
        let refines = self.graph.and_not(cancels, is_plain);
        let fine = self.minus(rough, second);
        let lost = self.minus(rough, fine);
        let lost = self.minus(lost, second);
        let fine_tail = self.minus(second_tail, lost);
        let rest = self.graph.select(refines, fine, rough);
        let owed = self.graph.select(refines, fine_tail, first_tail);
        let head = self.minus(rest, owed);
        let tail = self.minus(rest, head);
        let tail = self.minus(tail, owed);

        // The library counts the quarters of a small angle by its high word, which differs from rounding at the borders.
        // Two of those are rounded up, so the word before a border is in doubt too.
        let mut is_at_border = |border: u32| {
            let past = self.graph.with_int(Op::Sub, high, (border - 1).into());
            self.graph.with_int(Op::Le, past, 1)
        };
        let mut doubts = ODD_EIGHTHS.map(&mut is_at_border).to_vec();
        let is_moderate = self.is_at_most(high, 0x4139_21FA);
        doubts.extend([self.graph.not(is_moderate), self.loses_bits(high, head, 49)]);
        (quarters, [head, tail], self.graph.any(&doubts))
    }

    /// Whether the exponent of `rest` is more than `bits` below that in a high word.
    fn loses_bits(&mut self, high: NodeId, rest: NodeId, bits: i128) -> NodeId {
        let rest = self.high_word(rest);
        let [before, after] = [high, rest].map(|word| self.graph.with_int(Op::Shr, word, 20));
        let limit = self.graph.with_int(Op::Add, after, bits);
        self.graph.binary(Op::Lt, limit, before)
    }

    /// [`Op::Modulo`]. The divisor is cut in two, so that both products and the remainder are exact. A large quotient is in doubt.
    pub fn modulo(&mut self, a: NodeId, b: NodeId) -> (NodeId, NodeId) {
        let cut = self.fraction_bits() / 2 + 1;
        let [size, divisor] = [a, b].map(|it| self.graph.unary(Op::Abs, it));
        let ratio = self.rounded(Op::Div, size, divisor);
        let bits = self.graph.bits_of(divisor);
        let times = self.graph.unary(Op::Floor, ratio);
        let high = self.graph.with_int(Op::And, bits, -1 << cut);
        let high = self.graph.float_of(high);
        let mut rest = size;
        for part in [high, self.rounded(Op::Sub, divisor, high)] {
            let product = self.mul(times, part);
            rest = self.rounded(Op::Sub, rest, product);
        }

        // The ratio may have been rounded up to a whole number, which takes the divisor away once too often.
        let is_over = self.graph.with_float(Op::Lt, rest, 0.0);
        let restored = self.rounded(Op::Add, rest, divisor);
        let rest = self.graph.select(is_over, restored, rest);

        // The quotient rounds down, so with unlike signs the remainder is measured from the other end.
        let [a_negative, b_negative] = [a, b].map(|it| self.has_sign(it));
        let is_some = self.exceeds(rest, 0.0);
        let differ = self.graph.binary(Op::Xor, a_negative, b_negative);
        let mirrored = self.rounded(Op::Sub, divisor, rest);
        let wraps = self.graph.and(differ, is_some);
        let rest = self.graph.select(wraps, mirrored, rest);

        let is_large = self.exceeds(ratio, 2_f64.powi(cut as i32 - 1));
        let is_endless = self.graph.with_float(Op::Eq, divisor, f64::INFINITY);
        let doubt = self.graph.or(is_large, is_endless);
        (self.negated_if(rest, b_negative), doubt)
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::FRAC_PI_4;

    use super::*;
    use crate::{Bounds, Graph, Interpreter, Value};

    #[test]
    fn each_function_gives_the_op_tables_bits_or_a_doubt() {
        let mut random = fastrand::Rng::with_seed(17);
        for op in [Op::Exp, Op::Log, Op::Sin, Op::Cos] {
            let mut graph = Graph::default();
            let x = graph.input(0, Type::F64, Bounds::of_type(Type::F64));
            let mut reals = Reals::new(&mut graph, Type::F64);
            let (value, doubt) = match op {
                Op::Exp => reals.exact_exp(x),
                Op::Log => reals.exact_log(x),
                _ => reals.exact_circular(op, x),
            };
            let mut interpreter = Interpreter::new(&graph, &[value, doubt]);
            let mut sure = 0;
            for _ in 0..100_000 {
                let nudge = (random.f64() - 0.5) * 2_f64.powi(random.i32(-55..0));
                let size = match random.u8(..8) {
                    0 => f64::from_bits(random.u64(..)),
                    1 => f64::from(random.u8(..24)) * FRAC_PI_4 + nudge,
                    2 => f64::from(random.u8(..8)) * std::f64::consts::LN_2 / 2.0 + nudge,
                    3 => [0.0, 1.0, 709.0, 745.0, f64::INFINITY, f64::NAN][random.usize(..6)] + nudge.trunc(),
                    _ => random.f64() * 2_f64.powi(random.i32(-30..12)),
                };
                let operand = Value::float(if op != Op::Log && random.bool() { -size } else { size });
                interpreter.run(&[operand]);
                if !interpreter.output(1).as_bool() {
                    sure += 1;
                    let expected = op.eval(Type::F64, Type::F64, [operand; 3]);
                    assert_eq!(interpreter.output(0), expected, "{op:?} of {:e}", operand.as_float());
                }
            }
            assert!(sure > 75_000, "{op:?} is sure only {sure} times");
        }
    }
}
