//! Pruning never changes an answer, and settles spaces that no sweep could.

use fastrand::Rng;
use trommel::{Backend, Datum, Goal, Model, Overrides, Search, Settings, Tuning};

use crate::agreement::{affordable_range, random_range, seeds};
use crate::random_model::random_model;
use crate::{answer, compile, fast_backends, reference};

pub fn cpu() -> Settings {
    Settings::default().backend(Backend::Cpu)
}

/// Settings under which even a small space is pruned to its depths, in one way or the other.
pub fn deeply(random: &mut Rng, settings: Settings) -> Settings {
    let mut tuning = Tuning::default();
    (tuning.always_branches, tuning.most_candidates) = (random.u8(..3) > 0, random.u128(16..600));
    settings.tuning(tuning)
}

fn random_goal(random: &mut Rng) -> Goal {
    let most = random.choice([3, 40]).unwrap();
    [Goal::Top(random.usize(1..most)), Goal::Top(1), Goal::Count, Goal::All][random.usize(..4)]
}

#[test]
fn random_models_are_the_same_pruned() {
    for seed in seeds(0..600) {
        let mut random = Rng::with_seed(seed);
        let ((model, text), goal) = (random_model(&mut random), random_goal(&mut random));
        let size = model.problem().space.size();
        let is_small = size < if model.problem().graph.has_loops() { 2000 } else { 30_000 };
        let range = if is_small && random.bool() { 0..size } else { affordable_range(&mut random, &model) };
        let settings = deeply(&mut random, cpu().goal(goal).range(range));
        assert!(
            answer(&model, &settings) == answer(&model, &settings.clone().backend(Backend::Reference)),
            "seed {seed}\n{text}{settings:?}"
        );
    }
}

/// A table of gear with few different values, so that ties and dominated items are common.
pub fn random_gear(random: &mut Rng, rows: usize) -> String {
    let (spread, least) = (random.choice([2, 5, 40]).unwrap(), random.choice([0, 0, -2]).unwrap());
    let row = |row: usize| {
        let [power, crit, speed] = [(); 3].map(|()| f64::from(random.i32(least..=spread)) / 2.0);
        format!("{},{},{power},{crit},{speed},{}\n", row % 3, ["x", "y", "z"][random.usize(..3)], random.u8(..4))
    };
    format!("slot,set,power,crit,speed,gems\n{}", (0..rows).map(row).collect::<String>())
}

pub fn random_rule(random: &mut Rng) -> String {
    let picks = [
        "pick a from gear where slot == 0\npick b from gear where slot == 1\npick c from gear where slot == 2\npick d from gear\nlet worn = [a, b, c, d]",
        "pick a from gear where slot == 0\npick b from gear\npick d from gear\nrequire b != d\npick c from gear where slot == 1\nlet worn = [a, b, c, d]",
        "pick a from gear where slot == 0\npick rest[3] from gear\nlet worn = [a, rest]",
        "pick worn[4] from gear where slot < 2 ordered",
    ];
    let requirements = [
        "speed >= 3",
        "speed <= 4.5",
        "2 <= crit < 9",
        "pairs == 2",
        "pairs >= 1 or power > 6",
        "count(worn.set == \"x\") == 1",
        "12 // (gems - 3) > 1",
        "power / (speed + 1) >= 0.5",
        "worn[1].speed <= worn[2].speed",
        "gems != 5 and gems % 2 == 1",
    ];
    let scores = [
        "power - 2 * speed + 0.5 * crit",
        "(20 + power) * (1 + min(crit, 6) / 10 * (3 + gems) / 7) * (1 + 0.2 * pairs)",
        "(power + 3 * (speed < 3)) * (crit + 1)",
        "(9 + power) / (9 + speed) - sqrt(9 + crit)",
        "power / speed",
        "if count(worn.set == \"y\") >= 2 { power * 1.5 } else { power + crit }",
        "min(power, 2 * crit) - abs(speed - 3)",
        "gems",
        "(if power > 3 or speed > 4 { 20 } else { 0 }) + crit - 5 * (gems < 9 and crit > 2) - abs(power - 4)",
        "(9 + power) / (1 - crit / (crit + 11)) - (2 * speed - 1) / (speed * 0.5 + 3)",
        "floor(if speed >= 3 { (9 + power) * (8 + crit) / 3 * 1.2 } else { (9 + power) * (8 + crit) / 3 })",
        "floor((30 + power) * (10 + crit) / 40) + gems // 2",
        "(10 + power) ** 1.5 * exp(crit / 20) / (1 + gems)",
        "log(12 + power) * (2 + gems) + 24 // gems",
    ];
    let mut text = format!("table gear = \"\"\n{}\n", random.choice(picks).unwrap());
    text += &["power", "crit", "speed", "gems"].map(|stat| format!("let {stat} = sum(worn.{stat})\n")).concat();
    text += "let pairs = count(count(worn.set == name) >= 2 for name in [\"x\", \"y\", \"z\"])\n";
    for _ in 0..random.u8(..3) {
        text += &format!("require {}\n", random.choice(requirements).unwrap());
    }
    text + &format!("{} {}", if random.u8(..4) > 0 { "maximize" } else { "minimize" }, random.choice(scores).unwrap())
}

