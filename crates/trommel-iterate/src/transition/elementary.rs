//! The ops on reals as a lane computes them, to within a few units in the last place, or else with a doubt.

use trommel_ir::elementary::Reals;
use trommel_ir::{Graph, Node, NodeId, Op};

/// The bits of the largest whole exponent that is multiplied out. Each costs two products, and doubles the error.
const EXPONENT_BITS: u32 = 10;

/// An op from reals to a real, and whether it is in doubt. An op with one operand is given it twice.
pub(super) fn apply(graph: &mut Graph, fence: NodeId, op: Op, a: NodeId, b: NodeId) -> (NodeId, NodeId) {
    let ty = graph.ty(a);
    let no_doubt = graph.bool(false);
    let mut reals = Reals::new(graph, ty).with_fence(fence);
    let not_on_reals = || unreachable!("{op:?} does not take reals to a real");
    let node = match op {
        Op::Add | Op::Sub | Op::Mul | Op::Div => reals.rounded(op, a, b),
        Op::Min | Op::Max => {
            let twin = reals.fenced(b);
            reals.graph.float_extreme(op, a, [b, twin])
        }
        Op::Exp => reals.exp(a),
        Op::Log => reals.log(a),
        Op::Atan2 => reals.atan2(a, b),
        Op::Sin | Op::Cos | Op::Tan => return circular(&mut reals, op, a),
        Op::Pow => return power(&mut reals, a, b),
        Op::Single => return reals.nearest_single(a),
        Op::Modulo => return reals.modulo(a, b),
        // These need no more than the op itself.
        Op::Neg | Op::Abs | Op::Sqrt | Op::Floor | Op::Ceil | Op::Round | Op::Trunc | Op::Cast => {
            reals.graph.apply(op, ty, &[a])
        }
        Op::Rem | Op::And | Op::Or | Op::Xor | Op::Not | Op::Shl | Op::Shr => not_on_reals(),
        Op::Popcount | Op::LeadingZeros | Op::TrailingZeros | Op::Select | Op::Bitcast | Op::Unscale => not_on_reals(),
        Op::Eq | Op::Lt | Op::Le | Op::LtNear | Op::LeNear => not_on_reals(),
    };
    (node, no_doubt)
}

/// The same value. If it is a double, a driver cannot see what it is or where it came from.
pub(super) fn fenced(graph: &mut Graph, fence: NodeId, a: NodeId) -> NodeId {
    let ty = graph.ty(a);
    Reals::new(graph, ty).with_fence(fence).fenced(a)
}

/// The sine, the cosine or the tangent. A huge angle is in doubt.
fn circular(reals: &mut Reals<'_>, op: Op, a: NodeId) -> (NodeId, NodeId) {
    let reduced = reals.quarter_turns(a);
    let size = reals.graph.unary(Op::Abs, a);
    let is_huge = reals.exceeds(size, reals.largest_angle());
    let is_finite = reals.graph.with_float(Op::Lt, size, f64::INFINITY);
    let doubt = reals.graph.and(is_huge, is_finite);
    let [sine, cosine] = reals.sine_and_cosine(reduced);
    let node = match op {
        Op::Sin => sine,
        Op::Cos => cosine,
        Op::Tan => reals.rounded(Op::Div, sine, cosine),
        other => unreachable!("{other:?} is not a circular function"),
    };
    (node, doubt)
}

/// A whole exponent is multiplied out, which keeps exact powers exact. A large one is in doubt.
fn power(reals: &mut Reals<'_>, base: NodeId, exponent: NodeId) -> (NodeId, NodeId) {
    let graph = &mut *reals.graph;
    let size = graph.unary(Op::Abs, exponent);
    let whole = graph.unary(Op::Trunc, exponent);
    if graph.value(exponent).is_some_and(|value| value.as_float() == 0.5) {
        return (graph.unary(Op::Sqrt, base), graph.bool(false));
    }
    let was_integer = matches!(graph[exponent], Node::Apply(Op::Cast, _));
    let is_whole = if was_integer { graph.bool(true) } else { graph.binary(Op::Eq, whole, exponent) };
    let is_large = reals.exceeds(size, f64::from((1 << EXPONENT_BITS) - 1));

    let product = reals.whole_power(base, size, EXPONENT_BITS);
    let is_negative = reals.graph.with_float(Op::Lt, exponent, 0.0);
    let one = reals.number(1.0);
    let inverse = reals.rounded(Op::Div, one, product);
    let multiplied = reals.graph.select(is_negative, inverse, product);

    let logarithm = reals.log(base);
    let scaled = reals.mul(logarithm, exponent);
    let general = reals.exp(scaled);
    let doubt = reals.graph.and(is_whole, is_large);
    (reals.graph.select(is_whole, multiplied, general), doubt)
}

#[cfg(test)]
mod tests {
    use trommel_ir::{Bounds, Interpreter, Type, Value};

    use super::*;

    const EDGES: [f64; 10] = [0.0, 1.0, 2.0, 0.5, 3.0, 1e-40, 1e-310, 1e30, f64::INFINITY, f64::NAN];

    #[test]
    fn each_function_is_as_close_as_stated_or_in_doubt() {
        let mut random = fastrand::Rng::with_seed(1);
        let ops = [(Op::Exp, 2.0), (Op::Log, 2.0), (Op::Sin, 2.0), (Op::Cos, 2.0), (Op::Tan, 4.0), (Op::Atan2, 3.0)];
        for (ty, epsilon, least) in [(Type::F32, f32::EPSILON.into(), 1e-37), (Type::F64, f64::EPSILON, 1e-307)] {
            for (op, units) in ops.into_iter().chain([(Op::Modulo, 0.0), (Op::Pow, 1500.0)]) {
                let mut graph = Graph::default();
                let [a, b] = [0, 1].map(|it| graph.input(it, ty, Bounds::of_type(ty)));
                let fence = graph.word(0);
                let (result, doubt) = apply(&mut graph, fence, op, a, b);
                let mut interpreter = Interpreter::new(&graph, &[result, doubt]);
                let mut sure = 0;
                for _ in 0..20_000 {
                    let operands = [(); 3].map(|()| {
                        let any = random.f64() * 2_f64.powi(random.i32(-6..12));
                        let size = if random.u8(..6) == 0 { EDGES[random.usize(..EDGES.len())] } else { any };
                        Value::float(ty.round(if random.bool() { size } else { -size }))
                    });
                    interpreter.run(&operands);
                    let got = interpreter.output(0).as_float();
                    let expected = op.eval(ty, ty, operands).as_float();
                    let is_close = (got - expected).abs() <= units * epsilon * expected.abs() + least;
                    let is_odd_power = op == Op::Pow && operands[..2].iter().any(|it| !it.as_float().is_finite());
                    sure += usize::from(!interpreter.output(1).as_bool());
                    assert!(
                        is_close
                            || got == expected
                            || got.is_nan() && expected.is_nan()
                            || is_odd_power
                            || interpreter.output(1).as_bool(),
                        "{op:?} of {:?} as {ty} is {got:e}, not {expected:e}",
                        operands.map(Value::as_float)
                    );
                }
                assert!(sure > 15_000, "{op:?} as {ty} is sure only {sure} times");
            }
        }
    }
}
