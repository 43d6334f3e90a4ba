//! Colours for values of any range and spread.

use rayon::prelude::*;

/// From the lowest value to the highest. Each is lighter than the last, so the order also shows in grey.
const STOPS: [[f64; 3]; 8] = [
    [14.0, 16.0, 52.0],
    [30.0, 42.0, 110.0],
    [32.0, 88.0, 160.0],
    [40.0, 140.0, 176.0],
    [104.0, 184.0, 164.0],
    [216.0, 196.0, 112.0],
    [255.0, 222.0, 140.0],
    [255.0, 252.0, 240.0],
];
const MISSING: [u8; 3] = [0; 3];
/// The values that a palette is fitted to, which take some milliseconds to sort.
const SAMPLES: usize = 1 << 18;
/// More knots than this would not change a colour of eight bits.
const MOST_KNOTS: usize = 1024;

/// Spreads the colours over the values that a picture has, so that no outlier flattens it.
#[derive(Clone, Debug)]
pub struct Palette {
    /// Rising values, and where each lies from 0 to 1.
    knots: Vec<(f64, f64)>,
}

impl Palette {
    /// The red, green and blue, up to 255, between which colours are blended.
    pub const STOPS: [[f64; 3]; 8] = STOPS;

    /// The palette for a picture with these values.
    pub fn fitting(values: &[f64]) -> Palette {
        let mut sample: Vec<_> = values.iter().copied().filter(|value| value.is_finite()).collect();
        // A stride near the golden section follows no row or column.
        let stride = (sample.len() as f64 * 0.618_033_988_75) as usize | 1;
        if sample.len() > SAMPLES {
            sample = (0..SAMPLES).map(|place| sample[place * stride % sample.len()]).collect();
        }
        sample.sort_unstable_by(f64::total_cmp);
        let levels: Vec<_> = sample.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as f64)).collect();
        let mut gaps: Vec<_> = sample.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0).collect();
        gaps.sort_unstable_by(f64::total_cmp);
        let widest = gaps.get(gaps.len().saturating_sub(1 + sample.len() / 50)).copied().unwrap_or(1.0);
        // A stretch of values gets colours by the root of its area times its width, so that a wide plain leaves some
        // for the detail. The gaps among the sparsest few count as less than they are.
        let mut knots: Vec<_> = levels.first().map(|level| (level.0, 0.0)).into_iter().collect();
        for pair in levels.windows(2) {
            let width = ((pair[1].0 - pair[0].0) / widest).min(1.0);
            knots.push((pair[1].0, knots[knots.len() - 1].1 + (width * pair[0].1.midpoint(pair[1].1)).sqrt()));
        }
        let last = knots.last().copied();
        let mut knots: Vec<_> = knots.iter().copied().step_by(knots.len() / MOST_KNOTS + 1).chain(last).collect();
        let span = last.map_or(0.0, |knot| knot.1);
        for (_, place) in &mut knots {
            *place = if span > 0.0 { *place / span } else { 0.5 };
        }
        Palette { knots }
    }

    /// Rising values, each with its place from 0 to 1 along the [stops](Palette::STOPS). Those between are interpolated.
    pub fn knots(&self) -> &[(f64, f64)] {
        &self.knots
    }

    /// The red, green and blue of each value. A NaN is black.
    pub fn color_all(&self, values: &[f64]) -> Vec<[u8; 3]> {
        values.par_iter().map(|&value| if value.is_nan() { MISSING } else { gradient(self.place(value)) }).collect()
    }

    fn place(&self, value: f64) -> f64 {
        let above = self.knots.partition_point(|knot| knot.0 < value);
        match (above.checked_sub(1).map(|below| self.knots[below]), self.knots.get(above)) {
            (Some(low), Some(high)) => low.1 + (high.1 - low.1) * (value - low.0) / (high.0 - low.0),
            (None, Some(lowest)) => lowest.1,
            _ => 1.0,
        }
    }
}

fn gradient(place: f64) -> [u8; 3] {
    let along = place * (STOPS.len() - 1) as f64;
    let stop = (along as usize).min(STOPS.len() - 2);
    [0, 1, 2].map(|channel| {
        (STOPS[stop][channel] + (STOPS[stop + 1][channel] - STOPS[stop][channel]) * (along - stop as f64)).round() as u8
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn higher_is_lighter_whatever_the_spread() {
        let close = |step: u32| 1.0 + f64::from(step) * 1e-12;
        let all: Vec<_> = (0..1000).map(close).chain([-1e300, 1e300]).collect();
        let values = [f64::NAN, -1e300, close(300), close(600), 1e300];
        let light: Vec<u32> = Palette::fitting(&all)
            .color_all(&values)
            .iter()
            .map(|it| it.iter().map(|&it| u32::from(it)).sum())
            .collect();
        assert!(light[0] == 0 && light.windows(2).all(|pair| pair[1] > pair[0] + 60), "{light:?}");
    }

    #[test]
    fn one_value_or_none_still_gives_a_picture() {
        assert_eq!(Palette::fitting(&[7.0; 3]).color_all(&[7.0]), [gradient(0.5)]);
        assert_eq!(Palette::fitting(&[]).color_all(&[f64::NAN, f64::INFINITY]), [MISSING, gradient(1.0)]);
    }
}
