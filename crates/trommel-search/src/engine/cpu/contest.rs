//! Choosing between two ways to do the same work, by timing them now and then on neighbouring parts.

/// The other way is tried for every few parts at first, and then seldom. It may take several times as long.
const EARLY_PARTS: u64 = 24;
const EARLY_PERIOD: u64 = 3;
const LATE_PERIOD: u64 = 64;
/// The weight that each trial leaves to those before it.
const MEMORY: f64 = 0.6;

#[derive(Default)]
pub(super) struct Contest {
    parts: u64,
    /// The seconds for an item, the last time that the usual way ran.
    usual_cost: Option<f64>,
    /// The logarithm of the first way's time over the second's, lately.
    lead: f64,
}

impl Contest {
    fn is_first_usual(&self) -> bool {
        self.lead <= 0.0
    }

    /// Whether the next part should go the first way.
    pub fn chooses_first(&mut self) -> bool {
        self.parts += 1;
        let is_trial = self.parts.is_multiple_of(if self.parts <= EARLY_PARTS { EARLY_PERIOD } else { LATE_PERIOD });
        self.is_first_usual() != is_trial
    }

    /// Takes note of the seconds for an item, in a part that went one way or the other.
    pub fn learn(&mut self, went_first: bool, cost: f64) {
        let cost = cost.max(f64::EPSILON);
        if went_first == self.is_first_usual() {
            self.usual_cost = Some(cost);
        } else if let Some(usual) = self.usual_cost.take() {
            let ratio = if went_first { cost / usual } else { usual / cost };
            self.lead = MEMORY * self.lead + (1.0 - MEMORY) * ratio.ln();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_faster_way_gets_nearly_all_parts_and_a_change_is_followed() {
        let mut contest = Contest::default();
        for (first_cost, expected) in [(3.0, 0..50), (0.5, 750..1000)] {
            let mut goes_first = || {
                let is_first = contest.chooses_first();
                contest.learn(is_first, if is_first { first_cost } else { 1.0 });
                is_first
            };
            let firsts = (0..1000).filter(|_| goes_first()).count();
            assert!(expected.contains(&firsts), "{firsts}");
        }
    }
}
