//! Backtracking on all cores, in the order of numbers.
//!
//! Threads take *pieces* from the front of what is left, and hand back the rest of one that takes long. The pieces that
//! are done wait until all before them are.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use trommel_clock::Instant;
use trommel_prefix::{Chain, Limit, Stepper, Walk, probe};
use trommel_space::Problem;

use super::{STEP, Strategy, Stride, lock};
use crate::Error;
use crate::collector::Collector;
use crate::judge::{Hit, Judge, Verdict, Verdicts};
use crate::task::Task;

/// The longest that a thread stays with one piece. Starting one costs some tens of microseconds.
const LONGEST_PIECE: Duration = Duration::from_millis(8);
/// Pieces grow by this factor while they take less than its inverse of that.
const GROWTH: u32 = 4;
/// Past so many waiting results and pieces, only the first piece is worked on.
const MOST_WAITING: usize = 1 << 16;
/// How long a walk is timed for, to foresee the time of a whole one.
const TIMING: Duration = Duration::from_micros(500);

/// How backtracking would fare on all threads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prospect {
    pub seconds: f64,
    /// The candidates a second that it covers at the start.
    pub rate: f64,
}

/// What has been found among some candidates.
#[derive(Default)]
struct Piece {
    end: u128,
    verdicts: Verdicts,
    stride: Stride,
}

/// Both lists go by the first number of a piece.
struct Pieces {
    open: BTreeMap<u128, u128>,
    done: BTreeMap<u128, Piece>,
    waiting: usize,
    length: u128,
    /// The first number that has not been reported as covered.
    front: u128,
}

impl Pieces {
    fn take(&mut self) -> Option<Range<u128>> {
        let first =
            self.open.first_entry().filter(|first| self.waiting < MOST_WAITING || *first.key() == self.front)?;
        let (start, end) = first.remove_entry();
        let cut = start + self.length.min(end - start);
        self.open.extend((cut < end).then_some((cut, end)));
        Some(start..cut)
    }

    fn give_back(&mut self, numbers: Range<u128>, piece: Piece, took: Duration) {
        if piece.end < numbers.end {
            self.open.insert(piece.end, numbers.end);
            self.length = (piece.end - numbers.start).max(1);
        } else if took < LONGEST_PIECE / GROWTH {
            self.length = self.length.max((numbers.end - numbers.start).saturating_mul(GROWTH.into()));
        }
        if piece.end > numbers.start {
            self.waiting += 1 + piece.verdicts.hits.len();
            self.done.insert(numbers.start, piece);
        }
    }
}

pub(crate) struct Backtrack<'a> {
    problem: &'a Problem,
    task: Task,
    chain: Arc<Chain>,
    judge: Judge<'a>,
    pieces: Mutex<Pieces>,
}

impl<'a> Backtrack<'a> {
    pub fn new(problem: &'a Problem, task: &Task, chain: Arc<Chain>) -> Self {
        let Range { start, end } = task.numbers;
        let pieces = Pieces { open: [(start, end)].into(), done: BTreeMap::new(), waiting: 0, length: 1, front: start };
        Backtrack { problem, task: task.clone(), chain, judge: task.judge(problem), pieces: Mutex::new(pieces) }
    }

    /// Offers a ranked search what a beam of this width finds. It then foresees the task by a sample of that size.
    pub fn try_out(&self, width: usize, collector: &mut dyn Collector) -> Result<Prospect, Error> {
        let (space, task) = (&self.problem.space, &self.task);
        let limit =
            |collector: &dyn Collector| collector.bar().map_or(Limit::NONE, |it| self.chain.limit(it.number, false));
        let mut stepper = Stepper::new(&self.chain);
        if task.demand.is_ranked {
            stepper.limit = limit(collector);
            let numbers = probe::beam(&mut stepper, width, task.demand.most.unwrap_or(1))?
                .into_iter()
                .map(|positions| space.number(&positions));
            let numbers: Vec<_> = numbers.filter(|number| task.numbers.contains(number)).collect();
            collector.offer(self.judge.judge_listed(&numbers)?.1)?;
            stepper.limit = limit(collector);
        }
        let prefixes = probe::size(&mut stepper, width)? * task.candidates() as f64 / space.size() as f64;
        let (mut walk, began) = (Walk::new(stepper, usize::MAX), Instant::now());
        walk.stepper.made = 0;
        let (numbers, collector) = (task.numbers.clone(), Mutex::new(collector));
        let piece = self.walk(&mut walk, &mut self.judge.clone(), numbers, &collector, began + TIMING)?;
        let seconds = began.elapsed().as_secs_f64() / rayon::current_num_threads() as f64;
        let prefixes = if piece.end == task.numbers.end { 0.0 } else { prefixes };
        Ok(Prospect {
            seconds: seconds * (prefixes / walk.stepper.made.max(1) as f64).max(1.0),
            rate: (piece.end - task.numbers.start) as f64 / seconds,
        })
    }

