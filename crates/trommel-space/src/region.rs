//! A part of a space: the candidates whose positions each lie in a domain.

use std::cmp::Ordering;

use crate::{Arrangement, PrefixRun, Space};

/// The positions that one slot may have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Domain {
    /// The positions from the first to the second, both included.
    Run(u64, u64),
    /// Rising positions.
    List(Vec<u32>),
}

impl Domain {
    /// The number of positions.
    #[inline]
    pub fn length(&self) -> u128 {
        match self {
            Domain::Run(first, last) => u128::from(last - first) + 1,
            Domain::List(positions) => positions.len() as u128,
        }
    }

    /// The first and the last position of a domain that is not empty.
    #[inline]
    pub fn ends(&self) -> (u64, u64) {
        match self {
            Domain::Run(first, last) => (*first, *last),
            Domain::List(positions) => (positions[0].into(), positions[positions.len() - 1].into()),
        }
    }

    /// The positions of a slot that has 32 bits.
    pub fn positions(&self) -> Vec<u32> {
        match *self {
            Domain::Run(first, last) => (first as u32..=last as u32).collect(),
            Domain::List(ref positions) => positions.clone(),
        }
    }

    /// Whether it has any position from the first to the last of these.
    pub fn meets(&self, (first, last): (u64, u64)) -> bool {
        match self {
            Domain::Run(own_first, own_last) => *own_first <= last && first <= *own_last,
            Domain::List(positions) => {
                let place = positions.partition_point(|&position| u64::from(position) < first);
                positions.get(place).is_some_and(|&position| u64::from(position) <= last)
            }
        }
    }

    /// The positions, if they are a list.
    #[inline]
    pub fn listed(&self) -> &[u32] {
        if let Domain::List(positions) = self { positions } else { &[] }
    }
}

/// The candidates that have each position in its slot's domain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// One for each slot.
    pub domains: Vec<Domain>,
}

impl Region {
    /// A region that holds a run of prefixes, with a list for each slot that `is_listed`. It holds nothing else, except
    /// with a combination or a permutation that is not listed.
    pub fn around(space: &Space, is_listed: &[bool], run: &PrefixRun) -> Region {
        let domain = |slot: usize| {
            let (first, last) = match slot.cmp(&run.slot) {
                Ordering::Less => (run.positions[slot], run.positions[slot]),
                Ordering::Equal => (run.positions[slot], (run.end - 1) as u64),
                Ordering::Greater => (space.slots()[slot].least, space.slots()[slot].greatest),
            };
            if !is_listed[slot] {
                return Domain::Run(first, last);
            }
            let (pick, slots) = space.pick_of(slot);
            let fixed_earlier = &run.positions[slots.start..slot.min(run.slot).max(slots.start)];
            let is_free = |position: &u64| match pick.arrangement() {
                Arrangement::Permutation => !fixed_earlier.contains(position),
                Arrangement::Combination => fixed_earlier.last().is_none_or(|last| position > last),
                Arrangement::Repeating => true,
            };
            Domain::List((first..=last).filter(is_free).map(|position| position as u32).collect())
        };
        Region { domains: (0..space.slots().len()).map(domain).collect() }
    }

    /// The positions in all its lists.
    #[inline]
    pub fn listed(&self) -> usize {
        self.domains.iter().map(|domain| domain.listed().len()).sum()
    }

    /// Whether a slot has no position left.
    pub fn is_empty(&self) -> bool {
        self.domains.iter().any(|domain| domain.length() == 0)
    }

    /// Whether it has the positions that a run of prefixes fixes, and one of those that vary.
    pub fn meets(&self, run: &PrefixRun) -> bool {
        let has_prefix =
            self.domains.iter().zip(&run.positions[..run.slot]).all(|(domain, &it)| domain.meets((it, it)));
        has_prefix && self.domains[run.slot].meets((run.positions[run.slot], (run.end - 1) as u64))
    }

    /// The least position of each slot.
    pub fn corner(&self) -> impl Iterator<Item = u64> {
        self.domains.iter().map(|domain| domain.ends().0)
    }

    /// Whether each of its candidates comes after this one.
    pub fn lies_after(&self, positions: &[u64]) -> bool {
        self.corner().gt(positions.iter().copied())
    }

    /// The number of candidates, in a space without permutations whose combinations are listed.
    pub fn candidates(&self, space: &Space) -> u128 {
        let mut candidates = 1;
        for (pick, slots) in space.picks() {
            let domains = &self.domains[slots.clone()];
            candidates *= match pick.arrangement() {
                Arrangement::Combination => rising_choices(domains),
                Arrangement::Repeating => domains.iter().map(Domain::length).product(),
                Arrangement::Permutation => unreachable!("the regions of a permutation are not counted"),
            };
        }
        candidates
    }
}

/// The ways to take one position from each list, so that they rise.
fn rising_choices(lists: &[Domain]) -> u128 {
    // The ways to end at each position of a list are the running sum of those to end before it in the list before.
    let mut ways = vec![1_u128; lists[0].listed().len()];
    for pair in lists.windows(2) {
        let mut earlier = pair[0].listed().iter().zip(ways).peekable();
        let mut so_far = 0;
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
