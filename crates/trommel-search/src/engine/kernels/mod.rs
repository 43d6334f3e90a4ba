//! The kernels with which a GPU sweeps a plan's boxes, and the words in which it is sent them.
#![cfg_attr(not(feature = "gpu"), allow(dead_code, reason = "without a device, shaders are only printed"))]

mod flat;
pub(super) mod frame;
pub(super) mod loops;
mod tiled;
pub(super) mod work;

use trommel_gpu::{Capabilities, Shader};
use trommel_ir::Kernel;
use trommel_plan::{Kind, Machine, Shape};
use trommel_space::Space;

use super::Setup;
use crate::Error;
use frame::Target;

pub(crate) const HARDWARE_GPU: Machine = Machine {
    // A read through the cache, with its address.
    lookup: 4.0,
    // What a workgroup holds at most, since a box's last one is partly idle.
    idle_choices: 2048.0,
    // The other threads of a workgroup wait for its longest loop, so a rare longer one is left to the host.
    turns: 1 << 18,
    // A thread cannot be stopped, and on a full GPU each instruction takes it about ten nanoseconds.
    loop_instructions: (1 << 25) as f64,
    turn_limit: f64::INFINITY,
    // WebGPU's limit for the variables of a function.
    array_words: 2048,
    // Other threads hide the wait for memory.
    scattered_items: u32::MAX,
    lanes: 32,
    // A test, a jump, and the two instructions that bring the threads together again.
    branch: 4.0,
    surprise: 0.0,
    // A thread has to find its box.
    start: 60.0,
    // Many GPUs are slow at doubles, so a long polynomial still gets singles.
    deepest_singles: 15,
    emulates_doubles: false,
    kind: Kind::Threads,
    // More than a small GPU holds, and a quarter of what the largest do.
    threads: 1 << 16,
    // A low guess is the safe one: the first batches are then short.
    slowest_rate: 1e10,
};
/// Mesa's software GPU silently ends a thread's loops after 65,535 turns in all.
pub(super) const SOFTWARE_GPU: Machine = Machine {
    turn_limit: 30_000.0,
    loop_instructions: (1 << 23) as f64,
    threads: 4 * work::THREADS,
    slowest_rate: 1e6,
    ..HARDWARE_GPU
};

/// The sift if there is one, then the sweep.
pub(crate) fn shaders(space: &Space, setup: &Setup, capabilities: Capabilities) -> Result<Vec<Shader>, Error> {
    let plan = &setup.plan;
    let target = Target { space, plan, capacity: setup.capacity, subgroups: capabilities.subgroups };
    let sift = plan.sift.map(|(test, _)| flat::sift(target, test));
    let sweep = match plan.layout.shape {
        Shape::Tiled => tiled::sweep(target),
        Shape::Unrolled => flat::unrolled(target),
        Shape::Direct => flat::direct(target),
    };
    sift.into_iter().chain([sweep]).map(|kernel| unchecked_shader(kernel, capabilities)).collect()
}

#[expect(unsafe_code, reason = "wgpu's checks cost up to a tenth of a sweep")]
fn unchecked_shader(kernel: Kernel, capabilities: Capabilities) -> Result<Shader, Error> {
    let shader = Shader::generate(&kernel.verify()?, capabilities)?;
    // SAFETY: the kernel is one of this module's.
    // 1. Its own loops halve or count to a word, and a model's loops end with their count or their budget of turns.
    // 2. The decoder clamps each position to its slot and each place to the lists, and a filter declares no bounds for its loops' variables.
    // 3. Its only other memory is the scratch of `loops`, which clamps its index, as the graph does those of arrays.
    Ok(unsafe { shader.without_checks() })
}
