//! The ordered stream: batches go in, and each comes back whole, sorted and in its turn.

mod ledger;

use std::collections::VecDeque;
use std::task::Poll;
use std::time::Duration;

use trommel_clock::Instant;
use wgpu::BufferUsages;

use crate::{Batch, CAN_WAIT, Error, Gpu, Header, Readback, sort_records};
use ledger::{Ledger, Manifest};

/// The batches that the device has to work on at once: one runs and one is ready while the host reads a third. More
/// would only make each answer to the host come later.
pub(crate) const BATCHES_AHEAD: usize = 3;
/// The staging buffers. Those that no batch needs catch up on records, so more would clear a backlog in fewer waits.
const RING: usize = 8;
/// By default a readback holds the logs' words divided by this. Records trickle in over many batches, so larger
/// staging buffers would mostly stand empty.
const READBACKS_PER_LOG: usize = 100;
/// Within these limits: a tiny readback is all overhead, and the ring of the largest takes 256 MiB.
const LEAST_STAGING_WORDS: usize = 64;
const MOST_STAGING_WORDS: usize = 1 << 23;

/// The sizes of a stream's buffers, which are all made at the start.
#[derive(Clone, Debug)]
pub struct StreamShape {
    /// The words in a record.
    pub record_words: usize,
    /// The most records in each log. Work that is too large for one binding takes several.
    pub capacities: Vec<usize>,
    /// The words of records in one readback.
    pub staging_words: usize,
    /// Whether only headers are read, and records stay on the device.
    pub only_counts: bool,
}

impl StreamShape {
    /// Logs with these capacities, read a hundredth at a time, but 256 bytes at least.
    pub fn new(record_words: usize, capacities: Vec<usize>) -> StreamShape {
        let log_words = capacities.iter().sum::<usize>() * record_words;
        let staging_words = (log_words / READBACKS_PER_LOG).clamp(LEAST_STAGING_WORDS, MOST_STAGING_WORDS);
        StreamShape { record_words, capacities, staging_words, only_counts: false }
    }
}

/// Where a batch puts its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// In any log, after the records of earlier batches.
    Appended,
    /// From the start of this log, whose header is cleared first. Its last batch must have been received.
    Rewound(usize),
}

/// How long the device took for a batch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timing {
    pub at_most: Duration,
    /// Whether the host saw the batch end, so that the bound is close.
    pub was_watched: bool,
}

/// Runs batches of any work on a device, and returns their records in order. [`Feed`](crate::Feed) drives one for you.
///
/// Kernels append records to *logs*: storage buffers that start with a [`Header`]. The readback after each batch
/// brings its count, which marks its end, and the oldest records that are still to come. So one batch may take several
/// readbacks and one readback may serve several batches, while later ones compute. Only a few are under way at once,
/// so a slow reader stops the device. After an error a stream is of no more use.
#[derive(Debug)]
pub struct Stream<Tag> {
    gpu: Gpu,
    logs: Vec<wgpu::Buffer>,
    ledger: Ledger<Tag>,
    /// The staging buffers that are free.
    idle: Vec<wgpu::Buffer>,
    under_way: VecDeque<(Readback, Manifest, Instant)>,
    /// When a batch was last seen to end.
    last_end: Instant,
    /// Since when the oldest readback has been waited for in vain.
    missed: Option<Instant>,
}

impl<Tag> Stream<Tag> {
    /// Makes the buffers.
    pub fn new(gpu: &Gpu, shape: StreamShape) -> Result<Self, Error> {
        let limits = gpu.device.limits();
        let largest = (limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) / 4) as usize;
        let words = |capacity: &usize| capacity.saturating_mul(shape.record_words).saturating_add(Header::WORDS);
        if shape.record_words == 0 || shape.staging_words == 0 || shape.capacities.is_empty() {
            return Err(Error::Shape("a stream needs a log, and a word in each record and each readback"));
        }
        if shape.capacities.iter().any(|capacity| words(capacity) > largest) {
            return Err(Error::Shape("a log is larger than one binding; spread the records over several"));
        }
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST | BufferUsages::COPY_SRC;
        let logs: Vec<_> = shape.capacities.iter().map(|capacity| gpu.buffer("log", words(capacity), usage)).collect();
        let staged = logs.len() * Header::WORDS + if shape.only_counts { 0 } else { shape.staging_words };
        let staging = |_| gpu.buffer("staging", staged, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let idle = (0..RING).map(staging).collect();
        let ledger = Ledger::new(shape);
        gpu.check()?;
        Ok(Stream {
            gpu: gpu.clone(),
            logs,
            ledger,
            idle,
            under_way: VecDeque::new(),
            last_end: Instant::now(),
            missed: None,
        })
    }

    /// The logs, to bind to kernels.
    pub fn logs(&self) -> &[wgpu::Buffer] {
        &self.logs
    }

    /// The sizes that it was made with.
    pub fn shape(&self) -> &StreamShape {
        &self.ledger.shape
    }

    /// The latest header that has come back from each log, or zeros.
    pub fn headers(&self) -> &[Header] {
        &self.ledger.headers
    }

    /// Whether another batch can be submitted before one is received.
    pub fn has_room(&self) -> bool {
        self.ledger.uncounted() < BATCHES_AHEAD
    }

