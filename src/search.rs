//! The `search` command.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use trommel::checkpoint::{Checkpoint, Output, leaders};
use trommel::text::{printable, scores, why_none};
use trommel::{Error, Found, Goal, Model, Search, Settings, Step, plot};

use crate::arguments::SearchArguments;
use crate::failure::{Failure, note, warn};
use crate::interrupt::Signals;
use crate::output::{Sheet, Sink, create};
use crate::summary::Summary;

/// The command under way.
struct Run<'a> {
    arguments: &'a SearchArguments,
    signals: &'a Signals,
    began: Instant,
    /// The scores of the results, if they are to be plotted.
    points: Option<Vec<[f64; 2]>>,
    /// The warnings so far, which other members may have too.
    warned: HashSet<String>,
}

pub fn run(arguments: &SearchArguments) -> Result<(), Failure> {
    let began = Instant::now();
    let (models, mut inputs) = load(arguments)?;
    if let Some(table) = &arguments.unused {
        return crate::unused::run(arguments, table, &models, &inputs);
    }
    inputs.extend_from_slice(&arguments.start_from);
    for model in &models {
        trommel::check(model, &arguments.settings())?;
        arguments.plot.iter().try_for_each(|_| plot::check(model))?;
    }
    let signals = Signals::watch()?;
    let mut run = Run {
        arguments,
        signals: &signals,
        began,
        warned: HashSet::new(),
        points: arguments.plot.as_ref().map(|_| Vec::new()),
    };
    let (mut search, earlier_output) = run.start(&models[0], 0)?;
    let summary_file = arguments.run.summary.as_deref().map(|path| create(path, &inputs)).transpose()?;
    let plot_file = arguments.plot.as_deref().map(|path| create(path, &inputs)).transpose()?;
    let sheet = Sheet { is_per_row: search.is_per_row(), ..Sheet::of(&models) };
    let mut sink = Sink::new(sheet, arguments.run.format(), arguments.run.output.as_deref(), &inputs, earlier_output)?;
    let mut summary = Summary::after(began.elapsed());
    let mut later = models.iter().enumerate().skip(1);
    let outcome = loop {
        let outcome = run.write_results(&mut search, &mut sink, later.len() == 0);
        if summary_file.is_some() {
            signals.guard(|| summary.add(&search));
        }
        let Some((place, model)) = later.next().filter(|_| outcome.is_ok()) else { break outcome };
        match run.start(model, place) {
            Ok((next, _)) => search = next,
            Err(failure) => break sink.finish().map_err(Failure::from).and(Err(failure)),
        }
    };
    drop(sink);
    search.hint().iter().for_each(|hint| note(format!("hint: {hint}")));
    if let Some(mut file) = summary_file {
        writeln!(file, "{}", summary.json(outcome.is_ok(), search.processor(), began.elapsed()))?;
    }
    if let Some((mut file, points)) = plot_file.zip(run.points) {
        file.write_all(plot::front(&models[0], &points)?.as_bytes())?;
    }
    if outcome.is_ok() && arguments.run.is_automatic() {
        let processor = search.processor();
        note(format!("searched in {:.2?} on the {} ({processor})", began.elapsed(), processor.backend()));
    }
    // Closing a GPU waits for its work.
    signals.guard(|| drop(search));
    outcome
}

/// The model, or that of each member, and the files that were read.
fn load(arguments: &SearchArguments) -> Result<(Vec<Model>, Vec<PathBuf>), Failure> {
    let Some(path) = &arguments.members else {
        let model = arguments.model.load()?;
        let files = model.files().to_vec();
        return Ok((vec![model], files));
    };
    let members = arguments.model.load_members(path)?;
    Ok((members.models().to_vec(), members.files()))
}

