//! Scalar code from Cranelift: the walk over a graph, and its loops.

mod arrays;
mod buffers;
mod ops;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I8, I32, I64, I128};
use cranelift_codegen::ir::{self, AbiParam, Block, BlockArg, InstBuilder, MemFlagsData, Signature};
use cranelift_frontend::{FunctionBuilder, Variable};
use rustc_hash::{FxHashMap, FxHashSet};
use trommel_ir::{Bounds, Graph, Loop, Node, NodeId, Op, Storage, Type, Value};

use super::{FUEL, Function, Layout, Parts, calls, prepaid_operations};
use crate::{Error, jit};

const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();
/// How deep a condition is taken apart into jumps. An early exit has two or three terms.
const DEEPEST_LOGIC: usize = 3;
/// With more operations than this, nothing is optimised and registers are allocated in one pass.
/// The code is slower, but its making stays linear.
const MOST_WELL_ALLOCATED: usize = 20_000;

pub(super) fn generate(graph: &Graph, outputs: &[NodeId]) -> Result<Option<Function>, Error> {
    let is_huge = graph.size() > MOST_WELL_ALLOCATED;
    let (level, allocator) = if is_huge { ("none", "single_pass") } else { ("speed", "backtracking") };
    let flags = [("opt_level", level), ("regalloc_algorithm", allocator)];
    let mut parts = Parts::default();
    let (entry, owner) = jit::function(&flags, 3, |out, pointer| parts = Writer::write(out, pointer, graph, outputs))?;
    Ok(Some(Function { entry, _owner: Box::new(owner), parts }))
}

/// A block whose parameters are the variables at some places of a loop.
struct Target {
    block: Block,
    places: Vec<usize>,
}

/// The type of register for a value. Decimals have 128 bits, but mostly need no more than 64.
fn register_type(ty: Type, bounds: Bounds) -> ir::Type {
    match ty {
        Type::Bool => I8,
        Type::I32 | Type::U32 => I32,
        Type::I128 if !Type::I64.holds(bounds.ends()) => I128,
        Type::I64 | Type::U64 | Type::I128 => I64,
        Type::F32 => F32,
        Type::F64 => F64,
    }
}

struct Writer<'a, 'f> {
    pub out: &'a mut FunctionBuilder<'f>,
    pub graph: &'a Graph,
    pub pointer: ir::Type,
    pub storage: &'a Storage,
    pub parts: Parts,
    pub frame: ir::Value,
    pub layout: Layout,
    /// The address of each table of the graph that has been copied.
    pub table_addresses: FxHashMap<(*const trommel_ir::Table, ir::Type), usize>,
    inputs: ir::Value,
    watch: ir::Value,
    /// The operations until the next question whether to stop.
    fuel: Variable,
    end: Block,
    values: FxHashMap<NodeId, ir::Value>,
}

impl<'a, 'f> Writer<'a, 'f> {
    /// Writes a function of the inputs, the frame and the watch.
    pub fn write(out: &mut FunctionBuilder<'f>, pointer: ir::Type, graph: &Graph, outputs: &[NodeId]) -> Parts {
        let entry = out.create_block();
        out.append_block_params_for_function_params(entry);
        out.switch_to_block(entry);
        let [inputs, frame, watch] = [0, 1, 2].map(|place| out.block_params(entry)[place]);
        let fuel = out.declare_var(I32);
        let full = out.ins().iconst(I32, FUEL);
        out.def_var(fuel, full);
        let storage = &Storage::new(graph, outputs);
        let layout = Layout::new(outputs.len(), &storage.buffers, arrays::bytes);
        let mut writer = Writer {
            end: out.create_block(),
            out,
            graph,
            pointer,
            storage,
            parts: Parts { frame_length: layout.length, ..Parts::default() },
            frame,
            layout,
            table_addresses: FxHashMap::default(),
            inputs,
            watch,
            fuel,
            values: FxHashMap::default(),
        };
        writer.nodes(&graph.needed(outputs));
        for (place, &output) in outputs.iter().enumerate() {
            writer.put_value(output, place * size_of::<Value>());
        }
        writer.out.ins().jump(writer.end, &[]);
        writer.out.switch_to_block(writer.end);
        writer.out.ins().return_(&[]);
        writer.parts
    }

    pub fn type_of(&self, id: NodeId) -> ir::Type {
        register_type(self.graph.ty(id), self.graph.bounds(id))
    }

