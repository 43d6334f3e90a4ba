//! Tables and arrays. Generated code shares the program's memory, so every index is clamped.

use std::sync::Arc;

use trommel_ir::{Bounds, Buffer, Filling, NodeId, Table};
use wasm_encoder::Instruction::{self, *};
use wasm_encoder::ValType::{F32, F64, I32, I64};
use wasm_encoder::{BlockType, ValType};

use super::{FRAME, Writer, bytes, local_type};
use crate::scalar::encoded;
use crate::wasm::{at, word};

fn item_type(buffer: &Buffer) -> ValType {
    local_type(buffer.ty, Bounds::of_type(buffer.ty))
}

pub(super) fn buffer_bytes(buffer: &Buffer) -> usize {
    buffer.length as usize * bytes(item_type(buffer))
}

pub(super) fn load(ty: ValType, offset: usize) -> Instruction<'static> {
    match ty {
        I32 => I32Load(at(offset)),
        I64 => I64Load(at(offset)),
        F32 => F32Load(at(offset)),
        F64 => F64Load(at(offset)),
        _ => V128Load(at(offset)),
    }
}

fn store(ty: ValType, offset: usize) -> Instruction<'static> {
    match ty {
        I32 => I32Store(at(offset)),
        I64 => I64Store(at(offset)),
        F32 => F32Store(at(offset)),
        F64 => F64Store(at(offset)),
        _ => V128Store(at(offset)),
    }
}

impl Writer<'_> {
    /// Leaves the bytes before the item at an index.
    fn offset(&mut self, ty: ValType, length: usize, index: NodeId) {
        self.get(index, I32);
        let (index, last) = (self.spare_word, || word(length - 1));
        self.out.emit(&[LocalTee(index), last(), LocalGet(index), last(), I32LtU, Select, word(bytes(ty)), I32Mul]);
    }

    pub(super) fn lookup(&mut self, id: NodeId, table: &Arc<Table>, index: NodeId) {
        let ty = self.type_of(id);
        let copy = || self.parts.keep(encoded(table.values().iter().copied(), table.ty(), bytes(ty)));
        let start = *self.table_addresses.entry((Arc::as_ptr(table), ty)).or_insert_with(copy);
        self.offset(ty, table.values().len(), index);
        self.out.emit(&[load(ty, start)]);
    }

    /// Leaves an address. It gives the type of the item, and how many bytes past the address that lies.
    fn locate(&mut self, array: NodeId, index: NodeId) -> (ValType, usize) {
        let home = self.storage.home(array).expect("an array that is used has a home");
        let buffer = &self.storage.buffers[home];
        self.offset(item_type(buffer), buffer.length as usize, index);
        self.out.emit(&[LocalGet(FRAME), I32Add]);
        (item_type(buffer), self.layout.buffer_starts[home])
    }

    pub(super) fn item(&mut self, id: NodeId, array: NodeId, index: NodeId) {
        let (ty, start) = self.locate(array, index);
        self.out.emit(&[load(ty, start)]);
        self.resize(ty, true, self.type_of(id));
    }

    pub(super) fn store(&mut self, id: NodeId, [array, condition, index, item]: [NodeId; 4]) {
        self.fill(self.storage.home(id).expect("a store has a home"), array);
        self.get(condition, I32);
        self.out.emit(&[If(BlockType::Empty)]);
        let (ty, start) = self.locate(id, index);
        self.get(item, ty);
        self.out.emit(&[store(ty, start), End]);
    }

    fn start_of(&self, home: usize) -> [Instruction<'static>; 3] {
        [LocalGet(FRAME), word(self.layout.buffer_starts[home]), I32Add]
    }

    /// Makes a buffer hold an array.
    pub(super) fn fill(&mut self, home: usize, array: NodeId) {
        match self.storage.filling(self.graph, home, array) {
            Filling::InPlace => {}
            Filling::Items(items) => self.write_items(home, items),
            Filling::Copy(from) => self.overwrite(home, Some(&self.start_of(from))),
        }
    }

    /// Copies as many bytes as a buffer has from the address that some instructions give, or clears it.
    fn overwrite(&mut self, home: usize, from: Option<&[Instruction<'_>]>) {
        self.out.emit(&self.start_of(home));
        self.out.emit(from.unwrap_or(&[I32Const(0)]));
        let write = if from.is_some() { MemoryCopy { src_mem: 0, dst_mem: 0 } } else { MemoryFill(0) };
        self.out.emit(&[word(buffer_bytes(&self.storage.buffers[home])), write]);
    }

    /// The constant items are written in bulk, and then the others.
    pub(super) fn write_items(&mut self, home: usize, items: &[NodeId]) {
        let (graph, buffer) = (self.graph, &self.storage.buffers[home]);
        let ty = item_type(buffer);
        let constants = encoded(items.iter().map(|&item| graph.value(item).unwrap_or_default()), buffer.ty, bytes(ty));
        if constants.iter().any(|&byte| byte != 0) {
            let from = self.parts.keep(constants);
            self.overwrite(home, Some(&[word(from)]));
        } else if items.iter().any(|&item| graph.value(item).is_some()) {
            self.overwrite(home, None);
        }
        for (place, &item) in items.iter().enumerate().filter(|&(_, &item)| graph.value(item).is_none()) {
            self.out.emit(&[LocalGet(FRAME)]);
            self.get(item, ty);
            self.out.emit(&[store(ty, self.layout.buffer_starts[home] + place * bytes(ty))]);
        }
    }
}
