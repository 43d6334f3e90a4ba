//! Copying keys out of a table, a group at a time, with the widest vectors that the processor has.
#![expect(unsafe_code, reason = "wider vectors are used only after a test at run time")]

use std::ops::Range;

use crate::bucket::{BUCKET, Prints, matching, matching_in_words};
use crate::table::Table;

/// The slots whose fingerprints fill a cache line.
pub(crate) const GROUP: usize = 64;
/// The most keys that one scan gives.
pub(crate) const TRAY: usize = 256;

type Group = [Prints; GROUP / BUCKET];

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
        Scan { groups: 0..groups, is_sparse: length < table.slots() / 16, vectors }
    }

    /// Puts the next keys on a tray, and gives their number, which is zero only at the end.
    pub fn fill(&mut self, table: &Table, tray: &mut [u64; TRAY]) -> usize {
        let by_bucket = |group: &Group, matching: fn(&Prints, u8) -> u16| {
            group.iter().rev().fold(0, |all, prints| all << BUCKET | u64::from(!matching(prints, 0)))
        };
        match self.vectors.0 {
            Kind::Portable => self.fill_by(table, tray, |group| by_bucket(group, matching_in_words)),
            Kind::Narrow => self.fill_by(table, tray, |group| by_bucket(group, matching)),
            // SAFETY: only `Vectors::available` makes this kind, after testing for the function's features.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => unsafe { self.fill_by_avx2(table, tray) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => unsafe { self.fill_by_avx512(table, tray) },
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,popcnt")]
    fn fill_by_avx2(&mut self, table: &Table, tray: &mut [u64; TRAY]) -> usize {
        use std::arch::x86_64::{__m256i, _mm256_cmpeq_epi8, _mm256_movemask_epi8, _mm256_setzero_si256};
        let empty = |half| u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(half, _mm256_setzero_si256())) as u32);
        self.fill_by(table, tray, |group| {
            let [low, high]: [__m256i; 2] = bytemuck::cast(*group);
            !(empty(high) << 32 | empty(low))
        })
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512bw,bmi1,popcnt")]
    fn fill_by_avx512(&mut self, table: &Table, tray: &mut [u64; TRAY]) -> usize {
        if self.is_sparse
            && let count @ 1.. = crate::heads::fill(table, &mut self.groups, tray)
        {
            return count;
        }
        self.fill_by(table, tray, |group| {
            // SAFETY: the load reads an array of 64 bytes.
            let line = unsafe { std::arch::x86_64::_mm512_loadu_si512(group.as_ptr().cast()) };
            std::arch::x86_64::_mm512_test_epi8_mask(line, line)
        })
    }

    /// `occupied` gives a bit for each slot of a group that holds a key.
    #[inline(always)]
    fn fill_by(&mut self, table: &Table, tray: &mut [u64; TRAY], occupied: impl Fn(&Group) -> u64) -> usize {
        let (mut count, mut taken) = (0, 0);
        let masks = table.prints.as_chunks().0[self.groups.clone()].iter().map(occupied);
        let keys = &table.keys[self.groups.start * GROUP / BUCKET..];
        if self.is_sparse {
            // Slots are listed first, with hardly a branch. Their keys are then fetched side by side.
            for mut mask in masks {
                if count > TRAY - GROUP {
                    break;
                }
                let (room, found) = (&mut tray[count..count + GROUP], mask.count_ones() as usize);
                let mut list = |place: &mut u64| {
                    *place = (taken * GROUP) as u64 + u64::from(mask.trailing_zeros());
                    mask &= mask.wrapping_sub(1);
                };
                room[..2].iter_mut().for_each(&mut list);
                if found > 2 {
                    room[2..found].iter_mut().for_each(list);
                }
                (count, taken) = (count + found, taken + 1);
            }
            tray[..count].iter_mut().for_each(|slot| *slot = keys.as_flattened()[*slot as usize]);
        } else {
            // Each bucket is copied whole, and the next overwrites what was not its keys.
            for (mask, buckets) in masks.zip(keys.as_chunks::<{ GROUP / BUCKET }>().0) {
                if count > TRAY - GROUP {
                    break;
                }
                for (place, bucket) in buckets.iter().enumerate().filter(|_| mask != 0) {
                    tray[count..count + BUCKET].copy_from_slice(bucket);
                    count += ((mask >> (place * BUCKET)) as u16).count_ones() as usize;
                }
                taken += 1;
            }
        }
        self.groups.start += taken;
        count
    }

    /// Shows all the keys that are left to `take`, a trayful at a time.
    #[inline]
    pub fn fold<T>(mut self, table: &Table, mut all: T, mut take: impl FnMut(T, &[u64]) -> T) -> T {
        let mut tray = [0; TRAY];
        while let count @ 1.. = self.fill(table, &mut tray) {
            all = take(all, &tray[..count]);
        }
        all
    }
}
