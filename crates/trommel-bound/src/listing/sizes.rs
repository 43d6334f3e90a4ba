//! How many partial choices each half of a listing has, estimated from histograms of their losses.

/// The steps in which the room is counted. The estimate is then within a factor of two or so.
const BINS: usize = 24;

type Histogram = [f64; BINS];

/// The choices of two groups of slots together.
fn convolved(a: &Histogram, b: &Histogram) -> Histogram {
    let mut both = [0.0; BINS];
    for (bin, &count) in b.iter().enumerate().filter(|(_, count)| **count > 0.0) {
        both[bin..].iter_mut().zip(a).for_each(|(both, other)| *both += count * other);
    }
    both
}

/// The choices that are made on the way through some slots, after each.
fn running_sizes<'a>(slots: impl Iterator<Item = &'a Histogram>) -> Vec<f64> {
    let mut choices: Histogram = std::array::from_fn(|bin| f64::from(bin == 0));
    let mut size = 0.0;
    let extend = |slot| {
        choices = convolved(&choices, slot);
        size += choices.iter().sum::<f64>();
        size
    };
    slots.map(extend).collect()
}

/// Given the losses of the items of two slots or more: the first slot of the second half, and the partial choices of
/// both halves that lose no more than `room`.
pub(super) fn best_cut<'a>(losses: impl Iterator<Item = &'a [f64]>, room: f64) -> (usize, f64) {
    let scale = (BINS - 1) as f64 / room.max(f64::MIN_POSITIVE);
    let histogram = |losses: &[f64]| {
        let mut histogram = [0.0; BINS];
        for loss in losses.iter().filter(|&&loss| loss <= room) {
            histogram[((loss * scale + 0.5) as usize).min(BINS - 1)] += 1.0;
        }
        histogram
    };
    let slots: Vec<_> = losses.map(histogram).collect();
    let (before, after) = (running_sizes(slots.iter()), running_sizes(slots.iter().rev()));
    let cuts = (1..slots.len()).map(|cut| (cut, before[cut - 1] + after[slots.len() - 1 - cut]));
    cuts.min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are two slots")
}
