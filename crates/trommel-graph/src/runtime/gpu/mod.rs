//! The GPU back end. Commands are recorded as the host issues them, and submitted at the end of the frame, or sooner if
//! contents have to cross the bus.

mod handles;
mod pipelines;
mod residence;

use std::sync::atomic::AtomicBool;

use rustc_hash::FxHashMap;
use trommel_gpu::Gpu;
use trommel_gpu::wgpu::{self, BindingResource, BufferUsages};
use trommel_ir::Access;

use super::engine::{DeviceMemory, Engine};
use super::store::Store;
use crate::document::{Holds, Wrap};
use crate::plan::{Command, Copies, FIRST_RESOURCE, PARAMETERS, Plan, Target};
use crate::{Error, limits};
use pipelines::Pipelines;
use residence::Resident;

/// The parameters that are sent at once. A draw may need two full sets, and as much again lets many commands share one
/// submission.
const PARAMETER_WORDS: usize = 4 * limits::UNIFORM_WORDS;
/// The words that the parameters of one shader start at a multiple of, as WebGPU demands of a dynamic offset.
const PARAMETER_ALIGNMENT: usize = 64;

pub(super) struct Device {
    gpu: Gpu,
    pipelines: Pipelines,
    residents: FxHashMap<usize, Resident>,
    /// That of each pass, until one of its resources is replaced.
    groups: Vec<Option<wgpu::BindGroup>>,
    samplers: [wgpu::Sampler; 3],
    parameter_buffer: wgpu::Buffer,
    /// What that holds.
    sent_parameters: Vec<u32>,
    /// The commands and the parameters that have not been submitted. Dispatches in a row share a pass.
    compute: Option<wgpu::ComputePass<'static>>,
    encoder: Option<wgpu::CommandEncoder>,
    parameters: Vec<u32>,
    readbacks: usize,
}

pub(super) fn target(gpu: &Gpu) -> Target {
    let blends_singles = gpu.device().features().contains(wgpu::Features::FLOAT32_BLENDABLE);
    Target { is_gpu: true, blends_singles, ..Target::default() }
}

fn operations<T>(clears: bool, value: T) -> wgpu::Operations<T> {
    let load = if clears { wgpu::LoadOp::Clear(value) } else { wgpu::LoadOp::Load };
    wgpu::Operations { load, store: wgpu::StoreOp::Store }
}

/// The resources that a pass binds.
fn bound(plan: &Plan, pass: usize) -> impl Iterator<Item = (usize, Access)> {
    let memories = plan.passes[pass].kernel.memories.iter().zip(&plan.passes[pass].bindings).skip(1);
    memories
        .filter(|(memory, _)| memory.access.is_bound())
        .map(|(memory, binding)| (binding - FIRST_RESOURCE, memory.access))
}

impl Device {
    pub fn new(gpu: &Gpu, plan: &Plan) -> Result<Device, Error> {
        let sampler = |wrap| {
            let descriptor = wgpu::SamplerDescriptor {
                address_mode_u: wrap,
                address_mode_v: wrap,
                mag_filter: wgpu::FilterMode::Linear,
                min_filter: wgpu::FilterMode::Linear,
                ..Default::default()
            };
            gpu.device().create_sampler(&descriptor)
        };
        Ok(Device {
            gpu: gpu.clone(),
            pipelines: Pipelines::new(gpu, plan)?,
            residents: FxHashMap::default(),
            groups: vec![None; plan.passes.len()],
            samplers: [wgpu::AddressMode::ClampToEdge, wgpu::AddressMode::Repeat, wgpu::AddressMode::MirrorRepeat]
                .map(sampler),
            parameter_buffer: gpu.buffer("parameters", PARAMETER_WORDS, BufferUsages::UNIFORM | BufferUsages::COPY_DST),
            sent_parameters: Vec::new(),
            compute: None,
            encoder: None,
            parameters: Vec::new(),
            readbacks: 0,
        })
    }

    fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.compute = None;
        self.encoder.get_or_insert_with(|| self.gpu.device().create_command_encoder(&Default::default()))
    }

    fn submit(&mut self) {
        self.compute = None;
        if let Some(encoder) = self.encoder.take() {
            // Frames often repeat their parameters, and then nothing need be sent.
            if !self.sent_parameters.starts_with(&self.parameters) {
                self.gpu.queue().write_buffer(&self.parameter_buffer, 0, bytemuck::cast_slice(&self.parameters));
                std::mem::swap(&mut self.sent_parameters, &mut self.parameters);
            }
            self.gpu.queue().submit([encoder.finish()]);
            self.parameters.clear();
        }
    }

    /// Brings the resources of some passes up to date, and makes room for their parameters.
    fn prepare(&mut self, plan: &Plan, store: &mut Store, passes: &[usize]) {
        for (place, _) in passes.iter().flat_map(|&pass| bound(plan, pass)) {
            self.upload(store, place);
        }
        if self.parameters.len() + 2 * limits::UNIFORM_WORDS > PARAMETER_WORDS {
            self.submit();
        }
    }

    /// The bind group of a pass, and the offset at which the store's parameters are now.
    fn bind(&mut self, plan: &Plan, store: &Store, pass: usize) -> (wgpu::BindGroup, u32) {
        let offset = self.parameters.len();
        let words = &store.memories[PARAMETERS];
        self.parameters.extend(words);
        self.parameters.resize(self.parameters.len().next_multiple_of(PARAMETER_ALIGNMENT), 0);
        let make = || {
            let size = wgpu::BufferSize::new(4 * words.len() as u64);
            let mut resources =
                vec![BindingResource::Buffer(wgpu::BufferBinding { buffer: &self.parameter_buffer, offset: 0, size })];
            for (place, access) in bound(plan, pass) {
                resources.push(self.residents[&place].binding(&self.gpu, access));
                if let (Access::Sampled { has_sampler: true }, Holds::Texture(_, sampler)) =
                    (access, plan.resources[place].holds)
                {
                    let place = match sampler.wrap {
                        Wrap::Clamp => 0,
                        Wrap::Repeat => 1,
                        Wrap::Mirror => 2,
                    };
                    resources.push(BindingResource::Sampler(&self.samplers[place]));
                }
            }
            let entries: Vec<_> =
                (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
            self.gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &self.pipelines.layouts[pass],
                entries: &entries,
            })
        };
        (self.groups[pass].get_or_insert_with(make).clone(), 4 * offset as u32)
    }
}

impl Engine for Device {
    fn draw(&mut self, plan: &Plan, store: &mut Store, command: usize, vertices: u32, clears_depth: bool) {
        let Command::Draw { passes, target, ref pipeline } = plan.commands[command] else { return };
        self.upload(store, target);
        self.prepare(plan, store, &passes);
        let groups = passes.map(|pass| {
            store.set_parameters(&plan.passes[pass], &[]);
            self.bind(plan, store, pass)
        });

        let (view, depth) = self.residents[&target].attachments(&self.gpu, pipeline.depth.is_some());
        let ops = operations(pipeline.clears, wgpu::Color::TRANSPARENT);
        let depth = depth.as_ref().map(|view| wgpu::RenderPassDepthStencilAttachment {
            view,
            depth_ops: Some(operations(clears_depth, 1.0)),
            stencil_ops: None,
        });
        let render_pipeline = self.pipelines.render[&command].clone();
        let mut pass = self.encoder().begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &view,
                depth_slice: None,
                resolve_target: None,
                ops,
            })],
            depth_stencil_attachment: depth,
            ..Default::default()
        });
        pass.set_pipeline(&render_pipeline);
        for (number, (group, offset)) in (0..).zip(&groups) {
            pass.set_bind_group(number, group, &[*offset]);
        }
        pass.draw(0..vertices, 0..1);
        store.set_copies(target, Copies::Device);
    }
    fn dispatch(
        &mut self,
        plan: &Plan,
        store: &mut Store,
        pass: usize,
        [x, y, z]: [u32; 3],
        _: &AtomicBool,
    ) -> Result<(), Error> {
        self.prepare(plan, store, &[pass]);
        let (group, offset) = self.bind(plan, store, pass);
        let pipeline = self.pipelines.compute[&pass].clone();
        // A texture that the shader both reads and writes is copied to a buffer for it, and back.
        let staged = || {
            bound(plan, pass).filter(|(place, access)| {
                plan.resources[*place].format().is_some() && matches!(access, Access::Buffer { .. })
            })
        };
        for (place, _) in staged() {
            self.stage(place, false);
        }
        let mut compute = self
            .compute
            .take()
            .unwrap_or_else(|| self.encoder().begin_compute_pass(&Default::default()).forget_lifetime());
        compute.set_pipeline(&pipeline);
        compute.set_bind_group(0, &group, &[offset]);
        compute.dispatch_workgroups(x, y, z);
        self.compute = Some(compute);
        for (place, _) in staged() {
            self.stage(place, true);
        }
        for (place, _) in bound(plan, pass).filter(|(_, access)| access.is_written()) {
            store.set_copies(place, Copies::Device);
        }
        Ok(())
    }

    fn end_frame(&mut self) -> Result<(), Error> {
        self.submit();
        Ok(self.gpu.check()?)
    }

    fn wait(&mut self) -> Result<(), Error> {
        self.submit();
        let waited = self.gpu.device().poll(wgpu::PollType::wait_indefinitely());
        self.gpu.check()?;
        waited.map_err(|cause| trommel_gpu::Error::Device(cause.to_string()))?;
        Ok(())
    }

    fn memory(&mut self) -> Option<&mut dyn DeviceMemory> {
        Some(self)
    }
}
