//! A compiled model, and the ways to make one.

use std::path::{Path, PathBuf};

use trommel_space::{FIRST_VARIABLE_INPUT, Problem};

use crate::diagnostic::{Complaint, Source};
use crate::report::Layout;
use crate::{Diagnostic, Field, Reporter, compile, limits, syntax};

/// Replacements for what a model declares. Of two for one name, the later counts.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub(crate) params: Vec<(String, String)>,
    pub(crate) files: Vec<(String, PathBuf)>,
}

impl Overrides {
    /// Replaces a `param` by a value written as in a model. Text needs no quotes.
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.params.push((name.to_owned(), value.to_string()));
        self
    }

    /// Replaces the file of a `table` or a `matrix`, relative to the working directory.
    pub fn table(mut self, name: &str, path: impl Into<PathBuf>) -> Self {
        self.files.push((name.to_owned(), path.into()));
        self
    }
}

/// A model with its tables read and its params fixed.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) problem: Problem,
    pub(crate) layout: Layout,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) files: Vec<PathBuf>,
}

impl Model {
    /// Compiles a model file. Its paths are relative to it.
    pub fn from_file(path: impl AsRef<Path>, overrides: &Overrides) -> Result<Model, Diagnostic> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let text = trommel_table::read_text(path, limits::MODEL_BYTES).map_err(|cause| {
            Source { name: &name, text: "" }.error(Complaint::general(format!("cannot read the model {name}: {cause}")))
        })?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut model = Model::compile(Source { name: &name, text: &text }, folder, overrides)?;
        model.files.push(path.to_owned());
        Ok(model)
    }

    /// Compiles a model's text. Its paths are relative to the working directory.
    pub fn from_text(text: &str, overrides: &Overrides) -> Result<Model, Diagnostic> {
        Model::compile(Source { name: "model", text }, Path::new(""), overrides)
    }

    fn compile(source: Source<'_>, folder: &Path, overrides: &Overrides) -> Result<Model, Diagnostic> {
        let declarations = syntax::parse_model(source.text).map_err(|complaint| source.error(complaint))?;
        compile::compile(source, &declarations, folder, overrides).map_err(|complaint| source.error(complaint))
    }

    /// The space and the rules.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// Whether the model has a `state`, and so is one to iterate and not to search.
    pub fn iterates(&self) -> bool {
        self.problem.dynamics.is_some()
    }

    /// What is legal but may not be meant.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The files that the model was made from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The score, if there is an objective.
    pub fn score(&self) -> Option<&Field> {
        self.layout.score.as_ref()
    }

    /// The picks, in order.
    pub fn picks(&self) -> &[Field] {
        &self.layout.picks
    }

    /// The shown values, in order.
    pub fn shows(&self) -> &[Field] {
        &self.layout.shows
    }

    /// Whether the score, a pick or a shown value is one number or bool.
    pub fn is_number(&self, field: &Field) -> bool {
        !field.is_array() && field.of(&self.layout.items)[0].kind.is_number()
    }

    /// Prepares to compute the fields of candidates.
    pub fn reporter(&self) -> Reporter<'_> {
        Reporter::new(&self.problem, &self.layout, &self.layout.items, &self.layout.stuck)
    }

    /// Each `let`, `state` and `require`, in order, without matrices and long arrays.
    pub fn steps(&self) -> &[Field] {
        &self.layout.steps
    }

    /// Prepares to compute the steps of candidates.
    pub fn explainer(&self) -> Reporter<'_> {
        Reporter::new(&self.problem, &self.layout, &self.layout.step_items, &[])
    }

    /// The model's IR, as text.
    pub fn listing(&self) -> String {
        let requirements = self.problem.requirements.iter().map(|it| (it.description.clone(), it.holds));
        let objective =
            self.problem.objective.map(|it| (if it.maximize { "maximize" } else { "minimize" }.into(), it.score));
        let shown = self.shows().iter().flat_map(|field| {
            field.of(&self.layout.items).iter().map(|item| (format!("show {}", field.name()), item.node))
        });
        let moves = self.problem.dynamics.iter().flat_map(|dynamics| {
            let variables = (FIRST_VARIABLE_INPUT..).zip(&dynamics.variables);
            let ends = variables
                .flat_map(|(input, it)| [(format!("start {input}"), it.start), (format!("next {input}"), it.next)]);
            ends.chain([("until".to_owned(), dynamics.is_done)])
        });
        trommel_ir::listing(
            &self.problem.graph,
            &requirements.chain(objective).chain(moves).chain(shown).collect::<Vec<_>>(),
        )
    }
}
