//! Candidates on their way: an engine's batches, joined with the host's strays and released in step order.

use std::ops::Range;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use trommel_clock::Instant;
use trommel_gpu::{Cadence, Gpu, sort_records};
use trommel_search::{Error, Interrupt, Processor, Tuning};

use crate::batch::{BatchOutput, batch_lengths};
use crate::blueprint::Blueprint;
use crate::cpu::CpuEngine;
use crate::gpu::GpuEngine;
use crate::host::Host;
use crate::starters::{Rows, Starters};
use crate::wave::{Wave, step_of};

/// With fewer candidates than this, most of a GPU would stand idle.
const FEWEST_FOR_GPU: usize = 4096;
/// A run without a last step would have a forecast that no `Duration` holds.
const LONGEST_FORECAST_SECONDS: f64 = 1e9;

enum Engine {
    Cpu(Box<CpuEngine>),
    Gpu(Box<GpuEngine>),
    /// The host has all the candidates that are left.
    None,
}

/// What has happened in a range of steps.
pub(crate) struct Release {
    pub wave: Wave,
    /// The candidates that finished, which are counted even if the wave does not hold them.
    pub finished: usize,
    /// Those that a fault has dropped.
    pub dropped: usize,
    /// The place of the loop that ran out of turns in the step after the wave's.
    pub overrun: Option<usize>,
}

pub(crate) struct Run {
    blueprint: Arc<Blueprint>,
    starters: Arc<Starters>,
    engine: Engine,
    host: Host,
    /// The steps that have not been released.
    steps: Range<u64>,
    /// What the engine has done beyond those that have.
    held: BatchOutput,
    /// Decides how many steps the host takes at a time.
    host_cadence: Cadence,
    /// The time of a step in the engine's last batch.
    step_time: Duration,
    only_counts: bool,
    tuning: Tuning,
}

impl Run {
    /// Takes at least one candidate through some steps: from its start if they begin with the first, and else from its
    /// state. If it `only_counts`, waves may lack their records.
    pub fn new(
        blueprint: Arc<Blueprint>,
        starters: Arc<Starters>,
        states: &[u32],
        steps: Range<u64>,
        processor: &Processor,
        only_counts: bool,
        tuning: Tuning,
    ) -> Result<Run, Error> {
        let mut host = Host::new(&blueprint, steps.end - 1);
        // Strays are known by their records, so those must come back even for a count.
        let only_counts = only_counts && !blueprint.may_stray;
        let running = blueprint.rows(&starters, states);
        let rows = if steps.start == 0 { Rows::Fresh(&starters) } else { Rows::Running(&running) };
        let engine = match processor {
            Processor::Cpu { width, .. } => {
                Engine::Cpu(Box::new(CpuEngine::new(&blueprint, &rows, steps.clone(), *width, tuning)?))
            }
            Processor::Gpu(gpu) => {
                Engine::Gpu(Box::new(GpuEngine::new(gpu, &blueprint, &rows, steps.clone(), only_counts, tuning)?))
            }
            // The interpreter can stand in for any other processor.
            _ => {
                match rows {
                    Rows::Fresh(_) => host.adopt_all(&blueprint, &starters),
                    Rows::Running(_) => host.adopt_states(&blueprint, &starters, steps.start, states),
                }
                Engine::None
            }
        };
        Ok(Run {
            blueprint,
            starters,
            engine,
            host,
            host_cadence: Cadence::new(steps.clone(), batch_lengths(1, usize::MAX, tuning)),
            steps,
            held: BatchOutput::default(),
            step_time: Duration::ZERO,
            only_counts,
            tuning,
        })
    }

    pub fn has_steps_left(&self) -> bool {
        !self.steps.is_empty()
    }

    /// The most time that the CPU needs for the steps left, if it has enough candidates to share with a GPU.
    pub fn work_for_gpu(&self) -> Option<Duration> {
        let seconds = self.step_time.as_secs_f64() * (self.steps.end - self.held.steps.end) as f64;
        let is_many = matches!(&self.engine, Engine::Cpu(cpu) if cpu.population() >= FEWEST_FOR_GPU);
        is_many.then(|| Duration::from_secs_f64(seconds.min(LONGEST_FORECAST_SECONDS)))
    }

    /// Hands the CPU's candidates to a GPU, unless that fails or would have to emulate doubles.
    pub fn move_to(&mut self, gpu: &Gpu) -> bool {
        let Engine::Cpu(cpu) = &self.engine else { return false };
        if !GpuEngine::is_native(gpu, &self.blueprint) {
            return false;
        }
        let (rows, steps) = cpu.export();
        let moved = GpuEngine::new(gpu, &self.blueprint, &Rows::Running(&rows), steps, self.only_counts, self.tuning);
        let Ok(engine) = moved else { return false };
        self.engine = Engine::Gpu(Box::new(engine));
        true
    }

