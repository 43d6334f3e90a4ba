//! From the nodes of a problem to regrouped ones. Small integers become forms, and short arrays their items.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use trommel_ir::{Bounds, Graph, Node, NodeId, Op, Signature, Table, Type};
use trommel_space::Problem;

use super::Slotted;
use super::forms::{Form, SMALL, Sums};

/// Reading or changing an array at an index that varies costs a select for each item, so longer ones are left out.
const LONGEST_ARRAY: usize = 128;
/// Each addition copies its form, so a longer one is closed, and stands as one term.
const LONGEST_FORM: usize = 1024;
/// The powers of ten that are doubles, and that fit 64 bits.
const MOST_DIGITS: i128 = 18;

#[derive(Clone)]
enum Rewritten {
    Form(Rc<Form>),
    /// A bool, a real or a large integer.
    Node(NodeId),
    Array(Vec<Rewritten>),
}

pub(super) struct Rewriter<'a> {
    pub source: &'a Graph,
    pub nodes: &'a mut Slotted,
    positions: &'a [NodeId],
    sums: Sums,
    /// What vector lanes cannot compute exactly is none.
    done: FxHashMap<NodeId, Option<Rewritten>>,
    narrowed: FxHashMap<Arc<Table>, Arc<Table>>,
}

fn is_small(bounds: Bounds) -> bool {
    bounds.magnitude() <= SMALL as f64
}

impl<'a> Rewriter<'a> {
    pub fn new(problem: &'a Problem, nodes: &'a mut Slotted, positions: &'a [NodeId]) -> Self {
        let (done, narrowed) = Default::default();
        Rewriter { source: &problem.graph, nodes, positions, sums: Sums::default(), done, narrowed }
    }

    fn get(&mut self, root: NodeId) -> Option<Rewritten> {
        if !self.done.contains_key(&root) {
            for id in self.source.needed_past(&[root], |id| self.done.contains_key(&id)) {
                let rewritten = self.rewrite(id);
                self.done.insert(id, rewritten);
            }
        }
        self.done[&root].clone()
    }

    /// The form of a node of the problem, if it is a small integer.
    pub fn form(&mut self, id: NodeId) -> Option<Rc<Form>> {
        if let Rewritten::Form(form) = self.get(id)? { Some(form) } else { None }
    }

    /// The value of a node of the problem, in its own type, or in `I64` for `I128`.
    pub fn node(&mut self, id: NodeId) -> Option<NodeId> {
        let rewritten = self.get(id)?;
        self.closed(&rewritten, self.source.ty(id))
    }

    fn closed(&mut self, rewritten: &Rewritten, ty: Type) -> Option<NodeId> {
        match rewritten {
            Rewritten::Form(form) => {
                let sum = self.sums.node(self.nodes, form);
                Some(self.nodes.graph.cast(sum, if ty == Type::I128 { Type::I64 } else { ty }))
            }
            Rewritten::Node(id) => Some(*id),
            Rewritten::Array(_) => None,
        }
    }

    /// What stands for a node of the problem, given its value as one new node.
    fn opened(&mut self, original: NodeId, value: NodeId) -> Option<Rewritten> {
        let ty = self.source.ty(original);
        if ty.is_int() && is_small(self.source.bounds(original)) && is_small(self.nodes.graph.bounds(value)) {
            return Some(Rewritten::Form(Rc::new(Form::of(&mut self.nodes.graph, value))));
        }
        (ty != Type::I128).then_some(Rewritten::Node(value))
    }

    fn rewrite(&mut self, id: NodeId) -> Option<Rewritten> {
        let (source, ty) = (self.source, self.source.ty(id));
        if ty == Type::I128 && !is_small(source.bounds(id)) {
            return None;
        }
        let value = match &source[id] {
            Node::Const(value) => self.nodes.graph.constant(if ty == Type::I128 { Type::I64 } else { ty }, *value),
            Node::Input(number) => self.positions[(*number as usize).checked_sub(1)?],
            Node::Lookup(table, index) => {
                let narrow = || Table::new(Type::I64, table.values().to_vec());
                let table = match ty {
                    Type::I128 => self.narrowed.entry(table.clone()).or_insert_with(narrow).clone(),
                    _ => table.clone(),
                };
                let index = self.node(*index)?;
                self.nodes.graph.lookup(&table, index)
            }
            &Node::Apply(Op::Select, [condition, yes, no]) => {
                let (condition, yes, no) = (self.node(condition)?, self.get(yes)?, self.get(no)?);
                return self.select(id, condition, &yes, &no);
            }
            &Node::Apply(op, operands) => match self.linear(id, op, operands) {
                Some(form) => return Some(Rewritten::Form(Rc::new(form))),
                None => self.apply(op, ty, operands)?,
            },
            Node::Array(_) | Node::Item(_) | Node::Store(_) => return self.of_array(id),
            Node::Load(..) | Node::Provided(_) | Node::Loop(_) | Node::Exit(..) => return None,
        };
        self.opened(id, value)
    }

    fn linear(&mut self, id: NodeId, op: Op, [a, b, _]: [NodeId; 3]) -> Option<Form> {
        let (ty, bounds) = (self.source.ty(id), self.source.bounds(id));
        // The bounds of what may wrap are those of its whole type.
        if !ty.is_int() || !is_small(bounds) || bounds == Bounds::of_type(ty) {
            return None;
        }
        let (x, y) = (self.form(a)?, self.form(b)?);
        let form = match op {
            Op::Add => x.plus(1, &y),
            Op::Sub => x.plus(-1, &y),
            Op::Mul if y.terms.is_empty() => x.times(y.constant),
            Op::Cast if ty.holds(self.source.bounds(a).ends()) => Form::clone(&x),
            _ => return None,
        };
        self.fits(&form).then_some(form)
    }

