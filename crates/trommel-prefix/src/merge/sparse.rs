//! A layer while it is made. In each round, all threads lengthen parents into a bucket for each shard, and then each
//! shard takes its buckets.

use rayon::prelude::*;
use trommel_cpu::Error;

use super::rank::Ranking;
use super::shard::{Shard, hash};
use super::{Keeping, Move, TAG_WORDS, tag_words};
use crate::stepper::{BATCH, Block, Rows};

/// The children for each shard, at which its entries about fill a core's cache, and the most shards. With more, writing
/// to all their buckets at once is slow.
const CHILDREN_PER_SHARD: usize = 1 << 14;
const MOST_SHARDS: usize = 256;
/// Sieving a shard with more words than this would take so long that the search could not be stopped in time.
const MOST_SHARD_WORDS: usize = 1 << 24;
/// A layer with fewer entries than this says little of whether dominance pays.
const TELLING_ENTRIES: usize = 500;
/// The words that each thread sieves at a time, in some milliseconds.
const SIEVED_AT_ONCE: usize = 1 << 19;

pub(super) struct Sparse {
    shards: Vec<Shard>,
    /// For each thread, a bucket for each shard.
    buckets: Vec<Vec<Vec<u32>>>,
    /// How many shards have been sieved since the last child came.
    sifted: usize,
    /// The entries that they had then, and that they have now, if dominance is looked for.
    before: usize,
    after: usize,
}

/// The shard of an entry, among a power of two.
///
/// A permutation's go by which of its first items are used. The children of one shard then lie in only a few others.
#[inline(always)]
fn shard_of(ranking: Ranking<'_>, word: impl Fn(usize) -> u32, shards: usize) -> usize {
    let bits = match ranking.row.used {
        Some((place, shift)) => (word(place) >> shift) as usize,
        None => (hash((0..ranking.key).map(word)) >> 56) as usize,
    };
    bits & (shards - 1)
}

/// Visits the children of some entries, a block at a time. It leaves out the positions that count as none.
pub(super) fn for_each_child<'e>(
    next: &Move<'_>,
    lists: impl Iterator<Item = &'e [u32]>,
    mut visit: impl FnMut(&Block, u32, u128),
) -> Result<u64, Error> {
    let (mut stepper, mut block) = (next.stepper(), Block::default());
    let skips = next.keeping == Keeping::Count && next.factors.contains(&0);
    for entries in lists {
        let mut starts = (0..entries.len()).step_by(next.stride()).peekable();
        while starts.peek().is_some() {
            block.clear();
            while let Some(start) = starts.next_if(|_| block.positions.len() < BATCH) {
                let first = block.positions.len();
                block.add_children(next.chain, next.slot, Rows { words: entries, spacing: 1 }, start);
                if skips {
                    block.retain_from(first, |position| next.factors[position as usize] > 0);
                }
            }
            next.lengthen(&mut stepper, entries, &mut block, |block, place, tag| visit(block, place, tag))?;
        }
    }
    Ok(stepper.made)
}

/// Puts the children of some entries into the buckets of their shards.
fn scatter<'e>(
    next: &Move<'_>,
    lists: impl Iterator<Item = &'e [u32]>,
    buckets: &mut [Vec<u32>],
) -> Result<u64, Error> {
    let ranking = Ranking::new(next);
    // Where the length is a constant, a row is copied in a few instructions.
    match ranking.row.length() {
        2 => for_each_child(next, lists, into_buckets::<6>(buckets, ranking)),
        3 => for_each_child(next, lists, into_buckets::<7>(buckets, ranking)),
        4 => for_each_child(next, lists, into_buckets::<8>(buckets, ranking)),
        5 => for_each_child(next, lists, into_buckets::<9>(buckets, ranking)),
        length => for_each_child(next, lists, |block, place, tag| {
            let row = block.row(place);
            let bucket = &mut buckets[shard_of(ranking, row, buckets.len())];
            bucket.extend((0..length).map(row));
            bucket.extend_from_slice(&tag_words(tag));
        }),
    }
}

