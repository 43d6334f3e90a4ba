//! A way to lay a space out for a sweep: which slots are outer, which inner, and the axes that enumerate each group.

mod binomials;
mod boxes;
mod decode;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use trommel_ir::{Graph, NodeId, Op, Type};
use trommel_space::{Arrangement, Pick, PrefixRun, Space, binomial};

use binomials::Binomials;
pub(crate) use boxes::{boxes, listed_box};
pub use decode::{Cell, Decoder};

/// The inner choices that one workgroup walks. It also keeps a thread's loop turns within what any driver allows.
pub const CHUNK: u32 = 2048;
/// The most inner slots that are tried. Each cut costs a lowering, and this many slots of two items fill several
/// chunks.
const MOST_INNER_SLOTS: usize = 14;
/// The most arrangements that are unrolled: those of six items. Seven would make too much code.
const MOST_UNROLLED: u128 = 720;
/// Once a cut has more inner choices than this, an earlier one would only move more work into the table.
const ENOUGH_INNER: u128 = 1 << 20;
/// The indices into a box are words, with a bit to spare for rounding them up.
const INDEX_LIMIT: u128 = 1 << 31;
/// About the cells that the staircase of a divided combination has for each candidate.
const STAIRCASE_WASTE: f64 = 1.3;
/// The most positions in the lists of a batch, which are sent with it: 4 MiB.
pub const MOST_LISTED: usize = 1 << 20;
/// An entry of an axis is one word, and then a number of two words.
const ENTRY_WORDS: usize = 3;

/// The loop that a layout is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A thread holds a few outer choices, and walks a table of inner ones that its workgroup shares.
    Tiled,
    /// A thread holds one outer choice, and has straight code for each arrangement of the items left over.
    Unrolled,
    /// There are no inner slots, and a thread tests one candidate.
    Direct,
}

/// What the digit of an axis stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Digit {
    /// A position.
    Position,
    /// A place among the positions that the earlier slots of a permutation have left.
    Lehmer,
    /// A run of positions of the split slot.
    High,
    /// A place in that run.
    Low,
    /// Several slots of a combination, by their rank in colexicographic order.
    Subset,
}

#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub digit: Digit,
    pub slots: Range<usize>,
    /// Where its words start among those of a box's axes.
    pub offset: usize,
    /// What unranks a subset, once that has been needed.
    binomials: Arc<OnceLock<Binomials>>,
}

impl Axis {
    /// An entry for the count and the first digit; for a subset, then one for the degree and the base of each slot.
    pub fn words(&self) -> usize {
        let slot_entries = if self.digit == Digit::Subset { self.slots.len() } else { 0 };
        ENTRY_WORDS * (1 + slot_entries)
    }
}

/// A cut of the slots into an outer and an inner group.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The loop that it is for.
    pub shape: Shape,
    /// The first inner slot.
    pub cut: usize,
    /// If that slot is split between the groups, the length of its runs.
    pub low_digits: Option<u32>,
    /// Whether each slot has a list of positions, so that its digit is a place among the lists of a batch.
    pub is_listed: bool,
    pub(crate) outer: Vec<Axis>,
    pub(crate) inner: Vec<Axis>,
}

impl Layout {
    pub(crate) fn new(space: &Space, shape: Shape, cut: usize, low_digits: Option<u32>) -> Layout {
        let mut layout = Layout { shape, cut, low_digits, is_listed: false, outer: Vec::new(), inner: Vec::new() };
        for (pick, slots) in space.picks() {
            let middle = cut.clamp(slots.start, slots.end);
            for (part, is_inner) in [(slots.start..middle, false), (middle..slots.end, true)] {
                match pick.arrangement() {
                    _ if part.is_empty() => {}
                    Arrangement::Combination => layout.push(Digit::Subset, part, is_inner),
                    // A table of inner choices cannot know which positions the outer slots have taken.
                    Arrangement::Permutation if part.start == slots.start || shape != Shape::Tiled => {
                        for slot in part {
                            layout.push(Digit::Lehmer, slot..slot + 1, is_inner);
                        }
                    }
                    Arrangement::Permutation | Arrangement::Repeating => {
                        for slot in part {
                            layout.push_position(slot, is_inner);
                        }
                    }
                }
            }
        }
        layout
    }

