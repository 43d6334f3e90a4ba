//! Which records belong to which batch, and which of them have been asked for. Nothing here touches a device.
//!
//! A batch's count tells where its records end in a log, and they start where those of the batch before it ended.
//! They are asked for oldest first and readbacks come in order, so each batch is filled from front to back.

use std::collections::VecDeque;
use std::ops::Range;

use super::{StreamShape, Target};
use crate::{Batch, Error, Header};

/// Words of records in one log that belong to the batch with this serial number.
#[derive(Debug)]
struct Segment {
    serial: u64,
    log: usize,
    words: Range<usize>,
}

/// What one readback holds: headers, then segments, then a guess.
#[derive(Debug)]
pub(super) struct Manifest {
    /// The logs whose headers come first, and the stamp that those must have.
    logs: Range<usize>,
    stamp: u32,
    /// The serial number of the batch that these headers end, unless they are here only for their stamp.
    ends: Option<u64>,
    segments: Vec<Segment>,
    /// The first words of a rewound log, copied before it is known how many of them are records. A batch with few
    /// records then needs no second readback.
    guess: usize,
}

impl Manifest {
    pub fn stamp(&self) -> u32 {
        self.stamp
    }

    pub fn ends_batch(&self) -> bool {
        self.ends.is_some()
    }

    /// The words to copy, each with its log.
    pub fn copies(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let segments = self.segments.iter().map(|segment| (segment.log, segment.words.clone()));
        // Segments count from a log's first record, which follows its header.
        let records = segments.chain([(self.logs.start, 0..self.guess)]).filter(|(_, words)| !words.is_empty());
        let headers = self.logs.clone().map(|log| (log, 0..Header::WORDS));
        headers.chain(records.map(|(log, words)| (log, Header::WORDS + words.start..Header::WORDS + words.end)))
    }
}

#[derive(Debug)]
struct OpenBatch<Tag> {
    batch: Batch<Tag>,
    logs: Range<usize>,
    /// The words of all its records, once its count has come.
    words: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Log {
    /// Where the words of the next batch to be counted start.
    counted: usize,
    /// The words that have come back.
    read: usize,
    /// The stamp of the last batch submitted.
    stamp: u32,
}

#[derive(Debug)]
pub(super) struct Ledger<Tag> {
    pub shape: StreamShape,
    logs: Vec<Log>,
    open: VecDeque<OpenBatch<Tag>>,
    /// The serial number of the first open batch.
    released: u64,
    /// The records that are known of and have not been asked for.
    backlog: VecDeque<Segment>,
    /// The latest header of each log.
    pub headers: Vec<Header>,
}

impl<Tag> Ledger<Tag> {
    pub fn new(shape: StreamShape) -> Self {
        let (logs, headers) = shape.capacities.iter().map(|_| (Log::default(), Header::default())).unzip();
        Ledger { shape, logs, open: VecDeque::new(), released: 0, backlog: VecDeque::new(), headers }
    }

    /// The batches whose count has not come.
    pub fn uncounted(&self) -> usize {
        self.open.iter().rev().take_while(|open| open.words.is_none()).count()
    }

    pub fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    /// Opens a batch, and plans the readback that follows its work.
    pub fn begin(&mut self, tag: Tag, target: Target) -> Manifest {
        let serial = self.released + self.open.len() as u64;
        // Zero is never a stamp, because it is what a failing driver returns.
        let stamp = (serial % u64::from(u32::MAX)) as u32 + 1;
        let segments = self.take_backlog();
        let (logs, guess) = match target {
            Target::Appended => (0..self.logs.len(), 0),
            Target::Rewound(log) => {
                assert!(self.open.iter().all(|open| !open.logs.contains(&log)), "a log is read before it is rewound");
                self.logs[log] = Log::default();
                let room = self.shape.staging_words - segments.iter().map(|it| it.words.len()).sum::<usize>();
                (log..log + 1, room.min(self.readable_words(log, usize::MAX)))
            }
        };
        for log in &mut self.logs[logs.clone()] {
            log.stamp = stamp;
        }
        let batch = Batch { tag, headers: Vec::new(), records: Vec::new(), overflowed: false };
        self.open.push_back(OpenBatch { batch, logs: logs.clone(), words: None });
        Manifest { logs, stamp, ends: Some(serial), segments, guess }
    }

