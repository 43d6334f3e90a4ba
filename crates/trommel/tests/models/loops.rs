//! Loops, arrays and dear functions: each way of compiling them is taken where it should be, and keeps the answer.

use std::ops::Range;

use trommel::{Backend, Found, Goal, Model, Search, Settings, Tuning};

use crate::{answer, compile, fast_backends, reference};

fn benchmark(name: &str) -> Model {
    let path = format!("{}/../../benches/models/loops/{name}.trm", env!("CARGO_MANIFEST_DIR"));
    compile(&std::fs::read_to_string(path).unwrap())
}

fn outline(model: &Model) -> String {
    trommel::outline(model, &Settings::default()).unwrap().join("\n")
}

/// Checks every back end against the interpreter, and returns the number of results.
fn agreed(model: &Model, goal: Goal, range: Range<u128>) -> u128 {
    let expected = answer(model, &reference().goal(goal).range(range.clone())).unwrap();
    for backend in fast_backends() {
        let settings = backend.goal(goal).range(range.clone());
        assert!(answer(model, &settings).unwrap() == expected, "{settings:?}");
    }
    expected.1
}

#[test]
fn each_kind_of_loop_is_compiled_in_its_own_way_and_gives_the_interpreters_answer() {
    let kinds = [
        ("collatz", "refilled lanes", 200_000..215_000),
        ("twins", "refilled lanes", 0..20_000),
        ("ruin", "refilled lanes", 0..3000),
        ("xtea", "vector code", 0..20_000),
        ("rc4", "vector code", 0..1500),
        ("pendulum", "exact doubles", 90_000..90_400),
        ("stock", "vector code", 30_000..31_000),
        ("spread", "tables of dear functions", 0..5000),
    ];
    let mut results = 0;
    for (name, method, range) in kinds {
        let model = benchmark(name);
        assert!(outline(&model).lines().next().unwrap().contains(method), "{name}: {}", outline(&model));
        results += agreed(&model, Goal::All, range.clone());
        agreed(&model, Goal::Count, range);
    }
    assert!(results > 1000, "{results}");
}

#[test]
fn twin_primes_are_counted_rightly() {
    let settings = Settings::default().backend(Backend::Cpu).goal(Goal::Count).range(0..999_998);
    assert_eq!(answer(&benchmark("twins"), &settings).unwrap().1, 8169);
}

#[test]
fn a_chaotic_loop_agrees_to_the_last_bit() {
    // After 200 turns, one wrong bit anywhere has grown into another order of the results.
    for turn in [
        "3.9 * x * (1 - x)",
        "abs(sin(7 * x))",
        "exp(x * 3) % 1",
        "abs(log(x + 0.001)) / 7",
        "sqrt(x) * 9 % 1",
        "tan(9 * x) % 1",
        "atan2(x, 0.1) ** 5.5 % 1",
    ] {
        let model = compile(&format!(
            "fn last(start: real) -> real {{\nvar x = start\nfor i in 0..200 {{ x = {turn} }}\nreturn x\n}}
            pick n from 1..600\nmaximize last(n / 601)"
        ));
        assert_eq!(agreed(&model, Goal::Top(40), 0..599), 40);
    }
}

#[test]
fn what_depends_on_the_turn_alone_is_read_from_a_table() {
    let model = compile(
        "fn swing(damping: real, ticks: int) -> real {
            var x = 0.0
            var noise = u64(1)
            for tick in 0..ticks {
                noise = noise * 6364136223846793005 + 1442695040888963407
                x = x * damping + atan2(tick, 70) + real(noise % 1000) / 999
                if x > 150 { break }
            }
            return x
        }
        pick n from 0..300
        pick ticks from [0, 1, 699, 700]
        maximize swing(n / 300, ticks)",
    );
    let shader = trommel::shaders(&model, &Settings::default()).unwrap().concat();
    assert!(!shader.contains("6364136223846793005") && !shader.contains("atan2"), "{shader}");
    assert_eq!(agreed(&model, Goal::Top(900), 0..1200), 900);
}

