//! Any text is a document that becomes shaders, or gets an error.
#![no_main]

use trommel::graph::Document;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(document) = Document::from_text(text) {
        document.shaders().ok();
    }
});
