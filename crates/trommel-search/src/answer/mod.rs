//! The answer to whatever is asked. A plain goal takes one search, and a question a [`course`] of [`round`]s.

mod course;
mod descent;
mod near;
mod round;
mod rounds;
mod variety;

use std::borrow::Cow;

use trommel_ir::Value;
use trommel_space::Problem;

use crate::{Error, Interrupt, Options, Origin, Processor, Progress, Results, Settings, Snapshot};
pub(crate) use course::Stage;
use round::Round;
use rounds::Rounds;

/// An answer under way. Its methods are those of a [`Search`](crate::Search), for the whole of a question.
pub struct Answer<'a> {
    /// The search that is running, or the last.
    round: Round<'a>,
    rounds: Option<Rounds<'a>>,
}

#[expect(missing_docs, reason = "the methods of `Search` have them")]
impl<'a> Answer<'a> {
    pub fn start(problem: &'a Problem, settings: &Settings, origin: Origin<'a>) -> Result<Self, Error> {
        let options = Options::of(settings);
        options.check(problem)?;
        if !options.takes_rounds(problem) {
            return Ok(Answer { round: Round::start(Cow::Borrowed(problem), settings, origin)?, rounds: None });
        }
        let (rounds, round) = Rounds::start(problem, options, origin)?;
        Ok(Answer { round, rounds: Some(rounds) })
    }

    pub fn processor(&self) -> &Processor {
        self.round.read(|search| search.processor())
    }

    pub fn interrupt(&self) -> &Interrupt {
        self.round.read(|search| search.interrupt())
    }

    pub fn on_threads<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.round.read(|search| search.on_threads(work))
    }

    pub fn is_streamed(&self) -> bool {
        self.round.read(|search| search.is_streamed())
    }

    pub fn goes_in_order(&self) -> bool {
        self.rounds.is_none() && self.round.read(|search| search.goes_in_order())
    }

    pub fn bar(&self) -> Option<u128> {
        self.round.read(|search| search.bar()).filter(|_| self.rounds.is_none())
    }

    pub fn best_score(&self) -> Option<Value> {
        match &self.rounds {
            Some(rounds) => rounds.score(|| self.round.read(|search| search.best_score())),
            None => self.round.read(|search| search.best_score()),
        }
    }

    pub fn bound(&self) -> Option<Value> {
        match &self.rounds {
            Some(rounds) => rounds.score(|| self.round.read(|search| search.bound())),
            None => self.round.read(|search| search.bound()),
        }
    }

    pub fn leaders(&mut self) -> Results {
        match &mut self.rounds {
            Some(rounds) => rounds.so_far(&self.round),
            None => self.round.read(|search| search.leaders()),
        }
    }

    pub fn progress(&self) -> Progress {
        self.rounds.as_ref().map_or_else(|| self.round.read(|search| search.progress()), |rounds| rounds.progress)
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        let earlier = self.rounds.as_mut().map(|rounds| std::mem::take(&mut rounds.warnings));
        [earlier.unwrap_or_default(), self.round.change(|search| search.take_warnings())].concat()
    }

    pub fn take_forecast(&mut self) -> Option<String> {
        self.round.change(|search| search.take_forecast())
    }

    pub fn advance(&mut self) -> Result<Option<Results>, Error> {
        match &mut self.rounds {
            Some(rounds) => rounds.advance(&mut self.round),
            None => self.round.change(|search| search.advance()),
        }
    }

    pub fn take_back(&mut self, unread: &[u128]) {
        self.round.change(|search| search.take_back(unread));
    }

    pub fn snapshot(&self) -> Option<Snapshot> {
        match &self.rounds {
            Some(rounds) => rounds.snapshot(&self.round),
            None => self.round.read(|search| search.snapshot()),
        }
    }

    pub fn stop(&mut self) {
        if let Some(rounds) = &mut self.rounds {
            rounds.stop(&self.round);
        }
        self.round.change(|search| search.stop());
    }
}