    pub fn int(&mut self, ty: ir::Type, value: i128) -> ir::Value {
        if ty == I128 {
            let [low, high] = [value, value >> 64].map(|half| self.out.ins().iconst(I64, half as i64));
            return self.out.ins().iconcat(low, high);
        }
        // Cranelift wants the unused bits of a narrow constant clear.
        self.out.ins().iconst(ty, (value as u64 & u64::MAX >> (64 - ty.bits())) as i64)
    }

    /// A scalar in its register type. A constant is made anew for each use, so that it holds no register.
    pub fn get(&mut self, id: NodeId) -> ir::Value {
        match (self.graph.value(id), self.type_of(id)) {
            (None, _) => self.values[&id],
            (Some(value), F32) => self.out.ins().f32const(value.as_float() as f32),
            (Some(value), F64) => self.out.ins().f64const(value.as_float()),
            (Some(value), ty) => self.int(ty, value.as_int()),
        }
    }

    /// A scalar in another register type, which holds it or is meant to wrap it.
    pub fn get_as(&mut self, id: NodeId, to: ir::Type) -> ir::Value {
        let value = self.get(id);
        self.resized(value, self.graph.ty(id).is_signed(), to)
    }

    pub fn resized(&mut self, value: ir::Value, is_signed: bool, to: ir::Type) -> ir::Value {
        let from = self.out.func.dfg.value_type(value);
        if from == to {
            value
        } else if from.bits() > to.bits() {
            self.out.ins().ireduce(to, value)
        } else if is_signed {
            self.out.ins().sextend(to, value)
        } else {
            self.out.ins().uextend(to, value)
        }
    }

    /// Writes a scalar to the frame as a [`Value`].
    pub fn put_value(&mut self, id: NodeId, offset: usize) {
        let mut value = self.get(id);
        if self.graph.ty(id) == Type::F32 {
            value = self.out.ins().fpromote(F64, value);
        }
        if self.graph.ty(id).is_float() {
            value = self.out.ins().bitcast(I64, MemFlagsData::new(), value);
        }
        let value = self.resized(value, self.graph.ty(id).is_signed(), I128);
        self.out.ins().store(MEMORY, value, self.frame, offset as i32);
    }

    /// Reads a [`Value`] as the register type of a node. Its low bytes come first on every processor that matters here.
    pub fn load_value(&mut self, id: NodeId, base: ir::Value, offset: usize) -> ir::Value {
        let ty = self.type_of(id);
        let value = self.out.ins().load(if ty == F32 { F64 } else { ty }, MEMORY, base, offset as i32);
        if ty == F32 { self.out.ins().fdemote(F32, value) } else { value }
    }

    pub fn call(&mut self, function: usize, arguments: &[ir::Value], result: Option<ir::Type>) -> Option<ir::Value> {
        let mut signature = Signature::new(self.out.func.signature.call_conv);
        signature.params.extend(arguments.iter().map(|&it| AbiParam::new(self.out.func.dfg.value_type(it))));
        signature.returns.extend(result.map(AbiParam::new));
        let signature = self.out.import_signature(signature);
        let address = self.out.ins().iconst(self.pointer, function as i64);
        let call = self.out.ins().call_indirect(signature, address, arguments);
        self.out.inst_results(call).first().copied()
    }

    fn nodes(&mut self, ids: &[NodeId]) {
        let graph = self.graph;
        for &id in ids {
            let value = match &graph[id] {
                Node::Const(_) => None,
                &Node::Input(number) => {
                    self.parts.inputs = self.parts.inputs.max(number as usize + 1);
                    Some(self.load_value(id, self.inputs, number as usize * size_of::<Value>()))
                }
                &Node::Apply(op, operands) => Some(self.apply(id, op, operands)),
                Node::Lookup(table, index) => Some(self.lookup(id, table, *index)),
                Node::Array(items) => {
                    self.storage.home(id).inspect(|&home| self.write_items(home, items));
                    None
                }
                &Node::Item([array, index]) => Some(self.item(array, index)),
                &Node::Store(operands) => {
                    self.store(id, operands);
                    None
                }
                Node::Loop(repeat) => {
                    self.repeat(repeat);
                    None
                }
                &Node::Exit(repeat, place) if let Node::Loop(repeat) = &graph[repeat] => {
                    self.values.get(&repeat.variables[place as usize]).copied()
                }
                Node::Exit(..) | Node::Load(..) | Node::Provided(_) => panic!("only a kernel can compute {id:?}"),
            };
            self.values.extend(value.map(|value| (id, value)));
        }
    }

