//! The leaves that a GPU sweeps, while the CPU goes on bounding. They grow until neither waits for the other.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::task::Poll;
use std::time::Duration;

use trommel_bound::Cutoff;
use trommel_clock::Instant;
use trommel_plan::Batch;

use super::lock;
use super::queue::Open;
use crate::Error;
use crate::collector::Collector;
use crate::engine::{Engine, Opened, Outcome, Setup};
use crate::judge::Judge;
use crate::strategy::Stride;

/// The time from sending a batch to having it back that is aimed at. Half of it is spent behind the batch before.
const ROUND_TRIP: Duration = Duration::from_millis(100);
/// A leaf of the GPU's is at least this many of the CPU's, or regions would be split past that size unseen.
const LEAST_SCALE: f64 = 4.0;
/// The scale changes by this factor in a step, by whether the CPU has waited longer than this.
const SCALE_CHANGE: f64 = 1.25;
const LONG_WAIT: Duration = Duration::from_millis(5);
/// What is left of the scale and of the size of batches after one had too many survivors.
const AFTER_OVERFLOW: f64 = 0.25;

/// Leaves, and the same as boxes.
struct Load {
    leaves: Vec<Open>,
    batch: Batch,
    is_full: bool,
}

struct Sent {
    leaves: Vec<Open>,
    cells: u128,
    at: Instant,
}

pub(super) struct Device {
    setup: Setup,
    engine: Mutex<Box<dyn Engine>>,
    next: Mutex<Load>,
    sent: VecDeque<Sent>,
    /// The largest of its leaves, in those of the CPU.
    scale: f64,
    /// The most cells in a batch.
    size: f64,
}

impl Load {
    fn new(size: f64, setup: &Setup) -> Load {
        let batch = Batch::new((size as u128).clamp(1, setup.most_candidates), setup.most_outer);
        Load { leaves: Vec::new(), batch, is_full: false }
    }
}

impl Device {
    pub fn new((setup, engine): Opened) -> Device {
        let size = setup.slowest_rate() * ROUND_TRIP.as_secs_f64();
        let next = Mutex::new(Load::new(size, &setup));
        Device { setup, engine: Mutex::new(engine), next, sent: VecDeque::new(), scale: LEAST_SCALE, size }
    }

    pub fn has_room(&self) -> bool {
        !lock(&self.next).is_full
    }

    /// Takes a region of so many of the CPU's leaves, or else gives it back.
    pub fn take(&self, open: Open, leaves: f64, cutoff: Option<&Cutoff>) -> Option<Open> {
        if leaves > self.scale {
            return Some(open);
        }
        let region = &open.subproblem.region;
        let mut next = lock(&self.next);
        if !next.batch.add_leaf(&self.setup.plan, region, cutoff.map(|cutoff| cutoff.within(region))) {
            next.is_full |= !next.leaves.is_empty();
            return Some(open);
        }
        next.leaves.push(open);
        None
    }

    /// Visits the leaves that have not come back.
    pub fn for_each(&self, visit: impl FnMut(&Open)) {
        lock(&self.next).leaves.iter().chain(self.sent.iter().flat_map(|sent| &sent.leaves)).for_each(visit);
    }

    /// Gives up those leaves.
    pub fn recall(&mut self) -> Vec<Open> {
        let next = std::mem::replace(&mut *lock(&self.next), Load::new(self.size, &self.setup));
        self.sent.drain(..).flat_map(|sent| sent.leaves).chain(next.leaves).collect()
    }

    /// Sends the leaves that have been taken, and waits a moment for those sent before. If they had too many survivors,
    /// all its leaves go to `reopen`.
    pub fn exchange(
        &mut self,
        judge: &Judge<'_>,
        collector: &mut dyn Collector,
        reopen: impl FnMut(Open),
    ) -> Result<Stride, Error> {
        let has_sent = self.send()?;
        let began = Instant::now();
        let is_awaited = self.sent.len() > usize::from(has_sent);
        let polled = if is_awaited { lock(&self.engine).poll()? } else { Poll::Pending };
        let is_late = is_awaited && polled.is_pending() || began.elapsed() > LONG_WAIT;
        self.scale *= if is_late { SCALE_CHANGE.recip() } else { SCALE_CHANGE };
        self.scale = self.scale.clamp(1.0, self.size.max(1.0));
        let Poll::Ready(Outcome { records, is_abandoned, counted, .. }) = polled else { return Ok(Stride::default()) };
        if !is_abandoned || self.setup.plan.filter.threshold.is_some() {
            self.offer(&records, judge, collector)?;
        }
        if is_abandoned {
            self.size = AFTER_OVERFLOW * self.sent[0].cells as f64;
            self.scale *= AFTER_OVERFLOW;
            self.recall().into_iter().for_each(reopen);
            return Ok(Stride::default());
        }
        let sent = self.sent.pop_front().expect("a batch has come back");
        let fitting = sent.cells as f64 * ROUND_TRIP.div_duration_f64(sent.at.elapsed());
        if fitting > self.size || sent.at.elapsed() > ROUND_TRIP {
            self.size = fitting.clamp(self.size / 2.0, self.size * 2.0);
        }
        let covered = sent.leaves.iter().map(|open| open.candidates).sum();
        Ok(Stride { covered, evaluated: covered, counted: counted.into(), stuck: None })
    }

    /// Sends the next batch if it can, and says whether it has.
    fn send(&mut self) -> Result<bool, Error> {
        let (mut engine, mut next) = (lock(&self.engine), lock(&self.next));
        if self.sent.len() > 1 || !engine.has_room() {
            return Ok(false);
        }
        let Load { leaves, batch, .. } = std::mem::replace(&mut *next, Load::new(self.size, &self.setup));
        if leaves.is_empty() {
            // Batches that are too small for any leaf must be able to grow again.
            self.size =
                (self.size * SCALE_CHANGE).min(self.setup.slowest_rate() * ROUND_TRIP.as_secs_f64()).max(self.size);
            return Ok(false);
        }
        self.sent.push_back(Sent { leaves, cells: batch.candidates, at: Instant::now() });
        engine.submit(&self.setup, batch).map(|()| true)
    }

    fn offer(&self, records: &[u32], judge: &Judge<'_>, collector: &mut dyn Collector) -> Result<(), Error> {
        let width = self.setup.record_words;
        let fetch = |place: usize, _, positions: &mut Vec<u64>| {
            positions.clear();
            positions.extend(records[place * width..][..width].iter().map(|&position| u64::from(position)));
        };
        let mut places = 0..records.len() / width;
        while !places.is_empty() {
            let (next, verdicts) = judge.judge_some(places.clone(), fetch);
            collector.offer(verdicts)?;
            places.start = next;
        }
        Ok(())
    }
}
