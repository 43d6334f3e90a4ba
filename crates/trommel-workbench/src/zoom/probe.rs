//! What tells one pixel from another: the values by which a zoom knows where it is.

use trommel::{Datum, Model};

/// The most steps of the model that may pass before its pixels differ. Later states are too far from linear to fit.
const MOST_STEPS: usize = 3;
/// The most named values that are tried as coordinates. Those of a view come early.
const MOST_NAMED: usize = 6;

#[derive(Clone, Copy)]
pub enum Probe {
    /// Two items of the model's `let`s and starting states. Only the view's params have a say in its coordinates.
    Named([usize; 2]),
    /// All its states up to this step, for a model that does not name its coordinates.
    States(usize),
}

fn named(model: &Model, pixel: u128) -> Vec<f64> {
    let number = |datum| match datum {
        Datum::Int(value) => value as f64,
        Datum::U64(value) => value as f64,
        Datum::Real(value) => value,
        Datum::Null | Datum::Bool(_) | Datum::Text(_) | Datum::Row { .. } => f64::NAN,
    };
    let report = model.explainer().report(&model.problem().space.positions(pixel));
    report.unwrap_or_default().into_iter().map(number).collect()
}

impl Probe {
    pub fn at(self, model: &Model, pixel: u128) -> Vec<f64> {
        match self {
            Probe::Named(places) => {
                let all = named(model, pixel);
                places.iter().filter_map(|&place| all.get(place).copied()).collect()
            }
            Probe::States(last) => (0..=last).flat_map(|steps| model.state_after(pixel, steps)).collect(),
        }
    }

    /// Those that tell the columns and the rows apart, the earliest in the model first. The pixels are a corner, one in
    /// its row and one in its column.
    pub fn all(model: &Model, pixels: [u128; 3]) -> Vec<Probe> {
        let [corner, across, down] = pixels.map(|pixel| named(model, pixel));
        let changes =
            corner.iter().zip(&across).zip(&down).map(|((corner, across), down)| [across - corner, down - corner]);
        let varying =
            changes.enumerate().filter(|(_, change)| change.iter().all(|it| it.is_finite()) && *change != [0.0; 2]);
        let varying: Vec<_> = varying.take(MOST_NAMED).collect();
        let mut probes = Vec::new();
        for (at, &(second, b)) in varying.iter().enumerate() {
            let is_independent = |a: [f64; 2]| (a[0] * b[1] - a[1] * b[0]).abs() > 1e-3 * (a[0] * b[1]).abs();
            let partners = varying[..at].iter().filter(|&&(_, a)| is_independent(a));
            probes.extend(partners.map(|&(first, _)| Probe::Named([first, second])));
        }
        let tells_apart = |&steps: &usize| {
            let [corner, across, down] = pixels.map(|pixel| model.state_after(pixel, steps));
            corner != across && corner != down
        };
        probes.extend((0..=MOST_STEPS).find(tells_apart).map(Probe::States));
        probes
    }
}
