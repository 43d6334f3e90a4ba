//! What a table, a matrix or a key set is read from.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::file::{decode, read_bytes};
use crate::grid::{Grid, MOST_CELLS};
use crate::{Error, Format, LARGEST_FILE, file_and_part, workbook};

/// The type of a column that comes from a program, and so need not be guessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellType {
    /// Numerals, or blanks.
    Number,
    /// Text, even where it looks like a number.
    Text,
    /// `true`, or else false.
    Bool,
}

/// The contents of a file.
#[derive(Clone, PartialEq, Eq)]
pub struct Contents {
    /// The name of the file. Its extension says how to read it.
    pub name: String,
    /// The sheet or the list that is wanted, if the file has several.
    pub part: Option<String>,
    /// What the file holds.
    pub bytes: Vec<u8>,
}

impl fmt::Debug for Contents {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?} ({} bytes)", self.name, self.bytes.len())
    }
}

#[derive(Clone, Debug)]
enum Form {
    File(Arc<Contents>),
    Columns(Arc<Grid>),
}

/// A file's contents or some columns, in memory. A clone shares them.
#[derive(Clone, Debug)]
pub struct Data(Form);

impl From<Contents> for Data {
    fn from(contents: Contents) -> Data {
        Data(Form::File(Arc::new(contents)))
    }
}

impl Data {
    /// Reads a file. A `#` after the path names a sheet, or a list in JSON.
    pub fn read(path: &Path) -> Result<Data, Error> {
        let (file, part) = file_and_part(path);
        let (name, bytes) = (file.display().to_string(), read_bytes(file, LARGEST_FILE)?);
        Ok(Contents { name, part: part.map(str::to_owned), bytes }.into())
    }

    /// Takes named columns of one length, with each cell written as text.
    pub fn from_columns<'a>(
        columns: impl IntoIterator<Item = (&'a str, CellType, impl IntoIterator<Item = &'a str>)>,
    ) -> Result<Data, Error> {
        let mut grid = Grid::default();
        for (name, ty, cells) in columns {
            let cells: csv::StringRecord = cells.into_iter().collect();
            if grid.columns.first().is_some_and(|first| first.len() != cells.len()) {
                return Err(Error::Shape(format!("the column {name:?} has another length than the first")));
            }
            if cells.len() * (grid.columns.len() + 1) > MOST_CELLS {
                return Err(Error::TooManyCells(MOST_CELLS));
            }
            grid.rows = cells.len();
            grid.names.push(name.to_owned());
            grid.types.push(ty);
            grid.columns.push(cells);
        }
        if grid.columns.is_empty() { Err(Error::Empty) } else { Ok(Data(Form::Columns(Arc::new(grid)))) }
    }

    /// The file, if it is one.
    pub fn contents(&self) -> Option<&Contents> {
        if let Form::File(contents) = &self.0 { Some(contents) } else { None }
    }

    pub(crate) fn grid(&self, has_header: bool) -> Result<Arc<Grid>, Error> {
        let Contents { name, part, bytes } = match &self.0 {
            Form::File(contents) => &**contents,
            Form::Columns(grid) => return Ok(grid.clone()),
        };
        let (path, part) = (Path::new(name), part.as_deref());
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("xlsx" | "xlsm") => workbook::read(bytes, part, has_header),
            _ => Grid::parse(&decode(bytes)?, Format::of(path), part, has_header),
        }
        .map(Arc::new)
    }

    /// The text of the file, or the cells of the only column with one on each line.
    pub(crate) fn text(&self) -> Result<Cow<'_, str>, Error> {
        match &self.0 {
            Form::File(contents) => decode(&contents.bytes),
            Form::Columns(grid) => match &grid.columns[..] {
                [only] => Ok(only.iter().flat_map(|cell| [cell, "\n"]).collect()),
                several => Err(Error::Shape(format!("it has {} columns, and keys have one", several.len()))),
            },
        }
    }
}
