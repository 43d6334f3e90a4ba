//! The feed of a browser, which has no threads.

use std::ops::Range;
use std::task::Poll;
use std::time::Duration;

use super::pump::{Item, Pump};
use crate::{Batch, Cadence, Error, Header, Stream, sort_records};

/// Batches of steps that reach their reader in step order. The device is given more only while it is polled.
pub struct Feed(Pump);

impl Feed {
    /// Prepares the work. `encode` records the dispatches of one batch, given the latest headers.
    pub fn start(
        stream: Stream<Range<u64>>,
        cadence: Cadence,
        encode: impl FnMut(&mut wgpu::CommandEncoder, &[Header]) + Send + 'static,
    ) -> Feed {
        Feed(Pump::new(stream, cadence, encode))
    }

    /// The next item, or none at the end. If that is not known yet, a readback has been [missed](crate::browser::missed).
    pub fn wait(&mut self) -> Poll<Option<Item>> {
        self.next_batch().map_or_else(|error| Poll::Ready(Some(Err(error))), |batch| batch.map(|it| it.map(Ok)))
    }

    fn next_batch(&mut self) -> Result<Poll<Option<Batch<Range<u64>>>>, Error> {
        let Feed(pump) = self;
        loop {
            let has_more = pump.refill()?;
            if let Some(mut batch) = pump.take_whole()? {
                sort_records(&mut batch.records, pump.stream.shape().record_words);
                return Ok(Poll::Ready(Some(batch)));
            }
            if !has_more {
                return Ok(Poll::Ready(None));
            }
            if !pump.stream.is_next_ready(Duration::ZERO)? {
                return Ok(Poll::Pending);
            }
            pump.read_next()?;
        }
    }
}
