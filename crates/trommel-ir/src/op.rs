//! The op table: each op's signature, meaning, bounds and WGSL spelling, stated once.
//!
//! Every op is total. What a front end calls a fault is an ordinary bool that it computes beside the value.

use std::f64::consts::PI;

use crate::bounds::{self, Ends};
use crate::{Bounds, Type, Value};

/// The relative difference within which [`Op::LeNear`] and [`Op::LtNear`] take two floats as equal.
pub const NEAR: f64 = 1e-12;

/// The operand and result types of an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    /// `(T) -> T`
    Unary,
    /// `(T, T) -> T`
    Binary,
    /// `(T, T) -> Bool`
    Compare,
    /// `(T, U32) -> T`
    Shift,
    /// `(T) -> U32`
    Count,
    /// `(Bool, T, T) -> T`
    Choose,
    /// `(T) -> U`, where the node names `U`.
    Convert,
    /// `(I128, U32) -> F64`
    Decimal,
}

/// The rows of the table. `int` and `float` give the value, `ints` and `floats` its bounds; an op takes the
/// kinds of type that it has rules for. Integer results wrap, and float results round, after the rule.
/// `any` and `bounds` serve the ops whose operands and result differ in kind.
macro_rules! ops {
    ($(
        $(#[doc = $doc:literal])+
        $name:ident($a:ident $(, $b:ident $(, $c:ident)?)?): $signature:ident, wgsl: $wgsl:expr,
        rules($ty:pat, $to:pat) $rules:tt
    )+) => {
        /// A pure operation on scalars.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $($(#[doc = $doc])+ $name),+ }

        impl Op {
            /// Every op.
            pub const ALL: &[Op] = &[$(Op::$name),+];

            /// The shape of its operand and result types.
            pub fn signature(self) -> Signature {
                match self { $(Op::$name => Signature::$signature),+ }
            }

            /// Its WGSL for 32-bit operands `{a}`, `{b}` and `{c}` and the result type `{to}`; none if host-only.
            pub fn wgsl(self) -> Option<&'static str> {
                match self { $(Op::$name => $wgsl),+ }
            }

            fn kinds(self) -> (bool, bool) {
                match self { $(Op::$name => ops!(@kinds $rules)),+ }
            }

            /// The result, of type `to`, for operands of which the first has type `ty`.
            #[inline(always)]
            pub fn eval(self, ty: Type, to: Type, operands: [Value; 3]) -> Value {
                match self {$(Op::$name => {
let $ty = ty;
let $to = to;
                    let [$a, $($b, $($c,)?)? ..] = operands;
                    ops!(@eval ty, to, [$a $($b $($c)?)?], $rules)
                })+}
            }

            /// Bounds that hold the result whenever each operand lies within its own.
            pub fn bounds(self, ty: Type, to: Type, operands: [Bounds; 3]) -> Bounds {
                match self {$(Op::$name => {
let $ty = ty;
let $to = to;
                    let [$a, $($b, $($c,)?)? ..] = operands;
                    ops!(@bounds ty, to, [$a $($b $($c)?)?], $rules)
                })+}
            }
        }
    };
    (@kinds { int: $_i:expr, ints: $_is:expr, }) => { (true, false) };
    (@kinds { float: $_f:expr, floats: $_fs:expr, }) => { (false, true) };
    (@kinds $_both:tt) => { (true, true) };
    (@eval $ty:ident, $to:ident, $names:tt, { any: $any:expr, bounds: $_b:expr, }) => { $any };
    (@eval $ty:ident, $to:ident, [$($x:ident)+], { int: $int:expr, ints: $_is:expr, }) => {{
        $(let $x = $x.as_int();)+
        Value::int($to.wrap(<i128 as From<_>>::from($int)))
    }};
    (@eval $ty:ident, $to:ident, [$($x:ident)+], { float: $float:expr, floats: $_fs:expr, }) => {{
        $(let $x = $x.as_float();)+
        FloatResult::into_value($float, $to)
    }};
    (@bounds $ty:ident, $to:ident, $names:tt, { any: $_a:expr, bounds: $bounds:expr, }) => { $bounds };
    (@bounds $ty:ident, $to:ident, [$($x:ident)+], { int: $_i:expr, ints: $ints:expr, }) => {{
        $(let $x = $x.ends();)+
        within_type($to, $ints)
    }};
    (@bounds $ty:ident, $to:ident, $names:tt, { float: $_f:expr, floats: $floats:expr, }) => {
        rounded($to, $floats)
    };
    (@$what:ident $ty:ident, $to:ident, $names:tt,
        { int: $i:expr, ints: $is:expr, float: $f:expr, floats: $fs:expr, }) => {
        if $ty.is_float() {
            ops!(@$what $ty, $to, $names, { float: $f, floats: $fs, })
        } else {
            ops!(@$what $ty, $to, $names, { int: $i, ints: $is, })
        }
    };
}

