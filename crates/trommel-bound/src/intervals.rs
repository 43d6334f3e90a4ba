//! The bounds of every step over a region, by the op table's own rules.

use trommel_ir::{Bounds, Op, Table, Type};
use trommel_space::Region;

use crate::tape::{Source, Step, Tape};

/// A look-up at more places than this takes the bounds of its whole table.
const LONGEST_SCAN: i128 = 256;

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

impl Intervals {
    /// Bounds the steps over a region whose domains are not empty.
    pub fn compute(&mut self, tape: &Tape<'_>, region: &Region) {
        let Intervals { exact, ends, is_regular } = self;
        exact.clear();
        ends.clear();
        is_regular.clear();
        for step in &tape.steps {
            let bounds = match &step.source {
                _ if let Some(ratio) = step.ratio
                    && let Some(margin) = ratio.margin(ends[ratio.base()]) =>
                {
                    let (first, last) = (ratio.at(ends[ratio.base()].0), ratio.at(ends[ratio.base()].1));
                    Bounds::float(first.min(last) - margin, first.max(last) + margin, false)
                }
                Source::Opaque => step.bounds,
                &Source::Feature(number) => {
                    let (feature, domain) = (&tape.features[number], &region.domains[tape.features[number].slot]);
                    let values = domain.listed().iter().map(|&position| feature.values[position as usize]);
                    let wider = |(lo, hi): (f64, f64), value| {
                        (if value < lo { value } else { lo }, if value > hi { value } else { hi })
                    };
                    match (!feature.values.is_empty()).then(|| values.fold((f64::INFINITY, f64::NEG_INFINITY), wider)) {
                        None => Bounds::int(domain.ends().0.into(), domain.ends().1.into()),
                        Some((lo, hi)) if step.ty.is_float() => Bounds::float(lo, hi, false),
                        Some((lo, hi)) => Bounds::int((lo as i64).into(), (hi as i64).into()),
                    }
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

    /// The value of a bool, if it is the same for the whole region.
    pub fn truth(&self, step: usize) -> Option<bool> {
        (self.width(step) == 0.0).then(|| self.ends[step].0 != 0.0)
    }
}

/// Whether an op on integers, whose result has these bounds, can wrap.
fn may_wrap(step: &Step, bounds: Bounds, exact: &[Bounds]) -> bool {
    let Source::Apply(op, ty, places) = step.source else { return false };
    let (lo, hi) = bounds.ends();
    match op {
        Op::Cast if ty.is_float() => lo == step.ty.limits().0 || hi == step.ty.limits().1,
        Op::Cast => !step.ty.holds(exact[places[0]].ends()),
        // The rules give the whole type where a result can wrap. A single value may have wrapped too, but it is exact.
        _ => (lo, hi) == step.ty.limits(),
    }
}
