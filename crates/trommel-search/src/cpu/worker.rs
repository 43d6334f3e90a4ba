//! One thread's way through a part of a box.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use trommel_cpu::{Mark, Runner};

use super::routines::{Role, Routines};
use crate::plan::{Job, Shape};

/// The words of inner values that are tabulated at once. They stay in a core's own caches.
const TILE_WORDS: usize = 1 << 14;
/// The cells that wait before they are examined or recorded.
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

/// The records that all threads have made, and how many there is room for.
pub(super) struct Room {
    pub taken: AtomicUsize,
    pub capacity: usize,
    pub record_words: usize,
}

impl Room {
    pub fn has_overflowed(&self) -> bool {
        self.taken.load(Ordering::Relaxed) > self.capacity
    }
}

pub(super) struct Worker<'a> {
    routines: &'a Routines,
    room: &'a Room,
    runners: Vec<(Role, Runner<'a>)>,
    /// The cells, as an outer and an inner index, that may be results.
    survivors: Vec<[u32; 2]>,
    finds: Finds,
}

/// The place of each lane that a mark of a routine with `tags` sets, among all lanes of all steps.
fn places(mark: Mark, tags: usize, lanes: usize) -> impl Iterator<Item = usize> {
    mark.each_lane().map(move |lane| mark.tag as usize / tags * lanes + lane)
}

/// The words of the item at `place`, from steps that each store `words` vectors.
fn item(output: &[u32], place: usize, words: usize, lanes: usize) -> impl Iterator<Item = u32> {
    (0..words).map(move |word| output[(place / lanes * words + word) * lanes + place % lanes])
}

impl<'a> Worker<'a> {
    pub fn new(routines: &'a Routines, room: &'a Room) -> Self {
        let runners = routines.iter().map(|(role, routine)| (*role, routine.runner())).collect();
        Worker { routines, room, runners, survivors: Vec::new(), finds: Finds::default() }
    }

