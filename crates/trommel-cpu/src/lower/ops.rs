//! Each op that has not been expanded, in vector instructions.

use trommel_ir::{NodeId, Op, Type};

use super::{Lanes, Lowering};
use crate::builder::Truth;
use crate::host::{HostOp, OPERAND_CELLS};
use crate::program::{Binary, Shift, Unary};

const SIGN: u32 = 1 << 31;
const DOUBLE_BASE: u64 = crate::expand::DOUBLE_BASE.to_bits();

impl Lowering {
    pub(super) fn apply(&mut self, op: Op, [a, b, c]: [NodeId; 3], to: Type) -> Lanes {
        let ty = self.graph.ty(a);
        match op {
            Op::Select => self.select(a, b, c),
            Op::Cast => self.cast(a, to),
            Op::Bitcast => self.values[&a],
            Op::And | Op::Or | Op::Xor | Op::Not if ty == Type::Bool => Lanes::Truth(self.logic(op, a, b)),
            Op::Eq | Op::Lt | Op::Le if ty.is_int() => Lanes::Truth(self.compare(op, a, b)),
            Op::Div if ty.is_int() => self.quotient(a, b),
            Op::Shl | Op::Shr => self.shift(op, a, b),
            Op::Add | Op::Sub | Op::Mul | Op::Min | Op::Max if ty.is_int() => self.integer(op, a, b),
            Op::And | Op::Or | Op::Xor | Op::Not => self.integer(op, a, b),
            Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Min | Op::Max | Op::Neg | Op::Abs => self.real(op, a, b),
            Op::Eq | Op::Lt | Op::Le => self.real(op, a, b),
            Op::Sqrt | Op::Floor | Op::Ceil | Op::Round | Op::Trunc => self.real(op, a, b),
            Op::Exp | Op::Log | Op::Sin | Op::Cos | Op::Tan | Op::Atan2 | Op::Pow => self.on_host(op, a, b, to),
            Op::Modulo | Op::LtNear | Op::LeNear => self.on_host(op, a, b, to),
            Op::Single if ty == Type::F64 => self.double(op, a, b),
            Op::Single => self.values[&a],
            Op::Rem | Op::Popcount | Op::LeadingZeros | Op::TrailingZeros => unreachable!("{op:?} is expanded"),
            Op::Unscale => unreachable!("its operand is an i128, which is refused"),
        }
    }

    fn real(&mut self, op: Op, a: NodeId, b: NodeId) -> Lanes {
        if self.graph.ty(a) == Type::F64 { self.double(op, a, b) } else { self.float(op, a, b) }
    }

    pub(super) fn select(&mut self, condition: NodeId, yes: NodeId, no: NodeId) -> Lanes {
        let condition = self.truth(condition);
        let ty = self.graph.ty(yes);
        if ty == Type::Bool {
            let yes = self.out.and(condition, self.truth(yes));
            let no = self.out.and(!condition, self.truth(no));
            return Lanes::Truth(self.out.or(yes, no));
        }
        if ty == Type::F64 || self.is_whole(yes) || self.is_whole(no) {
            return self.select_whole(condition, yes, no);
        }
        let [yes, no] = [yes, no].map(|id| self.words(self.values[&id]));
        let words: Vec<_> = yes.into_iter().zip(no).map(|(yes, no)| self.out.select(condition, yes, no)).collect();
        self.joined(ty, &words)
    }

    fn is_whole(&self, id: NodeId) -> bool {
        matches!(self.values[&id], Lanes::Whole(_))
    }

    fn logic(&mut self, op: Op, a: NodeId, b: NodeId) -> Truth {
        let [a, b] = [a, b].map(|id| self.truth(id));
        match op {
            Op::And => self.out.and(a, b),
            Op::Or => self.out.or(a, b),
            Op::Not => !a,
            Op::Xor => {
                Truth { mask: self.out.binary(Binary::Xor, a.mask, b.mask), is_negated: a.is_negated != b.is_negated }
            }
            other => unreachable!("{other:?} takes no bools"),
        }
    }

    fn cast(&mut self, a: NodeId, to: Type) -> Lanes {
        let from = self.graph.ty(a);
        let zero = self.out.word(0);
        match (from, to) {
            (Type::F32, Type::I32) => self.float_unary(Unary::FloatToSigned, a),
            (Type::F32 | Type::F64, _) | (_, Type::F64) => self.on_host(Op::Cast, a, a, to),
            (_, Type::F32) => self.float_unary(Unary::SignedToFloat, a),
            _ if from.bits() == to.bits() => self.values[&a],
            (Type::I32, _) => {
                let low = self.word(a);
                Lanes::Split([low, self.out.shift(Shift::Signed32, low, 31)])
            }
            _ if to.bits() == 64 => Lanes::Split([self.word(a), zero]),
            _ => Lanes::Word(self.word(a)),
        }
    }

