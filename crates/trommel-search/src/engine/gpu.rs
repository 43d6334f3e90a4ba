//! The GPU engine: batches of boxes, run through the ordered stream of each device.

use std::task::Poll;
use std::time::Duration;

use trommel_clock::Instant;
use trommel_gpu::{DispatchShape, Dispatcher, Gpu, Program};
use trommel_plan::{Batch, MOST_BOXES, MOST_LISTED, Machine};
use trommel_space::Problem;

use super::kernels::frame::{COUNTED, EVALUATED, FINISHED};
use super::kernels::loops::{self, Allowance};
use super::kernels::{HARDWARE_GPU, SOFTWARE_GPU, shaders, work};
use super::{Engine, Opened, Outcome, Setup};
use crate::task::Task;
use crate::{Backend, Error, Options};

/// The most outer choices of a batch that is sifted, each of which may take a word of scratch memory.
const MOST_SIFTED: u32 = 1 << 23;
/// The words of records in one readback. Most batches have fewer, and each readback copies this many.
const STAGING_WORDS: usize = 1 << 16;
/// How long one poll waits for the device: a little more than a batch should take.
const POLL: Duration = Duration::from_millis(50);

/// The GPUs that share a sweep, given the first.
fn devices(first: &Gpu, options: &Options) -> Vec<Gpu> {
    let devices = match &options.backend {
        Backend::Device(_) => vec![first.clone()],
        Backend::Devices(gpus) => gpus.clone(),
        Backend::Auto | Backend::Gpu | Backend::Cpu | Backend::Reference => {
            let most = options.gpus.map_or(usize::MAX, usize::from);
            std::iter::once(first.clone()).chain(first.open_twins()).take(most).collect()
        }
    };
    devices.into_iter().map(|gpu| crate::recovery::watched(gpu, options.tuning)).collect()
}

fn dispatch_shape(setup: &Setup) -> DispatchShape {
    let Setup { plan, record_words, capacity, .. } = setup;
    let (scratch_words, cleared_words) = if plan.sift.is_some() {
        (MOST_BOXES + MOST_SIFTED as usize, MOST_BOXES)
    } else if plan.filter.loop_work.is_some() {
        (loops::MOST_GROUPS, loops::MOST_GROUPS)
    } else {
        (0, 0)
    };
    DispatchShape {
        record_words: *record_words,
        capacity: *capacity,
        // A tiny capacity is for tests, which then also get batches that take several readbacks.
        staging_words: STAGING_WORDS.min(capacity.div_ceil(4) * record_words),
        work_words: work::FIRST_BOX as usize
            + MOST_BOXES * work::box_words(plan)
            + if plan.layout.is_listed { MOST_LISTED } else { 0 },
        scratch_words,
        cleared_words,
    }
}

pub(super) fn open(first: &Gpu, problem: &Problem, task: &Task, options: &Options) -> Result<Option<Opened>, Error> {
    open_with(first, problem, options, |machine| Some(Setup::new(problem, task, machine)))
}

pub(crate) fn open_for_leaves(
    first: &Gpu,
    problem: &Problem,
    task: &Task,
    options: &Options,
) -> Result<Option<Opened>, Error> {
    open_with(first, problem, options, |machine| Setup::for_leaves(problem, task, machine))
}

fn open_with(
    first: &Gpu,
    problem: &Problem,
    options: &Options,
    set_up: impl Fn(Machine) -> Option<Setup>,
) -> Result<Option<Opened>, Error> {
    let gpus = devices(first, options);
    let machine = if gpus.iter().any(|gpu| gpu.adapter().is_software) { SOFTWARE_GPU } else { HARDWARE_GPU };
    let Some(mut setup) = set_up(machine) else { return Ok(None) };
    // A device's doubles are tested only if the filter has any.
    let capabilities =
        |gpu: &Gpu| if setup.has_doubles { gpu.exact_capabilities() } else { gpu.adapter().capabilities };
    let capabilities: Vec<_> = gpus.iter().map(capabilities).collect();
    if setup.has_doubles && !capabilities.iter().all(|it| it.float64 && it.int64) {
        let Some(emulating) = set_up(Machine { emulates_doubles: true, ..machine }) else { return Ok(None) };
        setup = emulating;
    }
    if setup.plan.sift.is_some() {
        setup.most_outer = MOST_SIFTED;
    }
    let mut dispatchers = Vec::new();
    for (gpu, capabilities) in gpus.iter().zip(capabilities) {
        let shaders = shaders(&problem.space, &setup, capabilities)?;
        dispatchers.push(Dispatcher::new(gpu, &shaders, dispatch_shape(&setup))?);
    }
    let allowance = Allowance::new(setup.plan.filter.most_loop_work);
    Ok(Some((setup, Box::new(GpuEngine { dispatchers, allowance, submitted: 0, received: 0 }))))
}

/// What is remembered of a batch under way.
struct Sent {
    at: Instant,
    workgroups: u32,
}

/// Devices take the batches in turn, so they come back in order.
struct GpuEngine {
    dispatchers: Vec<Dispatcher<Sent>>,
    allowance: Allowance,
    submitted: usize,
    received: usize,
}

impl Engine for GpuEngine {
    fn has_room(&self) -> bool {
        self.dispatchers[self.submitted % self.dispatchers.len()].has_room()
    }

    fn submit(&mut self, setup: &Setup, batch: Batch) -> Result<(), Error> {
        let plan = &setup.plan;
        let (words, groups) = work::encode(plan, &batch, self.allowance.units());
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
