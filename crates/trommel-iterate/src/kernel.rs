//! The shader of an iteration. It reads one buffer of rows, and appends those that still run to another.

use trommel_gpu::{Capabilities, Header, Shader};
use trommel_ir::{Access, Builtin, KernelBuilder, MemoryId, NodeId, Op, Type};
use trommel_search::Error;

use crate::blueprint::Blueprint;
use crate::step_loop::StepLoop;

/// The threads of a workgroup: whole subgroups on any GPU, and within WebGPU's default limit.
pub(crate) const THREADS: u32 = 128;
/// A short step is repeated in the loop until a turn has about this many operations. More would hide the loop's test
/// better, but take longer to compile and compute further past a row's last step.
const OPERATIONS_PER_TURN: usize = 384;
const MOST_UNROLLED: usize = 32;

/// The words at the start of a buffer of rows.
pub(crate) mod head {
    /// How many rows follow.
    pub const COUNT: usize = 0;
    /// Whether its rows have yet to start. Their ids then count up from the next word.
    pub const IS_FRESH: usize = 1;
    pub const FIRST_ID: usize = 2;
    /// A zero that the driver cannot know of.
    pub const ZERO: usize = 3;
    pub const WORDS: usize = 4;
}

/// How long a thread may loop.
pub(crate) struct TurnLimits {
    /// The turns of the loops of one statement. A candidate that needs more becomes a stray.
    pub per_statement: u32,
    /// All the turns of a batch, of which each step is one.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code, reason = "only a device runs batches of this kernel"))]
    pub per_batch: usize,
}

impl TurnLimits {
    pub fn new(is_software: bool) -> TurnLimits {
        if is_software {
            // Mesa's software GPU silently ends a thread's loops after 65,535 turns in all.
            TurnLimits { per_statement: 1000, per_batch: 30_000 }
        } else {
            // Higher limits would make fewer strays, but a driver's watchdog ends a dispatch that runs for seconds.
            TurnLimits { per_statement: 1 << 14, per_batch: 1 << 22 }
        }
    }
}

#[expect(unsafe_code, reason = "wgpu's checks slow the loop of steps")]
pub(crate) fn shader(blueprint: &Blueprint, capabilities: Capabilities, is_software: bool) -> Result<Shader, Error> {
    let mut kernel = KernelBuilder::new(THREADS);
    let memories = [("log", Access::Atomic), ("before", Access::ReadOnly), ("after", Access::Atomic)];
    let [log, before, after] = memories.map(|(name, access)| kernel.memory(name, access));
    let group = kernel.builtin(Builtin::Workgroup);
    let local = kernel.builtin(Builtin::Thread);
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
        let is_fresh = kernel.join_words(Type::Bool, &[is_fresh]);
        let fresh_id = kernel.binary(Op::Add, first_id, thread);
        row[0] = kernel.select(is_fresh, fresh_id, row[0]);

        let is_emulated = !capabilities.float64 && blueprint.uses(|ty| ty == Type::F64);
        // Each op on an emulated double is a long function, so such a step is long already.
        let most_unrolled = if is_emulated { 1 } else { MOST_UNROLLED };
        let unrolled = (OPERATIONS_PER_TURN / blueprint.operations()).clamp(1, most_unrolled) as u32;
        let budget = TurnLimits::new(is_software).per_statement;
        let fence = if capabilities.float64 { zero } else { kernel.word(0) };
        let step_loop = StepLoop { blueprint, unrolled, budget, steps, is_fresh, fence };
        let outcome = step_loop.build(kernel, std::slice::from_ref(&row)).0.remove(0);
        let words: Vec<_> = outcome.variables.iter().map(|&variable| kernel.to_words(variable)).collect();
        let has_stopped = kernel.binary(Op::Lt, outcome.taken, steps);
        kernel.when(has_stopped, |kernel| {
            let mut record = vec![kernel.binary(Op::Add, first_step, outcome.taken), outcome.id];
            for field in &blueprint.record.fields {
                record.extend(&words[field.in_transition]);
            }
            append(kernel, log, Header::WORDS, &record);
        });
        let goes_on = kernel.not(has_stopped);
        // The variables lie between the id and the givens, which stay as they are.
        for (old, new) in row[1..].iter_mut().zip(words.concat()) {
            *old = new;
        }
        kernel.when(goes_on, |kernel| append(kernel, after, head::WORDS, &row));
    });
    let shader = Shader::generate(&kernel.finish().verify()?, capabilities)?;
    // SAFETY:
    // 1. The loop of steps counts down from a word, and a model's loops end with their budget of turns.
    // 2. A transition for lanes declares no bounds for its variables and givens.
    // 3. Every memory is read-only or atomic.
    Ok(unsafe { shader.without_checks() })
}

/// The indices of the words of an item, in a memory whose items follow a head.
fn places(kernel: &mut KernelBuilder, head: usize, item: NodeId, words: usize) -> Vec<NodeId> {
    let start = kernel.with_int(Op::Mul, item, words as i128);
    (head..head + words).map(|offset| kernel.with_int(Op::Add, start, offset as i128)).collect()
}

/// Adds an item to a memory whose first word counts them.
fn append(kernel: &mut KernelBuilder, memory: MemoryId, head: usize, words: &[NodeId]) {
    let count = kernel.word(0);
    let one = kernel.word(1);
    let item = kernel.atomic_add(memory, count, one);
    for (index, &word) in places(kernel, head, item, words.len()).into_iter().zip(words) {
        kernel.write(memory, index, &[word]);
    }
}
