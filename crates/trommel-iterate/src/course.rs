//! A run that can be lost, and begun again from its *anchor*: the states that its candidates had at some step.

use std::sync::Arc;
use std::time::Duration;

use trommel_clock::Instant;
use trommel_search::{Error, Goal, Interrupt, Options, Processor};

use crate::blueprint::Blueprint;
use crate::run::{Release, Run};
use crate::starters::Starters;
use crate::{Standing, Wave};

/// The work that a lost GPU may cost. Anchors that came oftener would slow a run that loses nothing.
const BETWEEN_ANCHORS: Duration = Duration::from_secs(10);
/// A run works at least this many times as long as taking an anchor does.
const WORK_TO_ANCHORING: u32 = 20;

/// Where a course stood between two waves.
#[derive(Default)]
pub(crate) struct Anchor {
    pub standing: Standing,
    /// Those of the candidates that were running. There are none before the first step and after the last.
    pub states: Vec<u32>,
    /// How many waves its history had.
    pub waves: usize,
    pub is_end: bool,
}

pub(crate) struct Course {
    pub blueprint: Arc<Blueprint>,
    pub starters: Arc<Starters>,
    pub anchor: Anchor,
    /// The waves so far that hold candidates, if they are kept.
    pub history: Option<Vec<Wave>>,
    /// Whether an anchor is wanted as soon as may be.
    pub wants_anchor: bool,
    /// There is none before the start and after the end.
    pub run: Option<Run>,
    /// That after the last wave.
    pub standing: Standing,
    /// That of the run, which is behind while it repeats what a lost one had done.
    reached: Standing,
    goal: Goal,
    /// The least time between two anchors of a GPU's, and when it should give the next.
    between_anchors: Duration,
    anchor_due: Option<Instant>,
    /// The place of the loop that ran out of turns after the last wave.
    pub overrun: Option<usize>,
}

impl Course {
    pub fn new(
        blueprint: Blueprint,
        starters: Arc<Starters>,
        anchor: Anchor,
        goal: Goal,
        history: Option<Vec<Wave>>,
    ) -> Self {
        let standing = anchor.standing;
        Course {
            blueprint: Arc::new(blueprint),
            starters,
            anchor: Anchor { is_end: anchor.is_end || standing.running() == 0 || goal == Goal::Top(0), ..anchor },
            history,
            wants_anchor: false,
            run: None,
            standing,
            reached: standing,
            goal,
            between_anchors: BETWEEN_ANCHORS,
            anchor_due: None,
            overrun: None,
        }
    }

    /// Starts a run at the anchor.
    pub fn start(&mut self, processor: &Processor, options: &Options) -> Result<(), Error> {
        self.reached = self.anchor.standing;
        if self.anchor.is_end {
            return Ok(());
        }
        let steps = self.reached.steps..options.max_steps.unwrap_or(u64::MAX).saturating_add(1);
        let (blueprint, starters) = (self.blueprint.clone(), self.starters.clone());
        let only_counts = self.goal == Goal::Count;
        self.run =
            Some(Run::new(blueprint, starters, &self.anchor.states, steps, processor, only_counts, options.tuning)?);
        Ok(())
    }

    /// Takes note that the run's GPU has failed. As it may again, anchors then come as often as is cheap.
    pub fn lose_run(&mut self, is_hung: bool) {
        let run = self.run.take();
        if is_hung {
            // Closing a device waits for its work.
            std::mem::forget(run);
        }
        (self.between_anchors, self.anchor_due) = (Duration::ZERO, Some(Instant::now()));
    }

    /// The next wave, with only what the goal wants and no earlier wave had. There is none at the end.
    pub fn advance(&mut self, interrupt: &Interrupt) -> Result<Option<Wave>, Error> {
        let Some(run) = &mut self.run else { return Ok(None) };
        let Some(Release { mut wave, finished, dropped, overrun }) = run.advance(interrupt)? else {
            self.end();
            return Ok(None);
        };
        let wanted = match self.goal {
            Goal::Top(most) => most - self.reached.finished as usize,
            Goal::All | Goal::Count => usize::MAX,
        };
        let counted = finished.min(wanted);
        let given = if self.goal == Goal::Count { 0 } else { counted };
        wave.records.truncate(given * wave.format.words);
        self.reached.finished += counted as u128;
        self.reached.dropped += dropped as u128;
        self.reached.steps = wave.steps.end;
        wave.skip_to(self.standing.steps);
        if self.reached.steps >= self.standing.steps {
            self.standing = self.reached;
        }
        if let Some(history) = self.history.as_mut().filter(|_| !wave.is_empty()) {
            history.push(wave.clone());
        }
        if finished < wanted && overrun.is_some() {
            (self.run, self.overrun) = (None, overrun);
        } else if finished >= wanted || self.reached.running() == 0 || !run.has_steps_left() {
            self.end();
        }
        Ok(Some(wave))
    }

    fn end(&mut self) {
        self.run = None;
        self.anchor = Anchor { is_end: true, ..self.anchor_with(Vec::new()) };
    }

    fn anchor_with(&self, states: Vec<u32>) -> Anchor {
        Anchor { standing: self.reached, states, waves: self.history.as_ref().map_or(0, Vec::len), is_end: false }
    }

    /// Right after a wave, takes an anchor if one is wanted and the run can give it.
    pub fn consider_anchor(&mut self, processor: &Processor) -> Result<(), Error> {
        let began = Instant::now();
        let is_due =
            matches!(processor, Processor::Gpu(_)) && began >= *self.anchor_due.get_or_insert(began + BETWEEN_ANCHORS);
        // A history must end where its anchor is.
        if (is_due || self.wants_anchor)
            && (self.reached == self.standing || self.history.is_none())
            && let Some(run) = &mut self.run
            && let Some(states) = run.states()?
        {
            self.anchor = self.anchor_with(states);
            self.wants_anchor = false;
            self.anchor_due = Some(Instant::now() + self.between_anchors.max(began.elapsed() * WORK_TO_ANCHORING));
        }
        Ok(())
    }
}
