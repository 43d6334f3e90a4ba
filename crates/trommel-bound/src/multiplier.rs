//! Lagrange multipliers, tuned by subgradient steps.
//!
//! A result has a gap of at least zero in each condition. So adding each gap times any price of at least zero to the
//! score can only raise a result's, while it lowers that of candidates that fail. The bound of this sum is convex in
//! the prices, and the gap at the best corner is a subgradient. Only its sign is used, as in Rprop, because gaps come
//! in any units: steps grow while they keep their direction, and shrink when they turn.

/// The first step makes the gap's range worth this share of the score, whose own part is about 1.
const FIRST_STEP: f64 = 0.1;
/// Steps may have shrunk to nothing by the time that a region is split. They restart from at least this share of the
/// price...
const RESTART_SHARE: f64 = 0.1;
/// ...plus this much, in the units of [`FIRST_STEP`], so that a price of zero can rise again.
const RESTART_STEP: f64 = 0.005;
/// The factors of a step's size. Their product is below 1, so a price that swings settles.
const GROWTH: f64 = 1.3;
const SHRINKAGE: f64 = 0.5;
/// A gap within this share of its range of zero is met exactly, but for its tolerance, and has no direction.
const BALANCED: f64 = 1e-6;

/// The price of one condition in the relaxation, and how it is being tuned.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Multiplier {
    pub price: f64,
    /// The last change, or zero before the first.
    change: f64,
}

impl Multiplier {
    pub fn is_untuned(self) -> bool {
        self.change == 0.0
    }

    /// Takes a step, given the gap at the best corner and the width of its range.
    pub fn tune(&mut self, gap: f64, width: f64, is_first_attempt: bool) {
        let direction = if gap < 0.0 { 1.0 } else { -1.0 };
        let last = self.change.abs();
        let size = if self.is_untuned() {
            FIRST_STEP / width
        } else if is_first_attempt {
            last.max(RESTART_SHARE * self.price + RESTART_STEP / width)
        } else if gap.abs() < BALANCED * width || direction < 0.0 && self.price == 0.0 {
            return;
        } else if self.change * direction > 0.0 {
            GROWTH * last
        } else {
            SHRINKAGE * last
        };
        self.change = direction * size;
        self.price = (self.price + self.change).max(0.0);
    }
}