ops! {
    /// The sum.
    Add(a, b): Binary, wgsl: Some("{a} + {b}"), rules(_, _) {
        int: a.wrapping_add(b), ints: bounds::corners(a, b, i128::checked_add),
        float: a + b, floats: bounds::float_corners(a, b, |a, b| a + b),
    }
    /// The difference.
    Sub(a, b): Binary, wgsl: Some("{a} - {b}"), rules(_, _) {
        int: a.wrapping_sub(b), ints: bounds::corners(a, b, i128::checked_sub),
        float: a - b, floats: bounds::float_corners(a, b, |a, b| a - b),
    }
    /// The product.
    Mul(a, b): Binary, wgsl: Some("{a} * {b}"), rules(_, _) {
        int: a.wrapping_mul(b), ints: bounds::corners(a, b, i128::checked_mul),
        float: a * b, floats: bounds::float_corners(a, b, |a, b| a * b),
    }
    /// The quotient. For integers it rounds toward zero, and division by zero gives `a`.
    Div(a, b): Binary, wgsl: Some("{a} / {b}"), rules(_, _) {
        int: quotient(a, b), ints: bounds::quotients(a, b),
        float: a / b, floats: bounds::float_quotients(a, b),
    }
    /// The remainder of [`Op::Div`], with the sign of `a`; zero after division by zero.
    Rem(a, b): Binary, wgsl: Some("{a} % {b}"), rules(_, _) {
        int: if b == 0 { 0 } else { a.wrapping_sub(quotient(a, b).wrapping_mul(b)) }, ints: bounds::remainders(a, b),
    }
    /// The remainder of a float division that rounds down, with the sign of `b`.
    Modulo(a, b): Binary, wgsl: None, rules(_, _) {
        float: modulo(a, b), floats: bounds::float_modulos(a, b),
    }
    /// A float with the other sign.
    Neg(a): Unary, wgsl: Some("-{a}"), rules(_, _) {
        float: -a, floats: bounds::float_corners(a, a, |a, _| -a),
    }
    /// The absolute value.
    Abs(a): Unary, wgsl: Some("abs({a})"), rules(_, _) {
        int: a.wrapping_abs(), ints: bounds::magnitudes(a),
        float: a.abs(), floats: bounds::float_magnitudes(a),
    }
    /// The smaller operand. On the host a NaN spreads.
    Min(a, b): Binary, wgsl: Some("min({a}, {b})"), rules(_, _) {
        int: a.min(b), ints: Some((a.0.min(b.0), a.1.min(b.1))),
        float: if b < a || b.is_nan() { b } else { a }, floats: bounds::endwise(a, b, f64::min),
    }
    /// The larger operand. On the host a NaN spreads.
    Max(a, b): Binary, wgsl: Some("max({a}, {b})"), rules(_, _) {
        int: a.max(b), ints: Some((a.0.max(b.0), a.1.max(b.1))),
        float: if b > a || b.is_nan() { b } else { a }, floats: bounds::endwise(a, b, f64::max),
    }
    /// The bits set in both.
    And(a, b): Binary, wgsl: Some("{a} & {b}"), rules(_, _) { int: a & b, ints: bounds::masked(a, b), }
    /// The bits set in either.
    Or(a, b): Binary, wgsl: Some("{a} | {b}"), rules(_, _) { int: a | b, ints: bounds::bit_patterns(a, b), }
    /// The bits set in just one.
    Xor(a, b): Binary, wgsl: Some("{a} ^ {b}"), rules(_, _) { int: a ^ b, ints: bounds::bit_patterns(a, b), }
    /// Every bit flipped.
    Not(a): Unary, wgsl: Some("~{a}"), rules(ty, _) { int: ty.wrap(!a), ints: Some((ty.wrap(!a.1), ty.wrap(!a.0))), }
    /// A shift to the left, by `b` modulo the width.
    Shl(a, b): Shift, wgsl: Some("{a} << {b}"), rules(ty, _) {
        int: a << (b as u32 & (ty.bits() - 1)),
        ints: bounds::corners(a, bounds::amounts(ty, b), |a, b| a.checked_mul(2_i128.checked_pow(b as u32)?)),
    }
    /// A shift to the right that keeps the sign, by `b` modulo the width.
    Shr(a, b): Shift, wgsl: Some("{a} >> {b}"), rules(ty, _) {
        int: a >> (b as u32 & (ty.bits() - 1)), ints: bounds::corners(a, bounds::amounts(ty, b), |a, b| Some(a >> b)),
    }
    /// The number of bits set.
    Popcount(a): Count, wgsl: Some("u32(countOneBits({a}))"), rules(ty, _) {
        int: at_top(ty, a).count_ones(), ints: Some((0, bits_in_use(ty, a))),
    }
    /// The number of zeros above the highest bit set; the width for zero.
    LeadingZeros(a): Count, wgsl: Some("countLeadingZeros(bitcast<u32>({a}))"), rules(ty, _) {
        int: at_top(ty, a).leading_zeros().min(ty.bits()),
        ints: Some((i128::from(ty.bits()) - bits_in_use(ty, a), ty.bits().into())),
    }
    /// The number of zeros below the lowest bit set; the width for zero.
    TrailingZeros(a): Count, wgsl: Some("countTrailingZeros(bitcast<u32>({a}))"), rules(ty, _) {
        int: a.trailing_zeros().min(ty.bits()),
        ints: Some((0, if a.0 > 0 { bits_in_use(ty, a) - 1 } else { ty.bits().into() })),
    }
    /// Whether the operands are equal.
    Eq(a, b): Compare, wgsl: Some("{a} == {b}"), rules(_, _) {
        int: a == b, ints: Some((0, (a.0 <= b.1 && b.0 <= a.1).into())),
        float: a == b, floats: Bounds::truth(a.is_finite() && a.float_ends().0 == a.float_ends().1 && a == b, false),
    }
    /// Whether `a` is less than `b`.
    Lt(a, b): Compare, wgsl: Some("{a} < {b}"), rules(_, _) {
        int: a < b, ints: Some(((a.1 < b.0).into(), (a.0 < b.1).into())),
        float: a < b, floats: bounds::ordered(a, b, |a, b| a < b),
    }
    /// Whether `a` is at most `b`.
    Le(a, b): Compare, wgsl: Some("{a} <= {b}"), rules(_, _) {
        int: a <= b, ints: Some(((a.1 <= b.0).into(), (a.0 <= b.1).into())),
        float: a <= b, floats: bounds::ordered(a, b, |a, b| a <= b),
    }
    /// Whether `a` is less than `b`, and not within [`NEAR`] of it.
    LtNear(a, b): Compare, wgsl: None, rules(_, _) {
        float: a < b && !near(a, b), floats: bounds::ordered(a, b, |a, b| a < b && !near(a, b)),
    }
    /// Whether `a` is less than `b`, or within [`NEAR`] of it.
    LeNear(a, b): Compare, wgsl: None, rules(_, _) {
        float: a <= b || near(a, b), floats: bounds::ordered(a, b, |a, b| a <= b || near(a, b)),
    }
    /// Rounded down.
    Floor(a): Unary, wgsl: Some("floor({a})"), rules(_, _) { float: a.floor(), floats: bounds::rising(a, f64::floor), }
    /// Rounded up.
    Ceil(a): Unary, wgsl: Some("ceil({a})"), rules(_, _) { float: a.ceil(), floats: bounds::rising(a, f64::ceil), }
    /// Rounded to the nearest whole number, halves to even.
    Round(a): Unary, wgsl: Some("round({a})"), rules(_, _) {
        float: a.round_ties_even(), floats: bounds::rising(a, f64::round_ties_even),
    }
    /// Rounded toward zero.
    Trunc(a): Unary, wgsl: Some("trunc({a})"), rules(_, _) { float: a.trunc(), floats: bounds::rising(a, f64::trunc), }
    /// Rounded to the nearest single, and kept in its own type.
    Single(a): Unary, wgsl: None, rules(_, _) {
        float: Type::F32.round(a), floats: bounds::rising(a, |end| Type::F32.round(end)),
    }
    /// The square root.
    Sqrt(a): Unary, wgsl: Some("sqrt({a})"), rules(_, _) { float: a.sqrt(), floats: bounds::rising(a, f64::sqrt), }
    /// e to the power of `a`.
    Exp(a): Unary, wgsl: Some("exp({a})"), rules(_, _) {
        float: libm::exp(a), floats: bounds::float_magnitudes(bounds::roughly_rising(a, libm::exp)),
    }
    /// The natural logarithm.
    Log(a): Unary, wgsl: Some("log({a})"), rules(_, _) {
        float: libm::log(a), floats: bounds::roughly_rising(a, libm::log),
    }
    /// The sine, of radians.
    Sin(a): Unary, wgsl: Some("sin({a})"), rules(_, _) {
        float: libm::sin(a), floats: Bounds::float(-1.0, 1.0, !a.is_finite()),
    }
    /// The cosine, of radians.
    Cos(a): Unary, wgsl: Some("cos({a})"), rules(_, _) {
        float: libm::cos(a), floats: Bounds::float(-1.0, 1.0, !a.is_finite()),
    }
    /// The tangent, of radians. No `f64` lies close enough to a pole to pass 1e19.
    Tan(a): Unary, wgsl: Some("tan({a})"), rules(_, _) {
        float: libm::tan(a), floats: Bounds::float(-1e19, 1e19, !a.is_finite()),
    }
    /// The angle of the point at height `a` and distance `b` to the right.
    Atan2(a, b): Binary, wgsl: Some("atan2({a}, {b})"), rules(_, _) {
        float: libm::atan2(a, b), floats: Bounds::float(-PI, PI, a.may_be_nan() || b.may_be_nan()),
    }
    /// `a` to the power of `b`.
    Pow(a, b): Binary, wgsl: None, rules(_, _) { float: libm::pow(a, b), floats: bounds::float_powers(a, b), }
    /// `b` if `a` is true, else `c`.
    Select(a, b, c): Choose, wgsl: Some("select({c}, {b}, {a})"), rules(_, _) {
        any: if a.as_bool() { b } else { c },
        bounds: a.only_value().map_or(b.union(c), |known| if known.as_bool() { b } else { c }),
    }
    /// The same number in another type. Integers wrap; a float is cut toward zero and held within the type.
    Cast(a): Convert, wgsl: Some("{to}({a})"), rules(ty, to) {
        any: cast(ty, to, a), bounds: bounds::cast(a, to, |end| cast(ty, to, end)),
    }
    /// The same bits, between `U32` and `F32` or between `U64` and `F64`.
    Bitcast(a): Convert, wgsl: Some("bitcast<{to}>({a})"), rules(ty, to) {
        any: bitcast(ty, to, a),
        bounds: a.only_value().map_or(Bounds::of_type(to), |a| Bounds::of_value(to, bitcast(ty, to, a))),
    }
    /// The nearest float to the decimal `a` with `b` digits after the point.
    Unscale(a, b): Decimal, wgsl: None, rules(_, _) {
        any: Value::float(unscale(a.as_int(), b.as_int())), bounds: unscaled_bounds(a.ends(), b.ends()),
    }
}

