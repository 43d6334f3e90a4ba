//! The verdict on a candidate. Every back end leaves the last word to this.
//!
//! The interpreter defines it, and the reference back end uses nothing else. Any other compiles the whole rule to scalar
//! code that gives the same bits, as soon as that pays.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use trommel_clock::Instant;
use trommel_ir::{Compiler, Evaluator, Graph, Node, NodeId, Value};
use trommel_space::{LOOP_BUDGET, Problem, Space, load_inputs};

use crate::{Error, Interrupt};

/// Loops get more turns step by step, so that an endless one does not hold up a requirement that rejects sooner.
const BUDGETS: [u32; 4] = [LOOP_BUDGET >> 15, LOOP_BUDGET >> 10, LOOP_BUDGET >> 5, LOOP_BUDGET];
/// The operations that a thread takes on at a time: about a millisecond's worth, which hides the cost of sharing.
const SHARE_OPERATIONS: usize = 1 << 17;
const LARGEST_SHARE: usize = 2048;
/// With loops it starts with one candidate, and takes twice as many after each share that took less than this. It never
/// takes so many that a run of slow ones would last long.
const SHORT_SHARE: Duration = Duration::from_micros(250);
const LARGEST_LOOPING_SHARE: usize = 512;
/// The most requirements that end a candidate's test early. Each branch lies inside the last.
const MOST_STAGES: usize = 8;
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

/// The results among some candidates, in order.
#[derive(Default)]
pub(crate) struct Verdicts {
    pub hits: Vec<Hit>,
    /// Their positions, one after another. A collector that streams needs them, and any other may go without.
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
    /// Each result with its positions.
    pub fn placed<'v>(&'v self, space: &'v Space) -> impl Iterator<Item = (Hit, Cow<'v, [u64]>)> {
        let slots = space.slots().len();
        let has_positions = self.positions.len() == slots * self.hits.len();
        self.hits.iter().enumerate().map(move |(place, &hit)| match has_positions {
            true => (hit, Cow::Borrowed(&self.positions[place * slots..][..slots])),
            false => (hit, Cow::Owned(space.positions(hit.number))),
        })
    }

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
    match Judge::new(problem, false, &Interrupt::default(), None).judge(positions, &BUDGETS) {
        Verdict::Rejected => Ok(false),
        Verdict::Kept(..) => Ok(true),
        Verdict::Stuck(place) => Err(Error::overrun(problem, place)),
        Verdict::Interrupted => Err(Error::Interrupted),
    }
}

/// The guards and the last of some conditions, for [`Graph::in_stages`]. A stage starts with each that runs a new loop.
fn stages(graph: &mut Graph, conditions: &[NodeId]) -> (Vec<NodeId>, NodeId) {
    let mut known = FxHashSet::default();
    let mut guards = Vec::new();
    let mut stage = Vec::new();
    for &condition in conditions {
        let nodes = graph.needed_past(&[condition], |id| known.contains(&id));
        let runs_loop = nodes.iter().any(|&id| matches!(graph[id], Node::Loop(_)));
        if runs_loop && !stage.is_empty() && guards.len() < MOST_STAGES {
            guards.push(graph.all(&std::mem::take(&mut stage)));
        }
        known.extend(nodes);
        stage.push(condition);
    }
    (guards, graph.all(&stage))
}

#[derive(Clone)]
pub(crate) struct Judge<'a> {
    problem: &'a Problem,
    /// Its outputs are whether all requirements hold, and where they do, [`Problem::stuck`], the score and the key.
    evaluator: Evaluator,
    /// The candidates that a thread takes at a time, at first and at most.
    shares: (usize, usize),
    interrupt: Interrupt,
    inputs: Vec<Value>,
    /// When the thread should stop taking candidates, and whether a long loop has seen that time pass.
    deadline: Option<Instant>,
    is_late: bool,
}

