//! The entries of a layer whose keys hash to one part of it. One thread owns it at a time, and it fits that one's cache.
//!
//! An index finds the entry with an equal state, to which a count is added or against which a new entry is ranked. What
//! that cannot settle is left to a *sieve*, which sorts the entries of each key by cost.

use super::rank::Ranking;
use super::{Keeping, TAG_WORDS, tag, tag_words};

/// A shard is fetched whole if it is at most this many times as large as what it is to take.
const WORTH_FETCHING: usize = 8;
const LINE_WORDS: usize = 16;
/// An index is kept this sparse, since each collision is a mispredicted branch.
const PLACES_PER_ENTRY: usize = 4;
/// The fewest places of an index, and the fewest entries that are worth sieving before the layer's end.
const LEAST_PLACES: usize = 64;
const LEAST_SIEVED: usize = 1024;

#[inline]
pub(super) fn hash(words: impl Iterator<Item = u32>) -> u64 {
    words.fold(0, |hash: u64, word| (hash.rotate_left(29) ^ u64::from(word)).wrapping_mul(0x9E37_79B9_7F4A_7C15))
}

#[derive(Default)]
pub(super) struct Shard {
    pub entries: Vec<u32>,
    /// With linear probing: one more than where an entry starts, or zero. If several entries of a state are kept, it has
    /// the cheapest where there is slack, and otherwise the last of them once there are enough.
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
    #[inline(always)]
    fn place_of(&self, state: &[u32]) -> usize {
        let last = self.index.len() - 1;
        // The highest bits of the hash choose the shard.
        let mut place = (hash(state.iter().copied()) >> 28) as usize & last;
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
        self.index = vec![0; (2 * PLACES_PER_ENTRY * starts.len()).next_power_of_two().max(LEAST_PLACES)];
        for start in starts {
            let place = self.place_of(&self.entries[start as usize..][..ranking.row.identity]);
            self.index[place] = start + 1;
        }
    }

    pub fn insert_all(&mut self, ranking: Ranking<'_>, entries: &[u32]) {
        // Reading it all in order brings it into the cache faster than missing most of its lines does.
        if entries.len() * WORTH_FETCHING > self.entries.len() {
            let lines = self.entries.iter().step_by(LINE_WORDS).chain(self.index.iter().step_by(LINE_WORDS));
            std::hint::black_box(lines.fold(0, |any, word| any | word));
        }
        // Where the sizes are constants, an entry is hashed, compared and copied in a few instructions.
        let is_plain = ranking.keeping == Keeping::Best(1) && ranking.has_plain_cost();
        match (ranking.row.identity, ranking.row.length() + TAG_WORDS) {
            (1, 7) if is_plain => self.insert_plain::<1, 7>(ranking, entries),
            (2, 8) if is_plain => self.insert_plain::<2, 8>(ranking, entries),
            (3, 9) if is_plain => self.insert_plain::<3, 9>(ranking, entries),
            (1, 6) => self.insert_each(ranking, entries, (1, 6)),
            (1, 7) => self.insert_each(ranking, entries, (1, 7)),
            (1, 8) => self.insert_each(ranking, entries, (1, 8)),
            (2, 7) => self.insert_each(ranking, entries, (2, 7)),
            (2, 8) => self.insert_each(ranking, entries, (2, 8)),
            sizes => self.insert_each(ranking, entries, sizes),
        }
        if self.unranked > self.sieved.max(LEAST_SIEVED) {
            self.sieve(ranking);
        }
    }

