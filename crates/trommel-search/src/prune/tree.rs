//! Branch and bound, on all cores. Each thread takes the most promising region and dives to its leaves.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use trommel_cpu::Width;
use trommel_ir::Type;
use trommel_space::{Arrangement, Problem};

use super::bounder::{Bounder, Hurdle, Verdict};
use super::dominance::drop_dominated;
use super::region::{Domain, Region};
use super::rule::Rule;
use crate::cpu::{LeafSweeper, Leaves};
use crate::judge::{self, Hit, Judge};
use crate::plan::Slab;
use crate::ranking::Ranking;
use crate::sweep::{Swept, Task};
use crate::{Error, Goal, Interrupt};

/// How long one step of the search lasts.
const STEP: Duration = Duration::from_millis(35);
/// The positions and numbers that the shared regions may hold. Past it, a thread keeps its regions and finishes them.
const MOST_SHARED: usize = 1 << 23;
/// The linear bounds for a region, and for one that has nothing to start from.
const ATTEMPTS: usize = 3;
const FIRST_ATTEMPTS: usize = 24;
/// The instructions of the longest sweep of a leaf: about those of bounding two regions.
const LARGEST_LEAF: f64 = 200_000.0;

/// The regions that are still open, each with the candidates that it stands for.
pub(crate) type Frontier = Vec<(Vec<Domain>, u128)>;

/// A region with its number of candidates, ordered by its promise.
struct Open(Region, u128);

impl Open {
    fn memory(&self) -> usize {
        self.0.listed() + 2 * self.0.means.len() + 16 * self.0.domains.len() + 4 * self.0.multipliers.len()
    }
}

impl Ord for Open {
    fn cmp(&self, other: &Self) -> Ordering {
        // Of equal promises the one with the lower numbers is better, since ties go that way.
        let first = |open: &'_ Open| open.0.domains.iter().map(|domain| domain.ends().0).collect::<Vec<_>>();
        self.0.promise.total_cmp(&other.0.promise).then_with(|| first(other).cmp(&first(self)))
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

#[derive(Default)]
struct Shared {
    regions: BinaryHeap<Open>,
    memory: usize,
    /// The threads that may yet add regions.
    busy: usize,
}

/// What a thread keeps from one step to the next.
struct Own {
    regions: Vec<Open>,
    /// The cost up to which a region is swept and not split.
    leaf_cost: f64,
}

pub(crate) struct Tree<'a> {
    problem: &'a Problem,
    rule: Rule<'a>,
    leaves: Leaves,
    judge: Judge<'a>,
    shared: Mutex<Shared>,
    own: Vec<Mutex<Own>>,
    largest_leaf: f64,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Tree<'a> {
    /// The tree for a task whose results need not be found in order, if its regions can be counted and swept.
    pub fn new(problem: &'a Problem, task: &Task, width: Width) -> Result<Option<Self>, Error> {
        let (space, rule) = (&problem.space, Rule::new(problem, task.is_ranked));
        let suits = |(place, slot): (usize, &trommel_space::Slot)| match space.picks()[slot.pick].0.arrangement() {
            Arrangement::Permutation => false,
            Arrangement::Combination => rule.is_listed[place],
            Arrangement::Repeating => slot.ty == Type::U32,
        };
        let is_unordered = task.is_ranked || task.only_counts;
        if !is_unordered || rule.may_stick || space.slots().len() < 2 || !space.slots().iter().enumerate().all(suits) {
            return Ok(None);
        }
        let mut shared = Shared::default();
        for slab in Slab::covering(space, task.numbers.clone()) {
            let mut region = Region::around(&rule, &slab);
            // The results that beat a dominated item might all share a key.
            if let (Goal::Top(wanted), true, None) = (task.goal, slab.length == space.size(), problem.distinct) {
                drop_dominated(&rule, &mut region, wanted);
            }
            let open = Open(region, slab.length);
            shared.memory += open.memory();
            shared.regions.push(open);
        }
        let own = (0..rayon::current_num_threads())
            .map(|_| Mutex::new(Own { regions: Vec::new(), leaf_cost: 0.0 }))
            .collect();
        let (leaves, judge) =
            (Leaves::new(problem, task, width)?, Judge::new(problem, task.is_ranked, &Interrupt::default()));
        let largest_leaf = LARGEST_LEAF.min(task.tuning.most_candidates as f64);
        Ok(Some(Tree { problem, rule, leaves, judge, shared: Mutex::new(shared), own, largest_leaf }))
    }

    pub fn frontier(&self) -> Frontier {
        let plain = |Open(region, candidates): &Open| (region.domains.clone(), *candidates);
        let mut frontier: Vec<_> = lock(&self.shared).regions.iter().map(plain).collect();
        self.own.iter().for_each(|own| frontier.extend(lock(own).regions.iter().map(plain)));
        frontier
    }

    /// Takes up the regions of another tree for the same task.
    pub fn resume(&mut self, frontier: Frontier) {
        let open = |(domains, candidates)| {
            Open(Region { domains, means: Vec::new(), multipliers: Vec::new(), promise: f64::INFINITY }, candidates)
        };
        let regions: BinaryHeap<_> = frontier.into_iter().map(open).collect();
        *lock(&self.shared) = Shared { memory: regions.iter().map(Open::memory).sum(), regions, busy: 0 };
    }

    /// Searches for a moment, at most for `limit`. Results go straight to the ranking, if there is one.
    pub fn advance(&mut self, ranking: Option<&mut Ranking>, limit: Duration) -> Swept {
        let (ranking, deadline) = (Mutex::new(ranking), Instant::now() + limit.min(STEP));
        let climb = |thread: rayon::BroadcastContext<'_>| {
            let (bounder, sweeper) = (Bounder::new(&self.rule), self.leaves.sweeper());
            let mut climber = Climber {
                tree: self,
                ranking: &ranking,
                bounder,
                sweeper,
                judge: self.judge.clone(),
                hurdle: None,
                swept: Swept::default(),
            };
            climber.climb(&mut lock(&self.own[thread.index()]), deadline);
            climber.swept
        };
        rayon::broadcast(climb).into_iter().fold(Swept::default(), |all, more| Swept {
            covered: all.covered + more.covered,
            evaluated: all.evaluated + more.evaluated,
            counted: all.counted + more.counted,
            ..all
        })
    }
}

