//! The innermost loop of a tiled sweep, which holds some vectors of outer choices and steps through inner ones.

use trommel_cpu::{Blueprint, Width};
use trommel_ir::transplant;
use trommel_plan::Plan;

use super::routines::read_values;
use super::strands::{self, Strand, WORKING_REGISTERS};

/// Held vectors share each broadcast of an inner value, and their work can overlap. Past this many, that gains little
/// and leaves more lanes idle at the end of a box.
const MOST_HELD: usize = 4;
/// A loop of more operations than this needs the registers more than the sharing.
const LONG_LOOP: usize = 256;

/// The vectors of outer choices that fit the registers.
pub(super) fn held_vectors(plan: &Plan, width: Width) -> usize {
    let strands = strands::wanted(&plan.filter.emitter, &plan.hot, width);
    if strands > 1 || plan.hot_operations() > LONG_LOOP {
        return strands;
    }
    // Cranelift takes two instructions for a broadcast, so sharing those pays even if outer values must be loaded.
    if width == Width::Bits128 {
        return MOST_HELD;
    }
    let each = plan.words(&plan.outer_values) + usize::from(plan.counts);
    ((width.registers() - WORKING_REGISTERS) / each.max(1)).clamp(1, MOST_HELD)
}

/// For each held vector it marks what is unsure, and counts what is sure.
pub(super) fn crossing(plan: &Plan, held: usize, width: Width) -> Blueprint {
    let fixed = held * plan.words(&plan.outer_values);
    let stepped = plan.words(&plan.inner_values);
    let is_interleaved = strands::wanted(&plan.filter.emitter, &plan.hot, width) > 1;
    let mut blueprint = Blueprint { fixed, stepped, is_shared: true, is_interleaved, ..Blueprint::default() };
    // Without a sift the lanes hold consecutive outer choices, which differ in one slot.
    blueprint.reads_in_order = plan.sift.is_none();
    let source = &plan.filter.emitter;
    let graph = &mut blueprint.graph;
    let mut numbers = 0..;
    let outer = |_| Strand::from_iter(read_values(source, &plan.outer_values, graph, &mut numbers));
    let mut given: Vec<_> = (0..held).map(outer).collect();
    let inner = read_values(source, &plan.inner_values, graph, &mut numbers);
    for copies in &mut given {
        copies.extend(inner.iter().copied());
    }
    let roots = [plan.test.sure, plan.test.maybe];
    if is_interleaved {
        let nodes = source.needed_past(&roots, |id| given[0].contains_key(&id));
        strands::weave(source, &nodes, graph, &mut given);
    }
    for copies in given {
        let test = transplant(source, &roots, graph, copies);
        blueprint.marked.push(graph.and_not(test[1], test[0]));
        if plan.counts {
            blueprint.counted.push(test[0]);
        }
    }
    blueprint
}
