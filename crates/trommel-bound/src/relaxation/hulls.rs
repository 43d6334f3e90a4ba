//! The closest line above the weighted functions of one small integer: an edge of the concave hull of their sum.

use super::Pass;
use crate::tape::{Curve, MOST_VALUES};

/// The share of a line's greatest error that is noted, beside its error at the reference point. That point is only where
/// the best candidates seem to lie.
const FAR_ERROR_SHARE: f64 = 0.1;

/// The curves that wait for the pass to come to their base.
#[derive(Default)]
pub(super) struct Curves {
    /// By rising base, each with the sum of its weighted curves from the base's low end on.
    waiting: Vec<(usize, [f64; MOST_VALUES])>,
}

/// The height of the concave hull of some points, which lie at 0, 1, 2 and so on.
fn hull(heights: &[f64], at: f64) -> f64 {
    let slope = |from: usize, to: usize| (heights[to] - heights[from]) / (to - from) as f64;
    let mut corner = 0;
    while let Some(next) = (corner + 1..heights.len()).max_by(|&a, &b| slope(corner, a).total_cmp(&slope(corner, b))) {
        if at <= next as f64 {
            return heights[corner] + slope(corner, next) * (at - corner as f64);
        }
        corner = next;
    }
    heights[corner]
}

impl Pass<'_> {
    pub(super) fn add_curve(&mut self, curve: &Curve, weight: f64) -> Option<()> {
        if !self.intervals.is_regular[self.step] {
            return None;
        }
        let waiting = &mut self.sum.curves.waiting;
        let place = waiting.binary_search_by_key(&curve.base, |entry| entry.0).unwrap_or_else(|place| {
            waiting.insert(place, (curve.base, [0.0; MOST_VALUES]));
            place
        });
        for (sum, height) in
            waiting[place].1.iter_mut().zip(&curve.heights[curve.places(self.intervals.ends[curve.base])])
        {
            *sum += weight * height;
            self.size += (weight * height).abs();
        }
        Some(())
    }

    /// Replaces the curves of the step by one line in it.
    #[inline]
    pub(super) fn replace_curves(&mut self) {
        if let Some((_, heights)) = self.sum.curves.waiting.pop_if(|entry| entry.0 == self.step) {
            self.line_above(&heights[..self.intervals.width(self.step) as usize + 1]);
        }
    }

    fn line_above(&mut self, heights: &[f64]) {
        let first = self.intervals.ends[self.step].0;
        let last = (heights.len() - 1) as f64;
        let at = self.value(self.step) - first;
        // Near a corner of the hull, this blends its two edges. Any slope is sound.
        let (before, after) = ((at - 0.5).max(0.0), (at + 0.5).min(last));
        let slope = if last == 0.0 { 0.0 } else { (hull(heights, after) - hull(heights, before)) / (after - before) };
        let tilted = || heights.iter().zip(0..).map(|(height, place)| height - slope * f64::from(place));
        let top = tilted().fold(f64::NEG_INFINITY, f64::max);
        self.add(self.step, slope);
        self.shift(top);
        self.shift(-slope * first);
        let nearest = heights[(at + 0.5) as usize] - slope * (at + 0.5).floor();
        let bottom = tilted().fold(f64::INFINITY, f64::min);
        self.note_error(1.0, top - nearest + FAR_ERROR_SHARE * (top - bottom));
    }
}
