//! The routines of a plan. A lane is what a thread is on a GPU: it holds an outer choice.

use rayon::prelude::*;
use trommel_cpu::{Blueprint, Routine, Width};
use trommel_ir::{Graph, NodeId, transplant};
use trommel_plan::{Decoder, Plan, Shape, Threshold, settle};
use trommel_space::Space;

use crate::Error;

/// The registers that a step of the innermost loop needs for its own values.
const WORKING_REGISTERS: usize = 7;
/// Held vectors share each broadcast of an inner value, and their work can overlap. Past this many, that gains little
/// and leaves more lanes idle at the end of a box.
const MOST_HELD: usize = 4;
/// A loop of more operations than this holds one vector, since it needs the registers more than the sharing.
const LONG_LOOP: usize = 256;

/// What a routine does. All but `Cross` have a job's words as fixed inputs, and step through indices into its box.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Marks the outer choices that pass the sift.
    Sift,
    /// Stores the values of outer choices.
    Outer,
    /// Stores the values of inner choices.
    Inner,
    /// Holds the values of a few vectors of outer choices, and steps through those of inner choices. For each vector it
    /// marks what is unsure, and counts what is sure.
    Cross,
    /// Marks the outer choices with an arrangement that is unsure, and for the others stores how many are sure.
    Arrange,
    /// Takes an outer and an inner index, and marks the cell as unsure or as sure.
    Examine,
    /// Takes an outer and an inner index, and stores the cell's positions.
    Record,
}

pub(super) struct Routines {
    routines: Vec<(Role, Routine)>,
    pub shape: Shape,
    /// The inner choices of a whole box, if the shape is unrolled.
    pub arrangements: u32,
    pub lanes: usize,
    /// The vectors of outer choices that `Cross` holds.
    pub held: usize,
    pub outer_words: usize,
    pub inner_words: usize,
    /// The share of outer choices that are expected to pass the sift, if there is one.
    pub sifted_share: Option<f64>,
    /// If cells run loops, how many can be examined in a moment even if each takes all its turns.
    pub looping_cells: Option<usize>,
}