impl Op {
    /// The number of operands.
    pub fn arity(self) -> usize {
        match self.signature() {
            Signature::Unary | Signature::Count | Signature::Convert => 1,
            Signature::Choose => 3,
            Signature::Binary | Signature::Compare | Signature::Shift | Signature::Decimal => 2,
        }
    }

    /// Like [`Op::bounds`], and tighter if the first two operands are known to be one value.
    #[inline]
    pub fn tight_bounds(self, ty: Type, to: Type, operands: [Bounds; 3], are_one_value: bool) -> Bounds {
        // A square is never negative, unless it wraps.
        let is_square = self == Op::Mul && are_one_value;
        self.bounds(ty, to, if is_square { [Op::Abs.bounds(ty, ty, operands); 3] } else { operands })
    }

    /// Whether the op takes operands of these types and gives a `to`.
    pub fn accepts(self, operands: &[Type], to: Type) -> bool {
        let (ints, floats) = self.kinds();
        let logic = matches!(self, Op::And | Op::Or | Op::Xor | Op::Not);
        let takes = |ty: Type| if ty == Type::Bool { logic } else { ints && ty.is_int() || floats && ty.is_float() };
        match self.signature() {
            Signature::Unary => operands == [to] && takes(to),
            Signature::Shift => operands == [to, Type::U32] && takes(to),
            Signature::Binary => operands == [to, to] && takes(to),
            Signature::Compare => matches!(*operands, [a, b] if takes(a) && b == a) && to == Type::Bool,
            Signature::Count => matches!(*operands, [a] if takes(a)) && to == Type::U32,
            Signature::Choose => operands == [Type::Bool, to, to],
            Signature::Convert if self == Op::Cast => matches!(*operands, [a] if a != to) && to != Type::Bool,
            Signature::Convert => {
                let &[a] = operands else { return false };
                matches!((a.min(to), a.max(to)), (Type::U32, Type::F32) | (Type::U64, Type::F64))
            }
            Signature::Decimal => operands == [Type::I128, Type::U32] && to == Type::F64,
        }
    }
}

