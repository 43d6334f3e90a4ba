//! The reference interpreter. It applies the op table to one set of inputs at a time, and defines what a graph means.

use std::ops::ControlFlow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Filling, Graph, Loop, Node, NodeId, Op, Storage, Table, Type, Value};

type Register = u32;

#[derive(Debug)]
enum Step {
    Apply {
        op: Op,
        ty: Type,
        to: Type,
        operands: [Register; 3],
        result: Register,
    },
    Lookup {
        table: Arc<Table>,
        index: Register,
        result: Register,
    },
    Copy {
        from: Register,
        to: Register,
    },
    /// An array is a run of registers, from the one named.
    Item {
        array: Register,
        index: Register,
        result: Register,
    },
    Store {
        array: Register,
        condition: Register,
        index: Register,
        item: Register,
    },
    CopyRun {
        from: Register,
        to: Register,
        length: u32,
    },
    Gather {
        from: Vec<Register>,
        to: Register,
    },
    While {
        running: Register,
        body: Vec<Step>,
    },
}

/// Computes chosen nodes of a graph. A clone shares the code and has registers of its own.
#[derive(Clone, Debug)]
pub struct Interpreter {
    steps: Arc<[Step]>,
    inputs: Vec<(usize, Register)>,
    outputs: Vec<Register>,
    registers: Vec<Value>,
    unasked_steps: usize,
}

impl Interpreter {
    /// Prepares to compute `outputs`.
    ///
    /// # Panics
    /// If they need a memory or a statement, which [`verify_graph`](crate::verify_graph) rules out.
    pub fn new(graph: &Graph, outputs: &[NodeId]) -> Self {
        let storage = &Storage::new(graph, outputs);
        let mut registers = Vec::new();
        let mut buffers = Vec::new();
        for buffer in &storage.buffers {
            buffers.push(registers.len() as Register);
            registers.resize(registers.len() + buffer.length as usize, Value::default());
        }
        let mut planner =
            Planner { graph, storage, buffers, places: FxHashMap::default(), registers, inputs: Vec::new() };
        let steps = planner.steps(&graph.needed(outputs)).into();
        let outputs = outputs.iter().map(|id| planner.places[id]).collect();
        Interpreter { steps, inputs: planner.inputs, outputs, registers: planner.registers, unasked_steps: 0 }
    }

    /// Computes the outputs for these inputs, listed by number.
    pub fn run(&mut self, inputs: &[Value]) {
        let is_done = self.run_unless(inputs, &|| false);
        debug_assert!(is_done, "nothing stops it");
    }

    /// The same, but a long loop asks `stops` now and then whether to give up. It returns whether the run came to its
    /// end; if not, the outputs mean nothing.
    #[must_use]
    pub fn run_unless(&mut self, inputs: &[Value], stops: &dyn Fn() -> bool) -> bool {
        for &(number, register) in &self.inputs {
            self.registers[register as usize] = inputs[number];
        }
        let mut watch = Watch { stops, steps: 0 };
        let is_done = execute(&self.steps, &mut self.registers, &mut watch).is_continue();
        self.unasked_steps = watch.steps;
        is_done
    }

    /// The steps that the loops of the last run took after its last question whether to stop.
    pub(crate) fn unasked_steps(&self) -> usize {
        self.unasked_steps
    }

    /// An output of the last run.
    pub fn output(&self, place: usize) -> Value {
        self.registers[self.outputs[place] as usize]
    }
}

/// The steps of loops between two questions whether to stop. They take well under a millisecond, and yet far longer
/// than reading a clock does.
pub(crate) const STEPS_BETWEEN_QUESTIONS: usize = 1 << 15;

/// The items of an array that are copied in the time of a step.
const ITEMS_IN_A_STEP: usize = 4;

/// Counts the steps that loops have taken since it last asked whether to stop.
struct Watch<'a> {
    stops: &'a dyn Fn() -> bool,
    steps: usize,
}

