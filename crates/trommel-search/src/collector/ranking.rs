//! Where a result stands among all others.

use trommel_space::{Bar, Objective, Problem, ScoreOrder, Space};

use crate::judge::Hit;
use crate::scores::Scorer;
use crate::task::Task;

/// The rank of each score, and then the number. Lower is better.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub first: i128,
    pub later: Box<[i128]>,
    pub number: u128,
}

pub(super) struct Ranking<'a> {
    space: &'a Space,
    order: ScoreOrder,
    /// For the later objectives, if there are any.
    scorer: Option<Scorer>,
}

impl<'a> Ranking<'a> {
    pub fn new(problem: &'a Problem, objective: Objective, task: &Task) -> Self {
        Ranking {
            space: &problem.space,
            order: ScoreOrder::new(&problem.graph, objective),
            scorer: (!problem.later.is_empty()).then(|| Scorer::new(problem, &problem.later, task.compiler)),
        }
    }

    pub fn place(&mut self, hit: Hit) -> Place {
        let later = self.scorer.as_mut().map(|scorer| scorer.ranks_at(&self.space.positions(hit.number)));
        Place { first: self.order.rank(hit.score), later: later.unwrap_or_default().into(), number: hit.number }
    }

    /// The bar that a result sets. A tie with it may win by a later score, whatever its number.
    pub fn bar(&self, hit: Hit) -> Bar {
        Bar { score: hit.score, number: if self.scorer.is_some() { Bar::NO_NUMBER } else { hit.number } }
    }

    /// As [`ScoreOrder::surely_loses`]. It saves rounding the score of nearly every loser.
    pub fn surely_loses(&self, hit: Hit, bar: Bar) -> bool {
        self.order.surely_loses(hit.score, bar.score, hit.number > bar.number)
    }
}
