//! From a problem to a filter: a graph of integers, singles and doubles that may pass too much, but never too
//! little.
//!
//! A node of the problem is lowered in up to four ways, each on demand:
//!
//! - a bool to a [`Truth`], which knows when it is unsure;
//! - an integer or a decimal to an exact [`Linear`](exact::Linear) sum, in the narrowest type that holds it;
//! - any number to an approximate [`Form`](form::Form), with a bound on its error;
//! - a real for which that bound would be of no use, to an exact double.
//!
//! Sums stay symbolic until something needs their value, and the [`Emitter`] then groups their terms by level.
//! Where a lowering cannot vouch for a value it raises a *doubt*, and the candidate goes to the host.

mod approximate;
mod arithmetic;
mod arrays;
mod comparisons;
mod doubles;
mod elementary;
mod emitter;
mod estimate;
mod exact;
mod exactness;
mod fitting;
mod form;
mod loops;
mod margins;
mod products;
mod singles;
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
    /// What a cell must meet: that it is a candidate, each requirement, and the bar.
    pub(crate) parts: Vec<Part>,
    /// A `U32`: about how many instructions the cell's open loops take, if it has any.
    pub loop_work: Option<NodeId>,
    /// The most that this can be.
    pub most_loop_work: f64,
}

/// One of the tests of a filter.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub truth: Truth,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The condition at this place among the subject's.
    Condition(usize),
    /// That the score reaches the bar.
    Bar,
    /// What nearly every cell meets.
    Formality,
}

impl Filter {
    pub(crate) fn new(subject: &Subject<'_>, layout: &Layout) -> Filter {
        let mut lowering = Lowering::new(subject, layout);
        let is_candidate = layout.constraint(&subject.problem.space, &mut lowering.out, &lowering.inputs);
        let mut parts = lowering.requirements();
        parts.push(Part { truth: Truth::exactly(is_candidate), role: Role::Formality });
        let loop_work = subject.has_open_loops().then(|| lowering.loop_work());
        Filter {
            threshold: lowering.threshold,
            emitter: lowering.out,
            inputs: lowering.inputs,
            threshold_inputs: lowering.threshold_inputs,
            parts,
            loop_work,
            most_loop_work: subject.most_loop_work(),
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
    /// Each double, and each array and item of one, with the doubt about it.
    doubles: FxHashMap<NodeId, (NodeId, NodeId)>,
    arrays: FxHashMap<NodeId, (NodeId, NodeId)>,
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
            doubles: FxHashMap::default(),
            arrays: FxHashMap::default(),
            carried: FxHashMap::default(),
            facts: FxHashMap::default(),
            out: emitter,
        }
    }

    fn requirements(&mut self) -> Vec<Part> {
        let subject = self.subject;
        let mut parts = Vec::new();
        for (place, &condition) in subject.conditions.iter().enumerate() {
            parts.push(Part { truth: self.truth(condition), role: Role::Condition(place) });
            self.learn(condition);
        }
        let always = self.out.bool(true);
        let mut last = subject.reaches_bar.map_or(Truth::exactly(always), |(test, _)| self.truth(test));
        if let Some(stuck) = subject.stuck {
            let (stuck, doubt) = self.word(stuck);
            let seems_finished = self.out.with_int(Op::Eq, stuck, 0);
            let is_finished = self.out.and_not(seems_finished, doubt);
            // Only the host can finish a loop that ran out of turns here.
            let unfinished = self.out.not(is_finished);
            last = self.out.doubted(last, unfinished);
        }
        if !subject.is_whole {
            last.sure = self.never;
        }
        parts.push(Part { truth: last, role: if subject.reaches_bar.is_some() { Role::Bar } else { Role::Formality } });
        parts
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
