//! Branch and bound, on all cores. Each thread takes the most promising region and dives to its leaves.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use trommel_bound::{Bound, Cutoff, Outlook, Subproblem, Tape};
use trommel_cpu::Width;
use trommel_ir::Type;
use trommel_plan::instructions_of;
use trommel_space::{Arrangement, Domain, PrefixRun, Problem, Region};

use super::{Frontier, Strategy, Stride};
use crate::collector::Collector;
use crate::engine::cpu::{LeafSweeper, Leaves};
use crate::judge::{Hit, Judge, Verdict};
use crate::task::Task;
use crate::{Error, Interrupt};

/// How long one step of the search lasts, which is as long as a sweep's batch.
const STEP: Duration = Duration::from_millis(35);
/// The words that the shared regions may hold: 32 MiB. Past it, a thread keeps its regions and finishes them.
const MOST_SHARED: usize = 1 << 23;
/// The linear bounds for a region that has a warm start, and for one that has none.
const ATTEMPTS: usize = 3;
const COLD_ATTEMPTS: usize = 24;
/// The instructions of the longest sweep of a leaf: about those of bounding two regions.
const LARGEST_LEAF: f64 = 200_000.0;
/// The most instructions of one candidate. The verdicts on a leaf of such take a tenth of a second.
const DEAREST_CANDIDATE: f64 = 1e6;
/// The instructions that the smallest leaf has beyond those of a single candidate.
const SMALLEST_LEAF: f64 = 64.0;
/// Leaves grow while they leave at most this many candidates to judge, and else shrink, so that the bar rises first.
const MOST_JUDGED: usize = 256;
const LEAF_GROWTH: f64 = 1.5;
const LEAF_SHRINKAGE: f64 = 0.5;

/// A subproblem that waits, ordered by its promise.
struct Open {
    subproblem: Subproblem,
    /// The candidates that it stands for, which include any that have been dropped from it.
    candidates: u128,
}

impl Ord for Open {
    fn cmp(&self, other: &Self) -> Ordering {
        // Of equal promises the one with the lower numbers is better, since ties go that way.
        let by_promise = self.subproblem.promise.total_cmp(&other.subproblem.promise);
        by_promise.then_with(|| other.subproblem.region.corner().cmp(self.subproblem.region.corner()))
    }
}

impl PartialOrd for Open {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Open {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Open {}

/// What any thread may take.
#[derive(Default)]
struct Shared {
    queue: BinaryHeap<Open>,
    words: usize,
    /// The threads that may yet add to it.
    busy: usize,
}

impl Shared {
    fn push(&mut self, open: Open) {
        self.words += open.subproblem.words();
        self.queue.push(open);
    }

