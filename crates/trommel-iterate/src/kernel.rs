//! The shader of an iteration. It reads one buffer of rows, and appends those that still run to another.

use trommel_gpu::{Capabilities, Header, Shader};
use trommel_ir::{Access, Builtin, KernelBuilder, MemoryId, NodeId, Op, Type};
use trommel_search::Error;

use crate::blueprint::Blueprint;
use crate::step_loop::StepLoop;

pub(crate) const THREADS: u32 = 128;

/// The words at the start of a buffer.
pub(crate) mod head {
    pub const COUNT: usize = 0;
    /// Whether its rows have yet to start. Their ids then count up from the next word.
    pub const IS_FRESH: usize = 1;
    pub const FIRST_ID: usize = 2;
    /// A zero that the driver cannot know of.
    pub const ZERO: usize = 3;
    pub const WORDS: usize = 4;
}

/// The loop turns that one statement may take, and those of a thread in a batch.
pub(crate) fn turn_limits(is_software: bool) -> (u32, usize) {
    // Mesa's software GPU silently ends a thread's loops after 65,535 turns in all.
    if is_software { (1000, 30_000) } else { (1 << 14, 1 << 22) }
}

#[expect(unsafe_code, reason = "wgpu's checks slow the loop of steps")]
pub(crate) fn shader(blueprint: &Blueprint, capabilities: Capabilities, is_software: bool) -> Result<Shader, Error> {
    let mut kernel = KernelBuilder::new(THREADS);
    let memories = [("log", Access::Atomic), ("before", Access::ReadOnly), ("after", Access::Atomic)];
    let [log, before, after] = memories.map(|(name, access)| kernel.memory(name, access));
    let (group, local) = (kernel.builtin(Builtin::Workgroup), kernel.builtin(Builtin::Thread));
    let thread = kernel.scale_and_add(group, THREADS.into(), local);
    let [count, is_fresh, first_id, zero] = [head::COUNT, head::IS_FRESH, head::FIRST_ID, head::ZERO].map(|place| {
        let place = kernel.word(place as u32);
        kernel.load(before, place)
    });
    let has_row = kernel.binary(Op::Lt, thread, count);
    kernel.when(has_row, |kernel| {
        let [first_step, steps] = [Header::FIRST_STEP, Header::STEPS].map(|place| {
            let place = kernel.word(place as u32);
            kernel.read(log, place)[0]
        });
        let indices = places(kernel, head::WORDS, thread, blueprint.row_words);
        let mut row: Vec<_> = indices.into_iter().map(|index| kernel.load(before, index)).collect();
        let (is_fresh, fresh_id) =
            (kernel.join_words(Type::Bool, &[is_fresh]), kernel.binary(Op::Add, first_id, thread));
        row[0] = kernel.select(is_fresh, fresh_id, row[0]);

        let is_emulated = !capabilities.float64 && blueprint.uses(|ty| ty == Type::F64);
        let unrolled = if is_emulated { 1 } else { (384 / blueprint.weight().0).clamp(1, 32) as u32 };
        let (budget, fence) = (turn_limits(is_software).0, if capabilities.float64 { zero } else { kernel.word(0) });
        let step_loop = StepLoop { blueprint, unrolled, budget, steps, is_fresh, fence };
        let outcome = step_loop.build(kernel, std::slice::from_ref(&row)).0.remove(0);
        let words: Vec<_> = outcome.variables.iter().map(|&variable| kernel.to_words(variable)).collect();
        let has_stopped = kernel.binary(Op::Lt, outcome.taken, steps);
        kernel.when(has_stopped, |kernel| {
            let head = [kernel.binary(Op::Add, first_step, outcome.taken), outcome.id];
            let fields = blueprint.record.fields.iter().flat_map(|&(own, ..)| words[own].clone());
            append(kernel, log, Header::WORDS, &head.into_iter().chain(fields).collect::<Vec<_>>());
        });
        let goes_on = kernel.not(has_stopped);
        row[1..].iter_mut().zip(words.concat()).for_each(|(old, new)| *old = new);
        kernel.when(goes_on, |kernel| append(kernel, after, head::WORDS, &row));
    });
    let shader = Shader::generate(&kernel.finish().verify()?, capabilities)?;
    // SAFETY: 1. The loop of steps counts down from a word, and a model's loops end with their budget of turns.
    // 2. A rule for lanes declares no bounds for its variables and givens. 3. Every memory is read-only or atomic.
    Ok(unsafe { shader.without_checks() })
}

/// The indices of the words of an item, in a memory whose items follow a head.
fn places(kernel: &mut KernelBuilder, head: usize, item: NodeId, words: usize) -> Vec<NodeId> {
    let start = kernel.with_int(Op::Mul, item, words as i128);
    (head..head + words).map(|offset| kernel.with_int(Op::Add, start, offset as i128)).collect()
}

/// Adds an item to a memory whose first word counts them.
fn append(kernel: &mut KernelBuilder, memory: MemoryId, head: usize, words: &[NodeId]) {
    let (count, one) = (kernel.word(0), kernel.word(1));
    let item = kernel.atomic_add(memory, count, one);
    places(kernel, head, item, words.len())
        .into_iter()
        .zip(words)
        .for_each(|(at, &word)| kernel.write(memory, at, &[word]));
}
