//! Types, constants and ops in WGSL. The op table spells the 32-bit cases; the others are here.

use trommel_ir::{Graph, NodeId, Op, Type, Value};

use crate::Error;

/// How the nodes of a graph are spelt for one device.
#[derive(Clone, Copy)]
pub(super) struct Dialect<'a> {
    pub graph: &'a Graph,
    /// Whether 64-bit integers are native. If not, each is a `vec2<u32>` with the low word first.
    pub int64: bool,
    /// Whether doubles are. If not, each is such a pair, which holds its bits.
    pub float64: bool,
}

fn is_wide(ty: Type) -> bool {
    matches!(ty, Type::I64 | Type::U64)
}

/// An op as it is spelt in the names of the functions of `pairs.wgsl` and `doubles.wgsl`.
fn function_name(op: Op) -> String {
    format!("{op:?}").to_lowercase()
}

impl Dialect<'_> {
    pub fn type_name(self, ty: Type) -> Result<String, Error> {
        match ty {
            Type::I128 => Err(Error::HostOnlyType(ty)),
            Type::F64 if !self.float64 => Ok("vec2<u32>".to_owned()),
            Type::I64 | Type::U64 if !self.int64 => Ok("vec2<u32>".to_owned()),
            Type::Bool | Type::I32 | Type::U32 | Type::I64 | Type::U64 | Type::F32 | Type::F64 => Ok(ty.to_string()),
        }
    }

    /// A constant itself, or the name of any other node.
    pub fn name(self, id: NodeId) -> String {
        self.graph.value(id).map_or_else(|| format!("v{}", id.index()), |value| self.literal(self.graph.ty(id), value))
    }

    fn literal(self, ty: Type, value: Value) -> String {
        let int = value.as_int();
        let words: Vec<_> = value.to_words(ty).collect();
        match ty {
            Type::Bool => value.as_bool().to_string(),
            Type::U32 => format!("{int}u"),
            Type::F32 if value.as_float().is_finite() => format!("f32({:?})", value.as_float()),
            // WGSL refuses an infinity or a NaN in a constant expression.
            Type::F32 => format!("from_bits({}u)", words[0]),
            Type::F64 if self.float64 && value.as_float().is_normal() => format!("f64({:?})", value.as_float()),
            Type::F64 => self.joined(ty, |word| format!("{}u", words[word])),
            Type::U64 if self.int64 => format!("{int}lu"),
            Type::I64 | Type::U64 if !self.int64 || int == i64::MIN.into() => {
                self.joined(ty, |word| format!("{}u", words[word]))
            }
            Type::I32 | Type::I64 | Type::U64 | Type::I128 => format!("{ty}({int})"),
        }
    }

    /// A value from the words that hold it in memory.
    pub fn joined(self, ty: Type, word: impl Fn(usize) -> String) -> String {
        match ty {
            Type::Bool => format!("{} != 0u", word(0)),
            Type::U32 => word(0),
            Type::I64 | Type::U64 if self.int64 => format!("{ty}(u64({}) | (u64({}) << 32u))", word(0), word(1)),
            Type::F64 if self.float64 => format!("from_long(u64({}) | (u64({}) << 32u))", word(0), word(1)),
            Type::I64 | Type::U64 | Type::F64 => format!("vec2({}, {})", word(0), word(1)),
            Type::I32 | Type::F32 | Type::I128 => format!("bitcast<{ty}>({})", word(0)),
        }
    }

    fn can_be(self, id: NodeId, value: i128) -> bool {
        self.graph.bounds(id).contains(Value::int(value))
    }

    /// A 64-bit integer as a pair.
    fn pair(self, a: &str) -> String {
        if self.int64 { format!("vec2(u32(u64({a})), u32(u64({a}) >> 32u))") } else { a.to_owned() }
    }

    pub fn apply(self, op: Op, operands: [NodeId; 3], to: Type) -> Result<String, Error> {
        let ty = self.graph.ty(operands[0]);
        if (op, ty) == (Op::Pow, Type::F32) {
            // The op table leaves it out, since a GPU has no powers of negative numbers.
            return Ok(self.native(op, "pow({a}, {b})", operands, to));
        }
        let is_elementary = matches!(op, Op::Exp | Op::Log | Op::Sin | Op::Cos | Op::Tan | Op::Atan2);
        let plain = op.wgsl().filter(|_| !is_elementary || ty == Type::F32).ok_or(Error::HostOnlyOp(op, ty))?;
        let has_doubles = ty == Type::F64 || to == Type::F64;
        if self.float64 || !has_doubles || op == Op::Select {
            return Ok(self.native(op, plain, operands, to));
        }
        let names: Vec<_> = operands[..op.arity()].iter().map(|&id| self.name(id)).collect();
        if matches!(op, Op::Cast | Op::Bitcast) {
            return Ok(self.emulated_conversion(op, &names[0], ty, to));
        }
        Ok(format!("double_{}({})", function_name(op), names.join(", ")))
    }

    /// A conversion from or to an emulated double.
    fn emulated_conversion(self, op: Op, a: &str, from: Type, to: Type) -> String {
        let pairs = Dialect { int64: false, ..self };
        let halves = |pair: &str| self.joined(to, |word| format!("{pair}[{word}]"));
        match (op, from, to) {
            (Op::Bitcast, Type::U64, _) => self.pair(a),
            (Op::Bitcast, ..) => halves(a),
            (_, Type::F32, _) => format!("double_from_float({a})"),
            (_, _, Type::F32) => format!("double_to_float({a})"),
            (_, Type::F64, _) => halves(&format!("double_to_integer({a})")),
            (_, Type::U64, _) => format!("double_from_unsigned({})", self.pair(a)),
            (_, Type::I64, _) => format!("double_from_signed({})", self.pair(a)),
            (_, Type::Bool | Type::I32 | Type::U32 | Type::I128, _) => {
                format!("double_from_signed({})", pairs.wide_cast(a, from, Type::I64))
            }
        }
    }

    /// An op without emulated doubles. `plain` is how the op table spells it.
    fn native(self, op: Op, plain: &str, operands: [NodeId; 3], to: Type) -> String {
        let ty = self.graph.ty(operands[0]);
        let [a, mut b, c] = operands.map(|id| self.name(id));
        // A shift takes its amount modulo the width, but WGSL refuses a constant one that is too large.
        if matches!(op, Op::Shl | Op::Shr) && self.graph.bounds(operands[1]).ends().1 >= ty.bits().into() {
            b = format!("({b} & {}u)", ty.bits() - 1);
        }
        let is_pair = is_wide(ty) && !self.int64;
        let sign = if ty.is_signed() { "signed_" } else { "" };
        let template = match op {
            Op::Not if ty == Type::Bool => "!{a}",
            Op::Xor if ty == Type::Bool => "{a} != {b}",
            Op::Abs if ty.is_int() && !ty.is_signed() => "{a}",
            Op::Cast if is_wide(ty) || is_wide(to) => return self.wide_cast(&a, ty, to),
            // Drivers and naga miscount the bits of native 64-bit integers, so these work on halves too.
            Op::Popcount | Op::LeadingZeros | Op::TrailingZeros if is_wide(ty) => {
                return format!("pair_{}({})", function_name(op), self.pair(&a));
            }
            Op::Add | Op::Sub | Op::Mul | Op::Shl if is_pair => &format!("pair_{}({{a}}, {{b}})", function_name(op)),
            Op::Div | Op::Rem | Op::Shr | Op::Lt if is_pair => {
                &format!("pair_{sign}{}({{a}}, {{b}})", function_name(op))
            }
            Op::Le if is_pair => &format!("!pair_{sign}lt({{b}}, {{a}})"),
            Op::Min if is_pair => &format!("select({{b}}, {{a}}, pair_{sign}lt({{a}}, {{b}}))"),
            Op::Max if is_pair => &format!("select({{a}}, {{b}}, pair_{sign}lt({{a}}, {{b}}))"),
            Op::Eq if is_pair => "all({a} == {b})",
            Op::Abs if is_pair => "pair_abs({a})",
            // Some drivers take the remainder of negative numbers as if they were unsigned.
            Op::Rem if ty.is_signed() && self.can_be(operands[1], 0) => {
                "select({a} - {a} / {b} * {b}, {to}(0), {b} == {to}(0))"
            }
            Op::Rem if ty.is_signed() => "{a} - {a} / {b} * {b}",
            // Without AVX-512, Mesa's software GPU neither rounds nor truncates a double past 2^24.
            Op::Round if ty == Type::F64 => "nearest_f64({a})",
            Op::Div if ty == Type::F64 => "quotient_f64({a}, {b})",
            Op::Sqrt if ty == Type::F64 => "root_f64({a})",
            Op::Trunc if ty == Type::F64 => "select(floor({a}), ceil({a}), {a} < 0.0)",
            // The rest is spelt as in the op table. A new op on integers must first be right for a pair of words too.
            Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem | Op::Neg | Op::Abs | Op::Min | Op::Max => plain,
            Op::And | Op::Or | Op::Xor | Op::Not | Op::Shl | Op::Shr => plain,
            Op::Popcount | Op::LeadingZeros | Op::TrailingZeros => plain,
            Op::Eq | Op::Lt | Op::Le | Op::Select | Op::Cast | Op::Bitcast => plain,
            Op::Floor | Op::Ceil | Op::Round | Op::Trunc | Op::Sqrt => plain,
            Op::Exp | Op::Log | Op::Sin | Op::Cos | Op::Tan | Op::Atan2 | Op::Pow => plain,
            Op::Modulo | Op::LtNear | Op::LeNear | Op::Unscale | Op::Single => plain,
        };
        template.replace("{a}", &a).replace("{b}", &b).replace("{c}", &c).replace("{to}", &to.to_string())
    }

    /// A conversion from or to a 64-bit integer.
    fn wide_cast(self, a: &str, from: Type, to: Type) -> String {
        match (from, to) {
            (Type::Bool, _) => self.wide_cast(&format!("u32({a})"), Type::U32, to),
            // Width and sign change in separate steps, which every driver reads the same way.
            (Type::U32, _) if self.int64 => format!("{to}(u64({a}))"),
            (Type::I32, _) if self.int64 => format!("{to}(i64({a}))"),
            (_, Type::I32 | Type::U32) if self.int64 => format!("{to}(u32(u64({a})))"),
            _ if self.int64 => format!("{to}({a})"),
            (Type::U32, _) => format!("vec2({a}, 0u)"),
            (Type::I32, _) => format!("vec2(u32({a}), u32({a} >> 31u))"),
            (Type::F32, _) => format!("pair_from_float({a})"),
            (Type::I64, Type::F32) => format!("pair_signed_to_float({a})"),
            (_, Type::F32) => format!("pair_to_float({a})"),
            (_, Type::I32 | Type::U32) => format!("{to}({a}.x)"),
            // A signed and an unsigned pair have the same bits.
            _ => a.to_owned(),
        }
    }
}
