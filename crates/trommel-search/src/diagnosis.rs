//! Why a search has no results.

use std::fmt;
use std::time::{Duration, Instant};

use trommel_space::Problem;

use crate::judge::{Judge, Verdict};
use crate::{Backend, Goal, Processor, Search};

/// How long the searches for the cause may take together.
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
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = if self.is_certain { "no candidate" } else { "none of the candidates tried again" };
        let others = if self.follows_others { " together with the requirements before it" } else { "" };
        write!(out, "{subject} meets {}{others}", self.description)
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
            Some(Obstacle { description: requirements[place].description.clone(), follows_others, is_certain })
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
        let mut problem = Problem { objective: None, ..self.problem.clone() };
        problem.requirements.truncate(count);
        problem.stuck = problem.graph.word(0);
        let (mut judge, mut random) = (Judge::new(&problem, false), fastrand::Rng::with_seed(0));
        let mut sample = || judge.glance(&problem.space.positions(random.u128(self.task.numbers.clone())));
        if (0..SAMPLES).any(|_| matches!(sample(), Verdict::Kept(_))) {
            return Some(true);
        }
        let backend = match &self.processor {
            Processor::Gpu(gpu) => Backend::Device(gpu.clone()),
            Processor::Cpu { .. } => Backend::Cpu,
            Processor::Reference => Backend::Reference,
        };
        let settings = self.settings.clone().goal(Goal::Top(1)).backend(backend);
        let mut search = Search::new(&problem, &settings).ok()?;
        while search.advance().ok()?.is_some() {
            if Instant::now() > deadline && search.progress().results == 0 {
                return None;
            }
        }
        Some(search.progress().results > 0)
    }
}
