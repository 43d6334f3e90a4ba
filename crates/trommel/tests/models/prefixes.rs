//! Backtracking and merging never change an answer, and settle orders, subsets and counts that no sweep could.

use std::time::Duration;

use fastrand::Rng;
use trommel::{Backend, Goal, Model, Search, Settings, Step, Tuning, Width};

use crate::agreement::{affordable_range, random_range, seeds};
use crate::pruning::{cpu, random_gear, random_rule, with_gear};
use crate::random_model::random_model;
use crate::{answer, checkpoints, compile, reference};

/// Settings under which even a small space goes by prefixes: merged with much or little memory, or backtracked.
pub fn by_prefixes(random: &mut Rng, settings: Settings) -> Settings {
    let mut tuning = Tuning::default();
    (tuning.always_backtracks, tuning.always_merges) = (true, random.u8(..3) > 0);
    tuning.most_candidates = random.choice([5, 100, u128::MAX]).unwrap();
    let width = random.choice(Width::available().collect::<Vec<_>>()).unwrap();
    settings.tuning(tuning).width(width).memory(random.choice([0, 3000, 1 << 30, 1 << 30, 1 << 30]).unwrap())
}

fn check(seed: u64, random: &mut Rng, model: &Model, text: &str, range: std::ops::Range<u128>) {
    let goal = [Goal::Top(random.usize(2..40)), Goal::Top(2), Goal::Top(1), Goal::Count, Goal::All][random.usize(..5)];
    let settings = by_prefixes(random, cpu().goal(goal).range(range.clone()));
    let expected = answer(model, &reference().goal(goal).range(range));
    assert_eq!(answer(model, &settings), expected, "seed {seed}\n{text}\n{settings:?}");
}

/// Jobs with few different values, so that ties are common. Their prices are whole, decimal or have all digits.
fn random_jobs(random: &mut Rng, rows: usize) -> String {
    let (spread, least) = (random.choice([2, 9, 60]).unwrap(), random.choice([0, 0, -5]).unwrap());
    let scale = random.choice([1.0, 4.0, 7.0]).unwrap();
    let row = |_| {
        let [price, x, y] = [(); 3].map(|()| random.i32(least..=spread));
        let (hours, due, colour) = (random.i32(1..=spread), random.i32(..=3 * spread).max(spread), random.u8(..3));
        format!("{},{x},{y},{hours},{due},{colour}\n", f64::from(price) / scale)
    };
    format!("price,x,y,hours,due,colour\n{}", (0..rows).map(row).collect::<String>())
}

const FUNCTIONS: &str = "
fn gap(a, b) { abs(a.x - b.x) + abs(a.y - b.y) }
fn distance(a, b) { sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2) }
fn lateness() { var clock = 0; var total = 0; for job in p { clock += job.hours; total += job.x * max(0, clock - job.due) }; total }
fn on_time() {
    var clock = 0
    for i in 1..n {
        clock = max(clock + gap(p[i - 1], p[i]), p[i].due - 9)
        if clock > 2 * p[i].due { return false }
    }
    true
}
fn lowest() { var stock = 5; var low = 5; for job in p { stock += job.x - job.y; low = min(low, stock) }; low }
fn makespan() { var free = [0, 0, 0]; for job in p { free[job.colour] += job.hours }; max(free) }
fn flow() { var a = 0; var b = 0; for job in p { a += job.hours; b = max(a, b) + abs(job.x) }; b }
fn chosen() { var total = 0; for job in p { if job.colour > 0 { total += job.hours } }; total }
";

fn random_sequence(random: &mut Rng) -> String {
    let picks = [
        "let n = 6\npick p[n] from gear where row_of < 6 ordered",
        "let n = 4\npick p[n] from gear ordered",
        "let n = 5\npick p[n] from gear",
        "let n = 4\npick p[n] from gear repeating",
        "let n = 4\npick first[2] from gear\npick rest[2] from gear ordered\nlet p = [first, rest]",
    ];
    let requirements = [
        "all(p[i].colour != p[i - 1].colour for i in 1..n)",
        "count(p[i].x == p[j].x + i - j for i in 0..n, j in 0..i) == 0",
        "all(p[i].x - p[j].y != p[j].x - p[0].y for i in 0..n, j in 1..i)",
        "on_time()",
        "lowest() >= 0",
        "sum(p.price) <= 3 * p[0].hours",
        "abs(sum(p.hours) - 2 * n) <= 3",
        "sum(p.x) % 3 == 1",
        "chosen() < 4 * n",
        "max(gap(p[i - 1], p[i]) for i in 1..n) <= 7 or p[0].colour == 1",
        "p[0].hours <= p[n - 1].hours",
        "p[p[1].colour].hours // p[2].x >= 0",
        "count(p.colour == 1) == 2",
    ];
    let scores = [
        "sum(gap(p[i - 1], p[i]) for i in 1..n) + gap(p[0], p[n - 1])",
        "sum(distance(p[i - 1], p[i]) for i in 1..n)",
        "sum(distance(p[i - 1], p[i]) for i in 1..n) / 3 - sum(p.price)",
        "sum((i + j) % 3 * gap(p[i], p[j]) for i in 0..n, j in 0..i)",
        "max(distance(p[i - 1], p[i]) for i in 1..n)",
        "lateness()",
        "lateness() / 7",
        "makespan()",
        "flow()",
        "lowest() + chosen()",
        "sum(p.price)",
        "sum(p.price) / sum(p.x)",
        "sum(p.x) * sum(p.hours)",
        "p[n - 1].price",
    ];
    let mut text = format!("table gear = \"\"\n{}{FUNCTIONS}", random.choice(picks).unwrap());
    for _ in 0..random.u8(..3) {
        text += &format!("require {}\n", random.choice(requirements).unwrap());
    }
    if random.u8(..5) == 0 {
        text += &format!("distinct {}\n", random.choice(["sum(p.hours)", "p[1].colour", "makespan()"]).unwrap());
    }
    if random.u8(..5) > 0 {
        text += &format!("{} {}", random.choice(["minimize", "maximize"]).unwrap(), random.choice(scores).unwrap());
    }
    text
}

