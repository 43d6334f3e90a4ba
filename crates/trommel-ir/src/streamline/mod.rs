//! The loop optimiser. It drops the variables that nothing needs, narrows the bounds of the others, and unrolls
//! counted loops as far as a budget goes. No value changes.

mod liveness;
mod ranges;

use rustc_hash::FxHashMap;

use crate::{Graph, Loop, Node, NodeId, Turns};
use liveness::Liveness;

/// Builds `roots` in a graph of their own, in which unrolling adds about `unrolling` operations at most.
pub fn streamlined(source: &Graph, roots: &[NodeId], unrolling: usize) -> (Graph, Vec<NodeId>) {
    let mut streamliner = Streamliner {
        source,
        live: &Liveness::new(source, roots),
        target: Graph::default(),
        copies: FxHashMap::default(),
        exits: FxHashMap::default(),
        depth: 0,
        unrolling,
    };
    streamliner.copy_all(&source.needed(roots));
    let roots = streamliner.copies_of(roots);
    (streamliner.target, roots)
}

struct Streamliner<'a> {
    source: &'a Graph,
    live: &'a Liveness,
    target: Graph,
    copies: FxHashMap<NodeId, NodeId>,
    /// The last value of each variable.
    exits: FxHashMap<NodeId, NodeId>,
    /// The loops around what is being built.
    depth: u32,
    /// What is left of the budget.
    unrolling: usize,
}

impl Streamliner<'_> {
    fn copies_of(&self, ids: &[NodeId]) -> Vec<NodeId> {
        ids.iter().map(|id| self.copies[id]).collect()
    }

    fn copy_all(&mut self, ids: &[NodeId]) {
        let source = self.source;
        for id in self.live.among(ids) {
            let copy = match &source[id] {
                &Node::Exit(repeat, place) if let Node::Loop(repeat) = &source[repeat] => {
                    self.exits[&repeat.variables[place as usize]]
                }
                Node::Loop(repeat) => {
                    self.copy_loop(repeat);
                    continue;
                }
                node => self.target.rebuild(node, source.ty(id), source.bounds(id), |id| self.copies[&id]),
            };
            self.copies.insert(id, copy);
        }
    }

    fn copy_loop(&mut self, repeat: &Loop) {
        let places = self.live.places(repeat);
        let [variables, init, next] =
            [&repeat.variables, &repeat.init, &repeat.next].map(|ids| places.iter().map(|&it| ids[it]).collect());
        let live = Loop { variables, init, next, body: repeat.body.clone(), captured: Vec::new(), ..*repeat };
        let init = self.copies_of(&live.init);
        let exits = if self.target.is(init[0], false) {
            init
        } else {
            self.unrolled(&live, &init).unwrap_or_else(|| self.rolled(&live, &init))
        };
        self.exits.extend(live.variables.iter().copied().zip(exits));
    }

    /// The operations of all the turns of a loop, if it and the loops inside it are counted.
    fn unrolled_size(&self, repeat: &Loop) -> Option<usize> {
        let Turns::AtMost(turns) = repeat.turns else { return None };
        let mut size = 0_usize;
        for id in self.live.among(&repeat.body) {
            let own = match &self.source[id] {
                Node::Loop(inner) => self.unrolled_size(inner)?,
                Node::Array(items) => items.len(),
                Node::Apply(..) | Node::Lookup(..) | Node::Load(..) | Node::Item(_) | Node::Store(_) => 1,
                Node::Const(_) | Node::Input(_) | Node::Provided(_) | Node::Exit(..) => 0,
            };
            size = size.checked_add(own)?;
        }
        size.checked_mul(turns as usize)
    }

    /// The last values of a loop's variables from straight code, if it fits the budget and its turns are a constant.
    fn unrolled(&mut self, repeat: &Loop, init: &[NodeId]) -> Option<Vec<NodeId>> {
        let size = self.unrolled_size(repeat).filter(|&size| size <= self.unrolling)?;
        let is_entered = init[0];
        // There is no select between arrays.
        if !self.target.is(is_entered, true) && init.iter().any(|&id| self.target.length(id).is_some()) {
            return None;
        }
        let before = self.unrolling;
        let mut values = init.to_vec();
        values[0] = self.target.bool(true);
        while !self.target.is(values[0], false) {
            if !self.target.is(values[0], true) {
                self.unrolling = before;
                return None;
            }
            self.copies.extend(repeat.variables.iter().copied().zip(values));
            self.copy_all(&repeat.body);
            values = self.copies_of(&repeat.next);
        }
        self.unrolling = before - size;
        if self.target.is(is_entered, true) {
            return Some(values);
        }
        Some(values.into_iter().zip(init).map(|(last, &first)| self.target.select(is_entered, last, first)).collect())
    }

    fn rolled(&mut self, repeat: &Loop, init: &[NodeId]) -> Vec<NodeId> {
        let outside = |id: NodeId| self.copies.get(&id).map_or(self.source.bounds(id), |&it| self.target.bounds(it));
        let bounds = ranges::of_variables(self.source, self.live, repeat, &outside);
        for ((&variable, &first), bounds) in repeat.variables.iter().zip(init).zip(bounds) {
            // A variable that can hold only one value is none. The first says whether the loop runs, and has to stay.
            let is_constant = bounds.only_value().is_some() && variable != repeat.variables[0];
            let copy = if is_constant { first } else { self.target.variable_like(self.depth, first, bounds) };
            self.copies.insert(variable, copy);
        }
        self.depth += 1;
        self.copy_all(&repeat.body);
        self.depth -= 1;
        let variables = self.copies_of(&repeat.variables);
        let next = self.copies_of(&repeat.next);
        let places: Vec<_> = (0..init.len()).filter(|&place| variables[place] != init[place]).collect();
        let [variables, first, next] =
            [&variables[..], init, &next].map(|ids| places.iter().map(|&place| ids[place]).collect::<Vec<_>>());
        let mut exits = init.to_vec();
        for (place, exit) in places.iter().zip(self.target.close_loop_of(repeat.turns, &variables, &first, &next)) {
            exits[*place] = exit;
        }
        exits
    }
}
