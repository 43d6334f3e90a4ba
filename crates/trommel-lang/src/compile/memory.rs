//! `var` arrays in memory, where an index that varies costs one read or one store, whatever the length.
//!
//! An array goes there when a loop carries it or an index that varies is assigned to. The branches of an `if` do not
//! each get a version to be merged. Each store has the conditions around it for a predicate, and the second branch goes
//! on with the array that the first has left.
//!
//! Each item can be a fault, and a bad index makes all of them one. So a second array holds a *stamp* for each item, which
//! is sound while that equals the array's *epoch*. Where no fault is possible, both fold to constants.

use std::rc::Rc;

use trommel_ir::{NodeId, Op, Type};

use super::Compiler;
use super::values::{Array, Kind, Scalar, Val};
use crate::diagnostic::Result;

/// A shorter array stays in separate values, among which an index selects. That costs about what a gather does.
const SHORTEST: u128 = 9;
/// The stamp of an item that is a fault. No epoch gets there.
const FAULTY: u32 = u32::MAX;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Memory {
    pub kind: Kind,
    pub length: u32,
    pub items: NodeId,
    pub stamps: NodeId,
    pub epoch: NodeId,
    /// The separate values that it was made from.
    pub origin: Rc<[Scalar]>,
}

impl Val {
    pub(super) fn memory(&self) -> Option<&Memory> {
        if let Val::Array(Array::Memory(memory)) = self { Some(memory) } else { None }
    }

    /// Whether this is `earlier` after stores that each have their predicate.
    pub(super) fn follows(&self, earlier: &Val) -> bool {
        match (self.memory(), earlier) {
            (Some(_), Val::Array(Array::Memory(_))) => true,
            (Some(memory), Val::Array(Array::Items(items))) => Rc::ptr_eq(&memory.origin, items),
            _ => false,
        }
    }
}

impl From<Memory> for Val {
    fn from(memory: Memory) -> Val {
        Val::Array(Array::Memory(memory))
    }
}

impl Compiler<'_> {
    /// A value in memory, if it is an array that belongs there.
    pub(super) fn in_memory(&mut self, value: &Val) -> Option<Memory> {
        match value {
            Val::Array(Array::Memory(memory)) => Some(memory.clone()),
            Val::Array(Array::Items(items)) if items.len() as u128 >= SHORTEST => Some(self.memory_of(items.clone())),
            Val::Scalar(_)
            | Val::Array(_)
            | Val::Matrix(_)
            | Val::Keys(_)
            | Val::DynamicRange(_)
            | Val::Subset(_)
            | Val::Written(..) => None,
        }
    }

    fn memory_of(&mut self, origin: Rc<[Scalar]>) -> Memory {
        let epoch = self.graph.word(0);
        let items: Vec<_> = origin.iter().map(|item| item.node).collect();
        let stamps: Vec<_> = origin.iter().map(|item| self.stamp(item.fault, epoch)).collect();
        let items = self.graph.array(&items);
        let stamps = self.graph.array(&stamps);
        Memory { kind: origin[0].kind, length: origin.len() as u32, items, stamps, epoch, origin }
    }

    fn stamp(&mut self, is_fault: NodeId, epoch: NodeId) -> NodeId {
        let faulty = self.graph.word(FAULTY);
        self.graph.select(is_fault, faulty, epoch)
    }

    pub(super) fn load(&mut self, memory: &Memory, place: NodeId) -> Scalar {
        let node = self.graph.item(memory.items, place);
        let stamp = self.graph.item(memory.stamps, place);
        let is_sound = self.graph.binary(Op::Eq, stamp, memory.epoch);
        Scalar::new(memory.kind, node, self.graph.not(is_sound))
    }

    /// Whether an assignment to the local at this place takes effect.
    pub(super) fn predicate(&mut self, local: usize) -> Result<Scalar> {
        let mut reached = self.truth(true);
        let since = self.frame.locals[local].branches;
        let conditions = self.frame.branches[since..].to_vec();
        for condition in conditions {
            reached = self.connect(false, reached, condition)?;
        }
        let stays = self.graph.not(self.frame.left.node);
        self.connect(false, reached, self.frame.left.with(Kind::Bool, stays))
    }

    /// Assigns to one item of the local at this place.
    pub(super) fn store(&mut self, local: usize, mut memory: Memory, place: Scalar, item: Scalar) -> Result<()> {
        let reached = self.predicate(local)?;
        let mut spoils_all = self.graph.and(reached.node, place.fault);
        if self.graph.value(place.node).is_none() {
            spoils_all = self.graph.or(spoils_all, reached.fault);
        }
        let is_fault = self.graph.or(item.fault, reached.fault);
        let stamp = self.stamp(is_fault, memory.epoch);
        let stamps = self.graph.or(reached.node, reached.fault);
        memory.items = self.graph.store(memory.items, reached.node, place.node, item.node);
        memory.stamps = self.graph.store(memory.stamps, stamps, place.node, stamp);
        self.frame.locals[local].value = self.spoilt(memory, spoils_all).into();
        Ok(())
    }

    /// Assigns to every item of the local at this place.
    pub(super) fn overwrite(&mut self, local: usize, after: &Val) -> Result<()> {
        let reached = self.predicate(local)?;
        let before = self.frame.locals[local].value.clone();
        let merged = self.merged(reached, after, &before)?;
        let items = self.scalars(&merged)?;
        let memory = self.memory_of(items.into());
        let origin = before.memory().map_or(memory.origin.clone(), |before| before.origin.clone());
        self.frame.locals[local].value = Memory { origin, ..memory }.into();
        Ok(())
    }

    /// The same array, all of it a fault where `fault` holds.
    pub(super) fn spoilt(&mut self, memory: Memory, fault: NodeId) -> Memory {
        let step = self.graph.cast(fault, Type::U32);
        Memory { epoch: self.graph.binary(Op::Add, memory.epoch, step), ..memory }
    }
}
