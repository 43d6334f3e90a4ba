//! The tiled sweep. A thread keeps the values of a few outer choices in registers. Its workgroup fills a table with
//! the values of inner choices, tile by tile, and the innermost loop computes only what needs both.

use trommel_ir::{Access, Kernel, KernelBuilder, MemoryId, NodeId, Op, Statement, Type, VariableId, transplant};
use trommel_plan::CHUNK;

use super::frame::{Frame, Target};
use super::work::{THREADS, head};

/// The words of workgroup memory that are read at once.
const QUAD: usize = 4;

struct Sweep<'a> {
    frame: &'a Frame<'a>,
    tile: MemoryId,
    /// The quads of the tile for one inner choice.
    quads: usize,
    /// The place of the thread's first outer choice. The others follow a workgroup apart.
    first_place: NodeId,
    outer_count: NodeId,
    /// The sure results found by examining cells.
    counter: VariableId,
}

/// An outer choice that a thread holds.
struct Held {
    values: Vec<NodeId>,
    /// Its sure results in the innermost loop.
    counter: VariableId,
}

fn divided_up(kernel: &mut KernelBuilder, count: NodeId, by: u32) -> NodeId {
    let raised = kernel.with_int(Op::Add, count, (by - 1).into());
    kernel.with_int(Op::Div, raised, by.into())
}

/// A place, or the last one if it is past `count`. Repeating the last choice keeps tests out of the innermost loop.
fn within(kernel: &mut KernelBuilder, place: NodeId, count: NodeId) -> NodeId {
    let last = kernel.with_int(Op::Sub, count, 1);
    kernel.binary(Op::Min, place, last)
}

/// How many of `count` are left from `start`, up to `most`.
fn left(kernel: &mut KernelBuilder, count: NodeId, start: NodeId, most: u32) -> NodeId {
    let rest = kernel.binary(Op::Sub, count, start);
    kernel.with_int(Op::Min, rest, most.into())
}

pub(super) fn sweep(target: Target<'_>) -> Kernel {
    let (mut kernel, frame) = Frame::new(target, false);
    let plan = target.plan;
    frame.tally_sifted(&mut kernel);
    let quads = plan.words(&plan.inner_values).div_ceil(QUAD);
    let tile = kernel.memory("tile", Access::Workgroup { cells: THREADS * quads.max(1) as u32 });
    let zero = kernel.word(0);
    let inner_count = frame.words[head::INNER];
    let outer_count = frame.outer_count(&mut kernel);
    // A workgroup crosses one block of outer choices with one chunk of inner ones.
    let chunks = divided_up(&mut kernel, inner_count, CHUNK);
    let block = kernel.binary(Op::Div, frame.group, chunks);
    let chunk = kernel.binary(Op::Rem, frame.group, chunks);
    let block_start = kernel.with_int(Op::Mul, block, i128::from(THREADS) * plan.choices_per_thread() as i128);
    let is_needed = kernel.binary(Op::Lt, block_start, outer_count);
    let counter = kernel.variable(zero);
    let first_place = kernel.binary(Op::Add, block_start, frame.thread);
    let sweep = Sweep { frame: &frame, tile, quads, first_place, outer_count, counter };
    kernel.when(is_needed, |kernel| {
        let held = sweep.hold_outer_choices(kernel);
        let chunk_start = kernel.with_int(Op::Mul, chunk, CHUNK.into());
        let length = left(kernel, inner_count, chunk_start, CHUNK);
        let tiles = divided_up(kernel, length, THREADS);
        kernel.count_to(tiles, |kernel, number| {
            let tile_start = kernel.scale_and_add(number, THREADS.into(), chunk_start);
            sweep.fill_tile(kernel, tile_start);
            let length = left(kernel, inner_count, tile_start, THREADS);
            let turns = divided_up(kernel, length, plan.choices_per_turn() as u32);
            kernel.count_to(turns, |kernel, turn| sweep.turn(kernel, &held, tile_start, length, turn));
        });
        sweep.add_counters(kernel, &held);
        frame.tally_results(kernel, counter);
    });
    frame.finish(kernel)
}

