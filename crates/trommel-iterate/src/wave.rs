//! The candidates that finished in a range of steps.

use std::ops::Range;
use std::sync::Arc;

use trommel_ir::Value;

use crate::blueprint::RecordFormat;
use crate::starters::Starters;

/// The step of a record from among these, which differ only in their low 32 bits.
#[inline]
pub(crate) fn step_of(steps: &Range<u64>, record: &[u32]) -> u64 {
    steps.start & !u64::from(u32::MAX) | u64::from(record[0])
}

/// All the candidates that finished in a range of steps, by step and then by number.
#[derive(Clone, Debug)]
pub struct Wave {
    pub(crate) steps: Range<u64>,
    pub(crate) records: Vec<u32>,
    pub(crate) format: Arc<RecordFormat>,
    pub(crate) starters: Arc<Starters>,
}

impl Default for Wave {
    fn default() -> Self {
        let format = Arc::new(RecordFormat { words: RecordFormat::HEAD_WORDS, ..RecordFormat::default() });
        Wave { steps: 0..0, records: Vec::new(), format, starters: Arc::new(Starters::Range(0..0)) }
    }
}

impl Wave {
    /// The steps, which start where those of the wave before ended.
    pub fn steps(&self) -> Range<u64> {
        self.steps.clone()
    }

    /// How many candidates it holds.
    pub fn len(&self) -> usize {
        self.records.len() / self.format.words
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// Leaves out the steps before one.
    pub(crate) fn skip_to(&mut self, step: u64) {
        if step > self.steps.start {
            let earlier = self.iter().take_while(|&(own, _)| own < step).count();
            self.records.drain(..earlier * self.format.words);
            self.steps = step..self.steps.end.max(step);
        }
    }

    #[inline]
    fn read(&self, record: &[u32]) -> (u64, u128) {
        (step_of(&self.steps, record), self.starters.number(record[1]))
    }

    /// The step and the number of each candidate.
    pub fn iter(&self) -> impl Iterator<Item = (u64, u128)> {
        self.records.chunks_exact(self.format.words).map(|record| self.read(record))
    }

    /// Those of the candidate at this place, and its last state, of which only the reported variables are right.
    pub fn get(&self, place: usize) -> Option<(u64, u128, Vec<Value>)> {
        let record = self.records.chunks_exact(self.format.words).nth(place)?;
        let mut state = self.format.steady.clone();
        for field in &self.format.fields {
            state[field.in_problem] = field.read(record);
        }
        let (step, number) = self.read(record);
        Some((step, number, state))
    }
}
