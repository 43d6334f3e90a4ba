//! What scanners and optimizers export of a game's inventory, as a table.

mod genshin;
mod item;
mod star_rail;

use serde_json::Value;

use crate::cells::{Cell, Cells};
use crate::grid::{Grid, check_size};
use crate::{CellType, Error};

const SUPPORTED: &str = "Trommel reads versions 1 to 4 of HSR-Scanner and reliquary_archiver, the save file of the Fribbels \
                         optimizer, and versions 1 to 3 of Genshin's GOOD";

/// The relics of a Honkai: Star Rail account, or the artifacts of a Genshin Impact one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Export {
    /// The heading and the type of each column.
    pub columns: Vec<(&'static str, CellType)>,
    /// The cells of each item.
    pub rows: Vec<Vec<String>>,
    /// For each item that looks misread, its id and what is wrong with it.
    pub misreads: Vec<String>,
    /// What the format leaves uncertain.
    pub caveat: Option<&'static str>,
}

impl Export {
    /// Reads an export, whose format is told by its content. With `at_max_level`, each item gets the main stat of its top
    /// level. An error is a clause that says what is wrong.
    pub fn read(text: &str, at_max_level: bool) -> Result<Export, String> {
        let json = serde_json::from_str(text).map_err(|cause| format!("it is not JSON ({cause}); {SUPPORTED}"))?;
        Export::of(&json, at_max_level)
    }

    /// Whether some JSON is meant as an export.
    pub fn is_export(text: &str) -> bool {
        Export::parse(text).is_some()
    }

    /// The JSON of a text that is meant as an export.
    pub(crate) fn parse(text: &str) -> Option<Value> {
        // Most files are spared being parsed twice.
        let may_be = text.trim_start().starts_with('{') && (text.contains("\"relics\"") || text.contains("\"GOOD\""));
        let json = may_be.then(|| serde_json::from_str(text).ok())??;
        (genshin::is_export(&json) || star_rail::is_export(&json)).then_some(json)
    }

    pub(crate) fn of(json: &Value, at_max_level: bool) -> Result<Export, String> {
        let read = if genshin::is_export(json) { genshin::read } else { star_rail::read };
        read(json, at_max_level).map_err(|cause| format!("{cause}; {SUPPORTED}"))
    }

    pub(crate) fn into_grid(self) -> Result<Grid, Error> {
        check_size(self.rows.len(), self.columns.len())?;
        let mut grid = Grid::default();
        grid.rows = self.rows.len();
        for (place, &(heading, ty)) in self.columns.iter().enumerate() {
            let mut cells = Cells::default();
            for (row, texts) in self.rows.iter().enumerate() {
                let text = &texts[place];
                cells.push(row, if ty == CellType::Number { Cell::number(text) } else { Cell::written(text) })?;
            }
            grid.types.push(ty);
            grid.push_column(heading.to_owned(), cells);
        }
        grid.cautions.extend(summary(&self.misreads));
        Ok(grid)
    }
}

/// The misreads as one clause.
fn summary(misreads: &[String]) -> Option<String> {
    /// More would push a model's other warnings off the screen.
    const MOST_LISTED: usize = 20;
    let (listed, others) = misreads.split_at(misreads.len().min(MOST_LISTED));
    let more =
        if others.is_empty() { String::new() } else { format!("; `trommel import` lists {} more", others.len()) };
    (!listed.is_empty()).then(|| format!("what looks misread is kept as it is: {}{more}", listed.join("; ")))
}
