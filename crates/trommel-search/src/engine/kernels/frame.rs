//! What every kernel of a search does: find its box, examine one cell, append a record, add to a tally.

use trommel_gpu::Header;
use trommel_ir::{Access, Builtin, Kernel, KernelBuilder, MemoryId, NodeId, Op, Statement, Type, VariableId};
use trommel_plan::{Cell, Decoder, MOST_BOXES, Plan, Threshold, Truth};
use trommel_space::Space;

use super::work::{BOX_COUNT, FIRST_BOX, THREADS, box_words, head};

/// The two words of the header that count sure results, and the two that count candidates that passed the sift.
pub(crate) const COUNTED: usize = Header::FREE;
pub(crate) const EVALUATED: usize = Header::FREE + 2;
/// The word that counts the workgroups which ran to their end. A driver may abort a batch without an error.
pub(crate) const FINISHED: usize = Header::FREE + 4;
/// The word that adds up the [work of loops](super::loops).
pub(crate) const LOOP_WORK: usize = Header::FREE + 5;

/// What a kernel is built for.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub space: &'a Space,
    pub plan: &'a Plan,
    /// The most records in a batch.
    pub capacity: usize,
    pub subgroups: bool,
}

/// A workgroup that has found its box.
pub(super) struct Frame<'a> {
    pub target: Target<'a>,
    pub work: MemoryId,
    pub output: MemoryId,
    pub scratch: MemoryId,
    pub thread: NodeId,
    /// The number of the workgroup in the dispatch.
    pub dispatched_group: NodeId,
    /// The number of the box in the batch, and of the workgroup in the box.
    pub box_number: NodeId,
    pub group: NodeId,
    /// The words of the box, head first.
    pub words: Vec<NodeId>,
}

impl<'a> Frame<'a> {
    /// Starts the sift, or else the sweep.
    pub fn new(target: Target<'a>, is_sift: bool) -> (KernelBuilder, Frame<'a>) {
        let mut kernel = KernelBuilder::new(THREADS);
        let work = kernel.memory("work", Access::ReadOnly);
        let output = kernel.memory("output", Access::Atomic);
        let scratch_access = match (is_sift, target.plan.filter.loop_work) {
            (true, _) => Access::Atomic,
            (false, Some(_)) => Access::Counters,
            (false, None) => Access::ReadOnly,
        };
        let scratch = kernel.memory("scratch", scratch_access);
        let thread = kernel.builtin(Builtin::Thread);
        let group = kernel.builtin(Builtin::Workgroup);
        let word_of = |kernel: &mut KernelBuilder, number: NodeId, place: usize| {
            let offset = kernel.word(FIRST_BOX + place as u32);
            let index = kernel.scale_and_add(number, box_words(target.plan) as i128, offset);
            kernel.load(work, index)
        };
        let first_group = if is_sift { head::FIRST_SIFT_GROUP } else { head::FIRST_GROUP };
        let [zero, count_place] = [0, BOX_COUNT].map(|place| kernel.word(place));
        let count = kernel.load(work, count_place);
        // A binary search for the last box that starts at this workgroup or before it.
        let (low, high) = (kernel.variable(zero), kernel.variable(count));
        kernel.repeat(|kernel| {
            let (lo, hi) = (kernel.get(low), kernel.get(high));
            let sum = kernel.binary(Op::Add, lo, hi);
            let middle = kernel.with_int(Op::Shr, sum, 1);
            let is_open = kernel.binary(Op::Lt, lo, middle);
            kernel.break_unless(is_open);
            let first = word_of(kernel, middle, first_group);
            let has_started = kernel.binary(Op::Le, first, group);
            let lo = kernel.select(has_started, middle, lo);
            let hi = kernel.select(has_started, hi, middle);
            kernel.set(low, lo);
            kernel.set(high, hi);
        });
        // The sweep's first thread copies the stamp, by which the host knows that the kernel ran.
        let place = kernel.or(thread, group);
        let is_first = if is_sift { kernel.bool(false) } else { kernel.with_int(Op::Eq, place, 0) };
        kernel.when(is_first, |kernel| {
            let stamp = kernel.load(work, zero);
            let place = kernel.word(Header::STAMP as u32);
            kernel.write(output, place, &[stamp]);
        });
        let box_number = kernel.get(low);
        let words: Vec<_> = (0..box_words(target.plan)).map(|place| word_of(&mut kernel, box_number, place)).collect();
        let dispatched_group = group;
        let group = kernel.binary(Op::Sub, group, words[first_group]);
        (kernel, Frame { target, work, output, scratch, thread, dispatched_group, box_number, group, words })
    }

    /// Ends the kernel. The workgroup counts as finished once all its threads have come here.
    pub fn finish(&self, mut kernel: KernelBuilder) -> Kernel {
        kernel.push(Statement::Barrier);
        let is_first = kernel.with_int(Op::Eq, self.thread, 0);
        kernel.when(is_first, |kernel| {
            let place = kernel.word(FINISHED as u32);
            let one = kernel.word(1);
            kernel.atomic_add(self.output, place, one);
        });
        kernel.finish()
    }

    /// The slots that these indices into the box's outer and inner choices decide.
    pub fn cell(&self, kernel: &mut KernelBuilder, outer: Option<NodeId>, inner: Option<NodeId>) -> Cell {
        let mut cell = self.decoder().cell(kernel, outer, inner);
        if self.target.plan.layout.is_listed {
            let [count_place, first_box] = [BOX_COUNT, FIRST_BOX].map(|place| kernel.word(place));
            let count = kernel.load(self.work, count_place);
            let count = kernel.with_int(Op::Min, count, MOST_BOXES as i128);
            let lists = kernel.scale_and_add(count, box_words(self.target.plan) as i128, first_box);
            for (entry, slot) in cell.iter_mut().zip(self.target.space.slots()) {
                *entry = entry.map(|place| {
                    let index = kernel.binary(Op::Add, lists, place);
                    let position = kernel.load(self.work, index);
                    kernel.with_int(Op::Min, position, slot.greatest.into())
                });
            }
        }
        cell
    }