impl<'a> Judge<'a> {
    pub fn new(problem: &'a Problem, scores: bool, interrupt: &Interrupt, compiler: Option<Compiler>) -> Self {
        let mut graph = problem.graph.clone();
        // The requirements without loops come first.
        let mut conditions = problem.conditions();
        conditions.sort_by_cached_key(|&condition| graph.runs_loop(&[condition]));
        let (mut guards, last) = stages(&mut graph, &conditions);
        // What is not wanted is replaced by a node that is there anyway.
        let score = problem.objective.filter(|_| scores).map_or(problem.stuck, |objective| objective.score);
        let mut outputs = [last, problem.stuck, score, problem.distinct.unwrap_or(problem.stuck)];
        let roots = [&guards[..], &outputs].concat();
        let share = (SHARE_OPERATIONS / graph.operation_count(&roots).max(1)).clamp(1, LARGEST_SHARE);
        let runs_loop = graph.runs_loop(&roots);
        if runs_loop {
            guards.push(last);
            outputs[0] = graph.bool(true);
        }
        let outputs = graph.in_stages(&guards, &outputs, &[]);
        Judge {
            problem,
            evaluator: Evaluator::new(&graph, &outputs, compiler),
            shares: if runs_loop { (1, LARGEST_LOOPING_SHARE) } else { (share, share) },
            interrupt: interrupt.clone(),
            inputs: Vec::new(),
            deadline: None,
            is_late: false,
        }
    }

    /// The verdict if no open loop takes long.
    pub fn glance(&mut self, positions: &[u64]) -> Verdict {
        self.judge(positions, &BUDGETS[..1])
    }

    fn judge(&mut self, positions: &[u64], budgets: &[u32]) -> Verdict {
        let Judge { evaluator, interrupt, inputs, deadline, is_late, .. } = self;
        let is_late = std::cell::Cell::from_mut(is_late);
        let stops = || {
            is_late.set(deadline.is_some_and(|deadline| Instant::now() > deadline));
            interrupt.is_due()
        };
        let mut stuck = 0;
        for &budget in budgets {
            load_inputs(inputs, budget, positions);
            if !evaluator.run_unless(inputs, &stops) {
                return Verdict::Interrupted;
            }
            if !evaluator.output(0).as_bool() {
                return Verdict::Rejected;
            }
            stuck = evaluator.output(1).as_int() as usize;
            if stuck == 0 {
                return Verdict::Kept(evaluator.output(2), evaluator.output(3).as_int() as u64);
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
        let deadline = Instant::now() + LONGEST_SITTING;
        let (first_share, largest_share) = self.shares;
        let next = AtomicUsize::new(places.start);
        let take_shares = |_| {
            let mut judge = Judge { deadline: Some(deadline), ..self.clone() };
            let mut shares = Vec::new();
            let mut share = first_share;
            loop {
                let began = Instant::now();
                let first = next.fetch_add(share, Ordering::Relaxed);
                if first >= places.end {
                    return shares;
                }
                let (end, verdicts) = judge.judge_share(first..places.end.min(first + share), &fetch);
                if verdicts.stuck.is_some() || self.interrupt.is_due() || Instant::now() > deadline {
                    next.store(places.end, Ordering::Relaxed);
                }
                share =
                    if began.elapsed() < SHORT_SHARE { 2 * share } else { share / 2 }.clamp(first_share, largest_share);
                shares.push((first..end, verdicts));
            }
        };
        let threads = rayon::current_num_threads().min(places.len().div_ceil(first_share));
        let mut shares: Vec<_> = (0..threads).into_par_iter().flat_map_iter(take_shares).collect();
        shares.sort_unstable_by_key(|(own, _)| own.start);
        let mut reached = places.start;
        let mut all = Verdicts::default();
        for (own, verdicts) in shares {
            // A share that was cut short leaves a gap, and what lies past it is judged again.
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
            if self.is_late {
                return (place + 1, verdicts);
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
