//! The arrays of a graph, as variables of the entry point. The graph has clamped their indices.
//!
//! A store may change its array in place, so the nodes that use one array must be computed in one block.

use trommel_ir::{Filling, NodeId, Table};

use super::Writer;
use crate::Error;

/// With this many constant items, a loop copies them from a table. That keeps the shader short.
const LEAST_TABULATED: usize = 32;

impl Writer<'_> {
    pub(super) fn declare_buffers(&mut self) -> Result<(), Error> {
        for (number, buffer) in self.storage.buffers.iter().enumerate() {
            self.line(format!("var a{number}: array<{}, {}>;", self.dialect.type_name(buffer.ty)?, buffer.length));
        }
        Ok(())
    }

    pub(super) fn item(&self, array: NodeId, index: NodeId) -> String {
        format!(
            "a{}[{}]",
            self.storage.home(array).expect("an array that is used has a home"),
            self.dialect.name(index)
        )
    }

    pub(super) fn store(&mut self, id: NodeId, [array, condition, index, item]: [NodeId; 4]) {
        self.fill(id, array);
        let [condition, item] = [condition, item].map(|id| self.dialect.name(id));
        self.line(format!("if {condition} {{ {} = {item}; }}", self.item(id, index)));
        self.admit(id);
    }

    pub(super) fn array(&mut self, id: NodeId, items: &[NodeId]) {
        if let Some(home) = self.storage.home(id) {
            self.write_items(home, items);
        }
        self.admit(id);
    }

    /// Puts `array` in the home of `owner`, if that is an array too.
    pub(super) fn fill(&mut self, owner: NodeId, array: NodeId) {
        let Some(home) = self.storage.home(owner) else { return };
        match self.storage.filling(self.dialect.graph, home, array) {
            Filling::InPlace => {}
            Filling::Items(items) => self.write_items(home, items),
            Filling::Copy(from) => self.write_each(home, &format!("a{from}[at]")),
        }
    }

    fn write_each(&mut self, home: usize, item: &str) {
        let length = self.storage.buffers[home].length;
        self.line(format!("for (var at = 0u; at < {length}u; at++) {{ a{home}[at] = {item}; }}"));
    }

    fn write_items(&mut self, home: usize, items: &[NodeId]) {
        let graph = self.dialect.graph;
        if items.iter().all(|&item| item == items[0]) {
            return self.write_each(home, &self.dialect.name(items[0]));
        }
        let is_tabulated = items.iter().filter_map(|&item| graph.value(item)).count() >= LEAST_TABULATED;
        if is_tabulated {
            let ty = graph.ty(items[0]);
            let constants = items.iter().map(|&item| graph.value(item).unwrap_or_default());
            let start = self.table_start(&Table::new(ty, constants.collect()));
            self.write_each(home, &self.entry(ty, start, "at"));
        }
        for (place, &item) in items.iter().enumerate().filter(|&(_, &it)| !is_tabulated || graph.value(it).is_none()) {
            self.line(format!("a{home}[{place}] = {};", self.dialect.name(item)));
        }
    }
}
