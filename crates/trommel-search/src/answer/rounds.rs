//! Running the rounds of a course, one after another, as if they were one search.

use std::borrow::Cow;
use std::sync::mpsc::{Receiver, channel};

use trommel_ir::Value;
use trommel_space::Problem;

use super::course::{Course, ForFront, ForRows, Stage};
use super::descent::Descent;
use super::round::Round;
use crate::scores::score_of;
use crate::{Backend, Error, Goal, Options, Origin, Progress, Results, Settings, Snapshot};

/// What is to happen next.
enum State {
    /// The round goes on. It has given out these results.
    Searching(Vec<u128>),
    /// The round for the stage is to be started.
    Between,
    /// These are to be given out.
    Owing(Results),
    Ended,
}

/// The only candidates that can be results, where the caller lists them. Later rounds are given them again.
struct Among {
    batches: Vec<Vec<u128>>,
    /// Those that the first round has taken since.
    latest: Receiver<Vec<u128>>,
}

pub(super) struct Rounds<'a> {
    problem: &'a Problem,
    options: Options,
    course: Box<dyn Course + 'a>,
    stage: Stage,
    state: State,
    among: Option<Among>,
    /// The candidates that earlier rounds have evaluated.
    evaluated: u128,
    pub progress: Progress,
    /// What earlier rounds have left unsaid.
    pub warnings: Vec<String>,
}

fn course<'a>(problem: &'a Problem, options: &Options) -> Result<Box<dyn Course + 'a>, Error> {
    let (question, compiler) = (&options.question, options.compiler());
    Ok(match (question.table(problem)?, options.goal(problem)) {
        (Some(table), _) => Box::new(ForRows { problem, table, within: question.within }),
        (None, Goal::Top(wanted)) if !question.pareto => {
            Box::new(Descent::new(problem, question.clone(), wanted, compiler))
        }
        (None, _) => Box::new(ForFront { problem, compiler }),
    })
}

impl<'a> Rounds<'a> {
    pub fn start(problem: &'a Problem, options: &Options, origin: Origin<'a>) -> Result<(Self, Round<'a>), Error> {
        let numbers = options.numbers(&problem.space)?;
        let (mut among, mut stage, mut evaluated) = (None, Some(Stage::default()), 0);
        let origin = match origin {
            Origin::Beginning => Origin::Beginning,
            Origin::Snapshot(mut snapshot) => {
                stage = snapshot.stage.take().filter(|_| snapshot.range == numbers);
                evaluated = snapshot.settled.evaluated;
                Origin::Snapshot(snapshot)
            }
            Origin::Among(batches) => {
                let (sender, receiver) = channel();
                among = Some(Among { batches: Vec::new(), latest: receiver });
                let record = move |batch: &Vec<u128>| drop((!batch.is_empty()).then(|| sender.send(batch.clone())));
                Origin::Among(Box::new(batches.inspect(record)))
            }
        };
        let is_own = |stage: &Stage| {
            stage.level <= problem.later.len()
                && stage.kept.iter().chain(&stage.pool).all(|&it| it < problem.space.size())
        };
        let mut rounds = Rounds {
            problem,
            options: if among.is_some() { options.clone().with_deadline() } else { options.for_many_searches()? },
            course: course(problem, options)?,
            stage: stage.filter(is_own).ok_or(Error::ForeignSnapshot)?,
            state: State::Between,
            among,
            evaluated: 0,
            progress: Progress { candidates: numbers.end - numbers.start, ..Progress::default() },
            warnings: Vec::new(),
        };
        if !rounds.stage.is_done {
            let round = rounds.start_round(origin)?;
            rounds.note_progress(&round);
            return Ok((rounds, round));
        }
        // A search for no results is over at once, and has the threads and the interrupt that reporting needs.
        let mut options = rounds.options.clone();
        (options.question, options.backend) = (Default::default(), Backend::HOST);
        let round = Round::start(Cow::Borrowed(problem), &Settings(options).goal(Goal::Top(0)), Origin::Beginning)?;
        rounds.progress.evaluated = evaluated.min(rounds.progress.candidates);
        rounds.finish();
        Ok((rounds, round))
    }

