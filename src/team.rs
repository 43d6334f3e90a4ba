//! The `team` command.

use std::io::Write;
use std::time::Instant;

use trommel::text::sums;
use trommel::{Error, Team};

use crate::arguments::TeamArguments;
use crate::failure::{Failure, note, warn};
use crate::interrupt::Signals;
use crate::output::{Sheet, Sink, create};

pub fn run(arguments: &TeamArguments) -> Result<(), Failure> {
    let began = Instant::now();
    let mut members = arguments.model.load_members(&arguments.members)?;
    for table in &arguments.shared {
        members = members.sharing(table)?;
    }
    let signals = Signals::watch()?;
    let (settings, by, long) = (arguments.settings().interrupt(signals.flag()), arguments.by.into(), &arguments.long);
    let settings = long.limited(settings, began);
    let mut team = match &long.saving.checkpoint {
        Some(path) => {
            arguments.run.check_checkpoint(path, &None)?;
            signals.guard(|| Team::with_checkpoint(&members, by, &settings, path, long.saving.checkpoint_every))?
        }
        None => signals.guard(|| Team::new(&members, by, &settings))?,
    };
    let inputs = members.files();
    let summary = arguments.run.summary.as_deref().map(|path| create(path, &inputs)).transpose()?;
    let sheet = Sheet { is_team: true, ..Sheet::of(members.models()) };
    let mut sink = Sink::new(sheet, arguments.run.format(), arguments.run.output.as_deref(), &inputs, None)?;
    let startup = began.elapsed();
    loop {
        match signals.guard(|| team.step()) {
            Ok(true) => sink.meter.show_team(&team),
            Ok(false) | Err(Error::Interrupted) => break,
            Err(error) => return Err(error.into()),
        }
        team.take_warnings().iter().for_each(|warning| sink.meter.suspended(|| warn(warning)));
    }
    let results = signals.guard(|| team.results())?;
    results.iter().try_for_each(|found| sink.print(found))?;
    sink.finish()?;
    if let Some(mut file) = summary {
        let summary = serde_json::json!({
            "complete": team.is_complete(),
            "results": results.len().to_string(),
            "total": team.total(),
            "bound": team.bound(),
            "searches": team.searches().to_string(),
            "backend": team.processor().map(|processor| processor.backend()),
            "device": team.processor().map(|processor| processor.to_string()),
            "seconds": {"startup": startup.as_secs_f64(), "search": (began.elapsed() - startup).as_secs_f64()},
        });
        writeln!(file, "{summary}")?;
    }
    let outcome = conclude(&team, sink, arguments, began);
    // Closing a GPU waits for its work.
    signals.guard(|| drop(team));
    outcome
}

/// Says how it has ended.
fn conclude(team: &Team<'_>, mut sink: Sink<'_>, arguments: &TeamArguments, began: Instant) -> Result<(), Failure> {
    if team.is_complete() {
        drop(sink);
        if let Some(why) = team.why_none() {
            note(format!("no team: {why}"));
        } else if arguments.run.is_automatic() {
            note(format!("proved the best in {:.2?}, by {} searches", began.elapsed(), team.searches()));
        }
        return Ok(());
    }
    let cause = if team.is_out_of_time() { "out of time" } else { "interrupted" };
    let when = if team.total().is_some() { "before the team was proved the best" } else { "before a team was found" };
    let remark = format!("partial: {cause} {when}{}", sums(team).map(|sums| format!("; {sums}")).unwrap_or_default());
    sink.remark(&remark)?;
    drop(sink);
    note(if arguments.long.saving.checkpoint.is_some() {
        format!("{remark}; the same command resumes")
    } else {
        remark
    });
    Err(if team.is_out_of_time() { Failure::OutOfTime } else { Failure::Interrupted })
}
