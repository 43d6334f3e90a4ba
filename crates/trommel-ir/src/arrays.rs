//! Building arrays, reading them and storing to them. A read whose item is plain from the stores before it is that item.

use crate::{Bounds, Graph, Node, NodeId, Op};

/// The most stores that may or may not have replaced an item, and that a read of it still selects among. Each costs a
/// select, and a few of those cost less than keeping the array in memory.
const MOST_UNCERTAIN_STORES: usize = 4;

impl Graph {
    /// An array of these items, which have one type.
    ///
    /// # Panics
    /// If there are none.
    pub fn array(&mut self, items: &[NodeId]) -> NodeId {
        let bounds = items.iter().map(|&item| self.bounds(item)).reduce(Bounds::union).expect("an array has an item");
        self.intern(Node::Array(items.into()), self.ty(items[0]), bounds)
    }

    /// A `U32` index, or the last one if it is past the array.
    fn index_into(&mut self, array: NodeId, index: NodeId) -> NodeId {
        let length = self.length(array).expect("only an array has items");
        self.with_int(Op::Min, index, (length - 1).into())
    }

    /// The item at a `U32` index, or the last if the index is past it.
    pub fn item(&mut self, array: NodeId, index: NodeId) -> NodeId {
        let ty = self.ty(array);
        let bounds = self.bounds(array);
        if let Some(value) = bounds.only_value() {
            return self.constant(ty, value);
        }
        let index = self.index_into(array, index);
        self.forwarded(array, index).unwrap_or_else(|| self.intern(Node::Item([array, index]), ty, bounds))
    }

    /// Every item of an array.
    pub fn items(&mut self, array: NodeId) -> Vec<NodeId> {
        let length = self.length(array).unwrap_or(0);
        let item = |place| {
            let index = self.word(place);
            self.item(array, index)
        };
        (0..length).map(item).collect()
    }

    /// Store-to-load forwarding. It is all or nothing, since a read of an older array would keep that from being
    /// changed in place.
    fn forwarded(&mut self, mut array: NodeId, index: NodeId) -> Option<NodeId> {
        let (first, last) = self.bounds(index).ends();
        let mut uncertain = Vec::new();
        let oldest = loop {
            let Node::Store([before, condition, at, item]) = self[array] else {
                let Node::Array(items) = &self[array] else { return None };
                break items[self.value(index)?.as_int() as usize];
            };
            let (lo, hi) = self.bounds(at).ends();
            if at == index && self.is(condition, true) {
                break item;
            } else if at == index && (first == last || uncertain.len() < MOST_UNCERTAIN_STORES) {
                uncertain.push((condition, item));
            } else if first <= hi && lo <= last {
                return None;
            }
            array = before;
        };
        Some(uncertain.into_iter().rfold(oldest, |older, (condition, item)| self.select(condition, item, older)))
    }

    /// The array with `item` at an index, where a condition holds. An index past the end is the last.
    pub fn store(&mut self, array: NodeId, condition: NodeId, index: NodeId, item: NodeId) -> NodeId {
        let bounds = self.bounds(array).union(self.bounds(item));
        if self.is(condition, false) || bounds.only_value().is_some() {
            return array;
        }
        let index = self.index_into(array, index);
        self.intern(Node::Store([array, condition, index, item]), self.ty(array), bounds)
    }
}
