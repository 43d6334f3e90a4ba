//! Real branches. A graph computes both sides of every select, and this puts what is dear behind a jump again.
//!
//! A branch is a loop of one turn or none. All that it reads from outside comes in through variables that do not change,
//! so that nothing is hoisted out of it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Bounds, Graph, Node, NodeId, Op, Turns, Type, Value};

/// A condition, and the value that it has where some nodes are needed.
type Guard = (NodeId, bool);

/// Copies nodes within one graph.
pub(crate) struct Mover<'a> {
    pub graph: &'a mut Graph,
    copies: FxHashMap<NodeId, NodeId>,
    exits: FxHashMap<NodeId, Vec<NodeId>>,
}

impl<'a> Mover<'a> {
    /// Some nodes may have their copies from the start.
    pub fn new(graph: &'a mut Graph, copies: FxHashMap<NodeId, NodeId>) -> Self {
        Mover { graph, copies, exits: FxHashMap::default() }
    }

    fn get(&self, id: NodeId) -> NodeId {
        self.copies.get(&id).copied().unwrap_or(id)
    }

    pub fn get_all(&self, ids: &[NodeId]) -> Vec<NodeId> {
        ids.iter().map(|&id| self.get(id)).collect()
    }

    /// Copies a node to a place that has `depth` loops around it.
    pub fn copy(&mut self, id: NodeId, depth: u32) {
        let copy = match self.graph[id].clone() {
            Node::Exit(repeat, place) => self.exits.get(&repeat).map_or(id, |exits| exits[place as usize]),
            Node::Loop(repeat) => {
                for (&variable, &init) in repeat.variables.iter().zip(&repeat.init) {
                    let copy = self.graph.variable_like(depth, init, self.graph.bounds(variable));
                    self.copies.insert(variable, copy);
                }
                for &inside in &repeat.body {
                    self.copy(inside, depth + 1);
                }
                let [variables, init, next] =
                    [&repeat.variables, &repeat.init, &repeat.next].map(|ids| self.get_all(ids));
                let exits = self.graph.close_loop_of(repeat.turns, &variables, &init, &next);
                self.exits.insert(id, exits);
                return;
            }
            node => {
                let copy = |id| self.copies.get(&id).copied().unwrap_or(id);
                self.graph.rebuild(&node, self.graph.ty(id), self.graph.bounds(id), copy)
            }
        };
        self.copies.insert(id, copy);
    }

    /// Copies `nodes` into a branch at `depth`, and returns what stands for `results` after it: zero if it is not taken.
    fn branch(&mut self, condition: NodeId, nodes: &[NodeId], results: &[NodeId], depth: u32) -> Vec<NodeId> {
        let zeros: Vec<_> =
            results.iter().map(|&it| self.graph.constant(self.graph.ty(it), Value::default())).collect();
        self.branch_or(condition, nodes, results, &zeros, depth)
    }

    /// The same, with the values for a branch that is not taken.
    pub fn branch_or(
        &mut self,
        condition: NodeId,
        nodes: &[NodeId],
        results: &[NodeId],
        otherwise: &[NodeId],
        depth: u32,
    ) -> Vec<NodeId> {
        let own: FxHashSet<_> = nodes.iter().collect();
        let mut read: Vec<_> = nodes.iter().flat_map(|&id| self.graph.operands(id)).chain(results.to_vec()).collect();
        read.retain(|id| !own.contains(id) && self.graph.value(*id).is_none());
        read.sort_unstable();
        read.dedup();
        let mut init = vec![condition];
        init.extend(self.get_all(&read));
        let mut variables: Vec<_> =
            init.iter().map(|&first| self.graph.variable_like(depth, first, self.graph.bounds(first))).collect();
        variables[0] = self.graph.loop_variable(depth, Type::Bool, Bounds::of_type(Type::Bool));
        let copies = read.into_iter().zip(variables[1..].iter().copied()).collect();
        let mut inside = Mover::new(self.graph, copies);
        for &id in nodes {
            inside.copy(id, depth + 1);
        }
        let results = inside.get_all(results);
        let mut next = variables.clone();
        next[0] = self.graph.bool(false);
        for (&result, &unset) in results.iter().zip(otherwise) {
            let bounds = self.graph.bounds(unset).union(self.graph.bounds(result));
            variables.push(self.graph.variable_like(depth, unset, bounds));
            init.push(unset);
            next.push(result);
        }
        self.graph.close_loop_of(Turns::BRANCH, &variables, &init, &next).split_off(variables.len() - results.len())
    }
}

