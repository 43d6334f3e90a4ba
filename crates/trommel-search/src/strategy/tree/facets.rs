//! Subproblems that stand for only a *facet* of their region's results, because those have a bar of their own: some
//! later scores of a front, or the rows of one slot.

use serde::{Deserialize, Serialize};
use trommel_bound::{Bound, Subproblem, Tape, Window};
use trommel_space::{Bar, Domain, Problem, Region, ScoreOrder, Stock};

use super::queue::Open;
use crate::collector::{Collector, Division};
use crate::task::{Keeping, Task};

/// Below this, different integers are different promises.
const LARGEST_EXACT_SCORE: f64 = 9e15;

/// What a subproblem stands for. Checkpoints store it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Facet {
    windows: Vec<Window>,
    focus: Option<usize>,
    halvings: u32,
}

impl Facet {
    pub(super) fn of(open: &Open) -> Facet {
        Facet { windows: open.subproblem.windows.clone(), focus: open.subproblem.focus, halvings: open.halvings }
    }

    /// Whether a tree for this task could have made it.
    pub(super) fn fits(&self, problem: &Problem, task: &Task) -> bool {
        match task.demand.keeping {
            Keeping::Goal => self.focus.is_none(),
            Keeping::Front => self.focus.is_none() && self.windows.len() == problem.later.len(),
            Keeping::Rows(_) => self.focus.is_some_and(|slot| slot < problem.holdings.len()),
        }
    }

    pub(super) fn open(self, region: Region, candidates: u128) -> Open {
        let mut subproblem = Subproblem::new(region);
        (subproblem.windows, subproblem.focus) = (self.windows, self.focus);
        Open { subproblem, candidates, halvings: self.halvings }
    }
}

/// The subproblems with which a tree starts on a region of so many candidates.
pub(super) fn roots(problem: &Problem, task: &Task, tape: &Tape<'_>, region: Region, candidates: u128) -> Vec<Open> {
    // The results that beat a dominated item might all share a key, or lie outside the range.
    let may_drop = candidates == problem.space.size() && problem.distinct.is_none();
    let undominated = |wanted: Option<usize>| {
        let mut region = region.clone();
        if let Some(wanted) = wanted.filter(|_| may_drop) {
            tape.bound().drop_dominated(&mut region, wanted);
        }
        region
    };
    match task.demand.keeping {
        Keeping::Goal => vec![Open::new(undominated(task.demand.most), candidates)],
        Keeping::Front => {
            let facet = Facet { windows: vec![(i128::MIN, i128::MAX); problem.later.len()], ..Facet::default() };
            vec![facet.open(undominated(Some(1)), candidates)]
        }
        Keeping::Rows(table) => {
            let others = undominated(Some(1));
            let slots = (0..region.domains.len()).filter(|&slot| problem.holdings[slot].stock == Stock::Rows(table));
            let foci: Vec<_> = slots.map(|slot| (slot, holding_rows(problem, slot, &region.domains[slot]))).collect();
            let shares = foci.len() as u128;
            let root = |(place, (slot, domain))| {
                let mut own = others.clone();
                own.domains[slot] = domain;
                let facet = Facet { focus: Some(slot), halvings: shares.ilog2(), ..Facet::default() };
                facet.open(own, candidates / shares + if place == 0 { candidates % shares } else { 0 })
            };
            foci.into_iter().enumerate().map(root).collect()
        }
    }
}

/// A domain without its first position if the slot holds no row there, as that of a subset does at 0, and has another.
fn holding_rows(problem: &Problem, slot: usize, domain: &Domain) -> Domain {
    let (first, last) = domain.ends();
    match domain {
        _ if first == last || problem.holdings[slot].at(first).is_some() => domain.clone(),
        Domain::Run(..) => Domain::Run(first + 1, last),
        Domain::List(positions) => Domain::List(positions[1..].to_vec()),
    }
}

/// The two parts of a subproblem, the one to visit first coming first.
pub(super) fn divide(open: Open, division: Division, problem: &Problem) -> [Open; 2] {
    match division {
        Division::Items { slot, parts } => open.split_by(&problem.space, |it| it.with_parts(slot, parts)),
        Division::Window { objective, rank } => {
            let [mut worse, mut better] = open.halves();
            worse.subproblem.windows[objective].0 = rank;
            better.subproblem.windows[objective].1 = rank - 1;
            [worse, better]
        }
    }
}

/// The bar of a subproblem under several objectives. If it can only tie with that in some scores, it gets a window that
/// has it reach the bar in the next. If it can only tie in all, numbers decide.
pub(super) fn break_ties(subproblem: &mut Subproblem, problem: &Problem, collector: &dyn Collector) -> Option<Bar> {
    let (bar, objective) = collector.bar_within(subproblem).zip(problem.objective)?;
    let merit = ScoreOrder::new(&problem.graph, objective).sign() * bar.score.to_f64(problem.graph.ty(objective.score));
    let can_only_tie = subproblem.promise <= merit && merit.abs() < LARGEST_EXACT_SCORE;
    let Some(place) = collector.tie_breaker(subproblem).filter(|_| can_only_tie) else { return Some(bar) };
    for (later, &rank) in place.later.iter().enumerate() {
        let windows = &mut subproblem.windows;
        windows.resize(windows.len().max(later + 1), (i128::MIN, i128::MAX));
        windows[later].1 = rank.min(windows[later].1);
        if windows[later].0 < rank {
            return Some(bar);
        }
    }
    Some(Bar { number: place.number, ..bar })
}
