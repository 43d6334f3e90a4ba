//! A table of one size: probing it, and placing and removing keys.
//!
//! Invariants: some bucket is not full; a bucket's keys lie at its front; and every bucket from a key's home up to the
//! one that holds it is full.

use crate::bucket::{BUCKET, Fingerprints, filled, matching, prefetch};
use crate::hash::hash;
use crate::pages::Pages;

/// The slots of the smallest table, whose fingerprints fill a page.
pub(crate) const FEWEST_SLOTS: usize = 4096;
/// The eighths of its slots that a table may fill. A fuller one would save memory, and spill into longer probes.
const LOAD_EIGHTHS: usize = 7;
/// The buckets whose keys fill a page.
#[cfg(feature = "gpu")]
pub(crate) const PAGE_BUCKETS: usize = 4096 / size_of::<[u64; BUCKET]>();

/// Where a key belongs, and its fingerprint.
#[derive(Clone, Copy, Default)]
pub(crate) struct Home {
    bucket: usize,
    fingerprint: u8,
}

/// A bucket, and a slot in it.
pub(crate) type Slot = (usize, usize);

#[derive(Clone)]
pub(crate) struct Table {
    /// Both have the same number of buckets, a power of two.
    pub fingerprints: Pages<Fingerprints>,
    pub keys: Pages<[u64; BUCKET]>,
    pub seed: u64,
    /// What leaves the digits of a hash that number a bucket.
    shift: u32,
    /// For each page of keys, whether it has changed since a device last saw it.
    #[cfg(feature = "gpu")]
    pub changed: Vec<bool>,
}

impl Table {
    /// The smallest table for this many keys.
    pub fn holding(keys: usize, seed: u64) -> Table {
        let slots = keys.div_ceil(LOAD_EIGHTHS).checked_mul(8).and_then(usize::checked_next_power_of_two);
        let buckets = slots.expect("the capacity overflows").max(FEWEST_SLOTS) / BUCKET;
        Table {
            fingerprints: Pages::zeroed(buckets),
            keys: Pages::zeroed(buckets),
            seed,
            shift: 64 - buckets.ilog2(),
            #[cfg(feature = "gpu")]
            changed: vec![true; buckets / PAGE_BUCKETS],
        }
    }

