//! Computing the fields of a result, in a way that can be interrupted.

use trommel_ir::Value;
use trommel_lang::{Overrun, Reporter};
use trommel_search::Interrupt;

use crate::{Error, Model};

/// Leaves a candidate's items in the reporter. Only a loop of the model's heeds the interrupt.
pub(crate) fn compute(
    model: &Model,
    reporter: &mut Reporter<'_>,
    positions: &[u64],
    state: &[Value],
    interrupt: &Interrupt,
) -> Result<(), Error> {
    if reporter.runs_loops() && interrupt.is_due() {
        return Err(Error::Interrupted);
    }
    match reporter.compute_unless(positions, state, &|| interrupt.is_due()) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Error::Interrupted),
        Err(Overrun(place)) => Err(Error::overrun(model.problem(), place)),
    }
}
