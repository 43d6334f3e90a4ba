//! The ordered stream: batches go in, and each comes back whole, sorted and in its turn.
//!
//! A batch's kernels see up to three memories, in this order:
//!
//! - `work`, read-only: the batch's stamp, then the words given to [`Stream::submit`];
//! - `output`, atomic: a [`Header`] that starts as zeros, then the records;
//! - `scratch`, which passes data from one kernel of the batch to the next.
//!
//! The header comes back first, with as many records as fit beside it. The rest follow through a ring of staging
//! buffers while later batches compute. Only a few batches are under way at once, so a slow reader stops the device.

use std::collections::VecDeque;

use wgpu::BufferUsages;

use crate::program::Program;
use crate::staging::{Readback, Staging};
use crate::{Error, Gpu, Shader};

/// The batches under way at once.
const LANES: usize = 3;
/// The staging buffers for records that do not fit beside their header.
const RING: usize = 3;

/// The first words of a batch's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header([u32; Header::WORDS]);

impl Header {
    /// Its length in words.
    pub const WORDS: usize = 8;
    /// The word that counts records. A kernel adds to it to claim a place, and writes there if it is below the capacity.
    pub const COUNT: usize = 0;
    /// The word to which a kernel must copy the first word of `work`.
    pub const STAMP: usize = 1;
    /// The first of the words that are the kernels' own.
    pub const FREE: usize = 2;

    /// The word at this place.
    pub fn word(&self, place: usize) -> u32 {
        self.0[place]
    }

    /// The number held by two words from this place, low word first.
    pub fn pair(&self, place: usize) -> u64 {
        u64::from(self.0[place + 1]) << 32 | u64::from(self.0[place])
    }
}

/// The sizes of a stream's buffers, which are all made at the start.
#[derive(Clone, Copy, Debug)]
pub struct StreamShape {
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

/// A batch that has come back.
#[derive(Debug)]
pub struct Batch<Tag> {
    /// What it was submitted with.
    pub tag: Tag,
    /// Its header.
    pub header: Header,
    /// Its records, one after another, in the lexicographic order of their words.
    pub records: Vec<u32>,
    /// Whether it had more records than the capacity. Those here are then an arbitrary part of them.
    pub overflowed: bool,
}

/// The buffers of one batch under way.
#[derive(Debug)]
struct Lane {
    work: wgpu::Buffer,
    output: wgpu::Buffer,
    staging: Staging,
    /// One for each program.
    bindings: Vec<wgpu::BindGroup>,
}

#[derive(Debug)]
struct Pending<Tag> {
    tag: Tag,
    stamp: u32,
    lane: Lane,
    readback: Readback,
}

/// Runs batches on a device and returns their records in order. After an error it is of no more use.
#[derive(Debug)]
pub struct Stream<Tag> {
    gpu: Gpu,
    shape: StreamShape,
    programs: Vec<Program>,
    scratch: wgpu::Buffer,
    ring: [Staging; RING],
    idle: Vec<Lane>,
    pending: VecDeque<Pending<Tag>>,
    last_stamp: u32,
}

impl<Tag> Stream<Tag> {
    /// Compiles the shaders that each batch runs, in order, and makes the buffers.
    pub fn new(gpu: &Gpu, shaders: &[Shader], mut shape: StreamShape) -> Result<Self, Error> {
        let programs = shaders.iter().map(|shader| Program::compile(gpu, shader)).collect::<Result<Vec<_>, _>>()?;
        let (storage, record_space) =
            (BufferUsages::STORAGE | BufferUsages::COPY_DST, shape.capacity * shape.record_words);
        shape.staging_words = shape.staging_words.min(record_space);
        let scratch = gpu.buffer("scratch", shape.scratch_words, storage);
        let staging = || Staging::new(gpu, Header::WORDS + shape.staging_words);
        let lane = |_| {
            let work = gpu.buffer("work", 1 + shape.work_words, storage);
            let output = gpu.buffer("output", Header::WORDS + record_space, storage | BufferUsages::COPY_SRC);
            let bindings = programs.iter().map(|program| program.bind(gpu, &[&work, &output, &scratch])).collect();
            Lane { work, output, staging: staging(), bindings }
        };
        let (idle, ring) = ((0..LANES).map(lane).collect(), std::array::from_fn(|_| staging()));
        gpu.check()?;
        Ok(Stream { gpu: gpu.clone(), shape, programs, scratch, ring, idle, pending: VecDeque::new(), last_stamp: 0 })
    }

    /// Whether another batch can be submitted before one is received.
    pub fn has_room(&self) -> bool {
        !self.idle.is_empty()
    }

