//! A score as a *cost*: a sum of terms, of which less is better, and which a prefix adds up as far as it can.

use trommel_ir::{Graph, Node, NodeId, Op, Type};
use trommel_space::Objective;

use super::rewrite::Rewriter;

/// Costs that differ by this share of their terms' sizes have scores that do not tie, however they are rounded.
const MARGIN: f64 = 1e-10;
/// The factors that are taken off a score. Any other could make it overflow or vanish.
const PLAIN_FACTORS: std::ops::Range<f64> = 1e-30..1e30;
/// A sum of reals is not opened further than this. It could share its parts, and so be exponentially long.
const MOST_TERMS: usize = 1 << 14;

pub(crate) struct Cost {
    /// `I64` or `F64`.
    pub ty: Type,
    /// The terms that are known at each cut and not before.
    pub terms: Vec<Vec<NodeId>>,
    /// A cost that is lower by more than this is that of a strictly better score.
    pub margin: f64,
    /// Whether a cost that is no higher is that of a score that is no worse. Reals that were regrouped round otherwise.
    pub is_monotone: bool,
}

impl Cost {
    pub(super) fn new(rewriter: &mut Rewriter<'_>, objective: Objective, slots: usize) -> Option<Cost> {
        let (core, sign) = unwrapped(rewriter.source, objective);
        let (ty, terms, mut is_monotone) = match rewriter.form(core) {
            Some(form) => {
                let graph = &mut rewriter.nodes.graph;
                let form = form.times(sign as i128);
                let mut terms = vec![graph.int(Type::I64, form.constant)];
                terms.extend(form.terms.iter().map(|&(id, factor)| graph.with_int(Op::Mul, id, factor)));
                (Type::I64, terms, true)
            }
            None if rewriter.source.ty(core) == Type::F64 => {
                let core = rewriter.node(core)?;
                let (terms, is_chain) = real_terms(&mut rewriter.nodes.graph, core, sign);
                (Type::F64, terms, is_chain)
            }
            None => return None,
        };
        let nodes = &mut *rewriter.nodes;
        terms.iter().for_each(|&term| nodes.learn(term));
        is_monotone &= ty == Type::I64 || terms.is_sorted_by_key(|&term| nodes.cut_of(term));
        let size: f64 = terms.iter().map(|&term| nodes.graph.bounds(term).magnitude()).sum();
        let margin = match (ty, rewriter.source.ty(objective.score).is_float()) {
            (Type::I64, false) => 0.0,
            (Type::I64, true) => (MARGIN * size).floor(),
            _ => MARGIN * size,
        };
        let mut by_cut = vec![Vec::new(); slots + 1];
        terms.into_iter().for_each(|term| by_cut[nodes.cut_of(term)].push(term));
        Some(Cost { ty, terms: by_cut, margin, is_monotone })
    }
}

/// The constant by which a real node multiplies its first operand, if it does.
fn factor_of(graph: &Graph, id: NodeId) -> Option<f64> {
    let Node::Apply(op, [a, b, _]) = graph[id] else { return None };
    let factor = match op {
        Op::Neg => -1.0,
        Op::Mul if graph.ty(a).is_float() => graph.value(b)?.as_float(),
        Op::Div if graph.ty(a).is_float() => graph.value(b)?.as_float().recip(),
        _ => return None,
    };
    PLAIN_FACTORS.contains(&factor.abs()).then_some(factor)
}

/// The score without the conversions and factors around it, and the sign with which less of that is better.
fn unwrapped(graph: &Graph, objective: Objective) -> (NodeId, f64) {
    let (mut id, mut sign) = (objective.score, if objective.maximize { -1.0 } else { 1.0 });
    while let Node::Apply(op, [a, b, _]) = graph[id] {
        let converts = graph.ty(a).is_int() && graph.ty(id) == Type::F64;
        match (op, factor_of(graph, id)) {
            (_, Some(factor)) if graph.bounds(id).is_finite() => sign *= factor.signum(),
            (Op::Cast, _) if converts => {}
            (Op::Unscale, _) if graph.value(b).is_some() => {}
            _ => break,
        }
        id = a;
    }
    (id, sign)
}

/// The terms of a real times a sign, and whether adding them in this order rounds just as the real does.
fn real_terms(graph: &mut Graph, sum: NodeId, sign: f64) -> (Vec<NodeId>, bool) {
    let is_sum = |graph: &Graph, id: NodeId| matches!(graph[id], Node::Apply(Op::Add | Op::Sub, _));
    let opens = graph.bounds(sum).is_finite();
    let mut pending = vec![(sum, sign)];
    let mut terms = Vec::new();
    let mut is_chain = true;
    while let Some((id, factor)) = pending.pop() {
        let has_room = opens && terms.len() + pending.len() < MOST_TERMS;
        match graph[id] {
            Node::Apply(op @ (Op::Add | Op::Sub), [a, b, _]) if has_room => {
                let sides = [(b, if op == Op::Sub { -factor } else { factor }), (a, factor)];
                is_chain &= !(is_sum(graph, a) && is_sum(graph, b));
                // The longer side is opened first, and a constant goes before any other term.
                let is_b_first = !is_sum(graph, a) && (is_sum(graph, b) || graph.value(b).is_some());
                pending.extend(if is_b_first { [sides[1], sides[0]] } else { sides });
            }
            Node::Apply(_, [a, ..])
                if let Some(own) = factor_of(graph, id).filter(|own| PLAIN_FACTORS.contains(&(own * factor).abs()))
                    && has_room
                    && is_sum(graph, a) =>
            {
                is_chain = false;
                pending.push((a, factor * own));
            }
            _ => terms.push(graph.with_float(Op::Mul, id, factor)),
        }
    }
    (terms, is_chain)
}
