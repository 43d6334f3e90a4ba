//! The items that a candidate holds, for questions that compare candidates by them.

use std::sync::Arc;

use trommel_ir::{NodeId, Table};

/// What a slot takes its item from. Two items are the same if their stocks and their values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stock {
    /// The rows, from 0, of the table at this place in [`Problem::tables`](crate::Problem::tables).
    Rows(usize),
    /// The values of the unordered pick at this place.
    Pick(usize),
    /// The values of this slot alone.
    Slot(usize),
}

/// The value at each place of what a pick chooses from.
#[derive(Clone, Debug)]
pub enum Values {
    /// Integers at equal distances.
    Evenly {
        /// The first.
        first: i128,
        /// The distance.
        step: i128,
    },
    /// Any values.
    Listed(Arc<Table>),
}

/// Which place a slot's position stands for.
#[derive(Clone, Copy, Debug)]
pub enum Reading {
    /// The one that lies so far below it.
    Lowered(u64),
    /// This one if the position is 1, and else none. The slot is one of a subset.
    IfChosen(u64),
}

/// The item of one slot.
#[derive(Clone, Debug)]
pub struct Holding {
    /// Where it comes from.
    pub stock: Stock,
    /// What the slot's pick chooses from.
    pub values: Values,
    /// How the position chooses among those.
    pub reading: Reading,
    /// The item as the rule sees it.
    pub node: NodeId,
}

impl Holding {
    /// The bits of the value that the slot holds at a position, if it holds any.
    #[inline]
    pub fn at(&self, position: u64) -> Option<i128> {
        let place = match self.reading {
            Reading::Lowered(by) => position.checked_sub(by)?,
            Reading::IfChosen(place) => (position == 1).then_some(place)?,
        };
        match &self.values {
            Values::Evenly { first, step } => Some(first + step * i128::from(place)),
            Values::Listed(table) => table.values().get(place as usize).map(|value| value.as_int()),
        }
    }

    /// The positions at which it would hold a value. Some may lie past the slot's own.
    pub fn positions_of(&self, value: i128) -> Vec<u64> {
        match (self.reading, &self.values) {
            (Reading::IfChosen(_), _) => Vec::from_iter((self.at(1) == Some(value)).then_some(1)),
            (Reading::Lowered(by), Values::Listed(table)) => {
                (by..).zip(table.values()).filter(|(_, own)| own.as_int() == value).map(|(at, _)| at).collect()
            }
            (Reading::Lowered(by), Values::Evenly { first, step }) => {
                let place = ((value - first) % step == 0).then(|| (value - first) / step);
                Vec::from_iter(place.and_then(|place| u64::try_from(place).ok()?.checked_add(by)))
            }
        }
    }
}
