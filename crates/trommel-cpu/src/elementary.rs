//! The elementary functions of singles, from the series and reductions of [`Reals`].
//!
//! A shader gets them over their whole domains, to about a millionth. Operands that need more work, such as a huge
//! angle or a negative base, take a [`Detour`]. A routine gets only what is quickest for ordinary operands.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E};

use trommel_ir::elementary::{Reals, Series};
use trommel_ir::{Graph, NodeId, Op, Table, Type, Value};

use crate::expand::multiply_add;

/// The near reduction is off by about 2^-46 of the angle. A tangent magnifies that by the reciprocal of what is left,
/// so with less than this share left it would be off by over a millionth.
const LEAST_SHARE_FOR_TANGENT: f64 = 1.0 / (1 << 26) as f64;
/// The first bits of 2/π after the point. The largest single needs 198 of them.
const TWO_OVER_PI: [u32; 7] =
    [0xA2F9_836E, 0x4E44_1529, 0xFC27_57D1, 0xF534_DDC0, 0xDB62_9599, 0x3C43_9041, 0xFE51_63AB];
/// The bits of the largest whole exponent that is multiplied out. A single holds 3^15 exactly, but not 3^16.
const EXPONENT_BITS: u32 = 4;
/// A power of two past this one, either way, is infinite or zero as a single.
const MOST_DOUBLINGS: f64 = 160.0;
/// Between these, an exponential is a normal single, and so is the power of two that it is made from.
const ORDINARY_EXPONENTS: [f64; 2] = [-87.0, 88.0];

/// Selects on one condition that seldom holds. What they choose when it does is skipped unless some lane needs it.
pub(crate) struct Detour {
    pub condition: NodeId,
    /// Each select, and the value that it has without the condition.
    pub selects: Vec<(NodeId, NodeId)>,
}

/// A node for `op` of singles, if that is one of these functions, and the detour on the way to it.
pub(crate) fn elementary(graph: &mut Graph, op: Op, a: NodeId, b: NodeId) -> Option<(NodeId, Option<Detour>)> {
    let mut reals = singles(graph);
    let with_detour = |(node, detour)| Some((node, Some(detour)));
    match op {
        Op::Exp => Some((reals.exp(a), None)),
        Op::Log => Some((reals.log(a), None)),
        Op::Atan2 => Some((reals.atan2(a, b), None)),
        Op::Sin | Op::Cos | Op::Tan => with_detour(circular(&mut reals, op, a)),
        Op::Pow => with_detour(power(&mut reals, a, b)),
        _ => None,
    }
}

fn singles(graph: &mut Graph) -> Reals<'_> {
    Reals::new(graph, Type::F32).rough()
}

/// The exponential, if that is a normal number, with the error that WGSL allows.
pub(crate) fn ordinary_exp(graph: &mut Graph, a: NodeId) -> NodeId {
    let raised = graph.with_float(Op::Max, a, ORDINARY_EXPONENTS[0]);
    let a = graph.with_float(Op::Min, raised, ORDINARY_EXPONENTS[1]);
    let mut reals = singles(graph);
    let [doublings, rest] = reals.reduced(a, LOG2_E, &[LN_2]);
    let one = reals.number(1.0);
    let series = reals.series(Series::Exp, one, rest);
    let power = reals.power_of_two(doublings);
    reals.mul(series, power)
}

/// The logarithm of a positive normal number.
pub(crate) fn ordinary_log(graph: &mut Graph, a: NodeId) -> NodeId {
    let mut reals = singles(graph);
    let [exponent, mantissa] = reals.split(a);
    let fraction = reals.log_of_mantissa(mantissa);
    reals.scale_and_add(exponent, LN_2, fraction)
}

fn detour<const N: usize>(
    graph: &mut Graph,
    condition: NodeId,
    rare: [NodeId; N],
    usual: [NodeId; N],
) -> ([NodeId; N], Detour) {
    let selects = std::array::from_fn(|place| graph.select(condition, rare[place], usual[place]));
    (selects, Detour { condition, selects: selects.into_iter().zip(usual).collect() })
}

fn is_whole(graph: &mut Graph, a: NodeId) -> NodeId {
    let whole = graph.unary(Op::Trunc, a);
    graph.binary(Op::Eq, whole, a)
}

