//! A batch as words: the boxes for a stretch of numbers, each behind a head that tells workgroups where they stand.

use std::ops::Range;

use trommel_space::Space;

use crate::filter::Threshold;
use crate::plan::{CHUNK, Plan, SearchBox, Slab, boxes};
use crate::ranking::Bar;

/// The threads in a workgroup, and the inner choices in its table.
pub(super) const THREADS: u32 = 128;
/// The most boxes in a batch. Scratch memory starts with a count of sifted choices for each.
pub(super) const MOST_BOXES: usize = 2048;
/// The most outer choices of a batch that is sifted, each of which may take a word of scratch memory.
pub(super) const MOST_SIFTED: usize = 1 << 23;
const MOST_OUTER: u128 = 1 << 30;

/// The places of words in `work`, after the stamp.
pub(super) const BOX_COUNT: u32 = 1;
pub(super) const FIRST_BOX: u32 = 2;

/// The places of words in a box's head.
pub(super) mod head {
    /// Its first workgroup in the sweep.
    pub const FIRST_GROUP: usize = 0;
    /// Its first workgroup in the sift.
    pub const FIRST_SIFT_GROUP: usize = 1;
    /// Its numbers of choices.
    pub const OUTER: usize = 2;
    pub const INNER: usize = 3;
    /// Where its sifted choices start in scratch memory.
    pub const SIFTED: usize = 4;
    /// The candidates that one of its outer choices stands for.
    pub const WEIGHT: usize = 5;
    pub const THRESHOLD: usize = 6;
    pub const WORDS: usize = THRESHOLD + super::Threshold::WORDS;
}

/// The words of a box, with its head.
pub(super) fn box_words(plan: &Plan) -> usize {
    head::WORDS + plan.layout.axis_words()
}

pub(super) struct Work {
    /// The candidates that it covers.
    pub numbers: Range<u128>,
    pub words: Vec<u32>,
    pub groups: u32,
    pub sift_groups: u32,
    outer: u128,
}

impl Work {
    /// A batch from the start of `numbers`, of about `size` candidates at most.
    pub fn new(space: &Space, plan: &Plan, numbers: Range<u128>, size: u128, bar: Option<Bar>) -> Work {
        let mut work =
            Work { numbers: numbers.start..numbers.start, words: vec![0], groups: 0, sift_groups: 0, outer: 0 };
        let most_outer = if plan.sift.is_some() { MOST_SIFTED as u128 } else { MOST_OUTER };
        let mut room = size.min(numbers.end - numbers.start);
        // Filling the last quarter would take ever smaller boxes.
        let enough = if room == numbers.end - numbers.start { 0 } else { room / 4 };
        while room > enough || room > 0 && work.numbers.is_empty() {
            let slab = Slab::starting_at(space, &plan.layout, work.numbers.end, room);
            let boxes = boxes(space, &plan.layout, &slab);
            let outer = boxes.iter().fold(work.outer, |outer, it| outer.saturating_add(it.outer));
            if outer <= most_outer && work.words[0] as usize + boxes.len() <= MOST_BOXES {
                let strict = bar.is_some_and(|bar| bar.number < work.numbers.end);
                let threshold =
                    plan.filter.threshold.map(|it| it.words(bar.map(|bar| bar.score), strict)).unwrap_or_default();
                let cells = boxes.iter().map(|it| it.outer * it.inner).sum::<u128>();
                boxes.iter().for_each(|it| work.push(plan, it, (it.inner * slab.length).div_ceil(cells), threshold));
                work.numbers.end += slab.length;
                room -= slab.length;
            } else if work.numbers.is_empty() {
                room = slab.length / 2;
            } else {
                break;
            }
        }
        work
    }

    fn push(&mut self, plan: &Plan, search_box: &SearchBox, weight: u128, threshold: [u32; Threshold::WORDS]) {
        let (outer, inner) = (search_box.outer as u32, search_box.inner as u32);
        let mut words = [0; head::WORDS];
        (words[head::FIRST_GROUP], words[head::FIRST_SIFT_GROUP]) = (self.groups, self.sift_groups);
        (words[head::OUTER], words[head::INNER]) = (outer, inner);
        (words[head::SIFTED], words[head::WEIGHT]) = ((MOST_BOXES as u128 + self.outer) as u32, weight as u32);
        words[head::THRESHOLD..].copy_from_slice(&threshold);
        self.words.extend(words.iter().chain(&search_box.words));
        self.words[0] += 1;
        self.groups += outer.div_ceil(THREADS * plan.choices_per_thread() as u32) * inner.div_ceil(CHUNK);
        self.sift_groups += outer.div_ceil(THREADS);
        self.outer += search_box.outer;
    }
}
