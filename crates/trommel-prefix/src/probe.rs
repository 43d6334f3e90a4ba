//! Short trials of a chain, which follow only some prefixes of each length.

use fastrand::Rng;
use rustc_hash::FxHashMap;
use trommel_cpu::Error;

use crate::chain::Gauge;
use crate::stepper::{Block, Stepper};

/// The children that are tried for each prefix that is followed, where a slot has more.
const MOST_CHILDREN: usize = 16;

/// About how many prefixes a walk through the whole space would make. This is Knuth's estimate, from a random sample of
/// so many at each cut.
pub fn size(stepper: &mut Stepper<'_>, sample: usize) -> Result<f64, Error> {
    Ok(follow(stepper, sample, None)?.0)
}

/// The positions of some candidates with low costs, for a search that wants so many. This is a beam search, which follows so many of the most promising.
pub fn beam(stepper: &mut Stepper<'_>, width: usize, wanted: usize) -> Result<Vec<Vec<u64>>, Error> {
    Ok(follow(stepper, width, Some(wanted))?.1)
}

fn follow(stepper: &mut Stepper<'_>, width: usize, wanted: Option<usize>) -> Result<(f64, Vec<Vec<u64>>), Error> {
    let is_greedy = wanted.is_some();
    let chain = stepper.chain;
    let mut random = Rng::with_seed(width as u64);
    let mut blocks = vec![Block::start(chain.start(), chain)];
    // The prefixes of the whole walk, and those that each one here stands for.
    let (mut size, mut weight) = (0.0, 1.0);
    for slot in 0..chain.slots() {
        let parents = &blocks[slot];
        let mut block = Block::default();
        for &parent in &parents.alive {
            block.add_children(chain, slot, parents.rows(), parents.start_of(parent));
        }
        let children = block.positions.len();
        size += weight * children as f64;
        if children > MOST_CHILDREN * width && !is_greedy {
            let places = (0..MOST_CHILDREN * width).map(|_| random.usize(..children));
            (block.parents, block.positions) = places.map(|at| (block.parents[at], block.positions[at])).unzip();
            weight *= children as f64 / block.positions.len() as f64;
        }
        stepper.fill(slot, parents.rows(), &mut block)?;
        let mut alive = std::mem::take(&mut block.alive);
        if let Some((promise, wanted)) = chain.step(slot)?.promise.zip(wanted) {
            alive = most_promising(&block, &alive, promise, chain.rows[slot + 1].identity, (width, wanted));
        } else if alive.len() > width {
            weight *= alive.len() as f64 / width as f64;
            random.shuffle(&mut alive);
            alive.truncate(width);
        }
        block.alive = alive;
        blocks.push(block);
    }
    let whole = blocks[chain.slots()].alive.iter().filter(|_| is_greedy);
    Ok((size, whole.map(|&place| Block::prefix(&blocks, place)).collect()))
}

/// Up to `width` of some prefixes, whose states have so many words. No more than are `wanted` have one state.
fn most_promising(
    block: &Block,
    alive: &[u32],
    promise: Gauge,
    identity: usize,
    (width, wanted): (usize, usize),
) -> Vec<u32> {
    let mut ranked: Vec<_> = alive.iter().map(|&place| (promise.of(block.row(place)), place)).collect();
    let by_promise = |a: &(f64, u32), b: &(f64, u32)| a.0.total_cmp(&b.0);
    if ranked.len() > MOST_CHILDREN * width {
        ranked.select_nth_unstable_by(MOST_CHILDREN * width, by_promise);
        ranked.truncate(MOST_CHILDREN * width);
    }
    ranked.sort_unstable_by(by_promise);
    // Prefixes with one state would crowd out the others, and have the same completions.
    let mut states = FxHashMap::default();
    let is_wanted = |&place: &u32| {
        let state = (0..identity).map(block.row(place)).collect::<Vec<_>>();
        let alike = states.entry(state).or_insert(0);
        *alike += 1;
        *alike <= wanted
    };
    ranked.into_iter().map(|(_, place)| place).filter(is_wanted).take(width).collect()
}
