//! Dropping the items that enough others are at least as good as.
//!
//! If an earlier item of a slot is no worse in any feature, putting it in a result gives a result that ranks higher:
//! it ties at worst, and has a lower number. An item with K such rivals is in none of the top K. This holds only if the
//! whole space is searched, and for a slot that can change on its own.

use trommel_space::{Arrangement, Domain, Region};

use crate::intervals::Intervals;
use crate::items::Items;
use crate::tape::{Source, Tape};
use crate::trend::Trend;

/// Each pair of items is compared, so a longer list is left alone.
const LONGEST_LIST: usize = 2048;

/// The ways in which a change of a step can do harm.
#[derive(Clone, Copy, Default, PartialEq)]
struct Harm {
    falling: bool,
    rising: bool,
}

/// Monotonicity analysis: the harm of each step, handed back from the conditions and the score to their operands.
fn harms(tape: &Tape<'_>, intervals: &Intervals) -> Vec<Harm> {
    let mut harms = vec![Harm::default(); tape.steps.len()];
    for &condition in &tape.conditions {
        harms[condition].falling = true;
    }
    for &(score, order) in tape.score.iter().chain(&tape.later) {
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
            Source::Curve(ref curve) if intervals.is_regular[place] => {
                pass_on(curve.base, Trend::of_curve(curve, intervals, step.ty));
            }
            Source::Curve(ref curve) => pass_on(curve.base, Trend::Unknown),
            Source::Opaque | Source::Sum(_) => {}
        }
    }
    harms
}

/// Narrows the region of a whole space, for a search of the best `wanted`.
pub(crate) fn drop_dominated(tape: &Tape<'_>, region: &mut Region, wanted: usize) {
    let mut intervals = Intervals::default();
    let mut items = Items::default();
    items.gather(tape, region);
    intervals.compute(tape, region, &items);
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
                let change = feature.compare(rival, item);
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
