//! Iteration through the library: what it means, and that every back end agrees.

use std::time::Duration;

use fastrand::Rng;
use trommel::checkpoint::IterationCheckpoint;
use trommel::{Backend, Error, Goal, Iteration, Mishap, Model, Precision, Search, Settings, Standing, Tuning};

use crate::{compile, fast_backends, gpus, reference};

/// Each result as its step, its number and its shown values.
fn lines(model: &Model, iteration: &mut Iteration<'_>) -> Vec<String> {
    let line = |found: Result<trommel::Found<'_>, Error>| match found {
        Ok(found) => {
            let shown: Vec<_> = model.shows().iter().flat_map(|field| found.items(field)).collect();
            format!("{} {} {shown:?}", found.step().unwrap(), found.number())
        }
        Err(error) => error.to_string(),
    };
    iteration.map(line).collect()
}

/// Those lines; then the candidates that never finished, and those that were dropped.
fn outcome(model: &Model, settings: &Settings) -> (Vec<String>, u128, u128) {
    let mut iteration = Iteration::new(model, settings).unwrap();
    (lines(model, &mut iteration), iteration.standing().running(), iteration.standing().dropped)
}

fn tuned(change: impl FnOnce(&mut Tuning)) -> Tuning {
    let mut tuning = Tuning::default();
    change(&mut tuning);
    tuning
}

fn gives(text: &str, max_steps: u64, expected: (&[&str], u128, u128)) {
    for settings in fast_backends().into_iter().chain([reference()]) {
        let (lines, running, dropped) = outcome(&compile(text), &settings.clone().max_steps(max_steps));
        assert_eq!(
            (&lines.iter().map(String::as_str).collect::<Vec<_>>()[..], running, dropped),
            expected,
            "{text}\n{settings:?}"
        );
    }
}

#[test]
fn the_test_comes_before_the_first_step_and_after_the_last() {
    let countdown = "pick n from [2, 0, 4, 3, 2]\nstate left = n\nstep { left -= 1 }\nuntil left == 0";
    gives(countdown, 3, (&["0 1 []", "2 0 []", "2 4 []", "3 3 []"], 1, 0));
    gives(countdown, 0, (&["0 1 []"], 4, 0));
}

#[test]
fn assignments_take_effect_in_order_also_for_functions() {
    let text = "pick n from [1]\nstate a = n\nstate b = a + 1\nlet first = b\nfn total() { a + b }
        step { a = total(); if a > 0 { b = total() } }\nlet gap = b - a\nuntil gap > 4\nshow a, b, first, gap";
    gives(text, 9, (&["2 0 [Int(8), Int(13), Int(2), Int(5)]"], 0, 0));
}

#[test]
fn requirements_choose_who_starts_by_the_starting_state() {
    let text = "pick n[2] from 0..5\nstate x = sum(n)\nstep { x += 1 }\nrequire x % 3 == 0\nuntil x == 7\nshow x";
    gives(text, 9, (&["1 8 [Int(7)]", "4 2 [Int(7)]", "4 4 [Int(7)]"], 0, 0));
}

