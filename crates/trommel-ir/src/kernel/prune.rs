//! Dead-code elimination by mark and sweep. Statements with an effect are the roots. A needed node makes the statement
//! that provides it needed, and a needed read of a variable makes every assignment to it needed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Kernel, Statement, VariableId};
use crate::NodeId;

/// What must be computed, and what would have to be if something else were.
#[derive(Default)]
struct Needs {
    pending: Vec<NodeId>,
    /// For each provided node, the operands of its statement, and the variable if it reads one.
    providers: FxHashMap<NodeId, (Vec<NodeId>, Option<VariableId>)>,
    /// The values that are assigned to each variable for which no needed read has been found.
    assigned: FxHashMap<VariableId, Vec<NodeId>>,
}

fn only_provides(statement: &Statement) -> bool {
    matches!(
        statement,
        Statement::Get { .. } | Statement::Read { .. } | Statement::ReadTexel { .. } | Statement::Builtin { .. }
    )
}

impl Needs {
    fn survey(&mut self, block: &[Statement]) {
        for statement in block {
            let variable = if let Statement::Get { variable, .. } = statement { Some(*variable) } else { None };
            match statement {
                Statement::Set { variable, value } => self.assigned.entry(*variable).or_default().push(*value),
                _ if only_provides(statement) => {
                    self.providers.extend(statement.results().iter().map(|&id| (id, (statement.operands(), variable))));
                }
                _ => self.pending.extend(statement.operands()),
            }
            self.survey(statement.body());
        }
    }

    fn sweep(&self, block: &mut Vec<Statement>, needed: &FxHashSet<NodeId>) {
        block.retain_mut(|statement| match statement {
            Statement::Set { variable, .. } => !self.assigned.contains_key(variable),
            Statement::If { body, .. } | Statement::Loop(body) => {
                self.sweep(body, needed);
                !body.is_empty()
            }
            _ => !only_provides(statement) || statement.results().iter().any(|id| needed.contains(id)),
        });
    }
}

impl Kernel {
    /// Removes the reads whose results are not used, and the variables that are never read.
    pub fn prune(&mut self) {
        let mut needs = Needs::default();
        let mut needed = FxHashSet::default();
        needs.survey(&self.body);
        while let Some(id) = needs.pending.pop() {
            if needed.insert(id) {
                let (operands, variable) = needs.providers.remove(&id).unwrap_or_default();
                let values = variable.and_then(|variable| needs.assigned.remove(&variable)).unwrap_or_default();
                needs.pending.extend(self.graph.operands(id).chain(operands).chain(values));
            }
        }
        needs.sweep(&mut self.body, &needed);
    }
}