    /// Plans a readback of the backlog alone, if there is one.
    pub fn catch_up(&mut self) -> Option<Manifest> {
        let log = self.backlog.front()?.log;
        // A header comes too, so that zeros from a failing driver cannot pass for records.
        let stamp = self.logs[log].stamp;
        let segments = self.take_backlog();
        Some(Manifest { logs: log..log + 1, stamp, ends: None, segments, guess: 0 })
    }

    /// As much of the backlog as one staging buffer holds.
    fn take_backlog(&mut self) -> Vec<Segment> {
        let mut room = self.shape.staging_words;
        let mut taken = Vec::new();
        while let Some(Segment { serial, log, words }) = self.backlog.front_mut().filter(|_| room > 0) {
            let end = words.end.min(words.start + room);
            taken.push(Segment { serial: *serial, log: *log, words: words.start..end });
            room -= end - words.start;
            words.start = end;
            self.backlog.pop_front_if(|rest| rest.words.is_empty());
        }
        taken
    }

    /// The words to read of a log whose count is this.
    fn readable_words(&self, log: usize, count: usize) -> usize {
        if self.shape.only_counts { 0 } else { count.min(self.shape.capacities[log]) * self.shape.record_words }
    }

    /// Takes in the oldest readback.
    pub fn arrive(&mut self, manifest: Manifest, words: &[u32]) -> Result<(), Error> {
        let (headers, mut records) = words.split_at(manifest.logs.len() * Header::WORDS);
        let headers: Vec<_> = headers.as_chunks().0.iter().copied().map(Header).collect();
        if let Some(found) = headers.iter().map(|it| it.word(Header::STAMP)).find(|&found| found != manifest.stamp) {
            return Err(Error::WrongStamp { expected: manifest.stamp, found });
        }
        for segment in &manifest.segments {
            let (own, rest) = records.split_at(segment.words.len());
            self.fill(segment, own);
            records = rest;
        }
        let Some(serial) = manifest.ends else { return Ok(()) };
        self.count(serial, headers, records)
    }

    fn fill(&mut self, segment: &Segment, words: &[u32]) {
        let log = &mut self.logs[segment.log];
        debug_assert_eq!(segment.words.start, log.read, "the batches of a log follow one another without a gap");
        log.read = segment.words.end;
        self.open[(segment.serial - self.released) as usize].batch.records.extend_from_slice(words);
    }

    /// Marks the end of a batch in each of its logs.
    fn count(&mut self, serial: u64, headers: Vec<Header>, guess: &[u32]) -> Result<(), Error> {
        let place = (serial - self.released) as usize;
        let mut total = 0;
        let mut overflowed = false;
        for (log, header) in self.open[place].logs.clone().zip(&headers) {
            let count = header.word(Header::COUNT) as usize;
            let start = self.logs[log].counted;
            let end = self.readable_words(log, count);
            if end < start {
                return Err(Error::Device("the count of its records went down".to_owned()));
            }
            let guessed = guess.len().min(end - start);
            if guessed > 0 {
                self.fill(&Segment { serial, log, words: start..start + guessed }, &guess[..guessed]);
            }
            if start + guessed < end {
                self.backlog.push_back(Segment { serial, log, words: start + guessed..end });
            }
            self.logs[log].counted = end;
            self.headers[log] = *header;
            total += end - start;
            overflowed |= count > self.shape.capacities[log];
        }
        let OpenBatch { batch, words, .. } = &mut self.open[place];
        batch.records.reserve_exact(total - batch.records.len());
        batch.headers = headers;
        batch.overflowed = overflowed;
        *words = Some(total);
        Ok(())
    }

    /// Whether all of the oldest batch has come.
    pub fn has_whole(&self) -> bool {
        self.open.front().is_some_and(|open| open.words.is_some_and(|words| open.batch.records.len() >= words))
    }

