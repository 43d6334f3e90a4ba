//! What answers the page of Trommel's workbench. A server runs it, or a worker of the page itself.
//!
//! The page holds the whole state of its user's work, and sends it with each request. A [`Bench`] keeps only uploads,
//! and the models of the last runs. Bad input is an answer like any other, with an `error`.

#[cfg_attr(not(feature = "graph"), path = "no_documents.rs")]
mod documents;
mod explain;
mod fit;
mod folder;
mod inspect;
mod jobs;
mod members;
mod menu;
mod notice;
mod rows;
mod runs;
mod source;
mod uploads;
mod zoom;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use trommel::{Backend, Tuning};

pub use folder::{Folder, tidied};
pub use jobs::{Line, Message};
use notice::Notice;
use runs::Runs;
pub use uploads::LARGEST;
use uploads::Uploads;

/// What a workbench offers.
#[derive(Default)]
pub struct Setup {
    /// The model or the document that the page opens with. It must lie in the folder.
    pub file: Option<PathBuf>,
    /// The files that may be read.
    pub folder: Folder,
    /// What does the work.
    pub backend: Backend,
    /// Files by their paths. The models and documents among them make the menu.
    pub examples: &'static [(&'static str, &'static [u8])],
    /// It serves tests.
    pub tuning: Tuning,
}

/// What all requests share.
#[derive(Default)]
pub struct Bench {
    setup: Setup,
    uploads: Mutex<Uploads>,
    runs: Runs,
    #[cfg(feature = "graph")]
    graph_backend: documents::SharedBackend,
}

/// What answers one kind of question, or else says why its JSON is no such question.
pub type Answerer = fn(&Bench, &[u8]) -> serde_json::Result<Value>;

/// The questions that the page asks, by their names.
pub const QUESTIONS: [(&str, Answerer); 5] = [
    ("check", |bench, asked| answer(bench, asked, inspect::check)),
    ("explain", |bench, asked| answer(bench, asked, explain::explain)),
    ("fit", |bench, asked| answer(bench, asked, fit::fit)),
    ("members", |bench, asked| answer(bench, asked, members::read)),
    ("zoom", |bench, asked| answer(bench, asked, zoom::zoom)),
];

fn answer<T: DeserializeOwned>(
    bench: &Bench,
    asked: &[u8],
    work: fn(&Bench, T) -> Result<Value, Notice>,
) -> serde_json::Result<Value> {
    Ok(reply(work(bench, serde_json::from_slice(asked)?)))
}

fn reply(outcome: Result<Value, Notice>) -> Value {
    outcome.unwrap_or_else(|error| json!({"error": error}))
}

/// The answer that tells the page of a failure.
pub fn failure(cause: impl std::fmt::Display) -> Value {
    reply(Err(Notice::new(cause)))
}

impl Bench {
    /// One that has no uploads yet.
    pub fn new(setup: Setup) -> Bench {
        Bench { setup, ..Bench::default() }
    }

    /// What the page can open, and the limits that it must keep.
    pub fn menu(&self) -> Value {
        reply(menu::menu(self))
    }

    /// Takes in a dropped file. It gets one or two ids, which lie past those of earlier files, and past `after`.
    pub fn upload(&self, name: String, bytes: Vec<u8>, after: u64) -> Value {
        reply(self.uploads().take_in(name, bytes, after))
    }

    /// The bytes of an upload, which a page that has been reloaded no longer has. There are none once it is displaced.
    pub fn uploaded(&self, id: u64) -> Vec<u8> {
        let data = self.uploads().get(id, None);
        data.and_then(|data| Some(data.contents()?.bytes.clone())).unwrap_or_default()
    }

    fn uploads(&self) -> MutexGuard<'_, Uploads> {
        self.uploads.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