    fn fits(&self, form: &Form) -> bool {
        form.terms.len() <= LONGEST_FORM && form.size(&self.nodes.graph) <= SMALL as f64
    }

    fn apply(&mut self, op: Op, to: Type, [a, b, _]: [NodeId; 3]) -> Option<NodeId> {
        if op.signature() == Signature::Compare
            && let (Some(x), Some(y)) = (self.form(a), self.form(b))
        {
            return Some(self.compare(op, &x.plus(-1, &y)));
        }
        let [x, y] = [self.node(a)?, self.node(b)?];
        let graph = &mut self.nodes.graph;
        let to = if to == Type::I128 { Type::I64 } else { to };
        Some(match op {
            Op::Cast => graph.cast(x, to),
            Op::Unscale => {
                let digits = graph.value(y).map(|digits| digits.as_int()).filter(|&digits| digits <= MOST_DIGITS)?;
                let scaled = graph.cast(x, Type::F64);
                graph.with_float(Op::Div, scaled, 10_u64.pow(digits as u32) as f64)
            }
            // These depend on the width of their type.
            _ if self.source.ty(a) == Type::I128 && matches!(op.signature(), Signature::Shift | Signature::Count) => {
                return None;
            }
            _ => graph.apply(op, to, &[x, y][..op.arity()]),
        })
    }

    /// A comparison of a form with zero. An equation is solved for its last slot's position if it can be.
    fn compare(&mut self, op: Op, form: &Form) -> NodeId {
        form.terms.iter().for_each(|term| self.nodes.learn(term.0));
        let cut = form.terms.iter().map(|term| self.nodes.cut_of(term.0)).max().unwrap_or(0);
        let last: Vec<_> = form.terms.iter().filter(|term| self.nodes.cut_of(term.0) == cut).collect();
        let side = match last[..] {
            [&(id, factor @ (1 | -1))] if op == Op::Eq && matches!(self.nodes.graph[id], Node::Apply(Op::Cast, _)) => {
                Form { terms: vec![(id, factor)], constant: 0 }
            }
            _ => Form { terms: form.terms.clone(), constant: 0 },
        };
        // An equation holds just where its negation does.
        let sign = if op == Op::Eq { side.terms.first().map_or(1, |term| term.1.signum()) } else { 1 };
        let [left, right] = [side.times(sign), side.plus(-1, form).times(sign)];
        let [left, right] = [left, right].map(|side| self.sums.node(self.nodes, &side));
        self.nodes.graph.binary(op, left, right)
    }

    /// A choice for the node `id`. What both sides add is kept out of it, so that `if c { sum += x }` stays a sum.
    fn select(&mut self, id: NodeId, condition: NodeId, yes: &Rewritten, no: &Rewritten) -> Option<Rewritten> {
        match (yes, no) {
            (Rewritten::Array(yes), Rewritten::Array(no)) => {
                let items = yes.iter().zip(no).map(|(yes, no)| self.select(id, condition, yes, no));
                return items.collect::<Option<_>>().map(Rewritten::Array);
            }
            (Rewritten::Form(yes), Rewritten::Form(no)) => {
                let shared = yes.shared_with(no);
                let [yes, no] = [yes, no].map(|side| self.sums.node(self.nodes, &side.plus(-1, &shared)));
                let choice = self.nodes.graph.select(condition, yes, no);
                let form = shared.plus(1, &Form::of(&mut self.nodes.graph, choice));
                if self.fits(&form) {
                    return Some(Rewritten::Form(Rc::new(form)));
                }
            }
            _ => {}
        }
        let ty = self.source.ty(id);
        let (yes, no) = (self.closed(yes, ty)?, self.closed(no, ty)?);
        let choice = self.nodes.graph.select(condition, yes, no);
        self.opened(id, choice)
    }

    fn items(&mut self, array: NodeId) -> Option<Vec<Rewritten>> {
        if let Rewritten::Array(items) = self.get(array)? { Some(items) } else { None }
    }

    fn of_array(&mut self, id: NodeId) -> Option<Rewritten> {
        match self.source[id] {
            Node::Array(ref items) if items.len() <= LONGEST_ARRAY => {
                items.iter().map(|&item| self.get(item)).collect::<Option<_>>().map(Rewritten::Array)
            }
            Node::Item([array, index]) => {
                let (items, index) = (self.items(array)?, self.node(index)?);
                let last = (items.len() - 1).min(self.nodes.graph.bounds(index).ends().1 as usize);
                (0..last).try_fold(items[last].clone(), |others, place| {
                    let is_here = self.nodes.graph.with_int(Op::Eq, index, place as i128);
                    self.select(id, is_here, &items[place], &others)
                })
            }
            Node::Store([array, condition, index, item]) => {
                let (items, item) = (self.items(array)?, self.get(item)?);
                let (condition, index) = (self.node(condition)?, self.node(index)?);
                let stored = items.iter().enumerate().map(|(place, old)| {
                    let is_here = self.nodes.graph.with_int(Op::Eq, index, place as i128);
                    let is_stored = self.nodes.graph.and(condition, is_here);
                    self.select(id, is_stored, &item, old)
                });
                stored.collect::<Option<_>>().map(Rewritten::Array)
            }
            _ => None,
        }
    }
}
