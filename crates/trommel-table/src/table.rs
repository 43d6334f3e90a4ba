//! Rows with named columns.

use std::path::Path;

use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::file::{common_width, delimited_rows, json_cell, json_rows};
use crate::{Column, Error, Format, LARGEST_FILE, read_text};

/// Rows with named columns. Cells keep their text, and a column is typed when it is asked for.
#[derive(Clone, Debug)]
pub struct Table {
    names: Vec<String>,
    columns: Vec<Vec<String>>,
    rows: usize,
}

impl Table {
    /// Reads a file in the format that its extension names.
    pub fn read(path: &Path) -> Result<Table, Error> {
        Table::parse(&read_text(path, LARGEST_FILE)?, Format::of(path))
    }

    /// Reads delimited text with a header row, or JSON objects. A key that an object lacks is a blank cell.
    pub fn parse(text: &str, format: Format) -> Result<Table, Error> {
        match format {
            Format::Csv | Format::Tsv => Table::from_rows(delimited_rows(text, format)?),
            Format::Json | Format::JsonLines => Table::from_objects(&json_rows(text, format)?),
        }
    }

    fn from_rows(mut rows: Vec<Vec<String>>) -> Result<Table, Error> {
        let mut columns = vec![Vec::with_capacity(rows.len()); common_width(&rows)?];
        let (names, count) = (rows.remove(0), rows.len());
        for row in rows {
            columns.iter_mut().zip(row).for_each(|(column, cell)| column.push(cell));
        }
        Ok(Table { names, columns, rows: count })
    }

    fn from_objects(objects: &[IndexMap<String, &RawValue>]) -> Result<Table, Error> {
        let mut columns = IndexMap::<&str, Vec<String>>::new();
        for (row, object) in objects.iter().enumerate() {
            for (key, value) in object {
                columns.entry(key).or_insert_with(|| vec![String::new(); objects.len()])[row] = json_cell(value);
            }
            // Objects that share no keys would fill a grid far larger than their file.
            if (columns.len() * objects.len()) as u64 > LARGEST_FILE / 4 {
                return Err(Error::TooLarge(LARGEST_FILE));
            }
        }
        if columns.is_empty() {
            return Err(Error::Empty);
        }
        let names = columns.keys().map(|&name| name.to_owned()).collect();
        Ok(Table { names, columns: columns.into_values().collect(), rows: objects.len() })
    }

    /// The names of the columns, in order. Two may be the same.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of data rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The text of the column at this place.
    pub fn cells(&self, column: usize) -> &[String] {
        &self.columns[column]
    }

    /// The column at this place, typed.
    pub fn column(&self, column: usize) -> Column {
        Column::of(&self.columns[column])
    }

    /// What people call each row: the column `name`, or else `id`, in any letter case.
    pub fn row_names(&self) -> Option<&[String]> {
        let find = |wanted: &str| self.names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
        find("name").or_else(|| find("id")).map(|column| self.cells(column))
    }
}
