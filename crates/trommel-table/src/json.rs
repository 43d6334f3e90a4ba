//! JSON and JSON Lines. Numbers keep their digits, and what is nested becomes columns such as `stats.hp` and `tags.0`.

use csv::StringRecord;
use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::file::choose_part;
use crate::grid::{Grid, MOST_CELLS};
use crate::{Error, Format};

const DEEPEST: usize = 16;

/// The members of an object or the items of a list, each with its key or its place.
fn parts(value: &RawValue) -> Result<Vec<(String, &RawValue)>, Error> {
    Ok(match value.get().as_bytes()[0] {
        b'{' => serde_json::from_str::<IndexMap<_, _>>(value.get())?.into_iter().collect(),
        b'[' => serde_json::from_str::<Vec<_>>(value.get())?
            .into_iter()
            .enumerate()
            .map(|(place, item)| (place.to_string(), item))
            .collect(),
        _ => Vec::new(),
    })
}

fn is_nested(value: &RawValue) -> bool {
    value.get().starts_with(['{', '['])
}

fn joined(path: &str, key: &str) -> String {
    if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") }
}

/// Finds the lists of rows in an object, each with its path.
fn find_lists<'a>(
    path: String,
    value: &'a RawValue,
    depth: usize,
    found: &mut Vec<(String, &'a RawValue)>,
) -> Result<(), Error> {
    match value.get().strip_prefix('[') {
        Some(items) => found.extend(items.trim_start().starts_with(['{', '[']).then_some((path, value))),
        None if depth < DEEPEST => parts(value)?
            .into_iter()
            .try_for_each(|(key, part)| find_lists(joined(&path, &key), part, depth + 1, found))?,
        None => {}
    }
    Ok(())
}

#[derive(Default)]
struct Builder {
    columns: IndexMap<String, StringRecord>,
    rows: usize,
}

impl Builder {
    fn put(&mut self, path: String, text: &str) -> Result<(), Error> {
        // Objects that share no keys would fill a grid far larger than their file.
        if (self.columns.len() + 1) * self.rows > MOST_CELLS {
            return Err(Error::TooManyCells(MOST_CELLS));
        }
        if self.columns.get(&path).is_some_and(|column| column.len() > self.rows) {
            return Err(Error::Shape(format!("row {} has two values for {path:?}", self.rows + 1)));
        }
        let column = self.columns.entry(path).or_default();
        column.extend(std::iter::repeat_n("", self.rows - column.len()).chain([text.trim()]));
        Ok(())
    }

    fn flatten(&mut self, path: String, value: &RawValue, depth: usize) -> Result<(), Error> {
        match serde_json::from_str::<Option<String>>(value.get()) {
            Ok(text) => self.put(path, &text.unwrap_or_default()),
            _ if is_nested(value) && depth < DEEPEST => {
                parts(value)?.into_iter().try_for_each(|(key, part)| self.flatten(joined(&path, &key), part, depth + 1))
            }
            _ => self.put(path, value.get()),
        }
    }
}

/// Rows are objects for a table, and lists for a matrix. An object of objects is a table with a column `key`.
pub(crate) fn read(text: &str, format: Format, list: Option<&str>, has_header: bool) -> Result<Grid, Error> {
    let values = serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<&RawValue>, _>>()?;
    let (rows, is_keyed) = match values[..] {
        [only] if format == Format::Json => {
            let mut lists = Vec::new();
            find_lists(String::new(), only, 0, &mut lists)?;
            let members = parts(only)?;
            let is_keyed = only.get().starts_with('{') && lists.is_empty() && list.is_none();
            let chosen = || {
                choose_part(lists.iter().map(|(path, _)| path.clone()).collect(), list)
                    .and_then(|place| parts(lists[place].1))
            };
            (if lists.is_empty() || only.get().starts_with('[') { members } else { chosen()? }, is_keyed)
        }
        _ => (values.into_iter().map(|value| (String::new(), value)).collect(), false),
    };
    let mut builder = Builder::default();
    for (key, row) in rows {
        if !row.get().starts_with(if has_header { '{' } else { '[' }) {
            return Err(Error::Shape(format!(
                "row {} is not a JSON {}",
                builder.rows + 1,
                if has_header { "object" } else { "list" }
            )));
        }
        if is_keyed {
            builder.put("key".to_owned(), &key)?;
        }
        let expected = builder.columns.len();
        builder.flatten(String::new(), row, 0)?;
        builder.rows += 1;
        let found = || builder.columns.values().filter(|column| column.len() == builder.rows).count();
        if !has_header && builder.rows > 1 && found() != expected {
            return Err(Error::Ragged { row: builder.rows, found: found(), expected });
        }
    }
    let (rows, (names, mut columns)): (_, (Vec<_>, Vec<_>)) = (builder.rows, builder.columns.into_iter().unzip());
    columns
        .iter_mut()
        .for_each(|column: &mut StringRecord| column.extend(std::iter::repeat_n("", rows - column.len())));
    if names.is_empty() { Err(Error::Empty) } else { Ok(Grid { names, columns, rows, ..Grid::default() }) }
}
