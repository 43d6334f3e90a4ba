//! Each op in scalar instructions, which leave its value on the stack. What is rare, or has none, goes to the op table.

use trommel_ir::{NEAR, NodeId, Op, Type, Value};
use wasm_encoder::Instruction::{self, *};
use wasm_encoder::ValType::{self, F32, F64, I32, I64, V128};

use super::{FRAME, Writer, bytes};
use crate::scalar::{calls, exact_unit};
use crate::wasm::{Signature, word};

/// The instruction for a type of 32 bits, or that for one of 64.
fn sized(ty: ValType, short: Instruction<'static>, long: Instruction<'static>) -> Instruction<'static> {
    if bytes(ty) == 4 { short } else { long }
}

impl Writer<'_> {
    pub(super) fn apply(&mut self, id: NodeId, op: Op, [a, b, c]: [NodeId; 3]) {
        let to = self.type_of(id);
        let inline = match op {
            Op::Select => {
                self.get(b, to);
                self.get(c, to);
                self.get(a, I32);
                self.out.emit(&[Select]);
                Some(())
            }
            Op::Cast => self.cast(a, id),
            Op::Bitcast => self.bitcast(a, to),
            Op::Unscale => exact_unit(self.graph, a, b).map(|unit| {
                self.on(&[a], I64, &[F64ConvertI64S, F64Const(unit.into()), F64Div]);
            }),
            _ if self.graph.ty(a).is_float() => self.float(op, a, b),
            _ => self.integer(id, op, a, b),
        };
        inline.unwrap_or_else(|| self.by_op_table(id, op, a, b));
    }

    /// Runs some instructions on operands of one type.
    fn on(&mut self, operands: &[NodeId], ty: ValType, instructions: &[Instruction<'_>]) {
        for &operand in operands {
            self.get(operand, ty);
        }
        self.out.emit(instructions);
    }

    fn by_op_table(&mut self, id: NodeId, op: Op, a: NodeId, b: NodeId) {
        self.put_value(a, self.layout.operands_start);
        self.put_value(b, self.layout.operands_start + size_of::<Value>());
        self.out.emit(&[op as usize, self.graph.ty(a) as usize, self.graph.ty(id) as usize].map(word));
        self.out.emit(&[LocalGet(FRAME), word(self.layout.operands_start), I32Add]);
        self.out.call(calls::apply as *const () as usize, Signature::FourWords);
        self.load_value(id, FRAME, self.layout.operands_start);
    }

    fn cast(&mut self, a: NodeId, result: NodeId) -> Option<()> {
        let (from, to) = (self.type_of(a), self.type_of(result));
        let is_signed = self.graph.ty(result).is_signed();
        match (from, to) {
            (F32 | F64, V128) | (V128, F32 | F64) => return None,
            (F32, F64) => self.on(&[a], from, &[F64PromoteF32]),
            (F64, F32) => self.on(&[a], from, &[F32DemoteF64]),
            (F32, I32 | I64) if is_signed => self.on(&[a], from, &[sized(to, I32TruncSatF32S, I64TruncSatF32S)]),
            (F32, I32 | I64) => self.on(&[a], from, &[sized(to, I32TruncSatF32U, I64TruncSatF32U)]),
            (F64, I32 | I64) if is_signed => self.on(&[a], from, &[sized(to, I32TruncSatF64S, I64TruncSatF64S)]),
            (F64, I32 | I64) => self.on(&[a], from, &[sized(to, I32TruncSatF64U, I64TruncSatF64U)]),
            (I32 | I64, F32 | F64) if Type::I64.holds(self.graph.bounds(a).ends()) => {
                self.on(&[a], I64, &[sized(to, F32ConvertI64S, F64ConvertI64S)]);
            }
            (I32 | I64, F32 | F64) => self.on(&[a], I64, &[sized(to, F32ConvertI64U, F64ConvertI64U)]),
            _ => self.get(a, to),
        }
        Some(())
    }

    fn bitcast(&mut self, a: NodeId, to: ValType) -> Option<()> {
        let from = self.type_of(a);
        let reinterpret = match (from, to) {
            (I32, F32) => F32ReinterpretI32,
            (F32, I32) => I32ReinterpretF32,
            (I64, F64) => F64ReinterpretI64,
            (F64, I64) => I64ReinterpretF64,
            _ => return None,
        };
        self.on(&[a], from, &[reinterpret]);
        Some(())
    }

    fn float(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<()> {
        let ty = self.type_of(a);
        let (single, double) = match op {
            Op::Add => (F32Add, F64Add),
            Op::Sub => (F32Sub, F64Sub),
            Op::Mul => (F32Mul, F64Mul),
            Op::Div => (F32Div, F64Div),
            Op::Neg => (F32Neg, F64Neg),
            Op::Abs => (F32Abs, F64Abs),
            Op::Sqrt => (F32Sqrt, F64Sqrt),
            Op::Floor => (F32Floor, F64Floor),
            Op::Ceil => (F32Ceil, F64Ceil),
            Op::Round => (F32Nearest, F64Nearest),
            Op::Trunc => (F32Trunc, F64Trunc),
            Op::Eq => (F32Eq, F64Eq),
            Op::Lt => (F32Lt, F64Lt),
            Op::Le => (F32Le, F64Le),
            Op::Min | Op::Max => {
                // The second wins if it is beyond the first, or no number.
                let [lower, upper] = if op == Op::Min { [b, a] } else { [a, b] };
                self.on(&[b, a, lower, upper], ty, &[sized(ty, F32Lt, F64Lt)]);
                self.on(&[b, b], ty, &[sized(ty, F32Ne, F64Ne), I32Or, Select]);
                return Some(());
            }
            _ if ty == F64 => return self.double(op, a, b),
            _ => return None,
        };
        self.on(&[a, b][..op.arity()], ty, &[sized(ty, single, double)]);
        Some(())
    }

    fn double(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<()> {
        match op {
            Op::Single => self.on(&[a], F64, &[F32DemoteF64, F64PromoteF32]),
            Op::LtNear => self.is_well_below(a, b),
            Op::LeNear => {
                self.on(&[a, a], F64, &[F64Eq]);
                self.on(&[b, b], F64, &[F64Eq, I32And]);
                self.is_well_below(b, a);
                self.out.emit(&[I32Xor]);
            }
            Op::Pow if self.graph.value(b) == Some(Value::float(2.0)) => self.on(&[a, a], F64, &[F64Mul]),
            _ => {
                let function = calls::on_doubles(op)?;
                self.on(&[a, b], F64, &[]);
                self.out.call(function, Signature::OnDoubles);
            }
        }
        Some(())
    }

    /// [`Op::LtNear`]. A gap that is above the tolerance of both sides is above the greater.
    fn is_well_below(&mut self, low: NodeId, high: NodeId) {
        for side in [low, high] {
            self.on(&[high, low], F64, &[F64Sub]);
            self.on(&[side], F64, &[F64Abs, F64Const(NEAR.into()), F64Mul, F64Gt]);
        }
        self.out.emit(&[I32And]);
        self.on(&[high, low], F64, &[F64Sub, F64Const(f64::INFINITY.into()), F64Eq, I32Or]);
    }

    /// An op on integers or bools, in a type that holds its operands and its result.
    fn integer(&mut self, id: NodeId, op: Op, a: NodeId, b: NodeId) -> Option<()> {
        let ty = self.graph.ty(a);
        let own = [a, b, id].into_iter().filter(|&it| self.graph.ty(it) == ty);
        let wide = own.map(|it| self.type_of(it)).max_by_key(|&it| bytes(it)).filter(|&it| it != V128)?;
        // A decimal in 64 bits does not shift or count as it would in 128.
        let is_narrowed = ty == Type::I128;
        let of = |short, long| sized(wide, short, long);
        let less = if ty.is_signed() { of(I32LtS, I64LtS) } else { of(I32LtU, I64LtU) };
        match op {
            Op::Add => self.on(&[a, b], wide, &[of(I32Add, I64Add)]),
            Op::Sub => self.on(&[a, b], wide, &[of(I32Sub, I64Sub)]),
            Op::Mul => self.on(&[a, b], wide, &[of(I32Mul, I64Mul)]),
            Op::And => self.on(&[a, b], wide, &[of(I32And, I64And)]),
            Op::Or => self.on(&[a, b], wide, &[of(I32Or, I64Or)]),
            Op::Xor => self.on(&[a, b], wide, &[of(I32Xor, I64Xor)]),
            Op::Not => {
                self.int(wide, ty.wrap(-1));
                self.on(&[a], wide, &[of(I32Xor, I64Xor)]);
            }
            Op::Eq => self.on(&[a, b], wide, &[of(I32Eq, I64Eq)]),
            Op::Lt => self.on(&[a, b], wide, &[less]),
            Op::Le => self.on(&[b, a], wide, &[less, I32Eqz]),
            Op::Min => self.on(&[a, b, a, b], wide, &[less, Select]),
            Op::Max => self.on(&[b, a, a, b], wide, &[less, Select]),
            Op::Abs if ty.is_signed() => {
                let zero = of(I32Const(0), I64Const(0));
                self.int(wide, 0);
                self.on(&[a], wide, &[of(I32Sub, I64Sub)]);
                self.on(&[a, a], wide, &[zero, less, Select]);
            }
            Op::Div | Op::Rem => self.divide(op, wide, a, b),
            Op::Shl | Op::Shr if is_narrowed && self.graph.bounds(b).ends().1 >= 64 => return None,
            Op::Shl => self.on(&[a, b], wide, &[of(I32Shl, I64Shl)]),
            Op::Shr if ty.is_signed() => self.on(&[a, b], wide, &[of(I32ShrS, I64ShrS)]),
            Op::Shr => self.on(&[a, b], wide, &[of(I32ShrU, I64ShrU)]),
            _ if is_narrowed => return None,
            Op::Popcount => self.on(&[a], wide, &[of(I32Popcnt, I64Popcnt)]),
            Op::LeadingZeros => self.on(&[a], wide, &[of(I32Clz, I64Clz)]),
            Op::TrailingZeros => self.on(&[a], wide, &[of(I32Ctz, I64Ctz)]),
            _ => return None,
        }
        if !matches!(op, Op::Eq | Op::Lt | Op::Le) {
            self.resize(wide, ty.is_signed(), self.type_of(id));
        }
        Some(())
    }

    /// The instruction traps on a divisor of 0, and can on one of -1. Both are replaced by 1.
    fn divide(&mut self, op: Op, ty: ValType, dividend: NodeId, divisor: NodeId) {
        let of = |short, long| sized(ty, short, long);
        let may_be = |value| self.graph.bounds(divisor).contains(Value::int(value));
        let (may_be_zero, may_be_minus_one) = (may_be(0), may_be(-1));
        let is_not = |value: i32| [of(I32Const(value), I64Const(value.into())), of(I32Ne, I64Ne), Select];
        self.on(&[dividend, divisor], ty, &[]);
        for trap in [may_be_zero.then_some(0), may_be_minus_one.then_some(-1)].into_iter().flatten() {
            self.int(ty, 1);
            self.on(&[divisor], ty, &is_not(trap));
        }
        self.out.emit(&[match (op, self.graph.ty(dividend).is_signed()) {
            (Op::Div, true) => of(I32DivS, I64DivS),
            (Op::Div, false) => of(I32DivU, I64DivU),
            (_, true) => of(I32RemS, I64RemS),
            (_, false) => of(I32RemU, I64RemU),
        }]);
        if op == Op::Div && may_be_minus_one {
            self.int(ty, 0);
            self.on(&[dividend], ty, &[of(I32Sub, I64Sub)]);
            self.on(&[divisor], ty, &is_not(-1));
        }
    }
}
