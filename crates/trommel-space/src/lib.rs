//! What a search is asked: a numbered [`Space`] of candidates, and a [`Problem`] posed over it in the IR.
//!
//! A candidate is a list of *positions*, one for each *slot*; a pick of k items has k slots. Candidates are numbered
//! in the lexicographic order of their positions.
//!
//! ```
//! use trommel_space::{Arrangement, Pick, Space};
//!
//! let mut space = Space::default();
//! space.push(Pick::new(5, 2, Arrangement::Combination)?)?;
//! space.push(Pick::new(3, 1, Arrangement::Repeating)?)?;
//! assert_eq!(space.size(), 30);
//! assert_eq!(space.positions(14), [1, 2, 2]);
//! assert_eq!(space.number(&[1, 2, 2]), 14);
//! # Ok::<(), trommel_space::TooLarge>(())
//! ```

mod dynamics;
mod holding;
mod order;
mod origins;
mod pick;
mod prefix;
mod problem;
mod region;
mod space;

pub use dynamics::{Dynamics, FIRST_VARIABLE_INPUT, MOST_VARIABLES, Variable};
pub use holding::{Holding, Reading, Stock, Values};
pub use order::{Bar, ScoreOrder, rounded};
pub use origins::{Clause, Comparison, Direction, Indexing, Limit};
pub use pick::{Arrangement, Pick, binomial};
pub use prefix::PrefixRun;
pub use problem::{
    BUDGET_INPUT, LOOP_BUDGET, Objective, Problem, Requirement, TURNS_VARIABLE, budget_input, load_inputs, slot_input,
};
pub use region::{Domain, Region};
pub use space::{MOST_SLOTS, Slot, Space, TooLarge};
