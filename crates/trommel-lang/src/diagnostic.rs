//! Errors and warnings that show their place in the model.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// The most names that a suggestion lists, which is about a line of them.
const MOST_LISTED: usize = 12;
/// A name is near a wrong one if it takes no more than one edit for so many letters. With fewer, any
/// short name would be.
const LETTERS_PER_EDIT: usize = 3;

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
        let distance = |name: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &wrong.to_lowercase());
        let nearest = names.iter().map(|name| (distance(name), name)).min();
        match nearest {
            Some((distance, name)) if distance <= wrong.len().div_ceil(LETTERS_PER_EDIT) => {
                self.help(format!("did you mean `{name}`?"))
            }
            Some(_) => {
                let listed: Vec<_> = names.iter().take(MOST_LISTED).map(|name| format!("`{name}`")).collect();
                let more = if names.len() > MOST_LISTED { ", ..." } else { "" };
                self.help(format!("there are {}{more}", listed.join(", ")))
            }
            None => self,
        }
    }
}

/// A model's text, and the name to call it by.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl Source<'_> {
    pub fn quote(&self, span: Span) -> String {
        self.text[span.start..span.end].split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Some code with its place, for a message of one line.
    pub fn cite(&self, code: &str, span: Span) -> String {
        let (line, column) = self.line_and_column(span);
        format!("`{code}` ({}:{line}:{column})", self.name)
    }

    pub fn line_and_column(&self, span: Span) -> (usize, usize) {
        let before = &self.text[..span.start];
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
            let labels =
                complaint.labels.iter().map(|(at, label)| AnnotationKind::Context.span(at.start..at.end).label(*label));
            let pointer = AnnotationKind::Primary.span(span.start..span.end);
            let snippet = Snippet::source(self.text).path(self.name).annotation(pointer).annotations(labels);
            group = group.element(snippet);
        }
        if let Some(help) = &complaint.help {
            // A message is taken as ready for the terminal, and this one may quote a table.
            group = group.element(Level::HELP.message(help.replace(char::is_control, " ")));
        }
        let rendered = Renderer::plain().render(&[group]);
        Diagnostic {
            place: complaint.span.map(|span| self.line_and_column(span)),
            span: complaint.span.map(|span| span.start..span.end),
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
    rendered: String,
}

impl Diagnostic {
    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line and the column, from 1, unless the cause lies outside the model's text.
    pub fn place(&self) -> Option<(usize, usize)> {
        self.place
    }

    /// The bytes of the model's text that it points at.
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
