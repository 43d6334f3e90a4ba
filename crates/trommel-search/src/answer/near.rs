//! The results whose first score is near the best.

use trommel_ir::Value;
use trommel_space::{Objective, Problem, ScoreOrder, rounded};

use crate::scores::{require_reaching, score_of};

/// The worst first score that lies within so many percent of that of a result.
pub(super) fn limit(problem: &Problem, best: u128, percent: f64) -> Option<(Objective, Value)> {
    let objective = problem.objective?;
    let score = score_of(problem, objective, best);
    let (ty, sign) = (problem.graph.ty(objective.score), ScoreOrder::new(&problem.graph, objective).sign());
    let distance = score.to_f64(ty).abs() * (percent / 100.0);
    let limit = match ty.is_float() {
        true if score.as_float().is_finite() => Value::float(score.as_float() - sign * distance),
        true => score,
        // Rounding keeps a score that lies exactly on the limit, since a percentage such as 0.1 is not exact.
        false => Value::int(score.as_int().saturating_sub((sign * rounded(distance)) as i128)),
    };
    Some((objective, limit))
}

pub(super) fn require_near(problem: &mut Problem, best: u128, percent: f64) {
    if let Some((objective, limit)) = limit(problem, best, percent) {
        require_reaching(problem, objective, limit);
    }
}
