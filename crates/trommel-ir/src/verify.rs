//! The verifier. It checks that:
//!
//! - every op, table, loop and statement has operands of the types that it takes;
//! - a provided value is used only where its loop or statement is in scope;
//! - a graph on its own reads no memory, and a kernel has no inputs;
//! - each memory is used as its access allows, and `Break` lies inside a loop.
//!
//! It does not check that loops end, that declared bounds are kept, or that all threads reach a barrier.

use std::ops::Deref;

use rustc_hash::FxHashSet;

use crate::{Access, Graph, Kernel, MemoryId, Node, NodeId, Statement, Type};

/// Why a graph or a kernel is not valid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid IR: {0}")]
pub struct Invalid(String);

/// A kernel that has passed the verifier. Back ends take nothing else.
#[derive(Clone, Debug)]
pub struct Verified(Kernel);

impl Deref for Verified {
    type Target = Kernel;

    fn deref(&self) -> &Kernel {
        &self.0
    }
}

impl Kernel {
    /// Checks the kernel.
    pub fn verify(self) -> Result<Verified, Invalid> {
        Verifier::new(&self.graph, Some(&self)).block(&self, &self.body, false)?;
        Ok(Verified(self))
    }
}

/// Checks that `roots` can be computed from inputs alone.
pub fn verify_graph(graph: &Graph, roots: &[NodeId]) -> Result<(), Invalid> {
    Verifier::new(graph, None).values(roots)
}

struct Verifier<'a> {
    graph: &'a Graph,
    kernel: Option<&'a Kernel>,
    in_scope: FxHashSet<NodeId>,
    /// The members of `in_scope`, in the order in which they came.
    arrivals: Vec<NodeId>,
}

fn ensure(holds: bool, problem: impl FnOnce() -> String) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid(problem())) }
}

impl<'a> Verifier<'a> {
    fn new(graph: &'a Graph, kernel: Option<&'a Kernel>) -> Self {
        Verifier { graph, kernel, in_scope: FxHashSet::default(), arrivals: Vec::new() }
    }

    fn admit(&mut self, ids: &[NodeId]) {
        self.in_scope.extend(ids);
        self.arrivals.extend(ids);
    }

    fn scoped(&mut self, check: impl FnOnce(&mut Self) -> Result<(), Invalid>) -> Result<(), Invalid> {
        let before = self.arrivals.len();
        check(self)?;
        for id in self.arrivals.drain(before..) {
            self.in_scope.remove(&id);
        }
        Ok(())
    }

    fn types(&self, ids: &[NodeId]) -> Vec<Type> {
        ids.iter().map(|&id| self.graph.ty(id)).collect()
    }

    fn access(&self, memory: MemoryId) -> Option<Access> {
        Some(self.kernel?.memories.get(memory.0)?.access)
    }

    fn values(&mut self, roots: &[NodeId]) -> Result<(), Invalid> {
        let graph = self.graph;
        for id in graph.needed_past(roots, |id| self.in_scope.contains(&id)) {
            let valid = match &graph[id] {
                Node::Const(_) | Node::Exit(..) => true,
                Node::Input(_) => self.kernel.is_none(),
                Node::Apply(op, operands) => op.accepts(&self.types(&operands[..op.arity()]), graph.ty(id)),
                Node::Lookup(_, index) => graph.ty(*index) == Type::U32,
                Node::Load(memory, index) => {
                    self.access(*memory) == Some(Access::ReadOnly) && graph.ty(*index) == Type::U32
                }
                Node::Provided(_) => return Err(Invalid(format!("{id:?} is used out of its scope"))),
                Node::Loop(repeat) => {
                    self.scoped(|inside| {
                        inside.admit(&repeat.variables);
                        inside.values(&repeat.next)
                    })?;
                    let types = self.types(&repeat.variables);
                    types[0] == Type::Bool && types == self.types(&repeat.init) && types == self.types(&repeat.next)
                }
            };
            ensure(valid, || format!("{id:?} cannot be {:?}", graph[id]))?;
            self.admit(&[id]);
        }
        Ok(())
    }

    fn block(&mut self, kernel: &Kernel, statements: &[Statement], in_loop: bool) -> Result<(), Invalid> {
        self.scoped(|inside| statements.iter().try_for_each(|statement| inside.statement(kernel, statement, in_loop)))
    }

    fn statement(&mut self, kernel: &Kernel, statement: &Statement, in_loop: bool) -> Result<(), Invalid> {
        let (used, provided) = (statement.operands(), statement.results());
        self.values(&used)?;
        let words = self.types(&used).iter().chain(&self.types(provided)).all(|&ty| ty == Type::U32);
        let changing = |memory: &MemoryId, width: usize| {
            kernel.memories.get(memory.0).is_some_and(|it| it.access != Access::ReadOnly && it.width() == width)
        };
        let valid = match statement {
            Statement::Compute(_) | Statement::Barrier => true,
            Statement::Builtin { .. } | Statement::SubgroupAdd { .. } => words,
            Statement::Get { variable, result: id } | Statement::Set { variable, value: id } => {
                kernel.variables.get(variable.0) == Some(&self.graph.ty(*id))
            }
            Statement::Read { memory, results: ids, .. } | Statement::Write { memory, values: ids, .. } => {
                words && changing(memory, ids.len())
            }
            Statement::AtomicAdd { memory, .. } => words && self.access(*memory) == Some(Access::Atomic),
            Statement::If { condition, body } => {
                self.block(kernel, body, in_loop)?;
                self.graph.ty(*condition) == Type::Bool
            }
            Statement::Loop(body) => return self.block(kernel, body, true),
            Statement::Break => in_loop,
        };
        self.admit(provided);
        ensure(valid, || format!("{statement:?} is misplaced, or has operands of the wrong type"))
    }
}
