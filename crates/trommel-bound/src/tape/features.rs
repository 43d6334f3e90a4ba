//! The numbers that the items of a slot have, laid out so that a region's can be gathered quickly.

use std::cmp::Ordering;
use std::sync::Arc;

use trommel_ir::Table;

/// A feature is sparse if at most one item in this many has it, as with membership of a set. Each entry that it has
/// then costs about as much as this many of a dense one.
const SPARSE_RATIO: usize = 6;
/// Integers below this size are exact as doubles, and so are sums of a thousand.
const EXACT_TERMS: f64 = 8e12;

/// A number that each item of a slot has, and which is a term of a step.
pub(crate) struct Feature {
    pub slot: usize,
    pub step: usize,
    /// Its value at each position. It is empty for the position itself.
    pub values: Vec<f64>,
    /// The same, if they are integers that doubles may round.
    pub wide: Option<Arc<Table>>,
}

impl Feature {
    pub fn new(slot: usize, step: usize, table: Option<&Arc<Table>>) -> Feature {
        let as_doubles = |table: &Arc<Table>| table.values().iter().map(|value| value.to_f64(table.ty())).collect();
        let values: Vec<f64> = table.map(as_doubles).unwrap_or_default();
        let is_large = values.iter().any(|value| value.abs() >= EXACT_TERMS);
        Feature { slot, step, values, wide: table.filter(|table| is_large && table.ty().is_int()).cloned() }
    }

    #[inline]
    pub fn at(&self, position: u64) -> f64 {
        self.values.get(position as usize).copied().unwrap_or(position as f64)
    }

    /// The exact order of its values at two positions. Zeros of two signs differ, since they can give different
    /// infinities.
    pub fn compare(&self, a: u32, b: u32) -> Ordering {
        match &self.wide {
            Some(table) => table.values()[a as usize].as_int().cmp(&table.values()[b as usize].as_int()),
            None => self.at(a.into()).total_cmp(&self.at(b.into())),
        }
    }

    fn is_sparse(&self) -> bool {
        let present = self.values.iter().filter(|&&value| value != 0.0).count();
        !self.values.is_empty() && SPARSE_RATIO * present <= self.values.len()
    }
}

/// The features of one slot, by their numbers.
#[derive(Default)]
pub(crate) struct Columns {
    pub dense: Vec<usize>,
    pub sparse: Vec<usize>,
    /// The sparse features that each item has, with their values, one item after another.
    entries: Vec<(u32, f64)>,
    starts: Vec<usize>,
}

impl Columns {
    pub fn of(features: &[Feature], slot: usize) -> Columns {
        let own = (0..features.len()).filter(|&number| features[number].slot == slot);
        let (sparse, dense): (Vec<_>, _) = own.partition(|&number| features[number].is_sparse());
        let mut entries = Vec::new();
        let mut starts = vec![0];
        for position in 0..sparse.iter().map(|&number| features[number].values.len()).min().unwrap_or(0) {
            let values = sparse.iter().map(|&number| (number as u32, features[number].values[position]));
            entries.extend(values.filter(|&(_, value)| value != 0.0));
            starts.push(entries.len());
        }
        Columns { dense, sparse, entries, starts }
    }

    /// The sparse features of the item at a position. The slot must have some.
    #[inline]
    pub fn entries(&self, position: u64) -> &[(u32, f64)] {
        &self.entries[self.starts[position as usize]..self.starts[position as usize + 1]]
    }
}
