//! Cutting requirements into the smallest parts that must each hold, so that each is tested as soon as it is known.

use rustc_hash::FxHashSet;
use trommel_ir::{Graph, Node, NodeId, Op, Type};

use super::forms::{Form, lowering_end};
use super::rewrite::Rewriter;

/// The parts of a problem's conditions as new nodes, and whether none had to be left out.
pub(super) fn split(rewriter: &mut Rewriter<'_>, conditions: Vec<NodeId>) -> (Vec<NodeId>, bool) {
    let mut pending: Vec<_> = conditions.into_iter().map(|condition| (condition, true)).collect();
    let mut seen = FxHashSet::default();
    let mut parts = Vec::new();
    let mut has_all = true;
    while let Some((id, truth)) = pending.pop() {
        if !seen.insert((id, truth)) {
            continue;
        }
        match (&rewriter.source[id], truth) {
            (&Node::Apply(Op::Not, [a, ..]), _) => pending.push((a, !truth)),
            (&Node::Apply(Op::And, [a, b, _]), true) | (&Node::Apply(Op::Or, [a, b, _]), false) => {
                pending.extend([(a, truth), (b, truth)]);
            }
            _ => match (pinned_terms(rewriter, id, truth), rewriter.node(id)) {
                (Some(terms), _) => parts.extend(terms),
                (None, Some(node)) => parts.push(if truth { node } else { rewriter.nodes.graph.not(node) }),
                (None, None) => has_all = false,
            },
        }
    }
    (apart(&mut rewriter.nodes.graph, parts), has_all)
}

/// If a comparison holds only where each term of a sum is at an end, as `count(...) == 0` does, says that of each.
fn pinned_terms(rewriter: &mut Rewriter<'_>, id: NodeId, truth: bool) -> Option<Vec<NodeId>> {
    let Node::Apply(op @ (Op::Eq | Op::Le | Op::Lt), [a, b, _]) = rewriter.source[id] else { return None };
    let gap = rewriter.form(a)?.plus(-1, &*rewriter.form(b)?);
    let one = Form::constant(1);
    let at_most_zero = match (op, truth) {
        (Op::Eq, true) => vec![gap.times(-1), gap],
        (Op::Le, true) => vec![gap],
        (Op::Lt, true) => vec![one.plus(1, &gap)],
        (Op::Le, false) => vec![one.plus(-1, &gap)],
        (Op::Lt, false) => vec![gap.times(-1)],
        _ => return None,
    };
    let graph = &mut rewriter.nodes.graph;
    let form = at_most_zero.into_iter().find(|form| form.least(graph) == 0)?;
    let pin = |&term: &(NodeId, i128)| {
        let end = lowering_end(graph, term);
        match graph[term.0] {
            Node::Apply(Op::Cast, [flag, ..]) if graph.ty(flag) == Type::Bool && end == 1 => flag,
            Node::Apply(Op::Cast, [flag, ..]) if graph.ty(flag) == Type::Bool => graph.not(flag),
            _ => graph.with_int(Op::Eq, term.0, end),
        }
    };
    Some(form.terms.iter().map(pin).collect())
}

/// The same conditions, split at each `and`, and at each greatest integer that must stay below a limit, or least above.
fn apart(graph: &mut Graph, mut pending: Vec<NodeId>) -> Vec<NodeId> {
    let mut seen = FxHashSet::default();
    let mut parts = Vec::new();
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        match graph[id] {
            Node::Apply(Op::And, [a, b, _]) => pending.extend([a, b]),
            Node::Apply(Op::Not, [either, ..]) if let Node::Apply(Op::Or, [a, b, _]) = graph[either] => {
                pending.extend([a, b].map(|side| graph.not(side)));
            }
            Node::Apply(op @ (Op::Le | Op::Lt), [low, high, _]) if graph.ty(low).is_int() => {
                match (&graph[low], &graph[high]) {
                    (&Node::Apply(Op::Max, [a, b, _]), _) => {
                        pending.extend([a, b].map(|it| graph.binary(op, it, high)))
                    }
                    (_, &Node::Apply(Op::Min, [a, b, _])) => pending.extend([a, b].map(|it| graph.binary(op, low, it))),
                    _ => parts.push(id),
                }
            }
            _ => parts.push(id),
        }
    }
    parts
}
