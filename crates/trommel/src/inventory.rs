//! A game's inventory as a CSV file.

use trommel_table::{CellType, Export};

use crate::text::{as_text, csv};

/// The relics of a Honkai: Star Rail account, or the artifacts of a Genshin Impact one. A model needs no such table: it
/// takes the export itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inventory {
    /// A table with a row for each item.
    pub csv: String,
    /// What the export leaves uncertain.
    pub caveat: Option<&'static str>,
    /// For each item that looks misread, its id and what is wrong with it. The table has it all the same.
    pub misreads: Vec<String>,
}

impl Inventory {
    /// Reads an export of HSR-Scanner or reliquary_archiver, a save file of the Fribbels optimizer, or a GOOD file. With
    /// `at_max_level`, each item gets the main stat that it would have at its top level. An error is a clause that says
    /// what is wrong.
    pub fn import(text: &str, at_max_level: bool) -> Result<Inventory, String> {
        let Export { columns, rows, misreads, caveat, .. } = Export::read(text, at_max_level)?;
        let cell =
            |(text, &(_, ty)): (String, &(_, CellType))| if ty == CellType::Text { as_text(&text) } else { text };
        let header: Vec<_> = columns.iter().map(|&(heading, _)| heading.to_owned()).collect();
        let rows = rows.into_iter().map(|row| row.into_iter().zip(&columns).map(cell).collect());
        Ok(Inventory { csv: csv([header].into_iter().chain(rows)), caveat, misreads })
    }

    /// Whether some JSON is meant as such an export, and not as a table.
    pub fn is_export(text: &str) -> bool {
        Export::is_export(text)
    }
}
