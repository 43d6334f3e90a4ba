//! Effects: a tree of statements over memories and variables, run by many threads.
//!
//! Values stay pure nodes. A back end computes one where a statement first needs it, and keeps it to the end of that
//! block; [`Statement::Compute`] asks for it earlier, which is how work is hoisted out of a loop.

use std::ops::{Deref, DerefMut};

use crate::{Bounds, Graph, NodeId, Op, Type};

/// A memory of one [`Kernel`]: its place in [`Kernel::memories`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryId(pub usize);

/// A variable of one [`Kernel`]: its place in [`Kernel::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VariableId(pub usize);

/// Who sees a memory, and what they may do with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Words that the host binds and no thread changes, read through [`Graph::load`].
    ReadOnly,
    /// Words that the host binds, each read and changed atomically.
    Atomic,
    /// Cells of four words that the threads of a workgroup share. They start with any contents.
    Workgroup {
        /// The number of cells.
        cells: u32,
    },
}

/// An array of `U32` words. An index past its end is moved to its last element.
#[derive(Clone, Debug)]
pub struct Memory {
    /// A name for listings. It must be an identifier.
    pub name: &'static str,
    /// Who sees it.
    pub access: Access,
}

impl Memory {
    /// The number of words read or written at once.
    pub fn width(&self) -> usize {
        if matches!(self.access, Access::Workgroup { .. }) { 4 } else { 1 }
    }
}

/// Where a thread stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// The number of the thread in its workgroup.
    Thread,
    /// The number of the workgroup in the dispatch.
    Workgroup,
    /// The number of the thread in its subgroup. It needs an adapter with subgroups.
    SubgroupLane,
}

/// One step of a thread. A field named `result` or `results` holds nodes that the statement provides.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each variant's line covers its fields")]
pub enum Statement {
    /// Computes these nodes here.
    Compute(Vec<NodeId>),
    /// Reads a builtin.
    Builtin { builtin: Builtin, result: NodeId },
    /// Reads a variable.
    Get { variable: VariableId, result: NodeId },
    /// Changes a variable.
    Set { variable: VariableId, value: NodeId },
    /// Reads an element of a memory that threads change.
    Read { memory: MemoryId, index: NodeId, results: Vec<NodeId> },
    /// Changes an element of a memory.
    Write { memory: MemoryId, index: NodeId, values: Vec<NodeId> },
    /// Adds to a word in one step, and gives what it held before.
    AtomicAdd { memory: MemoryId, index: NodeId, value: NodeId, result: NodeId },
    /// Gives the sum of a `U32` over the active threads of the subgroup. It needs an adapter with subgroups.
    SubgroupAdd { value: NodeId, result: NodeId },
    /// Runs a block if a condition holds.
    If { condition: NodeId, body: Vec<Statement> },
    /// Runs a block again and again.
    Loop(Vec<Statement>),
    /// Leaves the innermost loop.
    Break,
    /// Waits for the whole workgroup, and makes its writes to workgroup memory visible.
    Barrier,
}

/// A program for the threads of a dispatch.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    /// The values.
    pub graph: Graph,
    /// The threads in a workgroup.
    pub threads: u32,
    /// The memories. The host binds those that are not a workgroup's, in this order.
    pub memories: Vec<Memory>,
    /// The type of each variable. Every thread has its own, which start at zero.
    pub variables: Vec<Type>,
    /// What each thread does.
    pub body: Vec<Statement>,
}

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
    pub fn memory(&mut self, name: &'static str, access: Access) -> MemoryId {
        self.0.memories.push(Memory { name, access });
        MemoryId(self.0.memories.len() - 1)
    }

    /// Declares a variable, and sets it here.
    pub fn variable(&mut self, value: NodeId) -> VariableId {
        self.0.variables.push(self.ty(value));
        let variable = VariableId(self.0.variables.len() - 1);
        self.set(variable, value);
        variable
    }

    fn any_of_type(&mut self, ty: Type) -> NodeId {
        self.provided(ty, Bounds::of_type(ty))
    }

    /// [`Statement::Builtin`].
    pub fn builtin(&mut self, builtin: Builtin) -> NodeId {
        let last = if builtin == Builtin::Workgroup { u32::MAX } else { self.0.threads - 1 };
        let result = self.provided(Type::U32, Bounds::int(0, last.into()));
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

    /// [`Statement::AtomicAdd`].
    pub fn atomic_add(&mut self, memory: MemoryId, index: NodeId, value: NodeId) -> NodeId {
        let result = self.any_of_type(Type::U32);
        self.push(Statement::AtomicAdd { memory, index, value, result });
        result
    }

    /// [`Statement::SubgroupAdd`].
    pub fn subgroup_add(&mut self, value: NodeId) -> NodeId {
        let result = self.any_of_type(Type::U32);
        self.push(Statement::SubgroupAdd { value, result });
        result
    }

    fn block(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let outer = std::mem::take(&mut self.0.body);
        write(self);
        std::mem::replace(&mut self.0.body, outer)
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
        let (zero, one) = (self.word(0), self.word(1));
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

impl Statement {
    /// The nodes that the statement itself reads, without those of a block inside it.
    pub fn operands(&self) -> Vec<NodeId> {
        match self {
            Statement::Compute(nodes) => nodes.clone(),
            Statement::Set { value: id, .. }
            | Statement::SubgroupAdd { value: id, .. }
            | Statement::Read { index: id, .. }
            | Statement::If { condition: id, .. } => vec![*id],
            Statement::Write { index, values, .. } => [&[*index], &values[..]].concat(),
            Statement::AtomicAdd { index, value, .. } => vec![*index, *value],
            _ => Vec::new(),
        }
    }

    /// The nodes that the statement provides.
    pub fn results(&self) -> &[NodeId] {
        match self {
            Statement::Builtin { result, .. }
            | Statement::Get { result, .. }
            | Statement::AtomicAdd { result, .. }
            | Statement::SubgroupAdd { result, .. } => std::slice::from_ref(result),
            Statement::Read { results, .. } => results,
            _ => &[],
        }
    }
}
