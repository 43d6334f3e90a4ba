//! A set that cannot change, laid out for kernels.
//!
//! It is a perfect hash in the manner of PTHash. The keys are dealt into small buckets, and each bucket gets a *pilot*:
//! a number that, mixed into the hash, sends all its keys to free places.

use rayon::prelude::*;

use crate::{KeySet, MULTIPLIERS};

/// The keys that share a pilot, on average. More would save memory, but a pilot that suits them all takes longer to
/// find.
const KEYS_PER_PILOT: usize = 3;
/// The keys for each spare place. Spare places cost memory, and let the last buckets find room in a few tries.
const KEYS_PER_SPARE_PLACE: usize = 6;
/// The pilots tried for a bucket before the seed is given up. No pilot parts two keys whose low words of hash are
/// equal.
const MOST_TRIES: u32 = 1 << 16;
/// A place is found in 32-bit arithmetic, which must leave it enough bits to spread the keys evenly.
const MOST_KEYS: usize = 1 << 28;

/// The keys of a set, each at a place that two lookups find with no loop and no branch. That suits vector lanes and
/// shaders, where every lane would wait for the longest probe. It takes about 11 bytes a key.
///
/// A key's hash `h` starts as `key ^ seed`, and becomes `(h ^ (h >> 32)) * m` for each of the [`MULTIPLIERS`].
/// With `scale(word, n)` as `(word * n) >> 32`, its place is
/// `scale(((low word of h) ^ pilot) * SPREAD, places)` in 32-bit words, with the pilot at
/// `scale(high word of h, pilots)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frozen {
    seed: u64,
    pilots: Vec<u32>,
    places: Vec<u64>,
}

/// Unlike a table's hash, it needs no product of 128 bits, which kernels lack.
fn hash(key: u64, seed: u64) -> u64 {
    MULTIPLIERS.into_iter().fold(key ^ seed, |mixed, factor| (mixed ^ mixed >> 32).wrapping_mul(factor))
}

fn scale(word: u32, length: usize) -> usize {
    ((u64::from(word) * length as u64) >> 32) as usize
}

fn place_of(hash: u64, pilot: u32, places: usize) -> usize {
    scale((hash as u32 ^ pilot).wrapping_mul(Frozen::SPREAD), places)
}

impl KeySet {
    /// Its frozen form, which depends only on the keys. There is none without keys, or with more than 2^28.
    pub fn freeze(&self) -> Option<Frozen> {
        if !(1..=MOST_KEYS).contains(&self.length) {
            return None;
        }
        (0..).find_map(|seed| Frozen::with_seed(self, seed))
    }
}

impl Frozen {
    /// The odd factor in the place of a key.
    pub const SPREAD: u32 = 0x9E37_79B1;

    /// Finds a pilot for each bucket, those with the most keys first, while there is most room.
    fn with_seed(set: &KeySet, seed: u64) -> Option<Frozen> {
        let mut hashed: Vec<_> = set.iter().map(|key| (hash(key, seed), key)).collect();
        hashed.par_sort_unstable();
        let pilots = hashed.len().div_ceil(KEYS_PER_PILOT);
        let places = hashed.len() + hashed.len().div_ceil(KEYS_PER_SPARE_PLACE);
        let pilot_of = |&(hash, _): &(u64, u64)| scale((hash >> 32) as u32, pilots);
        let mut buckets: Vec<_> = hashed.chunk_by(|a, b| pilot_of(a) == pilot_of(b)).collect();
        buckets.par_sort_by_key(|bucket| std::cmp::Reverse(bucket.len()));
        // A spare place holds a key whose own place is elsewhere, so nothing matches it.
        let mut frozen = Frozen { seed, pilots: vec![0; pilots], places: vec![hashed[0].1; places] };
        let mut taken = vec![0_u64; places.div_ceil(64)];
        let mut chosen = Vec::new();
        for bucket in buckets {
            let pilot = (0..MOST_TRIES).map(|attempt| (hash(attempt.into(), 0) >> 32) as u32).find(|&pilot| {
                chosen.clear();
                bucket.iter().map(|&(hash, _)| place_of(hash, pilot, places)).all(|place| {
                    let is_free = taken[place / 64] >> (place % 64) & 1 == 0 && !chosen.contains(&place);
                    chosen.push(place);
                    is_free
                })
            })?;
            frozen.pilots[pilot_of(&bucket[0])] = pilot;
            for (&place, &(_, key)) in chosen.iter().zip(bucket) {
                taken[place / 64] |= 1 << (place % 64);
                frozen.places[place] = key;
            }
        }
        Some(frozen)
    }

    /// The seed of its hash.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The table that is read first.
    pub fn pilots(&self) -> &[u32] {
        &self.pilots
    }

    /// The table that is read second. A key is in the set if its place holds it.
    pub fn places(&self) -> &[u64] {
        &self.places
    }

    /// Whether it holds a key.
    pub fn contains(&self, key: u64) -> bool {
        let hash = hash(key, self.seed);
        let pilot = self.pilots[scale((hash >> 32) as u32, self.pilots.len())];
        self.places[place_of(hash, pilot, self.places.len())] == key
    }
}
