//! The hash of a key.

/// Odd numbers whose bits have no pattern.
pub const MULTIPLIERS: [u64; 2] = [0x9E37_79B9_7F4A_7C15, 0xD6E8_FEB8_6659_FD93];

/// One multiplication would leave keys at some strides in clumps.
#[inline(always)]
pub(crate) fn hash(key: u64, seed: u64) -> u64 {
    let product = u128::from(key ^ seed) * u128::from(MULTIPLIERS[0]);
    (product as u64 ^ (product >> 64) as u64).wrapping_mul(MULTIPLIERS[1])
}

/// Sets that shared a seed would pile up in one corner when one was filled in the order of the other.
pub(crate) fn fresh_seed() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
}