    fn push(&mut self, digit: Digit, slots: Range<usize>, is_inner: bool) {
        let axis = Axis { digit, slots, offset: self.axis_words(), binomials: Arc::default() };
        if is_inner { self.inner.push(axis) } else { self.outer.push(axis) }
    }

    fn push_position(&mut self, slot: usize, is_inner: bool) {
        if Some(slot) == self.split_slot() {
            self.push(Digit::High, slot..slot + 1, false);
            self.push(Digit::Low, slot..slot + 1, is_inner);
        } else {
            self.push(Digit::Position, slot..slot + 1, is_inner);
        }
    }

    /// A tiled one for boxes that have a list for each slot, in a space without permutations.
    pub(crate) fn listed(space: &Space, cut: usize) -> Layout {
        let (outer, inner) = (Vec::new(), Vec::new());
        let mut layout = Layout { shape: Shape::Tiled, cut, low_digits: None, is_listed: true, outer, inner };
        for slot in 0..space.slots().len() {
            layout.push_position(slot, slot >= cut);
        }
        layout
    }

    /// The layout that suits any model.
    pub fn direct(space: &Space) -> Layout {
        Layout::new(space, Shape::Direct, space.slots().len(), None)
    }

    /// The other layouts that are worth comparing.
    pub fn alternatives(space: &Space) -> Vec<Layout> {
        let mut layouts = Vec::new();
        let mut later = 1;
        for cut in (0..space.slots().len()).rev().take(MOST_INNER_SLOTS) {
            let (pick, slots) = space.pick_of(cut);
            // A split slot gives the inner group just enough digits to fill a chunk.
            let run = (u128::from(CHUNK) / later).max(2);
            if pick.arrangement() == Arrangement::Repeating && run < pick.items() {
                layouts.push(Layout::new(space, Shape::Tiled, cut, Some(run as u32)));
            }
            let unrolled = Layout::new(space, Shape::Unrolled, cut, None);
            let ends_the_space = slots.end == space.slots().len() && pick.arrangement() == Arrangement::Permutation;
            if ends_the_space && (2..=MOST_UNROLLED).contains(&unrolled.inner_cells(space)) {
                layouts.push(unrolled);
            }
            let tiled = Layout::new(space, Shape::Tiled, cut, None);
            later = tiled.inner_cells(space).max(1);
            if later < INDEX_LIMIT {
                layouts.push(tiled);
            }
            if later > ENOUGH_INNER {
                break;
            }
        }
        layouts
    }

    pub(crate) fn split_slot(&self) -> Option<usize> {
        self.low_digits.map(|_| self.cut)
    }

    /// The longest run of prefixes that starts at this number, has at most `limit` candidates, and suits the axes.
    pub(crate) fn run_from(&self, space: &Space, number: u128, limit: u128) -> PrefixRun {
        let run = PrefixRun::longest(space, number, limit);
        // The ranks of a subset are consecutive only if nothing but its last slot is cut short.
        let is_inside = |axis: &Axis| axis.slots.contains(&run.slot) && axis.slots.contains(&(run.slot + 1));
        let is_in_subset =
            self.outer.iter().chain(&self.inner).any(|axis| axis.digit == Digit::Subset && is_inside(axis));
        let end = if is_in_subset && run.end < run.last_end(space) { run.varying().start + 1 } else { run.end };
        run.ending_at(space, end)
    }

    /// The words that describe the axes of a box.
    pub fn axis_words(&self) -> usize {
        self.outer.iter().chain(&self.inner).map(Axis::words).sum()
    }

