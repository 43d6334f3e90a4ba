//! One thread's way through a part of a box.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use trommel_cpu::Runner;
use trommel_plan::{Job, Shape};

use super::routines::{Role, Routines};
use super::vectors::{cross, map, map_to_items, places};
use crate::Interrupt;

/// The words of inner values that are tabulated at once. They stay in a core's own caches.
const TILE_WORDS: usize = 1 << 14;
/// An inner choice counts as at least this many words of a tile, which also limits the marks that one run can leave.
const LEAST_ENTRY_WORDS: usize = 4;
/// The cells that wait before they are examined or recorded: enough to fill many vectors, and few enough that an
/// overflow is soon noticed.
const MOST_WAITING: usize = 1 << 12;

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
    /// The cells, as an outer and an inner index, that may be results.
    survivors: Vec<[u32; 2]>,
    finds: Finds,
}

impl<'a> Worker<'a> {
    pub fn new(routines: &'a Routines, quota: &'a Quota) -> Self {
        let runners = routines.iter().map(|(role, routine)| (*role, routine.runner())).collect();
        Worker { routines, quota, runners, survivors: Vec::new(), finds: Finds::default() }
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
        let mut outer: Vec<_> = part.outer.clone().map(|index| [index]).collect();
        if self.routines.sifted_share.is_some() {
            self.map(Role::Sift, &outer, 0);
            outer = self.marked(Role::Sift, &outer);
            // Of the parts that share these outer choices, only the first counts them.
            self.finds.sifted = if part.inner.start == 0 { outer.len() as u64 * u64::from(part.job.weight) } else { 0 };
        }
        match self.routines.shape {
            _ if outer.is_empty() => {}
            Shape::Tiled => self.tiled(&outer, part.inner.clone()),
            Shape::Unrolled => self.unrolled(outer, part.job.inner),
            Shape::Direct => self.direct(&outer),
        }
        self.record();
        std::mem::take(&mut self.finds)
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

    fn direct(&mut self, outer: &[[u32; 1]]) {
        let quota = self.quota;
        let cells: Vec<_> = outer.iter().map(|&[index]| [index, 0]).collect();
        for cells in cells.chunks(self.routines.looping_cells.unwrap_or(cells.len())).take_while(|_| quota.goes_on()) {
            self.examine(cells);
        }
    }

    fn examine(&mut self, cells: &[[u32; 2]]) {
        self.map(Role::Examine, cells, 0);
        let lanes = self.routines.lanes;
        let mut survivors = std::mem::take(&mut self.survivors);
        let mut counted = 0;
        for &mark in self.runner(Role::Examine).marks() {
            let marked = places(mark, 2, lanes).filter_map(|place| cells.get(place));
            // Each step has two tags: unsure, and then sure.
            if mark.tag % 2 == 0 { survivors.extend(marked) } else { counted += marked.count() as u64 }
        }
        self.survivors = survivors;
        self.finds.counted += counted;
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
