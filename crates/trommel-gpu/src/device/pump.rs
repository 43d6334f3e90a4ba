//! What keeps a device busy with the batches of a feed.

use std::collections::VecDeque;
use std::ops::Range;

use wgpu::{Buffer, BufferUsages, CommandEncoder};

use crate::{Batch, Cadence, Error, Feed, Header, Stream, Target};

pub(super) type Item = Result<Batch<Range<u64>>, Error>;
type Encode = dyn FnMut(&mut CommandEncoder, &[Header]) + Send;

impl Feed {
    /// The word of a header that holds the low 32 bits of the batch's first step.
    pub const FIRST_STEP: usize = Header::FIRST_STEP;
    /// The word that holds its number of steps.
    pub const STEPS: usize = Header::STEPS;
    /// The first of the words that the feed leaves alone.
    pub const FREE: usize = Header::FREE + 2;
}

pub(super) struct Pump {
    pub stream: Stream<Range<u64>>,
    cadence: Cadence,
    encode: Box<Encode>,
    /// The stamp, the first step and the number of steps, from where they are copied to each log's header.
    header_words: Buffer,
    /// Those of the batches that have not been timed, oldest first.
    lengths: VecDeque<u64>,
    /// Whether the last batch ended before the host came to wait for it.
    is_starved: bool,
}

impl Pump {
    pub fn new(
        stream: Stream<Range<u64>>,
        cadence: Cadence,
        encode: impl FnMut(&mut CommandEncoder, &[Header]) + Send + 'static,
    ) -> Pump {
        let usage = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let header_words = stream.gpu().buffer("header words", Feed::FREE - Header::STAMP, usage);
        Pump { stream, cadence, encode: Box::new(encode), header_words, lengths: VecDeque::new(), is_starved: false }
    }

    /// Submits the batches that there is room for, and says whether there is more to read.
    pub fn refill(&mut self) -> Result<bool, Error> {
        let Pump { stream, cadence, encode, header_words, .. } = self;
        let (queue, logs, headers) = (stream.gpu().queue.clone(), stream.logs().to_vec(), stream.headers().to_vec());
        let mut counts = headers.iter().zip(&stream.shape().capacities);
        let is_full = counts.all(|(header, &capacity)| header.word(Header::COUNT) as usize >= capacity);
        while !is_full && stream.has_room() {
            // Short batches would not speed up readbacks that wait for the host, and would leave the device idle.
            let Some(steps) = cadence.next(stream.has_backlog() && !self.is_starved) else { break };
            let first = steps.start as u32;
            let length = steps.end - steps.start;
            self.lengths.push_back(length);
            stream.submit(steps, Target::Appended, |encoder, stamp| {
                queue.write_buffer(header_words, 0, bytemuck::cast_slice(&[stamp, first, length as u32]));
                for log in &logs {
                    encoder.copy_buffer_to_buffer(header_words, 4, log, 4 * Feed::FIRST_STEP as u64, 8);
                }
                encode(encoder, &headers);
                // The stamp comes last, so that work which a driver aborts half way lacks it.
                for log in &logs {
                    encoder.copy_buffer_to_buffer(header_words, 0, log, 4 * Header::STAMP as u64, 4);
                }
            })?;
        }
        Ok(!stream.is_idle())
    }

    /// Waits for one readback, and learns from its time.
    pub fn read_next(&mut self) -> Result<(), Error> {
        if let Some(timing) = self.stream.read_next()?
            && let Some(length) = self.lengths.pop_front()
        {
            self.is_starved = !timing.was_watched;
            if self.is_starved {
                self.cadence.learn_bound(length, timing.at_most);
            } else {
                self.cadence.learn(length, timing.at_most);
            }
        }
        Ok(())
    }

    /// The oldest batch, unsorted, if all of it has come.
    pub fn take_whole(&mut self) -> Result<Option<Batch<Range<u64>>>, Error> {
        self.stream
            .take_whole()
            .map(|batch| if batch.overflowed { Err(Error::Overflow) } else { Ok(batch) })
            .transpose()
    }
}
