//! Where to split a region. Any split is sound; a good one lowers the bounds of its parts.

use trommel_ir::Op;
use trommel_space::{Domain, Region};

use crate::Subproblem;
use crate::bounder::Bounder;
use crate::program::Program;
use crate::tape::{Feature, Source};

/// A split goes by a feature if that is to blame for this share of the room between the bound and the bar. With less
/// blame, even an exact bound in that feature would rule out little.
const BLAMED_SHARE: f64 = 0.002;
/// Otherwise it takes the items that lose less than this share of the room apart from the rest, whose bound then
/// falls by as much. A greater share lowers that further, but leaves more in the part whose bound stays.
const BEST_SHARE: f64 = 0.3;

impl Bounder<'_> {
    /// Notes the error of each step in the lowest bound, or else starts the blame at the top.
    fn note_errors(&mut self) {
        self.relaxation.clear(self.tape.steps.len());
        if self.program.room.is_finite() {
            for (&limit, &multiplier) in self.relaxed.iter().zip(&self.program.multipliers) {
                self.relaxation.add_limit(limit, multiplier);
            }
            return self.relaxation.reduce(self.tape, &self.intervals, &self.values);
        }
        for root in self.tape.conditions.iter().copied().chain(self.tape.score.map(|(step, _)| step)) {
            self.relaxation.errors[root] = 1.0;
        }
    }

    /// As [`Listing::looseness`](crate::Listing::looseness).
    pub fn looseness(&mut self) -> f64 {
        self.note_errors();
        self.relaxation.errors.iter().sum::<f64>() / self.program.room
    }

    /// The feature whose spread is most to blame for the error of the last bound, and that share of the error.
    fn most_blamed(&mut self) -> Option<(&Feature, f64)> {
        self.note_errors();
        let intervals = &self.intervals;
        let blame = &mut self.relaxation.errors;
        let varies = |step: usize| intervals.loose_width(step) > 0.0;
        let is_unbounded = |step: usize| !intervals.loose_width(step).is_finite();
        for (place, step) in self.tape.steps.iter().enumerate().rev().filter(|(place, _)| varies(*place)) {
            // Only the operands of a sum have widths in the same units. Those of other ops share the blame equally.
            let operands = step.source.operands();
            let by_width = matches!(step.source, Source::Apply(Op::Add | Op::Sub, ..));
            let any_unbounded = operands.iter().copied().any(is_unbounded);
            let share = |operand: usize| match any_unbounded {
                true => f64::from(is_unbounded(operand)),
                false if by_width => intervals.loose_width(operand),
                false => f64::from(varies(operand)),
            };
            let each = blame[place] / operands.iter().map(|&operand| share(operand)).sum::<f64>();
            if each.is_finite() {
                for &operand in operands {
                    blame[operand] += each * share(operand);
                }
            }
        }
        // Blaming only the features that the solution uses takes more splits, since it leaves each sum half settled.
        let widths = self.items.ends.iter().map(|(lo, hi)| hi - lo);
        let varying = self.tape.features.iter().zip(widths).filter(|(_, width)| *width > 0.0);
        let blames = varying.map(|(feature, width)| {
            (feature, blame[feature.step] * width / intervals.loose_width(feature.step).max(width))
        });
        blames.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Spatial branching: a slot, cut at the middle of the range of the feature that is most to blame.
    fn split_by_feature(&mut self, region: &Region) -> Option<(usize, [Domain; 2])> {
        let least_blame = if self.program.room.is_finite() { BLAMED_SHARE * self.program.room } else { 0.0 };
        let (feature, _) = self.most_blamed().filter(|(_, blame)| *blame > least_blame)?;
        let domain = &region.domains[feature.slot];
        let keys: Vec<_> = domain.listed().iter().map(|&position| feature.at(position.into())).collect();
        let lo = keys.iter().copied().fold(f64::INFINITY, f64::min);
        let hi = keys.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        (domain.length() > 1).then(|| (feature.slot, divided(domain, &keys, lo.midpoint(hi))))
    }

    /// The longest slot, cut into its best items and the rest.
    fn split_by_loss(&self, region: &Region) -> (usize, [Domain; 2]) {
        let longest = (0..region.domains.len()).rev().max_by_key(|&slot| region.domains[slot].length()).unwrap_or(0);
        let Program { room, gains, best, .. } = &self.program;
        let kept = self.program.kept(&self.items, longest).filter(|_| room.is_finite());
        let losses: Vec<_> = kept.map(|item| gains[best[longest]] - gains[item]).collect();
        let limit = median(&losses).min(BEST_SHARE * room);
        (longest, divided(&region.domains[longest], &losses, limit))
    }

    /// Splits a region that has just been found open and has several candidates. The part to visit first comes first.
    pub fn branch(&mut self, subproblem: Subproblem) -> [Subproblem; 2] {
        let region = &subproblem.region;
        let is_bounded = self.program.room.is_finite();
        if is_bounded {
            self.program.price_lowest(&self.items);
        }
        let (slot, mut parts) = self.split_by_feature(region).unwrap_or_else(|| self.split_by_loss(region));
        let best = || self.items.positions[self.program.best[slot]];
        let holds_best = |domain: &Domain| match domain {
            Domain::Run(first, last) => (*first..=*last).contains(&best()),
            Domain::List(positions) => positions.contains(&(best() as u32)),
        };
        if is_bounded && holds_best(&parts[1]) {
            parts.reverse();
        }
        subproblem.with_parts(slot, parts)
    }
}

impl Subproblem {
    /// Splits one of several candidates by their numbers, the lower first.
    pub fn split_in_order(self) -> [Subproblem; 2] {
        let domains = &self.region.domains;
        let slot = domains.iter().position(|domain| domain.length() > 1).expect("it has several candidates");
        let parts = divided(&domains[slot], &[], 0.0);
        self.with_parts(slot, parts)
    }

    /// Splits it into these parts of a slot's domain.
    pub fn with_parts(mut self, slot: usize, parts: [Domain; 2]) -> [Subproblem; 2] {
        // This spares the clone a list that is about to be replaced.
        self.region.domains[slot] = Domain::Run(0, 0);
        let mut halves = [self.clone(), self];
        for (half, part) in halves.iter_mut().zip(parts) {
            half.region.domains[slot] = part;
        }
        halves
    }
}

/// The lower median, or zero of nothing.
fn median(values: &[f64]) -> f64 {
    if values.is_empty() {
        return 0.0;
    }
    *values.to_vec().select_nth_unstable_by((values.len() - 1) / 2, f64::total_cmp).1
}

/// The positions whose keys are at most `limit` and the others, or else the two halves.
fn divided(domain: &Domain, keys: &[f64], limit: f64) -> [Domain; 2] {
    let Domain::List(positions) = domain else {
        let (first, last) = domain.ends();
        return [Domain::Run(first, first.midpoint(last)), Domain::Run(first.midpoint(last) + 1, last)];
    };
    let side = |is_low: bool| {
        positions.iter().zip(keys).filter(|(_, key)| (**key <= limit) == is_low).map(|(&it, _)| it).collect::<Vec<_>>()
    };
    let sides = [side(true), side(false)];
    let (low, high) = positions.split_at(positions.len() / 2);
    let parts = if sides.iter().any(Vec::is_empty) { [low.to_vec(), high.to_vec()] } else { sides };
    parts.map(Domain::List)
}
