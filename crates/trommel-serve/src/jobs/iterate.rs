//! An iteration, as a picture if the model is a grid, and else as a table of the first to finish.

use std::time::{Duration, Instant};

use axum::extract::ws::Message;
use serde::Deserialize;
use serde_json::{Value, json};
use trommel::text::why_none;
use trommel::{Columns, Goal, ItemType, Iteration, Model, Precision, Settings};

use super::{Halt, Link, device};
use crate::notice::Notice;
use crate::source::Source;
use crate::{Bench, rows};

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
}

/// The pixels that have not been sent: for each its step, its number, and the value that colours it as a single.
/// They go in whole waves, since a part of one would show as a stripe.
struct Pixels {
    bytes: Vec<u8>,
    shown: Option<(usize, ItemType)>,
}

impl Pixels {
    fn new(model: &Model, color: Option<&str>) -> Pixels {
        let shown = model.shows().iter().find(|field| Some(field.name()) == color && model.is_number(field));
        let place = shown.map(|field| field.places().start);
        Pixels { bytes: Vec::new(), shown: place.map(|place| (place, model.item_types()[place])) }
    }

    fn push(&mut self, step: u64, number: u128, value: f32) {
        let words = [u32::try_from(step).unwrap_or(u32::MAX), number as u32, value.to_bits()];
        self.bytes.extend(words.map(u32::to_le_bytes).as_flattened());
    }

    fn push_shown(&mut self, columns: &Columns, (place, ty): (usize, ItemType)) {
        let column = &columns.items[place];
        for (at, &word) in column.words.iter().enumerate() {
            let value = match ty {
                _ if column.faults.binary_search(&at).is_ok() => f32::NAN,
                ItemType::Real => f64::from_bits(word) as f32,
                ItemType::U64 => word as f32,
                ItemType::Int | ItemType::Bool | ItemType::Text | ItemType::Row(_) => word.cast_signed() as f32,
            };
            self.push(columns.steps[at], columns.numbers[at], value);
        }
    }

    /// Takes the next wave, and says whether there was one.
    fn gather(&mut self, iteration: &mut Iteration<'_>) -> Result<bool, trommel::Error> {
        let Some(shown) = self.shown else {
            let Some(wave) = iteration.next_wave()? else { return Ok(false) };
            for (step, number) in wave.iter() {
                self.push(step, number, step as f32);
            }
            return Ok(true);
        };
        while let Some(columns) = iteration.next_columns()? {
            self.push_shown(&columns, shown);
            if !iteration.has_unread() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Takes the next wave as rows of a table, and says whether there was one.
fn gather_rows<'a>(
    model: &'a Model,
    iteration: &mut Iteration<'a>,
    rows: &mut Vec<Value>,
) -> Result<bool, trommel::Error> {
    let Some(wave) = iteration.next_wave()? else { return Ok(false) };
    for place in 0..wave.len() {
        rows.extend(iteration.found(&wave, place)?.map(|found| rows::row(model, &found)));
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

pub fn run(bench: &Bench, link: &Link, order: &Order) -> Result<(), Halt> {
    let began = Instant::now();
    let model = order.source.model(bench)?;
    let grid =
        model.grid().filter(|&[width, height]| width.max(height) <= LONGEST_SIDE && width * height <= MOST_PIXELS);
    let mut settings = Settings::default()
        .backend(bench.options.backend.clone())
        .goal(if grid.is_some() { Goal::All } else { Goal::Top(rows::admit(order.top)?) })
        .precision(if order.is_single { Precision::Single } else { Precision::Double });
    if let Some(max_steps) = order.max_steps {
        settings = settings.max_steps(max_steps);
    }
    let mut iteration = Iteration::new(&model, &settings)?;
    let mut warnings = order.source.warnings(&model);
    for warning in trommel::index_warnings(&model, &Settings::default())? {
        warnings.push(Notice::warning(&warning));
    }
    link.say(json!({"heading": rows::heading(&model), "grid": grid, "warnings": warnings}))?;
    let mut pixels = Pixels::new(&model, order.color.as_deref());
    let mut rows = Vec::new();
    let mut report_due = began;
    let is_partial = loop {
        let outcome =
            if grid.is_some() { pixels.gather(&mut iteration) } else { gather_rows(&model, &mut iteration, &mut rows) };
        let goes_on = outcome == Ok(true);
        let is_stopped = link.is_told_to_stop()?;
        // What has been gathered is sent even before an error.
        if !goes_on || is_stopped || Instant::now() >= report_due {
            if !pixels.bytes.is_empty() {
                link.send(Message::binary(std::mem::take(&mut pixels.bytes)))?;
            }
            link.say(json!({"standing": standing(&iteration, began), "moreRows": std::mem::take(&mut rows)}))?;
            report_due = Instant::now() + BETWEEN_REPORTS;
        }
        if !outcome? || is_stopped {
            break goes_on;
        }
    };
    let obstacle = (iteration.standing().started == 0 && !is_partial).then(|| why_none(iteration.obstacle()));
    link.say(json!({"end": {"isPartial": is_partial, "obstacle": obstacle}}))
}
