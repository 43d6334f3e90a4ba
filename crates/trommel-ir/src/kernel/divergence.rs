//! Divergence analysis: which values differ between threads that run side by side, and where their paths part.
//!
//! Everything starts uniform. A value varies if an operand does, and a variable also if it is set where threads have
//! parted. A loop carries that back to earlier statements, so the kernel is walked until nothing changes.

use super::{Access, Builtin, Kernel, Statement, VariableId};
use crate::NodeId;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Variable {
    /// The blocks around the first statement that sets it.
    depth: Option<usize>,
    /// The least and the greatest number of a block just below that depth in which it is read. 0 is none.
    read_in: Option<(usize, usize)>,
    is_masked: bool,
    varies: bool,
}

/// A cautious account of a kernel's divergence.
pub struct Divergence {
    varies: Vec<bool>,
    variables: Vec<Variable>,
    has_divergent_barrier: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Block {
    is_loop: bool,
    /// Whether threads may disagree on entering it, or on leaving it.
    diverges: bool,
}

struct Walk<'a> {
    kernel: &'a Kernel,
    in_lockstep: bool,
    found: Divergence,
    visited: Vec<bool>,
    /// They are numbered from 1, as they start.
    blocks: Vec<Block>,
    started: usize,
    open: Vec<usize>,
}

impl Divergence {
    /// Studies a kernel. Threads that are `in_lockstep` read the same from an element that others may be writing.
    pub fn of(kernel: &Kernel, in_lockstep: bool) -> Divergence {
        let mut walk = Walk {
            kernel,
            in_lockstep,
            found: Divergence::none(kernel),
            visited: Vec::new(),
            blocks: vec![Block::default()],
            started: 0,
            open: Vec::new(),
        };
        loop {
            let variables_before = walk.found.variables.clone();
            let blocks_before = walk.blocks.clone();
            walk.visited = vec![false; kernel.graph.size()];
            walk.started = 0;
            walk.block(&kernel.body);
            if variables_before == walk.found.variables && blocks_before == walk.blocks {
                return walk.found;
            }
        }
    }

    /// That of a kernel that one thread runs alone.
    pub fn none(kernel: &Kernel) -> Divergence {
        Divergence {
            varies: vec![false; kernel.graph.size()],
            variables: vec![Variable::default(); kernel.variables.len()],
            has_divergent_barrier: false,
        }
    }

    /// Whether an operand of a statement may differ between threads.
    pub fn varies(&self, id: NodeId) -> bool {
        self.varies[id.index()]
    }

    /// Whether threads that pass by a change to a variable may read it later.
    pub fn is_masked(&self, variable: VariableId) -> bool {
        self.variables[variable.0].is_masked
    }

    /// Whether some threads of a workgroup may miss a barrier that others reach.
    pub fn has_divergent_barrier(&self) -> bool {
        self.has_divergent_barrier
    }
}

impl Walk<'_> {
    fn any_varies(&mut self, roots: &[NodeId]) -> bool {
        let graph = &self.kernel.graph;
        let varies = &mut self.found.varies;
        for id in graph.needed_past(roots, |id| self.visited[id.index()]) {
            varies[id.index()] = graph.operands(id).any(|operand| varies[operand.index()]);
            self.visited[id.index()] = true;
        }
        roots.iter().any(|id| varies[id.index()])
    }

    fn block(&mut self, statements: &[Statement]) {
        for statement in statements {
            let operands_vary = self.any_varies(&statement.operands());
            let results_vary = self.statement(statement, operands_vary);
            for id in statement.results() {
                self.found.varies[id.index()] = results_vary;
                self.visited[id.index()] = true;
            }
        }
    }

    /// Says whether its results vary.
    fn statement(&mut self, statement: &Statement, operands_vary: bool) -> bool {
        let diverges = |block: &usize| self.blocks[*block].diverges;
        match statement {
            Statement::Builtin { builtin, .. } => {
                return !matches!(builtin, Builtin::Workgroup | Builtin::WorkgroupAlong(_));
            }
            Statement::Get { variable, .. } => {
                let variable = &mut self.found.variables[variable.0];
                let block = variable.depth.and_then(|depth| self.open.get(depth).copied()).unwrap_or(0);
                let (least, greatest) = variable.read_in.unwrap_or((block, block));
                variable.read_in = Some((least.min(block), greatest.max(block)));
                return variable.varies;
            }
            Statement::Set { variable, .. } => {
                let variable = &mut self.found.variables[variable.0];
                let inside = self.open.get(*variable.depth.get_or_insert(self.open.len())..).unwrap_or_default();
                // A thread that has left a loop does not mind what happens to a variable that only the loop reads.
                let is_its_own =
                    |block: usize| self.blocks[block].is_loop && variable.read_in.is_none_or(|it| it == (block, block));
                let spared = inside.first().is_some_and(|&block| is_its_own(block));
                variable.is_masked |= inside[usize::from(spared)..].iter().any(diverges);
                variable.varies |= variable.is_masked || operands_vary;
            }
            Statement::Read { memory, .. } => {
                let access = self.kernel.memories[memory.0].access;
                return operands_vary
                    || matches!(access, Access::Private { .. })
                    || access.is_written() && !self.in_lockstep;
            }
            Statement::If { body, .. } | Statement::Loop(body) => {
                self.started += 1;
                if self.started == self.blocks.len() {
                    self.blocks.push(Block { is_loop: matches!(statement, Statement::Loop(_)), diverges: false });
                }
                self.blocks[self.started].diverges |= operands_vary;
                self.open.push(self.started);
                self.block(body);
                self.open.pop();
            }
            Statement::Break => {
                // Threads leave a loop apart if they have parted anywhere between it and its break.
                let innermost = self.open.iter().rposition(|&block| self.blocks[block].is_loop).unwrap_or(0);
                self.blocks[self.open[innermost]].diverges = self.open[innermost..].iter().any(diverges);
            }
            Statement::Barrier => self.found.has_divergent_barrier |= self.open.iter().any(diverges),
            Statement::ReadTexel { .. } | Statement::Atomic { .. } | Statement::SubgroupAdd { .. } => {}
            Statement::Compute(_) | Statement::Emit(_) | Statement::Call { .. } => {}
            Statement::Write { .. } | Statement::WriteTexel { .. } => {}
        }
        true
    }
}
