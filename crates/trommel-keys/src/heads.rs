//! Scanning a sparse table with AVX-512, sixteen buckets at a time. Keys lie at the front of their buckets, so the
//! first four fingerprints of each nearly always tell all.
#![expect(unsafe_code, reason = "vector loads and stores take pointers")]

use std::arch::x86_64::*;
use std::ops::Range;

use crate::bucket::{BUCKET, Prints, filled};
use crate::scan::{GROUP, TRAY};
use crate::table::Table;

const BUCKETS: usize = 16;
const GROUPS: usize = BUCKETS * BUCKET / GROUP;
/// Slots are listed as 32-bit distances from the first.
const MOST_GROUPS: usize = 1 << 20;

/// Puts on a tray the keys of some of the first groups, and moves past those. It may stop short, even with none.
#[target_feature(enable = "avx512bw,bmi1,popcnt")]
pub(crate) fn fill(table: &Table, groups: &mut Range<usize>, tray: &mut [u64; TRAY]) -> usize {
    let buckets = groups.start * GROUP / BUCKET..groups.end.min(groups.start + MOST_GROUPS) * GROUP / BUCKET;
    let (mut slots, mut count) = ([0_u32; 2 * TRAY], 0);
    let mut firsts = _mm512_setr_epi32(0, 64, 128, 192, 16, 80, 144, 208, 32, 96, 160, 224, 48, 112, 176, 240);
    let mut taken = 0;
    for block in table.prints[buckets.clone()].as_chunks::<BUCKETS>().0 {
        let (heads, mut end) = (heads_of(block), count);
        let holding = |slot: u32| _mm512_test_epi32_mask(heads, _mm512_set1_epi32(0xFF << (8 * slot)));
        if holding(2) == 0 {
            for slot in 0..2 {
                let listed = _mm512_maskz_compress_epi32(
                    holding(slot),
                    _mm512_add_epi32(firsts, _mm512_set1_epi32(slot as i32)),
                );
                // SAFETY: the slice has room for the vector.
                unsafe { _mm512_storeu_si512(slots[end..end + BUCKETS].as_mut_ptr().cast(), listed) };
                end += holding(slot).count_ones() as usize;
            }
        } else {
            for (place, prints) in (taken * BUCKETS as u32..).zip(block) {
                slots[end..end + BUCKET].iter_mut().zip(place * BUCKET as u32..).for_each(|(to, slot)| *to = slot);
                end += filled(prints);
            }
        }
        if end > TRAY {
            break;
        }
        (count, taken) = (end, taken + 1);
        firsts = _mm512_add_epi32(firsts, _mm512_set1_epi32((BUCKETS * BUCKET) as i32));
    }
    groups.start += taken as usize * GROUPS;
    let keys = table.keys[buckets].as_flattened();
    tray.iter_mut().zip(&slots[..count]).for_each(|(key, &slot)| *key = keys[slot as usize]);
    count
}

/// The first four fingerprints of each bucket. Word `4 * a + b` is that of bucket `4 * b + a`.
#[target_feature(enable = "avx512bw")]
fn heads_of(block: &[Prints; BUCKETS]) -> __m512i {
    let [a, b, c, d]: [__m512i; GROUPS] = bytemuck::cast(*block);
    _mm512_unpacklo_epi64(_mm512_unpacklo_epi32(a, b), _mm512_unpacklo_epi32(c, d))
}
