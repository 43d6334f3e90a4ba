//! Candidates that a fault rejects.

use trommel::{Backend, Goal, Search, Settings};

use crate::{compile, fast_backends, reference};

const ARRAY: &str = "let a = [i * i % 7 for i in 0..50]\n";

/// The warnings of a count, and how many candidates faults rejected.
fn faults(rules: &str, settings: &Settings) -> (Vec<String>, Option<u128>) {
    let model = compile(&format!("{ARRAY}{rules}"));
    let mut search = Search::new(&model, &settings.clone().goal(Goal::Count).prune(false)).unwrap();
    search.finish().unwrap();
    let warnings = search.take_warnings();
    assert_eq!(search.take_warnings(), [""; 0], "each is given once");
    (warnings, search.faulted())
}

#[test]
fn an_index_out_of_range_is_warned_of_with_an_example() {
    let cases = [
        (
            "pick n from 0..=50\nrequire a[n] > 1",
            "candidate 50, the index in `a[n]` (model:3:9) is 50, outside 0..50",
            1,
        ),
        ("pick n from 0..50\nmaximize a[n - 2]", "candidate 0, the index in `a[n - 2]` (model:3:10) is -2, outside", 2),
        ("pick n from 0..=50\nlet b = a[n]\ndistinct b", "`a[n]` (model:3:9) is 50", 1),
        ("pick n from 0..50\nrequire sum(a[n + i] for i in 0..3) > 4", "`a[n + i]` (model:3:13) is 51", 2),
        (
            "pick n from 0..9000\nrequire a[if n == 4321 { 77 } else { n % 50 }] > 1",
            "for candidate 4321, the index in `a[if n == 4321 { 77 } else { n % 50 }]` (model:3:9) is 77",
            1,
        ),
        (
            "fn f(n) { var i = 0; var t = 0; while i <= n { t += a[i]; i += 1 }; t }\npick n from 0..=50\nrequire f(n) > 1",
            "candidate 50, the index in `a[i]` (model:2:53) is outside 0..50",
            1,
        ),
    ];
    for (rules, expected, count) in cases {
        for settings in [reference(), fast_backends().remove(0)] {
            let (warnings, faulted) = faults(rules, &settings);
            assert!(warnings.len() == 1 && warnings[0].contains(expected), "{rules}\n{warnings:?}");
            assert!(faulted == Some(count), "{rules}: {faulted:?}");
        }
    }
}

#[test]
fn each_index_has_its_own_warning() {
    let (warnings, faulted) =
        faults("pick n from -1..=50\nrequire a[max(n, 0)] >= 0\nrequire a[min(n, 9)] >= 0", &reference());
    assert!(warnings.len() == 2 && warnings[0].contains("model:4") && warnings[1].contains("model:3"), "{warnings:?}");
    assert_eq!(faulted, Some(2));
}

#[test]
fn an_index_that_rejects_nothing_is_not() {
    for (rules, count) in [
        ("pick n from 0..99\nrequire n < 50\nrequire a[n] > 1", 0),
        ("pick n from 0..99\nrequire n >= 50 or a[n] > 1", 0),
        ("pick n from 0..99\nlet b = a[n]\nmaximize if n < 50 { b } else { 0 }", 0),
        ("pick n from 0..99\nshow a[n]", 0),
        ("pick n from 0..99\nrequire 100 // n > 3 and (n >= 50 or a[n] > 0)", 1),
    ] {
        assert_eq!(faults(rules, &reference()), (vec![], Some(count)), "{rules}");
    }
}

#[test]
fn in_a_huge_space_only_an_unguarded_index_is_doubted() {
    let warnings = |rule: &str| {
        let hash = "let z = seed * 0xD6E8FEB86659FD93\nlet i = int((z ^ (z >> 31)) * 0xD6E8FEB86659FD93 >> 4) // 23058430092136939";
        let model = compile(&format!("{ARRAY}pick seed: u64 from 0..2 ** 60\n{hash}\n{rule}"));
        trommel::index_warnings(&model, &Settings::default().backend(Backend::Cpu)).unwrap()
    };
    let doubts = warnings("require a[i] == 4");
    assert!(doubts.len() == 1 && doubts[0].contains("may reject") && doubts[0].contains("allow 50"), "{doubts:?}");
    assert_eq!(warnings("require i < 50 and a[i] == 4"), [""; 0]);
}
