//! Searches under many limits, windows and equalities; by key; with a GPU for the leaves; and against the clock.

use std::time::Duration;

use fastrand::Rng;
use trommel::{Backend, Datum, Goal, Mishap, Model, Search, Settings, Step, Tuning};

use crate::agreement::seeds;
use crate::pruning::{cpu, deeply, with_gear};
use crate::{answer, compile, gpus, reference};

pub const STATS: [&str; 6] = ["s0", "s1", "s2", "s3", "s4", "s5"];

/// Rows with a slot, a set and the stats in tenths, about a third of which are zero.
pub struct Inventory(pub Vec<[i64; 8]>);

impl Inventory {
    pub fn random(random: &mut Rng, slots: usize, each: usize, spread: i64) -> Inventory {
        let mut cell = |row: usize, column: usize| match column {
            0 => (row % slots) as i64,
            1 => random.i64(0..4),
            _ => random.i64(-spread / 2..=spread).max(0),
        };
        Inventory((0..slots * each).map(|row| std::array::from_fn(|column| cell(row, column))).collect())
    }

    pub fn csv(&self) -> String {
        let line = |row: &[i64; 8]| {
            let stats: Vec<_> = row[2..].iter().map(|&tenths| (tenths as f64 / 10.0).to_string()).collect();
            format!("{},{},{}\n", row[0], row[1], stats.join(","))
        };
        format!("slot,set,{}\n{}", STATS.join(","), self.0.iter().map(line).collect::<String>())
    }

    /// The total of each stat, in tenths, of a random row from each slot.
    pub fn totals(&self, random: &mut Rng, slots: usize) -> [i64; 6] {
        let worn: Vec<_> = (0..slots).map(|slot| self.0[slot + slots * random.usize(..self.0.len() / slots)]).collect();
        std::array::from_fn(|stat| worn.iter().map(|row| row[2 + stat]).sum())
    }
}

/// A pick for each slot, and `worn` for them all.
pub fn picks(slots: usize) -> String {
    let names: Vec<_> = (0..slots).map(|slot| format!("p{slot}")).collect();
    let picks: String = (0..slots).map(|slot| format!("pick p{slot} from gear where slot == {slot}\n")).collect();
    format!("table gear = \"\"\n{picks}let worn = [{}]\n", names.join(", "))
}

/// A model with five to eight limits, all of which one candidate meets, and most of them only just.
fn limited_model(random: &mut Rng, slots: usize, each: usize) -> (Model, String) {
    let spread = random.choice([6, 30, 200]).unwrap();
    let inventory = Inventory::random(random, slots, each, spread);
    let totals = inventory.totals(random, slots);
    let is_combination = slots * each < 60 && random.u8(..4) == 0;
    let mut rule =
        if is_combination { format!("table gear = \"\"\npick worn[{slots}] from gear\n") } else { picks(slots) };
    for stat in STATS {
        rule += &format!("let {stat} = {}(worn.{stat})\n", if random.u8(..4) == 0 { "1e0 * sum" } else { "sum" });
    }
    for _ in 0..random.u8(5..=8) {
        let [a, b] = [(); 2].map(|()| random.usize(..6));
        let (value, attained) = match random.u8(..6) {
            0 => (format!("s{a} + 2 * s{b}"), (totals[a] + 2 * totals[b]) as f64 / 10.0),
            1 => (format!("(1 + s{a}) * (2 + s{b})"), ((10 + totals[a]) * (20 + totals[b])) as f64 / 100.0),
            _ => (format!("s{a}"), totals[a] as f64 / 10.0),
        };
        let slack = random.i64(1..=spread) as f64 / 10.0;
        rule += &match random.u8(..12) {
            0 => format!("require {value} == {attained}\n"),
            1 | 2 => format!("require {attained} <= {value} <= {attained} + {slack}\n"),
            3 => format!("require abs({value} - {attained} + {slack}) <= {slack}\n"),
            4 => format!("require {attained} - {slack} < {value} < {attained} + 0.1\n"),
            5..8 => format!("require {value} <= {attained}\n"),
            _ => format!("require {value} >= {attained}\n"),
        };
    }
    let scores = [
        "s0 - s1 + 2 * s5",
        "(9 + s0) * (5 + s1 + 3 * (count(worn.set == 1) >= 2))",
        "sqrt(1 + s2) / (2 + s3)",
        "floor(s4)",
    ];
    rule +=
        &format!("{} {}\n", if random.u8(..4) > 0 { "maximize" } else { "minimize" }, random.choice(scores).unwrap());
    let gear = inventory.csv();
    (with_gear(&rule, &gear), rule + &gear)
}

