//! What is tested before a sweep, so that only the outer choices that pass it fill lanes.

use trommel_ir::{Bounds, Node, NodeId, Op};

use super::cost::share_passing;
use super::stages::Stages;
use crate::filter::{Emitter, Filter, Part, Role, Subject};
use crate::layout::Shape;
use crate::machine::Kind;

/// The outer choices are sifted first if at most this share of them meet the requirements on them. If more do,
/// the sift's own pass and its list cost about what it saves.
const SIFTED_SHARE: f64 = 0.85;
/// How deep the `and`s and `or`s around a comparison are followed. A doubt or two lie there.
const DEEPEST_LOGIC: usize = 4;

/// The parts of a filter that come before the others.
pub(super) struct First {
    pub parts: Vec<Part>,
    /// A test that fails wherever one of them does, and the share that pass it, if that is worth a sift.
    pub sift: Option<(NodeId, f64)>,
}

impl First {
    pub fn new(subject: &Subject<'_>, filter: &mut Filter, shape: Shape, may_sift: bool) -> First {
        if shape == Shape::Direct {
            First::stages(subject, filter, may_sift)
        } else {
            First::outer(subject, filter, may_sift)
        }
    }

    fn stages(subject: &Subject<'_>, filter: &mut Filter, may_sift: bool) -> First {
        // A GPU has one scratch memory, for either a sift or the work of open loops.
        let may_pack = may_sift && !(subject.has_open_loops() && subject.machine.kind == Kind::Threads);
        let stages = may_pack.then(|| Stages::new(subject, filter, &filter.parts.clone())).flatten();
        let (parts, share) = stages.and_then(|stages| stages.worth_packing(subject.machine.start)).unzip();
        let parts = parts.unwrap_or_default();
        First { sift: share.map(|share| (filter.emitter.all_of(&parts).maybe, share)), parts }
    }

    fn outer(subject: &Subject<'_>, filter: &mut Filter, may_sift: bool) -> First {
        let Filter { parts, emitter, threshold, .. } = filter;
        let (outer, later): (Vec<Part>, Vec<_>) = parts
            .iter()
            .partition(|part| matches!(part.role, Role::Condition(_)) && emitter.level(part.truth.maybe).is_outer());
        if !may_sift {
            return First { parts: outer, sift: None };
        }
        let bar = threshold.map(|threshold| threshold.words(subject.bar, false)).unwrap_or_default();
        let space = &subject.problem.space;
        let mut test = emitter.all_of(&outer).maybe;
        let mut share = share_passing(space, emitter, test, bar);
        if subject.prunes {
            let telling = later.iter().filter(|part| part.role != Role::Formality);
            let hopes: Vec<_> = telling.map(|part| hope(emitter, part.truth.maybe, DEEPEST_LOGIC)).collect();
            let stricter = emitter.all(&[&[test], &hopes[..]].concat());
            let stricter_share = if stricter == test { share } else { share_passing(space, emitter, stricter, bar) };
            if stricter_share <= SIFTED_SHARE * share {
                (test, share) = (stricter, stricter_share);
            }
        }
        First { parts: outer, sift: (share <= SIFTED_SHARE).then_some((test, share)) }
    }
}

/// A test of an outer choice that passes if any inner choice could make a condition hold. A comparison has its outer
/// terms on one side, so the other side is replaced by the best that its bounds allow.
///
/// A result passes the comparison however a device rounds each side. So it does if the later side is rounded as the op
/// table has it, and then the bounds hold.
fn hope(graph: &mut Emitter, condition: NodeId, depth: usize) -> NodeId {
    if graph.level(condition).is_outer() {
        return condition;
    }
    match graph[condition] {
        Node::Apply(op @ (Op::And | Op::Or), [a, b, _]) if depth > 0 => {
            let [a, b] = [a, b].map(|side| hope(graph, side, depth - 1));
            graph.binary(op, a, b)
        }
        Node::Apply(op @ (Op::Lt | Op::Le), [lower, upper, _]) => {
            let sides = [(lower, 0), (upper, 1)].map(|(side, end)| outer_or_end(graph, side, end));
            if let [Some(lower), Some(upper)] = sides { graph.binary(op, lower, upper) } else { graph.bool(true) }
        }
        _ => graph.bool(true),
    }
}

/// A value of the outer choice as it is. For any other, the first or the second end of its bounds, if that is finite.
fn outer_or_end(graph: &mut Emitter, id: NodeId, end: usize) -> Option<NodeId> {
    let ty = graph.ty(id);
    match graph.bounds(id) {
        _ if graph.level(id).is_outer() => Some(id),
        Bounds::Int { lo, hi } => Some(graph.int(ty, [lo, hi][end])),
        bounds @ Bounds::Float { lo, hi, .. } => bounds.is_finite().then(|| graph.float(ty, [lo, hi][end])),
    }
}
