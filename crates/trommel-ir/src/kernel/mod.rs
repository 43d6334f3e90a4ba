//! Effects: a tree of statements over memories and variables, run by many threads.
//!
//! Values stay pure nodes. A back end computes one where a statement first needs it, and keeps it to the end of that
//! block; [`Statement::Compute`] asks for it earlier, which is how work is hoisted out of a loop.

mod builder;
mod divergence;
mod hoist;
mod interpret;
mod memory;
mod prune;

use crate::{Graph, NodeId, Type};
pub use builder::KernelBuilder;
pub use divergence::Divergence;
pub use interpret::KernelInterpreter;
pub use memory::{Access, Host, Memory, Update};

/// A memory of one [`Kernel`]: its place in [`Kernel::memories`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryId(pub usize);

/// A variable of one [`Kernel`]: its place in [`Kernel::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VariableId(pub usize);

/// Where a thread stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// The number of the thread in its workgroup.
    Thread,
    /// The number of the workgroup in the dispatch.
    Workgroup,
    /// The number of the thread in its subgroup. It needs an adapter with subgroups.
    SubgroupLane,
    /// The place of the workgroup along this axis of the dispatch.
    WorkgroupAlong(usize),
    /// The number of the vertex.
    Vertex,
    /// This component of a fragment's position, as an `F32`.
    Position(usize),
    /// 1 for a fragment that faces the viewer, or else 0.
    FrontFacing,
    /// The interpolated `F32` with this number.
    Smooth(usize),
    /// The word with this number that is not interpolated.
    Flat(usize),
}

impl Builtin {
    /// Its type.
    pub fn ty(self) -> Type {
        if matches!(self, Builtin::Position(_) | Builtin::Smooth(_)) { Type::F32 } else { Type::U32 }
    }
}

/// How many values a vertex hands to its fragments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Varyings {
    /// The floats that are interpolated.
    pub smooth: usize,
    /// The words that are taken from a primitive's first vertex.
    pub flat: usize,
}

/// What the threads of a kernel are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    /// Those of a dispatch.
    #[default]
    Compute,
    /// The vertices of a draw, on a GPU only. Each emits its position, and then its varyings.
    Vertex(Varyings),
    /// Its fragments. Each emits a colour.
    Fragment(Varyings),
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
    /// Reads a texel at two `U32` coordinates, or samples at two `F32` ones. It gives four `F32` values.
    ReadTexel { memory: MemoryId, at: [NodeId; 2], results: [NodeId; 4] },
    /// Changes the texel at two `U32` coordinates.
    WriteTexel { memory: MemoryId, at: [NodeId; 2], values: [NodeId; 4] },
    /// Ends a vertex or a fragment. It is the kernel's last statement.
    Emit(Vec<NodeId>),
    /// Hands words to the [`Host`], which may change any memory. It cannot run on a GPU.
    Call { number: u32, arguments: Vec<NodeId> },
    /// Changes a word in one step, and gives what it held before.
    Atomic { update: Update, memory: MemoryId, index: NodeId, value: NodeId, result: NodeId },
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
    /// What its threads are.
    pub stage: Stage,
    /// The threads in a workgroup.
    pub threads: u32,
    /// The memories. The host binds those that [it can](Access::is_bound), in this order.
    pub memories: Vec<Memory>,
    /// The type of each variable. Every thread has its own, and uses one only in the block that first sets it.
    pub variables: Vec<Type>,
    /// What each thread does.
    pub body: Vec<Statement>,
}

impl Statement {
    /// The nodes that the statement itself reads, without those of a block inside it.
    pub fn operands(&self) -> Vec<NodeId> {
        match self {
            Statement::Compute(nodes) | Statement::Emit(nodes) | Statement::Call { arguments: nodes, .. } => {
                nodes.clone()
            }
            Statement::ReadTexel { at, .. } => at.to_vec(),
            Statement::WriteTexel { at, values, .. } => [&at[..], values].concat(),
            Statement::Set { value: id, .. }
            | Statement::SubgroupAdd { value: id, .. }
            | Statement::Read { index: id, .. }
            | Statement::If { condition: id, .. } => vec![*id],
            Statement::Write { index, values, .. } => [&[*index], &values[..]].concat(),
            Statement::Atomic { index, value, .. } => vec![*index, *value],
            Statement::Builtin { .. } | Statement::Get { .. } => Vec::new(),
            Statement::Loop(_) | Statement::Break | Statement::Barrier => Vec::new(),
        }
    }

    /// The block inside it.
    pub fn body(&self) -> &[Statement] {
        if let Statement::If { body, .. } | Statement::Loop(body) = self { body } else { &[] }
    }

    /// The nodes that the statement provides.
    pub fn results(&self) -> &[NodeId] {
        match self {
            Statement::Builtin { result, .. }
            | Statement::Get { result, .. }
            | Statement::Atomic { result, .. }
            | Statement::SubgroupAdd { result, .. } => std::slice::from_ref(result),
            Statement::Read { results, .. } => results,
            Statement::ReadTexel { results, .. } => results,
            Statement::Compute(_) | Statement::Emit(_) | Statement::Call { .. } => &[],
            Statement::Set { .. } | Statement::Write { .. } | Statement::WriteTexel { .. } => &[],
            Statement::If { .. } | Statement::Loop(_) | Statement::Break | Statement::Barrier => &[],
        }
    }
}
