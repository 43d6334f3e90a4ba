//! Coroutines as the fibers of Windows.

use std::cell::Cell;
use std::ffi::c_void;
use std::io;
use std::rc::Rc;

use windows_sys::Win32::System::Threading::{
    ConvertFiberToThread, ConvertThreadToFiber, CreateFiber, DeleteFiber, SwitchToFiber,
};

use crate::host::Pause;

/// What a fiber and its caller tell each other.
#[derive(Default)]
pub(crate) struct Yielder {
    caller: Cell<*mut c_void>,
    launch: Cell<Option<*const dyn Fn(*const Yielder)>>,
    pause: Cell<Option<Pause>>,
}

/// A fiber, which runs one coroutine after another.
pub(crate) struct Stack {
    fiber: *mut c_void,
    yielder: Rc<Yielder>,
}

/// A coroutine that is abandoned when dropped, since generated code cannot be unwound.
pub(crate) struct Paused {
    stack: Option<Stack>,
    _launch: Rc<dyn Fn(*const Yielder)>,
}

impl Yielder {
    /// # Safety
    /// It must be called on its own fiber.
    pub unsafe fn suspend(&self, pause: Pause) {
        self.pause.set(Some(pause));
        // SAFETY: the caller is a fiber for as long as it waits for this one.
        unsafe { SwitchToFiber(self.caller.get()) };
    }
}

unsafe extern "system" fn serve(yielder: *mut c_void) {
    // SAFETY: a stack keeps its yielder until the fiber is deleted, and a coroutine its launch while it can be resumed.
    unsafe {
        let yielder = &*yielder.cast::<Yielder>();
        loop {
            if let Some(launch) = yielder.launch.take() {
                (*launch)(yielder);
            }
            SwitchToFiber(yielder.caller.get());
        }
    }
}

impl Stack {
    pub fn new(bytes: usize) -> io::Result<Stack> {
        let yielder = Rc::new(Yielder::default());
        // SAFETY: `serve` is given the yielder that it expects.
        let fiber = unsafe { CreateFiber(bytes, Some(serve), Rc::as_ptr(&yielder).cast()) };
        if fiber.is_null() { Err(io::Error::last_os_error()) } else { Ok(Stack { fiber, yielder }) }
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: the fiber is not running, and nothing on its stack has a destructor.
        unsafe { DeleteFiber(self.fiber) };
    }
}

impl Paused {
    /// One that has yet to start. Nothing on its stack may need a destructor.
    pub fn new(stack: Stack, launch: impl FnOnce(*const Yielder) + Copy + 'static) -> Paused {
        #[expect(clippy::redundant_closure, reason = "the closure calls a copy, and so can be called by reference")]
        let launch: Rc<dyn Fn(*const Yielder)> = Rc::new(move |yielder| launch(yielder));
        stack.yielder.launch.set(Some(Rc::as_ptr(&launch)));
        Paused { stack: Some(stack), _launch: launch }
    }

    /// Runs to the next pause. At the end it gives none, and hands the stack back.
    pub fn resume(&mut self, stack: &mut Option<Stack>) -> Option<Pause> {
        let Stack { fiber, yielder } = self.stack.as_ref()?;
        // SAFETY: only a fiber can switch to another, so the thread is one meanwhile. The other is not running.
        unsafe {
            yielder.caller.set(ConvertThreadToFiber(std::ptr::null()));
            assert!(!yielder.caller.get().is_null(), "a thread cannot become a fiber: {}", io::Error::last_os_error());
            SwitchToFiber(*fiber);
            ConvertFiberToThread();
        }
        let pause = yielder.pause.take();
        if pause.is_none() {
            *stack = self.stack.take();
        }
        pause
    }
}
