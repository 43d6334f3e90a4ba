//! The WGSL generator: a verified kernel to a shader.
//!
//! Names come from node numbers and from the kernel's own memories, so no text of a user's reaches a shader.

mod arrays;
mod expressions;
mod frame;
mod memories;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use trommel_ir::{Builtin, Kernel, Loop, Node, NodeId, Statement, Storage, Table, Turns, Type, Verified};

use crate::{Capabilities, Error};
use expressions::Dialect;
use frame::{emitted, frame};

/// A shader, with the tables that it reads.
#[derive(Clone, Debug)]
pub struct Shader {
    source: String,
    /// The words of the last binding.
    pub(crate) tables: Vec<u32>,
    /// For each binding before that, whether the shader only reads it.
    pub(crate) read_only: Vec<bool>,
    /// Whether wgpu is to check its indices and bound its loops.
    pub(crate) is_checked: bool,
}

impl Shader {
    /// Writes the shader for a device with these capabilities.
    pub fn generate(kernel: &Verified, capabilities: Capabilities) -> Result<Shader, Error> {
        let mut writer = Writer {
            kernel,
            storage: &Storage::new(&kernel.graph, &operands(&kernel.body)),
            dialect: Dialect {
                graph: &kernel.graph,
                int64: capabilities.int64,
                float64: capabilities.float64 && capabilities.int64,
            },
            body: String::new(),
            depth: 1,
            in_scope: FxHashSet::default(),
            arrivals: Vec::new(),
            tables: Vec::new(),
            table_starts: FxHashMap::default(),
        };
        for (number, &ty) in kernel.variables.iter().enumerate() {
            writer.line(format!("var r{number}: {};", writer.dialect.type_name(ty)?));
        }
        writer.declare_buffers()?;
        writer.statements(&kernel.body)?;
        let bound = kernel.memories.iter().filter(|memory| memory.access.is_bound());
        let read_only = bound.map(|memory| !memory.access.is_written()).collect();
        Ok(Shader { source: frame(kernel, &writer.body), tables: writer.tables, read_only, is_checked: true })
    }

    /// The same shader, to be compiled without wgpu's checks of indices and loops. They cost up to a tenth of a sweep.
    ///
    /// # Safety
    /// Whatever its buffers hold, the kernel must
    ///
    /// 1. end every loop;
    /// 2. keep each value within the bounds that it has declared for it, as those can excuse an index from its check;
    /// 3. stay within each memory that is not read-only, atomic or a workgroup's cells. The generator clamps those.
    #[expect(unsafe_code, reason = "a driver may do anything with a shader that breaks these rules")]
    pub unsafe fn without_checks(self) -> Shader {
        Shader { is_checked: false, ..self }
    }

    /// The WGSL.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The same with the doubles of a device that is staged to have rough ones.
    pub(crate) fn rough_source(&self) -> String {
        self.source.replace(frame::NATIVE_QUOTIENT_AND_ROOT, frame::ROUGH_QUOTIENT_AND_ROOT)
    }
}

/// The nodes that some statements and their blocks read.
fn operands(statements: &[Statement]) -> Vec<NodeId> {
    statements.iter().flat_map(|it| [it.operands(), operands(it.body())]).flatten().collect()
}

fn spelling(builtin: Builtin) -> String {
    match builtin {
        Builtin::Thread => "thread".to_owned(),
        Builtin::Workgroup => "group.x + group.y * groups.x".to_owned(),
        Builtin::WorkgroupAlong(axis) => format!("group[{axis}]"),
        Builtin::SubgroupLane => "lane".to_owned(),
        Builtin::Vertex => "vertex".to_owned(),
        Builtin::Position(axis) => format!("corner.position[{axis}]"),
        Builtin::FrontFacing => "u32(is_front)".to_owned(),
        Builtin::Smooth(number) => format!("corner.smooth{}[{}]", number / 4, number % 4),
        Builtin::Flat(number) => format!("corner.flat{}[{}]", number / 4, number % 4),
    }
}

struct Writer<'a> {
    kernel: &'a Kernel,
    storage: &'a Storage,
    dialect: Dialect<'a>,
    body: String,
    depth: usize,
    in_scope: FxHashSet<NodeId>,
    /// The members of `in_scope`, in the order in which they came.
    arrivals: Vec<NodeId>,
    tables: Vec<u32>,
    table_starts: FxHashMap<Arc<Table>, usize>,
}

