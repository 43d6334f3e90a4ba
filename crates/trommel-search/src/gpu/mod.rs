//! The GPU engine: kernels built from a plan, and batches of boxes run through the ordered stream.

mod flat;
mod frame;
mod tiled;
mod work;

use trommel_gpu::{Capabilities, DispatchShape, Dispatcher, Gpu, Shader};
use trommel_space::Problem;

use crate::Error;
use crate::filtered::{Engine, FilteredSweep, Outcome, Prepared};
use crate::plan::{Batch, MOST_BOXES, Machine, Plan, Shape};
use crate::sweep::Task;
use frame::{COUNTED, EVALUATED, Target};

const HARDWARE: Machine = Machine { lookup: 4.0, idle_choices: 2048.0, turns: 1 << 18, slowest_rate: 1e10 };
/// Mesa's software GPU silently ends a thread's loops after 65,535 turns in all.
const SOFTWARE: Machine = Machine { turns: 30_000, slowest_rate: 1e6, ..HARDWARE };
/// The most outer choices of a batch that is sifted, each of which may take a word of scratch memory.
const MOST_SIFTED: u32 = 1 << 23;
/// The words of records in one readback.
const STAGING_WORDS: usize = 1 << 16;

/// The sift if there is one, then the sweep.
fn generate(problem: &Problem, prepared: &Prepared, capabilities: Capabilities) -> Result<Vec<Shader>, Error> {
    let plan = &prepared.plan;
    let target = Target { space: &problem.space, plan, capacity: prepared.capacity, subgroups: capabilities.subgroups };
    let sweep = if plan.layout.shape == Shape::Tiled { tiled::sweep(target) } else { flat::sweep(target) };
    let kernels = plan.sift.map(|(test, _)| flat::sift(target, test)).into_iter().chain([sweep]);
    kernels.map(|kernel| Ok(Shader::generate(&kernel.verify()?, capabilities)?)).collect()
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
    let work_words = 1 + MOST_BOXES * work::box_words(&prepared.plan);
    let staging_words = STAGING_WORDS.min(capacity.div_ceil(4) * record_words);
    let mut shape =
        DispatchShape { record_words, capacity, staging_words, work_words, scratch_words: 0, cleared_words: 0 };
    if prepared.plan.sift.is_some() {
        (shape.scratch_words, shape.cleared_words) = (MOST_BOXES + MOST_SIFTED as usize, MOST_BOXES);
        prepared.most_outer = MOST_SIFTED;
    }
    let dispatcher =
        |gpu: &Gpu| Ok(Dispatcher::new(gpu, &generate(problem, &prepared, gpu.adapter().capabilities)?, shape)?);
    let dispatchers = gpus.iter().map(dispatcher).collect::<Result<_, Error>>()?;
    Ok(FilteredSweep::new(problem, task, prepared, GpuEngine { dispatchers, submitted: 0, received: 0 }))
}

/// Devices take the batches in turn, so they come back in order.
pub(crate) struct GpuEngine {
    dispatchers: Vec<Dispatcher<()>>,
    submitted: usize,
    received: usize,
}

impl Engine for GpuEngine {
    fn has_room(&self) -> bool {
        self.dispatchers[self.submitted % self.dispatchers.len()].has_room()
    }

    fn submit(&mut self, plan: &Plan, batch: Batch) -> Result<(), Error> {
        let (words, groups) = work::encode(plan, &batch.jobs);
        let turn = self.submitted % self.dispatchers.len();
        self.submitted += 1;
        Ok(self.dispatchers[turn].submit((), &words, &groups[usize::from(plan.sift.is_none())..])?)
    }

    fn receive(&mut self) -> Result<Option<Outcome>, Error> {
        let turn = self.received % self.dispatchers.len();
        let Some(trommel_gpu::Batch { headers, records, overflowed, .. }) = self.dispatchers[turn].receive()? else {
            return Ok(None);
        };
        self.received += 1;
        if overflowed {
            self.dispatchers.iter_mut().try_for_each(Dispatcher::discard)?;
            self.received = self.submitted;
        }
        Ok(Some(Outcome { records, overflowed, counted: headers[0].pair(COUNTED), sifted: headers[0].pair(EVALUATED) }))
    }
}
