//! The statements and nodes that reach memories.

use trommel_ir::{Access, MemoryId, NodeId, Type, Update};

use super::Writer;

impl Writer<'_> {
    fn access(&self, memory: MemoryId) -> Access {
        self.kernel.memories[memory.0].access
    }

    /// An element of a memory. For the kinds that a search uses, its index is held in range.
    pub(super) fn element(&self, memory: MemoryId, index: NodeId) -> String {
        let name = &self.kernel.memories[memory.0].name;
        let at = self.dialect.name(index);
        let graph = &self.kernel.graph;
        match self.access(memory) {
            Access::Workgroup { cells } if graph.bounds(index).ends().1 >= cells.into() => {
                format!("{name}[min({at}, {}u)]", cells - 1)
            }
            Access::ReadOnly | Access::Atomic => format!("{name}[min({at}, arrayLength(&{name}) - 1u)]"),
            Access::Uniform { .. } => match graph.value(index) {
                Some(at) => format!("{name}[{}][{}]", at.as_int() / 4, at.as_int() % 4),
                None => format!("{name}[{at} / 4u][{at} % 4u]"),
            },
            Access::Workgroup { .. }
            | Access::Counters
            | Access::Buffer { .. }
            | Access::Sampled { .. }
            | Access::Stored { .. }
            | Access::Shared { .. }
            | Access::Private { .. } => format!("{name}[{at}]"),
        }
    }

    /// The type of a memory's atomic words, if it has such.
    fn atomic_type(&self, memory: MemoryId) -> Option<Type> {
        match self.access(memory) {
            Access::Atomic => Some(Type::U32),
            Access::Counters | Access::Shared { .. } => Some(Type::I32),
            Access::ReadOnly
            | Access::Uniform { .. }
            | Access::Buffer { .. }
            | Access::Sampled { .. }
            | Access::Stored { .. }
            | Access::Workgroup { .. }
            | Access::Private { .. } => None,
        }
    }

    fn atomic_call(&self, function: &str, memory: MemoryId, index: NodeId, value: Option<NodeId>) -> String {
        let ty = self.atomic_type(memory).unwrap_or(Type::U32);
        let value = value.map(|value| format!(", bitcast<{ty}>({})", self.dialect.name(value))).unwrap_or_default();
        format!("atomic{function}(&{}{value})", self.element(memory, index))
    }

    fn define_parts(&mut self, results: &[NodeId], vector: String) {
        let cell = format!("cell{}", results[0].index());
        self.line(format!("let {cell} = {vector};"));
        for (&word, part) in results.iter().zip("xyzw".chars()) {
            self.define(word, format!("{cell}.{part}"));
        }
    }

    fn vector(&self, parts: &[NodeId]) -> String {
        format!("vec{}({})", parts.len(), parts.iter().map(|&id| self.dialect.name(id)).collect::<Vec<_>>().join(", "))
    }

    pub(super) fn read(&mut self, memory: MemoryId, index: NodeId, results: &[NodeId]) {
        match *results {
            [word] if self.atomic_type(memory).is_some() => {
                self.define(word, format!("u32({})", self.atomic_call("Load", memory, index, None)))
            }
            [word] => self.define(word, self.element(memory, index)),
            _ => self.define_parts(results, self.element(memory, index)),
        }
    }

    pub(super) fn write(&mut self, memory: MemoryId, index: NodeId, values: &[NodeId]) {
        self.line(match *values {
            [word] if self.atomic_type(memory).is_some() => self.atomic_call("Store", memory, index, Some(word)) + ";",
            [word] => format!("{} = {};", self.element(memory, index), self.dialect.name(word)),
            _ => format!("{} = {};", self.element(memory, index), self.vector(values)),
        });
    }

    pub(super) fn update(&mut self, update: Update, memory: MemoryId, [index, value, result]: [NodeId; 3]) {
        self.define(result, format!("u32({})", self.atomic_call(&format!("{update:?}"), memory, index, Some(value))));
    }

    pub(super) fn read_texel(&mut self, memory: MemoryId, at: &[NodeId; 2], results: &[NodeId; 4]) {
        let name = &self.kernel.memories[memory.0].name;
        let place = self.vector(at);
        let texel = if self.kernel.graph.ty(at[0]) == Type::F32 {
            format!("textureSampleLevel({name}, {name}_sampler, {place}, 0.0)")
        } else {
            format!("textureLoad({name}, {place}, 0)")
        };
        self.define_parts(results, texel);
    }

    pub(super) fn write_texel(&mut self, memory: MemoryId, at: &[NodeId; 2], values: &[NodeId; 4]) {
        let name = &self.kernel.memories[memory.0].name;
        self.line(format!("textureStore({name}, {}, {});", self.vector(at), self.vector(values)));
    }
}
