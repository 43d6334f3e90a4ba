//! Stages: the parts of a filter in the order that rejects most for least, with a branch past the rest where that pays.

use rustc_hash::FxHashSet;
use trommel_ir::NodeId;

use crate::filter::{Emitter, Filter, Part, Role, Subject, Truth};
use crate::machine::{GUESSED_TURNS, Machine, instructions, runs_open_loop};

/// Parts of fewer instructions in all stay in one straight run, whose cells a device can interleave.
const LEAST_INSTRUCTIONS: f64 = 64.0;
/// The same if branches would leave more than this share of the work.
const MOST_LEFT: f64 = 0.65;
/// Packing must leave no more than this share, since its cost is only roughly known.
const MOST_PACKED: f64 = 0.8;
/// More parts than this are tested in groups, since each takes a walk through the graph.
const MOST_GROUPS: usize = 64;
/// Each branch lies inside the last. Few cells are left after this many.
const MOST_BRANCHES: usize = 6;
/// The share of candidates that are taken to reach the bar, once it has risen.
const REACHING_BAR: f64 = 1e-3;

/// Parts that are tested together.
struct Group {
    parts: Vec<Part>,
    /// Their instructions, without what earlier groups have computed.
    cost: f64,
    /// The share of cells that pass.
    share: f64,
}

/// The parts of a filter in their best order.
pub(super) struct Stages {
    groups: Vec<Group>,
    machine: Machine,
}

/// A test in stages.
pub(super) struct Staged {
    pub test: Truth,
    /// As [`Filter::loop_work`].
    pub loop_work: Option<NodeId>,
    /// The share of its instructions that a cell is expected to take.
    pub expected_share: f64,
}

/// The nodes for some parts that are computed for each cell, and are not `known`.
fn late_nodes(graph: &mut Emitter, parts: &[Part], known: &FxHashSet<NodeId>) -> Vec<NodeId> {
    let roots: Vec<_> = parts.iter().map(|part| part.truth.maybe).collect();
    let mut nodes = graph.needed_past(&roots, |id| known.contains(&id));
    nodes.retain(|&id| graph.is_late(id));
    nodes
}

impl Stages {
    /// Orders some parts, if they are dear enough for that to matter.
    pub fn new(subject: &Subject<'_>, filter: &mut Filter, parts: &[Part]) -> Option<Stages> {
        let machine = subject.machine;
        let graph = &mut filter.emitter;
        let mut known = FxHashSet::default();
        let cost_of = |graph: &Emitter, nodes: &[NodeId]| instructions(graph, nodes, machine.lookup);
        let all = late_nodes(graph, parts, &known);
        let telling = parts.iter().filter(|part| part.role != Role::Formality).count();
        if telling < 2 || cost_of(graph, &all) < LEAST_INSTRUCTIONS && filter.loop_work.is_none() {
            return None;
        }
        let share = |part: &Part| match part.role {
            Role::Condition(place) => subject.passing_shares()[place],
            Role::Bar => REACHING_BAR,
            Role::Formality => 1.0,
        };
        // Open loops come last and together, since their work is told as one number.
        let (looping, plain): (Vec<Part>, Vec<_>) = parts.iter().partition(|part| {
            filter.loop_work.is_some() && runs_open_loop(graph, &[part.truth.sure, part.truth.maybe])
        });
        let mut group = |parts: &[Part]| {
            let nodes = late_nodes(graph, parts, &known);
            Group { parts: parts.to_vec(), cost: cost_of(graph, &nodes), share: parts.iter().map(share).product() }
        };
        let mut groups: Vec<_> = plain.chunks(plain.len().div_ceil(MOST_GROUPS).max(1)).map(&mut group).collect();
        let price = |group: &Group| (group.cost + 1.0) / (1.0 - group.share);
        groups.sort_by(|a, b| price(a).total_cmp(&price(b)));
        groups.extend(filter.loop_work.map(|_| group(&looping)));
        for group in &mut groups {
            let nodes = late_nodes(graph, &group.parts, &known);
            group.cost = cost_of(graph, &nodes);
            known.extend(nodes);
        }
        if let Some(last) = groups.last_mut().filter(|_| filter.loop_work.is_some()) {
            last.cost *= GUESSED_TURNS;
        }
        Some(Stages { groups, machine })
    }