#[test]
fn a_fault_is_shown_as_null_and_drops_a_candidate_at_its_test() {
    let text = "pick n from 0..4\nstate x = n\nstate share = 1 // n\nstate y = 1
        step { x -= 1; y = 6 // (x + 1) + 1 // (n - 3) }\nuntil y > 5 or n == 0\nshow share";
    gives(text, 9, (&["0 0 [Null]"], 0, 3));
    gives(&text.replace("y > 5", "y > 4"), 9, (&["0 0 [Null]", "1 1 [Int(1)]", "2 2 [Int(0)]"], 0, 1));
}

#[test]
fn steps_compare_reals_without_tolerance_and_keep_decimals_exact() {
    gives("pick n from [0]\nstate x = 1.0\nstep { x += 1e-15 }\nuntil x > 1", 9, (&["1 0 []"], 0, 0));
    gives("pick n from [0]\nstate k = 0\nstep { k += 1 }\nuntil k * 0.1 == 0.3", 9, (&["3 0 []"], 0, 0));
}

#[test]
fn single_precision_loses_what_a_single_cannot_hold() {
    let model = compile("pick k from 0..3\nstate x = 1.0\nstep { x += 2.0 ** (-22 - k) }\nuntil x > 1\nshow x - 1");
    for settings in fast_backends().into_iter().chain([reference()]) {
        let (lines, running, _) = outcome(&model, &settings.precision(Precision::Single).max_steps(5));
        assert_eq!(
            (lines.join(" "), running),
            (format!("1 0 [Real({:?})] 1 1 [Real({:?})]", 0.5_f64.powi(22), 0.5_f64.powi(23)), 1)
        );
    }
}

fn agrees(text: &str, adjust: impl Fn(Settings) -> Settings) -> (Vec<String>, u128, u128) {
    let model = compile(text);
    let expected = outcome(&model, &adjust(reference()));
    for settings in fast_backends().into_iter().map(&adjust) {
        let got = outcome(&model, &settings);
        let first = got.0.iter().zip(&expected.0).find(|(got, expected)| got != expected);
        assert!(
            got == expected,
            "{text}\non {}: {first:?}, {:?}",
            Iteration::new(&model, &settings).unwrap().processor(),
            [&got, &expected].map(|it| (it.0.len(), it.1, it.2))
        );
    }
    expected
}

#[test]
fn what_lanes_cannot_do_is_finished_by_the_host_in_order() {
    let models = [
        // A decimal that passes 64 bits, a real that passes an int, and an angle too large to reduce.
        "state x = n + 1\nstep { x *= 3 }\nuntil x * 0.125 > 2e17 or x % 1000 == 243\nshow x",
        "state x = n + 0.5\nstate k = 0\nstep { x *= 5; k += int(x) % 7 }\nuntil k > 60 + n % 40\nshow k",
        "state x = 1e8 * n\nstate k = 0\nstep { x += 1e8; k += int(sin(x) > 0.5) }\nuntil k == 4",
        // Loops within a step, of which some are longer than a GPU allows.
        "state x = n\nstep { var i = 0; while i < (if x == 50 { 70000 } else { x % 5 }) { i += 1 }; x += i % 3 + 1 }\nuntil x > 99",
        "state x = u64(n)\nstep { for i in 0..x % 4 { for j in 0..i + 70 { x += j } }; x += 1 }\nuntil x > 30000\nshow x",
    ];
    for model in models {
        let (lines, ..) = agrees(&format!("pick n from 0..90\n{model}"), |settings| settings.max_steps(60));
        assert!(lines.len() > 20, "{model}");
    }
}

#[test]
fn functions_of_reals_agree_away_from_the_threshold() {
    let terms = [
        "sin(x)",
        "cos(3 * x)",
        "tan(x / 99)",
        "exp(-x)",
        "log(x)",
        "atan2(x, n - 4.5)",
        "x ** 1.5",
        "x % 0.7",
        "1.1 ** k",
    ];
    for (term, precision) in terms.into_iter().flat_map(|term| [(term, Precision::Single), (term, Precision::Double)]) {
        let text = format!(
            "pick n from 1..9\nstate x = n * 0.37\nstate sum = 0.0\nstate k = 0
            step {{ sum += abs({term}) + 0.11; x += 0.29; k += 1 }}\nuntil sum > 2.913"
        );
        assert_eq!(agrees(&text, |settings| settings.max_steps(99).precision(precision)).0.len(), 8);
    }
}

#[test]
fn a_deep_zoom_is_the_same_to_the_last_bit() {
    let text = "pick row from 0..12\npick column from 0..12
        let a = -0.743643887037151 + 1e-10 * (column / 12 - 0.5)\nlet b = 0.131825904205330 + 1e-10 * (row / 12 - 0.5)
        state z = [0.0, 0.0]\nstep { z = [z[0] * z[0] - z[1] * z[1] + a, 2 * z[0] * z[1] + b] }
        until sum(z * z) > 4\nshow z";
    let (lines, ..) = agrees(text, |settings| settings.max_steps(4000));
    let mut steps: Vec<_> = lines.iter().map(|line| line.split(' ').next()).collect();
    steps.dedup();
    assert!(steps.len() > 80, "only {} different steps", steps.len());
}

fn random_expression(random: &mut Rng, kind: usize, depth: u32) -> String {
    const LEAVES: [&[&str]; 3] =
        [&["i", "j", "n", "7", "-3", "p[0]"], &["u", "u64(n)", "u64(5)"], &["x", "y", "real(w)", "real(0.3)"]];
    const FORMS: [&[&str]; 3] = [
        &[
            "(I + I)",
            "(I * I)",
            "(I // I)",
            "(I % 11)",
            "abs(I)",
            "min(I, I)",
            "(I ^ I)",
            "int(U)",
            "floor(R)",
            "popcount(U)",
            "t[I % 5]",
            "int(I * 0.25 + w)",
            "digits(I)",
        ],
        &["(U * U)", "(U + U)", "(U >> I % 70)", "(U % 97)", "rotate_left(U, I)", "u64(I)", "u64(u32(U) * 3)"],
        &[
            "(R + R)",
            "(R * R)",
            "(R - R)",
            "(R / R)",
            "sqrt(abs(R))",
            "max(R, R)",
            "real(I)",
            "(R % 1.5)",
            "real(I * 0.01)",
        ],
    ];
    if depth == 0 || random.u8(..6) == 0 {
        return random.choice(LEAVES[kind]).unwrap().to_string();
    }
    let (own, other) = (["I", "U", "R"][kind], ["I", "U", "R"][random.usize(..3)]);
    let choice = format!("(if {other} < {other} {{ {own} }} else {{ {own} }})");
    let form = if random.u8(..5) == 0 { &choice } else { *random.choice(FORMS[kind]).unwrap() };
    let fill =
        |letter: char| "IUR".find(letter).map_or(letter.to_string(), |kind| random_expression(random, kind, depth - 1));
    form.chars().map(fill).collect()
}

#[test]
fn random_models_agree_over_batch_sizes_bindings_and_staging_sizes() {
    let mut finished = 0;
    for seed in crate::agreement::seeds(0..25) {
        let mut random = Rng::with_seed(seed);
        let [a, b, c, d, e, f] = [0, 0, 1, 2, 2, 0].map(|kind| random_expression(&mut random, kind, 3));
        let text = format!(
            "pick n from -2..{}\npick p[2] from 0..3 {}\nlet w = n * 0.7 + p[1]\nlet t = [4, -1, 9, 2]
            fn digits(v: int) {{ var rest = abs(v); var count = 0; while rest > 0 {{ rest //= 10; count += 1 }}; count }}
            state i = n\nstate j = 1\nstate u = u64(n * p[1])\nstate x = w\nstate y = 0.5\nstate k = 0\n{}
            step {{ i = {a}; if i % 2 == 0 {{ j = {b} }}; u = {c}; x = {d}; y = {e}; k += 1 }}
            until (({f}) + k) % 9 == 8\nshow {}",
            1 << random.u32(..9),
            ["", "repeating"][random.usize(..2)],
            ["", "require n % 5 != p[0]"][random.usize(..2)],
            ["i, j, u, x + 0.0, y + 0.0", "n", "u"][random.usize(..3)],
        );
        let tuning = tuned(|tuning| {
            (tuning.most_steps, tuning.most_candidates) = (1 << random.u32(..6), 64 << random.u32(..6));
            tuning.staging_bytes = Some(256 << random.u32(..6));
        });
        let (first, max_steps) = (random.u128(..3), random.u64(1..40));
        finished +=
            agrees(&text, |settings| settings.max_steps(max_steps).range(first..u128::MAX).tuning(tuning)).0.len();
    }
    assert!(finished > 500, "only {finished} finished");
}

#[test]
fn a_picture_painted_wave_by_wave_has_no_stripes() {
    let model = compile(
        "pick row from 0..150\npick column from 0..200\nstate left = (row * column) % 61\nstep { left -= 1 }\nuntil left < 1",
    );
    let tuning = tuned(|it| (it.most_steps, it.most_candidates, it.staging_bytes) = (5, 7000, Some(256)));
    for settings in fast_backends() {
        let (mut iteration, mut picture, mut last) =
            (Iteration::new(&model, &settings.tuning(tuning)).unwrap(), vec![None; 30_000], None);
        while let Some(wave) = iteration.next_wave().unwrap() {
            for (step, number) in wave.iter() {
                assert!(last.replace((step, number)) < Some((step, number)));
                picture[number as usize] = Some(step);
            }
            let due = |pixel: u64| Some(pixel / 200 * (pixel % 200) % 61).filter(|&step| step < wave.steps().end);
            assert!((0..).zip(&picture).all(|(pixel, &painted)| painted == due(pixel)));
        }
        assert_eq!(iteration.standing().finished, 30_000);
    }
}

#[test]
fn a_population_can_be_larger_than_one_binding() {
    // The rows have 36 million words, and a binding has 33.6 million.
    let model =
        compile("pick n from 0..280_000\nstate a = [n + i for i in 0..64]\nstep { a += 1 }\nuntil a[63] % 3 == 0");
    let Some(gpu) = gpus().last() else { return };
    let mut iteration = Iteration::new(&model, &Settings::default().backend(Backend::Device(gpu.clone()))).unwrap();
    let waves: Vec<_> = std::iter::from_fn(|| iteration.next_wave().unwrap()).collect();
    let expected =
        (0..3).flat_map(|step| (0..280_000).filter(move |n| (n + step) % 3 == 0).map(move |n| (step, n.into())));
    assert!(waves.iter().flat_map(|wave| wave.iter()).eq(expected));
}

#[test]
fn counting_and_the_first_few_give_parts_of_the_whole() {
    for test in ["x == 1", "1 // (x - 2) == -1"] {
        let model =
            compile(&format!("pick n from 1..500\nstate x = n\nstep {{ x = x // 3 + 1 - int(x < 9) }}\nuntil {test}"));
        let (all, running, dropped) = outcome(&model, &reference().max_steps(7));
        for settings in fast_backends().into_iter().map(|settings| settings.max_steps(7)) {
            assert_eq!(outcome(&model, &settings.clone().goal(Goal::Count)), (Vec::new(), running, dropped));
            assert_eq!(outcome(&model, &settings.goal(Goal::Top(20))).0, all[..20]);
        }
    }
}

#[test]
fn the_wrong_kind_of_model_and_too_many_candidates_are_refused() {
    let moving = compile("pick n from 0..1 << 40\nstate x = n\nstep { x -= 1 }\nuntil x < 0");
    assert_eq!(Search::new(&moving, &reference()).err(), Some(Error::HasState));
    assert_eq!(Iteration::new(&moving, &reference()).err(), Some(Error::Population { most: 1 << 28 }));
    assert_eq!(Iteration::new(&compile("pick n from 0..9"), &reference()).err(), Some(Error::NoState));
    assert_eq!(outcome(&moving, &Settings::default().range(2..4)).0, ["3 2 []", "4 3 []"]);
}

/// Models whose candidates finish at many steps: with stored givens, chosen by a requirement, and with strays and faults.
const LONG_LIVED: [&str; 3] = [
    "pick a from 1..60\npick b from 0..9\nlet c = a * b % 7\nstate x = real(a + b)\nstate k = 0
    step { x = x * 0.9 + c / 99; k += 1 }\nuntil x < 1 or k > a + 20\nshow x",
    "pick n from 1..900\nrequire n % 3 != 1\nstate x = n\nstep { x = if x % 2 == 0 { x // 2 } else { 3 * x + 1 } }\nuntil x == 1",
    "pick n from 0..300\nstate x = n + 1\nstate k = n % 50\nstep { x *= 3; k -= 1 }
    until x * 0.125 > 2e17 and k < 0 or 5 // (k + n - 200) > 9\nshow x",
];

#[test]
fn an_iteration_that_is_stopped_again_and_again_resumes_on_any_back_end() {
    let (mut random, backends) = (Rng::with_seed(3), [fast_backends(), vec![reference()]].concat());
    let short_batches = tuned(|tuning| (tuning.most_steps, tuning.most_candidates) = (1, 200));
    for (text, goal) in
        LONG_LIVED.into_iter().flat_map(|text| [Goal::All, Goal::Count, Goal::Top(250)].map(|goal| (text, goal)))
    {
        let (model, folder) = (compile(text), tempfile::tempdir().unwrap());
        let adjust = |settings: Settings| settings.goal(goal).max_steps(120).tuning(short_batches);
        let mut open = || {
            let settings = adjust(random.choice(&backends).unwrap().clone());
            let checkpoint = IterationCheckpoint::open(folder.path().join("state"), &model, &settings).unwrap();
            Iteration::with_checkpoint(&model, &settings, checkpoint).unwrap()
        };
        for step in [1, 9, 22, 35] {
            let mut iteration = open();
            while iteration.standing().steps < step && iteration.next_wave().unwrap().is_some() {}
            iteration.save_and_release().unwrap();
        }
        let mut whole = Iteration::new(&model, &adjust(reference())).unwrap();
        let expected = (lines(&model, &mut whole), whole.standing());
        // The second finds the checkpoint finished.
        for _ in 0..2 {
            let mut iteration = open();
            let given = lines(&model, &mut iteration);
            let counts =
                |standing: Standing| (standing.started, standing.finished, standing.running() + standing.dropped);
            assert!(given == expected.0, "{text} {goal:?}");
            assert_eq!(counts(iteration.standing()), counts(expected.1), "{text} {goal:?}");
        }
    }
}

#[test]
fn a_resumed_iteration_does_not_take_its_earlier_steps_again() {
    let (model, folder) = (compile(LONG_LIVED[0]), tempfile::tempdir().unwrap());
    for (place, settings) in fast_backends().into_iter().chain([reference()]).enumerate() {
        let settings = settings.goal(Goal::Count).tuning(tuned(|tuning| tuning.most_steps = 1));
        let open = || {
            let checkpoint =
                IterationCheckpoint::open(folder.path().join(place.to_string()), &model, &settings).unwrap();
            Iteration::with_checkpoint(&model, &settings, checkpoint).unwrap()
        };
        let mut iteration = open();
        while iteration.next_wave().unwrap().unwrap().steps().end < 30 {}
        iteration.save_and_release().unwrap();
        assert!(open().next_wave().unwrap().unwrap().steps().end > 30, "{settings:?}");
    }
}

#[test]
fn an_iteration_outlives_its_gpu_and_gives_nothing_twice() {
    let failures = [(Mishap::Loss, Goal::All), (Mishap::Zeros, Goal::Top(400)), (Mishap::Hang, Goal::Count)];
    for (text, (mishap, goal)) in LONG_LIVED.into_iter().zip(failures).filter(|_| !gpus().is_empty()) {
        let (model, folder) = (compile(text), tempfile::tempdir().unwrap());
        let mut whole = Iteration::new(&model, &reference().goal(goal).max_steps(300)).unwrap();
        let expected = (lines(&model, &mut whole), whole.standing().finished);
        let tuning = tuned(|tuning| (tuning.mishap, tuning.most_steps) = (Some((mishap, 12)), 1));
        let settings = Settings::default().backend(Backend::Gpu).goal(goal).max_steps(300).tuning(tuning);
        // With a checkpoint it goes back to its last snapshot, and else to the start.
        let checkpoint = IterationCheckpoint::open(folder.path().join("state"), &model, &settings).unwrap();
        let saved = Iteration::with_checkpoint(&model, &settings, checkpoint.every(Duration::ZERO));
        for mut iteration in [saved.unwrap(), Iteration::new(&model, &settings).unwrap()] {
            assert!((lines(&model, &mut iteration), iteration.standing().finished) == expected, "{mishap:?}");
            assert!(iteration.take_warnings()[0].contains("opened again"), "{mishap:?}");
        }
    }
}
