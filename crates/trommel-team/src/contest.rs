//! Some members who contend for rows: what their builds are worth, which are known, and the best team of those.

use rustc_hash::FxHashSet;

use crate::SharedBoard;
use crate::master::Master;
use crate::member::{Appraiser, Member};
use crate::pool::{Build, BuildId, Pool};
use crate::scouts::Scouts;

/// Teams whose sums differ by less than this share of the size of their terms tie. Searches rank to twelve digits, and
/// a bound adds one up for each member.
const TIE: f64 = 1e-10;
/// Where any team will do, all are worth 0, and a bound this far below that proves that there is none.
const NO_TEAM: f64 = -1e-6;

/// A member, and what its results are worth.
pub(crate) struct Contender<'c> {
    pub member: &'c Member<'c>,
    pub appraiser: Appraiser,
    /// What a 1 of its objective adds to the team's sum, of which more is better.
    pub factor: f64,
    /// Its objective alone.
    pub alone: f64,
}

impl Contender<'_> {
    pub fn value(&self, score: f64) -> f64 {
        if self.factor == 0.0 { 0.0 } else { self.factor * (score - self.alone) }
    }
}

/// Prices, and what they prove.
#[derive(Clone)]
pub(crate) struct Proof {
    pub prices: Vec<f64>,
    /// The highest value less prices of each member.
    pub nets: Vec<f64>,
    /// No team is worth more. A team falls short of this by at least what its builds fall short of `nets`.
    pub bound: f64,
}

impl Proof {
    pub fn new(prices: Vec<f64>, nets: Vec<f64>) -> Proof {
        Proof { bound: prices.iter().chain(&nets).sum(), prices, nets }
    }

    #[inline]
    pub fn loss(&self, build: Build<'_>) -> f64 {
        self.nets[build.member] - build.net(&self.prices)
    }
}

pub(crate) struct Contest<'c> {
    pub contenders: Vec<Contender<'c>>,
    pub scouts: &'c Scouts,
    /// Where its best team and its bound are shown, if they are those of the whole team.
    pub board: Option<&'c SharedBoard>,
    pub pool: Pool,
    pub master: Master,
    /// The best team, and its value.
    pub team: Vec<BuildId>,
    pub best: f64,
    pub tolerance: f64,
    /// The lowest bound by prices on all teams.
    pub proof: Proof,
    /// For each member, the loss by that proof below which all its builds are in the pool.
    pub depths: Vec<f64>,
}

impl<'c> Contest<'c> {
    /// One that knows a team, or else one in which any will do and all factors are zero.
    pub fn new(contenders: Vec<Contender<'c>>, scouts: &'c Scouts, team: Option<&[u128]>) -> Self {
        let members = contenders.len();
        let rows = contenders.iter().map(|contender| contender.member.row_count()).max().unwrap_or(0);
        let mut contest = Contest {
            contenders,
            scouts,
            board: None,
            pool: Pool::default(),
            master: Master::new(members, rows, -1.0),
            team: Vec::new(),
            best: NO_TEAM,
            tolerance: TIE,
            proof: Proof::new(vec![0.0; rows], vec![0.0; members]),
            depths: vec![0.0; members],
        };
        if let Some(numbers) = team {
            contest.team =
                numbers.iter().enumerate().filter_map(|(member, &number)| contest.add(member, number)).collect();
            contest.best = contest.team.iter().map(|&id| contest.pool.get(id).value).sum();
            contest.tolerance = TIE * contest.size();
            // A team in which one goes without must be worse than this one, whatever the others gain.
            contest.master = Master::new(members, rows, 2.0 * contest.best - contest.tolerance);
        }
        contest
    }

    /// The size of the terms of the best team's sum.
    fn size(&self) -> f64 {
        self.contenders.iter().map(|contender| (contender.factor * contender.alone).abs()).sum::<f64>() - self.best
    }

    /// Adds a result of a member to the pool, unless its score is infinitely bad.
    pub fn add(&mut self, member: usize, number: u128) -> Option<BuildId> {
        let contender = &mut self.contenders[member];
        let positions = contender.member.problem.space.positions(number);
        let score = contender.appraiser.score(&positions);
        let (value, mut rows) = (contender.value(score), Vec::new());
        contender.member.rows_at(&positions, &mut rows);
        value.is_finite().then(|| self.pool.add(number, Build { member, value, rows: &rows }))
    }

    /// By how much a bound lies above what ties with the best team.
    pub fn gap(&self, bound: f64) -> f64 {
        bound - self.best - self.tolerance
    }

    /// Whether the pool has every build of a member that could be in a better team.
    pub fn is_listed(&self, member: usize) -> bool {
        self.depths[member] >= self.gap(self.proof.bound)
    }

    /// The builds that could be in a better team.
    pub fn hopefuls(&self) -> Vec<BuildId> {
        let gap = self.gap(self.proof.bound);
        self.pool.ids().filter(|&id| self.proof.loss(self.pool.get(id)) <= gap).collect()
    }

    /// Takes a build of each member, in order, if they are a better team.
    pub fn propose(&mut self, team: Vec<BuildId>) {
        let value: f64 = team.iter().map(|&id| self.pool.get(id).value).sum();
        let mut taken = FxHashSet::default();
        if self.gap(value) <= 0.0 || !team.iter().flat_map(|&id| self.pool.get(id).rows).all(|row| taken.insert(row)) {
            return;
        }
        (self.team, self.best) = (team, value);
        if let Some(board) = self.board {
            self.tolerance = TIE * self.size();
            board.lock().standing.team = self.numbers();
        }
    }

    /// The numbers of the best team's builds.
    pub fn numbers(&self) -> Vec<u128> {
        self.team.iter().map(|&id| self.pool.number(id)).collect()
    }

    /// Shows a bound on the teams that are better than the best.
    pub fn announce(&self, bound: f64) {
        let Some(board) = self.board else { return };
        let standing = &mut board.lock().standing;
        standing.least_loss = standing.least_loss.max(-bound.max(self.best));
        standing.prices = (0..).zip(self.proof.prices.iter().copied()).filter(|&(_, price)| price > 0.0).collect();
    }
}
