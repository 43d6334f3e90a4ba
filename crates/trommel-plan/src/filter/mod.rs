//! From a problem to a filter: a graph of 32- and 64-bit integers and `f32` that may pass too much, but never too
//! little.
//!
//! A node of the problem is lowered in up to three ways, each on demand:
//!
//! - a bool to a [`Truth`], which knows when it is unsure;
//! - an integer or a decimal to an exact [`Linear`](exact::Linear) sum, in the narrowest type that holds it;
//! - any number to an approximate [`Form`](form::Form), with a bound on its error.
//!
//! Sums stay symbolic until something needs their value, and the [`Emitter`] then groups their terms by level.
//! Where a lowering cannot vouch for a value it raises a *doubt*, and the candidate goes to the host.

mod approximate;
mod arithmetic;
mod comparisons;
mod elementary;
mod emitter;
mod estimate;
mod exact;
mod form;
mod loops;
mod margins;
mod products;
mod subject;
#[cfg(test)]
mod tests;
mod threshold;
mod truth;

use rustc_hash::FxHashMap;
use trommel_ir::{Graph, NodeId, Op};

use crate::layout::Layout;
pub use emitter::Emitter;
pub use subject::Subject;
pub use threshold::Threshold;
pub use truth::Truth;

/// A test of candidates that a device can run.
pub struct Filter {
    /// The graph that holds its nodes.
    pub emitter: Emitter,
    /// The position of each slot, then the low digit of a split slot.
    pub inputs: Vec<NodeId>,
    /// The words that [`Threshold::words`] makes.
    pub threshold_inputs: [NodeId; Threshold::WORDS],
    /// How to tell it the bar, in a ranked search.
    pub threshold: Option<Threshold>,
    /// The requirements on outer slots alone.
    pub outer: Truth,
    /// All else: that the cell is a candidate, meets the other requirements and reaches the bar.
    pub rest: Truth,
    /// A `U32`: about how many instructions the cell's loops take, if it has any.
    pub loop_work: Option<NodeId>,
    /// The most that this can be.
    pub most_loop_work: f64,
}

impl Filter {
    pub(crate) fn new(subject: &Subject<'_>, layout: &Layout) -> Filter {
        let mut lowering = Lowering::new(subject, layout);
        let always = lowering.out.bool(true);
        let is_candidate =
            Truth::exactly(layout.constraint(&subject.problem.space, &mut lowering.out, &lowering.inputs));
        let (outer, rest) = if subject.is_too_large {
            (Truth::exactly(always), Truth { sure: lowering.never, maybe: always })
        } else {
            lowering.requirements()
        };
        let rest = lowering.out.both(is_candidate, rest);
        let loop_work = (subject.has_loops && !subject.is_too_large).then(|| lowering.loop_work());
        let most_loop_work = loop_work.map_or(0.0, |_| subject.most_loop_work());
        Filter {
            threshold: lowering.threshold,
            emitter: lowering.out,
            inputs: lowering.inputs,
            threshold_inputs: lowering.threshold_inputs,
            outer,
            rest,
            loop_work,
            most_loop_work,
        }
    }
}

/// The making of one filter. It remembers what each node of `source` has become in `out`.
struct Lowering<'a> {
    subject: &'a Subject<'a>,
    source: &'a Graph,
    out: Emitter,
    /// The slot whose position is the sum of an outer and an inner input.
    split: Option<usize>,
    inputs: Vec<NodeId>,
    threshold_inputs: [NodeId; Threshold::WORDS],
    threshold: Option<Threshold>,
    /// The constant false of `out`.
    never: NodeId,
    truths: FxHashMap<NodeId, Truth>,
    linears: FxHashMap<NodeId, exact::Linear>,
    forms: FxHashMap<NodeId, form::Form>,
    /// The variables of each loop, inside it and after it.
    carried: FxHashMap<(NodeId, Option<u32>), loops::Carried>,
    /// For sums of terms, a least value that the requirements so far demand.
    facts: FxHashMap<Vec<(NodeId, i128)>, i128>,
}

impl<'a> Lowering<'a> {
    fn new(subject: &'a Subject<'a>, layout: &Layout) -> Self {
        let (mut emitter, inputs) = Emitter::new(&subject.problem.space, layout);
        let threshold_inputs = std::array::from_fn(|word| emitter.word_input((inputs.len() + word) as u32));
        Lowering {
            subject,
            source: &subject.graph,
            split: layout.split_slot(),
            inputs,
            threshold_inputs,
            threshold: subject.reaches_bar.map(|(_, threshold)| threshold),
            never: emitter.bool(false),
            truths: FxHashMap::default(),
            linears: FxHashMap::default(),
            forms: FxHashMap::default(),
            carried: FxHashMap::default(),
            facts: FxHashMap::default(),
            out: emitter,
        }
    }

    /// The two parts of [`Filter`].
    fn requirements(&mut self) -> (Truth, Truth) {
        let always = Truth::exactly(self.out.bool(true));
        let (mut outer, mut rest) = (always, always);
        for &condition in &self.subject.conditions {
            let truth = self.truth(condition);
            self.learn(condition);
            let is_outer = self.out.level(truth.maybe).is_outer() && !self.subject.has_loops;
            let part = if is_outer { &mut outer } else { &mut rest };
            *part = self.out.both(*part, truth);
        }
        let reaches_bar = self.subject.reaches_bar.map_or(always, |(test, _)| self.truth(test));
        let (stuck, doubt) = self.word(self.subject.problem.stuck);
        let seems_finished = self.out.with_int(Op::Eq, stuck, 0);
        let is_finished = self.out.and_not(seems_finished, doubt);
        // Only the host can finish a loop that ran out of turns here.
        let unfinished = self.out.not(is_finished);
        let reaches_bar = self.out.doubted(reaches_bar, unfinished);
        (outer, self.out.both(rest, reaches_bar))
    }

    fn ends(&self, id: NodeId) -> (i128, i128) {
        self.source.bounds(id).ends()
    }
}

/// Runs a step of a recursion on a stack that grows as needed.
fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    /// Far more than the frames between two calls take, even in a debug build.
    const RED_ZONE: usize = 128 << 10;
    /// As much as a thread starts with, so that growing is rare.
    const GROWTH: usize = 2 << 20;
    stacker::maybe_grow(RED_ZONE, GROWTH, step)
}
