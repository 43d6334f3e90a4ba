//! `keys`, `in` and `distinct`.

use std::collections::{BTreeSet, HashSet};

use trommel::{Goal, Model, Overrides, Tuning};

use crate::{answer, compile, fast_backends, reference};

fn with_keys(file: &str, rest: &str) -> Result<Model, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("keys.txt"), file).unwrap();
    let overrides = Overrides::default().table("k", folder.path().join("keys.txt"));
    Model::from_text(&format!("keys k = \"replaced.txt\"\n{rest}"), &overrides).map_err(|error| error.to_string())
}

fn expect(model: &Model, goal: Goal, numbers: &[u128]) {
    let listed = if goal == Goal::Count { Vec::new() } else { numbers.to_vec() };
    for (settings, prunes) in
        fast_backends().into_iter().chain([reference()]).flat_map(|it| [(it.clone(), true), (it, false)])
    {
        let settings = settings.goal(goal).prune(prunes);
        assert_eq!(answer(model, &settings).unwrap(), (listed.clone(), numbers.len() as u128), "{settings:?}");
    }
}

#[test]
fn membership_is_by_value_in_every_integer_type() {
    type Probe = fn(i128) -> i128;
    let probes: [(&str, Probe); 5] = [
        ("x - 2000", |x| x - 2000),
        ("u32(x) * 2654435761", |x| x * 2_654_435_761 % (1 << 32)),
        ("u64(x) * 0x9E3779B97F4A7C15", |x| x * 0x9E37_79B9_7F4A_7C15 % (1 << 64)),
        ("(x - 2000) * 2 ** 32 + 7", |x| ((x - 2000) << 32) + 7),
        ("u64(x - 2000)", |x| (x - 2000).rem_euclid(1 << 64)),
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for own in 0..probes.len() {
        // Keys come from two probes, so that some share their low words or all their bits with another's values.
        let sources = [probes[own].1, probes[(own + 1) % probes.len()].1];
        let keys: BTreeSet<_> = (0..600).map(|turn| sources[turn % 2](random.i128(0..4000))).collect();
        let file: String = keys.iter().map(|key| format!("{key}\n")).collect();
        for (text, probe) in [probes[own], probes[(own + 3) % probes.len()]] {
            let model = with_keys(&file, &format!("pick x from 0..4000\nrequire {text} in k")).unwrap();
            let members: Vec<_> = (0..4000).filter(|&x| keys.contains(&probe(x as i128))).collect();
            expect(&model, Goal::All, &members);
        }
    }
}

#[test]
fn narrow_tables_do_not_match_on_low_words_alone() {
    let model = with_keys("7\n9\n", "pick x from 0..3\npick y from 6..10\nrequire x * 2 ** 32 + y not in k").unwrap();
    expect(&model, Goal::All, &[0, 2, 4, 5, 6, 7, 8, 9, 10, 11]);
}

#[test]
fn key_files_are_read_as_people_save_them() {
    let model = with_keys(
        "\u{feff}# ids\r\n 3 \r\n\r\n\"5\"\r0x8 # eight\n3\n",
        "pick x from 0..10\nrequire x in k or x == len(k) - 2",
    );
    expect(&model.unwrap(), Goal::All, &[1, 3, 5, 8]);
    expect(&with_keys("", "pick x from 0..10\nrequire x in k").unwrap(), Goal::All, &[]);
    for (file, cause) in
        [("1\nid\n", "line 2 holds \"id\""), ("1.23E+18", "line 1"), ("18446744073709551616", "64-bit")]
    {
        let message = with_keys(file, "pick x from 0..3").err().unwrap();
        assert!(message.contains(cause), "{message}");
    }
    assert!(with_keys("1", "pick x from 0..3\nrequire x / 2 in k").err().unwrap().contains("expected an integer"));
}

#[test]
fn distinct_keeps_the_first_in_output_order() {
    let pairs = || (0..70_i64 * 70).map(|number| (number as u128, number / 70 - 20, number % 70));
    let firsts = |results: Vec<(u128, i64, i64)>| {
        let mut seen = HashSet::new();
        let kept = results.into_iter().filter(|&(_, a, b)| b != 0 && seen.insert((a * b) % 211));
        kept.map(|(number, ..)| number).collect::<Vec<_>>()
    };
    let rule = "pick a from -20..50\npick b from 0..70\ndistinct (if a < 0 { -(-a * b % 211) } else { a * b % 211 }) + 0 // b\n";
    let (plain, in_order) = (compile(rule), firsts(pairs().collect()));
    let ranked = compile(&format!("{rule}maximize 3 * b - abs(a)"));
    for model in [&plain, &ranked] {
        expect(model, Goal::All, &in_order);
        expect(model, Goal::Count, &in_order);
    }
    expect(&plain, Goal::Top(150), &in_order[..150]);
    let mut by_score: Vec<_> = pairs().collect();
    by_score.sort_by_key(|&(number, a, b)| (a.abs() - 3 * b, number));
    let best = firsts(by_score);
    for wanted in [1, 40, 1000] {
        expect(&ranked, Goal::Top(wanted), &best[..wanted.min(best.len())]);
    }
}

#[test]
fn a_dominated_item_can_still_be_the_best_of_its_key() {
    let model = compile("pick a from 0..300\npick b from 0..200\nmaximize a + b\ndistinct a // 100");
    let mut tuning = Tuning::default();
    tuning.always_branches = true;
    for settings in fast_backends() {
        let numbers = [299, 199, 99].map(|a| a * 200 + 199);
        assert_eq!(answer(&model, &settings.goal(Goal::Top(3)).tuning(tuning)).unwrap().0, numbers);
    }
}
