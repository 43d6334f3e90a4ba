//! Keeping track of the indices that may be out of range, so that a search can say which one rejects a candidate.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use trommel_ir::{NodeId, Op};
use trommel_space::Indexing;

use super::values::Scalar;
use super::{Compiler, Flow};
use crate::diagnostic::Span;

#[derive(Default)]
pub(super) struct Indexings {
    /// As [`trommel_space::Problem::indexings`].
    pub all: Vec<Indexing>,
    descriptions: FxHashMap<Span, Arc<str>>,
}

impl Compiler<'_> {
    /// Notes that the index being compiled is out of range where `is_outside` holds.
    pub(super) fn track_index(&mut self, index: Scalar, length: u128, is_outside: NodeId) {
        if self.graph.is(is_outside, false) {
            return;
        }
        // An index that is a fault itself has no value to blame.
        let is_outside = self.graph.and_not(is_outside, index.fault);
        let is_reached = self.graph.and(self.flow.path, is_outside);
        if self.graph.is(is_reached, false) {
            return;
        }
        let Compiler { source, at, indexings, graph, .. } = self;
        let describe = || source.cite(&source.quote(*at), *at).into();
        let description = indexings.descriptions.entry(*at).or_insert_with(describe).clone();
        let index = Some(index.node).filter(|&node| !graph.is_in_loop(node));
        indexings.all.push(Indexing { description, length, index });
        let number = graph.word(indexings.all.len() as u32);
        self.flow.bad_index = self.raised_where(is_reached, self.flow.bad_index, number);
    }

    /// Notes that the code being compiled uses a value that an earlier statement made.
    pub(super) fn inherit_bad_index(&mut self, statement: Flow) {
        let number = self.bad_index(statement);
        let is_used = if self.graph.is_in_loop(self.flow.path) { self.graph.bool(true) } else { self.flow.path };
        self.flow.inherited_bad_index = self.raised_where(is_used, self.flow.inherited_bad_index, number);
    }

    /// As [`trommel_space::Requirement::bad_index`], for a statement that has ended with this flow.
    pub(super) fn bad_index(&mut self, statement: Flow) -> NodeId {
        self.graph.binary(Op::Max, statement.bad_index, statement.inherited_bad_index)
    }

    fn raised_where(&mut self, condition: NodeId, so_far: NodeId, number: NodeId) -> NodeId {
        let none = self.graph.word(0);
        let number = self.graph.select(condition, number, none);
        self.graph.binary(Op::Max, so_far, number)
    }
}
