//! The loop optimiser. It drops the variables that nothing needs, narrows the bounds of the others, unrolls counted
//! loops as far as a budget goes, and gives those that stay tables of what depends on the turn alone. No value changes.

mod liveness;
mod ranges;
mod timetable;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Bounds, Graph, Loop, Node, NodeId, Op, Turns, Type};
use liveness::Liveness;
use timetable::timetables;

/// The operations that filling all timetables may take: about ten milliseconds.
const TABULATING: usize = 1 << 20;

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
        tabulating: TABULATING,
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
    /// What is left of the budgets.
    unrolling: usize,
    tabulating: usize,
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
        let live =
            Loop { variables, init, next, body: repeat.body.clone(), captured: repeat.captured.clone(), ..*repeat };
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

    /// Copies one turn. If that reads timetables, it returns a new variable, which must count the turns.
    fn copy_body(&mut self, repeat: &Loop) -> Option<NodeId> {
        let constant = |id: NodeId| self.copies.get(&id).and_then(|&copy| self.target.value(copy));
        let tables = timetables(self.source, self.live, repeat, constant, &mut self.tabulating);
        let mut body = repeat.body.clone();
        let counter = tables.first().map(|(_, table)| {
            self.target.loop_variable(self.depth, Type::U32, Bounds::int(0, table.values().len() as i128))
        });
        for ((id, table), counter) in tables.iter().zip(counter.into_iter().cycle()) {
            self.copies.insert(*id, self.target.lookup(table, counter));
            body.retain(|other| other != id);
        }
        self.depth += 1;
        self.copy_all(&body);
        self.depth -= 1;
        counter
    }

    /// The copies of a loop's variables that matter now that timetables have replaced some of their readers.
    fn still_read(&self, repeat: &Loop, variables: &[NodeId], next: &[NodeId]) -> FxHashSet<NodeId> {
        let is_wanted = |&place: &usize| place == 0 || self.live.used_after.contains(&repeat.variables[place]);
        let mut pending: Vec<_> = (0..variables.len()).filter(is_wanted).map(|place| variables[place]).collect();
        let next: FxHashMap<_, _> = variables.iter().copied().zip(next.iter().copied()).collect();
        let mut read = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if self.target.turns_from(id, self.depth) && read.insert(id) {
                pending.extend(self.target.operands(id).chain(next.get(&id).copied()));
            }
        }
        read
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
        let counter = self.copy_body(repeat);
        let variables = self.copies_of(&repeat.variables);
        let next = self.copies_of(&repeat.next);
        let mut places: Vec<_> = (0..init.len()).filter(|&place| variables[place] != init[place]).collect();
        if counter.is_some() {
            let read = self.still_read(repeat, &variables, &next);
            places.retain(|&place| read.contains(&variables[place]));
        }
        let [mut variables, mut first, mut next] =
            [&variables[..], init, &next].map(|ids| places.iter().map(|&place| ids[place]).collect::<Vec<_>>());
        if let Some(counter) = counter {
            variables.push(counter);
            first.push(self.target.word(0));
            next.push(self.target.with_int(Op::Add, counter, 1));
        }
        let mut exits = init.to_vec();
        for (place, exit) in places.iter().zip(self.target.close_loop_of(repeat.turns, &variables, &first, &next)) {
            exits[*place] = exit;
        }
        exits
    }
}
