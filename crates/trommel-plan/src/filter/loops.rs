//! Loops. A real carries its error from turn to turn, and the first doubt ends the loop and covers all its results.

use trommel_ir::{Bounds, Loop, Node, NodeId, Op, Type};
use trommel_space::TURNS_VARIABLE;

use super::Lowering;
use super::estimate::{Estimate, LIMIT};
use super::form::Form;

/// The greatest error that is carried: [`LIMIT`], with room for the relative error and the rounding that were added.
const MOST_CARRIED_ERROR: f64 = 1.1 * LIMIT;

/// A variable of a loop on the device.
#[derive(Clone, Copy)]
pub(super) struct Carried {
    pub node: NodeId,
    /// The error of a real.
    error: Option<NodeId>,
    pub doubt: NodeId,
}

impl Lowering<'_> {
    /// Lowers a loop's variable, inside the loop or after it.
    pub(super) fn carried(&mut self, id: NodeId) -> Carried {
        let Node::Exit(repeat, place) = self.source[id] else { return self.carried[&(id, None)] };
        if !self.carried.contains_key(&(repeat, Some(place)))
            && let Node::Loop(definition) = &self.source[repeat]
        {
            self.lower_loop(repeat, definition);
        }
        self.carried[&(repeat, Some(place))]
    }

    /// As [`Filter::loop_work`](super::Filter::loop_work), for the loops that have been lowered.
    pub(super) fn loop_work(&mut self) -> NodeId {
        let mut work = self.out.word(0);
        for &(id, instructions) in &self.subject.loops {
            let Some(&after) = self.carried.get(&(id, Some(TURNS_VARIABLE as u32))) else { continue };
            let Node::Loop(repeat) = &self.source[id] else { continue };
            let (before, _) = self.word(repeat.init[TURNS_VARIABLE]);
            let turns = self.out.binary(Op::Sub, after.node, before);
            work = self.out.scale_and_add(turns, instructions as i128, work);
        }
        work
    }

    pub(super) fn carried_real(&mut self, id: NodeId) -> Form {
        let Carried { node, error, doubt } = self.carried(id);
        let mut estimate = Estimate { is_tame: false, ..self.estimate(node, (-LIMIT, LIMIT), doubt) };
        if let Some(error) = error {
            estimate.slack.add_varying(error, 1.0, MOST_CARRIED_ERROR);
        }
        Form::term(1.0, estimate)
    }

    /// The device's values for `variables` if they take `values`, followed by the doubt about them. A real takes two:
    /// its error, and then itself.
    fn pack(&mut self, variables: &[NodeId], values: &[NodeId]) -> Vec<NodeId> {
        let mut packed = Vec::new();
        let mut doubts = Vec::new();
        for (&variable, &value) in variables.iter().zip(values) {
            let (node, doubt) = match self.source.ty(variable) {
                Type::Bool => {
                    let truth = self.truth(value);
                    (truth.maybe, self.out.unsure(truth))
                }
                Type::F32 | Type::F64 => {
                    let form = self.form(value);
                    let estimate = self.at_scale(&form, 1.0);
                    let error = self.error(&estimate);
                    packed.push(self.slack_node(&error));
                    (estimate.node, estimate.doubt)
                }
                Type::I32 | Type::U32 | Type::I64 | Type::U64 | Type::I128 => {
                    self.low_bits(value, self.carrier(variable))
                }
            };
            packed.push(node);
            doubts.push(doubt);
        }
        let doubt = self.out.any(&doubts);
        // The first variable says whether the loop goes on.
        packed[0] = self.out.and_not(packed[0], doubt);
        packed.push(doubt);
        packed
    }

    fn unpack(&self, variables: &[NodeId], packed: &[NodeId], doubt: NodeId) -> Vec<Carried> {
        let mut packed = packed.iter().copied();
        let mut unpack = |&variable: &NodeId| {
            let error = if self.source.ty(variable).is_float() { packed.next() } else { None };
            Some(Carried { node: packed.next()?, error, doubt })
        };
        variables.iter().filter_map(&mut unpack).collect()
    }

    fn lower_loop(&mut self, id: NodeId, repeat: &Loop) {
        let init = self.pack(&repeat.variables, &repeat.init);
        let types: Vec<_> = init.iter().map(|&node| self.out.ty(node)).collect();
        let variables: Vec<_> =
            types.into_iter().map(|ty| self.out.loop_variable(repeat.depth, ty, Bounds::of_type(ty))).collect();
        let inside = self.unpack(&repeat.variables, &variables, self.never);
        self.carried.extend(repeat.variables.iter().map(|&variable| (variable, None)).zip(inside));
        let next = self.pack(&repeat.variables, &repeat.next);
        let exits = self.out.close_loop(&variables, &init, &next);
        let last = init.len() - 1;
        let doubt = if init[last] == self.never && next[last] == self.never { self.never } else { exits[last] };
        let after = self.unpack(&repeat.variables, &exits, doubt);
        self.carried.extend((0..).map(|place| (id, Some(place))).zip(after));
    }
}
