//! Sampled soundness: each kind of bound, against the interpreter on every candidate of small spaces.

use std::collections::HashSet;

use fastrand::Rng;
use trommel_ir::{Interpreter, Op, Value};
use trommel_lang::{Model, Overrides};
use trommel_space::{Bar, Domain, LOOP_BUDGET, PrefixRun, Problem, Region, load_inputs};

use crate::intervals::Intervals;
use crate::items::Items;
use crate::reference_point::evaluate;
use crate::relaxation::Relaxation;
use crate::tape::{Source, Tape};
use crate::{Bound, Cutoff, Outlook, Subproblem};

/// Each value reads two slots, or it would be folded into a table. `x`, `y` and `n` cross zero, and `p` and `q` do not.
/// Only `m` has so few values that its functions are curves.
const PRODUCT: &str = "
    pick a from [3, -7, 19, 0, 5, 5, -2, 9]
    pick b from [0.5, 2.25, 7.1, 1.3, 0.01, 4.0, 2.25]
    pick i from 0..12
    let n = a + i - 4
    let m = int(a > 2) + i // 3
    let x = real(a) + real(b)
    let y = real(i) - 2 * real(b)
    let p = real(b) + real(i)
    let q = real(a + 8) + real(b)
";

const SCORES: &[&str] = &[
    "x * y - x * x",
    "p * q * (p + 3)",
    "p * sqrt(q) / (q + p * 2)",
    "x / p + -y",
    "p / (p + 10) * q",
    "(3 - 2 * p) / (p + 1) + x",
    "min(x, y) + max(p, q) - abs(y)",
    "log(p) + exp(x / 4)",
    "p ** 1.5 * q ** -0.5 + q ** 0.3 + y ** 2",
    "floor(p * q) * ceil(q) + round(x) + int(y)",
    "(a + b) * (b + i)",
    "real((b + i) * (a + 8)) * p",
    "n * n * n - abs(n) + (a + i + 7) // 3",
    "((a + i + 7) >> 1) + ((a + i + 7) << 2)",
    "if x < y { p } else { q * 2 }",
    "if n > 6 or y > 0 { p + 20 } else { q }",
    "(if n > 3 { p } else { q }) * p",
    "int(n == 4) + int(n != 0) + int(n <= 2) + int(x >= y)",
    "int(n > 0 and x < 5) - int(y > 1 or not (n < 6))",
    "[4, -1, 7, 2][(a + i + 7) % 4] * n + (n ^ a)",
    "sin(x) * p + 1 / y",
    "n * 2000000000000000000 + a",
    "u32(n) + u32(a)",
    "a + i",
    "2 * (m // 2) - m % 3 + [5, 0, 9, 2, 4][m] * p",
    "(n // 4) * 10 + m",
];

const REQUIREMENTS: &[&str] =
    &["true", "x + y <= 6", "n >= 2 and p * q < 60", "n == 5", "n != 0 and (x < 1 or y > 2)", "a + b + i > 9.25"];

const ARRANGED: &[&str] = &[
    "pick v[3] from [4, 9, -2, 7, 7, 1, 12, 5, 3, 8]; require sum(v) <= 19; maximize v[0] * v[1] + 3 * v[2]",
    "pick v[4] from [1.5, 0.2, 3.1, 2.2, 0.9, 4.4, 1.5, 2.8]; require v[0] + v[3] > 3; minimize sum(v)",
    "pick v[3] from [4, 9, -2, 7, 1, 12] ordered; require v[0] < v[2] + 3; maximize v[0] - 2 * v[1] + v[2]",
];

fn compile(text: &str) -> Problem {
    Model::from_text(text, &Overrides::default()).unwrap_or_else(|error| panic!("{text}: {error}")).problem().clone()
}

/// Each score in both directions under a random requirement, and the models that are no products.
fn ranked_models(random: &mut Rng) -> Vec<String> {
    let mut models: Vec<_> = ARRANGED.iter().map(|text| text.to_string()).collect();
    for score in SCORES {
        for goal in ["maximize", "minimize"] {
            models.push(format!("{PRODUCT}\nrequire {}\n{goal} {score}", random.choice(REQUIREMENTS).unwrap()));
        }
    }
    models
}

