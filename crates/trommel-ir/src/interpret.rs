//! The reference interpreter. It applies the op table to one set of inputs at a time, and defines what a graph means.

use std::ops::ControlFlow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Graph, Loop, Node, NodeId, Op, Table, Type, Value};

type Register = u32;

#[derive(Debug)]
enum Step {
    Apply { op: Op, ty: Type, to: Type, operands: [Register; 3], result: Register },
    Lookup { table: Arc<Table>, index: Register, result: Register },
    Copy { from: Register, to: Register },
    While { running: Register, body: Vec<Step> },
}

/// Computes chosen nodes of a graph. A clone shares the code and has registers of its own.
#[derive(Clone, Debug)]
pub struct Interpreter {
    steps: Arc<[Step]>,
    inputs: Vec<(usize, Register)>,
    outputs: Vec<Register>,
    registers: Vec<Value>,
}

impl Interpreter {
    /// Prepares to compute `outputs`.
    ///
    /// # Panics
    /// If they need a memory or a statement, which [`verify_graph`](crate::verify_graph) rules out.
    pub fn new(graph: &Graph, outputs: &[NodeId]) -> Self {
        let mut planner = Planner { graph, places: FxHashMap::default(), registers: Vec::new(), inputs: Vec::new() };
        let steps = planner.steps(&graph.needed(outputs)).into();
        let outputs = outputs.iter().map(|id| planner.places[id]).collect();
        Interpreter { steps, inputs: planner.inputs, outputs, registers: planner.registers }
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
        execute(&self.steps, &mut self.registers, &mut Watch { stops, steps: 0 }).is_continue()
    }

    /// An output of the last run.
    pub fn output(&self, place: usize) -> Value {
        self.registers[self.outputs[place] as usize]
    }
}

/// The steps of loops between two questions whether to stop. They take well under a millisecond, and yet far longer
/// than reading a clock does.
const STEPS_BETWEEN_QUESTIONS: usize = 1 << 15;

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
    /// The register of each node. That of a loop is the first of its variables', which follow one another.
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
                Node::Exit(repeat, place) => self.places[repeat] + place,
                Node::Loop(repeat) => self.plan_loop(repeat, &mut steps),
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
                Node::Loop(_) | Node::Exit(..) => {}
                Node::Load(..) | Node::Provided(_) => panic!("only a kernel can compute {id:?}"),
            }
        }
        steps
    }

    fn plan_loop(&mut self, repeat: &Loop, steps: &mut Vec<Step>) -> Register {
        for (&variable, init) in repeat.variables.iter().zip(&repeat.init) {
            let to = self.allocate();
            self.places.insert(variable, to);
            steps.push(Step::Copy { from: self.places[init], to });
        }
        let mut body = self.steps(&repeat.body);
        let mut updates = Vec::new();
        for (variable, next) in repeat.variables.iter().zip(&repeat.next).filter(|(variable, next)| variable != next) {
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
        running
    }
}
