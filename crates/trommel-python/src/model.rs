//! Models, and what they are made from.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use trommel::table::{self, CellType, Column, Contents, Number, Numbers};
use trommel::{ItemType, Overrides, Writing};

use crate::errors::{exception, of_model, of_search};
use crate::settings::{Settings, choose};

#[pyclass(frozen, module = "trommel._native")]
pub struct Script(pub trommel::Script);

#[pymethods]
impl Script {
    #[new]
    fn new(text: String, name: String, folder: PathBuf) -> Script {
        Script(trommel::Script { name, text, folder })
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<Script> {
        py.detach(|| trommel::Script::from_file(path)).map(Script).map_err(of_model)
    }

    fn __getnewargs__(&self) -> (&str, &str, &PathBuf) {
        (&self.0.text, &self.0.name, &self.0.folder)
    }

    /// The name and the keyword of each input, also of the files that it uses, which may be among some data.
    fn inputs(&self, data: Vec<(String, Data)>) -> PyResult<Vec<(String, &'static str)>> {
        let joined = self.0.join(&overrides(Vec::new(), data)).map_err(of_model)?;
        Ok(joined.inputs().map_err(of_model)?.iter().map(|it| (it.name.to_owned(), it.kind.keyword())).collect())
    }
}

#[pyclass(frozen, from_py_object, module = "trommel._native")]
#[derive(Clone)]
pub struct Data(pub table::Data);

#[pymethods]
impl Data {
    #[classattr]
    const MOST_CELLS: usize = table::MOST_CELLS;

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<Data> {
        let refuse = |cause| exception(format!("error: cannot read {}: {cause}", path.display()), true);
        py.detach(|| table::Data::read(&path)).map(Data).map_err(refuse)
    }

    #[staticmethod]
    fn of_file(name: String, part: Option<String>, bytes: &[u8]) -> Data {
        Data(Contents { name, part, bytes: bytes.to_vec() }.into())
    }

    /// Each column has its cells end to end, and the offsets of their edges. Those that a model cannot use are listed
    /// by their places, with the reason.
    #[staticmethod]
    fn of_columns(
        py: Python<'_>,
        name: &str,
        columns: Vec<(String, String, PyBackedBytes, PyBuffer<i64>)>,
        unreadable: Vec<(usize, String)>,
    ) -> PyResult<Data> {
        let types = [("number", CellType::Number), ("text", CellType::Text), ("bool", CellType::Bool)];
        let mut laid_out = Vec::new();
        for (heading, ty, bytes, edges) in &columns {
            let ty = choose("a type", ty, types)?;
            let text = str::from_utf8(bytes).map_err(|cause| exception(cause.to_string(), true))?;
            laid_out.push((heading.as_str(), ty, text, edges.to_vec(py)?));
        }
        let columns = laid_out.iter().map(|(heading, ty, text, edges)| {
            (*heading, *ty, edges.windows(2).map(|edges| &text[edges[0] as usize..edges[1] as usize]))
        });
        let refuse = |cause| exception(format!("error: cannot read what is given for `{name}`: {cause}"), true);
        let mut data = py.detach(|| table::Data::from_columns(columns)).map_err(refuse)?;
        for (place, reason) in unreadable {
            data = data.with_unreadable_column(place, &reason);
        }
        Ok(Data(data))
    }
}

#[derive(IntoPyObject)]
enum Cells<'a> {
    Ints(Vec<Option<i64>>),
    Reals(Vec<Option<f64>>),
    Texts(Vec<&'a str>),
}

/// A column for results to take cells from. If most are blank, it lists the other rows, and holds their cells
/// and then a blank.
#[derive(IntoPyObject)]
struct ColumnCells<'a>(&'a str, Option<Vec<usize>>, Cells<'a>);

fn column_cells(table: &table::Table, place: usize) -> ColumnCells<'_> {
    let filled: Vec<_> = table.filled_rows(place).collect();
    let is_sparse = 2 * filled.len() < table.rows();
    // The row of each cell to give, or none for a blank.
    let rows: Vec<_> = if is_sparse {
        filled.iter().copied().map(Some).chain([None]).collect()
    } else {
        (0..table.rows()).map(|row| (!table.cell(place, row).is_empty()).then_some(row)).collect()
    };
    let numbers = match table.column(place) {
        Ok(Column::Numbers { numbers, .. }) if !table.shows_as_text(place) => Some(numbers),
        Ok(Column::Numbers { .. } | Column::Bools(_) | Column::Text { .. }) | Err(_) => None,
    };
    let rows = rows.into_iter();
    let cells = match numbers {
        Some(Numbers::Ints(ints)) => Cells::Ints(rows.map(|row| Some(ints[row?])).collect()),
        Some(Numbers::Reals(reals)) => Cells::Reals(rows.map(|row| Some(reals[row?])).collect()),
        Some(Numbers::Decimals { digits, scale: scale @ 1.. }) => {
            Cells::Reals(rows.map(|row| Some(Number::Exact { digits: digits[row?], scale }.to_f64())).collect())
        }
        // Whole numbers past 64 bits stay text, as a float would lose their digits.
        Some(Numbers::Decimals { scale: 0, .. }) | None => {
            Cells::Texts(rows.map(|row| row.map_or("", |row| table.cell(place, row))).collect())
        }
    };
    ColumnCells(&table.names()[place], is_sparse.then_some(filled), cells)
}

