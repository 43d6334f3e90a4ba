//! The candidates that start. Each has an *id*: its place among them.

use std::ops::Range;

#[derive(Debug)]
pub(crate) enum Starters {
    /// Those with these numbers.
    Range(Range<u128>),
    /// Those that meet the requirements, by rising number.
    Listed(Vec<u128>),
}

/// The rows to start from.
#[cfg_attr(not(feature = "gpu"), expect(dead_code, reason = "only a GPU reads its starters from here"))]
pub(crate) enum Rows<'a> {
    Fresh(&'a Starters),
    Running(&'a [u32]),
}

impl Starters {
    pub fn size(&self) -> u128 {
        match self {
            Starters::Range(numbers) => numbers.end - numbers.start,
            Starters::Listed(numbers) => numbers.len() as u128,
        }
    }

    #[inline]
    pub fn number(&self, id: u32) -> u128 {
        match self {
            Starters::Range(numbers) => numbers.start + u128::from(id),
            Starters::Listed(numbers) => numbers[id as usize],
        }
    }
}
