// IEEE doubles as their bits, in pairs of words. All arithmetic is on integers, so it rounds correctly whatever a
// driver does to floats. Nothing here loops.
const DOUBLE_SIGN = 0x80000000u;
const DOUBLE_INFINITY = Pair(0u, 0x7ff00000u);
const DOUBLE_NAN = Pair(0u, 0x7ff80000u);
const DOUBLE_ONE = Pair(0u, 0x3ff00000u);

// The number digits * 2^(exponent - 62).
struct Unpacked { exponent: i32, digits: Pair }

fn double_abs(a: Pair) -> Pair { return Pair(a.x, a.y & ~DOUBLE_SIGN); }

fn double_neg(a: Pair) -> Pair { return Pair(a.x, a.y ^ DOUBLE_SIGN); }

fn double_signed(size: Pair, sign: u32) -> Pair { return Pair(size.x, size.y | (sign & DOUBLE_SIGN)); }

fn double_is_zero(a: Pair) -> bool { return (a.x | (a.y << 1u)) == 0u; }

fn double_is_finite(a: Pair) -> bool { return (a.y & DOUBLE_INFINITY.y) != DOUBLE_INFINITY.y; }

fn double_is_nan(a: Pair) -> bool { return pair_lt(DOUBLE_INFINITY, double_abs(a)); }

// A shift by any amount that keeps, in the lowest bit, whether anything was lost.
fn double_shr_sticky(a: Pair, amount: u32) -> Pair {
    let by = min(amount, 63u);
    let kept = pair_shr(a, by);
    return Pair(kept.x | u32(any(pair_shl(kept, by) != a)), kept.y);
}

fn double_unpack(a: Pair) -> Unpacked {
    let field = (a.y >> 20u) & 0x7ffu;
    let top = (a.y & 0xfffffu) | (min(field, 1u) << 20u);
    return Unpacked(i32(max(field, 1u)) - 1023, pair_shl(Pair(a.x, top), 10u));
}

// With bit 62 of the digits set, also for a subnormal.
fn double_normalized(a: Pair) -> Unpacked {
    let parts = double_unpack(a);
    if parts.digits.y >= 0x40000000u { return parts; }
    let spare = pair_leadingzeros(parts.digits) - 1u;
    return Unpacked(parts.exponent - i32(spare), pair_shl(parts.digits, spare));
}

// The nearest double to digits * 2^(exponent - 62), ties to even.
fn double_pack(sign: u32, exponent: i32, digits: Pair) -> Pair {
    let spare = pair_leadingzeros(digits);
    var field = exponent + 1024 - i32(spare);
    var full = pair_shl(digits, spare & 63u);
    if field <= 0 {
        full = double_shr_sticky(full, u32(1 - field));
        field = 1;
    }
    let kept = pair_shr(full, 11u);
    let rises = u32((full.x & 0x7ffu) + (kept.x & 1u) > 0x400u);
    let size = select(pair_add(kept, Pair(rises, u32(field - 1) << 20u)), DOUBLE_INFINITY, field >= 0x7ff);
    return double_signed(select(size, Pair(), spare == 64u), sign);
}

fn double_add(a: Pair, b: Pair) -> Pair {
    let swaps = pair_lt(double_abs(a), double_abs(b));
    let large = select(a, b, swaps);
    let small = select(b, a, swaps);
    if !double_is_finite(large) { return select(large, DOUBLE_NAN, all(large == double_neg(small))); }
    let first = double_unpack(large);
    let second = double_unpack(small);
    let aligned = double_shr_sticky(second.digits, u32(first.exponent - second.exponent));
    let digits = pair_add(first.digits, pair_negate_if(aligned, i32(a.y ^ b.y) < 0));
    return double_pack(select(large.y, a.y & b.y, all(digits == Pair())), first.exponent, digits);
}

fn double_sub(a: Pair, b: Pair) -> Pair { return double_add(a, double_neg(b)); }

fn double_word_product(a: u32, b: u32) -> Pair { return Pair(a * b, pair_mul_high(a, b)); }

fn double_mul(a: Pair, b: Pair) -> Pair {
    if !double_is_finite(a) | !double_is_finite(b) {
        let is_nan = double_is_nan(a) | double_is_nan(b) | double_is_zero(a) | double_is_zero(b);
        return select(double_signed(DOUBLE_INFINITY, a.y ^ b.y), DOUBLE_NAN, is_nan);
    }
    let first = double_normalized(a);
    let second = double_normalized(b);
    let x = first.digits;
    let y = second.digits;
    let low = double_word_product(x.x, y.x);
    let middle = pair_add(pair_add(double_word_product(x.x, y.y), double_word_product(x.y, y.x)), Pair(low.y, 0u));
    let high = pair_add(double_word_product(x.y, y.y), Pair(middle.y, 0u));
    let digits = Pair(high.x | min(low.x | middle.x, 1u), high.y);
    return double_pack(a.y ^ b.y, first.exponent + second.exponent + 2, digits);
}

// One 32-bit digit of a long division by a divisor that has its top bit set: the remainder, then the digit.
fn double_div_digit(rest: Pair, divisor: Pair) -> vec3<u32> {
    let guess = select(pair_div_word(rest, divisor.y), 0xffffffffu, rest.y >= divisor.y);
    let have = pair_sub(rest, double_word_product(guess, divisor.y));
    let owed = double_word_product(guess, divisor.x);
    let debt = pair_sub(owed, Pair(0u, have.x));
    let is_high = (have.y == 0u) & pair_lt(Pair(0u, have.x), owed);
    let excess = u32(is_high) + u32(is_high & pair_lt(divisor, debt));
    return vec3(pair_sub(pair_mul(divisor, Pair(excess, 0u)), debt), guess - excess);
}

