//! The elementary functions of singles for shaders, over their whole domains, to about a millionth.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, PI};

use trommel_ir::{Graph, NodeId, Op, Type};

use crate::expand::{exponential, logarithm, multiply_add, polynomial};

/// A node for `op` of singles, if that is one of these functions.
pub(crate) fn elementary(graph: &mut Graph, op: Op, a: NodeId, b: NodeId) -> Option<NodeId> {
    Some(match op {
        Op::Exp => exp(graph, a),
        Op::Log => log(graph, a),
        Op::Sin => sine(graph, a, 0),
        Op::Cos => sine(graph, a, 1),
        Op::Tan => {
            let [sin, cos] = [0, 1].map(|quarters| sine(graph, a, quarters));
            graph.binary(Op::Div, sin, cos)
        }
        Op::Atan2 => angle(graph, a, b),
        Op::Pow => {
            let log = log(graph, a);
            let product = graph.binary(Op::Mul, log, b);
            let (power, is_trivial) = (exp(graph, product), graph.with_float(Op::Eq, b, 0.0));
            replaced(graph, is_trivial, 1.0, power)
        }
        _ => return None,
    })
}

fn replaced(graph: &mut Graph, condition: NodeId, constant: f64, otherwise: NodeId) -> NodeId {
    let constant = graph.float(Type::F32, constant);
    graph.select(condition, constant, otherwise)
}

/// The square of a root overflows and underflows as it should.
fn exp(graph: &mut Graph, a: NodeId) -> NodeId {
    let half = graph.with_float(Op::Mul, a, 0.5);
    let root = exponential(graph, half);
    let (square, is_number) = (graph.binary(Op::Mul, root, root), graph.binary(Op::Eq, a, a));
    graph.select(is_number, square, a)
}

fn log(graph: &mut Graph, a: NodeId) -> NodeId {
    let (plain, is_finite) = (logarithm(graph, a), graph.with_float(Op::Lt, a, f64::INFINITY));
    let (result, is_negative) = (graph.select(is_finite, plain, a), graph.with_float(Op::Lt, a, 0.0));
    let (result, is_zero) = (replaced(graph, is_negative, f64::NAN, result), graph.with_float(Op::Eq, a, 0.0));
    replaced(graph, is_zero, f64::NEG_INFINITY, result)
}

/// The sine of an angle that is `quarters` quarter turns more than `a`.
fn sine(graph: &mut Graph, a: NodeId, quarters: i128) -> NodeId {
    let turns = graph.with_float(Op::Mul, a, FRAC_2_PI);
    let turns = graph.unary(Op::Round, turns);
    // The first parts of the quarter turn are so short that their multiples are exact.
    let (first, second) = (201.0 / 128.0, 2029.0 / f64::from(1 << 22));
    let rest = [first, second, FRAC_PI_2 - first - second]
        .into_iter()
        .fold(a, |rest, part| multiply_add(graph, turns, -part, rest));
    let rest = graph.with_float(Op::Min, rest, 1.0);
    let (rest, spoilt) = (graph.with_float(Op::Max, rest, -1.0), graph.binary(Op::Sub, a, a));
    let square = graph.binary(Op::Mul, rest, rest);
    let square = graph.binary(Op::Add, square, spoilt);
    let odd = polynomial(graph, square, &[1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0]);
    let sin = graph.binary(Op::Mul, odd, rest);
    let cos = polynomial(graph, square, &[1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0]);
    let quadrant = graph.cast(turns, Type::I32);
    let quadrant = graph.with_int(Op::Add, quadrant, quarters);
    let [is_even, is_upper] = [1, 2].map(|bit| {
        let bit = graph.with_int(Op::And, quadrant, bit);
        graph.with_int(Op::Eq, bit, 0)
    });
    let size = graph.select(is_even, sin, cos);
    let negated = graph.unary(Op::Neg, size);
    graph.select(is_upper, size, negated)
}

/// `whole - part` where a condition holds, and otherwise `part`.
fn reflected(graph: &mut Graph, condition: NodeId, whole: f64, part: NodeId) -> NodeId {
    let whole = graph.float(Type::F32, whole);
    let rest = graph.binary(Op::Sub, whole, part);
    graph.select(condition, rest, part)
}

/// Folds the point into the first sixteenth of a turn, where a series converges quickly.
fn angle(graph: &mut Graph, y: NodeId, x: NodeId) -> NodeId {
    let [height, width] = [y, x].map(|side| graph.unary(Op::Abs, side));
    let is_steep = graph.binary(Op::Lt, width, height);
    let (short, long) = (graph.select(is_steep, width, height), graph.select(is_steep, height, width));
    let (slope, is_origin) = (graph.binary(Op::Div, short, long), graph.with_float(Op::Eq, long, 0.0));
    let (slope, one) = (replaced(graph, is_origin, 0.0, slope), graph.float(Type::F32, 1.0));
    let (limit, [below, above]) =
        (graph.float(Type::F32, (PI / 8.0).tan()), [Op::Sub, Op::Add].map(|op| graph.binary(op, one, slope)));
    let (is_wide, turned) = (graph.binary(Op::Lt, limit, slope), graph.binary(Op::Div, below, above));
    let slope = graph.select(is_wide, turned, slope);
    let square = graph.binary(Op::Mul, slope, slope);
    let series = polynomial(graph, square, &[1.0, -3.0, 5.0, -7.0, 9.0, -11.0, 13.0, -15.0].map(f64::recip));
    let [is_left, is_below] = [x, y].map(|side| {
        let bits = graph.bits_of(side);
        let signed = graph.cast(bits, Type::I32);
        graph.with_int(Op::Lt, signed, 0)
    });
    let folds = [(is_wide, FRAC_PI_4), (is_steep, FRAC_PI_2), (is_left, PI), (is_below, -0.0)];
    let small = graph.binary(Op::Mul, series, slope);
    folds.into_iter().fold(small, |angle, (condition, whole)| reflected(graph, condition, whole, angle))
}
