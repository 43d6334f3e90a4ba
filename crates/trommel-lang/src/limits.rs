//! The limits of the language. Past one, a model is refused at once.

/// Bytes in a model file.
pub(crate) const MODEL_BYTES: u64 = 4 << 20;
/// Brackets, blocks and prefix operators inside one another.
pub(crate) const NESTING: usize = 200;
/// Operators and calls on one path through an expression, as in a long sum.
pub(crate) const EXPRESSION_HEIGHT: u32 = 4096;
/// Function calls inside one another.
pub(crate) const CALL_DEPTH: usize = 200;
/// Loops inside one another.
pub(crate) const LOOP_DEPTH: usize = 32;
/// Expressions and array items visited while functions and comprehensions are unrolled.
pub(crate) const UNROLLING: u128 = 2_000_000;

/// Keys in all of a model's key files. Their tables fit the smallest binding that a GPU may have.
pub(crate) const KEYS: usize = 10_000_000;

/// Runs a step of a recursion on a stack that grows as needed.
pub(crate) fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, step)
}
