//! Rows with named columns.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::grid::Grid;
use crate::{CellType, Column, Data, Error, Export, Format};

/// Rows with named columns. Cells keep their text, and a column is typed when it is asked for.
#[derive(Clone, Debug)]
pub struct Table(Arc<Grid>);

type NameTest<'a> = &'a dyn Fn(&str) -> bool;

/// The letters of a name that count when it is matched loosely.
fn essence(name: &str) -> String {
    name.to_lowercase().replace(|letter: char| letter.is_whitespace() || "_-.".contains(letter), "")
}

impl Table {
    /// Reads columns, or a file in the format that its extension names.
    pub fn read(data: &Data) -> Result<Table, Error> {
        data.grid(true).map(Table)
    }

    /// [The items](Export) of a game's export, if the data is one. A `#max-level` after its path gives each the main
    /// stat of its top level.
    pub fn import(data: &Data) -> Option<Result<Table, Error>> {
        Some(data.export()?.map_err(Error::Shape).and_then(Export::into_grid).map(Arc::new).map(Table))
    }

    /// Reads delimited text with a header row, or JSON objects. A key that an object lacks is a blank cell.
    pub fn parse(text: &str, format: Format) -> Result<Table, Error> {
        Grid::parse(text, format, None, true).map(Arc::new).map(Table)
    }

    /// The names of the columns, in order. Two may be the same.
    pub fn names(&self) -> &[String] {
        &self.0.names
    }

    /// The places of the columns with a name. If none has it exactly, they are those that differ from it only in letter
    /// case, spaces, `_`, `-` and `.`, or else the nested ones whose last part does. [Keyed](Table::is_keyed) columns come last.
    pub fn find(&self, name: &str) -> Vec<usize> {
        let wanted = essence(name);
        let is_exact = |own: &str| own == name;
        let is_alike = |own: &str| essence(own) == wanted;
        let may_nest = self.0.delimiter.is_none();
        let ends_alike = |own: &str| may_nest && own.rsplit_once('.').is_some_and(|(_, last)| is_alike(last));
        // Keys such as `ATK` and `ATK_` are different stats.
        let ends_so = |own: &str| own.rsplit_once('.').is_some_and(|(_, last)| last.eq_ignore_ascii_case(name));
        let (plain, keyed) = (0..self.first_keyed(), self.first_keyed()..self.names().len());
        let tests: [(&Range<usize>, NameTest<'_>); 7] = [
            (&plain, &is_exact),
            (&plain, &is_alike),
            (&plain, &ends_alike),
            (&keyed, &is_exact),
            (&keyed, &ends_so),
            (&keyed, &is_alike),
            (&keyed, &ends_alike),
        ];
        for (among, test) in tests {
            let places: Vec<_> = among.clone().filter(|&place| test(&self.names()[place])).collect();
            if !places.is_empty() {
                return places;
            }
        }
        Vec::new()
    }

    /// Whether a column comes from JSON lists of `{key, value}` objects. It is blank where a row's list lacks its key.
    pub fn is_keyed(&self, column: usize) -> bool {
        column >= self.first_keyed()
    }

    fn first_keyed(&self) -> usize {
        self.names().len() - self.0.keyed
    }

    /// The number of data rows.
    pub fn rows(&self) -> usize {
        self.0.rows
    }

    /// The text of a cell. That of a date in a workbook is a [`Moment`](crate::Moment).
    pub fn cell(&self, column: usize, row: usize) -> &str {
        assert!(row < self.rows(), "the table has no row {row}");
        self.0.columns[column].get(row).text
    }

    /// The same, but a number is a plain numeral, whatever the notation of its file.
    pub fn plain_cell(&self, column: usize, row: usize) -> String {
        let cell = self.cell(column, row).trim();
        let is_plain = cell.is_empty() || self.shows_as_text(column);
        match (!is_plain).then(|| self.column(column)) {
            Some(Ok(Column::Numbers { numbers, .. })) => numbers.numeral(row),
            _ => cell.to_owned(),
        }
    }

    /// The text of the column at this place.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        let cells = &self.0.columns[column];
        (0..self.rows()).map(|row| cells.get(row).text)
    }

