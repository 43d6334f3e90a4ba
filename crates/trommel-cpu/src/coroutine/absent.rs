//! WebAssembly cannot switch stacks, so there a kernel that pauses cannot be run.

use std::io;

use crate::host::Pause;

pub(crate) enum Yielder {}
pub(crate) struct Stack;
pub(crate) struct Paused;

impl Yielder {
    /// # Safety
    /// There is none to call it on.
    pub unsafe fn suspend(&self, _: Pause) {
        match *self {}
    }
}

impl Stack {
    pub fn new(_: usize) -> io::Result<Stack> {
        Err(io::Error::other("WebAssembly cannot pause a kernel"))
    }
}

impl Paused {
    pub fn new(_: Stack, _: impl FnOnce(*const Yielder)) -> Paused {
        unreachable!("no stack can be made")
    }

    pub fn resume(&mut self, _: &mut Option<Stack>) -> Option<Pause> {
        unreachable!("no stack can be made")
    }
}
