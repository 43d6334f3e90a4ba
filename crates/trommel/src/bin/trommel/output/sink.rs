//! Where results go.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use trommel::{Found, Model};

use super::{Printer, printer};
use crate::arguments::RunArguments;
use crate::failure::Failure;
use crate::meter::Meter;

/// Output is written when this many bytes are ready, and whenever the engine goes back to work.
const BLOCK: usize = 1 << 16;

/// Opens a file for output, unless it is one of the inputs.
pub fn create(path: &Path, inputs: &[std::path::PathBuf]) -> Result<File, Failure> {
    let refuse =
        |cause: &dyn std::fmt::Display| Failure::BadInput(format!("error: cannot write {}: {cause}", path.display()));
    if path
        .canonicalize()
        .is_ok_and(|target| inputs.iter().any(|file| file.canonicalize().is_ok_and(|it| it == target)))
    {
        return Err(refuse(&"it is an input of this run"));
    }
    File::create(path).map_err(|cause| refuse(&cause))
}

/// Writes results in blocks, and keeps the progress bar out of their way.
pub struct Sink<'a> {
    pub meter: Meter,
    printer: Box<dyn Printer + 'a>,
    text: Vec<u8>,
    out: Box<dyn Write>,
}

impl<'a> Sink<'a> {
    pub fn open(model: &'a Model, arguments: &RunArguments) -> Result<Self, Failure> {
        let out: Box<dyn Write> = match &arguments.output {
            Some(path) => Box::new(create(path, model.files())?),
            None => Box::new(io::stdout().lock()),
        };
        Ok(Sink {
            meter: Meter::new(),
            printer: printer(arguments.format.unwrap_or_default(), model),
            text: Vec::new(),
            out,
        })
    }

    pub fn print(&mut self, found: &Found<'_>) -> io::Result<()> {
        self.printer.print(found, &mut self.text);
        if self.text.len() >= BLOCK { self.flush() } else { Ok(()) }
    }

    /// Gives out what is ready, because more may be long in coming.
    pub fn pause(&mut self) -> io::Result<()> {
        self.printer.pause(&mut self.text);
        self.flush()
    }

    /// Ends a list of results.
    pub fn finish(mut self) -> io::Result<()> {
        self.printer.finish(&mut self.text);
        self.flush()
    }

    /// Writes a count in place of any results.
    pub fn count(mut self, count: u128) -> io::Result<()> {
        writeln!(self.text, "{count}")?;
        self.flush()
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.text.is_empty() {
            return Ok(());
        }
        let written = self.meter.suspended(|| self.out.write_all(&self.text).and_then(|()| self.out.flush()));
        self.text.clear();
        written
    }
}
