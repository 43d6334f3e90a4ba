//! Where results go.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use trommel::{Found, Model};

use super::written::{Tracked, Written};
use super::{Printer, printer};
use crate::arguments::{Format, RunArguments};
use crate::failure::Failure;
use crate::meter::Meter;

/// Output is written when this many bytes are ready, and whenever the engine goes back to work.
const BLOCK: usize = 1 << 16;

/// Opens a file for output, unless it is one of the inputs.
pub fn create(path: &Path, inputs: &[PathBuf]) -> Result<File, Failure> {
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
    format: Format,
    /// Without one, results go to standard output.
    file: Option<Tracked>,
}

impl<'a> Sink<'a> {
    pub fn open(model: &'a Model, arguments: &RunArguments) -> Result<Self, Failure> {
        Sink::new(model, arguments.format.unwrap_or_default(), arguments.output.as_deref(), model.files(), None)
    }

    /// With what an earlier run has written to the same file, it goes on from there.
    pub fn new(
        model: &'a Model,
        format: Format,
        path: Option<&Path>,
        inputs: &[PathBuf],
        earlier: Option<Written>,
    ) -> Result<Self, Failure> {
        let fresh = |path: &Path| {
            let file = create(path, inputs)?;
            // A run that resumes looks for this lock. Not every file system has locks.
            file.try_lock().ok();
            Ok(Tracked { file, path: path.to_owned(), length: 0, hash: Default::default() })
        };
        let file = path
            .map(|path| earlier.as_ref().map_or_else(|| fresh(path), |earlier| earlier.reopen(path)))
            .transpose()?;
        let (state, is_awaited) =
            (earlier.map(|earlier| earlier.printer).unwrap_or_default(), file.is_none() && io::stdout().is_terminal());
        Ok(Sink {
            meter: Meter::new(),
            printer: printer(format, model, state, is_awaited),
            text: Vec::new(),
            format,
            file,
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
    pub fn finish(&mut self) -> io::Result<()> {
        self.printer.finish(&mut self.text);
        self.flush()
    }

    /// Writes a count in place of any results.
    pub fn count(&mut self, count: u128) -> io::Result<()> {
        writeln!(self.text, "{count}")?;
        self.flush()
    }

    /// Adds a line that only people get.
    pub fn remark(&mut self, line: &str) -> io::Result<()> {
        if self.format == Format::Table {
            writeln!(self.text, "{line}")?;
        }
        self.flush()
    }

    /// Puts what has been printed to a file on the disk, and says how to go on from there.
    pub fn secure(&mut self) -> io::Result<Option<Written>> {
        self.pause()?;
        let Some(Tracked { file, path, length, hash }) = &self.file else { return Ok(None) };
        file.sync_data()?;
        Ok(Some(Written {
            path: std::path::absolute(path)?,
            format: self.format,
            length: *length,
            digest: hash.digest128(),
            printer: self.printer.state(),
        }))
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.text.is_empty() {
            return Ok(());
        }
        let out: &mut dyn Write = if let Some(file) = &mut self.file { file } else { &mut io::stdout().lock() };
        let written = self.meter.suspended(|| out.write_all(&self.text).and_then(|()| out.flush()));
        self.text.clear();
        written
    }
}
