//! Lengthening many prefixes at once, each by one position, on the vector units.

use trommel_cpu::{Error, Runner};

use crate::normal::MOST_MASKED;
use crate::{Chain, Limit};

/// The prefixes that are made at a time. Their rows stay in the first cache, and they hide the cost of a call.
pub(crate) const BATCH: usize = 1024;

/// Some rows, each of which has its words so far apart.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub words: &'a [u32],
    pub spacing: usize,
}

/// Some prefixes of one length, as a routine has left them: a vector for each word, and then the next lanes.
#[derive(Default)]
pub(crate) struct Block {
    /// For each, where the row of its parent starts, and its last position.
    pub parents: Vec<u32>,
    pub positions: Vec<u32>,
    words: Vec<u32>,
    lanes: usize,
    outputs: usize,
    /// Those that have not failed, in order.
    pub alive: Vec<u32>,
}

impl AsRef<Block> for Block {
    fn as_ref(&self) -> &Block {
        self
    }
}

impl Block {
    /// That of the empty prefix.
    pub fn start(row: Vec<u32>, chain: &Chain) -> Block {
        let is_alive = row[chain.rows[0].mask.clone()].iter().any(|&word| word != 0);
        Block { outputs: row.len(), words: row, lanes: 1, alive: vec![0; is_alive.into()], ..Block::default() }
    }

    pub fn clear(&mut self) {
        self.parents.clear();
        self.positions.clear();
        self.alive.clear();
    }

    pub fn rows(&self) -> Rows<'_> {
        Rows { words: &self.words, spacing: self.lanes }
    }

    /// Where the row of the prefix at a place starts.
    #[inline]
    pub fn start_of(&self, place: u32) -> usize {
        let lane = place as usize & (self.lanes - 1);
        (place as usize - lane) * self.outputs + lane
    }

    /// The positions of the prefix at a place of the last of some blocks, each of which holds children of the one before.
    pub fn prefix(blocks: &[impl AsRef<Block>], place: u32) -> Vec<u64> {
        let mut positions = vec![0; blocks.len() - 1];
        let mut place = place as usize;
        for (pair, position) in blocks.windows(2).zip(&mut positions).rev() {
            let (parents, children) = (pair[0].as_ref(), pair[1].as_ref());
            *position = children.positions[place].into();
            let start = children.parents[place] as usize;
            let lane = start & (parents.lanes - 1);
            place = (start - lane) / parents.outputs + lane;
        }
        positions
    }

    /// What reads the words of the prefix at a place.
    #[inline]
    pub fn row(&self, place: u32) -> impl Fn(usize) -> u32 + Copy {
        let (words, lanes) = (&self.words[self.start_of(place)..], self.lanes);
        move |word| words[word * lanes]
    }

    /// Adds the children of a prefix whose row starts here.
    #[inline]
    pub fn add_children(&mut self, chain: &Chain, slot: usize, rows: Rows<'_>, start: usize) {
        let items = chain.items(slot);
        if u128::from(items) > MOST_MASKED {
            let own = chain.space.slots()[slot];
            self.positions.extend(own.least as u32..=own.greatest as u32);
            return self.parents.resize(self.positions.len(), start as u32);
        }
        for (word, first) in chain.rows[slot].mask.clone().zip((0..).step_by(32)) {
            let mut bits = rows.words[start + word * rows.spacing];
            // How many there are cannot be predicted, so four are written at a time and the surplus taken back.
            while bits != 0 {
                let mut end = self.positions.len();
                let four = [(); 4].map(|()| {
                    let position = first + bits.trailing_zeros();
                    end += usize::from(bits != 0);
                    bits &= bits.wrapping_sub(1);
                    position
                });
                self.positions.extend_from_slice(&four);
                self.parents.extend_from_slice(&[start as u32; 4]);
                self.positions.truncate(end);
                self.parents.truncate(end);
            }
        }
    }

    /// Of those from a place on, which must have one parent, keeps only some by their last positions.
    pub fn retain_from(&mut self, place: usize, keeps: impl Fn(u32) -> bool) {
        let mut end = place;
        for at in place..self.positions.len() {
            let position = self.positions[at];
            self.positions[end] = position;
            end += usize::from(keeps(position));
        }
        self.positions.truncate(end);
        self.parents.truncate(end);
    }

    /// The same for those between two positions, where there are such.
    pub fn keep_between(&mut self, place: usize, [first, last]: [Option<u32>; 2]) {
        self.retain_from(place, |position| (first.unwrap_or(0)..=last.unwrap_or(u32::MAX)).contains(&position));
    }

    /// The words of each vector of prefixes.
    pub fn vectors(&self) -> impl Iterator<Item = &[u32]> {
        self.words.chunks_exact(self.outputs * self.lanes)
    }
}

