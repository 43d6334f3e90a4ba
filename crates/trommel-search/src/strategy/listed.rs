//! Judging only the candidates that the caller lists, such as the results of shards.

use std::ops::Range;
use std::time::Duration;

use trommel_space::Problem;

use super::{Strategy, Stride};
use crate::Error;
use crate::collector::Collector;
use crate::judge::Judge;
use crate::task::Task;

/// The rising numbers that are judged at a time, which bounds the results that wait for a reader.
const BATCH: usize = 1 << 16;

pub(crate) struct Listed<'a> {
    judge: Judge<'a>,
    batches: Box<dyn Iterator<Item = Vec<u128>> + Send + 'a>,
    /// What has not been judged of the last batch.
    left: Vec<u128>,
    /// The candidates that it has not reported as covered.
    uncovered: Range<u128>,
    /// Whether the numbers are known to rise, so that all before the next are covered.
    rises: bool,
}

impl<'a> Listed<'a> {
    pub fn new(problem: &'a Problem, task: &Task, batches: Box<dyn Iterator<Item = Vec<u128>> + Send + 'a>) -> Self {
        Listed { judge: task.judge(problem), batches, left: Vec::new(), uncovered: task.numbers.clone(), rises: false }
    }

    /// One for rising numbers, of which it skips any before the task's.
    pub fn rising(problem: &'a Problem, task: &Task, mut numbers: Vec<u128>) -> Self {
        numbers.retain(|number| task.numbers.contains(number));
        let batches: Vec<_> = numbers.chunks(BATCH).map(<[_]>::to_vec).collect();
        Listed { rises: true, ..Listed::new(problem, task, Box::new(batches.into_iter())) }
    }

    fn cover_to(&mut self, end: u128) -> Stride {
        Stride { covered: end - std::mem::replace(&mut self.uncovered.start, end), ..Stride::default() }
    }
}

impl Strategy for Listed<'_> {
    fn advance(&mut self, collector: &mut dyn Collector, _: Duration) -> Result<Stride, Error> {
        if self.left.is_empty() {
            match self.batches.next() {
                Some(batch) => self.left = batch,
                None => return Ok(self.cover_to(self.uncovered.end)),
            }
        }
        let (judged, verdicts) = self.judge.judge_listed(&self.left)?;
        let last = self.left.drain(..judged).next_back().filter(|_| self.rises);
        let stride = last.map(|last| Stride { evaluated: judged as u128, ..self.cover_to(last + 1) });
        stride.unwrap_or_default().after_offering(verdicts, collector)
    }
}