struct Candidate {
    number: u128,
    positions: Vec<u64>,
    /// The true value of each step of the tape.
    values: Vec<Value>,
    is_result: bool,
}

impl Candidate {
    fn lies_in(&self, region: &Region) -> bool {
        region.domains.iter().zip(&self.positions).all(|(domain, position)| match domain {
            Domain::Run(first, last) => (first..=last).contains(&position),
            Domain::List(positions) => positions.contains(&(*position as u32)),
        })
    }
}

fn candidates(problem: &Problem, tape: &Tape<'_>) -> Vec<Candidate> {
    let nodes = &tape.nodes;
    let mut interpreter = Interpreter::new(&problem.graph, nodes);
    let mut inputs = Vec::new();
    let candidate = |number| {
        let positions = problem.space.positions(number);
        load_inputs(&mut inputs, LOOP_BUDGET, &positions);
        interpreter.run(&inputs);
        let values: Vec<_> = (0..nodes.len()).map(|step| interpreter.output(step)).collect();
        let is_result = tape.conditions.iter().all(|&condition| values[condition].as_bool());
        Candidate { number, positions, values, is_result }
    };
    (0..problem.space.size()).map(candidate).collect()
}

/// The results, best first.
fn ranking<'a>(tape: &Tape<'_>, candidates: &'a [Candidate]) -> Vec<&'a Candidate> {
    let (score, order) = tape.score.unwrap();
    let mut results: Vec<_> = candidates.iter().filter(|candidate| candidate.is_result).collect();
    results.sort_by_cached_key(|result| (order.rank(result.values[score]), result.number));
    results
}

fn whole_region(tape: &Tape<'_>) -> Region {
    Region::around(tape.space, &tape.is_listed, &PrefixRun::longest(tape.space, 0, tape.space.size()))
}

fn random_region(tape: &Tape<'_>, random: &mut Rng) -> Region {
    let mut region = whole_region(tape);
    for domain in &mut region.domains {
        match domain {
            Domain::Run(first, last) => {
                *first = random.u64(*first..=*last);
                *last = random.u64(*first..=*last);
            }
            Domain::List(positions) => {
                random.shuffle(positions);
                positions.truncate(random.usize(1..=positions.len()));
                positions.sort_unstable();
            }
        }
    }
    region
}

fn compute(intervals: &mut Intervals, tape: &Tape<'_>, region: &Region) {
    let mut items = Items::default();
    items.gather(tape, region);
    intervals.compute(tape, region, &items);
}

#[test]
fn intervals_hold_their_samples() {
    let mut random = Rng::with_seed(1);
    let mut intervals = Intervals::default();
    let mut steps = 0;
    let mut narrowed = 0;
    for model in ranked_models(&mut random) {
        let problem = compile(&model);
        let tape = Tape::new(&problem, true);
        let candidates = candidates(&problem, &tape);
        for _ in 0..20 {
            let region = random_region(&tape, &mut random);
            compute(&mut intervals, &tape, &region);
            for candidate in candidates.iter().filter(|candidate| candidate.lies_in(&region)) {
                for (bounds, &value) in intervals.exact.iter().zip(&candidate.values) {
                    assert!(bounds.contains(value), "{model}\nat {:?}: {bounds:?}", candidate.positions);
                }
            }
            steps += tape.steps.len();
            narrowed +=
                tape.steps.iter().zip(&intervals.exact).filter(|(step, bounds)| step.bounds != **bounds).count();
        }
    }
    assert!(narrowed > steps / 3, "only {narrowed} of {steps} intervals are narrower than the whole space's");
}

