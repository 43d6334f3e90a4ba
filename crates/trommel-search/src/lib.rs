//! Runs exhaustive searches with exact answers.
//!
//! A search has three seams. A *strategy* decides which candidates need testing. An *engine* tests them with a fast
//! filter that may pass too much but never too little, and a *judge* with the interpreter's very bits takes the
//! survivors, so every back end gives the same answer. A *collector* keeps the results that were asked for.
//!
//! Each folder uses only those before it here: `collector`, `engine`, `strategy`, `search`, `answer`, `inquiry`. This
//! crate knows nothing of syntax or files.

mod answer;
mod collector;
mod engine;
mod error;
mod inquiry;
mod interrupt;
mod items;
mod judge;
mod options;
mod processor;
mod question;
#[doc(hidden)]
pub mod recovery;
mod scores;
mod search;
mod settings;
mod strategy;
mod task;
mod threads;

pub use answer::Answer;
pub use collector::Results;
pub use error::Error;
pub use inquiry::{Inquiry, Obstacle};
pub use interrupt::Interrupt;
pub use items::by_item;
pub use judge::is_result;
pub use options::Options;
pub use processor::{GPU_OPENING, Processor};
pub use question::Question;
pub use search::{Origin, Progress, Search, Snapshot, outline, plans, shaders};
pub use settings::{Backend, Goal, Precision, Settings, Tuning};
pub use threads::Threads;