pub fn with_gear(rule: &str, gear: &str) -> Model {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, gear).unwrap();
    Model::from_text(rule, &Overrides::default().table("gear", file.path())).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn random_inventories_are_the_same_pruned() {
    let backends = fast_backends();
    for seed in seeds(0..600) {
        let mut random = Rng::with_seed(seed);
        let (rule, rows, goal) = (random_rule(&mut random), random.usize(9..22), random_goal(&mut random));
        let (gear, backend) =
            (random_gear(&mut random, rows), if seed % 30 == 0 { backends[0].clone() } else { cpu() });
        let model = with_gear(&rule, &gear);
        let range =
            if random.u8(..4) > 0 { 0..u128::MAX } else { random_range(&mut random, model.problem().space.size()) };
        let settings = deeply(&mut random, backend.goal(goal).range(range.clone()));
        assert!(
            answer(&model, &settings) == answer(&model, &reference().goal(goal).range(range)),
            "seed {seed}\n{rule}\n{gear}{settings:?}"
        );
    }
}

#[test]
fn another_item_never_lowers_the_best_score() {
    for seed in seeds(0..100) {
        let mut random = Rng::with_seed(seed);
        let (rule, gear) = (random_rule(&mut random).replace("minimize", "maximize"), random_gear(&mut random, 40));
        let mut best = |gear: &str| {
            let model = with_gear(&rule, gear);
            let found = Search::new(&model, &deeply(&mut random, cpu().goal(Goal::Top(1)))).unwrap().next();
            found.map(|found| match found.unwrap().score() {
                Some(Datum::Int(score)) => score as f64,
                Some(Datum::Real(score)) => format!("{score:.11e}").parse().unwrap(),
                other => panic!("{other:?}"),
            })
        };
        let (fewer, more) = (best(gear.trim_end().rsplit_once('\n').unwrap().0), best(&gear));
        assert!(more >= fewer, "seed {seed}\n{rule}\n{gear}");
    }
}

#[test]
fn spaces_far_beyond_a_sweep_are_settled() {
    let cases: [(&str, Goal, &[u128], u128); 6] = [
        (
            "pick x from 0..2 ** 60\nminimize abs(x - 123_456_789_012_345)",
            Goal::Top(2),
            &[123_456_789_012_345, 123_456_789_012_344],
            2,
        ),
        ("pick x from 0..2 ** 60\nrequire 2 ** 59 <= x < 2 ** 59 + 2", Goal::All, &[1 << 59, (1 << 59) + 1], 2),
        ("pick x from 0..2 ** 60\npick y from 0..1000\nrequire x >= 1000", Goal::Count, &[], ((1 << 60) - 1000) * 1000),
        ("pick x[9] from 0..100 repeating\nmaximize min(sum(x), 1)", Goal::Top(2), &[1, 2], 2),
        ("pick x[10] from 0..300\nrequire sum(x) <= 47", Goal::Count, &[], 4),
        ("pick x[25] from 0..25 ordered\nrequire all(abs(x[i] - i) <= 1 for i in 0..25)", Goal::Count, &[], 121_393),
    ];
    for (text, goal, numbers, count) in cases {
        assert_eq!(answer(&compile(text), &cpu().goal(goal)).unwrap(), (numbers.to_vec(), count), "{text}");
    }
}

#[test]
fn a_bonus_that_one_side_of_an_or_settles_is_kept() {
    let model = compile(
        "pick a from 0..2000; pick b from 0..2000; pick c from 0..2000
        maximize (if a + c > 25 or b - c > 20 { 500 } else { 0 }) + a - (c - 30) ** 2 - abs(b - 7)",
    );
    let best = (1999 * 2000 + 7) * 2000 + 30;
    assert_eq!(answer(&model, &cpu().goal(Goal::Top(1))).unwrap(), (vec![best], 1));
}

#[test]
fn progress_covers_every_candidate_and_evaluates_few() {
    let mut random = Rng::with_seed(3);
    let rule = "table gear = \"\"\npick worn[6] from gear\nrequire sum(worn.speed) <= 3\nmaximize (9 + sum(worn.power)) * (9 + sum(worn.crit))";
    let model = with_gear(rule, &random_gear(&mut random, 400));
    let progress = Search::new(&model, &cpu()).unwrap().finish().unwrap();
    assert_eq!((progress.covered, progress.results), (5_478_557_838_600, 10));
    assert!(progress.evaluated < progress.covered / 10_000, "{progress:?}");
}
