//! Comparing the fingerprints of one bucket, with the vectors that every processor of its kind has.
#![cfg_attr(
    any(target_arch = "x86_64", target_arch = "aarch64"),
    expect(unsafe_code, reason = "intrinsics are unsafe to call outside a function with target features")
)]

/// The slots of a bucket.
pub(crate) const BUCKET: usize = 16;

/// The fingerprints of a bucket.
pub(crate) type Fingerprints = [u8; BUCKET];

/// A bit for each slot that holds `fingerprint`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn matching(fingerprints: &Fingerprints, fingerprint: u8) -> u16 {
    use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_movemask_epi8, _mm_set1_epi8};
    // SAFETY: SSE2 is part of x86-64.
    unsafe { _mm_movemask_epi8(_mm_cmpeq_epi8(bytemuck::cast(*fingerprints), _mm_set1_epi8(fingerprint as i8))) as u16 }
}

/// A bit for each slot that holds `fingerprint`.
#[cfg(target_arch = "aarch64")]
#[inline(always)]
pub(crate) fn matching(fingerprints: &Fingerprints, fingerprint: u8) -> u16 {
    use std::arch::aarch64::{vaddv_u8, vandq_u8, vceqq_u8, vdupq_n_u8, vget_high_u8, vget_low_u8, vld1q_u8};
    const BITS: Fingerprints = [1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128];
    // SAFETY: NEON is part of AArch64, and both loads read an array of 16 bytes.
    unsafe {
        let bits =
            vandq_u8(vceqq_u8(vld1q_u8(fingerprints.as_ptr()), vdupq_n_u8(fingerprint)), vld1q_u8(BITS.as_ptr()));
        u16::from_le_bytes([vaddv_u8(vget_low_u8(bits)), vaddv_u8(vget_high_u8(bits))])
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) use matching_in_words as matching;

/// [`matching`] in ordinary registers.
#[inline(always)]
pub(crate) fn matching_in_words(fingerprints: &Fingerprints, fingerprint: u8) -> u16 {
    const LOW_SEVEN: u64 = u64::from_ne_bytes([0x7F; 8]);
    let half = |bytes: [u8; 8]| {
        // SWAR: adding 0x7F to the low bits of a byte carries into its top bit, unless they are all zero.
        let difference = u64::from_le_bytes(bytes) ^ u64::from_ne_bytes([fingerprint; 8]);
        let tops = !(((difference & LOW_SEVEN) + LOW_SEVEN) | difference | LOW_SEVEN);
        // The product lines the top bits of all eight bytes up in the last.
        ((tops >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
    };
    u16::from_le_bytes(bytemuck::cast::<_, [[u8; 8]; 2]>(*fingerprints).map(half))
}

/// The keys in a bucket, which lie at its front.
#[inline(always)]
pub(crate) fn filled(fingerprints: &Fingerprints) -> usize {
    matching(fingerprints, 0).trailing_zeros() as usize
}

/// Asks for a cache line.
#[inline(always)]
pub(crate) fn prefetch<T>(item: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch changes nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(std::ptr::from_ref(item).cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch changes nothing.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) item, options(nostack, readonly, preserves_flags));
    }
    // Other processors make no use of it.
    let _ = item;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vectors_and_words_match_like_a_loop() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let mut byte = |_| *random.choice(&[0, 1, 2, 0x7F, 0x80, 0x81, 0xFF]).unwrap();
            let (fingerprint, fingerprints): (_, Fingerprints) = (byte(0), std::array::from_fn(byte));
            let expected = (0..BUCKET).map(|slot| u16::from(fingerprints[slot] == fingerprint) << slot).sum();
            assert_eq!(
                [matching(&fingerprints, fingerprint), matching_in_words(&fingerprints, fingerprint)],
                [expected; 2]
            );
        }
    }
}
