//! A step and its test as a graph of their own, which reads only the state and some *givens*.
//!
//! A given is a value that no step changes. The host computes it exactly, by the model's own meaning, so decimals and
//! tolerances never reach a device. A model has two transitions. The host's keeps every op. The one for lanes has only
//! what a device can do, and raises a *doubt* where that may not be enough.

mod elementary;
mod wide;

use rustc_hash::{FxHashMap, FxHashSet};
use trommel_ir::{Bounds, Graph, Loop, Node, NodeId, Op, Table, Turns, Type, Value};
use trommel_space::{BUDGET_INPUT, Dynamics, TURNS_VARIABLE};

/// A value, and whether it is in doubt.
#[derive(Clone, Copy, Debug)]
struct Lowered {
    node: NodeId,
    doubt: NodeId,
}

pub(crate) struct Transition {
    pub graph: Graph,
    /// Its inputs are the variables, then these two, then the givens.
    pub budget: NodeId,
    /// A `U32` that must be zero. Mixed into the bits of a double, it hides them from a driver that cannot know that.
    pub fence: NodeId,
    pub givens: Vec<NodeId>,
    /// The nodes of the source that give the variables their start, and the givens their value.
    pub start_sources: Vec<NodeId>,
    pub given_sources: Vec<NodeId>,
    /// In the transition's own graph.
    pub dynamics: Dynamics,
    /// Whether only the host can tell what this test and this step come to.
    pub needs_host: NodeId,
}

impl Transition {
    /// Lowers dynamics, with reals of type `real`. It adds the sources of the givens to `source`.
    pub fn new(source: &mut Graph, dynamics: &Dynamics, real: Type, is_for_lanes: bool) -> Transition {
        let Dynamics { ref variables, is_done, is_faulty, test_stuck, step_stuck } = *dynamics;
        let tests = [is_done, is_faulty, test_stuck];
        let steps: Vec<_> = variables.iter().map(|variable| variable.next).chain([step_stuck]).collect();
        let roots = [&tests, &steps[..]].concat();
        // What depends on a variable is lowered. Whatever else that reads becomes a given.
        let mut moving: FxHashSet<_> = variables.iter().map(|variable| variable.now).collect();
        for id in source.needed(&roots) {
            if source.operands(id).any(|operand| moving.contains(&operand)) {
                moving.insert(id);
            }
        }
        let mut out = Graph::default();
        let count = variables.len() as u32;
        let never = out.bool(false);
        let budget = out.word_input(count);
        let fence = out.word_input(count + 1);
        let mut lowering = Lowering {
            source,
            out,
            real,
            is_for_lanes,
            never,
            budget,
            fence,
            next_input: count + 2,
            values: FxHashMap::default(),
            exits: FxHashMap::default(),
            givens: Vec::new(),
        };
        let mut lowered = variables.clone();
        let mut start_sources = Vec::new();
        for (number, variable) in (0..).zip(&mut lowered) {
            let ty = lowering.carrier(variable.now);
            let now = lowering.out.input(number, ty, Bounds::of_type(ty));
            lowering.values.insert(variable.now, Lowered { node: now, doubt: never });
            start_sources.push(lowering.source.cast(variable.start, ty));
            variable.now = now;
            variable.start = now;
        }
        let order =
            lowering.source.needed_past(&roots, |id| !moving.contains(&id) || lowering.values.contains_key(&id));
        lowering.lower_all(&order);
        let tests = tests.map(|id| lowering.get(id));
        let steps = lowering.get_all(&steps);
        for (variable, next) in lowered.iter_mut().zip(&steps) {
            variable.next = next.node;
        }
        let [is_done, is_faulty, test_stuck] = tests.map(|test| test.node);
        let step_stuck = steps[steps.len() - 1].node;
        let dynamics = Dynamics { variables: lowered, is_done, is_faulty, test_stuck, step_stuck };
        let needs_host = lowering.needs_host(&dynamics, &tests, &steps);
        let (given_sources, givens) = lowering.givens.into_iter().unzip();
        Transition { graph: lowering.out, budget, fence, givens, start_sources, given_sources, dynamics, needs_host }
    }

    /// All that one step computes: the next value of each variable, whether it is done, and whether it needs the host.
    pub fn roots(&self) -> Vec<NodeId> {
        let next = self.dynamics.variables.iter().map(|variable| variable.next);
        next.chain([self.dynamics.is_done, self.needs_host]).collect()
    }
}

struct Lowering<'a> {
    source: &'a mut Graph,
    out: Graph,
    real: Type,
    is_for_lanes: bool,
    /// The constant false of `out`, and two of its inputs.
    never: NodeId,
    budget: NodeId,
    fence: NodeId,
    next_input: u32,
    values: FxHashMap<NodeId, Lowered>,
    exits: FxHashMap<NodeId, Vec<Lowered>>,
    /// Each given in `source` and in `out`.
    givens: Vec<(NodeId, NodeId)>,
}