    /// The rows in which a column is not blank.
    pub fn filled_rows(&self, column: usize) -> impl Iterator<Item = usize> {
        self.0.columns[column].filled().map(|(row, _)| row)
    }

    /// The column at this place, typed.
    pub fn column(&self, column: usize) -> Result<Column, Error> {
        let cells = &self.0.columns[column];
        cells.check_readable()?;
        match self.0.types.get(column) {
            Some(CellType::Text) => Ok(Column::Text { first_word: 0, is_stray: false }),
            Some(CellType::Bool) => Ok(Column::Bools(self.cells(column).map(|cell| cell == "true").collect())),
            Some(CellType::Number) | None => Column::of(cells.filled(), self.rows(), 1, &self.0),
        }
    }

    /// Whether a file's column has a date, or a code such as `01234`. Its numbers are then best shown by their text.
    pub fn shows_as_text(&self, column: usize) -> bool {
        let is_code =
            |text: &str| text.len() > 1 && text.starts_with('0') && text.bytes().all(|it| it.is_ascii_digit());
        let cells = &self.0.columns[column];
        self.0.types.is_empty() && (cells.has_dates() || cells.filled().any(|(_, cell)| is_code(cell.text)))
    }

    /// Whether a column has a cell such as `0xFF`.
    pub fn is_hexadecimal(&self, column: usize) -> bool {
        self.0.columns[column].filled().any(|(_, cell)| crate::notation::hexadecimal(cell.text).is_some())
    }

    /// If a column has dates, the year from which its workbook counts their days: 1900 or 1904.
    pub fn epoch(&self, column: usize) -> Option<u16> {
        self.0.epoch.filter(|_| self.0.columns[column].has_dates())
    }

    /// What may have been misread in the file as a whole, each as a clause for a warning.
    pub fn cautions(&self) -> &[String] {
        &self.0.cautions
    }

    /// What people call each row: the column `name`, or else `id`.
    pub fn row_names(&self) -> Option<Vec<String>> {
        let column = ["name", "id"].into_iter().find_map(|name| self.find(name).first().copied())?;
        Some(self.cells(column).map(str::to_owned).collect())
    }

    /// If the `id` of some row tells it from others that share its `name`, every row's id, and whether that is so for it.
    pub fn telling_ids(&self) -> Option<Vec<(String, bool)>> {
        let (names, ids) = (*self.find("name").first()?, *self.find("id").first()?);
        let counts = |column| {
            let mut counts = HashMap::<&str, usize>::new();
            self.cells(column).for_each(|cell| *counts.entry(cell).or_default() += 1);
            counts
        };
        let (name_counts, id_counts) = (counts(names), counts(ids));
        let tells = |name, id: &str| name_counts[name] > 1 && id_counts[id] == 1 && !id.is_empty();
        let rows = self.cells(names).zip(self.cells(ids)).map(|(name, id)| (id.to_owned(), tells(name, id)));
        Some(rows.collect::<Vec<_>>()).filter(|rows| rows.iter().any(|&(_, tells)| tells))
    }

    /// The heading and the text of each cell of a row that is neither blank nor zero.
    pub fn telling_cells(&self, row: usize) -> impl Iterator<Item = (&str, &str)> {
        let cells = self.names().iter().enumerate().map(move |(column, name)| (&**name, self.cell(column, row).trim()));
        cells.filter(|(_, cell)| !cell.is_empty() && *cell != "0" && cell.parse() != Ok(0.0))
    }

    /// Those cells as one line, such as `name Maul, power 19`.
    pub fn describe(&self, row: usize) -> String {
        self.telling_cells(row).map(|(heading, cell)| [heading, cell].join(" ")).collect::<Vec<_>>().join(", ")
    }

    /// Whether the last row starts with a word such as "Total".
    pub fn ends_with_totals(&self) -> bool {
        let Some(last) = self.rows().checked_sub(1) else { return false };
        let Some(first) = self.0.columns.iter().map(|cells| cells.get(last)).find(|cell| !cell.is_blank()) else {
            return false;
        };
        let word = essence(first.text.trim_end_matches(':'));
        ["total", "totals", "grandtotal", "sum"].contains(&word.as_str())
    }
}
