//! A team, with the best so far as it changes.

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Value, json};
use trommel::sheet::Sheet;
use trommel::text::sums;
use trommel::{By, Error, Model, Team};
use trommel_clock::Instant;

use super::{Halt, Link, Schedule, cautions, device};
use crate::notice::Notice;
use crate::rows::Rows;
use crate::source::Source;
use crate::{Bench, members};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ByName {
    Share,
    Total,
    Priority,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    source: Source,
    members: members::Cells,
    by: ByName,
    time_limit: Option<f64>,
    replaces: Option<u64>,
}

fn news(team: &mut Team<'_>, rows: &Rows<'_>, began: Instant) -> Result<Value, Error> {
    let standing = json!({
        "sums": sums(team),
        "searches": team.searches(),
        "seconds": began.elapsed().as_secs_f64(),
        "device": team.processor().as_ref().map(device),
    });
    Ok(json!({"standing": standing, "rows": rows.all(&team.results()?), "cautions": cautions(team.take_warnings())}))
}

pub async fn run(bench: &Bench, link: &Link<'_>, order: &Order) -> Result<(), Halt> {
    let began = Instant::now();
    let members = members::compile(bench, &order.source, &order.members)?;
    let by = match order.by {
        ByName::Share => By::Share,
        ByName::Total => By::Total,
        ByName::Priority => By::Priority,
    };
    let mut team = Team::new(&members, by, &link.settings(bench, order.time_limit)?)?;
    let rows = Rows::new(Sheet { is_team: true, ..Sheet::of(members.models()) });
    let mut seen = IndexSet::new();
    let warnings = members.models().iter().flat_map(Model::warnings).filter(|warning| seen.insert(warning.message()));
    let warnings: Vec<_> = warnings.map(Notice::apart).collect();
    let run = bench.runs.keep(members.models(), order.replaces);
    link.say(json!({"heading": rows.heading(), "run": run, "warnings": warnings}))?;
    let mut schedule = Schedule::new();
    loop {
        match team.step() {
            Ok(true) => {
                schedule.report_if_due(|| link.say(news(&mut team, &rows, began)?))?;
                link.pause().await;
            }
            Ok(false) | Err(Error::Interrupted) => break,
            Err(error) => return link.say(json!({"cautions": cautions(team.take_warnings())})).and(Err(error.into())),
        }
    }
    let mut news = news(&mut team, &rows, began)?;
    news["end"] =
        json!({"isPartial": !team.is_complete(), "isOutOfTime": team.is_out_of_time(), "obstacle": team.why_none()});
    link.say(news)
}
