//! Sampled soundness: filters and their error bounds, against the interpreter's doubles.

use fastrand::Rng;
use trommel_ir::{Interpreter, Type, Value};
use trommel_lang::{Model, Overrides};
use trommel_space::{LOOP_BUDGET, Problem, ScoreOrder, load_inputs};

use super::{Filter, Lowering, Subject, Threshold};
use crate::{Layout, Machine, Rule};

/// `x` and `y` cross zero, `p` is positive, `near` is nearly `x`, and `wide` spans many orders of magnitude.
const PRELUDE: &str = "
    pick a from [0.37, -1.21, 5.03, 0.002, -88.1, 13.7, 1.0]
    pick w from [0.000001, 0.013, 1.7, 2900.5, 41000000.3]
    pick i from 0..3001
    let x = real(a) + real(i - 1500) / 317
    let y = real(i % 41 - 20) / 7 * real(a)
    let p = real(w) / 1000000 + real(i + 1) / 53
    let near = x * (1 + real(i % 7) ** 5 / 1000000)
    let wide = real(w) * real(i + 3)
    fn orbit(start: real, turns: int) -> real {
        var value = start
        var turn = 0
        while turn < turns { value = value * 0.93 + 1.1 / (1 + value * value); turn += 1 }
        return value
    }
    fn drift(start: real, turns: int) -> real {
        var value = start
        for turn in 0..turns { value += start / (turn + 3) }
        return value
    }
    fn lowered(start: real, word: int) -> real {
        var value = start
        var rest = word
        while rest > 0 { value = max(value - 0.71, 1.3); rest //= 3 }
        return value
    }
";

const REALS: &[&str] = &[
    "x + y",
    "x - near",
    "(x + 100000.1) - (y + 100000)",
    "wide + p",
    "wide - p * 1000",
    "x * y",
    "(x - near) * (y - x)",
    "x * x * p * wide",
    "1 / x",
    "y / (x - near + 0.0001)",
    "p / (p + 1000)",
    "wide / p",
    "min(x, y)",
    "max(x - near, y / 100000)",
    "abs(x - y)",
    "if x < y { p } else { wide }",
    "if x * 3 <= near * 3 { x } else { y + 5 }",
    "real(x < near) + p",
    "sqrt(p)",
    "sqrt(abs(x - y))",
    "exp(x / 9)",
    "exp(-p * 3)",
    "log(p)",
    "log(wide)",
    "log(abs(x))",
    "sin(x)",
    "cos(p * y)",
    "tan(x)",
    "atan2(x, p - 7)",
    "x ** 3",
    "p ** -2",
    "p ** 1.7",
    "p ** (x / 50)",
    "x % 0.7",
    "real(floor(x * y)) + p",
    "real(i * 123456789012 + int(a)) / p",
    "[0.1, 7.3, -2900.7, 0.0, 0.00003][(i + int(w)) % 5] * x",
    "drift(x, i % 9)",
    "lowered(p, i) - x",
];

/// Requirements that some candidates meet with equality, or within the tolerance of reals.
const REQUIREMENTS: &[&str] = &[
    "x <= y",
    "x < near",
    "x * 3 / 3 == near",
    "x * p * real(w) >= y",
    "wide / p > 90.1 or not (sin(x) < 0.2)",
    "(x < 0) != (y < near)",
    "if x < near { y > 0 } else { p > 20 }",
    "a + w + i * 0.01 <= 15.7",
    "a * i > 100 and a * i > 50 and i % 3 != 1",
    "i * 3000000000 * int(w) % 7 < 3",
    "trailing_zeros(i + int(w)) >= 2",
    "floor(x * 317) % 2 == 0",
    "1000 // (i % 5 + int(a)) > 260",
    "orbit(x, i % 9) > 2",
];

fn compile(rule: &str) -> Problem {
    let model = Model::from_text(&format!("{PRELUDE}\n{rule}"), &Overrides::default());
    model.unwrap_or_else(|error| panic!("{rule}: {error}")).problem().clone()
}

fn layouts(problem: &Problem) -> Vec<Layout> {
    let mut layouts = Layout::alternatives(&problem.space);
    layouts.push(Layout::direct(&problem.space));
    layouts
}

/// Runs an interpreter of the problem on a random candidate, and returns its positions.
fn sample(problem: &Problem, host: &mut Interpreter, random: &mut Rng) -> Vec<u64> {
    let positions = problem.space.positions(random.u128(..problem.space.size()));
    let mut inputs = Vec::new();
    load_inputs(&mut inputs, LOOP_BUDGET, &positions);
    host.run(&inputs);
    positions
}

fn filter_inputs(layout: &Layout, mut positions: Vec<u64>, threshold: [u32; Threshold::WORDS]) -> Vec<Value> {
    let mut low_digit = 0;
    if let Some(run) = layout.low_digits {
        low_digit = positions[layout.cut] % u64::from(run);
        positions[layout.cut] -= low_digit;
    }
    let words = positions.into_iter().chain([low_digit]).chain(threshold.map(u64::from));
    words.map(|word| Value::int(word.into())).collect()
}

#[test]
fn error_bounds_hold_their_true_values() {
    const SAMPLES: usize = 400;
    let mut random = Rng::with_seed(1);
    for expression in REALS {
        let problem = compile(&format!("maximize {expression}"));
        let rule = Rule::new(&problem);
        let problem = &rule.problem;
        let score = problem.objective.unwrap().score;
        assert_eq!(problem.graph.ty(score), Type::F64, "{expression}");
        let subject = Subject::new(&rule, true, false, Machine::PLAIN);
        let mut host = Interpreter::new(&problem.graph, &[score]);
        for layout in layouts(problem) {
            let mut lowering = Lowering::new(&subject, &layout);
            let form = lowering.form(score);
            let (scale, estimate) = lowering.collapsed(&form);
            let mut outputs = vec![estimate.doubt, estimate.node];
            outputs.extend(estimate.slack.varying.iter().map(|part| part.node));
            let mut device = Interpreter::new(&lowering.out, &outputs);
            let mut close = 0;
            for _ in 0..SAMPLES {
                let positions = sample(problem, &mut host, &mut random);
                let case = format!("{expression} at {positions:?}, cut at {}", layout.cut);
                device.run(&filter_inputs(&layout, positions, [0; Threshold::WORDS]));
                if device.output(0).as_bool() {
                    continue;
                }
                let single = device.output(1).as_float();
                assert!((estimate.range.0..=estimate.range.1).contains(&single), "{case}: {single} is out of range");
                let mut error = estimate.relative * single.abs() + estimate.slack.fixed;
                for (place, part) in estimate.slack.varying.iter().enumerate() {
                    let value = device.output(2 + place).as_float();
                    assert!((0.0..=part.most).contains(&value), "{case}: an error of {value} passes {}", part.most);
                    error += part.coefficient * value;
                }
                let double = host.output(0).as_float() / scale;
                assert!((double - single).abs() <= error, "{case}: {double} is not within {error} of {single}");
                close += usize::from(error < double.abs());
            }
            assert!(close > SAMPLES / 10, "{expression}: only {close} bounds tell even the sign");
        }
    }
}

#[test]
fn filters_are_sure_only_of_results_and_pass_them_all() {
    const SAMPLES: usize = 600;
    let mut random = Rng::with_seed(2);
    for requirement in REQUIREMENTS {
        let problem = compile(&format!("require {requirement}"));
        let rule = Rule::new(&problem);
        let subject = Subject::new(&rule, false, false, Machine::PLAIN);
        let mut host = Interpreter::new(&problem.graph, &[problem.requirements[0].holds]);
        for layout in layouts(&problem) {
            let mut filter = Filter::new(&subject, &layout);
            let test = filter.emitter.all_of(&filter.parts);
            let mut device = Interpreter::new(&filter.emitter, &[test.sure, test.maybe]);
            let mut results = 0;
            let mut decided = 0;
            for _ in 0..SAMPLES {
                let positions = sample(&problem, &mut host, &mut random);
                let case = format!("{requirement} at {positions:?}, cut at {}", layout.cut);
                device.run(&filter_inputs(&layout, positions, [0; Threshold::WORDS]));
                let [sure, maybe] = [0, 1].map(|place| device.output(place).as_bool());
                let holds = host.output(0).as_bool();
                assert!(holds || !sure, "{case}: counted in error");
                assert!(maybe || !holds, "{case}: lost");
                results += usize::from(holds);
                decided += usize::from(sure == maybe);
            }
            assert!(0 < results && results < SAMPLES, "{requirement}: {results} results");
            assert!(decided > SAMPLES / 5, "{requirement}: only {decided} are decided");
        }
    }
}

#[test]
fn filters_pass_every_score_that_reaches_the_bar() {
    const SAMPLES: usize = 300;
    let mut random = Rng::with_seed(3);
    let scores = ["x * p * real(w)", "x - y", "wide / p", "a * i + w", "i % 5 + int(a)", "i * 4000000000 * int(w)"];
    for rule in scores.iter().flat_map(|score| [format!("maximize {score}"), format!("minimize {score}")]) {
        let problem = compile(&rule);
        let objective = problem.objective.unwrap();
        let order = ScoreOrder::new(&problem.graph, objective);
        let prepared = Rule::new(&problem);
        let subject = Subject::new(&prepared, true, false, Machine::PLAIN);
        let mut host = Interpreter::new(&problem.graph, &[objective.score]);
        for layout in layouts(&problem) {
            let mut filter = Filter::new(&subject, &layout);
            let test = filter.emitter.all_of(&filter.parts);
            let mut device = Interpreter::new(&filter.emitter, &[test.maybe]);
            let mut previous = None;
            let mut rejected = 0;
            for _ in 0..SAMPLES {
                let positions = sample(&problem, &mut host, &mut random);
                let score = host.output(0);
                // A candidate's own score is the hardest bar, since any rounding could lose the tie.
                for (bar, ties_lose) in [(None, false), (Some(score), false), (previous, random.bool())] {
                    let threshold = filter.threshold.unwrap().words(bar, ties_lose);
                    device.run(&filter_inputs(&layout, positions.clone(), threshold));
                    let passes = device.output(0).as_bool();
                    let lead = bar.map(|bar| order.rank(bar).cmp(&order.rank(score)));
                    let reaches = lead.is_none_or(|lead| lead.is_gt() || lead.is_eq() && !ties_lose);
                    assert!(passes || !reaches, "{rule} at {positions:?}, cut at {}: lost to {bar:?}", layout.cut);
                    rejected += usize::from(!passes);
                }
                previous = Some(score);
            }
            assert!(rejected > SAMPLES / 5, "{rule}: only {rejected} are rejected");
        }
    }
}
