//! The routines of a plan. A lane is what a thread is on a GPU: it holds an outer choice.

use std::ops::RangeFrom;

use rayon::prelude::*;
use trommel_cpu::{Blueprint, Routine, Width};
use trommel_ir::{Graph, NodeId, Op};
use trommel_plan::{Cell, Decoder, Plan, Shape, Threshold, settle};
use trommel_space::Space;

use super::crossing::{crossing, held_vectors};
use super::refill::Refilling;
use super::strands::widened;
use crate::Error;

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
    /// Takes an outer index, and an inner one unless the shape is direct. It marks the cell as unsure or as sure.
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
    /// The vectors that `Examine` takes in a step.
    pub strands: usize,
    pub outer_words: usize,
    pub inner_words: usize,
    /// The share of outer choices that are expected to pass the sift, if there is one.
    pub sifted_share: Option<f64>,
    /// If cells run loops, how many can be examined in a moment even if each takes all its turns.
    pub looping_cells: Option<usize>,
    /// Another way to examine cells, if their loops are uneven.
    pub refilling: Option<Refilling>,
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
            let (blueprint, strands) = match role {
                Role::Cross => (crossing(plan, held, width), 1),
                Role::Examine => widened(indexed(space, plan, role), width),
                _ => (indexed(space, plan, role), 1),
            };
            Ok(((role, Routine::compile(blueprint, width)?), strands))
        };
        let (routines, strands): (Vec<_>, Vec<_>) = roles.into_par_iter().map(compile).collect::<Result<_, Error>>()?;
        let strands = strands.into_iter().fold(1, usize::max);
        let shape = plan.layout.shape;
        let sifted_share = plan.sift.map(|(_, share)| share);
        let most = plan.filter.most_loop_work + plan.most_instructions;
        let vectors = (super::MACHINE.loop_instructions / most.max(1.0)).max(1.0);
        let looping_cells = plan.has_loops().then_some((vectors as usize).next_multiple_of(strands) * width.lanes());
        Ok(Routines {
            routines,
            shape,
            arrangements: plan.layout.inner_cells(space) as u32,
            lanes: width.lanes(),
            held,
            strands,
            outer_words,
            inner_words,
            sifted_share,
            looping_cells,
            refilling: plan.uneven.as_ref().map(|uneven| Refilling::new(space, plan, uneven, width)).transpose()?,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Role, Routine)> {
        self.routines.iter()
    }
}

pub(super) fn inputs(graph: &mut Graph, count: usize) -> Vec<NodeId> {
    (0..count as u32).map(|number| graph.word_input(number)).collect()
}

/// Inputs for some values of the filter, numbered from the next of `numbers` on. Each value is paired with its copy.
pub(super) fn read_values(
    source: &Graph,
    values: &[NodeId],
    graph: &mut Graph,
    numbers: &mut RangeFrom<u32>,
) -> Vec<(NodeId, NodeId)> {
    let mut number = || numbers.next().unwrap_or_default();
    let read = |&value: &NodeId| {
        let ty = source.ty(value);
        // Bounds let unsigned words be compared as signed ones, which is all that AVX2 can.
        if ty.is_int() && ty.words() == 1 {
            return (value, graph.input(number(), ty, source.bounds(value)));
        }
        let words: Vec<_> = (0..ty.words()).map(|_| graph.word_input(number())).collect();
        (value, graph.join_words(ty, &words))
    };
    values.iter().map(read).collect()
}

/// A routine that steps through indices into a job's box. Its fixed inputs are the job's words, and then a number that is
/// added to each outer index.
pub(super) struct Indexed {
    pub blueprint: Blueprint,
    /// Its inputs so far: the fixed ones, and then the indices.
    pub words: Vec<NodeId>,
    pub threshold: [NodeId; Threshold::WORDS],
    pub cell: Cell,
}

impl Indexed {
    /// Each step has an outer index, an inner one, or both in that order.
    pub fn new(space: &Space, plan: &Plan, has_outer: bool, has_inner: bool) -> Indexed {
        let fixed = Threshold::WORDS + plan.layout.axis_words() + 1;
        let stepped = usize::from(has_outer) + usize::from(has_inner);
        let mut blueprint = Blueprint { fixed, stepped, ..Blueprint::default() };
        let words = inputs(&mut blueprint.graph, fixed + stepped);
        let decoder = Decoder { space, layout: &plan.layout, words: &words[Threshold::WORDS..fixed] };
        let outer = has_outer.then(|| blueprint.graph.binary(Op::Add, words[fixed - 1], words[fixed]));
        let inner = has_inner.then(|| words[fixed + stepped - 1]);
        let cell = decoder.cell(&mut blueprint.graph, outer, inner);
        Indexed { blueprint, threshold: std::array::from_fn(|word| words[word]), words, cell }
    }
}

/// The routine for any role but [`Role::Cross`].
fn indexed(space: &Space, plan: &Plan, role: Role) -> Blueprint {
    let takes_pairs = role == Role::Record || role == Role::Examine && plan.layout.shape != Shape::Direct;
    let Indexed { mut blueprint, words, threshold, cell } =
        Indexed::new(space, plan, role != Role::Inner, role == Role::Inner || takes_pairs);
    let index = words[blueprint.fixed];
    let decoder = Decoder { space, layout: &plan.layout, words: &words[Threshold::WORDS..blueprint.fixed] };
    let graph = &mut blueprint.graph;
    let mut apply = |roots: &[NodeId]| plan.apply(roots, graph, &cell, &threshold);
    match role {
        Role::Sift => {
            blueprint.marked = apply(plan.sift.map(|(test, _)| test).as_slice());
            blueprint.marks_often = true;
            // Its lanes have consecutive indices, and so the same positions in all slots but one.
            blueprint.reads_in_order = plan.layout.cut > 2;
        }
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