    fn pop(&mut self) -> Option<Open> {
        self.queue.pop().inspect(|open| self.words -= open.subproblem.words())
    }
}

/// What a thread keeps from one step to the next.
#[derive(Default)]
struct Own {
    stack: Vec<Open>,
    /// The cost up to which a region is swept and not split.
    leaf_cost: f64,
}

pub(crate) struct Tree<'a> {
    tape: Tape<'a>,
    leaves: Leaves,
    judge: Judge<'a>,
    shared: Mutex<Shared>,
    own: Vec<Mutex<Own>>,
    largest_leaf: f64,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether the regions of a space can be counted, and its leaves swept.
fn suits(tape: &Tape<'_>) -> bool {
    let slots = tape.space.slots();
    let suits = |slot: usize| match tape.space.pick_of(slot).0.arrangement() {
        Arrangement::Permutation => false,
        Arrangement::Combination => tape.is_listed[slot],
        Arrangement::Repeating => slots[slot].ty == Type::U32,
    };
    cfg!(feature = "cpu") && !tape.may_stick && (0..slots.len()).all(suits)
}

impl<'a> Tree<'a> {
    /// The tree for a task, if its results need not be found in order and its space suits one.
    pub fn new(problem: &'a Problem, task: &Task, width: Width) -> Result<Option<Self>, Error> {
        let space = &problem.space;
        if !(task.demand.is_ranked || task.demand.only_counts) || problem.space.slots().len() < 2 {
            return Ok(None);
        }
        let tape = task.tape(problem);
        if !suits(&tape) || instructions_of(&problem.graph, &problem.roots()) > DEAREST_CANDIDATE {
            return Ok(None);
        }
        let mut shared = Shared::default();
        for run in PrefixRun::covering(space, task.numbers.clone()) {
            let mut region = Region::around(space, &tape.is_listed, &run);
            // The results that beat a dominated item might all share a key, or lie outside the range.
            if let Some(wanted) = task.demand.most.filter(|_| run.length == space.size() && problem.distinct.is_none())
            {
                tape.bound().drop_dominated(&mut region, wanted);
            }
            shared.push(Open { subproblem: Subproblem::new(region), candidates: run.length });
        }
        Ok(Some(Tree {
            tape,
            leaves: Leaves::new(problem, task, width)?,
            // A leaf's verdicts cannot be put off. Its rule has no long loops, so they are quick.
            judge: Judge::new(problem, task.demand.is_ranked, &Interrupt::default(), task.compiler),
            shared: Mutex::new(shared),
            own: (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect(),
            largest_leaf: LARGEST_LEAF.min(task.tuning.most_candidates as f64),
        }))
    }

    /// Takes up the frontier of another tree for the same task, and says whether it could.
    pub fn resume(&mut self, frontier: Frontier) -> bool {
        if !frontier
            .iter()
            .all(|(region, candidates)| self.fits(region) && region.candidates(self.tape.space) <= *candidates)
        {
            return false;
        }
        let mut shared = Shared::default();
        for (region, candidates) in frontier {
            shared.push(Open { subproblem: Subproblem::new(region), candidates });
        }
        self.shared = Mutex::new(shared);
        true
    }

    /// Whether a region lies in the space, and has lists where this tree has.
    fn fits(&self, region: &Region) -> bool {
        let slots = self.tape.space.slots();
        let fits = |(slot, domain): (usize, &Domain)| {
            let is_in_order = match domain {
                Domain::Run(first, last) => !self.tape.is_listed[slot] && first <= last,
                Domain::List(list) => self.tape.is_listed[slot] && !list.is_empty() && list.is_sorted_by(|a, b| a < b),
            };
            is_in_order && domain.ends().1 <= slots[slot].greatest
        };
        region.domains.len() == slots.len() && region.domains.iter().enumerate().all(fits)
    }
}

impl Strategy for Tree<'_> {
    fn advance(&mut self, collector: &mut dyn Collector, limit: Duration) -> Result<Stride, Error> {
        let deadline = Instant::now() + limit.min(STEP);
        let collector = Mutex::new(collector);
        let strides = rayon::broadcast(|thread| {
            let mut worker = Worker {
                tree: self,
                collector: &collector,
                bound: self.tape.bound(),
                sweeper: self.leaves.sweeper(),
                judge: self.judge.clone(),
                cutoff: None,
                stride: Stride::default(),
            };
            worker.work(&mut lock(&self.own[thread.index()]), deadline).map(|()| worker.stride)
        });
        let mut all = Stride::default();
        for stride in strides {
            let stride = stride?;
            all.covered += stride.covered;
            all.evaluated += stride.evaluated;
            all.counted += stride.counted;
        }
        Ok(all)
    }

    fn frontier(&self) -> Option<Frontier> {
        let plain = |open: &Open| (open.subproblem.region.clone(), open.candidates);
        let mut frontier: Vec<_> = lock(&self.shared).queue.iter().map(plain).collect();
        for own in &self.own {
            frontier.extend(lock(own).stack.iter().map(plain));
        }
        Some(frontier)
    }
}

/// One thread during one step.
struct Worker<'a, 'c, B> {
    tree: &'a Tree<'a>,
    collector: &'a Mutex<&'c mut dyn Collector>,
    bound: B,
    sweeper: LeafSweeper<'a>,
    judge: Judge<'a>,
    cutoff: Option<Cutoff>,
    stride: Stride,
}

impl<B: Bound> Worker<'_, '_, B> {
    fn work(&mut self, own: &mut Own, deadline: Instant) -> Result<(), Error> {
        loop {
            let mut shared = lock(&self.tree.shared);
            if own.stack.is_empty() {
                own.stack.extend(shared.pop());
            }
            if own.stack.is_empty() && shared.busy == 0 {
                return Ok(());
            }
            shared.busy += usize::from(!own.stack.is_empty());
            drop(shared);
            if own.stack.is_empty() {
                std::thread::yield_now();
            } else {
                let dived = self.dive(own, deadline);
                lock(&self.tree.shared).busy -= 1;
                dived?;
            }
            if Instant::now() > deadline {
                return Ok(());
            }
        }
    }

