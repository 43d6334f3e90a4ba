//! Where results go.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use trommel::checkpoint::{Output, OutputFormat, PrinterState, TrackedFile};
use trommel::text::{csv, printable, sheet_cell};
use trommel::{Datum, Found, Model, Search};

use super::{Printer, Sheet, printer};
use crate::arguments::RunArguments;
use crate::failure::Failure;
use crate::meter::Meter;

/// Output is written when this many bytes are ready, which is what a pipe holds on Linux, and whenever the engine goes
/// back to work.
const BLOCK: usize = 1 << 16;

/// Opens a file for output, unless it is one of the inputs.
pub fn create(path: &Path, inputs: &[PathBuf]) -> Result<File, Failure> {
    create_with(path, inputs, |path| File::create(path))
}

fn create_with<T>(path: &Path, inputs: &[PathBuf], create: fn(&Path) -> io::Result<T>) -> Result<T, Failure> {
    let refuse =
        |cause: &dyn std::fmt::Display| Failure::BadInput(format!("error: cannot write {}: {cause}", path.display()));
    if let Ok(target) = path.canonicalize()
        && inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == target))
    {
        return Err(refuse(&"it is an input of this run"));
    }
    create(path).map_err(|cause| refuse(&cause))
}

/// Writes results in blocks, and keeps the progress bar out of their way.
pub struct Sink<'a> {
    pub meter: Meter,
    sheet: Sheet<'a>,
    printer: Box<dyn Printer + 'a>,
    text: Vec<u8>,
    format: OutputFormat,
    /// Without one, results go to standard output.
    file: Option<(TrackedFile, PathBuf)>,
}

impl<'a> Sink<'a> {
    pub fn open(model: &'a Model, arguments: &RunArguments) -> Result<Self, Failure> {
        Sink::new(
            Sheet::of(std::slice::from_ref(model)),
            arguments.format(),
            arguments.output.as_deref(),
            model.files(),
            None,
        )
    }

    /// With what an earlier run has written to the same file, it goes on from there.
    pub fn new(
        sheet: Sheet<'a>,
        format: OutputFormat,
        path: Option<&Path>,
        inputs: &[PathBuf],
        earlier: Option<Output>,
    ) -> Result<Self, Failure> {
        let file = match (path, &earlier) {
            (None, _) => None,
            (Some(path), None) => Some((create_with(path, inputs, TrackedFile::create)?, path.to_owned())),
            (Some(path), Some(earlier)) => Some((TrackedFile::reopen(path, earlier.prefix())?, path.to_owned())),
        };
        let state = earlier.map(|earlier| earlier.printer).unwrap_or_default();
        let is_awaited = file.is_none() && io::stdout().is_terminal();
        Ok(Sink {
            meter: Meter::new(),
            sheet,
            printer: printer(format, sheet, state, is_awaited),
            text: Vec::new(),
            format,
            file,
        })
    }

    pub fn print(&mut self, found: &Found<'_>) -> io::Result<()> {
        self.printer.print(found, &mut self.text);
        if self.text.len() >= BLOCK { self.flush() } else { Ok(()) }
    }

    /// Prints some of a search's ready results on all its threads, after one has been printed in the usual way.
    pub fn print_unread(&mut self, search: &mut Search<'_>) -> io::Result<()> {
        let Sink { sheet, format, .. } = *self;
        // Each row of a table depends on the widths of those before it.
        if format == OutputFormat::Table {
            return Ok(());
        }
        let state = self.printer.state();
        let texts = search.print_unread(|results| {
            let mut printer = printer(format, sheet, PrinterState { has_header: true, ..state.clone() }, false);
            let mut text = Vec::with_capacity(2 * BLOCK);
            results.for_each(|found| printer.print(&found, &mut text));
            printer.pause(&mut text);
            text
        });
        for text in texts {
            self.pause()?;
            self.text = text;
        }
        Ok(())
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

    /// The same for a model, which is named if it is a member's.
    pub fn count_for(&mut self, model: &Model, count: u128) -> io::Result<()> {
        let Some(member) = model.member() else { return self.count(count) };
        if self.format == OutputFormat::Csv && std::ptr::eq(model, &self.sheet.models[0]) {
            writeln!(self.text, "member,count")?;
        }
        match self.format {
            OutputFormat::Table => writeln!(self.text, "{}  {count}", printable(member)),
            OutputFormat::Csv => write!(self.text, "{}", csv([[sheet_cell(Datum::Text(member)), count.to_string()]])),
            OutputFormat::Jsonl => {
                writeln!(self.text, "{{\"member\": {}, \"count\": \"{count}\"}}", serde_json::json!(member))
            }
        }?;
        self.flush()
    }

    /// Adds a line that only people get.
    pub fn remark(&mut self, line: &str) -> io::Result<()> {
        if self.format == OutputFormat::Table {
            writeln!(self.text, "{line}")?;
        }
        self.flush()
    }

    /// Puts what has been printed to a file on the disk, and says how to go on from there.
    pub fn secure(&mut self) -> io::Result<Option<Output>> {
        self.pause()?;
        let Some((file, path)) = &self.file else { return Ok(None) };
        Ok(Some(Output::new(std::path::absolute(path)?, self.format, file.secure()?, self.printer.state())))
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.text.is_empty() {
            return Ok(());
        }
        let out: &mut dyn Write = if let Some((file, _)) = &mut self.file { file } else { &mut io::stdout().lock() };
        let written = self.meter.suspended(|| out.write_all(&self.text).and_then(|()| out.flush()));
        self.text.clear();
        written
    }
}
