//! The pipelines of a plan, which are all made when it is loaded.

use rustc_hash::FxHashMap;
use trommel_gpu::wgpu::{self, BindingType, BufferBindingType, ShaderStages, TextureFormat};
use trommel_gpu::{Capabilities, Gpu};
use trommel_ir::{Access, Stage};

use super::bound;
use crate::format::{Channel, Format};
use crate::plan::{Command, Plan};
use crate::{Error, Fault, FaultKind};

pub(super) const DEPTH: TextureFormat = TextureFormat::Depth32Float;

pub(super) struct Pipelines {
    /// For each pass.
    pub layouts: Vec<wgpu::BindGroupLayout>,
    /// By the pass, and by the command.
    pub compute: FxHashMap<usize, wgpu::ComputePipeline>,
    pub render: FxHashMap<usize, wgpu::RenderPipeline>,
}

pub(super) fn texture_format(format: Format) -> TextureFormat {
    match format.channel {
        Channel::Byte => TextureFormat::Rgba8Unorm,
        Channel::Half => TextureFormat::Rgba16Float,
        Channel::Single if format.is_red_only => TextureFormat::R32Float,
        Channel::Single => TextureFormat::Rgba32Float,
    }
}

fn layout(device: &wgpu::Device, plan: &Plan, pass: usize) -> Result<wgpu::BindGroupLayout, Error> {
    let (view_dimension, limits) = (wgpu::TextureViewDimension::D2, device.limits());
    let buffer =
        |ty| BindingType::Buffer { ty, has_dynamic_offset: ty == BufferBindingType::Uniform, min_binding_size: None };
    let mut types = vec![buffer(BufferBindingType::Uniform)];
    let mut room = [
        ("buffers", limits.max_storage_buffers_per_shader_stage),
        ("textures that it reads", limits.max_sampled_textures_per_shader_stage),
        ("textures that it writes", limits.max_storage_textures_per_shader_stage),
    ]
    .map(|(name, limit)| (name, limit, 0));
    for (place, access) in bound(plan, pass) {
        let (kind, ty) = match (access, plan.resources[place].format()) {
            (Access::Sampled { has_sampler }, _) => (
                1,
                BindingType::Texture {
                    sample_type: wgpu::TextureSampleType::Float { filterable: has_sampler },
                    view_dimension,
                    multisampled: false,
                },
            ),
            (Access::Stored { .. }, Some(format)) => (
                2,
                BindingType::StorageTexture {
                    access: wgpu::StorageTextureAccess::WriteOnly,
                    format: texture_format(format),
                    view_dimension,
                },
            ),
            _ => (0, buffer(BufferBindingType::Storage { read_only: !access.is_written() })),
        };
        room[kind].2 += 1;
        types.push(ty);
        types.extend(
            (access == Access::Sampled { has_sampler: true })
                .then_some(BindingType::Sampler(wgpu::SamplerBindingType::Filtering)),
        );
    }
    if let Some((name, limit, used)) = room.into_iter().find(|(_, limit, used)| used > limit) {
        return Err(Fault::new(
            FaultKind::TooLarge,
            format!("{} has {used} {name}, and this device allows {limit}", plan.passes[pass].label),
        )
        .into());
    }
    let visibility = match plan.passes[pass].kernel.stage {
        Stage::Compute => ShaderStages::COMPUTE,
        Stage::Vertex(_) => ShaderStages::VERTEX,
        Stage::Fragment(_) => ShaderStages::FRAGMENT,
    };
    let entries: Vec<_> = (0..)
        .zip(types)
        .map(|(binding, ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None })
        .collect();
    Ok(device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries }))
}

impl Pipelines {
    pub fn new(gpu: &Gpu, plan: &Plan) -> Result<Pipelines, Error> {
        let scopes = [wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::Validation]
            .map(|filter| gpu.device().push_error_scope(filter));
        let pipelines = Pipelines::make(gpu.device(), gpu.adapter().capabilities, plan);
        let causes: Vec<_> = scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        causes.first().map_or(pipelines, |cause| Err(trommel_gpu::Error::Shader(cause.to_string()).into()))
    }

    fn make(device: &wgpu::Device, capabilities: Capabilities, plan: &Plan) -> Result<Pipelines, Error> {
        let layouts = (0..plan.passes.len()).map(|pass| layout(device, plan, pass)).collect::<Result<Vec<_>, _>>()?;
        let module = |source: String| {
            device.create_shader_module(wgpu::ShaderModuleDescriptor {
                label: None,
                source: wgpu::ShaderSource::Wgsl(source.into()),
            })
        };
        let modules =
            plan.passes.iter().map(|pass| pass.wgsl(capabilities).map(module)).collect::<Result<Vec<_>, _>>()?;
        let joint_layout = |passes: &[usize]| {
            let bind_group_layouts: &Vec<_> = &passes.iter().map(|&pass| Some(&layouts[pass])).collect();
            device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() })
        };
        let (mut compute, mut render) = (FxHashMap::default(), FxHashMap::default());
        for (pass, module) in
            modules.iter().enumerate().filter(|(pass, _)| plan.passes[*pass].kernel.stage == Stage::Compute)
        {
            let (layout, compilation_options) = (Some(&joint_layout(&[pass])), Default::default());
            let descriptor = wgpu::ComputePipelineDescriptor {
                label: None,
                layout,
                module,
                entry_point: None,
                compilation_options,
                cache: None,
            };
            compute.insert(pass, device.create_compute_pipeline(&descriptor));
        }
        for (number, command) in plan.commands.iter().enumerate() {
            let Command::Draw { passes, target, pipeline } = command else { continue };
            let colour = |format| wgpu::ColorTargetState {
                format: texture_format(format),
                blend: pipeline.blend,
                write_mask: wgpu::ColorWrites::ALL,
            };
            let depth = |(compare, writes)| wgpu::DepthStencilState {
                format: DEPTH,
                depth_write_enabled: Some(writes),
                depth_compare: Some(compare),
                stencil: Default::default(),
                bias: Default::default(),
            };
            let ([vertex, fragment], targets) =
                (passes.map(|pass| &modules[pass]), &[plan.resources[*target].format().map(colour)]);
            let descriptor = wgpu::RenderPipelineDescriptor {
                label: None,
                layout: Some(&joint_layout(passes)),
                vertex: wgpu::VertexState {
                    module: vertex,
                    entry_point: None,
                    compilation_options: Default::default(),
                    buffers: &[],
                },
                primitive: pipeline.primitive,
                depth_stencil: pipeline.depth.map(depth),
                multisample: Default::default(),
                fragment: Some(wgpu::FragmentState {
                    module: fragment,
                    entry_point: None,
                    compilation_options: Default::default(),
                    targets,
                }),
                multiview_mask: None,
                cache: None,
            };
            render.insert(number, device.create_render_pipeline(&descriptor));
        }
        Ok(Pipelines { layouts, compute, render })
    }
}
