//! The WGSL generator: a verified kernel to a compute shader.
//!
//! Names come from node numbers and from the kernel's own memories, so no text of a user's reaches a shader.

mod expressions;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use trommel_ir::{Access, Builtin, Kernel, Loop, MemoryId, Node, NodeId, Statement, Table, Verified};

use crate::{Capabilities, Error};
use expressions::Dialect;

/// A compute shader, with the tables that it reads.
#[derive(Clone, Debug)]
pub struct Shader {
    source: String,
    /// The words of the last binding.
    pub(crate) tables: Vec<u32>,
    /// For each binding before that, whether the shader only reads it.
    pub(crate) read_only: Vec<bool>,
}

impl Shader {
    /// Writes the shader for a device with these capabilities.
    pub fn generate(kernel: &Verified, capabilities: Capabilities) -> Result<Shader, Error> {
        let mut writer = Writer {
            kernel,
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
        kernel.body.iter().try_for_each(|statement| writer.statement(statement))?;
        let bound = kernel.memories.iter().filter(|memory| !matches!(memory.access, Access::Workgroup { .. }));
        let read_only = bound.map(|memory| memory.access == Access::ReadOnly).collect();
        Ok(Shader { source: frame(kernel, &writer.body), tables: writer.tables, read_only })
    }

    /// The WGSL.
    pub fn source(&self) -> &str {
        &self.source
    }
}

/// The declarations and the entry point around a body.
fn frame(kernel: &Kernel, body: &str) -> String {
    let (mut lines, mut bindings) = (Vec::new(), 0..);
    let mut bind =
        |declaration: String| format!("@group(0) @binding({}) {declaration};", bindings.next().unwrap_or_default());
    if body.contains("f64") || body.contains("from_long") {
        lines.push("enable wgpu_f64;".to_owned());
    }
    for memory in &kernel.memories {
        lines.push(match memory.access {
            Access::ReadOnly => bind(format!("var<storage, read> {}: array<u32>", memory.name)),
            Access::Atomic => bind(format!("var<storage, read_write> {}: array<atomic<u32>>", memory.name)),
            Access::Workgroup { cells } => format!("var<workgroup> {}: array<vec4<u32>, {cells}>;", memory.name),
        });
    }
    lines.push(bind("var<storage, read> tables: array<u32>".to_owned()));
    if body.contains("pair_") || body.contains("double_") {
        lines.push(format!("\n{}", include_str!("pairs.wgsl").trim_end()));
    }
    if body.contains("double_") {
        lines.push(format!("\n{}", include_str!("doubles.wgsl").trim_end()));
    }
    if body.contains("from_long") {
        lines.push("\nfn from_long(bits: u64) -> f64 { return bitcast<f64>(bits); }".to_owned());
    }
    if body.contains("from_bits") {
        lines.push("\nfn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }".to_owned());
    }
    let lane = if body.contains("lane") { "\n    @builtin(subgroup_invocation_id) lane: u32," } else { "" };
    format!(
        "{}\n\n@compute @workgroup_size({})\nfn main(\n    @builtin(local_invocation_index) thread: u32,\n    \
         @builtin(workgroup_id) group: vec3<u32>,\n    @builtin(num_workgroups) groups: vec3<u32>,{lane}\n) {{\n{body}}}\n",
        lines.join("\n"),
        kernel.threads,
    )
}

struct Writer<'a> {
    kernel: &'a Kernel,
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
        for id in self.arrivals.drain(before..) {
            self.in_scope.remove(&id);
        }
        self.line("}");
        Ok(())
    }

    /// Computes the nodes that are not yet in scope.
    fn compute(&mut self, roots: &[NodeId]) -> Result<(), Error> {
        let (graph, dialect) = (&self.kernel.graph, self.dialect);
        for id in graph.needed_past(roots, |id| self.in_scope.contains(&id)) {
            dialect.type_name(graph.ty(id))?;
            match &graph[id] {
                Node::Const(_) => {}
                Node::Apply(op, operands) => self.define(id, dialect.apply(*op, *operands, graph.ty(id))?),
                Node::Lookup(table, index) => {
                    let (start, words) = (self.table_start(table), table.ty().words());
                    let index =
                        if words == 1 { dialect.name(*index) } else { format!("{words}u * {}", dialect.name(*index)) };
                    self.define(id, dialect.joined(table.ty(), |word| format!("tables[{}u + {index}]", start + word)));
                }
                Node::Load(memory, index) => self.define(id, self.element(*memory, *index)),
                Node::Loop(repeat) => self.pure_loop(id, repeat)?,
                Node::Exit(repeat, place) => self.define(id, format!("l{}_{place}", repeat.index())),
                Node::Input(_) | Node::Provided(_) => unreachable!("the verifier refuses {id:?} here"),
            }
        }
        Ok(())
    }

    fn table_start(&mut self, table: &Arc<Table>) -> usize {
        *self.table_starts.entry(table.clone()).or_insert_with(|| {
            let start = self.tables.len();
            self.tables.extend(table.values().iter().flat_map(|value| value.to_words(table.ty())));
            start
        })
    }

    fn pure_loop(&mut self, id: NodeId, repeat: &Loop) -> Result<(), Error> {
        let (dialect, cell) = (self.dialect, |place: usize| format!("l{}_{place}", id.index()));
        for (place, &init) in repeat.init.iter().enumerate() {
            self.line(format!("var {} = {};", cell(place), dialect.name(init)));
        }
        self.block(&format!("while {}", cell(0)), |writer| {
            repeat.variables.iter().enumerate().for_each(|(place, &variable)| writer.define(variable, cell(place)));
            writer.compute(&repeat.next)?;
            repeat
                .next
                .iter()
                .enumerate()
                .for_each(|(place, &next)| writer.line(format!("{} = {};", cell(place), dialect.name(next))));
            Ok(())
        })?;
        self.admit(id);
        Ok(())
    }

    /// An element of a memory, with its index held in range.
    fn element(&self, memory: MemoryId, index: NodeId) -> String {
        let (memory, at) = (&self.kernel.memories[memory.0], self.dialect.name(index));
        match memory.access {
            Access::Workgroup { cells } if self.kernel.graph.bounds(index).ends().1 < cells.into() => {
                format!("{}[{at}]", memory.name)
            }
            Access::Workgroup { cells } => format!("{}[min({at}, {}u)]", memory.name, cells - 1),
            _ => format!("{0}[min({at}, arrayLength(&{0}) - 1u)]", memory.name),
        }
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Error> {
        self.compute(&statement.operands())?;
        let dialect = self.dialect;
        let name = |id: &NodeId| dialect.name(*id);
        match statement {
            Statement::Compute(_) => {}
            Statement::Builtin { builtin: Builtin::Thread, result } => self.define(*result, "thread"),
            Statement::Builtin { builtin: Builtin::Workgroup, result } => {
                self.define(*result, "group.x + group.y * groups.x")
            }
            Statement::Builtin { builtin: Builtin::SubgroupLane, result } => self.define(*result, "lane"),
            Statement::Get { variable, result } => self.define(*result, format!("r{}", variable.0)),
            Statement::Set { variable, value } => self.line(format!("r{} = {};", variable.0, name(value))),
            Statement::Read { memory, index, results } => match (&results[..], self.element(*memory, *index)) {
                (&[word], element) => self.define(word, format!("atomicLoad(&{element})")),
                (_, element) => {
                    let cell = format!("cell{}", results[0].index());
                    self.line(format!("let {cell} = {element};"));
                    results
                        .iter()
                        .zip("xyzw".chars())
                        .for_each(|(&word, part)| self.define(word, format!("{cell}.{part}")));
                }
            },
            Statement::Write { memory, index, values } => {
                let (element, words) =
                    (self.element(*memory, *index), values.iter().map(name).collect::<Vec<_>>().join(", "));
                self.line(if values.len() == 1 {
                    format!("atomicStore(&{element}, {words});")
                } else {
                    format!("{element} = vec4({words});")
                });
            }
            Statement::AtomicAdd { memory, index, value, result } => {
                self.define(*result, format!("atomicAdd(&{}, {})", self.element(*memory, *index), name(value)));
            }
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
        statements.iter().try_for_each(|statement| self.statement(statement))
    }
}
