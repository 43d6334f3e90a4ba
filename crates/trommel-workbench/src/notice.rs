//! Errors and warnings, as the page shows them.

use std::ops::Range;

use serde::Serialize;
use trommel::Diagnostic;

/// A place in the text, in UTF-16 units, as JavaScript counts.
#[derive(Serialize)]
struct Place {
    start: usize,
    end: usize,
}

impl Place {
    fn new(text: &str, bytes: Range<usize>) -> Place {
        let units = |bytes: usize| text[..text.floor_char_boundary(bytes)].encode_utf16().count();
        Place { start: units(bytes.start), end: units(bytes.end) }
    }
}

#[derive(Serialize)]
pub struct Notice {
    /// What the command would print.
    message: String,
    places: Vec<Place>,
}

impl Notice {
    pub fn new(cause: impl std::fmt::Display) -> Notice {
        Notice { message: format!("error: {cause}"), places: Vec::new() }
    }

    pub fn warning(cause: &str) -> Notice {
        Notice { message: format!("warning: {cause}"), places: Vec::new() }
    }

    /// One whose place may lie in another text than the page's.
    pub fn apart(diagnostic: &Diagnostic) -> Notice {
        Notice { message: diagnostic.to_string(), places: Vec::new() }
    }

    /// One that marks some bytes of a text.
    pub fn marking(message: String, text: &str, spans: impl IntoIterator<Item = Range<usize>>) -> Notice {
        Notice { message, places: spans.into_iter().map(|span| Place::new(text, span)).collect() }
    }

    pub fn in_model(diagnostic: &Diagnostic, text: &str) -> Notice {
        Notice::marking(diagnostic.to_string(), text, diagnostic.span())
    }
}

impl From<trommel::Error> for Notice {
    fn from(error: trommel::Error) -> Notice {
        Notice { message: error.rendered(), places: Vec::new() }
    }
}
