//! Times the example blur and ray marcher at 1080p, on the GPU and the CPU, beside the same shaders written by hand, and
//! host code beside the interpreter. The argument is the folder of the examples.

use std::error::Error;
use std::time::Instant;

use serde_json::json;
use trommel_gpu::wgpu::{self, BindingResource, BufferUsages, TextureUsages};
use trommel_gpu::{Gpu, Request};
use trommel_graph::{Backend, Document, Options, Program};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// What runs some frames, and how many to ask of it.
type Runner<'a> = (&'a mut dyn FnMut(usize) -> Outcome<()>, usize);

const SIZE: [u32; 2] = [1920, 1080];
const RADIUS: i32 = 12;
const STEPS: u32 = 96;

/// Passes that each read the texture that the one before has written.
struct ByHand {
    gpu: Gpu,
    passes: Vec<(wgpu::ComputePipeline, wgpu::BindGroup)>,
    picture: wgpu::Texture,
    /// The settings, if the picture moves with time.
    clock: Option<wgpu::Buffer>,
}

impl ByHand {
    fn new(gpu: &Gpu, source: &str, entries: &[&str]) -> ByHand {
        let device = gpu.device();
        let weights: Vec<_> = (-RADIUS..=RADIUS)
            .map(|tap| (-0.5 * (tap as f32 / (0.4 * RADIUS as f32 + 0.1)).powi(2)).exp().to_bits())
            .collect();
        let settings = [RADIUS as u32, 0, STEPS, weights.iter().copied().map(f32::from_bits).sum::<f32>().to_bits()];
        let [settings, weights] =
            [(&settings[..], BufferUsages::UNIFORM), (&weights, BufferUsages::STORAGE)].map(|(words, usage)| {
                let buffer = gpu.buffer("by hand", words.len(), usage | BufferUsages::COPY_DST);
                gpu.queue().write_buffer(&buffer, 0, bytemuck::cast_slice(words));
                buffer
            });
        let texture = |_| {
            device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: wgpu::Extent3d { width: SIZE[0], height: SIZE[1], depth_or_array_layers: 1 },
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format: wgpu::TextureFormat::Rgba8Unorm,
                usage: TextureUsages::TEXTURE_BINDING | TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC,
                view_formats: &[],
                texture_binding_view_dimension: None,
            })
        };
        let (textures, linear): (Vec<_>, _) = (entries.iter().map(texture).collect(), wgpu::FilterMode::Linear);
        let views: Vec<_> = textures.iter().map(|texture| texture.create_view(&Default::default())).collect();
        let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: linear,
            min_filter: linear,
            ..Default::default()
        });
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let pass = |(place, &entry): (usize, &&str)| {
            let entry_point = Some(entry);
            let compilation_options = Default::default();
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: None,
                module,
                entry_point,
                compilation_options,
                cache: None,
            });
            let mut resources = vec![(1, BindingResource::TextureView(&views[place]))];
            resources.extend((entry != "pattern").then(|| (0, settings.as_entire_binding())));
            if place > 0 {
                resources.extend((2..).zip([
                    BindingResource::TextureView(&views[place - 1]),
                    BindingResource::Sampler(&sampler),
                    weights.as_entire_binding(),
                ]));
            }
            let entries: &Vec<_> =
                &resources.into_iter().map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
            (
                pipeline.clone(),
                device.create_bind_group(&wgpu::BindGroupDescriptor {
                    label: None,
                    layout: &pipeline.get_bind_group_layout(0),
                    entries,
                }),
            )
        };
        ByHand {
            gpu: gpu.clone(),
            passes: entries.iter().enumerate().map(pass).collect(),
            picture: textures[entries.len() - 1].clone(),
            clock: source.contains("settings.time").then(|| settings.clone()),
        }
    }

    fn run(&self, frames: usize) -> Outcome<()> {
        for frame in (0..frames).rev() {
            if let Some(clock) = &self.clock {
                self.gpu.queue().write_buffer(clock, 4, &(frame as f32 / 60.0).to_le_bytes());
            }
            let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            for (pipeline, group) in &self.passes {
                pass.set_pipeline(pipeline);
                pass.set_bind_group(0, group, &[]);
                pass.dispatch_workgroups(SIZE[0].div_ceil(16), SIZE[1].div_ceil(16), 1);
            }
            drop(pass);
            self.gpu.queue().submit([encoder.finish()]);
        }
        self.gpu.device().poll(wgpu::PollType::wait_indefinitely())?;
        Ok(self.gpu.check()?)
    }

    fn bytes(&self) -> Outcome<Vec<u8>> {
        let buffer =
            &self.gpu.buffer("picture", (SIZE[0] * SIZE[1]) as usize, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
        let bytes_per_row = Some(4 * SIZE[0]);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row, ..Default::default() };
        encoder.copy_texture_to_buffer(
            self.picture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer, layout },
            self.picture.size(),
        );
        Ok(self.gpu.fetch(encoder, buffer, buffer.size()).read(<[u8]>::to_vec)?)
    }
}

