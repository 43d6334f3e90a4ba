//! `matrix`: a constant grid of numbers, read from a file or computed.

use std::rc::Rc;

use trommel_ir::{Interpreter, Value};
use trommel_space::LOOP_BUDGET;

use super::Compiler;
use super::tables::stored;
use super::values::{Matrix, Scalar, Stored, Val};
use crate::diagnostic::Result;
use crate::syntax::ast::{Expr, Form, Name};

fn matrix_of(Stored { kind, values: cells, .. }: Stored, rows: usize, columns: usize) -> Val {
    let mirrored = |at: usize| cells.values()[at] == cells.values()[at % columns * columns + at / columns];
    let symmetric = rows == columns && (0..rows * columns).all(mirrored);
    Val::Matrix(Rc::new(Matrix { kind, cells, rows, columns, symmetric }))
}

impl<'a> Compiler<'a> {
    pub(super) fn matrix(&mut self, name: Name<'a>, source: Option<&Expr<'a>>) -> Result<Val> {
        let computed = source.filter(|source| matches!(*source.form, Form::Array(_) | Form::Comprehension(..)));
        if let Some(rows) = computed.filter(|_| self.replacement_for(name).is_none()) {
            return self.computed_matrix(rows);
        }
        let trommel_table::Matrix { rows, columns, numbers, blanks, remarks } =
            self.read(name, source.filter(|_| computed.is_none()), trommel_table::Matrix::read)?;
        self.remark_on(&format!("`{}`", name.text), columns, &blanks, &remarks);
        Ok(matrix_of(stored(numbers), rows, columns))
    }

    fn computed_matrix(&mut self, source: &Expr<'a>) -> Result<Val> {
        let mut rows: Vec<Vec<Scalar>> = Vec::new();
        let mut add_row = |this: &mut Self, row: &Expr<'a>| {
            let array =
                this.evaluate_array(row).map_err(|it| it.help("write each row in brackets: `[[1, 2], [3, 4]]`"))?;
            let items = this.items(&array)?;
            if let Some(first) = rows.first().filter(|first| first.len() != items.len()) {
                return Err(this.complaint(format!(
                    "this row has {} items, and the first {}",
                    items.len(),
                    first.len()
                )));
            }
            rows.push(items);
            Ok(())
        };
        match &*source.form {
            Form::Comprehension(row, clauses) => self.unroll(clauses, false, None, &mut |this, guard| match guard {
                Some(_) => Err(this.complaint("a matrix must be constant")),
                None => add_row(this, row),
            })?,
            Form::Array(parts) => parts.iter().try_for_each(|row| add_row(self, row))?,
            _ => unreachable!("it is a list"),
        }
        self.at = source.span;
        let Some(columns) = rows.first().map(Vec::len).filter(|&columns| columns > 0) else {
            return Err(self.complaint("this matrix has no cells"));
        };
        let mut cells = rows.concat().into_iter().map(|cell| self.number(cell)).collect::<Result<Vec<_>>>()?;
        self.unify(&mut cells)?;
        let cells = cells.into_iter().map(|cell| self.typed(cell)).collect::<Result<Vec<_>>>()?;
        let kind = self.common_kind(&cells)?;
        let cells = cells.into_iter().map(|cell| self.coerce(cell, kind)).collect::<Result<Vec<_>>>()?;
        Ok(matrix_of(Stored::new(kind, self.computed_cells(&cells, columns)?), rows.len(), columns))
    }

    /// The values of cells that do not vary. Those that run a loop have not been folded.
    fn computed_cells(&self, cells: &[Scalar], columns: usize) -> Result<Vec<Value>> {
        let outputs: Vec<_> = cells.iter().flat_map(|cell| [cell.node, cell.fault]).chain([self.flow.stuck]).collect();
        if self.varies(&outputs, None) {
            return Err(self
                .complaint("a matrix must be constant")
                .help("for what depends on a pick, write a function"));
        }
        let mut interpreter = Interpreter::new(&self.graph, &outputs);
        interpreter.run(&[Value::int(LOOP_BUDGET.into())]);
        if interpreter.output(2 * cells.len()).as_bool() {
            return Err(self.complaint(format!("a loop in this matrix ran past the budget of {LOOP_BUDGET} turns")));
        }
        match (0..cells.len()).find(|cell| interpreter.output(2 * cell + 1).as_bool()) {
            Some(cell) => Err(self.complaint(format!("the cell [{}][{}] is a fault", cell / columns, cell % columns))),
            None => Ok((0..cells.len()).map(|cell| interpreter.output(2 * cell)).collect()),
        }
    }
}
