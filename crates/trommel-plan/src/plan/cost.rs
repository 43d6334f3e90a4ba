//! What a plan costs, in instructions for each candidate.

use trommel_ir::{Graph, Interpreter, NodeId, Value};
use trommel_space::Space;

use super::Plan;
use crate::filter::Filter;
use crate::layout::{CHUNK, Decoder, Shape};
use crate::machine::{Machine, instructions};

/// The most words of an inner choice that a workgroup's table holds within WebGPU's default limits.
const MOST_INNER_WORDS: usize = 32;
/// The registers that a thread gives to its outer choices.
const OUTER_REGISTERS: usize = 64;
/// The instructions of a loop that still fit the instruction caches.
const LONGEST_LOOP: f64 = 2048.0;
const LONGEST_UNROLLING: f64 = 8192.0;
/// What a thread spends on finding its box.
const START: f64 = 60.0;
/// About the candidates of a batch on a fast device.
const BATCH: f64 = 2e10;
const SAMPLES: u32 = 256;

/// The share of sampled candidates that meet a filter's requirements on outer slots.
pub(super) fn share_passing(space: &Space, filter: &Filter) -> f64 {
    let (mut interpreter, mut random) =
        (Interpreter::new(&filter.emitter, &[filter.outer.maybe]), fastrand::Rng::with_seed(0));
    let passes = |_: &u32| {
        let positions = space.positions(random.u128(..space.size()));
        interpreter.run(&positions.into_iter().map(|position| Value::int(position.into())).collect::<Vec<_>>());
        interpreter.output(0).as_bool()
    };
    (0..SAMPLES).filter(passes).count().max(1) as f64 / f64::from(SAMPLES)
}

/// The instructions for a vector of outer choices, for one of inner choices, and for one of cells.
#[derive(Clone, Copy)]
pub struct LeafCosts([f64; 3]);

impl LeafCosts {
    /// The instructions of a leaf with so many outer and inner choices.
    pub fn of(self, outer: f64, inner: f64, lanes: f64) -> f64 {
        let (outer_vectors, inner_vectors) = ((outer / lanes).ceil(), (inner / lanes).ceil());
        outer_vectors * self.0[0] + inner_vectors * self.0[1] + outer_vectors * inner * self.0[2]
    }
}

impl Plan {
    pub(super) fn leaf_costs(&self, machine: Machine) -> LeafCosts {
        // The host lists the positions of each choice, and that costs about this much for a vector of them.
        const LISTING: f64 = 300.0;
        let graph = &self.filter.emitter;
        let [outer, inner] = [&self.outer_values, &self.inner_values]
            .map(|values| instructions(graph, &graph.needed(values), machine.lookup));
        LeafCosts([LISTING + outer, LISTING + inner, 2.0 + instructions(graph, &self.hot, machine.lookup)])
    }

    /// The outer choices that a thread holds.
    pub fn choices_per_thread(&self) -> usize {
        let by_registers = OUTER_REGISTERS / self.words(&self.outer_values).max(1);
        let length = instructions(&self.filter.emitter, &self.hot, 1.0).max(1.0);
        // Only the shortest loops are still held back by reading the table after eight.
        let by_length = if length < 8.0 { 16.0 } else { (LONGEST_LOOP / length).min(8.0) };
        if self.layout.shape == Shape::Tiled { by_registers.min(by_length as usize).max(1) } else { 1 }
    }

    /// The inner choices in one turn of a tiled loop: a power of two.
    pub fn choices_per_turn(&self) -> usize {
        let turn = instructions(&self.filter.emitter, &self.hot, 1.0).max(1.0) * self.choices_per_thread() as f64;
        // Each entry that may be unsure holds one of a GPU's few predicate registers until the turn ends.
        let most = if self.test.sure == self.test.maybe { 8 } else { 4 };
        1 << ((LONGEST_LOOP / 2.0 / turn) as usize).clamp(1, most).ilog2()
    }

    /// The cost of a candidate in a search of this many, unless the plan cannot run.
    pub(super) fn cost(&self, space: &Space, machine: Machine, candidates: u128) -> Option<f64> {
        let mut graph = Graph::default();
        let mut numbers = 0..;
        let mut word = |_| graph.word_input(numbers.next().unwrap_or_default());
        let (index, threshold) = (word(0), std::array::from_fn(&mut word));
        let words: Vec<_> = (0..self.layout.axis_words()).map(word).collect();
        let decoder = Decoder { space, layout: &self.layout, words: &words };
        let mut decoded = |roots: &[NodeId], outer: Option<NodeId>, inner: Option<NodeId>| {
            let cell = decoder.cell(&mut graph, outer, inner);
            let roots = self.apply(roots, &mut graph, &cell, &threshold);
            instructions(&graph, &graph.needed(&roots), machine.lookup)
        };
        let cells = self.layout.inner_cells(space) as f64;
        let (sifting, share) =
            self.sift.map_or((0.0, 1.0), |(test, share)| (START + decoded(&[test], Some(index), None), share));
        let per_thread = self.choices_per_thread() as f64;
        let sweeping = match self.layout.shape {
            Shape::Direct => return Some(START + decoded(&[self.test.sure, self.test.maybe], Some(index), None)),
            Shape::Unrolled => {
                if cells * self.hot.len() as f64 > 8.0 * LONGEST_UNROLLING {
                    return None;
                }
                let tests = self.unroll(space, &mut graph, &words, index, &threshold);
                let roots: Vec<_> = tests.into_iter().flat_map(|test| [test.sure, test.maybe]).collect();
                let length = Some(instructions(&graph, &graph.needed(&roots), machine.lookup))
                    .filter(|&length| length <= LONGEST_UNROLLING)?;
                (START + length) / cells + 0.5
            }
            Shape::Tiled => {
                let inner_words = Some(self.words(&self.inner_values)).filter(|&words| words <= MOST_INNER_WORDS)?;
                let outer =
                    (START / per_thread + decoded(&self.outer_values, Some(index), None)) / cells.min(CHUNK.into());
                let inner =
                    (decoded(&self.inner_values, None, Some(index)) / 128.0 + inner_words.div_ceil(4) as f64 + 1.0)
                        / per_thread;
                let spilling = 1.0 + self.words(&self.outer_values) as f64 / (8 * OUTER_REGISTERS) as f64;
                outer + inner + (instructions(&self.filter.emitter, &self.hot, machine.lookup) + 0.5) * spilling
            }
        };
        let outer_choices = share * (candidates as f64).min(BATCH / share) / cells;
        let idle = 1.0 + machine.idle_choices / outer_choices.max(1.0);
        Some((sifting / cells + share * sweeping * idle) * self.layout.waste(space))
    }
}
