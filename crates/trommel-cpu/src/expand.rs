//! Ops that vector units lack, written with those that they have.

use trommel_ir::{Graph, Node, NodeId, Op, Type};

use crate::elementary::{ordinary_exp, ordinary_log};

/// The double 2^52, whose low bits are those of a whole number added to it.
pub(crate) const DOUBLE_BASE: f64 = (1_u64 << 52) as f64;
const WORD_RANGE: f64 = (1_u64 << 32) as f64;

/// A node with the same value as `op` on these operands, unless the op is best left as it is.
pub(crate) fn expand(graph: &mut Graph, op: Op, [a, b, _]: [NodeId; 3], to: Type) -> Option<NodeId> {
    let ty = graph.ty(a);
    let may_be_negative = |graph: &Graph, id: NodeId| ty.is_signed() && graph.bounds(id).ends().0 < 0;
    Some(match op {
        Op::Exp if ty == Type::F32 => ordinary_exp(graph, a),
        Op::Log if ty == Type::F32 => ordinary_log(graph, a),
        Op::Min | Op::Max if ty == Type::F64 => graph.float_extreme(op, a, [b; 2]),
        Op::Cast if ty == Type::F64 && to.is_int() => from_double(graph, a, to),
        Op::Cast if to == Type::F64 && !ty.is_float() => to_double(graph, a),
        _ if ty.is_float() => return None,
        Op::Abs => {
            let negative = graph.with_int(Op::Lt, a, 0);
            negated_if(graph, a, negative)
        }
        Op::Min | Op::Max if ty.bits() == 64 => {
            let is_less = graph.binary(Op::Lt, a, b);
            if op == Op::Min { graph.select(is_less, a, b) } else { graph.select(is_less, b, a) }
        }
        // AVX2 has no signed 64-bit shift. A negative number is flipped, shifted as unsigned, and flipped back.
        Op::Shr if ty == Type::I64 && may_be_negative(graph, a) => {
            let negative = graph.with_int(Op::Lt, a, 0);
            let bits = graph.cast(a, Type::U64);
            let [ones, zeros] = [-1, 0].map(|fill| graph.int(Type::U64, fill));
            let fill = graph.select(negative, ones, zeros);
            let flipped = graph.binary(Op::Xor, bits, fill);
            let shifted = graph.binary(Op::Shr, flipped, b);
            let restored = graph.binary(Op::Xor, shifted, fill);
            graph.cast(restored, ty)
        }
        Op::Popcount | Op::LeadingZeros | Op::TrailingZeros => bit_count(graph, op, a),
        Op::Eq if graph.is(b, false) => is_multiple(graph, a)?,
        Op::Rem => {
            let quotient = graph.binary(Op::Div, a, b);
            let by_zero = graph.with_int(Op::Eq, b, 0);
            let zero = graph.int(ty, 0);
            let whole = graph.binary(Op::Mul, quotient, b);
            let rest = graph.binary(Op::Sub, a, whole);
            graph.select(by_zero, zero, rest)
        }
        Op::Div if ty.is_signed() => {
            let [(a, a_negative), (b, b_negative)] = [a, b].map(|operand| size_and_sign(graph, operand));
            let size = graph.binary(Op::Div, a, b);
            let negative = graph.binary(Op::Xor, a_negative, b_negative);
            let size = graph.cast(size, ty);
            negated_if(graph, size, negative)
        }
        Op::Div => quotient_by_constant(graph, a, graph.value(b)?.as_int() as u128),
        Op::Cast if to == Type::F32 && ty.is_int() && !Type::I32.holds(graph.bounds(a).ends()) => to_float(graph, a),
        // The lowering names each op that is left.
        _ => return None,
    })
}

fn unsigned(graph: &mut Graph, a: NodeId) -> NodeId {
    graph.cast(a, if graph.ty(a).bits() == 64 { Type::U64 } else { Type::U32 })
}

