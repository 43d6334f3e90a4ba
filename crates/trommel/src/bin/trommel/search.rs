//! The `search` command.

use std::io::Write;
use std::time::Instant;

use trommel::{Goal, Search, Step};

use crate::arguments::SearchArguments;
use crate::failure::{Failure, note};
use crate::output::{Sink, create};

pub fn run(arguments: &SearchArguments) -> Result<(), Failure> {
    let began = Instant::now();
    let model = arguments.model.load()?;
    let mut search = Search::new(&model, &arguments.settings())?;
    let summary = arguments.run.summary.as_deref().map(|path| create(path, model.files())).transpose()?;
    let sink = Sink::open(&model, &arguments.run)?;
    let startup = began.elapsed();
    let outcome = write_results(&mut search, sink);
    let progress = search.progress();
    if let Some(mut file) = summary {
        let summary = serde_json::json!({
            "complete": outcome.is_ok(),
            "candidates": progress.candidates.to_string(),
            "covered": progress.covered.to_string(),
            "evaluated": progress.evaluated.to_string(),
            "skipped": (progress.covered - progress.evaluated).to_string(),
            "results": progress.results.to_string(),
            "backend": search.processor().backend(),
            "device": search.processor().to_string(),
            "seconds": {"startup": startup.as_secs_f64(), "search": (began.elapsed() - startup).as_secs_f64()},
        });
        writeln!(file, "{summary}")?;
    }
    if outcome.is_ok() && progress.results == 0 && search.goal() != Goal::Top(0) {
        note(format!(
            "no results: {}",
            search.obstacle().map_or("there are no candidates".to_owned(), |it| it.to_string())
        ));
    }
    if outcome.is_ok() && arguments.run.is_automatic() {
        let processor = search.processor();
        note(format!("searched in {:.2?} on the {} ({processor})", began.elapsed(), processor.backend()));
    }
    outcome
}

fn write_results(search: &mut Search<'_>, mut sink: Sink<'_>) -> Result<(), Failure> {
    loop {
        match search.step() {
            Ok(Step::Found(found)) => sink.print(&found)?,
            Ok(Step::Worked) => {
                sink.pause()?;
                sink.meter.show(search.progress(), search.processor());
            }
            Ok(Step::Finished) if search.goal() == Goal::Count => return Ok(sink.count(search.progress().results)?),
            Ok(Step::Finished) => return Ok(sink.finish()?),
            Err(error) => {
                sink.finish()?;
                return Err(error.into());
            }
        }
    }
}
