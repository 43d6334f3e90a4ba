//! The boxes for a stretch of numbers.

use std::ops::Range;

use trommel_space::Space;

use super::{Plan, SearchBox, Slab, boxes};
use crate::filter::Threshold;
use crate::ranking::Bar;

/// The most boxes in a batch.
pub(crate) const MOST_BOXES: usize = 2048;

/// A box in a batch.
pub(crate) struct Job {
    pub outer: u32,
    pub inner: u32,
    /// The candidates that one of its outer choices stands for.
    pub weight: u32,
    /// The words of its threshold, then those of its axes.
    pub words: Vec<u32>,
}

pub(crate) struct Batch {
    /// The candidates that it covers.
    pub numbers: Range<u128>,
    pub jobs: Vec<Job>,
}

impl Plan {
    /// A batch from the start of `numbers`, with at most `size` candidates and `most_outer` outer choices.
    pub fn batch(&self, space: &Space, numbers: Range<u128>, size: u128, most_outer: u32, bar: Option<Bar>) -> Batch {
        let mut batch = Batch { numbers: numbers.start..numbers.start, jobs: Vec::new() };
        let (mut room, mut outer) = (size.min(numbers.end - numbers.start), 0_u128);
        // Filling the last quarter would take ever smaller boxes.
        let enough = if room == numbers.end - numbers.start { 0 } else { room / 4 };
        while room > enough || room > 0 && batch.jobs.is_empty() {
            let slab = Slab::starting_at(space, &self.layout, batch.numbers.end, room);
            let boxes = boxes(space, &self.layout, &slab);
            let with_these = boxes.iter().fold(outer, |outer, it| outer.saturating_add(it.outer));
            if with_these <= most_outer.into() && batch.jobs.len() + boxes.len() <= MOST_BOXES {
                let strict = bar.is_some_and(|bar| bar.number < batch.numbers.end);
                let threshold = self
                    .filter
                    .threshold
                    .map_or([0; Threshold::WORDS], |it| it.words(bar.map(|bar| bar.score), strict));
                let cells = boxes.iter().map(|it| it.outer * it.inner).sum::<u128>();
                batch.jobs.extend(boxes.into_iter().map(|SearchBox { outer, inner, words }| Job {
                    outer: outer as u32,
                    inner: inner as u32,
                    weight: (inner * slab.length).div_ceil(cells) as u32,
                    words: [&threshold, &words[..]].concat(),
                }));
                (batch.numbers.end, room, outer) = (batch.numbers.end + slab.length, room - slab.length, with_these);
            } else if batch.jobs.is_empty() {
                room = slab.length / 2;
            } else {
                break;
            }
        }
        batch
    }
}
