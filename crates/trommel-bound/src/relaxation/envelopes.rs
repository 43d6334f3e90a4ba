//! Lines that lie above a weighted op all over a region.
//!
//! Where several would do, the reference point chooses. A weighted mean of such lines is one too, so the choice can be
//! a blend.

use trommel_ir::{Op, Type};

use super::Pass;
use crate::gap::Gap;

/// How much of a region's width the blend around a kink spans. With less, the bound swings between the two sides of a
/// `min` from one attempt to the next; with more, it is looser on either side.
const KINK_BLEND: f64 = 0.25;
/// A tangent touches at least this share of the width above the low end, where a root or a logarithm may be vertical.
const TANGENT_INSET: f64 = 1.0 / 64.0;
/// A part of a gap's range that is less than this share of it is taken to be tolerance alone. A ramp over so little
/// would be so steep that its rounding error outweighed it.
const SLIVER: f64 = 1e-6;
/// The error that a line through a bool is taken to have: half its range.
const BOOL_ERROR: f64 = 0.5;

/// From 0 to 1 as `lead` rises through zero.
fn blend(lead: f64, width: f64) -> f64 {
    let share = 0.5 + KINK_BLEND.recip() * lead / width;
    if share.is_nan() { 0.5 } else { share.clamp(0.0, 1.0) }
}

