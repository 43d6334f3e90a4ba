//! Moving items into and out of routines, and crossing outer choices with inner ones.

use trommel_cpu::{Mark, Runner};

/// Runs a routine over `count` items that lie one after another, and returns the `words` that it stores for each, a
/// vector at a time. The last step is filled up with zeros, and its marks for those must be ignored.
pub(super) fn map(runner: &mut Runner<'_>, items: &[u32], count: usize, words: usize) -> Vec<u32> {
    let lanes = runner.lanes();
    let width = items.len() / count.max(1);
    let steps = count.div_ceil(lanes);
    let mut output = vec![0; steps * words * lanes];
    if width == 1 && count.is_multiple_of(lanes) {
        runner.run(steps, items, &mut output);
    } else {
        runner.run(steps, &in_vectors(items, count, width, lanes), &mut output);
    }
    output
}

/// The same for a routine that stores nothing, and takes so many vectors in a step.
pub(super) fn mark(runner: &mut Runner<'_>, items: &[u32], count: usize, strands: usize) {
    let lanes = runner.lanes();
    let width = items.len() / count.max(1);
    let steps = count.div_ceil(strands * lanes);
    if width == 1 && count.is_multiple_of(strands * lanes) {
        return runner.run(steps, items, &mut []);
    }
    let mut vectors = in_vectors(items, count, width, lanes);
    vectors.resize(steps * strands * lanes * width, 0);
    runner.run(steps, &vectors, &mut []);
}

/// Gives `survive` the place of each of `count` items that a runner has marked as unsure, and returns how many it has
/// marked as sure.
pub(super) fn sort_out(runner: &Runner<'_>, count: usize, mut survive: impl FnMut(usize)) -> u64 {
    let mut counted = 0;
    for &mark in runner.marks() {
        let marked = places(mark, 2, runner.lanes()).filter(|&place| place < count);
        // Each step has two tags: unsure, and then sure.
        if mark.tag % 2 == 0 {
            marked.for_each(&mut survive);
        } else {
            counted += marked.count() as u64;
        }
    }
    counted
}

/// Items of `width` words, with a vector for each word of every few.
fn in_vectors(items: &[u32], count: usize, width: usize, lanes: usize) -> Vec<u32> {
    let mut vectors = vec![0; count.next_multiple_of(lanes) * width];
    if width <= 1 {
        vectors[..items.len()].copy_from_slice(items);
        return vectors;
    }
    for (items, step) in items.chunks(lanes * width).zip(vectors.chunks_mut(lanes * width)) {
        for (lane, item) in items.chunks_exact(width).enumerate() {
            for (word, &value) in item.iter().enumerate() {
                step[word * lanes + lane] = value;
            }
        }
    }
    vectors
}

/// Like [`map`], with the words of each item together.
pub(super) fn map_to_items(runner: &mut Runner<'_>, items: &[u32], count: usize, words: usize) -> Vec<u32> {
    let vectors = map(runner, items, count, words);
    let lanes = runner.lanes();
    let mut output = vec![0; vectors.len()];
    for (items, step) in output.chunks_mut(lanes * words.max(1)).zip(vectors.chunks(lanes * words.max(1))) {
        for (lane, item) in items.chunks_exact_mut(words).enumerate() {
            for (word, value) in item.iter_mut().enumerate() {
                *value = step[word * lanes + lane];
            }
        }
    }
    output.truncate(count * words);
    output
}

/// Rows of words as routines read and write them, with a vector for each word of every few.
pub(super) struct Rows {
    vectors: Vec<u32>,
    words: usize,
    pub lanes: usize,
    pub count: usize,
}

impl Rows {
    pub fn new(words: usize, lanes: usize) -> Rows {
        Rows { vectors: Vec::new(), words, lanes, count: 0 }
    }

    /// Rows of one word.
    pub fn of_words(items: &[u32], lanes: usize) -> Rows {
        Rows { vectors: in_vectors(items, items.len(), 1, lanes), words: 1, lanes, count: items.len() }
    }

    /// Where the first word of a row lies. The lanes are a power of two.
    fn start(&self, place: usize) -> usize {
        let lane = place & (self.lanes - 1);
        (place - lane) * self.words + lane
    }

    pub fn first_words(&self) -> Vec<u32> {
        (0..self.count).map(|place| self.vectors[self.start(place)]).collect()
    }

    fn make_room(&mut self, count: usize) {
        let length = count.next_multiple_of(self.lanes) * self.words;
        self.vectors.resize(self.vectors.len().max(length), 0);
    }

    /// Runs a routine over the rows, and makes what it stores the rows of `output`.
    pub fn map(&self, runner: &mut Runner<'_>, output: &mut Rows) {
        output.count = self.count;
        output.make_room(self.count);
        runner.run(self.count.div_ceil(self.lanes), &self.vectors, &mut output.vectors);
    }

    /// Adds the first words of a row to `others`, and puts the last row in its place.
    pub fn swap_remove(&mut self, place: usize, others: &mut Rows) {
        if others.count & (self.lanes - 1) == 0 {
            others.make_room(others.count + 1);
        }
        self.count -= 1;
        let (gap, last, end) = (self.start(place), self.start(self.count), others.start(others.count));
        others.count += 1;
        for word in 0..others.words {
            others.vectors[end + word * self.lanes] = self.vectors[gap + word * self.lanes];
        }
        for word in 0..self.words {
            self.vectors[gap + word * self.lanes] = self.vectors[last + word * self.lanes];
        }
    }
}

/// The place of each lane that a mark of a routine with `tags` sets, among all lanes of all steps.
pub(super) fn places(mark: Mark, tags: usize, lanes: usize) -> impl Iterator<Item = usize> {
    mark.each_lane().map(move |lane| mark.tag as usize / tags * lanes + lane)
}

/// Tests `outer` choices, whose values are the first of `vectors`, against the `inner` ones of a tile, with a routine
/// that holds `held` vectors. It tells `unsure` the places of each cell that is, and returns how many are sure.
pub(super) fn cross(
    runner: &mut Runner<'_>,
    held: usize,
    (vectors, outer): (&[u32], usize),
    (tile, inner): (&[u32], usize),
    mut unsure: impl FnMut(usize, usize),
) -> u64 {
    for (fixed, &value) in runner.fixed_mut().iter_mut().zip(vectors) {
        *fixed = value;
    }
    runner.run(inner, tile, &mut []);
    for &mark in runner.marks() {
        // Each step has one tag for each vector that is held.
        let entry = mark.tag as usize / held;
        let first_place = mark.tag as usize % held * runner.lanes();
        for place in mark.each_lane().map(|lane| first_place + lane).filter(|&place| place < outer) {
            unsure(place, entry);
        }
    }
    runner.counts().iter().take(outer).map(|&count| u64::from(count)).sum()
}
