//! What stands for the GPU engine without the feature `gpu`. No device can then be opened, so none of it runs.

use std::ops::Range;
use std::task::Poll;

use trommel_gpu::Gpu;
use trommel_search::{Error, Tuning};

use crate::batch::BatchOutput;
use crate::blueprint::Blueprint;
use crate::starters::Rows;

pub(crate) enum GpuEngine {}

impl GpuEngine {
    pub fn is_native(_: &Gpu, _: &Blueprint) -> bool {
        false
    }

    pub fn new(_: &Gpu, _: &Blueprint, _: &Rows<'_>, _: Range<u64>, _: bool, _: Tuning) -> Result<Self, Error> {
        Err(trommel_gpu::Error::NoAdapter.into())
    }

    pub fn export(&mut self) -> Result<Option<Vec<u32>>, Error> {
        match *self {}
    }

    pub fn next(&mut self) -> Result<Poll<Option<BatchOutput>>, Error> {
        match *self {}
    }
}
