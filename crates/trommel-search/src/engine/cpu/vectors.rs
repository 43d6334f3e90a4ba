//! Moving items into and out of routines, and crossing outer choices with inner ones.

use trommel_cpu::{Mark, Runner};

/// Runs a routine over `count` items that lie one after another, and returns the `words` that it stores for each, a
/// vector at a time. The last step is filled up with zeros, and its marks for those must be ignored.
pub(super) fn map(runner: &mut Runner<'_>, items: &[u32], count: usize, words: usize) -> Vec<u32> {
    let lanes = runner.lanes();
    let width = items.len() / count.max(1);
    let steps = count.div_ceil(lanes);
    let mut input = vec![0; steps * width * lanes];
    let mut output = vec![0; steps * words * lanes];
    for (items, step) in items.chunks(lanes * width.max(1)).zip(input.chunks_mut(lanes * width.max(1))) {
        for (word, vector) in step.chunks_mut(lanes).enumerate() {
            for (lane, item) in vector.iter_mut().zip(items.chunks(width)) {
                *lane = item[word];
            }
        }
    }
    runner.run(steps, &input, &mut output);
    output
}

/// Like [`map`], with the words of each item together.
pub(super) fn map_to_items(runner: &mut Runner<'_>, items: &[u32], count: usize, words: usize) -> Vec<u32> {
    let vectors = map(runner, items, count, words);
    let lanes = runner.lanes();
    let mut output = vec![0; vectors.len()];
    for (items, step) in output.chunks_mut(lanes * words.max(1)).zip(vectors.chunks(lanes * words.max(1))) {
        for (word, vector) in step.chunks(lanes).enumerate() {
            for (&value, item) in vector.iter().zip(items.chunks_mut(words)) {
                item[word] = value;
            }
        }
    }
    output.truncate(count * words);
    output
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