impl Routines {
    pub fn new(space: &Space, plan: &Plan, width: Width) -> Result<Routines, Error> {
        let outer_words = plan.words(&plan.outer_values);
        let inner_words = plan.words(&plan.inner_values);
        let held = held_vectors(plan, width);
        let own: &[Role] = match plan.layout.shape {
            Shape::Tiled => &[Role::Outer, Role::Inner, Role::Cross],
            Shape::Unrolled => &[Role::Arrange, Role::Examine],
            Shape::Direct => &[Role::Examine],
        };
        let roles: Vec<_> = own.iter().copied().chain([Role::Record]).chain(plan.sift.map(|_| Role::Sift)).collect();
        let compile = |role| {
            let blueprint = if role == Role::Cross { crossing(plan, held) } else { indexed(space, plan, role) };
            Ok((role, Routine::compile(blueprint, width)?))
        };
        let routines = roles.into_par_iter().map(compile).collect::<Result<_, Error>>()?;
        let shape = plan.layout.shape;
        let sifted_share = plan.sift.map(|(_, share)| share);
        let most = plan.filter.most_loop_work + plan.most_instructions;
        let vectors = (super::MACHINE.loop_instructions / most.max(1.0)).max(1.0);
        let looping_cells = plan.has_loops().then_some(vectors as usize * width.lanes());
        Ok(Routines {
            routines,
            shape,
            arrangements: plan.layout.inner_cells(space) as u32,
            lanes: width.lanes(),
            held,
            outer_words,
            inner_words,
            sifted_share,
            looping_cells,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Role, Routine)> {
        self.routines.iter()
    }
}

/// The vectors of outer choices that fit the registers.
pub(super) fn held_vectors(plan: &Plan, width: Width) -> usize {
    let each = plan.words(&plan.outer_values) + usize::from(plan.counts);
    let fitting = (width.registers() - WORKING_REGISTERS) / each.max(1);
    if plan.hot_operations() > LONG_LOOP { 1 } else { fitting.clamp(1, MOST_HELD) }
}

pub(super) fn inputs(graph: &mut Graph, count: usize) -> Vec<NodeId> {
    (0..count as u32).map(|number| graph.word_input(number)).collect()
}

/// The routine for any role but [`Role::Cross`].
fn indexed(space: &Space, plan: &Plan, role: Role) -> Blueprint {
    let fixed = Threshold::WORDS + plan.layout.axis_words();
    let takes_pairs = matches!(role, Role::Examine | Role::Record);
    let mut blueprint = Blueprint { fixed, stepped: 1 + usize::from(takes_pairs), ..Blueprint::default() };
    let graph = &mut blueprint.graph;
    let words = inputs(graph, fixed + blueprint.stepped);
    let threshold = std::array::from_fn(|word| words[word]);
    let index = words[fixed];
    let decoder = Decoder { space, layout: &plan.layout, words: &words[Threshold::WORDS..fixed] };
    let (outer, inner) =
        if role == Role::Inner { (None, Some(index)) } else { (Some(index), words.get(fixed + 1).copied()) };
    let cell = decoder.cell(graph, outer, inner);
    let mut apply = |roots: &[NodeId]| plan.apply(roots, graph, &cell, &threshold);
    match role {
        Role::Sift => blueprint.marked = apply(plan.sift.map(|(test, _)| test).as_slice()),
        Role::Outer | Role::Inner => {
            let values = apply(if role == Role::Outer { &plan.outer_values } else { &plan.inner_values });
            blueprint.stored = values.into_iter().flat_map(|value| graph.to_words(value)).collect();
        }
        Role::Examine => {
            let test = apply(&[plan.test.sure, plan.test.maybe]);
            blueprint.marked = vec![graph.and_not(test[1], test[0]), test[0]];
        }
        Role::Arrange => {
            let tests = plan.unroll(space, graph, decoder.words, index, &threshold);
            let never = graph.bool(false);
            let (unsettled, sure) = settle(graph, &tests, never);
            blueprint.marked = vec![unsettled];
            blueprint.stored = vec![sure];
        }
        Role::Record => blueprint.stored = decoder.record(graph, &cell),
        Role::Cross => unreachable!("it steps through values, and not through indices"),
    }
    blueprint
}

/// The routine for [`Role::Cross`].
pub(super) fn crossing(plan: &Plan, held: usize) -> Blueprint {
    let fixed = held * plan.words(&plan.outer_values);
    let stepped = plan.words(&plan.inner_values);
    let mut blueprint = Blueprint { fixed, stepped, is_shared: true, ..Blueprint::default() };
    let source = &plan.filter.emitter;
    let graph = &mut blueprint.graph;
    let mut next = 0..;
    let mut read = |graph: &mut Graph, values: &[NodeId]| {
        let mut copies = Vec::new();
        for &value in values {
            let ty = source.ty(value);
            let mut number = || next.next().unwrap_or_default();
            // Bounds let unsigned words be compared as signed ones, which is all that AVX2 can.
            let copy = if ty.is_int() && ty.words() == 1 {
                graph.input(number(), ty, source.bounds(value))
            } else {
                let words: Vec<_> = (0..ty.words()).map(|_| graph.word_input(number())).collect();
                graph.join_words(ty, &words)
            };
            copies.push((value, copy));
        }
        copies
    };
    let outer: Vec<_> = (0..held).map(|_| read(graph, &plan.outer_values)).collect();
    let inner = read(graph, &plan.inner_values);
    for outer in outer {
        let test =
            transplant(source, &[plan.test.sure, plan.test.maybe], graph, outer.into_iter().chain(inner.clone()));
        blueprint.marked.push(graph.and_not(test[1], test[0]));
        if plan.counts {
            blueprint.counted.push(test[0]);
        }
    }
    blueprint
}
