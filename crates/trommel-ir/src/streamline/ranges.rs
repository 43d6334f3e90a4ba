//! The bounds of a loop's integer variables, by abstract interpretation with widening and narrowing.
//!
//! They start as those of the first values, and grow with each turn that is tried. Those that keep growing are widened
//! to their declared bounds, and one more turn then takes back what a mask or a remainder rules out.

use rustc_hash::FxHashMap;

use super::liveness::Liveness;
use crate::{Bounds, Graph, Loop, Node, NodeId, Turns};

/// The turns that are tried before widening. A value that is copied from one variable to the next needs one for each.
const TURNS_BEFORE_WIDENING: u32 = 3;
/// A counted loop is followed to its end, which bounds its sums, if that visits no more nodes than this: a millisecond.
const MOST_VISITS_TO_END: usize = 1 << 15;
/// After this many visits in all, loops keep their declared bounds. Each level of nesting multiplies the work.
const MOST_VISITS: usize = 1 << 18;

/// The bounds of each variable. `outside` gives those of the nodes that the loop reads.
pub(super) fn of_variables(
    graph: &Graph,
    live: &Liveness,
    repeat: &Loop,
    outside: &dyn Fn(NodeId) -> Bounds,
) -> Vec<Bounds> {
    let mut analysis = Analysis { graph, live, outside, known: FxHashMap::default(), visits: 0 };
    analysis.bound_loop(repeat, true);
    repeat.variables.iter().map(|&variable| analysis.get(variable)).collect()
}

struct Analysis<'a> {
    graph: &'a Graph,
    live: &'a Liveness,
    outside: &'a dyn Fn(NodeId) -> Bounds,
    known: FxHashMap<NodeId, Bounds>,
    visits: usize,
}

impl Analysis<'_> {
    fn get(&self, id: NodeId) -> Bounds {
        self.known.get(&id).copied().unwrap_or_else(|| (self.outside)(id))
    }

    /// Notes bounds, as far as they lie within the declared ones. Floats and bools just keep those.
    fn set(&mut self, id: NodeId, bounds: Bounds) {
        let declared = self.graph.bounds(id);
        let within = match (bounds, declared) {
            (Bounds::Int { lo, hi }, Bounds::Int { lo: least, hi: most }) => {
                Bounds::int(lo.clamp(least, most), hi.clamp(least, most))
            }
            (Bounds::Int { .. } | Bounds::Float { .. }, _) => declared,
        };
        self.known.insert(id, within);
    }

    fn bound_loop(&mut self, repeat: &Loop, is_outermost: bool) {
        let places = self.live.places(repeat);
        for &place in &places {
            self.set(repeat.variables[place], self.get(repeat.init[place]));
        }
        // It must be able to say that the loop has ended.
        self.known.insert(repeat.variables[0], self.graph.bounds(repeat.variables[0]));
        let last_turn = match repeat.turns {
            Turns::AtMost(turns)
                if is_outermost && repeat.body.len().saturating_mul(turns as usize) <= MOST_VISITS_TO_END =>
            {
                Some(turns)
            }
            Turns::AtMost(_) | Turns::Open => None,
        };
        for turn in 1.. {
            if self.visits > MOST_VISITS {
                self.known.extend(repeat.variables.iter().map(|&id| (id, self.graph.bounds(id))));
                return;
            }
            let next = self.turn(repeat, &places);
            let mut has_grown = false;
            for (&place, next) in places.iter().zip(&next) {
                let variable = repeat.variables[place];
                let before = self.get(variable);
                self.set(variable, before.union(*next));
                if self.get(variable) != before {
                    has_grown = true;
                    if last_turn.is_none() && turn >= TURNS_BEFORE_WIDENING {
                        self.set(variable, self.graph.bounds(variable));
                    }
                }
            }
            if !has_grown {
                for (&place, next) in places.iter().zip(next).skip(1) {
                    self.set(repeat.variables[place], self.get(repeat.init[place]).union(next));
                }
            }
            if !has_grown || Some(turn) == last_turn {
                return;
            }
        }
    }

    /// The bounds of the next values at some places.
    fn turn(&mut self, repeat: &Loop, places: &[usize]) -> Vec<Bounds> {
        let graph = self.graph;
        self.visits += repeat.body.len() + 1;
        for id in self.live.among(&repeat.body) {
            let bounds = match &graph[id] {
                _ if graph.ty(id).is_float() => graph.bounds(id),
                &Node::Apply(op, ids) => {
                    op.tight_bounds(graph.ty(ids[0]), graph.ty(id), ids.map(|it| self.get(it)), ids[0] == ids[1])
                }
                Node::Array(items) => items.iter().map(|&it| self.get(it)).fold(self.get(items[0]), Bounds::union),
                Node::Item([array, _]) => self.get(*array),
                Node::Store([array, .., item]) => self.get(*array).union(self.get(*item)),
                &Node::Exit(owner, place) if let Node::Loop(inner) = &graph[owner] => {
                    self.get(inner.variables[place as usize])
                }
                Node::Loop(inner) => {
                    self.bound_loop(inner, false);
                    continue;
                }
                Node::Const(_) | Node::Input(_) | Node::Lookup(..) | Node::Load(..) => graph.bounds(id),
                Node::Provided(_) | Node::Exit(..) => graph.bounds(id),
            };
            self.set(id, bounds);
        }
        places.iter().map(|&place| self.get(repeat.next[place])).collect()
    }
}
