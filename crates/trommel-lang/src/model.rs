//! A compiled model, and the ways to make one.

use std::path::{Path, PathBuf};

use trommel_ir::{Compiler, Interpreter, Op, Type, Value};
use trommel_space::{FIRST_VARIABLE_INPUT, LOOP_BUDGET, Problem, load_inputs};
use trommel_table::{Data, Table};

use crate::compile::Kind;
use crate::report::Layout;
use crate::script::locate;
use crate::{Datum, Diagnostic, Field, ItemType, Overrides, Plain, Recipe, Reporter, Script};

/// A model with its tables read and its params fixed.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) problem: Problem,
    pub(crate) layout: Layout,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) recipe: Recipe,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) data: Vec<(String, Data)>,
    pub(crate) tables: Vec<(String, Table)>,
    pub(crate) member: Option<String>,
}

impl Model {
    /// Compiles a model file. Its paths are relative to it. [An example's name](Script::from_file) serves too.
    pub fn from_file(path: impl AsRef<Path>, overrides: &Overrides) -> Result<Model, Diagnostic> {
        let path = locate(path.as_ref());
        Ok(Script::from_file(&path)?.compile(overrides)?.read_from(Some(&path)))
    }

    /// Takes note of the file that its text comes from, if there is one.
    pub(crate) fn read_from(mut self, path: Option<&Path>) -> Model {
        self.recipe.file = path.map(Path::to_owned);
        self.files.extend(self.recipe.file.clone());
        self
    }

    /// The name of its member, if it is one of some [`Members`](crate::Members).
    pub fn member(&self) -> Option<&str> {
        self.member.as_deref()
    }

    /// Compiles a model's text. Its paths are relative to the working directory.
    pub fn from_text(text: &str, overrides: &Overrides) -> Result<Model, Diagnostic> {
        Script::from_text(text).compile(overrides)
    }

    /// The space and the rules.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// Whether the model has a `state`, and so is one to iterate and not to search.
    pub fn iterates(&self) -> bool {
        self.problem.dynamics.is_some()
    }

    /// The columns and the rows of a model that can be drawn: one with two picks of one item each, rows first.
    pub fn grid(&self) -> Option<[u128; 2]> {
        let [(rows, first), (columns, second)] = self.problem.space.picks() else { return None };
        let is_drawable = first.len() == 1 && second.len() == 1 && self.problem.space.size() > 0;
        is_drawable.then(|| [columns.size(), rows.size()])
    }

    /// The variables of a candidate after so many steps, as reals, whether or not it is done by then.
    pub fn state_after(&self, number: u128, steps: usize) -> Vec<f64> {
        let Problem { graph, space, dynamics, .. } = &self.problem;
        let variables = dynamics.as_ref().map_or(&[][..], |dynamics| &dynamics.variables);
        let (starts, nexts): (Vec<_>, Vec<_>) = variables.iter().map(|it| (it.start, it.next)).unzip();
        let mut inputs = Vec::new();
        let first = FIRST_VARIABLE_INPUT as usize;
        load_inputs(&mut inputs, LOOP_BUDGET, &space.positions(number));
        inputs.resize(first + variables.len(), Value::default());
        for (outputs, times) in [(starts, 1), (nexts, steps)] {
            let mut interpreter = Interpreter::new(graph, &outputs);
            for _ in 0..times {
                interpreter.run(&inputs);
                for (place, input) in inputs[first..].iter_mut().enumerate() {
                    *input = interpreter.output(place);
                }
            }
        }
        inputs[first..].iter().zip(variables).map(|(value, it)| value.to_f64(graph.ty(it.now))).collect()
    }

    /// What is legal but may not be meant.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Its text, and what replaced its params and files.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The files that the model was made from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// What each table, matrix and key set was read from, by its name, and each used file, by `use ` and its path.
    /// Given to [`Overrides::data`], these let a copy do without files.
    pub fn data(&self) -> &[(String, Data)] {
        &self.data
    }

    /// The tables with their names, in order.
    pub fn tables(&self) -> &[(String, Table)] {
        &self.tables
    }

