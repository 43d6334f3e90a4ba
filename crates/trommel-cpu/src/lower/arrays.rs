//! Arrays. Each word of an item has a cell, so an index that all lanes share is a plain load or store, and only one that
//! differs among them is a gather or a scatter. The high words of 64-bit items follow all the low ones.

use trommel_ir::{Filling, NodeId};

use super::{Lanes, Lowering};
use crate::program::{Binary, Instruction, Memory, Shift, Site, Statement, Val};

/// The cells that a turn of a loop fills or copies. Fewer than two turns' worth need no loop.
const CELLS_IN_A_TURN: usize = 16;

impl Lowering {
    fn home(&self, array: NodeId) -> usize {
        self.storage.home(array).expect("an array that is used has a home")
    }

    /// The first cell of each word of a buffer's items.
    fn columns(&self, home: usize) -> impl Iterator<Item = usize> + use<> {
        let buffer = self.storage.buffers[home];
        (self.buffers[home]..).step_by(buffer.length as usize).take(buffer.ty.words())
    }

    /// The words from the start of a column to the cell of an item. The graph trusts declared bounds, but memory safety
    /// cannot.
    fn offset(&mut self, home: usize, index: NodeId) -> Val {
        let index = self.word(index);
        let last = self.out.word(self.storage.buffers[home].length - 1);
        let index = self.out.binary(Binary::MinUnsigned, index, last);
        self.out.shift(Shift::Left32, index, self.out.width.lanes().ilog2())
    }

    /// A use of a column by each lane for itself, and its first two operands.
    fn scattered(&mut self, column: usize, offset: Val) -> (Site, [Val; 2]) {
        let scratch = [(); 2].map(|()| self.out.new_cell())[0];
        let lanes = self.out.vector(Instruction::LaneNumbers);
        let site = Site { memory: Memory::Frame(column), varies: true, scratch };
        (site, [self.out.binary(Binary::Add, offset, lanes), lanes])
    }

    pub(super) fn item(&mut self, array: NodeId, index: NodeId) -> Lanes {
        let home = self.home(array);
        let offset = self.offset(home, index);
        let mut words = Vec::new();
        for column in self.columns(home) {
            let read = if self.uniform.contains(&index) {
                Instruction::ReadAt(column, [offset])
            } else {
                let (site, operands) = self.scattered(column, offset);
                Instruction::Fetch(site, operands)
            };
            words.push(self.out.vector(read));
        }
        self.joined(self.graph.ty(array), &words)
    }

    pub(super) fn store(&mut self, id: NodeId, [array, condition, index, item]: [NodeId; 4]) -> Lanes {
        self.fill(id, array);
        let home = self.home(id);
        let offset = self.offset(home, index);
        let is_everywhere = self.active.is_none() && self.graph.is(condition, true);
        let lanes = self.among_active(self.truth(condition));
        for (column, mut word) in self.columns(home).zip(self.words(self.values[&item])) {
            if self.uniform.contains(&index) {
                if !is_everywhere {
                    let old = self.out.vector(Instruction::ReadAt(column, [offset]));
                    word = self.out.select(lanes, word, old);
                }
                self.out.push(Statement::WriteAt(column, [offset, word]));
            } else {
                let (site, [indices, numbers]) = self.scattered(column, offset);
                let mask = self.out.mask(lanes);
                self.out.push(Statement::Put(site, [indices, numbers, word, mask]));
            }
        }
        Lanes::InCells
    }

    pub(super) fn array(&mut self, id: NodeId, items: &[NodeId]) -> Lanes {
        if let Some(home) = self.storage.home(id) {
            self.write_items(home, items);
        }
        Lanes::InCells
    }

    /// Puts `array` in the home of `owner`, if that is an array too.
    pub(super) fn fill(&mut self, owner: NodeId, array: NodeId) {
        let Some(home) = self.storage.home(owner) else { return };
        match self.storage.filling(&self.graph, home, array) {
            Filling::InPlace => {}
            Filling::Items(items) => {
                let items = items.to_vec();
                self.write_items(home, &items);
            }
            Filling::Copy(from) => {
                let length = self.storage.buffers[home].length as usize;
                for (to, from) in self.columns(home).zip(self.columns(from)) {
                    let read =
                        |this: &mut Self, place, offset| this.out.vector(Instruction::ReadAt(from + place, [offset]));
                    self.write_run(to, length, read);
                }
            }
        }
    }

    fn write_items(&mut self, home: usize, items: &[NodeId]) {
        let mut first = 0;
        for run in items.chunk_by(|a, b| a == b) {
            for (column, word) in self.columns(home).zip(self.words(self.values[&run[0]])) {
                self.write_run(column + first, run.len(), |_, _, _| word);
            }
            first += run.len();
        }
    }

    /// Writes cells in the active lanes. `value` is told a place in the run, and an offset in words to add to it.
    fn write_run(&mut self, first: usize, length: usize, value: impl Fn(&mut Self, usize, Val) -> Val) {
        let write = |this: &mut Self, place: usize, offset: Val| {
            let mut word = value(this, place, offset);
            if let Some(active) = this.active {
                let old = this.out.vector(Instruction::ReadAt(first + place, [offset]));
                word = this.out.select(active, word, old);
            }
            this.out.push(Statement::WriteAt(first + place, [offset, word]));
        };
        let zero = self.out.word(0);
        let looped = if length < 2 * CELLS_IN_A_TURN { 0 } else { length - length % CELLS_IN_A_TURN };
        if looped > 0 {
            let lanes = self.out.width.lanes();
            let [stride, end] = [CELLS_IN_A_TURN, looped].map(|cells| self.out.word((cells * lanes) as u32));
            let counter = self.out.new_cell();
            self.out.push(Statement::Write(counter, zero));
            self.out.open_loop();
            let offset = self.out.vector(Instruction::Read(counter));
            let goes_on = self.out.compare(Binary::GreaterSigned, end, offset);
            self.out.push(Statement::ExitUnless(goes_on.mask));
            for place in 0..CELLS_IN_A_TURN {
                write(self, place, offset);
            }
            let next = self.out.binary(Binary::Add, offset, stride);
            self.out.push(Statement::Write(counter, next));
            self.out.close_loop();
        }
        for place in looped..length {
            write(self, place, zero);
        }
    }
}