    fn decoder(&self) -> Decoder<'_> {
        Decoder { space: self.target.space, layout: &self.target.plan.layout, words: &self.words[head::WORDS..] }
    }

    pub fn threshold(&self) -> [NodeId; Threshold::WORDS] {
        std::array::from_fn(|word| self.words[head::THRESHOLD + word])
    }

    /// The outer choices that the sweep visits.
    pub fn outer_count(&self, kernel: &mut KernelBuilder) -> NodeId {
        if self.target.plan.sift.is_some() {
            kernel.load(self.scratch, self.box_number)
        } else {
            self.words[head::OUTER]
        }
    }

    /// The index in the box of the outer choice that the sweep visits at this place.
    pub fn outer_index(&self, kernel: &mut KernelBuilder, place: NodeId) -> NodeId {
        let sifted = kernel.binary(Op::Add, self.words[head::SIFTED], place);
        if self.target.plan.sift.is_some() { kernel.load(self.scratch, sifted) } else { place }
    }

    /// Tests one cell from scratch. A sure result is counted, and any other that may be one is appended. It
    /// returns the instructions that the cell's loops took.
    pub fn examine(&self, kernel: &mut KernelBuilder, place: NodeId, inner: NodeId, counter: VariableId) -> NodeId {
        let plan = self.target.plan;
        let outer = self.outer_index(kernel, place);
        let cell = self.cell(kernel, Some(outer), Some(inner));
        let roots: Vec<_> = [plan.test.sure, plan.test.maybe].into_iter().chain(plan.filter.loop_work).collect();
        let values = plan.apply(&roots, kernel, &cell, &self.threshold());
        let test = Truth { sure: values[0], maybe: values[1] };
        let sure = kernel.cast(test.sure, Type::U32);
        let unsure = kernel.and_not(test.maybe, test.sure);
        kernel.update(counter, Op::Add, sure);
        kernel.when(unsure, |kernel| {
            let record = self.decoder().record(kernel, &cell);
            self.append(kernel, &record);
        });
        values.get(2).copied().unwrap_or_else(|| kernel.word(0))
    }

    fn append(&self, kernel: &mut KernelBuilder, record: &[NodeId]) {
        let count = kernel.word(Header::COUNT as u32);
        let one = kernel.word(1);
        let capacity = self.target.capacity as i128;
        // Once the batch has overflowed, counting on could only wrap the count around.
        let so_far = kernel.read(self.output, count)[0];
        let is_open = kernel.with_int(Op::Le, so_far, capacity);
        kernel.when(is_open, |kernel| {
            let place = kernel.atomic_add(self.output, count, one);
            let fits = kernel.with_int(Op::Lt, place, capacity);
            kernel.when(fits, |kernel| {
                for (offset, &word) in (Header::WORDS as u32..).zip(record) {
                    let offset = kernel.word(offset);
                    let index = kernel.scale_and_add(place, record.len() as i128, offset);
                    kernel.write(self.output, index, &[word]);
                }
            });
        });
    }

    /// Adds an integer to two words of the header. WGSL has no 64-bit atomics, so the thread whose addition wraps the
    /// low word carries into the high one.
    fn tally(&self, kernel: &mut KernelBuilder, place: usize, amount: NodeId) {
        let words = kernel.to_words(amount);
        let zero = kernel.word(0);
        let [low, high] = [place, place + 1].map(|place| kernel.word(place as u32));
        let before = kernel.atomic_add(self.output, low, words[0]);
        let after = kernel.binary(Op::Add, before, words[0]);
        let wrapped = kernel.binary(Op::Lt, after, before);
        let carry = kernel.cast(wrapped, Type::U32);
        let upper = kernel.binary(Op::Add, carry, words.get(1).copied().unwrap_or(zero));
        let any = kernel.join_words(Type::Bool, &[upper]);
        kernel.when(any, |kernel| {
            kernel.atomic_add(self.output, high, upper);
        });
    }

    /// Adds up the sure results of the threads, all of which must get here.
    pub fn tally_results(&self, kernel: &mut KernelBuilder, counter: VariableId) {
        if !self.target.plan.counts {
            return;
        }
        let mut count = kernel.get(counter);
        let mut is_leader = kernel.bool(true);
        if self.target.subgroups {
            let lane = kernel.builtin(Builtin::SubgroupLane);
            count = kernel.subgroup_add(count);
            is_leader = kernel.with_int(Op::Eq, lane, 0);
        }
        let any = kernel.join_words(Type::Bool, &[count]);
        let adds = kernel.and(any, is_leader);
        kernel.when(adds, |kernel| self.tally(kernel, COUNTED, count));
    }

    /// Notes, once for the box, how many of its candidates have passed the sift.
    pub fn tally_sifted(&self, kernel: &mut KernelBuilder) {
        let place = kernel.or(self.thread, self.group);
        let is_first =
            if self.target.plan.sift.is_some() { kernel.with_int(Op::Eq, place, 0) } else { kernel.bool(false) };
        kernel.when(is_first, |kernel| {
            let [kept, weight] =
                [self.outer_count(kernel), self.words[head::WEIGHT]].map(|word| kernel.cast(word, Type::U64));
            let candidates = kernel.binary(Op::Mul, kept, weight);
            self.tally(kernel, EVALUATED, candidates);
        });
    }
}
