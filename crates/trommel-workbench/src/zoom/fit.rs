//! Gauss-Newton steps toward the params with which some pixels have the values that others have now.

use trommel::{Model, Overrides, Script};

use super::params::Params;
use super::probe::Probe;

/// The most steps. A view that is linear in its params needs one, so a fit that takes these has failed.
const MOST_ROUNDS: usize = 19;
/// The lengths that the line search tries for one of them, each half of the one before.
const STEP_LENGTHS: i32 = 8;
/// The size of a trial change, as a share of the picture or of the number: large beside rounding, and small enough
/// for its effect to be nearly linear.
const NUDGE: f64 = 1.0 / 32.0;
/// The misfit, in pixels, that is wanted, and that shorter numerals may add. Each further zoom doubles it, so it is
/// small enough for twenty of them to stay on their point.
const CLOSE: f64 = 1e-7;
/// The misfit that will do, as when the digits of a double run out.
pub const TOLERABLE: f64 = 0.5;
/// A numeral with more digits than this is no shorter than the double itself.
const MOST_DIGITS: usize = 16;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn length(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

fn plus(a: &[f64], factor: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + factor * b).collect()
}

/// A change of the params' numbers, and what it adds to the values.
struct Slope {
    change: Vec<f64>,
    effect: Vec<f64>,
}

impl Slope {
    /// The multiple of its effect that comes nearest to a vector of values.
    fn share_of(&self, vector: &[f64]) -> f64 {
        dot(vector, &self.effect) / dot(&self.effect, &self.effect)
    }
}

/// A model as it is now, and which of its pixels are to become like which.
pub struct View<'a> {
    pub script: &'a Script,
    pub overrides: &'a Overrides,
    pub model: &'a Model,
    pub params: &'a Params,
    pub grid: [u128; 2],
    pub pixels: [u128; 4],
    pub like: [u128; 4],
}

pub struct Fit<'a> {
    view: &'a View<'a>,
    probe: Probe,
    /// The values that the pixels are to have.
    wanted: Vec<f64>,
    /// How far each of a pixel's values must move at most. Misfits are in these units, since a model's own may differ
    /// between its axes.
    reaches: Vec<f64>,
    /// The length of the whole move, and how much of that is a pixel.
    distance: f64,
    pixel: f64,
    /// The place of a number that must stay as it is.
    pub held: Option<usize>,
}

impl<'a> Fit<'a> {
    pub fn new(view: &'a View<'a>, probe: Probe) -> Option<Self> {
        let [wanted, now] =
            [view.like, view.pixels].map(|pixels| pixels.map(|pixel| probe.at(view.model, pixel)).concat());
        let (moves, each) = (plus(&wanted, -1.0, &now), wanted.len() / view.pixels.len());
        let reach = |place| moves.iter().skip(place).step_by(each).fold(0.0, |most: f64, it| most.max(it.abs()));
        let reaches: Vec<_> = (0..each).map(reach).collect();
        // A value that is the same in all pixels must stay so, as closely as the others must be hit.
        let least = reaches.iter().copied().filter(|&reach| reach > 0.0).min_by(f64::total_cmp)?;
        let reaches = reaches.into_iter().map(|reach| reach.max(least)).collect();
        let mut fit = Fit { view, probe, wanted, reaches, distance: 0.0, pixel: 0.0, held: None };
        fit.distance = length(&fit.misfit(&view.params.numbers)?);
        fit.pixel = 2.0 * fit.distance / view.grid[0].max(view.grid[1]) as f64;
        Some(fit)
    }

    /// How far the values are from those wanted, unless the numbers spoil the model or resize the picture.
    fn misfit(&self, numbers: &[f64]) -> Option<Vec<f64>> {
        let View { script, overrides, params, grid, pixels, .. } = self.view;
        let overrides =
            params.written(numbers).iter().fold((*overrides).clone(), |all, (name, text)| all.set(name, text));
        let model = script.compile(&overrides).ok().filter(|model| model.grid() == Some(*grid))?;
        let values = pixels.map(|pixel| self.probe.at(&model, pixel)).concat();
        let gaps = plus(&self.wanted, -1.0, &values);
        let misfit: Vec<_> = gaps.iter().zip(self.reaches.iter().cycle()).map(|(gap, reach)| gap / reach).collect();
        (values.len() == self.wanted.len() && length(&misfit).is_finite()).then_some(misfit)
    }

