//! Scalar code as WebAssembly: the walk over a graph, and its loops. Each node has a local.

mod arrays;
mod ops;

use rustc_hash::FxHashMap;
use trommel_ir::{Bounds, Graph, Loop as Repeat, Node, NodeId, Storage, Table, Type, Value};
use wasm_encoder::Instruction::*;
use wasm_encoder::ValType::{F32, F64, I32, I64, V128};
use wasm_encoder::{BlockType, ValType};

use super::{FUEL, Function, Layout, Parts, calls, prepaid_operations};
use crate::Error;
use crate::wasm::{Body, Signature, at, word};

/// The locals of the parameters.
const INPUTS: u32 = 0;
const FRAME: u32 = 1;
const WATCH: u32 = 2;

/// The type of local for a value. A decimal that needs over 64 bits lies in a vector, and the op table computes with it.
fn local_type(ty: Type, bounds: Bounds) -> ValType {
    match ty {
        Type::Bool | Type::I32 | Type::U32 => I32,
        Type::I128 if !Type::I64.holds(bounds.ends()) => V128,
        Type::I64 | Type::U64 | Type::I128 => I64,
        Type::F32 => F32,
        Type::F64 => F64,
    }
}

fn bytes(ty: ValType) -> usize {
    match ty {
        I32 | F32 => 4,
        I64 | F64 => 8,
        _ => 16,
    }
}

pub(super) fn generate(graph: &Graph, outputs: &[NodeId]) -> Result<Option<Function>, Error> {
    let storage = &Storage::new(graph, outputs);
    let layout = Layout::new(outputs.len(), &storage.buffers, arrays::buffer_bytes);
    let mut out = Body::new(Signature::ThreeWords);
    let mut writer = Writer {
        graph,
        storage,
        parts: Parts { frame_length: layout.length, ..Parts::default() },
        layout,
        table_addresses: FxHashMap::default(),
        fuel: out.local(I32),
        spare_word: out.local(I32),
        spare_long: out.local(I64),
        locals: FxHashMap::default(),
        out,
    };
    writer.refuel();
    writer.nodes(&graph.needed(outputs));
    for (place, &output) in outputs.iter().enumerate() {
        writer.put_value(output, place * size_of::<Value>());
    }
    if writer.out.is_too_large() {
        return Ok(None);
    }
    let installed = writer.out.install()?;
    Ok(Some(Function { entry: installed.entry(), _owner: Box::new(installed), parts: writer.parts }))
}

struct Writer<'a> {
    out: Body,
    graph: &'a Graph,
    storage: &'a Storage,
    parts: Parts,
    layout: Layout,
    /// The address of each table of the graph that has been copied.
    table_addresses: FxHashMap<(*const Table, ValType), usize>,
    /// The local with the operations until the next question whether to stop, and two that any op may overwrite.
    fuel: u32,
    spare_word: u32,
    spare_long: u32,
    locals: FxHashMap<NodeId, (u32, ValType)>,
}

