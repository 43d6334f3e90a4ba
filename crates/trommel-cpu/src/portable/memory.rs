//! Reading and writing by an index, lane by lane.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{F32, F32X4, I32, I32X4};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::{BYTES, MEMORY, Writer};
use crate::host::Extent;
use crate::program::{Memory, Site, Val};

impl Writer<'_, '_> {
    /// The address of the word at an index. One into a kernel's memory is clamped to its extent as it is then.
    fn address(&mut self, site: Site, index: Value) -> Value {
        let extent = match site.memory {
            Memory::Kernel(memory) => memory * size_of::<Extent>(),
            Memory::Frame(cell) => {
                let start = self.plus(self.frame, cell * BYTES);
                return self.word_address(start, index);
            }
        };
        let extents = self.out.use_var(self.input);
        let start = self.out.ins().load(self.pointer, MEMORY, extents, (extent + offset_of!(Extent, start)) as i32);
        let last = self.out.ins().load(I32, MEMORY, extents, (extent + offset_of!(Extent, last)) as i32);
        let index = self.out.ins().umin(index, last);
        self.word_address(start, index)
    }

    pub(super) fn word_address(&mut self, start: Value, index: Value) -> Value {
        let index = self.out.ins().uextend(self.pointer, index);
        let two = self.out.ins().iconst(I32, 2);
        let offset = self.out.ins().ishl(index, two);
        self.out.ins().iadd(start, offset)
    }

    /// The place that lies as many words past a base and some bytes as the first lane of a value says.
    pub(super) fn indexed(&mut self, base: Value, bytes: usize, words: Val) -> Value {
        let words = self.get(words, I32X4);
        let words = self.out.ins().extractlane(words, 0);
        let start = self.plus(base, bytes);
        self.word_address(start, words)
    }

    /// The word at an address and some bytes, in every lane.
    pub(super) fn broadcast(&mut self, address: Value, bytes: usize) -> Value {
        // As an integer it would pass through a general register, from which a move is slow.
        let word = self.out.ins().load(F32, MEMORY, address, bytes as i32);
        self.out.ins().splat(F32X4, word)
    }

    pub(super) fn fetch(&mut self, site: Site, indices: Val) -> Value {
        let indices = self.get(indices, I32X4);
        let word = |this: &mut Self, [index]: [Value; 1]| {
            let address = this.address(site, index);
            this.out.ins().load(I32, MEMORY, address, 0)
        };
        if site.varies {
            return self.by_lane([indices], word);
        }
        let index = self.out.ins().extractlane(indices, 0);
        let address = self.address(site, index);
        self.broadcast(address, 0)
    }

    /// A lane that is off writes to the frame instead.
    pub(super) fn put(&mut self, site: Site, [indices, _, values, mask]: [Val; 4]) {
        let vectors = [indices, values, mask].map(|it| self.get(it, I32X4));
        let nowhere = self.plus(self.frame, site.scratch * BYTES);
        for lane in 0..if site.varies { 4 } else { 1 } {
            let [index, value, is_on] = vectors.map(|vector| self.out.ins().extractlane(vector, lane));
            let address = self.address(site, index);
            let address = if site.varies { self.out.ins().select(is_on, address, nowhere) } else { address };
            self.out.ins().store(MEMORY, value, address, 0);
        }
    }
}
