//! Branch and bound over who takes which row. It takes the most promising branch, and dives from there.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use trommel_search::Error;

use crate::contest::{Contest, Proof};
use crate::decisions::{Decision, Sieve};
use crate::pricing::{Branch, LEAST_SHARE};

/// The decisions that are tried for each branch, and the pivots that each side of one gets.
const TRIED: usize = 8;
const TRIED_PIVOTS: usize = 10;
/// The least share of the gap that a decision is taken to close.
const LEAST_FALL: f64 = 1e-3;

/// Which builds a tree considers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Those of the pool.
    Pool,
    /// All, so that each branch takes searches for the members that are not listed.
    All,
}

/// A branch that waits.
struct Open {
    decisions: Vec<Decision>,
    bound: f64,
}

impl Ord for Open {
    fn cmp(&self, other: &Self) -> Ordering {
        self.bound.total_cmp(&other.bound).then(self.decisions.len().cmp(&other.decisions.len()))
    }
}

impl PartialOrd for Open {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Open {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Open {}

impl Contest<'_> {
    /// Looks for better teams in about so many branches at most, and says whether it has ruled out any other.
    pub async fn branch(&mut self, reach: Reach, mut most: usize) -> Result<bool, Error> {
        let (beyond, mut hopefuls) = (self.beyond(reach), self.hopefuls());
        let mut queue = BinaryHeap::from([Open { decisions: Vec::new(), bound: self.proof.bound }]);
        while let Some(Open { decisions, mut bound }) = queue.pop().filter(|open| self.gap(open.bound) > 0.0) {
            self.announce(bound.max(beyond));
            if most == 0 {
                return Ok(false);
            }
            let sieve = self.sieve(&decisions);
            let builds = hopefuls.iter().copied().filter(|&id| sieve.allows(self.pool.get(id))).collect();
            let (mut branch, best) = (Branch { builds, decisions }, self.best);
            loop {
                most = most.saturating_sub(1);
                let proof = self.bound(&mut branch, reach, bound).await?;
                bound = bound.min(proof.bound);
                let Some(decision) = self.choose(&branch, &proof).filter(|_| self.gap(bound) > 0.0) else { break };
                queue.push(Open { decisions: [&branch.decisions[..], &[decision.opposite()]].concat(), bound });
                branch.decisions.push(decision);
                let gap = self.gap(proof.bound);
                branch.builds.retain(|&id| proof.loss(self.pool.get(id)) <= gap && decision.allows(self.pool.get(id)));
            }
            if self.best > best {
                hopefuls.retain(|&id| self.proof.loss(self.pool.get(id)) <= self.gap(self.proof.bound));
            }
        }
        self.announce(beyond);
        Ok(true)
    }

    fn sieve(&self, decisions: &[Decision]) -> Sieve {
        Sieve::new(decisions, self.contenders.len(), self.proof.prices.len())
    }

    /// A bound on the teams that a tree does not consider.
    fn beyond(&self, reach: Reach) -> f64 {
        let depth = self.depths.iter().copied().fold(f64::INFINITY, f64::min);
        if reach == Reach::Pool { self.proof.bound - depth } else { f64::NEG_INFINITY }
    }

    /// Bounds a branch of which one bound is known, and proposes its mixture as a team.
    async fn bound(&mut self, branch: &mut Branch, reach: Reach, known: f64) -> Result<Proof, Error> {
        let sieve = self.sieve(&branch.decisions);
        self.master.restrict(|id| sieve.allows(self.pool.get(id)));
        let mut proof = self.mix(&branch.builds, reach == Reach::Pool).await;
        self.round();
        if reach == Reach::Pool {
            return Ok(proof);
        }
        while self.gap(known) > 0.0 {
            let before = branch.builds.len();
            proof = self.search(branch, self.master.prices().to_vec()).await?;
            let is_solved = proof.bound - self.master.value() <= self.tolerance || branch.builds.len() == before;
            if is_solved || self.gap(proof.bound) <= 0.0 {
                break;
            }
            self.mix(&branch.builds, false).await;
            self.round();
        }
        Ok(proof)
    }

    /// The decision to dive into. It gives a row that the mixture shares out: of those that are dear and shared evenly, the
    /// one that seems to lower the bound most on both sides. This is strong branching.
    fn choose(&self, branch: &Branch, proof: &Proof) -> Option<Decision> {
        let is_open = |row: u32| !branch.decisions.iter().any(|decision| decision.takes && decision.row == row);
        let mut flows = self.master.flows(&self.pool);
        flows.retain(|&((_, row), flow)| flow > LEAST_SHARE && is_open(row));
        let price = |row: u32| proof.prices[row as usize];
        let decision = |&((member, row), flow): &((usize, u32), f64)| Decision { member, row, takes: flow >= 0.5 };
        let (mut shared, whole): (Vec<_>, Vec<_>) = flows.into_iter().partition(|&(_, flow)| flow < 1.0 - LEAST_SHARE);
        if shared.is_empty() {
            // The mixture is a team, so only rounding can have kept the bound above it, and any row with a price will do.
            return whole.iter().find(|&&((_, row), _)| price(row) > 0.0).map(decision);
        }
        let gap = self.gap(proof.bound);
        let promise = |&((_, row), flow): &((usize, u32), f64)| flow.min(1.0 - flow) * (price(row) + LEAST_FALL * gap);
        shared.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
        let fall = |decision: Decision| {
            let rest = self.master.foresee(|id| decision.allows(self.pool.get(id)), TRIED_PIVOTS, self.least_gain());
            (self.master.value() - rest).min(gap).max(LEAST_FALL * gap)
        };
        let falls = shared.iter().take(TRIED).rev().map(decision).map(|it| (fall(it) * fall(it.opposite()), it));
        falls.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, decision)| decision)
    }
}