/// Time runs backwards, so that the last picture is that of time 0.
fn run(program: &mut Program, frames: usize) -> Outcome<()> {
    (0..frames)
        .rev()
        .try_for_each(|frame| program.set_builtin("time", frame as f64 / 60.0).and_then(|()| program.run_frame()))?;
    Ok(program.wait()?)
}

/// The median milliseconds of a frame for each runner. They take turns, and the first turns are to warm up.
fn race<const RUNNERS: usize>(mut runners: [Runner<'_>; RUNNERS]) -> Outcome<[f64; RUNNERS]> {
    let mut times = [[0.0; 9]; RUNNERS];
    for round in 0..9 {
        for ((run, frames), times) in runners.iter_mut().zip(&mut times) {
            let began = Instant::now();
            run(*frames)?;
            times[round] = began.elapsed().as_secs_f64() * 1e3 / *frames as f64;
        }
    }
    Ok(times.map(|mut times| *times[2..].select_nth_unstable_by(3, f64::total_cmp).1))
}

fn shaders(gpu: &Gpu, document: &Document, name: &str, by_hand: &ByHand) -> Outcome<()> {
    let program = |backend| {
        let mut options = Options::new(backend);
        options.viewport = SIZE;
        Program::new(document, &options)
    };
    let mut on_gpu = program(Backend::Gpu(gpu.clone()))?;
    let mut on_cpu = program(Backend::Cpu)?;
    let frames = if gpu.adapter().is_software { 1 } else { 500 };
    let [peer, ours] =
        race([(&mut |frames| by_hand.run(frames), frames), (&mut |frames| run(&mut on_gpu, frames), frames)])?;
    let [cpu] = race([(&mut |frames| run(&mut on_cpu, frames), 1)])?;
    let bytes = by_hand.bytes()?;
    for program in [&mut on_gpu, &mut on_cpu] {
        let picture = program.read_image("picture")?;
        let unlike = picture
            .texels
            .as_flattened()
            .iter()
            .zip(&bytes)
            .filter(|&(ours, &theirs)| (ours * 255.0 - f32::from(theirs)).abs() > 2.5)
            .count();
        assert!(unlike < bytes.len() / 500, "{unlike} channels of {name} differ");
    }
    println!(
        "{name:9} by hand {peer:.3} ms | GPU {ours:.3} ms ({:.2}x) | CPU {cpu:.3} ms ({:.3}x)",
        peer / ours,
        peer / cpu
    );
    Ok(())
}

/// A million steps of a chaotic map, counted into a buffer.
fn host() -> Outcome<()> {
    let document = Document::from_json(&json!({
        "entryPoint": "main",
        "resources": [{"id": "visits", "type": "buffer", "dataType": "float", "size": {"mode": "fixed", "value": 64}}],
        "functions": [{"id": "main", "type": "cpu", "localVars": [{"id": "at", "type": "float2"}], "nodes": [
            {"id": "steps", "op": "flow_loop", "count": 1_000_000, "exec_body": "move", "exec_completed": "done"},
            {"id": "square", "op": "math_mul", "a": "at.x", "b": "at.x"},
            {"id": "fold", "op": "math_mad", "a": "square", "b": -1.4, "c": 1},
            {"id": "x", "op": "math_add", "a": "fold", "b": "at.y"},
            {"id": "y", "op": "math_mul", "a": "at.x", "b": 0.3},
            {"id": "moved", "op": "float2", "x": "x", "y": "y"},
            {"id": "move", "op": "var_set", "var": "at", "val": "moved", "exec_out": "note"},
            {"id": "bin", "op": "math_mad", "a": "at.x", "b": 24, "c": 32},
            {"id": "before", "op": "buffer_load", "buffer": "visits", "index": "bin"},
            {"id": "after", "op": "math_add", "a": "before", "b": 1},
            {"id": "note", "op": "buffer_store", "buffer": "visits", "index": "bin", "value": "after"},
            {"id": "done", "op": "func_return", "val": "at"}
        ]}]
    }))?;
    let [mut slow, mut fast] = [
        Program::new(&document, &Options::new(Backend::Reference))?,
        Program::new(&document, &Options::new(Backend::Cpu))?,
    ];
    let [interpreted, native] =
        race([(&mut |frames| run(&mut slow, frames), 1), (&mut |frames| run(&mut fast, frames), 1)])?;
    assert_eq!((slow.result()?, slow.read("visits")?), (fast.result()?, fast.read("visits")?));
    println!("host      interpreted {interpreted:.1} ms | native {native:.2} ms ({:.1}x)", interpreted / native);
    Ok(())
}

fn main() -> Outcome<()> {
    let folder = std::env::args().nth(1).unwrap_or("examples/graphs".to_owned());
    let gpu = Gpu::open(Request::default())?;
    println!("{}", gpu.adapter().name);
    let peers = [
        ("blur", include_str!("by_hand/blur.wgsl"), &["pattern", "rows", "columns"][..]),
        ("raymarch", include_str!("by_hand/raymarch.wgsl"), &["trace"]),
    ];
    for (name, source, entries) in peers {
        shaders(
            &gpu,
            &Document::from_file(format!("{folder}/{name}.json"))?,
            name,
            &ByHand::new(&gpu, source, entries),
        )?;
    }
    host()
}
