//! The order in which the statements of a function run.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Function;

impl Function {
    /// Finds the successors of every node, and the roots.
    pub(super) fn link(&mut self) {
        let mut is_led_to = vec![false; self.nodes.len()];
        let mut leads = vec![false; self.nodes.len()];
        let mut successors = vec![None; self.nodes.len()];
        for place in 0..self.nodes.len() {
            let node = &self.nodes[place];
            let target = |key: &str| self.places.get(node.json[key].as_str()?).copied();
            let arms = match node.op {
                "flow_branch" => ["exec_true", "exec_false"].map(target),
                "flow_loop" => ["exec_completed", "exec_body"].map(target),
                _ => [None; 2],
            };
            let outgoing = ["exec_out", "next", "_next"].into_iter().filter_map(target).map(|to| (place, to));
            let before = target("exec_in").filter(|&before| self.nodes[before].is_statement);
            for (from, to) in outgoing.chain(before.map(|before| (before, place))) {
                // Of several links that leave a node, the one written first wins.
                successors[from].get_or_insert(to);
                leads[from] = true;
                is_led_to[to] = true;
            }
            for arm in arms.into_iter().flatten() {
                is_led_to[arm] = true;
            }
            self.nodes[place].links = arms;
        }
        for (node, successor) in self.nodes.iter_mut().zip(successors) {
            // A branch and a return have no successor, and a loop's own links come before a plain one.
            let goes_on = !matches!(node.op, "flow_branch" | "func_return");
            if goes_on && node.links[0].is_none() && node.links[1] != successor {
                node.links[0] = successor;
            }
        }
        self.roots = (0..self.nodes.len())
            .filter(|&place| !is_led_to[place] && (self.nodes[place].is_statement || leads[place]))
            .collect();
    }
}

/// The nodes that one root leads to, without the links that would close a loop.
pub(crate) struct Chains {
    /// For each node, its links, and a rank that falls along every link.
    pub nodes: FxHashMap<usize, ([Option<usize>; 2], usize)>,
}

/// The part of some chains that runs at most once: from a root, or from the start of a loop's body.
pub(crate) struct Region {
    /// For a branch, the nodes that several links lead to and that it is the last to dominate, in order.
    pub joins: FxHashMap<usize, Vec<usize>>,
    pub size: usize,
}

impl Chains {
    /// A depth-first search. The rank is the postorder, and a link to a node that is not finished is a back edge.
    pub fn from_root(function: &Function, root: usize) -> Chains {
        let mut nodes = FxHashMap::default();
        let mut passed = FxHashSet::from_iter([root]);
        let mut path = vec![(root, function.nodes[root].links, 0)];
        while let Some((node, links, slot)) = path.last_mut() {
            let Some(link) = links.get_mut(*slot) else {
                nodes.insert(*node, (*links, nodes.len()));
                path.pop();
                continue;
            };
            *slot += 1;
            match *link {
                Some(next) if passed.insert(next) => path.push((next, function.nodes[next].links, 0)),
                Some(next) if !nodes.contains_key(&next) => *link = None,
                Some(_) | None => {}
            }
        }
        Chains { nodes }
    }

    /// Finds dominators as Cooper, Harvey and Kennedy do: that of a node is the nearest that all its predecessors
    /// share. Without back edges, one pass in reverse postorder is enough.
    pub fn region(&self, function: &Function, start: usize) -> Region {
        let rank = |node: usize| self.nodes[&node].1;
        let mut pending = std::collections::BTreeMap::from([(rank(start), start)]);
        // The immediate dominator of each node, and whether it is a join.
        let mut dominators: FxHashMap<usize, (usize, bool)> = FxHashMap::default();
        let mut region = Region { joins: FxHashMap::default(), size: 0 };
        while let Some((_, node)) = pending.pop_last() {
            if let Some(&(dominator, true)) = dominators.get(&node) {
                region.joins.entry(dominator).or_default().push(node);
            }
            // The body of a loop is a region of its own.
            let followed = if function.nodes[node].op == "flow_loop" { 1 } else { 2 };
            for &next in self.nodes[&node].0[..followed].iter().flatten() {
                let earlier = dominators.get(&next).map(|&(dominator, _)| dominator);
                let mut pair = [node, earlier.unwrap_or(node)];
                while pair[0] != pair[1] && region.size <= crate::limits::WORK {
                    let deeper = usize::from(rank(pair[1]) < rank(pair[0]));
                    pair[deeper] = dominators[&pair[deeper]].0;
                    region.size += 1;
                }
                dominators.insert(next, (pair[0], earlier.is_some()));
                pending.insert(rank(next), next);
            }
            region.size += 1;
        }
        region
    }
}