trait FloatResult {
    fn into_value(self, to: Type) -> Value;
}

impl FloatResult for f64 {
    #[inline(always)]
    fn into_value(self, to: Type) -> Value {
        Value::float(to.round(self))
    }
}

impl FloatResult for bool {
    #[inline(always)]
    fn into_value(self, _: Type) -> Value {
        Value::bool(self)
    }
}

fn within_type(ty: Type, ends: Option<Ends>) -> Bounds {
    ends.filter(|&ends| ty.holds(ends)).map_or(Bounds::of_type(ty), |(lo, hi)| Bounds::int(lo, hi))
}

fn rounded(ty: Type, bounds: Bounds) -> Bounds {
    if ty.is_float() { bounds::rising(bounds, |end| ty.round(end)) } else { bounds }
}

#[inline]
fn quotient(a: i128, b: i128) -> i128 {
    match (i64::try_from(a), i64::try_from(b)) {
        _ if b == 0 => a,
        // The processor divides 64 bits several times faster than the library divides 128.
        (Ok(a), Ok(b)) if b != -1 => (a / b).into(),
        _ => a.wrapping_div(b),
    }
}

fn modulo(a: f64, b: f64) -> f64 {
    let rest = a % b;
    match rest {
        0.0 => 0.0_f64.copysign(b),
        _ if (rest < 0.0) != (b < 0.0) => rest + b,
        _ => rest,
    }
}

