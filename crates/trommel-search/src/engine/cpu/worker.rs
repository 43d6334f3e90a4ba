//! One thread's way through a part of a box.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{LazyLock, PoisonError};

use trommel_clock::Instant;
use trommel_cpu::Runner;
use trommel_plan::{Job, Shape};

use super::packing::pack;
use super::refill::{Refiller, Refilling};
use super::routines::{Role, Routines};
use super::vectors::{cross, map, map_to_items, mark, places, sort_out};
use crate::Interrupt;

/// The words of inner values that are tabulated at once. They stay in a core's own caches.
const TILE_WORDS: usize = 1 << 14;
/// An inner choice counts as at least this many words of a tile, which also limits the marks that one run can leave.
const LEAST_ENTRY_WORDS: usize = 4;
/// The cells that wait before they are examined or recorded: enough to fill many vectors, and few enough that an
/// overflow is soon noticed.
const MOST_WAITING: usize = 1 << 12;

/// The outer choices that are sifted at once. Their indices and marks stay in the first cache.
const SIFTED_AT_ONCE: usize = 1 << 12;
static OFFSETS: LazyLock<[u32; SIFTED_AT_ONCE]> = LazyLock::new(|| std::array::from_fn(|place| place as u32));

/// Some of the outer choices of a box, against some of the inner.
pub(super) struct Part<'a> {
    pub job: &'a Job,
    pub outer: Range<u32>,
    pub inner: Range<u32>,
}

#[derive(Default)]
pub(super) struct Finds {
    pub records: Vec<u32>,
    pub counted: u64,
    /// The candidates that passed the sift.
    pub sifted: u64,
}

/// The records that all threads have made, and the room and the time that a batch has.
pub(super) struct Quota {
    pub taken: AtomicUsize,
    pub capacity: usize,
    pub record_words: usize,
    pub interrupt: Interrupt,
    /// Whether a thread has left work undone because of that.
    pub is_late: AtomicBool,
}

impl Quota {
    pub fn is_abandoned(&self) -> bool {
        self.taken.load(Ordering::Relaxed) > self.capacity || self.is_late.load(Ordering::Relaxed)
    }

    /// Whether a thread that has more to do should do it.
    pub fn goes_on(&self) -> bool {
        if self.interrupt.is_due() {
            self.is_late.store(true, Ordering::Relaxed);
        }
        !self.is_abandoned()
    }
}

pub(super) struct Worker<'a> {
    routines: &'a Routines,
    quota: &'a Quota,
    runners: Vec<(Role, Runner<'a>)>,
    refiller: Option<Refiller<'a>>,
    /// The cells, as an outer and an inner index, that may be results.
    survivors: Vec<[u32; 2]>,
    /// Room for the sift to work in.
    places: Vec<u16>,
    finds: Finds,
}

/// Adds the cells that a runner has marked as unsure to the survivors, and returns how many it has marked as sure. A cell
/// of one index has the first inner choice.
fn sort_cells<const N: usize>(runner: &Runner<'_>, cells: &[[u32; N]], survivors: &mut Vec<[u32; 2]>) -> u64 {
    sort_out(runner, cells.len(), |place| survivors.push([cells[place][0], cells[place].get(1).copied().unwrap_or(0)]))
}

impl<'a> Worker<'a> {
    pub fn new(routines: &'a Routines, quota: &'a Quota) -> Self {
        let runners = routines.iter().map(|(role, routine)| (*role, routine.runner())).collect();
        let refiller = routines.refilling.as_ref().map(Refilling::refiller);
        Worker {
            routines,
            quota,
            runners,
            refiller,
            survivors: Vec::new(),
            places: Vec::new(),
            finds: Finds::default(),
        }
    }

