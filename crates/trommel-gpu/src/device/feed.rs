//! A stream that runs by itself, for work that takes steps until each item is done.

use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::thread::JoinHandle;

use async_channel::{Receiver, Sender};

use super::pump::{Item, Pump};
use crate::{Batch, Cadence, Error, Header, Stream, sort_records};

/// The batches that may wait for the sorter, and again for the reader, before the device is held back. More would ride
/// out longer pauses of the reader, and hold more records in memory.
const WAITING_BATCHES: usize = 32;

/// Batches of steps that run ahead of their reader, and reach it in step order. Each is tagged with its steps.
///
/// Every item of the work appends one record, in the step in which it finishes, and the first word of a record is the
/// low 32 bits of that step. A log's capacity is the number of its items, so there is always room, and the feed ends
/// when every log is full or the steps run out. Before each batch the feed writes its first step and its number of
/// steps to the headers. In WGSL a log is:
///
/// ```wgsl
/// struct Log {
///     count: atomic<u32>,
///     stamp: u32,
///     first_step: u32,
///     steps: u32,
///     free: array<u32, 4>,
///     records: array<Record>,
/// }
/// ```
///
/// Read it as an [`Iterator`], which sleeps until the next batch; with [`Feed::poll`], which never waits; or as a
/// [`futures_core::Stream`], under any executor. An error is the last item. A reader that falls some dozens of batches
/// behind holds the device back, and nothing is dropped. Dropping the feed stops it.
/// The crate's `own_kernel` example is a whole program.
#[derive(Debug)]
pub struct Feed {
    batches: Pin<Box<Receiver<Item>>>,
    threads: Vec<JoinHandle<()>>,
}

impl Feed {
    /// Starts the work. `encode` records the dispatches of one batch, on a thread of the feed's. It is given the
    /// latest headers, which are a few batches old; their counts tell how many items have finished at least.
    pub fn start(
        stream: Stream<Range<u64>>,
        cadence: Cadence,
        encode: impl FnMut(&mut wgpu::CommandEncoder, &[Header]) + Send + 'static,
    ) -> Feed {
        // Sorting has a thread of its own, so that the device need not wait for it.
        let (to_sorter, unsorted) = async_channel::bounded(WAITING_BATCHES);
        let (to_reader, batches) = async_channel::bounded(WAITING_BATCHES);
        let width = stream.shape().record_words;
        let first_step = cadence.remaining().start;
        let pump = std::thread::spawn(move || {
            if let Err(error) = hand_on(Pump::new(stream, cadence, encode), &to_sorter) {
                to_sorter.send_blocking(Err(error)).ok();
            }
        });
        let sorter = std::thread::spawn(move || sort(&unsorted, &to_reader, width, first_step));
        Feed { batches: Box::pin(batches), threads: vec![pump, sorter] }
    }

    /// The next item, or none at the end, if that is known yet.
    pub fn poll(&mut self) -> Poll<Option<Item>> {
        futures_core::Stream::poll_next(Pin::new(self), &mut Context::from_waker(Waker::noop()))
    }

    /// The same after sleeping until it is known, where a thread [can](crate::CAN_WAIT).
    #[doc(hidden)]
    pub fn wait(&mut self) -> Poll<Option<Item>> {
        Poll::Ready(self.next())
    }

    /// Passes on a thread's panic, which must not be taken for the end of the work.
    fn end(&mut self) -> Option<Item> {
        if let Err(panic) = self.threads.drain(..).try_for_each(JoinHandle::join) {
            std::panic::resume_unwind(panic);
        }
        None
    }
}

/// Hands on each batch once it is whole.
fn hand_on(mut pump: Pump, sorter: &Sender<Item>) -> Result<(), Error> {
    while !sorter.is_closed() && pump.refill()? {
        pump.read_next()?;
        while let Some(batch) = pump.take_whole()? {
            sorter.send_blocking(Ok(batch)).ok();
        }
    }
    pump.stream.discard()
}

/// Sorts the records of each batch, and passes it on to the reader.
fn sort(unsorted: &Receiver<Item>, reader: &Sender<Item>, width: usize, mut next_step: u64) {
    while let Ok(mut item) = unsorted.recv_blocking() {
        if let Ok(Batch { tag: steps, records, .. }) = &mut item {
            sort_records(records, width);
            let own = steps.start as u32..=(steps.end - 1) as u32;
            let found = || records.iter().step_by(width);
            debug_assert!(found().all(|step| own.contains(step)), "a record's step lies outside its batch's {steps:?}");
            debug_assert!(steps.start == next_step && found().is_sorted(), "steps reach the reader in rising order");
            next_step = steps.end;
        }
        if reader.send_blocking(item).is_err() {
            return;
        }
    }
}

impl Iterator for Feed {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        self.batches.recv_blocking().ok().or_else(|| self.end())
    }
}

impl futures_core::Stream for Feed {
    type Item = Item;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Item>> {
        self.batches.as_mut().poll_next(context).map(|item| item.or_else(|| self.end()))
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.batches.close();
        // A driver may crash if the process ends while a thread is inside it.
        for thread in self.threads.drain(..) {
            thread.join().ok();
        }
    }
}