/// One thread during one step.
struct Climber<'a, 'r> {
    tree: &'a Tree<'a>,
    ranking: &'a Mutex<Option<&'r mut Ranking>>,
    bounder: Bounder<'a>,
    sweeper: LeafSweeper<'a>,
    judge: Judge<'a>,
    hurdle: Option<(Hit, Hurdle)>,
    swept: Swept,
}

impl Climber<'_, '_> {
    fn climb(&mut self, own: &mut Own, deadline: Instant) {
        loop {
            let mut shared = lock(&self.tree.shared);
            if own.regions.is_empty() {
                own.regions.extend(shared.regions.pop().inspect(|open| shared.memory -= open.memory()));
            }
            if own.regions.is_empty() && shared.busy == 0 {
                return;
            }
            shared.busy += usize::from(!own.regions.is_empty());
            drop(shared);
            if own.regions.is_empty() {
                std::thread::yield_now();
            } else {
                self.dive(own, deadline);
                lock(&self.tree.shared).busy -= 1;
            }
            if Instant::now() > deadline {
                return;
            }
        }
    }

    fn dive(&mut self, own: &mut Own, deadline: Instant) {
        while let Some(open) = own.regions.pop() {
            if let Some([first, second]) = self.visit(open, &mut own.leaf_cost) {
                let mut shared = lock(&self.tree.shared);
                if shared.memory < MOST_SHARED {
                    shared.memory += second.memory();
                    shared.regions.push(second);
                } else {
                    own.regions.push(second);
                }
                own.regions.push(first);
            }
            if Instant::now() > deadline {
                return;
            }
        }
    }

    /// Settles a region, or returns its two parts.
    fn visit(&mut self, Open(mut region, candidates): Open, leaf_cost: &mut f64) -> Option<[Open; 2]> {
        let (space, bar) = (&self.tree.problem.space, lock(self.ranking).as_deref().and_then(Ranking::bar));
        if bar.map(|bar| bar.number) != self.hurdle.as_ref().map(|(bar, _)| bar.number) {
            self.hurdle = bar.map(|bar| (bar, (bar.score, space.positions(bar.number))));
        }
        let attempts = if region.means.is_empty() { FIRST_ATTEMPTS } else { ATTEMPTS };
        let verdict = self.bounder.tighten(&mut region, self.hurdle.as_ref().map(|(_, hurdle)| hurdle), attempts);
        let left = if verdict == Verdict::Empty { 0 } else { region.candidates(space) };
        let lengths: Vec<_> = region.domains.iter().map(|domain| domain.length() as f64).collect();
        // Without a bar every result is judged, so leaves start small.
        let smallest = self.tree.leaves.cost(&vec![1.0; lengths.len()]) + 64.0;
        if verdict == Verdict::Open && left > 1 && self.tree.leaves.cost(&lengths) > leaf_cost.max(smallest) {
            self.swept.covered += candidates - left;
            let [first, second] = self.bounder.split(region);
            let in_first = first.candidates(space);
            return Some([Open(first, in_first), Open(second, left - in_first)]);
        }
        self.swept.covered += candidates;
        if verdict == Verdict::Whole {
            self.swept.counted += left;
        } else if left > 0 {
            self.swept.evaluated += left;
            let judged = self.sweep(&region);
            *leaf_cost = (leaf_cost.max(smallest) * if judged > 256 { 0.5 } else { 1.5 }).min(self.tree.largest_leaf);
        }
        None
    }

    /// Sweeps a leaf, and returns how many of its candidates had to be judged.
    fn sweep(&mut self, region: &Region) -> usize {
        let list = |domain: &Domain| match *domain {
            Domain::Run(first, last) => (first as u32..=last as u32).collect(),
            Domain::List(ref positions) => positions.clone(),
        };
        let (space, bar) = (
            &self.tree.problem.space,
            self.hurdle.as_ref().map(|(bar, hurdle)| (bar.score, region.lies_after(&hurdle.1))),
        );
        let (counted, survivors) = self.sweeper.sweep(space, &region.domains.iter().map(list).collect::<Vec<_>>(), bar);
        let mut hits = Vec::new();
        for positions in survivors.chunks(region.domains.len()) {
            if let judge::Verdict::Kept(score, key) = self.judge.glance(positions) {
                hits.push(Hit { number: space.number(positions), score, key });
            }
        }
        match lock(self.ranking).as_deref_mut() {
            Some(ranking) => hits.into_iter().for_each(|hit| _ = ranking.offer(hit)),
            None => self.swept.counted += u128::from(counted) + hits.len() as u128,
        }
        survivors.len() / region.domains.len()
    }
}
