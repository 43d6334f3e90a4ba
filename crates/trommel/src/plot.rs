//! A front of two objectives as an SVG picture.

use std::fmt::Write;

use trommel_space::rounded;

use crate::found::real;
use crate::text::printable;
use crate::{Error, Found, Model};

/// The picture's size, and the edges of the area inside the axes, in pixels.
const SIZE: (f64, f64) = (720.0, 460.0);
const ACROSS: (f64, f64) = (96.0, 696.0);
const UP: (f64, f64) = (400.0, 24.0);
/// About how many ticks an axis has.
const TICKS: f64 = 6.0;
/// The letters of an objective that fit beside the upward axis.
const LONGEST_TITLE: usize = 44;
/// With more points than this only their line is drawn, since their dots would run together.
const MOST_DOTS: usize = 500;

/// Values from one round number to another, laid along some pixels.
struct Axis {
    ticks: Vec<f64>,
    pixels: (f64, f64),
}

impl Axis {
    fn new(values: impl Iterator<Item = f64> + Clone, pixels: (f64, f64)) -> Axis {
        let (least, greatest) =
            (values.clone().reduce(f64::min).unwrap_or(0.0), values.reduce(f64::max).unwrap_or(1.0));
        let rough = Some(greatest / TICKS - least / TICKS).filter(|&step| step > least.abs() * 1e-12);
        let rough = rough.unwrap_or(least.abs().max(1.0) / TICKS);
        let power = 10_f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().map(|it| it * power).find(|&step| step >= rough).unwrap_or(10.0 * power);
        let first = (least / step).floor();
        let count = ((greatest / step).ceil() - first).clamp(1.0, 2.0 * TICKS) as u32;
        Axis { ticks: (0..=count).map(|tick| rounded((first + f64::from(tick)) * step) + 0.0).collect(), pixels }
    }

    fn at(&self, value: f64) -> f64 {
        let (first, last) = (self.ticks[0], self.ticks[self.ticks.len() - 1]);
        self.pixels.0 + (self.pixels.1 - self.pixels.0) * (value / 2.0 - first / 2.0) / (last / 2.0 - first / 2.0)
    }
}

fn label(value: f64) -> String {
    if value == 0.0 || (1e-4..1e9).contains(&value.abs()) { value.to_string() } else { format!("{value:e}") }
}

/// A model's text as that of an axis.
fn escaped(text: &str) -> String {
    let ellipsis = if text.chars().count() > LONGEST_TITLE { "…" } else { "" };
    printable(&(text.chars().take(LONGEST_TITLE).collect::<String>() + ellipsis))
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// Fails unless a model has the two objectives that a picture has axes for.
pub fn check(model: &Model) -> Result<(), Error> {
    match model.scores().len() {
        2 => Ok(()),
        count => Err(Error::Question(format!("a plot needs a front of two objectives, and the model has {count}"))),
    }
}

/// The first two scores of a result.
pub fn point(found: &Found<'_>) -> [f64; 2] {
    let mut scores = found.scores();
    [real(scores.next()), real(scores.next())]
}

/// Draws the scores of a front, in ranked order, with the first objective upward. Infinite ones are left out.
pub fn front(model: &Model, scores: &[[f64; 2]]) -> Result<String, Error> {
    check(model)?;
    let points: Vec<_> = scores.iter().filter(|point| point.iter().all(|score| score.is_finite())).collect();
    let (up, across) = (Axis::new(points.iter().map(|it| it[0]), UP), Axis::new(points.iter().map(|it| it[1]), ACROSS));
    let titles: Vec<_> = (model.problem().objectives().zip(model.objective_texts()))
        .map(|(objective, text)| {
            format!("{} {}", if objective.maximize { "maximize" } else { "minimize" }, escaped(text))
        })
        .collect();
    let mut svg = String::new();
    let mut line = |text: std::fmt::Arguments<'_>| writeln!(svg, "{text}").expect("a string takes any text");
    let ((width, height), (left, right), (bottom, top)) = (SIZE, ACROSS, UP);
    line(format_args!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" text-anchor="middle">"#
    ));
    line(format_args!(r#"<rect width="{width}" height="{height}" fill="white"/>"#));
    for &tick in &across.ticks {
        let (x, y) = (across.at(tick), bottom + 20.0);
        line(format_args!(
            r##"<path d="M{x:.1} {bottom}V{top}" stroke="#ddd"/><text x="{x:.1}" y="{y}">{}</text>"##,
            label(tick)
        ));
    }
    for &tick in &up.ticks {
        let (x, y) = (left - 8.0, up.at(tick));
        line(format_args!(
            r##"<path d="M{left} {y:.1}H{right}" stroke="#ddd"/><text x="{x}" y="{y:.1}" dy="4" text-anchor="end">{}</text>"##,
            label(tick)
        ));
    }
    line(format_args!(r#"<text x="{}" y="{}">{}</text>"#, left.midpoint(right), height - 14.0, titles[1]));
    line(format_args!(r#"<text transform="translate(20 {}) rotate(-90)">{}</text>"#, top.midpoint(bottom), titles[0]));
    // Each step goes first to the worse of its two first scores, which is all that can be had between the points.
    let step = |(place, point): (usize, &&[f64; 2])| match (place, across.at(point[1]), up.at(point[0])) {
        (0, x, y) => format!("M{x:.1} {y:.1}"),
        (_, x, y) => format!("V{y:.1}H{x:.1}"),
    };
    let steps: String = points.iter().enumerate().map(step).collect();
    line(format_args!(r##"<path d="{steps}" fill="none" stroke="#1f6fb2" stroke-width="1.5"/>"##));
    for &&[first, second] in points.iter().filter(|_| points.len() <= MOST_DOTS) {
        let (x, y, first, second) = (across.at(second), up.at(first), label(rounded(first)), label(rounded(second)));
        line(format_args!(
            r##"<circle cx="{x:.1}" cy="{y:.1}" r="3.5" fill="#1f6fb2"><title>{first}, {second}</title></circle>"##
        ));
    }
    line(format_args!("</svg>"));
    Ok(svg)
}