    /// The oldest batch, if all of it has come. Its records are not sorted yet.
    pub fn take_whole(&mut self) -> Option<Batch<Tag>> {
        if !self.has_whole() {
            return None;
        }
        let OpenBatch { batch, words, .. } = self.open.pop_front()?;
        debug_assert_eq!(Some(batch.records.len()), words, "a batch holds its own records, and all of them");
        self.released += 1;
        Some(batch)
    }

    /// Drops every open batch. No readback may be under way.
    pub fn forget(&mut self) {
        self.released += self.open.len() as u64;
        self.open.clear();
        self.backlog.clear();
        for log in &mut self.logs {
            log.read = log.counted;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Logs in host memory, and the readbacks made of them.
    struct Simulation {
        ledger: Ledger<usize>,
        logs: Vec<Vec<u32>>,
        under_way: VecDeque<(Manifest, Vec<u32>)>,
    }

    impl Simulation {
        fn new(logs: usize, staging_words: usize) -> Self {
            let ledger = Ledger::new(StreamShape { staging_words, ..StreamShape::new(2, vec![10_000; logs]) });
            Simulation { ledger, logs: vec![vec![0; Header::WORDS]; logs], under_way: VecDeque::new() }
        }

        fn copy(&mut self, manifest: Manifest) {
            let words = manifest.copies().flat_map(|(log, words)| self.logs[log][words].to_vec()).collect();
            self.under_way.push_back((manifest, words));
        }

        /// Returns the records of the batch.
        fn submit(&mut self, tag: usize, counts: &[u32]) -> Vec<u32> {
            let manifest = self.ledger.begin(tag, Target::Appended);
            let mut records = Vec::new();
            for (log, &count) in self.logs.iter_mut().zip(counts) {
                let start = log.len();
                log.extend((0..count).flat_map(|place| [tag as u32, place]));
                records.extend(&log[start..]);
                log[Header::COUNT] += count;
                log[Header::STAMP] = manifest.stamp;
            }
            self.copy(manifest);
            records
        }

        fn read(&mut self) -> Vec<Batch<usize>> {
            if let Some((manifest, words)) = self.under_way.pop_front() {
                self.ledger.arrive(manifest, &words).unwrap();
            }
            std::iter::from_fn(|| self.ledger.take_whole()).collect()
        }

        fn catch_up(&mut self) {
            if let Some(manifest) = self.ledger.catch_up() {
                self.copy(manifest);
            }
        }
    }

    #[test]
    fn any_interleaving_gives_each_batch_its_own_records() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let logs = random.usize(1..4);
            let mut sent = Vec::new();
            let mut got = Vec::new();
            let mut simulation = Simulation::new(logs, random.usize(1..200));
            while got.len() < 30 {
                match random.u8(..3) {
                    0 if sent.len() < 30 => {
                        let counts: Vec<_> = (0..logs).map(|_| random.u32(..300) >> random.u32(..12)).collect();
                        sent.push((sent.len(), simulation.submit(sent.len(), &counts)));
                    }
                    1 => simulation.catch_up(),
                    _ => got.extend(simulation.read().into_iter().map(|batch| (batch.tag, batch.records))),
                }
            }
            assert_eq!(got, sent, "seed {seed}");
        }
    }

    #[test]
    fn one_readback_can_finish_several_batches_and_an_empty_one_waits_its_turn() {
        let mut simulation = Simulation::new(1, 64);
        for (tag, count) in [3, 0, 5].into_iter().enumerate() {
            simulation.submit(tag, &[count]);
        }
        assert!((0..3).all(|_| simulation.read().is_empty()));
        simulation.catch_up();
        assert_eq!(simulation.read().iter().map(|batch| batch.records.len()).collect::<Vec<_>>(), [6, 0, 10]);
    }

    #[test]
    fn zeros_in_place_of_records_are_an_error() {
        let mut simulation = Simulation::new(1, 64);
        simulation.submit(0, &[3]);
        simulation.read();
        let manifest = simulation.ledger.catch_up().unwrap();
        assert_eq!(simulation.ledger.arrive(manifest, &[0; 14]), Err(Error::WrongStamp { expected: 1, found: 0 }));
    }
}
