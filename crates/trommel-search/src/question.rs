//! What is asked beyond the best results: a front, the best for each row, or results that are near the best or varied.

use serde::{Deserialize, Serialize};
use trommel_space::{Problem, Stock};

use crate::{Error, Goal};

/// What [`Settings`](crate::Settings) ask besides their goal. Checkpoints store it. Each field is explained by the
/// method that sets it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the methods of `Settings` have them")]
pub struct Question {
    pub pareto: bool,
    pub per_row: Option<String>,
    pub within: Option<f64>,
    pub differ: Option<usize>,
    pub most_uses: Option<usize>,
}

fn refuse<T>(cause: impl Into<String>) -> Result<T, Error> {
    Err(Error::Question(cause.into()))
}

impl Question {
    /// Whether it asks nothing.
    pub fn is_plain(&self) -> bool {
        *self == Question::default()
    }

    /// Whether its answer is a list of its own length, which a goal can only cut or count.
    pub fn has_own_list(&self) -> bool {
        self.pareto || self.per_row.is_some()
    }

    /// Whether keeping a result depends on the items of those kept before it.
    pub(crate) fn is_varied(&self) -> bool {
        self.differ.is_some() || self.most_uses.is_some()
    }

    /// Fails if the answer does not follow from the answers for parts of the space.
    pub fn check_shards(&self) -> Result<(), Error> {
        if self.is_varied() {
            return refuse(
                "varied results cannot be merged from shards, since whether one is kept depends on all that rank above \
                 it; run it as one search",
            );
        }
        if self.within.is_some_and(|percent| percent > 100.0) {
            return refuse(
                "results within more than 100% cannot be merged from shards, since a shard with a worse best would \
                 keep fewer; run it as one search",
            );
        }
        Ok(())
    }

    /// The place of the table whose rows are asked for.
    pub(crate) fn table(&self, problem: &Problem) -> Result<Option<usize>, Error> {
        let Some(name) = &self.per_row else { return Ok(None) };
        let is_picked = |&table: &usize| problem.holdings.iter().any(|holding| holding.stock == Stock::Rows(table));
        let picked: Vec<_> = (0..problem.tables.len()).filter(is_picked).collect();
        if let Some(&table) = picked.iter().find(|&&table| problem.tables[table] == *name) {
            return Ok(Some(table));
        }
        let names: Vec<_> = picked.iter().map(|&table| format!("`{}`", problem.tables[table])).collect();
        let others = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        refuse(format!("the model picks no rows from a table named `{name}`; it picks from {others}"))
    }

    /// Fails if it makes no sense for a problem and a goal.
    pub fn check(&self, problem: &Problem, goal: Goal) -> Result<(), Error> {
        self.table(problem)?;
        let has_rows = problem.holdings.iter().any(|holding| matches!(holding.stock, Stock::Rows(_)));
        let cuts_ranking = self.is_varied() || self.within.is_some() && self.per_row.is_none();
        let faults = [
            (self.pareto && self.per_row.is_some(), "ask for a Pareto front or for the best of each row, not both"),
            (self.pareto && self.within.is_some(), "`within` does not apply to a Pareto front"),
            (
                self.has_own_list() && self.is_varied(),
                "varied results come from the top of the ranking, not from a front or from the best of each row",
            ),
            (self.pareto && problem.objective.is_none(), "a Pareto front needs `maximize` or `minimize` in the model"),
            (
                self.within.is_some() && problem.objective.is_none(),
                "`within` needs `maximize` or `minimize` in the model",
            ),
            (self.within.is_some_and(|it| !(it.is_finite() && it >= 0.0)), "`within` must be a percentage from 0 up"),
            (self.differ == Some(0), "results must differ in at least 1 item"),
            (self.most_uses == Some(0), "a row must have at least 1 use"),
            (
                self.most_uses.is_some() && !has_rows,
                "a limit on uses counts rows, and the model picks none from a table",
            ),
            (
                self.per_row.is_some() && problem.distinct.is_some(),
                "the best result of each row cannot also be `distinct`; remove that line from the model",
            ),
            (
                cuts_ranking && !matches!(goal, Goal::Top(_)),
                "varied results, and those near the best, come from the top of the ranking; say how many with `top`",
            ),
        ];
        faults.into_iter().find(|(is_met, _)| *is_met).map_or(Ok(()), |(_, cause)| refuse(cause))
    }
}
