//! Snapshots, searches in parts, and GPUs that fail or share a search.

use fastrand::Rng;
use trommel::{Backend, Goal, Gpu, Iteration, Mishap, Request, Search, Settings, Step, Tuning};

use crate::{answer, compile, fast_backends, gpus, reference};

const MODEL: &str = "pick a from 0..700\npick b from 0..500\nrequire (a * 7919 + b * b) % 11 < 2\nmaximize a * b % 9973\ndistinct a * b + b";

#[test]
fn a_snapshot_at_any_step_resumes_on_any_back_end() {
    let rule = "pick a from 0..60\npick b from 0..60\npick c from 0..40\nrequire a + 2 * b + c < 150\n";
    let (mut random, backends) = (Rng::with_seed(1), [fast_backends(), vec![reference()]].concat());
    for ending in ["", "maximize a * b + c % 7", "distinct a * b - c", "maximize a * b + c\ndistinct a + c"] {
        let model = compile(&format!("{rule}{ending}"));
        for goal in [Goal::Top(30), Goal::Top(9000), Goal::Count, Goal::All] {
            let (mut snapshot, mut numbers) = (None, Vec::new());
            let results = loop {
                let mut tuning = Tuning::default();
                (tuning.always_branches, tuning.most_candidates) = (true, 4000);
                let settings = random.choice(&backends).unwrap().clone().goal(goal).tuning(tuning);
                let (mut search, mut steps) =
                    (Search::resume(&model, &settings, snapshot.take()).unwrap(), random.u8(2..20));
                numbers.retain(|_| goal == Goal::All);
                let has_ended = loop {
                    match search.step().unwrap() {
                        Step::Found(found) => numbers.push(found.number()),
                        Step::Worked => steps -= 1,
                        Step::Finished => break true,
                    }
                    if steps == 0 && !search.has_unread() {
                        break false;
                    }
                };
                if has_ended {
                    break search.progress().results;
                }
                snapshot = search.snapshot();
            };
            assert!((numbers, results) == answer(&model, &reference().goal(goal)).unwrap(), "{ending} {goal:?}");
        }
    }
}

#[test]
fn open_regions_of_branch_and_bound_are_kept() {
    let model = compile("pick x[4] from 0..150 repeating\nrequire x[0] * x[1] + x[2] * x[3] < 9000");
    let mut tuning = Tuning::default();
    tuning.always_branches = true;
    let settings = Settings::default().backend(Backend::Cpu).goal(Goal::Count).tuning(tuning);
    let mut search = Search::new(&model, &settings).unwrap();
    while search.progress().covered == 0 {
        search.step().unwrap();
    }
    let stored = serde_json::to_string(&search.snapshot()).unwrap();
    let mut resumed = Search::resume(&model, &settings, serde_json::from_str(&stored).unwrap()).unwrap();
    assert!(resumed.progress().covered > 0 && resumed.progress() == search.progress());
    assert_eq!(resumed.finish().unwrap().results, answer(&model, &settings.prune(false)).unwrap().1);
}

#[test]
fn a_failing_gpu_is_opened_again_and_at_last_left_for_the_cpu() {
    let model = compile(MODEL);
    for (mishap, goal) in [(Mishap::Loss, Goal::Top(40)), (Mishap::Zeros, Goal::All), (Mishap::Hang, Goal::Count)]
        .into_iter()
        .filter(|_| !gpus().is_empty())
    {
        let mut tuning = Tuning::default();
        (tuning.mishap, tuning.most_candidates) = (Some((mishap, 4)), 8000);
        let mut search =
            Search::new(&model, &Settings::default().backend(Backend::Gpu).goal(goal).prune(false).tuning(tuning))
                .unwrap();
        let numbers: Vec<_> = search.by_ref().map(|found| found.unwrap().number()).collect();
        assert!((numbers, search.progress().results) == answer(&model, &reference().goal(goal)).unwrap(), "{mishap:?}");
        let warnings = search.take_warnings();
        assert!(
            warnings.len() == 4 && warnings[0].contains("opened again") && warnings[3].contains("CPU"),
            "{warnings:?}"
        );
    }
}

#[test]
fn several_gpus_share_a_search() {
    let model = compile(&MODEL.replace("distinct", "#"));
    for goal in [Goal::Top(40), Goal::All, Goal::Count].into_iter().filter(|_| !gpus().is_empty()) {
        let (mut tuning, devices) = (Tuning::default(), [gpus(), &[Gpu::open(Request::default()).unwrap()]].concat());
        (tuning.most_candidates, tuning.most_records) = (20_000, 1500);
        let settings = Settings::default().backend(Backend::Devices(devices)).goal(goal).prune(false).tuning(tuning);
        assert!(answer(&model, &settings).unwrap() == answer(&model, &reference().goal(goal)).unwrap(), "{goal:?}");
    }
}

#[test]
fn a_batch_that_a_gpu_aborts_half_way_is_noticed_and_done_again() {
    let model = compile(MODEL);
    let mut warnings = Vec::new();
    for (plan, goal) in [Goal::Top(40), Goal::All, Goal::Count].into_iter().enumerate().filter(|_| !gpus().is_empty()) {
        let mut tuning = Tuning::default();
        tuning.abort = Some(3);
        tuning.most_candidates = 40_000;
        tuning.plan = plan;
        let settings = Settings::default().backend(Backend::Gpu).goal(goal).prune(false).tuning(tuning);
        let mut search = Search::new(&model, &settings).unwrap();
        let numbers: Vec<_> = search.by_ref().map(|found| found.unwrap().number()).collect();
        assert!((numbers, search.progress().results) == answer(&model, &reference().goal(goal)).unwrap(), "{goal:?}");
        warnings.push(search.take_warnings().remove(0));
    }
    // Half of a single workgroup is none, and then it is the stamp that is missing.
    assert!(
        gpus().is_empty() || warnings.iter().any(|warning| warning.contains("workgroups of a batch")),
        "{warnings:?}"
    );
}

#[test]
fn doubles_are_emulated_on_a_gpu_that_divides_roughly() {
    let Some(gpu) = gpus().first().filter(|gpu| gpu.exact_capabilities().float64) else { return };
    let rough = gpu.clone().with_rough_doubles();
    assert!(!rough.exact_capabilities().float64);
    let model =
        compile("pick n from 1..200\nstate x = real(n)\nstep { x = sqrt(x) / 1.7 + x / 3 }\nuntil x < 0.78\nshow x");
    let results = |backend| {
        let iteration = Iteration::new(&model, &Settings::default().backend(backend).max_steps(99)).unwrap();
        iteration.map(|found| found.unwrap().shown("x").unwrap()[0]).collect::<Vec<_>>()
    };
    assert!(
        results(Backend::Reference).len() == 199
            && results(Backend::Device(rough.clone())) == results(Backend::Reference)
    );
    let chaotic = compile(
        "fn last(start: real) -> real {\nvar x = start\nfor i in 0..99 { x = 3.9 * x / (1 / (1 - x)) }\nreturn x\n}
        pick n from 1..600\nrequire last(n / 601) > 0.8",
    );
    let found = |backend| answer(&chaotic, &Settings::default().backend(backend)).unwrap();
    assert_eq!(found(Backend::Device(rough)), found(Backend::Reference));
}
