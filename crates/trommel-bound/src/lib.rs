//! What a part of a space can reach, so that a search can rule it out without changing its answer.
//!
//! A [`Tape`] is a problem made ready for bounding. Each thread takes a [`Bound`] from it, which judges and narrows
//! [`Subproblem`]s by the IR's own intervals, and by a linear program that relaxes the requirements and the
//! score. It can also list the few candidates that this program leaves. This crate knows nothing of devices, threads, clocks or goals.

mod blindness;
mod bounder;
mod branching;
mod dominance;
mod gap;
mod intervals;
mod items;
mod limits;
mod listing;
mod program;
mod reference_point;
mod relaxation;
mod subproblem;
mod tape;
#[cfg(test)]
mod tests;
mod trend;
mod vectors;

use trommel_space::Region;

pub use blindness::Blindness;
pub use subproblem::{Cutoff, Subproblem, Window};
pub use tape::Tape;
pub use trend::Trend;

/// What bounds can say of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    /// It has no result that matters.
    Empty,
    /// Every candidate that is left in it is a result. This is never said in a ranked search.
    Whole,
    /// It may have some.
    Open,
}

/// What listing a region would take.
#[derive(Clone, Copy, Debug)]
pub struct Listing {
    /// About how many partial choices it would make.
    pub size: f64,
    /// The share of the room above the bar that is owed to the relaxation's errors, and that splits could remove.
    pub looseness: f64,
}

/// One thread's way to bound regions. Whatever it says or drops, no result that reaches the cutoff is lost.
pub trait Bound {
    /// Judges a subproblem and drops positions that no result has. More `attempts` give closer bounds.
    fn tighten(&mut self, subproblem: &mut Subproblem, cutoff: Option<&Cutoff>, attempts: usize) -> Outlook;

    /// Splits the subproblem that was last found open, which must have several candidates. The part to visit first
    /// comes first.
    fn split(&mut self, subproblem: Subproblem) -> [Subproblem; 2];

    /// What it would take to list the region that was last found open, if that can be done.
    fn listing(&mut self, region: &Region) -> Option<Listing>;

    /// Visits the positions of candidates of the region that was last sized, each once, and says whether they included
    /// all its results that reach the cutoff. It visits only the most promising if all would take more than `most_size`.
    /// It gives up once `visit` returns false, or if it proves far slower than expected.
    fn list(&mut self, most_size: f64, visit: &mut dyn FnMut(&[u32]) -> bool) -> bool;

    /// Drops from the region of a whole space the items that cannot be among the best `wanted` results, because so
    /// many others dominate them.
    fn drop_dominated(&mut self, region: &mut Region, wanted: usize);
}

impl Tape<'_> {
    /// A bound with its own working memory.
    pub fn bound(&self) -> impl Bound {
        bounder::Bounder::new(self)
    }
}