/// One thread's use of a [`Chain`].
pub struct Stepper<'a> {
    pub(crate) chain: &'a Chain,
    runners: Vec<Option<(Runner<'a>, Limit)>>,
    input: Vec<u32>,
    /// The limit by which it drops prefixes.
    pub limit: Limit,
    /// The prefixes that it has made.
    pub made: u64,
}

impl<'a> Stepper<'a> {
    /// One without a limit.
    pub fn new(chain: &'a Chain) -> Self {
        let runners = (0..chain.slots()).map(|_| None).collect();
        Stepper { chain, runners, input: Vec::new(), limit: Limit::NONE, made: 0 }
    }

    /// Makes the rows of a block whose parents and positions are listed.
    pub(crate) fn fill(&mut self, slot: usize, parents: Rows<'_>, block: &mut Block) -> Result<(), Error> {
        let (carried, lanes) = (self.chain.rows[slot].mask.start, self.chain.width.lanes());
        let count = block.positions.len();
        self.run(slot, count, block, |block, input| {
            let vectors = block.parents.chunks(lanes).zip(block.positions.chunks(lanes));
            for (input, (starts, positions)) in input.chunks_exact_mut((carried + 1) * lanes).zip(vectors) {
                let (state, own) = input.split_at_mut(carried * lanes);
                for (word, vector) in state.chunks_exact_mut(lanes).enumerate() {
                    let words = &parents.words[word * parents.spacing..];
                    vector.iter_mut().zip(starts).for_each(|(lane, &start)| *lane = words[start as usize]);
                }
                own[..positions.len()].copy_from_slice(positions);
            }
        })?;
        let mask = self.chain.rows[slot + 1].mask.clone();
        block.alive.resize(count.next_multiple_of(lanes), 0);
        let mut alive = 0;
        for (vector, words) in block.words.chunks_exact(block.outputs * lanes).take(count.div_ceil(lanes)).enumerate() {
            let (first, others) = words[mask.start * lanes..mask.end * lanes].split_at(lanes);
            for (lane, &bits) in first.iter().enumerate() {
                let (place, mut bits, mut at) = (vector * lanes + lane, bits, lane);
                while let Some(more) = others.get(at) {
                    bits |= more;
                    at += lanes;
                }
                // Whether one has failed cannot be predicted, so it is listed either way.
                block.alive[alive] = place as u32;
                alive += usize::from((bits != 0) & (place < count));
            }
        }
        block.alive.truncate(alive);
        Ok(())
    }

    /// Runs a slot's routine for so many prefixes, on the input that `load` writes, and leaves their rows in a block.
    pub(crate) fn run(
        &mut self,
        slot: usize,
        count: usize,
        block: &mut Block,
        load: impl FnOnce(&Block, &mut [u32]),
    ) -> Result<(), Error> {
        let step = self.chain.step(slot)?;
        let lanes = self.chain.width.lanes();
        let padded = count.next_multiple_of(lanes);
        let length = padded * (self.chain.rows[slot].mask.start + 1);
        self.input.resize(self.input.len().max(length), 0);
        load(block, &mut self.input[..length]);
        let is_fixed = self.runners[slot].as_ref().is_some_and(|(_, limit)| *limit == self.limit);
        let (runner, limit) = self.runners[slot].get_or_insert_with(|| (step.routine.runner(), self.limit));
        if !is_fixed {
            runner.fix(&step.words_of(self.limit));
            *limit = self.limit;
        }
        (block.lanes, block.outputs) = (lanes, step.outputs);
        block.words.resize(block.words.len().max(padded * step.outputs), 0);
        runner.run(padded / lanes, &self.input, &mut block.words);
        self.made += count as u64;
        Ok(())
    }
}
