//! The `iterate` command.

use std::io::Write;
use std::time::{Duration, Instant};

use indicatif::HumanCount;
use trommel::checkpoint::IterationCheckpoint;
use trommel::text::why_none;
use trommel::{Goal, Iteration, Standing, Wave};

use crate::arguments::IterateArguments;
use crate::failure::{Failure, note, warn};
use crate::interrupt::Signals;
use crate::output::{Sink, create};
use crate::picture::Picture;

/// Whatever takes the candidates as they finish.
struct Reader<'a> {
    sink: Sink<'a>,
    prints: bool,
    picture: Option<Picture<'a>>,
    signals: &'a Signals,
    /// When the first came.
    first: Option<Instant>,
    /// How many have been taken.
    taken: u128,
}

pub fn run(arguments: &IterateArguments) -> Result<(), Failure> {
    let began = Instant::now();
    let model = arguments.model.load()?;
    let picture = arguments.image.as_ref().map(|_| Picture::new(&model, arguments.color.as_deref())).transpose()?;
    let signals = Signals::watch()?;
    let settings = arguments.settings().interrupt(signals.flag());
    let mut iteration = match &arguments.saving.checkpoint {
        None => signals.guard(|| Iteration::new(&model, &settings))?,
        Some(path) => {
            arguments.run.check_checkpoint(path, &arguments.image)?;
            let checkpoint =
                IterationCheckpoint::open(path, &model, &settings)?.every(arguments.saving.checkpoint_every);
            signals.guard(|| Iteration::with_checkpoint(&model, &settings, checkpoint))?
        }
    };
    for warning in signals.guard(|| trommel::index_warnings(&model, &settings))? {
        warn(&warning);
    }
    let [summary, image] =
        [&arguments.run.summary, &arguments.image].map(|path| path.as_deref().map(|it| create(it, model.files())));
    let summary = summary.transpose()?;
    let image = image.transpose()?;
    let sink = Sink::open(&model, &arguments.run)?;
    let prints = image.is_none() || arguments.run.format.is_some() || arguments.run.output.is_some();
    let mut reader = Reader { sink, prints, picture, signals: &signals, first: None, taken: 0 };
    let started = Instant::now();
    let outcome = reader.read_all(&mut iteration);
    let ended = Instant::now();
    // A checkpoint that cannot be saved matters more than the interruption that called for it.
    let outcome = match outcome {
        Err(Failure::Interrupted | Failure::ClosedPipe) => {
            iteration.save_and_release().map_err(Failure::from).and(outcome)
        }
        _ => outcome,
    };
    let standing = iteration.standing();
    let counts = iteration.goal() == Goal::Count;
    let Reader { sink, picture, first, taken, .. } = reader;
    // The rows and the picture so far are written even after a failure, but a count would be wrong. The sink ends
    // here, which takes its progress bar off the terminal.
    let closed = match (sink, &outcome) {
        (mut sink, Ok(())) if counts => sink.count(standing.finished),
        (mut sink, _) if prints && !counts => sink.finish(),
        _ => Ok(()),
    };
    let painted = picture.zip(image).map_or(Ok(()), |(picture, file)| picture.save(file));
    let outcome = outcome.and(closed.and(painted).map_err(Failure::from));
    if let Some(mut file) = summary {
        let seconds = |from: Instant, to: Instant| (to - from).as_secs_f64();
        let summary = serde_json::json!({
            "complete": outcome.is_ok(),
            "candidates": standing.candidates.to_string(),
            "evaluated": standing.started.to_string(),
            "results": if counts { standing.finished } else { taken }.to_string(),
            "unfinished": standing.running().to_string(),
            "dropped": standing.dropped.to_string(),
            "steps": standing.steps.saturating_sub(1).to_string(),
            "backend": iteration.processor().backend(),
            "device": iteration.processor().to_string(),
            "seconds": {
                "startup": seconds(began, started),
                "search": seconds(started, ended),
                "first_result": first.map(|first| seconds(started, first)),
            },
        });
        writeln!(file, "{summary}")?;
    }
    match &outcome {
        Ok(()) if standing.started == 0 && iteration.goal() != Goal::Top(0) => {
            note(format!("no results: {}", why_none(signals.guard(|| iteration.obstacle()))));
        }
        Ok(()) | Err(Failure::Interrupted) => {
            let resumes = outcome.is_err() && arguments.saving.checkpoint.is_some();
            let account = account(&iteration, standing, outcome.is_err(), began.elapsed());
            note(account + if resumes { "; the same command resumes" } else { "" });
        }
        Err(Failure::BadInput(_) | Failure::Run(_) | Failure::ClosedPipe | Failure::OutOfTime) => {}
    }
    signals.guard(|| drop(iteration));
    outcome
}

/// What became of the candidates, in a sentence.
fn account(iteration: &Iteration<'_>, standing: Standing, is_interrupted: bool, took: Duration) -> String {
    let [finished, running, dropped] =
        [standing.finished, standing.running(), standing.dropped].map(|it| HumanCount(it as u64));
    let mut parts = vec![format!("{}{finished} finished", if is_interrupted { "interrupted: " } else { "" })];
    let steps = HumanCount(standing.steps.saturating_sub(1));
    if iteration.goal() == Goal::Top(standing.finished as usize) && standing.running() > 0 {
        parts.push(format!("{running} were not waited for"));
    } else if standing.running() > 0 {
        parts.push(format!("{running} never finished within {steps} steps"));
    }
    if standing.dropped > 0 {
        parts.push(format!("{dropped} dropped by a fault in `until`"));
    }
    let processor = iteration.processor();
    format!("{}, in {took:.2?} on the {} ({processor})", parts.join(", "), processor.backend())
}

impl<'a> Reader<'a> {
    fn check_interrupt(&self) -> Result<(), Failure> {
        if self.signals.have_come() { Err(Failure::Interrupted) } else { Ok(()) }
    }

    fn read_all(&mut self, iteration: &mut Iteration<'a>) -> Result<(), Failure> {
        while let Some(wave) = self.signals.guard(|| iteration.next_wave())? {
            if self.first.is_none() && iteration.standing().finished > 0 {
                self.first = Some(Instant::now());
            }
            for warning in iteration.take_warnings() {
                self.sink.meter.suspended(|| warn(&warning));
            }
            self.read(iteration, &wave)?;
            self.sink.pause()?;
            self.sink.meter.show_standing(iteration.standing(), iteration.processor());
            self.check_interrupt()?;
        }
        Ok(())
    }

    fn read(&mut self, iteration: &mut Iteration<'a>, wave: &Wave) -> Result<(), Failure> {
        let needs_values = self.picture.as_mut().is_some_and(|picture| !picture.paint_steps(wave));
        // Making a result of each candidate is the slow part, and a picture of steps needs none.
        if !self.prints && !needs_values {
            self.taken += wave.len() as u128;
            return Ok(());
        }
        for place in 0..wave.len() {
            let Some(found) = iteration.found(wave, place)? else { break };
            if let Some(picture) = &mut self.picture {
                picture.paint_shown(&found);
            }
            if self.prints {
                self.sink.print(&found)?;
            }
            self.taken += 1;
            self.check_interrupt()?;
        }
        Ok(())
    }
}
