//! What a run is asked, and how. JavaScript has checked its types, and writes large numbers as text.

use std::time::Duration;

use serde::Deserialize;
use trommel::{Backend, By, Goal, Precision, Settings};

use crate::failure::Failure;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum BackendName {
    #[default]
    Auto,
    Cpu,
    Gpu,
    Reference,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Search,
    /// A search of a range, which gives only the numbers of its results.
    Shard,
    /// A search of the numbers that it is fed.
    Merge,
    Iterate,
    Team,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub kind: Kind,
    /// The place of the model among those of the members.
    #[serde(default)]
    pub member: usize,
    top: Option<u64>,
    #[serde(default)]
    counts: bool,
    #[serde(default)]
    pareto: bool,
    pub per_row: Option<String>,
    within: Option<f64>,
    differ: Option<u64>,
    most_uses: Option<u64>,
    range: Option<[String; 2]>,
    bar: Option<String>,
    #[serde(default)]
    known: Vec<String>,
    /// In seconds.
    time_limit: Option<f64>,
    #[serde(default)]
    backend: BackendName,
    prune: Option<bool>,
    max_steps: Option<u64>,
    precision: Option<String>,
    by: Option<String>,
    #[serde(default)]
    pub shared: Vec<String>,
}

pub fn number(digits: &str) -> Result<u128, Failure> {
    digits.parse().map_err(|_| Failure::bad_input(format!("{digits} is not the number of a candidate")))
}

pub fn numbers(all: &[String]) -> Result<Vec<u128>, Failure> {
    all.iter().map(|digits| number(digits)).collect()
}

/// Nothing in memory is more than a `usize` counts.
fn amount(wanted: u64) -> usize {
    wanted.try_into().unwrap_or(usize::MAX)
}

impl Order {
    pub fn backend(&self) -> Backend {
        match self.backend {
            BackendName::Auto => Backend::Auto,
            BackendName::Cpu => Backend::Cpu,
            BackendName::Gpu => Backend::Gpu,
            BackendName::Reference => Backend::Reference,
        }
    }

    pub fn by(&self) -> By {
        match self.by.as_deref() {
            Some("total") => By::Total,
            Some("priority") => By::Priority,
            _ => By::Share,
        }
    }

    pub fn settings(&self) -> Result<Settings, Failure> {
        let mut settings = Settings::default().backend(self.backend()).prune(self.prune.unwrap_or(true));
        if self.kind != Kind::Team {
            let listing = self.top.map_or(Goal::All, |top| Goal::Top(amount(top)));
            settings = settings.goal(if self.counts { Goal::Count } else { listing });
        }
        if self.pareto {
            settings = settings.pareto();
        }
        if self.precision.as_deref() == Some("single") {
            settings = settings.precision(Precision::Single);
        }
        if let Some([start, end]) = &self.range {
            settings = settings.range(number(start)?..number(end)?);
        }
        if let Some(bar) = &self.bar {
            settings = settings.bar(number(bar)?);
        }
        let time_limit = self.time_limit.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        settings = time_limit.into_iter().fold(settings, Settings::time_limit);
        settings = self.per_row.as_deref().into_iter().fold(settings, Settings::per_row);
        settings = self.within.into_iter().fold(settings, Settings::within);
        settings = self.differ.map(amount).into_iter().fold(settings, Settings::differ);
        settings = self.most_uses.map(amount).into_iter().fold(settings, Settings::most_uses);
        settings = self.max_steps.into_iter().fold(settings, Settings::max_steps);
        Ok(settings.start_from(numbers(&self.known)?))
    }
}
