//! The entries of a layer whose keys hash to one part of it. One thread owns it at a time, and it fits that one's cache.
//!
//! An index finds the entry with an equal state, to which a count is added or against which a new entry is ranked. What
//! that cannot settle is left to a *sieve*, which sorts the entries of each key by cost.

use super::rank::Ranking;
use super::{Keeping, TAG_WORDS, tag, tag_words};

/// The fewest places of an index, and the fewest entries that are worth sieving before the layer's end.
const LEAST_PLACES: usize = 64;
const LEAST_SIEVED: usize = 1024;
/// An entry is compared with twice as many as must beat it, and so many more: the last that were kept. In the order of
/// cost, those have the best resources.
const MORE_RIVALS: usize = 30;
/// The comparisons that one sieve may make, which take some tenths of a second.
const MOST_COMPARISONS: usize = 1 << 26;

#[inline]
pub(super) fn hash(words: &[u32]) -> u64 {
    words
        .iter()
        .fold(0, |hash: u64, &word| (hash.rotate_left(29) ^ u64::from(word)).wrapping_mul(0x9E37_79B9_7F4A_7C15))
}

#[derive(Default)]
pub(super) struct Shard {
    pub entries: Vec<u32>,
    /// With linear probing: one more than where an entry starts, or zero. If several entries of a state are kept, it has
    /// the last of them, and only once there are enough.
    index: Vec<u32>,
    indexed: usize,
    /// The entries that it has taken without ranking them since it was last sieved, and those that it had then.
    unranked: usize,
    sieved: usize,
}

impl Shard {
    pub fn bytes(&self) -> usize {
        4 * (self.entries.capacity() + self.index.len())
    }

    /// The place of the index that has an entry with the same state, or else is free.
    #[inline]
    fn place_of(&self, state: &[u32]) -> usize {
        let last = self.index.len() - 1;
        // The highest bits of the hash choose the shard.
        let mut place = (hash(state) >> 28) as usize & last;
        while let Some(start) = self.index[place].checked_sub(1)
            && !self.entries[start as usize..][..state.len()].iter().zip(state).all(|(a, b)| a == b)
        {
            place = (place + 1) & last;
        }
        place
    }

    /// Makes a new index, of the entries that start here.
    fn reindex(&mut self, ranking: Ranking<'_>, starts: Vec<u32>) {
        self.indexed = starts.len();
        self.index = vec![0; (4 * starts.len()).next_power_of_two().max(LEAST_PLACES)];
        for start in starts {
            let place = self.place_of(&self.entries[start as usize..][..ranking.row.identity]);
            self.index[place] = start + 1;
        }
    }

    pub fn insert_all(&mut self, ranking: Ranking<'_>, entries: &[u32]) {
        let stride = ranking.row.length() + TAG_WORDS;
        let keeps_one = matches!(ranking.keeping, Keeping::Count | Keeping::Best(1));
        for entry in entries.chunks_exact(stride) {
            if 2 * self.indexed >= self.index.len() {
                self.reindex(ranking, self.index.iter().filter_map(|start| start.checked_sub(1)).collect());
            }
            let place = self.place_of(&entry[..ranking.row.identity]);
            let known = self.index[place].checked_sub(1).map(|start| &mut self.entries[start as usize..][..stride]);
            match known {
                Some(known) if ranking.keeping == Keeping::Count => {
                    let sum = tag_words(tag(known) + tag(entry));
                    known[stride - TAG_WORDS..].copy_from_slice(&sum);
                }
                Some(known) if keeps_one && ranking.ranks_above(known, entry) => {}
                Some(known) if keeps_one && ranking.ranks_above(entry, known) => known.copy_from_slice(entry),
                Some(known) if ranking.all_up_to_rank_above(known, entry) => {}
                None if keeps_one => {
                    self.index[place] = self.entries.len() as u32 + 1;
                    self.indexed += 1;
                    self.entries.extend_from_slice(entry);
                }
                Some(_) | None => {
                    self.unranked += 1;
                    self.entries.extend_from_slice(entry);
                }
            }
        }
        if self.unranked > self.sieved.max(LEAST_SIEVED) {
            self.sieve(ranking);
        }
    }

    /// Whether it may have more entries of a state than are wanted.
    pub fn has_unranked(&self) -> bool {
        self.unranked > 0
    }

    /// Drops entries that enough others beat.
    pub fn sieve(&mut self, ranking: Ranking<'_>) {
        let Keeping::Best(wanted) = ranking.keeping else { return };
        let (row, stride) = (ranking.row, ranking.row.length() + TAG_WORDS);
        let entries = std::mem::take(&mut self.entries);
        let mut order: Vec<_> =
            entries.chunks_exact(stride).map(|it| (hash(&it[..row.key]), ranking.cost(it), it)).collect();
        order.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then_with(|| tag(a.2).cmp(&tag(b.2))));
        let rivals = wanted.saturating_mul(2).saturating_add(MORE_RIVALS).min(MOST_COMPARISONS / order.len().max(1));
        let mut lasts = Vec::new();
        let mut kept: Vec<&[u32]> = Vec::new();
        // Keys whose hashes collide cut one another's runs short, and so only keep more.
        for run in order.chunk_by(|a, b| a.0 == b.0 && (row.key <= 1 || a.2[..row.key] == b.2[..row.key])) {
            kept.clear();
            for &(_, _, entry) in run {
                let is_beaten = kept.get(wanted - 1).is_some_and(|last| {
                    let mut betters = kept.iter().rev().take(rivals).filter(|rival| ranking.beats(rival, entry));
                    row.resources.is_empty() && ranking.all_up_to_rank_above(last, entry)
                        || betters.nth(wanted - 1).is_some()
                });
                if !is_beaten {
                    kept.push(entry);
                    let is_indexed = if row.resources.is_empty() { kept.len() == wanted } else { wanted == 1 };
                    lasts.extend(is_indexed.then_some(self.entries.len() as u32));
                    self.entries.extend_from_slice(entry);
                }
            }
        }
        (self.unranked, self.sieved) = (0, self.entries.len() / stride);
        self.reindex(ranking, lasts);
    }
}
