//! Dynamic programming. Prefixes with equal states have the same completions, so each *layer* keeps only how many there
//! are of each state, or the best few.
//!
//! An *entry* is a row and then a *tag* of 128 bits: its count, or its number. A layer is spread over [`shard`]s by the
//! keys of its rows. A count whose keys lie close together takes a [`dense`] layer instead.

mod dense;
mod forecast;
mod rank;
mod shard;
mod sparse;

use std::ops::Range;

use trommel_cpu::Error;

use crate::stepper::{Block, Rows, Stepper};
use crate::{Chain, Limit};
use dense::Dense;
use forecast::History;
use rank::Dominance;
use sparse::Sparse;

const TAG_WORDS: usize = 4;
/// About how many times the work of the first pass a second takes.
const SECOND_PASS: f64 = 2.0;
/// Where children lie in few shards, each thread makes only so many in a round, which then stay in its cache.
const LOCAL_ROUND: usize = 1 << 15;

/// What is kept of the prefixes that share a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeping {
    /// How many they are.
    Count,
    /// So many with the lowest costs, and then numbers. If the problem has a key, one is enough.
    Best(usize),
}

/// How a merger has ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Merged {
    /// There are so many results.
    Count(u128),
    /// The best results are among these candidates, whose numbers rise.
    Among(Vec<u128>),
    /// The states do not fit its memory.
    TooMany,
}

enum Layer {
    /// Lists of entries.
    Sparse(Vec<Vec<u32>>),
    Dense(Dense),
}

enum Growing {
    Sparse(Sparse),
    Dense(Dense),
}

/// A prefix of the first or the last candidate. Only some of its completions are wanted, so it is not merged.
struct Edge {
    entry: Vec<u32>,
    is_at: [bool; 2],
}

/// The lengthening of one layer's prefixes by a slot.
struct Move<'a> {
    chain: &'a Chain,
    slot: usize,
    keeping: Keeping,
    limit: Limit,
    /// How far above the lowest cost of all the limit lies. A prefix that costs more than another by that is dropped.
    slack: f64,
    /// Whether children are dropped for others with better resources, and not only for those with the same.
    dominates: bool,
    /// For a count, what each position counts as. Otherwise, what each digit adds to a number.
    factors: &'a [u128],
    /// The mask of the parents, if they lie in a dense layer.
    mask: &'a [u32],
}

#[inline(always)]
fn tag(entry: &[u32]) -> u128 {
    let words: &[u32; TAG_WORDS] = entry.last_chunk().expect("an entry ends with its tag");
    words.iter().rev().fold(0, |tag, &word| tag << 32 | u128::from(word))
}

#[inline]
fn tag_words(tag: u128) -> [u32; TAG_WORDS] {
    [0, 32, 64, 96].map(|shift| (tag >> shift) as u32)
}

impl Move<'_> {
    fn stepper(&self) -> Stepper<'_> {
        let mut stepper = Stepper::new(self.chain);
        stepper.limit = self.limit;
        stepper
    }

    /// The words of an entry of the parents.
    fn stride(&self) -> usize {
        self.chain.rows[self.slot].length() + TAG_WORDS
    }

    /// Makes the children that a block lists, and visits the place and the tag of each that has not failed.
    fn lengthen(
        &self,
        stepper: &mut Stepper<'_>,
        entries: &[u32],
        block: &mut Block,
        mut visit: impl FnMut(&Block, u32, u128),
    ) -> Result<(), Error> {
        stepper.fill(self.slot, Rows { words: entries, spacing: 1 }, block)?;
        let (digit, stride) = (self.chain.step(self.slot)?.digit, self.stride());
        for &place in &block.alive {
            let parent = tag(&entries[block.parents[place as usize] as usize..][..stride]);
            let position = block.positions[place as usize];
            let own = match self.keeping {
                Keeping::Count => parent * self.factors[position as usize],
                Keeping::Best(_) => {
                    parent.wrapping_add(self.factors[digit.map_or(position, block.row(place)) as usize])
                }
            };
            visit(block, place, own);
        }
        Ok(())
    }
}

/// A search through the layers of a chain, a moment at a time.
pub struct Merger {
    /// If several of the best are wanted, a first pass finds only one. That leaves the second a little slack.
    second_pass: Option<Keeping>,
    best: Option<u128>,
    keeping: Keeping,
    memory: usize,
    /// The positions of the first and of the last candidate, and their prefixes at this cut.
    ends: [Vec<u64>; 2],
    edges: Vec<Edge>,
    cut: usize,
    /// What is left of this cut's layer, and the next as far as it is made.
    parents: Layer,
    children: Option<(Growing, Vec<u128>)>,
    /// The counts of an earlier dense layer, which are all zero again.
    spare: Vec<u128>,
    history: History,
    dominance: Dominance,
}

