//! Integers as sums of multiples, and those as nodes that add their terms slot by slot.

use rustc_hash::FxHashMap;
use trommel_ir::{Graph, NodeId, Op, Type};

use super::Slotted;

/// Integers up to this size can be added in any order in 64 bits, and each is a double.
pub(super) const SMALL: i128 = 1 << 52;

/// An `I64` node with its factor.
pub(super) type Term = (NodeId, i128);

/// A sum that does not wrap. Its terms are in the order of their nodes, and no factor is zero.
#[derive(Clone, Debug, Default)]
pub(super) struct Form {
    pub terms: Vec<Term>,
    pub constant: i128,
}

impl Form {
    pub fn constant(constant: i128) -> Form {
        Form { terms: Vec::new(), constant }
    }

    /// That of any integer or bool which is small.
    pub fn of(graph: &mut Graph, id: NodeId) -> Form {
        let id = graph.cast(id, Type::I64);
        graph.value(id).map_or(Form { terms: vec![(id, 1)], constant: 0 }, |value| Form::constant(value.as_int()))
    }

    /// This plus a multiple of another.
    pub fn plus(&self, factor: i128, other: &Form) -> Form {
        let mut terms = self.terms.clone();
        terms.extend(other.terms.iter().map(|&(id, own)| (id, own * factor)));
        terms.sort_by_key(|term| term.0);
        terms.dedup_by(|later, earlier| {
            let is_same = later.0 == earlier.0;
            earlier.1 += if is_same { later.1 } else { 0 };
            is_same
        });
        terms.retain(|term| term.1 != 0);
        Form { terms, constant: self.constant + factor * other.constant }
    }

    pub fn times(&self, factor: i128) -> Form {
        Form::default().plus(factor, self)
    }

    /// The terms that another has too.
    pub fn shared_with(&self, other: &Form) -> Form {
        let terms = self.terms.iter().copied().filter(|term| other.terms.binary_search(term).is_ok());
        Form { terms: terms.collect(), constant: 0 }
    }

    pub fn least(&self, graph: &Graph) -> i128 {
        self.constant + self.terms.iter().map(|&term| term.1 * lowering_end(graph, term)).sum::<i128>()
    }

    /// A size that no sum of some of its parts passes.
    pub fn size(&self, graph: &Graph) -> f64 {
        let sizes = self.terms.iter().map(|&(id, factor)| graph.bounds(id).magnitude() * factor.abs() as f64);
        self.constant.abs() as f64 + sizes.sum::<f64>()
    }
}

/// The value of a term's node at which the term is least.
pub(super) fn lowering_end(graph: &Graph, (id, factor): Term) -> i128 {
    let (lo, hi) = graph.bounds(id).ends();
    if factor > 0 { lo } else { hi }
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// Makes the nodes of sums. Those that start alike but for a factor share their start, so that a state holds it once.
#[derive(Default)]
pub(super) struct Sums {
    made: FxHashMap<Vec<Term>, NodeId>,
}

impl Sums {
    pub fn node(&mut self, nodes: &mut Slotted, form: &Form) -> NodeId {
        let mut terms = form.terms.clone();
        terms.iter().for_each(|term| nodes.learn(term.0));
        terms.sort_by_key(|term| nodes.cut_of(term.0));
        let sum = self.sum(nodes, &terms);
        nodes.graph.with_int(Op::Add, sum, form.constant)
    }

    fn sum(&mut self, nodes: &mut Slotted, terms: &[Term]) -> NodeId {
        let Some(last) = terms.last() else { return nodes.graph.int(Type::I64, 0) };
        let common = terms.iter().fold(0, |common, term| gcd(common, term.1)) * terms[0].1.signum();
        let reduced: Vec<_> = terms.iter().map(|&(id, factor)| (id, factor / common)).collect();
        let known = self.made.get(&reduced).copied();
        let sum = known.unwrap_or_else(|| {
            let earlier = reduced.partition_point(|term| nodes.cut_of(term.0) < nodes.cut_of(last.0));
            let start = self.sum(nodes, &reduced[..earlier]);
            let sum = reduced[earlier..].iter().fold(start, |sum, &(id, factor)| {
                let multiple = nodes.graph.with_int(Op::Mul, id, factor.abs());
                nodes.graph.binary(if factor > 0 { Op::Add } else { Op::Sub }, sum, multiple)
            });
            self.made.insert(reduced, sum);
            sum
        });
        if common == -1 {
            let zero = nodes.graph.int(Type::I64, 0);
            return nodes.graph.binary(Op::Sub, zero, sum);
        }
        nodes.graph.with_int(Op::Mul, sum, common)
    }
}