    fn float_unary(&mut self, op: Unary, a: NodeId) -> Lanes {
        let a = self.word(a);
        Lanes::Word(self.out.unary(op, a))
    }

    fn float(&mut self, op: Op, a: NodeId, b: NodeId) -> Lanes {
        let x = self.word(a);
        let y = self.word(b);
        let (binary, y) = match op {
            Op::Add => (Binary::FloatAdd, y),
            Op::Sub => (Binary::FloatSub, y),
            Op::Mul => (Binary::FloatMul, y),
            Op::Div => (Binary::FloatDiv, y),
            Op::Min => (Binary::FloatMin, y),
            Op::Max => (Binary::FloatMax, y),
            Op::Neg => (Binary::Xor, self.out.word(SIGN)),
            Op::Abs => (Binary::And, self.out.word(!SIGN)),
            Op::Eq => return Lanes::Truth(self.out.compare(Binary::FloatEqual, x, y)),
            Op::Lt => return Lanes::Truth(self.out.compare(Binary::FloatLess, x, y)),
            Op::Le => return Lanes::Truth(self.out.compare(Binary::FloatAtMost, x, y)),
            Op::Sqrt => return self.float_unary(Unary::Sqrt, a),
            Op::Floor => return self.float_unary(Unary::Floor, a),
            Op::Ceil => return self.float_unary(Unary::Ceil, a),
            Op::Round => return self.float_unary(Unary::Round, a),
            Op::Trunc => return self.float_unary(Unary::Trunc, a),
            other => unreachable!("{other:?} is no instruction on singles"),
        };
        Lanes::Word(self.out.binary(binary, x, y))
    }

    fn fits(&self, ids: [NodeId; 2], greatest: u64) -> bool {
        ids.iter().map(|&id| self.graph.bounds(id).ends()).all(|(lo, hi)| lo >= 0 && hi <= greatest.into())
    }

    fn compare(&mut self, op: Op, a: NodeId, b: NodeId) -> Truth {
        if op == Op::Le {
            return !self.compare(Op::Lt, b, a);
        }
        // Words are compared from the lowest up, and a higher one decides unless it is tied. The processor compares
        // only signed words, so the top bit of an unsigned one is flipped.
        let ty = self.graph.ty(a);
        let top_is_signed = ty.is_signed() || self.fits([a, b], u64::MAX >> (65 - ty.bits()));
        if self.is_whole(a) || self.is_whole(b) {
            let bias = self.out.long(if top_is_signed || op == Op::Eq { 0 } else { 1 << 63 });
            let [a, b] = [a, b].map(|id| self.whole(id).map(|half| self.out.binary(Binary::Xor, half, bias)));
            let test = if op == Op::Eq { Binary::Equal64 } else { Binary::GreaterSigned64 };
            let halves = [0, 1].map(|half| self.out.binary(test, b[half], a[half]));
            return self.narrowed(halves);
        }
        let a = self.words(self.values[&a]);
        let b = self.words(self.values[&b]);
        let mut so_far = None;
        for (place, (&x, &y)) in a.iter().zip(&b).enumerate() {
            let equal = self.out.compare(Binary::Equal, x, y);
            let tied = so_far.map(|lower| self.out.and(equal, lower));
            let bias = self.out.word(if top_is_signed && place + 1 == a.len() { 0 } else { SIGN });
            let [x, y] = [x, y].map(|word| self.out.binary(Binary::Xor, word, bias));
            let less = self.out.compare(Binary::GreaterSigned, y, x);
            so_far = Some(match tied {
                None if op == Op::Eq => equal,
                None => less,
                Some(tied) if op == Op::Eq => tied,
                Some(tied) => self.out.or(less, tied),
            });
        }
        so_far.expect("a value has a word")
    }

    /// An unsigned quotient. Doubles give it exactly for operands below 2^52.
    fn quotient(&mut self, a: NodeId, b: NodeId) -> Lanes {
        let ty = self.graph.ty(a);
        if !self.fits([a, b], (1 << 52) - 1) {
            return self.on_host(Op::Div, a, b, ty);
        }
        let divisor = self.graph.with_int(Op::Max, b, 1);
        self.compute(&[divisor]).expect("its operand has been lowered");
        let a = self.whole(a);
        let b = self.whole(divisor);
        let base = self.out.long(DOUBLE_BASE);
        // An integer below 2^52 goes to and from a double as the fraction of 2^52 plus itself.
        let halves = [0, 1].map(|half| {
            let [a, b] = [a[half], b[half]].map(|integer| {
                let raised = self.out.binary(Binary::Or, integer, base);
                self.out.binary(Binary::DoubleSub, raised, base)
            });
            let ratio = self.out.binary(Binary::DoubleDiv, a, b);
            let quotient = self.out.unary(Unary::DoubleFloor, ratio);
            let raised = self.out.binary(Binary::DoubleAdd, quotient, base);
            self.out.binary(Binary::Xor, raised, base)
        });
        if ty.bits() == 64 { Lanes::Whole(halves) } else { Lanes::Word(self.out.transposed(halves)[0]) }
    }