impl Pass<'_> {
    /// Replaces `weight * curve(steps[a])`. A convex curve lies below its chord and above each tangent, and a concave
    /// one the other way round.
    pub(super) fn curve(
        &mut self,
        a: usize,
        weight: f64,
        is_convex: bool,
        curve: impl Fn(f64) -> f64,
        slope: impl Fn(f64) -> f64,
    ) {
        let (lo, hi) = self.intervals.ends[a];
        let (at, slope) = if lo == hi {
            (lo, 0.0)
        } else if is_convex == (weight > 0.0) {
            let slope = (curve(hi) - curve(lo)) / (hi - lo);
            let chord_middle = curve(lo) + slope * (hi - lo) / 2.0;
            self.note_error(weight, (chord_middle - curve(lo.midpoint(hi))).abs());
            (lo, slope)
        } else {
            // No error is noted, since moving the reference point mends a tangent without a split.
            let at = self.value(a).max(lo + (hi - lo) * TANGENT_INSET);
            (at, slope(at))
        };
        self.add(a, weight * slope);
        self.shift(weight * curve(at));
        self.shift(-weight * slope * at);
    }

    /// The McCormick envelope of `weight * x * y`: its weights for the two factors, given their ends and their values.
    ///
    /// Over the box, `(x_hi - x) * (y - y_lo) >= 0`, so `x * y <= y_lo * x + x_hi * y - x_hi * y_lo`. That plane is
    /// exact along the two edges that meet at `(x_hi, y_lo)`, and the opposite corner has one like it.
    pub(super) fn product(&mut self, weight: f64, (x, y): ((f64, f64), (f64, f64)), at: (f64, f64)) -> (f64, f64) {
        // The planes of the other two corners lie below the product.
        let y = if weight > 0.0 { y } else { (y.1, y.0) };
        // From -1 at the second plane's corner to 1 at the first's.
        let lead = (at.0 - x.0) / (x.1 - x.0) - (at.1 - y.0) / (y.1 - y.0);
        let share = blend(lead, 2.0);
        let first = weight * share;
        let second = weight * (1.0 - share);
        self.shift(-first * x.1 * y.0);
        self.shift(-second * x.0 * y.1);
        // The envelope is furthest from the product in the middle of the box.
        self.note_error(weight, ((x.1 - x.0) * (y.1 - y.0)).abs() / 4.0);
        (first * y.0 + second * y.1, first * x.1 + second * x.0)
    }

    /// Replaces `weight * max(a, sign * b)`, or the minimum if not `is_max`.
    ///
    /// A maximum is `b + max(a - b, 0)`, which has one convex kink. Its chord lies above it, and any line through the
    /// kink with a slope from 0 to 1 lies below.
    pub(super) fn extreme(&mut self, is_max: bool, a: usize, (b, sign): (usize, f64), weight: f64) {
        let (a_lo, a_hi) = self.intervals.ends[a];
        let (b_lo, b_hi) = self.intervals.ends[b];
        let (b_lo, b_hi) = if sign > 0.0 { (b_lo, b_hi) } else { (-b_hi, -b_lo) };
        let (lo, hi) = (a_lo - b_hi, a_hi - b_lo);
        let slope = if lo >= 0.0 || hi <= 0.0 {
            f64::from(lo >= 0.0)
        } else if is_max == (weight > 0.0) {
            let height = -lo * hi / (hi - lo);
            self.shift(weight.abs() * height);
            self.note_error(weight, height);
            hi / (hi - lo)
        } else {
            blend(self.value(a) - sign * self.value(b), hi - lo)
        };
        let share = if is_max { slope } else { 1.0 - slope };
        self.add(a, weight * share);
        self.add(b, weight * sign * (1.0 - share));
    }

    /// Replaces a weighted comparison, as a big-M constraint does. It has its better value only where its gap is at
    /// least zero. So it lies below that value, and below the ramp that falls from there to the worse at the least gap.
    pub(super) fn comparison(&mut self, op: (Op, Type), sides: [usize; 2], weight: f64) -> Option<()> {
        let gap = Gap::of(self.intervals, self.values, op, sides, weight > 0.0)?;
        let (lo, hi) = gap.ends(self.intervals);
        self.sum.has_chosen = true;
        let slope = if lo < -SLIVER * (hi - lo) { weight.abs() / -lo } else { return None };
        let share = if hi < SLIVER * -lo { 1.0 } else { blend(-gap.at(self.values), hi - lo) };
        self.shift(weight.max(0.0) + share * slope * gap.offset);
        self.add(gap.upper, share * slope);
        self.add(gap.lower, -share * slope);
        self.note_error(weight, BOOL_ERROR);
        Some(())
    }

    /// Replaces a weighted `and`, or an `or` if not `is_and`, by one of the Fréchet inequalities:
    /// `max(a + b - 1, 0) <= a and b <= min(a, b)`, and `max(a, b) <= a or b <= min(a + b, 1)`.
    pub(super) fn connective(&mut self, is_and: bool, [a, b]: [usize; 2], weight: f64) {
        match (self.intervals.truth(a), self.intervals.truth(b)) {
            // One side can settle the result, even though the result's own interval does not show it.
            (Some(truth), _) | (_, Some(truth)) if truth != is_and => return self.shift(weight * f64::from(truth)),
            (Some(_), _) => return self.add(b, weight),
            (None, Some(_)) => return self.add(a, weight),
            (None, None) => {}
        }
        if is_and == (weight > 0.0) {
            let deciding = if (self.value(a) < self.value(b)) == is_and { a } else { b };
            self.add(deciding, weight);
        } else if (self.value(a) + self.value(b) > 1.0) == is_and {
            self.add(a, weight);
            self.add(b, weight);
            self.shift(if is_and { -weight } else { 0.0 });
        } else {
            self.shift(weight.max(0.0));
        }
        self.note_error(weight, BOOL_ERROR);
    }

    /// Replaces a weighted select that can go either way by its likelier side, plus the most that the other can add.
    pub(super) fn choice(&mut self, [condition, yes, no]: [usize; 3], weight: f64) {
        let is_taken = self.value(condition) > 0.5;
        let (main, other) = if is_taken { (yes, no) } else { (no, yes) };
        let (main_lo, main_hi) = self.intervals.ends[main];
        let (other_lo, other_hi) = self.intervals.ends[other];
        let gain = weight * if weight > 0.0 { other_hi - main_lo } else { other_lo - main_hi };
        self.add(main, weight);
        self.shift(if is_taken { gain } else { 0.0 });
        self.add(condition, if is_taken { -gain } else { gain });
        // Only settling the condition removes this error, so that gets the blame.
        self.sum.errors[condition] += weight.abs() * (self.intervals.width(main) + self.intervals.width(other));
    }

    /// Passes a weight on to an operand, for a step that is within 1 of `factor` times that.
    pub(super) fn rounded(&mut self, a: usize, weight: f64, factor: f64) {
        self.add(a, weight * factor);
        self.shift(weight.abs());
    }
}
