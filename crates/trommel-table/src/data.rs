//! What a table, a matrix or a key set is read from.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::cells::{Cell, Cells};
use crate::file::{decode, read_bytes};
use crate::grid::{Grid, check_size};
#[cfg(feature = "xlsx")]
use crate::workbook;
use crate::{Error, Export, Format, LARGEST_FILE, examples, file_and_part};

/// What follows the `#` after an export's path to ask for main stats at their top level.
const MAX_LEVEL: &str = "max-level";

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
        let bytes = read_bytes(file, LARGEST_FILE)?;
        // Tables are told apart by these names, and no file system resolves those of the examples.
        let file = examples::example_at(file).map_or(file.to_owned(), |example| examples::path_of(&example));
        Ok(Contents { name: file.display().to_string(), part: part.map(str::to_owned), bytes }.into())
    }

    /// Takes named columns of one length, with each cell written as text.
    pub fn from_columns<'a>(
        columns: impl IntoIterator<Item = (&'a str, CellType, impl IntoIterator<Item = &'a str>)>,
    ) -> Result<Data, Error> {
        let mut grid = Grid::default();
        let columns = columns.into_iter();
        let promised = columns.size_hint().0;
        for (name, ty, texts) in columns {
            let mut cells = Cells::default();
            let mut rows = 0;
            for text in texts {
                check_size(rows + 1, promised.max(grid.columns.len() + 1))?;
                cells.push(rows, if ty == CellType::Number { Cell::number(text) } else { Cell::written(text) })?;
                rows += 1;
            }
            if !grid.columns.is_empty() && rows != grid.rows {
                return Err(Error::Shape(format!("the column {name:?} has another length than the first")));
            }
            grid.rows = rows;
            grid.types.push(ty);
            grid.push_column(name.to_owned(), cells);
        }
        if grid.columns.is_empty() { Err(Error::Empty) } else { Ok(Data(Form::Columns(Arc::new(grid)))) }
    }

    /// Makes it an error, with this reason, to use one of the columns that [`Data::from_columns`] took. That suits a
    /// column whose values have no form in a model. A file, and a place past the last column, are left as they are.
    pub fn with_unreadable_column(mut self, place: usize, reason: &str) -> Data {
        if let Form::Columns(grid) = &mut self.0
            && let Some(cells) = Arc::make_mut(grid).columns.get_mut(place)
        {
            cells.unreadable = Some(reason.to_owned());
        }
        self
    }

    /// The file, if it is one.
    pub fn contents(&self) -> Option<&Contents> {
        if let Form::File(contents) = &self.0 { Some(contents) } else { None }
    }

    /// Bytes that differ wherever the data does. Those of a file are its own.
    pub fn fingerprint(&self) -> Cow<'_, [u8]> {
        let grid = match &self.0 {
            Form::File(contents) => return Cow::Borrowed(&contents.bytes),
            Form::Columns(grid) => grid,
        };
        // Checkpoints hold a hash of these bytes, so their layout must never change.
        let mut bytes = Vec::new();
        for ((name, cells), ty) in grid.names.iter().zip(&grid.columns).zip(&grid.types) {
            bytes.push(match ty {
                CellType::Number => b'n',
                CellType::Text => b't',
                CellType::Bool => b'b',
            });
            bytes.extend((grid.rows as u64).to_le_bytes());
            for text in [name.as_str()].into_iter().chain((0..grid.rows).map(|row| cells.get(row).text)) {
                bytes.extend((text.len() as u64).to_le_bytes());
                bytes.extend(text.as_bytes());
            }
        }
        Cow::Owned(bytes)
    }

    /// The game's export that it is, if it is one and no list of it is named.
    pub(crate) fn export(&self) -> Option<Result<Export, String>> {
        let Contents { part, bytes, .. } = self.contents()?;
        let may_be = matches!(part.as_deref(), None | Some(MAX_LEVEL));
        let text = may_be.then(|| decode(bytes).ok())??;
        Some(Export::of(&Export::parse(&text)?, part.is_some()))
    }

    pub(crate) fn grid(&self, has_header: bool) -> Result<Arc<Grid>, Error> {
        let Contents { name, part, bytes } = match &self.0 {
            Form::File(contents) => &**contents,
            Form::Columns(grid) => return Ok(grid.clone()),
        };
        let path = Path::new(name);
        let grid = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            #[cfg(feature = "xlsx")]
            Some("xlsx" | "xlsm") => workbook::read(bytes, part.as_deref(), has_header)?,
            #[cfg(not(feature = "xlsx"))]
            Some("xlsx" | "xlsm") => {
                let reason = "it is a workbook, and this program was built without the feature `xlsx`; save it as CSV";
                return Err(Error::Shape(reason.to_owned()));
            }
            _ => Grid::parse(&decode(bytes)?, Format::of(path), part.as_deref(), has_header)?,
        };
        Ok(Arc::new(grid))
    }

    /// The text of the file, or the cells of the only column with one on each line.
    pub(crate) fn text(&self) -> Result<Cow<'_, str>, Error> {
        let grid = match &self.0 {
            Form::File(contents) => return decode(&contents.bytes),
            Form::Columns(grid) => grid,
        };
        let [only] = &grid.columns[..] else {
            return Err(Error::Shape(format!("it has {} columns, and keys have one", grid.columns.len())));
        };
        only.check_readable()?;
        Ok((0..grid.rows).flat_map(|row| [only.get(row).text, "\n"]).collect())
    }
}
