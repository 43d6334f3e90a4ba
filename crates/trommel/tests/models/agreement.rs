//! Every back end, plan and batch size gives the interpreter's answer.

use std::ops::Range;

use fastrand::Rng;
use trommel::{Backend, Goal, Model, Tuning, Width};

use crate::random_model::random_model;
use crate::{answer, compile, fast_backends, reference};

/// The seeds of the random models. `TROMMEL_SEEDS=A..B` tries others, and `TROMMEL_MOST_SEEDS` fewer.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let parse = |text: String| text.split_once("..").map(|(start, end)| start.parse().unwrap()..end.parse().unwrap());
    let seeds = std::env::var("TROMMEL_SEEDS").ok().and_then(parse).unwrap_or(usual);
    let most = std::env::var("TROMMEL_MOST_SEEDS").map_or(u64::MAX, |most| most.parse().unwrap());
    seeds.start..seeds.end.min(seeds.start.saturating_add(most))
}

pub fn random_range(random: &mut Rng, size: u128) -> Range<u128> {
    let start = if random.bool() { 0 } else { random.u128(..size) };
    start..start + random.u128(1..30_000)
}

/// A random range that the interpreter finishes in a moment, also if the model runs loops.
pub fn affordable_range(random: &mut Rng, model: &Model) -> Range<u128> {
    let Range { start, end } = random_range(random, model.problem().space.size());
    start..if model.problem().graph.has_loops() { start + (end - start).div_ceil(16) } else { end }
}

#[test]
fn random_models_give_the_interpreters_answer() {
    let backends = fast_backends();
    let on_gpus = backends.len() - Width::available().count();
    for seed in seeds(0..400) {
        let mut random = Rng::with_seed(seed);
        let (model, text) = random_model(&mut random);
        // A shader takes far longer to compile than a routine, so the GPUs get a quarter of the models.
        let skipped = if seed % 4 == 0 { 0 } else { on_gpus };
        for (turn, backend) in (seed as usize..).zip(&backends).skip(skipped) {
            let goal = [Goal::Top(random.usize(1..60)), Goal::Count, Goal::All][turn % 3];
            let mut tuning = Tuning::default();
            tuning.plan = random.usize(..8);
            tuning.is_exact = random.u8(..4) == 0;
            if random.bool() {
                (tuning.most_candidates, tuning.most_records) = (random.u128(300..5000), random.usize(100..1000));
            }
            let settings =
                backend.clone().goal(goal).range(affordable_range(&mut random, &model)).prune(random.u8(..4) == 0);
            let expected = answer(&model, &settings.clone().backend(Backend::Reference));
            let got = answer(&model, &settings.clone().tuning(tuning));
            let counts = [&got, &expected].map(|answer| answer.as_ref().map(|answer| answer.1));
            assert!(got == expected, "seed {seed}, turn {turn}: {counts:?}\n{text}{settings:?}\n{tuning:?}");
        }
    }
}

#[test]
fn the_top_k_are_the_start_of_the_top_k_plus_one() {
    let backends = [fast_backends(), vec![reference()]].concat();
    for seed in seeds(1000..1024) {
        let mut random = Rng::with_seed(seed);
        let ((model, text), k) = (random_model(&mut random), random.usize(1..40));
        let settings = backends[seed as usize % backends.len()].clone().range(0..20_000);
        let [fewer, more] = [k, k + 1].map(|k| answer(&model, &settings.clone().goal(Goal::Top(k))).unwrap().0);
        assert_eq!(fewer, more[..k.min(more.len())], "seed {seed}\n{text}");
    }
}

#[test]
fn every_plan_visits_each_candidate_of_a_range_once() {
    let spaces = [
        "pick x[5] from 0..14",
        "pick x[6] from 0..8 ordered",
        "pick x[3] from 0..40 ordered",
        "pick x[2] from 0..9\npick y[3] from 0..5 ordered\npick z from 0..11",
        "pick x[2] from 0..2 ** 40",
        "pick x[4] from 0..70_000",
        "pick x[30] from 0..32 ordered",
        "pick x[2] from 0..2 ** 33 repeating",
    ];
    let mut random = Rng::with_seed(7);
    for (space, backend) in spaces.into_iter().flat_map(|space| fast_backends().into_iter().map(move |it| (space, it)))
    {
        let model = compile(&format!("{space}\nrequire x[0] % 3 != 1 or len(x) > 9\nrequire sum(x) % 5 != 0"));
        for plan in 0..7 {
            let mut tuning = Tuning::default();
            (tuning.plan, tuning.most_candidates) = (plan, random.u128(2000..20_000));
            let goal = if plan % 2 == 0 { Goal::All } else { Goal::Count };
            let settings = backend.clone().goal(goal).range(random_range(&mut random, model.problem().space.size()));
            let expected = answer(&model, &settings.clone().backend(Backend::Reference));
            assert!(answer(&model, &settings.clone().tuning(tuning)) == expected, "{space}\n{settings:?} {tuning:?}");
        }
    }
}

#[test]
fn room_for_one_record_still_loses_nothing() {
    let model = compile("pick x[2] from 0..30\nrequire sum(x) % 4 == 0\nmaximize product(x) % 17");
    let mut tuning = Tuning::default();
    tuning.most_records = 1;
    for (backend, goal) in fast_backends().into_iter().flat_map(|it| [(it.clone(), Goal::All), (it, Goal::Top(9))]) {
        let settings = backend.goal(goal).tuning(tuning);
        assert_eq!(answer(&model, &settings), answer(&model, &settings.backend(Backend::Reference)));
    }
}