fn negated_if(graph: &mut Graph, a: NodeId, negate: NodeId) -> NodeId {
    let zero = graph.int(graph.ty(a), 0);
    let negated = graph.binary(Op::Sub, zero, a);
    graph.select(negate, negated, a)
}

fn size_and_sign(graph: &mut Graph, a: NodeId) -> (NodeId, NodeId) {
    let size = graph.unary(Op::Abs, a);
    (unsigned(graph, size), graph.with_int(Op::Lt, a, 0))
}

/// The upper half of the product of an unsigned node and a constant.
fn high_product(graph: &mut Graph, a: NodeId, factor: u64) -> NodeId {
    let ty = graph.ty(a);
    // Long multiplication with 32-bit digits, of which only the carries into the upper half are kept.
    let halves: Vec<_> = graph.to_words(a).into_iter().map(|half| graph.cast(half, Type::U64)).collect();
    let low = i128::from(factor as u32);
    let high = i128::from(factor >> 32);
    let product = graph.with_int(Op::Mul, halves[0], low);
    let carry = graph.with_int(Op::Shr, product, 32);
    if ty == Type::U32 {
        return graph.cast(carry, ty);
    }
    let first = graph.scale_and_add(halves[1], low, carry);
    let kept = graph.with_int(Op::And, first, u32::MAX.into());
    let second = graph.scale_and_add(halves[0], high, kept);
    let carries = [first, second].map(|part| graph.with_int(Op::Shr, part, 32));
    let carry = graph.binary(Op::Add, carries[0], carries[1]);
    graph.scale_and_add(halves[1], high, carry)
}

/// Granlund and Montgomery's division by a multiplication, for a divisor of at least 2.
fn quotient_by_constant(graph: &mut Graph, a: NodeId, divisor: u128) -> NodeId {
    let bits = divisor.next_power_of_two().ilog2();
    if divisor.is_power_of_two() {
        return graph.with_int(Op::Shr, a, bits.into());
    }
    let factor = (((1 << bits) - divisor) << graph.ty(a).bits()) / divisor + 1;
    let high = high_product(graph, a, factor as u64);
    let rest = graph.binary(Op::Sub, a, high);
    let half = graph.with_int(Op::Shr, rest, 1);
    let sum = graph.binary(Op::Add, high, half);
    graph.with_int(Op::Shr, sum, (bits - 1).into())
}

/// Whether a remainder by a constant is zero, without dividing. Multiplying by the inverse of the divisor's odd part maps
/// its multiples onto the first numbers, and a rotation puts any low bit that should be clear on top.
fn is_multiple(graph: &mut Graph, remainder: NodeId) -> Option<NodeId> {
    let Node::Apply(Op::Rem, [a, divisor, _]) = graph[remainder] else { return None };
    let divisor = graph.value(divisor)?.as_int() as u64;
    let ty = graph.ty(a);
    if ty.is_signed() || divisor == 0 {
        return None;
    }
    let twos = divisor.trailing_zeros();
    let odd = divisor >> twos;
    // Newton's method doubles the right bits with each step, from three.
    let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(guess))));
    let product = graph.with_int(Op::Mul, a, inverse.into());
    let low = graph.with_int(Op::Shr, product, twos.into());
    let high = graph.with_int(Op::Shl, product, (ty.bits() - twos).into());
    let rotated = graph.or(low, high);
    Some(graph.with_int(Op::Le, rotated, ty.limits().1 / i128::from(divisor)))
}

/// A count of zeros is first turned into a count of ones. Those are summed in ever wider bit fields (SWAR), and a
/// product adds up the bytes.
fn bit_count(graph: &mut Graph, op: Op, a: NodeId) -> NodeId {
    let mut a = unsigned(graph, a);
    if op == Op::TrailingZeros {
        let below = graph.with_int(Op::Sub, a, 1);
        a = graph.and_not(below, a);
    } else if op == Op::LeadingZeros {
        for step in 0..graph.ty(a).bits().ilog2() {
            let shifted = graph.with_int(Op::Shr, a, 1 << step);
            a = graph.or(a, shifted);
        }
        a = graph.not(a);
    }
    let mut nibbles = graph.word(0);
    for mut word in graph.to_words(a) {
        for (shift, mask) in [(1, 0x5555_5555), (2, 0x3333_3333)] {
            word = field_sums(graph, word, shift, mask);
        }
        nibbles = graph.binary(Op::Add, nibbles, word);
    }
    let bytes = field_sums(graph, nibbles, 4, 0x0f0f_0f0f);
    let total = graph.with_int(Op::Mul, bytes, 0x0101_0101);
    graph.with_int(Op::Shr, total, 24)
}