/// The first 96 bits after the point of the turns in one unit of the last place, for a single with this exponent field.
fn turns_in_last_place(field: i32) -> u128 {
    let bit = |place: i32| usize::try_from(place).map_or(0, |place| TWO_OVER_PI[place / 32] >> (31 - place % 32) & 1);
    // That unit is 2^(field - 150) radians, and a radian is a quarter of 2/π turns.
    let first = field - 150 - 2;
    (first..first + 96).fold(0, |bits, place| bits << 1 | u128::from(bit(place)))
}

/// Like [`Reals::quarter_turns`], for any angle from 1 on, by Payne and Hanek's reduction: whole turns do not matter,
/// so the mantissa is multiplied only by those bits of 1/2π that its exponent leaves after the point.
fn far_reduction(graph: &mut Graph, a: NodeId) -> [NodeId; 2] {
    let size = graph.unary(Op::Abs, a);
    let bits = graph.bits_of(size);
    let field = graph.with_int(Op::Shr, bits, 23);
    let fraction = graph.with_int(Op::And, bits, (1 << 23) - 1);
    let mantissa = graph.with_int(Op::Or, fraction, 1 << 23);
    let mantissa = graph.cast(mantissa, Type::U64);
    let [high, low] = [(Type::U64, 32), (Type::U32, 0)].map(|(ty, shift)| {
        let entry = |field| Value::int(ty.wrap((turns_in_last_place(field) >> shift) as i128));
        let factor = graph.lookup(&Table::new(ty, (0..256).map(entry).collect()), field);
        let factor = graph.cast(factor, Type::U64);
        graph.binary(Op::Mul, mantissa, factor)
    });
    let carried = graph.with_int(Op::Shr, low, 32);
    let turn = graph.binary(Op::Add, high, carried);
    let is_negative = graph.with_float(Op::Lt, a, 0.0);
    let backward = graph.with_int(Op::Mul, turn, -1);
    let turn = graph.select(is_negative, backward, turn);

    // The share of a turn has 64 bits. Its first two, rounded, are the quarters, and the others are a signed rest.
    let rounded = graph.with_int(Op::Add, turn, 1 << 61);
    let quarters = graph.with_int(Op::Shr, rounded, 62);
    let rest = graph.with_int(Op::Shl, turn, 2);
    let rest = graph.cast(rest, Type::I64);
    let rest = graph.cast(rest, Type::F32);
    let nan_if_infinite = graph.binary(Op::Sub, a, a);
    [graph.cast(quarters, Type::I32), multiply_add(graph, rest, FRAC_PI_2 * 2_f64.powi(-64), nan_if_infinite)]
}

fn circular(reals: &mut Reals<'_>, op: Op, a: NodeId) -> (NodeId, Detour) {
    let near = reals.quarter_turns(a);
    let size = reals.graph.unary(Op::Abs, a);
    let mut is_far = reals.exceeds(size, reals.largest_angle());
    let graph = &mut *reals.graph;
    if op == Op::Tan {
        let left = graph.unary(Op::Abs, near[1]);
        let least = graph.with_float(Op::Mul, size, LEAST_SHARE_FOR_TANGENT);
        let is_cancelled = graph.binary(Op::Lt, left, least);
        is_far = graph.or(is_far, is_cancelled);
    }
    let far = far_reduction(graph, a);
    let (reduced, detour) = detour(graph, is_far, far, near);
    let [sine, cosine] = reals.sine_and_cosine(reduced);
    let node = match op {
        Op::Sin => sine,
        Op::Cos => cosine,
        Op::Tan => reals.graph.binary(Op::Div, sine, cosine),
        other => unreachable!("{other:?} is not a circular function"),
    };
    (node, detour)
}

