//! Going down the ranking, for several objectives, for results near the best, and for varied ones.
//!
//! It draws a *pool* from the top of the ranking and keeps what it can of that. What is kept narrows the problem from
//! which the next pool is drawn. A pool takes one round for each objective that its end is tied in: the next round holds
//! the earlier scores to those of the last result, and ranks by the next. So any number of ties costs nothing.

use rustc_hash::FxHashSet;
use trommel_ir::Compiler;
use trommel_space::{Objective, Problem, ScoreOrder};

use super::course::{Course, Stage};
use super::near::{limit, require_near};
use super::round::Errand;
use super::variety::Variety;
use crate::scores::{Scorer, require_reaching};
use crate::task::Keeping;
use crate::{Goal, Question, Results};

/// The first pool, where results may be left out. It costs a search little more than one result does.
const FIRST_DEPTH: usize = 256;

pub(super) struct Descent<'a> {
    problem: &'a Problem,
    question: Question,
    wanted: usize,
    objectives: Vec<Objective>,
    scorer: Scorer,
}

impl<'a> Descent<'a> {
    pub fn new(problem: &'a Problem, question: Question, wanted: usize, compiler: Option<Compiler>) -> Self {
        let objectives: Vec<_> = problem.objectives().collect();
        Descent { problem, question, wanted, scorer: Scorer::new(problem, &objectives, compiler), objectives }
    }

    /// The most rounds of a pool. Under `distinct` each key has ties of its own, which the collector must decide.
    fn levels(&self) -> usize {
        if self.problem.distinct.is_some() { 1 } else { self.objectives.len() }
    }

    fn depth(&self, stage: &Stage) -> usize {
        match stage.depth {
            0 if self.question.is_varied() => FIRST_DEPTH,
            0 if self.question.within.is_some() => FIRST_DEPTH.min(self.wanted),
            0 => self.wanted,
            depth => depth,
        }
    }

    /// Some results with their ranks, each once and in ranked order.
    fn ranked(&mut self, numbers: impl Iterator<Item = u128>) -> Vec<(Vec<i128>, u128)> {
        let space = &self.problem.space;
        let mut ranked: Vec<_> = numbers.map(|it| (self.scorer.ranks_at(&space.positions(it)), it)).collect();
        ranked.sort_unstable();
        ranked.dedup();
        ranked
    }

    /// Keeps what it can of a pool, and says whether any result below that could still be kept.
    fn descend(&self, kept: &mut Vec<u128>, pool: &[(Vec<i128>, u128)]) -> bool {
        let best = kept.first().or(pool.first().map(|(_, number)| number));
        let limit = self.question.within.zip(best).and_then(|(percent, &best)| limit(self.problem, best, percent));
        let worst = limit.map(|(objective, score)| ScoreOrder::new(&self.problem.graph, objective).rank(score));
        let earlier: FxHashSet<_> = kept.iter().copied().collect();
        let mut variety = self.question.is_varied().then(|| Variety::new(self.problem, &self.question, kept));
        for (ranks, number) in pool {
            if kept.len() == self.wanted || worst.is_some_and(|worst| ranks[0] > worst) {
                return false;
            }
            if !earlier.contains(number) && variety.as_mut().is_none_or(|variety| variety.admit(*number)) {
                kept.push(*number);
            }
        }
        kept.len() < self.wanted
    }
}

impl Course for Descent<'_> {
    fn errand(&mut self, stage: &Stage) -> Errand {
        let mut problem = self.problem.clone();
        if let Some((percent, &best)) = self.question.within.zip(stage.kept.first()) {
            require_near(&mut problem, best, percent);
        }
        // Ruling a result out would let another of its key take its place.
        if problem.distinct.is_none() {
            if self.question.is_varied() {
                Variety::new(self.problem, &self.question, &stage.kept).narrow(&mut problem);
            }
            problem.later.clear();
            problem.objective = self.objectives.get(stage.level).copied();
        }
        let depth = self.depth(stage);
        if let Some(&last) = stage.pool.get(depth - 1) {
            let scores = self.scorer.scores(&problem.space.positions(last));
            for (&objective, score) in self.objectives.iter().zip(scores).take(stage.level) {
                require_reaching(&mut problem, objective, score);
            }
        }
        // One more shows whether the end of the pool is tied.
        let goal = Goal::Top(depth.saturating_add(usize::from(self.levels() > 1)));
        Errand { problem, goal, keeping: Keeping::Goal, known: stage.pool.clone() }
    }

    fn after(&mut self, stage: Stage, found: Vec<u128>, is_stopped: bool) -> Stage {
        let depth = self.depth(&stage);
        let Stage { mut kept, level, pool, .. } = stage;
        let mut pool = self.ranked(pool.into_iter().chain(found));
        let is_tied = pool.get(depth).is_some_and(|(next, _)| next[..=level] == pool[depth - 1].0[..=level]);
        if is_tied && level + 1 < self.levels() && !is_stopped {
            let pool = pool[..=depth].iter().map(|&(_, number)| number).collect();
            return Stage { kept, depth, level: level + 1, pool, is_done: false };
        }
        pool.truncate(depth);
        let before = kept.len();
        let goes_on = self.descend(&mut kept, &pool) && pool.len() == depth;
        let depth = match self.question.is_varied() {
            // A pool that was all ruled out is drawn again, so the next must be deeper.
            true if kept.len() == before || self.problem.distinct.is_some() => depth.saturating_mul(4),
            true => depth.max(2 * kept.len()),
            false => self.wanted,
        };
        Stage { kept, depth, is_done: !goes_on, ..Stage::default() }
    }

    fn shares(&self, stage: &Stage) -> (f64, f64) {
        let each = 1.0 / self.wanted as f64;
        let pool = if self.question.is_varied() { each } else { 1.0 - each * stage.kept.len() as f64 };
        let round = pool / self.levels().max(1) as f64;
        (each * stage.kept.len() as f64 + round * stage.level as f64, round)
    }

    fn results(&self, kept: &[u128], _: usize) -> Results {
        Results::new(&self.problem.space, kept.iter().copied())
    }
}
