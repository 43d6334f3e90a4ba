//! Models, and what they are made from.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use trommel::table::{self, CellType, Column, Contents, Number, Numbers};
use trommel::{ItemType, Overrides};

use crate::errors::{exception, of_model};
use crate::settings::choose;

#[pyclass(frozen, module = "trommel._native")]
pub struct Script(trommel::Script);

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

    fn inputs(&self) -> PyResult<Vec<(&str, &'static str)>> {
        Ok(self.0.inputs().map_err(of_model)?.iter().map(|input| (input.name, input.kind.keyword())).collect())
    }
}

#[pyclass(frozen, from_py_object, module = "trommel._native")]
#[derive(Clone)]
pub struct Data(table::Data);

#[pymethods]
impl Data {
    #[staticmethod]
    fn of_file(name: String, part: Option<String>, bytes: &[u8]) -> Data {
        Data(Contents { name, part, bytes: bytes.to_vec() }.into())
    }

    /// Each column has its cells end to end, and the offsets of their edges.
    #[staticmethod]
    fn of_columns(
        py: Python<'_>,
        name: &str,
        columns: Vec<(String, String, PyBackedBytes, PyBuffer<i64>)>,
    ) -> PyResult<Data> {
        let types = [("number", CellType::Number), ("text", CellType::Text), ("bool", CellType::Bool)];
        let mut laid_out = Vec::new();
        for (heading, ty, bytes, edges) in &columns {
            laid_out.push((
                heading.as_str(),
                choose("a type", ty, types)?,
                str::from_utf8(bytes).map_err(|cause| exception(cause.to_string(), true))?,
                edges.to_vec(py)?,
            ));
        }
        let columns = laid_out.iter().map(|(heading, ty, text, edges)| {
            (*heading, *ty, edges.windows(2).map(|edges| &text[edges[0] as usize..edges[1] as usize]))
        });
        let refuse = |cause| exception(format!("error: cannot read what is given for `{name}`: {cause}"), true);
        py.detach(|| table::Data::from_columns(columns)).map(Data).map_err(refuse)
    }
}

#[derive(IntoPyObject)]
enum Cells<'a> {
    Ints(Vec<Option<i64>>),
    Reals(Vec<Option<f64>>),
    Texts(Vec<&'a str>),
}

fn with_blanks<T>(values: impl IntoIterator<Item = T>, blanks: &[usize]) -> Vec<Option<T>> {
    let mut values: Vec<_> = values.into_iter().map(Some).collect();
    blanks.iter().for_each(|&blank| values[blank] = None);
    values
}

fn cells(table: &table::Table, place: usize) -> Cells<'_> {
    match table.column(place) {
        Ok(Column::Numbers { numbers: Numbers::Ints(ints), blanks, .. }) => Cells::Ints(with_blanks(ints, &blanks)),
        Ok(Column::Numbers { numbers: Numbers::Reals(reals), blanks, .. }) => Cells::Reals(with_blanks(reals, &blanks)),
        // Whole numbers past 64 bits stay text, as a float would lose their digits.
        Ok(Column::Numbers { numbers: Numbers::Decimals { digits, scale: scale @ 1.. }, blanks, .. }) => Cells::Reals(
            with_blanks(digits.into_iter().map(|digits| Number::Exact { digits, scale }.to_f64()), &blanks),
        ),
        _ => Cells::Texts(table.cells(place).collect()),
    }
}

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
        let overrides = params.iter().fold(Overrides::default(), |all, (name, value)| all.set(name, value));
        let overrides = paths.iter().fold(overrides, |all, (name, path)| all.table(name, path));
        let overrides = data.into_iter().fold(overrides, |all, (name, data)| all.data(&name, data.0));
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

    fn warnings(&self) -> Vec<String> {
        self.0.warnings().iter().map(ToString::to_string).collect()
    }

    /// Each item of each field: its name, its place, its type, and the table of a row.
    fn items(&self) -> Vec<(String, usize, &'static str, &str)> {
        let types = self.0.item_types();
        let item = |(name, place): (String, usize)| match types[place] {
            ItemType::Bool => (name, place, "bool", ""),
            ItemType::Int => (name, place, "int", ""),
            ItemType::U64 => (name, place, "u64", ""),
            ItemType::Real => (name, place, "real", ""),
            ItemType::Text => (name, place, "text", ""),
            ItemType::Row(table) => (name, place, "row", self.0.tables()[table].0.as_str()),
        };
        self.0.fields().flat_map(|field| field.item_names().zip(field.places())).map(item).collect()
    }

    fn texts(&self) -> &[String] {
        self.0.texts()
    }

    fn table(&self, py: Python<'_>, name: &str) -> Vec<(&String, Cells<'_>)> {
        let tables = self.0.tables().iter().filter(|table| table.0 == name).map(|table| &table.1);
        let columns =
            tables.flat_map(|table| (0..).zip(table.names()).map(|(place, name)| (name, cells(table, place))));
        py.detach(|| columns.collect())
    }

    /// The files that were read, by their names in the model.
    fn files(&self) -> Vec<(&str, &str, Option<&str>, &[u8])> {
        let files = self.0.data().iter().filter_map(|(name, data)| Some((name, data.contents()?)));
        files.map(|(name, file)| (name.as_str(), file.name.as_str(), file.part.as_deref(), &file.bytes[..])).collect()
    }
}
