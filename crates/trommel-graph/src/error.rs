//! What can be wrong with a document, and with a run.

use std::fmt;

/// The faults that a message lists. One mistake can spoil thousands of nodes, and nobody reads that far.
const LISTED: usize = 100;

macro_rules! kinds {
    ($($kind:ident $name:literal)+) => {
        /// The kind of a [`Fault`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum FaultKind { $(#[doc = concat!("`", $name, "`")] $kind),+ }

        impl FaultKind {
            /// Its name, as the format spells it.
            pub fn name(self) -> &'static str {
                match self { $(FaultKind::$kind => $name),+ }
            }
        }
    };
}

kinds! {
    InvalidType "invalid type" RecursiveStruct "recursive struct" DuplicateId "duplicate id" BadResource "bad resource"
    BadNodeId "bad node id" UnknownOp "unknown op" MissingArgument "missing argument" UnknownArgument "unknown argument"
    UnknownReference "unknown reference" UnknownVariable "unknown variable" UnknownResource "unknown resource"
    UnknownFunction "unknown function" UnknownConstant "unknown constant" TypeMismatch "type mismatch"
    BadSwizzle "bad swizzle" BadComponents "bad components" IndexOutOfRange "index out of range"
    WrongResourceKind "wrong resource kind" HostOpInShader "host op in shader"
    ShaderBuiltinOnHost "shader builtin on host" EntryNotCpu "entry not cpu" Recursion "recursion"
    Malformed "malformed" TooLarge "too large" BadBarrier "bad barrier"
}

/// One thing that is wrong with a document.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Fault {
    /// Its kind.
    pub kind: FaultKind,
    /// The id of the function that it lies in, if any.
    pub function: Option<String>,
    /// The id of the node, if any.
    pub node: Option<String>,
    /// If it lies in no function, the id of the input, the resource or the struct that has it, if any.
    pub declaration: Option<String>,
    /// Its cause.
    pub message: String,
}

impl Fault {
    pub(crate) fn new(kind: FaultKind, message: impl Into<String>) -> Fault {
        Fault { kind, function: None, node: None, declaration: None, message: message.into() }
    }

    /// The same fault with a place, unless it has one.
    pub(crate) fn at(self, function: &str, node: Option<&str>) -> Fault {
        if self.function.is_some() {
            self
        } else {
            Fault { function: Some(function.to_owned()), node: node.map(str::to_owned), declaration: None, ..self }
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.function, &self.node) {
            (Some(function), Some(node)) => write!(out, "function {function:?}, node {node:?}: ")?,
            (Some(function), None) => write!(out, "function {function:?}: ")?,
            (None, _) => {}
        }
        write!(out, "{}: {}", self.kind.name(), self.message)
    }
}

fn listing(faults: &[Fault]) -> String {
    let rest = (faults.len() > LISTED).then(|| format!("and {} more faults", faults.len() - LISTED));
    faults.iter().take(LISTED).map(Fault::to_string).chain(rest).collect::<Vec<_>>().join("\n")
}

/// Why a document cannot be loaded or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file cannot be read.
    #[error("cannot read it: {0}")]
    File(#[from] trommel_table::Error),
    /// The document is refused. The message has a line for each fault.
    #[error("{}", listing(.0))]
    Faults(Vec<Fault>),
    /// The application has named something that is not there, or given it a value that does not fit.
    #[error("{0}")]
    Usage(String),
    /// A resource would be larger than the limits allow.
    #[error("too large: {0}")]
    TooLarge(String),
    /// An access was out of bounds, and the interpreter was asked to report that.
    #[error("{0}")]
    OutOfBounds(String),
    /// The flag of [`Options::interrupt`](crate::Options::interrupt) has ended a frame half way.
    #[error("interrupted")]
    Interrupted,
    /// The GPU failed.
    #[error(transparent)]
    Gpu(#[from] trommel_gpu::Error),
    /// Native code could not be made.
    #[cfg(feature = "cpu")]
    #[error(transparent)]
    Cpu(#[from] trommel_cpu::Error),
    /// Trommel built a kernel that is not valid, which is a bug.
    #[error(transparent)]
    Kernel(#[from] trommel_ir::Invalid),
}

impl Error {
    /// Whether the cause lies in the document or in what was asked of it, and not in the run.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Error::File(_) | Error::Faults(_) | Error::Usage(_) | Error::TooLarge(_) => true,
            #[cfg(feature = "cpu")]
            Error::Cpu(cause) => matches!(cause, trommel_cpu::Error::Width(_)),
            Error::OutOfBounds(_) | Error::Interrupted | Error::Gpu(_) | Error::Kernel(_) => false,
        }
    }

    /// The message as the command prints it, with the document's name on each line.
    pub fn rendered(&self, name: impl fmt::Display) -> String {
        self.to_string().lines().map(|line| format!("error: {name}: {line}")).collect::<Vec<_>>().join("\n")
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        Error::Faults(vec![fault])
    }
}
