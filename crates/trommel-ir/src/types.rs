//! Scalar types and their values.

use std::fmt;

/// The type of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    /// False (0) or true (1).
    Bool,
    /// A signed 32-bit integer. All integers wrap.
    I32,
    /// An unsigned 32-bit integer.
    U32,
    /// A signed 64-bit integer.
    I64,
    /// An unsigned 64-bit integer.
    U64,
    /// A signed 128-bit integer, on the host only.
    I128,
    /// An IEEE single.
    F32,
    /// An IEEE double.
    F64,
}

impl Type {
    /// Every type.
    pub const ALL: [Type; 8] =
        [Type::Bool, Type::I32, Type::U32, Type::I64, Type::U64, Type::I128, Type::F32, Type::F64];

    /// The width in bits.
    pub fn bits(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::I32 | Type::U32 | Type::F32 => 32,
            Type::I64 | Type::U64 | Type::F64 => 64,
            Type::I128 => 128,
        }
    }

    /// How many 32-bit words hold a value in memory.
    pub fn words(self) -> usize {
        self.bits().div_ceil(32) as usize
    }

    /// Whether this is `F32` or `F64`.
    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// Whether this is an integer type, which `Bool` is not.
    pub fn is_int(self) -> bool {
        !self.is_float() && self != Type::Bool
    }

    /// Whether this is a signed integer type.
    pub fn is_signed(self) -> bool {
        matches!(self, Type::I32 | Type::I64 | Type::I128)
    }

    /// The least and greatest value of an integer type or of `Bool`.
    pub fn limits(self) -> (i128, i128) {
        let unused = 128 - self.bits();
        if self.is_signed() { (i128::MIN >> unused, i128::MAX >> unused) } else { (0, (1 << self.bits()) - 1) }
    }

    /// Whether every integer from `lo` to `hi` is a value of this type.
    pub fn holds(self, (lo, hi): (i128, i128)) -> bool {
        let (least, greatest) = self.limits();
        least <= lo && hi <= greatest
    }

    /// The value of this integer type that has the low bits of `value`.
    #[inline]
    pub fn wrap(self, value: i128) -> i128 {
        match self {
            Type::Bool => value & 1,
            Type::I32 => (value as i32).into(),
            Type::U32 => (value as u32).into(),
            Type::I64 => (value as i64).into(),
            Type::U64 => (value as u64).into(),
            Type::I128 | Type::F32 | Type::F64 => value,
        }
    }

    /// The value of this float type that is nearest to `value`.
    #[inline]
    pub fn round(self, value: f64) -> f64 {
        if self == Type::F32 { (value as f32).into() } else { value }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A scalar whose type is known from its place: an integer as itself, or a float of either width as an `f64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(i128);

impl Value {
    /// An integer, which must lie within its type.
    pub const fn int(value: i128) -> Self {
        Value(value)
    }

    /// A float, which must already be rounded to its type.
    pub const fn float(value: f64) -> Self {
        Value(value.to_bits() as i128)
    }

    /// A truth value.
    pub const fn bool(value: bool) -> Self {
        Value(value as i128)
    }

    /// The value of an integer or a bool.
    pub const fn as_int(self) -> i128 {
        self.0
    }

    /// The value of a float.
    pub const fn as_float(self) -> f64 {
        f64::from_bits(self.0 as u64)
    }

    /// The value of a bool.
    pub const fn as_bool(self) -> bool {
        self.0 != 0
    }

    /// The nearest `f64` to a value of any type.
    pub fn to_f64(self, ty: Type) -> f64 {
        if ty.is_float() { self.as_float() } else { self.0 as f64 }
    }

    /// The value as it lies in memory, low word first.
    pub fn to_words(self, ty: Type) -> impl Iterator<Item = u32> {
        let bits = if ty == Type::F32 { (self.as_float() as f32).to_bits().into() } else { self.0 };
        (0..ty.words()).map(move |word| (bits >> (32 * word)) as u32)
    }

    /// The inverse of [`Value::to_words`].
    pub fn from_words(ty: Type, words: &[u32]) -> Self {
        if ty == Type::F32 {
            return Value::float(f32::from_bits(words[0]).into());
        }
        Value(ty.wrap(words.iter().rev().fold(0, |bits, &word| bits << 32 | i128::from(word))))
    }
}
