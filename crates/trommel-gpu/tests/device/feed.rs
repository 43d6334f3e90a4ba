use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;
use std::time::Duration;

use trommel_gpu::{Batch, Cadence, Error, Feed, Gpu, Stream, StreamShape, wgpu};

use crate::open;

/// Each item reports itself in the step that it is due, with its number counted over all logs.
const KERNEL: &str = "
    struct Log { count: atomic<u32>, stamp: u32, first: u32, steps: u32, free: array<u32, 4>, records: array<vec2<u32>> }
    @group(0) @binding(0) var<storage, read_write> log: Log;
    @group(0) @binding(1) var<storage, read> due: array<vec2<u32>>;

    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3<u32>) {
        if id.x < arrayLength(&due) && due[id.x].x - log.first < log.steps {
            log.records[atomicAdd(&log.count, 1u)] = due[id.x];
        }
    }
";

struct Alarms {
    /// The step and the number of each item.
    due: Vec<[u32; 2]>,
    shape: StreamShape,
    cadence: Cadence,
    submitted: Arc<AtomicUsize>,
}

impl Alarms {
    fn new(steps: impl IntoIterator<Item = u32>, in_a_log: usize, length: u32) -> Alarms {
        let due: Vec<_> = steps.into_iter().zip(0..).map(|(step, number)| [step, number]).collect();
        let shape = StreamShape::new(2, due.chunks(in_a_log).map(<[_]>::len).collect());
        Alarms { due, shape, cadence: Cadence::new(0..u64::MAX, length..=length), submitted: Arc::default() }
    }

    fn start(&self, gpu: &Gpu) -> Feed {
        let (device, stream) = (gpu.device(), Stream::new(gpu, self.shape.clone()).unwrap());
        let source = wgpu::ShaderSource::Wgsl(KERNEL.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let bind = |(log, due): (&wgpu::Buffer, &[[u32; 2]])| {
            let buffer = gpu.buffer("due", 2 * due.len(), wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST);
            gpu.queue().write_buffer(&buffer, 0, bytemuck::cast_slice(due));
            let entries = &[(0, log), (1, &buffer)]
                .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
            let layout = &pipeline.get_bind_group_layout(0);
            device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
        };
        let in_a_log = self.due.len().div_ceil(self.shape.capacities.len()).max(self.shape.capacities[0]);
        let bindings: Vec<_> = stream.logs().iter().zip(self.due.chunks(in_a_log)).map(bind).collect();
        let submitted = self.submitted.clone();
        Feed::start(stream, self.cadence.clone(), move |encoder, _| {
            submitted.fetch_add(1, Ordering::Relaxed);
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            for bindings in &bindings {
                pass.set_bind_group(0, bindings, &[]);
                pass.dispatch_workgroups(in_a_log.div_ceil(64) as u32, 1, 1);
            }
        })
    }

    /// Each batch must follow the last and hold just the items due in its steps. A picture then never has stripes.
    fn check(&self, batches: impl IntoIterator<Item = Result<Batch<Range<u64>>, Error>>) {
        let (mut sorted, mut next) = (self.due.clone(), 0);
        sorted.sort_unstable();
        let mut rest = &sorted[..];
        for batch in batches.into_iter().map(Result::unwrap) {
            let due;
            (due, rest) = rest.split_at(rest.partition_point(|item| u64::from(item[0]) < batch.tag.end));
            assert_eq!((batch.tag.start, &batch.records[..]), (next, due.as_flattened()));
            next = batch.tag.end;
        }
        assert!(rest.is_empty(), "{} never came", rest.len());
    }
}

#[test]
fn seeded_populations_come_whole_and_in_step_order() {
    let Some(gpu) = open(true) else { return };
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (population, last) = (1 + (random.usize(..20_000) >> random.u32(..14)), random.u32(1..200));
        let steps: Vec<_> = (0..population).map(|_| random.u32(..last) >> random.u32(..4)).collect();
        let mut alarms = Alarms::new(steps, population.div_ceil(random.usize(1..5)), 1 << random.u32(..7));
        alarms.shape.staging_words = [64, 65, 200, 5000, alarms.shape.staging_words][random.usize(..5)];
        alarms.check(alarms.start(&gpu));
    }
}

