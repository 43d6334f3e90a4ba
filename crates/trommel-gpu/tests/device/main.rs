//! The generator and the stream on a real adapter. Without one the tests are skipped, or fail if `CI` is set.

mod conformance;
mod dispatcher;
mod feed;

use std::io::Write;

use trommel_gpu::{Capabilities, DispatchShape, Dispatcher, Error, Gpu, Header, Request, Shader};
use trommel_ir::{Access, Builtin, KernelBuilder, MemoryId, NodeId};

fn open(baseline: bool) -> Option<Gpu> {
    match Gpu::open(Request { baseline, hardware_only: false }) {
        Err(Error::NoAdapter) if std::env::var_os("CI").is_none() => {
            // Written past the test harness, which hides what a passing test prints.
            writeln!(std::io::stderr(), "SKIPPED {}: no GPU", std::thread::current().name()?).ok().and(None)
        }
        opened => Some(opened.unwrap()),
    }
}

/// A kernel under construction whose threads each append records.
struct Appender {
    kernel: KernelBuilder,
    work: MemoryId,
    output: MemoryId,
    /// The thread's number in the dispatch.
    thread: NodeId,
    /// What to generate for, if not all that the device has.
    capabilities: Option<Capabilities>,
}

impl Appender {
    fn new(threads: u32, stamps: bool) -> Self {
        let mut kernel = KernelBuilder::new(threads);
        let (work, output) = (kernel.memory("work", Access::ReadOnly), kernel.memory("output", Access::Atomic));
        let (group, local) = (kernel.builtin(Builtin::Workgroup), kernel.builtin(Builtin::Thread));
        let thread = kernel.scale_and_add(group, threads.into(), local);
        if stamps {
            let (first, place) = (kernel.word(0), kernel.word(Header::STAMP as u32));
            let stamp = kernel.load(work, first);
            kernel.write(output, place, &[stamp]);
        }
        Appender { kernel, work, output, thread, capabilities: None }
    }

    /// The word of work at `offset + stride * thread`.
    fn load(&mut self, offset: usize, stride: usize) -> NodeId {
        let offset = self.kernel.word(1 + offset as u32);
        let index = self.kernel.scale_and_add(self.thread, stride as i128, offset);
        self.kernel.load(self.work, index)
    }

    fn into_stream(
        mut self,
        gpu: &Gpu,
        condition: NodeId,
        record: &[NodeId],
        shape: DispatchShape,
    ) -> Result<Dispatcher<usize>, Error> {
        let output = self.output;
        self.kernel.when(condition, |kernel| {
            let (count, one) = (kernel.word(Header::COUNT as u32), kernel.word(1));
            let place = kernel.atomic_add(output, count, one);
            let fits = kernel.with_int(trommel_ir::Op::Lt, place, shape.capacity as i128);
            kernel.when(fits, |kernel| {
                for (offset, &word) in (Header::WORDS as u32..).zip(record) {
                    let offset = kernel.word(offset);
                    let index = kernel.scale_and_add(place, record.len() as i128, offset);
                    kernel.write(output, index, &[word]);
                }
            });
        });
        let shader = Shader::generate(
            &self.kernel.finish().verify().unwrap(),
            self.capabilities.unwrap_or(gpu.adapter().capabilities),
        )?;
        Dispatcher::new(gpu, &[shader], shape)
    }
}

fn shape(record_words: usize, capacity: usize, staging_words: usize, work_words: usize) -> DispatchShape {
    DispatchShape { record_words, capacity, staging_words, work_words, scratch_words: 0, cleared_words: 0 }
}
