//! The reference for kernels. It runs one thread at a time, each up to its next barrier.

use super::{Access, Builtin, Host, Kernel, MemoryId, Statement, Update};
use crate::{Invalid, Node, NodeId, Op, Type, Value, Verified};

/// Registers are the nodes, followed by the variables.
#[derive(Debug)]
enum Step {
    Apply { op: Op, ty: Type, to: Type, operands: [usize; 3], result: usize },
    Copy { from: usize, to: usize },
    Builtin(Builtin, usize),
    Read { memory: MemoryId, index: usize, results: Vec<usize> },
    Write { memory: MemoryId, index: usize, values: Vec<usize> },
    Atomic { update: Update, memory: MemoryId, index: usize, value: usize, result: usize },
    Call(u32, Vec<usize>),
    Jump { unless: Option<usize>, to: usize },
    Barrier,
}

/// Runs a compute kernel that has no textures, subgroups, tables or pure loops.
#[derive(Debug)]
pub struct KernelInterpreter {
    steps: Vec<Step>,
    registers: Vec<Value>,
    memories: Vec<Access>,
    threads: u32,
    has_barrier: bool,
}

struct Thread {
    number: u32,
    next: usize,
    registers: Vec<Value>,
    private: Vec<Vec<u32>>,
}

struct Group<'a> {
    place: [u32; 3],
    number: u32,
    shared: Vec<Vec<u32>>,
    bindings: &'a [usize],
    host: &'a mut dyn Host,
}

/// Flattens the tree of statements into steps with jumps.
struct Flattener<'a> {
    kernel: &'a Kernel,
    steps: Vec<Step>,
    registers: Vec<Value>,
    in_scope: Vec<bool>,
    /// The jumps out of each open loop.
    breaks: Vec<Vec<usize>>,
}

fn registers(ids: &[NodeId]) -> Vec<usize> {
    ids.iter().map(|id| id.index()).collect()
}

impl Flattener<'_> {
    fn block(&mut self, statements: &[Statement]) -> Result<(), Invalid> {
        let graph = &self.kernel.graph;
        let mut defined = Vec::new();
        for statement in statements {
            for id in graph.needed_past(&statement.operands(), |id| self.in_scope[id.index()]) {
                let result = id.index();
                match graph[id] {
                    Node::Const(value) => self.registers[result] = value,
                    Node::Apply(op, ids) => {
                        let ty = graph.ty(ids[0]);
                        let to = graph.ty(id);
                        let operands = ids.map(NodeId::index);
                        self.steps.push(Step::Apply { op, ty, to, operands, result });
                    }
                    Node::Load(memory, index) => {
                        self.steps.push(Step::Read { memory, index: index.index(), results: vec![result] })
                    }
                    Node::Provided(_) => {}
                    Node::Input(_)
                    | Node::Lookup(..)
                    | Node::Loop(_)
                    | Node::Exit(..)
                    | Node::Array(_)
                    | Node::Item(_)
                    | Node::Store(_) => {
                        return Err(Invalid(format!("a kernel with {:?} cannot be interpreted", graph[id])));
                    }
                }
                self.in_scope[result] = true;
                defined.push(result);
            }
            self.statement(statement)?;
        }
        for place in defined {
            self.in_scope[place] = false;
        }
        Ok(())
    }

    fn aim_here(&mut self, jump: usize) {
        let here = self.steps.len();
        if let Step::Jump { to, .. } = &mut self.steps[jump] {
            *to = here;
        }
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Invalid> {
        let nodes = self.kernel.graph.size();
        let here = self.steps.len();
        let step = match *statement {
            Statement::Compute(_) => return Ok(()),
            Statement::Builtin {
                builtin: builtin @ (Builtin::Thread | Builtin::Workgroup | Builtin::WorkgroupAlong(_)),
                result,
            } => Step::Builtin(builtin, result.index()),
            Statement::Get { variable, result } => Step::Copy { from: nodes + variable.0, to: result.index() },
            Statement::Set { variable, value } => Step::Copy { from: value.index(), to: nodes + variable.0 },
            Statement::Read { memory, index, ref results } => {
                Step::Read { memory, index: index.index(), results: registers(results) }
            }
            Statement::Write { memory, index, ref values } => {
                Step::Write { memory, index: index.index(), values: registers(values) }
            }
            Statement::Atomic { update, memory, index, value, result } => {
                Step::Atomic { update, memory, index: index.index(), value: value.index(), result: result.index() }
            }
            Statement::Call { number, ref arguments } => Step::Call(number, registers(arguments)),
            Statement::If { condition, ref body } => {
                self.steps.push(Step::Jump { unless: Some(condition.index()), to: 0 });
                self.block(body)?;
                self.aim_here(here);
                return Ok(());
            }
            Statement::Loop(ref body) => {
                self.breaks.push(Vec::new());
                self.block(body)?;
                self.steps.push(Step::Jump { unless: None, to: here });
                for jump in self.breaks.pop().unwrap_or_default() {
                    self.aim_here(jump);
                }
                return Ok(());
            }
            Statement::Break => {
                self.breaks.last_mut().expect("the verifier wants a loop around it").push(here);
                Step::Jump { unless: None, to: 0 }
            }
            Statement::Barrier => Step::Barrier,
            Statement::Builtin { .. }
            | Statement::ReadTexel { .. }
            | Statement::WriteTexel { .. }
            | Statement::Emit(_)
            | Statement::SubgroupAdd { .. } => return Err(Invalid(format!("{statement:?} needs a GPU"))),
        };
        self.steps.push(step);
        Ok(())
    }
}

