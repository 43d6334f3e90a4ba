//! What a plan costs, in instructions for each candidate.

use trommel_ir::{Graph, Interpreter, Node, NodeId, Turns, Value};
use trommel_space::Space;

use super::Plan;
use crate::filter::Threshold;
use crate::layout::{CHUNK, Decoder, Shape};
use crate::machine::{Kind, Machine, code_length, instructions};

/// The most words of an inner choice that a workgroup's table holds within WebGPU's default limits.
const MOST_INNER_WORDS: usize = 32;
/// The registers that a thread gives to its outer choices. With more, fewer threads fit a GPU's core at once.
const OUTER_REGISTERS: usize = 64;
/// Outer values of this many words are taken to double the cost of the innermost loop, by spilling to memory.
const SPILLING_WORDS: usize = 8 * OUTER_REGISTERS;
/// The instructions of a loop that still fit the instruction caches.
const LONGEST_LOOP: f64 = 2048.0;
/// The most instructions of straight code for all arrangements. Longer code is slow to compile and to fetch.
const LONGEST_UNROLLING: f64 = 8192.0;
/// Arrangements that start alike share their work. A plan that would need more than this factor of sharing to fit is
/// not even built.
const MOST_SHARING: f64 = 8.0;
/// The outer choices of a thread share each read of the table. Past this many, the read hardly counts...
const MOST_CHOICES: f64 = 8.0;
/// ...except in a loop of fewer instructions than this, which gets twice as many.
const SHORT_LOOP: f64 = 8.0;
/// The most inner choices in a turn, which share its one branch. If the test is not exact, it is half as many,
/// since each that may be unsure holds one of a GPU's few predicate registers until the turn ends.
const MOST_ENTRIES: usize = 8;
/// What a thread spends on finding its box.
const START: f64 = 60.0;
/// What a cell costs beyond its test, for gathering the outcome.
const GATHERING: f64 = 0.5;
/// The threads of a workgroup, which share the work of filling its table.
const TABLE_SHARERS: f64 = 128.0;
/// The host lists the positions of each choice of a leaf, and that costs about this much for a vector of them.
const LISTING: f64 = 300.0;
/// What a step of a leaf's innermost loop costs beyond its test: its count and its branch.
const LEAF_STEP: f64 = 2.0;
/// About the candidates of a batch on a fast device.
const BATCH: f64 = 2e10;
/// Enough samples to know a share within a few hundredths, which is all that the choice of a sift needs.
const SAMPLES: u32 = 256;
/// With dear requirements there are fewer, which take no more instructions than this: a few milliseconds.
const MOST_SAMPLING: f64 = 2e6;
/// The vectors of outer or inner choices that a CPU computes without a look at the clock.
const VECTORS_AT_ONCE: f64 = 512.0;

/// The share of sampled candidates that pass a test of their outer slots.
pub(super) fn share_passing(space: &Space, graph: &Graph, test: NodeId, threshold: [u32; Threshold::WORDS]) -> f64 {
    let samples = SAMPLES.min((MOST_SAMPLING / instructions(graph, &graph.needed(&[test]), 1.0)) as u32).max(1);
    let mut interpreter = Interpreter::new(graph, &[test]);
    // A fixed seed gives a model the same plan on every run.
    let mut random = fastrand::Rng::with_seed(0);
    let mut passed = 0;
    for _ in 0..samples {
        let positions = space.positions(random.u128(..space.size()));
        // The low digit of a split slot and the threshold follow.
        let words = positions.into_iter().chain([0]).chain(threshold.map(u64::from));
        let inputs: Vec<_> = words.map(|word| Value::int(word.into())).collect();
        interpreter.run(&inputs);
        passed += u32::from(interpreter.output(0).as_bool());
    }
    (f64::from(passed) / f64::from(samples)).max(1.0 / f64::from(SAMPLES))
}

/// The instructions for a vector of outer choices, for one of inner choices, and for one of cells.
#[derive(Clone, Copy)]
pub struct LeafCosts {
    outer: f64,
    inner: f64,
    cell: f64,
}

impl LeafCosts {
    /// The instructions of a leaf with so many outer and inner choices.
    pub fn of(self, outer: f64, inner: f64, lanes: f64) -> f64 {
        let (outer_vectors, inner_vectors) = ((outer / lanes).ceil(), (inner / lanes).ceil());
        outer_vectors * self.outer + inner_vectors * self.inner + outer_vectors * inner * self.cell
    }
}

impl Plan {
    pub(super) fn leaf_costs(&self, machine: Machine) -> LeafCosts {
        let graph = &self.filter.emitter;
        let listing = |values: &[NodeId]| LISTING + instructions(graph, &graph.needed(values), machine.lookup);
        LeafCosts {
            outer: listing(&self.outer_values),
            inner: listing(&self.inner_values),
            cell: LEAF_STEP + self.staged_share.unwrap_or(1.0) * instructions(graph, &self.hot, machine.lookup),
        }
    }

    /// The outer choices that a thread holds.
    pub fn choices_per_thread(&self) -> usize {
        let by_registers = OUTER_REGISTERS / self.words(&self.outer_values).max(1);
        let length = code_length(&self.filter.emitter, &self.hot, 1.0).max(1.0);
        let by_length =
            if length < SHORT_LOOP { 2.0 * MOST_CHOICES } else { (LONGEST_LOOP / length).min(MOST_CHOICES) };
        if self.layout.shape == Shape::Tiled { by_registers.min(by_length as usize).max(1) } else { 1 }
    }