    /// Right after a release, the states of all that still run, by rising id. There are none while the engine is
    /// ahead of the host, and a GPU has them only some releases after it is first asked.
    pub fn states(&mut self) -> Result<Option<Vec<u32>>, Error> {
        let rows = match &mut self.engine {
            Engine::None => Some(Vec::new()),
            _ if !self.held.steps.is_empty() => None,
            Engine::Cpu(cpu) => Some(cpu.export().0),
            Engine::Gpu(gpu) => gpu.export()?,
        };
        let Some(rows) = rows else { return Ok(None) };
        let Blueprint { row_words, ref state, .. } = *self.blueprint;
        let mut states: Vec<_> = rows.chunks(row_words).flat_map(|row| &row[..state.words]).copied().collect();
        drop(rows);
        self.host.export(&self.blueprint, &mut states);
        if !states.iter().step_by(state.words).is_sorted() {
            sort_records(&mut states, state.words);
        }
        Ok(Some(states))
    }

    /// Gets the engine's next batch, and hands its strays to the host.
    fn fetch(&mut self, interrupt: &Interrupt) -> Result<Poll<()>, Error> {
        let began = Instant::now();
        let output = match &mut self.engine {
            Engine::Cpu(cpu) => cpu.next(&self.blueprint, &self.starters, interrupt)?,
            Engine::Gpu(gpu) => match gpu.next()? {
                Poll::Ready(output) => output,
                Poll::Pending => return Ok(Poll::Pending),
            },
            Engine::None => None,
        };
        let Some(mut output) = output else {
            // Only strays are left. They get an empty batch, within which the low word of the step must not wrap.
            let end = self.steps.end.min((self.steps.start | u64::from(u32::MAX)).saturating_add(1));
            self.engine = Engine::None;
            self.held = BatchOutput { steps: self.steps.start..end, ..BatchOutput::default() };
            return Ok(Poll::Ready(()));
        };
        self.step_time = began.elapsed().div_f64((output.steps.end - output.steps.start) as f64);
        if self.blueprint.may_stray {
            output.stopped -= self.host.adopt(&self.blueprint, &self.starters, &output.steps, &mut output.records);
        }
        self.held = output;
        Ok(Poll::Ready(()))
    }

    /// Takes the next range of steps, unless all have been taken or no candidate is left. It is empty while a
    /// GPU cannot be waited for.
    pub fn advance(&mut self, interrupt: &Interrupt) -> Result<Option<Release>, Error> {
        if self.held.steps.is_empty() && self.fetch(interrupt)?.is_pending() {
            let wave = self.wave(self.steps.start..self.steps.start, Vec::new());
            return Ok(Some(Release { wave, finished: 0, dropped: 0, overrun: None }));
        }
        let is_anyone_left = !matches!(self.engine, Engine::None) || !self.host.is_idle();
        if !is_anyone_left {
            return Ok(None);
        }
        let release = if self.host.is_idle() {
            let BatchOutput { steps, records, stopped } = std::mem::take(&mut self.held);
            Release { wave: self.wave(steps, records), finished: stopped, dropped: 0, overrun: None }
        } else {
            self.join_strays(interrupt)?
        };
        self.steps.start = release.wave.steps.end;
        Ok(Some(release))
    }

    fn wave(&self, steps: Range<u64>, records: Vec<u32>) -> Wave {
        Wave { steps, records, format: self.blueprint.record.clone(), starters: self.starters.clone() }
    }

    /// Runs the strays through as many of the held steps as take a moment, and splits those steps off.
    fn join_strays(&mut self, interrupt: &Interrupt) -> Result<Release, Error> {
        let began = Instant::now();
        let width = self.blueprint.record.words;
        let start = self.held.steps.start;
        let length = self.host_cadence.length(false);
        let mut steps = start..self.held.steps.end.min(start.saturating_add(length.into()));
        let mut records = Vec::new();
        let (dropped, overrun) = self.host.run(&self.blueprint, steps.end, &mut records, interrupt)?;
        self.host_cadence.learn(steps.end - start, began.elapsed());
        // Nothing is released from the step of an overrun on, though other strays may have got further.
        steps.end = overrun.map_or(steps.end, |overrun| overrun.step);
        let is_due = |record: &&[u32]| step_of(&steps, record) < steps.end;
        let due = self.held.records.chunks(width).take_while(is_due).count();
        records.extend(self.held.records.drain(..due * width));
        sort_records(&mut records, width);
        records.truncate(records.chunks(width).take_while(is_due).count() * width);
        self.held.steps.start = steps.end;
        self.held.stopped -= due;
        Ok(Release {
            finished: records.len() / width,
            dropped: dropped.into_iter().filter(|step| steps.contains(step)).count(),
            overrun: overrun.map(|overrun| overrun.place),
            wave: self.wave(steps, records),
        })
    }
}
