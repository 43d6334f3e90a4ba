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

/// How a step moves with an operand: 1 with it, -1 against it, or none if that is not proved.
fn direction(op: Op, ty: Type, intervals: &Intervals, places: [usize; 3], operand: usize) -> Option<i8> {
    let ends = places.map(|place| intervals.ends[place]);
    let sign = |(lo, hi): (f64, f64)| if lo >= 0.0 { Some(1) } else { (hi <= 0.0).then_some(-1) };
    // Two integers that can meet only at their ends are equal when one is as high, and the other as low, as can be.
    let order = |low: usize, high: usize| {
        intervals.magnitude(places[low]).max(intervals.magnitude(places[high])) < 1e15 && ends[low].1 <= ends[high].0
    };
    let ordered = |a: usize, b: usize| if order(a, b) { Some(1) } else { order(b, a).then_some(-1) };
    match (op, operand) {
        (Op::Add | Op::Min | Op::Max | Op::Cast | Op::Sqrt | Op::Floor | Op::Ceil | Op::Round | Op::Trunc, _) => {
            Some(1)
        }
        (Op::Sub | Op::Unscale | Op::Shr, 0) | (Op::Lt | Op::Le | Op::LtNear | Op::LeNear, 1) | (Op::Select, 1 | 2) => {
            Some(1)
        }
        (Op::Sub | Op::Neg | Op::Not | Op::Lt | Op::Le | Op::LtNear | Op::LeNear, _) => Some(-1),
        (Op::And | Op::Or, _) if ty == Type::Bool => Some(1),
        (Op::Mul, _) => sign(ends[1 - operand]),
        (Op::Abs, _) => sign(ends[0]),
        (Op::Div, 0) if ends[1].0 > 0.0 => Some(1),
        (Op::Div, 1) if ends[1].0 > 0.0 => sign(ends[0]).map(|sign| -sign),
        (Op::Eq, _) if ty.is_int() => ordered(operand, 1 - operand),
        (Op::Select, _) => ordered(2, 1),
        _ => None,
    }
}

fn harms(tape: &Tape<'_>, intervals: &Intervals) -> Vec<Harm> {
    let mut harms = vec![Harm::default(); tape.steps.len()];
    tape.conditions.iter().for_each(|&condition| harms[condition].falling = true);
    if let Some((score, order)) = tape.score {
        let Harm { falling, rising } = &mut harms[score];
        let (worsening, _) = order.worse_and_better((falling, rising));
        *worsening = true;
    }
    for (place, step) in tape.steps.iter().enumerate().rev() {
        let Harm { falling, rising } = harms[place];
        let mut pass_on = |operand: usize, direction: Option<i8>| {
            harms[operand].falling |= falling && direction != Some(-1) || rising && direction != Some(1);
            harms[operand].rising |= rising && direction != Some(-1) || falling && direction != Some(1);
        };
        match step.source {
            Source::Apply(op, ty, places) => {
                let is_plain =
                    intervals.is_regular[place] && places.iter().all(|&operand| intervals.width(operand).is_finite());
                (0..op.arity()).for_each(|operand| {
                    pass_on(places[operand], direction(op, ty, intervals, places, operand).filter(|_| is_plain))
                });
            }
            Source::Lookup(_, index) => pass_on(index, None),
            _ => {}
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
        let is_alone = tape.space.picks()[tape.space.slots()[slot].pick].0.arrangement() == Arrangement::Repeating;
        if !is_alone || !(wanted.saturating_add(1)..=LONGEST_LIST).contains(&domain.listed().len()) {
            continue;
        }
        let features: Vec<_> = tape.features.iter().filter(|feature| feature.slot == slot).collect();
        let is_no_worse = |rival: u32, item: u32| {
            features.iter().all(|feature| {
                let (harm, rival, item) = (harms[feature.step], feature.at(rival.into()), feature.at(item.into()));
                // Zeros of two signs are equal, but can give different infinities.
                !(harm.falling && rival.total_cmp(&item).is_lt() || harm.rising && rival.total_cmp(&item).is_gt())
            })
        };
        // A rival that is dropped has enough rivals of its own, and they are this item's too.
        let mut kept = Vec::new();
        for &item in domain.listed() {
            let is_dominated = kept.iter().filter(|&&rival| is_no_worse(rival, item)).nth(wanted - 1).is_some();
            kept.extend((!is_dominated).then_some(item));
        }
        *domain = Domain::List(kept);
    }
}
