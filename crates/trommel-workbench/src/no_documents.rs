//! What stands for shader graphs without the feature `graph`.

use serde_json::Value;

use crate::Bench;
use crate::jobs::{Halt, Link};
use crate::notice::Notice;
use crate::source::Source;

pub type Order = serde::de::IgnoredAny;

const REFUSAL: &str = "this page does not run shader graphs; `trommel serve` does";

pub fn check(_: &Source) -> Result<Value, Notice> {
    Err(Notice::new(REFUSAL))
}

pub fn run(_: &Bench, _: &Link<'_>, _: &Order) -> Result<(), Halt> {
    Err(Notice::new(REFUSAL).into())
}
