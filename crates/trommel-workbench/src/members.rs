//! The table of members, which the page holds as rows of cells under a row of headings.

use serde::Deserialize;
use serde_json::{Value, json};
use trommel::Members;
use trommel::table::{Contents, Table};
use trommel::text::csv;

use crate::Bench;
use crate::notice::Notice;
use crate::source::Source;

pub type Cells = Vec<Vec<String>>;

pub fn compile(bench: &Bench, source: &Source, cells: &Cells) -> Result<Members, Notice> {
    if cells.iter().any(|row| row.len() != cells[0].len()) {
        return Err(Notice::new("the rows of the members have different lengths"));
    }
    let table = Contents { name: "members.csv".to_owned(), part: None, bytes: csv(cells.iter().cloned()).into() };
    Members::new(&source.script(), &table.into(), &source.overrides(bench)?).map_err(|error| Notice::apart(&error))
}

#[derive(Deserialize)]
pub struct Question {
    source: Source,
    /// Without one, the file is `team.csv` beside the model.
    upload: Option<u64>,
}

/// The cells of a file of members.
pub fn read(bench: &Bench, Question { source, upload }: Question) -> Result<Value, Notice> {
    let data = match upload {
        Some(id) => {
            bench.uploads().get(id, None).ok_or_else(|| Notice::new("later uploads have displaced the file"))?
        }
        None => source.files_beside(bench)("team.csv".as_ref()).map_err(Notice::new)?,
    };
    let table = Table::read(&data).map_err(|cause| Notice::new(format!("cannot read the members: {cause}")))?;
    let columns = 0..table.names().len();
    let rows = (0..table.rows()).map(|row| columns.clone().map(|column| table.plain_cell(column, row)).collect());
    let cells: Cells = [table.names().to_vec()].into_iter().chain(rows).collect();
    Ok(json!({"cells": cells}))
}
