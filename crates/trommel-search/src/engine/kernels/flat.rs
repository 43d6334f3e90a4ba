//! The kernels in which a thread has one outer choice: the sift, and the unrolled and the direct sweep.

use trommel_ir::{Kernel, KernelBuilder, NodeId, Op, VariableId};
use trommel_plan::settle;

use super::frame::{Frame, Target};
use super::work::{THREADS, head};

/// Lists the outer choices of each box that pass `test`, in scratch memory.
pub(super) fn sift(target: Target<'_>, test: NodeId) -> Kernel {
    let (mut kernel, frame) = Frame::new(target, true);
    let index = kernel.scale_and_add(frame.group, THREADS.into(), frame.thread);
    let exists = kernel.binary(Op::Lt, index, frame.words[head::OUTER]);
    kernel.when(exists, |kernel| {
        let cell = frame.cell(kernel, Some(index), None);
        let passes = target.plan.apply(&[test], kernel, &cell, &frame.threshold())[0];
        kernel.when(passes, |kernel| {
            let one = kernel.word(1);
            let place = kernel.atomic_add(frame.scratch, frame.box_number, one);
            let place = kernel.binary(Op::Add, frame.words[head::SIFTED], place);
            kernel.write(frame.scratch, place, &[index]);
        });
    });
    frame.finish(kernel)
}

/// A thread holds a prefix, and tests every arrangement of the items left.
pub(super) fn unrolled(target: Target<'_>) -> Kernel {
    sweep(target, arrangements)
}

/// A thread tests one candidate.
pub(super) fn direct(target: Target<'_>) -> Kernel {
    sweep(target, |kernel, frame, place, counter| {
        let only = kernel.word(0);
        if target.plan.filter.loop_work.is_some() {
            frame.within_allowance(kernel, |kernel| frame.examine(kernel, place, only, counter));
        } else {
            frame.examine(kernel, place, only, counter);
        }
    })
}

/// `visit` is given the place of the thread's outer choice, and the counter of its sure results.
fn sweep(target: Target<'_>, visit: impl FnOnce(&mut KernelBuilder, &Frame<'_>, NodeId, VariableId)) -> Kernel {
    let (mut kernel, frame) = Frame::new(target, false);
    frame.tally_sifted(&mut kernel);
    let zero = kernel.word(0);
    let count = frame.outer_count(&mut kernel);
    let counter = kernel.variable(zero);
    let place = kernel.scale_and_add(frame.group, THREADS.into(), frame.thread);
    let exists = kernel.binary(Op::Lt, place, count);
    kernel.when(exists, |kernel| visit(kernel, &frame, place, counter));
    frame.tally_results(&mut kernel, counter);
    frame.finish(kernel)
}

/// Tests every arrangement of the inner slots at once, and goes through them one by one only if any is unsure.
fn arrangements(kernel: &mut KernelBuilder, frame: &Frame<'_>, place: NodeId, counter: VariableId) {
    let Target { space, plan, .. } = frame.target;
    let outer = frame.outer_index(kernel, place);
    let tests = plan.unroll(space, kernel, &frame.words[head::WORDS..], outer, &frame.threshold());
    // At the end of a range, a box has only some of the arrangements.
    let is_partial = kernel.with_int(Op::Lt, frame.words[head::INNER], tests.len() as i128);
    let (unsettled, settled) = settle(kernel, &tests, is_partial);
    kernel.set(counter, settled);
    kernel.when(unsettled, |kernel| {
        kernel.count_to(frame.words[head::INNER], |kernel, inner| {
            frame.examine(kernel, place, inner, counter);
        });
    });
}
