//! The cases that hold a back end to the op table. They walk the table, so a new op is tested everywhere.

use crate::{Op, Signature, Type, Value};

/// An op at one choice of types.
#[derive(Clone, Debug)]
pub struct Case {
    /// The op.
    pub op: Op,
    /// The type of each operand.
    pub operands: Vec<Type>,
    /// The type of the result.
    pub result: Type,
}

/// Every op at every choice of `types` that it accepts.
pub fn cases(types: &[Type]) -> Vec<Case> {
    let mut cases = Vec::new();
    for &op in Op::ALL {
        for &ty in types {
            let operands = match op.signature() {
                Signature::Choose => vec![Type::Bool, ty, ty],
                Signature::Shift | Signature::Decimal => vec![ty, Type::U32],
                Signature::Unary | Signature::Count | Signature::Convert => vec![ty],
                Signature::Binary | Signature::Compare => vec![ty, ty],
            };
            let results = types.iter().filter(|&&result| op.accepts(&operands, result));
            cases.extend(results.map(|&result| Case { op, operands: operands.clone(), result }));
        }
    }
    cases
}

impl Case {
    /// Seeded rows of operands, rich in edges. Places past the arity are zero.
    pub fn rows(&self, count: usize, seed: u64) -> Vec<[Value; 3]> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut operand = |place: usize| match self.operands.get(place) {
            Some(_) if self.op == Op::Unscale && place == 1 => Value::int(random.i128(0..39)),
            Some(&ty) => edgy_value(ty, &mut random),
            None => Value::default(),
        };
        (0..count).map(|_| [0, 1, 2].map(&mut operand)).collect()
    }

    /// Whether an operand or the result has this type.
    pub fn involves(&self, ty: Type) -> bool {
        self.result == ty || self.operands.contains(&ty)
    }

    /// The words that hold a row's operands in memory.
    pub fn words(&self, row: [Value; 3]) -> impl Iterator<Item = u32> {
        row.into_iter().zip(&self.operands).flat_map(|(value, &ty)| value.to_words(ty))
    }

    /// Whether a back end's result is as close as WGSL promises. It promises nothing for infinities, NaNs and tiny
    /// values.
    pub fn allows(&self, row: [Value; 3], got: Value) -> bool {
        let expected = self.expected(row);
        let ordinary = |value: Value, ty: Type| {
            !ty.is_float() || value.as_float() == 0.0 || (1e-20..1e20).contains(&value.as_float().abs())
        };
        let a = row[0].to_f64(self.operands[0]);
        let undefined = match self.op {
            Op::Cast if self.result.is_int() && self.operands[0].is_float() => {
                !self.result.holds((a as i128, a as i128))
            }
            Op::Sin | Op::Cos | Op::Tan => a.abs() > 1.5,
            Op::Atan2 => a == 0.0 || row[1].as_float() == 0.0,
            Op::Exp => a < -40.0,
            _ => false,
        };
        let has_ordinary_operands = row.iter().zip(&self.operands).all(|(&value, &ty)| ordinary(value, ty));
        if undefined || !has_ordinary_operands || !ordinary(expected, self.result) {
            return true;
        }
        // An op that is not listed must be exact, which is the strictest test that a new one can get.
        let (relative, absolute) = match self.op {
            _ if !self.result.is_float() => return got == expected,
            Op::Sin | Op::Cos | Op::Tan | Op::Atan2 => (1e-2, 5e-4),
            Op::Exp => ((16.0 + 4.0 * a.abs()) / f64::from(1 << 23), 0.0),
            Op::Log => (2e-6, 1e-6),
            Op::Div | Op::Sqrt | Op::Cast => (6e-7, 0.0),
            _ => (0.0, 0.0),
        };
        (got.as_float() - expected.as_float()).abs() <= absolute + relative * expected.as_float().abs()
    }

    /// Whether a back end's result is the op table's to the last bit. NaNs are all alike, and a float has no value
    /// in an integer type that does not hold it.
    pub fn is_exact(&self, row: [Value; 3], got: Value) -> bool {
        let expected = self.expected(row);
        let a = row[0].as_float();
        let is_cut = self.op == Op::Cast && self.operands[0].is_float() && self.result.is_int();
        got == expected
            || self.result.is_float() && got.as_float().is_nan() && expected.as_float().is_nan()
            || is_cut && (a.is_nan() || !self.result.holds((a as i128, a as i128)))
    }

    /// Seeded rows in which the doubles have any exponent, lie close together, or have few bits set.
    pub fn hard_rows(&self, count: usize, seed: u64) -> Vec<[Value; 3]> {
        let mut rows = self.rows(count, seed);
        let mut random = fastrand::Rng::with_seed(!seed);
        // Each operand is often made from the one before, since cancellation and ties need close neighbours.
        for row in &mut rows[count / 4..] {
            let mut bits = random.u64(..);
            for (value, _) in row.iter_mut().zip(&self.operands).filter(|(_, ty)| **ty == Type::F64) {
                let run = !0 << random.u32(..53);
                bits = match random.u8(..8) {
                    0 => random.u64(..),
                    1 => random.u64(..) >> random.u32(6..64),
                    2 => bits ^ random.u64(..) >> random.u32(5..64),
                    3 => bits & run,
                    4 => bits | !run,
                    _ => random.u64(1015 << 52..1090 << 52) & run,
                } ^ u64::from(random.bool()) << 63;
                *value = Value::float(f64::from_bits(bits));
            }
        }
        rows
    }

    /// The result that the op table gives.
    pub fn expected(&self, row: [Value; 3]) -> Value {
        self.op.eval(self.operands[0], self.result, row)
    }
}

fn edgy_value(ty: Type, random: &mut fastrand::Rng) -> Value {
    const SPECIAL: [f64; 9] = [0.0, 0.5, 1.0, 2.0, 2.5, 1e-30, 1e30, f64::INFINITY, f64::NAN];
    if ty.is_float() {
        let size = match random.u8(0..if ty == Type::F64 { 4 } else { 3 }) {
            0 => SPECIAL[random.usize(..SPECIAL.len())],
            1 => f64::from(random.u8(..9)),
            2 => random.f64() * 2_f64.powi(random.i32(-8..12)),
            // Fractions where a single has none left.
            _ => (random.u64(..) >> random.u32(9..40)) as f64 / 4.0,
        };
        return Value::float(ty.round(if random.bool() { size } else { -size }));
    }
    Value::int(ty.wrap(match random.u8(0..4) {
        0 => random.i128(-3..=3),
        1 => (1_i128 << random.u32(0..ty.bits())).wrapping_add(random.i128(-1..=1)),
        2 => random.i128(..) >> random.u32(128 - ty.bits()..128),
        _ => random.i128(..),
    }))
}
