//! Batches that change nothing, so that one which overflows can be run again.

use std::task::Poll;
use std::time::Duration;

use wgpu::BufferUsages;

use super::stream::BATCHES_AHEAD;
use crate::{Batch, Error, Gpu, Program, Shader, Stream, StreamShape, Target};

/// The sizes of a dispatcher's buffers, which are all made at the start.
#[derive(Clone, Copy, Debug)]
pub struct DispatchShape {
    /// The words in a record.
    pub record_words: usize,
    /// The most records in a batch.
    pub capacity: usize,
    /// The words of records in one readback.
    pub staging_words: usize,
    /// The most words of work in a batch.
    pub work_words: usize,
    /// The words of scratch memory.
    pub scratch_words: usize,
    /// How many of those, from the first, are zero at the start of each batch.
    pub cleared_words: usize,
}

/// What goes with one log.
#[derive(Debug)]
struct LogBindings {
    work: wgpu::Buffer,
    /// One for each program.
    bindings: Vec<wgpu::BindGroup>,
}

/// Runs generated shaders over a [`Stream`], each batch with a log to itself.
///
/// The kernels see up to three memories, in this order:
///
/// - `work`, read-only: the stamp, which one of them must copy to the header, then the words of the batch;
/// - `output`, atomic: a [`Header`](crate::Header) that starts as zeros, then the records;
/// - `scratch`, which passes data from one kernel of the batch to the next.
#[derive(Debug)]
pub struct Dispatcher<Tag> {
    stream: Stream<Tag>,
    programs: Vec<Program>,
    scratch: wgpu::Buffer,
    cleared_words: usize,
    per_log: Vec<LogBindings>,
    /// The batches submitted so far, which take the logs in turn.
    submitted: usize,
    /// How many of them are under way.
    pending: usize,
}

impl<Tag> Dispatcher<Tag> {
    /// Compiles the shaders that each batch runs, in order, and makes the buffers.
    pub fn new(gpu: &Gpu, shaders: &[Shader], shape: DispatchShape) -> Result<Self, Error> {
        let DispatchShape { record_words, capacity, staging_words, cleared_words, .. } = shape;
        let programs = shaders.iter().map(|shader| Program::compile(gpu, shader)).collect::<Result<Vec<_>, _>>()?;
        let logs = StreamShape::new(record_words, vec![capacity; BATCHES_AHEAD]);
        let stream = Stream::new(gpu, StreamShape { staging_words, ..logs })?;
        let storage = BufferUsages::STORAGE | BufferUsages::COPY_DST;
        let scratch = gpu.buffer("scratch", shape.scratch_words, storage);
        let mut per_log = Vec::new();
        for log in stream.logs() {
            // The stamp comes before the words of the batch.
            let work = gpu.buffer("work", 1 + shape.work_words, storage);
            let bindings = programs.iter().map(|program| program.bind(gpu, &[&work, log, &scratch])).collect();
            per_log.push(LogBindings { work, bindings });
        }
        gpu.check()?;
        Ok(Dispatcher { stream, programs, scratch, cleared_words, per_log, submitted: 0, pending: 0 })
    }

    /// Whether another batch can be submitted before one is received.
    pub fn has_room(&self) -> bool {
        self.pending < self.per_log.len()
    }

    /// Starts a batch, with this many workgroups for each shader. A kernel must ignore any further workgroups.
    ///
    /// # Panics
    /// If there is no room.
    pub fn submit(&mut self, tag: Tag, work: &[u32], workgroups: &[u32]) -> Result<(), Error> {
        let log = self.submitted % self.per_log.len();
        let queue = self.stream.gpu().queue.clone();
        self.stream.submit(tag, Target::Rewound(log), |encoder, stamp| {
            let own = &self.per_log[log];
            queue.write_buffer(&own.work, 0, bytemuck::cast_slice(&[&[stamp], work].concat()));
            encoder.clear_buffer(&self.scratch, 0, Some(4 * self.cleared_words as u64));
            for ((program, bindings), &count) in self.programs.iter().zip(&own.bindings).zip(workgroups) {
                program.dispatch(encoder, bindings, count);
            }
        })?;
        self.submitted += 1;
        self.pending += 1;
        Ok(())
    }

    /// Waits for the oldest batch, if any is under way.
    pub fn receive(&mut self) -> Result<Option<Batch<Tag>>, Error> {
        let batch = self.stream.receive()?;
        if batch.is_some() {
            self.pending -= 1;
        }
        Ok(batch)
    }

    /// The same, but it gives up on a readback that takes longer than `limit` to come.
    pub fn poll(&mut self, limit: Duration) -> Result<Poll<Option<Batch<Tag>>>, Error> {
        let batch = self.stream.poll(limit)?;
        if let Poll::Ready(Some(_)) = batch {
            self.pending -= 1;
        }
        Ok(batch)
    }

    /// Waits for the batches under way, and drops them.
    pub fn discard(&mut self) -> Result<(), Error> {
        self.pending = 0;
        self.stream.discard()
    }
}