    /// The most digits that an axis has in any box.
    pub(crate) fn radix(&self, space: &Space, axis: &Axis) -> u128 {
        let (pick, slots) = space.pick_of(axis.slots.start);
        let earlier = (axis.slots.start - slots.start) as u128;
        let run = u128::from(self.low_digits.unwrap_or(1));
        match axis.digit {
            Digit::Position => pick.items(),
            Digit::Lehmer => pick.items() - earlier,
            Digit::High => pick.items().div_ceil(run),
            Digit::Low => run,
            Digit::Subset => binomial(pick.items() - earlier, axis.slots.len()).unwrap_or(u128::MAX),
        }
    }

    /// The most inner choices in any box.
    pub fn inner_cells(&self, space: &Space) -> u128 {
        self.inner.iter().fold(1, |cells, axis| cells.saturating_mul(self.radix(space, axis)))
    }

    /// The pick that the cut divides so that not every pair of an outer and an inner choice is a candidate.
    pub fn divided_pick<'a>(&self, space: &'a Space) -> Option<&'a (Pick, Range<usize>)> {
        let divided = (self.shape == Shape::Tiled).then(|| space.pick_of(self.cut));
        divided.filter(|(pick, slots)| slots.start < self.cut && pick.arrangement() != Arrangement::Repeating)
    }

    /// About how many cells a sweep visits for each candidate.
    pub fn waste(&self, space: &Space) -> f64 {
        let Some((pick, slots)) = self.divided_pick(space) else { return 1.0 };
        let items = pick.items() as f64;
        match pick.arrangement() {
            Arrangement::Permutation => {
                (self.cut..slots.end).map(|slot| items / (items - (slot - slots.start) as f64)).product()
            }
            Arrangement::Combination => STAIRCASE_WASTE,
            Arrangement::Repeating => 1.0,
        }
    }

    /// Whether the positions of a cell are a candidate.
    pub fn constraint(&self, space: &Space, graph: &mut Graph, positions: &[NodeId]) -> NodeId {
        if self.is_listed {
            let combinations = space.picks().iter().filter(|(pick, _)| pick.arrangement() == Arrangement::Combination);
            let pairs = combinations.flat_map(|(_, slots)| positions[slots.clone()].windows(2));
            let rises: Vec<_> = pairs.map(|pair| graph.binary(Op::Lt, pair[0], pair[1])).collect();
            return graph.all(&rises);
        }
        let Some((pick, slots)) = self.divided_pick(space) else { return graph.bool(true) };
        let (outer, inner) = (&positions[slots.start..self.cut], &positions[self.cut..slots.end]);
        if pick.arrangement() == Arrangement::Combination {
            return graph.binary(Op::Lt, positions[self.cut - 1], positions[self.cut]);
        }
        let mut clashes = Vec::new();
        for (place, &position) in inner.iter().enumerate() {
            clashes.extend(inner[..place].iter().map(|&earlier| graph.binary(Op::Eq, earlier, position)));
        }
        if pick.items() <= u32::BITS.into() {
            // As sets of bits, the two groups are compared in one instruction.
            let taken = bit_set(graph, outer);
            let wanted = bit_set(graph, inner);
            let shared = graph.and(taken, wanted);
            clashes.push(graph.join_words(Type::Bool, &[shared]));
        } else {
            for &taken in outer {
                clashes.extend(inner.iter().map(|&wanted| graph.binary(Op::Eq, taken, wanted)));
            }
        }
        let clash = graph.any(&clashes);
        graph.not(clash)
    }
}

/// A word with the bit of each position set.
fn bit_set(graph: &mut Graph, positions: &[NodeId]) -> NodeId {
    let mut set = graph.word(0);
    for &position in positions {
        let one = graph.word(1);
        let bit = graph.binary(Op::Shl, one, position);
        set = graph.or(set, bit);
    }
    set
}
