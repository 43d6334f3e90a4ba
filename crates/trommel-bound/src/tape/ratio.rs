//! Quotients such as `armor / (armor + 1000)`, whose two sides move together. Bounded side by side they would seem to
//! vary far more than they do.

use trommel_ir::{Op, Type};

use super::{LEAST_MODERATE, Source, Step};

/// The most steps that are followed back from a side. It keeps their roundings well within [`ROUNDING`].
const DEEPEST: usize = 8;
/// The relative error allowed for a side: some 900 roundings of a double.
const ROUNDING: f64 = 1e-13;
/// A divisor must keep this share of the size of its terms, so that cancellation leaves it most of its digits.
const LEAST_DIVISOR: f64 = 1e-6;
/// Slopes of this size can be multiplied and squared without overflow or underflow.
const MODERATE_SLOPES: std::ops::Range<f64> = 1e-60..1e60;

/// `slope * base + offset`
#[derive(Clone, Copy)]
struct Line {
    base: usize,
    slope: f64,
    offset: f64,
    /// The sum of the sizes of the constants that were added, which sets the rounding error.
    offset_size: f64,
}

/// A step as a line in the earliest step that it follows through constants.
fn line(steps: &[Step], step: usize) -> Line {
    let mut line = Line { base: step, slope: 1.0, offset: 0.0, offset_size: 0.0 };
    let constant = |place: usize| steps[place].bounds.only_value().map(|value| value.to_f64(steps[place].ty));
    for _ in 0..DEEPEST {
        let Step { source: Source::Apply(op, from, [a, b, _]), ty, bounds, .. } = steps[line.base] else { break };
        let may_wrap = ty.is_int() && bounds.ends() == ty.limits();
        if may_wrap || !bounds.is_finite() {
            break;
        }
        let (factor, addend) = match (op, constant(b)) {
            (Op::Add, Some(addend)) => (1.0, addend),
            (Op::Sub, Some(subtrahend)) => (1.0, -subtrahend),
            (Op::Mul, Some(factor)) => (factor, 0.0),
            (Op::Div, Some(divisor)) if ty.is_float() => (divisor.recip(), 0.0),
            (Op::Unscale, Some(digits)) => (10_f64.powi(-digits as i32), 0.0),
            (Op::Cast, _) if from.is_int() && matches!(ty, Type::I128 | Type::F64) => (1.0, 0.0),
            // Whatever is no such line is the base.
            _ => break,
        };
        let shift = line.slope * addend;
        line = Line {
            base: a,
            slope: line.slope * factor,
            offset: line.offset + shift,
            offset_size: line.offset_size + shift.abs(),
        };
    }
    line
}

/// The quotient of two lines in one step: a linear fractional function. On either side of its pole it is monotone and
/// bends one way, so its ends give its interval, and it has tangents and chords.
#[derive(Clone, Copy)]
pub(crate) struct Ratio {
    above: Line,
    below: Line,
}

impl Ratio {
    /// The ratio that the quotient of two steps is, if they follow the same one.
    pub fn of(steps: &[Step], dividend: usize, divisor: usize) -> Option<Ratio> {
        let above = line(steps, dividend);
        let below = line(steps, divisor);
        let is_moderate = |line: Line| MODERATE_SLOPES.contains(&line.slope.abs());
        (above.base == below.base && is_moderate(above) && is_moderate(below)).then_some(Ratio { above, below })
    }

    pub fn base(self) -> usize {
        self.above.base
    }

    fn divisor(self, base: f64) -> f64 {
        self.below.slope * base + self.below.offset
    }

    pub fn at(self, base: f64) -> f64 {
        (self.above.slope * base + self.above.offset) / self.divisor(base)
    }

    pub fn slope(self, base: f64) -> f64 {
        (self.above.slope * self.below.offset - self.above.offset * self.below.slope) / self.divisor(base).powi(2)
    }

    /// Whether it bends up, where its divisor is positive.
    pub fn is_convex(self, base: f64) -> bool {
        self.slope(base) * self.below.slope < 0.0
    }

    /// More than rounding can move it while its base is within these ends, if the divisor is clearly positive there.
    pub fn margin(self, (lo, hi): (f64, f64)) -> Option<f64> {
        let size = |line: Line| line.slope.abs() * lo.abs().max(hi.abs()) + line.offset_size;
        let least = self.divisor(lo).min(self.divisor(hi));
        let is_clear = least > LEAST_DIVISOR * size(self.below) + LEAST_MODERATE;
        let greatest = is_clear.then(|| self.at(lo).abs().max(self.at(hi).abs()))?;
        // Errors of da and db move a / b by (da + |a / b| * db) / b at most.
        let margin = ROUNDING * (size(self.above) + greatest * size(self.below)) / least;
        margin.is_finite().then_some(margin)
    }
}
