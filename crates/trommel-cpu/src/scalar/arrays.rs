//! Tables and arrays. Every index is clamped here, since memory safety cannot rest on declared bounds.

use std::sync::Arc;

use cranelift_codegen::ir::types::{F32, I32};
use cranelift_codegen::ir::{self, InstBuilder};
use trommel_ir::{Buffer, Filling, NodeId, Table, Value};

use super::calls;
use super::writer::{MEMORY, Writer, register_type};

fn item_type(buffer: &Buffer) -> ir::Type {
    register_type(buffer.ty, trommel_ir::Bounds::of_type(buffer.ty))
}

pub(super) fn bytes(buffer: &Buffer) -> usize {
    buffer.length as usize * item_type(buffer).bytes() as usize
}

fn encoded(values: impl Iterator<Item = Value>, ty: ir::Type) -> Vec<u8> {
    let bits = |value: Value| if ty == F32 { (value.as_float() as f32).to_bits().into() } else { value.as_int() };
    values.flat_map(|value| bits(value).to_le_bytes().into_iter().take(ty.bytes() as usize)).collect()
}

impl Writer<'_, '_> {
    /// The address of some constant bytes, which stay where they are for as long as the code does.
    fn keep(&mut self, bytes: Vec<u8>) -> usize {
        self.parts.tables.push_mut(bytes).as_ptr().expose_provenance()
    }

    fn address(&mut self, start: ir::Value, ty: ir::Type, length: usize, index: NodeId) -> ir::Value {
        let index = self.get(index);
        let last = self.int(I32, length as i128 - 1);
        let index = self.out.ins().umin(index, last);
        let index = self.resized(index, false, self.pointer);
        let shift = self.int(I32, ty.bytes().ilog2().into());
        let offset = self.out.ins().ishl(index, shift);
        self.out.ins().iadd(start, offset)
    }

    pub(super) fn lookup(&mut self, id: NodeId, table: &Arc<Table>, index: NodeId) -> ir::Value {
        let ty = self.type_of(id);
        let key = (Arc::as_ptr(table), ty);
        let known = self.table_addresses.get(&key).copied();
        let start = known.unwrap_or_else(|| self.keep(encoded(table.values().iter().copied(), ty)));
        self.table_addresses.insert(key, start);
        let start = self.int(self.pointer, start as i128);
        let address = self.address(start, ty, table.values().len(), index);
        self.out.ins().load(ty, MEMORY, address, 0)
    }

    fn start_of(&mut self, home: usize) -> ir::Value {
        let offset = self.int(self.pointer, self.buffer_starts[home] as i128);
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

    /// A store whose condition is false goes to the place for operands instead, which saves a jump.
    pub(super) fn store(&mut self, id: NodeId, [array, condition, index, item]: [NodeId; 4]) {
        self.fill(self.storage.home(id).expect("a store has a home"), array);
        let (mut address, ty) = self.locate(id, index);
        if !self.graph.is(condition, true) {
            let condition = self.get(condition);
            let nowhere = self.operands_address();
            address = self.out.ins().select(condition, address, nowhere);
        }
        let item = self.get_as(item, ty);
        self.out.ins().store(MEMORY, item, address, 0);
    }

    pub(super) fn operands_address(&mut self) -> ir::Value {
        let offset = self.int(self.pointer, self.operands_start as i128);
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
        let length = self.int(self.pointer, bytes(&self.storage.buffers[home]) as i128);
        match from {
            Some(from) => self.call(calls::copy as *const () as usize, &[to, from, length], None),
            None => self.call(calls::clear as *const () as usize, &[to, length], None),
        };
    }

    /// The constant items are written in bulk, and then the others.
    pub(super) fn write_items(&mut self, home: usize, items: &[NodeId]) {
        let graph = self.graph;
        let ty = item_type(&self.storage.buffers[home]);
        let constants = encoded(items.iter().map(|&item| graph.value(item).unwrap_or_default()), ty);
        if constants.iter().any(|&byte| byte != 0) {
            let from = self.keep(constants);
            let from = self.int(self.pointer, from as i128);
            self.overwrite(home, Some(from));
        } else if items.iter().any(|&item| graph.value(item).is_some()) {
            self.overwrite(home, None);
        }
        let start = self.start_of(home);
        for (place, &item) in items.iter().enumerate().filter(|&(_, &item)| graph.value(item).is_none()) {
            let item = self.get_as(item, ty);
            self.out.ins().store(MEMORY, item, start, (place * ty.bytes() as usize) as i32);
        }
    }
}
