//! Each op in scalar instructions. What is rare, or has none, goes to the op table.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I32, I64, I128};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData};
use trommel_ir::{NEAR, NodeId, Op, Type, Value};

use super::Writer;
use crate::scalar::{calls, exact_unit};

impl Writer<'_, '_> {
    pub(super) fn apply(&mut self, id: NodeId, op: Op, [a, b, c]: [NodeId; 3]) -> ir::Value {
        let to = self.type_of(id);
        let inline = match op {
            Op::Select => {
                let condition = self.get(a);
                let [yes, no] = [b, c].map(|side| self.get_as(side, to));
                Some(self.select(condition, yes, no))
            }
            Op::Cast => self.cast(a, id),
            Op::Bitcast => {
                let a = self.get(a);
                Some(self.out.ins().bitcast(to, MemFlagsData::new(), a))
            }
            Op::Unscale => self.unscale(a, b),
            _ if self.graph.ty(a).is_float() => self.float(op, a, b),
            _ => self.integer(id, op, a, b),
        };
        inline.unwrap_or_else(|| self.by_op_table(id, op, a, b))
    }

    /// Of 128 bits it chooses each half. Cranelift would make a minimum of the whole, which it then cannot compile.
    fn select(&mut self, condition: ir::Value, yes: ir::Value, no: ir::Value) -> ir::Value {
        if self.out.func.dfg.value_type(yes) != I128 {
            return self.out.ins().select(condition, yes, no);
        }
        let [yes, no] = [yes, no].map(|side| self.out.ins().isplit(side));
        let [low, high] = [(yes.0, no.0), (yes.1, no.1)].map(|(yes, no)| self.out.ins().select(condition, yes, no));
        self.out.ins().iconcat(low, high)
    }

    fn by_op_table(&mut self, id: NodeId, op: Op, a: NodeId, b: NodeId) -> ir::Value {
        self.put_value(a, self.layout.operands_start);
        self.put_value(b, self.layout.operands_start + size_of::<Value>());
        let places = [op as i128, self.graph.ty(a) as i128, self.graph.ty(id) as i128];
        let [op, ty, to] = places.map(|place| self.int(I32, place));
        let operands = self.operands_address();
        self.call(calls::apply as *const () as usize, &[op, ty, to, operands], None);
        self.load_value(id, self.frame, self.layout.operands_start)
    }

    fn cast(&mut self, a: NodeId, result: NodeId) -> Option<ir::Value> {
        let from = self.graph.ty(a);
        let to = self.type_of(result);
        let value = self.get(a);
        Some(match (from.is_float(), to) {
            (true, F32) => self.out.ins().fdemote(F32, value),
            (true, F64) => self.out.ins().fpromote(F64, value),
            (true, I128) => return None,
            (true, _) if self.graph.ty(result).is_signed() => self.out.ins().fcvt_to_sint_sat(to, value),
            (true, _) => self.out.ins().fcvt_to_uint_sat(to, value),
            (false, F32 | F64) if self.type_of(a) == I128 => return None,
            (false, F32 | F64) if Type::I64.holds(self.graph.bounds(a).ends()) => {
                let value = self.get_as(a, I64);
                self.out.ins().fcvt_from_sint(to, value)
            }
            (false, F32 | F64) => self.out.ins().fcvt_from_uint(to, value),
            (false, _) => self.get_as(a, to),
        })
    }

    fn unscale(&mut self, digits: NodeId, scale: NodeId) -> Option<ir::Value> {
        let unit = exact_unit(self.graph, digits, scale)?;
        let digits = self.get(digits);
        let whole = self.out.ins().fcvt_from_sint(F64, digits);
        let unit = self.out.ins().f64const(unit);
        Some(self.out.ins().fdiv(whole, unit))
    }

