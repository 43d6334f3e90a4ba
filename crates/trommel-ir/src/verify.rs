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

use crate::{Access, Graph, Kernel, MemoryId, Node, NodeId, Stage, Statement, Type, Update};

/// Why a graph or a kernel is not valid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid IR: {0}")]
pub struct Invalid(pub(crate) String);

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
    /// The members of `in_scope` in order, so that the end of a block can remove its own.
    defined: Vec<NodeId>,
}

fn ensure(holds: bool, problem: impl FnOnce() -> String) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid(problem())) }
}

impl<'a> Verifier<'a> {
    fn new(graph: &'a Graph, kernel: Option<&'a Kernel>) -> Self {
        Verifier { graph, kernel, in_scope: FxHashSet::default(), defined: Vec::new() }
    }

    fn admit(&mut self, ids: &[NodeId]) {
        self.in_scope.extend(ids);
        self.defined.extend(ids);
    }

    fn scoped(&mut self, check: impl FnOnce(&mut Self) -> Result<(), Invalid>) -> Result<(), Invalid> {
        let before = self.defined.len();
        check(self)?;
        for id in self.defined.drain(before..) {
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
                    matches!(self.access(*memory), Some(Access::ReadOnly | Access::Uniform { .. }))
                        && graph.ty(*index) == Type::U32
                }
                Node::Array(items) => {
                    items.iter().all(|&it| graph.ty(it) == graph.ty(id) && graph.length(it).is_none())
                }
                &Node::Item([array, index]) => graph.length(array).is_some() && graph.ty(index) == Type::U32,
                Node::Store([array, operands @ ..]) => {
                    graph.length(*array).is_some() && self.types(operands) == [Type::Bool, Type::U32, graph.ty(*array)]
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
        let used = statement.operands();
        let provided = statement.results();
        self.values(&used)?;
        let words = self.types(&used).iter().chain(&self.types(provided)).all(|&ty| ty == Type::U32);
        let has_elements = |memory: &MemoryId, width: usize| {
            let is_plain = |access| match access {
                Access::Atomic | Access::Counters | Access::Buffer { .. } => true,
                Access::Workgroup { .. } | Access::Shared { .. } | Access::Private { .. } => true,
                Access::ReadOnly | Access::Uniform { .. } | Access::Sampled { .. } | Access::Stored { .. } => false,
            };
            kernel.memories.get(memory.0).is_some_and(|it| is_plain(it.access) && it.width() == width)
        };
        let are = |ids: &[NodeId], ty: Type| ids.iter().all(|&id| kernel.graph.ty(id) == ty);
        let valid = match statement {
            Statement::Compute(_) | Statement::Barrier => true,
            Statement::Builtin { builtin, .. } => are(provided, builtin.ty()),
            Statement::SubgroupAdd { .. } | Statement::Call { .. } => words,
            Statement::ReadTexel { memory, at, results } => {
                let Some(Access::Sampled { has_sampler }) = self.access(*memory) else {
                    return Err(Invalid(format!("{memory:?} cannot be sampled")));
                };
                are(results, Type::F32) && (are(at, Type::U32) || has_sampler && are(at, Type::F32))
            }
            Statement::WriteTexel { memory, at, values } => {
                matches!(self.access(*memory), Some(Access::Stored { .. }))
                    && are(at, Type::U32)
                    && are(values, Type::F32)
            }
            Statement::Emit(values) => match kernel.stage {
                Stage::Compute => false,
                Stage::Vertex(varyings) => {
                    self.types(values)
                        == [vec![Type::F32; 4 + varyings.smooth], vec![Type::U32; varyings.flat]].concat()
                }
                Stage::Fragment(_) => self.types(values) == [Type::F32; 4],
            },
            Statement::Get { variable, result: id } | Statement::Set { variable, value: id } => {
                kernel.variables.get(variable.0) == Some(&self.graph.ty(*id))
            }
            Statement::Read { memory, results, .. } => words && has_elements(memory, results.len()),
            Statement::Write { memory, values, .. } => {
                words && has_elements(memory, values.len()) && self.access(*memory).is_some_and(Access::is_written)
            }
            Statement::Atomic { update, memory, .. } => match self.access(*memory) {
                Some(Access::Atomic) => words && matches!(update, Update::Add | Update::Exchange),
                access => words && matches!(access, Some(Access::Counters | Access::Shared { .. })),
            },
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
