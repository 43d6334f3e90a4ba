//! What can go wrong with a device.

use trommel_ir::{Op, Type};

/// Why work on a GPU failed. None of these ever passes for an empty result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// There is no suitable adapter.
    #[error("no GPU was found; check that a Vulkan, Metal or DirectX 12 driver is installed")]
    NoAdapter,
    /// The adapter refused to open.
    #[error("the GPU could not be opened: {0}")]
    Open(String),
    /// A kernel uses a type that no shader has.
    #[error("a shader cannot compute with {0}")]
    HostOnlyType(Type),
    /// A kernel uses an op that no shader has, or has for its type.
    #[error("a shader cannot compute {0:?} of {1}")]
    HostOnlyOp(Op, Type),
    /// A shader was refused.
    #[error("a shader did not compile: {0}")]
    Shader(String),
    /// The device is gone.
    #[error("the GPU was lost: {0}")]
    Lost(String),
    /// Some work took longer than the device was given.
    #[error("the GPU did not finish a batch in {0:?}")]
    Hung(std::time::Duration),
    /// The device reported any other failure, such as a lack of memory.
    #[error("the GPU failed: {0}")]
    Device(String),
    /// A stream cannot have the shape asked for.
    #[error("{0}")]
    Shape(&'static str),
    /// The kernels of a feed appended more records than a log has items.
    #[error("a kernel appended more records than its log holds")]
    Overflow,
    /// A batch came back without its own stamp, so the device did not really run it.
    #[error("the GPU returned a batch stamped {found} in place of {expected}, so its results cannot be trusted")]
    WrongStamp {
        /// The stamp sent.
        expected: u32,
        /// The stamp that came back.
        found: u32,
    },
}

/// A way in which a device fails, for tests to stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    /// It is gone.
    Loss,
    /// It returns zeros, and reports nothing.
    Zeros,
    /// Its work never ends.
    Hang,
}
