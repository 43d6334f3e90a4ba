//! Branch and bound, on all cores.
//!
//! Each [`worker`] takes regions from the [`queue`] and bounds them. By its [`tactics`] it then sweeps a region, lists
//! it, splits it, or gives it to the [`device`]. Now and then it looks among the [`neighbours`] of good results.
//! Under `distinct`, a tree that stalls goes on by [`keys`]. A front and the best of each row go by [`facets`],
//! and get their first bars from [`swaps`].

mod device;
mod facets;
mod keys;
mod neighbours;
mod queue;
mod swaps;
mod tactics;
mod worker;

use std::sync::Mutex;
use std::time::Duration;

use trommel_bound::Tape;
use trommel_clock::Instant;
use trommel_cpu::Width;
use trommel_gpu::{Error as GpuError, Gpu};
use trommel_ir::Type;
use trommel_plan::instructions_of;
use trommel_space::{Arrangement, Domain, PrefixRun, Problem, Region};

use super::{Frontier, Part, STEP, Strategy, Stride, lock};
use crate::collector::Collector;
use crate::engine::cpu::Leaves;
use crate::judge::Judge;
use crate::task::{Keeping, Task};
use crate::{Error, GPU_OPENING, Interrupt, Options, engine};
use device::Device;
pub(crate) use facets::Facet;
use keys::ByKey;
use queue::{Open, Queue};
use swaps::Swaps;
use worker::{Own, Report, Worker};

/// The most instructions of one candidate. The verdicts on a leaf of such take a tenth of a second.
const DEAREST_CANDIDATE: f64 = 1e6;
/// Sweeping leaves is the cost once it has taken this share of the time, and as long as opening a GPU does.
const SWEEPING_SHARE: f64 = 0.3;

/// How the tree stands to the keys of `distinct`.
enum Keys {
    /// One bar serves them all, perhaps only for a time.
    Together(Option<ByKey>),
    /// Regions are searched again for each key, so each stands only for a share of its candidates.
    Apart,
}

pub(crate) struct Tree<'a> {
    problem: &'a Problem,
    task: Task,
    tape: Tape<'a>,
    leaves: Leaves,
    device: Option<Device>,
    judge: Judge<'a>,
    /// The regions that it started from.
    roots: Vec<Region>,
    queue: Mutex<Queue>,
    own: Vec<Mutex<Own>>,
    keys: Keys,
    swaps: Option<Mutex<Swaps>>,
    /// The instructions of the largest leaf that the tuning allows.
    largest_leaf: f64,
    /// The candidates that have not been reported as covered.
    uncovered: u128,
    /// The time of its steps, and the part of that in which the average thread swept leaves.
    worked: Duration,
    sweeping: Duration,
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
        let roots = |run: PrefixRun| {
            facets::roots(problem, task, &tape, Region::around(space, &tape.is_listed, &run), run.length)
        };
        let queue: Queue = PrefixRun::covering(space, task.numbers.clone()).into_iter().flat_map(roots).collect();
        Ok(Some(Tree {
            problem,
            task: task.clone(),
            keys: Keys::Together(ByKey::new(&tape, task)),
            swaps: (task.demand.keeping != Keeping::Goal).then(Mutex::default),
            tape,
            leaves: Leaves::new(problem, task, width)?,
            device: None,
            // A leaf's verdicts cannot be put off. Its rule has no long loops, so they are quick.
            judge: Judge::new(problem, task.demand.is_ranked, &Interrupt::default(), task.compiler),
            roots: queue.iter().map(|open| open.subproblem.region.clone()).collect(),
            queue: Mutex::new(queue),
            own: (0..rayon::current_num_threads()).map(Own::new).map(Mutex::new).collect(),
            largest_leaf: task.tuning.most_candidates as f64,
            uncovered: task.candidates(),
            worked: Duration::ZERO,
            sweeping: Duration::ZERO,
        }))
    }

    /// Takes up the frontier of another tree for the same task, and says whether it could.
    pub fn resume(&mut self, frontier: Frontier) -> bool {
        let fits = |Part { region, candidates, facet }: &Part| {
            let is_counted = || *facet != Facet::default() || region.candidates(self.tape.space) <= *candidates;
            self.fits(region) && facet.fits(self.problem, &self.task) && is_counted()
        };
        if !frontier.iter().all(fits) {
            return false;
        }
        self.uncovered = frontier.iter().map(|part| part.candidates).sum();
        self.queue =
            Mutex::new(frontier.into_iter().map(|part| part.facet.open(part.region, part.candidates)).collect());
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

    /// Visits the subproblems that are not settled.
    fn for_each_open(&self, mut visit: impl FnMut(&Open)) {
        lock(&self.queue).iter().for_each(&mut visit);
        for own in &self.own {
            lock(own).stack.iter().for_each(&mut visit);
        }
        if let Some(device) = &self.device {
            device.for_each(visit);
        }
    }

    /// Has every thread work until a deadline.
    fn work(&mut self, collector: &mut dyn Collector, deadline: Instant) -> Result<Report, Error> {
        let collector = Mutex::new(collector);
        let reports = rayon::broadcast(|thread| {
            let worker = Worker {
                tree: self,
                collector: &collector,
                own: &mut lock(&self.own[thread.index()]),
                bound: self.tape.bound(),
                sweeper: self.leaves.sweeper(),
                judge: self.judge.clone(),
                cutoff: None,
                report: Report::default(),
            };
            worker.work(deadline)
        });
        let mut all = Report::default();
        for report in reports {
            let report = report?;
            all.stride += report.stride;
            all.losers += report.losers;
            all.sweeping += report.sweeping / self.own.len() as u32;
        }
        Ok(all)
    }

    /// Deals with the GPU, if there is one. If it fails, its leaves are open again.
    fn exchange(&mut self, collector: &mut dyn Collector) -> Result<Stride, Error> {
        let Some(mut device) = self.device.take() else { return Ok(Stride::default()) };
        let mut queue = lock(&self.queue);
        let outcome = device.exchange(&self.judge, collector, |open| queue.push(open));
        if outcome.is_ok() {
            self.device = Some(device);
            return outcome;
        }
        device.recall().into_iter().for_each(|open| queue.push(open));
        if let Err(Error::Gpu(GpuError::Hung(_))) = outcome {
            // Closing a device waits for its work.
            std::mem::forget(device);
        }
        outcome
    }

    /// Starts again key by key, if so many more losers show that it is time.
    fn review_keys(&mut self, losers: usize) {
        let Keys::Together(by_key) = &mut self.keys else { return };
        let Some(by_key) = by_key.take_if(|by_key| self.uncovered > 0 && by_key.is_due_after(losers)) else { return };
        self.keys = Keys::Apart;
        self.device = None;
        self.own.iter().for_each(|own| lock(own).stack.clear());
        self.queue = Mutex::new(by_key.start(&self.roots, self.uncovered));
    }

    fn is_settled(&self) -> bool {
        let mut is_settled = true;
        self.for_each_open(|_| is_settled = false);
        is_settled
    }
}

