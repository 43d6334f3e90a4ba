//! Keeping a batch of loops short, however many turns they take.
//!
//! A batch is sized by the last ones, but the next candidates may loop a thousand times as long. So threads add the
//! work of their loops to a total, and once that passes the batch's allowance, those that have not begun give up. The
//! host then takes the same candidates in smaller batches.

use std::time::Duration;

use trommel_gpu::Header;
use trommel_ir::{KernelBuilder, NodeId, Op, Update};
use trommel_plan::MOST_BOXES;

use super::frame::{Frame, LOOP_WORK};
use super::work::{ALLOWANCE, THREADS};
use crate::engine::setup::LARGEST_LOOPING_BATCH;

/// The most workgroups of a batch, each of which has a word of scratch memory.
pub(crate) const MOST_GROUPS: usize = LARGEST_LOOPING_BATCH as usize / THREADS as usize + MOST_BOXES;
/// Work is counted in units of 2^10 instructions. A thread that does less pays for no atomic.
const UNIT_BITS: u32 = 10;
/// The bit of the total that says that a thread gave up. No batch does enough work to reach it.
const GAVE_UP: u32 = 1 << 31;
/// A batch is allowed the work that the device does in this long: ten times what it should take, and far less than
/// the two seconds after which Windows resets a GPU.
const ALLOWED_TIME: Duration = Duration::from_millis(350);
/// The first allowance is the most that this many workgroups can do, so the smallest batches never give up.
const FIRST_GROUPS: f64 = 8.0;

impl Frame<'_> {
    /// Runs `examine`, which returns the instructions that its loops took, unless the allowance is used up.
    pub fn within_allowance(&self, kernel: &mut KernelBuilder, examine: impl FnOnce(&mut KernelBuilder) -> NodeId) {
        let total_place = kernel.word(LOOP_WORK as u32);
        let allowance_place = kernel.word(ALLOWANCE);
        let total = kernel.read(self.output, total_place)[0];
        let allowance = kernel.load(self.work, allowance_place);
        let has_room = kernel.binary(Op::Le, total, allowance);
        kernel.when(has_room, |kernel| {
            let instructions = examine(kernel);
            let units = kernel.with_int(Op::Shr, instructions, UNIT_BITS.into());
            let zero = kernel.word(0);
            let counts = kernel.binary(Op::Lt, zero, units);
            kernel.when(counts, |kernel| self.add_work(kernel, units));
        });
        let is_unflagged = kernel.with_int(Op::Lt, total, GAVE_UP.into());
        let is_first_to_give_up = kernel.and_not(is_unflagged, has_room);
        kernel.when(is_first_to_give_up, |kernel| {
            let flagged = kernel.with_int(Op::Or, total, GAVE_UP.into());
            kernel.write(self.output, total_place, &[flagged]);
        });
    }

    /// Threads run in step, so a workgroup costs what its slowest thread does. Scratch memory holds that for each.
    fn add_work(&self, kernel: &mut KernelBuilder, units: NodeId) {
        let group = kernel.with_int(Op::Min, self.dispatched_group, MOST_GROUPS as i128 - 1);
        let slowest = kernel.atomic(Update::Max, self.scratch, group, units);
        let is_slower = kernel.binary(Op::Lt, slowest, units);
        kernel.when(is_slower, |kernel| {
            let total_place = kernel.word(LOOP_WORK as u32);
            let more = kernel.binary(Op::Sub, units, slowest);
            kernel.atomic_add(self.output, total_place, more);
        });
    }
}

/// Whether threads of the batch with this header gave up.
pub(crate) fn gave_up(header: &Header) -> bool {
    header.word(LOOP_WORK) & GAVE_UP != 0
}

/// The work that a device's next batch may do.
pub(crate) struct Allowance(f64);

impl Allowance {
    /// The first one, if the loops of a candidate take so many instructions at most.
    pub fn new(most_instructions: f64) -> Allowance {
        Allowance(FIRST_GROUPS * most_instructions / f64::from(1 << UNIT_BITS) + 1.0)
    }

    pub fn units(&self) -> u32 {
        (self.0 as u32).min(GAVE_UP / 2)
    }

    /// Takes note of a batch that came back this long after it was sent, and so took no longer.
    pub fn learn(&mut self, header: &Header, took: Duration) {
        let units = f64::from(header.word(LOOP_WORK) & !GAVE_UP);
        self.0 = self.0.max(units * ALLOWED_TIME.div_duration_f64(took));
    }
}