    /// Where a round after the first starts.
    fn origin(&mut self) -> Origin<'a> {
        let Some(Among { batches, latest }) = &mut self.among else { return Origin::Beginning };
        batches.extend(latest.try_iter());
        Origin::Among(Box::new(batches.clone().into_iter()))
    }

    fn start_round(&mut self, origin: Origin<'a>) -> Result<Round<'a>, Error> {
        let round = Round::on_errand(self.course.errand(&self.stage), &self.options, origin)?;
        self.state = State::Searching(Vec::new());
        Ok(round)
    }

    /// Rounds go over the same candidates, so those covered are an estimate until the end.
    fn note_progress(&mut self, round: &Round<'_>) {
        let own = round.read(|search| search.progress());
        let (before, share) = self.course.shares(&self.stage);
        let covered = (before * own.candidates as f64 + share * own.covered as f64) as u128;
        let progress = &mut self.progress;
        progress.covered = covered.min(own.candidates.saturating_sub(1)).max(progress.covered);
        progress.evaluated = self.evaluated.saturating_add(own.evaluated).min(progress.covered);
    }

    pub fn advance(&mut self, round: &mut Round<'a>) -> Result<Option<Results>, Error> {
        match &mut self.state {
            State::Searching(found) => match round.change(|search| search.advance())? {
                Some(results) => {
                    found.extend(results.numbers());
                    self.note_progress(round);
                }
                None => self.end_round(round),
            },
            State::Between if self.options.interrupt.is_due() => return Err(Error::Interrupted),
            State::Between => {
                let origin = self.origin();
                *round = self.start_round(origin)?;
            }
            State::Owing(results) => {
                let results = std::mem::take(results);
                self.state = State::Ended;
                return Ok(Some(results));
            }
            State::Ended => return Ok(None),
        }
        Ok(Some(Results::default()))
    }

    fn end_round(&mut self, round: &mut Round<'_>) {
        let State::Searching(found) = std::mem::replace(&mut self.state, State::Between) else { return };
        self.evaluated = self.evaluated.saturating_add(round.read(|search| search.progress().evaluated));
        self.warnings.extend(round.change(|search| search.take_warnings()));
        self.stage = self.course.after(std::mem::take(&mut self.stage), found, false);
        if self.stage.is_done {
            self.progress.evaluated = self.evaluated.min(self.progress.candidates);
            self.finish();
        }
    }

    fn finish(&mut self) {
        self.progress.covered = self.progress.candidates;
        self.give(self.results(&self.stage));
    }

    fn results(&self, stage: &Stage) -> Results {
        let most = if let Goal::Top(most) = self.options.goal(self.problem) { most } else { usize::MAX };
        self.course.results(&stage.kept, most)
    }

    fn give(&mut self, results: Results) {
        self.progress.results = results.numbers().len() as u128;
        self.state = if self.options.goal(self.problem) == Goal::Count { State::Ended } else { State::Owing(results) };
    }

    /// The answer if the search ended now.
    pub fn so_far(&mut self, round: &Round<'_>) -> Results {
        let found = match &self.state {
            State::Searching(found) if found.is_empty() => round.read(|search| search.leaders()).numbers().to_vec(),
            State::Searching(found) => found.clone(),
            State::Between if self.stage.level > 0 => Vec::new(),
            State::Between | State::Owing(_) | State::Ended => return self.results(&self.stage),
        };
        let stage = self.course.after(self.stage.clone(), found, true);
        self.results(&stage)
    }

    pub fn stop(&mut self, round: &Round<'_>) {
        if matches!(self.state, State::Searching(_) | State::Between) {
            let results = self.so_far(round);
            self.give(results);
        }
    }

    /// The first score of the best result once that is certain, and until then what the first round says.
    pub fn score(&self, of_round: impl FnOnce() -> Option<Value>) -> Option<Value> {
        let objective = self.problem.objective?;
        let Some(&best) = self.stage.kept.first().or(self.stage.pool.first()) else { return of_round() };
        Some(score_of(self.problem, objective, best))
    }

    pub fn snapshot(&self, round: &Round<'_>) -> Option<Snapshot> {
        let range = self.options.numbers(&self.problem.space).ok()?;
        let mut snapshot = match self.state {
            _ if self.stage.is_done => Snapshot::at_end(range, self.progress, self.stage.kept.clone()),
            State::Searching(_) => round.read(|search| search.snapshot())?,
            State::Between => Snapshot::at_start(range),
            State::Owing(_) | State::Ended => return None,
        };
        snapshot.is_complete = self.stage.is_done;
        snapshot.stage = Some(self.stage.clone());
        Some(snapshot)
    }
}