impl Strategy for Tree<'_> {
    fn advance(&mut self, collector: &mut dyn Collector, limit: Duration) -> Result<Stride, Error> {
        let began = Instant::now();
        let mut stride = self.exchange(collector)?;
        let report = self.work(collector, Instant::now() + limit.min(STEP))?;
        stride += report.stride;
        // The last candidate is covered only at the end, since a subproblem's share may round down to none.
        if stride.covered.saturating_add(1) >= self.uncovered {
            stride.covered = self.uncovered - u128::from(!self.is_settled());
        }
        // Probes, and the searches for other keys, test some candidates more than once.
        stride.evaluated = stride.evaluated.min(stride.covered);
        self.uncovered -= stride.covered;
        self.worked += began.elapsed();
        self.sweeping += report.sweeping;
        self.review_keys(report.losers);
        Ok(stride)
    }

    fn frontier(&self) -> Option<Frontier> {
        let mut frontier = Vec::new();
        self.for_each_open(|open| {
            let region = open.subproblem.region.clone();
            frontier.push(Part { region, candidates: open.candidates, facet: Facet::of(open) });
        });
        let held_back = self.uncovered.saturating_sub(frontier.iter().map(|part| part.candidates).sum());
        if let Some(first) = frontier.first_mut() {
            first.candidates += held_back;
        }
        matches!(self.keys, Keys::Together(_)).then_some(frontier)
    }

    fn promise(&self) -> Option<f64> {
        let mut promise = f64::NEG_INFINITY;
        self.for_each_open(|open| promise = promise.max(open.subproblem.promise));
        Some(promise)
    }

    fn wants_gpu(&self) -> bool {
        let is_the_cost = self.sweeping > GPU_OPENING.max(self.worked.mul_f64(SWEEPING_SHARE));
        self.device.is_none() && (is_the_cost || self.task.tuning.always_branches)
    }

    fn take_gpu(&mut self, gpu: &Gpu, options: &Options) -> Result<bool, Error> {
        self.device = engine::open_for_leaves(gpu, self.problem, &self.task, options)?.map(Device::new);
        Ok(self.device.is_some())
    }
}
