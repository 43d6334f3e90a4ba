//! JSON and JSON Lines. Numbers keep their digits, and what is nested becomes columns such as `stats.hp` and `tags.0`.
//! A list of `{key, value}` objects also gives a column for each key.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Deserializer;
use serde_json::value::RawValue;

use crate::cells::{Cell, Cells};
use crate::file::choose_part;
use crate::grid::{Grid, check_size};
use crate::{Error, Format};

/// What is nested more deeply stays text. Each level parses its text again, so this bounds the time of reading.
const DEEPEST: usize = 16;

/// The values of valid JSON that follow one another, with or without commas. They are parsed as they are asked for.
fn sequence(mut text: &str) -> impl Iterator<Item = &RawValue> + Clone {
    std::iter::from_fn(move || {
        let mut values = Deserializer::from_str(text).into_iter();
        // The only error left is the bracket that ends a list.
        let value = values.next()?.ok()?;
        let rest = text[values.byte_offset()..].trim_ascii_start();
        text = rest.strip_prefix(',').unwrap_or(rest);
        Some(value)
    })
}

/// The members of an object, with their keys.
fn members(object: &RawValue) -> Result<IndexMap<String, &RawValue>, Error> {
    Ok(serde_json::from_str(object.get())?)
}

fn joined(path: &str, key: &str) -> String {
    if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") }
}

/// Finds the lists of rows in a value. Each is given by its path, and the text after its opening bracket.
fn find_lists<'a>(
    path: String,
    value: &'a RawValue,
    depth: usize,
    found: &mut Vec<(String, &'a str)>,
) -> Result<(), Error> {
    if let Some(items) = value.get().strip_prefix('[') {
        if items.trim_start().starts_with(['{', '[']) {
            found.push((path, items));
        }
    } else if value.get().starts_with('{') && depth < DEEPEST {
        for (key, member) in members(value)? {
            find_lists(joined(&path, &key), member, depth + 1, found)?;
        }
    }
    Ok(())
}

/// Visits the cell of a value that is not taken apart.
fn with_cell<T>(text: &str, visit: impl FnOnce(Cell<'_>) -> T) -> T {
    match text.as_bytes()[0] {
        // Half a surrogate pair is valid JSON but no text, and so stays as it is written.
        b'"' => visit(Cell::written(serde_json::from_str::<String>(text).as_deref().unwrap_or(text).trim())),
        b'n' => visit(Cell::written("")),
        b'-' | b'0'..=b'9' => visit(Cell::number(text)),
        _ => visit(Cell::written(text)),
    }
}

#[derive(Deserialize)]
struct Keyed<'a> {
    key: String,
    #[serde(borrow)]
    value: &'a RawValue,
}

#[derive(Default)]
struct Column {
    cells: Cells,
    /// The rows down to the last that gave it a value, even a null.
    reach: usize,
}

#[derive(Default)]
struct Builder {
    has_header: bool,
    columns: IndexMap<String, Column>,
    /// The columns that are named by the keys of lists.
    keyed: IndexMap<String, Column>,
    /// The rows of the file, and those that have been added.
    height: usize,
    rows: usize,
    /// The values of the row being added.
    values: usize,
}

impl Builder {
    fn put(&mut self, path: String, cell: Cell<'_>) -> Result<(), Error> {
        let entry = self.columns.entry(path);
        let place = entry.index();
        let column = entry.or_default();
        if column.reach > self.rows {
            let path = &self.columns.keys()[place];
            return Err(Error::Shape(format!("row {} has two values for {path:?}", self.rows + 1)));
        }
        column.reach = self.rows + 1;
        column.cells.push(self.rows, cell)?;
        self.values += 1;
        check_size(self.height, self.columns.len())
    }

    /// If the item of a list is an object with a key and a plain value, puts that in the key's column.
    fn put_keyed(&mut self, list: &str, item: &RawValue) -> Result<(), Error> {
        let Ok(Keyed { key, value }) = serde_json::from_str(item.get()) else { return Ok(()) };
        if key.trim().is_empty() || value.get().starts_with(['{', '[']) {
            return Ok(());
        }
        let column = self.keyed.entry(joined(list, key.trim())).or_default();
        if column.reach > self.rows {
            column.cells.unreadable.get_or_insert_with(|| format!("row {} has the key {key:?} twice", self.rows + 1));
            return Ok(());
        }
        column.reach = self.rows + 1;
        with_cell(value.get(), |cell| column.cells.push(self.rows, cell))
    }

