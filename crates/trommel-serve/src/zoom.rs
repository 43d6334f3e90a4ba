//! Zooms a picture by changing its model's params, whatever they are called and however they are used.
//!
//! A pixel is known by its first states. Gauss-Newton steps look for the params with which some pixels have the states
//! that those half as far from the clicked one have now.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};
use trommel::{InputKind, Model, Overrides, Script};

use crate::Bench;
use crate::notice::Notice;
use crate::source::Source;

/// The most numbers that are fitted. Each costs two compilations of the model in every round.
const MOST_NUMBERS: usize = 64;
/// The most steps of the model that may pass before its pixels differ. Later states are too far from linear to fit.
const MOST_STEPS: usize = 3;
/// The most Gauss-Newton steps. A view that is linear in its params needs one, so a fit that takes these has failed.
const MOST_ROUNDS: usize = 19;
/// The lengths that the line search tries for one of them, each half of the one before.
const STEP_LENGTHS: i32 = 8;
/// The size of a trial change, as a share of the picture or of the number: large beside rounding, and small enough
/// for its effect to be nearly linear.
const NUDGE: f64 = 1.0 / 32.0;
/// The misfits, in pixels, that are wanted and that will do.
const CLOSE: f64 = 0.01;
const TOLERABLE: f64 = 0.5;
/// What shorter numerals may add to the misfit. It is too little to see.
const ROUNDING_MISFIT: f64 = 10.0 * CLOSE;
/// A numeral with more digits than this is no shorter than the double itself.
const MOST_DIGITS: usize = 16;
const REFUSAL: &str =
    "no params give that view. The middle and the span must be params, and fit the digits of a double";

#[derive(Deserialize)]
pub struct Click {
    source: Source,
    /// The column and the row that stay where they are.
    pixel: [u32; 2],
    outward: bool,
}

/// The params that are written as a number, or as a list of numbers.
struct Params {
    /// For each its name, and its length if it is a list.
    shapes: Vec<(String, Option<usize>)>,
    numbers: Vec<f64>,
}

