//! Short searches beside the real one, which explain it: why it has no results, and what faults have rejected.
//!
//! Each has a time limit, and what it cannot prove within that is left unsaid.

mod conflict;
mod faults;
mod obstacle;

use std::ops::Range;

use trommel_ir::{Interpreter, NodeId, Op, Value};
use trommel_space::{LOOP_BUDGET, Objective, Problem, Requirement, load_inputs};

use crate::{Backend, Error, Goal, Interrupt, Options, Origin, Search, Settings, Tuning};
pub use obstacle::Obstacle;

/// The turns that loops get where a candidate is only sampled.
const SAMPLED_TURNS: u32 = LOOP_BUDGET >> 15;

/// Questions about the candidates in the range of some settings.
pub struct Inquiry<'a> {
    problem: &'a Problem,
    options: Options,
    numbers: Range<u128>,
}

/// What a side search is asked.
struct Query {
    problem: Problem,
    /// The CPU compiles at once, so a GPU is only for questions that have proved long.
    backend: Backend,
}

impl Query {
    /// One that every candidate answers so far.
    fn about(problem: &Problem) -> Query {
        let mut problem = Problem {
            requirements: Vec::new(),
            objective: None,
            later: Vec::new(),
            distinct: None,
            dynamics: None,
            ..problem.clone()
        };
        problem.stuck = problem.graph.word(0);
        Query { problem, backend: Backend::HOST }
    }

    /// Adds a condition, which runs no loops but those behind `stuck`.
    fn require(&mut self, holds: NodeId, stuck: NodeId) {
        let Problem { graph, requirements, stuck: all_stuck, .. } = &mut self.problem;
        requirements.push(Requirement::plain(graph, holds));
        *all_stuck = graph.binary(Op::Max, *all_stuck, stuck);
    }

    fn rank_by(&mut self, objective: Objective) {
        self.problem.objective = Some(objective);
    }
}

impl<'a> Inquiry<'a> {
    /// Prepares to ask, which costs nothing yet.
    pub fn new(problem: &'a Problem, settings: &Settings) -> Result<Self, Error> {
        let mut options = Options::of(settings).clone();
        options.bar = None;
        options.question = Default::default();
        options.known.clear();
        options.interrupt = options.interrupt_from_now();
        options.time_limit = None;
        options.is_unpruned = false;
        options.tuning = Tuning::default();
        Ok(Inquiry { problem, numbers: options.numbers(&problem.space)?, options })
    }

    fn search<'q>(&self, question: &'q Query, goal: Goal, limit: &Interrupt) -> Result<Search<'q>, Error> {
        if limit.is_due() {
            return Err(Error::Interrupted);
        }
        let mut options = self.options.clone();
        options.backend = question.backend.clone();
        options.interrupt = limit.clone();
        Search::start(&question.problem, &Settings(options).goal(goal), Origin::Beginning)
    }

    /// The first or the best candidate that answers a question, if there is one. An error leaves that open.
    fn find(&self, question: &Query, limit: &Interrupt) -> Result<Option<u128>, Error> {
        let mut search = self.search(question, Goal::Top(1), limit)?;
        while let Some(results) = search.advance()? {
            if let Some(&number) = results.numbers().first() {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// Any candidate that answers a question. Where all tie in a score, a search need not go in order, and may use a tree.
    fn find_any(&self, mut question: Query, limit: &Interrupt) -> Result<Option<u128>, Error> {
        let score = question.problem.graph.word(0);
        question.rank_by(Objective { score, maximize: true });
        let mut search = self.search(&question, Goal::Top(1), limit)?;
        while search.bar().is_none() && search.advance()?.is_some() {}
        Ok(search.bar())
    }

    /// The ends of the range, which is where mistakes by one show, and then candidates at random.
    fn samples(&self) -> impl Iterator<Item = u128> {
        let numbers = self.numbers.clone();
        let mut random = fastrand::Rng::with_seed(0);
        let ends = numbers.clone().take(1).chain(numbers.clone().next_back());
        ends.chain(std::iter::from_fn(move || (!numbers.is_empty()).then(|| random.u128(numbers.clone()))))
    }

    /// Runs an interpreter on a candidate, and says whether it came to its end.
    fn run(&self, interpreter: &mut Interpreter, number: u128, turns: u32, limit: &Interrupt) -> bool {
        let mut inputs = Vec::new();
        load_inputs(&mut inputs, turns, &self.problem.space.positions(number));
        interpreter.run_unless(&inputs, &|| limit.is_due())
    }

    /// A value of a candidate.
    fn value(&self, node: NodeId, number: u128, limit: &Interrupt) -> Option<Value> {
        let mut interpreter = Interpreter::new(&self.problem.graph, &[node]);
        self.run(&mut interpreter, number, LOOP_BUDGET, limit).then(|| interpreter.output(0))
    }
}
