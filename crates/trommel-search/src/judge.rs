//! The verdict on a candidate, by the reference interpreter. Every back end leaves the last word to this.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use trommel_ir::{Interpreter, NodeId, Value};
use trommel_space::{Bar, LOOP_BUDGET, Problem, load_inputs};

use crate::{Error, Interrupt};

/// Loops get more turns step by step, so that an endless one does not hold up a requirement that rejects sooner.
const BUDGETS: [u32; 4] = [LOOP_BUDGET >> 15, LOOP_BUDGET >> 10, LOOP_BUDGET >> 5, LOOP_BUDGET];
/// The operations that a thread takes on at a time: about a millisecond's worth, which hides the cost of sharing.
const SHARE_OPERATIONS: usize = 1 << 17;
const LARGEST_SHARE: usize = 2048;
/// No more candidates are begun after this long, so that progress is shown and saved however dear they are.
const LONGEST_SITTING: Duration = Duration::from_millis(150);

pub(crate) enum Verdict {
    Rejected,
    /// A result, with its score if one is wanted, and its key if it has one.
    Kept(Value, u64),
    /// The loop at this place in [`Problem::overruns`] ran out of turns.
    Stuck(usize),
    /// There is no verdict yet.
    Interrupted,
}

/// A result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    pub number: u128,
    pub score: Value,
    pub key: u64,
}

impl Hit {
    /// The bar that it sets.
    pub fn bar(self) -> Bar {
        Bar { score: self.score, number: self.number }
    }
}

/// The results among some candidates, in order.
#[derive(Default)]
pub(crate) struct Verdicts {
    pub hits: Vec<Hit>,
    /// Their positions, one after another. Only a collector that streams needs them.
    pub positions: Vec<u64>,
    /// The loop that ran out of turns for the candidate after the last result, if any did.
    pub stuck: Option<usize>,
}

impl From<Vec<Hit>> for Verdicts {
    fn from(hits: Vec<Hit>) -> Verdicts {
        Verdicts { hits, ..Verdicts::default() }
    }
}

impl Verdicts {
    /// Adds those on the candidates that follow.
    pub fn append(&mut self, later: Verdicts) {
        if self.hits.is_empty() {
            *self = later;
            return;
        }
        self.hits.extend(later.hits);
        self.positions.extend(later.positions);
        self.stuck = later.stuck;
    }
}

/// Whether the candidate at these positions is a result.
pub fn is_result(problem: &Problem, positions: &[u64]) -> Result<bool, Error> {
    match Judge::new(problem, false, &Interrupt::default()).judge(positions, &BUDGETS) {
        Verdict::Rejected => Ok(false),
        Verdict::Kept(..) => Ok(true),
        Verdict::Stuck(place) => Err(Error::overrun(problem, place)),
        Verdict::Interrupted => Err(Error::Interrupted),
    }
}

/// Requirements that are tested together, and further values to read after them.
#[derive(Clone)]
struct Test {
    interpreter: Interpreter,
    requirements: usize,
}

impl Test {
    fn new(problem: &Problem, requirements: &[NodeId], values: &[NodeId]) -> Test {
        let interpreter = Interpreter::new(&problem.graph, &[requirements, values].concat());
        Test { interpreter, requirements: requirements.len() }
    }

    fn has_passed(&self) -> bool {
        (0..self.requirements).all(|place| self.interpreter.output(place).as_bool())
    }

    fn value(&self, place: usize) -> Value {
        self.interpreter.output(self.requirements + place)
    }
}

#[derive(Clone)]
pub(crate) struct Judge<'a> {
    problem: &'a Problem,
    /// The requirements without loops.
    quick: Test,
    /// The others, followed by [`Problem::stuck`], the score and the key.
    rest: Test,
    /// The candidates that a thread takes at a time.
    share: usize,
    interrupt: Interrupt,
    inputs: Vec<Value>,
}

impl<'a> Judge<'a> {
    pub fn new(problem: &'a Problem, scores: bool, interrupt: &Interrupt) -> Self {
        let graph = &problem.graph;
        let runs_loop = |roots: &[NodeId]| !problem.overruns.is_empty() && graph.runs_loop(roots);
        let requirements: Vec<_> = problem.requirements.iter().map(|requirement| requirement.holds).collect();
        let (looping, quick): (Vec<_>, Vec<_>) = requirements.iter().partition(|&&holds| runs_loop(&[holds]));
        // What is not wanted is replaced by a node that is there anyway.
        let score = problem.objective.filter(|_| scores).map_or(problem.stuck, |objective| objective.score);
        let values = [problem.stuck, score, problem.distinct.unwrap_or(problem.stuck)];
        let roots = [&requirements[..], &values].concat();
        // Nothing is known of how long a loop runs.
        let share = if runs_loop(&roots) { 1 } else { SHARE_OPERATIONS / graph.operation_count(&roots).max(1) };
        Judge {
            problem,
            quick: Test::new(problem, &quick, &[]),
            rest: Test::new(problem, &looping, &values),
            share: share.clamp(1, LARGEST_SHARE),
            interrupt: interrupt.clone(),
            inputs: Vec::new(),
        }
    }

