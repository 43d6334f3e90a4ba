//! The back end that interprets its shaders.

use std::sync::atomic::{AtomicBool, Ordering};

use trommel_ir::{Host, KernelInterpreter};

use super::engine::Engine;
use super::out_of_bounds;
use super::store::Store;
use crate::Error;
use crate::plan::{Command, Plan};

pub(super) struct Interpreted(Vec<KernelInterpreter>);

/// The host of an interpreted shader, which can only log and poll.
struct Logger<'a> {
    plan: &'a Plan,
    store: &'a mut Store,
    interrupt: &'a AtomicBool,
    outcome: Result<(), Error>,
}

impl Host for Logger<'_> {
    fn store(&mut self) -> &mut [Vec<u32>] {
        &mut self.store.memories
    }

    fn call(&mut self, number: u32, words: &[u32]) -> bool {
        if let Command::Log { message } = &self.plan.commands[number as usize] {
            self.outcome = Err(out_of_bounds(message, words));
        }
        self.outcome.is_ok() && !self.interrupt.load(Ordering::Relaxed)
    }
}

impl Interpreted {
    pub fn new(plan: &Plan) -> Result<Interpreted, Error> {
        Ok(Interpreted(plan.passes.iter().map(|pass| KernelInterpreter::new(&pass.kernel)).collect::<Result<_, _>>()?))
    }
}

impl Engine for Interpreted {
    fn dispatch(
        &mut self,
        plan: &Plan,
        store: &mut Store,
        pass: usize,
        groups: [u32; 3],
        interrupt: &AtomicBool,
    ) -> Result<(), Error> {
        let mut logger = Logger { plan, store, interrupt, outcome: Ok(()) };
        self.0[pass].dispatch(groups, &plan.passes[pass].bindings, &mut logger);
        logger.outcome
    }
}
