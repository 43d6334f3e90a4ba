//! The syntax tree to IR, by running the model on symbolic values.
//!
//! This is symbolic execution with if-conversion: both sides of a branch are built and joined by a select. Only a loop
//! that cannot be unrolled stays a loop.

mod advice;
mod arithmetic;
mod arrays;
mod bits;
mod builtins;
mod checks;
mod clauses;
mod conversions;
mod declarations;
mod explaining;
mod expressions;
mod forecast;
mod formulas;
mod functions;
mod indexings;
mod iteration;
mod keys;
mod logic;
mod loops;
mod math;
mod matrices;
mod memory;
mod params;
mod picks;
mod ranges;
mod sequences;
mod spellings;
mod subsets;
mod tables;
mod texts;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use trommel_ir::{Graph, Node, NodeId, Table, Type};
use trommel_space::{BUDGET_INPUT, Holding, Objective, Problem, Requirement, Space};

use crate::diagnostic::{Complaint, Result, Source, Span};
use crate::report::Layout;
use crate::syntax::ast::{Declaration, Function};
use crate::{Diagnostic, Model, Overrides, Recipe, Script, limits};
#[cfg(test)]
pub(crate) use builtins::builtin_names;
#[cfg(test)]
pub(crate) use conversions::type_names;
use functions::Frame;
use tables::Exports;
use values::Val;
pub(crate) use values::{Kind, Scalar};

/// The work at which the rest of a model is first forecast. Up to a hundredth of the limit, building takes no time to
/// speak of, and each declaration that is compiled tells the forecast more.
const FIRST_LOOK_AHEAD: u128 = limits::UNROLLING / 100;

/// What a name at the top of a model stands for.
#[derive(Clone)]
enum Meaning<'a> {
    /// A value, and how the statement that computed it ended.
    Value(Val, Flow),
    Function(&'a Function<'a>),
    /// The state with this number.
    State(usize),
}

#[derive(Clone)]
struct Global<'a> {
    meaning: Meaning<'a>,
    span: Span,
}

/// How the statement being compiled is getting on, for one candidate.
#[derive(Clone, Copy)]
struct Flow {
    /// Whether the code being compiled is reached.
    path: NodeId,
    /// The loop turns taken so far.
    turns: NodeId,
    /// As [`Problem::stuck`].
    stuck: NodeId,
    /// As [`Requirement::bad_index`], for the statement's own indices.
    bad_index: NodeId,
    /// The same for the earlier statements that it uses. Loops do not carry this, so that it cannot make them vary.
    inherited_bad_index: NodeId,
}

impl Flow {
    fn start(graph: &mut Graph) -> Flow {
        let path = graph.bool(true);
        let zero = graph.word(0);
        Flow { path, turns: zero, stuck: zero, bad_index: zero, inherited_bad_index: zero }
    }
}

struct Compiler<'a> {
    source: Source<'a>,
    folder: &'a Path,
    overrides: &'a Overrides,
    graph: Graph,
    /// The constant false.
    never: NodeId,
    space: Space,
    requirements: Vec<Requirement>,
    objectives: Vec<(Objective, Span)>,
    holdings: Vec<Holding>,
    distinct: Option<(NodeId, Span)>,
    /// As [`Problem::stuck`], for the requirements and the objective so far.
    stuck: NodeId,
    layout: Layout,
    files: Vec<PathBuf>,
    data: Vec<(String, trommel_table::Data)>,
    keys_read: usize,
    text_numbers: FxHashMap<String, u32>,
    /// The numbers of the texts that some cell holds.
    cell_texts: FxHashSet<usize>,
    /// For each text so far, its rank as a date or a time.
    moment_ranks: Arc<Table>,
    /// The columns that have been compared with a text, each with its number.
    typos_checked: FxHashSet<(spellings::ColumnId, usize)>,
    tables: Vec<tables::LoadedTable<'a>>,
    exports: Exports,
    has_imported: bool,
    globals: FxHashMap<&'a str, Global<'a>>,
    frame: Frame<'a>,
    flow: Flow,
    loops: loops::Loops,
    indexings: indexings::Indexings,
    iteration: iteration::Iteration<'a>,
    /// The place that a complaint about an operation points at.
    at: Span,
    /// What counts against [`limits::UNROLLING`] so far.
    work: u128,
    warnings: Vec<Diagnostic>,
    /// The places that have had a warning.
    warned: FxHashSet<Span>,
}

