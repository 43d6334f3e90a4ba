//! The one order of scores. Ranking, filters and bounds all go by it.

use trommel_ir::{Bounds, Graph, Value};

use crate::Objective;

/// Reals are ranked by this many significant digits, so that the order of additions cannot decide a tie.
const DIGITS: usize = 12;
/// Two reals that differ by more than this share of their size differ in those digits, with a factor of ten to spare.
const MARGIN: f64 = 1e-10;

/// A real with only the digits that rank it.
pub fn rounded(real: f64) -> f64 {
    format!("{real:.*e}", DIGITS - 1).parse().expect("a float reads back")
}

/// The last of the best results, once there are enough. Only a better score, or the same at a lower number, displaces
/// it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bar {
    /// Its score.
    pub score: Value,
    /// Its number in the space, or [`Bar::NO_NUMBER`].
    pub number: u128,
}

impl Bar {
    /// A number above all others, for a bar whose ties are decided by more than their numbers.
    pub const NO_NUMBER: u128 = u128::MAX;
}

/// Which of two scores is the better.
#[derive(Clone, Copy, Debug)]
pub struct ScoreOrder {
    maximize: bool,
    is_real: bool,
}

impl ScoreOrder {
    /// The order of an objective whose score is a node of this graph.
    pub fn new(graph: &Graph, objective: Objective) -> ScoreOrder {
        ScoreOrder { maximize: objective.maximize, is_real: graph.ty(objective.score).is_float() }
    }

    /// 1 if more is better, and else -1. A score times this is its *merit*, of which more is always better.
    #[inline]
    pub fn sign(self) -> f64 {
        if self.maximize { 1.0 } else { -1.0 }
    }

    /// Two things that go with a lower and a higher score, as the worse and then the better. It is its own inverse.
    #[inline]
    pub fn worse_and_better<T>(self, (lower, higher): (T, T)) -> (T, T) {
        if self.maximize { (lower, higher) } else { (higher, lower) }
    }

    /// The worst integer that beats this one.
    pub fn next_better(self, score: i128) -> i128 {
        score.saturating_add(self.sign() as i128)
    }

    /// The best score within some bounds.
    #[inline]
    pub fn best(self, bounds: Bounds) -> Value {
        match bounds {
            Bounds::Int { lo, hi } => Value::int(self.worse_and_better((lo, hi)).1),
            Bounds::Float { lo, hi, .. } => Value::float(self.worse_and_better((lo, hi)).1),
        }
    }

    /// The order itself: lower for a better score, and equal for a tie.
    pub fn rank(self, score: Value) -> i128 {
        let rising = if self.is_real {
            let rounded = rounded(score.as_float());
            // The bits of a float's size rise with it.
            i128::from(rounded.abs().to_bits()) * if rounded < 0.0 { -1 } else { 1 }
        } else {
            score.as_int()
        };
        if self.maximize { !rising } else { rising }
    }

    /// A score that has this rank, or lies between those of the ranks around it.
    pub fn score_of(self, rank: i128) -> Value {
        let rising = if self.maximize { !rank } else { rank };
        if !self.is_real {
            return Value::int(rising);
        }
        let size = f64::from_bits(rising.unsigned_abs().min(f64::INFINITY.to_bits().into()) as u64);
        Value::float(if rising < 0 { -size } else { size })
    }

    /// The worst score that ties with this one.
    pub fn worst_tie(self, score: Value) -> Value {
        if !self.is_real {
            return score;
        }
        // Unrounded reals lie between the ranks, in the same order. No tie is a millionth of its size away.
        let rank = self.rank(score);
        let (mut ties, mut loses) = (rank, rank + (1 << 32));
        while loses - ties > 1 {
            let middle = ties.midpoint(loses);
            if self.rank(self.score_of(middle)) == rank { ties = middle } else { loses = middle }
        }
        self.score_of(ties)
    }

    /// A merit below which none ties with this one.
    #[inline]
    pub fn below_ties(merit: f64) -> f64 {
        merit - MARGIN * merit.abs()
    }

    /// Whether a score is plainly worse than the bar's, or no better if `ties_lose`. It rounds nothing, and so is
    /// quick, but may miss a real that is very near.
    #[inline]
    pub fn surely_loses(self, score: Value, bar: Value, ties_lose: bool) -> bool {
        if self.is_real {
            let merit = self.sign() * score.as_float();
            let bar = self.sign() * bar.as_float();
            merit < ScoreOrder::below_ties(bar) || merit <= bar && ties_lose
        } else {
            self.rank(score) > self.rank(bar) || score == bar && ties_lose
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_surely_loses_ranks_lower() {
        let reals = [0.0, 1e-300, 1.0, 1.0 + 4e-12, 1.0 + 6e-12, 1.0 + 2e-10, 9.999_999_999_996, 10.0, f64::INFINITY];
        let reals: Vec<_> = reals.into_iter().flat_map(|real| [real, -real]).map(Value::float).collect();
        let ints = [i128::MIN, -1, 0, 1, i128::MAX].map(Value::int);
        for (is_real, scores) in [(true, &reals[..]), (false, &ints)] {
            for order in [true, false].map(|maximize| ScoreOrder { maximize, is_real }) {
                for (&score, &bar) in scores.iter().flat_map(|score| scores.iter().map(move |bar| (score, bar))) {
                    assert!(!order.surely_loses(score, bar, false) || order.rank(score) > order.rank(bar));
                    assert!(!order.surely_loses(score, bar, true) || order.rank(score) >= order.rank(bar));
                }
            }
        }
    }

    #[test]
    fn the_worst_tie_is_the_last_of_its_rank() {
        for order in [true, false].map(|maximize| ScoreOrder { maximize, is_real: true }) {
            for real in [0.0, 1e-300, 1.0, -1.0, 9.999_999_999_996, -123.456, f64::MAX / 2.0] {
                let worst = order.worst_tie(Value::float(real)).as_float();
                let worse = if order.maximize { worst.next_down() } else { worst.next_up() };
                assert_eq!(order.rank(Value::float(worst)), order.rank(Value::float(real)));
                assert!(order.rank(Value::float(worse)) > order.rank(Value::float(real)), "{real}");
            }
        }
    }

    #[test]
    fn reals_tie_within_twelve_digits() {
        let order = ScoreOrder { maximize: true, is_real: true };
        let rank = |real| order.rank(Value::float(real));
        assert_eq!(rank(1.0), rank(1.0 + 4e-12));
        assert_eq!(rank(0.0), rank(-0.0));
        assert!(rank(1.0 + 6e-12) < rank(1.0) && rank(1.0) < rank(-1.0));
        assert!(order.surely_loses(Value::float(1.0), Value::float(1.0 + 2e-10), false));
    }
}
