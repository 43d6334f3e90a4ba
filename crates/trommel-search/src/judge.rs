//! The verdict on a candidate, by the reference interpreter. Every back end leaves the last word to this.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use trommel_ir::{Interpreter, NodeId, Value};
use trommel_space::{LOOP_BUDGET, Problem, load_inputs};

use crate::Error;

/// Loops get more turns step by step, so that an endless one does not hold up a requirement that rejects sooner.
const BUDGETS: [u32; 4] = [LOOP_BUDGET >> 15, LOOP_BUDGET >> 10, LOOP_BUDGET >> 5, LOOP_BUDGET];
/// The candidates that one thread takes at a time.
const SHARE: usize = 2048;

pub(crate) enum Verdict {
    Rejected,
    /// A result, with its score if one is wanted, and its key if it has one.
    Kept(Value, u64),
    /// The loop at this place in [`Problem::overruns`] ran out of turns.
    Stuck(usize),
}

/// A result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    pub number: u128,
    pub score: Value,
    pub key: u64,
}

/// The results among some candidates, in order.
#[derive(Default)]
pub(crate) struct Verdicts {
    pub hits: Vec<Hit>,
    /// Their positions, one after another.
    pub positions: Vec<u64>,
    /// The loop that ran out of turns for the candidate after the last result, if any did.
    pub stuck: Option<usize>,
}

/// Whether the candidate at these positions is a result.
pub fn is_result(problem: &Problem, positions: &[u64]) -> Result<bool, Error> {
    match Judge::new(problem, false).judge(positions, &BUDGETS) {
        Verdict::Stuck(place) => Err(Error::overrun(problem, place)),
        verdict => Ok(matches!(verdict, Verdict::Kept(..))),
    }
}

/// Requirements that are tested together.
#[derive(Clone)]
struct Test {
    interpreter: Interpreter,
    requirements: usize,
}

impl Test {
    fn passes(&mut self, inputs: &[Value]) -> bool {
        self.interpreter.run(inputs);
        (0..self.requirements).all(|place| self.interpreter.output(place).as_bool())
    }
}

#[derive(Clone)]
pub(crate) struct Judge<'a> {
    problem: &'a Problem,
    /// The requirements without loops.
    quick: Test,
    /// The others, followed by [`Problem::stuck`], the score and the key.
    rest: Test,
    inputs: Vec<Value>,
}

impl<'a> Judge<'a> {
    pub fn new(problem: &'a Problem, scores: bool) -> Self {
        let requirements = problem.requirements.iter().map(|requirement| requirement.holds);
        let (looping, quick): (Vec<_>, Vec<_>) =
            requirements.partition(|&holds| !problem.overruns.is_empty() && problem.graph.runs_loop(&[holds]));
        let score = problem.objective.filter(|_| scores).map_or(problem.stuck, |objective| objective.score);
        let test = |requirements: &[NodeId], more: &[NodeId]| Test {
            interpreter: Interpreter::new(&problem.graph, &[requirements, more].concat()),
            requirements: requirements.len(),
        };
        Judge {
            problem,
            quick: test(&quick, &[]),
            rest: test(&looping, &[problem.stuck, score, problem.distinct.unwrap_or(problem.stuck)]),
            inputs: Vec::new(),
        }
    }

    /// The verdict if no loop takes long.
    pub fn glance(&mut self, positions: &[u64]) -> Verdict {
        self.judge(positions, &BUDGETS[..1])
    }

    fn judge(&mut self, positions: &[u64], budgets: &[u32]) -> Verdict {
        load_inputs(&mut self.inputs, 0, positions);
        if !self.quick.passes(&self.inputs) {
            return Verdict::Rejected;
        }
        let mut stuck = 0;
        for &budget in budgets {
            load_inputs(&mut self.inputs, budget, positions);
            if !self.rest.passes(&self.inputs) {
                return Verdict::Rejected;
            }
            stuck = self.rest.interpreter.output(self.rest.requirements).as_int() as usize;
            if stuck == 0 {
                let [score, key] = [1, 2].map(|place| self.rest.interpreter.output(self.rest.requirements + place));
                return Verdict::Kept(score, key.as_int() as u64);
            }
        }
        Verdict::Stuck(stuck - 1)
    }

    /// Judges `count` candidates on all cores, up to the first that is stuck. `fetch` writes the positions of the one
    /// at a place, and is told whether they now hold the one before it.
    pub fn judge_all(&self, count: usize, fetch: impl Fn(usize, bool, &mut Vec<u64>) + Sync) -> Verdicts {
        let first_stuck = AtomicUsize::new(usize::MAX);
        let length = if self.problem.overruns.is_empty() { SHARE } else { SHARE.min(count / 64 + 1) };
        let judge_share = |share: usize| {
            let (mut judge, mut verdicts, mut positions) = (self.clone(), Verdicts::default(), Vec::new());
            for place in
                (share * length..count).take(length).take_while(|&place| place < first_stuck.load(Ordering::Relaxed))
            {
                fetch(place, place > share * length, &mut positions);
                match judge.judge(&positions, &BUDGETS) {
                    Verdict::Rejected => {}
                    Verdict::Kept(score, key) => {
                        verdicts.hits.push(Hit { number: self.problem.space.number(&positions), score, key });
                        verdicts.positions.extend(&positions);
                    }
                    Verdict::Stuck(place_of_loop) => {
                        verdicts.stuck = Some(place_of_loop);
                        first_stuck.fetch_min(place, Ordering::Relaxed);
                    }
                }
            }
            verdicts
        };
        let shares: Vec<_> = (0..count.div_ceil(length)).into_par_iter().map(judge_share).collect();
        shares.into_iter().fold(Verdicts::default(), |mut all, share| {
            if all.stuck.is_none() {
                all.hits.extend(share.hits);
                all.positions.extend(share.positions);
                all.stuck = share.stuck;
            }
            all
        })
    }
}
