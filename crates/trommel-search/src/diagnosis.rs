//! Why a search has no results.

use std::fmt;
use std::time::{Duration, Instant};

use trommel_ir::Interpreter;
use trommel_space::{Problem, Requirement, load_inputs};

use crate::judge::{Judge, Verdict};
use crate::{Backend, Goal, Processor, Search};

/// How long the searches for the cause may take together, and the one for the nearest value.
const PATIENCE: Duration = Duration::from_secs(3);
const SAMPLES: usize = 2000;

/// The requirement that leaves no results. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    description: String,
    /// Whether earlier requirements have a part in it.
    follows_others: bool,
    /// Whether every candidate was tried.
    is_certain: bool,
    /// How near a candidate comes, as a clause.
    nearest: Option<String>,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = if self.is_certain { "no candidate" } else { "none of the candidates tried again" };
        let others = if self.follows_others { " together with the requirements before it" } else { "" };
        write!(out, "{subject} meets {}{others}", self.description)?;
        self.nearest.iter().try_for_each(|nearest| write!(out, "; {nearest}"))
    }
}

impl Search<'_> {
    /// For a search that has ended without results, the first requirement that no candidate gets past.
    /// There is none if there were no candidates.
    pub fn obstacle(&self) -> Option<Obstacle> {
        let (requirements, deadline) = (&self.problem.requirements, Instant::now() + PATIENCE);
        let is = |place: &usize, truth| self.problem.graph.is(requirements[*place].holds, truth);
        let real: Vec<_> =
            (0..requirements.len()).filter(|place| !is(place, true) && !self.task.numbers.is_empty()).collect();
        let obstacle = |place: usize, follows_others, is_certain| {
            let nearest = self.nearest(place, if follows_others { place } else { 0 });
            Some(Obstacle { description: requirements[place].description.clone(), follows_others, is_certain, nearest })
        };
        if let Some(&never) = real.iter().find(|place| is(place, false)) {
            return obstacle(never, false, true);
        }
        let (&last, earlier) = real.split_last()?;
        for &place in earlier {
            match self.any_meets(place + 1, deadline) {
                Some(true) => {}
                outcome => return obstacle(place, place != real[0], outcome.is_some()),
            }
        }
        obstacle(last, !earlier.is_empty(), true)
    }

    /// Whether some candidate meets the first so many requirements, if that can be found out in time.
    fn any_meets(&self, count: usize, deadline: Instant) -> Option<bool> {
        let problem = self.first_requirements(count);
        let (mut judge, mut random) = (Judge::new(&problem, false), fastrand::Rng::with_seed(0));
        let mut sample = || judge.glance(&problem.space.positions(random.u128(self.task.numbers.clone())));
        if (0..SAMPLES).any(|_| matches!(sample(), Verdict::Kept(..))) {
            return Some(true);
        }
        self.top_result(&problem, deadline).map(|number| number.is_some())
    }

    /// How near the candidates that meet the first `count` requirements come to the one at `place`.
    fn nearest(&self, place: usize, count: usize) -> Option<String> {
        let [clause] = &self.problem.requirements[place].clauses[..] else { return None };
        let (nearness, mut problem) = (clause.comparison.as_ref()?, self.first_requirements(count));
        problem.requirements.push(Requirement::plain(&mut problem.graph, nearness.is_defined));
        problem.objective = Some(nearness.nearest);
        let (number, mut inputs) = (self.top_result(&problem, Instant::now() + PATIENCE)??, Vec::new());
        let node = nearness.limit.as_ref().map_or(nearness.miss, |limit| limit.value);
        let mut interpreter = Interpreter::new(&problem.graph, &[node]);
        load_inputs(&mut inputs, 0, &problem.space.positions(number));
        interpreter.run(&inputs);
        let value: f64 = format!("{:.14e}", interpreter.output(0).to_f64(problem.graph.ty(node))).parse().ok()?;
        Some(match nearness.limit.as_ref().map(|limit| &limit.value_text) {
            Some(text) => format!("the nearest that `{text}` comes is {value}, in candidate {number}"),
            None => format!("the nearest is candidate {number}, which misses by {value}"),
        })
    }

    fn first_requirements(&self, count: usize) -> Problem {
        let mut problem = Problem { objective: None, distinct: None, dynamics: None, ..self.problem.clone() };
        problem.requirements.truncate(count);
        problem.stuck = problem.graph.word(0);
        problem
    }

    /// The number of the first result of another problem, if it has one, unless that takes too long to find out.
    fn top_result(&self, problem: &Problem, deadline: Instant) -> Option<Option<u128>> {
        let backend = match &self.processor {
            Processor::Gpu(gpu) => Backend::Device(gpu.clone()),
            _ => Backend::Cpu,
        };
        let mut search =
            Search::new(problem, &self.settings.clone().goal(Goal::Top(1)).backend(backend).prune(true)).ok()?;
        while let Some(results) = search.advance().ok()? {
            match results.get(0) {
                Some((number, _)) => return Some(Some(number)),
                None if Instant::now() > deadline && search.progress().covered < search.progress().candidates => {
                    return None;
                }
                None => {}
            }
        }
        Some(None)
    }
}