    fn flatten(&mut self, path: String, value: &RawValue, depth: usize) -> Result<(), Error> {
        let text = value.get();
        match text.as_bytes()[0] {
            b'{' if depth < DEEPEST => {
                for (key, member) in members(value)? {
                    self.flatten(joined(&path, &key), member, depth + 1)?;
                }
                Ok(())
            }
            b'[' if depth < DEEPEST => {
                for (place, item) in sequence(&text[1..]).enumerate() {
                    self.flatten(joined(&path, &place.to_string()), item, depth + 1)?;
                    if self.has_header && item.get().starts_with('{') {
                        self.put_keyed(&path, item)?;
                    }
                }
                Ok(())
            }
            _ => with_cell(text, |cell| self.put(path, cell)),
        }
    }

    fn add_row(&mut self, key: Option<&str>, row: &RawValue) -> Result<(), Error> {
        let (bracket, form) = if self.has_header { ('{', "object") } else { ('[', "list") };
        if !row.get().starts_with(bracket) {
            return Err(Error::Shape(format!("row {} is not a JSON {form}", self.rows + 1)));
        }
        self.values = 0;
        if let Some(key) = key {
            self.put("key".to_owned(), Cell::written(key.trim()))?;
        }
        let expected = self.columns.len();
        self.flatten(String::new(), row, 0)?;
        self.rows += 1;
        if !self.has_header && self.rows > 1 && self.values != expected {
            return Err(Error::Ragged { row: self.rows, found: self.values, expected });
        }
        Ok(())
    }
}

/// The grid of `height` rows, each with its key if it has one. Knowing the height, it refuses too many columns on
/// sight.
fn grid<'a>(
    rows: impl Iterator<Item = (Option<&'a str>, &'a RawValue)>,
    height: usize,
    has_header: bool,
) -> Result<Grid, Error> {
    let mut builder = Builder { has_header, height, ..Builder::default() };
    for (key, row) in rows {
        builder.add_row(key, row)?;
    }
    let mut grid = Grid::default();
    grid.rows = height;
    // Keys only name again what the other columns hold, so too many of them are no reason to refuse the file.
    builder.keyed.retain(|name, _| !builder.columns.contains_key(name));
    if check_size(height, builder.columns.len() + builder.keyed.len()).is_err() {
        builder.keyed.clear();
    }
    grid.keyed = builder.keyed.len();
    for (name, column) in builder.columns.into_iter().chain(builder.keyed) {
        grid.push_column(name, column.cells);
    }
    if grid.columns.is_empty() { Err(Error::Empty) } else { Ok(grid) }
}

/// Rows are objects for a table, and lists for a matrix. An object of objects is a table with a column `key`.
pub(crate) fn read(text: &str, format: Format, list: Option<&str>, has_header: bool) -> Result<Grid, Error> {
    let listed = |rows: &str, height: usize| grid(sequence(rows).map(|row| (None, row)), height, has_header);
    let mut count = 0;
    let mut last = None;
    for value in Deserializer::from_str(text).into_iter::<&RawValue>() {
        last = Some(value?);
        count += 1;
    }
    // In JSON Lines a lone value is a row, unless it is a list where a row would be an object.
    let is_document = |only: &&RawValue| format == Format::Json || has_header && only.get().starts_with('[');
    let Some(document) = last.filter(|only| count == 1 && is_document(only)) else { return listed(text, count) };
    if let Some(rows) = document.get().strip_prefix('[') {
        return listed(rows, sequence(rows).count());
    }
    if !document.get().starts_with('{') {
        return Err(Error::Empty);
    }

    let mut lists = Vec::new();
    find_lists(String::new(), document, 0, &mut lists)?;
    if lists.is_empty() {
        let rows = members(document)?;
        let keyed = rows.iter().map(|(key, &row)| (list.is_none().then_some(key.as_str()), row));
        return grid(keyed, rows.len(), has_header);
    }
    let (paths, lists): (Vec<_>, Vec<_>) = lists.into_iter().unzip();
    let rows = lists[choose_part(paths, list)?];
    listed(rows, sequence(rows).count())
}
