//! Branch and bound over who takes which row. It takes the most promising branch, and dives from there.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use trommel_search::Error;

use crate::contest::{Contest, Proof};
use crate::pool::Decision;
use crate::pricing::{Branch, LEAST_SHARE};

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
        let mut queue = BinaryHeap::from([Open { decisions: Vec::new(), bound: self.proof.bound }]);
        while let Some(Open { decisions, mut bound }) = queue.pop().filter(|open| self.gap(open.bound) > 0.0) {
            self.announce(bound.max(self.beyond(reach)));
            if most == 0 {
                return Ok(false);
            }
            let mut branch = Branch { builds: self.hopefuls(), decisions };
            branch.builds.retain(|&id| branch.decisions.iter().all(|decision| decision.allows(self.pool.get(id))));
            loop {
                most = most.saturating_sub(1);
                let proof = self.bound(&mut branch, reach, bound).await?;
                bound = bound.min(proof.bound);
                let Some(decision) = self.choose(&branch, &proof).filter(|_| self.gap(bound) > 0.0) else { break };
                let other = Decision { takes: !decision.takes, ..decision };
                queue.push(Open { decisions: [&branch.decisions[..], &[other]].concat(), bound });
                branch.decisions.push(decision);
                let gap = self.gap(proof.bound);
                branch.builds.retain(|&id| proof.loss(self.pool.get(id)) <= gap && decision.allows(self.pool.get(id)));
            }
        }
        self.announce(self.beyond(reach));
        Ok(true)
    }

    /// A bound on the teams that a tree does not consider.
    fn beyond(&self, reach: Reach) -> f64 {
        let depth = self.depths.iter().copied().fold(f64::INFINITY, f64::min);
        if reach == Reach::Pool { self.proof.bound - depth } else { f64::NEG_INFINITY }
    }

    /// Bounds a branch of which one bound is known, and proposes its mixture as a team.
    async fn bound(&mut self, branch: &mut Branch, reach: Reach, known: f64) -> Result<Proof, Error> {
        let pool = &self.pool;
        self.master.restrict(pool, |id| branch.decisions.iter().all(|decision| decision.allows(pool.get(id))));
        let mut proof = self.mix(&branch.builds, reach == Reach::Pool).await;
        self.round();
        if reach == Reach::Pool {
            return Ok(proof);
        }
        while self.gap(known) > 0.0 {
            let before = branch.builds.len();
            proof = self.search(branch, self.master.prices.clone()).await?;
            let is_solved = proof.bound - self.master.value() <= self.tolerance || branch.builds.len() == before;
            if is_solved || self.gap(proof.bound) <= 0.0 {
                break;
            }
            self.mix(&branch.builds, false).await;
            self.round();
        }
        Ok(proof)
    }

    /// The decision to dive into. It splits a dear row that the mixture shares out most evenly. If the mixture is a team,
    /// only rounding can have kept the bound above it, and any row with a price that is not yet given will do.
    fn choose(&self, branch: &Branch, proof: &Proof) -> Option<Decision> {
        let is_open = |row: u32| !branch.decisions.iter().any(|decision| decision.takes && decision.row == row);
        let usual_price = self.gap(proof.bound) / self.contenders.len() as f64;
        let worth = |&((_, row), flow): &((usize, u32), f64)| {
            let (evenness, price) = (flow.min(1.0 - flow), proof.prices[row as usize]);
            if evenness > LEAST_SHARE { (1, evenness * (price + 0.01 * usual_price)) } else { (0, price) }
        };
        let flows =
            self.master.flows(&self.pool).into_iter().filter(|&((_, row), flow)| flow > LEAST_SHARE && is_open(row));
        let worths = flows.map(|flow| (worth(&flow), flow)).filter(|&((_, worth), _)| worth > 0.0);
        let (_, ((member, row), flow)) = worths.max_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
        Some(Decision { member, row, takes: flow >= 0.5 })
    }
}
