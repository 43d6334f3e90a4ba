//! What is kept of a model only to explain a candidate.

use trommel_ir::Op;

use super::Compiler;
use super::values::Val;

/// A longer array is data, and explains nothing. This is the most items that a model can pick.
const LONGEST_EXPLAINED: u128 = 256;

impl Compiler<'_> {
    /// Adds the value of the statement just compiled to the explanation, if it can be shown.
    pub(super) fn explain(&mut self, name: String, value: &Val) {
        if matches!(value, Val::Array(array) if array.length() > LONGEST_EXPLAINED) {
            return;
        }
        let Ok((field, items)) = self.laid_out(name, value, self.layout.step_items.len()) else { return };
        let finished = self.graph.with_int(Op::Eq, self.flow.stuck, 0);
        let unfinished = self.graph.not(finished);
        for item in items {
            let item = self.failing(item, unfinished);
            self.layout.step_items.push(item);
        }
        self.layout.steps.push(field);
    }
}
