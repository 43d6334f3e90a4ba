//! Doubles, which stay whole. None is fused with another, so each result is the interpreter's to the last bit.

use trommel_ir::{NodeId, Op};

use super::{Lanes, Lowering};
use crate::Width;
use crate::builder::Truth;
use crate::program::{Binary, Unary};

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
        // A comparison fills both words of a double, so one word of each makes the mask of the lanes.
        let mask = self.out.binary(Binary::Interleave, even, odd);
        let zero = self.out.word(0);
        Lanes::Truth(if self.out.width == Width::Bits512 {
            self.out.compare(Binary::GreaterSigned, zero, mask)
        } else {
            Truth { mask, is_negated: false }
        })
    }

    /// Widens the condition, which all that it selects can share, and leaves the values whole.
    pub(super) fn select_doubles(&mut self, condition: Truth, yes: NodeId, no: NodeId) -> Lanes {
        let ones = self.out.word(u32::MAX);
        let zeros = self.out.word(0);
        let mask = self.out.select(condition, ones, zeros);
        let masks = self.out.transposed([mask; 2]);
        let yes = self.whole(yes);
        let no = self.whole(no);
        Lanes::Whole([0, 1].map(|half| {
            let taken = self.out.binary(Binary::And, masks[half], yes[half]);
            let kept = self.out.binary(Binary::AndNot, masks[half], no[half]);
            self.out.binary(Binary::Or, taken, kept)
        }))
    }
}
