//! The boxes for a stretch of numbers.

use std::ops::Range;

use trommel_space::{Bar, Space};

use super::Plan;
use crate::filter::Threshold;
use crate::layout::boxes;

/// The most boxes in a batch. Their words are sent with each batch, and each workgroup bisects them to find its own.
pub const MOST_BOXES: usize = 2048;

/// A box in a batch.
pub struct Job {
    /// Its outer choices.
    pub outer: u32,
    /// Its inner choices.
    pub inner: u32,
    /// The candidates that one of its outer choices stands for.
    pub weight: u32,
    /// The words of its threshold, then those of its axes.
    pub words: Vec<u32>,
}

/// Boxes, and what is left of the limits on them.
pub struct Batch {
    /// In the order of their numbers.
    pub jobs: Vec<Job>,
    /// The candidates in them.
    pub candidates: u128,
    size: u128,
    spare_outer: u128,
}

/// The threshold for candidates from this number on.
fn threshold_words(plan: &Plan, bar: Option<Bar>, first: u128) -> [u32; Threshold::WORDS] {
    let Some(threshold) = plan.filter.threshold else { return [0; Threshold::WORDS] };
    let ties_lose = bar.is_some_and(|bar| bar.number < first);
    threshold.words(bar.map(|bar| bar.score), ties_lose)
}

impl Batch {
    /// An empty batch for at most `size` candidates and `most_outer` outer choices.
    pub fn new(size: u128, most_outer: u32) -> Batch {
        Batch { jobs: Vec::new(), candidates: 0, size, spare_outer: most_outer.into() }
    }

    /// Takes numbers from the start of `numbers`, until there are none or it is full.
    pub fn fill(&mut self, space: &Space, plan: &Plan, numbers: &mut Range<u128>, bar: Option<Bar>) {
        while !numbers.is_empty() {
            let room = self.size - self.candidates;
            let left = numbers.end - numbers.start;
            // Filling the last quarter would take ever smaller boxes.
            if room < left && room <= self.size / 4 {
                return;
            }
            let run = plan.layout.run_from(space, numbers.start, room.min(left));
            let boxes = boxes(space, &plan.layout, &run);
            let outer = boxes.iter().fold(0_u128, |outer, it| outer.saturating_add(it.outer));
            if outer <= self.spare_outer && self.jobs.len() + boxes.len() <= MOST_BOXES {
                let threshold = threshold_words(plan, bar, numbers.start);
                let cells = boxes.iter().map(|it| it.outer * it.inner).sum::<u128>();
                for search_box in boxes {
                    self.jobs.push(Job {
                        outer: search_box.outer as u32,
                        inner: search_box.inner as u32,
                        // Not every cell is a candidate, so the run's are shared out by cells.
                        weight: (search_box.inner * run.length).div_ceil(cells) as u32,
                        words: [&threshold, &search_box.words[..]].concat(),
                    });
                }
                numbers.start += run.length;
                self.candidates += run.length;
                self.spare_outer -= outer;
            } else if self.jobs.is_empty() {
                // Not even one run fits, so a shorter one is tried.
                self.size = run.length / 2;
            } else {
                return;
            }
        }
    }
}
