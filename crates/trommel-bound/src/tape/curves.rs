//! Functions of one small integer, such as the count of a set's pieces. Trying its values gives exact intervals and the
//! closest lines, whether the function is written with cases, a table, `//` or `%`.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use trommel_ir::{Graph, Node, NodeId, Op, Value};

/// The most values of an integer that are tried. Each bound walks them for each curve.
pub(crate) const MOST_VALUES: usize = 32;

/// A step's value at each value of an earlier one, its base.
pub(crate) struct Curve {
    pub base: usize,
    /// The least value of the base.
    pub first: f64,
    pub values: Vec<Value>,
    /// The same as floats.
    pub heights: Vec<f64>,
}

impl Curve {
    /// The places of the values for a base within these ends.
    pub fn places(&self, (lo, hi): (f64, f64)) -> RangeInclusive<usize> {
        (lo - self.first) as usize..=((hi - self.first) as usize).min(self.values.len() - 1)
    }

    /// Its height on the straight line between the whole numbers around a base.
    pub fn at(&self, base: f64) -> f64 {
        let place = (base - self.first).clamp(0.0, (self.heights.len() - 1) as f64);
        let below = self.heights[place as usize];
        let above = self.heights.get(place as usize + 1).unwrap_or(&below);
        below + (place - (place as usize) as f64) * (above - below)
    }
}

/// A node's value at each value of its base.
struct Function {
    base: NodeId,
    values: Vec<Value>,
    /// Whether only ops that keep a line straight lead to it. Those are bounded exactly as they are.
    is_straight: bool,
}

/// The nodes that are functions of one small integer. Such an integer is a function of itself.
pub(super) struct Tabulation(FxHashMap<NodeId, Function>);

impl Tabulation {
    /// Nothing is looked for inside a node that `is_whole`.
    pub fn of(graph: &Graph, nodes: &[NodeId], is_whole: impl Fn(NodeId) -> bool) -> Tabulation {
        let mut tabulation = Tabulation(FxHashMap::default());
        for &id in nodes.iter().filter(|&&id| graph.value(id).is_none()) {
            let derived = if is_whole(id) { None } else { tabulation.derived(graph, id) };
            if let Some(function) = derived.or_else(|| identity(graph, id)) {
                tabulation.0.insert(id, function);
            }
        }
        tabulation
    }

    fn derived(&self, graph: &Graph, id: NodeId) -> Option<Function> {
        let varying: Vec<_> = graph.operands(id).filter(|&operand| graph.value(operand).is_none()).collect();
        let operands: Vec<_> = varying.iter().map(|operand| self.0.get(operand)).collect::<Option<_>>()?;
        let first = operands.first().filter(|first| operands.iter().all(|it| it.base == first.base))?;
        let value =
            |operand: NodeId, place: usize| graph.value(operand).unwrap_or_else(|| self.0[&operand].values[place]);
        let places = 0..first.values.len();
        let (values, keeps_lines) = match graph[id] {
            Node::Apply(op, operands) => {
                let at = |place| op.eval(graph.ty(operands[0]), graph.ty(id), operands.map(|it| value(it, place)));
                let scales = op == Op::Mul && graph.value(operands[1]).is_some();
                (places.map(at).collect(), scales || matches!(op, Op::Add | Op::Sub | Op::Neg | Op::Cast | Op::Unscale))
            }
            Node::Lookup(ref table, index) => {
                let last = table.values().len().checked_sub(1)?;
                let at = |place| table.values()[(value(index, place).as_int() as usize).min(last)];
                (places.map(at).collect(), false)
            }
            _ => return None,
        };
        Some(Function {
            base: first.base,
            values,
            is_straight: keeps_lines && operands.iter().all(|it| it.is_straight),
        })
    }

    /// The base of a node that is best bounded as a curve.
    pub fn base_of_curve(&self, id: NodeId) -> Option<NodeId> {
        self.0.get(&id).filter(|function| !function.is_straight).map(|function| function.base)
    }

    /// The curve of such a node, whose base is this step.
    pub fn curve(&self, graph: &Graph, id: NodeId, base: usize) -> Curve {
        let function = &self.0[&id];
        Curve {
            base,
            first: graph.bounds(function.base).float_ends().0,
            values: function.values.clone(),
            heights: function.values.iter().map(|value| value.to_f64(graph.ty(id))).collect(),
        }
    }
}

fn identity(graph: &Graph, id: NodeId) -> Option<Function> {
    let bounds = graph.bounds(id);
    let (lo, hi) = bounds.float_ends();
    // Its values are counted in doubles.
    let is_small = graph.ty(id).is_int() && hi - lo < MOST_VALUES as f64 && bounds.magnitude() < f64::from(u32::MAX);
    let values = || (lo as i128..=hi as i128).map(Value::int).collect();
    is_small.then(|| Function { base: id, values: values(), is_straight: true })
}