/// `size^exponent` as `2^(exponent * log2(size))`, which is exact for a whole power of two. It leaves NaNs to its
/// caller.
fn power_of_size(reals: &mut Reals<'_>, size: NodeId, exponent: NodeId) -> NodeId {
    let [whole, mantissa] = reals.split_any(size);
    let fraction = reals.log_of_mantissa(mantissa);
    let logarithm = reals.scale_and_add(fraction, LOG2_E, whole);
    let is_zero = reals.graph.with_float(Op::Eq, size, 0.0);
    let logarithm = reals.replaced_if(logarithm, is_zero, f64::NEG_INFINITY);
    let graph = &mut *reals.graph;
    let is_finite = graph.with_float(Op::Lt, size, f64::INFINITY);
    let logarithm = graph.select(is_finite, logarithm, size);
    let doublings = graph.binary(Op::Mul, logarithm, exponent);
    let doublings = graph.with_float(Op::Max, doublings, -MOST_DOUBLINGS);
    let doublings = graph.with_float(Op::Min, doublings, MOST_DOUBLINGS);
    let whole = graph.unary(Op::Round, doublings);
    let rest = graph.binary(Op::Sub, doublings, whole);
    let reduced = [graph.cast(whole, Type::I32), graph.with_float(Op::Mul, rest, LN_2)];
    reals.exp_of_reduced(reduced)
}

/// The power as C's `pow` defines it. A base above zero with an ordinary exponent needs no detour, and nor does +0.
fn power(reals: &mut Reals<'_>, base: NodeId, exponent: NodeId) -> (NodeId, Detour) {
    let size = reals.graph.unary(Op::Abs, base);
    let usual = power_of_size(reals, size, exponent);
    let signed = signed_power(reals, base, exponent, usual);

    // A small whole exponent is multiplied out, so that exact powers are exact. This also covers zero.
    let product = reals.whole_power(base, exponent, EXPONENT_BITS);
    let is_natural = reals.exceeds(exponent, -1.0);
    let graph = &mut *reals.graph;
    let is_small = graph.with_float(Op::Lt, exponent, f64::from(1 << EXPONENT_BITS));
    let is_whole_power = is_whole(graph, exponent);
    let is_product = graph.all(&[is_whole_power, is_small, is_natural]);
    let rare = graph.select(is_product, product, signed);

    // As an unsigned integer, a base with a sign or a NaN lies above infinity.
    let bits = graph.bits_of(base);
    let is_plain_base = graph.with_int(Op::Le, bits, f32::INFINITY.to_bits().into());
    let exponent_size = graph.unary(Op::Abs, exponent);
    let is_finite_exponent = graph.with_float(Op::Lt, exponent_size, f64::INFINITY);
    let is_plain_exponent = graph.and_not(is_finite_exponent, is_product);
    let is_plain = graph.and(is_plain_base, is_plain_exponent);
    let is_special = graph.not(is_plain);
    let ([power], detour) = detour(graph, is_special, [rare], [usual]);
    (power, detour)
}

/// The power of a base, from that of its size. The sign survives an odd exponent, and a finite base below zero has no
/// other real powers than whole ones. Every power of 1 is 1, even by a NaN.
fn signed_power(reals: &mut Reals<'_>, base: NodeId, exponent: NodeId, of_size: NodeId) -> NodeId {
    let is_signed = reals.has_sign(base);
    let graph = &mut *reals.graph;
    let is_whole_power = is_whole(graph, exponent);
    let half = graph.with_float(Op::Mul, exponent, 0.5);
    let is_even = is_whole(graph, half);
    let is_odd = graph.and_not(is_whole_power, is_even);
    let flips = graph.and(is_odd, is_signed);

    let size = graph.unary(Op::Abs, base);
    let is_negative = graph.with_float(Op::Lt, base, 0.0);
    let is_finite = graph.with_float(Op::Lt, size, f64::INFINITY);
    let is_fraction = graph.not(is_whole_power);
    let is_complex = graph.all(&[is_fraction, is_negative, is_finite]);
    let [has_base, has_exponent] = [base, exponent].map(|operand| graph.binary(Op::Eq, operand, operand));
    let are_numbers = graph.and(has_base, has_exponent);
    let is_real = graph.and_not(are_numbers, is_complex);
    let [is_one, has_size_one] = [base, size].map(|operand| graph.with_float(Op::Eq, operand, 1.0));
    let is_defined = graph.or(is_real, is_one);
    let is_undefined = graph.not(is_defined);

    let power = reals.replaced_if(of_size, has_size_one, 1.0);
    let power = reals.negated_if(power, flips);
    reals.replaced_if(power, is_undefined, f64::NAN)
}
