//! The `search` command.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use trommel::checkpoint::{Checkpoint, leaders};
use trommel::text::{scores, why_none};
use trommel::{Error, Goal, Model, Search, Settings, Step};

use crate::arguments::SearchArguments;
use crate::failure::{Failure, note, warn};
use crate::interrupt::Signals;
use crate::output::{Sink, create, json_value};

/// A search under way.
struct Run<'a> {
    search: Search<'a>,
    signals: &'a Signals,
    has_checkpoint: bool,
}

pub fn run(arguments: &SearchArguments) -> Result<(), Failure> {
    let began = Instant::now();
    let model = arguments.model.load()?;
    let signals = Signals::watch()?;
    let mut settings = arguments.settings().interrupt(signals.flag());
    for path in &arguments.start_from {
        settings = settings.start_from(leaders(path, &model)?);
    }
    if let Some(limit) = arguments.time_limit {
        settings = settings.time_limit(limit.saturating_sub(began.elapsed()));
    }
    let mut earlier_output = None;
    let search = match &arguments.checkpoint {
        Some(path) => {
            let mut checkpoint = open_checkpoint(path, arguments, &model, &settings)?;
            earlier_output = checkpoint.take_output(arguments.run.format())?;
            signals.guard(|| Search::with_checkpoint(&model, &settings, checkpoint))?
        }
        None => signals.guard(|| Search::new(&model, &settings))?,
    };
    let inputs = [model.files(), &arguments.start_from].concat();
    let summary = arguments.run.summary.as_deref().map(|path| create(path, &inputs)).transpose()?;
    let sink = Sink::new(&model, arguments.run.format(), arguments.run.output.as_deref(), &inputs, earlier_output)?;
    let startup = began.elapsed();
    let mut run = Run { search, signals: &signals, has_checkpoint: arguments.checkpoint.is_some() };
    let outcome = run.write_results(sink);
    if let Some(file) = summary {
        run.write_summary(file, outcome.is_ok(), startup, began.elapsed() - startup)?;
    }
    let search = run.search;
    if outcome.is_ok() && search.progress().results == 0 && search.goal() != Goal::Top(0) {
        note(format!("no results: {}", why_none(signals.guard(|| search.obstacle()))));
    }
    if outcome.is_ok() && arguments.run.is_automatic() {
        let processor = search.processor();
        note(format!("searched in {:.2?} on the {} ({processor})", began.elapsed(), processor.backend()));
    }
    // Closing a GPU waits for its work.
    signals.guard(|| drop(search));
    outcome
}

fn open_checkpoint(
    path: &Path,
    arguments: &SearchArguments,
    model: &Model,
    settings: &Settings,
) -> Result<Checkpoint, Failure> {
    let refuse =
        |cause: &str| Failure::BadInput(format!("error: cannot use the checkpoint {}: {cause}", path.display()));
    let own_files = [path.to_owned(), path.with_added_extension("numbers")].map(|own| std::path::absolute(own).ok());
    let mut outputs = [&arguments.run.output, &arguments.run.summary].into_iter().flatten();
    if outputs.any(|output| own_files.contains(&std::path::absolute(output).ok())) {
        return Err(refuse("it is also an output"));
    }
    if arguments.goal(model) == Goal::All && arguments.run.output.is_none() {
        return Err(refuse("a search for all results must write them to a file, with -o"));
    }
    Ok(Checkpoint::open(path, model, settings)?.every(arguments.checkpoint_every))
}

impl Run<'_> {
    fn write_results(&mut self, mut sink: Sink<'_>) -> Result<(), Failure> {
        let mut is_stopped = false;
        loop {
            if !self.search.has_unread() && !is_stopped {
                self.between_steps(&mut sink)?;
            }
            match self.signals.guard(|| self.search.step()) {
                Ok(Step::Found(found)) => {
                    sink.print(&found)?;
                    sink.print_unread(&mut self.search)?;
                }
                Ok(Step::Worked) => {
                    sink.pause()?;
                    self.signals.guard(|| sink.meter.show(&self.search));
                }
                Ok(Step::Finished) => break,
                Err(Error::Interrupted) => {
                    self.save(&mut sink)?;
                    self.search.stop();
                    is_stopped = true;
                }
                Err(error) => {
                    sink.finish()?;
                    return Err(error.into());
                }
            }
        }
        let progress = self.search.progress();
        if self.search.goal() == Goal::Count { sink.count(progress.results) } else { sink.finish() }?;
        let is_out_of_time = self.search.is_out_of_time() && !self.signals.have_come();
        if !is_stopped && !self.search.is_out_of_time() {
            return self.save(&mut sink);
        }
        let share = 100.0 * progress.covered as f64 / progress.candidates.max(1) as f64;
        let cause = if is_out_of_time { "out of time" } else { "interrupted" };
        let scores =
            self.signals.guard(|| scores(&self.search)).map(|scores| format!("; {scores}")).unwrap_or_default();
        let remark = format!("partial: {cause} with {share:.1}% of the candidates searched{scores}");
        sink.remark(&remark)?;
        drop(sink);
        note(if self.has_checkpoint { format!("{remark}; the same command resumes") } else { remark });
        Err(if is_out_of_time { Failure::OutOfTime } else { Failure::Interrupted })
    }

    fn between_steps(&mut self, sink: &mut Sink<'_>) -> Result<(), Failure> {
        for warning in self.signals.guard(|| self.search.take_warnings()) {
            sink.meter.suspended(|| warn(&warning));
        }
        if self.search.checkpoint_is_due() { self.save(sink) } else { Ok(()) }
    }

    fn save(&mut self, sink: &mut Sink<'_>) -> Result<(), Failure> {
        let output = if self.has_checkpoint && self.search.goal() == Goal::All { sink.secure()? } else { None };
        Ok(self.search.save_with_output(output)?)
    }

    fn write_summary(
        &self,
        mut file: File,
        is_complete: bool,
        startup: Duration,
        searched: Duration,
    ) -> Result<(), Failure> {
        let progress = self.search.progress();
        let summary = serde_json::json!({
            "complete": is_complete,
            "candidates": progress.candidates.to_string(),
            "covered": progress.covered.to_string(),
            "evaluated": progress.evaluated.to_string(),
            "skipped": (progress.covered - progress.evaluated).to_string(),
            "faulted": self.signals.guard(|| self.search.faulted()).map(|count| count.to_string()),
            "results": progress.results.to_string(),
            "bound": self.signals.guard(|| self.search.bound()).map(json_value),
            "backend": self.search.processor().backend(),
            "device": self.search.processor().to_string(),
            "seconds": {"startup": startup.as_secs_f64(), "search": searched.as_secs_f64()},
        });
        Ok(writeln!(file, "{summary}")?)
    }
}
