//! Tables and arrays. Memory safety cannot rest on declared bounds, so an index is clamped unless its own op does that.
//!
//! A search that marks a few items of a long array and gives up would spend its time on clearing it. So a long buffer
//! has a *trail* of its conditional stores, and is cleared by undoing those.

use std::sync::Arc;

use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{self, InstBuilder};
use trommel_ir::{Buffer, Filling, Graph, Node, NodeId, Op, Table, Type};

use super::buffers::{self, TRAIL_LENGTH, Trail};
use super::{MEMORY, Writer, register_type};
use crate::scalar::encoded;

/// A shorter buffer is cleared in the time that noting a few dozen stores takes.
const LEAST_TRAILED_BYTES: usize = 1 << 14;

fn item_type(buffer: &Buffer) -> ir::Type {
    register_type(buffer.ty, trommel_ir::Bounds::of_type(buffer.ty))
}

fn item_bytes(buffer: &Buffer) -> usize {
    buffer.length as usize * item_type(buffer).bytes() as usize
}

fn has_trail(buffer: &Buffer) -> bool {
    item_bytes(buffer) >= LEAST_TRAILED_BYTES
}

/// What a buffer takes of the frame.
pub(super) fn bytes(buffer: &Buffer) -> usize {
    item_bytes(buffer).next_multiple_of(4) + if has_trail(buffer) { size_of::<Trail>() } else { 0 }
}

/// What the last op of an unsigned index alone keeps it within.
fn surely_at_most(graph: &Graph, index: NodeId) -> u64 {
    let is_unsigned = |id: NodeId| matches!(graph.ty(id), Type::U32 | Type::U64);
    let Node::Apply(op, [a, b, _]) = graph[index] else { return u64::MAX };
    match (op, graph.value(b).map(|constant| constant.as_int() as u64)) {
        _ if !is_unsigned(index) || !is_unsigned(a) => u64::MAX,
        (Op::Cast, _) => surely_at_most(graph, a),
        (Op::Min | Op::And, Some(limit)) => limit,
        (Op::Shr, Some(bits)) if bits < graph.ty(a).bits().into() => graph.ty(a).limits().1 as u64 >> bits,
        _ => u64::MAX,
    }
}

impl Writer<'_, '_> {
    fn address(&mut self, start: ir::Value, ty: ir::Type, length: usize, index: NodeId) -> ir::Value {
        let is_inside = surely_at_most(self.graph, index) < length as u64;
        let mut index = self.get(index);
        if !is_inside {
            let last = self.int(I32, length as i128 - 1);
            index = self.out.ins().umin(index, last);
        }
        let index = self.resized(index, false, self.pointer);
        let shift = self.int(I32, ty.bytes().ilog2().into());
        let offset = self.out.ins().ishl(index, shift);
        self.out.ins().iadd(start, offset)
    }

    pub(super) fn lookup(&mut self, id: NodeId, table: &Arc<Table>, index: NodeId) -> ir::Value {
        let ty = self.type_of(id);
        let key = (Arc::as_ptr(table), ty);
        let known = self.table_addresses.get(&key).copied();
        let start = known.unwrap_or_else(|| {
            self.parts.keep(encoded(table.values().iter().copied(), table.ty(), ty.bytes() as usize))
        });
        self.table_addresses.insert(key, start);
        let start = self.int(self.pointer, start as i128);
        let address = self.address(start, ty, table.values().len(), index);
        self.out.ins().load(ty, MEMORY, address, 0)
    }

    fn start_of(&mut self, home: usize) -> ir::Value {
        let offset = self.int(self.pointer, self.layout.buffer_starts[home] as i128);
        self.out.ins().iadd(self.frame, offset)
    }

    /// Where an item lies, and its type there.
    fn locate(&mut self, array: NodeId, index: NodeId) -> (ir::Value, ir::Type) {
        let home = self.storage.home(array).expect("an array that is used has a home");
        let buffer = &self.storage.buffers[home];
        let start = self.start_of(home);
        (self.address(start, item_type(buffer), buffer.length as usize, index), item_type(buffer))
    }

    pub(super) fn item(&mut self, array: NodeId, index: NodeId) -> ir::Value {
        let (address, ty) = self.locate(array, index);
        let item = self.out.ins().load(ty, MEMORY, address, 0);
        self.resized(item, true, self.type_of(array))
    }

