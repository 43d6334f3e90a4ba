//! The bounds of every step over a region, by the op table's own rules.

use trommel_ir::{Bounds, Op, Table, Type};
use trommel_space::{Domain, Region};

use crate::tape::{Feature, Source, Step, Tape};

/// A look-up at more places than this takes the bounds of its whole table, so that no step makes a bound slow.
const LONGEST_SCAN: i128 = 256;
/// Integers below this size, and their differences, are exact as doubles.
const EXACT_INTEGERS: f64 = 1e15;

#[derive(Default)]
pub(crate) struct Intervals {
    pub exact: Vec<Bounds>,
    /// The same as floats. They are infinite where a NaN is possible.
    pub ends: Vec<(f64, f64)>,
    /// Whether a step follows the arithmetic of real numbers, because it can neither wrap nor leave the finite floats.
    pub is_regular: Vec<bool>,
}

fn table_bounds(table: &Table, (first, last): (i128, i128)) -> Option<Bounds> {
    let entries = table.values().get(first as usize..=last as usize).filter(|_| last - first < LONGEST_SCAN)?;
    entries.iter().map(|&value| Bounds::of_value(table.ty(), value)).reduce(Bounds::union)
}

fn feature_bounds(feature: &Feature, ty: Type, domain: &Domain) -> Bounds {
    if feature.values.is_empty() {
        let (first, last) = domain.ends();
        return Bounds::int(first.into(), last.into());
    }
    let (mut lo, mut hi) = (f64::INFINITY, f64::NEG_INFINITY);
    for &position in domain.listed() {
        // A feature is never a NaN, so these plain comparisons do, and they are quicker than `min` and `max`.
        let value = feature.values[position as usize];
        lo = if value < lo { value } else { lo };
        hi = if value > hi { value } else { hi };
    }
    if ty.is_float() { Bounds::float(lo, hi, false) } else { Bounds::int((lo as i64).into(), (hi as i64).into()) }
}

/// The bounds of a step that is a ratio, if its divisor is clearly positive.
fn ratio_bounds(step: &Step, ends: &[(f64, f64)]) -> Option<Bounds> {
    let ratio = step.ratio?;
    let base = ends[ratio.base()];
    let margin = ratio.margin(base)?;
    let (first, last) = (ratio.at(base.0), ratio.at(base.1));
    Some(Bounds::float(first.min(last) - margin, first.max(last) + margin, false))
}

impl Intervals {
    /// Bounds the steps over a region whose domains are not empty.
    pub fn compute(&mut self, tape: &Tape<'_>, region: &Region) {
        let Intervals { exact, ends, is_regular } = self;
        exact.clear();
        ends.clear();
        is_regular.clear();
        for step in &tape.steps {
            let bounds = match &step.source {
                Source::Apply(Op::Div, ..) if let Some(bounds) = ratio_bounds(step, ends) => bounds,
                Source::Opaque => step.bounds,
                &Source::Feature(number) => {
                    let feature = &tape.features[number];
                    feature_bounds(feature, step.ty, &region.domains[feature.slot])
                }
                Source::Lookup(table, index) => table_bounds(table, exact[*index].ends()).unwrap_or(step.bounds),
                &Source::Apply(op, ty, places) => {
                    let operands = places.map(|place| exact[place]);
                    match operands.map(Bounds::only_value) {
                        [Some(a), Some(b), Some(c)] if ty != Type::I128 => {
                            Bounds::of_value(step.ty, op.eval(ty, step.ty, [a, b, c]))
                        }
                        _ => op.tight_bounds(ty, step.ty, operands, places[0] == places[1]),
                    }
                }
            };
            let wraps = step.ty.is_int() && may_wrap(step, bounds, exact);
            let float_ends = if bounds.may_be_nan() { (f64::NEG_INFINITY, f64::INFINITY) } else { bounds.float_ends() };
            is_regular.push(!wraps && float_ends.0.is_finite() && float_ends.1.is_finite());
            ends.push(float_ends);
            exact.push(bounds);
        }
    }

    pub fn width(&self, step: usize) -> f64 {
        self.ends[step].1 - self.ends[step].0
    }

    pub fn magnitude(&self, step: usize) -> f64 {
        self.ends[step].0.abs().max(self.ends[step].1.abs())
    }

    /// Whether the ends of two steps that are integers have not been rounded.
    pub fn are_exact(&self, a: usize, b: usize) -> bool {
        self.magnitude(a).max(self.magnitude(b)) < EXACT_INTEGERS
    }

    /// The value of a bool, if it is the same for the whole region.
    pub fn truth(&self, step: usize) -> Option<bool> {
        (self.width(step) == 0.0).then(|| self.ends[step].0 != 0.0)
    }
}

/// Whether an op that gives an integer within these bounds can wrap, or hold a float at the end of its type.
fn may_wrap(step: &Step, bounds: Bounds, exact: &[Bounds]) -> bool {
    let Source::Apply(op, ty, places) = step.source else { return false };
    let (lo, hi) = bounds.ends();
    if op != Op::Cast {
        // The rules give the whole type where a result can wrap. A single value may have wrapped too, but it is exact.
        return (lo, hi) == step.ty.limits();
    }
    if ty.is_float() {
        lo == step.ty.limits().0 || hi == step.ty.limits().1
    } else {
        !step.ty.holds(exact[places[0]].ends())
    }
}
