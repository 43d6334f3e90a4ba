//! The back end that runs its shaders as native code, in the host's memory.

use std::sync::atomic::AtomicBool;

use trommel_cpu::{Shader, Width};

use super::engine::Engine;
use super::store::Store;
use crate::Error;
use crate::plan::Plan;

pub(super) struct Native(Vec<Shader>);

impl Native {
    pub fn new(plan: &Plan, width: Width) -> Result<Native, Error> {
        Ok(Native(plan.passes.iter().map(|pass| Shader::compile(&pass.kernel, width)).collect::<Result<_, _>>()?))
    }
}

impl Engine for Native {
    fn dispatch(
        &mut self,
        plan: &Plan,
        store: &mut Store,
        pass: usize,
        groups: [u32; 3],
        interrupt: &AtomicBool,
    ) -> Result<(), Error> {
        self.0[pass].dispatch_unless(groups, &plan.passes[pass].bindings, &mut store.memories, interrupt);
        Ok(())
    }
}