fn random_subset(random: &mut Rng) -> String {
    let source = random.choice(["[0, 1]", "0..2", "[1, 0]", "0..3"]).unwrap();
    let requirements = [
        "sum(take * gear.hours) <= sum(gear.hours) // 2",
        "sum(take * gear.hours) == sum(gear.hours) // 2",
        "sum(gear[i].price for i in 0..len(gear) if take[i] > 0) >= 2",
        "all(take[i] + take[i - 1] + take[i - 2] >= 1 for i in 2..len(gear))",
        "1 <= sum(take * gear.x) <= 9",
        "sum(take * gear.due) % 5 == 0",
    ];
    let scores = ["sum(take * gear.price)", "sum(take * gear.y)", "abs(sum(take * gear.x) - 11)", "sum(take)"];
    let mut text = format!("table gear = \"\"\npick take[len(gear)] from {source} repeating\n");
    for _ in 0..random.u8(1..3) {
        text += &format!("require {}\n", random.choice(requirements).unwrap());
    }
    text + &format!("{} {}", random.choice(["minimize", "maximize"]).unwrap(), random.choice(scores).unwrap())
}

/// All candidates, or now and then some.
fn some_range(random: &mut Rng, model: &Model) -> std::ops::Range<u128> {
    if random.u8(..3) > 0 { 0..u128::MAX } else { random_range(random, model.problem().space.size()) }
}

#[test]
fn random_sequences_and_subsets_are_the_same_by_prefixes() {
    for seed in seeds(0..700) {
        let mut random = Rng::with_seed(seed);
        let rule = if seed % 3 == 0 { random_subset(&mut random) } else { random_sequence(&mut random) };
        let rows = if rule.contains("row_of") { 6 } else { 9 };
        let (rule, jobs) = (rule.replace(" where row_of < 6", ""), random_jobs(&mut random, rows));
        let model = with_gear(&rule, &jobs);
        let range = some_range(&mut random, &model);
        check(seed, &mut random, &model, &format!("{rule}\n{jobs}"), range);
    }
}

#[test]
fn backtracking_can_take_turns_with_a_tree_or_a_sweep() {
    let mut returns_of_trees = 0;
    for seed in seeds(0..240) {
        let mut random = Rng::with_seed(seed);
        let (rule, rows) = match seed % 3 {
            0 => (random_subset(&mut random), random_jobs(&mut random, 9)),
            1 => (random_sequence(&mut random).replace(" where row_of < 6", ""), random_jobs(&mut random, 7)),
            _ => (random_rule(&mut random), random_gear(&mut random, 15)),
        };
        let model = with_gear(&rule, &rows);
        let mut tuning = Tuning::default();
        (tuning.alternates, tuning.always_branches) = (true, random.u8(..4) > 0);
        tuning.most_candidates = random.u128(5..40);
        let goal = [Goal::Top(random.usize(2..40)), Goal::Top(1), Goal::Count, Goal::All][random.usize(..4)];
        let mut search = Search::new(&model, &cpu().goal(goal).tuning(tuning)).unwrap();
        let (mut numbers, mut was_in_order) = (Vec::new(), false);
        loop {
            match search.step().unwrap() {
                Step::Found(found) => numbers.push(found.number()),
                Step::Finished => break,
                Step::Worked => {}
            }
            returns_of_trees += usize::from(was_in_order && !search.goes_in_order());
            was_in_order = search.goes_in_order();
        }
        let expected = answer(&model, &reference().goal(goal)).unwrap();
        assert_eq!((numbers, search.progress().results), expected, "seed {seed}\n{rule}\n{rows}\n{tuning:?}");
    }
    assert!(returns_of_trees > 0);
}

#[test]
fn random_inventories_are_the_same_by_prefixes() {
    for seed in seeds(0..200) {
        let mut random = Rng::with_seed(seed);
        let (rule, gear) = (random_rule(&mut random), random_gear(&mut random, 15));
        let model = with_gear(&rule, &gear);
        let range = some_range(&mut random, &model);
        check(seed, &mut random, &model, &format!("{rule}\n{gear}"), range);
    }
}