fn into_buckets<const STRIDE: usize>(buckets: &mut [Vec<u32>], ranking: Ranking<'_>) -> impl FnMut(&Block, u32, u128) {
    move |block, place, tag| {
        let (row, tag) = (block.row(place), tag_words(tag));
        let entry: [u32; STRIDE] =
            std::array::from_fn(|word| word.checked_sub(STRIDE - TAG_WORDS).map_or_else(|| row(word), |it| tag[it]));
        buckets[shard_of(ranking, row, buckets.len())].extend_from_slice(&entry);
    }
}

impl Sparse {
    /// One for about so many children.
    pub fn new(next: &Move<'_>, children: usize) -> Sparse {
        let has_key = Ranking::new(next).key > 0;
        let count = if has_key { (children / CHILDREN_PER_SHARD).clamp(1, MOST_SHARDS).next_power_of_two() } else { 1 };
        Sparse {
            shards: (0..count).map(|_| Shard::default()).collect(),
            buckets: vec![vec![Vec::new(); count]; rayon::current_num_threads()],
            sifted: 0,
            before: 0,
            after: 0,
        }
    }

    pub fn insert(&mut self, next: &Move<'_>, entry: &[u32]) {
        let ranking = Ranking::new(next);
        let shard = shard_of(ranking, |word| entry[word], self.shards.len());
        self.shards[shard].insert_all(ranking, entry);
    }

    /// Takes the children of some lists of entries, and says how many it has made.
    pub fn receive(&mut self, next: &Move<'_>, lists: &[Vec<u32>]) -> Result<u64, Error> {
        let (ranking, threads) = (Ranking::new(next), self.buckets.len());
        let parents_at_once = BATCH.div_ceil(next.chain.items(next.slot) as usize) * 8;
        let parts: Vec<_> = lists.iter().flat_map(|list| list.chunks(parents_at_once * next.stride())).collect();
        let fill = |(thread, buckets): (usize, &mut Vec<Vec<u32>>)| {
            buckets.iter_mut().for_each(Vec::clear);
            let parts = parts.iter().copied().skip(thread).step_by(threads);
            scatter(next, parts, buckets)
        };
        let made = self.buckets.par_iter_mut().enumerate().map(fill).sum();
        self.shards.par_iter_mut().enumerate().for_each(|(place, shard)| {
            self.buckets.iter().for_each(|buckets| shard.insert_all(ranking, &buckets[place]));
        });
        made
    }

    /// Sieves some more shards, once all children have come.
    pub fn sift_some(&mut self, next: &Move<'_>) {
        let ranking = Ranking::new(next);
        let dominates = !ranking.resources.is_empty();
        let count = self.buckets.len() * SIEVED_AT_ONCE.div_ceil(self.shards[self.sifted].entries.len().max(1));
        let end = self.shards.len().min(self.sifted + count);
        let shards = &mut self.shards[self.sifted..end];
        let entries = |shards: &[Shard]| {
            shards.iter().map(|shard| shard.entries.len()).sum::<usize>() / (ranking.row.length() + TAG_WORDS)
        };
        let before = entries(shards);
        shards.par_iter_mut().filter(|shard| dominates || shard.has_unranked()).for_each(|shard| shard.sieve(ranking));
        if dominates {
            (self.before, self.after) = (self.before + before, self.after + entries(shards));
        }
        self.sifted = end;
    }

    /// The share of its entries that the last sieves have dropped, if they looked for dominance among enough.
    pub fn dominated(&self) -> Option<f64> {
        (self.before >= TELLING_ENTRIES).then(|| 1.0 - self.after as f64 / self.before as f64)
    }

    pub fn is_sifted(&self) -> bool {
        self.sifted == self.shards.len()
    }

    /// Whether it might not stay within so many bytes. A list that grows doubles, and a sieve takes as much again.
    pub fn is_too_large(&self, room: usize) -> bool {
        let buckets: usize = self.buckets.iter().flatten().map(|bucket| 4 * bucket.capacity()).sum();
        let shards: usize = self.shards.iter().map(Shard::bytes).sum();
        let largest = self.shards.iter().map(Shard::bytes).max().unwrap_or(0);
        let sieving = 2 * largest * self.buckets.len().min(self.shards.len());
        2 * (buckets + shards) + sieving > room || self.shards.iter().any(|it| it.entries.len() > MOST_SHARD_WORDS)
    }

    pub fn into_lists(self) -> Vec<Vec<u32>> {
        self.shards.into_iter().map(|shard| shard.entries).collect()
    }
}