    /// The inner choices in one turn of a tiled loop: a power of two.
    pub fn choices_per_turn(&self) -> usize {
        let turn = code_length(&self.filter.emitter, &self.hot, 1.0).max(1.0) * self.choices_per_thread() as f64;
        let most = if self.test.sure == self.test.maybe { MOST_ENTRIES } else { MOST_ENTRIES / 2 };
        1 << ((LONGEST_LOOP / 2.0 / turn) as usize).clamp(1, most).ilog2()
    }

    /// Whether a thread that tests a whole chunk of cells keeps within the machine's limits on loops.
    fn affords_tiles(&self, space: &Space, machine: Machine) -> bool {
        let graph = &self.filter.emitter;
        let cells = self.cells_per_thread(space) as f64;
        let nodes = graph.needed(&[self.test.sure, self.test.maybe]);
        let is_straight = |&id: &NodeId| !matches!(&graph[id], Node::Loop(repeat) if repeat.turns != Turns::BRANCH);
        if graph.with_bodies(nodes).iter().all(|id| is_straight(id) && graph.length(*id).is_none()) {
            return true;
        }
        let most = match machine.kind {
            Kind::Threads => cells * self.most_instructions,
            Kind::Vectors => {
                cells * instructions(graph, &self.hot, machine.lookup) + VECTORS_AT_ONCE * self.most_instructions
            }
        };
        // The sweep's own loops take all the turns of a machine that has a limit.
        most <= machine.loop_instructions && machine.turn_limit.is_infinite()
    }

    /// The cost of a candidate in a search of this many, unless the plan cannot run.
    pub(super) fn cost(&self, space: &Space, machine: Machine, candidates: u128) -> Option<f64> {
        let mut graph = Graph::default();
        let mut numbers = 0..;
        let mut word = |_| graph.word_input(numbers.next().unwrap_or_default());
        let index = word(0);
        let threshold = std::array::from_fn(&mut word);
        let words: Vec<_> = (0..self.layout.axis_words()).map(word).collect();
        let decoder = Decoder { space, layout: &self.layout, words: &words };
        let mut decoded = |roots: &[NodeId], outer: Option<NodeId>, inner: Option<NodeId>| {
            let cell = decoder.cell(&mut graph, outer, inner);
            let roots = self.apply(roots, &mut graph, &cell, &threshold);
            instructions(&graph, &graph.needed(&roots), machine.lookup)
        };
        let cells = self.layout.inner_cells(space) as f64;
        let start = if self.layout.shape == Shape::Direct { machine.start } else { START };
        let (sifting, share) =
            self.sift.map_or((0.0, 1.0), |(test, share)| (start + decoded(&[test], Some(index), None), share));
        let per_thread = self.choices_per_thread() as f64;
        let staged = self.staged_share.unwrap_or(1.0);
        let mut tabulating = 0.0;
        let sweeping = match self.layout.shape {
            Shape::Direct => {
                let test = decoded(&[self.test.sure, self.test.maybe], Some(index), None);
                return Some(sifting + share * (start + staged * test));
            }
            Shape::Unrolled | Shape::Tiled if !self.affords_tiles(space, machine) => return None,
            Shape::Unrolled => {
                if cells * self.hot_operations() as f64 > MOST_SHARING * LONGEST_UNROLLING {
                    return None;
                }
                let tests = self.unroll(space, &mut graph, &words, index, &threshold);
                let roots: Vec<_> = tests.into_iter().flat_map(|test| [test.sure, test.maybe]).collect();
                let length = instructions(&graph, &graph.needed(&roots), machine.lookup);
                if length > LONGEST_UNROLLING {
                    return None;
                }
                (START + length) / cells + GATHERING
            }
            Shape::Tiled => {
                let inner_words = self.words(&self.inner_values);
                if inner_words > MOST_INNER_WORDS {
                    return None;
                }
                // An outer choice is computed once for a chunk of inner ones, and an inner one once for a workgroup.
                let holding = START / per_thread + decoded(&self.outer_values, Some(index), None);
                let outer = holding / cells.min(CHUNK.into());
                tabulating = decoded(&self.inner_values, None, Some(index));
                let filling = tabulating / TABLE_SHARERS;
                // The table is read four words at a time.
                let inner = (filling + inner_words.div_ceil(4) as f64 + 1.0) / per_thread;
                let spilling = 1.0 + self.words(&self.outer_values) as f64 / SPILLING_WORDS as f64;
                let hot = staged * instructions(&self.filter.emitter, &self.hot, machine.lookup);
                outer + inner + (hot + GATHERING) * spilling
            }
        };
        let outer_choices = share * (candidates as f64).min(BATCH / share) / cells;
        let idle = 1.0 + machine.idle_choices / outer_choices.max(1.0);
        // However few outer choices there are, each inner one is computed once.
        let unshared = tabulating / outer_choices.max(1.0);
        Some((sifting / cells + share * (sweeping * idle + unshared)) * self.layout.waste(space))
    }
}