impl Writer<'_> {
    fn type_of(&self, id: NodeId) -> ValType {
        local_type(self.graph.ty(id), self.graph.bounds(id))
    }

    fn int(&mut self, ty: ValType, value: i128) {
        self.out.emit(&[match ty {
            I32 => I32Const(value as i32),
            I64 => I64Const(value as i64),
            _ => V128Const(value),
        }]);
    }

    /// Leaves a scalar on the stack, in a type that holds it or is meant to wrap it.
    fn get(&mut self, id: NodeId, to: ValType) {
        match (self.graph.value(id), to) {
            (Some(value), F32) => self.out.emit(&[F32Const((value.as_float() as f32).into())]),
            (Some(value), F64) => self.out.emit(&[F64Const(value.as_float().into())]),
            (Some(value), _) => self.int(to, value.as_int()),
            (None, _) => {
                let (local, from) = self.locals[&id];
                self.out.emit(&[LocalGet(local)]);
                self.resize(from, self.graph.ty(id).is_signed(), to);
            }
        }
    }

    /// Changes the type of the integer on the stack.
    fn resize(&mut self, from: ValType, is_signed: bool, to: ValType) {
        if from == to {
            return;
        }
        match from {
            I32 => self.out.emit(&[if is_signed { I64ExtendI32S } else { I64ExtendI32U }]),
            V128 => self.out.emit(&[I64x2ExtractLane(0)]),
            _ => {}
        }
        let low = self.spare_long;
        match to {
            I32 => self.out.emit(&[I32WrapI64]),
            V128 if is_signed => {
                self.out.emit(&[LocalTee(low), I64x2Splat, LocalGet(low), I64Const(63), I64ShrS, I64x2ReplaceLane(1)]);
            }
            V128 => self.out.emit(&[I64x2Splat, I64Const(0), I64x2ReplaceLane(1)]),
            _ => {}
        }
    }

    /// Writes a scalar to the frame as a [`Value`].
    fn put_value(&mut self, id: NodeId, offset: usize) {
        self.out.emit(&[LocalGet(FRAME)]);
        match self.type_of(id) {
            ty @ (F32 | F64) => {
                self.get(id, ty);
                self.out.emit(if ty == F32 { &[F64PromoteF32, I64ReinterpretF64] } else { &[I64ReinterpretF64] });
                self.resize(I64, false, V128);
            }
            _ => self.get(id, V128),
        }
        self.out.emit(&[V128Store(at(offset))]);
    }

    /// Leaves the [`Value`] that lies some bytes past the address in a local, in the type of a node.
    fn load_value(&mut self, id: NodeId, base: u32, offset: usize) {
        self.out.emit(&[LocalGet(base)]);
        match self.type_of(id) {
            F32 => self.out.emit(&[F64Load(at(offset)), F32DemoteF64]),
            ty => self.out.emit(&[arrays::load(ty, offset)]),
        }
    }

    /// Gives a node a new local.
    fn declare(&mut self, id: NodeId) -> u32 {
        let ty = self.type_of(id);
        let local = self.out.local(ty);
        self.locals.insert(id, (local, ty));
        local
    }

    fn nodes(&mut self, ids: &[NodeId]) {
        for &id in ids {
            if self.node(id) {
                let local = self.declare(id);
                self.out.emit(&[LocalSet(local)]);
            }
        }
    }

    /// Computes a node, and says whether that has left its value on the stack.
    fn node(&mut self, id: NodeId) -> bool {
        let (graph, node) = (self.graph, &self.graph[id]);
        match node {
            Node::Const(_) => {}
            &Node::Input(number) => {
                self.parts.inputs = self.parts.inputs.max(number as usize + 1);
                self.load_value(id, INPUTS, number as usize * size_of::<Value>());
            }
            &Node::Apply(op, operands) => self.apply(id, op, operands),
            Node::Lookup(table, index) => self.lookup(id, table, *index),
            Node::Array(items) => {
                self.storage.home(id).inspect(|&home| self.write_items(home, items));
            }
            &Node::Item([array, index]) => self.item(id, array, index),
            &Node::Store(operands) => self.store(id, operands),
            Node::Loop(repeat) => self.repeat(repeat),
            &Node::Exit(repeat, place) if let Node::Loop(repeat) = &graph[repeat] => {
                let local = self.locals.get(&repeat.variables[place as usize]).copied();
                self.locals.extend(local.map(|local| (id, local)));
            }
            Node::Exit(..) | Node::Load(..) | Node::Provided(_) => panic!("only a kernel can compute {id:?}"),
        }
        matches!(node, Node::Input(_) | Node::Apply(..) | Node::Lookup(..) | Node::Item(_))
    }

    fn repeat(&mut self, repeat: &Repeat) {
        let prepaid = prepaid_operations(repeat);
        prepaid.inspect(|&operations| self.burn(operations));
        let scalars = repeat.variables.iter().filter(|&&variable| self.graph.length(variable).is_none());
        for variable in scalars.copied().collect::<Vec<_>>() {
            self.declare(variable);
        }
        self.assign(repeat, &repeat.init);
        self.out.emit(&[Block(BlockType::Empty), Loop(BlockType::Empty)]);
        self.get(repeat.variables[0], I32);
        self.out.emit(&[I32Eqz, BrIf(1)]);
        if prepaid.is_none() {
            self.burn(repeat.body.len() + 1);
        }
        self.nodes(&repeat.body);
        self.assign(repeat, &repeat.next);
        self.out.emit(&[Br(0), End, End]);
    }

    /// Gives a loop's variables some values. All of those are read before any scalar changes.
    fn assign(&mut self, repeat: &Repeat, values: &[NodeId]) {
        let mut changed = Vec::new();
        for (&variable, &value) in repeat.variables.iter().zip(values) {
            if let Some(home) = self.storage.home(variable) {
                self.fill(home, value);
            } else {
                let (local, ty) = self.locals[&variable];
                self.get(value, ty);
                changed.push(LocalSet(local));
            }
        }
        changed.reverse();
        self.out.emit(&changed);
    }

    fn refuel(&mut self) {
        self.out.emit(&[I32Const(FUEL as i32), LocalSet(self.fuel)]);
    }

    /// Counts the work of a turn, and when enough has been done asks whether to stop.
    fn burn(&mut self, operations: usize) {
        self.out.emit(&[LocalGet(self.fuel), word(operations), I32Sub, LocalTee(self.fuel), word(0), I32LtS]);
        self.out.emit(&[If(BlockType::Empty), LocalGet(WATCH)]);
        self.out.call(calls::should_stop as *const () as usize, Signature::Test);
        self.out.emit(&[If(BlockType::Empty), Return, End]);
        self.refuel();
        self.out.emit(&[End]);
    }
}
