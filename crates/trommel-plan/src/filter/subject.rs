//! The part of making a filter that is done once for all layouts.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;
use trommel_ir::{Graph, Interpreter, Node, NodeId, Op, Storage, Turns, Value};
use trommel_space::{Problem, load_inputs};

use super::Threshold;
use super::exactness::Exactness;
use super::fitting::{fitting, scattered_items};
use super::singles::Converted;
use crate::machine::{Machine, instructions, runs_open_loop, turns};
use crate::rule::Rule;

/// Enough samples to know a share within a few hundredths, which is all that the order of stages needs...
const SAMPLES: usize = 256;
/// ...unless they take more instructions than this, which is a few milliseconds of interpreting.
const MOST_SAMPLING: f64 = 2e6;
/// The turns that open loops get in a sample.
const SAMPLED_TURNS: u32 = 256;

/// What a filter tests, whatever its layout.
pub struct Subject<'a> {
    pub(crate) problem: &'a Problem,
    pub(crate) machine: Machine,
    /// The problem's graph, with the test against the bar added.
    pub(super) graph: Graph,
    /// The requirements that the device tests, split at every `and`.
    pub(super) conditions: Vec<NodeId>,
    /// Whether the score reaches the bar, in a ranked search.
    pub(super) reaches_bar: Option<(NodeId, Threshold)>,
    /// As [`Problem::stuck`], unless the device runs no open loop.
    pub(super) stuck: Option<NodeId>,
    /// The turns that the open loops of one statement may take on the device.
    pub(super) budget: u32,
    /// As [`Rule::open_loops`], if the device runs them.
    pub(super) open_loops: &'a [(NodeId, f64)],
    /// The places of the requirements of which some part is left to the judge, since the device cannot afford it or
    /// would be slower.
    pub left_out: Vec<usize>,
    /// Whether it tests all that makes a result.
    pub(super) is_whole: bool,
    pub(super) exactness: Exactness,
    /// Where the arrays of the graph would lie.
    pub(super) storage: Storage,
    pub(super) tables: Converted,
    /// Whether a plan may skip the outer choices that no inner choice could make results.
    pub prunes: bool,
    /// The score of the bar so far, which tells how many those are.
    pub bar: Option<Value>,
    passing_shares: OnceLock<Vec<f64>>,
}

/// The requirements, split at every `and` and at every `or` under a `not`, and the place of each part's requirement.
fn conditions(problem: &Problem, graph: &mut Graph) -> (Vec<NodeId>, Vec<usize>) {
    let mut pending: Vec<_> = problem.requirements.iter().map(|it| it.holds).zip(0..).collect();
    pending.reverse();
    let mut conditions = Vec::new();
    let mut seen = FxHashSet::default();
    while let Some((id, origin)) = pending.pop() {
        match graph[id] {
            _ if !seen.insert(id) => {}
            Node::Apply(Op::And, [a, b, _]) => pending.extend([(b, origin), (a, origin)]),
            Node::Apply(Op::Not, [any, ..]) if let Node::Apply(Op::Or, [a, b, _]) = graph[any] => {
                pending.extend([(graph.not(b), origin), (graph.not(a), origin)]);
            }
            _ => conditions.push((id, origin)),
        }
    }
    conditions.into_iter().unzip()
}

impl<'a> Subject<'a> {
    /// Prepares a rule for a machine. If the search is `ranked`, the score must also reach the bar. If it `is_exact`, all
    /// reals are computed in doubles, and not only those that must be.
    pub fn new(rule: &'a Rule, ranked: bool, is_exact: bool, machine: Machine) -> Self {
        let problem = &rule.problem;
        let mut graph = problem.graph.clone();
        let reaches_bar =
            problem.objective.filter(|_| ranked).map(|it| Threshold::test(&mut graph, &problem.space, it));
        let (mut conditions, origins) = conditions(problem, &mut graph);
        // A candidate whose open loop is stuck must reach the judge, so the score counts only beside all such loops.
        let open: Vec<_> = rule.open_loops.iter().map(|&(turns, _)| turns).chain([problem.stuck]).collect();
        let bar: Vec<_> = reaches_bar.iter().map(|it| it.0).collect();
        let wanted: Vec<_> = conditions.iter().map(std::slice::from_ref).chain([&open[..], &bar]).collect();
        let exactness = Exactness::new(&graph, &wanted.concat(), is_exact, machine);
        let mut fits = fitting(&graph, &wanted, &exactness, machine);
        let [runs_open, tests_bar] = [fits[conditions.len()], fits[conditions.len() + 1]];
        for (fits, &condition) in fits.iter_mut().zip(&conditions) {
            *fits &= runs_open || !runs_open_loop(&graph, &[condition]);
        }
        let mut left_out: Vec<_> = origins.into_iter().zip(&fits).filter(|(_, fits)| !**fits).map(|it| it.0).collect();
        let is_score_left = ranked && !(runs_open && tests_bar);
        left_out.extend(problem.requirements.iter().position(|it| it.is_objective && is_score_left));
        left_out.sort_unstable();
        left_out.dedup();
        let is_all_taken = !fits.contains(&false);
        let mut fits = fits.into_iter();
        conditions.retain(|_| fits.next() == Some(true));
        let reaches_bar = reaches_bar.filter(|_| runs_open && tests_bar);
        let open_loops = if runs_open { &rule.open_loops[..] } else { &[] };

        let mut roots = conditions.clone();
        roots.extend(reaches_bar.map(|it| it.0));
        roots.extend(open.into_iter().filter(|_| runs_open));
        Subject {
            problem,
            machine,
            conditions,
            reaches_bar,
            stuck: runs_open.then_some(problem.stuck),
            budget: budget(&graph, &roots, open_loops, machine),
            open_loops,
            is_whole: left_out.is_empty() && runs_open,
            left_out,
            exactness: if is_all_taken { exactness } else { Exactness::new(&graph, &roots, is_exact, machine) },
            storage: Storage::new(&graph, &roots),
            graph,
            tables: Converted::default(),
            prunes: false,
            bar: None,
            passing_shares: OnceLock::new(),
        }
    }