    fn shift(&mut self, op: Op, a: NodeId, amount: NodeId) -> Lanes {
        let ty = self.graph.ty(a);
        let zero = self.out.word(0);
        let shift = match (op, ty) {
            (Op::Shl, Type::I32 | Type::U32) => Shift::Left32,
            (Op::Shl, _) => Shift::Left64,
            (_, Type::I32) => Shift::Signed32,
            (_, Type::U32) => Shift::Right32,
            _ => Shift::Right64,
        };
        let Some(amount) = self.graph.value(amount).map(|amount| amount.as_int() as u32) else {
            let amount = self.word(amount);
            let last = self.out.word(ty.bits() - 1);
            let amount = self.out.binary(Binary::And, amount, last);
            if let Lanes::Word(word) = self.values[&a] {
                return Lanes::Word(self.out.binary(Binary::Shift(shift), word, amount));
            }
            let halves = self.whole(a);
            let amounts = self.out.transposed([amount, zero]);
            return Lanes::Whole([0, 1].map(|half| self.out.binary(Binary::Shift(shift), halves[half], amounts[half])));
        };
        match self.values[&a] {
            Lanes::Word(word) => Lanes::Word(self.out.shift(shift, word, amount)),
            Lanes::Split([low, _]) if amount >= 32 && op == Op::Shl => {
                Lanes::Split([zero, self.out.shift(Shift::Left32, low, amount - 32)])
            }
            Lanes::Split([_, high]) if amount >= 32 => {
                Lanes::Split([self.out.shift(Shift::Right32, high, amount - 32), zero])
            }
            _ => Lanes::Whole(self.whole(a).map(|half| self.out.shift(shift, half, amount))),
        }
    }

    fn integer(&mut self, op: Op, a: NodeId, b: NodeId) -> Lanes {
        let ty = self.graph.ty(a);
        let factor = self.graph.value(b).map(|factor| factor.as_int());
        let b = match op {
            Op::Not => self.graph.int(ty, -1),
            Op::Mul if let Some(factor) = factor.filter(|factor| *factor > 0 && factor.count_ones() == 1) => {
                let amount = self.graph.word(factor.ilog2());
                return self.shift(Op::Shl, a, amount);
            }
            _ => b,
        };
        self.compute(&[b]).expect("it is a constant, or has been lowered");
        let (narrow, wide) = match op {
            Op::Add => (Binary::Add, Binary::Add64),
            Op::Sub => (Binary::Sub, Binary::Sub64),
            Op::Mul => (Binary::Mul, if self.fits([a, b], u32::MAX.into()) { Binary::MulEven } else { Binary::Mul64 }),
            Op::Min if ty.is_signed() => (Binary::MinSigned, Binary::MinSigned),
            Op::Max if ty.is_signed() => (Binary::MaxSigned, Binary::MaxSigned),
            Op::Min => (Binary::MinUnsigned, Binary::MinUnsigned),
            Op::Max => (Binary::MaxUnsigned, Binary::MaxUnsigned),
            Op::And => (Binary::And, Binary::And),
            Op::Or => (Binary::Or, Binary::Or),
            Op::Xor | Op::Not => (Binary::Xor, Binary::Xor),
            other => unreachable!("{other:?} is no instruction on integers"),
        };
        match (self.values[&a], self.values[&b]) {
            (Lanes::Word(a), Lanes::Word(b)) => Lanes::Word(self.out.binary(narrow, a, b)),
            (Lanes::Split(a), Lanes::Split(b)) if narrow == wide => {
                Lanes::Split([0, 1].map(|word| self.out.binary(wide, a[word], b[word])))
            }
            _ => {
                let a = self.whole(a);
                let b = self.whole(b);
                Lanes::Whole([0, 1].map(|half| self.out.binary(wide, a[half], b[half])))
            }
        }
    }

    pub(super) fn on_host(&mut self, op: Op, a: NodeId, b: NodeId, to: Type) -> Lanes {
        let cells = [(); OPERAND_CELLS].map(|()| self.out.new_cell());
        self.write(&cells[..2], self.values[&a]);
        self.write(&cells[2..], self.values[&b]);

        let lanes = self.out.width.lanes();
        self.out.call(HostOp::Apply { op, ty: self.graph.ty(a), to, first_cell: cells[0], lanes });
        self.read(to, &cells[..to.words()])
    }
}
