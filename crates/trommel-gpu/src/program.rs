//! Compiling, binding and dispatching a generated shader.

use wgpu::{BufferUsages, ErrorFilter};

use crate::{Error, Gpu, Shader};

/// The most workgroups in one row of a dispatch.
const ROW: u32 = 1 << 15;

/// A shader, compiled for a device.
#[derive(Debug)]
pub struct Program {
    pipeline: wgpu::ComputePipeline,
    tables: wgpu::Buffer,
    /// The number of memories that the host binds.
    memories: usize,
}

impl Gpu {
    /// Makes a module, and a compute pipeline from its `main`, whose workgroup memory starts with any contents. Its
    /// bindings are storage buffers, of which `read_only` says whether each is only read.
    pub fn compile(
        &self,
        module: impl FnOnce(&wgpu::Device) -> wgpu::ShaderModule,
        read_only: &[bool],
    ) -> Result<wgpu::ComputePipeline, Error> {
        let scopes =
            [ErrorFilter::Internal, ErrorFilter::Validation].map(|filter| self.device.push_error_scope(filter));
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
        let module = module(&self.device);
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&self.device.create_pipeline_layout(&layouts)),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        if let Some(cause) =
            scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).reduce(|first, _| first)
        {
            let details = pollster::block_on(module.get_compilation_info()).messages.into_iter().map(|it| it.message);
            return Err(Error::Shader([cause.to_string()].into_iter().chain(details).collect()));
        }
        Ok(pipeline)
    }
}

impl Program {
    /// Compiles the shader, and uploads its tables.
    pub fn compile(gpu: &Gpu, shader: &Shader) -> Result<Program, Error> {
        let pipeline = gpu.compile(|device| module(device, shader), &[&shader.read_only[..], &[true]].concat())?;
        let tables = gpu.buffer("tables", shader.tables.len(), BufferUsages::STORAGE | BufferUsages::COPY_DST);
        gpu.queue.write_buffer(&tables, 0, bytemuck::cast_slice(&shader.tables));
        gpu.check().map(|()| Program { pipeline, tables, memories: shader.read_only.len() })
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
        let rows = workgroups.div_ceil(ROW).max(1);
        pass.dispatch_workgroups(workgroups.div_ceil(rows), rows, 1);
    }
}

/// Leaves out wgpu's own index and loop checks, which cost up to a tenth of a sweep.
#[expect(unsafe_code, reason = "wgpu has no safe way to leave its checks out")]
fn module(device: &wgpu::Device, shader: &Shader) -> wgpu::ShaderModule {
    let descriptor =
        wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(shader.source().into()) };
    if !shader.is_trusted {
        return device.create_shader_module(descriptor);
    }
    let checks = wgpu::ShaderRuntimeChecks {
        bounds_checks: false,
        force_loop_bounding: false,
        ..wgpu::ShaderRuntimeChecks::checked()
    };
    // SAFETY: only the generator makes a `Shader`, from a verified kernel. It clamps every index that the bounds do
    // not prove to be in range. The kernels that Trommel builds count every loop to a limit.
    unsafe { device.create_shader_module_trusted(descriptor, checks) }
}
