//! Which values differ between threads that run side by side, and where their paths part.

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

struct Walk<'a> {
    kernel: &'a Kernel,
    in_lockstep: bool,
    found: Divergence,
    visited: Vec<bool>,
    /// For each block, numbered from 1 as they start: whether it is a loop, and whether threads part at it.
    blocks: Vec<(bool, bool)>,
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
            blocks: vec![(false, false)],
            started: 0,
            open: Vec::new(),
        };
        loop {
            let before = (walk.found.variables.clone(), walk.blocks.clone());
            (walk.visited, walk.started) = (vec![false; kernel.graph.size()], 0);
            walk.block(&kernel.body);
            if before.0 == walk.found.variables && before.1 == walk.blocks {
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
        let (graph, varies) = (&self.kernel.graph, &mut self.found.varies);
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
                (self.found.varies[id.index()], self.visited[id.index()]) = (results_vary, true);
            }
        }
    }

    /// Says whether its results vary.
    fn statement(&mut self, statement: &Statement, operands_vary: bool) -> bool {
        let parts = |block: &usize| self.blocks[*block].1;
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
                    |block: usize| self.blocks[block].0 && variable.read_in.is_none_or(|it| it == (block, block));
                let spared = inside.first().is_some_and(|&block| is_its_own(block));
                variable.is_masked |= inside[usize::from(spared)..].iter().any(parts);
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
                self.blocks
                    .resize(self.blocks.len().max(self.started + 1), (matches!(statement, Statement::Loop(_)), false));
                self.blocks[self.started].1 |= operands_vary;
                self.open.push(self.started);
                self.block(body);
                self.open.pop();
            }
            Statement::Break => {
                let innermost = self.open.iter().rposition(|&block| self.blocks[block].0).unwrap_or(0);
                self.blocks[self.open[innermost]].1 = self.open[innermost..].iter().any(parts);
            }
            Statement::Barrier => self.found.has_divergent_barrier |= self.open.iter().any(parts),
            _ => {}
        }
        true
    }
}
