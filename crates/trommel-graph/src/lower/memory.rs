//! The elements of resources, as words. Out of bounds, a load gives zeros and a store does nothing.

use trommel_ir::{Access, MemoryId, Update};

use super::builder::Expr;
use super::unit::Unit;
use crate::document::{Holds, Size};
use crate::format::Channel;
use crate::plan::{Command, Copies, FIRST_RESOURCE, Fact};

impl<'p> Unit<'p> {
    /// On a GPU, a texture that a shader both reads and writes is lent to it as a buffer.
    pub fn memory(&self, place: usize) -> MemoryId {
        let declare = || {
            let resource = self.planner.resource(place);
            let usage = self.usage.borrow();
            let is_host = self.stage.is_none();
            let is_written = is_host || usage.written.contains(&place);
            let on_gpu = !is_host && self.planner.target.is_gpu;
            let access = match (resource.holds, resource.size) {
                (Holds::Workgroup, Size::Fixed([length, _])) => {
                    Access::Shared { words: length * resource.stride() as u32 }
                }
                (Holds::Counters, _) if is_written && !is_host => Access::Counters,
                // A sampler's weights have 8 bits, which is as fine as only these formats are.
                (Holds::Texture(format, sampler), _) if on_gpu && !is_written => {
                    Access::Sampled { has_sampler: sampler.is_linear && format.channel == Channel::Byte }
                }
                (Holds::Texture(format, _), _) if on_gpu && !usage.read.contains(&place) => {
                    Access::Stored { format: format.physical() }
                }
                (Holds::Buffer | Holds::Counters | Holds::Texture(..) | Holds::Workgroup, _) => {
                    Access::Buffer { width: if resource.stride().is_multiple_of(4) { 4 } else { 1 }, is_written }
                }
            };
            self.declare("resource", access, FIRST_RESOURCE + place)
        };
        *self.memories.borrow_mut().entry(place).or_insert_with(declare)
    }

    /// The width and the height, as words.
    pub fn size(&self, place: usize) -> [Expr<'p>; 2] {
        let resources = self.planner.resources.borrow();
        match (resources[place].holds, resources[place].size) {
            (Holds::Workgroup, Size::Fixed([length, _])) => [length as usize, 1].map(|side| self.builder.word(side)),
            (Holds::Texture(..), _) => {
                [Fact::Width, Fact::Height].map(|side| self.fact(place, side).min(crate::limits::TEXTURE_SIDE))
            }
            (Holds::Buffer | Holds::Counters | Holds::Workgroup, _) => {
                [self.fact(place, Fact::Width), self.builder.word(1)]
            }
        }
    }

    /// Whether this is host code beside a device, which must be told of reads and writes.
    fn is_watched(&self) -> bool {
        self.stage.is_none() && self.planner.target.is_gpu
    }

    fn stride(&self, place: usize) -> usize {
        self.planner.resources.borrow()[place].stride()
    }

    fn width(&self, memory: MemoryId) -> usize {
        if let Access::Buffer { width, .. } = self.builder.access(memory) { width } else { 1 }
    }

    /// An element that is known to be there, or whose words will not be used.
    pub fn read(&self, place: usize, index: Expr<'p>) -> Vec<Expr<'p>> {
        if self.is_watched() {
            self.builder.when(self.fact(place, Fact::Copies).eq(Copies::Device as u32), || {
                self.command(Command::Fetch { resource: place }, &[])
            });
        }
        let memory = self.memory(place);
        let cells = self.stride(place) / self.width(memory);
        (0..cells).flat_map(|cell| self.builder.read(memory, index * cells + cell)).collect()
    }

    /// Changes an element that is known to be there.
    pub fn write(&self, place: usize, index: Expr<'p>, words: &[Expr<'p>]) {
        let memory = self.memory(place);
        let cells = words.chunks(self.width(memory));
        let first = index * cells.len();
        if self.is_watched() {
            // Writing what both sides already hold needs no transfer.
            let copies = self.fact(place, Fact::Copies);
            let held = (0..cells.len()).flat_map(|cell| self.builder.read(memory, first + cell));
            let is_news = held
                .zip(words)
                .fold(copies.eq(Copies::Device as u32), |is_news, (held, &word)| is_news | !held.eq(word));
            let report = || {
                self.command(Command::Wrote { resource: place }, &[index * words.len(), self.builder.word(words.len())])
            };
            self.builder.when(is_news & !copies.eq(Copies::Host as u32), report);
        }
        for (cell, words) in cells.enumerate() {
            self.builder.write(memory, first + cell, words);
        }
    }

    pub fn load(&self, place: usize, index: Expr<'p>) -> Vec<Expr<'p>> {
        let is_there = index.lt(self.size(place)[0]);
        // WGSL refuses a constant index past the end of workgroup memory.
        let index = if is_there.constant() == Some(0.0) { index.like(0) } else { index };
        self.read(place, index).into_iter().map(|word| word.if_else(is_there, 0)).collect()
    }

    pub fn store(&self, place: usize, index: Expr<'p>, words: &[Expr<'p>]) {
        self.builder.when(index.lt(self.size(place)[0]) & self.is_live.get(), || self.write(place, index, words));
    }

    /// Changes a word in one step, and gives what it held.
    pub fn update(&self, update: Update, place: usize, index: Expr<'p>, value: Expr<'p>) -> Expr<'p> {
        let builder = self.builder;
        let before = self.builder.variable(self.builder.word(0));
        builder.when(index.lt(self.size(place)[0]) & self.is_live.get(), || {
            if self.stage.is_some() {
                return before.set(builder.atomic(update, self.memory(place), index, value));
            }
            let held = self.read(place, index)[0].int();
            let value = value.int();
            let after = match update {
                Update::Add => held + value,
                Update::Min => held.min(value),
                Update::Max => held.max(value),
                Update::Exchange => value,
            };
            self.write(place, index, &[after.word()]);
            before.set(held.word());
        });
        before.get()
    }
}
