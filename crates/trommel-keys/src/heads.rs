//! Scanning a sparse table with AVX-512, sixteen buckets at a time. Keys lie at the front of their buckets, so the
//! first four fingerprints of each nearly always tell all.
#![expect(unsafe_code, reason = "vector loads and stores take pointers")]

use std::arch::x86_64::*;
use std::ops::Range;

use crate::bucket::{BUCKET, Fingerprints, filled};
use crate::scan::{BUFFER, GROUP};
use crate::table::Table;

const BUCKETS: usize = 16;
const GROUPS: usize = BUCKETS * BUCKET / GROUP;
/// Slots are listed as 32-bit distances from the first.
const MOST_GROUPS: usize = 1 << 20;

/// Puts in a buffer the keys of some of the first groups, and moves past those. It may stop short, even with none.
#[target_feature(enable = "avx512bw,bmi1,popcnt")]
pub(crate) fn fill(table: &Table, groups: &mut Range<usize>, buffer: &mut [u64; BUFFER]) -> usize {
    let buckets = groups.start * GROUP / BUCKET..groups.end.min(groups.start + MOST_GROUPS) * GROUP / BUCKET;
    let mut slots = [0_u32; 2 * BUFFER];
    let mut count = 0;
    // The first slot of each bucket, in the order in which `heads_of` leaves them.
    let mut firsts = _mm512_setr_epi32(0, 64, 128, 192, 16, 80, 144, 208, 32, 96, 160, 224, 48, 112, 176, 240);
    let mut taken = 0;
    for block in table.fingerprints[buckets.clone()].as_chunks::<BUCKETS>().0 {
        let heads = heads_of(block);
        let mut end = count;
        let holding = |slot: u32| _mm512_test_epi32_mask(heads, _mm512_set1_epi32(0xFF << (8 * slot)));
        // If no bucket has a third key, the slots are listed by compressing. Otherwise each bucket is taken alone.
        if holding(2) == 0 {
            for slot in 0..2 {
                let numbers = _mm512_add_epi32(firsts, _mm512_set1_epi32(slot as i32));
                let listed = _mm512_maskz_compress_epi32(holding(slot), numbers);
                // SAFETY: the slice has room for the vector.
                unsafe { _mm512_storeu_si512(slots[end..end + BUCKETS].as_mut_ptr().cast(), listed) };
                end += holding(slot).count_ones() as usize;
            }
        } else {
            for (place, fingerprints) in (taken * BUCKETS as u32..).zip(block) {
                for (to, slot) in slots[end..end + BUCKET].iter_mut().zip(place * BUCKET as u32..) {
                    *to = slot;
                }
                end += filled(fingerprints);
            }
        }
        if end > BUFFER {
            break;
        }
        count = end;
        taken += 1;
        firsts = _mm512_add_epi32(firsts, _mm512_set1_epi32((BUCKETS * BUCKET) as i32));
    }
    groups.start += taken as usize * GROUPS;
    let keys = table.keys[buckets].as_flattened();
    for (key, &slot) in buffer.iter_mut().zip(&slots[..count]) {
        *key = keys[slot as usize];
    }
    count
}

/// The first four fingerprints of each bucket. Word `4 * a + b` is that of bucket `4 * b + a`.
#[target_feature(enable = "avx512bw")]
fn heads_of(block: &[Fingerprints; BUCKETS]) -> __m512i {
    let [a, b, c, d]: [__m512i; GROUPS] = bytemuck::cast(*block);
    _mm512_unpacklo_epi64(_mm512_unpacklo_epi32(a, b), _mm512_unpacklo_epi32(c, d))
}
