//! Where arrays live. To a graph they are values, and this decides which of them can share memory.
//!
//! A store or a loop changes its array in place if it is the last node of its block to use it, and otherwise works on a
//! copy. Front ends make nodes in the order of the program, so that copies are rare.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Bounds, Graph, Loop, Node, NodeId, Type};

/// Memory for an array.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    /// The type of its items.
    pub ty: Type,
    /// How many it has.
    pub length: u32,
    /// All that they can be.
    pub bounds: Bounds,
}

/// How a buffer comes to hold an array.
#[derive(Clone, Copy, Debug)]
pub enum Filling<'a> {
    /// It does already.
    InPlace,
    /// These items are written to it.
    Items(&'a [NodeId]),
    /// The buffer with this number is copied.
    Copy(usize),
}

/// The buffers for the arrays behind some roots.
#[derive(Debug, Default)]
pub struct Storage {
    /// Every buffer, by its number.
    pub buffers: Vec<Buffer>,
    homes: FxHashMap<NodeId, usize>,
    earlier_users: FxHashMap<NodeId, Vec<NodeId>>,
}

/// The nodes of a block that use each array, in order, and once for each use.
type Users = FxHashMap<NodeId, Vec<NodeId>>;

impl Storage {
    /// Plans for everything that a back end will compute of a graph.
    pub fn new(graph: &Graph, roots: &[NodeId]) -> Storage {
        let nodes = graph.needed_with_bodies(roots);
        let mut storage = Storage::default();
        if !nodes.iter().any(|&id| graph.length(id).is_some()) {
            return storage;
        }
        // An array of listed items needs memory of its own only if it is read as it is.
        for &id in &nodes {
            let read = match &graph[id] {
                Node::Item([array, _]) => vec![*array],
                Node::Loop(repeat) => {
                    (0..repeat.init.len()).filter(|&place| repeat.is_steady(place)).map(|it| repeat.init[it]).collect()
                }
                Node::Const(_) | Node::Input(_) | Node::Apply(..) | Node::Lookup(..) | Node::Load(..) => Vec::new(),
                Node::Provided(_) | Node::Exit(..) | Node::Array(_) | Node::Store(_) => Vec::new(),
            };
            for array in read {
                if matches!(graph[array], Node::Array(_)) && !storage.homes.contains_key(&array) {
                    let buffer = storage.new_buffer(graph, array);
                    storage.homes.insert(array, buffer);
                }
            }
        }
        storage.plan_block(graph, &graph.needed(roots), None);
        storage
    }

    /// The buffer that holds an array. A [`Node::Array`] that nothing reads has none.
    pub fn home(&self, array: NodeId) -> Option<usize> {
        self.homes.get(&array).copied()
    }

    /// How a buffer comes to hold an array: for a store, and for the first and the next value of a loop's variable.
    pub fn filling<'g>(&self, graph: &'g Graph, buffer: usize, array: NodeId) -> Filling<'g> {
        match (self.home(array), &graph[array]) {
            (Some(home), _) if home == buffer => Filling::InPlace,
            (_, Node::Array(items)) => Filling::Items(items),
            (home, _) => Filling::Copy(home.expect("any other array has a home")),
        }
    }

    /// The nodes that must be computed before this one, because it overwrites what they read. Their ids are lower.
    pub fn earlier_users(&self, id: NodeId) -> &[NodeId] {
        self.earlier_users.get(&id).map_or(&[], Vec::as_slice)
    }

    /// The 32-bit words of all the buffers.
    pub fn words(&self) -> usize {
        self.buffers.iter().map(|buffer| buffer.length as usize * buffer.ty.words()).sum()
    }

    fn new_buffer(&mut self, graph: &Graph, array: NodeId) -> usize {
        let length = graph.length(array).expect("it is an array");
        self.buffers.push(Buffer { ty: graph.ty(array), length, bounds: graph.bounds(array) });
        self.buffers.len() - 1
    }

    /// Plans the nodes of a loop's body, or those outside every loop.
    fn plan_block(&mut self, graph: &Graph, nodes: &[NodeId], around: Option<&Loop>) {
        let variables = around.map_or(&[][..], |repeat| &repeat.variables);
        // What is handed to the next turn outlives every user in this one.
        let handed_on: FxHashSet<_> = around.iter().flat_map(|repeat| &repeat.next).collect();
        let mut users = Users::default();
        for &array in nodes.iter().chain(variables) {
            if graph.length(array).is_some() && !matches!(graph[array], Node::Array(_)) && !handed_on.contains(&array) {
                users.insert(array, Vec::new());
            }
        }
        for &id in nodes {
            for operand in graph.operands(id) {
                users.entry(operand).and_modify(|users| users.push(id));
            }
        }
        for &id in nodes {
            match &graph[id] {
                &Node::Store([array, ..]) => self.take_or_copy(graph, &users, id, array, id),
                Node::Loop(repeat) => self.plan_loop(graph, &users, id, repeat),
                &Node::Exit(repeat, place) if let Node::Loop(repeat) = &graph[repeat] => {
                    self.homes.extend(self.home(repeat.variables[place as usize]).map(|home| (id, home)));
                }
                Node::Const(_) | Node::Input(_) | Node::Apply(..) | Node::Lookup(..) | Node::Load(..) => {}
                Node::Provided(_) | Node::Exit(..) | Node::Array(_) | Node::Item(_) => {}
            }
        }
    }

    fn plan_loop(&mut self, graph: &Graph, users: &Users, id: NodeId, repeat: &Loop) {
        for (place, (&variable, &init)) in repeat.variables.iter().zip(&repeat.init).enumerate() {
            if graph.length(variable).is_some() && repeat.is_steady(place) {
                self.homes.insert(variable, self.homes[&init]);
            } else if graph.length(variable).is_some() {
                self.take_or_copy(graph, users, id, init, variable);
            }
        }
        self.plan_block(graph, &repeat.body, Some(repeat));
    }

    /// Gives a home to `result`, which `user` makes by changing `array`.
    fn take_or_copy(&mut self, graph: &Graph, users: &Users, user: NodeId, array: NodeId, result: NodeId) {
        let home = match users.get(&array).and_then(|users| users.split_last()) {
            Some((&last, earlier)) if last == user && earlier.last() != Some(&user) => {
                self.earlier_users.entry(user).or_default().extend(earlier);
                self.homes[&array]
            }
            Some(_) | None => self.new_buffer(graph, array),
        };
        self.buffers[home].bounds = self.buffers[home].bounds.union(graph.bounds(result));
        self.homes.insert(result, home);
    }
}
