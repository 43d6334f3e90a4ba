//! A batch as words: its boxes, each behind a head that tells workgroups where they stand, and then any lists.

use trommel_plan::{Batch, CHUNK, MOST_BOXES, Plan, Threshold};

/// The threads in a workgroup, and the inner choices in its table. It is whole subgroups on any GPU, and few enough
/// that the widest table fits WebGPU's default of 16 KiB.
pub(super) const THREADS: u32 = 128;

/// The places of words in `work`, after the stamp.
pub(super) const BOX_COUNT: u32 = 1;
/// How much [loop work](super::loops) the batch may do.
pub(super) const ALLOWANCE: u32 = 2;
pub(crate) const FIRST_BOX: u32 = 3;

/// The places of words in a box's head.
pub(super) mod head {
    /// Its first workgroup in the sweep.
    pub const FIRST_GROUP: usize = 0;
    /// Its first workgroup in the sift.
    pub const FIRST_SIFT_GROUP: usize = 1;
    /// Its numbers of choices.
    pub const OUTER: usize = 2;
    pub const INNER: usize = 3;
    /// Where its sifted choices start in scratch memory, which begins with a count of them for each box.
    pub const SIFTED: usize = 4;
    /// The candidates that one of its outer choices stands for.
    pub const WEIGHT: usize = 5;
    pub const THRESHOLD: usize = 6;
    pub const WORDS: usize = THRESHOLD + super::Threshold::WORDS;
}

/// The words of a box, with its head.
pub(crate) fn box_words(plan: &Plan) -> usize {
    head::WORDS + plan.layout.axis_words()
}

/// The words of some boxes, and the workgroups of their sift and of their sweep.
pub(crate) fn encode(plan: &Plan, batch: &Batch, allowance: u32) -> (Vec<u32>, [u32; 2]) {
    let jobs = &batch.jobs;
    let mut words = vec![jobs.len() as u32, allowance];
    let mut sift_groups = 0;
    let mut groups = 0;
    let mut sifted = MOST_BOXES as u32;
    let per_group = THREADS * plan.choices_per_thread() as u32;
    for job in jobs {
        let mut head = [0; head::THRESHOLD];
        head[head::FIRST_GROUP] = groups;
        head[head::FIRST_SIFT_GROUP] = sift_groups;
        head[head::OUTER] = job.outer;
        head[head::INNER] = job.inner;
        head[head::SIFTED] = sifted;
        head[head::WEIGHT] = job.weight;
        words.extend(head.iter().chain(&job.words));
        groups += job.outer.div_ceil(per_group) * job.inner.div_ceil(CHUNK);
        sift_groups += job.outer.div_ceil(THREADS);
        sifted += job.outer;
    }
    words.extend(&batch.lists);
    (words, [sift_groups, groups])
}