#[test]
fn random_models_are_the_same_by_prefixes() {
    for seed in seeds(0..600) {
        let mut random = Rng::with_seed(seed);
        let (model, text) = random_model(&mut random);
        if model.problem().space.slots().len() > 2 {
            let range = affordable_range(&mut random, &model);
            check(seed, &mut random, &model, &text, range);
        }
    }
}

#[test]
fn slots_with_many_positions_are_the_same_by_prefixes() {
    for (seed, items) in (0..24).zip([33, 70, 256, 257].into_iter().cycle()) {
        let mut random = Rng::with_seed(seed);
        let arrangement = ["", "ordered", "repeating"][seed as usize % 3];
        let rule = "require x[0] + x[1] != x[2] and abs(x[1] - x[2]) != 3 and sum(x) % 4 > 0\nmaximize sum(x * x % 37)";
        let text = format!("pick x[3] from 0..{items} {arrangement}\n{rule}");
        let model = compile(&text);
        let start = random.u128(..model.problem().space.size());
        check(seed, &mut random, &model, &text, start..start + 40_000);
    }
}

#[test]
fn a_search_by_prefixes_that_is_dropped_again_and_again_gives_every_result() {
    let rule = "pick p[8] from 0..8 ordered\nrequire all(abs(p[i] - p[i - 1]) > 1 for i in 1..8)\n";
    let endings = ["", "maximize sum(p[i] * p[i - 1] % 7 for i in 1..8)", "distinct sum(p[i] * i * i for i in 0..8)"];
    for seed in seeds(0..27) {
        let mut random = Rng::with_seed(seed);
        let model = compile(&format!("{rule}{}", endings[seed as usize % 3]));
        let goal = [Goal::Top(300), Goal::All, Goal::Count][seed as usize / 3 % 3];
        let folder = tempfile::tempdir().unwrap();
        let open = |random: &mut Rng| {
            checkpoints::open(&folder.path().join("state"), &model, &by_prefixes(random, cpu().goal(goal)))
        };
        for _ in 0..3 {
            let mut search = open(&mut random);
            for _ in 0..random.usize(..400) {
                search.step().unwrap();
            }
            search.save().unwrap();
        }
        assert!(
            checkpoints::read(open(&mut random)) == answer(&model, &reference().goal(goal)).unwrap(),
            "seed {seed}"
        );
    }
}

#[test]
fn deadlines_that_cannot_be_met_any_more_end_a_prefix() {
    // Job n takes n + 1 hours, and is due when jobs 0 to n would end in their order. No other order is in time.
    let in_time = "fn in_time() { var clock = 0; for n in p { clock += n + 1; if clock > (n + 1) * (n + 2) // 2 { return false } }; true }";
    let model = compile(&format!("pick p[32] from 0..32 ordered\n{in_time}\nrequire in_time()"));
    assert_eq!(answer(&model, &cpu().goal(Goal::All)).unwrap(), (vec![0], 1));
}

#[test]
fn textbook_problems_far_beyond_a_sweep_are_settled() {
    let count = |text: &str| answer(&compile(text), &cpu().goal(Goal::Count)).unwrap().1;
    // The subsets of 1 to 100 with half their total: OEIS A063865.
    assert_eq!(
        count("pick x[100] from [0, 1] repeating\nrequire sum(x[i] * (i + 1) for i in 0..100) == 2525"),
        1_731_024_005_948_725_016_633_786_324
    );
    // Alternating permutations: OEIS A000111.
    let zigzag = "pick p[16] from 0..16 ordered\nrequire all((p[i] > p[i - 1]) == (i % 2 == 1) for i in 1..16)";
    assert_eq!(count(zigzag), 19_391_512_145);
    // Permutations whose neighbours differ by at most two: OEIS A003274.
    assert_eq!(count("pick p[20] from 0..20 ordered\nrequire all(abs(p[i] - p[i - 1]) <= 2 for i in 1..20)"), 10_558);

    // The shortest way through points on a line goes from one end to the other.
    let line =
        compile("pick p[17] from 0..17 ordered\nminimize sum(abs(p[i] * 5 % 17 - p[i - 1] * 5 % 17) for i in 1..17)");
    let scores = Search::new(&line, &cpu().goal(Goal::Top(3))).unwrap().map(|found| found.unwrap().score());
    assert!(scores.eq([16, 16, 17].map(|score| Some(trommel::Datum::Int(score)))));
}

#[test]
fn a_search_that_merges_stops_at_its_time_limit() {
    let tour = compile(
        "pick p[28] from 0..28 ordered\nminimize sum((p[i] * 31 + p[i - 1] * 17) % 101 * (i % 3 + 1) for i in 1..28)",
    );
    let settings = Settings::default().backend(Backend::Cpu).time_limit(Duration::from_millis(500)).memory(1 << 26);
    let mut search = Search::new(&tour, &settings).unwrap();
    let progress = search.finish().unwrap();
    assert!(search.is_out_of_time() && progress.covered < progress.candidates && search.bound().is_some());
}