#[test]
fn reals_that_shrink_below_the_normal_range_are_kept() {
    let model = compile(
        "fn last(start: real) -> real {
            var x = start
            for i in 0..107 { x *= 0.0009765625 }
            for i in 0..107 { x *= 1024 }
            return x
        }
        pick n from 0..512
        require last(n / 64) == n / 64",
    );
    // The least double is 2^-1074, and so sixteenths survive.
    assert_eq!(agreed(&model, Goal::Count, 0..512), 128);
}

#[test]
fn a_counted_loop_of_any_length_is_pruned() {
    for turns in [64, 65, 300] {
        let model = compile(&format!(
            "fn worth(x: int) -> int {{\nvar total = 0\nfor i in 0..{turns} {{ total += x * (i % 7) }}\nreturn total\n}}
            pick x[6] from 0..400\nrequire sum(x) <= 900\nmaximize worth(x[0]) + worth(x[5]) - x[3]"
        ));
        let mut tuning = Tuning::default();
        tuning.always_branches = true;
        let settings = Settings::default().backend(Backend::Cpu).goal(Goal::Top(1)).tuning(tuning);
        let mut search = Search::new(&model, &settings).unwrap();
        assert_eq!(search.by_ref().count(), 1);
        let progress = search.progress();
        assert!(progress.evaluated < progress.candidates / 1000, "{turns}: {progress:?}");
    }
}

#[test]
fn a_long_array_starts_clean_for_each_candidate() {
    // Candidates leave after marking few or many of the cells, and some by an index out of range.
    let model = compile(
        "fn fresh(seed: int) -> int {
            var seen = [0 for i in 0..3000]
            var x = seed
            for i in 0..3000 {
                x = (x * x + seed) % 3001
                if seen[x] > 0 { return i - seen[x] }
                seen[x] = i + 1
            }
            return -1
        }
        pick seed from 0..1500
        maximize fresh(seed)",
    );
    assert!((1400..1500).contains(&agreed(&model, Goal::Top(1500), 0..1500)));
}

#[test]
fn shown_values_are_the_interpreters_once_they_are_compiled() {
    let model = compile(
        "fn mixed(n: int) -> real {
            var cells = [0.5 for i in 0..12]
            for i in 0..70 { cells[(n + i * i) % 12] += cos(cells[i % 12] * n) }
            return sum(cells)
        }
        pick n from 0..3000
        show mix = mixed(n), fault = 7 // (n % 3), wide = u64(n) * 0x9E3779B97F4A7C15, exact = n * 0.125",
    );
    let lines = |settings: Settings| -> Vec<String> {
        let search = Search::new(&model, &settings).unwrap();
        let shown =
            |found: Found| format!("{:?}", ["mix", "fault", "wide", "exact"].map(|it| found.shown(it).unwrap()));
        search.map(|found| shown(found.unwrap())).collect()
    };
    assert!(lines(Settings::default().backend(Backend::Cpu)) == lines(reference()));
}

#[test]
fn a_rule_too_long_for_a_device_names_the_line_that_is_left_to_the_judge() {
    let model = compile(
        "pick n: u32 from 0..400
        require n % 2 == 0
        require sum((n ^ u32(i)) * 2654435761 >> 31 for i in 0..12_000) > 6000",
    );
    assert!(outline(&model).contains("scalar code on the CPU for `require sum("), "{}", outline(&model));
    assert!(agreed(&model, Goal::All, 0..400) > 0);
}

#[test]
fn an_item_that_only_a_loop_or_an_array_prefers_is_not_dominated() {
    let functions = "
        fn has_order_five(start: int) -> bool {
            var x = start
            for i in 0..100 {
                x = x * start % 101
                if x == 1 { return i == 3 }
            }
            return false
        }
        fn is_marked(place: int) -> bool {
            var marks = [false for i in 0..100]
            for i in 0..70 { marks[95 - i] = true }
            return marks[place]
        }";
    let mut tuning = Tuning::default();
    tuning.always_branches = true;
    let settings = Settings::default().backend(Backend::Cpu).goal(Goal::Top(1)).tuning(tuning);
    for test in ["has_order_five", "is_marked"] {
        let picks = "pick a from [99, 98, 97, 96, 95, 87]\npick b from [5, 4, 3]";
        let model = compile(&format!("{functions}\n{picks}\nrequire {test}(a)\nmaximize a + b"));
        // Both hold first for 95.
        assert_eq!(answer(&model, &settings).unwrap().0, [12], "{test}");
    }
}