    fn float(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<ir::Value> {
        let is_double = self.graph.ty(a) == Type::F64;
        let is_square = self.graph.value(b) == Some(Value::float(2.0));
        let [x, y] = [a, b].map(|id| self.get(id));
        Some(match op {
            Op::Add => self.out.ins().fadd(x, y),
            Op::Sub => self.out.ins().fsub(x, y),
            Op::Mul => self.out.ins().fmul(x, y),
            Op::Div => self.out.ins().fdiv(x, y),
            Op::Neg => self.out.ins().fneg(x),
            Op::Abs => self.out.ins().fabs(x),
            Op::Sqrt => self.out.ins().sqrt(x),
            Op::Floor => self.out.ins().floor(x),
            Op::Ceil => self.out.ins().ceil(x),
            Op::Round => self.out.ins().nearest(x),
            Op::Trunc => self.out.ins().trunc(x),
            Op::Eq => self.out.ins().fcmp(FloatCC::Equal, x, y),
            Op::Lt => self.out.ins().fcmp(FloatCC::LessThan, x, y),
            Op::Le => self.out.ins().fcmp(FloatCC::LessThanOrEqual, x, y),
            Op::Min | Op::Max => {
                let (lower, upper) = if op == Op::Min { (y, x) } else { (x, y) };
                let wins = self.out.ins().fcmp(FloatCC::LessThan, lower, upper);
                let is_nan = self.out.ins().fcmp(FloatCC::Unordered, y, y);
                let replaces = self.out.ins().bor(wins, is_nan);
                self.out.ins().select(replaces, y, x)
            }
            _ if !is_double => return None,
            Op::Single => {
                let single = self.out.ins().fdemote(F32, x);
                self.out.ins().fpromote(F64, single)
            }
            Op::LtNear => self.is_well_below(x, y),
            Op::LeNear => {
                let is_above = self.is_well_below(y, x);
                let are_numbers = self.out.ins().fcmp(FloatCC::Ordered, x, y);
                self.out.ins().bxor(are_numbers, is_above)
            }
            Op::Pow if is_square => self.out.ins().fmul(x, x),
            _ => self.call(calls::on_doubles(op)?, &[x, y], Some(F64))?,
        })
    }

    /// [`Op::LtNear`]. A gap that is above the tolerance of both sides is above the greater.
    fn is_well_below(&mut self, low: ir::Value, high: ir::Value) -> ir::Value {
        let gap = self.out.ins().fsub(high, low);
        let near = self.out.ins().f64const(NEAR);
        let [first, second] = [low, high].map(|side| {
            let size = self.out.ins().fabs(side);
            let tolerance = self.out.ins().fmul(size, near);
            self.out.ins().fcmp(FloatCC::GreaterThan, gap, tolerance)
        });
        let is_wide = self.out.ins().band(first, second);
        let infinity = self.out.ins().f64const(f64::INFINITY);
        let is_endless = self.out.ins().fcmp(FloatCC::Equal, gap, infinity);
        self.out.ins().bor(is_wide, is_endless)
    }

    /// An op on integers or bools, in a register that holds its operands and its result.
    fn integer(&mut self, id: NodeId, op: Op, a: NodeId, b: NodeId) -> Option<ir::Value> {
        let ty = self.graph.ty(a);
        let is_shift = matches!(op, Op::Shl | Op::Shr);
        let own = [a, b, id].into_iter().filter(|&it| self.graph.ty(it) == ty);
        let wide = own.map(|it| self.type_of(it)).max_by_key(|it| it.bits())?;
        // A decimal in 64 bits does not shift or count as it would in 128.
        let is_narrowed = wide.bits() < ty.bits();
        let x = self.get_as(a, wide);
        let y = if is_shift { self.get(b) } else { self.get_as(b, wide) };
        let [less, at_most] = match ty.is_signed() {
            true => [IntCC::SignedLessThan, IntCC::SignedLessThanOrEqual],
            false => [IntCC::UnsignedLessThan, IntCC::UnsignedLessThanOrEqual],
        };
        let value = match op {
            Op::Add => self.out.ins().iadd(x, y),
            Op::Sub => self.out.ins().isub(x, y),
            Op::Mul => self.out.ins().imul(x, y),
            Op::And => self.out.ins().band(x, y),
            Op::Or => self.out.ins().bor(x, y),
            Op::Xor => self.out.ins().bxor(x, y),
            Op::Not => {
                let ones = self.int(wide, ty.wrap(-1));
                self.out.ins().bxor(x, ones)
            }
            Op::Eq => self.out.ins().icmp(IntCC::Equal, x, y),
            Op::Lt => self.out.ins().icmp(less, x, y),
            Op::Le => self.out.ins().icmp(at_most, x, y),
            Op::Min | Op::Max => {
                let is_less = self.out.ins().icmp(less, x, y);
                let (yes, no) = if op == Op::Min { (x, y) } else { (y, x) };
                self.select(is_less, yes, no)
            }
            _ if wide == I128 => return None,
            Op::Abs if ty.is_signed() => self.out.ins().iabs(x),
            Op::Div | Op::Rem => self.divide(op, ty.is_signed(), b, [x, y]),
            Op::Shl | Op::Shr if is_narrowed && self.graph.bounds(b).ends().1 >= wide.bits().into() => return None,
            Op::Shl => self.out.ins().ishl(x, y),
            Op::Shr if ty.is_signed() => self.out.ins().sshr(x, y),
            Op::Shr => self.out.ins().ushr(x, y),
            _ if is_narrowed => return None,
            Op::Popcount => self.out.ins().popcnt(x),
            Op::LeadingZeros => self.out.ins().clz(x),
            Op::TrailingZeros => self.out.ins().ctz(x),
            _ => return None,
        };
        Some(self.resized(value, ty.is_signed(), self.type_of(id)))
    }

    /// The instruction traps on a divisor of 0, and can on one of -1. Both are replaced by 1.
    fn divide(&mut self, op: Op, is_signed: bool, divisor: NodeId, [x, mut y]: [ir::Value; 2]) -> ir::Value {
        let ty = self.out.func.dfg.value_type(x);
        let mut is_minus_one = None;
        for trap in [0, -1].into_iter().filter(|&it| self.graph.bounds(divisor).contains(Value::int(it))) {
            let [value, one] = [trap, 1].map(|it| self.int(ty, it));
            let traps = self.out.ins().icmp(IntCC::Equal, y, value);
            y = self.out.ins().select(traps, one, y);
            is_minus_one = (trap == -1).then_some(traps);
        }
        match (op, is_signed, is_minus_one) {
            (Op::Div, true, Some(is_minus_one)) => {
                let quotient = self.out.ins().sdiv(x, y);
                let negated = self.out.ins().ineg(quotient);
                self.out.ins().select(is_minus_one, negated, quotient)
            }
            (Op::Div, true, None) => self.out.ins().sdiv(x, y),
            (Op::Div, false, _) => self.out.ins().udiv(x, y),
            (_, true, _) => self.out.ins().srem(x, y),
            (_, false, _) => self.out.ins().urem(x, y),
        }
    }
}
