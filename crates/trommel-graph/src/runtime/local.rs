//! The back ends whose shaders work in the host's memory.

use trommel_cpu::{Shader, Width};
use trommel_ir::{Host, KernelInterpreter};

use super::store::Store;
use super::{Engine, out_of_bounds};
use crate::Error;
use crate::plan::{Command, Plan};

pub(super) struct Native(Vec<Shader>);

impl Native {
    pub fn new(plan: &Plan, width: Width) -> Result<Native, Error> {
        Ok(Native(plan.passes.iter().map(|pass| Shader::compile(&pass.kernel, width)).collect::<Result<_, _>>()?))
    }
}

impl Engine for Native {
    fn dispatch(&mut self, plan: &Plan, store: &mut Store, pass: usize, groups: [u32; 3]) -> Result<(), Error> {
        self.0[pass].dispatch(groups, &plan.passes[pass].bindings, &mut store.memories);
        Ok(())
    }
}

pub(super) struct Interpreted(Vec<KernelInterpreter>);

/// The host of an interpreted shader, which can only log.
struct Logger<'a> {
    plan: &'a Plan,
    store: &'a mut Store,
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
        false
    }
}

impl Interpreted {
    pub fn new(plan: &Plan) -> Result<Interpreted, Error> {
        Ok(Interpreted(plan.passes.iter().map(|pass| KernelInterpreter::new(&pass.kernel)).collect::<Result<_, _>>()?))
    }
}

impl Engine for Interpreted {
    fn dispatch(&mut self, plan: &Plan, store: &mut Store, pass: usize, groups: [u32; 3]) -> Result<(), Error> {
        let mut logger = Logger { plan, store, outcome: Ok(()) };
        self.0[pass].dispatch(groups, &plan.passes[pass].bindings, &mut logger);
        logger.outcome
    }
}