    /// Whether the filter runs a loop whose turns are not known.
    pub fn has_open_loops(&self) -> bool {
        !self.open_loops.is_empty()
    }

    /// The longest array that the rule scatters into, as [`Machine::scattered_items`] counts it, or else zero.
    pub fn scattered_items(&self) -> u32 {
        let Problem { graph, .. } = self.problem;
        let nodes = if graph.has_loops() { graph.needed_with_bodies(&self.problem.roots()) } else { Vec::new() };
        nodes.into_iter().map(|id| scattered_items(graph, id)).max().unwrap_or(0)
    }

    /// Only a direct sweep can keep a batch of open loops short, and has a single copy of emulated doubles.
    pub(crate) fn needs_direct_sweep(&self) -> bool {
        self.has_open_loops() || self.has_doubles() && self.machine.emulates_doubles
    }

    /// Whether the filter computes any real in doubles.
    pub fn has_doubles(&self) -> bool {
        self.exactness.has_doubles()
    }

    /// Whether it computes any in singles, and so would pass fewer candidates if it were exact.
    pub fn has_singles(&self) -> bool {
        self.exactness.has_singles
    }

    /// The most instructions that the open loops of one candidate take on the device.
    pub(super) fn most_loop_work(&self) -> f64 {
        f64::from(self.budget) * self.open_loops.iter().map(|(_, turn)| turn).sum::<f64>()
    }

    /// The share of sampled candidates that meet each condition. It is never quite 0 or 1.
    pub(crate) fn passing_shares(&self) -> &[f64] {
        self.passing_shares.get_or_init(|| {
            let space = &self.problem.space;
            let open_work = f64::from(SAMPLED_TURNS) * self.open_loops.iter().map(|(_, turn)| turn).sum::<f64>();
            let each = instructions(&self.graph, &self.graph.needed(&self.conditions), 1.0) + open_work;
            let samples = SAMPLES.min((MOST_SAMPLING / each) as usize);
            let mut interpreter = Interpreter::new(&self.graph, &self.conditions);
            // A fixed seed gives a model the same plan on every run.
            let mut random = fastrand::Rng::with_seed(0);
            let mut passed = vec![0.0; self.conditions.len()];
            let mut inputs = Vec::new();
            for _ in 0..samples {
                load_inputs(&mut inputs, SAMPLED_TURNS, &space.positions(random.u128(..space.size())));
                interpreter.run(&inputs);
                for (place, passed) in passed.iter_mut().enumerate() {
                    *passed += f64::from(interpreter.output(place).as_bool());
                }
            }
            // A requirement that too few samples have tested is taken to be a strict one.
            passed.into_iter().map(|passed| (passed + 0.01) / (samples as f64 + 0.1)).collect()
        })
    }
}

fn budget(graph: &Graph, roots: &[NodeId], open_loops: &[(NodeId, f64)], machine: Machine) -> u32 {
    let nodes = graph.needed(roots);
    // Loops that follow one another in a statement share its budget, and each that starts is counted here.
    let loops = open_loops.len().max(1) as f64;
    let affordable = machine.loop_instructions / open_loops.iter().map(|(_, turn)| turn).sum::<f64>().max(1.0);
    // What a turn spends on arrays is not counted against the budget.
    let is_open = |id: &&NodeId| matches!(&graph[**id], Node::Loop(repeat) if repeat.turns == Turns::Open);
    let has_arrays = |id: &&NodeId| graph.needed_with_bodies(&[**id]).iter().any(|&it| graph.length(it).is_some());
    let longest_turn =
        nodes.iter().filter(is_open).filter(has_arrays).map(|&id| turns(graph, &[id])).fold(1.0, f64::max);
    let allowed = (machine.turn_limit - turns(graph, &nodes)) / longest_turn;
    ((allowed.min(machine.turns.into()) / loops).min(affordable) as u32).max(1)
}