/// Adds neighbouring bit fields.
fn field_sums(graph: &mut Graph, word: NodeId, shift: i128, mask: i128) -> NodeId {
    let shifted = graph.with_int(Op::Shr, word, shift);
    let [low, high] = [word, shifted].map(|fields| graph.with_int(Op::And, fields, mask));
    graph.binary(Op::Add, low, high)
}

/// Converts an integer that the signed 32-bit instruction cannot.
fn to_float(graph: &mut Graph, a: NodeId) -> NodeId {
    if graph.ty(a) == Type::I64 {
        let (size, negative) = size_and_sign(graph, a);
        let size = to_float(graph, size);
        let negated = graph.unary(Op::Neg, size);
        return graph.select(negative, negated, size);
    }
    let half = graph.ty(a).bits() / 2;
    let parts = [graph.with_int(Op::Shr, a, half.into()), graph.with_int(Op::And, a, (1 << half) - 1)];
    let [high, low] = parts.map(|part| {
        if half == 16 {
            let word = graph.cast(part, Type::I32);
            graph.cast(word, Type::F32)
        } else {
            let word = graph.cast(part, Type::U32);
            to_float(graph, word)
        }
    });
    multiply_add(graph, high, 2_f64.powi(half as i32), low)
}

/// The double of a word, which is exact.
fn word_to_double(graph: &mut Graph, word: NodeId) -> NodeId {
    let base = graph.word((DOUBLE_BASE.to_bits() >> 32) as u32);
    let raised = graph.join_words(Type::F64, &[word, base]);
    graph.with_float(Op::Sub, raised, DOUBLE_BASE)
}

/// Adds the doubles of the two words, which rounds once.
fn to_double(graph: &mut Graph, a: NodeId) -> NodeId {
    if Type::U32.holds(graph.bounds(a).ends()) {
        let word = graph.cast(a, Type::U32);
        return word_to_double(graph, word);
    }
    let is_signed = graph.ty(a).is_signed();
    let wide = graph.cast(a, if is_signed { Type::I64 } else { Type::U64 });
    let words = graph.to_words(wide);
    let bias = if is_signed { 1_u32 << 31 } else { 0 };
    let biased = graph.with_int(Op::Xor, words[1], bias.into());
    let [low, high] = [words[0], biased].map(|word| word_to_double(graph, word));
    let high = graph.with_float(Op::Sub, high, bias.into());
    multiply_add(graph, high, WORD_RANGE, low)
}

/// For a double that the integer type holds.
fn from_double(graph: &mut Graph, a: NodeId, to: Type) -> NodeId {
    let whole = graph.unary(Op::Trunc, a);
    let scaled = graph.with_float(Op::Mul, whole, 1.0 / WORD_RANGE);
    let high = graph.unary(Op::Floor, scaled);
    let low = multiply_add(graph, high, -WORD_RANGE, whole);
    let words = [low, high].map(|part| {
        // Half the base again leaves room for a negative part.
        let raised = graph.with_float(Op::Add, part, 1.5 * DOUBLE_BASE);
        graph.to_words(raised)[0]
    });
    graph.join_words(to, &words)
}

pub(crate) fn multiply_add(graph: &mut Graph, a: NodeId, factor: f64, addend: NodeId) -> NodeId {
    let product = graph.with_float(Op::Mul, a, factor);
    graph.binary(Op::Add, product, addend)
}
