//! The `search` command.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use trommel::{Goal, Model, Search, Step};

use crate::arguments::SearchArguments;
use crate::failure::{Failure, note};
use crate::meter::Meter;
use crate::output;

/// Output is written when this many bytes are ready, and whenever the search goes back to work.
const BLOCK: usize = 1 << 16;

pub fn run(arguments: &SearchArguments) -> Result<(), Failure> {
    let began = Instant::now();
    let model = arguments.model.load()?;
    let mut search = Search::new(&model, &arguments.settings())?;
    let summary = arguments.summary.as_deref().map(|path| create(path, &model)).transpose()?;
    let mut sink: Box<dyn Write> = match &arguments.output {
        Some(path) => Box::new(create(path, &model)?),
        None => Box::new(io::stdout().lock()),
    };
    let startup = began.elapsed();
    let outcome = write_results(&mut search, &model, arguments, &mut sink);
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
    if outcome.is_ok() && arguments.is_automatic() {
        let processor = search.processor();
        note(format!("searched in {:.2?} on the {} ({processor})", began.elapsed(), processor.backend()));
    }
    outcome
}

/// Opens a file for output, unless the model was read from it.
fn create(path: &Path, model: &Model) -> Result<File, Failure> {
    let refuse =
        |cause: &dyn std::fmt::Display| Failure::BadInput(format!("error: cannot write {}: {cause}", path.display()));
    if path
        .canonicalize()
        .is_ok_and(|target| model.files().iter().any(|file| file.canonicalize().is_ok_and(|it| it == target)))
    {
        return Err(refuse(&"it is an input of this search"));
    }
    File::create(path).map_err(|cause| refuse(&cause))
}

fn write_results(
    search: &mut Search<'_>,
    model: &Model,
    arguments: &SearchArguments,
    sink: &mut dyn Write,
) -> Result<(), Failure> {
    let (meter, mut printer, mut text) = (Meter::new(), output::printer(arguments.format, model), Vec::new());
    let mut flush = |text: &mut Vec<u8>| {
        let written =
            if text.is_empty() { Ok(()) } else { meter.suspended(|| sink.write_all(text).and_then(|()| sink.flush())) };
        text.clear();
        written
    };
    loop {
        let step = search.step();
        if let Ok(Step::Found(found)) = &step {
            printer.print(found, &mut text);
            if text.len() >= BLOCK {
                flush(&mut text)?;
            }
            continue;
        }
        match step {
            Ok(Step::Finished) if search.goal() == Goal::Count => writeln!(text, "{}", search.progress().results)?,
            Ok(Step::Finished) => printer.finish(&mut text),
            Err(_) => printer.finish(&mut text),
            _ => printer.pause(&mut text),
        }
        flush(&mut text)?;
        if let Step::Finished = step? {
            return Ok(());
        }
        meter.show(search.progress(), search.processor());
    }
}