#[test]
fn relaxations_lie_above_their_samples() {
    let mut random = Rng::with_seed(2);
    let mut intervals = Intervals::default();
    let mut relaxation = Relaxation::default();
    let mut reference = Vec::new();
    // Each op, or none for a curve, whose bound was finite and no mere constant: whether of its logarithm, and whether from above.
    let mut relaxed = HashSet::new();
    for score in SCORES {
        let problem = compile(&format!("{PRODUCT}\nmaximize {score}"));
        let tape = Tape::new(&problem, true);
        let candidates = candidates(&problem, &tape);
        for _ in 0..40 {
            let region = random_region(&tape, &mut random);
            let samples: Vec<_> = candidates.iter().filter(|candidate| candidate.lies_in(&region)).collect();
            compute(&mut intervals, &tape, &region);
            let anywhere = |step: usize| intervals.ends[step].0 + random.f64() * intervals.width(step);
            let sums = (0..tape.steps.len()).filter(|&step| matches!(tape.steps[step].source, Source::Sum(_)));
            let point: Vec<_> = sums.map(anywhere).collect();
            evaluate(&tape, &intervals, &point, &mut reference);
            for (place, step) in tape.steps.iter().enumerate() {
                let op = match step.source {
                    Source::Apply(op, ..) => Some(op),
                    Source::Curve(_) => None,
                    Source::Opaque | Source::Sum(_) | Source::Lookup(..) => continue,
                };
                for (is_logarithm, weight) in [(false, 0.7), (false, -1.3), (true, 0.7), (true, -1.3)] {
                    relaxation.clear(tape.steps.len());
                    if !is_logarithm {
                        relaxation.weights[place] = weight;
                    } else if intervals.is_regular[place] && intervals.ends[place].0 > 0.0 {
                        relaxation.add_log(place, weight);
                    } else {
                        continue;
                    }
                    relaxation.reduce(&tape, &intervals, &reference);
                    if !relaxation.constant.is_finite() {
                        continue;
                    }
                    for sample in &samples {
                        let mut bound = relaxation.constant;
                        for feature in &tape.features {
                            bound += relaxation.weights[feature.step] * feature.at(sample.positions[feature.slot]);
                        }
                        let value = sample.values[place].to_f64(step.ty);
                        let weighted = weight * if is_logarithm { value.ln() } else { value };
                        assert!(weighted <= bound, "{op:?} in {score}: {weighted} > {bound} at {:?}", sample.positions);
                    }
                    if tape.features.iter().any(|feature| relaxation.weights[feature.step] != 0.0) {
                        relaxed.insert((op, is_logarithm, weight > 0.0));
                    }
                }
            }
        }
    }
    use Op::*;
    let arithmetic = [Add, Sub, Mul, Div, Neg, Abs, Min, Max, Shl, Shr, Sqrt, Exp, Log, Pow, Unscale, Cast];
    let stepwise = [Floor, Ceil, Round, Trunc, Select, Not, And, Or, Eq, Lt, Le, LtNear, LeNear];
    let plain = arithmetic.into_iter().chain(stepwise).map(|op| (op, false));
    let logarithms = [Add, Mul, Div, Sqrt, Pow, Unscale, Cast, Floor, Select].map(|op| (op, true));
    let kinds = plain.chain(logarithms).map(|(op, is_logarithm)| (Some(op), is_logarithm)).chain([(None, false)]);
    let cases = kinds.flat_map(|(op, is_logarithm)| [true, false].map(|up| (op, is_logarithm, up)));
    let missed: Vec<_> = cases.filter(|case| !relaxed.contains(case)).collect();
    assert!(missed.is_empty(), "no sample tried {missed:?}");
}

/// A listing must give each candidate of its region at most once, and if it ends all those that are wanted.
fn check_listing(bound: &mut impl Bound, region: &Region, kept: &[&Candidate], wanted: &[&Candidate], model: &str) {
    let Some(listing) = bound.listing(region) else { return };
    let mut listed = HashSet::new();
    let is_complete = bound.list(listing.size, &mut |positions| {
        let positions: Vec<_> = positions.iter().map(|&position| u64::from(position)).collect();
        assert!(listed.insert(positions), "{model}\na candidate is listed twice");
        true
    });
    for candidate in wanted.iter().filter(|it| is_complete && it.lies_in(region)) {
        assert!(listed.contains(&candidate.positions), "{model}\n{:?} is not listed", candidate.positions);
    }
    // A permutation's slots are listed as if they were independent.
    let strangers = listed.len() - kept.iter().filter(|it| listed.contains(&it.positions)).count();
    assert!(strangers == 0 || model.contains("ordered"), "{model}\n{strangers} lie outside the region");
}

