//! One function, compiled by Cranelift into executable memory.

use std::sync::Mutex;

use cranelift_codegen::ir::{AbiParam, Type};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use crate::Error;

/// Frees generated code, which Cranelift would otherwise leak.
pub(crate) struct Owner(Mutex<Option<JITModule>>);

impl Drop for Owner {
    #[expect(unsafe_code, reason = "only the caller can know that the code is no longer in use")]
    fn drop(&mut self) {
        if let Ok(Some(module)) = self.0.get_mut().map(Option::take) {
            // SAFETY: whatever runs the code borrows the value that holds its owner, so none of the code is running.
            unsafe { module.free_memory() };
        }
    }
}

/// The address of a C function that takes so many pointers and returns nothing. `write` is given the type of a pointer.
pub(crate) fn function(
    flags: &[(&str, &str)],
    pointers: usize,
    write: impl FnOnce(&mut FunctionBuilder<'_>, Type),
) -> Result<(usize, Owner), Error> {
    let verifies = ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" });
    // A frame may be larger than a page. Windows grows a stack only page by page, and elsewhere it would skip the guard.
    let common = [verifies, ("enable_probestack", "true"), ("probestack_strategy", "inline")];
    let builder = JITBuilder::with_flags(&[flags, &common].concat(), default_libcall_names()).map_err(Error::code)?;
    let mut module = JITModule::new(builder);
    let mut context = module.make_context();
    let mut functions = FunctionBuilderContext::new();
    let target = module.target_config();
    context.func.signature.params = vec![AbiParam::new(target.pointer_type()); pointers];
    let mut out = FunctionBuilder::new(&mut context.func, &mut functions);
    write(&mut out, target.pointer_type());
    out.seal_all_blocks();
    out.finalize(target);
    let function = module.declare_anonymous_function(&context.func.signature).map_err(Error::code)?;
    module.define_function(function, &mut context).map_err(Error::code)?;
    module.finalize_definitions().map_err(Error::code)?;
    let entry = module.get_finalized_function(function).expose_provenance();
    Ok((entry, Owner(Mutex::new(Some(module)))))
}
