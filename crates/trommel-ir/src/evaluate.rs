//! Tiered evaluation: the interpreter until compiling would have paid for itself, and native code from then on.

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crate::interpret::STEPS_BETWEEN_QUESTIONS;
use crate::{Graph, Interpreter, NodeId, Value, transplant};

/// Compiling costs about what interpreting this many steps does, for each operation and for the start. Waiting until
/// as much has been interpreted never takes more than twice the time of the better choice (ski rental).
const STEPS_TO_COMPILE_AN_OPERATION: usize = 1500;
const STEPS_TO_START_COMPILING: usize = 200_000;

/// Native code that gives what an [`Interpreter`] does, to the bit but for the payload of a NaN.
pub trait Compiled: Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    /// The values of working memory that a run needs. The outputs are the first. A frame starts as zeros, and is left
    /// as it is from one run to the next.
    fn frame_length(&self) -> usize;

    /// As [`Interpreter::run_unless`].
    fn run_unless(&self, inputs: &[Value], frame: &mut [Value], stops: &dyn Fn() -> bool) -> bool;
}

/// Makes native code for some outputs, if it can.
pub type Compiler = fn(&Graph, &[NodeId]) -> Option<Box<dyn Compiled>>;

/// What the clones of an evaluator share.
#[derive(Debug)]
struct Tier {
    compiler: Compiler,
    graph: Graph,
    outputs: Vec<NodeId>,
    /// The steps that they have interpreted, and how many make compiling worth it.
    steps: AtomicUsize,
    enough: usize,
    code: OnceLock<Option<Box<dyn Compiled>>>,
}

/// Computes chosen nodes of a graph, as an [`Interpreter`] does. Clones share the code.
#[derive(Clone, Debug)]
pub struct Evaluator {
    interpreter: Interpreter,
    tier: Option<Arc<Tier>>,
    /// The steps outside loops, and those that this clone has taken and not yet told the tier of.
    straight_steps: usize,
    untold_steps: usize,
    /// It is empty until native code has run.
    frame: Vec<Value>,
}

impl Evaluator {
    /// Prepares to compute `outputs`. Without a compiler, it only interprets.
    pub fn new(graph: &Graph, outputs: &[NodeId], compiler: Option<Compiler>) -> Evaluator {
        let operations = graph.operation_count(outputs);
        let tier = compiler.filter(|_| operations > 0).map(|compiler| {
            let mut own = Graph::default();
            let outputs = transplant(graph, outputs, &mut own, []);
            let enough = STEPS_TO_START_COMPILING + STEPS_TO_COMPILE_AN_OPERATION * operations;
            Arc::new(Tier { compiler, graph: own, outputs, steps: AtomicUsize::new(0), enough, code: OnceLock::new() })
        });
        let interpreter = Interpreter::new(graph, outputs);
        Evaluator { interpreter, tier, straight_steps: operations, untold_steps: 0, frame: Vec::new() }
    }

    /// As [`Interpreter::run`].
    pub fn run(&mut self, inputs: &[Value]) {
        let is_done = self.run_unless(inputs, &|| false);
        debug_assert!(is_done, "nothing stops it");
    }

    /// As [`Interpreter::run_unless`].
    #[must_use]
    #[inline]
    pub fn run_unless(&mut self, inputs: &[Value], stops: &dyn Fn() -> bool) -> bool {
        let Some(tier) = self.tier.as_deref() else { return self.interpreter.run_unless(inputs, stops) };
        if tier.code.get().is_none() {
            let is_enough = |steps: usize| tier.steps.fetch_add(steps, Ordering::Relaxed) + steps > tier.enough;
            // A long loop is given up once compiling is due, and run again.
            let is_done = self.interpreter.run_unless(inputs, &|| is_enough(STEPS_BETWEEN_QUESTIONS) || stops());
            self.untold_steps += self.straight_steps + self.interpreter.unasked_steps();
            // Threads that told each step would fight over the count.
            let tells = self.untold_steps >= STEPS_BETWEEN_QUESTIONS / 8 || !is_done;
            if !(tells && is_enough(std::mem::take(&mut self.untold_steps))) {
                return is_done;
            }
        }
        match tier.code.get_or_init(|| (tier.compiler)(&tier.graph, &tier.outputs)) {
            Some(code) => {
                self.frame.resize(code.frame_length(), Value::default());
                code.run_unless(inputs, &mut self.frame, stops)
            }
            None => self.interpreter.run_unless(inputs, stops),
        }
    }

    /// An output of the last run.
    #[inline]
    pub fn output(&self, place: usize) -> Value {
        if self.frame.is_empty() { self.interpreter.output(place) } else { self.frame[place] }
    }
}
