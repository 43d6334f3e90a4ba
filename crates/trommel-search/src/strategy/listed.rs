//! Judging only the candidates that the caller lists, such as the results of shards.

use std::time::Duration;

use trommel_space::Problem;

use super::{Strategy, Stride};
use crate::Error;
use crate::collector::Collector;
use crate::judge::Judge;
use crate::task::Task;

pub(crate) struct Listed<'a> {
    judge: Judge<'a>,
    batches: Box<dyn Iterator<Item = Vec<u128>> + Send + 'a>,
    /// What has not been judged of the last batch.
    left: Vec<u128>,
    candidates: u128,
}

impl<'a> Listed<'a> {
    pub fn new(problem: &'a Problem, task: &Task, batches: Box<dyn Iterator<Item = Vec<u128>> + Send + 'a>) -> Self {
        Listed { judge: task.judge(problem), batches, left: Vec::new(), candidates: task.candidates() }
    }
}

impl Strategy for Listed<'_> {
    fn advance(&mut self, collector: &mut dyn Collector, _: Duration) -> Result<Stride, Error> {
        if self.left.is_empty() {
            match self.batches.next() {
                Some(batch) => self.left = batch,
                None => return Ok(Stride { covered: self.candidates, ..Stride::default() }),
            }
        }
        let (judged, verdicts) = self.judge.judge_listed(&self.left)?;
        self.left.drain(..judged);
        Stride::default().after_offering(verdicts, collector)
    }
}