    /// The scalar variables are the parameters of the loop's body, and again of the block after it.
    fn repeat(&mut self, repeat: &Loop) {
        let graph = self.graph;
        let read: FxHashSet<_> =
            repeat.body.iter().flat_map(|&id| graph.operands(id)).chain(repeat.next.clone()).collect();
        let scalars = (1..repeat.variables.len()).filter(|&place| graph.length(repeat.variables[place]).is_none());
        let carried: Vec<_> = scalars.clone().filter(|&place| read.contains(&repeat.variables[place])).collect();
        let [body, after] = [carried, scalars.collect()].map(|places| {
            let block = self.out.create_block();
            for &place in &places {
                self.out.append_block_param(block, self.type_of(repeat.variables[place]));
            }
            Target { block, places }
        });
        let prepaid = prepaid_operations(repeat);
        prepaid.inspect(|&operations| self.burn(operations));
        self.enter(repeat, &repeat.init, [&body, &after]);
        self.arrive(repeat, &body, true);
        if prepaid.is_none() {
            self.burn(repeat.body.len() + 1);
        }
        self.nodes(&repeat.body);
        self.enter(repeat, &repeat.next, [&body, &after]);
        self.arrive(repeat, &after, false);
    }

    /// Gives a loop's variables some values, and jumps to its body or past it as the first of them says.
    fn enter(&mut self, repeat: &Loop, values: &[NodeId], targets: [&Target; 2]) {
        for (&variable, &value) in repeat.variables.iter().zip(values) {
            self.storage.home(variable).inspect(|&home| self.fill(home, value));
        }
        // Each way has a block of its own, so that Cranelift computes there what only that way needs.
        let ways = [(); 2].map(|()| self.out.create_block());
        self.jump_by(values[0], ways, DEEPEST_LOGIC);
        for (way, target) in ways.into_iter().zip(targets) {
            self.out.switch_to_block(way);
            let argument =
                |&place: &usize| BlockArg::Value(self.get_as(values[place], self.type_of(repeat.variables[place])));
            let arguments: Vec<_> = target.places.iter().map(argument).collect();
            self.out.ins().jump(target.block, &arguments);
        }
    }

    fn arrive(&mut self, repeat: &Loop, target: &Target, is_running: bool) {
        self.out.switch_to_block(target.block);
        let is_running = self.int(I8, is_running.into());
        self.values.insert(repeat.variables[0], is_running);
        let variables = target.places.iter().map(|&place| repeat.variables[place]);
        self.values.extend(variables.zip(self.out.block_params(target.block).iter().copied()));
    }

    /// Jumps to one block if a condition holds and to another if not, with a jump for each of its terms.
    pub fn jump_by(&mut self, condition: NodeId, [yes, no]: [Block; 2], depth: usize) {
        match self.graph[condition] {
            Node::Apply(Op::Not, [opposite, ..]) => self.jump_by(opposite, [no, yes], depth),
            Node::Apply(op @ (Op::And | Op::Or), [first, second, _]) if depth > 0 => {
                let undecided = self.out.create_block();
                self.jump_by(first, if op == Op::And { [undecided, no] } else { [yes, undecided] }, depth - 1);
                self.out.switch_to_block(undecided);
                self.jump_by(second, [yes, no], depth - 1);
            }
            _ => {
                let condition = self.get(condition);
                self.out.ins().brif(condition, yes, &[], no, &[]);
            }
        }
    }

    /// Counts the work of a turn, and when enough has been done asks whether to stop.
    fn burn(&mut self, operations: usize) {
        let [ask, go_on] = [(); 2].map(|()| self.out.create_block());
        let before = self.out.use_var(self.fuel);
        let spent = self.int(I32, operations as i128);
        let left = self.out.ins().isub(before, spent);
        self.out.def_var(self.fuel, left);
        let none = self.int(I32, 0);
        let is_empty = self.out.ins().icmp(IntCC::SignedLessThan, left, none);
        self.out.ins().brif(is_empty, ask, &[], go_on, &[]);
        self.out.set_cold_block(ask);
        self.out.switch_to_block(ask);
        let stops = self.call(calls::should_stop as *const () as usize, &[self.watch], Some(I32));
        let full = self.int(I32, FUEL.into());
        self.out.def_var(self.fuel, full);
        self.out.ins().brif(stops.expect("it has a result"), self.end, &[], go_on, &[]);
        self.out.switch_to_block(go_on);
    }
}
