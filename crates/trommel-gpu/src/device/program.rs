//! Compiling, binding and dispatching a generated shader.

use wgpu::BufferUsages;

use super::staged::Countdown;
use crate::{Error, Gpu, Shader};

/// The most workgroups in one row of a dispatch: the largest power of two within WebGPU's limit of 65,535.
const ROW: u32 = 1 << 15;

/// A shader, compiled for a device.
#[derive(Debug)]
pub struct Program {
    pipeline: wgpu::ComputePipeline,
    tables: wgpu::Buffer,
    /// The number of memories that the host binds.
    memories: usize,
    staged_abort: Option<Countdown>,
}

impl Gpu {
    /// Makes a module, and a compute pipeline from its `main`, whose workgroup memory starts with any contents. Its
    /// bindings are storage buffers, of which `read_only` says whether each is only read.
    pub fn compile(
        &self,
        module: impl FnOnce(&wgpu::Device) -> wgpu::ShaderModule,
        read_only: &[bool],
    ) -> Result<wgpu::ComputePipeline, Error> {
        super::system::checked(self, || {
            let module = module(&self.device);
            let pipeline = self.pipeline(&module, read_only);
            (module, pipeline)
        })
    }

    fn pipeline(&self, module: &wgpu::ShaderModule, read_only: &[bool]) -> wgpu::ComputePipeline {
        let entry = |(binding, &read_only)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = (0..).zip(read_only).map(entry).collect();
        let layout =
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let layouts = wgpu::PipelineLayoutDescriptor { bind_group_layouts: &[Some(&layout)], ..Default::default() };
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&self.device.create_pipeline_layout(&layouts)),
            module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        })
    }
}

impl Program {
    /// Compiles the shader, and uploads its tables.
    pub fn compile(gpu: &Gpu, shader: &Shader) -> Result<Program, Error> {
        // The tables are bound after the kernel's memories.
        let read_only = [&shader.read_only[..], &[true]].concat();
        let pipeline = gpu.compile(|_| module(gpu, shader), &read_only)?;
        let tables = gpu.buffer("tables", shader.tables.len(), BufferUsages::STORAGE | BufferUsages::COPY_DST);
        gpu.queue.write_buffer(&tables, 0, bytemuck::cast_slice(&shader.tables));
        gpu.check()?;
        Ok(Program { pipeline, tables, memories: shader.read_only.len(), staged_abort: gpu.staged.abort.clone() })
    }

    /// Binds the first of `buffers`, as many as the kernel has memories.
    pub fn bind(&self, gpu: &Gpu, buffers: &[&wgpu::Buffer]) -> wgpu::BindGroup {
        let buffers = buffers.iter().copied().take(self.memories).chain([&self.tables]);
        gpu.bind(&self.pipeline.get_bind_group_layout(0), buffers)
    }

    /// Runs at least `workgroups`: past one row, the count is rounded up to a rectangle.
    pub fn dispatch(&self, encoder: &mut wgpu::CommandEncoder, bindings: &wgpu::BindGroup, workgroups: u32) {
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, bindings, &[]);
        let is_aborted = self.staged_abort.as_ref().is_some_and(Countdown::has_run_out);
        let [columns, rows] = rectangle(if is_aborted { workgroups / 2 } else { workgroups });
        pass.dispatch_workgroups(columns, rows, 1);
    }

    /// How many workgroups [`Program::dispatch`] runs when it is asked for so many.
    pub fn dispatched(workgroups: u32) -> u32 {
        rectangle(workgroups).iter().product()
    }
}

/// The columns and the rows of a dispatch.
fn rectangle(workgroups: u32) -> [u32; 2] {
    let rows = workgroups.div_ceil(ROW).max(1);
    [workgroups.div_ceil(rows), rows]
}

#[expect(unsafe_code, reason = "wgpu has no safe way to leave its checks out")]
fn module(gpu: &Gpu, shader: &Shader) -> wgpu::ShaderModule {
    let device = &gpu.device;
    let source = if gpu.staged.has_rough_doubles { shader.rough_source().into() } else { shader.source().into() };
    let descriptor = wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(source) };
    if shader.is_checked {
        return device.create_shader_module(descriptor);
    }
    let checks = wgpu::ShaderRuntimeChecks {
        bounds_checks: false,
        force_loop_bounding: false,
        ..wgpu::ShaderRuntimeChecks::checked()
    };
    // SAFETY: only `Shader::without_checks` clears the flag, and its caller vouches for the loops and the indices.
    unsafe { device.create_shader_module_trusted(descriptor, checks) }
}
