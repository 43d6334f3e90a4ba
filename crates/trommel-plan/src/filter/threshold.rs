//! The bar of a ranked search, as data for a filter.

use trommel_ir::{Bounds, Graph, NodeId, Op, Type, Value};
use trommel_space::{Objective, ScoreOrder, Space};

use super::Lowering;
use super::estimate::{Estimate, LIMIT, ROUNDING, Slack, TINY};
use super::exact::{Ends, narrowest};
use super::form::Form;

/// How to tell a filter the score that a candidate must reach.
#[derive(Clone, Copy, Debug)]
pub struct Threshold {
    score: NodeId,
    order: ScoreOrder,
    /// The values that it can take, if the score is an integer.
    ends: Option<Ends>,
    /// What its `f32` is divided by.
    scale: f64,
}

impl Threshold {
    /// Two words of an integer or a double, an `f32`, and a flag that lets every score pass.
    pub const WORDS: usize = 4;

    /// Adds an input for the threshold, and the test of the score against it.
    pub(super) fn test(graph: &mut Graph, space: &Space, objective: Objective) -> (NodeId, Threshold) {
        let order = ScoreOrder::new(graph, objective);
        let ends = graph.ty(objective.score).is_int().then(|| {
            let (lo, hi) = graph.bounds(objective.score).ends();
            // One step past the best score shuts out its ties.
            let (worst, best) = order.worse_and_better((lo, hi));
            let wider = order.worse_and_better((worst, order.next_better(best)));
            if narrowest(wider).is_some() { wider } else { (lo, hi) }
        });
        let (ty, bounds) =
            ends.map_or((Type::F64, Bounds::of_type(Type::F64)), |(lo, hi)| (Type::I128, Bounds::int(lo, hi)));
        // Its input follows the budget and the slots.
        let threshold = graph.input(space.slots().len() as u32 + 1, ty, bounds);
        let score = graph.cast(objective.score, ty);
        let (lower, upper) = order.worse_and_better((threshold, score));
        (graph.binary(Op::Le, lower, upper), Threshold { score: objective.score, order, ends, scale: 1.0 })
    }

    /// The words for a bar with this score, which ties reach unless it is `strict`.
    pub fn words(&self, bar: Option<Value>, strict: bool) -> [u32; Threshold::WORDS] {
        let exact = self.ends.map(|(lo, hi)| {
            let (worst, _) = self.order.worse_and_better((lo, hi));
            let reaching = |bar: Value| if strict { self.order.next_better(bar.as_int()) } else { bar.as_int() };
            bar.map_or(worst, reaching).clamp(lo, hi)
        });
        let rough = exact.map_or(bar.unwrap_or_default().as_float(), |exact| exact as f64) / self.scale;
        // Clamping such a bar to the limit would raise it.
        let is_open = bar.is_none() || rough * self.order.sign() < -LIMIT;
        let exact = exact.unwrap_or_else(|| self.worst_real(bar, strict).to_bits().into());
        [exact as u32, (exact >> 32) as u32, (rough.clamp(-LIMIT, LIMIT) as f32).to_bits(), is_open.into()]
    }

    /// The worst real score that may still reach a bar.
    fn worst_real(&self, bar: Option<Value>, strict: bool) -> f64 {
        let merit = bar.map_or(f64::NEG_INFINITY, |bar| self.order.sign() * bar.as_float());
        let least = match merit {
            _ if !merit.is_finite() => merit,
            _ if strict => merit.next_up(),
            _ => ScoreOrder::below_ties(merit),
        };
        self.order.sign() * least
    }
}

impl Lowering<'_> {
    pub(super) fn rough_threshold(&mut self) -> Form {
        let threshold = self.threshold.expect("only a ranked search has the input");
        let score = self.form(threshold.score);
        let scale = self.natural_scale(&score);
        self.threshold = Some(Threshold { scale, ..threshold });
        let node = self.out.join_words(Type::F32, &self.threshold_inputs[2..3]);
        let exact = self.estimate(node, (-LIMIT, LIMIT), self.never);
        Form::term(scale, Estimate { relative: ROUNDING, slack: Slack::of(TINY), is_tame: false, ..exact })
    }

    /// A `U32` zero that no driver can foresee. It is the flag without its lowest bit.
    pub(super) fn fence(&mut self) -> NodeId {
        let fence = self.out.with_int(Op::Shr, self.threshold_inputs[3], 1);
        self.out.take_as_constant(fence);
        fence
    }

    pub(super) fn bar_is_open(&mut self) -> NodeId {
        self.out.join_words(Type::Bool, &self.threshold_inputs[3..])
    }
}
