//! Zooms a picture by changing its model's params, whatever they are called and however they are used.
//!
//! A pixel is known by its first states. Gauss-Newton steps look for the params with which some pixels have the states
//! that those half as far from the clicked one have now.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};
use trommel::{InputKind, Model, Overrides, Script};

use crate::Bench;
use crate::source::Source;
use crate::trouble::Trouble;

const MOST_NUMBERS: usize = 64;
const MOST_STEPS: usize = 3;
const MOST_ROUNDS: usize = 20;
/// The size of a trial change, as a share of the picture or of the number.
const NUDGE: f64 = 1.0 / 32.0;
/// The misfits, in pixels, that are wanted and that will do.
const CLOSE: f64 = 0.01;
const TOLERABLE: f64 = 0.5;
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
struct Knobs {
    /// For each its name, and its length if it is a list.
    shapes: Vec<(String, Option<usize>)>,
    numbers: Vec<f64>,
}

impl Knobs {
    fn new<'a>(params: impl Iterator<Item = (&'a str, &'a str)>) -> Knobs {
        let mut knobs = Knobs { shapes: Vec::new(), numbers: Vec::new() };
        for (name, written) in params {
            let list = written.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            let numbers =
                list.unwrap_or(written).split(',').map(|numeral| numeral.trim().replace('_', "").parse().ok());
            let numbers: Vec<f64> = numbers.collect::<Option<_>>().unwrap_or_default();
            if (1..=MOST_NUMBERS - knobs.numbers.len()).contains(&numbers.len()) {
                knobs.shapes.push((name.to_owned(), list.map(|_| numbers.len())));
                knobs.numbers.extend(numbers);
            }
        }
        knobs
    }

    /// The params that these numbers change, as a model would write them.
    fn written(&self, numbers: &[f64]) -> IndexMap<&str, String> {
        let mut first = 0;
        let changed = self.shapes.iter().filter_map(|(name, length)| {
            let own = first..first + length.unwrap_or(1);
            first = own.end;
            let text = length.map_or(format!("{:?}", numbers[own.start]), |_| format!("{:?}", &numbers[own.clone()]));
            (numbers[own.clone()] != self.numbers[own]).then_some((name.as_str(), text))
        });
        changed.collect()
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

struct Fit {
    script: Script,
    overrides: Overrides,
    knobs: Knobs,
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
        let overrides =
            self.knobs.written(numbers).iter().fold(self.overrides.clone(), |all, (name, text)| all.set(name, text));
        let model = self.script.compile(&overrides).ok().filter(|model| model.grid() == Some(self.grid))?;
        let states = states(&model, &self.pixels, self.steps);
        (states.len() == self.wanted.len())
            .then(|| plus(&self.wanted, -1.0, &states))
            .filter(|it| length(it).is_finite())
    }

    fn pixels_off(&self, numbers: &[f64]) -> f64 {
        self.misfit(numbers).map_or(f64::INFINITY, |misfit| length(&misfit) / self.pixel)
    }

    /// A small change of one number, and what it adds to the states.
    fn slope(&self, numbers: &[f64], misfit: &[f64], place: usize) -> Option<(Vec<f64>, Vec<f64>)> {
        let trial = |size: f64| {
            let mut change = vec![0.0; numbers.len()];
            change[place] = size * NUDGE;
            let effect = plus(misfit, -1.0, &self.misfit(&plus(numbers, 1.0, &change))?);
            (length(&effect) > 0.0).then_some((change, effect))
        };
        let oddness = |effect: &[f64]| (length(effect) / (self.distance * NUDGE)).ln().abs();
        let trials = [numbers[place], self.distance].into_iter().filter_map(trial);
        trials.min_by(|a, b| oddness(&a.1).total_cmp(&oddness(&b.1)))
    }

    /// One step, with Gram-Schmidt for the least squares. A number that does only what earlier ones do is left alone.
    fn improved(&self, numbers: &[f64]) -> Option<Vec<f64>> {
        let (misfit, mut basis) = (self.misfit(numbers)?, Vec::<(Vec<f64>, Vec<f64>)>::new());
        for (mut change, mut effect) in (0..numbers.len()).filter_map(|place| self.slope(numbers, &misfit, place)) {
            let whole = length(&effect);
            for (earlier_change, earlier) in &basis {
                let overlap = dot(&effect, earlier) / dot(earlier, earlier);
                (change, effect) = (plus(&change, -overlap, earlier_change), plus(&effect, -overlap, earlier));
            }
            basis.extend((length(&effect) > whole * NUDGE).then_some((change, effect)));
        }
        let step = basis.iter().fold(vec![0.0; numbers.len()], |step, (change, effect)| {
            plus(&step, dot(&misfit, effect) / dot(effect, effect), change)
        });
        let mut shorter_and_shorter = (0..8).map(|halvings| plus(numbers, 0.5_f64.powi(halvings), &step));
        shorter_and_shorter.find(|next| self.pixels_off(next) < length(&misfit) / self.pixel)
    }

    /// Gives each number its old value, or else as few digits, as the picture allows.
    fn shortened(&self, mut numbers: Vec<f64>) -> Vec<f64> {
        let allowed = self.pixels_off(&numbers) + 10.0 * CLOSE;
        for place in 0..numbers.len() {
            let exact = numbers[place];
            let rounded = (0..16).filter_map(|digits| format!("{exact:.digits$e}").parse().ok());
            for shorter in [self.knobs.numbers[place], 0.0].into_iter().chain(rounded).chain([exact]) {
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
    let ends = |side: u128, click: u128| [click % 2, side - 1 - (side - 1 - click) % 2];
    let corners = ends(height, row).map(|y| ends(width, column).map(|x| [x, y]));
    let halfway = corners.map(|pair| pair.map(|[x, y]| [x.midpoint(column), y.midpoint(row)]));
    [corners, halfway].map(|pixels| pixels.as_flattened().iter().map(|[x, y]| y * width + x).collect())
}

fn solve(
    script: Script,
    overrides: Overrides,
    model: &Model,
    knobs: Knobs,
    pixel: [u32; 2],
    outward: bool,
) -> Option<Value> {
    let pixel = pixel.map(u128::from);
    let grid = model.grid().filter(|grid| pixel[0] < grid[0] && pixel[1] < grid[1])?;
    let [corners, halfway] = samples(grid, pixel);
    let tells_apart =
        |steps| [1, 2].map(|other| states(model, &corners[..1], steps) != states(model, &corners[other..][..1], steps));
    let steps = (0..=MOST_STEPS).find(|&steps| tells_apart(steps) == [true; 2])?;
    let (pixels, like) = if outward { (halfway, corners) } else { (corners, halfway) };
    let wanted = states(model, &like, steps);
    let distance = length(&plus(&wanted, -1.0, &states(model, &pixels, steps)));
    let pixel = 2.0 * distance / grid[0].max(grid[1]) as f64;
    let fit = Fit { script, overrides, knobs, grid, pixels, steps, wanted, distance, pixel };
    let better = |numbers: &Vec<f64>| (fit.pixels_off(numbers) > CLOSE).then(|| fit.improved(numbers))?;
    let numbers = std::iter::successors(Some(fit.knobs.numbers.clone()), better).take(MOST_ROUNDS).last()?;
    (fit.pixels_off(&numbers) <= TOLERABLE).then(|| json!({"params": fit.knobs.written(&fit.shortened(numbers))}))
}

/// The params that halve or double what the picture covers.
pub fn zoom(bench: &Bench, Click { source, pixel, outward }: Click) -> Result<Value, Trouble> {
    let (model, script) = (source.model(bench)?, source.script());
    let inputs = script.inputs().map_err(|error| Trouble::in_model(&error, &source.text))?;
    let params = inputs.iter().filter(|input| input.kind == InputKind::Param);
    let knobs = Knobs::new(params.map(|it| (it.name, source.params.get(it.name).map_or(it.written, String::as_str))));
    solve(script, source.overrides(bench)?, &model, knobs, pixel, outward).ok_or_else(|| Trouble::new(REFUSAL))
}
