//! A layer of counts as a plain table, indexed by a key of one word. It is bound by memory, so one thread works on it.

use std::ops::Range;

use trommel_cpu::Error;

use super::sparse::for_each_child;
use super::{Move, tag_words};
use crate::chain::Row;
use crate::stepper::{BATCH, Block};

/// How many times faster a child goes from one table to the next than from one sparse layer to another.
pub(super) const SPEED: usize = 8;
pub(super) const WEIGHT: f64 = 1.0 / SPEED as f64;

pub(super) struct Dense {
    counts: Vec<u128>,
    /// The keys outside this have no count.
    first: u32,
    end: u32,
}

impl Dense {
    /// The size of a table for some rows, if that is better than shards for so many children, and two such fit.
    pub fn keys(row: &Row, children: usize, memory: usize) -> Option<usize> {
        let keys = usize::try_from(row.keys).ok().filter(|_| row.key == 1 && row.identity == 1)?;
        (keys <= SPEED.saturating_mul(children) && keys < u32::MAX as usize && keys <= memory / (4 * size_of::<u128>()))
            .then_some(keys)
    }

    /// An empty one, which uses some zeros if they are enough.
    pub fn new(keys: usize, zeros: Vec<u128>) -> Dense {
        Dense { counts: if zeros.len() >= keys { zeros } else { vec![0; keys] }, first: u32::MAX, end: 0 }
    }

    /// Its table, once all has been taken out.
    pub fn into_zeros(self) -> Vec<u128> {
        self.counts
    }

    pub fn length(&self) -> usize {
        self.end.saturating_sub(self.first) as usize
    }

    pub fn is_empty(&self) -> bool {
        self.length() == 0
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.counts[..])
    }

    #[inline]
    pub fn add(&mut self, key: u32, count: u128) {
        self.counts[key as usize] += count;
        (self.first, self.end) = (self.first.min(key), self.end.max(key + 1));
    }

    fn next_keys(&mut self, count: usize) -> Range<usize> {
        let keys = self.first as usize..self.first as usize + count.min(self.length());
        self.first = keys.end as u32;
        keys
    }

    /// Takes out the entries of so many keys, unless it is empty.
    pub fn take(&mut self, next: &Move<'_>, count: usize) -> Option<Vec<u32>> {
        let keys = Some(self.next_keys(count)).filter(|keys| !keys.is_empty())?;
        let counts =
            keys.map(|key| (key as u32, std::mem::take(&mut self.counts[key]))).filter(|&(_, count)| count > 0);
        let entry = |(key, count)| [key].into_iter().chain(next.mask.iter().copied()).chain(tag_words(count));
        Some(counts.flat_map(entry).collect())
    }

    /// Takes the children of some lists of entries, and says how many it has made.
    pub fn receive(&mut self, next: &Move<'_>, lists: &[Vec<u32>]) -> Result<u64, Error> {
        for_each_child(next, lists.iter().map(Vec::as_slice), |block, place, count| {
            self.add(block.row(place)(0), count)
        })
    }

    /// Moves the children of so many keys to the next table, and says how many it has made.
    pub fn move_some(&mut self, next: &Move<'_>, count: usize, to: &mut Dense) -> Result<u64, Error> {
        let (mut stepper, mut block) = (next.stepper(), Block::default());
        let row: Vec<_> = [0].into_iter().chain(next.mask.iter().copied()).collect();
        block.add_children(next.chain, next.slot, crate::stepper::Rows { words: &row, spacing: 1 }, 0);
        block.retain_from(0, |position| next.factors[position as usize] > 0);
        let positions = std::mem::take(&mut block.positions);
        let (lanes, mask) = (next.chain.width.lanes(), next.chain.rows[next.slot + 1].mask.clone());
        let fixed_mask = next.chain.step(next.slot)?.fixed_mask.iter().flatten();
        let Some(alive) = mask.zip(fixed_mask).find_map(|(word, &bits)| (bits != 0).then_some(word)) else {
            let keys = self.next_keys(count);
            self.counts.get_mut(keys).unwrap_or_default().fill(0);
            return Ok(0);
        };
        let keys = self.next_keys(count);
        for first in keys.clone().step_by(BATCH) {
            let counts = &mut self.counts[first..keys.end.min(first + BATCH)];
            for &position in &positions {
                stepper.run(next.slot, counts.len(), &mut block, |_, input| {
                    for (vector, first) in input.chunks_exact_mut(2 * lanes).zip((first as u32..).step_by(lanes)) {
                        let (keys, own) = vector.split_at_mut(lanes);
                        keys.iter_mut().zip(0..lanes as u32).for_each(|(key, lane)| *key = first.wrapping_add(lane));
                        own.fill(position);
                    }
                })?;
                for (vector, counts) in block.vectors().zip(counts.chunks(lanes)) {
                    to.add_vector(
                        &vector[..counts.len()],
                        &vector[alive * lanes..],
                        counts,
                        next.factors[position as usize],
                    );
                }
            }
            counts.fill(0);
        }
        Ok(stepper.made)
    }

    #[inline]
    fn add_vector(&mut self, keys: &[u32], masks: &[u32], counts: &[u128], factor: u128) {
        let lanes = || keys.iter().zip(masks);
        // Where a step adds to a sum, neighbouring keys stay neighbours.
        let strays =
            lanes().zip(keys[0]..u32::MAX).fold(0, |any, ((&key, &mask), due)| any | key ^ due | u32::from(mask == 0));
        if strays == 0 && factor == 1 {
            let own = &mut self.counts[keys[0] as usize..][..counts.len()];
            own.iter_mut().zip(counts).for_each(|(own, count)| *own += count);
            (self.first, self.end) = (self.first.min(keys[0]), self.end.max(keys[0] + counts.len() as u32));
            return;
        }
        for ((&key, _), &count) in lanes().zip(counts).filter(|&((_, &mask), &count)| mask != 0 && count > 0) {
            self.add(key, count * factor);
        }
    }
}
