// Random walks from the middle of a line, reported in the order in which they reach an end.
// The program brings its own device and its own WGSL.
#![allow(missing_docs)]

use trommel_gpu::{Cadence, Feed, Gpu, Stream, StreamShape, wgpu};

const WALKERS: u32 = 1 << 16;
const KERNEL: &str = "
    struct Record { step: u32, walker: u32 }
    struct Log {
        count: atomic<u32>, stamp: u32, first_step: u32, steps: u32, free: array<u32, 4>,
        records: array<Record>,
    }
    @group(0) @binding(0) var<storage, read_write> log: Log;
    @group(0) @binding(1) var<storage, read_write> places: array<i32>;

    @compute @workgroup_size(64)
    fn walk(@builtin(global_invocation_id) id: vec3<u32>) {
        var place = places[id.x];
        for (var step = log.first_step; step < log.first_step + log.steps && abs(place) < 30; step++) {
            var noise = id.x * 0x9e3779b9u + step;
            noise = (noise ^ (noise >> 16u)) * 0x85ebca6bu;
            noise = (noise ^ (noise >> 13u)) * 0xc2b2ae35u;
            place += select(-1, 1, noise >= 0x80000000u);
            if abs(place) == 30 {
                log.records[atomicAdd(&log.count, 1u)] = Record(step, id.x);
            }
        }
        places[id.x] = place;
    }
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let source = wgpu::ShaderSource::Wgsl(KERNEL.into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });

    // One log, with room for a record of two words from each walker.
    let gpu = Gpu::adopt(&device, &queue);
    let stream = Stream::new(&gpu, StreamShape::new(2, vec![WALKERS as usize]))?;
    let places = gpu.buffer("places", WALKERS as usize, wgpu::BufferUsages::STORAGE);
    let entries = [(0, &stream.logs()[0]), (1, &places)]
        .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
    let layout = &pipeline.get_bind_group_layout(0);
    let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });

    let feed = Feed::start(stream, Cadence::new(0..u64::MAX, 16..=1024), move |encoder, _| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.dispatch_workgroups(WALKERS / 64, 1, 1);
    });
    for batch in feed {
        let batch = batch?;
        if let (records @ [[step, walker], ..], _) = batch.records.as_chunks() {
            println!("steps {:?}: {} arrived, first walker {walker} in step {step}", batch.tag, records.len());
        }
    }
    Ok(())
}
