//! Cutting delimited text into rows and cells, by RFC 4180.
//!
//! The usual readers take a quote that nothing closes to run to the end of the file, or to the next quote, and so lose
//! the rows between without a word. This one tells such a *stray* quote from one that is closed where its cell ends.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memchr3, memrchr};

use crate::Error;

const LINE_BREAKS: [char; 2] = ['\n', '\r'];

/// What becomes of a stray quote at the start of a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StrayQuotes {
    /// It is a letter like any other.
    AreText,
    /// It is a letter, but hides delimiters up to the next quote of its line. If the line has none, that is an error.
    AreRefused,
    /// The same without the error, for trying a delimiter that may be the wrong one.
    EndWithLine,
}

/// A part of a row.
enum Piece<'a> {
    /// Cells without quotes. They are cut only when asked for, so that rows can be counted quickly.
    Run(&'a str),
    Cell(Cow<'a, str>),
}

/// A row that is not blank.
pub(super) struct Record<'a> {
    /// The line on which it starts, from 1.
    pub line: usize,
    delimiter: u8,
    /// Most rows are one run, and keeping the last piece apart saves them an allocation.
    leading: Vec<Piece<'a>>,
    last: Piece<'a>,
}

impl Record<'_> {
    pub fn width(&self) -> usize {
        let width = |piece: &Piece<'_>| match piece {
            Piece::Run(run) => count(self.delimiter, run) + 1,
            Piece::Cell(_) => 1,
        };
        self.leading.iter().chain([&self.last]).map(width).sum()
    }

    /// The cells, without the spaces around them.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        let cells = self.leading.iter().chain([&self.last]).flat_map(|piece| {
            let (text, most_cells) = match piece {
                Piece::Run(run) => (*run, usize::MAX),
                Piece::Cell(cell) => (&**cell, 1),
            };
            text.splitn(most_cells, [char::from(self.delimiter)])
        });
        cells.map(str::trim)
    }

    fn is_blank(&self) -> bool {
        let is_blank = |piece: &Piece<'_>| match piece {
            Piece::Run(run) => run.chars().all(|letter| letter == char::from(self.delimiter) || letter.is_whitespace()),
            Piece::Cell(cell) => cell.trim().is_empty(),
        };
        self.leading.iter().all(is_blank) && is_blank(&self.last)
    }
}