    fn work(&self, collector: &Mutex<&mut dyn Collector>, deadline: Instant) -> Result<(), Error> {
        let most_at_once = self.task.tuning.most_candidates.try_into().unwrap_or(usize::MAX);
        let mut walk = Walk::new(Stepper::new(&self.chain), most_at_once);
        let mut judge = self.judge.clone();
        loop {
            let Some(numbers) = lock(&self.pieces).take() else { return Ok(()) };
            let began = Instant::now();
            let piece =
                self.walk(&mut walk, &mut judge, numbers.clone(), collector, deadline.min(began + LONGEST_PIECE))?;
            lock(&self.pieces).give_back(numbers, piece, began.elapsed());
            if Instant::now() > deadline || self.task.interrupt.is_due() {
                return Ok(());
            }
        }
    }

    /// Walks through the first of some numbers, and at least one unless it is interrupted.
    fn walk(
        &self,
        walk: &mut Walk<'_>,
        judge: &mut Judge<'_>,
        numbers: Range<u128>,
        collector: &Mutex<&mut dyn Collector>,
        deadline: Instant,
    ) -> Result<Piece, Error> {
        let demand = self.task.demand;
        let mut piece = Piece::default();
        // The candidates before this one have had their turn.
        let mut next = numbers.start;
        let mut bar = None;
        walk.begin(numbers.clone());
        loop {
            if demand.is_ranked && (bar.is_none() || !piece.verdicts.hits.is_empty()) {
                let mut collector = lock(collector);
                collector.offer(std::mem::take(&mut piece.verdicts))?;
                let latest = collector.bar().map(|bar| bar.number);
                drop(collector);
                if bar.replace(latest) != Some(latest) {
                    walk.stepper.limit = latest.map_or(Limit::NONE, |number| self.chain.limit(number, number < next));
                }
            }
            let is_late = Instant::now() > deadline || piece.verdicts.hits.len() > MOST_WAITING;
            if is_late && walk.reached() > numbers.start {
                return Ok(Piece { end: walk.reached(), ..piece });
            }
            let Some(passed) = walk.advance()? else { return Ok(Piece { end: numbers.end, ..piece }) };
            if demand.only_counts && self.chain.decides() {
                piece.stride += Stride { evaluated: passed as u128, counted: passed as u128, ..Stride::default() };
                continue;
            }
            for which in 0..passed {
                let positions = walk.candidate(which);
                let number = self.problem.space.number(&positions);
                // Without a part of the rule, the chain leaves the judge loops that may be long.
                let is_late = !self.chain.decides() && which > 0 && Instant::now() > deadline;
                match if is_late { Verdict::Interrupted } else { judge.glance(&positions) } {
                    Verdict::Kept(score, key) => {
                        piece.verdicts.hits.push(Hit { number, score, key });
                        piece.verdicts.positions.extend(positions);
                    }
                    Verdict::Interrupted => return Ok(Piece { end: number, ..piece }),
                    Verdict::Rejected | Verdict::Stuck(_) => {}
                }
                piece.stride.evaluated += 1;
                next = number + 1;
            }
        }
    }
}

impl Strategy for Backtrack<'_> {
    fn advance(&mut self, collector: &mut dyn Collector, limit: Duration) -> Result<Stride, Error> {
        let deadline = Instant::now() + limit.min(STEP);
        let shared = Mutex::new(collector);
        rayon::broadcast(|_| self.work(&shared, deadline)).into_iter().collect::<Result<(), _>>()?;
        let pieces = &mut *lock(&self.pieces);
        let (mut stride, mut verdicts) = (Stride::default(), Verdicts::default());
        while let Some(piece) = pieces.done.remove(&pieces.front) {
            stride += Stride { covered: piece.end - pieces.front, ..piece.stride };
            pieces.waiting -= 1 + piece.verdicts.hits.len();
            pieces.front = piece.end;
            verdicts.append(piece.verdicts);
        }
        stride.after_offering(verdicts, *lock(&shared))
    }
}
