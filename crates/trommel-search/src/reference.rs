//! The reference back end: the interpreter on every candidate.

use std::ops::Range;
use std::time::Instant;

use trommel_space::{Problem, Space};

use crate::Error;
use crate::judge::Judge;
use crate::pace::{Pace, Timing};
use crate::ranking::Bar;
use crate::sweep::{Sweep, Swept, Task};

/// The most positions in a batch, all of which may be those of results.
const POSITIONS: usize = 1 << 21;

pub(crate) struct ReferenceSweep<'a> {
    space: &'a Space,
    judge: Judge<'a>,
    numbers: Range<u128>,
    pace: Pace,
}

impl<'a> ReferenceSweep<'a> {
    pub fn new(problem: &'a Problem, task: &Task) -> Self {
        let largest = task.tuning.most_candidates.min((POSITIONS / problem.space.slots().len().max(4)) as u128);
        let (judge, pace) =
            (Judge::new(problem, task.is_ranked, &task.interrupt), Pace::new(1e5, 1..=largest, usize::MAX));
        ReferenceSweep { space: &problem.space, judge, numbers: task.numbers.clone(), pace }
    }
}

impl Sweep for ReferenceSweep<'_> {
    fn advance(&mut self, _: Option<Bar>) -> Result<Swept, Error> {
        let (start, size, began) =
            (self.numbers.start, self.pace.size().min(self.numbers.end - self.numbers.start), Instant::now());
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
        Ok(Swept { covered, evaluated: covered, counted: 0, verdicts })
    }
}
