//! Each plan covers its boxes once: the cells that meet its layout's constraint are just the range's candidates.

use std::ops::Range;

use fastrand::Rng;
use trommel_ir::{Graph, Interpreter, NodeId, Value};
use trommel_lang::{Model, Overrides};
use trommel_space::{Arrangement, Space};

use super::{Batch, Job, Plan};
use crate::{Decoder, Layout, Machine, Rule, Shape, Subject, Threshold};

/// The planner's layouts, and each slot that can be split in runs so short that a small space has several.
fn layouts(space: &Space) -> Vec<Layout> {
    let mut layouts = Layout::alternatives(space);
    layouts.push(Layout::direct(space));
    for cut in 0..space.slots().len() {
        if space.pick_of(cut).0.arrangement() == Arrangement::Repeating {
            layouts.push(Layout::new(space, Shape::Tiled, cut, Some(3)));
        }
    }
    layouts
}

/// The boxes for some numbers, from batches of a random size.
fn jobs(space: &Space, plan: &Plan, mut numbers: Range<u128>, random: &mut Rng) -> Vec<Job> {
    let length = numbers.end - numbers.start;
    let size = random.u128(length.div_ceil(8)..=2 * length);
    let mut jobs = Vec::new();
    let mut candidates = 0;
    while !numbers.is_empty() {
        let mut batch = Batch::new(size, random.u32(100..100_000));
        batch.fill(space, plan, &mut numbers, None);
        assert!((1..=size).contains(&batch.candidates));
        candidates += batch.candidates;
        jobs.extend(batch.jobs);
    }
    assert_eq!(candidates, length);
    jobs
}

/// The positions of each cell of the boxes that is a candidate, sorted.
fn decoded(space: &Space, layout: &Layout, jobs: &[Job]) -> Vec<Vec<u64>> {
    let mut graph = Graph::default();
    let inputs: Vec<_> = (0..2 + layout.axis_words() as u32).map(|number| graph.word_input(number)).collect();
    let decoder = Decoder { space, layout, words: &inputs[2..] };
    let cell = decoder.cell(&mut graph, Some(inputs[0]), Some(inputs[1]));
    let positions: Vec<NodeId> = cell.iter().flatten().copied().collect();
    let mut outputs = vec![layout.constraint(space, &mut graph, &positions)];
    outputs.extend(decoder.record(&mut graph, &cell));
    let mut interpreter = Interpreter::new(&graph, &outputs);

    let mut candidates = Vec::new();
    for job in jobs {
        let mut inputs = vec![Value::default(); 2];
        inputs.extend(job.words[Threshold::WORDS..].iter().map(|&word| Value::int(word.into())));
        for (outer, inner) in (0..job.outer).flat_map(|outer| (0..job.inner).map(move |inner| (outer, inner))) {
            inputs[0] = Value::int(outer.into());
            inputs[1] = Value::int(inner.into());
            interpreter.run(&inputs);
            if interpreter.output(0).as_bool() {
                let mut words = (1..outputs.len()).map(|place| interpreter.output(place).as_int() as u64);
                let mut position = |count| words.by_ref().take(count).fold(0, |high, low| high << 32 | low);
                candidates.push(space.slots().iter().map(|slot| position(slot.ty.words())).collect());
            }
        }
    }
    candidates.sort_unstable();
    candidates
}

/// Checks every layout on the whole space, if that is small, and on random ranges.
fn check(picks: &str) {
    let model = Model::from_text(picks, &Overrides::default()).unwrap();
    let space = &model.problem().space;
    let rule = Rule::new(model.problem());
    let subject = Subject::new(&rule, false, false, Machine::PLAIN);
    let mut random = Rng::with_seed(4);
    for layout in layouts(space) {
        let plan = Plan::new(&subject, layout, false, false);
        let mut ranges = Vec::new();
        ranges.extend((space.size() < 30_000).then(|| 0..space.size()));
        for longest in [1, 10, 100, 100, 1000, 1000, 5000] {
            let start = random.u128(..space.size());
            ranges.push(start..space.size().min(start + random.u128(1..=longest)));
        }
        for numbers in ranges {
            let jobs = jobs(space, &plan, numbers.clone(), &mut random);
            let expected: Vec<_> = numbers.clone().map(|number| space.positions(number)).collect();
            assert!(decoded(space, &plan.layout, &jobs) == expected, "{picks}: {numbers:?} by {}", plan.describe());
        }
    }
}

#[test]
fn products_are_covered_once() {
    check("pick a from 0..7; pick b from 0..11; pick c[2] from 0..5 repeating");
}

#[test]
fn split_ranges_are_covered_once() {
    check("pick a from 0..3; pick b from 0..5000");
    check("pick a from 0..2 ** 40; pick b from 0..5");
}

#[test]
fn combinations_are_covered_once() {
    check("pick a[5] from 0..11");
    // These have so many outer choices that a staircase takes several steps.
    check("pick a[4] from 0..29");
    check("pick a from 0..150; pick b[3] from 0..9");
    check("pick a[2] from 0..100000");
}

#[test]
fn permutations_are_covered_once() {
    check("pick a[6] from 0..6 ordered");
    check("pick a[3] from 0..40 ordered");
}

#[test]
fn mixed_spaces_are_covered_once() {
    check("pick a[2] from 0..5; pick b from 0..4; pick c[3] from 0..5 ordered");
    check("pick a[2] from 0..4 ordered; pick b[3] from 0..7; pick c from 0..4");
}