impl KernelInterpreter {
    /// Prepares to run a kernel.
    pub fn new(kernel: &Verified) -> Result<Self, Invalid> {
        let mut flattener = Flattener {
            kernel,
            steps: Vec::new(),
            registers: vec![Value::default(); kernel.graph.size() + kernel.variables.len()],
            in_scope: vec![false; kernel.graph.size()],
            breaks: Vec::new(),
        };
        flattener.block(&kernel.body)?;
        Ok(KernelInterpreter {
            has_barrier: flattener.steps.iter().any(|step| matches!(step, Step::Barrier)),
            steps: flattener.steps,
            registers: flattener.registers,
            memories: kernel.memories.iter().map(|memory| memory.access).collect(),
            threads: kernel.threads,
        })
    }

    /// Runs a grid of workgroups, unless the host stops it. `bindings` has an entry for each memory.
    pub fn dispatch(&self, groups: [u32; 3], bindings: &[usize], host: &mut dyn Host) {
        let allocate = |words: fn(&Access) -> u32| self.memories.iter().map(|it| vec![0; words(it) as usize]).collect();
        let thread = |_| Thread {
            number: 0,
            next: 0,
            registers: self.registers.clone(),
            private: allocate(|access| if let Access::Private { words } = access { *words } else { 0 }),
        };
        // Without barriers each thread runs to its end, so one set of registers serves all in turn.
        let at_once = if self.has_barrier { self.threads } else { 1 };
        let mut threads: Vec<_> = (0..at_once).map(thread).collect();
        let places =
            (0..groups[2]).flat_map(|z| (0..groups[1]).flat_map(move |y| (0..groups[0]).map(move |x| [x, y, z])));
        for (number, place) in (0..).zip(places) {
            let shared = allocate(|access| access.workgroup_words().unwrap_or(0));
            let mut group = Group { place, number, shared, bindings, host };
            for first in (0..self.threads).step_by(threads.len()) {
                for (number, thread) in (first..).zip(&mut threads) {
                    thread.number = number;
                    thread.next = 0;
                }
                while threads.iter().any(|thread| thread.next < self.steps.len()) {
                    if !threads.iter_mut().all(|thread| self.run(thread, &mut group)) {
                        return;
                    }
                }
            }
        }
    }

    /// Runs a thread to a barrier or its end, and says whether the host lets the kernel go on.
    fn run(&self, thread: &mut Thread, group: &mut Group<'_>) -> bool {
        let Thread { number, next, registers, private } = thread;
        let word = |word: u32| Value::int(word.into());
        while let Some(step) = self.steps.get(*next) {
            *next += 1;
            match *step {
                Step::Apply { op, ty, to, operands, result } => {
                    registers[result] = op.eval(ty, to, operands.map(|place| registers[place]));
                }
                Step::Copy { from, to } => registers[to] = registers[from],
                Step::Builtin(Builtin::Thread, result) => registers[result] = word(*number),
                Step::Builtin(Builtin::WorkgroupAlong(axis), result) => registers[result] = word(group.place[axis]),
                Step::Builtin(_, result) => registers[result] = word(group.number),
                Step::Read { memory, index, ref results } => {
                    let element = self.element(memory, registers[index], results.len(), private, group);
                    for (&result, held) in results.iter().zip(element) {
                        registers[result] = word(*held);
                    }
                }
                Step::Write { memory, index, ref values } => {
                    let element = self.element(memory, registers[index], values.len(), private, group);
                    for (&value, held) in values.iter().zip(element) {
                        *held = registers[value].as_int() as u32;
                    }
                }
                Step::Atomic { update, memory, index, value, result } => {
                    for held in self.element(memory, registers[index], 1, private, group) {
                        let before = *held;
                        *held = update.apply(before, registers[value].as_int() as u32);
                        registers[result] = word(before);
                    }
                }
                Step::Call(number, ref arguments) => {
                    let arguments: Vec<_> = arguments.iter().map(|&place| registers[place].as_int() as u32).collect();
                    if !group.host.call(number, &arguments) {
                        return false;
                    }
                }
                Step::Jump { unless: Some(condition), .. } if registers[condition].as_bool() => {}
                Step::Jump { to, .. } => *next = to,
                Step::Barrier => break,
            }
        }
        true
    }

    fn element<'a>(
        &self,
        memory: MemoryId,
        index: Value,
        width: usize,
        private: &'a mut [Vec<u32>],
        group: &'a mut Group<'_>,
    ) -> &'a mut [u32] {
        let words = match self.memories[memory.0] {
            Access::Private { .. } => &mut private[memory.0],
            Access::Shared { .. } | Access::Workgroup { .. } => &mut group.shared[memory.0],
            Access::ReadOnly
            | Access::Uniform { .. }
            | Access::Atomic
            | Access::Counters
            | Access::Buffer { .. }
            | Access::Sampled { .. }
            | Access::Stored { .. } => &mut group.host.store()[group.bindings[memory.0]],
        };
        words.chunks_exact_mut(width).nth(index.as_int() as usize).unwrap_or_default()
    }
}
