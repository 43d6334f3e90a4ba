//! The progress bar. It draws only on a terminal.

use std::time::{Duration, Instant};

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};
use trommel::text::{scores, sums};
use trommel::{Processor, Search, Standing, Team};

/// The positions of the bar: more than any terminal has columns.
const POSITIONS: u64 = 10_000;
/// A longer forecast, past tens of thousands of years, is not put in figures.
const LONGEST_FORECAST: Duration = Duration::from_secs(1 << 40);
/// A shorter search shows no bar.
const QUIET_START: Duration = Duration::from_millis(300);
/// A search works at least so many times as long as finding its bound takes.
const WORK_TO_SHOWING: u32 = 50;

pub struct Meter {
    bar: ProgressBar,
    began: Instant,
    /// When a search may be asked for its bound again.
    due: Instant,
    first_gap: Option<f64>,
}

impl Meter {
    pub fn new() -> Meter {
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {msg}").expect("the template is valid");
        Meter {
            bar: ProgressBar::new(POSITIONS).with_style(style),
            began: Instant::now(),
            due: Instant::now(),
            first_gap: None,
        }
    }

    fn is_quiet(&self) -> bool {
        self.bar.is_hidden() || self.began.elapsed() < QUIET_START
    }

    pub fn show_standing(&self, standing: Standing, processor: &Processor) {
        if self.is_quiet() {
            return;
        }
        let steps = HumanCount(standing.steps);
        let running = HumanCount(standing.running() as u64);
        self.bar.set_message(format!("step {steps}, {running} running on the {}", processor.backend()));
        let stopped = standing.finished + standing.dropped;
        self.bar.set_position((stopped * u128::from(POSITIONS) / standing.started.max(1)) as u64);
    }

    /// A team has no share that is done, so the bar shows how much of the first gap is closed.
    pub fn show_team(&mut self, team: &Team<'_>) {
        let now = Instant::now();
        if self.is_quiet() || now < self.due {
            return;
        }
        self.bar.set_message(format!(
            "{}; {} searches",
            sums(team).as_deref().unwrap_or("each alone"),
            team.searches()
        ));
        if let Some(gap) = team.total().zip(team.bound()).map(|(total, bound)| (bound - total).abs()) {
            let first = *self.first_gap.get_or_insert(gap);
            self.bar.set_position(((1.0 - gap / first) * POSITIONS as f64) as u64);
        }
        self.due = now + WORK_TO_SHOWING * now.elapsed();
    }

    pub fn show(&mut self, search: &Search<'_>) {
        let (progress, now) = (search.progress(), Instant::now());
        if self.is_quiet() || progress.covered == 0 || now < self.due {
            return;
        }
        let scores = scores(search).map(|scores| format!("{scores}; ")).unwrap_or_default();
        self.due = now + WORK_TO_SHOWING * now.elapsed();
        let rate = progress.covered as f64 / self.began.elapsed().as_secs_f64();
        let left = match Duration::try_from_secs_f64((progress.candidates - progress.covered) as f64 / rate) {
            Ok(left) if left < LONGEST_FORECAST => HumanDuration(left).to_string(),
            Ok(_) | Err(_) => "ages".to_owned(),
        };
        self.bar
            .set_message(format!("{scores}{rate:.2e} a second on the {}, {left} left", search.processor().backend()));
        self.bar.set_position((progress.covered as f64 / progress.candidates as f64 * POSITIONS as f64) as u64);
    }

    /// Takes the bar off the terminal while something else writes to it.
    pub fn suspended<T>(&self, write: impl FnOnce() -> T) -> T {
        if self.bar.message().is_empty() { write() } else { self.bar.suspend(write) }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