    pub(super) fn store(&mut self, id: NodeId, [array, condition, index, item]: [NodeId; 4]) {
        let home = self.storage.home(id).expect("a store has a home");
        self.fill(home, array);
        let after = (!self.graph.is(condition, true)).then(|| {
            let [storing, after] = [(); 2].map(|()| self.out.create_block());
            self.jump_by(condition, [storing, after], 0);
            self.out.switch_to_block(storing);
            after
        });
        let (address, ty) = self.locate(id, index);
        let item = self.get_as(item, ty);
        self.out.ins().store(MEMORY, item, address, 0);
        if let Some(after) = after {
            self.note_store(home, index);
            self.out.ins().jump(after, &[]);
            self.out.switch_to_block(after);
        } else {
            self.give_up_trail(home);
        }
    }

    /// Where the trail of a buffer lies, if it has one.
    fn trail(&mut self, home: usize) -> Option<ir::Value> {
        let buffer = &self.storage.buffers[home];
        let offset =
            has_trail(buffer).then(|| self.layout.buffer_starts[home] + item_bytes(buffer).next_multiple_of(4))?;
        let offset = self.int(self.pointer, offset as i128);
        Some(self.out.ins().iadd(self.frame, offset))
    }

    fn note_store(&mut self, home: usize, index: NodeId) {
        let Some(trail) = self.trail(home) else { return };
        let [one, full, word_bits] = [1, TRAIL_LENGTH as i128, 2].map(|value| self.int(I32, value));
        let before = self.out.ins().load(I32, MEMORY, trail, 0);
        let count = self.out.ins().iadd(before, one);
        let count = self.out.ins().umin(count, full);
        self.out.ins().store(MEMORY, count, trail, 0);
        let offset = self.out.ins().ishl(count, word_bits);
        let offset = self.resized(offset, false, self.pointer);
        let place = self.out.ins().iadd(trail, offset);
        let index = self.get(index);
        self.out.ins().store(MEMORY, index, place, 0);
    }

    /// Says that any item of a buffer may have changed.
    fn give_up_trail(&mut self, home: usize) {
        if let Some(trail) = self.trail(home) {
            let full = self.int(I32, TRAIL_LENGTH as i128);
            self.out.ins().store(MEMORY, full, trail, 0);
        }
    }

    pub(super) fn operands_address(&mut self) -> ir::Value {
        let offset = self.int(self.pointer, self.layout.operands_start as i128);
        self.out.ins().iadd(self.frame, offset)
    }

    /// Makes a buffer hold an array.
    pub(super) fn fill(&mut self, home: usize, array: NodeId) {
        match self.storage.filling(self.graph, home, array) {
            Filling::InPlace => {}
            Filling::Items(items) => self.write_items(home, items),
            Filling::Copy(from) => {
                let from = self.start_of(from);
                self.overwrite(home, Some(from));
            }
        }
    }

    /// Copies as many bytes as a buffer has from an address, or clears it.
    fn overwrite(&mut self, home: usize, from: Option<ir::Value>) {
        let to = self.start_of(home);
        let buffer = &self.storage.buffers[home];
        let [length, size] =
            [item_bytes(buffer), item_type(buffer).bytes() as usize].map(|it| self.int(self.pointer, it as i128));
        match (from, self.trail(home)) {
            (Some(from), _) => {
                self.give_up_trail(home);
                self.call(buffers::copy as *const () as usize, &[to, from, length], None)
            }
            (None, Some(trail)) => self.call(buffers::undo as *const () as usize, &[to, length, size, trail], None),
            (None, None) => self.call(buffers::clear as *const () as usize, &[to, length], None),
        };
    }

    /// The constant items are written in bulk, and then the others.
    pub(super) fn write_items(&mut self, home: usize, items: &[NodeId]) {
        let graph = self.graph;
        let buffer = &self.storage.buffers[home];
        let ty = item_type(buffer);
        let constants =
            encoded(items.iter().map(|&item| graph.value(item).unwrap_or_default()), buffer.ty, ty.bytes() as usize);
        if constants.iter().any(|&byte| byte != 0) {
            let from = self.parts.keep(constants);
            let from = self.int(self.pointer, from as i128);
            self.overwrite(home, Some(from));
        } else if items.iter().any(|&item| graph.value(item).is_some()) {
            self.overwrite(home, None);
        }
        if items.iter().any(|&item| graph.value(item).is_none()) {
            self.give_up_trail(home);
        }
        let start = self.start_of(home);
        for (place, &item) in items.iter().enumerate().filter(|&(_, &item)| graph.value(item).is_none()) {
            let item = self.get_as(item, ty);
            self.out.ins().store(MEMORY, item, start, (place * ty.bytes() as usize) as i32);
        }
    }
}