fn double_div(a: Pair, b: Pair) -> Pair {
    let is_large = !double_is_finite(a) | double_is_zero(b);
    let is_small = !double_is_finite(b) | double_is_zero(a);
    if is_large | is_small {
        let is_nan = double_is_nan(a) | double_is_nan(b) | (is_large & is_small);
        return select(double_signed(select(Pair(), DOUBLE_INFINITY, is_large), a.y ^ b.y), DOUBLE_NAN, is_nan);
    }
    let first = double_normalized(a);
    let second = double_normalized(b);
    let divisor = pair_shl(second.digits, 1u);
    let high = double_div_digit(first.digits, divisor);
    let low = double_div_digit(high.xy, divisor);
    return double_pack(a.y ^ b.y, first.exponent - second.exponent - 1, Pair(low.z | min(low.x | low.y, 1u), high.z));
}

// A float only guesses the first digits. Each of two divisions then gives a root that is right or one too high.
fn double_sqrt(a: Pair) -> Pair {
    if double_is_zero(a) | all(a == DOUBLE_INFINITY) { return a; }
    if a.y >= DOUBLE_INFINITY.y { return DOUBLE_NAN; }
    let parts = double_normalized(a);
    let square = pair_shr(parts.digits, 2u - u32(parts.exponent & 1));
    let guess = Pair(u32(sqrt(f32(square.y)) * 65536.0), 0u);
    var short = pair_shr(pair_add(guess, pair_div(square, guess)), 1u).x;
    short -= u32(pair_lt(square, double_word_product(short, short)));
    let missing = pair_sub(square, double_word_product(short, short));
    var root = pair_add(pair_shl(Pair(short, 0u), 24u), pair_div(pair_shl(missing, 23u), Pair(short, 0u)));
    let rest = pair_sub(pair_shl(square, 48u), pair_mul(root, root));
    root = pair_shl(pair_sub(root, Pair(rest.y >> 31u, 0u)), 8u);
    return double_pack(0u, parts.exponent >> 1u, Pair(root.x | min(rest.x | rest.y, 1u), root.y));
}

// An integer that is ordered as the double is, with both zeros the same.
fn double_rank(a: Pair) -> Pair { return pair_negate_if(double_abs(a), i32(a.y) < 0); }

fn double_eq(a: Pair, b: Pair) -> bool { return !double_is_nan(a) & all(double_rank(a) == double_rank(b)); }

fn double_lt(a: Pair, b: Pair) -> bool {
    return !double_is_nan(a) & !double_is_nan(b) & pair_signed_lt(double_rank(a), double_rank(b));
}

fn double_le(a: Pair, b: Pair) -> bool { return double_lt(a, b) | double_eq(a, b); }

fn double_min(a: Pair, b: Pair) -> Pair { return select(a, b, double_lt(b, a) | double_is_nan(b)); }

fn double_max(a: Pair, b: Pair) -> Pair { return select(a, b, double_lt(a, b) | double_is_nan(b)); }

fn double_trunc(a: Pair) -> Pair {
    let exponent = double_unpack(a).exponent;
    let fraction = u32(clamp(52 - exponent, 0, 52));
    return select(pair_shl(pair_shr(a, fraction), fraction), double_signed(Pair(), a.y), exponent < 0);
}

fn double_floor(a: Pair) -> Pair {
    let whole = double_trunc(a);
    if double_lt(a, whole) { return double_sub(whole, DOUBLE_ONE); }
    return whole;
}

fn double_ceil(a: Pair) -> Pair { return double_neg(double_floor(double_neg(a))); }

// Adding 2^52 leaves no room for a fraction.
fn double_round(a: Pair) -> Pair {
    let base = Pair(0u, 0x43300000u);
    if double_abs(a).y >= base.y { return a; }
    return double_signed(double_sub(double_add(double_abs(a), base), base), a.y);
}

fn double_from_unsigned(a: Pair) -> Pair { return double_pack(0u, 62, a); }

fn double_from_signed(a: Pair) -> Pair { return double_pack(a.y, 62, pair_abs(a)); }

// For a double that the integer type holds.
fn double_to_integer(a: Pair) -> Pair {
    let parts = double_unpack(a);
    let size = pair_shr(pair_shl(parts.digits, 1u), u32(63 - parts.exponent) & 63u);
    return pair_negate_if(select(size, Pair(), parts.exponent < 0), i32(a.y) < 0);
}

fn double_from_float(a: f32) -> Pair {
    let bits = bitcast<u32>(a);
    let field = (bits >> 23u) & 0xffu;
    if field == 0xffu { return double_signed(DOUBLE_INFINITY | Pair(bits & 0x7fffffu, 0u), bits); }
    return double_pack(bits, i32(max(field, 1u)) - 88, Pair((bits & 0x7fffffu) | (min(field, 1u) << 23u), 0u));
}

// A float too small to be normal is zero, as on most devices.
fn double_to_float(a: Pair) -> f32 {
    let parts = double_unpack(a);
    let top = parts.digits.y | min(parts.digits.x, 1u);
    let rises = u32((top & 0x7fu) + ((top >> 7u) & 1u) > 0x40u);
    var size = select((u32(parts.exponent + 126) << 23u) + (top >> 7u) + rises, 0u, parts.exponent < -126);
    if parts.exponent > 127 { size = select(0x7f800000u, 0x7fc00000u, double_is_nan(a)); }
    return bitcast<f32>(size | (a.y & DOUBLE_SIGN));
}
