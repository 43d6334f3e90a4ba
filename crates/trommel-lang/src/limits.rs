//! The limits of the language. Past one, a model is refused.
//!
//! Each lies far past what people write, and bounds the time and the memory that a generated or damaged model can take.

/// Bytes in a model file.
pub(crate) const MODEL_BYTES: u64 = 4 << 20;
/// Brackets, blocks and prefix operators inside one another.
pub(crate) const NESTING: usize = 200;
/// Operators and calls on one path through an expression, as in a long sum. Dropping a tree recurses this deep.
pub(crate) const EXPRESSION_HEIGHT: u32 = 4096;
/// Function calls inside one another.
pub(crate) const CALL_DEPTH: usize = 200;
/// Loops inside one another. The graph allows fewer than 64.
pub(crate) const LOOP_DEPTH: usize = 32;
/// Expressions and array items visited while functions and comprehensions are unrolled.
pub(crate) const UNROLLING: u128 = 2_000_000;

/// Keys in all of a model's key files. Their tables fit the smallest binding that a GPU may have.
pub(crate) const KEYS: usize = 10_000_000;

/// The stack that one step of a recursion may use, with room for the large frames of an unoptimised build.
const STACK_RED_ZONE: usize = 128 << 10;
/// How much the stack grows by. Each growth maps memory, so it should serve many steps.
const STACK_SEGMENT: usize = 2 << 20;

/// Runs a step of a recursion on a stack that grows as needed.
pub(crate) fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_RED_ZONE, STACK_SEGMENT, step)
}

/// Files that use one another.
pub(crate) const USE_DEPTH: usize = 32;

/// The objectives of a model. Each is bounded in every region of a search for their front.
pub(crate) const OBJECTIVES: usize = 16;
/// The rows of a table of members. Each is compiled, with its tables, before any is searched.
pub(crate) const MEMBERS: usize = 1000;
