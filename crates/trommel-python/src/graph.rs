//! Shader-graph documents.

use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use serde_json::json;
use trommel::graph::{self, Document, Element, Error, Image, Json, Options};

use crate::errors::{exception, of_search};
use crate::pool::Pool;
use crate::run::exclusive;
use crate::settings::named_backend;

#[pyclass(frozen, module = "trommel._native")]
pub struct Program {
    program: Mutex<graph::Program>,
    /// What messages call the document.
    name: String,
    #[pyo3(get)]
    resources: Vec<String>,
    #[pyo3(get)]
    textures: Vec<String>,
    #[pyo3(get)]
    output: Option<String>,
    #[pyo3(get)]
    device: String,
}

fn parse(text: &str) -> Result<Json, Error> {
    serde_json::from_str(text).map_err(|cause| Error::Usage(cause.to_string()))
}

fn described(element: &Element) -> Json {
    match element {
        Element::Float => json!("float"),
        Element::Int => json!("int"),
        Element::Bool => json!("bool"),
        Element::Array(item, length) => json!([described(item), length]),
        Element::Struct(members) => members.iter().map(|(name, member)| (name, described(member))).collect(),
    }
}

impl Program {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut graph::Program) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let program = &mut *exclusive(&self.program, "graph")?;
        Pool::new(None)?
            .run(py, || work(program))
            .map_err(|error| exception(error.rendered(&self.name), error.is_bad_input()))
    }
}

#[pymethods]
impl Program {
    /// The document is in `text`, or else in the file `name`. Values are JSON.
    #[new]
    fn new(
        py: Python<'_>,
        name: PathBuf,
        text: Option<String>,
        defaults: Vec<(String, String)>,
        viewport: [u32; 2],
        backend: &str,
        baseline: bool,
    ) -> PyResult<Program> {
        let backend = named_backend(backend)?;
        let failed = |error: Error| exception(error.rendered(name.display()), error.is_bad_input());
        Pool::new(None)?.run(py, || {
            let mut document =
                text.map_or_else(|| Document::from_file(&name), |text| Document::from_text(&text)).map_err(failed)?;
            for (id, value) in &defaults {
                document.set_default(id, &parse(value).map_err(failed)?).map_err(failed)?;
            }
            let mut options = Options::new(trommel::graph_backend(&backend, baseline).map_err(of_search)?);
            options.viewport = viewport;
            Ok(Program {
                program: Mutex::new(graph::Program::new(&document, &options).map_err(failed)?),
                name: name.display().to_string(),
                resources: document.resources().map(str::to_owned).collect(),
                textures: document.inputs().iter().filter(|it| it.is_texture()).map(|it| it.id().to_owned()).collect(),
                output: document.output().map(str::to_owned),
                device: options.device(),
            })
        })
    }

    fn set_input(&self, py: Python<'_>, id: &str, value: &str) -> PyResult<()> {
        self.with(py, |program| program.set_input(id, &parse(value)?))
    }

    fn set_viewport(&self, py: Python<'_>, size: [u32; 2]) -> PyResult<()> {
        self.with(py, |program| program.set_viewport(size))
    }

    fn run_frame(&self, py: Python<'_>, frame: u32, time: f64, delta_time: f64, waits: bool) -> PyResult<()> {
        self.with(py, |program| {
            program.set_clock(frame, time, delta_time);
            program.run_frame()?;
            if waits { program.wait() } else { Ok(()) }
        })
    }

    fn result(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |program| Ok(program.result()?.to_string()))
    }

    /// The type of a buffer's elements as JSON, or none for a texture.
    fn element(&self, py: Python<'_>, id: &str) -> PyResult<Option<String>> {
        self.with(py, |program| Ok(program.element(id)?.map(|element| described(&element).to_string())))
    }

    fn write_words(&self, py: Python<'_>, id: &str, words: PyBuffer<u32>) -> PyResult<()> {
        let words = words.to_vec(py)?;
        self.with(py, |program| program.write_words(id, &words))
    }

    fn read_words<'py>(&self, py: Python<'py>, id: &str) -> PyResult<Bound<'py, PyByteArray>> {
        Ok(PyByteArray::new(py, bytemuck::cast_slice(&self.with(py, |program| program.read_words(id))?)))
    }

    fn write_image(&self, py: Python<'_>, id: &str, width: u32, height: u32, channels: PyBuffer<f32>) -> PyResult<()> {
        let texels = channels.to_vec(py)?.as_chunks().0.to_vec();
        self.with(py, |program| program.write_image(id, &Image { width, height, texels }))
    }

    fn read_image<'py>(&self, py: Python<'py>, id: &str) -> PyResult<(u32, u32, Bound<'py, PyByteArray>)> {
        let Image { width, height, texels } = self.with(py, |program| program.read_image(id))?;
        Ok((width, height, PyByteArray::new(py, bytemuck::cast_slice(&texels))))
    }
}
