//! How a command ends when it does not complete.

use std::fmt::Display;
use std::io::{self, Write};

use trommel::{Diagnostic, Error};

pub enum Failure {
    /// The model, a table or an option is wrong. This is the whole message.
    BadInput(String),
    /// The run failed. This is the whole message.
    Run(String),
    /// The reader has all that it wants.
    ClosedPipe,
    /// The user has stopped the run, and has been told how far it came.
    Interrupted,
    /// Its time limit has, and the user has been told the same.
    OutOfTime,
}

/// The exit status after Ctrl-C.
pub const INTERRUPTED: u8 = 130;

/// Writes a line to standard error, which may be closed.
pub fn note(message: impl Display) {
    writeln!(io::stderr(), "{message}").ok();
}

/// Writes a warning of the engine's.
pub fn warn(warning: &str) {
    note(format!("warning: {warning}"));
}

impl Failure {
    pub fn new(message: String, is_bad_input: bool) -> Failure {
        if is_bad_input { Failure::BadInput(message) } else { Failure::Run(message) }
    }

    pub fn unreadable(path: &std::path::Path, cause: impl Display) -> Failure {
        Failure::BadInput(format!("error: cannot read {}: {cause}", path.display()))
    }

    pub fn checkpoint(path: &std::path::Path, cause: &str) -> Failure {
        Failure::BadInput(format!("error: cannot use the checkpoint {}: {cause}", path.display()))
    }

    /// Prints the message, and gives the exit status.
    pub fn report(self) -> u8 {
        let (message, status) = match self {
            Failure::BadInput(message) => (message, 2),
            Failure::Run(message) => (message, 1),
            Failure::ClosedPipe => return 0,
            Failure::OutOfTime => return 3,
            Failure::Interrupted => return INTERRUPTED,
        };
        note(message);
        status
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Failure::BadInput(diagnostic.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        if error == Error::Interrupted {
            return Failure::Interrupted;
        }
        Failure::new(error.rendered(), error.is_bad_input())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => Failure::Run(format!("error: cannot write the output: {error}")),
        }
    }
}
