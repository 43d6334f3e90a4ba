//! Running generated code on a stack of its own, so that it can pause.
#![expect(unsafe_code, reason = "a paused stack is abandoned, and not unwound")]

// corosensei does not support Windows on ARM. The unit tests on any Windows take its place, so that they run fibers.
#[cfg_attr(all(windows, any(target_arch = "aarch64", test)), path = "fibers.rs")]
#[cfg_attr(target_family = "wasm", path = "absent.rs")]
#[cfg_attr(not(any(target_family = "wasm", all(windows, any(target_arch = "aarch64", test)))), path = "switched.rs")]
mod system;

pub(crate) use system::{Paused, Stack, Yielder};

#[cfg(all(test, not(target_family = "wasm")))]
mod tests {
    use super::*;

    #[test]
    fn a_stack_serves_one_coroutine_after_another_and_may_be_abandoned() {
        let count = |yielder: *const Yielder| {
            for number in 0..2 {
                // SAFETY: it is the yielder of the coroutine in which this runs.
                unsafe { (*yielder).suspend(Some((number, 0..0))) };
            }
        };
        let mut stack = Some(Stack::new(1 << 16).unwrap());
        for _ in 0..2 {
            let mut paused = Paused::new(stack.take().unwrap(), count);
            let pauses: Vec<_> = std::iter::from_fn(|| paused.resume(&mut stack)).collect();
            assert_eq!(pauses, [Some((0, 0..0)), Some((1, 0..0))]);
            assert!(paused.resume(&mut stack).is_none() && stack.is_some());
        }
        assert!(Paused::new(stack.take().unwrap(), count).resume(&mut stack).is_some() && stack.is_none());
    }
}
