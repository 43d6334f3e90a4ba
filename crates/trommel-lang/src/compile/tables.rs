//! Tables in a model: reading them, their columns, and `where`.

use std::path::PathBuf;

use rustc_hash::FxHashMap;
use trommel_ir::{Bounds, Interpreter, Table, Type, Value};
use trommel_space::{FIRST_VARIABLE_INPUT, LOOP_BUDGET, MOST_VARIABLES};
use trommel_table::{Column, Data, Numbers};

use super::advice::FirstCell;
use super::spellings::{ColumnId, Spellings};
use super::values::{Array, Kind, Progression, Scalar, Stored, Val};
use super::{Compiler, Flow};
use crate::diagnostic::Result;
use crate::overrides::Supply;
use crate::syntax::ast::{Expr, Name};

/// A table that a model has declared.
pub(super) struct LoadedTable<'a> {
    pub name: &'a str,
    pub file: trommel_table::Table,
    /// The columns that the model reads, by their place.
    pub columns: FxHashMap<usize, TypedColumn>,
    /// The different cells of the columns that have been checked for typos.
    pub spellings: FxHashMap<usize, Vec<FirstCell>>,
}

#[derive(Clone)]
pub(super) struct TypedColumn {
    cells: Stored,
    /// The first row that is not a number.
    pub first_word: Option<usize>,
}

pub(super) fn stored(numbers: Numbers) -> Stored {
    let (kind, values) = match numbers {
        Numbers::Ints(ints) => (Kind::Int, ints.into_iter().map(|int| Value::int(int.into())).collect()),
        Numbers::Decimals { digits, scale } => (Kind::Decimal(scale), digits.into_iter().map(Value::int).collect()),
        Numbers::Reals(reals) => (Kind::Real, reals.into_iter().map(Value::float).collect()),
    };
    Stored::new(kind, values)
}

/// Whole numbers that pass an `int` are a `u64` if they can be.
fn unsigned(cells: Stored) -> Stored {
    let values = cells.values.values();
    let is_unsigned = cells.kind == Kind::Decimal(0) && values.iter().all(|it| u64::try_from(it.as_int()).is_ok());
    if is_unsigned { Stored::new(Kind::U64, values.to_vec()) } else { cells }
}

/// How a game's export is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exports {
    /// As a table of its items.
    Imported,
    /// As any other JSON.
    Plain,
}

impl<'a> Compiler<'a> {
    /// A path, which is relative to the file that states it.
    fn path(&mut self, path: &Expr<'a>) -> Result<PathBuf> {
        let written = self.evaluate_scalar(path)?;
        let written = self.known(written).filter(|_| written.kind == Kind::Text);
        let written = written.ok_or_else(|| self.complaint("expected the path of a file, in quotes"))?;
        let mut whole = self.folder.to_owned();
        whole.extend(self.source.file_of(path.span).into_iter().flat_map(|(file, _)| file.folder.components()));
        Ok(whole.join(&self.layout.texts[written.as_int() as usize]))
    }