impl Watch<'_> {
    fn count(&mut self, steps: usize) -> ControlFlow<()> {
        self.steps += steps;
        if self.steps < STEPS_BETWEEN_QUESTIONS {
            return ControlFlow::Continue(());
        }
        self.steps = 0;
        if (self.stops)() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

fn execute(steps: &[Step], registers: &mut [Value], watch: &mut Watch<'_>) -> ControlFlow<()> {
    for step in steps {
        match *step {
            Step::Apply { op, ty, to, operands: [a, b, c], result } => {
                let operands = [registers[a as usize], registers[b as usize], registers[c as usize]];
                registers[result as usize] = op.eval(ty, to, operands);
            }
            Step::Lookup { ref table, index, result } => {
                registers[result as usize] = table.values()[registers[index as usize].as_int() as usize];
            }
            Step::Copy { from, to } => registers[to as usize] = registers[from as usize],
            Step::Item { array, index, result } => {
                registers[result as usize] = registers[array as usize + registers[index as usize].as_int() as usize];
            }
            Step::Store { array, condition, index, item } => {
                if registers[condition as usize].as_bool() {
                    registers[array as usize + registers[index as usize].as_int() as usize] = registers[item as usize];
                }
            }
            Step::CopyRun { from, to, length } => {
                registers.copy_within(from as usize..(from + length) as usize, to as usize);
                watch.count(length as usize / ITEMS_IN_A_STEP)?;
            }
            Step::Gather { ref from, to } => {
                for (to, &from) in (to as usize..).zip(from) {
                    registers[to] = registers[from as usize];
                }
                watch.count(from.len() / ITEMS_IN_A_STEP)?;
            }
            Step::While { running, ref body } => {
                while registers[running as usize].as_bool() {
                    execute(body, registers, watch)?;
                    watch.count(body.len() + 1)?;
                }
            }
        }
    }
    ControlFlow::Continue(())
}

struct Planner<'a> {
    graph: &'a Graph,
    storage: &'a Storage,
    /// The first register of each of its buffers.
    buffers: Vec<Register>,
    /// The register of each scalar.
    places: FxHashMap<NodeId, Register>,
    registers: Vec<Value>,
    inputs: Vec<(usize, Register)>,
}

impl Planner<'_> {
    fn allocate(&mut self) -> Register {
        self.registers.push(Value::default());
        self.registers.len() as Register - 1
    }

    fn steps(&mut self, nodes: &[NodeId]) -> Vec<Step> {
        let (graph, mut steps) = (self.graph, Vec::new());
        for &id in nodes {
            let result = match &graph[id] {
                &Node::Exit(repeat, place) if let Node::Loop(repeat) = &graph[repeat] => {
                    self.places[&repeat.variables[place as usize]]
                }
                _ => self.allocate(),
            };
            self.places.insert(id, result);
            match &graph[id] {
                Node::Const(value) => self.registers[result as usize] = *value,
                Node::Input(number) => self.inputs.push((*number as usize, result)),
                &Node::Apply(op, ids) => {
                    let operands = ids.map(|id| self.places[&id]);
                    steps.push(Step::Apply { op, ty: graph.ty(ids[0]), to: graph.ty(id), operands, result });
                }
                Node::Lookup(table, index) => {
                    steps.push(Step::Lookup { table: table.clone(), index: self.places[index], result });
                }
                Node::Array(items) => {
                    let from = || items.iter().map(|item| self.places[item]).collect();
                    steps.extend(
                        self.storage.home(id).map(|home| Step::Gather { from: from(), to: self.buffers[home] }),
                    );
                }
                Node::Item([array, index]) => {
                    steps.push(Step::Item { array: self.start_of(*array), index: self.places[index], result });
                }
                &Node::Store([array, operands @ ..]) => {
                    let [condition, index, item] = operands.map(|id| self.places[&id]);
                    steps.extend(self.fill(id, array));
                    steps.push(Step::Store { array: self.start_of(id), condition, index, item });
                }
                Node::Loop(repeat) => self.plan_loop(repeat, &mut steps),
                Node::Exit(..) => {}
                Node::Load(..) | Node::Provided(_) => panic!("only a kernel can compute {id:?}"),
            }
        }
        steps
    }

    fn start_of(&self, array: NodeId) -> Register {
        self.buffers[self.storage.home(array).expect("an array that is used has a home")]
    }

    /// The step that puts `array` in the home of `owner`, if any is needed.
    fn fill(&self, owner: NodeId, array: NodeId) -> Option<Step> {
        let home = self.storage.home(owner)?;
        let to = self.buffers[home];
        match self.storage.filling(self.graph, home, array) {
            Filling::InPlace => None,
            Filling::Items(items) => Some(Step::Gather { from: items.iter().map(|id| self.places[id]).collect(), to }),
            Filling::Copy(from) => {
                Some(Step::CopyRun { from: self.buffers[from], to, length: self.storage.buffers[home].length })
            }
        }
    }

    fn plan_loop(&mut self, repeat: &Loop, steps: &mut Vec<Step>) {
        for (&variable, &init) in repeat.variables.iter().zip(&repeat.init) {
            let to = self.allocate();
            self.places.insert(variable, to);
            steps.push(Step::Copy { from: self.places[&init], to });
            steps.extend(self.fill(variable, init));
        }
        let mut body = self.steps(&repeat.body);
        let mut updates = Vec::new();
        for (variable, next) in repeat.variables.iter().zip(&repeat.next).filter(|(variable, next)| variable != next) {
            if self.graph.length(*variable).is_some() {
                body.extend(self.fill(*variable, *next));
                continue;
            }
            let mut from = self.places[next];
            if repeat.variables.contains(next) {
                // The variables change all at once, so one that feeds another is saved first.
                let saved = self.allocate();
                body.push(Step::Copy { from, to: saved });
                from = saved;
            }
            updates.push(Step::Copy { from, to: self.places[variable] });
        }
        body.extend(updates);
        let running = self.places[&repeat.variables[0]];
        steps.push(Step::While { running, body });
    }
}
