//! Reals in doubles, with the interpreter's very bits. Nothing is regrouped, and what a device cannot vouch for raises a
//! doubt.

use trommel_ir::elementary::Reals;
use trommel_ir::{Node, NodeId, Op, Type};

use super::{Lowering, Truth, with_stack};
use crate::machine::Kind;

/// Integers up to this size are exact in a double.
const EXACT_INTEGERS: i128 = 1 << f64::MANTISSA_DIGITS;
/// The most digits after the point of a decimal that is converted by one division.
const MOST_DIGITS: i128 = 18;
/// A double below this size is cut to an `I64` alike on every device.
const LARGEST_CONVERTED: f64 = (1_u64 << 62) as f64;

/// A value, and the doubt about it.
type Doubted = (NodeId, NodeId);

impl Lowering<'_> {
    pub(super) fn is_double(&self, id: NodeId) -> bool {
        self.subject.exactness.is_double(id)
    }

    fn reals(&mut self) -> Reals<'_> {
        let fence = (self.subject.machine.kind == Kind::Threads).then(|| self.fence());
        let reals = Reals::new(&mut self.out, Type::F64);
        if let Some(fence) = fence { reals.with_fence(fence) } else { reals }
    }

    /// Lowers a real node.
    pub(super) fn double(&mut self, id: NodeId) -> Doubted {
        if let Some(&known) = self.doubles.get(&id) {
            return known;
        }
        let double = with_stack(|| self.lower_double(id));
        self.doubles.insert(id, double);
        double
    }

    fn lower_double(&mut self, id: NodeId) -> Doubted {
        match &self.source[id] {
            Node::Const(value) => (self.out.constant(Type::F64, *value), self.never),
            Node::Input(_) => (self.out.join_words(Type::F64, &self.threshold_inputs), self.never),
            Node::Lookup(table, index) => {
                let (index, doubt) = self.word(*index);
                (self.out.lookup(table, index), doubt)
            }
            &Node::Apply(op, operands) => self.double_op(op, operands),
            Node::Provided(_) | Node::Exit(..) => {
                let carried = self.carried(id);
                (carried.node, carried.doubt)
            }
            Node::Item(_) => self.stored(id),
            Node::Load(..) | Node::Loop(_) | Node::Array(_) | Node::Store(_) => unreachable!("{id:?} is no scalar"),
        }
    }

    fn unknown_double(&mut self) -> Doubted {
        (self.out.float(Type::F64, 0.0), self.out.bool(true))
    }

    fn double_op(&mut self, op: Op, [a, b, c]: [NodeId; 3]) -> Doubted {
        match op {
            Op::Select => {
                let truth = self.truth(a);
                let [(yes, yes_doubt), (no, no_doubt)] = [b, c].map(|side| self.double(side));
                let unsure = self.out.unsure(truth);
                let doubt = self.out.select(truth.maybe, yes_doubt, no_doubt);
                (self.out.select(truth.maybe, yes, no), self.out.or(unsure, doubt))
            }
            Op::Cast if !self.source.ty(a).is_float() => self.double_of_integer(a, false),
            Op::Unscale => match self.source.value(b).map(|digits| digits.as_int()) {
                Some(digits @ 0..=MOST_DIGITS) => {
                    let (scaled, doubt) = self.double_of_integer(a, true);
                    let scale = self.out.float(Type::F64, 10_u64.pow(digits as u32) as f64);
                    (self.reals().rounded(Op::Div, scaled, scale), doubt)
                }
                Some(_) | None => self.unknown_double(),
            },
            Op::Bitcast => {
                let (bits, doubt) = self.low_bits(a, Type::U64);
                let double = self.out.float_of(bits);
                (self.reals().fenced(double), doubt)
            }
            _ => {
                let [(x, x_doubt), (y, y_doubt)] = [a, b].map(|operand| self.double(operand));
                let (node, doubt) = self.arithmetic(op, x, y);
                (node, self.out.any(&[x_doubt, y_doubt, doubt]))
            }
        }
    }

    /// An op from doubles to a double. One with one operand is given it twice.
    fn arithmetic(&mut self, op: Op, x: NodeId, y: NodeId) -> Doubted {
        let never = self.never;
        let is_square = self.out.value(y).is_some_and(|exponent| exponent.as_float() == 2.0);
        let has_host = self.subject.machine.kind == Kind::Vectors;
        let mut reals = self.reals();
        let node = match op {
            // Drivers take `x - x` for zero and `x / x` for one, whatever `x` is.
            Op::Sub | Op::Div if x == y => {
                let twin = reals.fenced(y);
                reals.rounded(op, x, twin)
            }
            Op::Add | Op::Sub | Op::Mul | Op::Div => reals.rounded(op, x, y),
            Op::Pow if is_square => reals.mul(x, x),
            Op::Min | Op::Max => {
                let (low, high) = if op == Op::Min { (y, x) } else { (x, y) };
                let is_beyond = reals.graph.binary(Op::Lt, low, high);
                let is_beyond = reals.unless_nan(is_beyond, x);
                let is_number = reals.is_number(y);
                let keeps = reals.graph.and_not(is_number, is_beyond);
                reals.graph.select(keeps, x, y)
            }
            Op::Neg | Op::Abs | Op::Sqrt | Op::Floor | Op::Ceil | Op::Round | Op::Trunc => reals.graph.unary(op, x),
            Op::Single if has_host => reals.graph.unary(op, x),
            Op::Single => return reals.nearest_single(x),
            Op::Exp => return reals.exact_exp(x),
            Op::Log => return reals.exact_log(x),
            Op::Sin | Op::Cos => return reals.exact_circular(op, x),
            Op::Modulo => return reals.modulo(x, y),
            Op::Tan if has_host => reals.graph.unary(op, x),
            Op::Pow | Op::Atan2 if has_host => reals.graph.binary(op, x, y),
            _ => return self.unknown_double(),
        };
        (node, never)
    }

    /// The double of an integer or a bool. Only a vector is trusted to round one, unless it `must_be_exact`.
    fn double_of_integer(&mut self, id: NodeId, must_be_exact: bool) -> Doubted {
        if self.source.ty(id) == Type::Bool {
            let truth = self.truth(id);
            let [one, zero] = [1.0, 0.0].map(|value| self.out.float(Type::F64, value));
            return (self.out.select(truth.maybe, one, zero), self.out.unsure(truth));
        }
        let ty = self.carrier(id);
        let (lo, hi) = self.ends(id);
        if !ty.holds((lo, hi)) {
            return self.unknown_double();
        }
        let (node, mut doubt) = self.low_bits(id, ty);
        let may_round = must_be_exact || self.subject.machine.kind == Kind::Threads;
        if may_round && hi.max(-lo) > EXACT_INTEGERS {
            let is_outside = self.is_outside(node, (-EXACT_INTEGERS, EXACT_INTEGERS));
            doubt = self.out.or(doubt, is_outside);
        }
        let double = self.out.cast(node, Type::F64);
        (self.reals().fenced(double), doubt)
    }

    fn is_outside(&mut self, integer: NodeId, (lo, hi): (i128, i128)) -> NodeId {
        let (least, greatest) = self.out.ty(integer).limits();
        let is_below = self.out.with_int(Op::Lt, integer, lo.max(least));
        let is_at_most = self.out.with_int(Op::Le, integer, hi.min(greatest));
        let is_inside = self.out.and_not(is_at_most, is_below);
        self.out.not(is_inside)
    }

    /// Lowers the node `id`, which cuts a double to an integer. One that its type does not hold is in doubt.
    pub(super) fn integer_of_double(&mut self, id: NodeId, real: NodeId) -> Doubted {
        let (x, doubt) = self.double(real);
        let size = self.out.unary(Op::Abs, x);
        let is_small = self.out.with_float(Op::Lt, size, LARGEST_CONVERTED);
        let is_small = self.reals().unless_nan(is_small, x);
        let is_large = self.out.not(is_small);
        let whole = self.out.cast(x, Type::I64);
        let is_outside = self.is_outside(whole, self.source.ty(id).limits());
        let ty = Some(self.carrier(id)).filter(|ty| ty.holds(self.ends(id))).unwrap_or(Type::I64);
        (self.out.cast(whole, ty), self.out.any(&[doubt, is_large, is_outside]))
    }

    /// The bits of a real, which only a double has.
    pub(super) fn bits_of_real(&mut self, real: NodeId) -> Doubted {
        let (x, doubt) = if self.is_double(real) { self.double(real) } else { self.unknown_double() };
        (self.out.bits_of(x), doubt)
    }

    pub(super) fn compare_doubles(&mut self, op: Op, a: NodeId, b: NodeId) -> Truth {
        let [(x, x_doubt), (y, y_doubt)] = [a, b].map(|operand| self.double(operand));
        let unordered: Vec<_> = [(a, x), (b, y)]
            .into_iter()
            .filter(|&(id, _)| self.source.bounds(id).may_be_nan())
            .map(|it| it.1)
            .collect();
        let mut reals = self.reals();
        let holds = match op {
            Op::Eq if a == b => reals.is_number(x),
            Op::LtNear => is_well_below(&mut reals, x, y),
            Op::LeNear => {
                let is_above = is_well_below(&mut reals, y, x);
                let numbers: Vec<_> = unordered.into_iter().map(|side| reals.is_number(side)).collect();
                let are_numbers = reals.graph.all(&numbers);
                reals.graph.and_not(are_numbers, is_above)
            }
            _ => {
                let plain = reals.graph.binary(op, x, y);
                unordered.into_iter().fold(plain, |holds, side| reals.unless_nan(holds, side))
            }
        };
        let doubt = self.out.or(x_doubt, y_doubt);
        self.out.doubted(Truth::exactly(holds), doubt)
    }
}

/// [`Op::LtNear`]. The tolerance is a term of its own, so that a loop can skip it where the plain comparison fails.
fn is_well_below(reals: &mut Reals<'_>, low: NodeId, high: NodeId) -> NodeId {
    let is_below = reals.graph.binary(Op::Lt, low, high);
    let are_apart = reals.are_apart(low, high);
    reals.graph.and(is_below, are_apart)
}