    fn runner(&mut self, role: Role) -> &mut Runner<'a> {
        &mut self.runners.iter_mut().find(|entry| entry.0 == role).expect("the plan's shape has this routine").1
    }

    /// Runs a routine over items of indices, and returns the `words` that it stores for each. The last step is filled
    /// up with zeros, and its marks for those must be ignored.
    fn map<const N: usize>(&mut self, role: Role, items: &[[u32; N]], words: usize) -> Vec<u32> {
        let lanes = self.routines.lanes;
        let steps = items.len().div_ceil(lanes);
        let (mut input, mut output) = (vec![0; steps * N * lanes], vec![0; steps * words * lanes]);
        for (items, step) in items.chunks(lanes).zip(input.chunks_mut(N * lanes)) {
            for (index, vector) in step.chunks_mut(lanes).enumerate() {
                vector.iter_mut().zip(items).for_each(|(lane, item)| *lane = item[index]);
            }
        }
        self.runner(role).run(steps, &input, &mut output);
        output
    }

    /// The items that the last run of a routine with one tag has marked.
    fn marked(&mut self, role: Role, items: &[[u32; 1]]) -> Vec<[u32; 1]> {
        let lanes = self.routines.lanes;
        self.runner(role)
            .marks()
            .iter()
            .flat_map(|&mark| places(mark, 1, lanes))
            .filter_map(|place| items.get(place).copied())
            .collect()
    }

    pub fn run(&mut self, part: &Part<'_>) -> Finds {
        self.runners.iter_mut().filter(|entry| entry.0 != Role::Cross).for_each(|entry| entry.1.fix(&part.job.words));
        let mut outer: Vec<_> = part.outer.clone().map(|index| [index]).collect();
        if self.routines.sifted_share.is_some() {
            self.map(Role::Sift, &outer, 0);
            outer = self.marked(Role::Sift, &outer);
            self.finds.sifted = if part.inner.start == 0 { outer.len() as u64 * u64::from(part.job.weight) } else { 0 };
        }
        match self.routines.shape {
            _ if outer.is_empty() => {}
            Shape::Tiled => self.tiled(&outer, part.inner.clone()),
            Shape::Unrolled => self.unrolled(outer, part.job.inner),
            Shape::Direct => self.examine(&outer.into_iter().map(|[index]| [index, 0]).collect::<Vec<_>>()),
        }
        self.record();
        std::mem::take(&mut self.finds)
    }

    fn tiled(&mut self, outer: &[[u32; 1]], inner: Range<u32>) {
        let (&Routines { lanes, held, outer_words, inner_words, .. }, room) = (self.routines, self.room);
        let mut outer_values = self.map(Role::Outer, outer, outer_words);
        outer_values.resize(outer.len().next_multiple_of(held * lanes) * outer_words, 0);
        let tile_length = inner.len().div_ceil(inner.len().div_ceil(TILE_WORDS / inner_words.max(4)));
        for start in inner.clone().step_by(tile_length) {
            let indices: Vec<_> = (start..inner.end).take(tile_length).map(|index| [index]).collect();
            let (vectors, mut tile) = (
                self.map(Role::Inner, &indices, inner_words),
                vec![0; indices.len().next_multiple_of(lanes) * inner_words],
            );
            for (entries, step) in
                tile.chunks_mut(lanes * inner_words.max(1)).zip(vectors.chunks(lanes * inner_words.max(1)))
            {
                for (word, vector) in step.chunks(lanes).enumerate() {
                    vector.iter().enumerate().for_each(|(lane, &value)| entries[lane * inner_words + word] = value);
                }
            }
            for (group, choices) in outer.chunks(held * lanes).enumerate().take_while(|_| !room.has_overflowed()) {
                let mut survivors = std::mem::take(&mut self.survivors);
                let cross = self.runner(Role::Cross);
                let fixed = cross.fixed_mut();
                fixed.copy_from_slice(&outer_values[group * fixed.len()..][..fixed.len()]);
                cross.run(indices.len(), &tile, &mut []);
                let counted = cross.counts().iter().take(choices.len()).map(|&count| u64::from(count)).sum::<u64>();
                for &mark in cross.marks() {
                    let (step, vector) = (mark.tag / held as u32, mark.tag as usize % held);
                    survivors.extend(
                        mark.each_lane()
                            .filter_map(|lane| Some([choices.get(vector * lanes + lane)?[0], start + step])),
                    );
                }
                (self.survivors, self.finds.counted) = (survivors, self.finds.counted + counted);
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
        let room = self.room;
        for choices in outer.chunks(MOST_WAITING.div_ceil(arrangements as usize)).take_while(|_| !room.has_overflowed())
        {
            let cells = choices.iter().flat_map(|&[outer]| (0..arrangements).map(move |inner| [outer, inner]));
            self.examine(&cells.collect::<Vec<_>>());
            self.record();
        }
    }

    fn examine(&mut self, cells: &[[u32; 2]]) {
        self.map(Role::Examine, cells, 0);
        let (lanes, mut survivors, mut counted) = (self.routines.lanes, std::mem::take(&mut self.survivors), 0);
        for &mark in self.runner(Role::Examine).marks() {
            let marked = places(mark, 2, lanes).filter_map(|place| cells.get(place));
            if mark.tag % 2 == 0 { survivors.extend(marked) } else { counted += marked.count() as u64 }
        }
        (self.survivors, self.finds.counted) = (survivors, self.finds.counted + counted);
    }

    /// Turns the waiting survivors into records, as far as there is room.
    fn record(&mut self) {
        let (mut cells, words, lanes) =
            (std::mem::take(&mut self.survivors), self.room.record_words, self.routines.lanes);
        if !cells.is_empty() {
            cells
                .truncate(self.room.capacity.saturating_sub(self.room.taken.fetch_add(cells.len(), Ordering::Relaxed)));
            let output = self.map(Role::Record, &cells, words);
            self.finds.records.extend((0..cells.len()).flat_map(|place| item(&output, place, words, lanes)));
        }
    }
}
