//! Functions of reals that are written with the IR's ops, so that every back end and the bounds already know them.

use std::f64::consts::{LN_2, LN_10};

use trommel_ir::{Graph, NodeId, Op, Type};

/// A quotient of logarithms lies within this share of the true one.
const LOG_ERROR: f64 = 2.0 * f64::EPSILON;
/// Below this, `tanh` by `exp` would lose more digits than its series leaves out.
const SMALL_TANH: f64 = 0.02;
/// The factors of that series, for the odd powers from the highest.
const TANH_SERIES: [f64; 4] = [-17.0 / 315.0, 2.0 / 15.0, -1.0 / 3.0, 1.0];

fn clamped(graph: &mut Graph, x: NodeId, size: f64) -> NodeId {
    let raised = graph.with_float(Op::Max, x, -size);
    graph.with_float(Op::Min, raised, size)
}

/// A logarithm that is exact at the powers of its base.
fn logarithm(graph: &mut Graph, x: NodeId, of_base: f64) -> NodeId {
    let natural = graph.unary(Op::Log, x);
    let rough = graph.with_float(Op::Div, natural, of_base);
    let whole = graph.unary(Op::Round, rough);
    let gap = graph.binary(Op::Sub, whole, rough);
    let [gap_size, size] = [gap, rough].map(|id| graph.unary(Op::Abs, id));
    let error = graph.with_float(Op::Mul, size, LOG_ERROR);
    let (is_power, zero) = (graph.binary(Op::Le, gap_size, error), graph.float(Type::F64, 0.0));
    let correction = graph.select(is_power, gap, zero);
    // This changes no value. It shows the bounds that the correction is tiny.
    let correction = clamped(graph, correction, LOG_ERROR * f64::from(2 * f64::MAX_EXP));
    graph.binary(Op::Add, rough, correction)
}

pub(super) fn log2(graph: &mut Graph, x: NodeId) -> NodeId {
    logarithm(graph, x, LN_2)
}

pub(super) fn log10(graph: &mut Graph, x: NodeId) -> NodeId {
    logarithm(graph, x, LN_10)
}

/// The other leg of a right triangle whose hypotenuse is 1.
fn other_leg(graph: &mut Graph, x: NodeId) -> NodeId {
    let one = graph.float(Type::F64, 1.0);
    let [below, above] = [Op::Sub, Op::Add].map(|op| graph.binary(op, one, x));
    let square = graph.binary(Op::Mul, below, above);
    graph.unary(Op::Sqrt, square)
}

pub(super) fn asin(graph: &mut Graph, x: NodeId) -> NodeId {
    let leg = other_leg(graph, x);
    graph.binary(Op::Atan2, x, leg)
}

pub(super) fn acos(graph: &mut Graph, x: NodeId) -> NodeId {
    let leg = other_leg(graph, x);
    graph.binary(Op::Atan2, leg, x)
}

pub(super) fn atan(graph: &mut Graph, x: NodeId) -> NodeId {
    graph.with_float(Op::Atan2, x, 1.0)
}

pub(super) fn tanh(graph: &mut Graph, x: NodeId) -> NodeId {
    let [zero, one, two] = [0.0, 1.0, 2.0].map(|value| graph.float(Type::F64, value));
    // Past this the answer is 1 to the last bit, and singles cannot overflow before it.
    let held = clamped(graph, x, 20.0);
    let twice = graph.binary(Op::Mul, held, two);
    let growth = graph.unary(Op::Exp, twice);
    let divisor = graph.binary(Op::Add, growth, one);
    let shortfall = graph.binary(Op::Div, two, divisor);
    let large = graph.binary(Op::Sub, one, shortfall);
    let held = clamped(graph, x, SMALL_TANH);
    let square = graph.binary(Op::Mul, held, held);
    let series = TANH_SERIES.into_iter().fold(zero, |sum, factor| {
        let raised = graph.binary(Op::Mul, sum, square);
        graph.with_float(Op::Add, raised, factor)
    });
    let (small, size) = (graph.binary(Op::Mul, series, held), graph.unary(Op::Abs, x));
    let is_small = graph.with_float(Op::Lt, size, SMALL_TANH);
    graph.select(is_small, small, large)
}