    pub fn slots(&self) -> usize {
        self.fingerprints.len() * BUCKET
    }

    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.fingerprints.len() * (BUCKET / 8 * LOAD_EIGHTHS)
    }

    #[inline(always)]
    pub fn home(&self, key: u64) -> Home {
        let hash = hash(key, self.seed);
        // The fingerprint comes from bits below those of the bucket. It is never 0, which marks an empty slot.
        Home { bucket: (hash >> self.shift) as usize, fingerprint: ((hash >> 24) as u8).max(1) }
    }

    #[inline(always)]
    fn after(&self, bucket: usize) -> usize {
        (bucket + 1) & (self.fingerprints.len() - 1)
    }

    /// The bucket with this number, modulo their count.
    #[inline(always)]
    #[expect(unsafe_code, reason = "two bounds checks would take a fifth of a probe's time")]
    fn bucket(&self, number: usize) -> (&Fingerprints, &[u64; BUCKET]) {
        let number = number & (self.fingerprints.len() - 1);
        // SAFETY: both have the same length, which is not zero.
        unsafe { (self.fingerprints.get_unchecked(number), self.keys.get_unchecked(number)) }
    }

    /// The slot that holds a key, or else the one that would.
    #[inline(always)]
    pub fn find(&self, key: u64, Home { mut bucket, fingerprint }: Home) -> Result<Slot, Slot> {
        loop {
            let (fingerprints, keys) = self.bucket(bucket);
            let mut candidates = matching(fingerprints, fingerprint);
            while candidates != 0 {
                let slot = candidates.trailing_zeros() as usize;
                if keys[slot] == key {
                    return Ok((bucket, slot));
                }
                candidates &= candidates - 1;
            }
            if fingerprints[BUCKET - 1] == 0 {
                return Err((bucket, filled(fingerprints) % BUCKET));
            }
            bucket = self.after(bucket);
        }
    }

    #[inline(always)]
    pub fn prefetch_fingerprints(&self, home: Home) {
        prefetch(self.bucket(home.bucket).0);
    }

    /// Asks for the key that a probe will read first, or for the slot that it will fill if it `inserts`.
    #[inline(always)]
    pub fn prefetch_key(&self, Home { bucket, fingerprint }: Home, inserts: bool) {
        let fingerprints = self.bucket(bucket).0;
        let slots = matching(fingerprints, fingerprint) | if inserts { matching(fingerprints, 0) } else { 0 };
        // A full bucket may have spilt.
        prefetch(self.bucket(bucket + usize::from(fingerprints[BUCKET - 1] != 0)).0);
        // Without a branch: a probe that reads no key asks for the table's first.
        let wanted = std::hint::select_unpredictable(slots == 0, 0, bucket);
        prefetch(&self.bucket(wanted).1[slots.trailing_zeros() as usize % BUCKET]);
    }

    #[inline(always)]
    fn write(&mut self, (bucket, slot): Slot, key: u64, fingerprint: u8) {
        self.fingerprints[bucket][slot] = fingerprint;
        self.keys[bucket][slot] = key;
        #[cfg(feature = "gpu")]
        {
            self.changed[bucket / PAGE_BUCKETS] = true;
        }
    }

    /// Adds a key unless it is there, and says whether it did. The table must have room.
    #[inline(always)]
    pub fn insert(&mut self, key: u64, home: Home) -> bool {
        let Err(free) = self.find(key, home) else { return false };
        self.write(free, key, home.fingerprint);
        true
    }

    /// Empties a slot by backward-shift deletion: a key that has spilt past the bucket fills the gap, and leaves a gap
    /// of its own. Where there is none, the bucket's last key fills it.
    pub fn remove(&mut self, mut gap: Slot) {
        loop {
            let last = (gap.0, filled(&self.fingerprints[gap.0]) - 1);
            let spilt = if last.1 == BUCKET - 1 { self.spilt_past(gap.0) } else { None };
            let (bucket, slot) = spilt.unwrap_or(last);
            self.write(gap, self.keys[bucket][slot], self.fingerprints[bucket][slot]);
            match spilt {
                Some(vacated) => gap = vacated,
                None => return self.write(last, 0, 0),
            }
        }
    }

    /// A key that lies after a full bucket but belongs in or before it.
    fn spilt_past(&self, full: usize) -> Option<Slot> {
        let mut bucket = full;
        for distance in 1.. {
            bucket = self.after(bucket);
            let keys = &self.keys[bucket][..filled(&self.fingerprints[bucket])];
            let from_home = |&key: &u64| bucket.wrapping_sub(self.home(key).bucket) & (self.fingerprints.len() - 1);
            match keys.iter().position(|key| from_home(key) >= distance) {
                None if keys.len() == BUCKET => {}
                found => return found.map(|slot| (bucket, slot)),
            }
        }
        None
    }

    pub fn clear(&mut self) {
        self.fingerprints.fill([0; BUCKET]);
        #[cfg(feature = "gpu")]
        self.changed.fill(true);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The buckets that a probe visits on average, at the greatest load.
    fn mean_probe(key: impl Fn(u64) -> u64, seed: u64) -> f64 {
        let mut table = Table::holding(14_000, seed);
        let keys: Vec<_> = (0..table.capacity() as u64).map(key).collect();
        for &key in &keys {
            assert!(table.insert(key, table.home(key)));
        }
        let visits =
            |&key: &u64| table.find(key, table.home(key)).unwrap().0.wrapping_sub(table.home(key).bucket) % 1024;
        1.0 + keys.iter().map(visits).sum::<usize>() as f64 / keys.len() as f64
    }

    #[test]
    fn regular_keys_spread_like_random_ones() {
        // Random keys visit 1.13 buckets.
        for shift in 0..=50 {
            for shared in [0, u64::MAX, 0xDEAD_BEEF_0BAD_F00D] {
                assert!(mean_probe(|n| n << shift ^ shared, shift) < 1.3, "shifted by {shift}");
            }
        }
        for stride in [3, 1000, 46_368, 1_000_000_007, 0x1_0000_0001, 12_586_269_025] {
            assert!(mean_probe(|n| n * stride, 0) < 1.3, "a stride of {stride}");
        }
    }

    #[test]
    fn keys_that_spill_round_the_end_are_pulled_back() {
        let mut table = Table::holding(0, 7);
        let crowd = (0..).filter(|&key| matches!(table.home(key).bucket, 254.. | 0));
        let mut keys: Vec<_> = crowd.take(150).collect();
        for &key in &keys {
            assert!(table.insert(key, table.home(key)));
        }
        fastrand::Rng::with_seed(2).shuffle(&mut keys);
        while let Some(key) = keys.pop() {
            table.remove(table.find(key, table.home(key)).unwrap());
            assert!(table.find(key, table.home(key)).is_err());
            assert!(keys.iter().all(|&key| table.find(key, table.home(key)).is_ok()));
        }
        assert!(table.fingerprints.iter().all(|fingerprints| filled(fingerprints) == 0));
    }
}
