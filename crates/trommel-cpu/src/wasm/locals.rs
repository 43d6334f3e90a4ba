//! When the values of a vector program give up their locals. A long program has more values than a function may have locals.

use crate::program::{Program, Statement, Val};

/// For each statement of the step, the values that nothing reads after it. Those of the prologue last to the end.
pub(super) fn last_reads(program: &Program) -> Vec<Vec<Val>> {
    let step = &program.step;
    let mut starts = vec![None; program.definitions.len()];
    // The place of the statement that closes the loop which each one opens.
    let mut closings = vec![0; step.len()];
    let mut open = Vec::new();
    for (place, statement) in step.iter().enumerate() {
        match statement {
            Statement::Define(value) => starts[value.0] = Some(place),
            Statement::Open => open.push(place),
            Statement::Close => closings[open.pop().expect("a loop is open")] = place,
            _ => {}
        }
    }
    let mut ends = starts.clone();
    for (place, statement) in step.iter().enumerate() {
        match statement {
            Statement::Open => open.push(place),
            Statement::Close => drop(open.pop()),
            _ => {}
        }
        for operand in program.operands(statement) {
            let Some(start) = starts[operand.0] else { continue };
            // A loop that began after the value reads it again in each turn.
            let end = open.iter().find(|&&opening| opening > start).map_or(place, |&opening| closings[opening]);
            ends[operand.0] = ends[operand.0].max(Some(end));
        }
    }
    let mut last_reads = vec![Vec::new(); step.len()];
    for (value, end) in ends.into_iter().enumerate() {
        end.inspect(|&end| last_reads[end].push(Val(value)));
    }
    last_reads
}
