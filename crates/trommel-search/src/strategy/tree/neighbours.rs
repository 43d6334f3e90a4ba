//! Regions around good results, in which more are likely. This is large neighbourhood search, and only raises the bar.

use fastrand::Rng;
use trommel_space::{Domain, Region, Space};

/// The part of a root in which a random half of the slots are as in a result. There is none if no root holds that.
pub(super) fn around(space: &Space, roots: &[Region], number: u128, random: &mut Rng) -> Option<Region> {
    let positions = space.positions(number);
    let holds = |root: &&Region| root.domains.iter().zip(&positions).all(|(domain, &it)| domain.meets((it, it)));
    let mut region = roots.iter().find(holds)?.clone();
    for slot in random.choose_multiple(0..positions.len(), positions.len() / 2) {
        let position = positions[slot];
        region.domains[slot] = match region.domains[slot] {
            Domain::Run(..) => Domain::Run(position, position),
            Domain::List(_) => Domain::List(vec![position as u32]),
        };
    }
    Some(region)
}
