//! Running the searches of several members side by side.

use std::num::NonZero;

use futures_lite::future::yield_now;
use rayon::prelude::*;
use trommel_clock::Instant;
use trommel_ir::Compiler;
use trommel_search::{Error, Goal, Options, Origin, Search, Settings, Threads};
use trommel_space::Problem;

use crate::{STEP, SharedBoard};

/// A search for the best so many results of a problem.
pub(crate) struct Errand {
    pub problem: Problem,
    pub wanted: usize,
    /// Candidates that may be among them.
    pub known: Vec<u128>,
}

struct Scout<'a> {
    errand: &'a Errand,
    search: Option<Search<'a>>,
    found: Vec<u128>,
    is_back: bool,
}

impl Scout<'_> {
    /// Works until a deadline, if that has not passed.
    fn work(&mut self, settings: &Settings, deadline: Instant, board: &SharedBoard) -> Result<(), Error> {
        while !self.is_back && Instant::now() < deadline {
            let Some(search) = &mut self.search else {
                let Errand { problem, wanted, known } = self.errand;
                let settings = settings.clone().goal(Goal::Top(*wanted)).start_from(known.iter().copied());
                self.search = Some(Search::start(problem, &settings, Origin::Beginning)?);
                continue;
            };
            if let Some(results) = search.advance()? {
                self.found.extend(results.numbers());
                continue;
            }
            let mut board = board.lock();
            board.searches += 1;
            board.processor = Some(search.processor().clone());
            board.warnings.extend(search.take_warnings());
            drop(board);
            (self.search, self.is_back) = (None, true);
        }
        Ok(())
    }
}

pub(crate) struct Scouts {
    options: Options,
    threads: Threads,
    board: SharedBoard,
}

impl Scouts {
    pub fn new(options: Options, board: SharedBoard) -> Result<Scouts, Error> {
        Ok(Scouts { threads: Threads::new(&options)?, options, board })
    }

    pub fn compiler(&self) -> Option<Compiler> {
        self.options.compiler()
    }

    /// A limit on the builds that are listed, or the lower one that tests set with the size of batches.
    pub fn most_listed(&self, most: usize) -> usize {
        self.options.tuning.most_candidates.min(most as u128) as usize
    }

    /// The results of each errand. Most searches are too short to share among threads, so each gets its own.
    pub async fn run(&self, errands: &[Errand]) -> Result<Vec<Vec<u128>>, Error> {
        let each = NonZero::new(self.threads.count().div_ceil(errands.len().max(1))).unwrap_or(NonZero::<usize>::MIN);
        let settings = self.options.settings().threads(each);
        let mut scouts: Vec<_> =
            errands.iter().map(|errand| Scout { errand, search: None, found: Vec::new(), is_back: false }).collect();
        while scouts.iter().any(|scout| !scout.is_back) {
            let deadline = Instant::now() + STEP;
            let work = |scout: &mut Scout<'_>| scout.work(&settings, deadline, &self.board);
            let outcomes: Vec<_> = match self.options.uses_gpu() {
                true => scouts.iter_mut().map(work).collect(),
                false => self.threads.run(|| scouts.par_iter_mut().with_max_len(1).map(work).collect()),
            };
            // An interrupted search goes on when the solver is next asked to.
            outcomes.into_iter().filter(|outcome| *outcome != Err(Error::Interrupted)).collect::<Result<(), _>>()?;
            yield_now().await;
        }
        Ok(scouts.into_iter().map(|scout| scout.found).collect())
    }
}