    /// The least expected cost of some groups, and the places of those that then lie behind a branch. This is dynamic
    /// programming over where the next branch stands.
    fn cheapest(&self, groups: &[Group]) -> (f64, Vec<usize>) {
        let Machine { lanes, branch, surprise, .. } = self.machine;
        // The chance that any lane gets as far as each group.
        let mut passing = 1.0_f64;
        let mut reach = Vec::new();
        for group in groups {
            reach.push(1.0 - (1.0 - passing).powi(lanes as i32));
            passing *= group.share;
        }
        let mut best = vec![(0.0, Vec::new()); groups.len() + 1];
        for first in (0..groups.len()).rev() {
            let mut straight = 0.0;
            best[first].0 = f64::INFINITY;
            for end in first + 1..=groups.len() {
                straight += groups[end - 1].cost;
                // A branch also costs its code, however seldom it is reached.
                let branching = reach
                    .get(end)
                    .map_or(0.0, |&next| 1.0 + reach[first] * branch + surprise * next.min(reach[first] - next));
                let cost = reach[first] * straight + branching + best[end].0;
                if cost < best[first].0 {
                    best[first] = (cost, [end].into_iter().chain(best[end].1.clone()).collect());
                }
            }
        }
        let (cost, mut places) = best.swap_remove(0);
        places.pop();
        places.truncate(MOST_BRANCHES);
        (cost, places)
    }

    /// The first parts, and the share of cells that pass them, if it pays to test those alone and then pack the
    /// survivors into full vectors. Packing costs `overhead` for each cell that it sees.
    pub fn worth_packing(&self, overhead: f64) -> Option<(Vec<Part>, f64)> {
        let packed = |end: usize| {
            let (first, rest) = self.groups.split_at(end);
            let share: f64 = first.iter().map(|group| group.share).product();
            let sifting = overhead + first.iter().map(|group| group.cost).sum::<f64>();
            // What the rest shares with the first parts is computed again.
            (sifting + share * (sifting + self.cheapest(rest).0), first, share)
        };
        let (cost, first, share) = (1..self.groups.len()).map(packed).min_by(|a, b| a.0.total_cmp(&b.0))?;
        let parts = first.iter().flat_map(|group| &group.parts).copied().collect();
        (cost < MOST_PACKED * self.cheapest(&self.groups).0).then_some((parts, share))
    }

    /// The test with its branches, if they pay. It holds where `given` and all the parts do.
    pub fn test(&self, filter: &mut Filter, given: Truth, counts: bool) -> Option<Staged> {
        let (cost, places) = self.cheapest(&self.groups);
        let expected_share = cost / self.groups.iter().map(|group| group.cost).sum::<f64>();
        if places.is_empty() || expected_share > MOST_LEFT {
            return None;
        }
        let graph = &mut filter.emitter;
        let mut truths = Vec::new();
        for (start, end) in [0].iter().chain(&places).zip(places.iter().chain([&self.groups.len()])) {
            let parts: Vec<_> = self.groups[*start..*end].iter().flat_map(|group| &group.parts).copied().collect();
            truths.push(graph.all_of(&parts));
        }
        truths[0] = graph.both(given, truths[0]);
        let last = truths.pop()?;
        let guards: Vec<_> = truths.iter().map(|truth| truth.maybe).collect();
        let unsettled = truths.iter().filter(|truth| truth.sure != truth.maybe);
        let sure = unsettled.fold(last.sure, |all, truth| graph.and(all, truth.sure));

        let mut roots = vec![last.maybe];
        roots.extend((counts && sure != last.maybe).then_some(sure));
        roots.extend(filter.loop_work);
        // What is computed outside the innermost loop stays there.
        let mut early = graph.needed(&[&guards[..], &roots].concat());
        early.retain(|&id| !graph.is_late(id));
        let results = graph.in_stages(&guards, &roots, &early);
        let result = |root: NodeId| roots.iter().position(|&it| it == root).map(|place| results[place]);
        let test = Truth { sure: result(sure).unwrap_or_else(|| graph.bool(false)), maybe: results[0] };
        Some(Staged { test, loop_work: filter.loop_work.and_then(result), expected_share })
    }
}
