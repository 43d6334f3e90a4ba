//! Copying keys out of a table, a group at a time, with the widest vectors that the processor has.
#![cfg_attr(
    target_arch = "x86_64",
    expect(unsafe_code, reason = "wider vectors are used only after a test at run time")
)]

use std::ops::Range;

use crate::bucket::{BUCKET, Fingerprints, matching, matching_in_words};
use crate::table::Table;

/// The slots whose fingerprints fill a cache line.
pub(crate) const GROUP: usize = 64;
/// The most keys that one step of a scan gives. More would spread the cost of a step further, but every iterator holds
/// a buffer of this size.
pub(crate) const BUFFER: usize = 256;
/// With less than a key to a bucket, copying whole buckets would move mostly empty slots, so keys are picked singly.
const SPARSE_SLOTS_PER_KEY: usize = BUCKET;
/// The slots of a sparse group that are listed whether they are there or not. Most groups have no more, so the branch
/// on their number is well predicted.
const ALWAYS_LISTED: usize = 2;

type Group = [Fingerprints; GROUP / BUCKET];

/// The instructions with which fingerprints are scanned. A value proves that this processor has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vectors(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Portable,
    /// SSE2 or NEON.
    Narrow,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Vectors {
    /// Those that this processor has, from the portable ones to the best.
    pub fn available() -> impl DoubleEndedIterator<Item = Vectors> {
        #[cfg(target_arch = "x86_64")]
        let wide = {
            use std::arch::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("bmi1") && has!("popcnt");
            [(Kind::Avx2, avx2), (Kind::Avx512, avx2 && has!("avx512bw"))]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let wide = [];
        let narrow =
            [(Kind::Portable, true), (Kind::Narrow, cfg!(any(target_arch = "x86_64", target_arch = "aarch64")))];
        narrow.into_iter().chain(wide).filter_map(|(kind, is_there)| is_there.then_some(Vectors(kind)))
    }

    /// The last of [`Vectors::available`].
    pub fn best() -> Vectors {
        Vectors::available().next_back().unwrap_or(Vectors(Kind::Portable))
    }

    /// Their usual name.
    pub fn name(self) -> &'static str {
        match self.0 {
            Kind::Portable => "portable",
            Kind::Narrow if cfg!(target_arch = "aarch64") => "NEON",
            Kind::Narrow => "SSE2",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => "AVX-512",
        }
    }
}

/// A walk over some groups of a table.
#[derive(Clone)]
pub(crate) struct Scan {
    pub groups: Range<usize>,
    is_sparse: bool,
    vectors: Vectors,
}

impl Scan {
    /// A walk over all of a table that holds `length` keys.
    pub fn new(table: &Table, length: usize, vectors: Vectors) -> Scan {
        let groups = if length == 0 { 0 } else { table.slots() / GROUP };
        Scan { groups: 0..groups, is_sparse: length < table.slots() / SPARSE_SLOTS_PER_KEY, vectors }
    }

    /// Puts the next keys in a buffer, and gives their number, which is zero only at the end.
    pub fn fill(&mut self, table: &Table, buffer: &mut [u64; BUFFER]) -> usize {
        let by_bucket = |group: &Group, matching: fn(&Fingerprints, u8) -> u16| {
            group.iter().rev().fold(0, |all, fingerprints| all << BUCKET | u64::from(!matching(fingerprints, 0)))
        };
        match self.vectors.0 {
            Kind::Portable => self.fill_by(table, buffer, |group| by_bucket(group, matching_in_words)),
            Kind::Narrow => self.fill_by(table, buffer, |group| by_bucket(group, matching)),
            // SAFETY: only `Vectors::available` makes this kind, after testing for the function's features.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => unsafe { self.fill_by_avx2(table, buffer) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => unsafe { self.fill_by_avx512(table, buffer) },
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,popcnt")]
    fn fill_by_avx2(&mut self, table: &Table, buffer: &mut [u64; BUFFER]) -> usize {
        use std::arch::x86_64::{__m256i, _mm256_cmpeq_epi8, _mm256_movemask_epi8, _mm256_setzero_si256};
        let empty = |half| u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(half, _mm256_setzero_si256())) as u32);
        self.fill_by(table, buffer, |group| {
            let [low, high]: [__m256i; 2] = bytemuck::cast(*group);
            !(empty(high) << 32 | empty(low))
        })
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512bw,bmi1,popcnt")]
    fn fill_by_avx512(&mut self, table: &Table, buffer: &mut [u64; BUFFER]) -> usize {
        if self.is_sparse
            && let count @ 1.. = crate::heads::fill(table, &mut self.groups, buffer)
        {
            return count;
        }
        self.fill_by(table, buffer, |group| {
            // SAFETY: the load reads an array of 64 bytes.
            let line = unsafe { std::arch::x86_64::_mm512_loadu_si512(group.as_ptr().cast()) };
            std::arch::x86_64::_mm512_test_epi8_mask(line, line)
        })
    }

    /// `occupied` gives a bit for each slot of a group that holds a key.
    #[inline(always)]
    fn fill_by(&mut self, table: &Table, buffer: &mut [u64; BUFFER], occupied: impl Fn(&Group) -> u64) -> usize {
        let mut count = 0;
        let mut taken = 0;
        let masks = table.fingerprints.as_chunks().0[self.groups.clone()].iter().map(occupied);
        let keys = &table.keys[self.groups.start * GROUP / BUCKET..];
        if self.is_sparse {
            // Slots are listed first, with hardly a branch. Their keys are then fetched side by side.
            for mut mask in masks {
                if count > BUFFER - GROUP {
                    break;
                }
                let room = &mut buffer[count..count + GROUP];
                let found = mask.count_ones() as usize;
                let mut list = |place: &mut u64| {
                    *place = (taken * GROUP) as u64 + u64::from(mask.trailing_zeros());
                    mask &= mask.wrapping_sub(1);
                };
                for place in &mut room[..ALWAYS_LISTED] {
                    list(place);
                }
                if found > ALWAYS_LISTED {
                    for place in &mut room[ALWAYS_LISTED..found] {
                        list(place);
                    }
                }
                count += found;
                taken += 1;
            }
            for slot in &mut buffer[..count] {
                *slot = keys.as_flattened()[*slot as usize];
            }
        } else {
            // Each bucket is copied whole, and the next overwrites what was not its keys.
            for (mask, buckets) in masks.zip(keys.as_chunks::<{ GROUP / BUCKET }>().0) {
                if count > BUFFER - GROUP {
                    break;
                }
                for (place, bucket) in buckets.iter().enumerate().filter(|_| mask != 0) {
                    buffer[count..count + BUCKET].copy_from_slice(bucket);
                    count += ((mask >> (place * BUCKET)) as u16).count_ones() as usize;
                }
                taken += 1;
            }
        }
        self.groups.start += taken;
        count
    }

    /// Shows all the keys that are left to `take`, a buffer at a time.
    #[inline]
    pub fn fold<T>(mut self, table: &Table, mut all: T, mut take: impl FnMut(T, &[u64]) -> T) -> T {
        let mut buffer = [0; BUFFER];
        while let count @ 1.. = self.fill(table, &mut buffer) {
            all = take(all, &buffer[..count]);
        }
        all
    }
}
