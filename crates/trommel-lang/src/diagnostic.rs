//! Errors and warnings that show their place in the model.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::hints::likeliest;
use crate::joining::{File, Piece};

/// The most names that a suggestion lists, which is about a line of them.
const MOST_LISTED: usize = 12;

/// A range of the model's text, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }
}

/// An error or a warning that has not been laid out as a [`Diagnostic`] yet.
#[derive(Clone, Debug)]
pub(crate) struct Complaint {
    pub message: String,
    span: Option<Span>,
    labels: Vec<(Span, &'static str)>,
    help: Option<String>,
}

pub(crate) type Result<T> = std::result::Result<T, Complaint>;

impl Complaint {
    pub fn at(span: Span, message: impl Into<String>) -> Self {
        Complaint { span: Some(span), ..Complaint::general(message) }
    }

    /// A complaint about no one place.
    pub fn general(message: impl Into<String>) -> Self {
        Complaint { message: message.into(), span: None, labels: Vec::new(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Complaint { help: Some(help.into()), ..self }
    }

    pub fn label(mut self, span: Span, label: &'static str) -> Self {
        self.labels.push((span, label));
        self
    }

    /// Suggests the name nearest to `wrong`, or lists the first few if none is near.
    pub fn suggest<'a>(self, wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        let names: Vec<_> = names.into_iter().filter(|name| !name.is_empty()).collect();
        match (likeliest(wrong, &names), names.first()) {
            (Some(name), _) => self.help(format!("did you mean `{name}`?")),
            (None, Some(_)) => {
                let listed: Vec<_> = names.iter().take(MOST_LISTED).map(|name| format!("`{name}`")).collect();
                let more = if names.len() > MOST_LISTED { ", ..." } else { "" };
                self.help(format!("there are {}{more}", listed.join(", ")))
            }
            (None, None) => self,
        }
    }
}

/// A model's text, and the name to call it by.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
    /// Where its parts come from, if it is joined from files.
    pub files: &'a [File],
    pub pieces: &'a [Piece],
}

impl<'a> Source<'a> {
    pub fn alone(name: &'a str, text: &'a str) -> Self {
        Source { name, text, files: &[], pieces: &[] }
    }

    /// The file in which a span starts, and the span in that.
    pub fn file_of(&self, span: Span) -> Option<(&'a File, Span)> {
        let piece = self.pieces[..self.pieces.partition_point(|piece| piece.start <= span.start)].last()?;
        let file = &self.files[piece.file];
        let own = |at: usize| (at - piece.start + piece.offset).min(file.text.len());
        Some((file, Span { start: own(span.start), end: own(span.end) }))
    }

    fn locate(&self, span: Span) -> (Source<'a>, Span) {
        self.file_of(span).map_or((*self, span), |(file, span)| (Source::alone(&file.name, &file.text), span))
    }

    pub fn quote(&self, span: Span) -> String {
        self.text[span.start..span.end].split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Some code with its place, for a message of one line.
    pub fn cite(&self, code: &str, span: Span) -> String {
        let (line, column) = self.line_and_column(span);
        format!("`{code}` ({}:{line}:{column})", self.locate(span).0.name)
    }

    pub fn line_and_column(&self, span: Span) -> (usize, usize) {
        let (file, span) = self.locate(span);
        let before = &file.text[..span.start];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&it| it != '\n').count() + 1;
        (line, column)
    }

    pub fn error(&self, complaint: Complaint) -> Diagnostic {
        self.lay_out(Level::ERROR, complaint)
    }

    pub fn warning(&self, complaint: Complaint) -> Diagnostic {
        self.lay_out(Level::WARNING, complaint)
    }

    fn lay_out(&self, level: Level<'_>, complaint: Complaint) -> Diagnostic {
        let mut group = Group::with_title(level.primary_title(&complaint.message));
        if let Some(span) = complaint.span {
            let (file, span) = self.locate(span);
            let snippet = |file: Source<'a>| Snippet::source(file.text).path(file.name);
            let mut own = snippet(file).annotation(AnnotationKind::Primary.span(span.start..span.end));
            let mut others = Vec::new();
            for &(at, label) in &complaint.labels {
                let (other, at) = self.locate(at);
                let annotation = AnnotationKind::Context.span(at.start..at.end).label(label);
                if other.name == file.name {
                    own = own.annotation(annotation);
                } else {
                    others.push(snippet(other).annotation(annotation));
                }
            }
            group = group.element(own).elements(others);
        }
        if let Some(help) = &complaint.help {
            // A message is taken as ready for the terminal, and this one may quote a table.
            group = group.element(Level::HELP.message(help.replace(char::is_control, " ")));
        }
        let rendered = Renderer::plain().render(&[group]);
        let in_model = |span| self.file_of(span).map_or(span, |(file, own)| file.used_at.unwrap_or(own));
        let used = complaint.span.and_then(|span| self.file_of(span)).filter(|(file, _)| file.used_at.is_some());
        Diagnostic {
            place: complaint.span.map(|span| self.line_and_column(span)),
            span: complaint.span.map(in_model).map(|span| span.start..span.end),
            used_file: used.map(|(file, _)| file.name.clone()),
            message: complaint.message,
            rendered,
        }
    }
}

/// An error or a warning about a model. It displays with the source line, a pointer and any suggestion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    message: String,
    place: Option<(usize, usize)>,
    span: Option<Range<usize>>,
    used_file: Option<String>,
    rendered: String,
}

impl Diagnostic {
    /// The same with a last line that says for whom the model was compiled.
    pub(crate) fn about(self, whom: &str) -> Diagnostic {
        Diagnostic { rendered: format!("{}\nnote: this is for {whom}", self.rendered), ..self }
    }

    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line and the column, from 1, unless the cause lies outside the model's text.
    pub fn place(&self) -> Option<(usize, usize)> {
        self.place
    }

    /// The file in which that place lies, if it is one that the model uses.
    pub fn used_file(&self) -> Option<&str> {
        self.used_file.as_deref()
    }

    /// The bytes of the model's text that it points at: for a place in a used file, the `use` that leads there.
    pub fn span(&self) -> Option<Range<usize>> {
        self.span.clone()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.rendered)
    }
}

impl std::error::Error for Diagnostic {}
