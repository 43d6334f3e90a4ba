//! Column generation: finding the builds that would improve the mixture. It looks in the pool first, then among the
//! neighbours of the mixture's builds, and only then searches.

use futures_lite::future::yield_now;
use rustc_hash::FxHashSet;
use trommel_search::Error;

use crate::contest::{Contest, Proof};
use crate::decisions::Decision;
use crate::member::Terms;
use crate::pool::{Build, BuildId};
use crate::scouts::Errand;
use crate::tree::Reach;

/// The builds that a search for prices brings back. The later ones cost little, and save searches.
const SEARCHED: usize = 16;
/// The builds of each member that go from the pool into the program at a time.
const DRAWN: usize = 8;
/// The neighbours of a build that go into the pool.
const NEIGHBOURS: usize = 16;
/// A mixture has a build if it has more than this share of it.
pub(crate) const LEAST_SHARE: f64 = 1e-4;
/// Searches use prices that lie this share of the way from the program's to those of the lowest bound. The program's own
/// swing widely while it has few builds. This is Wentges' smoothing.
const SMOOTHING: f64 = 0.5;
/// They are its own once a round has raised its value by less than this share of what the bound lies above that.
const SETTLING_SHARE: f64 = 0.3;
/// After this round the pool is good enough for a team that is worth showing to one who stops early.
const EARLY_DIVE: usize = 3;
/// The prices are good enough once the bound can fall by no more than this share of the gap.
const CLOSE_SHARE: f64 = 0.02;

/// A part of the teams.
pub(crate) struct Branch {
    pub decisions: Vec<Decision>,
    /// The builds of the pool that it allows, and that could be in a better team.
    pub builds: Vec<BuildId>,
}

