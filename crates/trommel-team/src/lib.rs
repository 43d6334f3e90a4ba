//! Finds the best team: a result for each member, with no row given to two of them.
//!
//! The teams are far too many to number, so this lies above single searches, which it treats as black boxes. It is
//! *branch and price*. Each row gets a price, and each member searches for the *builds* whose value less the prices of
//! their rows is highest. Their sum, with all prices added back, bounds every team. A linear program over the builds
//! found so far tunes the prices. Then each member lists the builds that lie within the gap between the bound and the
//! best team, and a tree over those lists closes it.
//!
//! No choice depends on time, threads or the back end, so the team is the same everywhere. The steps are written as
//! `async` functions only so that they can pause: [`Solver::advance`] polls them, and nothing ever waits.

mod contest;
mod decisions;
mod master;
mod member;
mod pool;
mod pricing;
mod scouts;
mod strategy;
mod tree;

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use trommel_clock::Instant;
use trommel_search::{Error, Interrupt, Options, Processor, Settings};

pub use member::Member;
use scouts::Scouts;

/// How long one step lasts. It is that of a search.
const STEP: Duration = Duration::from_millis(35);

/// What makes a team the best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum By {
    /// The sum of each member's weight times its score.
    Total,
    /// The sum of each member's weight times its score, over the score that it could reach alone.
    #[default]
    Share,
    /// Each member in turn takes its best result from what is left.
    Priority,
}

/// All that a solver has found out. Checkpoints store it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// The number of each member's best result alone, once all are known.
    pub alone: Vec<u128>,
    /// The number of each member's result in the best team so far, once there is one.
    pub team: Vec<u128>,
    /// By how much every team's sum is proved to be worse than that of the members alone.
    pub least_loss: f64,
    /// The rows that had a price when that was proved, with their prices.
    pub prices: Vec<(u32, f64)>,
    /// If there is no team, the places of some members who cannot all be served.
    pub unserved: Vec<usize>,
    /// Whether all that is final.
    pub is_complete: bool,
}

/// What the steps tell whoever runs them.
#[derive(Default)]
struct Board {
    standing: Standing,
    processor: Option<Processor>,
    searches: u64,
    warnings: Vec<String>,
}

#[derive(Clone, Default)]
struct SharedBoard(Arc<Mutex<Board>>);

impl SharedBoard {
    fn lock(&self) -> MutexGuard<'_, Board> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

type Work<'a> = Pin<Box<dyn Future<Output = Result<(), Error>> + Send + 'a>>;

/// A search for a team, which runs a step at a time.
pub struct Solver<'a> {
    work: Option<Work<'a>>,
    board: SharedBoard,
    interrupt: Interrupt,
    failure: Option<Error>,
}

impl<'a> Solver<'a> {
    /// Opens the back end. It goes on from the standing of an earlier solver for the same members, or from the default.
    pub fn new(members: Vec<Member<'a>>, by: By, settings: &Settings, standing: Standing) -> Result<Self, Error> {
        member::check(&members, &standing)?;
        let options = Options::of(settings).for_many_searches()?;
        let is_complete = standing.is_complete;
        let board = SharedBoard(Arc::new(Mutex::new(Board { standing, ..Board::default() })));
        let interrupt = options.interrupt.clone();
        let scouts = Scouts::new(options, board.clone())?;
        let work: Work<'a> = Box::pin(strategy::solve(members, by, scouts, board.clone()));
        Ok(Solver { work: (!is_complete).then_some(work), board, interrupt, failure: None })
    }

    /// Works for some tens of milliseconds, and says whether there is more to do. After an error other than an
    /// interruption, every call returns it again.
    pub fn advance(&mut self) -> Result<bool, Error> {
        let began = Instant::now();
        while let Some(work) = self.work.as_mut().filter(|_| began.elapsed() < STEP) {
            if self.interrupt.is_due() {
                return Err(Error::Interrupted);
            }
            if let Poll::Ready(outcome) = work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                self.board.lock().standing.is_complete = outcome.is_ok();
                (self.work, self.failure) = (None, outcome.err());
            }
        }
        self.failure.clone().map_or(Ok(self.work.is_some()), Err)
    }

    /// Drops the work under way.
    pub fn stop(&mut self) {
        self.work = None;
    }

    /// What it has found out so far.
    pub fn standing(&self) -> Standing {
        self.board.lock().standing.clone()
    }

    /// What interrupts it: the caller's flag, and its time limit.
    pub fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    /// What has run the last search of a member.
    pub fn processor(&self) -> Option<Processor> {
        self.board.lock().processor.clone()
    }

    /// How many searches of single members it has made.
    pub fn searches(&self) -> u64 {
        self.board.lock().searches
    }

    /// The failures of a GPU that have been overcome since this was last asked.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.board.lock().warnings)
    }
}