impl Params {
    fn new<'a>(texts: impl Iterator<Item = (&'a str, &'a str)>) -> Params {
        let mut params = Params { shapes: Vec::new(), numbers: Vec::new() };
        for (name, written) in texts {
            let list = written.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            let numbers =
                list.unwrap_or(written).split(',').map(|numeral| numeral.trim().replace('_', "").parse().ok());
            let numbers: Vec<f64> = numbers.collect::<Option<_>>().unwrap_or_default();
            if (1..=MOST_NUMBERS - params.numbers.len()).contains(&numbers.len()) {
                params.shapes.push((name.to_owned(), list.map(|_| numbers.len())));
                params.numbers.extend(numbers);
            }
        }
        params
    }

    /// The params that these numbers change, as a model would write them.
    fn written(&self, numbers: &[f64]) -> IndexMap<&str, String> {
        let mut first = 0;
        let mut changed = IndexMap::new();
        for (name, length) in &self.shapes {
            let own = first..first + length.unwrap_or(1);
            first = own.end;
            let new = &numbers[own.clone()];
            if *new != self.numbers[own] {
                let text = if length.is_some() { format!("{new:?}") } else { format!("{:?}", new[0]) };
                changed.insert(name.as_str(), text);
            }
        }
        changed
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn length(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

fn plus(a: &[f64], factor: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + factor * b).collect()
}

fn states(model: &Model, pixels: &[u128], steps: usize) -> Vec<f64> {
    pixels.iter().flat_map(|&pixel| model.state_after(pixel, steps)).collect()
}

/// A change of the params' numbers, and what it adds to the states.
struct Slope {
    change: Vec<f64>,
    effect: Vec<f64>,
}

impl Slope {
    /// The multiple of its effect that comes nearest to a vector of states.
    fn share_of(&self, vector: &[f64]) -> f64 {
        dot(vector, &self.effect) / dot(&self.effect, &self.effect)
    }
}

struct Fit {
    script: Script,
    overrides: Overrides,
    params: Params,
    grid: [u128; 2],
    pixels: Vec<u128>,
    steps: usize,
    wanted: Vec<f64>,
    /// How far the states must move, and how much of that is a pixel.
    distance: f64,
    pixel: f64,
}

impl Fit {
    /// How far the states are from those wanted, unless the numbers spoil the model or resize the picture.
    fn misfit(&self, numbers: &[f64]) -> Option<Vec<f64>> {
        let mut overrides = self.overrides.clone();
        for (name, text) in self.params.written(numbers) {
            overrides = overrides.set(name, &text);
        }
        let model = self.script.compile(&overrides).ok().filter(|model| model.grid() == Some(self.grid))?;
        let states = states(&model, &self.pixels, self.steps);
        if states.len() != self.wanted.len() {
            return None;
        }
        let misfit = plus(&self.wanted, -1.0, &states);
        length(&misfit).is_finite().then_some(misfit)
    }

    fn pixels_off(&self, numbers: &[f64]) -> f64 {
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
        let trials = [numbers[place], self.distance].into_iter().filter_map(trial);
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
        // A backtracking line search, since the states need not be linear in the numbers.
        let mut shorter_and_shorter = (0..STEP_LENGTHS).map(|halvings| plus(numbers, 0.5_f64.powi(halvings), &step));
        shorter_and_shorter.find(|next| self.pixels_off(next) < length(&misfit) / self.pixel)
    }

    /// Gives each number its old value, or else as few digits, as the picture allows.
    fn shortened(&self, mut numbers: Vec<f64>) -> Vec<f64> {
        let allowed = self.pixels_off(&numbers) + ROUNDING_MISFIT;
        for place in 0..numbers.len() {
            let exact = numbers[place];
            let rounded = (0..MOST_DIGITS).filter_map(|digits| format!("{exact:.digits$e}").parse().ok());
            for shorter in [self.params.numbers[place], 0.0].into_iter().chain(rounded).chain([exact]) {
                numbers[place] = shorter;
                if self.pixels_off(&numbers) <= allowed {
                    break;
                }
            }
        }
        numbers
    }
}

/// The corners, or nearly, and the pixels half as far from the click.
fn samples([width, height]: [u128; 2], [column, row]: [u128; 2]) -> [Vec<u128>; 2] {
    // Each is an even number of pixels from the click, so that half way is a whole pixel.
    let ends = |side: u128, click: u128| [click % 2, side - 1 - (side - 1 - click) % 2];
    let corners = ends(height, row).map(|y| ends(width, column).map(|x| [x, y]));
    let halfway = corners.map(|pair| pair.map(|[x, y]| [x.midpoint(column), y.midpoint(row)]));
    [corners, halfway].map(|pixels| pixels.as_flattened().iter().map(|[x, y]| y * width + x).collect())
}

fn solve(
    script: Script,
    overrides: Overrides,
    model: &Model,
    params: Params,
    pixel: [u32; 2],
    outward: bool,
) -> Option<Value> {
    let pixel = pixel.map(u128::from);
    let grid = model.grid().filter(|grid| pixel[0] < grid[0] && pixel[1] < grid[1])?;
    let [corners, halfway] = samples(grid, pixel);
    // The states must tell both columns and rows apart, which some models' do only after a step or two.
    let tells_apart =
        |steps| [1, 2].map(|other| states(model, &corners[..1], steps) != states(model, &corners[other..][..1], steps));
    let steps = (0..=MOST_STEPS).find(|&steps| tells_apart(steps) == [true; 2])?;
    let (pixels, like) = if outward { (halfway, corners) } else { (corners, halfway) };
    let wanted = states(model, &like, steps);
    let distance = length(&plus(&wanted, -1.0, &states(model, &pixels, steps)));
    let pixel = 2.0 * distance / grid[0].max(grid[1]) as f64;
    let fit = Fit { script, overrides, params, grid, pixels, steps, wanted, distance, pixel };
    let mut numbers = fit.params.numbers.clone();
    for _ in 0..MOST_ROUNDS {
        if fit.pixels_off(&numbers) <= CLOSE {
            break;
        }
        let Some(better) = fit.improved(&numbers) else { break };
        numbers = better;
    }
    (fit.pixels_off(&numbers) <= TOLERABLE).then(|| json!({"params": fit.params.written(&fit.shortened(numbers))}))
}

/// The params that halve or double what the picture covers.
pub fn zoom(bench: &Bench, Click { source, pixel, outward }: Click) -> Result<Value, Notice> {
    let model = source.model(bench)?;
    let script = source.script();
    let notice = |error| Notice::in_model(&error, &source.text);
    let joined = script.join(&source.reader(bench)).map_err(notice)?;
    let inputs = joined.inputs().map_err(notice)?;
    let declared = inputs.iter().filter(|input| input.kind == InputKind::Param);
    let texts = declared.map(|it| (it.name, source.params.get(it.name).map_or(it.written, String::as_str)));
    let params = Params::new(texts);
    solve(script, source.overrides(bench)?, &model, params, pixel, outward).ok_or_else(|| Notice::new(REFUSAL))
}
