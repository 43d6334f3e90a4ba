// 64-bit integers as pairs of words, low word first. Nothing here loops, because some drivers ration loop turns.
alias Pair = vec2<u32>;

fn pair_add(a: Pair, b: Pair) -> Pair {
    let low = a.x + b.x;
    return Pair(low, a.y + b.y + u32(low < a.x));
}

fn pair_sub(a: Pair, b: Pair) -> Pair { return Pair(a.x - b.x, a.y - b.y - u32(a.x < b.x)); }

// The upper word of a product.
fn pair_mul_high(a: u32, b: u32) -> u32 {
    let first = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u);
}

fn pair_mul(a: Pair, b: Pair) -> Pair { return Pair(a.x * b.x, pair_mul_high(a.x, b.x) + a.x * b.y + a.y * b.x); }

fn pair_lt(a: Pair, b: Pair) -> bool { return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x)); }

fn pair_signed_lt(a: Pair, b: Pair) -> bool { return (i32(a.y) < i32(b.y)) | ((a.y == b.y) & (a.x < b.x)); }

fn pair_negate_if(a: Pair, negate: bool) -> Pair { return select(a, pair_sub(Pair(), a), negate); }

fn pair_abs(a: Pair) -> Pair { return pair_negate_if(a, i32(a.y) < 0); }

// Shifts take amounts below 64. The carry moves in two steps, so that an amount of 0 carries nothing.
fn pair_shl(a: Pair, amount: u32) -> Pair {
    let by = amount & 31u;
    return select(Pair(a.x << by, (a.y << by) | ((a.x >> 1u) >> (31u - by))), Pair(0u, a.x << by), amount >= 32u);
}

fn pair_shr(a: Pair, amount: u32) -> Pair {
    let by = amount & 31u;
    return select(Pair((a.x >> by) | ((a.y << 1u) << (31u - by)), a.y >> by), Pair(a.y >> by, 0u), amount >= 32u);
}

fn pair_signed_shr(a: Pair, amount: u32) -> Pair {
    let fill = Pair(u32(i32(a.y) >> 31u));
    return pair_shr(a ^ fill, amount) ^ fill;
}

fn pair_popcount(a: Pair) -> u32 { return countOneBits(a.x) + countOneBits(a.y); }

fn pair_leadingzeros(a: Pair) -> u32 { return select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u); }

fn pair_trailingzeros(a: Pair) -> u32 { return select(countTrailingZeros(a.x), 32u + countTrailingZeros(a.y), a.x == 0u); }

// One 16-bit digit of a long division (Knuth's algorithm D): the digit and the remainder of (upper:digit) / divisor,
// where the divisor has its top bit set and is greater than upper.
fn pair_div_digit(upper: u32, digit: u32, divisor: u32) -> Pair {
    let guess = upper / (divisor >> 16u);
    let have = ((upper - guess * (divisor >> 16u)) << 16u) | digit;
    let owed = guess * (divisor & 0xffffu);
    let excess = u32(owed > have) + u32((owed > have) & (owed - have > divisor));
    return Pair(guess - excess, have - owed + excess * divisor);
}

// A pair divided by a word that has its top bit set and is greater than the pair's upper word.
fn pair_div_word(a: Pair, divisor: u32) -> u32 {
    let high = pair_div_digit(a.y, a.x >> 16u, divisor);
    return (high.x << 16u) | pair_div_digit(high.y, a.x & 0xffffu, divisor).x;
}

fn pair_div(a: Pair, b: Pair) -> Pair {
    if b.y == 0u {
        let divisor = max(b.x, 1u);
        if a.y == 0u { return Pair(a.x / divisor, 0u); }
        let spare = countLeadingZeros(divisor);
        return Pair(pair_div_word(pair_shl(Pair(a.x, a.y % divisor), spare), divisor << spare), a.y / divisor);
    }
    // The divisor's top word gives a quotient that is right or one too high.
    let spare = countLeadingZeros(b.y);
    let low = max(pair_div_word(pair_shr(a, 1u), pair_shl(b, spare).y) >> (31u - spare), 1u) - 1u;
    return Pair(low + u32(!pair_lt(pair_sub(a, pair_mul(Pair(low, 0u), b)), b)), 0u);
}

fn pair_signed_div(a: Pair, b: Pair) -> Pair { return pair_negate_if(pair_div(pair_abs(a), pair_abs(b)), i32(a.y ^ b.y) < 0); }

fn pair_rem(a: Pair, b: Pair) -> Pair { return select(pair_sub(a, pair_mul(pair_div(a, b), b)), Pair(), all(b == Pair())); }

fn pair_signed_rem(a: Pair, b: Pair) -> Pair { return pair_negate_if(pair_rem(pair_abs(a), pair_abs(b)), i32(a.y) < 0); }

fn pair_to_float(a: Pair) -> f32 { return f32(a.y) * 4294967296.0 + f32(a.x); }

fn pair_signed_to_float(a: Pair) -> f32 { return select(1.0, -1.0, i32(a.y) < 0) * pair_to_float(pair_abs(a)); }

// For a float that the integer type holds.
fn pair_from_float(a: f32) -> Pair {
    let high = floor(abs(a) / 4294967296.0);
    return pair_negate_if(Pair(u32(abs(a) - high * 4294967296.0), u32(high)), a < 0.0);
}
