//! A part of a space: the candidates whose positions each lie in a domain.

use trommel_space::{Arrangement, Space};

use super::rule::Rule;
use crate::plan::Slab;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Domain {
    /// The positions from the first to the second, both included.
    Run(u64, u64),
    /// Rising positions.
    List(Vec<u32>),
}

impl Domain {
    pub fn length(&self) -> u128 {
        match self {
            Domain::Run(first, last) => u128::from(last - first) + 1,
            Domain::List(positions) => positions.len() as u128,
        }
    }

    /// The first and the last position of a domain that is not empty.
    pub fn ends(&self) -> (u64, u64) {
        match self {
            Domain::Run(first, last) => (*first, *last),
            Domain::List(positions) => (positions[0].into(), positions[positions.len() - 1].into()),
        }
    }

    /// The positions, if they are a list.
    pub fn listed(&self) -> &[u32] {
        if let Domain::List(positions) = self { positions } else { &[] }
    }
}

/// The price of one requirement in the relaxation, and how it is being tuned.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Multiplier {
    pub price: f64,
    /// The last change, or zero before the first.
    pub change: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Region {
    pub domains: Vec<Domain>,
    /// What the relaxation has learnt, for the region's parts to start from: where each feature's best value seems to
    /// be, and each condition's multiplier. Both are empty at first.
    pub means: Vec<f64>,
    pub multipliers: Vec<Multiplier>,
    /// No score in it is better than this, once negated if less is better. It only orders the search.
    pub promise: f64,
}

impl Region {
    /// A region that holds a slab. It holds nothing else, except with a combination or a permutation too large to list.
    pub fn around(rule: &Rule<'_>, slab: &Slab) -> Region {
        let domain = |(slot, extremes): (usize, &trommel_space::Slot)| {
            let (first, last) = match slot.cmp(&slab.slot) {
                std::cmp::Ordering::Less => (slab.positions[slot], slab.positions[slot]),
                std::cmp::Ordering::Equal => (slab.positions[slot], (slab.end - 1) as u64),
                std::cmp::Ordering::Greater => (extremes.least, extremes.greatest),
            };
            if !rule.is_listed[slot] {
                return Domain::Run(first, last);
            }
            let (pick, slots) = &rule.space.picks()[extremes.pick];
            let earlier = &slab.positions[slots.start..slot.min(slab.slot).max(slots.start)];
            let is_free = |position: &u64| match pick.arrangement() {
                Arrangement::Permutation => !earlier.contains(position),
                Arrangement::Combination => earlier.last().is_none_or(|last| position > last),
                Arrangement::Repeating => true,
            };
            Domain::List((first..=last).filter(is_free).map(|position| position as u32).collect())
        };
        let domains = rule.space.slots().iter().enumerate().map(domain).collect();
        Region { domains, means: Vec::new(), multipliers: Vec::new(), promise: f64::INFINITY }
    }

    /// The positions in all its lists.
    pub fn listed(&self) -> usize {
        self.domains.iter().map(|domain| domain.listed().len()).sum()
    }

    /// Whether each of its candidates comes after this one.
    pub fn lies_after(&self, positions: &[u64]) -> bool {
        self.domains.iter().map(|domain| domain.ends().0).gt(positions.iter().copied())
    }

    /// The number of candidates, in a space without permutations whose combinations are listed.
    pub fn candidates(&self, space: &Space) -> u128 {
        let choices = |(pick, slots): &(trommel_space::Pick, std::ops::Range<usize>)| match pick.arrangement() {
            Arrangement::Combination => rising_choices(&self.domains[slots.clone()]),
            _ => self.domains[slots.clone()].iter().map(Domain::length).product(),
        };
        space.picks().iter().map(choices).product()
    }
}

/// The ways to take one position from each list, so that they rise.
fn rising_choices(lists: &[Domain]) -> u128 {
    let mut ways = vec![1_u128; lists[0].listed().len()];
    for pair in lists.windows(2) {
        let (mut earlier, mut so_far) = (pair[0].listed().iter().zip(ways).peekable(), 0);
        let ways_to = |position: &u32| {
            while let Some((_, more)) = earlier.next_if(|(before, _)| *before < position) {
                so_far += more;
            }
            so_far
        };
        ways = pair[1].listed().iter().map(ways_to).collect();
    }
    ways.into_iter().sum()
}
