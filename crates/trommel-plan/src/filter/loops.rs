//! Loops. A single carries its error from turn to turn, and a doubt in any turn covers all the results.

use trommel_ir::{Bounds, Graph, Lockstep, Loop, Node, NodeId, Op, Turns, Type};

use super::Lowering;
use super::estimate::{Estimate, LIMIT};
use super::form::Form;
use crate::machine::instructions;

/// The greatest error that is carried: [`LIMIT`], with room for the relative error and the rounding that were added.
const MOST_CARRIED_ERROR: f64 = 1.1 * LIMIT;

/// A variable of a loop on the device.
#[derive(Clone, Copy)]
pub(super) struct Carried {
    pub node: NodeId,
    /// The error of a single.
    error: Option<NodeId>,
    pub doubt: NodeId,
}

impl Lowering<'_> {
    /// Lowers a loop's variable, inside the loop or after it.
    pub(super) fn carried(&mut self, id: NodeId) -> Carried {
        let Node::Exit(repeat, place) = self.source[id] else { return self.carried[&(id, None)] };
        if let Node::Loop(definition) = &self.source[repeat] {
            self.lower_loop(repeat, definition);
        }
        self.carried[&(repeat, Some(place))]
    }

    /// As [`Filter::loop_work`](super::Filter::loop_work).
    pub(super) fn loop_work(&mut self) -> NodeId {
        let mut work = self.out.word(0);
        for &(turns, instructions) in self.subject.open_loops {
            let (turns, _) = self.word(turns);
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

    /// The device's values for `variables` if they take `values`, followed by the doubt about them. A single takes two:
    /// its error, and then itself.
    fn pack(&mut self, variables: &[NodeId], values: &[NodeId]) -> Vec<NodeId> {
        let mut packed = Vec::new();
        let mut doubts = Vec::new();
        for (&variable, &value) in variables.iter().zip(values) {
            let (node, doubt) = match self.source.ty(variable) {
                _ if self.source.length(variable).is_some() => self.stored(value),
                _ if self.is_double(variable) => self.double(value),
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
        packed.push(self.out.any(&doubts));
        packed
    }

    fn unpack(&self, variables: &[NodeId], packed: &[NodeId], doubt: NodeId) -> Vec<Carried> {
        let mut packed = packed.iter().copied();
        let mut unpack = |&variable: &NodeId| {
            let is_single = self.source.ty(variable).is_float() && !self.is_double(variable);
            let error = if is_single { packed.next() } else { None };
            Some(Carried { node: packed.next()?, error, doubt })
        };
        variables.iter().filter_map(&mut unpack).collect()
    }

    pub(super) fn lower_loop(&mut self, id: NodeId, repeat: &Loop) {
        if self.carried.contains_key(&(id, Some(0))) {
            return;
        }
        let mut init = self.pack(&repeat.variables, &repeat.init);
        self.lower_earlier_users(id);
        let mut variable = |&first: &NodeId| {
            let bounds = Bounds::of_type(self.out.ty(first));
            self.out.variable_like(repeat.depth, first, bounds)
        };
        let mut variables: Vec<_> = init.iter().map(&mut variable).collect();
        let inside = self.unpack(&repeat.variables, &variables, self.never);
        self.carried.extend(repeat.variables.iter().map(|&variable| (variable, None)).zip(inside));
        let mut next = self.pack(&repeat.variables, &repeat.next);
        let last = init.len() - 1;
        let is_sure = init[last] == self.never && next[last] == self.never;

        // The first variable says whether the loop goes on. Where nothing in a candidate bears on that, lanes stay in step.
        let is_even = Lockstep::new(self.source, repeat, |id| self.source.value(id).is_some(), |_| true).is_even;
        if is_even && repeat.turns != Turns::Open {
            next[last] = self.out.or(next[last], variables[last]);
        } else {
            init[0] = self.out.and_not(init[0], init[last]);
            next[0] = self.out.and_not(next[0], next[last]);
            if let Turns::AtMost(most) = repeat.turns {
                // A loop around this one may have run on past a doubt, and then no bound of the problem's holds.
                let taken = self.out.loop_variable(repeat.depth, Type::U32, Bounds::of_type(Type::U32));
                let after = self.out.with_int(Op::Add, taken, 1);
                let has_more = self.out.with_int(Op::Lt, after, most.into());
                next[0] = self.out.and(next[0], has_more);
                variables.push(taken);
                init.push(self.out.word(0));
                next.push(after);
            }
        }
        let machine = self.subject.machine;
        let is_dear =
            |graph: &Graph, nodes: &[NodeId]| instructions(graph, nodes, machine.lookup) >= 2.0 * machine.branch;
        let with_events = self.out.with_events(&variables, &next, repeat.depth, is_dear);
        let next = with_events.unwrap_or_else(|| self.out.with_branches(&next, repeat.depth, is_dear));
        let exits = self.out.close_loop_of(repeat.turns, &variables, &init, &next);
        let after = self.unpack(&repeat.variables, &exits, if is_sure { self.never } else { exits[last] });
        self.carried.extend((0..).map(|place| (id, Some(place))).zip(after));
    }
}