#[test]
fn all_can_finish_in_one_step_after_many_empty_batches() {
    let Some(gpu) = open(false) else { return };
    let mut alarms = Alarms::new([40; 9000], 9000, 1);
    alarms.shape.staging_words = 64;
    alarms.check(alarms.start(&gpu));
}

#[test]
fn the_last_records_keep_their_order_after_the_steps_run_out() {
    let Some(gpu) = open(false) else { return };
    let mut alarms = Alarms::new((0..6000).map(|number| number * 7 % 9), 2500, 2);
    (alarms.shape.staging_words, alarms.cadence) = (64, Cadence::new(0..5, 2..=2));
    let feed = alarms.start(&gpu);
    alarms.due.retain(|item| item[0] < 5);
    alarms.check(feed);
}

#[test]
fn a_slow_reader_holds_the_device_back_and_loses_nothing() {
    let Some(gpu) = open(false) else { return };
    let alarms = Alarms::new(0..400, 400, 1);
    let read = alarms.start(&gpu).enumerate().map(|(read, batch)| {
        std::thread::sleep(Duration::from_millis(if read < 3 { 100 } else { 0 }));
        assert!(alarms.submitted.load(Ordering::Relaxed) < read + 80);
        batch
    });
    alarms.check(read);
}

#[test]
fn polling_and_awaiting_give_the_same_batches() {
    let Some(gpu) = open(false) else { return };
    let alarms = Alarms::new((0..3000).map(|number| number % 97), 1000, 8);
    alarms.check(pollster::block_on(futures_lite::StreamExt::collect::<Vec<_>>(alarms.start(&gpu))));
    let mut feed = alarms.start(&gpu);
    alarms.check(std::iter::from_fn(|| {
        loop {
            match feed.poll() {
                Poll::Ready(item) => return item,
                Poll::Pending => std::thread::yield_now(),
            }
        }
    }));
}

#[test]
fn a_poll_does_not_wait_for_the_work() {
    let Some(gpu) = open(false) else { return };
    let (go, gate) = std::sync::mpsc::channel::<()>();
    let stream = Stream::new(&gpu, StreamShape::new(1, vec![1])).unwrap();
    let mut feed = Feed::start(stream, Cadence::new(0..1, 1..=1), move |_, _| _ = gate.recv());
    let was_pending = feed.poll().is_pending();
    drop(go);
    assert!(was_pending);
    assert_eq!(feed.map(|batch| batch.unwrap().tag).collect::<Vec<_>>(), [Range { start: 0, end: 1 }]);
}

#[test]
fn failures_end_the_feed_with_an_error() {
    let Some(gpu) = open(false) else { return };
    let mut alarms = Alarms::new([0; 100], 100, 1);
    alarms.shape.capacities = vec![99];
    assert_eq!(alarms.start(&gpu).last().unwrap().unwrap_err(), Error::Overflow);
    assert!(matches!(Stream::<()>::new(&gpu, StreamShape::new(2, vec![1 << 24])), Err(Error::Shape(_))));
    let endless = Alarms::new([u32::MAX], 1, 1).start(&gpu);
    gpu.destroy();
    assert!(matches!(endless.last(), Some(Err(Error::Lost(_)))));
}

#[test]
#[cfg(debug_assertions)]
fn a_record_from_outside_its_batch_is_caught() {
    let Some(gpu) = open(false) else { return };
    let stream = Stream::new(&gpu, StreamShape::new(1, vec![1])).unwrap();
    gpu.queue().write_buffer(&stream.logs()[0], 0, bytemuck::cast_slice(&[1_u32, 0, 0, 0, 0, 0, 0, 0, 77]));
    let feed = Feed::start(stream, Cadence::new(0..4, 4..=4), |_, _| {});
    let panic = std::thread::spawn(|| feed.count()).join().unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("outside its batch's 0..4"));
}