    pub fn pixels_off(&self, numbers: &[f64]) -> f64 {
        self.misfit(numbers).map_or(f64::INFINITY, |misfit| length(&misfit) / self.pixel)
    }

    /// The slope along one number, by a finite difference.
    fn slope(&self, numbers: &[f64], misfit: &[f64], place: usize) -> Option<Slope> {
        let trial = |size: f64| {
            let mut change = vec![0.0; numbers.len()];
            change[place] = size * NUDGE;
            let effect = plus(misfit, -1.0, &self.misfit(&plus(numbers, 1.0, &change))?);
            (length(&effect) > 0.0).then_some(Slope { change, effect })
        };
        // A span is best nudged by a share of itself, and a middle by a share of the picture. This number may be
        // either, so both are tried, and the one whose effect is nearer to a nudge of the picture is kept.
        let oddness = |effect: &[f64]| (length(effect) / (self.distance * NUDGE)).ln().abs();
        let ends = [f64::min, f64::max].map(|extreme| self.reaches.iter().copied().reduce(extreme).unwrap_or(0.0));
        let trials = [numbers[place]].into_iter().chain(ends).filter(|_| self.held != Some(place)).filter_map(trial);
        trials.min_by(|a, b| oddness(&a.effect).total_cmp(&oddness(&b.effect)))
    }

    /// One step, with Gram-Schmidt for the least squares. A number that does only what earlier ones do is left alone.
    fn improved(&self, numbers: &[f64]) -> Option<Vec<f64>> {
        let misfit = self.misfit(numbers)?;
        let mut basis: Vec<Slope> = Vec::new();
        for mut slope in (0..numbers.len()).filter_map(|place| self.slope(numbers, &misfit, place)) {
            let whole = length(&slope.effect);
            for earlier in &basis {
                let overlap = earlier.share_of(&slope.effect);
                slope.change = plus(&slope.change, -overlap, &earlier.change);
                slope.effect = plus(&slope.effect, -overlap, &earlier.effect);
            }
            if length(&slope.effect) > whole * NUDGE {
                basis.push(slope);
            }
        }
        // The effects are orthogonal, so the least-squares step is the sum of the misfit's projections.
        let mut step = vec![0.0; numbers.len()];
        for slope in &basis {
            step = plus(&step, slope.share_of(&misfit), &slope.change);
        }
        // A backtracking line search, since the values need not be linear in the numbers.
        let mut shorter_and_shorter = (0..STEP_LENGTHS).map(|halvings| plus(numbers, 0.5_f64.powi(halvings), &step));
        shorter_and_shorter.find(|next| self.pixels_off(next) < length(&misfit) / self.pixel)
    }

    /// Gives each number its old value if that costs at most so many pixels, or else as few digits as the picture allows.
    fn shortened(&self, mut numbers: Vec<f64>, leeway: f64) -> Vec<f64> {
        let allowed = self.pixels_off(&numbers) + CLOSE;
        for place in 0..numbers.len() {
            let exact = numbers[place];
            let rounded = (0..MOST_DIGITS).filter_map(|digits| format!("{exact:.digits$e}").parse().ok());
            for shorter in [self.view.params.numbers[place], 0.0].into_iter().chain(rounded).chain([exact]) {
                numbers[place] = shorter;
                if shorter == exact || self.pixels_off(&numbers) <= allowed {
                    break;
                }
            }
        }
        for place in (0..numbers.len()).filter(|_| leeway > 0.0) {
            let new = std::mem::replace(&mut numbers[place], self.view.params.numbers[place]);
            if new != numbers[place] && self.pixels_off(&numbers) > allowed + leeway {
                numbers[place] = new;
            }
        }
        numbers
    }

    /// The numbers that fit, if any do. For the leeway, see [`Fit::shortened`].
    pub fn solve(&self, leeway: f64) -> Option<Vec<f64>> {
        let mut numbers = self.view.params.numbers.clone();
        for _ in 0..MOST_ROUNDS {
            let before = self.pixels_off(&numbers);
            let Some(better) = (before > CLOSE).then(|| self.improved(&numbers)).flatten() else { break };
            numbers = better;
            // A fit that stalls far from its aim has the wrong probe.
            if before > TOLERABLE && self.pixels_off(&numbers) > 0.99 * before {
                return None;
            }
        }
        (self.pixels_off(&numbers) <= TOLERABLE).then(|| self.shortened(numbers, leeway))
    }
}
