//! Which reals a filter computes in doubles, to the last bit. The others are singles with a bound on their error.

use rustc_hash::FxHashSet;
use trommel_ir::{Graph, Node, NodeId, Op};

use crate::machine::{MOST_OPERATIONS, Machine};
use crate::rule::{feeds_back, nesting};

pub(super) struct Exactness {
    doubles: FxHashSet<NodeId>,
    /// Whether any real is compared or rounded as a single.
    pub has_singles: bool,
}

impl Exactness {
    /// Every real is a double if that `is_wanted`, if the rule reads bits or rounds to singles, or if products and sums are nested deeply, as in a short recurrence
    /// that was unrolled; but only if the machine has room for that code. Otherwise, if a loop feeds a real back or an
    /// array holds reals, all reals of loops and arrays are, with those that are computed from them.
    pub fn new(graph: &Graph, roots: &[NodeId], is_wanted: bool, machine: Machine) -> Exactness {
        let nodes = graph.needed_with_bodies(roots);
        let length = graph.count_operations(&graph.needed(roots))
            + nodes.iter().map(|&id| machine.lengthening(graph, id)).sum::<usize>();
        let needs_bits = nodes.iter().any(|&id| matches!(graph[id], Node::Apply(Op::Single | Op::Bitcast, _)));
        let is_total =
            (is_wanted || needs_bits || nesting(graph, &nodes) > machine.deepest_singles) && length <= MOST_OPERATIONS;
        let is_real = |id: NodeId| graph.ty(id).is_float();
        let needs_doubles = |&id: &NodeId| match &graph[id] {
            Node::Loop(repeat) => feeds_back(graph, repeat),
            _ => is_real(id) && graph.length(id).is_some(),
        };
        let carries_doubles = is_total || nodes.iter().any(needs_doubles);
        let mut doubles = FxHashSet::default();
        let mut has_singles = false;
        for id in nodes {
            if let Node::Loop(repeat) = &graph[id] {
                doubles.extend(repeat.variables.iter().filter(|&&variable| carries_doubles && is_real(variable)));
                continue;
            }
            let reads_double = graph.operands(id).any(|operand| doubles.contains(&operand));
            let is_carried = matches!(graph[id], Node::Exit(..) | Node::Array(_));
            if !is_real(id) {
                has_singles |= !reads_double && graph.operands(id).any(is_real);
            } else if is_total || reads_double || carries_doubles && is_carried {
                doubles.insert(id);
            }
        }
        Exactness { doubles, has_singles }
    }

    pub fn is_double(&self, id: NodeId) -> bool {
        self.doubles.contains(&id)
    }

    pub fn has_doubles(&self) -> bool {
        !self.doubles.is_empty()
    }
}
