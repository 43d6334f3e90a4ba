//! Doubles, which stay whole. None is fused with another, so each result is the interpreter's to the last bit.

use trommel_ir::{NodeId, Op};

use super::{Lanes, Lowering};
use crate::Width;
use crate::builder::Truth;
use crate::program::{Binary, Unary, Val};

const SIGN: u64 = 1 << 63;

impl Lowering {
    pub(super) fn double(&mut self, op: Op, a: NodeId, b: NodeId) -> Lanes {
        let x = self.whole(a);
        let y = self.whole(b);
        let mut unary = |op: Unary| Lanes::Whole(x.map(|half| self.out.unary(op, half)));
        let (binary, y) = match op {
            Op::Sqrt => return unary(Unary::DoubleSqrt),
            Op::Floor => return unary(Unary::DoubleFloor),
            Op::Ceil => return unary(Unary::DoubleCeil),
            Op::Round => return unary(Unary::DoubleRound),
            Op::Trunc => return unary(Unary::DoubleTrunc),
            Op::Single => return unary(Unary::DoubleSingle),
            Op::Add => (Binary::DoubleAdd, y),
            Op::Sub => (Binary::DoubleSub, y),
            Op::Mul => (Binary::DoubleMul, y),
            Op::Div => (Binary::DoubleDiv, y),
            Op::Neg => (Binary::Xor, [self.out.long(SIGN); 2]),
            Op::Abs => (Binary::And, [self.out.long(!SIGN); 2]),
            Op::Eq => (Binary::DoubleEqual, y),
            Op::Lt => (Binary::DoubleLess, y),
            Op::Le => (Binary::DoubleAtMost, y),
            other => unreachable!("{other:?} is no instruction on doubles"),
        };
        let [even, odd] = [0, 1].map(|half| self.out.binary(binary, x[half], y[half]));
        if !matches!(op, Op::Eq | Op::Lt | Op::Le) {
            return Lanes::Whole([even, odd]);
        }
        Lanes::Truth(self.narrowed([even, odd]))
    }

    /// The mask of the lanes from comparisons of the halves. Those fill both words of a value, so one of each will do.
    pub(super) fn narrowed(&mut self, [even, odd]: [Val; 2]) -> Truth {
        let mut mask = self.out.binary(Binary::Interleave, even, odd);
        if self.out.width == Width::Bits512 {
            let zero = self.out.word(0);
            mask = self.out.binary(Binary::GreaterSigned, zero, mask);
        }
        self.wide_masks.insert(mask, [even, odd]);
        Truth { mask, is_negated: false }
    }

    /// Widens the condition, which all that it selects can share, and leaves the values whole.
    pub(super) fn select_whole(&mut self, condition: Truth, yes: NodeId, no: NodeId) -> Lanes {
        let masks = self.wide_masks.get(&condition.mask).copied().unwrap_or_else(|| {
            let [ones, zeros] = [u32::MAX, 0].map(|bits| self.out.word(bits));
            let mask = self.out.select(Truth { is_negated: false, ..condition }, ones, zeros);
            self.out.transposed([mask; 2])
        });
        let [set, clear] = if condition.is_negated { [no, yes] } else { [yes, no] }.map(|id| self.whole(id));
        Lanes::Whole([0, 1].map(|half| self.out.blend(masks[half], set[half], clear[half])))
    }
}