impl Merger {
    /// One for some numbers, of which there is at least one. The chain [must allow it](Chain::may_merge). It takes no
    /// more than so many bytes.
    pub fn new(chain: &Chain, numbers: Range<u128>, keeping: Keeping, memory: usize) -> Merger {
        let keeping = if chain.has_key() { Keeping::Best(1) } else { keeping };
        let ends = [numbers.start, numbers.end - 1].map(|number| chain.space.positions(number));
        let has_two_passes = matches!(keeping, Keeping::Best(2..)) && chain.rows[0].cost.is_some();
        let first = Merger::pass(chain, ends, if has_two_passes { Keeping::Best(1) } else { keeping }, memory);
        Merger { second_pass: has_two_passes.then_some(keeping), ..first }
    }

    fn pass(chain: &Chain, ends: [Vec<u64>; 2], keeping: Keeping, memory: usize) -> Merger {
        let mut entry = chain.start();
        entry.extend(tag_words((keeping == Keeping::Count).into()));
        Merger {
            second_pass: None,
            best: None,
            keeping,
            memory,
            ends,
            edges: vec![Edge { entry, is_at: [true; 2] }],
            cut: 0,
            parents: Layer::Sparse(Vec::new()),
            children: None,
            spare: Vec::new(),
            history: History::default(),
            dominance: Dominance::default(),
        }
    }

    /// The prefixes that it has made, and about how many it has still to make. Those of dense layers count for less, as they take less time.
    pub fn work(&self, chain: &Chain) -> (f64, f64) {
        let (made, left) = (self.history.made(), self.history.left(chain, self.keeping));
        (made, left + self.second_pass.map_or(0.0, |_| SECOND_PASS * (made + left)))
    }

    /// The best candidate, once a first pass has found it.
    pub fn best(&self) -> Option<u128> {
        self.best
    }

    /// Makes about so many more prefixes, on all the threads of the current pool, and says if that has ended it.
    pub fn advance(&mut self, chain: &Chain, limit: Limit, prefixes: usize) -> Result<Option<Merged>, Error> {
        if self.cut == chain.slots() {
            return Ok(self.end_pass(chain));
        }
        let (mut children, factors) = match self.children.take() {
            Some(growing) => growing,
            None => self.open_layer(chain, limit)?,
        };
        let mask = self.cut.checked_sub(1).map(|slot| chain.step(slot)).transpose()?;
        let mask = mask.and_then(|step| step.fixed_mask.as_deref()).unwrap_or_default();
        let dominates = self.dominance.is_due(self.cut);
        let next = Move {
            chain,
            slot: self.cut,
            keeping: self.keeping,
            limit,
            slack: chain.slack(limit, self.best),
            dominates,
            factors: &factors,
            mask,
        };
        let child_bytes = 4 * (chain.rows[self.cut + 1].length() + TAG_WORDS);
        // A child lies in a bucket and then in its shard, and either list may be copied as it grows.
        let prefixes = prefixes.min(self.memory / 16 / child_bytes);
        let is_local = chain.rows[self.cut].used.is_some() && chain.rows[self.cut + 1].used.is_some();
        let prefixes = if is_local { prefixes.min(LOCAL_ROUND * rayon::current_num_threads()) } else { prefixes };
        let parents = (prefixes / chain.items(self.cut) as usize).max(1);
        let has_ended = self.feed(&next, parents, &mut children)?;
        let room = self.memory.saturating_sub(self.parents.bytes() + size_of_val(&self.spare[..]));
        match children {
            Growing::Sparse(sparse) if sparse.is_too_large(room) => return Ok(Some(Merged::TooMany)),
            Growing::Sparse(sparse) if has_ended && sparse.is_sifted() => {
                self.dominance.after_layer(self.cut, sparse.dominated());
                self.close_layer(chain, Layer::Sparse(sparse.into_lists()));
            }
            Growing::Dense(dense) if has_ended => self.close_layer(chain, Layer::Dense(dense)),
            children => self.children = Some((children, factors)),
        }
        Ok(self.history.is_hopeless(chain, self.keeping, self.memory).then_some(Merged::TooMany))
    }

    /// Lengthens up to so many parents. If there are none, it sifts some children instead, and says so.
    fn feed(&mut self, next: &Move<'_>, parents: usize, children: &mut Growing) -> Result<bool, Error> {
        if let (Layer::Dense(from), Growing::Dense(to)) = (&mut self.parents, &mut *children) {
            self.history.add(dense::WEIGHT * from.move_some(next, parents * dense::SPEED, to)? as f64);
            return Ok(from.is_empty());
        }
        let lists = self.parents.take(next, parents);
        match children {
            Growing::Sparse(sparse) if lists.is_empty() => sparse.sift_some(next),
            Growing::Sparse(sparse) => self.history.add(sparse.receive(next, &lists)? as f64),
            Growing::Dense(dense) => self.history.add(dense.receive(next, &lists)? as f64),
        }
        Ok(lists.is_empty())
    }