#[test]
fn many_limits_on_attained_values_are_the_same_pruned() {
    let mut tuning = Tuning::default();
    tuning.always_branches = true;
    for seed in seeds(0..160) {
        let mut random = Rng::with_seed(seed);
        // The larger ones are listed, and the smaller ones are split to single candidates.
        let (slots, each) = random.choice([(3, 12), (4, 9), (4, 50), (6, 16)]).unwrap();
        let (model, text) = limited_model(&mut random, slots, each);
        let goal = if random.u8(..4) == 0 { Goal::Count } else { Goal::Top(random.usize(1..30)) };
        let pruned = if slots * each < 60 { deeply(&mut random, cpu()) } else { cpu().tuning(tuning) };
        let expected = answer(&model, &cpu().goal(goal).prune(false)).unwrap();
        assert!(expected.1 > 0 && answer(&model, &pruned.goal(goal)).unwrap() == expected, "seed {seed}\n{text}");
    }
}

fn gear_model(slots: usize, each: usize, ending: &str) -> Model {
    let totals: String = STATS.iter().map(|stat| format!("let {stat} = sum(worn.{stat})\n")).collect();
    with_gear(&(picks(slots) + &totals + ending), &Inventory::random(&mut Rng::with_seed(1), slots, each, 90).csv())
}

#[test]
fn narrow_windows_are_met_in_the_middle() {
    let model = gear_model(6, 60, "require 20 <= s0 <= 20.1 and s1 == 18 and 15 <= s2 <= 15.2\nmaximize s3");
    let progress = Search::new(&model, &cpu()).unwrap().finish().unwrap();
    assert!(progress.results == 10 && progress.evaluated < 1_000_000, "{progress:?}");
}

#[test]
fn the_best_of_each_key_is_the_same_pruned() {
    let keys =
        ["floor(s1)", "int(s1 - s2)", "int(s1 / 4) * 100 + int(s2 / 5)", "p0", "p1.set", "s1 > 9", "int(s1) % 5"];
    for seed in seeds(0..70) {
        let mut random = Rng::with_seed(seed);
        let key = keys[seed as usize % keys.len()];
        let model = gear_model(
            4,
            random.usize(6..14),
            &format!("require s3 >= 5\nmaximize (9 + s0) * (20 - s1)\ndistinct {key}"),
        );
        let goal = Goal::Top(random.choice([1, 4, 20, 500]).unwrap());
        let start = if random.bool() { 0 } else { random.u128(..1000) };
        let settings = deeply(&mut random, cpu().goal(goal).range(start..u128::MAX));
        assert!(
            answer(&model, &settings) == answer(&model, &settings.clone().backend(Backend::Reference)),
            "seed {seed}: {key}"
        );
    }
}

#[test]
fn fewer_keys_than_results_wanted_still_prune() {
    let model = gear_model(6, 80, "maximize (9 + s0) * (9 + s2)\ndistinct floor(s1)");
    let progress = Search::new(&model, &cpu().goal(Goal::Top(200))).unwrap().finish().unwrap();
    assert!((45..55).contains(&progress.results) && progress.evaluated < progress.covered / 1000, "{progress:?}");
}

/// Bounds see the limit, but nothing of the score.
const SCRAMBLED: &str = "require s0 + s1 >= 30\nmaximize (int(10 * s2) * 7919 + int(10 * s3) * 104729) % 10007";

#[test]
fn a_gpu_sweeps_leaves_and_hands_them_back_if_it_fails() {
    let chosen = "pick a from 0..40\npick x[3] from 0..50\nrequire sum(x) + a < 110\nmaximize (a * 31 + x[0] * x[1] * x[2]) % 1009";
    for (model, gpu) in [gear_model(4, 30, SCRAMBLED), compile(chosen)].iter().zip(gpus()) {
        for (goal, mishap, most_records) in [
            (Goal::Top(20), None, usize::MAX),
            (Goal::Count, None, usize::MAX),
            (Goal::Top(3000), None, 8),
            (Goal::Top(20), Some((Mishap::Loss, 0)), usize::MAX),
            (Goal::Count, Some((Mishap::Zeros, 0)), usize::MAX),
        ] {
            let mut tuning = Tuning::default();
            (tuning.always_branches, tuning.most_candidates) = (true, 3000);
            (tuning.mishap, tuning.most_records) = (mishap, most_records);
            let settings = Settings::default().backend(Backend::Device(gpu.clone())).goal(goal).tuning(tuning);
            let mut search = Search::new(model, &settings).unwrap();
            let numbers: Vec<_> = search.by_ref().map(|found| found.unwrap().number()).collect();
            assert!(
                (numbers, search.progress().results) == answer(model, &cpu().goal(goal).prune(false)).unwrap(),
                "{goal:?} {mishap:?}"
            );
            let (backend, warnings) = if mishap.is_some() { ("cpu", 1) } else { ("gpu", 0) };
            assert_eq!(
                (search.processor().backend(), search.take_device_warnings().len()),
                (backend, warnings),
                "{goal:?} {mishap:?}"
            );
        }
    }
}

