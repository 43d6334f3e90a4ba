//! Strands: copies of a test for several vectors, whose operations alternate. In a hash or a recurrence each operation
//! waits for the one before, and a single vector would leave the processor mostly idle.

use rustc_hash::FxHashMap;
use trommel_cpu::{Blueprint, Width};
use trommel_ir::{Graph, Lockstep, Loop, Node, NodeId, Turns};

/// The registers that one vector's work needs for its own values.
pub(super) const WORKING_REGISTERS: usize = 7;
/// A processor looks ahead past this many operations, and so overlaps the vectors of a shorter test by itself.
const LOOKAHEAD: f64 = 48.0;
/// The independent operations that keep a core's vector units busy.
const WANTED_OVERLAP: f64 = 6.0;
/// More than two strands have no more operations than this in all, so that they compile at once.
const MOST_OPERATIONS: usize = 1 << 15;

fn lockstep(graph: &Graph, repeat: &Loop) -> Lockstep {
    Lockstep::new(graph, repeat, |id| graph.value(id).is_some(), |_| true)
}

/// The operations on vectors that some nodes take, and the length of their longest chain. There is none if lanes can
/// part ways in them, or if they hold an array.
fn work_and_span(graph: &Graph, nodes: &[NodeId]) -> Option<(f64, f64)> {
    let mut work = 0.0;
    let mut depths = FxHashMap::<NodeId, f64>::default();
    for &id in nodes {
        let (own_work, own_span) = match &graph[id] {
            _ if graph.length(id).is_some() => return None,
            Node::Apply(..) | Node::Lookup(..) => (graph.ty(id).words() as f64, 1.0),
            Node::Loop(repeat) => {
                let Turns::AtMost(turns @ 2..) = repeat.turns else { return None };
                let is_even = graph.is(repeat.init[0], true) && lockstep(graph, repeat).is_even;
                let (work, span) = work_and_span(graph, &repeat.body).filter(|_| is_even)?;
                (work * f64::from(turns), span * f64::from(turns))
            }
            _ => (0.0, 0.0),
        };
        let deepest = graph.operands(id).filter_map(|operand| depths.get(&operand).copied()).fold(0.0, f64::max);
        work += own_work;
        depths.insert(id, deepest + own_span);
    }
    Some((work, depths.into_values().fold(0.0, f64::max)))
}

/// How many strands some nodes should have.
pub(super) fn wanted(graph: &Graph, nodes: &[NodeId], width: Width) -> usize {
    let Some((work, span)) = work_and_span(graph, nodes).filter(|&(work, _)| work > LOOKAHEAD) else { return 1 };
    let affordable = (MOST_OPERATIONS / graph.count_operations(nodes).max(1)).max(2);
    ((WANTED_OVERLAP * span / work).ceil() as usize).clamp(1, affordable.min(width.registers() / WORKING_REGISTERS))
}

/// The copies that one strand has of a graph's nodes.
pub(super) type Strand = FxHashMap<NodeId, NodeId>;

/// Copies each node for all the strands before it goes on to the next, and makes one loop of the copies of a loop.
/// More than one strand must be [`wanted`] for the nodes.
pub(super) fn weave(source: &Graph, nodes: &[NodeId], graph: &mut Graph, strands: &mut [Strand]) {
    // The last values of the variables of each loop, for each strand.
    let mut exits = FxHashMap::default();
    for &id in nodes {
        if let Node::Loop(repeat) = &source[id] {
            exits.insert(id, fused(source, repeat, graph, strands));
            continue;
        }
        for (number, copies) in strands.iter_mut().enumerate() {
            let copy = match &source[id] {
                Node::Exit(repeat, place) => exits[repeat][number][*place as usize],
                node => graph.rebuild(node, source.ty(id), source.bounds(id), |operand| copies[&operand]),
            };
            copies.insert(id, copy);
        }
    }
}

/// The strands share the variables that all candidates have alike, such as the counter.
fn fused(source: &Graph, repeat: &Loop, graph: &mut Graph, strands: &mut [Strand]) -> Vec<Vec<NodeId>> {
    let uniform = lockstep(source, repeat).uniform;
    // For each variable of the new loop, its strand and its place in the old one.
    let mut origins = Vec::new();
    for (place, variable) in repeat.variables.iter().enumerate() {
        let is_shared = place == 0 || uniform.contains(variable);
        for number in 0..strands.len() {
            let copy = if is_shared && number > 0 {
                strands[0][variable]
            } else {
                origins.push((number, place));
                graph.variable_like(repeat.depth, strands[number][&repeat.init[place]], source.bounds(*variable))
            };
            strands[number].insert(*variable, copy);
        }
    }
    weave(source, &repeat.body, graph, strands);
    let [variables, init, next] = [&repeat.variables, &repeat.init, &repeat.next]
        .map(|ids| origins.iter().map(|&(number, place)| strands[number][&ids[place]]).collect::<Vec<_>>());
    let lasts = graph.close_loop_of(repeat.turns, &variables, &init, &next);
    let lasts: FxHashMap<_, _> = variables.into_iter().zip(lasts).collect();
    strands.iter().map(|copies| repeat.variables.iter().map(|variable| lasts[&copies[variable]]).collect()).collect()
}

/// A routine that only marks, made to take several of its steps in one if that pays, and how many those are. Its
/// inputs lie as before, and its marks have the same tags.
pub(super) fn widened(narrow: Blueprint, width: Width) -> (Blueprint, usize) {
    let source = &narrow.graph;
    let nodes = source.needed(&narrow.marked);
    let count = wanted(source, &nodes, width);
    if count == 1 {
        return (narrow, 1);
    }
    let (fixed, stepped) = (narrow.fixed, narrow.stepped);
    let mut wide = Blueprint { fixed, stepped: count * stepped, is_interleaved: true, ..Blueprint::default() };
    let mut strands = vec![Strand::default(); count];
    let mut computed = Vec::new();
    for id in nodes {
        match source[id] {
            Node::Input(number) if number as usize >= fixed => {
                for (copies, number) in strands.iter_mut().zip((number..).step_by(stepped)) {
                    copies.insert(id, wide.graph.word_input(number));
                }
            }
            _ => computed.push(id),
        }
    }
    weave(source, &computed, &mut wide.graph, &mut strands);
    wide.marked = strands.iter().flat_map(|copies| narrow.marked.iter().map(|id| copies[id])).collect();
    (wide, count)
}
