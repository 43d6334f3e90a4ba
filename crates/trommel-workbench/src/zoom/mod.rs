//! Zooms a picture by changing its model's params, whatever they are called and however they are used: it looks for those
//! with which the corners are what the pixels half as far from the clicked one are now.

mod fit;
mod params;
mod probe;

use serde::Deserialize;
use serde_json::{Value, json};
use trommel::InputKind;

use crate::Bench;
use crate::notice::Notice;
use crate::source::Source;
use fit::{Fit, TOLERABLE, View};
use params::Params;
use probe::Probe;

/// A model's middle may lie between pixels. This misfit covers half a pixel along both axes, in each corner.
const MIDDLE_LEEWAY: f64 = 2.0;
/// How many steps after those that were fitted the pixels must still agree. A time step can mimic a span for one.
const FURTHER_STEPS: usize = 2;
const REFUSAL: &str =
    "no params give that view. The middle and the span must be params, and fit the digits of a double";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Click {
    source: Source,
    /// The column and the row that stay where they are.
    pixel: [u32; 2],
    outward: bool,
    /// Whether that pixel only stands for the model's own middle.
    #[serde(default)]
    is_middle: bool,
}

/// The corners, or nearly, and the pixels half as far from the click.
fn samples([width, height]: [u128; 2], [column, row]: [u128; 2]) -> [[u128; 4]; 2] {
    // Each is an even number of pixels from the click, so that half way is a whole pixel.
    let ends = |side: u128, click: u128| [click % 2, side - 1 - (side - 1 - click) % 2];
    let ([left, right], [top, bottom]) = (ends(width, column), ends(height, row));
    let corners = [[left, top], [right, top], [left, bottom], [right, bottom]];
    let halfway = corners.map(|[x, y]| [x.midpoint(column), y.midpoint(row)]);
    [corners, halfway].map(|pixels| pixels.map(|[x, y]| y * width + x))
}

/// Fits states, in which params that are no part of the view can stand in for one that is. Later steps give them away,
/// and each that has changed is then held in turn.
fn solve_by_states(view: &View<'_>, steps: usize, leeway: f64) -> Option<Vec<f64>> {
    let mut fit = Fit::new(view, Probe::States(steps))?;
    let later = Fit::new(view, Probe::States(steps + FURTHER_STEPS));
    let error = |numbers: &[f64]| later.as_ref().map_or(0.0, |later| later.pixels_off(numbers));
    let first = fit.solve(leeway)?;
    let changed: Vec<_> = (0..first.len()).filter(|&place| first[place] != view.params.numbers[place]).collect();
    let others = changed.into_iter().filter_map(|place| {
        fit.held = Some(place);
        fit.solve(leeway)
    });
    let best = [first].into_iter().chain(others).min_by(|a, b| error(a).total_cmp(&error(b)))?;
    (error(&best) <= TOLERABLE + leeway).then_some(best)
}

/// The params that halve or double what the picture covers.
pub fn zoom(bench: &Bench, Click { source, pixel, outward, is_middle }: Click) -> Result<Value, Notice> {
    let (model, joined, pixel) = (source.model(bench)?, source.joined(bench)?, pixel.map(u128::from));
    let inputs = joined.inputs().map_err(|error| source.in_model(&error))?;
    let declared = inputs.iter().filter(|input| input.kind == InputKind::Param);
    let params =
        Params::new(declared.map(|it| (it.name, source.params.get(it.name).map_or(it.written, String::as_str))));
    let grid =
        model.grid().filter(|grid| pixel[0] < grid[0] && pixel[1] < grid[1]).ok_or_else(|| Notice::new(REFUSAL))?;
    let [corners, halfway] = samples(grid, pixel);
    let (pixels, like) = if outward { (halfway, corners) } else { (corners, halfway) };
    let (script, overrides) = (&source.script(), &source.overrides(bench)?);
    let view = View { script, overrides, model: &model, params: &params, grid, pixels, like };
    let leeway = if is_middle { MIDDLE_LEEWAY } else { 0.0 };
    let solve = |probe| match probe {
        Probe::Named(_) => Fit::new(&view, probe)?.solve(leeway),
        Probe::States(steps) => solve_by_states(&view, steps, leeway),
    };
    let numbers = Probe::all(&model, [corners[0], corners[1], corners[2]]).into_iter().find_map(solve);
    numbers.map(|numbers| json!({"params": params.written(&numbers)})).ok_or_else(|| Notice::new(REFUSAL))
}
