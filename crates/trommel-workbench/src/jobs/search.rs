//! A search, with its best results as they change.

use serde::Deserialize;
use serde_json::{Value, json};
use trommel::sheet::Sheet;
use trommel::text::{scores, why_none};
use trommel::{Error, Found, Goal, Search, Settings, Step};
use trommel_clock::Instant;

use super::{Halt, Link, Schedule, cautions, device};
use crate::Bench;
use crate::notice::Notice;
use crate::rows::{self, Rows};
use crate::source::Source;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Question {
    #[default]
    Top,
    All,
    Count,
    Pareto,
    PerRow,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    source: Source,
    top: usize,
    #[serde(default)]
    question: Question,
    /// The table of whose rows the best results are wanted, and how near to the best of all, in percent.
    table: Option<String>,
    within: Option<f64>,
    time_limit: Option<f64>,
    /// The run that the page has shown until now.
    replaces: Option<u64>,
}

impl Order {
    fn ask(&self, settings: Settings) -> Result<Settings, Notice> {
        Ok(match self.question {
            Question::Top => settings.goal(Goal::Top(rows::admit(self.top)?)),
            Question::All => settings.goal(Goal::All),
            Question::Count => settings.goal(Goal::Count),
            Question::Pareto => settings.pareto(),
            Question::PerRow => {
                let table = self.table.as_deref().ok_or_else(|| Notice::new("the model picks from no table"))?;
                self.within.into_iter().fold(settings.per_row(table), Settings::within)
            }
        })
    }
}

fn progress(search: &Search<'_>, began: Instant) -> Value {
    let progress = search.progress();
    json!({
        "candidates": progress.candidates as f64,
        "covered": progress.covered as f64,
        "results": progress.results.to_string(),
        "scores": scores(search),
        "seconds": began.elapsed().as_secs_f64(),
        "device": device(search.processor()),
    })
}

/// What a search has found, and what the page has been told of it.
struct Findings<'a> {
    rows: Rows<'a>,
    found: Vec<Found<'a>>,
    /// The numbers of the rows that the page has, which are sent again only if they change.
    reported: Vec<u128>,
    is_stopped: bool,
    /// Whether there are more than the page can show.
    is_cut: bool,
}

impl<'a> Findings<'a> {
    fn report(&mut self, search: &mut Search<'a>, link: &Link<'_>, began: Instant) -> Result<(), Halt> {
        let leaders = match search.leaders() {
            Err(Error::Interrupted) => return Ok(()),
            leaders => leaders?,
        };
        let so_far: Vec<_> = self.found.iter().cloned().chain(leaders).take(rows::MOST).collect();
        let numbers: Vec<_> = so_far.iter().map(Found::number).collect();
        let rows = (numbers != self.reported).then(|| self.rows.all(&so_far));
        self.reported = numbers;
        link.say(
            json!({"progress": progress(search, began), "rows": rows, "cautions": cautions(search.take_warnings())}),
        )
    }

    async fn gather(&mut self, search: &mut Search<'a>, link: &Link<'_>, began: Instant) -> Result<(), Halt> {
        let mut schedule = Schedule::new();
        loop {
            match search.step() {
                Ok(Step::Found(_)) if self.found.len() == rows::MOST => {
                    self.is_cut = true;
                    return Ok(());
                }
                Ok(Step::Found(result)) => self.found.push(result),
                Ok(Step::Finished) => return Ok(()),
                Ok(Step::Worked) if self.is_stopped || search.is_out_of_time() || search.has_unread() => {}
                Ok(Step::Worked) => {
                    schedule.report_if_due(|| self.report(search, link, began))?;
                    link.pause().await;
                }
                Err(Error::Interrupted) => {
                    self.is_stopped = true;
                    search.stop();
                }
                Err(error) => return Err(error.into()),
            }
        }
    }
}

pub async fn run(bench: &Bench, link: &Link<'_>, order: &Order) -> Result<(), Halt> {
    let began = Instant::now();
    let models = [order.source.model(bench)?];
    let mut search = Search::new(&models[0], &order.ask(link.settings(bench, order.time_limit)?)?)?;
    let rows = Rows::new(Sheet { is_per_row: search.is_per_row(), ..Sheet::of(&models) });
    let (run, warnings) = (bench.runs.keep(&models, order.replaces), order.source.warnings(&models[0]));
    link.say(json!({"heading": rows.heading(), "run": run, "warnings": warnings}))?;
    let mut findings = Findings { rows, found: Vec::new(), reported: Vec::new(), is_stopped: false, is_cut: false };
    let outcome = findings.gather(&mut search, link, began).await;
    let (rows, progress) = (findings.rows.all(&findings.found), progress(&search, began));
    let mut news = json!({"progress": progress, "rows": rows, "cautions": cautions(search.take_warnings())});
    if outcome.is_ok() {
        let is_partial = findings.is_stopped || search.is_out_of_time();
        let obstacle = (search.progress().results == 0 && !is_partial).then(|| why_none(search.obstacle()));
        let is_late = search.is_out_of_time();
        news["end"] =
            json!({"isPartial": is_partial, "isOutOfTime": is_late, "isCut": findings.is_cut, "obstacle": obstacle});
    }
    link.say(news).and(outcome)
}
