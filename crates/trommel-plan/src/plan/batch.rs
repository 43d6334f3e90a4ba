//! The boxes for a stretch of numbers, or for some leaves of a tree.

use std::ops::Range;

use trommel_ir::Value;
use trommel_space::{Bar, Region, Space};

use super::Plan;
use crate::filter::Threshold;
use crate::layout::{MOST_LISTED, boxes, listed_box};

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
    /// The positions that the boxes of a listed layout refer to.
    pub lists: Vec<u32>,
    size: u128,
    spare_outer: u128,
}

/// The threshold for a bar: a score, and whether ties with it lose.
fn threshold_words(plan: &Plan, bar: Option<(Value, bool)>) -> [u32; Threshold::WORDS] {
    let (score, ties_lose) = bar.unzip();
    plan.filter.threshold.map(|it| it.words(score, ties_lose == Some(true))).unwrap_or_default()
}

impl Batch {
    /// An empty batch for at most `size` candidates and `most_outer` outer choices.
    pub fn new(size: u128, most_outer: u32) -> Batch {
        Batch { jobs: Vec::new(), candidates: 0, lists: Vec::new(), size, spare_outer: most_outer.into() }
    }

    /// Adds a region as a box of a listed layout, and says whether it fitted. Each of its cells counts as a candidate.
    pub fn add_leaf(&mut self, plan: &Plan, region: &Region, bar: Option<(Value, bool)>) -> bool {
        let mut end = self.lists.len() as u128;
        let places = region.domains.iter().map(|domain| {
            end += domain.length();
            end - domain.length()..end
        });
        let leaf = listed_box(&plan.layout, places);
        let cells = leaf.outer.saturating_mul(leaf.inner);
        let has_room =
            self.jobs.len() < MOST_BOXES && end <= MOST_LISTED as u128 && cells <= self.size - self.candidates;
        // Either index must fit a word. The outer ones of all boxes together must too.
        if !has_room || leaf.outer.max(leaf.inner) > self.spare_outer {
            return false;
        }
        let words = [&threshold_words(plan, bar), &leaf.words[..]].concat();
        self.jobs.push(Job { outer: leaf.outer as u32, inner: leaf.inner as u32, weight: leaf.inner as u32, words });
        self.lists.extend(region.domains.iter().flat_map(|domain| domain.positions()));
        self.candidates += cells;
        self.spare_outer -= leaf.outer;
        true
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
                let threshold = threshold_words(plan, bar.map(|bar| (bar.score, bar.number < numbers.start)));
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
