//! The vector widths, and which of them this processor has.

use std::fmt;

/// The size of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    /// SSE, NEON or whatever else Cranelift finds, or the vectors of WebAssembly.
    Bits128,
    /// AVX2 with FMA.
    Bits256,
    /// AVX-512 F and DQ.
    Bits512,
}

impl Width {
    /// Every width, narrowest first.
    pub const ALL: [Width; 3] = [Width::Bits128, Width::Bits256, Width::Bits512];

    /// The widest that this processor has. It also has all that are narrower.
    pub fn widest() -> Width {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            let has_512 = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512dq");
            return if has_512 { Width::Bits512 } else { Width::Bits256 };
        }
        Width::Bits128
    }

    /// The widths that this processor has, narrowest first.
    pub fn available() -> impl DoubleEndedIterator<Item = Width> {
        Width::ALL.into_iter().filter(|&width| width <= Width::widest())
    }

    /// The 32-bit lanes of a vector.
    pub fn lanes(self) -> usize {
        4 << self as usize
    }

    /// The bits of a vector.
    pub fn bits(self) -> usize {
        32 * self.lanes()
    }

    /// The vector registers that a routine can use.
    pub fn registers(self) -> usize {
        let may_be_x86 = cfg!(any(target_arch = "x86_64", target_family = "wasm"));
        if may_be_x86 && self != Width::Bits512 { 16 } else { 32 }
    }
}

impl fmt::Display for Width {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-bit vectors", self.bits())
    }
}