#[test]
fn a_gpu_that_gets_no_work_is_not_named() {
    let model = gear_model(6, 200, "maximize s0 + s1");
    for (gpu, (prunes, backend)) in gpus().iter().zip([(true, "cpu"), (false, "gpu")]) {
        let range = if prunes { 0..u128::MAX } else { 0..100_000 };
        let settings = Settings::default().backend(Backend::Device(gpu.clone())).prune(prunes).range(range);
        let mut search = Search::new(&model, &settings).unwrap();
        search.finish().unwrap();
        assert_eq!(search.processor().backend(), backend);
    }
}

fn real(score: Option<Datum<'_>>) -> f64 {
    match score {
        Some(Datum::Int(score)) => score as f64,
        Some(Datum::Real(score)) => score,
        other => panic!("{other:?} is no score"),
    }
}

#[test]
fn the_bound_is_never_beaten_and_ends_at_the_best_score() {
    for seed in seeds(0..60) {
        let mut random = Rng::with_seed(seed);
        let (model, text) = limited_model(&mut random, 4, 9);
        let sign = if text.contains("maximize") { 1.0 } else { -1.0 };
        let best = real(Search::new(&model, &reference()).unwrap().next().unwrap().unwrap().score());
        let prunes = random.bool();
        let mut search = Search::new(&model, &deeply(&mut random, cpu().prune(prunes))).unwrap();
        while !matches!(search.step().unwrap(), Step::Finished) {
            assert!(sign * (real(search.bound()) - best) >= -1e-11 * best.abs(), "seed {seed}\n{text}");
        }
        assert_eq!([search.bound(), search.best_score()].map(real), [best; 2], "seed {seed}\n{text}");
    }
}

#[test]
fn of_countless_ties_at_a_limit_the_first_are_found() {
    let model =
        compile("pick x[14] from 0..90 repeating\nlet load = sum(x * 37 % 90)\nrequire load <= 100\nmaximize load");
    let first = (0..90 * 90).find(|n| n / 90 * 37 % 90 + n % 90 * 37 % 90 == 100);
    assert_eq!(answer(&model, &cpu().goal(Goal::Top(1))).unwrap().0, Vec::from_iter(first));
}

#[test]
fn a_time_limit_ends_a_search_with_what_it_has() {
    let limit = Duration::from_millis(300);
    let model = compile("pick x[4] from 0..9999 repeating\nmaximize sin(x[0] * x[1] + x[2] * x[3]) + x[0] / 1e9");
    let mut search = Search::new(&model, &cpu().time_limit(limit)).unwrap();
    let scores: Vec<_> = search.by_ref().map(|found| real(found.unwrap().score())).collect();
    assert!(search.is_out_of_time() && search.progress().covered < search.progress().candidates);
    assert!(scores.is_sorted_by(|a, b| a >= b) && scores.iter().all(|&score| score <= real(search.bound())));

    let endless =
        compile("fn f(n) { var x = n; while x >= 0 { x = (x + 1) % 99 }; x }\npick n from 0..999\nrequire f(n) > 0");
    let mut search = Search::new(&endless, &reference().time_limit(Duration::from_millis(20))).unwrap();
    assert!(search.finish().unwrap().results == 0 && search.is_out_of_time() && search.bound().is_none());

    let quick = compile("pick x from 0..100\nmaximize x * 0.25");
    let mut search = Search::new(&quick, &cpu().time_limit(Duration::MAX)).unwrap();
    assert!(search.finish().unwrap().results == 10 && !search.is_out_of_time());
    assert_eq!(search.bound(), Some(Datum::Real(24.75)));
}

#[test]
fn shards_that_start_from_known_results_prune_more_and_merge_exactly() {
    let model = gear_model(5, 60, "require s1 >= 20 and s2 >= 20\nmaximize (9 + s0) * (9 + s3)");
    let (whole, _) = answer(&model, &cpu()).unwrap();
    // Some are the best results, one is none, and one lies outside the space.
    let known = [&whole[..], &[0, u128::MAX]].concat();
    let run = |known: &[u128]| {
        let shard = |shard| {
            let mut search = Search::new(&model, &cpu().shard(shard, 4).start_from(known.iter().copied())).unwrap();
            (search.by_ref().map(|found| found.unwrap().number()).collect::<Vec<_>>(), search.progress().evaluated)
        };
        let (numbers, evaluated): (Vec<_>, Vec<_>) = (1..=4).map(shard).unzip();
        let merged = Search::among(&model, &cpu(), numbers.into_iter()).unwrap();
        assert_eq!(merged.map(|found| found.unwrap().number()).collect::<Vec<_>>(), whole);
        evaluated.into_iter().sum::<u128>()
    };
    run(&known[4..]);
    assert!(run(&known) < run(&[]));
}