impl Graph {
    /// The values of `roots` where all the `guards` hold, and elsewhere zero. They lie in no loop, and are scalars.
    /// What each guard needs is computed only where those before it hold, except for what is `known` anyway.
    pub fn in_stages(&mut self, guards: &[NodeId], roots: &[NodeId], known: &[NodeId]) -> Vec<NodeId> {
        let mut roots = roots.to_vec();
        for (place, &guard) in guards.iter().enumerate().rev() {
            let before: FxHashSet<_> = self.needed(&[&guards[..=place], known].concat()).into_iter().collect();
            roots = self.when_needed(guard, &roots, |id| before.contains(&id));
        }
        roots
    }

    fn when_needed(&mut self, condition: NodeId, roots: &[NodeId], known: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let comes_in = |id: NodeId| match self[id] {
            Node::Input(_) => true,
            Node::Exit(repeat, _) => known(repeat),
            // Filling an array costs no more than copying it would.
            Node::Array(_) => false,
            Node::Const(_) | Node::Apply(..) | Node::Lookup(..) | Node::Load(..) | Node::Provided(_) => known(id),
            Node::Loop(_) | Node::Item(_) | Node::Store(_) => known(id),
        };
        let nodes = self.needed_past(roots, comes_in);
        Mover::new(self, FxHashMap::default()).branch(condition, &nodes, roots, 0)
    }

    /// The next values of a loop at `depth` that is being built, with a branch around each side of a select or an
    /// `and` that `is_dear`. Loops and arrays stay where they are.
    pub fn with_branches(
        &mut self,
        next: &[NodeId],
        depth: u32,
        is_dear: impl Fn(&Graph, &[NodeId]) -> bool,
    ) -> Vec<NodeId> {
        let body = self.needed_past(next, |id| !self.turns_from(id, depth) || matches!(self[id], Node::Provided(_)));
        let guards = self.guards(&body, next);
        let mut users = FxHashMap::<_, Vec<_>>::default();
        for &id in &body {
            for operand in self.operands(id) {
                users.entry(operand).or_default().push(id);
            }
        }
        let mut mover = Mover::new(self, FxHashMap::default());
        // Guarded nodes wait until one of them is used, and then all that have gathered go into one branch.
        let mut waiting = FxHashMap::<Guard, Vec<NodeId>>::default();
        for &id in &body {
            if let Some(guard) = guards.get(&id) {
                waiting.entry(*guard).or_default().push(id);
                continue;
            }
            let used: Vec<_> = mover.graph.operands(id).filter_map(|operand| guards.get(&operand)).collect();
            for guard @ &(condition, wanted) in used {
                let Some(nodes) = waiting.remove(guard) else { continue };
                if !is_dear(mover.graph, &nodes) {
                    nodes.iter().for_each(|&node| mover.copy(node, depth + 1));
                    continue;
                }
                let escapes = |node: &NodeId| users[node].iter().any(|user| nodes.binary_search(user).is_err());
                let results: Vec<_> = nodes.iter().copied().filter(escapes).collect();
                let condition = mover.get(condition);
                let condition = if wanted { condition } else { mover.graph.not(condition) };
                let exits = mover.branch(condition, &nodes, &results, depth + 1);
                mover.copies.extend(results.into_iter().zip(exits));
            }
            mover.copy(id, depth + 1);
        }
        mover.get_all(next)
    }

    /// For each node of a block that matters only under one condition, the outermost such condition.
    fn guards(&self, nodes: &[NodeId], roots: &[NodeId]) -> FxHashMap<NodeId, Guard> {
        // Of the two sides of an `and`, the one with the longer chain of ops on numbers waits for the other.
        let mut heights = FxHashMap::default();
        for &id in nodes {
            let below = self.operands(id).filter_map(|operand| heights.get(&operand).copied()).max().unwrap_or(0);
            let is_logic = self.operands(id).all(|operand| self.ty(operand) == Type::Bool);
            heights.insert(id, below + usize::from(!is_logic));
        }
        let mut needs: FxHashMap<NodeId, Option<Guard>> = roots.iter().map(|&root| (root, None)).collect();
        let mut guards = FxHashMap::default();
        for &id in nodes.iter().rev() {
            let own = needs[&id].filter(|_| matches!(self[id], Node::Apply(..) | Node::Lookup(..)));
            guards.extend(own.map(|guard| (id, guard)));
            for (place, operand) in self.operands(id).enumerate() {
                let side = match self[id] {
                    Node::Apply(Op::Select, [condition, ..]) if place > 0 => Some((condition, place == 1)),
                    Node::Apply(Op::And, sides) if self.ty(id) == Type::Bool => {
                        let other = sides[1 - place];
                        (heights.get(&operand) > heights.get(&other)).then_some((other, true))
                    }
                    _ => None,
                };
                let need = own.or(side);
                needs.entry(operand).and_modify(|known| *known = known.filter(|_| *known == need)).or_insert(need);
            }
        }
        guards
    }
}
