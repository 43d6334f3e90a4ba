//! Loop-invariant code motion: what is the same in all turns is computed before the loop. Drivers do not always do that
//! themselves.

use rustc_hash::FxHashSet;

use super::{Kernel, Statement};
use crate::{Graph, NodeId};

/// What each turn of a loop computes that none of its statements has a part in. Branches are left alone.
fn invariants(graph: &Graph, body: &[Statement]) -> Vec<NodeId> {
    let mut changing: FxHashSet<_> = body.iter().flat_map(Statement::results).copied().collect();
    let mut nodes = graph.needed(&body.iter().flat_map(Statement::operands).collect::<Vec<_>>());
    nodes.retain(|&id| {
        if graph.operands(id).any(|operand| changing.contains(&operand)) {
            changing.insert(id);
        }
        !changing.contains(&id)
    });
    nodes
}

fn hoist(graph: &Graph, block: &mut Vec<Statement>) {
    for mut statement in std::mem::take(block) {
        if let Statement::If { body, .. } | Statement::Loop(body) = &mut statement {
            hoist(graph, body);
        }
        if let Statement::Loop(body) = &statement {
            block.push(Statement::Compute(invariants(graph, body)));
        }
        block.push(statement);
    }
}

impl Kernel {
    /// Moves out of each loop the values that do not change in it.
    pub fn hoist(&mut self) {
        hoist(&self.graph, &mut self.body);
    }
}
