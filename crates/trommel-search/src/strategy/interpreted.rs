//! The reference back end: the interpreter on every candidate.

use std::ops::Range;
use std::time::Duration;

use trommel_clock::Instant;
use trommel_space::{Problem, Space};

use super::pace::{INTERPRETED_RATE, Pace, Timing};
use super::{Strategy, Stride};
use crate::Error;
use crate::collector::Collector;
use crate::judge::Judge;
use crate::task::Task;

/// The most positions in a batch, all of which may be those of results. A result takes as much room as four besides.
const POSITIONS: usize = 1 << 21;

pub(super) struct Interpreted<'a> {
    space: &'a Space,
    judge: Judge<'a>,
    numbers: Range<u128>,
    pace: Pace,
}

impl<'a> Interpreted<'a> {
    pub fn new(problem: &'a Problem, task: &Task) -> Self {
        let largest = task.tuning.most_candidates.min((POSITIONS / problem.space.slots().len().max(4)) as u128);
        Interpreted {
            space: &problem.space,
            judge: task.judge(problem),
            numbers: task.numbers.clone(),
            pace: Pace::new(INTERPRETED_RATE, 1..=largest, usize::MAX),
        }
    }
}

impl Strategy for Interpreted<'_> {
    fn advance(&mut self, collector: &mut dyn Collector, _: Duration) -> Result<Stride, Error> {
        let began = Instant::now();
        let start = self.numbers.start;
        let size = self.pace.size().min(self.numbers.end - start);
        let (judged, verdicts) = self.judge.judge_some(0..size as usize, |place, follows, positions| {
            if follows {
                self.space.advance(positions);
            } else {
                *positions = self.space.positions(start + place as u128);
            }
        });
        let covered = judged as u128;
        self.numbers.start += covered;
        self.pace.learn(covered, covered, 0, Timing { elapsed: began.elapsed(), waited: began.elapsed() });
        Stride { covered, evaluated: covered, ..Stride::default() }.after_offering(verdicts, collector)
    }
}
