//! Narrowing the intervals to what a result can have. What a condition or the bar asks of a step is handed back to its
//! operands, down to the sums over the picks, and what those have lost is carried forward again. This is hull
//! consistency. It makes `abs(x - c) <= d` and `floor(x) == c` the same window as `a <= x <= b`.

use trommel_ir::Bounds;
use trommel_space::{Domain, Region};

use super::{EXACT_INTEGERS, Intervals, float_ends};
use crate::items::Items;
use crate::tape::{LEAST_MODERATE, Source, Tape};

/// The share of the sizes involved by which a derived end is moved outward. It is ten times the
/// [tolerance](trommel_ir::NEAR) of reals, and so covers any rounding too.
const MARGIN: f64 = 1e-11;

/// No result that matters is left.
#[derive(Debug)]
pub(crate) struct Contradiction;

/// Ends that allow for the rounding of numbers of their own size, and of this one.
#[inline]
pub(crate) fn widened((lo, hi): (f64, f64), size: f64) -> (f64, f64) {
    let margin = MARGIN * size + LEAST_MODERATE;
    (lo - (MARGIN * lo.abs() + margin), hi + (MARGIN * hi.abs() + margin))
}

impl Intervals {
    /// Keeps a step within these ends, of which a NaN says nothing.
    pub fn narrow(&mut self, tape: &Tape<'_>, step: usize, (lo, hi): (f64, f64)) -> Result<(), Contradiction> {
        let old = self.ends[step];
        if !(lo > old.0 || hi < old.1) || !self.width(step).is_finite() {
            return Ok(());
        }
        let (lo, hi) = if tape.steps[step].ty.is_float() { (lo, hi) } else { (lo.ceil(), hi.floor()) };
        let new = (old.0.max(lo), old.1.min(hi));
        if new.0 > new.1 {
            return Err(Contradiction);
        }
        self.ends[step] = new;
        self.is_narrowed[step] = true;
        Ok(())
    }

    /// Keeps a bool to one value, as a condition demands.
    pub fn demand(&mut self, tape: &Tape<'_>, step: usize, truth: bool) -> Result<(), Contradiction> {
        self.is_demanded[step] = true;
        self.narrow(tape, step, (truth.into(), truth.into()))
    }

    /// Keeps a number within these ends, but for their rounding, as a condition would.
    pub fn demand_within(&mut self, tape: &Tape<'_>, step: usize, ends: (f64, f64)) -> Result<(), Contradiction> {
        self.is_demanded[step] = true;
        self.narrow(tape, step, widened(ends, 0.0))
    }

    /// Hands what has been narrowed back to the operands. A step stays demanded unless they have taken all that over.
    pub fn hand_back(&mut self, tape: &Tape<'_>) -> Result<(), Contradiction> {
        for (place, step) in tape.steps.iter().enumerate().rev() {
            if self.is_narrowed[place] && self.is_regular[place] && self.invert(tape, place)? && self.is_demanded[place]
            {
                self.is_demanded[place] = false;
                for &operand in step.source.operands() {
                    self.is_demanded[operand] = true;
                }
            }
        }
        Ok(())
    }

    /// Bounds again the steps that read a narrowed one.
    pub fn carry_forward(&mut self, tape: &Tape<'_>) -> Result<(), Contradiction> {
        let first = self.is_narrowed.iter().position(|&it| it).unwrap_or(tape.steps.len());
        for (place, step) in tape.steps.iter().enumerate().skip(first) {
            let mut bounds = self.exact[place];
            if self.is_narrowed[place] {
                bounds = within(bounds, self.ends[place])?;
            }
            if step.source.operands().iter().any(|&operand| self.is_narrowed[operand]) {
                bounds = common(bounds, self.by_operands(step))?;
            }
            if bounds != self.exact[place] {
                self.exact[place] = bounds;
                self.ends[place] = float_ends(bounds);
                self.is_narrowed[place] = true;
                self.is_regular[place] |= step.ty.is_float() && bounds.is_finite();
            }
        }
        self.is_narrowed.fill(false);
        Ok(())
    }

    /// Drops the positions with which a sum would leave its ends whatever the other terms are, and says if there were any.
    pub fn sift(&self, tape: &Tape<'_>, items: &Items, region: &mut Region) -> bool {
        let mut has_dropped = false;
        for (place, step) in tape.steps.iter().enumerate().filter(|&(place, _)| self.ends[place] != self.loose[place]) {
            let Source::Sum(numbers) = &step.source else { continue };
            let ((lo, hi), loose) = (self.ends[place], self.loose[place]);
            for (feature, own) in tape.features[numbers.clone()].iter().zip(&items.ends[numbers.clone()]) {
                let (lo, hi) = widened((lo - (loose.1 - own.1), hi - (loose.0 - own.0)), self.magnitude(place));
                if !(lo > own.0 || hi < own.1) {
                    continue;
                }
                has_dropped = true;
                let domain = &mut region.domains[feature.slot];
                match domain {
                    Domain::List(positions) => positions.retain(|&it| (lo..=hi).contains(&feature.at(it.into()))),
                    Domain::Run(first, last) => {
                        let (first, last) = ((*first).max(lo.ceil() as u64), (*last).min(hi.floor() as u64));
                        *domain = if first <= last { Domain::Run(first, last) } else { Domain::List(Vec::new()) };
                    }
                }
            }
        }
        has_dropped
    }
}

/// The part of some bounds that lies within these ends, which are their own but for narrowing.
fn within(bounds: Bounds, (lo, hi): (f64, f64)) -> Result<Bounds, Contradiction> {
    if let Bounds::Float { .. } = bounds {
        return common(bounds, Bounds::float(lo, hi, false));
    }
    // An end that has not been narrowed may have been rounded inward.
    let own = float_ends(bounds);
    let integer = |end: f64| if end.abs() < EXACT_INTEGERS { (end as i64).into() } else { end as i128 };
    let lo = if lo > own.0 { integer(lo) } else { i128::MIN };
    common(bounds, Bounds::int(lo, if hi < own.1 { integer(hi) } else { i128::MAX }))
}

/// What two bounds on the same value leave.
fn common(a: Bounds, b: Bounds) -> Result<Bounds, Contradiction> {
    if let (Bounds::Int { lo, hi }, Bounds::Int { lo: other_lo, hi: other_hi }) = (a, b) {
        let (lo, hi) = (lo.max(other_lo), hi.min(other_hi));
        return if lo <= hi { Ok(Bounds::int(lo, hi)) } else { Err(Contradiction) };
    }
    let (x, y) = (a.float_ends(), b.float_ends());
    let (lo, hi) = (x.0.max(y.0), x.1.min(y.1));
    match (lo <= hi, a.may_be_nan() && b.may_be_nan()) {
        (true, nan) => Ok(Bounds::float(lo, hi, nan)),
        (false, true) => Ok(a),
        (false, false) => Err(Contradiction),
    }
}