/// Branches and bounds to the end, checks each step, and returns how many candidates were ruled out in groups.
fn search(tape: &Tape<'_>, candidates: &[Candidate], wanted: &[&Candidate], bar: Option<Bar>, model: &str) -> usize {
    let cutoff = bar.map(|bar| Cutoff::new(tape.space, bar));
    let mut bound = tape.bound();
    let mut pending = vec![(Subproblem::new(whole_region(tape)), candidates.iter().collect::<Vec<_>>())];
    let mut ruled_out = 0;
    while let Some((mut subproblem, before)) = pending.pop() {
        let outlook = bound.tighten(&mut subproblem, cutoff.as_ref(), 4);
        let is_kept = |candidate: &&Candidate| outlook != Outlook::Empty && candidate.lies_in(&subproblem.region);
        let (kept, dropped): (Vec<_>, Vec<_>) = before.iter().copied().partition(is_kept);
        for candidate in &dropped {
            assert!(wanted.iter().all(|it| it.number != candidate.number), "{model}\nlost {:?}", candidate.positions);
        }
        ruled_out += if before.len() > 1 { dropped.len() } else { 0 };
        if outlook == Outlook::Whole {
            assert!(kept.iter().all(|candidate| candidate.is_result), "{model}\n{:?}", subproblem.region);
        } else if kept.len() > 1 {
            check_listing(&mut bound, &subproblem.region, &kept, wanted, model);
            let parts = bound.split(subproblem);
            for candidate in &before {
                let holders = parts.iter().filter(|part| candidate.lies_in(&part.region)).count();
                let expected = usize::from(kept.iter().any(|it| it.number == candidate.number));
                assert_eq!(holders, expected, "{model}\nthe parts that hold {:?}", candidate.positions);
            }
            for part in parts {
                assert!(part.region.domains.iter().all(|domain| domain.length() > 0), "{model}\nan empty part");
                let inside = kept.iter().copied().filter(|candidate| candidate.lies_in(&part.region)).collect();
                pending.push((part, inside));
            }
        }
    }
    ruled_out
}

#[test]
fn tightening_keeps_what_reaches_the_cutoff_and_splits_are_partitions() {
    let mut random = Rng::with_seed(3);
    for model in ranked_models(&mut random) {
        let problem = compile(&model);
        let tape = Tape::new(&problem, true);
        let candidates = candidates(&problem, &tape);
        let ranking = ranking(&tape, &candidates);
        for top in [1, 4, 25] {
            let wanted = &ranking[..top.min(ranking.len())];
            let last = wanted[wanted.len() - 1];
            let bar = Bar { score: last.values[tape.score.unwrap().0], number: last.number };
            let ruled_out = search(&tape, &candidates, wanted, Some(bar), &model);
            assert!(ruled_out > candidates.len() / 5, "{model}\nonly {ruled_out} are ruled out");
        }
    }
}

#[test]
fn tightening_without_a_score_keeps_every_result() {
    for requirement in &REQUIREMENTS[1..] {
        let problem = compile(&format!("{PRODUCT}\nrequire {requirement}"));
        let tape = Tape::new(&problem, false);
        let candidates = candidates(&problem, &tape);
        let results: Vec<_> = candidates.iter().filter(|candidate| candidate.is_result).collect();
        let ruled_out = search(&tape, &candidates, &results, None, requirement);
        assert!(ruled_out > (candidates.len() - results.len()) / 3, "{requirement}: only {ruled_out} are ruled out");
    }
}

#[test]
fn dominance_keeps_the_best() {
    let mut random = Rng::with_seed(4);
    let mut searches = 0;
    let mut narrowed = 0;
    for model in ranked_models(&mut random) {
        let problem = compile(&model);
        let tape = Tape::new(&problem, true);
        let candidates = candidates(&problem, &tape);
        let ranking = ranking(&tape, &candidates);
        for top in 1..=3 {
            let mut region = whole_region(&tape);
            tape.bound().drop_dominated(&mut region, top);
            for best in ranking.iter().take(top) {
                assert!(best.lies_in(&region), "{model}\nlost {:?} of the best {top}", best.positions);
            }
            searches += 1;
            narrowed += usize::from(region != whole_region(&tape));
        }
    }
    assert!(narrowed > searches / 4, "only {narrowed} of {searches} searches dropped an item");
}
