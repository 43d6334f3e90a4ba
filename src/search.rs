//! The `search` command.

use std::io::Write;
use std::time::Instant;

use trommel::text::why_none;
use trommel::{Error, Goal, Search, Step};

use crate::arguments::SearchArguments;
use crate::failure::{Failure, note, warn};
use crate::interrupt::Signals;
use crate::keeper::Keeper;
use crate::output::{Sink, create};

pub fn run(arguments: &SearchArguments) -> Result<(), Failure> {
    let began = Instant::now();
    let model = arguments.model.load()?;
    let (keeper, earlier) =
        arguments.checkpoint.as_deref().map(|path| Keeper::open(path, arguments, &model)).transpose()?.unzip();
    let earlier = earlier.unwrap_or_default();
    let signals = Signals::watch()?;
    let settings = arguments.settings(&model).interrupt(signals.flag());
    let mut search = signals.guard(|| Search::resume(&model, &settings, earlier.snapshot))?;
    let summary = arguments.run.summary.as_deref().map(|path| create(path, model.files())).transpose()?;
    let (format, output) = (arguments.run.format.unwrap_or_default(), arguments.run.output.as_deref());
    let sink = Sink::new(&model, format, output, model.files(), earlier.output)?;
    let startup = began.elapsed();
    let outcome = write_results(&mut search, sink, keeper, &signals);
    let searched = began.elapsed() - startup;
    let progress = search.progress();
    if let Some(mut file) = summary {
        let summary = serde_json::json!({
            "complete": outcome.is_ok(),
            "candidates": progress.candidates.to_string(),
            "covered": progress.covered.to_string(),
            "evaluated": progress.evaluated.to_string(),
            "skipped": (progress.covered - progress.evaluated).to_string(),
            "faulted": signals.guard(|| search.faulted()).map(|count| count.to_string()),
            "results": progress.results.to_string(),
            "backend": search.processor().backend(),
            "device": search.processor().to_string(),
            "seconds": {"startup": startup.as_secs_f64(), "search": searched.as_secs_f64()},
        });
        writeln!(file, "{summary}")?;
    }
    if outcome.is_ok() && progress.results == 0 && search.goal() != Goal::Top(0) {
        note(format!("no results: {}", why_none(signals.guard(|| search.obstacle()))));
    }
    if outcome.is_ok() && arguments.run.is_automatic() {
        let processor = search.processor();
        note(format!("searched in {:.2?} on the {} ({processor})", began.elapsed(), processor.backend()));
    }
    signals.guard(|| drop(search));
    outcome
}

fn write_results(
    search: &mut Search<'_>,
    mut sink: Sink<'_>,
    mut keeper: Option<Keeper<'_>>,
    signals: &Signals,
) -> Result<(), Failure> {
    let mut is_stopped = false;
    loop {
        if !search.has_unread() && !is_stopped {
            for warning in signals.guard(|| search.take_warnings()) {
                sink.meter.suspended(|| warn(&warning));
            }
            if let Some(keeper) = keeper.as_mut().filter(|keeper| keeper.is_due()) {
                keeper.save(search, &mut sink)?;
            }
        }
        match signals.guard(|| search.step()) {
            Ok(Step::Found(found)) => sink.print(&found)?,
            Ok(Step::Worked) => {
                sink.pause()?;
                sink.meter.show(search.progress(), search.processor());
            }
            Err(Error::Interrupted) => {
                if let Some(keeper) = &mut keeper {
                    keeper.save(search, &mut sink)?;
                }
                is_stopped = true;
                search.stop();
            }
            Ok(Step::Finished) => break,
            Err(error) => return sink.finish().map_err(Failure::from).and(Err(error.into())),
        }
    }
    let progress = search.progress();
    if search.goal() == Goal::Count { sink.count(progress.results) } else { sink.finish() }?;
    if !is_stopped {
        return keeper.map_or(Ok(()), |mut keeper| keeper.save(search, &mut sink));
    }
    let share = 100.0 * progress.covered as f64 / progress.candidates.max(1) as f64;
    let remark = format!("partial: interrupted with {share:.1}% of the candidates searched");
    sink.remark(&remark)?;
    drop(sink);
    note(if keeper.is_some() { format!("{remark}; the same command resumes") } else { remark });
    Err(Failure::Interrupted)
}
