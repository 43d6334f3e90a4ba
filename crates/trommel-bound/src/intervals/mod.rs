//! The bounds of every step over a region, by the op table's own rules.

mod inverses;
mod narrowing;

use trommel_ir::{Bounds, Op, Table, Type};
use trommel_space::{Domain, Region};

use crate::items::Items;
use crate::tape::{Feature, Source, Step, Tape};
pub(crate) use narrowing::{Contradiction, widened};

/// A look-up at more places than this takes the bounds of its whole table, so that no step makes a bound slow.
const LONGEST_SCAN: i128 = 256;
/// Integers below this size, and their differences, are exact as doubles.
const EXACT_INTEGERS: f64 = 1e15;

/// They hold for all candidates of a region at first. Once narrowed, they hold only for the results that matter.
#[derive(Default)]
pub(crate) struct Intervals {
    pub exact: Vec<Bounds>,
    /// The same as floats. They are infinite where a NaN is possible.
    pub ends: Vec<(f64, f64)>,
    /// The same before any narrowing.
    pub loose: Vec<(f64, f64)>,
    /// Whether a step follows the arithmetic of real numbers, because it can neither wrap nor leave the finite floats.
    pub is_regular: Vec<bool>,
    /// For a sum, the sizes of its terms added up, which set its rounding error.
    terms: Vec<f64>,
    /// Whether a step's ends have been narrowed since the steps that read it were last bounded.
    is_narrowed: Vec<bool>,
    /// Whether keeping a step within its ends is the whole of what some condition asks, or of one side of that.
    pub is_demanded: Vec<bool>,
}

fn table_bounds(table: &Table, (first, last): (i128, i128)) -> Option<Bounds> {
    let entries = table.values().get(first as usize..=last as usize).filter(|_| last - first < LONGEST_SCAN)?;
    entries.iter().map(|&value| Bounds::of_value(table.ty(), value)).reduce(Bounds::union)
}

/// The exact ends of a feature that is an integer, and has these as floats.
#[inline]
fn integer_ends(feature: &Feature, domain: &Domain, (lo, hi): (f64, f64)) -> (i128, i128) {
    if let Some(table) = &feature.wide {
        let values = domain.listed().iter().map(|&position| table.values()[position as usize].as_int());
        values.fold((i128::MAX, i128::MIN), |(lo, hi), value| (lo.min(value), hi.max(value)))
    } else if feature.values.is_empty() {
        (domain.ends().0.into(), domain.ends().1.into())
    } else {
        ((lo as i64).into(), (hi as i64).into())
    }
}

/// The bounds of a step that is a ratio, if its divisor is clearly positive.
fn ratio_bounds(step: &Step, ends: &[(f64, f64)]) -> Option<Bounds> {
    let ratio = step.ratio?;
    let base = ends[ratio.base()];
    let margin = ratio.margin(base)?;
    let (first, last) = (ratio.at(base.0), ratio.at(base.1));
    Some(Bounds::float(first.min(last) - margin, first.max(last) + margin, false))
}

#[inline]
fn float_ends(bounds: Bounds) -> (f64, f64) {
    // The processor converts 64 bits several times faster than the library converts 128.
    let float = |end: i128| i64::try_from(end).map_or_else(|_| end as f64, |end| end as f64);
    match bounds {
        Bounds::Int { lo, hi } => (float(lo), float(hi)),
        Bounds::Float { nan: true, .. } => (f64::NEG_INFINITY, f64::INFINITY),
        Bounds::Float { lo, hi, .. } => (lo, hi),
    }
}

impl Intervals {
    /// Bounds the steps over a region, which has these items.
    pub fn compute(&mut self, tape: &Tape<'_>, region: &Region, items: &Items) {
        self.exact.clear();
        self.ends.clear();
        self.is_regular.clear();
        self.terms.clear();
        for step in &tape.steps {
            let mut terms = 0.0;
            let bounds = if let Source::Sum(numbers) = &step.source {
                let ends = &items.ends[numbers.clone()];
                terms = ends.iter().map(|(lo, hi)| crate::vectors::greatest(-lo, *hi)).sum();
                if step.ty.is_float() {
                    // Rounding is monotone, and these are added in the rule's own order.
                    Bounds::float(ends.iter().map(|it| it.0).sum(), ends.iter().map(|it| it.1).sum(), false)
                } else {
                    let each = tape.features[numbers.clone()].iter().zip(ends);
                    let each = each.map(|(feature, &ends)| integer_ends(feature, &region.domains[feature.slot], ends));
                    let (lo, hi) = each
                        .fold((0_i128, 0_i128), |sum, term| (sum.0.wrapping_add(term.0), sum.1.wrapping_add(term.1)));
                    Bounds::int(lo, hi)
                }
            } else {
                self.by_operands(step)
            };
            let wraps = step.ty.is_int() && may_wrap(step, bounds, &self.exact);
            let ends = float_ends(bounds);
            self.is_regular.push(!wraps && ends.0.is_finite() && ends.1.is_finite());
            self.ends.push(ends);
            self.exact.push(bounds);
            self.terms.push(terms);
        }
        self.loose.clone_from(&self.ends);
        for flags in [&mut self.is_narrowed, &mut self.is_demanded] {
            flags.clear();
            flags.resize(tape.steps.len(), false);
        }
    }

    /// The bounds that a step has by those of its operands.
    #[inline]
    fn by_operands(&self, step: &Step) -> Bounds {
        match &step.source {
            Source::Opaque | Source::Sum(_) => step.bounds,
            Source::Lookup(table, index) => table_bounds(table, self.exact[*index].ends()).unwrap_or(step.bounds),
            Source::Curve(curve) => {
                let values = curve.values[curve.places(self.ends[curve.base])].iter();
                values.map(|&value| Bounds::of_value(step.ty, value)).reduce(Bounds::union).unwrap_or(step.bounds)
            }
            Source::Apply(Op::Div, ..) if let Some(bounds) = ratio_bounds(step, &self.ends) => bounds,
            &Source::Apply(op, ty, places) => {
                let operands = places.map(|place| self.exact[place]);
                match operands.map(Bounds::only_value) {
                    [Some(a), Some(b), Some(c)] if ty != Type::I128 => {
                        Bounds::of_value(step.ty, op.eval(ty, step.ty, [a, b, c]))
                    }
                    _ => op.tight_bounds(ty, step.ty, operands, places[0] == places[1]),
                }
            }
        }
    }

    pub fn width(&self, step: usize) -> f64 {
        self.ends[step].1 - self.ends[step].0
    }

    /// The width before any narrowing.
    pub fn loose_width(&self, step: usize) -> f64 {
        self.loose[step].1 - self.loose[step].0
    }

    /// The size of a step, or of its terms if they cancel.
    #[inline]
    pub fn magnitude(&self, step: usize) -> f64 {
        use crate::vectors::greatest;
        greatest(greatest(-self.ends[step].0, self.ends[step].1), self.terms[step])
    }

    /// Whether the ends of two steps that are integers have not been rounded.
    pub fn are_exact(&self, a: usize, b: usize) -> bool {
        self.magnitude(a).max(self.magnitude(b)) < EXACT_INTEGERS
    }

    /// The value of a bool, if it is the same throughout.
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
