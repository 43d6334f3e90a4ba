//! Dropping the items that enough others are at least as good as.
//!
//! If an earlier item of a slot is no worse in any feature, putting it in a result gives a result that ranks higher:
//! it ties at worst, and has a lower number. An item with K such rivals is in none of the top K. This holds only if the
//! whole space is searched, and for a slot that can change on its own.

use trommel_ir::{Op, Type};
use trommel_space::{Arrangement, Domain, Region};

use crate::intervals::Intervals;
use crate::tape::{Source, Tape};

/// Each pair of items is compared, so a longer list is left alone.
const LONGEST_LIST: usize = 2048;

/// The ways in which a change of a step can do harm.
#[derive(Clone, Copy, Default, PartialEq)]
struct Harm {
    falling: bool,
    rising: bool,
}

/// How a step moves when one of its operands rises.
#[derive(Clone, Copy, PartialEq)]
enum Trend {
    Rising,
    Falling,
    Unknown,
}

impl Trend {
    fn proved(rises: bool, falls: bool) -> Trend {
        match (rises, falls) {
            (true, _) => Trend::Rising,
            (false, true) => Trend::Falling,
            (false, false) => Trend::Unknown,
        }
    }

    /// That of an op which neither wraps nor overflows.
    fn of(op: Op, ty: Type, intervals: &Intervals, places: [usize; 3], operand: usize) -> Trend {
        let ends = places.map(|place| intervals.ends[place]);
        let by_sign = |(lo, hi): (f64, f64)| Trend::proved(lo >= 0.0, hi <= 0.0);
        let is_below = |a: usize, b: usize| intervals.are_exact(places[a], places[b]) && ends[a].1 <= ends[b].0;
        let by_order = |a: usize, b: usize| Trend::proved(is_below(a, b), is_below(b, a));
        match (op, operand) {
            (Op::Add | Op::Min | Op::Max | Op::Cast | Op::Sqrt, _) => Trend::Rising,
            (Op::Floor | Op::Ceil | Op::Round | Op::Trunc, _) => Trend::Rising,
            (Op::Sub | Op::Unscale | Op::Shr, 0) => Trend::Rising,
            (Op::Sub | Op::Neg | Op::Not, _) => Trend::Falling,
            (Op::Lt | Op::Le | Op::LtNear | Op::LeNear, 0) => Trend::Falling,
            (Op::Lt | Op::Le | Op::LtNear | Op::LeNear, _) => Trend::Rising,
            (Op::And | Op::Or, _) if ty == Type::Bool => Trend::Rising,
            (Op::Mul, _) => by_sign(ends[1 - operand]),
            (Op::Abs, _) => by_sign(ends[0]),
            (Op::Div, 0) if ends[1].0 > 0.0 => Trend::Rising,
            (Op::Div, 1) if ends[1].0 > 0.0 && ends[0].0 >= 0.0 => Trend::Falling,
            (Op::Div, 1) if ends[1].0 > 0.0 && ends[0].1 <= 0.0 => Trend::Rising,
            // Integers that can meet only at their ends are equal when one is as high, and the other as low, as can be.
            (Op::Eq, _) if ty.is_int() => by_order(operand, 1 - operand),
            (Op::Select, 0) => by_order(2, 1),
            (Op::Select, _) => Trend::Rising,
            (Op::Div | Op::Eq | Op::Unscale | Op::Rem | Op::Modulo, _) => Trend::Unknown,
            (Op::And | Op::Or | Op::Xor | Op::Shl | Op::Shr | Op::Bitcast, _) => Trend::Unknown,
            (Op::Popcount | Op::LeadingZeros | Op::TrailingZeros, _) => Trend::Unknown,
            // Even those that rise in theory are not rounded correctly, and so may dip.
            (Op::Exp | Op::Log | Op::Pow | Op::Sin | Op::Cos | Op::Tan | Op::Atan2, _) => Trend::Unknown,
        }
    }
}

/// Monotonicity analysis: the harm of each step, handed back from the conditions and the score to their operands.
fn harms(tape: &Tape<'_>, intervals: &Intervals) -> Vec<Harm> {
    let mut harms = vec![Harm::default(); tape.steps.len()];
    for &condition in &tape.conditions {
        harms[condition].falling = true;
    }
    if let Some((score, order)) = tape.score {
        let Harm { falling, rising } = &mut harms[score];
        let (worsening, _) = order.worse_and_better((falling, rising));
        *worsening = true;
    }
    for (place, step) in tape.steps.iter().enumerate().rev() {
        let Harm { falling, rising } = harms[place];
        let mut pass_on = |operand: usize, trend: Trend| {
            harms[operand].falling |= falling && trend != Trend::Falling || rising && trend != Trend::Rising;
            harms[operand].rising |= rising && trend != Trend::Falling || falling && trend != Trend::Rising;
        };
        match step.source {
            Source::Apply(op, ty, places) => {
                let is_plain =
                    intervals.is_regular[place] && places.iter().all(|&operand| intervals.width(operand).is_finite());
                for operand in 0..op.arity() {
                    let trend = if is_plain { Trend::of(op, ty, intervals, places, operand) } else { Trend::Unknown };
                    pass_on(places[operand], trend);
                }
            }
            Source::Lookup(_, index) => pass_on(index, Trend::Unknown),
            Source::Opaque | Source::Feature(_) => {}
        }
    }
    harms
}

/// Narrows the region of a whole space, for a search of the best `wanted`.
pub(crate) fn drop_dominated(tape: &Tape<'_>, region: &mut Region, wanted: usize) {
    let mut intervals = Intervals::default();
    intervals.compute(tape, region);
    let harms = harms(tape, &intervals);
    for (slot, domain) in region.domains.iter_mut().enumerate() {
        let is_alone = tape.space.pick_of(slot).0.arrangement() == Arrangement::Repeating;
        if !is_alone
            || tape.is_hidden[slot]
            || !(wanted.saturating_add(1)..=LONGEST_LIST).contains(&domain.listed().len())
        {
            continue;
        }
        let features: Vec<_> = tape.features.iter().filter(|feature| feature.slot == slot).collect();
        let is_no_worse = |rival: u32, item: u32| {
            features.iter().all(|feature| {
                let harm = harms[feature.step];
                // Zeros of two signs are equal, but can give different infinities.
                let change = feature.at(rival.into()).total_cmp(&feature.at(item.into()));
                !(harm.falling && change.is_lt() || harm.rising && change.is_gt())
            })
        };
        // A rival that is dropped has enough rivals of its own, and they are this item's too.
        let mut kept = Vec::new();
        for &item in domain.listed() {
            let is_dominated = kept.iter().filter(|&&rival| is_no_worse(rival, item)).nth(wanted - 1).is_some();
            if !is_dominated {
                kept.push(item);
            }
        }
        *domain = Domain::List(kept);
    }
}
