//! IR that turns the index of a choice in a box into positions.

use trommel_ir::{Graph, NodeId, Op};
use trommel_space::Space;

use super::binomials::Binomials;
use super::{Axis, Digit, ENTRY_WORDS, Layout, MOST_LISTED};

/// What is known of a cell: the position of each slot, then the low digit of a split slot.
pub type Cell = Vec<Option<NodeId>>;

/// Builds the IR for one box.
pub struct Decoder<'a> {
    /// The space that the box lies in.
    pub space: &'a Space,
    /// The layout that it was cut for.
    pub layout: &'a Layout,
    /// The words of the box's axes.
    pub words: &'a [NodeId],
}

impl Decoder<'_> {
    fn blank(&self) -> Cell {
        vec![None; self.space.slots().len() + 1]
    }

    /// The slots that these indices into the box's outer and inner choices decide. In a listed layout, each is a place
    /// among the lists.
    pub fn cell(&self, graph: &mut Graph, outer: Option<NodeId>, inner: Option<NodeId>) -> Cell {
        let mut cell = self.blank();
        for (axes, index) in [(&self.layout.outer, outer), (&self.layout.inner, inner)] {
            if let Some(index) = index {
                self.fill(graph, axes, index, &mut cell);
            }
        }
        self.resolve(graph, cell)
    }

    /// The cell of an outer choice and a constant inner one, whose slots must all be Lehmer digits.
    pub fn arrangement(&self, graph: &mut Graph, outer: NodeId, mut inner: u128) -> Cell {
        let mut digits = self.blank();
        self.fill(graph, &self.layout.outer, outer, &mut digits);
        for axis in self.layout.inner.iter().rev() {
            let radix = self.layout.radix(self.space, axis);
            digits[axis.slots.start] = Some(graph.word((inner % radix) as u32));
            inner /= radix;
        }
        self.resolve(graph, digits)
    }

    /// The words of a whole cell's positions, most significant first.
    pub fn record(&self, graph: &mut Graph, cell: &Cell) -> Vec<NodeId> {
        let mut words = Vec::new();
        for (slot, mut position) in cell[..cell.len() - 1].iter().flatten().copied().enumerate() {
            if let Some(&Some(low)) = cell.last().filter(|_| self.layout.split_slot() == Some(slot)) {
                let low = graph.cast(low, graph.ty(position));
                position = graph.binary(Op::Add, position, low);
            }
            words.extend(graph.to_words(position).into_iter().rev());
        }
        words
    }

    /// Reads an index as a number in mixed radix, with a digit for each axis and the last as the fastest.
    fn fill(&self, graph: &mut Graph, axes: &[Axis], mut index: NodeId, cell: &mut Cell) {
        for (place, axis) in axes.iter().enumerate().rev() {
            let words = &self.words[axis.offset..];
            let slot = axis.slots.start;
            let mut digit = index;
            if place > 0 {
                let count = graph.with_int(Op::Max, words[0], 1);
                index = graph.binary(Op::Div, digit, count);
                let whole = graph.binary(Op::Mul, index, count);
                digit = graph.binary(Op::Sub, digit, whole);
            }
            let run = i128::from(self.layout.low_digits.unwrap_or(1));
            match axis.digit {
                Digit::Low => cell[self.space.slots().len()] = Some(graph.with_int(Op::Min, digit, run - 1)),
                Digit::Subset => {
                    let rank = graph.binary(Op::Add, words[1], digit);
                    self.unrank(graph, axis, rank, cell);
                }
                Digit::Position | Digit::Lehmer | Digit::High => {
                    let ty = self.space.slots()[slot].ty;
                    let digit = graph.cast(digit, ty);
                    let first = graph.join_words(ty, &words[1..ENTRY_WORDS]);
                    let stride = if axis.digit == Digit::High { run } else { 1 };
                    cell[slot] = Some(graph.scale_and_add(digit, stride, first));
                }
            }
        }
    }

    /// Colexicographic unranking, by the combinatorial number system. The subset `c1 < c2 < ... < ck` has the rank
    /// `binomial(c1, 1) + ... + binomial(ck, k)`, and `k` is the *degree* of `ck`. So the last element is the greatest
    /// whose binomial fits the rank, and the rest of the rank is that of the others. No rank depends on the number of
    /// items, so one table serves every box.
    fn unrank(&self, graph: &mut Graph, axis: &Axis, mut rank: NodeId, cell: &mut Cell) {
        let items = self.space.pick_of(axis.slots.start).0.items();
        for (place, slot) in axis.slots.clone().enumerate().rev() {
            let words = &self.words[axis.offset + ENTRY_WORDS * (1 + place)..];
            // At degree 1 the element is the rank. At degree 0 the rank is used up, so that holds too.
            let (mut element, mut used) = (rank, rank);
            if place > 0 {
                let binomials = axis.binomials.get_or_init(|| Binomials::new(items, axis.slots.len()));
                let (found, ways) = binomials.find(graph, words[0], rank);
                let is_plain = graph.with_int(Op::Le, words[0], 1);
                element = graph.select(is_plain, rank, found);
                used = graph.select(is_plain, rank, ways);
            }
            let ty = self.space.slots()[slot].ty;
            let base = graph.join_words(ty, &words[1..ENTRY_WORDS]);
            let element = graph.cast(element, ty);
            cell[slot] = Some(graph.binary(Op::Add, base, element));
            rank = graph.binary(Op::Sub, rank, used);
        }
    }

    /// Turns Lehmer digits into positions, and gives every position its bounds.
    ///
    /// A digit of a Lehmer code is a place among the positions that earlier slots have left. From the last slot to the
    /// first, each slot's item is put back, and the later slots that lie at or past it move up by one.
    fn resolve(&self, graph: &mut Graph, mut cell: Cell) -> Cell {
        let axes = self.layout.outer.iter().chain(&self.layout.inner);
        let digits: Vec<_> = axes.filter(|axis| axis.digit == Digit::Lehmer).map(|axis| axis.slots.start).collect();
        for &slot in digits.iter().rev() {
            let Some(taken) = cell[slot] else { continue };
            let later_slots = slot + 1..self.space.pick_of(slot).1.end;
            for &later in digits.iter().filter(|&later| later_slots.contains(later)) {
                let Some(place) = cell[later] else { continue };
                let is_past = graph.binary(Op::Le, taken, place);
                let step = graph.cast(is_past, graph.ty(place));
                cell[later] = Some(graph.binary(Op::Add, place, step));
            }
        }
        for (position, slot) in cell.iter_mut().zip(self.space.slots()) {
            let greatest = if self.layout.is_listed { MOST_LISTED as i128 - 1 } else { slot.greatest.into() };
            *position = position.map(|position| graph.with_int(Op::Min, position, greatest));
        }
        cell
    }
}
