//! Writing a kernel.

use std::ops::{Deref, DerefMut};

use super::{Access, Builtin, Kernel, Memory, MemoryId, Statement, Update, VariableId};
use crate::{Bounds, Graph, NodeId, Op, Type};

/// Writes a [`Kernel`] statement by statement. It dereferences to the kernel's [`Graph`].
#[derive(Debug)]
pub struct KernelBuilder(Kernel);

impl Deref for KernelBuilder {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.0.graph
    }
}

impl DerefMut for KernelBuilder {
    fn deref_mut(&mut self) -> &mut Graph {
        &mut self.0.graph
    }
}

impl KernelBuilder {
    /// Starts a kernel with this many threads in a workgroup.
    pub fn new(threads: u32) -> Self {
        KernelBuilder(Kernel { threads, ..Kernel::default() })
    }

    /// The kernel as written.
    pub fn finish(self) -> Kernel {
        self.0
    }

    /// Appends a statement to the current block.
    pub fn push(&mut self, statement: Statement) {
        self.0.body.push(statement);
    }

    /// Declares a memory.
    pub fn memory(&mut self, name: impl Into<String>, access: Access) -> MemoryId {
        self.0.memories.push(Memory { name: name.into(), access });
        MemoryId(self.0.memories.len() - 1)
    }

    /// Declares a variable, and sets it here.
    pub fn variable(&mut self, value: NodeId) -> VariableId {
        self.0.variables.push(self.ty(value));
        let variable = VariableId(self.0.variables.len() - 1);
        self.set(variable, value);
        variable
    }

    /// A node for a statement to provide.
    pub fn any_of_type(&mut self, ty: Type) -> NodeId {
        self.provided(ty, Bounds::of_type(ty))
    }

    /// [`Statement::Builtin`].
    pub fn builtin(&mut self, builtin: Builtin) -> NodeId {
        let bounds = match builtin {
            Builtin::Thread | Builtin::SubgroupLane => Bounds::int(0, (self.0.threads - 1).into()),
            Builtin::WorkgroupAlong(_) => Bounds::int(0, u16::MAX.into()),
            _ => Bounds::of_type(builtin.ty()),
        };
        let result = self.provided(builtin.ty(), bounds);
        self.push(Statement::Builtin { builtin, result });
        result
    }

    /// [`Statement::Get`].
    pub fn get(&mut self, variable: VariableId) -> NodeId {
        let result = self.any_of_type(self.0.variables[variable.0]);
        self.push(Statement::Get { variable, result });
        result
    }

    /// [`Statement::Set`].
    pub fn set(&mut self, variable: VariableId, value: NodeId) {
        self.push(Statement::Set { variable, value });
    }

    /// Replaces a variable by `op` of itself and `value`.
    pub fn update(&mut self, variable: VariableId, op: Op, value: NodeId) {
        let before = self.get(variable);
        let after = self.binary(op, before, value);
        self.set(variable, after);
    }

    /// [`Statement::Read`].
    pub fn read(&mut self, memory: MemoryId, index: NodeId) -> Vec<NodeId> {
        let results: Vec<_> = (0..self.0.memories[memory.0].width()).map(|_| self.any_of_type(Type::U32)).collect();
        self.push(Statement::Read { memory, index, results: results.clone() });
        results
    }

    /// [`Statement::Write`].
    pub fn write(&mut self, memory: MemoryId, index: NodeId, values: &[NodeId]) {
        self.push(Statement::Write { memory, index, values: values.to_vec() });
    }

    /// [`Statement::ReadTexel`].
    pub fn read_texel(&mut self, memory: MemoryId, at: [NodeId; 2]) -> [NodeId; 4] {
        let results = [(); 4].map(|()| self.any_of_type(Type::F32));
        self.push(Statement::ReadTexel { memory, at, results });
        results
    }

    /// [`Update::Add`].
    pub fn atomic_add(&mut self, memory: MemoryId, index: NodeId, value: NodeId) -> NodeId {
        self.atomic(Update::Add, memory, index, value)
    }

    /// [`Statement::Atomic`].
    pub fn atomic(&mut self, update: Update, memory: MemoryId, index: NodeId, value: NodeId) -> NodeId {
        let result = self.any_of_type(Type::U32);
        self.push(Statement::Atomic { update, memory, index, value, result });
        result
    }

    /// [`Statement::SubgroupAdd`].
    pub fn subgroup_add(&mut self, value: NodeId) -> NodeId {
        let result = self.any_of_type(Type::U32);
        self.push(Statement::SubgroupAdd { value, result });
        result
    }

    /// Makes another block the current one, and returns the one that was.
    pub fn swap_block(&mut self, block: Vec<Statement>) -> Vec<Statement> {
        std::mem::replace(&mut self.0.body, block)
    }

    fn block(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let outer = self.swap_block(Vec::new());
        write(self);
        self.swap_block(outer)
    }

    /// [`Statement::If`], or nothing if the condition never holds.
    pub fn when(&mut self, condition: NodeId, write: impl FnOnce(&mut Self)) {
        if !self.is(condition, false) {
            let body = self.block(write);
            self.push(Statement::If { condition, body });
        }
    }

    /// [`Statement::Loop`].
    pub fn repeat(&mut self, write: impl FnOnce(&mut Self)) {
        let body = self.block(write);
        self.push(Statement::Loop(body));
    }

    /// Leaves the innermost loop unless a condition holds.
    pub fn break_unless(&mut self, condition: NodeId) {
        let done = self.not(condition);
        self.when(done, |kernel| kernel.push(Statement::Break));
    }

    /// A loop over the `U32` values from 0 up to, but not including, `count`.
    pub fn count_to(&mut self, count: NodeId, write: impl FnOnce(&mut Self, NodeId)) {
        let zero = self.word(0);
        let one = self.word(1);
        if count == one {
            return write(self, zero);
        }
        let most = self.bounds(count).ends().1;
        self.push(Statement::Compute(vec![count]));
        let variable = self.variable(zero);
        self.repeat(|kernel| {
            let turn = kernel.get(variable);
            let more = kernel.binary(Op::Lt, turn, count);
            kernel.break_unless(more);
            // Past the test the counter is known to be smaller, which saves clamping the indices made from it.
            let result = kernel.provided(Type::U32, Bounds::int(0, (most - 1).max(0)));
            kernel.push(Statement::Get { variable, result });
            write(kernel, result);
            kernel.update(variable, Op::Add, one);
        });
    }
}
