//! The loops over all items of a region, written so that they compile to the widest vectors that the processor has.
//! None of their numbers is a NaN.

/// The doubles of the widest vector.
const LANES: usize = 8;

/// Compiles a function for each kind of vector unit, and chooses as it is called.
macro_rules! for_each_unit {
    ($($function:item)+) => {$(
        #[multiversion::multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2"))]
        $function
    )+};
}
pub(crate) use for_each_unit;

/// Unlike `f64::min`, this is one instruction.
#[inline(always)]
pub(crate) fn least(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

#[inline(always)]
pub(crate) fn greatest(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

/// A fold whose order does not matter, with a running value in each lane.
#[inline(always)]
fn fold(values: &[f64], start: f64, join: impl Fn(f64, f64) -> f64) -> f64 {
    let (vectors, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for vector in vectors {
        lanes = std::array::from_fn(|lane| join(lanes[lane], vector[lane]));
    }
    let whole = if vectors.is_empty() { start } else { lanes.into_iter().fold(start, &join) };
    rest.iter().copied().fold(whole, join)
}

for_each_unit! {
    /// The least and the greatest value.
    pub(crate) fn ends(values: &[f64]) -> (f64, f64) {
        (fold(values, f64::INFINITY, least), fold(values, f64::NEG_INFINITY, greatest))
    }

    /// The place of the first of the greatest values, of which there must be one.
    pub(crate) fn best(values: &[f64]) -> usize {
        let most = fold(values, f64::NEG_INFINITY, greatest);
        let holds = |vector: &[f64; LANES]| vector.iter().fold(false, |holds, &value| holds | (value == most));
        let passed = LANES * values.as_chunks::<LANES>().0.iter().take_while(|vector| !holds(vector)).count();
        passed + values[passed..].iter().position(|&value| value == most).unwrap_or(0)
    }

    /// Adds a multiple of the first of some values to the sums.
    pub(crate) fn add_scaled(sums: &mut [f64], factor: f64, values: &[f64]) {
        for (sum, value) in sums.iter_mut().zip(values) {
            *sum += factor * value;
        }
    }

    /// Sets the handicap of each item whose gain is below `least` to minus infinity, and says how many had none.
    pub(crate) fn strike_out(handicaps: &mut [f64], gains: &[f64], least: f64) -> usize {
        let mut struck = 0;
        for (handicap, &gain) in handicaps.iter_mut().zip(gains) {
            struck += usize::from(gain < least && *handicap == 0.0);
            *handicap = if gain < least { f64::NEG_INFINITY } else { *handicap };
        }
        struck
    }
}
