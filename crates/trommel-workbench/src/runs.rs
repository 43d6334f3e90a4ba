//! The models of the last runs. An explanation comes from these, and so from the very data that was searched.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use trommel::Model;

/// Enough for each of several pages to have made a few runs, while each holds its tables in memory.
const MOST: usize = 16;

/// With their ids, the oldest first. A run has one model, or one for each member.
#[derive(Default)]
pub struct Runs(Mutex<VecDeque<(u64, Arc<[Model]>)>>);

impl Runs {
    /// Gives the id of a new run. One that it replaces is forgotten, so that a busy page does not displace the others'.
    pub fn keep(&self, models: &[Model], replaced: Option<u64>) -> u64 {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let id = kept.back().map_or(1, |(last, _)| last + 1);
        kept.retain(|&(own, _)| Some(own) != replaced);
        if kept.len() == MOST {
            kept.pop_front();
        }
        kept.push_back((id, models.into()));
        id
    }

    pub fn get(&self, id: u64) -> Option<Arc<[Model]>> {
        let kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.iter().find(|&&(own, _)| own == id).map(|(_, models)| models.clone())
    }
}