    pub(super) fn replacement_for(&self, name: Name<'_>) -> Option<&'a Supply> {
        self.overrides.files.iter().rfind(|(replaced, _)| replaced == name.text).map(|(_, supply)| supply)
    }

    /// Reads the file of a table, a matrix or a key set.
    pub(super) fn read<T>(
        &mut self,
        name: Name<'_>,
        path: Option<&Expr<'a>>,
        read: impl FnOnce(&Data) -> std::result::Result<T, trommel_table::Error>,
    ) -> Result<T> {
        let own = path.map(|path| self.path(path)).transpose()?.map(Supply::Path);
        if path.is_none() {
            self.at = name.span;
        }
        let Some(supply) = self.replacement_for(name).or(own.as_ref()) else {
            let help = format!("give it data, as with `--table {0}=FILE`, or write `{0} = \"FILE\"`", name.text);
            return Err(self.complaint(format!("`{}` has no file", name.text)).help(help));
        };
        let (called, data) = match supply {
            Supply::Path(path) => {
                self.files.push(trommel_table::file_and_part(path).0.to_owned());
                (path.display().to_string(), (self.overrides.reader.0)(path))
            }
            Supply::Data(data) => {
                let given = || format!("what is given for `{}`", name.text);
                (data.contents().map_or_else(given, |file| file.name.clone()), Ok(data.clone()))
            }
        };
        if let Ok(data) = &data {
            self.data.push((name.text.to_owned(), data.clone()));
        }
        data.and_then(|data| read(&data)).map_err(|cause| self.complaint(format!("cannot read {called}: {cause}")))
    }

    pub(super) fn table(&mut self, name: Name<'a>, path: Option<&Expr<'a>>) -> Result<Val> {
        let (imports, mut has_imported) = (self.exports == Exports::Imported, false);
        let file = self.read(name, path, |data| {
            let imported = imports.then(|| trommel_table::Table::import(data)).flatten();
            has_imported = imported.is_some();
            imported.unwrap_or_else(|| trommel_table::Table::read(data))
        });
        self.has_imported |= has_imported;
        let file = file?;
        self.layout.row_ids.push(file.telling_ids().map(Into::into));
        let rows = Progression { kind: Kind::Row(self.tables.len()), first: 0, step: 1, length: file.rows() as u128 };
        self.layout.row_names.push(file.row_names().unwrap_or_default());
        if file.ends_with_totals() {
            self.caution(format!("the last row of `{}` looks like a total, and is read as one more item", name.text));
        }
        for caution in file.cautions() {
            self.caution(format!("in the file of `{}`, {caution}", name.text));
        }
        self.tables.push(LoadedTable {
            name: name.text,
            file,
            columns: FxHashMap::default(),
            spellings: FxHashMap::default(),
        });
        Ok(Val::Array(Array::Progression(rows)))
    }

    fn typed_column(&mut self, table: usize, name: &str) -> Result<TypedColumn> {
        let table_name = self.tables[table].name;
        let file = self.tables[table].file.clone();
        let mut places = file.find(name).into_iter();
        let Some(place) = places.next() else {
            let complaint = self.complaint(format!("`{table_name}` has no column `{name}`"));
            return Err(complaint.suggest(name, file.names().iter().map(String::as_str)));
        };
        if places.next().is_some() {
            return Err(self.complaint(format!("`{table_name}` has more than one column named `{name}`")));
        }
        if let Some(typed) = self.tables[table].columns.get(&place) {
            return Ok(typed.clone());
        }
        let what = format!("the column `{name}` of `{table_name}`");
        let column = file.column(place).map_err(|cause| self.complaint(format!("cannot read {what}: {cause}")))?;
        let typed = match column {
            Column::Numbers { numbers, blanks, remarks } => {
                self.remark_on(&what, 1, if file.is_keyed(place) { &[] } else { &blanks }, &remarks);
                self.check_epoch(&what, file.epoch(place));
                // Nothing shows that a column without any cell is not text.
                let has_spellings = file.shows_as_text(place) || blanks.len() == file.rows();
                let is_hexadecimal = !has_spellings && file.is_hexadecimal(place);
                let spellings = (has_spellings || is_hexadecimal).then(|| self.spell_column(table, place));
                TypedColumn { cells: Stored { spellings, ..unsigned(stored(numbers)) }, first_word: None }
            }
            Column::Bools(truths) => TypedColumn {
                cells: Stored::new(Kind::Bool, truths.into_iter().map(Value::bool).collect()),
                first_word: None,
            },
            Column::Text { first_word, is_stray } => {
                if is_stray {
                    let row = first_word + 1;
                    let cell = file.cell(place, first_word);
                    self.caution(format!(
                        "{what} is mostly numbers, but is read as text because its row {row} holds {cell:?}"
                    ));
                }
                let spellings = self.spell_column(table, place);
                let cells = Stored { kind: Kind::Text, values: spellings.texts.clone(), spellings: Some(spellings) };
                TypedColumn { cells, first_word: Some(first_word).filter(|&row| row < file.rows()) }
            }
        };
        self.tables[table].columns.insert(place, typed.clone());
        Ok(typed)
    }

    /// Adds the texts of a column's cells to the model's.
    fn spell_column(&mut self, table: usize, place: usize) -> Spellings {
        let file = self.tables[table].file.clone();
        let numbers: Vec<_> = file.cells(place).map(|cell| self.text_number(cell)).collect();
        self.cell_texts.extend(numbers.iter().map(|number| number.as_int() as usize));
        let column = ColumnId { table: table as u32, place: place as u32 };
        Spellings { texts: Table::new(Type::U32, numbers), column: Some(column) }
    }

    /// `rows.name`, for one row or an array of them.
    pub(super) fn column(&mut self, rows: &Val, name: Name<'_>) -> Result<Val> {
        let Some(Kind::Row(table)) = rows.kind() else {
            // A list that has lost all its items no longer knows that they were rows.
            if matches!(rows, Val::Array(array) if array.length() == 0) {
                return Ok(rows.clone());
            }
            return Err(self.complaint(format!("only rows have columns, and this is {rows}")));
        };
        self.at = name.span;
        let TypedColumn { cells, .. } = self.typed_column(table, name.text)?;
        // Rows that are a progression are the whole table.
        if let Val::Array(Array::Progression(_)) = rows {
            return Ok(Val::Array(Array::Stored(cells)));
        }
        if let Val::Array(Array::Stored(rows)) = rows {
            return Ok(Val::Array(Array::Stored(cells.at(rows.values.values()))));
        }
        self.map(rows, |this, row| Ok(Scalar { fault: row.fault, ..this.stored_item(&cells, row.node) }))
    }

    /// The columns that are bare names here.
    pub(super) fn columns_in_scope(&self) -> &[String] {
        if let Some(Scalar { kind: Kind::Row(table), .. }) = self.frame.row {
            self.tables[table].file.names()
        } else {
            &[]
        }
    }

    /// The cell that a bare name stands for, inside a `where`. A declared name goes before a column that is spelt
    /// otherwise.
    pub(super) fn cell_in_scope(&mut self, name: &str) -> Result<Option<Val>> {
        let Some(row @ Scalar { kind: Kind::Row(table), .. }) = self.frame.row else { return Ok(None) };
        let Some(&place) = self.tables[table].file.find(name).first() else { return Ok(None) };
        let own = &self.columns_in_scope()[place];
        if own != name && (self.frame.local(name).is_some() || self.global(name).is_some()) {
            self.warn(self.complaint(format!("`{name}` here is the declared name, and not the column `{own}`")));
            return Ok(None);
        }
        self.column(&Val::Scalar(row), Name { text: name, span: self.at }).map(Some)
    }

    /// `rows where condition`
    pub(super) fn filter(&mut self, rows: &Expr<'a>, condition: &Expr<'a>) -> Result<Val> {
        let array = self.evaluate_array(rows)?;
        let rows = self.stored(&array).filter(|rows| matches!(rows.kind(), Kind::Row(_)));
        let rows = rows.ok_or_else(|| {
            self.complaint("`where` filters the rows of a table").help("use `[x for x in ... if ...]`")
        })?;
        // The row is an input of its own, with a number that no slot, no variable and no other `where` has.
        let number = FIRST_VARIABLE_INPUT as usize + MOST_VARIABLES + self.graph.size();
        let place = self.graph.input(number as u32, Type::U32, Bounds::int(0, rows.length().max(2) as i128 - 1));
        let row = self.item_at(&rows, place);
        let outer_row = self.frame.row.replace(row);
        let outer_flow = std::mem::replace(&mut self.flow, Flow::start(&mut self.graph));
        let span = condition.span;
        let condition = self.evaluate_condition(condition)?;
        let outputs = [self.graph.and_not(condition.node, condition.fault), row.node, self.flow.stuck];
        self.frame.row = outer_row;
        self.flow = outer_flow;
        if self.varies(&outputs, Some(place)) {
            let complaint = self.complaint("a `where` cannot depend on a pick or a variable");
            return Err(complaint.help("state it with `require`"));
        }
        // The condition is compiled once, and interpreted for each row.
        let mut interpreter = Interpreter::new(&self.graph, &outputs);
        let mut kept = Vec::new();
        let mut inputs = vec![Value::int(LOOP_BUDGET.into()); number + 1];
        for at in 0..rows.length() {
            inputs[number] = Value::int(at as i128);
            interpreter.run(&inputs);
            let [holds, row, stuck] = [0, 1, 2].map(|place| interpreter.output(place));
            if stuck.as_bool() {
                return Err(
                    self.complaint(format!("a loop in this condition ran past the budget of {LOOP_BUDGET} turns"))
                );
            }
            if holds.as_bool() {
                kept.push(row);
            }
        }
        if kept.is_empty() {
            self.at = span;
            self.warn(self.complaint("no row meets this condition"));
        }
        Ok(Val::Array(Array::Stored(Stored::new(rows.kind(), kept))))
    }
}