    /// Starts a batch. `encode` records its work, which must put the given stamp in the header of each log that the
    /// target names, best as its last act. A failing driver can abort work or return zeros without an error, and the
    /// stamp shows that.
    ///
    /// # Panics
    /// If there is no room, or the target is a log to rewind that is still being read.
    pub fn submit(
        &mut self,
        tag: Tag,
        target: Target,
        encode: impl FnOnce(&mut wgpu::CommandEncoder, u32),
    ) -> Result<(), Error> {
        self.gpu.check()?;
        assert!(self.has_room(), "a batch is received before another is submitted to a full stream");
        let manifest = self.ledger.begin(tag, target);
        let mut encoder = self.encoder();
        if let Target::Rewound(log) = target {
            encoder.clear_buffer(&self.logs[log], 0, Some(4 * Header::WORDS as u64));
        }
        encode(&mut encoder, manifest.stamp());
        self.fetch(encoder, manifest);
        Ok(())
    }

    /// Waits for the oldest batch, if any is under way.
    pub fn receive(&mut self) -> Result<Option<Batch<Tag>>, Error> {
        loop {
            if let Some(mut batch) = self.take_whole() {
                sort_records(&mut batch.records, self.shape().record_words);
                return Ok(Some(batch));
            }
            if self.is_idle() {
                return Ok(None);
            }
            self.read_next()?;
        }
    }

    /// Like [`Stream::receive`], but it gives up on a readback that takes longer than `limit` to come.
    pub fn poll(&mut self, limit: Duration) -> Result<Poll<Option<Batch<Tag>>>, Error> {
        while !self.ledger.has_whole() && !self.is_idle() {
            if !self.is_next_ready(limit)? {
                return Ok(Poll::Pending);
            }
            self.read_oldest()?;
        }
        self.receive().map(Poll::Ready)
    }

    /// Asks for what it can of the backlog, and says whether the oldest readback comes within `limit`.
    pub(crate) fn is_next_ready(&mut self, limit: Duration) -> Result<bool, Error> {
        self.catch_up();
        let began = Instant::now();
        if self.under_way.front().is_none_or(|(readback, ..)| readback.arrives_within(limit)) {
            return Ok(true);
        }
        let waited = self.missed.get_or_insert(began).elapsed();
        self.gpu.patience.filter(|&patience| waited >= patience).map_or(Ok(false), |it| Err(Error::Hung(it)))
    }

    /// Waits for the batches under way, and drops them. In a browser they end unseen, before any later work starts.
    pub fn discard(&mut self) -> Result<(), Error> {
        while CAN_WAIT && !self.under_way.is_empty() {
            self.read_oldest()?;
        }
        for (Readback { buffer, .. }, ..) in self.under_way.drain(..) {
            self.idle.push(self.gpu.buffer("staging", buffer.size() as usize / 4, buffer.usage()));
            buffer.destroy();
        }
        self.missed = None;
        self.ledger.forget();
        Ok(())
    }

    pub(crate) fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Whether records are waiting for a staging buffer.
    pub(crate) fn has_backlog(&self) -> bool {
        self.ledger.has_backlog()
    }

    /// Whether there is nothing more to read.
    pub(crate) fn is_idle(&self) -> bool {
        self.under_way.is_empty() && !self.has_backlog()
    }

    /// The oldest batch, unsorted, if all of it has come.
    pub(crate) fn take_whole(&mut self) -> Option<Batch<Tag>> {
        self.ledger.take_whole()
    }

    /// Asks for what it can of the backlog, and waits for one readback. If that ends a batch, it gives its time.
    pub(crate) fn read_next(&mut self) -> Result<Option<Timing>, Error> {
        self.catch_up();
        self.read_oldest()
    }

    fn catch_up(&mut self) {
        // One staging buffer stays free for each batch that may still be submitted.
        while self.idle.len() + self.ledger.uncounted() > BATCHES_AHEAD
            && let Some(manifest) = self.ledger.catch_up()
        {
            self.fetch(self.encoder(), manifest);
        }
    }

    fn read_oldest(&mut self) -> Result<Option<Timing>, Error> {
        let Some((readback, manifest, submitted)) = self.under_way.pop_front() else { return Ok(None) };
        let was_watched = readback.wait()? | self.missed.take().is_some();
        // A batch starts when it is submitted or when the one before it ends, whichever is later.
        let timing =
            manifest.ends_batch().then(|| Timing { at_most: submitted.max(self.last_end).elapsed(), was_watched });
        if was_watched && manifest.ends_batch() {
            self.last_end = Instant::now();
        }
        self.idle.push(readback.buffer.clone());
        readback.read(|words| self.ledger.arrive(manifest, words))??;
        Ok(timing)
    }

    fn encoder(&self) -> wgpu::CommandEncoder {
        self.gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default())
    }

    /// Submits the encoder's work, followed by the manifest's copies to a staging buffer.
    fn fetch(&mut self, mut encoder: wgpu::CommandEncoder, manifest: Manifest) {
        let staging = self.idle.pop().expect("a staging buffer is kept for each batch that there is room for");
        let mut bytes = 0;
        for (log, words) in manifest.copies() {
            let size = 4 * words.len() as u64;
            encoder.copy_buffer_to_buffer(&self.logs[log], 4 * words.start as u64, &staging, bytes, size);
            bytes += size;
        }
        let readback = self.gpu.fetch(encoder, &staging, bytes);
        self.under_way.push_back((readback, manifest, Instant::now()));
    }
}
