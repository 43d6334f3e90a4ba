//! One search on the way to an answer, which owns its problem if that has been narrowed for it.

use std::borrow::Cow;

use trommel_space::Problem;

use crate::task::Keeping;
use crate::{Error, Goal, Options, Origin, Search, Settings};

self_cell::self_cell!(
    pub(super) struct Round<'a> {
        owner: Cow<'a, Problem>,
        #[not_covariant]
        dependent: Search,
    }
);

/// What a round is to find.
pub(super) struct Errand {
    pub problem: Problem,
    pub goal: Goal,
    pub keeping: Keeping,
    /// Results of earlier rounds that may raise its bar.
    pub known: Vec<u128>,
}

impl<'a> Round<'a> {
    pub(super) fn start(problem: Cow<'a, Problem>, settings: &Settings, origin: Origin<'a>) -> Result<Self, Error> {
        Round::try_new(problem, |problem| Search::start(problem, settings, origin))
    }

    pub(super) fn on_errand(errand: Errand, options: &Options, origin: Origin<'a>) -> Result<Self, Error> {
        let mut options = options.clone();
        options.keeping = errand.keeping;
        options.question = Default::default();
        Round::start(Cow::Owned(errand.problem), &Settings(options).goal(errand.goal).start_from(errand.known), origin)
    }

    pub(super) fn read<'r, T>(&'r self, read: impl for<'p> FnOnce(&'r Search<'p>) -> T) -> T {
        self.with_dependent(|_, search| read(search))
    }

    pub(super) fn change<T>(&mut self, change: impl FnOnce(&mut Search<'_>) -> T) -> T {
        self.with_dependent_mut(|_, search| change(search))
    }
}