#[derive(Clone)]
pub(super) struct Records<'a> {
    text: &'a str,
    delimiter: u8,
    strays: StrayQuotes,
    /// The next byte to read, and its line.
    at: usize,
    line: usize,
    /// The first and the last line of the first quoted cell whose lines could each be a row.
    suspect: Option<(usize, usize)>,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, delimiter: u8, strays: StrayQuotes) -> Self {
        Records { text, delimiter, strays, at: 0, line: 1, suspect: None }
    }

    pub fn bytes_read(&self) -> usize {
        self.at
    }

    /// What to say if two stray quotes may have passed for a pair.
    pub fn caution(&self) -> Option<String> {
        let (first, last) = self.suspect?;
        Some(format!("a quote on line {first} is closed only on line {last}, so those lines are read as one row"))
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn record(&mut self) -> Result<Record<'a>, Error> {
        let line = self.line;
        let mut leading = Vec::new();
        let last = loop {
            let rest = self.rest();
            let stop = memchr3(b'\n', b'\r', b'"', rest.as_bytes()).unwrap_or(rest.len());
            if !rest[stop..].starts_with('"') {
                self.at += stop;
                break Piece::Run(&rest[..stop]);
            }
            if let Some(before) = memrchr(self.delimiter, &rest.as_bytes()[..stop]) {
                leading.push(Piece::Run(&rest[..before]));
                self.at += before + 1;
            }
            let cell = Piece::Cell(self.cell()?);
            if self.rest().as_bytes().first() != Some(&self.delimiter) {
                break cell;
            }
            leading.push(cell);
            self.at += 1;
        };
        self.at += if self.rest().starts_with("\r\n") { 2 } else { self.rest().len().min(1) };
        self.line += 1;
        Ok(Record { line, delimiter: self.delimiter, leading, last })
    }

    /// Reads up to the delimiter or the line break that ends a cell.
    fn cell(&mut self) -> Result<Cow<'a, str>, Error> {
        let rest = self.rest();
        let Some(opened) = rest.trim_start_matches(' ').strip_prefix('"') else { return Ok(self.verbatim(0)) };
        let opening = rest.len() - opened.len();
        let Some(length) = closing_quote(opened) else { return self.unclosed() };
        let inside = &opened[..length];
        let closed = opening + length + 1;
        let end = closed + self.cell_length(&rest[closed..]);
        let line_breaks = count_line_breaks(inside);

        if !rest[closed..end].trim().is_empty() {
            return match self.strays {
                StrayQuotes::AreText => Ok(self.verbatim(0)),
                StrayQuotes::AreRefused | StrayQuotes::EndWithLine if line_breaks == 0 => Ok(self.verbatim(closed)),
                StrayQuotes::AreRefused | StrayQuotes::EndWithLine => self.unclosed(),
            };
        }
        if line_breaks > 0 && count(self.delimiter, inside) > 0 {
            match self.common_width(end) {
                Some(_) if self.strays == StrayQuotes::AreText => return Ok(self.verbatim(0)),
                // With two columns, any address of two lines with a comma would be suspect.
                Some(3..) if self.suspect.is_none() => self.suspect = Some((self.line, self.line + line_breaks)),
                _ => {}
            }
        }
        self.at += end;
        self.line += line_breaks;
        Ok(if inside.contains('"') { inside.replace("\"\"", "\"").into() } else { inside.into() })
    }

    /// Reads a cell as it stands. No delimiter among its first `skipped` bytes ends it.
    fn verbatim(&mut self, skipped: usize) -> Cow<'a, str> {
        let rest = self.rest();
        let length = skipped + self.cell_length(&rest[skipped..]);
        self.at += length;
        rest[..length].into()
    }

    /// Reads or refuses a cell whose quote has no partner on its line, nor a proper one below.
    fn unclosed(&mut self) -> Result<Cow<'a, str>, Error> {
        // After a space, RFC 4180 opens no quote.
        if self.strays != StrayQuotes::AreRefused || !self.rest().starts_with('"') {
            return Ok(self.verbatim(0));
        }
        let start: String = self.verbatim(0).chars().take(Error::QUOTED_LETTERS).collect();
        self.at = self.text.len();
        Err(Error::Shape(format!(
            "line {} opens a quote that is not closed, in `{start}`; close it, or remove it",
            self.line
        )))
    }

    fn cell_length(&self, text: &str) -> usize {
        let ends_cell = |byte: u8| byte == self.delimiter || byte == b'\n' || byte == b'\r';
        text.bytes().position(ends_cell).unwrap_or(text.len())
    }

    /// The width that each line with a part of the next `length` bytes would have without quoting, if they agree.
    fn common_width(&self, length: usize) -> Option<usize> {
        let start = self.text[..self.at].rfind(LINE_BREAKS).map_or(0, |found| found + 1);
        let past = self.at + length;
        let end = self.text[past..].find(LINE_BREAKS).map_or(self.text.len(), |found| past + found);
        let lines = self.text[start..end].split(LINE_BREAKS).filter(|line| !line.is_empty());
        let mut widths = lines.map(|line| count(self.delimiter, line) + 1);
        let first = widths.next()?;
        widths.all(|width| width == first).then_some(first)
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.at < self.text.len() {
            let record = self.record();
            if !record.as_ref().is_ok_and(Record::is_blank) {
                return Some(record);
            }
        }
        None
    }
}

fn count(byte: u8, text: &str) -> usize {
    memchr_iter(byte, text.as_bytes()).count()
}

fn count_line_breaks(text: &str) -> usize {
    count(b'\n', text).max(count(b'\r', text))
}

/// The place of the first quote that is not doubled.
fn closing_quote(text: &str) -> Option<usize> {
    let mut start = 0;
    loop {
        let quote = start + memchr(b'"', &text.as_bytes()[start..])?;
        if !text[quote + 1..].starts_with('"') {
            return Some(quote);
        }
        start = quote + 2;
    }
}
