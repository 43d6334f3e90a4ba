//! The options of `search` and `team`.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use trommel::{Goal, Model, Settings};

use super::names::ByName;
use super::{GoalArguments, ModelArguments, RunArguments, SavingArguments, StagingArguments, with};
use crate::values::{percent, seconds, shard, size, threads};

#[derive(Args)]
pub struct SearchArguments {
    #[command(flatten)]
    pub model: ModelArguments,
    #[command(flatten)]
    goal: GoalArguments,
    #[command(flatten)]
    question: QuestionArguments,
    /// Only list the rows of this table that no result picks, or none of those --within reach of the best
    #[arg(long, value_name = "TABLE", conflicts_with_all = [
        "goal", "pareto", "per_row", "differ", "most_uses", "range", "shard", "start_from", "checkpoint", "time_limit", "summary"
    ])]
    pub unused: Option<String>,
    /// Draw the front of two objectives
    #[arg(long, value_name = "FILE.svg", requires = "pareto", conflicts_with_all = ["members", "count"])]
    pub plot: Option<PathBuf>,
    /// Search once for each row of this table, whose cells replace the params of the same names
    #[arg(long, value_name = "FILE", conflicts_with = "start_from")]
    pub members: Option<PathBuf>,
    /// Search only the Ith of N equal parts, from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(u32, u32)>,
    /// Start with the best results in the checkpoint of another search of this model, and prune with their bar
    #[arg(long, value_name = "CHECKPOINT", conflicts_with_all = ["all", "count"])]
    pub start_from: Vec<PathBuf>,
    #[command(flatten)]
    pub long: LongArguments,
    #[command(flatten)]
    staging: StagingArguments,
    #[command(flatten)]
    pub run: RunArguments,
}

#[derive(Args)]
struct QuestionArguments {
    /// The results that no other equals or beats in every objective and beats in one
    #[arg(long)]
    pareto: bool,
    /// For each row of this table, the best result that picks it
    #[arg(long, value_name = "TABLE")]
    per_row: Option<String>,
    /// Only results whose first score is at most this share of the best one away from it
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    within: Option<f64>,
    /// Going down the ranking, keep a result only if it has N items that are not in each one kept
    #[arg(long, value_name = "N")]
    differ: Option<usize>,
    /// Going down the ranking, keep a result only if none of its rows is in N that are kept
    #[arg(long, value_name = "N")]
    most_uses: Option<usize>,
}

/// What a search and a team have in common.
#[derive(Args)]
pub struct LongArguments {
    /// Sweep the whole space, without ruling out parts of it by their bounds
    #[arg(long)]
    no_prune: bool,
    /// Stop after this long with what has been found, and exit with 3
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// The most memory for merged states, such as 500M or 8G [default: half of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<usize>,
    #[command(flatten)]
    pub saving: SavingArguments,
    /// The most GPUs to use [default: the best, and all others of the same model]
    #[arg(long, value_name = "N", value_parser = threads)]
    gpus: Option<NonZero<usize>>,
}

#[derive(Args)]
pub struct TeamArguments {
    #[command(flatten)]
    pub model: ModelArguments,
    /// A table with a row for each member: cells that replace params, and perhaps its name, weight and model
    #[arg(long, value_name = "FILE")]
    pub members: PathBuf,
    /// What makes a team the best
    #[arg(long, value_enum, default_value_t)]
    pub by: ByName,
    /// Let several members have the same row of this table
    #[arg(long, value_name = "TABLE")]
    pub shared: Vec<String>,
    /// Use only WebGPU's default features
    #[arg(long)]
    baseline: bool,
    #[command(flatten)]
    pub long: LongArguments,
    #[command(flatten)]
    pub run: RunArguments,
}

impl QuestionArguments {
    fn apply(&self, settings: Settings) -> Settings {
        let settings = if self.pareto { settings.pareto() } else { settings };
        let settings = with(with(settings, self.per_row.as_deref(), Settings::per_row), self.within, Settings::within);
        with(with(settings, self.differ, Settings::differ), self.most_uses, Settings::most_uses)
    }
}

impl LongArguments {
    fn apply(&self, settings: Settings) -> Settings {
        with(with(settings.prune(!self.no_prune), self.memory, Settings::memory), self.gpus, Settings::gpus)
    }

    /// Settings with what is left of the time limit of a command that began then.
    pub fn limited(&self, settings: Settings, began: Instant) -> Settings {
        with(settings, self.time_limit.map(|limit| limit.saturating_sub(began.elapsed())), Settings::time_limit)
    }
}

impl SearchArguments {
    /// Whether results are written as they come.
    pub fn streams(&self, model: &Model) -> bool {
        let has_own_list = self.question.pareto || self.question.per_row.is_some();
        !has_own_list && self.goal.goal().unwrap_or(Goal::usual(model.score().is_some())) == Goal::All
    }

    pub fn settings(&self) -> Settings {
        let settings = self.question.apply(self.goal.settings().tuning(self.staging.tuning()));
        let settings = with(settings, self.shard, |settings, (shard, shards)| settings.shard(shard, shards));
        self.run.apply(self.long.apply(settings))
    }
}

impl TeamArguments {
    pub fn settings(&self) -> Settings {
        self.run.apply(self.long.apply(Settings::default().baseline(self.baseline)))
    }
}
