//! Arrays. Their items are exact, and a doubt about any falls on the whole array.

use trommel_ir::{Bounds, Node, NodeId, Type};

use super::exact::narrowest;
use super::{Lowering, with_stack};

impl Lowering<'_> {
    /// The type of an array's items on the device. All arrays of one type share it, so that any can be copied to any.
    fn item_type(&self, array: NodeId) -> Type {
        let ty = self.source.ty(array);
        if ty == Type::Bool || ty.is_float() {
            return ty;
        }
        let alike = self.subject.storage.buffers.iter().filter(|buffer| buffer.ty == ty);
        let bounds = alike.fold(self.source.bounds(array), |all, buffer| Bounds::union(all, buffer.bounds));
        narrowest(bounds.ends()).unwrap_or(Type::U64)
    }

    /// A scalar as an item of this type, and the doubt about it.
    fn as_item(&mut self, id: NodeId, ty: Type) -> (NodeId, NodeId) {
        if ty == Type::Bool {
            let truth = self.truth(id);
            (truth.maybe, self.out.unsure(truth))
        } else if ty.is_float() {
            self.double(id)
        } else {
            self.low_bits(id, ty)
        }
    }

    /// Lowers what must read an array before the node `id` changes it in place.
    pub(super) fn lower_earlier_users(&mut self, id: NodeId) {
        for &user in self.subject.storage.earlier_users(id) {
            match &self.source[user] {
                Node::Loop(repeat) => self.lower_loop(user, repeat),
                _ => drop(self.stored(user)),
            }
        }
    }

    /// Lowers an array or an item of one.
    pub(super) fn stored(&mut self, id: NodeId) -> (NodeId, NodeId) {
        if let Some(&known) = self.arrays.get(&id) {
            return known;
        }
        let lowered = with_stack(|| self.lower_stored(id));
        self.arrays.insert(id, lowered);
        lowered
    }

    fn lower_stored(&mut self, id: NodeId) -> (NodeId, NodeId) {
        match &self.source[id] {
            Node::Array(items) => {
                let ty = self.item_type(id);
                let (items, doubts): (Vec<_>, Vec<_>) = items.iter().map(|&item| self.as_item(item, ty)).unzip();
                (self.out.array(&items), self.out.any(&doubts))
            }
            &Node::Item([array, index]) => {
                let (array, array_doubt) = self.stored(array);
                let (index, index_doubt) = self.word(index);
                (self.out.item(array, index), self.out.or(array_doubt, index_doubt))
            }
            &Node::Store([array, condition, index, item]) => {
                let (array, array_doubt) = self.stored(array);
                let condition = self.truth(condition);
                let (index, index_doubt) = self.word(index);
                let (item, item_doubt) = self.as_item(item, self.out.ty(array));
                self.lower_earlier_users(id);
                let unsure = self.out.unsure(condition);
                let doubt = self.out.or(index_doubt, item_doubt);
                let doubt = self.out.and(condition.maybe, doubt);
                (self.out.store(array, condition.maybe, index, item), self.out.any(&[array_doubt, unsure, doubt]))
            }
            Node::Provided(_) | Node::Exit(..) => {
                let carried = self.carried(id);
                (carried.node, carried.doubt)
            }
            Node::Const(_) | Node::Input(_) | Node::Apply(..) | Node::Lookup(..) | Node::Load(..) | Node::Loop(_) => {
                unreachable!("{id:?} is neither an array nor an item")
            }
        }
    }
}