impl Run<'_> {
    /// Starts on the model at a place, and gives what an earlier run has written.
    fn start<'m>(&self, model: &'m Model, place: usize) -> Result<(Search<'m>, Option<Output>), Failure> {
        let Run { arguments, signals, .. } = *self;
        let mut settings = arguments.long.limited(arguments.settings().interrupt(signals.flag()), self.began);
        for path in &arguments.start_from {
            settings = settings.start_from(leaders(path, model)?);
        }
        let Some(path) = &arguments.long.saving.checkpoint else {
            return Ok((signals.guard(|| Search::new(model, &settings))?, None));
        };
        let path = if model.member().is_some() { &path.with_added_extension((place + 1).to_string()) } else { path };
        let mut checkpoint = self.open_checkpoint(path, model, &settings)?;
        let earlier_output = checkpoint.take_output(arguments.run.format())?;
        Ok((signals.guard(|| Search::with_checkpoint(model, &settings, checkpoint))?, earlier_output))
    }

    fn open_checkpoint(&self, path: &Path, model: &Model, settings: &Settings) -> Result<Checkpoint, Failure> {
        let arguments = self.arguments;
        arguments.run.check_checkpoint(path, &arguments.plot)?;
        if arguments.streams(model) && model.member().is_some() {
            return Err(Failure::checkpoint(
                path,
                "all results of several members cannot resume; give each its own run",
            ));
        }
        if arguments.streams(model) && arguments.run.output.is_none() {
            return Err(Failure::checkpoint(path, "a search for all results must write them to a file, with -o"));
        }
        Ok(Checkpoint::open(path, model, settings)?.every(arguments.long.saving.checkpoint_every))
    }

    fn print(&mut self, found: &Found<'_>, search: &mut Search<'_>, sink: &mut Sink<'_>) -> Result<(), Failure> {
        sink.print(found)?;
        match &mut self.points {
            Some(points) => points.push(plot::point(found)),
            None => sink.print_unread(search)?,
        }
        Ok(())
    }

    /// Runs a search to its end. The output ends with the last, or with one that does not complete.
    fn write_results(&mut self, search: &mut Search<'_>, sink: &mut Sink<'_>, is_last: bool) -> Result<(), Failure> {
        let mut is_stopped = false;
        loop {
            if !search.has_unread() && !is_stopped {
                self.between_steps(search, sink)?;
            }
            match self.signals.guard(|| search.step()) {
                Ok(Step::Found(found)) => self.print(&found, search, sink)?,
                Ok(Step::Worked) => {
                    sink.pause()?;
                    self.signals.guard(|| sink.meter.show(search));
                }
                Ok(Step::Finished) => break,
                Err(Error::Interrupted) => {
                    self.save(search, sink)?;
                    search.stop();
                    is_stopped = true;
                }
                Err(error) => {
                    sink.finish()?;
                    return Err(error.into());
                }
            }
        }
        let is_partial = is_stopped || search.is_out_of_time();
        if search.goal() == Goal::Count {
            sink.count_for(search.model(), search.progress().results)?;
        } else if is_last || is_partial {
            sink.finish()?;
        }
        if is_partial {
            return Err(self.report_partial(search, sink)?);
        }
        self.save(search, sink)?;
        if search.progress().results == 0 && search.goal() != Goal::Top(0) {
            let why = why_none(self.signals.guard(|| search.obstacle()));
            sink.meter.suspended(|| note(format!("no results{}: {why}", for_member(search))));
        }
        Ok(())
    }

    /// Says how far a search has come, and gives the way in which the command ends.
    fn report_partial(&self, search: &Search<'_>, sink: &mut Sink<'_>) -> Result<Failure, Failure> {
        let progress = search.progress();
        let is_out_of_time = search.is_out_of_time() && !self.signals.have_come();
        let share = 100.0 * progress.covered as f64 / progress.candidates.max(1) as f64;
        let cause = if is_out_of_time { "out of time" } else { "interrupted" };
        let scores = self.signals.guard(|| scores(search)).map(|scores| format!("; {scores}")).unwrap_or_default();
        let remark =
            format!("partial: {cause} with {share:.1}% of the candidates searched{}{scores}", for_member(search));
        sink.remark(&remark)?;
        let resumes = if self.arguments.long.saving.checkpoint.is_some() { "; the same command resumes" } else { "" };
        sink.meter.suspended(|| note(remark + resumes));
        Ok(if is_out_of_time { Failure::OutOfTime } else { Failure::Interrupted })
    }

    fn between_steps(&mut self, search: &mut Search<'_>, sink: &mut Sink<'_>) -> Result<(), Failure> {
        for warning in self.signals.guard(|| search.take_warnings()) {
            if self.warned.insert(warning.clone()) {
                sink.meter.suspended(|| warn(&warning));
            }
        }
        if search.checkpoint_is_due() { self.save(search, sink) } else { Ok(()) }
    }

    fn save(&self, search: &mut Search<'_>, sink: &mut Sink<'_>) -> Result<(), Failure> {
        let writes_on = self.arguments.long.saving.checkpoint.is_some() && search.goal() == Goal::All;
        Ok(search.save_with_output(if writes_on { sink.secure()? } else { None })?)
    }
}

fn for_member(search: &Search<'_>) -> String {
    search.model().member().map(|name| format!(" for {}", printable(name))).unwrap_or_default()
}
