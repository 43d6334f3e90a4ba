//! The limits of a document. Past one, it is refused at once.

pub(crate) const FILE_BYTES: u64 = 16 << 20;
/// Types inside one another.
pub(crate) const TYPE_DEPTH: usize = 32;
/// The words of one value.
pub(crate) const VALUE_WORDS: usize = 1 << 16;
/// Branches and loops inside one another, counted through calls. WGSL allows 127 braces.
pub(crate) const NESTING: usize = 100;
/// The operations built for the whole document, with its calls inlined. Inlining can double them at each level, so this
/// is what bounds the time and the memory of loading.
pub(crate) const WORK: usize = 2_000_000;
/// Resources, and the shaders that one entry uses.
pub(crate) const RESOURCES: usize = 1024;
pub(crate) const PASSES: usize = 1024;
/// A side of a declared workgroup. The product of three then fits a word.
pub(crate) const WORKGROUP_SIDE: u64 = 1024;

// These are WebGPU's defaults, and hold on every back end so that a document runs on all.
pub(crate) const RESOURCE_WORDS: usize = 1 << 25;
pub(crate) const TEXTURE_SIDE: u32 = 8192;
pub(crate) const UNIFORM_WORDS: usize = 1 << 14;
pub(crate) const WORKGROUP_THREADS: u32 = 256;
pub(crate) const WORKGROUP_WORDS: usize = 1 << 12;
pub(crate) const GROUPS_ALONG_AXIS: u32 = 65_535;
/// The vectors of four that a vertex hands on.
pub(crate) const VARYINGS: usize = 14;

/// The words of all resources together.
pub(crate) const STORE_WORDS: usize = 1 << 30;
/// The words of the large locals of one shader thread, and of the host.
pub(crate) const THREAD_WORDS: usize = 1 << 14;
pub(crate) const HOST_WORDS: usize = 1 << 22;

/// Runs a step of a recursion on a stack that grows as needed.
pub(crate) fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    /// More than one step of any recursion here needs, also without optimisation.
    const RED_ZONE: usize = 256 << 10;
    /// Enough for many steps, so that growing is rare.
    const SEGMENT: usize = 4 << 20;
    stacker::maybe_grow(RED_ZONE, SEGMENT, step)
}