/// Compiles the declarations of a model.
pub(crate) fn compile<'a>(
    source: Source<'a>,
    declarations: &'a [Declaration<'a>],
    script: &'a Script,
    overrides: &'a Overrides,
) -> Result<Model> {
    let mut compiler = Compiler::new(source, &script.folder, overrides, Exports::Imported);
    if let Err(complaint) = compiler.declare_all(declarations) {
        if !compiler.has_imported {
            return Err(complaint);
        }
        // The model may be written for the export's own fields.
        compiler = Compiler::new(source, &script.folder, overrides, Exports::Plain);
        compiler.declare_all(declarations).map_err(|_| complaint)?;
    }
    compiler.finish(Recipe::new(script, overrides))
}

impl<'a> Compiler<'a> {
    fn declare_all(&mut self, declarations: &'a [Declaration<'a>]) -> Result<()> {
        let mut next_look_ahead = FIRST_LOOK_AHEAD;
        for (place, declaration) in declarations.iter().enumerate() {
            let least_work = self.forecast(&declarations[place..=place])?;
            // Looking to the end only when the work has doubled keeps many declarations from taking quadratic time.
            if least_work >= next_look_ahead {
                self.forecast(&declarations[place..])?;
                next_look_ahead = 2 * least_work;
            }
            self.declare(declaration)?;
            debug_assert!(least_work <= self.work, "a forecast is a lower bound");
        }
        Ok(())
    }

    fn new(source: Source<'a>, folder: &'a Path, overrides: &'a Overrides, exports: Exports) -> Self {
        let mut graph = Graph::default();
        let never = graph.bool(false);
        let flow = Flow::start(&mut graph);
        Compiler {
            source,
            folder,
            overrides,
            graph,
            never,
            space: Space::default(),
            requirements: Vec::new(),
            objectives: Vec::new(),
            holdings: Vec::new(),
            distinct: None,
            stuck: flow.stuck,
            layout: Layout::default(),
            files: Vec::new(),
            data: Vec::new(),
            keys_read: 0,
            text_numbers: FxHashMap::default(),
            cell_texts: FxHashSet::default(),
            moment_ranks: Table::new(Type::I64, Vec::new()),
            typos_checked: FxHashSet::default(),
            tables: Vec::new(),
            exports,
            has_imported: false,
            globals: FxHashMap::default(),
            frame: Frame::new(never),
            flow,
            loops: loops::Loops::default(),
            indexings: indexings::Indexings::default(),
            iteration: iteration::Iteration::default(),
            at: Span::default(),
            work: 0,
            warnings: Vec::new(),
            warned: FxHashSet::default(),
        }
    }

    fn finish(mut self, recipe: Recipe) -> Result<Model> {
        if self.layout.picks.is_empty() {
            let complaint = Complaint::general(format!("{} picks nothing", self.source.name));
            return Err(complaint.help("add a line such as `pick x from 0..10`"));
        }
        let dynamics = self.dynamics()?;
        let problem = Problem {
            space: self.space,
            graph: self.graph,
            requirements: self.requirements,
            objective: self.objectives.first().map(|&(objective, _)| objective),
            later: self.objectives.iter().skip(1).map(|&(objective, _)| objective).collect(),
            distinct: self.distinct.map(|(key, _)| key),
            stuck: self.stuck,
            overruns: self.loops.overruns,
            indexings: self.indexings.all,
            dynamics,
            holdings: self.holdings,
            tables: self.tables.iter().map(|table| table.name.to_owned()).collect(),
        };
        Ok(Model {
            problem,
            layout: self.layout,
            warnings: self.warnings,
            recipe,
            member: None,
            files: self.files,
            data: self.data,
            tables: self.tables.into_iter().map(|table| (table.name.to_owned(), table.file)).collect(),
        })
    }

    fn complaint(&self, message: impl Into<String>) -> Complaint {
        Complaint::at(self.at, message)
    }

    /// Warns, once for each place.
    fn warn(&mut self, complaint: Complaint) {
        if self.warned.insert(self.at) {
            self.warnings.push(self.source.warning(complaint));
        }
    }

    /// Counts work against the limit on unrolling.
    fn spend(&mut self, work: u128) -> Result<()> {
        self.work += work;
        if self.work.max(self.graph.size() as u128) > limits::UNROLLING { Err(self.too_much_work()) } else { Ok(()) }
    }

    fn too_much_work(&self) -> Complaint {
        let message = format!("the model unrolls to more than the limit of {} operations", limits::UNROLLING);
        self.complaint(message).help("arrays and calls are unrolled; a `for` or `while` loop in a function is not")
    }

    /// Whether `roots` depend on an input other than the loop budget and `allowed`.
    fn varies(&self, roots: &[NodeId], allowed: Option<NodeId>) -> bool {
        let varying = |id: NodeId| matches!(self.graph[id], Node::Input(number) if number != BUDGET_INPUT);
        self.graph.needed(roots).into_iter().any(|id| self.graph.is_in_loop(id) || varying(id) && Some(id) != allowed)
    }
}
