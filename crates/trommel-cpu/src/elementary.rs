//! The elementary functions of singles for shaders, over their whole domains, to about a millionth.
//!
//! Operands that need more work, such as a huge angle or a negative base, take a [`Detour`].

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, PI};

use trommel_ir::{Graph, NodeId, Op, Table, Type, Value};

use crate::expand::{exponential, exponential_series, logarithm_parts, multiply_add, polynomial, power_of_two};

/// Up to this angle the number of quarter turns has 13 bits, so its products with the parts of π/2 are exact.
const LARGEST_NEAR_ANGLE: f64 = 8192.0;
/// The near reduction is off by about 2^-46 of the angle. A tangent magnifies that by the reciprocal of what is left, so
/// with less than this share left it would be off by over a millionth.
const LEAST_SHARE_FOR_TANGENT: f64 = 1.0 / (1 << 26) as f64;
/// The first bits of 2/π after the point. The largest single needs 198 of them.
const TWO_OVER_PI: [u32; 7] =
    [0xA2F9_836E, 0x4E44_1529, 0xFC27_57D1, 0xF534_DDC0, 0xDB62_9599, 0x3C43_9041, 0xFE51_63AB];
/// The bits of the largest whole exponent that is multiplied out. A single holds 3^15 exactly, but not 3^16.
const EXPONENT_BITS: u32 = 4;
/// A power of two past this one, either way, is infinite or zero as a single.
const MOST_DOUBLINGS: f64 = 160.0;

/// Selects on one condition that seldom holds. What they choose when it does is skipped unless some lane needs it.
pub(crate) struct Detour {
    pub condition: NodeId,
    /// Each select, and the value that it has without the condition.
    pub selects: Vec<(NodeId, NodeId)>,
}

