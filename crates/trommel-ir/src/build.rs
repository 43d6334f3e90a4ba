//! Shorthands for building graphs.

use crate::{Bounds, Graph, NodeId, Op, Signature, Type, Value};

impl Graph {
    /// An integer constant, wrapped to its type.
    pub fn int(&mut self, ty: Type, value: i128) -> NodeId {
        self.constant(ty, Value::int(ty.wrap(value)))
    }

    /// A `U32` constant.
    pub fn word(&mut self, value: u32) -> NodeId {
        self.int(Type::U32, value.into())
    }

    /// An input that can be any `U32`.
    pub fn word_input(&mut self, number: u32) -> NodeId {
        self.input(number, Type::U32, Bounds::of_type(Type::U32))
    }

    /// A float constant, rounded to its type.
    pub fn float(&mut self, ty: Type, value: f64) -> NodeId {
        self.constant(ty, Value::float(ty.round(value)))
    }

    /// A `Bool` constant.
    pub fn bool(&mut self, value: bool) -> NodeId {
        self.constant(Type::Bool, Value::bool(value))
    }

    /// An op with one operand, other than a conversion.
    pub fn unary(&mut self, op: Op, a: NodeId) -> NodeId {
        let to = if op.signature() == Signature::Count { Type::U32 } else { self.ty(a) };
        self.apply(op, to, &[a])
    }

    /// An op with two operands.
    pub fn binary(&mut self, op: Op, a: NodeId, b: NodeId) -> NodeId {
        let to = match op.signature() {
            Signature::Compare => Type::Bool,
            Signature::Decimal => Type::F64,
            Signature::Binary | Signature::Shift => self.ty(a),
            Signature::Unary | Signature::Count | Signature::Convert | Signature::Choose => {
                panic!("{op:?} does not take two operands")
            }
        };
        self.apply(op, to, &[a, b])
    }

    /// An op whose second operand is an integer constant of the type that the op wants there.
    pub fn with_int(&mut self, op: Op, a: NodeId, b: i128) -> NodeId {
        let amount = matches!(op.signature(), Signature::Shift | Signature::Decimal);
        let b = self.int(if amount { Type::U32 } else { self.ty(a) }, b);
        self.binary(op, a, b)
    }

    /// An op whose second operand is a float constant.
    pub fn with_float(&mut self, op: Op, a: NodeId, b: f64) -> NodeId {
        let b = self.float(self.ty(a), b);
        self.binary(op, a, b)
    }

    /// [`Op::Cast`], or the node itself if it has that type.
    pub fn cast(&mut self, a: NodeId, to: Type) -> NodeId {
        if self.ty(a) == to { a } else { self.apply(Op::Cast, to, &[a]) }
    }

    /// [`Op::Select`].
    pub fn select(&mut self, condition: NodeId, yes: NodeId, no: NodeId) -> NodeId {
        self.apply(Op::Select, self.ty(yes), &[condition, yes, no])
    }

    /// [`Op::And`].
    pub fn and(&mut self, a: NodeId, b: NodeId) -> NodeId {
        self.binary(Op::And, a, b)
    }

    /// [`Op::Or`].
    pub fn or(&mut self, a: NodeId, b: NodeId) -> NodeId {
        self.binary(Op::Or, a, b)
    }

    /// [`Op::Not`].
    pub fn not(&mut self, a: NodeId) -> NodeId {
        self.unary(Op::Not, a)
    }

    /// `a` and not `b`.
    pub fn and_not(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let not_b = self.not(b);
        self.and(a, not_b)
    }

    /// Whether all of these hold.
    pub fn all(&mut self, conditions: &[NodeId]) -> NodeId {
        conditions.iter().fold(self.bool(true), |all, &condition| self.and(all, condition))
    }

    /// Whether any of these holds.
    pub fn any(&mut self, conditions: &[NodeId]) -> NodeId {
        conditions.iter().fold(self.bool(false), |any, &condition| self.or(any, condition))
    }

    /// [`Op::Min`] or [`Op::Max`] of floats, in a form whose NaNs spread on every back end. It tells a NaN by
    /// comparing two nodes that both hold the second operand.
    pub fn float_extreme(&mut self, op: Op, a: NodeId, [b, twin]: [NodeId; 2]) -> NodeId {
        let wins = if op == Op::Min { self.binary(Op::Lt, b, a) } else { self.binary(Op::Lt, a, b) };
        let is_number = self.binary(Op::Eq, b, twin);
        let stays = self.and_not(is_number, wins);
        self.select(stays, a, b)
    }

    /// `a * scale + offset`, for integers.
    pub fn scale_and_add(&mut self, a: NodeId, scale: i128, offset: NodeId) -> NodeId {
        let scaled = self.with_int(Op::Mul, a, scale);
        self.binary(Op::Add, scaled, offset)
    }

    /// The bits of a float, as an unsigned integer.
    pub fn bits_of(&mut self, a: NodeId) -> NodeId {
        self.apply(Op::Bitcast, if self.ty(a) == Type::F64 { Type::U64 } else { Type::U32 }, &[a])
    }

    /// The inverse of [`Graph::bits_of`].
    pub fn float_of(&mut self, bits: NodeId) -> NodeId {
        self.apply(Op::Bitcast, if self.ty(bits) == Type::U64 { Type::F64 } else { Type::F32 }, &[bits])
    }

    /// A value of up to 64 bits as the `U32` words that hold it in memory, low word first.
    pub fn to_words(&mut self, a: NodeId) -> Vec<NodeId> {
        match self.ty(a) {
            Type::F32 | Type::F64 => {
                let bits = self.bits_of(a);
                self.to_words(bits)
            }
            Type::I64 | Type::U64 => {
                let high = self.with_int(Op::Shr, a, 32);
                vec![self.cast(a, Type::U32), self.cast(high, Type::U32)]
            }
            Type::Bool | Type::I32 | Type::U32 | Type::I128 => vec![self.cast(a, Type::U32)],
        }
    }

    /// The inverse of [`Graph::to_words`].
    pub fn join_words(&mut self, ty: Type, words: &[NodeId]) -> NodeId {
        match ty {
            Type::Bool => {
                let zero = self.with_int(Op::Eq, words[0], 0);
                self.not(zero)
            }
            Type::F32 => self.apply(Op::Bitcast, ty, words),
            Type::F64 => {
                let bits = self.join_words(Type::U64, words);
                self.float_of(bits)
            }
            Type::I64 | Type::U64 => {
                let low = self.cast(words[0], ty);
                let high = self.cast(words[1], ty);
                let high = self.with_int(Op::Shl, high, 32);
                self.or(high, low)
            }
            Type::I32 | Type::U32 | Type::I128 => self.cast(words[0], ty),
        }
    }
}