impl Sweep<'_> {
    fn place(&self, kernel: &mut KernelBuilder, choice: NodeId) -> NodeId {
        kernel.scale_and_add(choice, THREADS.into(), self.first_place)
    }

    /// Computes the outer values in a loop that shifts them through the registers, so that its code stands once.
    fn hold_outer_choices(&self, kernel: &mut KernelBuilder) -> Vec<Held> {
        let plan = self.frame.target.plan;
        let mut register = |&value: &NodeId| {
            let blank = kernel.constant(plan.filter.emitter.ty(value), Default::default());
            kernel.variable(blank)
        };
        let registers: Vec<Vec<_>> =
            (0..plan.choices_per_thread()).map(|_| plan.outer_values.iter().map(&mut register).collect()).collect();
        let count = kernel.word(registers.len() as u32);
        let zero = kernel.word(0);
        kernel.count_to(count, |kernel, choice| {
            let place = self.place(kernel, choice);
            let place = within(kernel, place, self.outer_count);
            let index = self.frame.outer_index(kernel, place);
            let cell = self.frame.cell(kernel, Some(index), None);
            let mut values = plan.apply(&plan.outer_values, kernel, &cell, &self.frame.threshold());
            for row in registers.iter().rev() {
                let displaced = row.iter().map(|&register| kernel.get(register)).collect();
                for (&register, value) in row.iter().zip(values) {
                    kernel.set(register, value);
                }
                values = displaced;
            }
        });
        let held = |row: &Vec<VariableId>| Held {
            values: row.iter().map(|&it| kernel.get(it)).collect(),
            counter: kernel.variable(zero),
        };
        registers.iter().map(held).collect()
    }

    /// Entries lie side by side for each quad, so that the threads that fill the tile write to different banks.
    fn quad_index(&self, kernel: &mut KernelBuilder, entry: NodeId, quad: usize) -> NodeId {
        let offset = kernel.word(quad as u32 * THREADS);
        kernel.binary(Op::Add, entry, offset)
    }

    fn fill_tile(&self, kernel: &mut KernelBuilder, start: NodeId) {
        let plan = self.frame.target.plan;
        let index = kernel.binary(Op::Add, start, self.frame.thread);
        let index = within(kernel, index, self.frame.words[head::INNER]);
        let cell = self.frame.cell(kernel, None, Some(index));
        let values = plan.apply(&plan.inner_values, kernel, &cell, &self.frame.threshold());
        let mut words: Vec<_> = values.into_iter().flat_map(|value| kernel.to_words(value)).collect();
        words.resize(QUAD * self.quads, kernel.word(0));
        // The values are computed while other threads may still read the last tile.
        kernel.push(Statement::Compute(words.clone()));
        kernel.push(Statement::Barrier);
        for (quad, words) in words.chunks(QUAD).enumerate() {
            let index = self.quad_index(kernel, self.frame.thread, quad);
            kernel.write(self.tile, index, words);
        }
        kernel.push(Statement::Barrier);
    }

    fn read_entry(&self, kernel: &mut KernelBuilder, entry: NodeId) -> Vec<NodeId> {
        let plan = self.frame.target.plan;
        let mut words = Vec::new();
        for quad in 0..self.quads {
            let index = self.quad_index(kernel, entry, quad);
            words.extend(kernel.read(self.tile, index));
        }
        let mut words = &words[..];
        let mut value = |&value: &NodeId| {
            let ty = plan.filter.emitter.ty(value);
            kernel.join_words(ty, words.split_off(..ty.words()).unwrap_or_default())
        };
        plan.inner_values.iter().map(&mut value).collect()
    }

    /// Tests a few entries of the tile against every outer choice.
    fn turn(&self, kernel: &mut KernelBuilder, held: &[Held], tile_start: NodeId, length: NodeId, turn: NodeId) {
        let plan = self.frame.target.plan;
        let first = kernel.with_int(Op::Mul, turn, plan.choices_per_turn() as i128);
        let mut unsettled = Vec::new();
        for step in 0..plan.choices_per_turn() {
            let entry = kernel.with_int(Op::Add, first, step as i128);
            let inner = self.read_entry(kernel, entry);
            let mut test = |choice: &Held| {
                let known = plan.outer_values.iter().zip(&choice.values).chain(plan.inner_values.iter().zip(&inner));
                let known = known.map(|(&value, &copy)| (value, copy));
                transplant(&plan.filter.emitter, &[plan.test.sure, plan.test.maybe], kernel, known)
            };
            let tests: Vec<_> = held.iter().map(&mut test).collect();
            let unsure: Vec<_> = tests.iter().map(|test| kernel.and_not(test[1], test[0])).collect();
            let any_unsure = kernel.any(&unsure);
            let exists = kernel.binary(Op::Lt, entry, length);
            // An entry that is examined is counted there, since a driver may round the same code in two ways.
            let is_counted = kernel.and_not(exists, any_unsure);
            for (choice, test) in held.iter().zip(&tests).filter(|_| plan.counts) {
                let counts = kernel.and(is_counted, test[0]);
                let before = kernel.get(choice.counter);
                let after = kernel.with_int(Op::Add, before, 1);
                let count = kernel.select(counts, after, before);
                kernel.set(choice.counter, count);
            }
            kernel.push(Statement::Compute(vec![any_unsure]));
            unsettled.push(any_unsure);
        }
        let any = kernel.any(&unsettled);
        kernel.when(any, |kernel| {
            let mut set = kernel.word(0);
            for &flag in unsettled.iter().rev() {
                let bit = kernel.cast(flag, Type::U32);
                set = kernel.scale_and_add(set, 2, bit);
            }
            let first = kernel.binary(Op::Add, tile_start, first);
            self.examine_entries(kernel, first, set);
        });
    }

    /// Examines the inner choices from `first` on whose bits are in `set`.
    fn examine_entries(&self, kernel: &mut KernelBuilder, first: NodeId, set: NodeId) {
        let pending = kernel.variable(set);
        // Only the choices that exist get a turn, or a box with few would cost as much as a full one.
        let first_place = kernel.binary(Op::Min, self.first_place, self.outer_count);
        let places = kernel.binary(Op::Sub, self.outer_count, first_place);
        let choices = divided_up(kernel, places, THREADS);
        let choices = kernel.with_int(Op::Min, choices, self.frame.target.plan.choices_per_thread() as i128);
        kernel.repeat(|kernel| {
            let set = kernel.get(pending);
            let any = kernel.join_words(Type::Bool, &[set]);
            let step = kernel.unary(Op::TrailingZeros, set);
            let inner = kernel.binary(Op::Add, first, step);
            let exists = kernel.binary(Op::Lt, inner, self.frame.words[head::INNER]);
            let goes_on = kernel.and(any, exists);
            kernel.break_unless(goes_on);
            kernel.count_to(choices, |kernel, choice| {
                let place = self.place(kernel, choice);
                self.frame.examine(kernel, place, inner, self.counter);
            });
            // This clears the lowest bit.
            let below = kernel.with_int(Op::Sub, set, 1);
            kernel.update(pending, Op::And, below);
        });
    }

    fn add_counters(&self, kernel: &mut KernelBuilder, held: &[Held]) {
        for (number, choice) in (0..).zip(held).filter(|_| self.frame.target.plan.counts) {
            let number = kernel.word(number);
            let none = kernel.word(0);
            let place = self.place(kernel, number);
            let count = kernel.get(choice.counter);
            let exists = kernel.binary(Op::Lt, place, self.outer_count);
            let count = kernel.select(exists, count, none);
            kernel.update(self.counter, Op::Add, count);
        }
    }
}