/// A node for `op` of singles, if that is one of these functions, and the detour on the way to it.
pub(crate) fn elementary(graph: &mut Graph, op: Op, a: NodeId, b: NodeId) -> Option<(NodeId, Option<Detour>)> {
    let with_detour = |(node, detour)| Some((node, Some(detour)));
    match op {
        Op::Exp => Some((exp(graph, a), None)),
        Op::Log => Some((log(graph, a, 1.0), None)),
        Op::Atan2 => Some((angle(graph, a, b), None)),
        Op::Sin | Op::Cos | Op::Tan => with_detour(circular(graph, op, a)),
        Op::Pow => with_detour(power(graph, a, b)),
        _ => None,
    }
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

fn replaced(graph: &mut Graph, condition: NodeId, constant: f64, otherwise: NodeId) -> NodeId {
    let constant = graph.float(Type::F32, constant);
    graph.select(condition, constant, otherwise)
}

fn exceeds(graph: &mut Graph, a: NodeId, limit: f64) -> NodeId {
    let limit = graph.float(Type::F32, limit);
    graph.binary(Op::Lt, limit, a)
}

fn has_sign(graph: &mut Graph, a: NodeId) -> NodeId {
    let bits = graph.bits_of(a);
    let signed = graph.cast(bits, Type::I32);
    graph.with_int(Op::Lt, signed, 0)
}

fn is_whole(graph: &mut Graph, a: NodeId) -> NodeId {
    let whole = graph.unary(Op::Trunc, a);
    graph.binary(Op::Eq, whole, a)
}

/// The square of a root overflows and underflows as it should.
fn exp(graph: &mut Graph, a: NodeId) -> NodeId {
    let half = graph.with_float(Op::Mul, a, 0.5);
    let root = exponential(graph, half);
    let square = graph.binary(Op::Mul, root, root);
    let is_number = graph.binary(Op::Eq, a, a);
    graph.select(is_number, square, a)
}

/// The natural logarithm times `scale`.
fn log(graph: &mut Graph, a: NodeId, scale: f64) -> NodeId {
    let is_tiny = graph.with_float(Op::Lt, a, f32::MIN_POSITIVE.into());
    let raised = graph.with_float(Op::Mul, a, 2_f64.powi(64));
    let normal = graph.select(is_tiny, raised, a);
    let (exponent, fraction) = logarithm_parts(graph, normal);
    let lowered = graph.with_float(Op::Add, exponent, -64.0);
    let exponent = graph.select(is_tiny, lowered, exponent);
    let fraction = graph.with_float(Op::Mul, fraction, scale);
    let plain = multiply_add(graph, exponent, LN_2 * scale, fraction);
    let is_finite = graph.with_float(Op::Lt, a, f64::INFINITY);
    let result = graph.select(is_finite, plain, a);
    let is_negative = graph.with_float(Op::Lt, a, 0.0);
    let result = replaced(graph, is_negative, f64::NAN, result);
    let is_zero = graph.with_float(Op::Eq, a, 0.0);
    replaced(graph, is_zero, f64::NEG_INFINITY, result)
}

/// An angle as a number of quarter turns and a rest, by Cody and Waite's reduction: the first parts of the quarter
/// turn are so short that their multiples are exact.
fn near_reduction(graph: &mut Graph, a: NodeId) -> [NodeId; 2] {
    let quarters = graph.with_float(Op::Mul, a, FRAC_2_PI);
    let quarters = graph.unary(Op::Round, quarters);
    let [first, second] = [201.0 / 128.0, 2029.0 / f64::from(1 << 22)];
    let parts = [first, second, FRAC_PI_2 - first - second];
    let rest = parts.into_iter().fold(a, |rest, part| multiply_add(graph, quarters, -part, rest));
    [graph.cast(quarters, Type::I32), rest]
}

/// The first 96 bits after the point of the turns in one unit of the last place, for a single with this exponent field.
fn turns_in_last_place(field: i32) -> u128 {
    let bit = |place: i32| usize::try_from(place).map_or(0, |place| TWO_OVER_PI[place / 32] >> (31 - place % 32) & 1);
    // That unit is 2^(field - 150) radians, and a radian is a quarter of 2/π turns.
    let first = field - 150 - 2;
    (first..first + 96).fold(0, |bits, place| bits << 1 | u128::from(bit(place)))
}

/// The same for any angle from 1 on, by Payne and Hanek's reduction: whole turns do not matter, so the mantissa is
/// multiplied only by those bits of 1/2π that its exponent leaves after the point.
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
    let is_negative = has_sign(graph, a);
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

fn circular(graph: &mut Graph, op: Op, a: NodeId) -> (NodeId, Detour) {
    let near = near_reduction(graph, a);
    let size = graph.unary(Op::Abs, a);
    let mut is_far = exceeds(graph, size, LARGEST_NEAR_ANGLE);
    if op == Op::Tan {
        let left = graph.unary(Op::Abs, near[1]);
        let least = graph.with_float(Op::Mul, size, LEAST_SHARE_FOR_TANGENT);
        let is_cancelled = graph.binary(Op::Lt, left, least);
        is_far = graph.or(is_far, is_cancelled);
    }

    let far = far_reduction(graph, a);
    let ([quarters, rest], detour) = detour(graph, is_far, far, near);
    let square = graph.binary(Op::Mul, rest, rest);
    let odd = polynomial(graph, square, &[1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0]);
    let sin = graph.binary(Op::Mul, odd, rest);
    let cos = polynomial(graph, square, &[1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0]);
    let [sin, cos] = [0, 1].map(|ahead| {
        let quadrant = graph.with_int(Op::Add, quarters, ahead);
        let [is_even, is_upper] = [1, 2].map(|bit| {
            let bit = graph.with_int(Op::And, quadrant, bit);
            graph.with_int(Op::Eq, bit, 0)
        });
        let size = graph.select(is_even, sin, cos);
        let negated = graph.unary(Op::Neg, size);
        graph.select(is_upper, size, negated)
    });
    let node = match op {
        Op::Sin => sin,
        Op::Cos => cos,
        _ => graph.binary(Op::Div, sin, cos),
    };
    (node, detour)
}

/// `size^exponent` as `2^(exponent * log2(size))`, which is exact for a whole power of two.
fn power_of_size(graph: &mut Graph, size: NodeId, exponent: NodeId) -> NodeId {
    let logarithm = log(graph, size, LOG2_E);
    let doublings = graph.binary(Op::Mul, logarithm, exponent);
    let doublings = graph.with_float(Op::Max, doublings, -MOST_DOUBLINGS);
    let doublings = graph.with_float(Op::Min, doublings, MOST_DOUBLINGS);
    let whole = graph.unary(Op::Round, doublings);
    let rest = graph.binary(Op::Sub, doublings, whole);
    let rest = graph.with_float(Op::Mul, rest, LN_2);
    let series = exponential_series(graph, rest);
    let whole = graph.cast(whole, Type::I32);
    let half = graph.with_int(Op::Shr, whole, 1);
    [half, graph.binary(Op::Sub, whole, half)].into_iter().fold(series, |scaled, doublings| {
        let factor = power_of_two(graph, doublings);
        graph.binary(Op::Mul, scaled, factor)
    })
}

/// The power as C's `pow` defines it. A base above zero with an ordinary exponent needs no detour, and nor does +0.
fn power(graph: &mut Graph, base: NodeId, exponent: NodeId) -> (NodeId, Detour) {
    let size = graph.unary(Op::Abs, base);
    let usual = power_of_size(graph, size, exponent);

    // The sign of the base survives an odd exponent. A finite base below zero has no other real powers than whole ones.
    let is_whole_power = is_whole(graph, exponent);
    let half = graph.with_float(Op::Mul, exponent, 0.5);
    let is_even = is_whole(graph, half);
    let is_odd = graph.and_not(is_whole_power, is_even);
    let is_signed = has_sign(graph, base);
    let flips = graph.and(is_odd, is_signed);
    let is_one = graph.with_float(Op::Eq, size, 1.0);
    let rare = replaced(graph, is_one, 1.0, usual);
    let negated = graph.unary(Op::Neg, rare);
    let rare = graph.select(flips, negated, rare);
    let is_negative = graph.with_float(Op::Lt, base, 0.0);
    let is_finite = graph.with_float(Op::Lt, size, f64::INFINITY);
    let is_fraction = graph.not(is_whole_power);
    let is_complex = graph.all(&[is_fraction, is_negative, is_finite]);
    let [has_base, has_exponent] = [base, exponent].map(|operand| graph.binary(Op::Eq, operand, operand));
    let is_unit = graph.with_float(Op::Eq, base, 1.0);
    let are_numbers = graph.and(has_base, has_exponent);
    let is_real = graph.and_not(are_numbers, is_complex);
    let is_defined = graph.or(is_real, is_unit);
    let is_undefined = graph.not(is_defined);
    let rare = replaced(graph, is_undefined, f64::NAN, rare);

    // A small whole exponent is multiplied out, by squaring, so that exact powers are exact. This also covers zero.
    let is_small = graph.with_float(Op::Lt, exponent, f64::from(1 << EXPONENT_BITS));
    let is_natural = exceeds(graph, exponent, -1.0);
    let is_product = graph.all(&[is_whole_power, is_small, is_natural]);
    let count = graph.cast(exponent, Type::I32);
    let mut product = graph.float(Type::F32, 1.0);
    let mut square = base;
    for bit in 0..EXPONENT_BITS {
        let masked = graph.with_int(Op::And, count, 1 << bit);
        let is_clear = graph.with_int(Op::Eq, masked, 0);
        let raised = graph.binary(Op::Mul, product, square);
        product = graph.select(is_clear, product, raised);
        square = graph.binary(Op::Mul, square, square);
    }
    let rare = graph.select(is_product, product, rare);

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

/// `whole - part` where a condition holds, and otherwise `part`.
fn reflected(graph: &mut Graph, condition: NodeId, whole: f64, part: NodeId) -> NodeId {
    let whole = graph.float(Type::F32, whole);
    let rest = graph.binary(Op::Sub, whole, part);
    graph.select(condition, rest, part)
}

/// Folds the point into the first sixteenth of a turn, where a series converges quickly.
fn angle(graph: &mut Graph, y: NodeId, x: NodeId) -> NodeId {
    let [height, width] = [y, x].map(|side| graph.unary(Op::Abs, side));
    let is_steep = graph.binary(Op::Lt, width, height);
    let short = graph.select(is_steep, width, height);
    let long = graph.select(is_steep, height, width);
    let slope = graph.binary(Op::Div, short, long);
    // Two infinities and two zeros have no quotient, but they do have an angle.
    let is_diagonal = graph.binary(Op::Eq, width, height);
    let slope = replaced(graph, is_diagonal, 1.0, slope);
    let reach = graph.binary(Op::Add, short, long);
    let is_origin = graph.with_float(Op::Eq, reach, 0.0);
    let slope = replaced(graph, is_origin, 0.0, slope);
    let one = graph.float(Type::F32, 1.0);
    let [below, above] = [Op::Sub, Op::Add].map(|op| graph.binary(op, one, slope));
    let is_wide = exceeds(graph, slope, (PI / 8.0).tan());
    let turned = graph.binary(Op::Div, below, above);
    let slope = graph.select(is_wide, turned, slope);
    let square = graph.binary(Op::Mul, slope, slope);
    let series = polynomial(graph, square, &[1.0, -3.0, 5.0, -7.0, 9.0, -11.0, 13.0, -15.0].map(f64::recip));
    let [is_left, is_below] = [x, y].map(|side| has_sign(graph, side));
    let folds = [(is_wide, FRAC_PI_4), (is_steep, FRAC_PI_2), (is_left, PI), (is_below, -0.0)];
    let small = graph.binary(Op::Mul, series, slope);
    folds.into_iter().fold(small, |angle, (condition, whole)| reflected(graph, condition, whole, angle))
}