    fn dive(&mut self, own: &mut Own, deadline: Instant) -> Result<(), Error> {
        while let Some(open) = own.stack.pop() {
            if let Some([first, second]) = self.visit(open, &mut own.leaf_cost)? {
                let mut shared = lock(&self.tree.shared);
                if shared.words < MOST_SHARED {
                    shared.push(second);
                } else {
                    own.stack.push(second);
                }
                own.stack.push(first);
            }
            if Instant::now() > deadline {
                break;
            }
        }
        Ok(())
    }

    /// Settles a subproblem, or returns its two parts.
    fn visit(&mut self, open: Open, leaf_cost: &mut f64) -> Result<Option<[Open; 2]>, Error> {
        let Open { mut subproblem, candidates } = open;
        let space = self.tree.tape.space;
        let bar = lock(self.collector).bar();
        if bar.map(|bar| bar.number) != self.cutoff.as_ref().map(|cutoff| cutoff.bar.number) {
            self.cutoff = bar.map(|bar| Cutoff::new(space, bar));
        }
        let attempts = if subproblem.is_cold() { COLD_ATTEMPTS } else { ATTEMPTS };
        let outlook = self.bound.tighten(&mut subproblem, self.cutoff.as_ref(), attempts);
        let left = if outlook == Outlook::Empty { 0 } else { subproblem.region.candidates(space) };
        let lengths: Vec<_> = subproblem.region.domains.iter().map(|domain| domain.length() as f64).collect();
        // Without a bar every result is judged, so leaves start small.
        let largest_leaf = leaf_cost.max(self.tree.leaves.cost(&vec![1.0; lengths.len()]) + SMALLEST_LEAF);
        if outlook == Outlook::Open && left > 1 && self.tree.leaves.cost(&lengths) > largest_leaf {
            self.stride.covered += candidates - left;
            let [first, second] = self.bound.split(subproblem);
            let in_first = first.region.candidates(space);
            let first = Open { subproblem: first, candidates: in_first };
            return Ok(Some([first, Open { subproblem: second, candidates: left - in_first }]));
        }
        self.stride.covered += candidates;
        if outlook == Outlook::Whole {
            self.stride.counted += left;
        } else if left > 0 {
            self.stride.evaluated += left;
            let change = if self.sweep(&subproblem.region)? > MOST_JUDGED { LEAF_SHRINKAGE } else { LEAF_GROWTH };
            *leaf_cost = (largest_leaf * change).min(self.tree.largest_leaf);
        }
        Ok(None)
    }

    /// Sweeps a leaf, and returns how many of its candidates had to be judged.
    fn sweep(&mut self, region: &Region) -> Result<usize, Error> {
        let space = self.tree.tape.space;
        let list = |domain: &Domain| match *domain {
            Domain::Run(first, last) => (first as u32..=last as u32).collect(),
            Domain::List(ref positions) => positions.clone(),
        };
        let lists: Vec<_> = region.domains.iter().map(list).collect();
        let (counted, survivors) =
            self.sweeper.sweep(space, &lists, self.cutoff.as_ref().map(|cutoff| cutoff.within(region)));
        self.stride.counted += u128::from(counted);
        let mut hits = Vec::new();
        for positions in survivors.chunks(lists.len()) {
            if let Verdict::Kept(score, key) = self.judge.glance(positions) {
                hits.push(Hit { number: space.number(positions), score, key });
            }
        }
        lock(self.collector).offer(hits.into())?;
        Ok(survivors.len() / lists.len())
    }
}
