//! A set that no longer changes, laid out for kernels.

use rayon::prelude::*;

use crate::{KeySet, MULTIPLIERS};

/// The keys that share a pilot, on average.
const KEYS_PER_PILOT: usize = 3;
/// The pilots tried for some keys before their seed is given up.
const MOST_TRIES: u32 = 1 << 16;

/// The keys of a set, each at a place that two lookups find with no loop and no branch. That suits vector lanes and
/// shaders, where every lane would wait for the longest probe. It takes about 11 bytes a key.
///
/// A key's hash `h` starts as `key ^ seed`, and becomes `(h ^ (h >> 32)) * m` for each of the [`MULTIPLIERS`].
/// With `scale(word, n)` as `(word * n) >> 32`, its place is
/// `scale(((low word of h) ^ pilot) * SPREAD, places)` in 32-bit words, with the pilot at `scale(high word of h, pilots)`.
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
        (1..=1 << 28).contains(&self.length).then(|| (0..).find_map(|seed| Frozen::with_seed(self, seed)))?
    }
}

impl Frozen {
    /// The odd factor in the place of a key.
    pub const SPREAD: u32 = 0x9E37_79B1;

    /// Finds a pilot for the keys of each, those with the most keys first, while there is most room.
    fn with_seed(set: &KeySet, seed: u64) -> Option<Frozen> {
        let mut hashed: Vec<_> = set.iter().map(|key| (hash(key, seed), key)).collect();
        hashed.par_sort_unstable();
        let (pilots, places) = (hashed.len().div_ceil(KEYS_PER_PILOT), hashed.len() + hashed.len().div_ceil(6));
        let pilot_of = |&(hash, _): &(u64, u64)| scale((hash >> 32) as u32, pilots);
        let mut crews: Vec<_> = hashed.chunk_by(|a, b| pilot_of(a) == pilot_of(b)).collect();
        crews.par_sort_by_key(|crew| std::cmp::Reverse(crew.len()));
        // A spare place holds a key whose own place is elsewhere, so nothing matches it.
        let mut frozen = Frozen { seed, pilots: vec![0; pilots], places: vec![hashed[0].1; places] };
        let (mut taken, mut chosen) = (vec![0_u64; places.div_ceil(64)], Vec::new());
        for crew in crews {
            let pilot = (0..MOST_TRIES).map(|attempt| (hash(attempt.into(), 0) >> 32) as u32).find(|&pilot| {
                chosen.clear();
                crew.iter().map(|&(hash, _)| place_of(hash, pilot, places)).all(|place| {
                    let is_free = taken[place / 64] >> (place % 64) & 1 == 0 && !chosen.contains(&place);
                    chosen.push(place);
                    is_free
                })
            })?;
            frozen.pilots[pilot_of(&crew[0])] = pilot;
            for (&place, &(_, key)) in chosen.iter().zip(crew) {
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