impl Contest<'_> {
    pub fn least_gain(&self) -> f64 {
        self.tolerance / (4 * self.contenders.len()) as f64
    }

    /// The highest value less prices of each member among some builds.
    pub fn nets_among(&self, builds: &[BuildId], prices: &[f64]) -> Vec<f64> {
        let mut nets = vec![f64::NEG_INFINITY; self.contenders.len()];
        for build in builds.iter().map(|&id| self.pool.get(id)) {
            nets[build.member] = nets[build.member].max(build.net(prices));
        }
        nets
    }

    /// Gives the program the builds among these that gain most. It returns what its prices prove of them, and whether any
    /// was new to it.
    fn draw(&mut self, builds: &[BuildId]) -> (Proof, bool) {
        let members = self.contenders.len();
        let mut nets = vec![f64::NEG_INFINITY; members];
        let mut least: Vec<_> = self.master.worths().iter().map(|worth| worth + self.least_gain()).collect();
        let mut leaders = vec![Vec::<(f64, BuildId)>::new(); members];
        for &id in builds {
            let build = self.pool.get(id);
            let net = build.net(self.master.prices());
            nets[build.member] = nets[build.member].max(net);
            if net > least[build.member] {
                let own = &mut leaders[build.member];
                own.insert(own.partition_point(|&(other, _)| other >= net), (net, id));
                own.truncate(DRAWN);
                least[build.member] = own.get(DRAWN - 1).map_or(least[build.member], |&(net, _)| net);
            }
        }
        let new = leaders.into_iter().flatten().filter(|&(_, id)| self.master.add(&self.pool, id)).count();
        (Proof::new(self.master.prices().to_vec(), nets), new > 0)
    }

    /// Solves the program over some builds, and returns what that proves of them. It may end once they have no better team.
    pub async fn mix(&mut self, builds: &[BuildId], may_give_up: bool) -> Proof {
        loop {
            self.master.solve(self.least_gain()).await;
            let (proof, has_drawn) = self.draw(builds);
            yield_now().await;
            if !has_drawn || may_give_up && self.gap(proof.bound) <= 0.0 {
                return proof;
            }
        }
    }

    /// Adds the best neighbours of a build to the pool.
    fn add_neighbours(&mut self, id: BuildId) {
        let (member, number) = (self.pool.get(id).member, self.pool.number(id));
        let contender = &mut self.contenders[member];
        let own = contender.member;
        let (mut found, mut rows) = (Vec::new(), Vec::new());
        own.problem.space.for_each_neighbour(number, |positions| {
            if let Some(score) = contender.appraiser.try_out(positions) {
                own.rows_at(positions, &mut rows);
                let net = Build { member, value: contender.value(score), rows: &rows }.net(self.master.prices());
                found.push((net, own.problem.space.number(positions)));
            }
        });
        if found.len() > NEIGHBOURS {
            found.select_nth_unstable_by(NEIGHBOURS, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            found.truncate(NEIGHBOURS);
        }
        found.sort_unstable_by_key(|&(_, number)| number);
        for (_, number) in found {
            self.add(member, number);
        }
    }

    /// Solves the program over the whole pool, and over the neighbours of each build that gets into the mixture.
    async fn climb(&mut self) {
        let mut varied = FxHashSet::default();
        loop {
            self.master.restrict(|_| true);
            self.mix(&Vec::from_iter(self.pool.ids()), false).await;
            self.round();
            let mixture = self.master.mixture().filter(|&(id, share)| share > LEAST_SHARE && varied.insert(id));
            let fresh: Vec<_> = mixture.map(|(id, _)| id).collect();
            if fresh.is_empty() {
                return;
            }
            for id in fresh {
                self.add_neighbours(id);
                yield_now().await;
            }
        }
    }

    /// Proposes the team of each member's main build in the mixture.
    pub fn round(&mut self) {
        let mut main = vec![None; self.contenders.len()];
        for (id, share) in self.master.mixture() {
            let own = &mut main[self.pool.get(id).member];
            *own = own.filter(|&(_, most)| most >= share).or(Some((id, share)));
        }
        if let Some(team) = main.into_iter().map(|own| own.map(|(id, _)| id)).collect() {
            self.propose(team);
        }
    }

    /// The search for a member's best builds in a branch, at some prices.
    fn errand(&self, member: usize, branch: &Branch, prices: &[f64], wanted: usize, least: Option<f64>) -> Errand {
        let contender = &self.contenders[member];
        let rows =
            |test: &dyn Fn(&Decision) -> bool| branch.decisions.iter().filter(|it| test(it)).map(|it| it.row).collect();
        let terms = Terms {
            factor: contender.factor,
            prices,
            banned: rows(&|decision| (decision.member == member) != decision.takes),
            needed: rows(&|decision| decision.member == member && decision.takes),
            least: least.map(|net| net + contender.factor * contender.alone),
        };
        let own = branch.builds.iter().filter(|&&id| self.pool.get(id).member == member);
        let mut known: Vec<_> = own.map(|&id| (self.pool.get(id).net(prices), id)).collect();
        known.sort_by(|a, b| b.0.total_cmp(&a.0));
        let known = known.into_iter().take(wanted).map(|(_, id)| self.pool.number(id)).collect();
        Errand { problem: contender.member.priced(&terms), wanted, known }
    }

    /// Searches for the best builds of the members that are not listed, and returns what the prices prove of a branch.
    pub async fn search(&mut self, branch: &mut Branch, prices: Vec<f64>) -> Result<Proof, Error> {
        let members: Vec<_> = (0..self.contenders.len()).filter(|&member| !self.is_listed(member)).collect();
        let errands: Vec<_> =
            members.iter().map(|&member| self.errand(member, branch, &prices, SEARCHED, None)).collect();
        for (member, numbers) in members.into_iter().zip(self.scouts.run(&errands).await?) {
            branch.builds.extend(numbers.into_iter().filter_map(|number| self.add(member, number)));
        }
        branch.builds.sort_unstable();
        branch.builds.dedup();
        let nets = self.nets_among(&branch.builds, &prices);
        Ok(Proof::new(prices, nets))
    }

    /// Searches at some prices, and keeps them if they lower the bound on all teams.
    pub async fn try_prices(&mut self, prices: Vec<f64>) -> Result<(), Error> {
        let proof =
            self.search(&mut Branch { decisions: Vec::new(), builds: self.pool.ids().collect() }, prices).await?;
        if proof.bound < self.proof.bound {
            self.proof = proof;
            self.announce(self.proof.bound);
        }
        Ok(())
    }

    /// Lowers the bound on all teams as far as prices can.
    pub async fn tune_prices(&mut self) -> Result<(), Error> {
        let mut last_value = f64::NEG_INFINITY;
        for round in 0.. {
            self.climb().await;
            let value = self.master.value();
            if self.gap(self.proof.bound) <= 0.0
                || self.proof.bound - value <= self.tolerance.max(CLOSE_SHARE * self.gap(value))
            {
                break;
            }
            let is_settling = value - last_value < SETTLING_SHARE * (self.proof.bound - value);
            let smoothing = if is_settling { 0.0 } else { SMOOTHING };
            let pairs = self.proof.prices.iter().zip(self.master.prices());
            self.try_prices(pairs.map(|(lowest, own)| smoothing * lowest + (1.0 - smoothing) * own).collect()).await?;
            if !self.draw(&Vec::from_iter(self.pool.ids())).1 && is_settling {
                break;
            }
            last_value = value;
            if round == EARLY_DIVE {
                self.branch(Reach::Pool, 1).await?;
            }
        }
        Ok(())
    }

    /// Lists up to so many builds of each member that could be in a better team.
    pub async fn list(&mut self, wanted: usize) -> Result<(), Error> {
        let gap = self.gap(self.proof.bound);
        let all = Branch { decisions: Vec::new(), builds: self.hopefuls() };
        let members: Vec<_> = (0..self.contenders.len()).filter(|&member| !self.is_listed(member)).collect();
        let errand = |&member: &usize| {
            self.errand(member, &all, &self.proof.prices, wanted, Some(self.proof.nets[member] - gap))
        };
        let errands: Vec<_> = members.iter().map(errand).collect();
        for (member, numbers) in members.into_iter().zip(self.scouts.run(&errands).await?) {
            let is_all = numbers.len() < wanted;
            let last = numbers.into_iter().filter_map(|number| self.add(member, number)).last();
            self.depths[member] = last.filter(|_| !is_all).map_or(gap, |id| self.proof.loss(self.pool.get(id)));
            yield_now().await;
        }
        Ok(())
    }
}
