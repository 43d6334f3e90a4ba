//! What strategies and engines are told of a search.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use trommel_bound::Tape;
use trommel_ir::{Compiler, Value};
use trommel_plan::{Machine, Rule, Subject};
use trommel_space::{Problem, Region};

use crate::judge::Judge;
use crate::{Error, Interrupt, Options, Tuning};

/// Which results a search keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Keeping {
    /// Those of its goal.
    #[default]
    Goal,
    /// The Pareto front.
    Front,
    /// The best for each row of the table at this place.
    Rows(usize),
}

/// What a collector needs. It is all that the rest of a search knows of the goal.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Demand {
    /// Whether results go by their scores, so that they may come in any order and a bar shuts some out.
    pub is_ranked: bool,
    /// Whether results may be counted without being seen.
    pub only_counts: bool,
    /// Whether results are given out as they come, and not kept.
    pub is_streamed: bool,
    /// The most results, if there is a limit.
    pub most: Option<usize>,
    pub keeping: Keeping,
    /// Whether a result can matter that is not among the best by the first score and the number.
    pub looks_further: bool,
}

/// Settings, made definite for one problem.
#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub demand: Demand,
    pub prunes: bool,
    pub numbers: Range<u128>,
    pub tuning: Tuning,
    pub interrupt: Interrupt,
    /// What makes native code for the judge.
    pub compiler: Option<Compiler>,
    /// Whether filters compute every real in doubles, because singles have passed too much.
    pub is_exact: bool,
    /// What replaces the CPU's first guess at [`Machine::scattered_items`].
    pub scattered_items: Option<u32>,
    /// The score of the bar when the sweep began, for which it is planned.
    pub first_bar: Option<Value>,
    /// The regions that an abandoned tree has left open. No result outside them can matter any more.
    pub open: Option<Vec<Arc<Region>>>,
    /// The problem with requirements that rule out what the collector would not take, if it has given any.
    pub sieved: Option<Arc<Problem>>,
    /// The rule for filters and that for bounds, each made when it is first needed.
    pub rules: Arc<[OnceLock<Rule>; 2]>,
}

impl Task {
    pub fn new(problem: &Problem, options: &Options, demand: Demand) -> Result<Task, Error> {
        Ok(Task {
            demand,
            prunes: !options.is_unpruned,
            numbers: options.numbers(&problem.space)?,
            tuning: options.tuning,
            interrupt: options.interrupt.clone(),
            compiler: options.compiler(),
            is_exact: options.tuning.is_exact,
            scattered_items: None,
            first_bar: None,
            open: None,
            sieved: None,
            rules: Arc::default(),
        })
    }

    pub fn candidates(&self) -> u128 {
        self.numbers.end - self.numbers.start
    }

    pub fn judge<'a>(&self, problem: &'a Problem) -> Judge<'a> {
        Judge::new(problem, self.demand.is_ranked, &self.interrupt, self.compiler)
    }

    /// The problem that the rules are made from.
    pub fn posed<'p>(&'p self, problem: &'p Problem) -> &'p Problem {
        self.sieved.as_deref().unwrap_or(problem)
    }

    /// One of the rules. Making one may run other jobs of this thread's pool, so no lock is held meanwhile.
    fn rule(&self, place: usize, make: impl FnOnce() -> Rule) -> &Rule {
        self.rules[place].get().unwrap_or_else(|| {
            let rule = make();
            self.rules[place].get_or_init(|| rule)
        })
    }

    pub fn rule_for_filters(&self, problem: &Problem) -> &Rule {
        self.rule(0, || Rule::for_filters(self.posed(problem), self.candidates(), self.compiler))
    }

    pub fn rule_for_bounds(&self, problem: &Problem) -> &Rule {
        self.rule(1, || Rule::for_bounds(self.posed(problem), self.candidates(), self.compiler))
    }

    pub fn subject(&self, problem: &Problem, machine: Machine) -> Subject<'_> {
        let mut subject = Subject::new(self.rule_for_filters(problem), self.demand.is_ranked, self.is_exact, machine);
        subject.prunes = self.prunes;
        subject.bar = self.first_bar;
        subject
    }

    pub fn tape<'a>(&self, problem: &'a Problem) -> Tape<'a> {
        Tape::over(&problem.space, &self.rule_for_bounds(problem).problem, self.demand.is_ranked)
    }
}
