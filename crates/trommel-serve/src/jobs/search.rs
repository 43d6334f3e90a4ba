//! A search, with its best results as they change.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use trommel::text::why_none;
use trommel::{Found, Goal, Search, Settings, Step};

use super::{Halt, Link, device};
use crate::notice::Notice;
use crate::source::Source;
use crate::{Bench, rows};

/// Often enough to look live, and seldom enough for the table to be read.
const BETWEEN_REPORTS: Duration = Duration::from_millis(200);
/// A search works at least so many times as long as its reports take.
const WORK_TO_REPORT: u32 = 20;

#[derive(Deserialize)]
pub struct Order {
    source: Source,
    top: usize,
}

fn progress(search: &Search<'_>, began: Instant) -> Value {
    let progress = search.progress();
    json!({
        "candidates": progress.candidates as f64,
        "covered": progress.covered as f64,
        "seconds": began.elapsed().as_secs_f64(),
        "device": device(search.processor()),
    })
}

fn warnings(search: &mut Search<'_>) -> Vec<Notice> {
    search.take_warnings().iter().map(|warning| Notice::warning(warning)).collect()
}

pub fn run(bench: &Bench, link: &Link, order: &Order) -> Result<(), Halt> {
    let began = Instant::now();
    let model = order.source.model(bench)?;
    let settings = Settings::default().backend(bench.options.backend.clone()).goal(Goal::Top(rows::admit(order.top)?));
    let mut search = Search::new(&model, &settings)?;
    link.say(json!({"heading": rows::heading(&model), "warnings": order.source.warnings(&model)}))?;
    let table = |found: &[Found<'_>]| found.iter().map(|found| rows::row(&model, found)).collect::<Value>();
    let mut found = Vec::new();
    // The numbers of the rows that the page has, which are sent again only if they change.
    let mut reported = Vec::new();
    let mut is_partial = false;
    let mut report_due = began + BETWEEN_REPORTS;
    loop {
        match search.step() {
            Ok(Step::Found(result)) => found.push(result),
            Ok(Step::Finished) => break,
            Err(error) => return link.say(json!({"rows": table(&found)})).and(Err(error.into())),
            Ok(Step::Worked) if is_partial || search.has_unread() => {}
            Ok(Step::Worked) if link.is_told_to_stop()? && search.progress().covered < search.progress().candidates => {
                is_partial = true;
                search.stop();
            }
            Ok(Step::Worked) if Instant::now() < report_due => {}
            Ok(Step::Worked) => {
                let reporting = Instant::now();
                let so_far = [&found[..], &search.leaders()?].concat();
                let numbers: Vec<_> = so_far.iter().map(Found::number).collect();
                let rows = (numbers != reported).then(|| table(&so_far));
                let warnings = warnings(&mut search);
                link.say(json!({"progress": progress(&search, began), "rows": rows, "warnings": warnings}))?;
                reported = numbers;
                report_due = Instant::now() + BETWEEN_REPORTS.max(reporting.elapsed() * WORK_TO_REPORT);
            }
        }
    }
    let progress = progress(&search, began);
    let obstacle = (found.is_empty() && !is_partial).then(|| why_none(search.obstacle()));
    let end = json!({"isPartial": is_partial, "obstacle": obstacle});
    link.say(json!({"progress": progress, "rows": table(&found), "warnings": warnings(&mut search), "end": end}))
}