    fn runner(&mut self, role: Role) -> &mut Runner<'a> {
        &mut self.runners.iter_mut().find(|entry| entry.0 == role).expect("the plan's shape has this routine").1
    }

    fn map<const N: usize>(&mut self, role: Role, items: &[[u32; N]], words: usize) -> Vec<u32> {
        map(self.runner(role), items.as_flattened(), items.len(), words)
    }

    /// The items that the last run of a routine with one tag has marked.
    fn marked(&mut self, role: Role, items: &[[u32; 1]]) -> Vec<[u32; 1]> {
        let lanes = self.routines.lanes;
        let marked = self.runner(role).marks().iter().flat_map(|&mark| places(mark, 1, lanes));
        marked.filter_map(|place| items.get(place).copied()).collect()
    }

    pub fn run(&mut self, part: &Part<'_>) -> Finds {
        for (_, runner) in self.runners.iter_mut().filter(|(role, _)| *role != Role::Cross) {
            runner.fix(&part.job.words);
        }
        let indices = if self.routines.sifted_share.is_some() { self.sift(part) } else { part.outer.clone().collect() };
        let outer = indices.as_chunks::<1>().0;
        if self.routines.sifted_share.is_some() {
            // Of the parts that share these outer choices, only the first counts them.
            self.finds.sifted = if part.inner.start == 0 { outer.len() as u64 * u64::from(part.job.weight) } else { 0 };
        }
        match self.routines.shape {
            _ if outer.is_empty() => {}
            Shape::Tiled => self.tiled(outer, part.inner.clone()),
            Shape::Unrolled => self.unrolled(outer.to_vec(), part.job.inner),
            Shape::Direct => self.direct(part.job, outer),
        }
        self.record();
        std::mem::take(&mut self.finds)
    }

    /// The outer choices of a part that pass the sift.
    fn sift(&mut self, part: &Part<'_>) -> Vec<u32> {
        let lanes = self.routines.lanes;
        let quota = self.quota;
        let length = self.routines.looping_cells.map_or(SIFTED_AT_ONCE, |cells| cells.min(SIFTED_AT_ONCE));
        let mut passed = Vec::new();
        let mut room = std::mem::take(&mut self.places);
        room.resize(SIFTED_AT_ONCE + 2 * lanes.max(8), 0);
        let runner = self.runner(Role::Sift);
        for start in part.outer.clone().step_by(length).take_while(|_| quota.goes_on()) {
            let end = part.outer.end.min(start + length as u32);
            let steps = (start..end).len().div_ceil(lanes);
            runner.fixed_mut()[part.job.words.len() * lanes..].fill(start);
            runner.run(steps, &*OFFSETS, &mut []);
            let places = pack(runner.marks(), lanes, (start..end).len(), &mut room);
            passed.extend(places.iter().map(|&place| start + u32::from(place)));
        }
        self.places = room;
        passed
    }

    fn tiled(&mut self, outer: &[[u32; 1]], inner: Range<u32>) {
        let &Routines { lanes, held, outer_words, inner_words, .. } = self.routines;
        let quota = self.quota;
        let vectors = self.map(Role::Outer, outer, outer_words);
        let tiles = inner.len().div_ceil(TILE_WORDS / inner_words.max(LEAST_ENTRY_WORDS));
        let tile_length = inner.len().div_ceil(tiles);
        for start in inner.clone().step_by(tile_length) {
            let indices: Vec<_> = (start..inner.end).take(tile_length).collect();
            let tile = map_to_items(self.runner(Role::Inner), &indices, indices.len(), inner_words);
            for first in (0..outer.len()).step_by(held * lanes).take_while(|_| quota.goes_on()) {
                let mut survivors = std::mem::take(&mut self.survivors);
                let held_choices = (&vectors[first * outer_words..], outer.len() - first);
                let survive = |place: usize, entry: usize| survivors.push([outer[first + place][0], indices[entry]]);
                self.finds.counted +=
                    cross(self.runner(Role::Cross), held, held_choices, (&tile, indices.len()), survive);
                self.survivors = survivors;
                if self.survivors.len() >= MOST_WAITING {
                    self.record();
                }
            }
        }
    }

    fn unrolled(&mut self, mut outer: Vec<[u32; 1]>, arrangements: u32) {
        // At the end of a range, a box has only some of the arrangements.
        if arrangements == self.routines.arrangements {
            let sure = self.map(Role::Arrange, &outer, 1);
            self.finds.counted += sure[..outer.len()].iter().map(|&count| u64::from(count)).sum::<u64>();
            outer = self.marked(Role::Arrange, &outer);
        }
        let quota = self.quota;
        for choices in outer.chunks(MOST_WAITING.div_ceil(arrangements as usize)).take_while(|_| quota.goes_on()) {
            let cells = choices.iter().flat_map(|&[outer]| (0..arrangements).map(move |inner| [outer, inner]));
            self.examine(&cells.collect::<Vec<_>>());
            self.record();
        }
    }

    fn direct(&mut self, job: &Job, outer: &[[u32; 1]]) {
        let Some(refilling) = &self.routines.refilling else { return self.examine_whole(outer) };
        let contest = || refilling.contest.lock().unwrap_or_else(PoisonError::into_inner);
        let quota = self.quota;
        let refills = contest().chooses_first();
        let began = Instant::now();
        if let Some(refiller) = self.refiller.as_mut().filter(|_| refills) {
            for cells in outer.as_flattened().chunks(MOST_WAITING) {
                let Some((order, runner)) = refiller.examine(&job.words, cells, || quota.goes_on()) else { break };
                self.finds.counted += sort_cells(runner, order.as_chunks::<1>().0, &mut self.survivors);
            }
        } else {
            self.examine_whole(outer);
        }
        contest().learn(refills, began.elapsed().as_secs_f64() / outer.len() as f64);
    }

    /// Examines cells with their loops left whole.
    fn examine_whole(&mut self, outer: &[[u32; 1]]) {
        let quota = self.quota;
        for cells in outer.chunks(self.routines.looping_cells.unwrap_or(outer.len())).take_while(|_| quota.goes_on()) {
            self.examine(cells);
        }
    }

    fn examine<const N: usize>(&mut self, cells: &[[u32; N]]) {
        let strands = self.routines.strands;
        mark(self.runner(Role::Examine), cells.as_flattened(), cells.len(), strands);
        let mut survivors = std::mem::take(&mut self.survivors);
        self.finds.counted += sort_cells(self.runner(Role::Examine), cells, &mut survivors);
        self.survivors = survivors;
    }

    /// Turns the waiting survivors into records, as far as there is room.
    fn record(&mut self) {
        let mut cells = std::mem::take(&mut self.survivors);
        let words = self.quota.record_words;
        if !cells.is_empty() {
            let taken = self.quota.taken.fetch_add(cells.len(), Ordering::Relaxed);
            cells.truncate(self.quota.capacity.saturating_sub(taken));
            let records = map_to_items(self.runner(Role::Record), cells.as_flattened(), cells.len(), words);
            self.finds.records.extend(records);
        }
    }
}
