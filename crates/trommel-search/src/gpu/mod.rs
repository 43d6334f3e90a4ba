//! The GPU engine: kernels built from a plan, and batches of boxes run through the ordered stream.

mod flat;
mod frame;
mod loops;
mod tiled;
mod work;

use std::task::Poll;
use std::time::{Duration, Instant};

use trommel_gpu::{Capabilities, DispatchShape, Dispatcher, Gpu, Program, Shader};
use trommel_ir::Kernel;
use trommel_space::Problem;

use crate::Error;
use crate::filtered::{Engine, FilteredSweep, Outcome, Prepared};
use crate::plan::{Batch, MOST_BOXES, Machine, Plan, Shape};
use crate::sweep::Task;
use frame::{COUNTED, EVALUATED, FINISHED, Target};
use loops::Allowance;

pub(crate) const HARDWARE: Machine = Machine {
    lookup: 4.0,
    idle_choices: 2048.0,
    turns: 1 << 18,
    // A thread cannot be stopped, and on a full GPU each instruction takes it about ten nanoseconds.
    loop_instructions: (1 << 25) as f64,
    // More than a small GPU holds, and a quarter of what the largest do.
    threads: 1 << 16,
    slowest_rate: 1e10,
};
/// Mesa's software GPU silently ends a thread's loops after 65,535 turns in all.
const SOFTWARE: Machine = Machine {
    turns: 30_000,
    loop_instructions: (1 << 23) as f64,
    threads: 4 * work::THREADS,
    slowest_rate: 1e6,
    ..HARDWARE
};
/// The most outer choices of a batch that is sifted, each of which may take a word of scratch memory.
const MOST_SIFTED: u32 = 1 << 23;
/// The words of records in one readback.
const STAGING_WORDS: usize = 1 << 16;
/// How long one poll waits for the device.
const POLL: Duration = Duration::from_millis(50);

/// The sift if there is one, then the sweep.
fn generate(problem: &Problem, prepared: &Prepared, capabilities: Capabilities) -> Result<Vec<Shader>, Error> {
    let plan = &prepared.plan;
    let target = Target { space: &problem.space, plan, capacity: prepared.capacity, subgroups: capabilities.subgroups };
    let sweep = if plan.layout.shape == Shape::Tiled { tiled::sweep(target) } else { flat::sweep(target) };
    let kernels = plan.sift.map(|(test, _)| flat::sift(target, test)).into_iter().chain([sweep]);
    kernels.map(|kernel| unchecked_shader(kernel, capabilities)).collect()
}

#[expect(unsafe_code, reason = "wgpu's checks cost up to a tenth of a sweep")]
fn unchecked_shader(kernel: Kernel, capabilities: Capabilities) -> Result<Shader, Error> {
    let shader = Shader::generate(&kernel.verify()?, capabilities)?;
    // SAFETY: the kernel is one of this module's.
    // 1. Its own loops halve or count to a word, and a model's loops end with their budget of turns.
    // 2. The decoder clamps each position to its slot, and a filter declares no bounds for its loops' variables.
    // 3. Its only other memory is the scratch of `loops`, which clamps its index.
    Ok(unsafe { shader.without_checks() })
}

/// The shaders that a hardware GPU with these capabilities would run.
pub(crate) fn shaders(problem: &Problem, task: &Task, capabilities: Capabilities) -> Result<Vec<Shader>, Error> {
    generate(problem, &Prepared::new(problem, task, HARDWARE), capabilities)
}

pub(crate) fn sweep<'a>(
    gpus: &[Gpu],
    problem: &'a Problem,
    task: &Task,
) -> Result<FilteredSweep<'a, GpuEngine>, Error> {
    let mut prepared = Prepared::new(
        problem,
        task,
        if gpus.iter().any(|gpu| gpu.adapter().is_software) { SOFTWARE } else { HARDWARE },
    );
    let Prepared { record_words, capacity, .. } = prepared;
    let work_words = work::FIRST_BOX as usize + MOST_BOXES * work::box_words(&prepared.plan);
    let staging_words = STAGING_WORDS.min(capacity.div_ceil(4) * record_words);
    let mut shape =
        DispatchShape { record_words, capacity, staging_words, work_words, scratch_words: 0, cleared_words: 0 };
    if prepared.plan.sift.is_some() {
        (shape.scratch_words, shape.cleared_words) = (MOST_BOXES + MOST_SIFTED as usize, MOST_BOXES);
        prepared.most_outer = MOST_SIFTED;
    }
    if prepared.plan.filter.loop_work.is_some() {
        shape.scratch_words = loops::MOST_GROUPS;
        shape.cleared_words = loops::MOST_GROUPS;
    }
    let allowance = Allowance::new(prepared.plan.filter.most_loop_work);
    let dispatcher =
        |gpu: &Gpu| Ok(Dispatcher::new(gpu, &generate(problem, &prepared, gpu.adapter().capabilities)?, shape)?);
    let dispatchers = gpus.iter().map(dispatcher).collect::<Result<_, Error>>()?;
    Ok(FilteredSweep::new(problem, task, prepared, GpuEngine { dispatchers, allowance, submitted: 0, received: 0 }))
}

/// What is remembered of a batch under way.
struct Sent {
    at: Instant,
    workgroups: u32,
}

/// Devices take the batches in turn, so they come back in order.
pub(crate) struct GpuEngine {
    dispatchers: Vec<Dispatcher<Sent>>,
    allowance: Allowance,
    submitted: usize,
    received: usize,
}

impl Engine for GpuEngine {
    fn has_room(&self) -> bool {
        self.dispatchers[self.submitted % self.dispatchers.len()].has_room()
    }

    fn submit(&mut self, plan: &Plan, batch: Batch) -> Result<(), Error> {
        let (words, groups) = work::encode(plan, &batch.jobs, self.allowance.units());
        let groups = if plan.sift.is_some() { &groups[..] } else { &groups[1..] };
        let sent = Sent { at: Instant::now(), workgroups: groups.iter().copied().map(Program::dispatched).sum() };
        let turn = self.submitted % self.dispatchers.len();
        self.submitted += 1;
        Ok(self.dispatchers[turn].submit(sent, &words, groups)?)
    }

    fn poll(&mut self) -> Result<Poll<Outcome>, Error> {
        let turn = self.received % self.dispatchers.len();
        let Poll::Ready(batch) = self.dispatchers[turn].poll(POLL)? else { return Ok(Poll::Pending) };
        let trommel_gpu::Batch { tag: sent, headers, records, overflowed } = batch.expect("a batch is under way");
        let header = &headers[0];
        self.received += 1;
        if header.word(FINISHED) != sent.workgroups {
            let account =
                format!("it finished {} of the {} workgroups of a batch", header.word(FINISHED), sent.workgroups);
            return Err(trommel_gpu::Error::Device(account).into());
        }
        self.allowance.learn(header, sent.at.elapsed());
        let is_abandoned = overflowed || loops::gave_up(header);
        if is_abandoned {
            self.dispatchers.iter_mut().try_for_each(Dispatcher::discard)?;
            self.received = self.submitted;
        }
        Ok(Poll::Ready(Outcome {
            records,
            is_abandoned,
            counted: header.pair(COUNTED),
            sifted: header.pair(EVALUATED),
        }))
    }
}