    /// Starts a batch, with this many workgroups for each shader. A kernel must ignore any further workgroups.
    ///
    /// # Panics
    /// If there is no room.
    pub fn submit(&mut self, tag: Tag, work: &[u32], workgroups: &[u32]) -> Result<(), Error> {
        self.gpu.check()?;
        let lane = self.idle.pop().expect("a batch is received before another is submitted to a full stream");
        // Zero is never a stamp, because it is what a failing driver returns.
        self.last_stamp = self.last_stamp.checked_add(1).unwrap_or(1);
        self.gpu.queue.write_buffer(&lane.work, 0, bytemuck::cast_slice(&[&[self.last_stamp], work].concat()));
        let mut encoder = self.encoder();
        encoder.clear_buffer(&lane.output, 0, Some(4 * Header::WORDS as u64));
        encoder.clear_buffer(&self.scratch, 0, Some(4 * self.shape.cleared_words as u64));
        for ((program, bindings), &count) in self.programs.iter().zip(&lane.bindings).zip(workgroups) {
            program.dispatch(&mut encoder, bindings, count);
        }
        let start = 0..Header::WORDS + self.shape.staging_words;
        let readback = lane.staging.fetch(&self.gpu, encoder, &lane.output, &[start]);
        self.pending.push_back(Pending { tag, stamp: self.last_stamp, lane, readback });
        Ok(())
    }

    /// Waits for the oldest batch, if any is under way.
    pub fn receive(&mut self) -> Result<Option<Batch<Tag>>, Error> {
        let Some(Pending { tag, stamp, lane, readback }) = self.pending.pop_front() else { return Ok(None) };
        let StreamShape { record_words, capacity, .. } = self.shape;
        let mut records = Vec::new();
        let (header, words) = readback.read(&self.gpu, |words| {
            let (header, first) = stamped(words, stamp)?;
            let words = capacity.min(header.word(Header::COUNT) as usize) * record_words;
            records.reserve_exact(words);
            records.extend(&first[..words.min(first.len())]);
            Ok((header, words))
        })?;
        self.read_rest(&lane, stamp, words, &mut records)?;
        self.idle.push(lane);
        sort_records(&mut records, record_words);
        Ok(Some(Batch { tag, header, records, overflowed: header.word(Header::COUNT) as usize > capacity }))
    }

    /// Waits for the batches under way, and drops them.
    pub fn discard(&mut self) -> Result<(), Error> {
        while let Some(Pending { stamp, lane, readback, .. }) = self.pending.pop_front() {
            readback.read(&self.gpu, |words| stamped(words, stamp).map(drop))?;
            self.idle.push(lane);
        }
        Ok(())
    }

    fn encoder(&self) -> wgpu::CommandEncoder {
        self.gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default())
    }

    /// Fills `records` up to `words`. Each readback carries the header again, for its stamp.
    fn read_rest(&self, lane: &Lane, stamp: u32, words: usize, records: &mut Vec<u32>) -> Result<(), Error> {
        let step = self.shape.staging_words;
        let mut requests =
            (records.len()..words).step_by(step).zip(self.ring.iter().cycle()).map(|(start, staging)| {
                let stretch = Header::WORDS + start..Header::WORDS + words.min(start + step);
                staging.fetch(&self.gpu, self.encoder(), &lane.output, &[0..Header::WORDS, stretch])
            });
        let mut under_way: VecDeque<_> = requests.by_ref().take(RING).collect();
        while let Some(readback) = under_way.pop_front() {
            readback.read(&self.gpu, |words| stamped(words, stamp).map(|(_, more)| records.extend(more)))?;
            under_way.extend(requests.next());
        }
        Ok(())
    }
}

/// Splits a readback into its header and its records, if it has the right stamp.
fn stamped(words: &[u32], expected: u32) -> Result<(Header, &[u32]), Error> {
    let (header, records) = words.split_first_chunk().expect("a readback starts with a header");
    let found = header[Header::STAMP];
    if found == expected { Ok((Header(*header), records)) } else { Err(Error::WrongStamp { expected, found }) }
}

/// Puts records of `width` words in the order in which a stream releases them.
pub fn sort_records(records: &mut Vec<u32>, width: usize) {
    fn in_place<const WIDTH: usize>(records: &mut [u32]) {
        records.as_chunks_mut::<WIDTH>().0.sort_unstable();
    }
    match width {
        1 => in_place::<1>(records),
        2 => in_place::<2>(records),
        3 => in_place::<3>(records),
        4 => in_place::<4>(records),
        _ => {
            let mut sorted: Vec<_> = records.chunks(width).collect();
            sorted.sort_unstable();
            *records = sorted.concat();
        }
    }
}
