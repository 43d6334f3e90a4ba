//! A problem, made cheap to sweep and to bound: loops are unrolled by their cost, and dear functions become tables.
//! No value changes.

mod feedback;
mod tables;

use trommel_ir::{Compiler, Graph, Node, NodeId, Op, Turns, streamlined};
use trommel_space::{Objective, Problem, Requirement, TURNS_VARIABLE};

use crate::machine::{GUESSED_TURNS, code_length, instructions, runs_open_loop};
pub(crate) use feedback::{feeds_back, nesting};

/// The operations that unrolling may add to a filter. Their code still fits the instruction caches, and compiles at once.
const UNROLLING: usize = 1 << 12;
/// The same for bounds, which see nothing in a loop that is left. A filter tries this first too, since most of what
/// comes out may be constant or not needed.
const WIDE_UNROLLING: usize = 1 << 15;
/// The same where a loop feeds a real back. Its turns share nothing, and each op on doubles may take much code.
const SHORT_UNROLLING: usize = 1 << 8;
/// The cost of reading a table, where no engine is known.
const LOOKUP: f64 = 4.0;

/// A problem as filters and bounds read it.
#[derive(Debug)]
pub struct Rule {
    /// Its requirements are those of the original, in order. It has no dynamics and no holdings, and a key and later
    /// objectives only for bounds.
    pub problem: Problem,
    /// For each open loop that lies in no other, a `U32` with the turns that it took, and the instructions of one.
    pub(crate) open_loops: Vec<(NodeId, f64)>,
    /// Whether any function has become a table.
    pub has_tables: bool,
}

/// About how many instructions some nodes take, with all that they need. An open loop counts as one turn.
pub fn instructions_of(graph: &Graph, roots: &[NodeId]) -> f64 {
    instructions(graph, &graph.needed(roots), LOOKUP)
}

impl Rule {
    /// The rule for filters of so many candidates.
    pub fn for_filters(problem: &Problem, candidates: u128, compiler: Option<Compiler>) -> Rule {
        let mut rule = Rule::new(problem);
        let graph = &rule.problem.graph;
        let has_feedback = |&id: &NodeId| matches!(&graph[id], Node::Loop(repeat) if feeds_back(graph, repeat));
        if graph.has_loops() && graph.needed_with_bodies(&rule.roots()).iter().any(has_feedback) {
            rule = rule.unrolled(SHORT_UNROLLING);
        } else if problem.graph.has_loops() {
            let room = rule.operations() + UNROLLING;
            let wide = rule.unrolled(WIDE_UNROLLING);
            rule = if wide.operations() <= room { wide } else { rule.unrolled(UNROLLING) };
        }
        rule.tabulated(2, candidates, compiler)
    }

    /// The rule for bounds. They read a table of one slot exactly, but would lose the shape of a function of two.
    pub fn for_bounds(problem: &Problem, candidates: u128, compiler: Option<Compiler>) -> Rule {
        let key = problem.distinct.filter(|&key| !problem.graph.runs_loop(&[key]));
        let rule = Rule::with_extras(problem, key, problem.later.clone());
        let rule = if problem.graph.has_loops() { rule.unrolled(WIDE_UNROLLING) } else { rule };
        rule.tabulated(1, candidates, compiler)
    }

    /// The problem as it stands, without its key and its later objectives.
    pub fn new(problem: &Problem) -> Rule {
        Rule::with_extras(problem, None, Vec::new())
    }

    fn with_extras(problem: &Problem, distinct: Option<NodeId>, later: Vec<Objective>) -> Rule {
        let mut rule =
            Rule { problem: Problem { distinct, later, ..problem.clone() }, open_loops: Vec::new(), has_tables: false };
        for id in problem.graph.needed(&rule.roots()) {
            if let Node::Loop(repeat) = &problem.graph[id]
                && repeat.turns == Turns::Open
            {
                let graph = &mut rule.problem.graph;
                let after = graph.exit(id, TURNS_VARIABLE);
                let turns = graph.binary(Op::Sub, after, repeat.init[TURNS_VARIABLE]);
                rule.open_loops.push((turns, code_length(graph, &[id], LOOKUP)));
            }
        }
        let graph = std::mem::take(&mut rule.problem.graph);
        rule.with(graph, &rule.roots())
    }

    /// The place of the requirement that takes most instructions, if any takes some.
    pub fn dearest(&self) -> Option<usize> {
        let graph = &self.problem.graph;
        let cost = |place: usize| {
            let roots = self.problem.roots_of(place);
            instructions_of(graph, &roots) * if runs_open_loop(graph, &roots) { GUESSED_TURNS } else { 1.0 }
        };
        let costs = (0..self.problem.requirements.len()).rev().map(|place| (place, cost(place)));
        costs.filter(|&(_, cost)| cost > 0.0).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| place)
    }

    fn roots(&self) -> Vec<NodeId> {
        let Problem { requirements, distinct, stuck, .. } = &self.problem;
        let mut roots: Vec<_> = requirements.iter().map(|requirement| requirement.holds).collect();
        roots.extend(self.problem.objectives().map(|objective| objective.score));
        roots.extend(self.open_loops.iter().map(|&(turns, _)| turns));
        roots.extend(*distinct);
        roots.push(*stuck);
        roots
    }

    fn operations(&self) -> usize {
        self.problem.graph.operation_count(&self.roots())
    }

    /// The same rule in another graph, where these stand for its roots.
    fn with(&self, mut graph: Graph, roots: &[NodeId]) -> Rule {
        let mut roots = roots.iter().copied();
        let mut next = || roots.next().expect("each root has a copy");
        let copy = |own: &Requirement| Requirement {
            description: own.description.clone(),
            is_objective: own.is_objective,
            ..Requirement::plain(&mut graph, next())
        };
        let requirements = self.problem.requirements.iter().map(copy).collect();
        let objective = self.problem.objective.map(|objective| Objective { score: next(), ..objective });
        let later = self.problem.later.iter().map(|&objective| Objective { score: next(), ..objective }).collect();
        let open_loops = self.open_loops.iter().map(|&(_, instructions)| (next(), instructions)).collect();
        let problem = Problem {
            space: self.problem.space.clone(),
            graph,
            requirements,
            objective,
            later,
            distinct: self.problem.distinct.map(|_| next()),
            stuck: next(),
            overruns: Vec::new(),
            indexings: Vec::new(),
            dynamics: None,
            holdings: Vec::new(),
            tables: Vec::new(),
        };
        Rule { problem, open_loops, has_tables: self.has_tables }
    }

    fn unrolled(&self, budget: usize) -> Rule {
        let (graph, roots) = streamlined(&self.problem.graph, &self.roots(), budget);
        self.with(graph, &roots)
    }

    /// With a table for each dear function of up to so many slots.
    fn tabulated(self, slots: usize, candidates: u128, compiler: Option<Compiler>) -> Rule {
        match tables::tabulated(&self.problem, &self.roots(), slots, candidates, compiler) {
            Some((graph, roots)) => Rule { has_tables: true, ..self.with(graph, &roots) },
            None => self,
        }
    }
}
