//! What a search without results says.

use fastrand::Rng;
use trommel::{Backend, Goal, Model, Search, Settings};

use crate::{compile, fast_backends, reference};

fn obstacle(model: &Model, settings: &Settings) -> String {
    let mut search = Search::new(model, settings).unwrap();
    assert_eq!(search.finish().unwrap().results, 0);
    search.obstacle().unwrap().to_string()
}

#[test]
fn the_blame_falls_on_a_smallest_set() {
    let cases = [
        (
            "require x >= x * x + 3",
            "no candidate meets `require x >= x * x + 3` (model:2:9); the nearest is candidate 0, which misses by 3",
        ),
        (
            "param least = 1200\nrequire x == 5\nrequire x >= least",
            "no candidate meets `require x >= least` (model:4:9), where `least` is 1200; the nearest that `x` comes \
             is 999, in candidate 999, which misses by 201",
        ),
        (
            "require x > 5 and x / 4 > 249.75",
            "no candidate meets `x / 4 > 249.75` (model:2:19); the nearest that `x / 4` comes is 249.75, in \
             candidate 999, which only ties",
        ),
        (
            "require x * x == 50\nrequire x > 5",
            "no candidate meets `require x * x == 50` (model:2:9); the nearest that `x * x` comes is 49, in \
             candidate 7, which misses by 1",
        ),
        (
            "require x % 3 == 1\nrequire 2 * x >= 900\nrequire x != 7\nrequire x + 10 <= 400",
            "no candidate meets these 2 requirements together\n  \
             `require 2 * x >= 900` (model:3:9); given the others, the nearest that `2 * x` comes is 780, in \
             candidate 390, which misses by 120\n  \
             `require x + 10 <= 400` (model:5:9); given the others, the nearest that `x + 10` comes is 460, in \
             candidate 450, which misses by 60",
        ),
        (
            "param low = 40\nrequire low <= x <= 30",
            "the minimum of `x` is above its maximum, by 10\n  `low <= x` (model:3:9), where `low` is 40\n  \
             `x <= 30` (model:3:16)",
        ),
        ("require x > 5\nmaximize 1 // (x - x)", "no candidate meets `maximize 1 // (x - x)` (model:3:10)"),
    ];
    for (rules, expected) in cases {
        let model = compile(&format!("pick x from 0..1000\n{rules}"));
        for settings in [reference(), fast_backends().remove(0)] {
            assert_eq!(obstacle(&model, &settings), expected);
        }
    }
}

#[test]
fn a_requirement_that_is_only_hard_to_meet_is_not_blamed() {
    let model = compile(
        "pick side from 1..50
         pick seed: u64 from 0..2 ** 50
         require (seed * 0xD6E8FEB86659FD93) ^ (seed >> 7) == (2 ** 49 * 0xD6E8FEB86659FD93) % 2 ** 64 ^ 2 ** 42
         require side * side == 1000",
    );
    let message = obstacle(&model, &Settings::default().backend(Backend::Cpu));
    assert!(message.starts_with("no candidate meets `require side * side == 1000`"), "{message}");
}

#[test]
fn random_conflicts_are_real_and_smallest() {
    let mut random = Rng::with_seed(15);
    let mut conflicts = 0;
    while conflicts < 25 {
        let limits: Vec<[i32; 3]> =
            (0..6).map(|_| [random.i32(-4..5), random.i32(-4..5), random.i32(-25..12)]).collect();
        let holds_together = |set: u32| {
            let meets = |x: i32, y: i32| {
                (0..6).all(|at| set >> at & 1 == 0 || limits[at][0] * x + limits[at][1] * y >= limits[at][2])
            };
            (-9..10).any(|x| (-9..10).any(|y| meets(x, y)))
        };
        let Some(fewest) = (0..64).filter(|&set| !holds_together(set)).map(u32::count_ones).min() else { continue };
        let rules: String = limits.iter().map(|[a, b, c]| format!("\nrequire {a} * x + {b} * y >= {c}")).collect();
        let message = obstacle(
            &compile(&format!("pick x from -9..10; pick y from -9..10{rules}")),
            &reference().goal(Goal::Count),
        );
        let blamed: u32 = (0..6).filter(|at| message.contains(&format!("(model:{}:", at + 2))).map(|at| 1 << at).sum();
        assert!(!holds_together(blamed), "{rules}\n{message}");
        assert!(blamed.count_ones() == fewest || message.contains("fewer may be"), "{rules}\n{message}");
        conflicts += 1;
    }
}
