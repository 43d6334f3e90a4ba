//! What a back end does for the host.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::AtomicBool;

use super::store::Store;
use crate::Error;
use crate::plan::Plan;

/// Runs the shaders of a plan. One that works in the host's memory needs only [`Engine::dispatch`].
pub(super) trait Engine: Any + Send {
    /// The parameters are in the store. It may end early once the flag is set.
    fn dispatch(
        &mut self,
        plan: &Plan,
        store: &mut Store,
        pass: usize,
        groups: [u32; 3],
        interrupt: &AtomicBool,
    ) -> Result<(), Error>;

    /// Runs the draw that is this command of the plan.
    fn draw(&mut self, _plan: &Plan, _store: &mut Store, _command: usize, _vertices: u32, _clears_depth: bool) {
        unreachable!("a plan for a back end without a rasteriser has its own");
    }

    /// Starts all the work that has been asked for.
    fn end_frame(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Sleeps until that is done.
    fn wait(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Its own memory, if it has one.
    fn memory(&mut self) -> Option<&mut dyn DeviceMemory> {
        None
    }
}

/// Copies of the resources, which it keeps in step with those in the store.
pub(super) trait DeviceMemory {
    /// Follows a change of size in the store, in which the first words were kept. Those must have been uploaded.
    fn replace(&mut self, plan: &Plan, store: &mut Store, place: usize, kept: usize);

    /// Notes words that the host is about to change.
    fn note_write(&mut self, store: &mut Store, place: usize, run: Range<usize>);

    /// Sends what the device lacks.
    fn upload(&mut self, store: &mut Store, place: usize);

    /// Reads back what the host lacks.
    fn fetch(&mut self, store: &mut Store, place: usize) -> Result<(), Error>;

    /// Copies between two buffers. `words` are the first in each, and their number.
    fn copy(&mut self, store: &mut Store, places: [usize; 2], words: [usize; 3]);

    /// How often it has read contents back.
    fn readbacks(&self) -> usize;
}
