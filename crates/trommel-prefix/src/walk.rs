//! Backtracking, a block of prefixes at a time. It is depth first, so candidates come in the order of their numbers and
//! memory stays small, and yet every vector lane has work.

use std::ops::Range;

use trommel_cpu::Error;

use crate::stepper::{BATCH, Block, Stepper};

#[derive(Default)]
struct Level {
    block: Block,
    /// How many of its living prefixes have been lengthened.
    taken: usize,
    /// The places of the prefixes of the first and of the last candidate, if they are here.
    edges: [Option<u32>; 2],
}

impl AsRef<Block> for Level {
    fn as_ref(&self) -> &Block {
        &self.block
    }
}

/// A way through some candidates.
pub struct Walk<'a> {
    /// What lengthens its prefixes.
    pub stepper: Stepper<'a>,
    /// The row of the empty prefix.
    start: Vec<u32>,
    numbers: Range<u128>,
    /// The positions of the first and of the last candidate.
    edges: [Vec<u64>; 2],
    /// A block for each cut. Each holds children of the one before.
    levels: Vec<Level>,
    /// The prefixes that are made at a time.
    batch: usize,
}

impl<'a> Walk<'a> {
    /// One through no candidates, whose blocks have about so many prefixes at most.
    pub fn new(stepper: Stepper<'a>, most_at_once: usize) -> Self {
        let chain = stepper.chain;
        let levels = (0..=chain.slots()).map(|_| Level::default()).collect();
        let batch = most_at_once.clamp(1, BATCH);
        Walk { stepper, start: chain.start(), numbers: 0..0, edges: Default::default(), levels, batch }
    }

    /// Starts on some numbers, of which there is at least one.
    pub fn begin(&mut self, numbers: Range<u128>) {
        let chain = self.stepper.chain;
        self.levels.iter_mut().for_each(|level| level.block.clear());
        self.levels[0] = Level { block: Block::start(self.start.clone(), chain), taken: 0, edges: [Some(0); 2] };
        self.edges = [numbers.start, numbers.end - 1].map(|number| chain.space.positions(number));
        self.numbers = numbers;
    }

    /// The last cut that has prefixes to be lengthened.
    fn deepest(&self) -> Option<usize> {
        self.levels[..self.levels.len() - 1].iter().rposition(|level| level.taken < level.block.alive.len())
    }

    /// Makes one block. It gives the number of whole candidates in it that pass, or none if the walk has ended.
    pub fn advance(&mut self) -> Result<Option<usize>, Error> {
        let Some(slot) = self.deepest() else { return Ok(None) };
        let [parents, children] = self.levels.get_disjoint_mut([slot, slot + 1]).expect("a slot lies between two cuts");
        children.block.clear();
        (children.taken, children.edges) = (0, [None; 2]);
        let rows = parents.block.rows();
        while let Some(&parent) = parents.block.alive.get(parents.taken)
            && children.block.positions.len() < self.batch
        {
            parents.taken += 1;
            let first = children.block.positions.len();
            children.block.add_children(self.stepper.chain, slot, rows, parents.block.start_of(parent));
            if parents.edges.contains(&Some(parent)) {
                let edge = |end: usize| (parents.edges[end] == Some(parent)).then(|| self.edges[end][slot] as u32);
                children.block.keep_between(first, [0, 1].map(edge));
                for end in 0..2 {
                    let place = children.block.positions[first..].iter().position(|&it| Some(it) == edge(end));
                    children.edges[end] = children.edges[end].or(place.map(|place| (first + place) as u32));
                }
            }
        }
        self.stepper.fill(slot, rows, &mut children.block)?;
        let passed = children.block.alive.len();
        Ok(Some(if slot + 2 == self.levels.len() { passed } else { 0 }))
    }

    /// The positions of one of the candidates that the last block has passed.
    pub fn candidate(&self, which: usize) -> Vec<u64> {
        Block::prefix(&self.levels, self.levels[self.levels.len() - 1].block.alive[which])
    }

    /// The number below which every candidate has been dropped or passed.
    pub fn reached(&self) -> u128 {
        let Some(cut) = self.deepest() else { return self.numbers.end };
        let Level { block, taken, .. } = &self.levels[cut];
        self.stepper.chain.first_with(Block::prefix(&self.levels[..=cut], block.alive[*taken])).max(self.numbers.start)
    }
}