fn near(a: f64, b: f64) -> bool {
    let gap = (a - b).abs();
    gap.is_finite() && gap <= NEAR * a.abs().max(b.abs())
}

/// The bits of `value` moved to the top of 128.
fn at_top(ty: Type, value: i128) -> i128 {
    value << (128 - ty.bits())
}

fn bits_in_use(ty: Type, (lo, hi): Ends) -> i128 {
    (if lo < 0 { ty.bits() } else { 128 - hi.leading_zeros() }).into()
}

#[inline]
fn cast(from: Type, to: Type, value: Value) -> Value {
    match (from.is_float(), to) {
        (true, Type::F32 | Type::F64) => Value::float(to.round(value.as_float())),
        (true, _) => Value::int((value.as_float() as i128).clamp(to.limits().0, to.limits().1)),
        (false, Type::F32) => Value::float((value.as_int() as f32).into()),
        (false, Type::F64) => Value::float(value.as_int() as f64),
        (false, _) => Value::int(to.wrap(value.as_int())),
    }
}

fn bitcast(from: Type, to: Type, value: Value) -> Value {
    // A double is held as its bits.
    if from.bits() == 64 { value } else { Value::from_words(to, &[value.to_words(from).next().unwrap_or_default()]) }
}

fn unscale(scaled: i128, digits: i128) -> f64 {
    // Both sides of the division are then exact, so it rounds once.
    if scaled.unsigned_abs() <= 1 << 53 && digits <= 18 {
        return scaled as i64 as f64 / 10_u64.pow(digits as u32) as f64;
    }
    format!("{scaled}e-{digits}").parse().expect("digits with an exponent are a float")
}

fn unscaled_bounds(scaled: Ends, digits: Ends) -> Bounds {
    let at = |digits| Bounds::float(unscale(scaled.0, digits), unscale(scaled.1, digits), false);
    at(digits.0).union(at(digits.1))
}
