//! The best rising choice of one item from each slot of a combination, by dynamic programming along its slots.

use std::ops::Range;

use crate::vectors::{self, greatest};

/// Gives each item the gain of the best choice up to and with it, and notes the items of the best of all.
pub(super) fn reach(positions: &[u64], spans: &[Range<usize>], gains: &[f64], reached: &mut [f64], best: &mut [usize]) {
    reached[spans[0].clone()].copy_from_slice(&gains[spans[0].clone()]);
    for pair in spans.windows(2) {
        let (mut earlier, mut most) = (pair[0].start, f64::NEG_INFINITY);
        for item in pair[1].clone() {
            while earlier < pair[0].end && positions[earlier] < positions[item] {
                most = greatest(most, reached[earlier]);
                earlier += 1;
            }
            reached[item] = gains[item] + most;
        }
    }
    let mut next = u64::MAX;
    for (span, best) in spans.iter().zip(best).rev() {
        let before = positions[span.clone()].partition_point(|&position| position < next);
        *best = span.start + vectors::best(&reached[span.start..][..before.max(1)]);
        next = positions[*best];
    }
}

/// Turns the gain of each item into that of the best choice that has it, given what [`reach`] has found.
pub(super) fn through(positions: &[u64], spans: &[Range<usize>], gains: &mut [f64], reached: &mut [f64]) {
    // The gains become those of the best way on from each item, and what was reached becomes the whole.
    for pair in spans.windows(2).rev() {
        let (mut later, mut most) = (pair[1].end, f64::NEG_INFINITY);
        for item in pair[0].clone().rev() {
            while later > pair[1].start && positions[later - 1] > positions[item] {
                later -= 1;
                most = greatest(most, gains[later]);
            }
            gains[item] += most;
            reached[item] += most;
        }
    }
    let all = spans[0].start..spans[spans.len() - 1].end;
    gains[all.clone()].copy_from_slice(&reached[all]);
}
