//! Coroutines that switch stacks by themselves, through corosensei.

pub(crate) use corosensei::stack::DefaultStack as Stack;
use corosensei::{Coroutine, CoroutineResult};

use crate::host::Pause;

pub(crate) type Yielder = corosensei::Yielder<(), Pause>;

/// A coroutine that is abandoned when dropped, since generated code cannot be unwound.
pub(crate) struct Paused(Option<Coroutine<(), Pause, ()>>);

impl Paused {
    /// One that has yet to start. Nothing on its stack may need a destructor.
    pub fn new(stack: Stack, launch: impl FnOnce(*const Yielder) + Copy + 'static) -> Paused {
        Paused(Some(Coroutine::with_stack(stack, move |yielder, ()| launch(yielder))))
    }

    /// Runs to the next pause. At the end it gives none, and hands the stack back.
    pub fn resume(&mut self, stack: &mut Option<Stack>) -> Option<Pause> {
        if let CoroutineResult::Yield(pause) = self.0.as_mut()?.resume(()) {
            return Some(pause);
        }
        *stack = self.0.take().map(Coroutine::into_stack);
        None
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        if let Some(coroutine) = &mut self.0 {
            // SAFETY: nothing on its stack has a destructor.
            unsafe { coroutine.force_reset() };
        }
    }
}
