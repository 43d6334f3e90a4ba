//! An iteration, as a picture if the model is a grid, and else as a table of the first to finish.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use trommel::sheet::Sheet;
use trommel::text::why_none;
use trommel::{Error, Goal, Iteration, Precision, Settings};
use trommel_clock::Instant;

use super::pixels::Pixels;
use super::{Halt, Link, Message, Schedule, cautions, device};
use crate::Bench;
use crate::rows::{self, Rows};
use crate::source::Source;

/// Often enough for the picture to fill in smoothly. More reports would only keep the page busy.
const BETWEEN_REPORTS: Duration = Duration::from_millis(30);
/// What the canvas of every browser can hold.
const MOST_PIXELS: u128 = 1 << 24;
const LONGEST_SIDE: u128 = 1 << 14;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    source: Source,
    top: usize,
    max_steps: Option<u64>,
    is_single: bool,
    /// The shown number that colours the picture, if not the step.
    color: Option<String>,
    /// Whether pixels bring their values in full.
    #[serde(default)]
    is_exact: bool,
    replaces: Option<u64>,
}

/// Takes the next wave as rows of a table, and says whether there was one.
fn gather_rows(iteration: &mut Iteration<'_>, table: &Rows<'_>, rows: &mut Vec<Value>) -> Result<bool, Error> {
    let Some(wave) = iteration.next_wave()? else { return Ok(false) };
    for place in 0..wave.len() {
        rows.extend(iteration.found(&wave, place)?.map(|found| table.row(&found)));
    }
    Ok(true)
}

fn standing(iteration: &Iteration<'_>, began: Instant) -> Value {
    let standing = iteration.standing();
    json!({
        "steps": standing.steps.saturating_sub(1),
        "running": standing.running() as f64,
        "finished": standing.finished as f64,
        "dropped": standing.dropped as f64,
        "seconds": began.elapsed().as_secs_f64(),
        "device": device(iteration.processor()),
    })
}

pub async fn run(bench: &Bench, link: &Link<'_>, order: &Order) -> Result<(), Halt> {
    let began = Instant::now();
    let models = [order.source.model(bench)?];
    let model = &models[0];
    let grid =
        model.grid().filter(|&[width, height]| width.max(height) <= LONGEST_SIDE && width * height <= MOST_PIXELS);
    let settings = link
        .settings(bench, None)?
        .goal(if grid.is_some() { Goal::All } else { Goal::Top(rows::admit(order.top)?) })
        .precision(if order.is_single { Precision::Single } else { Precision::Double });
    let mut iteration = Iteration::new(model, &order.max_steps.into_iter().fold(settings, Settings::max_steps))?;
    let table = Rows::new(Sheet::of(&models));
    let area = grid.map_or(0, |[width, height]| (width * height) as usize);
    let mut pixels = Pixels::new(model, area, order.color.as_deref(), order.is_exact);
    link.say(json!({
        "heading": table.heading(),
        "run": bench.runs.keep(&models, order.replaces),
        "grid": grid,
        "kind": pixels.kind(),
        "warnings": order.source.warnings(model),
        "cautions": cautions(trommel::index_warnings(model, &Settings::default().interrupt(link.stop_flag())).unwrap_or_default()),
    }))?;
    let mut rows = Vec::new();
    let (mut report_due, mut fitting) = (began, Schedule(began));
    let is_partial = loop {
        let outcome =
            if grid.is_some() { pixels.gather(&mut iteration) } else { gather_rows(&mut iteration, &table, &mut rows) };
        let is_stopped = outcome == Err(Error::Interrupted) || outcome == Ok(true) && link.is_told_to_stop();
        let is_last = is_stopped || outcome != Ok(true);
        // What has been gathered is sent even before an error.
        if is_last || Instant::now() >= report_due {
            let fit = || link.say(json!({"knots": pixels.knots()}));
            if is_last {
                fit()?;
            } else if !pixels.bytes.is_empty() {
                fitting.report_if_due(fit)?;
            }
            if !pixels.bytes.is_empty() {
                link.send(Message::Bytes(std::mem::take(&mut pixels.bytes)))?;
            }
            link.say(json!({
                "standing": standing(&iteration, began),
                "moreRows": std::mem::take(&mut rows),
                "cautions": cautions(iteration.take_warnings()),
            }))?;
            report_due = Instant::now() + BETWEEN_REPORTS;
        }
        if is_stopped || !outcome? {
            break is_stopped;
        }
        link.pause().await;
    };
    let obstacle = (iteration.standing().started == 0 && !is_partial).then(|| why_none(iteration.obstacle()));
    link.say(json!({"end": {"isPartial": is_partial, "obstacle": obstacle}}))
}
