//! Errors and warnings, as the page shows them.

use serde::Serialize;
use trommel::{Diagnostic, graph};

/// A place in the text.
#[derive(Serialize)]
#[serde(untagged)]
enum Place {
    /// In UTF-16 units, as JavaScript counts.
    Span {
        start: usize,
        end: usize,
    },
    Node {
        function: String,
        node: Option<String>,
    },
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

    pub fn in_model(diagnostic: &Diagnostic, text: &str) -> Notice {
        let units = |bytes: usize| text[..bytes].encode_utf16().count();
        let place = diagnostic.span().map(|span| Place::Span { start: units(span.start), end: units(span.end) });
        Notice { message: diagnostic.to_string(), places: place.into_iter().collect() }
    }

    pub fn in_document(error: &graph::Error, name: &str) -> Notice {
        let faults = if let graph::Error::Faults(faults) = error { &faults[..] } else { &[] };
        let place =
            |fault: &graph::Fault| Some(Place::Node { function: fault.function.clone()?, node: fault.node.clone() });
        Notice { message: error.rendered(name), places: faults.iter().filter_map(place).collect() }
    }
}

impl From<trommel::Error> for Notice {
    fn from(error: trommel::Error) -> Notice {
        Notice { message: error.rendered(), places: Vec::new() }
    }
}
