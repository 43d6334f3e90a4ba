//! Runs. Each has a line to the page, whose first message is the order, and ends when that closes.

mod iterate;
mod pixels;
mod search;
mod team;

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use trommel::{Processor, Settings};
use trommel_clock::Instant;

use crate::notice::Notice;
use crate::{Bench, Setup, documents};

/// Often enough to look live, and seldom enough for the table to be read.
const BETWEEN_REPORTS: Duration = Duration::from_millis(200);
/// A run works at least so many times as long as its reports take.
const WORK_TO_REPORT: u32 = 20;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    Search(search::Order),
    Team(team::Order),
    Iterate(iterate::Order),
    Graph(documents::Order),
}

/// Why a job ends early.
pub(crate) enum Halt {
    Closed,
    Failed(Notice),
}

impl<T: Into<Notice>> From<T> for Halt {
    fn from(cause: T) -> Halt {
        Halt::Failed(cause.into())
    }
}

/// When a run next tells the page how it stands.
struct Schedule(Instant);

impl Schedule {
    fn new() -> Schedule {
        Schedule(Instant::now() + BETWEEN_REPORTS)
    }

    fn report_if_due(&mut self, report: impl FnOnce() -> Result<(), Halt>) -> Result<(), Halt> {
        let began = Instant::now();
        if began >= self.0 {
            report()?;
            self.0 = Instant::now() + BETWEEN_REPORTS.max(began.elapsed() * WORK_TO_REPORT);
        }
        Ok(())
    }
}

/// What a job tells the page.
pub enum Message {
    /// News, as JSON.
    Text(String),
    /// Pixels.
    Bytes(Vec<u8>),
}

/// What joins a job to the page.
pub trait Line {
    /// Says whether the page is still there.
    fn send(&self, message: Message) -> bool;

    /// The page's next message, unless it has gone.
    fn receive(&self) -> Option<Vec<u8>>;

    /// It is set once the page says "stop" or goes away. The engine heeds it even inside a model's loops.
    fn stop_flag(&self) -> &Arc<AtomicBool>;

    /// What a job awaits between two steps, so that whatever shares its thread has a turn.
    fn pause(&self) -> Pin<Box<dyn Future<Output = ()> + '_>>;
}

/// A job's end of its line.
pub(crate) struct Link<'a>(&'a dyn Line);

impl Link<'_> {
    pub fn send(&self, message: Message) -> Result<(), Halt> {
        self.0.send(message).then_some(()).ok_or(Halt::Closed)
    }

    pub fn say(&self, news: Value) -> Result<(), Halt> {
        self.send(Message::Text(news.to_string()))
    }

    pub fn receive(&self) -> Result<Vec<u8>, Halt> {
        self.0.receive().ok_or(Halt::Closed)
    }

    pub fn hear<T: serde::de::DeserializeOwned>(&self) -> Result<T, Halt> {
        Ok(serde_json::from_slice(&self.receive()?).map_err(Notice::new)?)
    }

    pub fn stop_flag(&self) -> Arc<AtomicBool> {
        self.0.stop_flag().clone()
    }

    fn is_told_to_stop(&self) -> bool {
        self.0.stop_flag().load(Ordering::Relaxed)
    }

    async fn pause(&self) {
        self.0.pause().await;
    }

    /// What every run has, with a time limit in seconds.
    fn settings(&self, bench: &Bench, time_limit: Option<f64>) -> Result<Settings, Notice> {
        let Setup { backend, tuning, .. } = &bench.setup;
        let settings = Settings::default().backend(backend.clone()).tuning(*tuning).interrupt(self.stop_flag());
        let Some(seconds) = time_limit else { return Ok(settings) };
        let limit = Duration::try_from_secs_f64(seconds).map_err(|_| Notice::new("a time limit cannot be negative"))?;
        Ok(settings.time_limit(limit))
    }
}

/// The engine's warnings about a run.
fn cautions(warnings: Vec<String>) -> Vec<Notice> {
    warnings.iter().map(|warning| Notice::warning(warning)).collect()
}

/// What does the work, as the status line names it.
fn device(processor: &Processor) -> String {
    format!("{} ({processor})", processor.backend())
}

async fn run(bench: &Bench, link: &Link<'_>) -> Result<(), Halt> {
    match link.hear()? {
        Order::Search(order) => search::run(bench, link, &order).await,
        Order::Team(order) => team::run(bench, link, &order).await,
        Order::Iterate(order) => iterate::run(bench, link, &order).await,
        Order::Graph(order) => documents::run(bench, link, &order),
    }
}

impl Bench {
    /// Runs the job that the first message on a line orders.
    pub async fn run(&self, line: &dyn Line) {
        let link = Link(line);
        if let Err(Halt::Failed(error)) = run(self, &link).await {
            link.say(json!({"error": error})).ok();
        }
    }
}
