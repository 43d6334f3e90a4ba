//! Where to split a region. Any split is sound; a good one lowers the bounds of its parts.

use trommel_ir::Op;
use trommel_space::Domain;

use crate::Subproblem;
use crate::bounder::Bounder;
use crate::tape::{Feature, Source};

/// A split goes by a feature if that is to blame for this share of the room between the bound and the bar.
const BLAMED_SHARE: f64 = 0.02;
/// Otherwise it takes the items that lose less than this share of the room apart from the rest.
const BEST_SHARE: f64 = 0.3;

impl Bounder<'_> {
    /// The feature whose spread is most to blame for the error of the last bound, and that share of the error.
    fn culprit(&mut self) -> Option<(&Feature, f64)> {
        let (blame, intervals) = (&mut self.relaxation.errors, &self.intervals);
        if !self.room.is_finite() {
            // There is no bound, so the blame starts at the top and follows whatever is unbounded.
            blame.fill(0.0);
            self.tape
                .conditions
                .iter()
                .chain(self.tape.score.as_ref().map(|score| &score.0))
                .for_each(|&root| blame[root] = 1.0);
        }
        for (place, step) in self.tape.steps.iter().enumerate().rev().filter(|(place, _)| intervals.width(*place) > 0.0)
        {
            let (operands, by_width) = match &step.source {
                Source::Apply(op, _, places) => (&places[..op.arity()], matches!(op, Op::Add | Op::Sub)),
                Source::Lookup(_, index) => (std::slice::from_ref(index), false),
                _ => continue,
            };
            let is_unbounded = |operand: usize| !intervals.width(operand).is_finite();
            let share = |operand: usize| match operands.iter().copied().any(is_unbounded) {
                true => f64::from(is_unbounded(operand)),
                false if by_width => intervals.width(operand),
                false => f64::from(intervals.width(operand) > 0.0),
            };
            let each = blame[place] / operands.iter().map(|&operand| share(operand)).sum::<f64>();
            operands.iter().filter(|_| each.is_finite()).for_each(|&operand| blame[operand] += each * share(operand));
        }
        let varying = self.tape.features.iter().filter(|feature| intervals.width(feature.step) > 0.0);
        varying.map(|feature| (feature, blame[feature.step])).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Splits a region that has just been found open and has several candidates. The part to visit first comes first.
    pub fn branch(&mut self, mut subproblem: Subproblem) -> [Subproblem; 2] {
        let region = &mut subproblem.region;
        let (room, has_bound) = (self.room, self.room.is_finite());
        let longest = (0..region.domains.len()).rev().max_by_key(|&slot| region.domains[slot].length()).unwrap_or(0);
        let culprit = self.culprit().filter(|(_, blame)| *blame > if has_bound { BLAMED_SHARE * room } else { 0.0 });
        let by_feature = culprit.and_then(|(feature, _)| {
            let (slot, domain) = (feature.slot, &region.domains[feature.slot]);
            let keys: Vec<_> = domain.listed().iter().map(|&position| feature.at(position.into())).collect();
            let (lo, hi) =
                keys.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(lo, hi), &key| (lo.min(key), hi.max(key)));
            (domain.length() > 1).then(|| (slot, divided(domain, &keys, lo.midpoint(hi))))
        });
        let (slot, mut parts) = by_feature.unwrap_or_else(|| {
            let losses = if has_bound { &self.assignment.losses[longest][..] } else { &[] };
            let mut sorted = losses.to_vec();
            let median = if sorted.is_empty() {
                0.0
            } else {
                *sorted.select_nth_unstable_by((losses.len() - 1) / 2, f64::total_cmp).1
            };
            (longest, divided(&region.domains[longest], losses, median.min(BEST_SHARE * room)))
        });
        let holds_best = |domain: &Domain| match domain {
            Domain::Run(first, last) => (first..=last).contains(&&self.assignment.best[slot]),
            Domain::List(positions) => positions.contains(&(self.assignment.best[slot] as u32)),
        };
        if has_bound && holds_best(&parts[1]) {
            parts.reverse();
        }
        region.domains[slot] = Domain::Run(0, 0);
        let mut halves = [subproblem.clone(), subproblem];
        for (half, part) in halves.iter_mut().zip(parts) {
            half.region.domains[slot] = part;
        }
        halves
    }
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
    if sides.iter().any(Vec::is_empty) { [low.to_vec(), high.to_vec()] } else { sides }.map(Domain::List)
}
