//! The items of a region side by side, slot after slot, with their features in columns.
//!
//! A run of positions stands here as its two ends, since a line is greatest at one of them.

use std::ops::Range;

use trommel_space::{Domain, Region};

use crate::tape::{Feature, Tape};
use crate::vectors;

#[derive(Default)]
pub(crate) struct Items {
    pub positions: Vec<u64>,
    /// The places of each slot's items.
    pub spans: Vec<Range<usize>>,
    /// The least and the greatest value of each feature.
    pub ends: Vec<(f64, f64)>,
    /// The dense features that vary: the step, the slot, and where the column starts among the values.
    dense: Vec<(usize, usize, usize)>,
    values: Vec<f64>,
    /// The entries of sparse features: the item, the step and the value.
    sparse: Vec<(u32, u32, f64)>,
    /// For each step, the sum of its dense features that do not vary.
    steady: Vec<(usize, f64)>,
    /// How many items have each sparse feature.
    holders: Vec<usize>,
}

impl Items {
    /// Takes those of a region whose domains are not empty.
    pub fn gather(&mut self, tape: &Tape<'_>, region: &Region) {
        self.positions.clear();
        self.spans.clear();
        self.dense.clear();
        self.values.clear();
        self.sparse.clear();
        self.steady.clear();
        self.ends.resize(tape.features.len(), (0.0, 0.0));
        self.holders.resize(tape.features.len(), 0);
        for (slot, domain) in region.domains.iter().enumerate() {
            let start = self.positions.len();
            match *domain {
                Domain::Run(first, last) => self.positions.extend([first, last]),
                Domain::List(ref positions) => self.positions.extend(positions.iter().map(|&it| u64::from(it))),
            }
            self.spans.push(start..self.positions.len());
            self.gather_dense(tape, slot);
            if !tape.columns[slot].sparse.is_empty() {
                self.gather_sparse(tape, slot);
            }
        }
    }

    fn gather_dense(&mut self, tape: &Tape<'_>, slot: usize) {
        let positions = &self.positions[self.spans[slot].clone()];
        for &number in &tape.columns[slot].dense {
            let feature = &tape.features[number];
            let start = self.values.len();
            if feature.values.is_empty() {
                self.values.extend(positions.iter().map(|&position| position as f64));
            } else {
                self.values.extend(positions.iter().map(|&position| feature.values[position as usize]));
            }
            let (lo, hi) = vectors::ends(&self.values[start..]);
            self.ends[number] = (lo, hi);
            if lo < hi {
                self.dense.push((feature.step, slot, start));
            } else {
                self.values.truncate(start);
                self.steady.extend((lo != 0.0).then_some((feature.step, lo)));
            }
        }
    }

    fn gather_sparse(&mut self, tape: &Tape<'_>, slot: usize) {
        let columns = &tape.columns[slot];
        for &number in &columns.sparse {
            self.ends[number] = (f64::INFINITY, f64::NEG_INFINITY);
            self.holders[number] = 0;
        }
        for item in self.spans[slot].clone() {
            for &(number, value) in columns.entries(self.positions[item]) {
                self.sparse.push((item as u32, tape.features[number as usize].step as u32, value));
                let (lo, hi) = &mut self.ends[number as usize];
                (*lo, *hi) = (vectors::least(*lo, value), vectors::greatest(*hi, value));
                self.holders[number as usize] += 1;
            }
        }
        for &number in columns.sparse.iter().filter(|&&number| self.holders[number] < self.spans[slot].len()) {
            let (lo, hi) = self.ends[number];
            self.ends[number] = (lo.min(0.0), hi.max(0.0));
        }
    }

    /// The mean of a feature over a mixture of choices, each with the places of its items and its share.
    pub fn mixed(&self, feature: &Feature, mixture: &[(&[usize], f64)]) -> f64 {
        mixture.iter().map(|&(choice, share)| share * feature.at(self.positions[choice[feature.slot]])).sum()
    }

    /// Adds each item's features to its gain, by the weights of their steps. What all items of a slot have alike may be
    /// left out, and is returned.
    pub fn weigh(&self, weights: &[f64], gains: &mut [f64]) -> f64 {
        for &(step, slot, start) in self.dense.iter().filter(|&&(step, ..)| weights[step] != 0.0) {
            vectors::add_scaled(&mut gains[self.spans[slot].clone()], weights[step], &self.values[start..]);
        }
        for &(item, step, value) in &self.sparse {
            gains[item as usize] += weights[step as usize] * value;
        }
        self.steady.iter().map(|&(step, value)| weights[step] * value).sum()
    }
}