impl Lowering<'_> {
    /// The type that holds a node.
    fn carrier(&self, id: NodeId) -> Type {
        match self.source.ty(id) {
            Type::F64 => self.real,
            Type::I128 if self.is_for_lanes => wide::carrier(self.source.bounds(id)),
            ty => ty,
        }
    }

    fn needs_host(&mut self, dynamics: &Dynamics, tests: &[Lowered], steps: &[Lowered]) -> NodeId {
        let [test_stuck, step_stuck] =
            [dynamics.test_stuck, dynamics.step_stuck].map(|stuck| self.out.join_words(Type::Bool, &[stuck]));
        let test_doubt = self.doubt_of(tests);
        let step_doubt = self.doubt_of(steps);
        let in_step = self.out.or(step_doubt, step_stuck);
        // A candidate that is done takes no step, so nothing in the step can matter.
        let in_step = self.out.and_not(in_step, dynamics.is_done);
        self.out.any(&[test_doubt, test_stuck, dynamics.is_faulty, in_step])
    }

    fn doubt_of(&mut self, values: &[Lowered]) -> NodeId {
        values.iter().fold(self.never, |all, value| self.out.or(all, value.doubt))
    }

    /// A node that has been lowered, or else one that no step changes.
    fn get(&mut self, id: NodeId) -> Lowered {
        if let Some(&known) = self.values.get(&id) {
            return known;
        }
        let lowered = if self.source[id] == Node::Input(BUDGET_INPUT) {
            Lowered { node: self.budget, doubt: self.never }
        } else if self.source.length(id).is_some() {
            let items = self.source.items(id);
            self.array(&items)
        } else {
            let ty = self.source.ty(id);
            let carrier = self.carrier(id);
            // An integer is in doubt unless it survives the trip to its carrier and back. A real is only rounded.
            let carried = self.source.cast(id, carrier);
            let restored = if ty.is_float() { id } else { self.source.cast(carried, ty) };
            let fits = if restored == id { self.source.bool(true) } else { self.source.binary(Op::Eq, restored, id) };
            let doubt = self.source.not(fits);
            Lowered { node: self.given(carried), doubt: self.given(doubt) }
        };
        *self.values.entry(id).or_insert(lowered)
    }

    fn get_all(&mut self, ids: &[NodeId]) -> Vec<Lowered> {
        ids.iter().map(|&id| self.get(id)).collect()
    }

    /// An array, all of which is in doubt if any item is.
    fn array(&mut self, items: &[NodeId]) -> Lowered {
        let items = self.get_all(items);
        let nodes: Vec<_> = items.iter().map(|item| item.node).collect();
        Lowered { node: self.out.array(&nodes), doubt: self.doubt_of(&items) }
    }

    fn given(&mut self, id: NodeId) -> NodeId {
        let ty = self.source.ty(id);
        if let Some(value) = self.source.value(id) {
            return self.out.constant(ty, value);
        }
        let input = self.out.input(self.next_input, ty, Bounds::of_type(ty));
        self.next_input += 1;
        self.givens.push((id, input));
        input
    }

    fn lower_all(&mut self, ids: &[NodeId]) {
        for &id in ids {
            let lowered = match self.source[id].clone() {
                Node::Apply(op, operands) => self.apply(id, op, &operands[..op.arity()]),
                Node::Lookup(table, index) => self.lookup(id, &table, index),
                Node::Exit(repeat, place) => self.exits[&repeat][place as usize],
                Node::Array(items) => self.array(&items),
                Node::Item(operands) => {
                    let [array, index] = operands.map(|id| self.get(id));
                    Lowered { node: self.out.item(array.node, index.node), doubt: self.doubt_of(&[array, index]) }
                }
                Node::Store(operands) => {
                    let values = operands.map(|id| self.get(id));
                    let [array, condition, index, item] = values.map(|value| value.node);
                    Lowered { node: self.out.store(array, condition, index, item), doubt: self.doubt_of(&values) }
                }
                Node::Loop(repeat) => {
                    let exits = self.repeat(&repeat);
                    self.exits.insert(id, exits);
                    continue;
                }
                Node::Const(_) | Node::Input(_) | Node::Provided(_) | Node::Load(..) => {
                    unreachable!("{id:?} does not change with the state")
                }
            };
            self.values.insert(id, lowered);
        }
    }

    fn lookup(&mut self, id: NodeId, table: &Table, index: NodeId) -> Lowered {
        let index = self.get(index);
        let ty = self.carrier(id);
        let mut look_up = |ty: Type, entry: &dyn Fn(Value) -> Value| {
            self.out.lookup(&Table::new(ty, table.values().iter().copied().map(entry).collect()), index.node)
        };
        let carried = |value| Op::Cast.eval(table.ty(), ty, [value; 3]);
        let is_cut = look_up(Type::Bool, &|value| Value::bool(!ty.is_float() && carried(value) != value));
        Lowered { node: look_up(ty, &carried), doubt: self.out.or(index.doubt, is_cut) }
    }

    /// A loop, one level deeper so that it fits inside a loop over steps. A doubt in any turn falls on all its results.
    fn repeat(&mut self, repeat: &Loop) -> Vec<Lowered> {
        let types: Vec<_> = repeat.variables.iter().map(|&id| self.carrier(id)).chain([Type::Bool]).collect();
        let mut init = self.values_and_doubt(&repeat.init, &types);
        // A value in doubt may leave the source's bounds, and those must not excuse an index from its check.
        let variable = |(&first, &ty)| self.out.variable_like(repeat.depth + 1, first, Bounds::of_type(ty));
        let variables: Vec<_> = init.iter().zip(&types).map(variable).collect();
        for (&id, &node) in repeat.variables.iter().zip(&variables) {
            self.values.insert(id, Lowered { node, doubt: self.never });
        }
        self.lower_all(&repeat.body);
        let mut next = self.values_and_doubt(&repeat.next, &types);
        // The last variable gathers the doubts of all turns. It is left out if there can be none.
        let last = variables.len() - 1;
        // A counted loop has no budget of its own, but a lane must still come back soon.
        let is_rationed = self.is_for_lanes && repeat.turns != Turns::Open;
        if is_rationed {
            let is_late = self.out.binary(Op::Le, self.budget, next[TURNS_VARIABLE]);
            let gives_up = self.out.and(next[0], is_late);
            next[0] = self.out.and_not(next[0], is_late);
            next[last] = self.out.or(next[last], gives_up);
        }
        let is_sure = init[last] == self.never && next[last] == self.never;
        next[last] = self.out.or(next[last], variables[last]);
        let kept = if is_sure { last } else { last + 1 };
        init.truncate(kept);
        let exits = self.out.close_loop(&variables[..kept], &init, &next[..kept]);
        let doubt = exits.get(last).copied().unwrap_or(self.never);
        // A device may end a loop early, and then it is still running.
        let doubt = if is_rationed { self.out.or(doubt, exits[0]) } else { doubt };
        exits.into_iter().map(|node| Lowered { node, doubt }).collect()
    }

    fn values_and_doubt(&mut self, ids: &[NodeId], types: &[Type]) -> Vec<NodeId> {
        let values: Vec<_> = ids.iter().zip(types).map(|(&id, &ty)| self.get_as(id, ty)).collect();
        values.iter().map(|value| value.node).chain([self.doubt_of(&values)]).collect()
    }

    fn apply(&mut self, id: NodeId, op: Op, operands: &[NodeId]) -> Lowered {
        let ty = self.source.ty(operands[0]);
        let to = self.carrier(id);
        if op == Op::Select {
            let condition = self.get(operands[0]);
            let [yes, no] = [1, 2].map(|side| self.get_as(operands[side], to));
            // A doubt on the side that is not chosen does no harm.
            let doubt = self.out.select(condition.node, yes.doubt, no.doubt);
            return Lowered {
                node: self.out.select(condition.node, yes.node, no.node),
                doubt: self.out.or(condition.doubt, doubt),
            };
        }
        if self.is_for_lanes && (ty == Type::I128 || self.source.ty(id) == Type::I128) {
            return self.apply_wide(id, op, operands);
        }
        let values = self.get_all(operands);
        let mut nodes: Vec<_> = values.iter().map(|value| value.node).collect();
        let doubt = self.doubt_of(&values);
        // Drivers take `x - x` for zero and `x == x` for true, even if `x` is a NaN.
        if self.is_for_lanes && nodes.get(1) == Some(&nodes[0]) && !matches!(op, Op::Add | Op::Mul) {
            nodes[1] = elementary::fenced(&mut self.out, self.fence, nodes[1]);
        }
        let (node, own_doubt) = match op {
            // The reals of a step compare as they are, without a tolerance.
            Op::LtNear => (self.out.binary(Op::Lt, nodes[0], nodes[1]), self.never),
            Op::LeNear => (self.out.binary(Op::Le, nodes[0], nodes[1]), self.never),
            // In single precision a real has other bits, so scalar code widens or narrows it.
            Op::Bitcast if self.real == Type::F32 && self.is_for_lanes => {
                (self.out.constant(to, Value::default()), self.out.bool(true))
            }
            Op::Bitcast => {
                let own = self.out.cast(nodes[0], ty);
                let converted = self.out.apply(op, self.source.ty(id), &[own]);
                (self.out.cast(converted, to), self.never)
            }
            Op::Unscale => {
                let double = self.out.binary(op, nodes[0], nodes[1]);
                (self.out.cast(double, to), self.never)
            }
            // Every other op keeps its meaning: in the arithmetic that lanes have, or as it stands.
            _ if self.is_for_lanes && ty.is_float() && to.is_float() => {
                elementary::apply(&mut self.out, self.fence, op, nodes[0], nodes[nodes.len() - 1])
            }
            _ => (self.out.apply(op, to, &nodes), self.never),
        };
        Lowered { node, doubt: self.out.or(doubt, own_doubt) }
    }
}
