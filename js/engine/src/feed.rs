//! The numbers that a merge is fed between two calls.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

#[derive(Default)]
struct Queue {
    /// An entry without numbers says that there are no more.
    batches: VecDeque<Option<Vec<u128>>>,
    is_hungry: bool,
}

/// A clone is the same feed.
#[derive(Clone, Default)]
pub struct Feed(Arc<Mutex<Queue>>);

impl Feed {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().expect("a panic ends the worker")
    }

    /// Adds a batch, or says that there are no more.
    pub fn give(&self, batch: Option<Vec<u128>>) {
        let mut queue = self.queue();
        queue.batches.push_back(batch);
        queue.is_hungry = false;
    }

    /// Whether its reader has asked for more than it was given.
    pub fn is_hungry(&self) -> bool {
        self.queue().is_hungry
    }
}

impl Iterator for Feed {
    type Item = Vec<u128>;

    /// It cannot wait, and so gives an empty batch for the time being.
    fn next(&mut self) -> Option<Vec<u128>> {
        let mut queue = self.queue();
        queue.is_hungry = queue.batches.is_empty();
        queue.batches.pop_front().unwrap_or(Some(Vec::new()))
    }
}
