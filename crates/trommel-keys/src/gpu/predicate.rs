//! The gathering kernel, compiled with a test of keys.

use trommel_gpu::{Error, Gpu, wgpu};

/// A test of keys that runs on a device.
#[derive(Clone, Debug)]
pub struct Predicate {
    pub(super) pipeline: wgpu::ComputePipeline,
    pub(super) filters: bool,
}

impl Predicate {
    /// Compiles WGSL that defines `fn keep(key: vec2<u32>) -> bool`. The low word of the key is `key.x`.
    /// The predicate serves any set that is attached to the same device.
    pub fn new(gpu: &Gpu, wgsl: &str) -> Result<Predicate, Error> {
        Predicate::compile(gpu, wgsl, true)
    }

    pub(super) fn any_key(gpu: &Gpu) -> Result<Predicate, Error> {
        Predicate::compile(gpu, "fn keep(key: vec2<u32>) -> bool { return true; }", false)
    }

    fn compile(gpu: &Gpu, wgsl: &str, filters: bool) -> Result<Predicate, Error> {
        // The caller's text comes first, so that messages give its own line numbers.
        let source = format!("{wgsl}\nconst FILTERS = {filters};\n{}", include_str!("gather.wgsl"));
        let describe = wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(source.into()) };
        let pipeline = gpu.compile(|device| device.create_shader_module(describe), &[true, true, false, false])?;
        Ok(Predicate { pipeline, filters })
    }
}
