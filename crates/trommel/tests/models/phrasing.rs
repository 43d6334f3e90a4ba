//! How a rule is phrased does not decide whether it is pruned.

use std::num::NonZero;

use fastrand::Rng;
use trommel::{Model, Search, Tuning};

use crate::agreement::seeds;
use crate::limits::{Inventory, picks};
use crate::pruning::{cpu, with_gear};

/// Each list has phrasings of one thing, and the plainest first.
const TOTALS: &[&str] =
    &["sum(worn.#)", "added(worn.#)", "sum(worn[i].# for i in 0..6)", "-sum(0 - worn.#)", "sum(2 * worn.#) / 2"];
const WINDOWS: &[&str] = &[
    "at <= s0 < at + 1",
    "abs(s0 - (at + 0.45)) <= 0.46",
    "not (s0 < at or s0 >= at + 1)",
    "floor(s0) == at",
    "(s0 - at - 0.45) ** 2 < 0.21",
    "int(s0) // 1 == at",
    "max(at - s0, s0 - at - 0.9) <= 0.01",
];
const MINIMUMS: &[&str] = &[
    "s1 >= least and s2 >= least",
    "not (s1 < least or s2 < least)",
    "min(s1, s2) >= least",
    "all([s1, s2] >= least)",
    "sqrt(s1) >= sqrt(least) and (1 + least) / (1 + s2) <= 1",
];
const PAIRS: &[&str] = &[
    "all(n == 0 or n == 2 or n == 4 or n == 6 for n in counts)",
    "sum(2 * (counts // 2)) == 6",
    "all(counts % 2 == 0)",
    "sum(counts % 2) == 0",
    "not any(n & 1 == 1 for n in counts)",
];
const SCORES: &[&str] = &[
    "maximize a * b",
    "maximize sqrt(a * b)",
    "maximize (a * b) ** 1.5",
    "minimize 1 / a / b",
    "minimize -(a * b) / 7",
    "maximize log(a) + log(b)",
];

/// Any phrasing may evaluate this many times the candidates of the plainest, and so many more.
const FACTOR: u128 = 30;
const SLACK: u128 = 3_000_000;

/// The best score's candidate, and the candidates evaluated.
fn effort(model: &Model) -> (Vec<u128>, u128) {
    let mut tuning = Tuning::default();
    tuning.always_branches = true;
    let mut search = Search::new(model, &cpu().threads(NonZero::<usize>::MIN).tuning(tuning)).unwrap();
    (search.by_ref().map(|found| found.unwrap().number()).collect(), search.progress().evaluated)
}

fn assert_alike(plain: &(Vec<u128>, u128), other: &(Vec<u128>, u128), rule: &str) {
    assert_eq!(other.0, plain.0, "{rule}");
    assert_eq!(plain.0.len(), 10, "the inventory is too poor to show anything");
    assert!(other.1 <= FACTOR * plain.1 + SLACK, "{} evaluated, and {} when plain\n{rule}", other.1, plain.1);
}

#[test]
fn rephrased_gear_rules_evaluate_about_as_few() {
    for seed in seeds(0..10) {
        let mut random = Rng::with_seed(seed);
        // There are 5e10 candidates.
        let gear = Inventory::random(&mut random, 6, 60, 90).csv();
        let limits = format!("let at = {}\nlet least = {}\n", random.u8(12..28), random.u8(12..24));
        let rule = |choose: &mut dyn FnMut(&[&'static str]) -> &'static str| {
            let mut rule =
                picks(6) + &limits + "fn added(all) { var total = 0.0; for one in all { total += one }; total }\n";
            for stat in ["s0", "s1", "s2", "s3", "s4"] {
                // A `var` adds reals, and `floor` of a total that is rounded down is another window.
                let total = Some(choose(TOTALS)).filter(|&total| stat != "s0" || total != TOTALS[1]);
                rule += &format!("let {stat} = {}\n", total.unwrap_or(TOTALS[0]).replace('#', stat));
            }
            rule += "let counts = [count(worn.set == set) for set in 0..4]\nlet a = 9 + s3\nlet b = 14 + s4\n";
            rule + &[WINDOWS, MINIMUMS, PAIRS].map(|list| format!("require {}\n", choose(list))).concat()
                + choose(SCORES)
        };
        let plain = effort(&with_gear(&rule(&mut |list| list[0]), &gear));
        for _ in 0..5 {
            let rule = rule(&mut |list| random.choice(list).unwrap());
            assert_alike(&plain, &effort(&with_gear(&rule, &gear)), &rule);
        }
    }
}

#[test]
fn rephrased_knapsacks_of_full_doubles_evaluate_about_as_few() {
    let phrasings = [
        ("0..2", "sum(x * gear.#)"),
        ("[0, 1]", "sum(x * gear.#)"),
        ("[false, true]", "sum(gear.# * x)"),
        ("[false, true]", "sum(if x[i] { gear.#[i] } else { 0 } for i in 0..36)"),
        ("[true, false]", "sum((not x[i]) * gear.#[i] for i in 0..36)"),
    ];
    for seed in seeds(0..3) {
        let mut random = Rng::with_seed(seed);
        let rows: String = (0..36).map(|_| format!("{},{},{}\n", random.f64(), random.f64(), random.f64())).collect();
        let efforts = phrasings.map(|(items, total)| {
            let [value, weight, room] = ["value", "weight", "room"].map(|column| total.replace('#', column));
            let rule = format!("table gear = \"\"\npick x[36] from {items} repeating\nrequire {weight} <= 6 and {room} <= 6\nmaximize {value}");
            (effort(&with_gear(&rule, &format!("value,weight,room\n{rows}"))), rule)
        });
        for (other, rule) in &efforts {
            assert_alike(&efforts[0].0, other, rule);
        }
    }
}
