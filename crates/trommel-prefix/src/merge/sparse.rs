//! A layer while it is made. In each round, all threads lengthen parents into a bucket for each shard, and then each
//! shard takes its buckets.

use rayon::prelude::*;
use trommel_cpu::Error;

use super::rank::Ranking;
use super::shard::{Shard, hash};
use super::{Move, TAG_WORDS, tag_words};
use crate::stepper::{BATCH, Block, Rows};

/// The children for each shard, at which its entries about fill a core's cache, and the most shards. With more, writing
/// to all their buckets at once is slow.
const CHILDREN_PER_SHARD: usize = 1 << 14;
const MOST_SHARDS: usize = 256;
/// Sieving a shard with more words than this would take so long that the search could not be stopped in time.
const MOST_SHARD_WORDS: usize = 1 << 24;
/// Dominance is looked for in all shards if it drops this share of the first.
const WORTHWHILE_DROP: f64 = 0.03;
/// The words that each thread sieves at a time, in some milliseconds.
const SIEVED_AT_ONCE: usize = 1 << 19;

pub(super) struct Sparse {
    shards: Vec<Shard>,
    /// For each thread, a bucket for each shard.
    buckets: Vec<Vec<Vec<u32>>>,
    /// How many shards have been sieved since the last child came, and whether dominance pays.
    sifted: usize,
    dominates: bool,
}

/// The shard of an entry with this key, among a power of two.
#[inline]
fn shard_of(key_hash: u64, shards: usize) -> usize {
    (key_hash >> 56) as usize & (shards - 1)
}

/// Visits the children of some entries, a block at a time. It leaves out the positions that count as none.
pub(super) fn for_each_child<'e>(
    next: &Move<'_>,
    lists: impl Iterator<Item = &'e [u32]>,
    mut visit: impl FnMut(&Block, u32, u128),
) -> Result<u64, Error> {
    let (mut stepper, mut block) = (next.stepper(), Block::default());
    let skips = next.keeping == super::Keeping::Count && next.factors.contains(&0);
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
            next.lengthen(&mut stepper, entries, &mut block, &mut visit)?;
        }
    }
    Ok(stepper.made)
}

impl Sparse {
    /// One for about so many children.
    pub fn new(next: &Move<'_>, children: usize) -> Sparse {
        let has_key = next.chain.rows[next.slot + 1].key > 0;
        let count = if has_key { (children / CHILDREN_PER_SHARD).clamp(1, MOST_SHARDS).next_power_of_two() } else { 1 };
        Sparse {
            shards: (0..count).map(|_| Shard::default()).collect(),
            buckets: vec![vec![Vec::new(); count]; rayon::current_num_threads()],
            sifted: 0,
            dominates: !next.chain.rows[next.slot + 1].resources.is_empty(),
        }
    }

    pub fn insert(&mut self, next: &Move<'_>, entry: &[u32]) {
        let ranking = Ranking::new(next);
        let shard = shard_of(hash(&entry[..ranking.row.key]), self.shards.len());
        self.shards[shard].insert_all(ranking, entry);
    }

    /// Takes the children of some lists of entries, and says how many it has made.
    pub fn receive(&mut self, next: &Move<'_>, lists: &[Vec<u32>]) -> Result<u64, Error> {
        let (ranking, threads) = (Ranking::new(next), self.buckets.len());
        let (key, length) = (ranking.row.key, ranking.row.length());
        let parents_at_once = BATCH.div_ceil(next.chain.items(next.slot) as usize) * 8;
        let parts: Vec<_> = lists.iter().flat_map(|list| list.chunks(parents_at_once * next.stride())).collect();
        let fill = |(thread, buckets): (usize, &mut Vec<Vec<u32>>)| {
            buckets.iter_mut().for_each(Vec::clear);
            let mut entry = vec![0; length + TAG_WORDS];
            for_each_child(next, parts.iter().copied().skip(thread).step_by(threads), |block, place, tag| {
                let (own, row) = (&mut entry[..length], block.row(place));
                own.iter_mut().enumerate().for_each(|(place, word)| *word = row(place));
                entry[length..].copy_from_slice(&tag_words(tag));
                let shard = shard_of(hash(&entry[..key]), buckets.len());
                buckets[shard].extend_from_slice(&entry);
            })
        };
        let made = self.buckets.par_iter_mut().enumerate().map(fill).sum();
        self.shards.par_iter_mut().enumerate().for_each(|(place, shard)| {
            self.buckets.iter().for_each(|buckets| shard.insert_all(ranking, &buckets[place]));
        });
        made
    }

    /// Sieves some more shards, once all children have come.
    pub fn sift_some(&mut self, next: &Move<'_>) {
        let (ranking, dominates) = (Ranking::new(next), self.dominates);
        let words = self.shards[self.sifted].entries.len();
        let count = if self.sifted == 0 { 1 } else { self.buckets.len() * SIEVED_AT_ONCE.div_ceil(words.max(1)) };
        let end = self.shards.len().min(self.sifted + count);
        let shards = self.shards[self.sifted..end].par_iter_mut();
        shards.filter(|shard| dominates || shard.has_unranked()).for_each(|shard| shard.sieve(ranking));
        if self.sifted == 0 {
            self.dominates &= (self.shards[0].entries.len() as f64) < (1.0 - WORTHWHILE_DROP) * words as f64;
        }
        self.sifted = end;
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