pub fn overrides(params: Vec<(String, String)>, data: Vec<(String, Data)>) -> Overrides {
    let overrides = params.into_iter().fold(Overrides::default(), |all, (name, value)| all.set(&name, value));
    data.into_iter().fold(overrides, |all, (name, data)| all.data(&name, data.0))
}

/// As `trommel._layout.Field`.
#[derive(IntoPyObject)]
struct Field<'a>(String, Vec<usize>, &'static str, &'a str, bool, bool, &'static str);

#[pyclass(frozen, module = "trommel._native")]
pub struct Model(pub Arc<trommel::Model>);

#[pymethods]
impl Model {
    #[new]
    fn new(
        py: Python<'_>,
        script: &Script,
        params: Vec<(String, String)>,
        paths: Vec<(String, PathBuf)>,
        data: Vec<(String, Data)>,
    ) -> PyResult<Model> {
        let overrides = paths.into_iter().fold(overrides(params, data), |all, (name, path)| all.table(&name, path));
        py.detach(|| script.0.compile(&overrides)).map(|model| Model(Arc::new(model))).map_err(of_model)
    }

    #[getter]
    fn size(&self) -> u128 {
        self.0.problem().space.size()
    }

    #[getter]
    fn iterates(&self) -> bool {
        self.0.iterates()
    }

    #[getter]
    fn has_objective(&self) -> bool {
        self.0.score().is_some()
    }

    #[getter]
    fn is_distinct(&self) -> bool {
        self.0.problem().distinct.is_some()
    }

    /// Its text, and the params that were replaced.
    fn recipe(&self) -> (Script, Vec<(String, String)>) {
        (Script(self.0.recipe().script.clone()), self.0.recipe().params.clone())
    }

    /// Fails if the settings ask what makes no sense for it.
    fn check(&self, settings: Settings) -> PyResult<()> {
        trommel::check(&self.0, &settings.convert()?).map_err(of_search)
    }

    fn plot(&self, points: Vec<[f64; 2]>) -> PyResult<String> {
        trommel::plot::front(&self.0, &points).map_err(of_search)
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings().iter().map(ToString::to_string).collect()
    }

    fn outline(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        py.detach(|| trommel::outline(&self.0, &trommel::Settings::default())).map_err(of_search)
    }

    fn fields(&self) -> Vec<Field<'_>> {
        let types = self.0.item_types();
        let field = |field: &trommel::Field| {
            let (kind, table) = match field.of(&types).first().unwrap_or(&ItemType::Int) {
                ItemType::Bool => ("bool", ""),
                ItemType::Int => ("int", ""),
                ItemType::U64 => ("u64", ""),
                ItemType::Real => ("real", ""),
                ItemType::Text => ("text", ""),
                &ItemType::Row(table) => ("row", self.0.tables()[table].0.as_str()),
            };
            let writing = match field.writing() {
                Some(Writing::Hex) => "hex",
                Some(Writing::Chars) => "chars",
                _ => "",
            };
            let (name, places) = (field.name().to_owned(), field.places().collect());
            Field(name, places, kind, table, field.is_array(), field.is_subset(), writing)
        };
        self.0.fields().map(field).collect()
    }

    fn texts(&self) -> &[String] {
        self.0.texts()
    }

    fn rows(&self, name: &str) -> usize {
        self.0.tables().iter().find(|(own, _)| own == name).map_or(0, |(_, table)| table.rows())
    }

    fn table(&self, py: Python<'_>, name: &str) -> Vec<ColumnCells<'_>> {
        let Some((_, table)) = self.0.tables().iter().find(|(own, _)| own == name) else { return Vec::new() };
        py.detach(|| (0..table.names().len()).map(|place| column_cells(table, place)).collect())
    }

    /// The files that were read, by their names in the model.
    fn files(&self) -> Vec<(&str, &str, Option<&str>, &[u8])> {
        let files = self.0.data().iter().filter_map(|(name, data)| Some((name, data.contents()?)));
        files.map(|(name, file)| (name.as_str(), file.name.as_str(), file.part.as_deref(), &file.bytes[..])).collect()
    }
}
