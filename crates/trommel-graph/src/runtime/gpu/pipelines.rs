//! The pipelines of a plan, which are all made when it is loaded.

use rustc_hash::FxHashMap;
use trommel_gpu::wgpu::{self, BindingType, BufferBindingType, ShaderStages, TextureFormat};
use trommel_gpu::{Capabilities, Gpu};
use trommel_ir::{Access, Stage};

use super::bound;
use crate::format::{Channel, Format};
use crate::pipeline::{BlendComponent, BlendState, CullMode, PrimitiveState};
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

fn blend_state(blend: BlendState) -> wgpu::BlendState {
    let component = |it: BlendComponent| wgpu::BlendComponent {
        src_factor: it.src_factor.into(),
        dst_factor: it.dst_factor.into(),
        operation: it.operation.into(),
    };
    wgpu::BlendState { color: component(blend.color), alpha: component(blend.alpha) }
}

fn primitive_state(state: PrimitiveState) -> wgpu::PrimitiveState {
    wgpu::PrimitiveState {
        topology: state.topology.into(),
        front_face: state.front_face.into(),
        cull_mode: match state.cull_mode {
            CullMode::None => None,
            CullMode::Front => Some(wgpu::Face::Front),
            CullMode::Back => Some(wgpu::Face::Back),
        },
        ..Default::default()
    }
}

fn layout(device: &wgpu::Device, plan: &Plan, pass: usize) -> Result<wgpu::BindGroupLayout, Error> {
    let view_dimension = wgpu::TextureViewDimension::D2;
    let buffer =
        |ty| BindingType::Buffer { ty, has_dynamic_offset: ty == BufferBindingType::Uniform, min_binding_size: None };
    let mut types = vec![buffer(BufferBindingType::Uniform)];
    let [mut buffers, mut textures_read, mut textures_written] = [0; 3];
    for (place, access) in bound(plan, pass) {
        if let Access::Sampled { has_sampler } = access {
            textures_read += 1;
            let sample_type = wgpu::TextureSampleType::Float { filterable: has_sampler };
            types.push(BindingType::Texture { sample_type, view_dimension, multisampled: false });
            if has_sampler {
                types.push(BindingType::Sampler(wgpu::SamplerBindingType::Filtering));
            }
        } else if let (Access::Stored { .. }, Some(format)) = (access, plan.resources[place].format()) {
            textures_written += 1;
            let access = wgpu::StorageTextureAccess::WriteOnly;
            types.push(BindingType::StorageTexture { access, format: texture_format(format), view_dimension });
        } else {
            buffers += 1;
            types.push(buffer(BufferBindingType::Storage { read_only: !access.is_written() }));
        }
    }
    let limits = device.limits();
    for (name, used, limit) in [
        ("buffers", buffers, limits.max_storage_buffers_per_shader_stage),
        ("textures that it reads", textures_read, limits.max_sampled_textures_per_shader_stage),
        ("textures that it writes", textures_written, limits.max_storage_textures_per_shader_stage),
    ] {
        if used > limit {
            let message = format!("{} has {used} {name}, and this device allows {limit}", plan.passes[pass].label);
            return Err(Fault::new(FaultKind::TooLarge, message).into());
        }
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
        let mut compute = FxHashMap::default();
        let mut render = FxHashMap::default();
        for (pass, module) in modules.iter().enumerate() {
            if plan.passes[pass].kernel.stage != Stage::Compute {
                continue;
            }
            let descriptor = wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(&joint_layout(&[pass])),
                module,
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            };
            compute.insert(pass, device.create_compute_pipeline(&descriptor));
        }
        for (number, command) in plan.commands.iter().enumerate() {
            let Command::Draw { passes, target, pipeline } = command else { continue };
            let colour = |format| wgpu::ColorTargetState {
                format: texture_format(format),
                blend: pipeline.blend.map(blend_state),
                write_mask: wgpu::ColorWrites::ALL,
            };
            let depth = |(compare, writes): (crate::pipeline::CompareFunction, bool)| wgpu::DepthStencilState {
                format: DEPTH,
                depth_write_enabled: Some(writes),
                depth_compare: Some(compare.into()),
                stencil: Default::default(),
                bias: Default::default(),
            };
            let [vertex, fragment] = passes.map(|pass| &modules[pass]);
            let targets = &[plan.resources[*target].format().map(colour)];
            let descriptor = wgpu::RenderPipelineDescriptor {
                label: None,
                layout: Some(&joint_layout(passes)),
                vertex: wgpu::VertexState {
                    module: vertex,
                    entry_point: None,
                    compilation_options: Default::default(),
                    buffers: &[],
                },
                primitive: primitive_state(pipeline.primitive),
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