    #[inline(always)]
    fn insert_each(&mut self, ranking: Ranking<'_>, entries: &[u32], (identity, stride): (usize, usize)) {
        let keeps_one = matches!(ranking.keeping, Keeping::Count | Keeping::Best(1));
        let has_slack = ranking.slack.is_finite();
        for entry in entries.chunks_exact(stride) {
            self.make_room(ranking);
            let place = self.place_of(&entry[..identity]);
            let known = self.index[place].checked_sub(1).map(|start| &mut self.entries[start as usize..][..stride]);
            match known {
                Some(known) if ranking.keeping == Keeping::Count => {
                    let sum = tag_words(tag(known) + tag(entry));
                    known[stride - TAG_WORDS..].copy_from_slice(&sum);
                }
                Some(known) if has_slack && ranking.outdoes(known, entry) => {}
                Some(known) if has_slack && ranking.outdoes(entry, known) => known.copy_from_slice(entry),
                Some(known) if has_slack => {
                    if ranking.cost(entry) < ranking.cost(known) {
                        self.index[place] = self.entries.len() as u32 + 1;
                    }
                    self.unranked += 1;
                    self.entries.extend_from_slice(entry);
                }
                Some(known) if ranking.all_up_to_rank_above(known, entry) => {}
                Some(known) if keeps_one && ranking.ranks_above(entry, known) => known.copy_from_slice(entry),
                Some(known) if keeps_one && ranking.ranks_above(known, entry) => {}
                None if keeps_one || has_slack => self.add(place, entry),
                Some(_) | None => {
                    self.unranked += 1;
                    self.entries.extend_from_slice(entry);
                }
            }
        }
    }

    /// The same where only the best entry of a state is kept, and its cost is the exact word after the state.
    fn insert_plain<const IDENTITY: usize, const STRIDE: usize>(&mut self, ranking: Ranking<'_>, entries: &[u32]) {
        for entry in entries.as_chunks::<STRIDE>().0 {
            self.make_room(ranking);
            let place = self.place_of(&entry[..IDENTITY]);
            let Some(start) = self.index[place].checked_sub(1) else {
                self.add(place, entry);
                continue;
            };
            let known: &mut [u32; STRIDE] = self.entries[start as usize..].first_chunk_mut().expect("it is whole");
            // Which is better cannot be predicted.
            let (own, other) = (entry[IDENTITY], known[IDENTITY]);
            let is_better = if own == other { tag(entry) < tag(known) } else { own < other };
            *known = *std::hint::select_unpredictable(is_better, entry, known);
        }
    }

    #[inline(always)]
    fn make_room(&mut self, ranking: Ranking<'_>) {
        if PLACES_PER_ENTRY * self.indexed >= self.index.len() {
            self.reindex(ranking, self.index.iter().filter_map(|start| start.checked_sub(1)).collect());
        }
    }

    #[inline(always)]
    fn add(&mut self, place: usize, entry: &[u32]) {
        self.index[place] = self.entries.len() as u32 + 1;
        self.indexed += 1;
        self.entries.extend_from_slice(entry);
    }

    /// Whether it may have more entries of a state than are wanted.
    pub fn has_unranked(&self) -> bool {
        self.unranked > 0
    }

    /// Drops entries that enough others beat.
    pub fn sieve(&mut self, ranking: Ranking<'_>) {
        let Keeping::Best(wanted) = ranking.keeping else { return };
        let (Ranking { key, resources, .. }, stride) = (ranking, ranking.row.length() + TAG_WORDS);
        let entries = std::mem::take(&mut self.entries);
        let mut order: Vec<_> =
            entries.chunks_exact(stride).map(|it| (hash(it[..key].iter().copied()), ranking.cost(it), it)).collect();
        order.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then_with(|| tag(a.2).cmp(&tag(b.2))));
        let mut lasts = Vec::new();
        let mut kept: Vec<&[u32]> = Vec::new();
        // Keys whose hashes collide cut one another's runs short, and so only keep more.
        for run in order.chunk_by(|a, b| a.0 == b.0 && (key <= 1 || a.2[..key] == b.2[..key])) {
            kept.clear();
            for &(_, _, entry) in run {
                if !ranking.is_beaten(entry, &kept, wanted) {
                    kept.push(entry);
                    let rank = if ranking.slack.is_finite() { 1 } else { wanted };
                    let is_indexed = if resources.is_empty() { kept.len() == rank } else { rank == 1 };
                    lasts.extend(is_indexed.then_some(self.entries.len() as u32));
                    self.entries.extend_from_slice(entry);
                }
            }
        }
        (self.unranked, self.sieved) = (0, self.entries.len() / stride);
        self.reindex(ranking, lasts);
    }
}