impl Writer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.body.extend(std::iter::repeat_n("    ", self.depth).chain([line.as_ref(), "\n"]));
    }

    fn admit(&mut self, id: NodeId) {
        self.in_scope.insert(id);
        self.arrivals.push(id);
    }

    fn define(&mut self, id: NodeId, value: impl AsRef<str>) {
        self.line(format!("let v{} = {};", id.index(), value.as_ref()));
        self.admit(id);
    }

    fn block(&mut self, opening: &str, write: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        self.line(format!("{opening} {{"));
        let before = self.arrivals.len();
        self.depth += 1;
        write(self)?;
        self.depth -= 1;
        // What the block computed ends with it, and is computed again if it is needed later.
        for id in self.arrivals.drain(before..) {
            self.in_scope.remove(&id);
        }
        self.line("}");
        Ok(())
    }

    /// Computes the nodes that are not yet in scope.
    fn compute(&mut self, roots: &[NodeId]) -> Result<(), Error> {
        let graph = &self.kernel.graph;
        let dialect = self.dialect;
        for id in graph.needed_past(roots, |id| self.in_scope.contains(&id)) {
            self.compute(self.storage.earlier_users(id))?;
            if self.in_scope.contains(&id) {
                continue;
            }
            // This refuses a type that no shader has.
            dialect.type_name(graph.ty(id))?;
            match &graph[id] {
                Node::Const(_) => {}
                Node::Apply(op, operands) => self.define(id, dialect.apply(*op, *operands, graph.ty(id))?),
                Node::Lookup(table, index) => {
                    let start = self.table_start(table);
                    self.define(id, self.entry(table.ty(), start, &dialect.name(*index)));
                }
                Node::Load(memory, index) => self.define(id, self.element(*memory, *index)),
                Node::Loop(repeat) => self.pure_loop(id, repeat)?,
                Node::Array(items) => self.array(id, items),
                &Node::Item([array, index]) => self.define(id, self.item(array, index)),
                &Node::Store(operands) => self.store(id, operands),
                Node::Exit(..) if graph.length(id).is_some() => self.admit(id),
                Node::Exit(repeat, place) => self.define(id, format!("l{}_{place}", repeat.index())),
                Node::Input(_) | Node::Provided(_) => unreachable!("the verifier refuses {id:?} here"),
            }
        }
        Ok(())
    }

    /// An entry of the table that starts at this word.
    fn entry(&self, ty: Type, start: usize, index: &str) -> String {
        let index = if ty.words() == 1 { index.to_owned() } else { format!("{}u * {index}", ty.words()) };
        self.dialect.joined(ty, |word| format!("tables[{}u + {index}]", start + word))
    }

    fn table_start(&mut self, table: &Arc<Table>) -> usize {
        *self.table_starts.entry(table.clone()).or_insert_with(|| {
            let start = self.tables.len();
            self.tables.extend(table.values().iter().flat_map(|value| value.to_words(table.ty())));
            start
        })
    }

    /// A loop or a branch of the graph. Each scalar variable that changes has a cell, and the first is the condition.
    fn pure_loop(&mut self, id: NodeId, repeat: &Loop) -> Result<(), Error> {
        let dialect = self.dialect;
        let cell = |place: usize| format!("l{}_{place}", id.index());
        let is_array = |place: usize| dialect.graph.length(repeat.variables[place]).is_some();
        let has_cell = |place: usize| !is_array(place) && (place == 0 || !repeat.is_steady(place));
        for (place, &init) in repeat.init.iter().enumerate() {
            self.fill(repeat.variables[place], init);
            if has_cell(place) {
                self.line(format!("var {} = {};", cell(place), dialect.name(init)));
            }
        }
        let keyword = if repeat.turns == Turns::BRANCH { "if" } else { "while" };
        self.block(&format!("{keyword} {}", cell(0)), |writer| {
            // The cells are copied first, so that setting one cannot change what a later one is set to.
            for (place, &variable) in repeat.variables.iter().enumerate() {
                if is_array(place) {
                    writer.admit(variable);
                } else {
                    writer
                        .define(variable, if has_cell(place) { cell(place) } else { dialect.name(repeat.init[place]) });
                }
            }
            writer.compute(&repeat.next)?;
            for (place, &next) in repeat.next.iter().enumerate() {
                writer.fill(repeat.variables[place], next);
                if has_cell(place) {
                    writer.line(format!("{} = {};", cell(place), dialect.name(next)));
                }
            }
            Ok(())
        })?;
        self.admit(id);
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Error> {
        self.compute(&statement.operands())?;
        let dialect = self.dialect;
        let name = |id: &NodeId| dialect.name(*id);
        match statement {
            Statement::Compute(_) => {}
            Statement::Builtin { builtin, result } => self.define(*result, spelling(*builtin)),
            Statement::Get { variable, result } => self.define(*result, format!("r{}", variable.0)),
            Statement::Set { variable, value } => self.line(format!("r{} = {};", variable.0, name(value))),
            Statement::Read { memory, index, results } => self.read(*memory, *index, results),
            Statement::Write { memory, index, values } => self.write(*memory, *index, values),
            &Statement::Atomic { update, memory, index, value, result } => {
                self.update(update, memory, [index, value, result])
            }
            Statement::ReadTexel { memory, at, results } => self.read_texel(*memory, at, results),
            Statement::WriteTexel { memory, at, values } => self.write_texel(*memory, at, values),
            Statement::Emit(values) => {
                let values: Vec<_> = values.iter().map(name).collect();
                self.line(format!("return {};", emitted(self.kernel.stage, &values)));
            }
            Statement::Call { .. } => return Err(Error::Shape("a shader cannot call the host")),
            Statement::SubgroupAdd { value, result } => self.define(*result, format!("subgroupAdd({})", name(value))),
            Statement::If { condition, body } => {
                self.block(&format!("if {}", name(condition)), |it| it.statements(body))?
            }
            Statement::Loop(body) => self.block("loop", |writer| writer.statements(body))?,
            Statement::Break => self.line("break;"),
            Statement::Barrier => self.line("workgroupBarrier();"),
        }
        Ok(())
    }

    fn statements(&mut self, statements: &[Statement]) -> Result<(), Error> {
        for statement in statements {
            self.statement(statement)?;
        }
        Ok(())
    }
}