    /// The verdict if no loop takes long.
    pub fn glance(&mut self, positions: &[u64]) -> Verdict {
        self.judge(positions, &BUDGETS[..1])
    }

    fn judge(&mut self, positions: &[u64], budgets: &[u32]) -> Verdict {
        load_inputs(&mut self.inputs, 0, positions);
        self.quick.interpreter.run(&self.inputs);
        if !self.quick.has_passed() {
            return Verdict::Rejected;
        }
        let mut stuck = 0;
        for &budget in budgets {
            load_inputs(&mut self.inputs, budget, positions);
            if !self.rest.interpreter.run_unless(&self.inputs, &|| self.interrupt.is_due()) {
                return Verdict::Interrupted;
            }
            if !self.rest.has_passed() {
                return Verdict::Rejected;
            }
            stuck = self.rest.value(0).as_int() as usize;
            if stuck == 0 {
                return Verdict::Kept(self.rest.value(1), self.rest.value(2).as_int() as u64);
            }
        }
        Verdict::Stuck(stuck - 1)
    }

    /// Judges the candidates at the first of some places, on all cores, for a moment. It returns the first place that
    /// is left; none is if a candidate is stuck. `fetch` writes the positions of the candidate at a place, and is told
    /// whether they now hold the one before it.
    pub fn judge_some(
        &self,
        places: Range<usize>,
        fetch: impl Fn(usize, bool, &mut Vec<u64>) + Sync,
    ) -> (usize, Verdicts) {
        let began = Instant::now();
        let next = AtomicUsize::new(places.start);
        let take_shares = |_| {
            let mut judge = self.clone();
            let mut shares = Vec::new();
            loop {
                let first = next.fetch_add(self.share, Ordering::Relaxed);
                if first >= places.end {
                    return shares;
                }
                let (end, verdicts) = judge.judge_share(first..places.end.min(first + self.share), &fetch);
                if verdicts.stuck.is_some() || self.interrupt.is_due() || began.elapsed() > LONGEST_SITTING {
                    next.store(places.end, Ordering::Relaxed);
                }
                shares.push((first..end, verdicts));
            }
        };
        let threads = rayon::current_num_threads().min(places.len().div_ceil(self.share));
        let mut shares: Vec<_> = (0..threads).into_par_iter().flat_map_iter(take_shares).collect();
        shares.sort_unstable_by_key(|(own, _)| own.start);
        let mut reached = places.start;
        let mut all = Verdicts::default();
        for (own, verdicts) in shares {
            // An interruption leaves a gap, and what lies past it is judged again.
            if own.start != reached {
                break;
            }
            reached = own.end;
            all.append(verdicts);
            if all.stuck.is_some() {
                return (places.end, all);
            }
        }
        (reached, all)
    }

    /// The place at which it stopped, and the verdicts before that.
    fn judge_share(&mut self, places: Range<usize>, fetch: &impl Fn(usize, bool, &mut Vec<u64>)) -> (usize, Verdicts) {
        let mut verdicts = Verdicts::default();
        let mut positions = Vec::new();
        for place in places.clone() {
            fetch(place, place > places.start, &mut positions);
            match self.judge(&positions, &BUDGETS) {
                Verdict::Rejected => {}
                Verdict::Kept(score, key) => {
                    verdicts.hits.push(Hit { number: self.problem.space.number(&positions), score, key });
                    verdicts.positions.extend(&positions);
                }
                Verdict::Stuck(place_of_loop) => return (place, Verdicts { stuck: Some(place_of_loop), ..verdicts }),
                Verdict::Interrupted => return (place, verdicts),
            }
        }
        (places.end, verdicts)
    }

    /// Judges the first of the candidates with these numbers, as [`Judge::judge_some`] does.
    pub fn judge_listed(&self, numbers: &[u128]) -> Result<(usize, Verdicts), Error> {
        let space = &self.problem.space;
        if let Some(&number) = numbers.iter().find(|&&number| number >= space.size()) {
            return Err(Error::Number { number, size: space.size() });
        }
        Ok(self.judge_some(0..numbers.len(), |place, _, positions| *positions = space.positions(numbers[place])))
    }

    /// The results among all the candidates with these numbers, however long that takes.
    pub fn results_among(&self, mut numbers: &[u128]) -> Result<Vec<Hit>, Error> {
        let mut hits = Vec::new();
        while !numbers.is_empty() {
            let (reached, verdicts) = self.judge_listed(numbers)?;
            hits.extend(verdicts.hits);
            numbers = &numbers[reached..];
            if !numbers.is_empty() && self.interrupt.is_due() {
                return Err(Error::Interrupted);
            }
        }
        Ok(hits)
    }
}
