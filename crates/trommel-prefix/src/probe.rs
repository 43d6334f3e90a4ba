//! Short trials of a chain, which follow only some prefixes of each length.

use fastrand::Rng;
use trommel_cpu::Error;

use crate::stepper::{Block, Stepper};

/// The children that are tried for each prefix that is followed, where a slot has more.
const MOST_CHILDREN: usize = 16;

/// About how many prefixes a walk through the whole space would make. This is Knuth's estimate, from a random sample of
/// so many at each cut.
pub fn size(stepper: &mut Stepper<'_>, sample: usize) -> Result<f64, Error> {
    Ok(follow(stepper, sample, false)?.0)
}

/// The positions of some candidates with low costs. This is a beam search, which follows so many of the most promising.
pub fn beam(stepper: &mut Stepper<'_>, width: usize) -> Result<Vec<Vec<u64>>, Error> {
    Ok(follow(stepper, width, true)?.1)
}

fn follow(stepper: &mut Stepper<'_>, width: usize, is_greedy: bool) -> Result<(f64, Vec<Vec<u64>>), Error> {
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
        if alive.len() > width {
            weight *= alive.len() as f64 / width as f64;
            if let Some(promise) = chain.step(slot)?.promise.filter(|_| is_greedy) {
                let promise = |place: &u32| promise.of(block.row(*place));
                alive.select_nth_unstable_by(width, |a, b| promise(a).total_cmp(&promise(b)));
            } else {
                random.shuffle(&mut alive);
            }
            alive.truncate(width);
        }
        block.alive = alive;
        blocks.push(block);
    }
    let whole = blocks[chain.slots()].alive.iter().filter(|_| is_greedy);
    Ok((size, whole.map(|&place| Block::prefix(&blocks, place)).collect()))
}
