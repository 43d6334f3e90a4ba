//! A long front of two objectives as a table, against which a sweep tests a candidate in one look-up.

use trommel_ir::{NodeId, Op, Table, Type, Value};
use trommel_space::{Objective, Problem, ScoreOrder};

use crate::scores::{least_to_win, reaches};

/// The equal parts into which the range of the second score is cut. Their table stays in the fastest cache.
const STEPS: usize = 2048;
/// A part must be this many times as wide as the rounding of a score, so that no candidate lands more than one part off.
const LEAST_WIDTH: f64 = 1e-9;

/// A condition that holds for every result that none of some points dominates. Those are in ranked order, and so their
/// second scores improve. There is none if these are too close together, or not finite.
pub(super) fn escapes(problem: &mut Problem, [first, second]: [Objective; 2], points: &[[Value; 2]]) -> Option<NodeId> {
    let (sign, ty) = (ScoreOrder::new(&problem.graph, second).sign(), problem.graph.ty(second.score));
    let merit = |point: &[Value; 2]| sign * point[1].to_f64(ty);
    let (worst, best) = (merit(points.first()?), merit(points.last()?));
    let width = (best - worst) / STEPS as f64;
    if !(width.is_finite() && width > LEAST_WIDTH * worst.abs().max(best.abs())) {
        return None;
    }
    // Each part has the best point that beats all of the part after it too. The last parts have none.
    let beyond =
        |part: usize| points.get(points.partition_point(|point| merit(point) < worst + (part + 2) as f64 * width));
    let least: Vec<_> =
        (0..STEPS).map_while(beyond).map(|point| least_to_win(problem, first, point[0], false)).collect();
    let graph = &mut problem.graph;
    let real = graph.cast(second.score, Type::F64);
    let scaled = graph.with_float(Op::Mul, real, sign / width);
    let part = graph.with_float(Op::Sub, scaled, worst / width);
    let last = graph.float(Type::F64, least.len() as f64 - 1.0);
    let is_past = graph.binary(Op::Lt, last, part);
    let part = graph.with_float(Op::Max, part, 0.0);
    let part = graph.binary(Op::Min, part, last);
    let part = graph.cast(part, Type::U32);
    let least = graph.lookup(&Table::new(graph.ty(first.score), least), part);
    let is_good_enough = reaches(graph, first, least);
    Some(graph.or(is_past, is_good_enough))
}
