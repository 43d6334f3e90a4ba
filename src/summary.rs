//! The counts and the times of a search, or of those of all members together.

use std::time::Duration;

use serde_json::{Value, json};
use trommel::{Processor, Progress, Search};

use crate::output::json_value;

pub struct Summary {
    startup: Duration,
    /// For each search its progress, and its faults if they are known.
    searches: Vec<(Progress, Option<u128>)>,
    /// That of the only search. Those of members are not comparable.
    bound: Option<Value>,
}

impl Summary {
    pub fn after(startup: Duration) -> Summary {
        Summary { startup, searches: Vec::new(), bound: None }
    }

    pub fn add(&mut self, search: &Search<'_>) {
        self.searches.push((search.progress(), search.faulted()));
        self.bound = search.model().member().is_none().then(|| search.bound()).flatten().map(json_value);
    }

    pub fn json(&self, is_complete: bool, processor: &Processor, elapsed: Duration) -> Value {
        let total = |count: fn(&Progress) -> u128| {
            self.searches.iter().map(|(progress, _)| count(progress)).fold(0, u128::saturating_add).to_string()
        };
        let faulted = self.searches.iter().try_fold(0_u128, |sum, &(_, own)| sum.checked_add(own?));
        json!({
            "complete": is_complete,
            "candidates": total(|it| it.candidates),
            "covered": total(|it| it.covered),
            "evaluated": total(|it| it.evaluated),
            "skipped": total(|it| it.covered - it.evaluated),
            "faulted": faulted.map(|count| count.to_string()),
            "results": total(|it| it.results),
            "bound": self.bound,
            "backend": processor.backend(),
            "device": processor.to_string(),
            "seconds": {"startup": self.startup.as_secs_f64(), "search": (elapsed - self.startup).as_secs_f64()},
        })
    }
}
