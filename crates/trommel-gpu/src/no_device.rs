//! What stands for a device without the feature `device`, so that other crates need not mind the feature.

use crate::{Adapter, Error, Request};

/// There are none.
pub fn adapters() -> Vec<Adapter> {
    Vec::new()
}

/// An open device, of which there can be none.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Gpu {}

impl Gpu {
    /// Always fails.
    pub fn open(_: Request) -> Result<Gpu, Error> {
        Err(Error::Open("this program was built without the feature `gpu`".to_owned()))
    }

    /// The adapter.
    pub fn adapter(&self) -> &Adapter {
        match *self {}
    }
}
