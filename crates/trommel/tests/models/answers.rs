//! Answers that are known without Trommel, on every back end.

use trommel::{Backend, Error, Goal, Gpu, Request, Search, Settings};

use crate::{answer, compile, fast_backends, gpus, reference};

fn everywhere() -> impl Iterator<Item = Settings> {
    fast_backends().into_iter().chain([reference()])
}

fn check(text: &str, goal: Goal, numbers: &[u128], count: u128) {
    let model = compile(text);
    for settings in everywhere() {
        assert_eq!(answer(&model, &settings.goal(goal)).unwrap(), (numbers.to_vec(), count), "{text}");
    }
}

const SLOW: &str = "fn spin(turns) {\n var i = 0\n while i != turns { i += 1 }\n return i\n}\n";

#[test]
fn counts_are_those_of_the_textbooks() {
    let rooks = "pick row[8] from 0..8 ordered\nrequire all(abs(row[i] - row[j]) != i - j for i in 0..8, j in 0..i)";
    check(rooks, Goal::Count, &[], 92);
    check("pick p[7] from 0..7 ordered\nrequire all(p[i] != i for i in 0..7)", Goal::Count, &[], 1854);
    let primes = "fn prime(n) {\n var d = 2\n while d * d <= n { if n % d == 0 { return false }; d += 1 }\n true\n}\n";
    check(&format!("{primes}pick n from 2..10_000\nrequire prime(n)"), Goal::Count, &[], 1229);
    check("pick x from 0..2 ** 64\npick y from 0..3", Goal::Count, &[], 3 << 64);
}

#[test]
fn sums_of_tenths_meet_their_limit_exactly() {
    // As whole tenths, these are the ways to write 30 as a sum of three.
    check("pick x[3] from range(0, 3.1, 0.1) repeating\nrequire sum(x) - 3 == 0", Goal::Count, &[], 496);
    check("pick x[3] from range(0, 3.1, 0.1) repeating\nrequire sum(x) / 3 == 1", Goal::Count, &[], 496);
}

#[test]
fn ties_go_to_the_lower_number() {
    check("pick x from 0..100_000\nmaximize x % 1000", Goal::Top(3), &[999, 1999, 2999], 3);
    // These scores differ only past twelve digits, so they all tie.
    check("pick x from 0..1000\nmaximize 1 + x / 1e16", Goal::Top(2), &[0, 1], 2);
    check("pick x from 0..1000\nmaximize 1 + x * 1e-16", Goal::Top(2), &[999, 998], 2);
    check("pick x: u64 from 0..1000\nmaximize ~(x % 500)", Goal::Top(3), &[0, 500, 1], 3);
}

#[test]
fn faults_and_nans_reject_but_infinities_rank() {
    check("pick x from -2..3\nrequire 6 // x != 99", Goal::All, &[0, 1, 3, 4], 4);
    check("pick x from -2..3\nminimize sqrt(x)", Goal::Top(9), &[2, 3, 4], 3);
    check("pick x from -2..3\nmaximize 1 / x", Goal::Top(2), &[2, 3], 2);
    check("pick x from 1..400\nrequire 10.0 ** x / 10.0 ** (x - 1) > 9.9", Goal::Count, &[], 309);
}

#[test]
fn without_an_objective_the_top_are_the_first() {
    check("pick x from 0..2 ** 60\nrequire x % 1000 == 7", Goal::Top(2), &[7, 1007], 2);
    check("pick x from 0..9", Goal::Top(0), &[], 0);
}

#[test]
fn the_host_finishes_a_loop_that_is_too_long_for_a_device() {
    check(&format!("{SLOW}pick x from [5, 400_000, 70_000, 9]\nrequire spin(x) > 9"), Goal::All, &[1, 2], 2);
    check(&format!("{SLOW}pick x from [5, 400_000, 70_000, 9]\nmaximize spin(x)"), Goal::Top(2), &[1, 2], 2);
    check(&format!("{SLOW}pick x from -2..2\nrequire spin(x) >= 0\nrequire spin(x + 5) > 4"), Goal::All, &[2, 3], 2);
}

#[test]
fn an_endless_loop_is_an_error_that_names_it() {
    let model = compile(&format!("{SLOW}pick x from [3, -1, 4]\nrequire spin(x) > 0"));
    let mut search = Search::new(&model, &everywhere().next().unwrap()).unwrap();
    assert_eq!(search.next().unwrap().unwrap().number(), 0);
    assert!(matches!(search.next(), Some(Err(Error::Overrun(message))) if message.contains("while i != turns")));
    assert!(search.next().is_none());
}

#[test]
fn a_requirement_on_outer_picks_skips_their_inner_loops() {
    let model = compile("pick a from 0..5000\npick b from 0..3000\nrequire a % 100 == 0\nrequire (a ^ b) % 3 == 0");
    let expected = (0..5000).step_by(100).flat_map(|a| (0..3000).filter(move |b| (a ^ b) % 3 == 0)).count() as u128;
    for backend in fast_backends() {
        let progress = Search::new(&model, &backend.goal(Goal::Count).prune(false)).unwrap().finish().unwrap();
        assert_eq!((progress.covered, progress.evaluated, progress.results), (15_000_000, 150_000, expected));
    }
}

#[test]
fn the_cpu_takes_over_from_a_lost_device_of_the_callers() {
    let model = compile("pick x from 0..2 ** 27\nrequire x * 3 % 1000 == 1000 - x % 7");
    for _ in gpus().iter().take(1) {
        let gpu = Gpu::open(Request::default()).unwrap();
        let mut search =
            Search::new(&model, &Settings::default().backend(Backend::Device(gpu.clone())).goal(Goal::Count)).unwrap();
        search.step().unwrap();
        gpu.destroy();
        assert_eq!(
            search.finish().unwrap().results,
            (0..1_u64 << 27).filter(|x| x * 3 % 1000 == 1000 - x % 7).count() as u128
        );
        assert!(search.take_warnings()[0].contains("lost") && search.processor().backend() == "cpu");
    }
}
