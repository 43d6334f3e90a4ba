//! The memories of a kernel.

/// Who sees a memory, and what they may do with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Words that the host binds and no thread changes, read through [`Graph::load`](crate::Graph::load).
    ReadOnly,
    /// Words that the host binds, each read and changed atomically.
    Atomic,
    /// Cells of four words that the threads of a workgroup share. They start with any contents.
    Workgroup {
        /// The number of cells.
        cells: u32,
    },
    /// A few words that the host binds and no thread changes, read through [`Graph::load`](crate::Graph::load).
    Uniform {
        /// Their number.
        words: u32,
    },
    /// Elements that the host binds, read and written plainly.
    Buffer {
        /// The words of an element: 1 or 4.
        width: usize,
        /// Whether the kernel writes any.
        is_written: bool,
    },
    /// Words that the host binds, each read and changed atomically as a signed integer.
    Counters,
    /// Such words that the threads of a workgroup share. They start at zero.
    Shared {
        /// Their number.
        words: u32,
    },
    /// Words that each thread has for itself. They start with any contents.
    Private {
        /// Their number.
        words: u32,
    },
    /// A texture that is read, on a GPU only.
    Sampled {
        /// Whether a filtering sampler is bound after it.
        has_sampler: bool,
    },
    /// A texture that is written, on a GPU only.
    Stored {
        /// The name of its format in WGSL.
        format: &'static str,
    },
}

impl Access {
    /// Whether the host binds the memory.
    pub fn is_bound(self) -> bool {
        !matches!(self, Access::Workgroup { .. } | Access::Shared { .. } | Access::Private { .. })
    }

    /// Its words, if each workgroup has its own.
    pub fn workgroup_words(self) -> Option<u32> {
        match self {
            Access::Shared { words } => Some(words),
            Access::Workgroup { cells } => Some(4 * cells),
            Access::ReadOnly | Access::Uniform { .. } | Access::Atomic | Access::Counters => None,
            Access::Buffer { .. } | Access::Private { .. } | Access::Sampled { .. } | Access::Stored { .. } => None,
        }
    }

    /// Whether a thread may change it.
    pub fn is_written(self) -> bool {
        !matches!(
            self,
            Access::ReadOnly
                | Access::Uniform { .. }
                | Access::Buffer { is_written: false, .. }
                | Access::Sampled { .. }
        )
    }
}

/// How a word is changed in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// To the sum, which wraps.
    Add,
    /// To the smaller, as signed integers.
    Min,
    /// To the larger, as signed integers.
    Max,
    /// To the other value.
    Exchange,
}

impl Update {
    /// What a word becomes.
    pub fn apply(self, word: u32, value: u32) -> u32 {
        match self {
            Update::Add => word.wrapping_add(value),
            Update::Min => word.cast_signed().min(value.cast_signed()).cast_unsigned(),
            Update::Max => word.cast_signed().max(value.cast_signed()).cast_unsigned(),
            Update::Exchange => value,
        }
    }
}

/// What runs a kernel off a GPU.
pub trait Host {
    /// The memories, of which a list of *bindings* gives the place of each that a kernel binds. None is empty.
    fn store(&mut self) -> &mut [Vec<u32>];

    /// Answers a [`Statement::Call`](crate::Statement::Call), and says whether the kernel may go on.
    fn call(&mut self, number: u32, arguments: &[u32]) -> bool;
}

/// An array of `U32` words. An index past its end is safe, but may reach any element or none.
#[derive(Clone, Debug)]
pub struct Memory {
    /// A name for listings. It must be an identifier.
    pub name: String,
    /// Who sees it.
    pub access: Access,
}

impl Memory {
    /// The number of words read or written at once.
    pub fn width(&self) -> usize {
        match self.access {
            Access::Workgroup { .. } => 4,
            Access::Buffer { width, .. } => width,
            Access::ReadOnly | Access::Uniform { .. } | Access::Atomic | Access::Counters => 1,
            Access::Shared { .. } | Access::Private { .. } | Access::Sampled { .. } | Access::Stored { .. } => 1,
        }
    }
}
