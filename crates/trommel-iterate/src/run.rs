//! Candidates on their way: an engine's batches, joined with the host's strays and released in step order.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use trommel_gpu::{Cadence, Gpu, sort_records};

use crate::blueprint::Blueprint;
use crate::cpu::CpuEngine;
use crate::gpu::GpuEngine;
use crate::host::Host;
use crate::leg::{Leg, lengths};
use crate::starters::{Rows, Starters};
use crate::wave::{Wave, step_of};
use trommel_search::{Error, Interrupt, Processor, Tuning};

/// With fewer candidates than this, most of a GPU would stand idle.
const FEWEST_FOR_GPU: usize = 4096;

enum Engine {
    Cpu(Box<CpuEngine>),
    Gpu(GpuEngine),
    /// The host has all the candidates that are left.
    None,
}

/// What has happened in a stretch of steps.
pub(crate) struct Release {
    pub wave: Wave,
    /// The candidates that finished, which are counted even if the wave does not hold them, and those that were dropped.
    pub finished: usize,
    pub dropped: usize,
    /// The place of the loop that ran out of turns in the step after the wave's.
    pub overrun: Option<usize>,
}

pub(crate) struct Run {
    blueprint: Blueprint,
    starters: Arc<Starters>,
    engine: Engine,
    host: Host,
    /// The steps that have not been released.
    steps: Range<u64>,
    /// What the engine has done beyond those that have.
    held: Leg,
    /// The steps that the host takes at a time, and the time of a step in the engine's last batch.
    host_length: Cadence,
    step_time: Duration,
    only_counts: bool,
    tuning: Tuning,
}

impl Run {
    /// Starts at least one candidate. If it `only_counts`, waves may lack their records.
    pub fn new(
        blueprint: Blueprint,
        starters: Starters,
        last_step: u64,
        processor: &Processor,
        only_counts: bool,
        tuning: Tuning,
    ) -> Result<Run, Error> {
        let (steps, mut host) = (0..last_step.saturating_add(1), Host::new(&blueprint, last_step));
        let only_counts = only_counts && !blueprint.may_stray;
        let engine = match processor {
            Processor::Cpu { width, .. } => {
                Engine::Cpu(Box::new(CpuEngine::new(&blueprint, steps.clone(), *width, tuning)?))
            }
            Processor::Gpu(gpu) => Engine::Gpu(GpuEngine::new(
                gpu,
                &blueprint,
                &Rows::Fresh(&starters),
                steps.clone(),
                only_counts,
                tuning,
            )?),
            // The interpreter can stand in for any other processor.
            _ => {
                host.adopt_all(&blueprint, &starters);
                Engine::None
            }
        };
        let (starters, host_length) = (Arc::new(starters), Cadence::new(steps.clone(), lengths(1, usize::MAX, tuning)));
        let (held, step_time) = Default::default();
        Ok(Run { blueprint, starters, engine, host, steps, held, host_length, step_time, only_counts, tuning })
    }

    /// The most time that the CPU needs for the steps left, if it has enough candidates to share with a GPU.
    pub fn work_for_gpu(&self) -> Option<Duration> {
        let seconds = self.step_time.as_secs_f64() * (self.steps.end - self.held.steps.end) as f64;
        let is_many = matches!(&self.engine, Engine::Cpu(cpu) if cpu.population() >= FEWEST_FOR_GPU);
        is_many.then(|| Duration::from_secs_f64(seconds.min(1e9)))
    }

    /// Hands the CPU's candidates to a GPU, unless that fails or would have to emulate doubles.
    pub fn move_to(&mut self, gpu: &Gpu) -> bool {
        let Engine::Cpu(cpu) = &self.engine else { return false };
        if !GpuEngine::is_native(gpu, &self.blueprint) {
            return false;
        }
        let (rows, steps) = cpu.export();
        let moved = GpuEngine::new(gpu, &self.blueprint, &Rows::Running(&rows), steps, self.only_counts, self.tuning);
        moved.map(|engine| self.engine = Engine::Gpu(engine)).is_ok()
    }

    /// Gets the engine's next batch, and hands its strays to the host.
    fn fetch(&mut self, interrupt: &Interrupt) -> Result<(), Error> {
        let began = Instant::now();
        let leg = match &mut self.engine {
            Engine::Cpu(cpu) => cpu.next(&self.blueprint, &self.starters, interrupt)?,
            Engine::Gpu(gpu) => gpu.next()?,
            Engine::None => None,
        };
        let Some(mut leg) = leg else {
            // The low words of the steps of a leg must not wrap.
            let end = self.steps.end.min((self.steps.start | u64::from(u32::MAX)).saturating_add(1));
            (self.engine, self.held) = (Engine::None, Leg { steps: self.steps.start..end, ..Leg::default() });
            return Ok(());
        };
        self.step_time = began.elapsed().div_f64((leg.steps.end - leg.steps.start) as f64);
        if self.blueprint.may_stray {
            leg.stopped -= self.host.adopt(&self.blueprint, &self.starters, &leg.steps, &mut leg.records);
        }
        self.held = leg;
        Ok(())
    }

    /// Takes the next stretch of steps, unless all have been taken or no candidate is left.
    pub fn advance(&mut self, interrupt: &Interrupt) -> Result<Option<Release>, Error> {
        if self.held.steps.is_empty() {
            self.fetch(interrupt)?;
        }
        if self.steps.is_empty() || matches!(self.engine, Engine::None) && self.host.is_idle() {
            return Ok(None);
        }
        let (Leg { steps, records, stopped }, dropped, overrun) =
            if self.host.is_idle() { (std::mem::take(&mut self.held), 0, None) } else { self.join_strays(interrupt)? };
        self.steps.start = steps.end;
        let wave = Wave { steps, records, format: self.blueprint.record.clone(), starters: self.starters.clone() };
        Ok(Some(Release { wave, finished: stopped, dropped, overrun }))
    }

    /// Runs the strays through as many of the held steps as take a moment, and splits those steps off.
    fn join_strays(&mut self, interrupt: &Interrupt) -> Result<(Leg, usize, Option<usize>), Error> {
        let (began, width, start) = (Instant::now(), self.blueprint.record.words, self.held.steps.start);
        let mut steps = start..self.held.steps.end.min(start.saturating_add(self.host_length.length(false).into()));
        let mut records = Vec::new();
        let (dropped, overrun) = self.host.run(&self.blueprint, steps.end, &mut records, interrupt)?;
        self.host_length.learn(steps.end - start, began.elapsed());
        steps.end = overrun.map_or(steps.end, |overrun| overrun.step);
        let is_due = |record: &&[u32]| step_of(&steps, record) < steps.end;
        let due = self.held.records.chunks(width).take_while(is_due).count();
        records.extend(self.held.records.drain(..due * width));
        sort_records(&mut records, width);
        records.truncate(records.chunks(width).take_while(is_due).count() * width);
        (self.held.steps.start, self.held.stopped) = (steps.end, self.held.stopped - due);
        let dropped = dropped.into_iter().filter(|step| steps.contains(step)).count();
        Ok((Leg { steps, stopped: records.len() / width, records }, dropped, overrun.map(|overrun| overrun.place)))
    }
}
