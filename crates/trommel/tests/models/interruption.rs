//! Interrupting runs, and batches whose loops prove far longer than the ones before.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use trommel::{Backend, Error, Goal, Iteration, Search, Settings, Step};

use crate::{answer, compile, fast_backends, reference};

const CHURN: &str = "fn churn(seed, turns) {
    var x = u32(seed); var i = 0
    while i < turns { x = x * 1664525 + (x >> 7) + 1; i += 1 }
    x
}
";

/// Runs `work` while the flag is set every few milliseconds.
fn pestered<T>(flag: &AtomicBool, work: impl FnOnce() -> T) -> T {
    let has_ended = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            // The gaps grow, so that even a slow machine gets something done in them.
            for gap in (1..).take_while(|_| !has_ended.load(Ordering::Relaxed)) {
                std::thread::sleep(Duration::from_micros(500 * gap));
                flag.store(true, Ordering::Relaxed);
            }
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        has_ended.store(true, Ordering::Relaxed);
        outcome.unwrap()
    })
}

#[test]
fn an_interrupted_search_goes_on_or_resumes_to_the_same_answer() {
    let rules = "pick a from 0..60\npick b from 0..50\nrequire churn(a, 9 * b) % 3 == 0\nshow churn(b, 600)";
    for ending in ["maximize churn(a + b, 70) % 100", "distinct a * b"] {
        let model = compile(&format!("{CHURN}{rules}\n{ending}"));
        for goal in [Goal::Top(20), Goal::All, Goal::Count] {
            let expected = answer(&model, &reference().goal(goal)).unwrap();
            for backend in [reference(), Settings::default().backend(Backend::Cpu)] {
                let flag = Arc::new(AtomicBool::new(false));
                let settings = backend.clone().goal(goal).interrupt(flag.clone());
                let mut search = Search::new(&model, &settings).unwrap();
                let mut numbers = Vec::new();
                let mut interruptions = 0;
                pestered(&flag, || {
                    loop {
                        match search.step() {
                            Ok(Step::Found(found)) => numbers.push(found.number()),
                            Ok(Step::Worked) => {}
                            Ok(Step::Finished) => break,
                            Err(error) => {
                                assert_eq!(error, Error::Interrupted);
                                interruptions += 1;
                                if goal == Goal::All && interruptions % 2 == 0 {
                                    search =
                                        Search::resume(&model, &settings, Some(search.snapshot().unwrap())).unwrap();
                                }
                                flag.store(false, Ordering::Relaxed);
                            }
                        }
                    }
                });
                assert!((numbers, search.progress().results) == expected, "{ending} {goal:?} {backend:?}");
            }
        }
    }
}

#[test]
fn a_loop_that_would_overrun_is_interrupted_first() {
    // Its turns are so dear that the budget lasts for seconds.
    let endless = "fn spin(n) { var x = 0.5; while x < 9 { x = sin(exp(x) + n) }; x }";
    let model = compile(&format!("{endless}\npick n from 0..1000\nrequire spin(n) == 5"));
    for settings in [fast_backends(), vec![reference()]].concat() {
        let flag = Arc::new(AtomicBool::new(false));
        let mut search = Search::new(&model, &settings.interrupt(flag.clone())).unwrap();
        let outcome = std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(300));
                flag.store(true, Ordering::Relaxed);
            });
            search.finish()
        });
        assert_eq!((outcome, search.progress().covered), (Err(Error::Interrupted), 0));
    }
}

#[test]
fn an_interrupted_iteration_goes_on_to_the_same_answer() {
    let model = compile(&format!(
        "{CHURN}pick n from 0..600\nstate x = u32(n)\nstep {{ x = churn(x, 80 + n) }}\nuntil x % 8 == 7"
    ));
    let steps = |iteration: &mut Iteration<'_>, flag: &AtomicBool| {
        let mut finished = Vec::new();
        loop {
            match iteration.next_wave() {
                Ok(Some(wave)) => finished.extend(wave.iter()),
                Ok(None) => return finished,
                Err(error) => assert!(error == Error::Interrupted && flag.swap(false, Ordering::Relaxed)),
            }
        }
    };
    let expected = steps(&mut Iteration::new(&model, &reference()).unwrap(), &AtomicBool::new(false));
    for backend in [reference(), Settings::default().backend(Backend::Cpu)] {
        let flag = Arc::new(AtomicBool::new(false));
        let mut iteration = Iteration::new(&model, &backend.interrupt(flag.clone())).unwrap();
        assert!(pestered(&flag, || steps(&mut iteration, &flag)) == expected);
    }
}

#[test]
fn loops_that_suddenly_grow_long_are_counted_exactly() {
    let model = compile(&format!(
        "{CHURN}pick n from 0..60_000\nrequire churn(n, if n < 50_000 {{ 1 }} else {{ 9000 }}) % 4 == 0"
    ));
    let churn = |seed: u32| {
        let turns = if seed < 50_000 { 1 } else { 9000 };
        (0..turns).fold(seed, |x, _| x.wrapping_mul(1_664_525).wrapping_add(x >> 7).wrapping_add(1))
    };
    let expected = (0..60_000).filter(|&seed| churn(seed) % 4 == 0).count() as u128;
    for settings in fast_backends() {
        assert_eq!(answer(&model, &settings.goal(Goal::Count)).unwrap().1, expected);
    }
}
