//! The `import` command.

use std::io::{Write, stdout};

use trommel::Inventory;

use crate::arguments::ImportArguments;
use crate::failure::{Failure, note, warn};
use crate::output::create;

pub fn run(arguments: &ImportArguments) -> Result<(), Failure> {
    let path = &arguments.file;
    let text = trommel_table::read_text(path, trommel_table::LARGEST_FILE)
        .map_err(|cause| Failure::unreadable(path, cause))?;
    let Inventory { csv, caveat, misreads, .. } =
        Inventory::import(&text, arguments.max_level).map_err(|cause| Failure::unreadable(path, cause))?;
    match &arguments.output {
        Some(output) => create(output, std::slice::from_ref(path))?.write_all(csv.as_bytes())?,
        None => stdout().write_all(csv.as_bytes())?,
    }
    misreads.iter().for_each(|misread| warn(&format!("{misread}; it is kept as it is")));
    if let Some(caveat) = caveat {
        note(format!("note: {caveat}"));
    }
    Ok(())
}