    /// Starts the next layer with the children of the edges.
    fn open_layer(&mut self, chain: &Chain, limit: Limit) -> Result<(Growing, Vec<u128>), Error> {
        let (slot, row) = (self.cut, &chain.rows[self.cut + 1]);
        let expected = self.parents.length(chain, slot).max(1).saturating_mul(chain.items(slot) as usize);
        let factors = match self.keeping {
            Keeping::Count => vec![1; chain.items(slot) as usize],
            Keeping::Best(_) => chain.offsets(slot),
        };
        let dominates = self.dominance.is_due(self.cut);
        let next = Move {
            chain,
            slot,
            keeping: self.keeping,
            limit,
            slack: chain.slack(limit, self.best),
            dominates,
            factors: &factors,
            mask: &[],
        };
        let may_be_dense = self.keeping == Keeping::Count && chain.step(slot)?.fixed_mask.is_some();
        let mut children = match Dense::keys(row, expected, self.memory).filter(|_| may_be_dense) {
            Some(keys) => Growing::Dense(Dense::new(keys, std::mem::take(&mut self.spare))),
            None => Growing::Sparse(Sparse::new(&next, expected)),
        };
        let (mut stepper, mut block) = (next.stepper(), Block::default());
        for Edge { entry, is_at } in std::mem::take(&mut self.edges) {
            let edge = |end: usize| is_at[end].then(|| self.ends[end][slot] as u32);
            block.clear();
            if entry[chain.rows[slot].mask.clone()].iter().any(|&word| word != 0) {
                block.add_children(chain, slot, Rows { words: &entry, spacing: 1 }, 0);
            }
            block.keep_between(0, [0, 1].map(edge));
            next.lengthen(&mut stepper, &entry, &mut block, |block, place, tag| {
                let entry: Vec<_> = (0..row.length()).map(block.row(place)).chain(tag_words(tag)).collect();
                let is_at = [0, 1].map(|end| edge(end) == Some(block.positions[place as usize]));
                match &mut children {
                    _ if is_at.contains(&true) => self.edges.push(Edge { entry, is_at }),
                    Growing::Sparse(sparse) => sparse.insert(&next, &entry),
                    Growing::Dense(dense) => dense.add(entry[0], tag),
                }
            })?;
        }
        let is_count = self.keeping == Keeping::Count;
        Ok((
            children,
            if is_count { chain.multiplicities(slot).into_iter().map(u128::from).collect() } else { factors },
        ))
    }

    fn close_layer(&mut self, chain: &Chain, layer: Layer) {
        self.cut += 1;
        let is_dense = matches!(layer, Layer::Dense(_));
        self.history.close(layer.length(chain, self.cut) + self.edges.len(), is_dense);
        if let Layer::Dense(dense) = std::mem::replace(&mut self.parents, layer) {
            self.spare = dense.into_zeros();
        }
    }

    fn end_pass(&mut self, chain: &Chain) -> Option<Merged> {
        let outcome = self.outcome(chain);
        let (Some(keeping), Merged::Among(numbers)) = (self.second_pass, &outcome) else { return Some(outcome) };
        let Some(best) = chain.cheapest(numbers) else { return Some(outcome) };
        let second = Merger::pass(chain, std::mem::take(&mut self.ends), keeping, self.memory);
        *self = Merger { best: Some(best), history: self.history.next_pass(), ..second };
        None
    }

    fn outcome(&self, chain: &Chain) -> Merged {
        let Layer::Sparse(lists) = &self.parents else { unreachable!("the last layer of a count has no key") };
        let stride = chain.rows[self.cut].length() + TAG_WORDS;
        let lists = lists.iter().chain(self.edges.iter().map(|edge| &edge.entry));
        let tags = lists.flat_map(|list| list.chunks_exact(stride)).map(tag);
        if self.keeping == Keeping::Count {
            return Merged::Count(tags.sum());
        }
        let mut numbers: Vec<_> = tags.collect();
        numbers.sort_unstable();
        Merged::Among(numbers)
    }
}

impl Layer {
    fn length(&self, chain: &Chain, cut: usize) -> usize {
        match self {
            Layer::Sparse(lists) => lists.iter().map(Vec::len).sum::<usize>() / (chain.rows[cut].length() + TAG_WORDS),
            Layer::Dense(dense) => dense.length(),
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Layer::Sparse(lists) => lists.iter().map(|list| 4 * list.capacity()).sum(),
            Layer::Dense(dense) => dense.bytes(),
        }
    }

    /// Takes out up to so many entries.
    fn take(&mut self, next: &Move<'_>, count: usize) -> Vec<Vec<u32>> {
        let lists = match self {
            Layer::Sparse(lists) => lists,
            Layer::Dense(dense) => return dense.take(next, count).into_iter().collect(),
        };
        let (mut taken, mut words) = (Vec::new(), count * next.stride());
        while let Some(list) = lists.last_mut().filter(|_| words > 0) {
            let part = if list.len() > words { Some(list.split_off(list.len() - words)) } else { lists.pop() };
            words -= part.as_ref().map_or(0, Vec::len);
            taken.extend(part.filter(|part| !part.is_empty()));
        }
        taken
    }
}