    /// What the default of a param comes to, if that is a text or a bool.
    #[doc(hidden)]
    pub fn default_of(&self, param: &str) -> Option<&Plain> {
        self.layout.defaults.iter().find(|(name, _)| name == param).map(|(_, default)| default)
    }

    /// Every text that a field can hold.
    pub fn texts(&self) -> &[String] {
        &self.layout.texts
    }

    /// The scores, the picks and the shown values, in the order of output.
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.scores().iter().chain(self.picks()).chain(self.shows())
    }

    /// The type at each of the fields' [places](Field::places).
    pub fn item_types(&self) -> Vec<ItemType> {
        self.layout.items.iter().map(|item| ItemType::of(item.kind)).collect()
    }

    /// The score of the first objective, if there is one.
    pub fn score(&self) -> Option<&Field> {
        self.scores().first()
    }

    /// The score of each objective. They are called `score`, `score_2` and so on.
    pub fn scores(&self) -> &[Field] {
        &self.layout.scores
    }

    /// What each objective says after its keyword.
    pub fn objective_texts(&self) -> &[String] {
        &self.layout.objective_texts
    }

    /// What a 1 of the problem's first objective comes to in a report.
    #[doc(hidden)]
    pub fn score_unit(&self) -> f64 {
        if let Some(Kind::Decimal(scale)) = self.layout.score_kind { 10_f64.powi(scale as i32).recip() } else { 1.0 }
    }

    /// A value of the problem's objective, as a report would have it.
    #[doc(hidden)]
    pub fn score_datum(&self, score: Value) -> Option<Datum<'static>> {
        Some(match (self.layout.score_kind?, ItemType::of(self.layout.items[self.score()?.places.start].kind)) {
            (Kind::Decimal(scale), _) => Datum::Real(
                Op::Unscale.eval(Type::I128, Type::F64, [score, Value::int(scale.into()), score]).as_float(),
            ),
            (_, ItemType::Real) => Datum::Real(score.as_float()),
            (_, ItemType::U64) => Datum::U64(score.as_int().try_into().ok()?),
            _ => Datum::Int(score.as_int().try_into().ok()?),
        })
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
        !field.is_array() && field.writing.is_none() && field.of(&self.layout.items)[0].kind.is_number()
    }

    /// Prepares to compute the fields of candidates.
    pub fn reporter(&self) -> Reporter<'_> {
        self.reporter_with(None)
    }

    /// The same, with native code once that pays.
    #[doc(hidden)]
    pub fn reporter_with(&self, compiler: Option<Compiler>) -> Reporter<'_> {
        Reporter::new(&self.problem, &self.layout, (self.fields(), &self.layout.items), &self.layout.stuck, compiler)
    }

    /// Each `let`, `state` and `require`, in order, without matrices and long arrays.
    pub fn steps(&self) -> &[Field] {
        &self.layout.steps
    }

    /// Prepares to compute the steps of candidates.
    pub fn explainer(&self) -> Reporter<'_> {
        Reporter::new(&self.problem, &self.layout, (self.steps().iter(), &self.layout.step_items), &[], None)
    }

    /// The model's IR, as text.
    pub fn listing(&self) -> String {
        let mut roots: Vec<_> = self.problem.requirements.iter().map(|it| (it.description.clone(), it.holds)).collect();
        for objective in self.problem.objectives() {
            let keyword = if objective.maximize { "maximize" } else { "minimize" };
            roots.push((keyword.to_owned(), objective.score));
        }
        if let Some(dynamics) = &self.problem.dynamics {
            for (input, variable) in (FIRST_VARIABLE_INPUT..).zip(&dynamics.variables) {
                roots.push((format!("start {input}"), variable.start));
                roots.push((format!("next {input}"), variable.next));
            }
            roots.push(("until".to_owned(), dynamics.is_done));
        }
        for field in self.shows() {
            for item in field.of(&self.layout.items) {
                roots.push((format!("show {}", field.name()), item.node));
            }
        }
        trommel_ir::listing(&self.problem.graph, &roots)
    }
}
