//! What comes out of a stream.

use rayon::slice::ParallelSliceMut;

/// The first words of a log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header(pub(crate) [u32; Header::WORDS]);

impl Header {
    /// Its length in words.
    pub const WORDS: usize = 8;
    /// The word that counts records. A kernel adds to it to claim a place, and writes there if that is below the
    /// capacity.
    pub const COUNT: usize = 0;
    /// The word that must hold the stamp of a batch once it has run.
    pub const STAMP: usize = 1;
    /// The first of the words that the stream leaves alone.
    pub const FREE: usize = 2;
    /// In the log of a feed, the word that holds the low 32 bits of the batch's first step.
    pub const FIRST_STEP: usize = Header::FREE;
    /// The word there that holds its number of steps.
    pub const STEPS: usize = Header::FREE + 1;

    /// The word at this place.
    pub fn word(&self, place: usize) -> u32 {
        self.0[place]
    }

    /// The number held by two words from this place, low word first.
    pub fn pair(&self, place: usize) -> u64 {
        u64::from(self.0[place + 1]) << 32 | u64::from(self.0[place])
    }
}

/// A batch that has come back whole.
#[derive(Debug)]
pub struct Batch<Tag> {
    /// What it was submitted with.
    pub tag: Tag,
    /// The header of each log that it could append to, as it left them.
    pub headers: Vec<Header>,
    /// Its records, one after another, in the lexicographic order of their words.
    pub records: Vec<u32>,
    /// Whether it had more records than there was room for. Those here are then an arbitrary part of them.
    pub overflowed: bool,
}

/// Puts records of `width` words in the order in which a stream releases them.
pub fn sort_records(records: &mut Vec<u32>, width: usize) {
    fn lead<const WIDTH: usize>(record: &[u32; WIDTH]) -> u64 {
        u64::from(record[0]) << 32 | u64::from(record[1])
    }
    fn in_place<const WIDTH: usize>(records: &mut [u32]) {
        // Comparing the first two words as one number is several times faster, and seldom leaves a tie.
        let records = records.as_chunks_mut::<WIDTH>().0;
        records.par_sort_unstable_by(|a, b| lead(a).cmp(&lead(b)).then_with(|| a[2..].cmp(&b[2..])));
    }
    match width {
        // The records of a batch differ in few bytes, and a radix sort passes over the others.
        1 => radsort::sort(records),
        2 => radsort::sort_by_key(records.as_chunks_mut::<2>().0, lead),
        3 => in_place::<3>(records),
        4 => in_place::<4>(records),
        _ => {
            let mut sorted: Vec<_> = records.chunks(width).collect();
            sorted.par_sort_unstable();
            *records = sorted.concat();
        }
    }
}
