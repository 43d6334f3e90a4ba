//! What an item or a partial choice uses up of each row's room, in whole units, one row to a lane of a vector.

/// The room of every row. Costs are rounded down, so their sums are exact and never too high. Two still add up in a lane.
pub(super) const BUDGET: i32 = 1 << 29;

/// The last lane holds no cost, but tells what it belongs to.
pub(super) type Costs<const LANES: usize> = [i32; LANES];

/// The cost of a loss, or more than the budget.
pub(super) fn cost(loss: f64, room: f64) -> i32 {
    if loss > room { BUDGET + 1 } else { (loss / room * f64::from(BUDGET)) as i32 }
}

#[inline(always)]
pub(super) fn lanewise<const LANES: usize>(
    a: &Costs<LANES>,
    b: &Costs<LANES>,
    join: impl Fn(i32, i32) -> i32,
) -> Costs<LANES> {
    std::array::from_fn(|lane| join(a[lane], b[lane]))
}

#[inline(always)]
pub(super) fn sum<const LANES: usize>(a: &Costs<LANES>, b: &Costs<LANES>) -> Costs<LANES> {
    lanewise(a, b, i32::wrapping_add)
}

/// What is left of the budget beside some costs. Any two numbers below 2^30 fit the last lane together.
#[inline(always)]
pub(super) fn left_by<const LANES: usize>(costs: &Costs<LANES>) -> Costs<LANES> {
    let whole = std::array::from_fn(|lane| if lane == LANES - 1 { i32::MAX } else { BUDGET });
    lanewise(&whole, costs, i32::wrapping_sub)
}

/// Whether any lane is greater than its limit.
#[inline(always)]
pub(super) fn is_above<const LANES: usize>(costs: &Costs<LANES>, limits: &Costs<LANES>) -> bool {
    // Gathering the signs of differences compiles to whole vectors, where comparisons do not.
    costs.iter().zip(limits).fold(0, |signs, (cost, limit)| signs | limit.wrapping_sub(*cost)) < 0
}
