//! IR that takes some rows through the steps of a batch. A thread of a GPU runs it, and so does a lane of the CPU.
//!
//! Nothing branches within a turn of its loop. A candidate that has stopped goes on computing, but no longer counts
//! its steps or changes the variables that its record holds.

use trommel_ir::{Bounds, Graph, NodeId, Op, Type, transplant};

use crate::blueprint::{Blueprint, Origin, STRAY};

/// The id of a row that only fills up a vector.
pub(crate) const ABSENT: u32 = u32::MAX;

pub(crate) struct StepLoop<'a> {
    pub blueprint: &'a Blueprint,
    /// The steps in one turn of the loop.
    pub unrolled: u32,
    /// The turns that the loops of one statement may take.
    pub budget: u32,
    /// The number of steps, whether the rows have yet to start, and [`Transition::fence`](crate::transition::Transition::fence).
    pub steps: NodeId,
    pub is_fresh: NodeId,
    pub fence: NodeId,
}

/// What has become of a row.
pub(crate) struct Outcome {
    /// The steps that it has taken. Unless that is all of them, it has stopped.
    pub taken: NodeId,
    /// The id for its record.
    pub id: NodeId,
    pub variables: Vec<NodeId>,
}

/// Whether it runs, its steps so far, whether it is for the host, and then its variables.
type Walker = Vec<NodeId>;
const RUNS: usize = 0;
const TAKEN: usize = 1;
const STRAYS: usize = 2;
const VARIABLES: usize = 3;

impl StepLoop<'_> {
    /// The outcome of each row, and the variables of the loops. None of those matters once all the rows have stopped.
    pub fn build(&self, graph: &mut Graph, rows: &[Vec<NodeId>]) -> (Vec<Outcome>, Vec<NodeId>) {
        let (mut walkers, givens): (Vec<_>, Vec<_>) = rows.iter().map(|row| self.load(graph, row)).unzip();
        let mut loop_variables = Vec::new();
        for (op, length) in [(Op::Div, self.unrolled), (Op::Rem, 1)] {
            let turns = graph.with_int(op, self.steps, self.unrolled.into());
            walkers = self.repeat(graph, turns, length, (walkers, &givens), &mut loop_variables);
        }
        let outcome = |(walker, row): (Walker, &Vec<NodeId>)| {
            // A device may end a loop early.
            let is_short = graph.binary(Op::Lt, walker[TAKEN], self.steps);
            let is_cut = graph.and(walker[RUNS], is_short);
            let (strays, flagged) = (graph.or(walker[STRAYS], is_cut), graph.with_int(Op::Or, row[0], STRAY.into()));
            Outcome {
                taken: walker[TAKEN],
                id: graph.select(strays, flagged, row[0]),
                variables: walker[VARIABLES..].to_vec(),
            }
        };
        (walkers.into_iter().zip(rows).map(outcome).collect(), loop_variables)
    }

    /// A row as a walker, and its givens.
    fn load(&self, graph: &mut Graph, row: &[NodeId]) -> (Walker, Vec<NodeId>) {
        let (rule, is_absent) = (&self.blueprint.lanes, graph.with_int(Op::Eq, row[0], ABSENT.into()));
        let fetch = |graph: &mut Graph, origin: &Origin, ty: Type| match origin {
            Origin::Constant(value) => graph.constant(ty, *value),
            Origin::Stored(word) => graph.join_words(ty, &row[*word..][..ty.words()]),
            Origin::Tabled { table, offset, stride, items } => {
                let steps = [(Op::Add, offset), (Op::Div, stride), (Op::Rem, items)];
                let position = steps.into_iter().fold(row[0], |at, (op, &by)| graph.with_int(op, at, by.into()));
                graph.lookup(table, position)
            }
        };
        let (mut walker, mut word) = (vec![graph.not(is_absent), graph.word(0), graph.bool(false)], 1);
        for (variable, origin) in rule.dynamics.variables.iter().zip(&self.blueprint.starts) {
            let ty = rule.graph.ty(variable.now);
            let (start, held) = (fetch(graph, origin, ty), fetch(graph, &Origin::Stored(word), ty));
            walker.push(graph.select(self.is_fresh, start, held));
            word += ty.words();
        }
        let givens = rule.givens.iter().zip(&self.blueprint.givens);
        (walker, givens.map(|(&given, origin)| fetch(graph, origin, rule.graph.ty(given))).collect())
    }

    /// Takes `turns` times `length` steps, or fewer if all the walkers stop.
    fn repeat(
        &self,
        graph: &mut Graph,
        turns: NodeId,
        length: u32,
        (walkers, givens): (Vec<Walker>, &[Vec<NodeId>]),
        loop_variables: &mut Vec<NodeId>,
    ) -> Vec<Walker> {
        let width = walkers[0].len();
        let pack = |graph: &mut Graph, left: NodeId, walkers: &[Walker]| {
            let (running, is_due) =
                (walkers.iter().map(|it| it[RUNS]).collect::<Vec<_>>(), graph.join_words(Type::Bool, &[left]));
            let any_runs = graph.any(&running);
            [vec![graph.and(any_runs, is_due), left], walkers.concat()].concat()
        };
        let unpack = |nodes: &[NodeId]| nodes[2..].chunks(width).map(<[_]>::to_vec).collect::<Vec<_>>();
        let init = pack(graph, turns, &walkers);
        let variables: Vec<_> =
            init.iter().map(|&id| graph.loop_variable(0, graph.ty(id), Bounds::of_type(graph.ty(id)))).collect();
        let mut walkers = unpack(&variables);
        for _ in 0..length {
            walkers.iter_mut().zip(givens).for_each(|(walker, givens)| self.step(graph, walker, givens));
        }
        let left = graph.with_int(Op::Sub, variables[1], 1);
        let next = pack(graph, left, &walkers);
        loop_variables.extend(&variables);
        unpack(&graph.close_loop(&variables, &init, &next))
    }

    /// Tests, and takes one step.
    fn step(&self, graph: &mut Graph, walker: &mut Walker, givens: &[NodeId]) {
        let (rule, count) = (&self.blueprint.lanes, walker.len() - VARIABLES);
        let variables = rule.dynamics.variables.iter().map(|it| it.now).zip(walker[VARIABLES..].iter().copied());
        let inputs = variables.chain(rule.givens.iter().copied().zip(givens.iter().copied()));
        let inputs: Vec<_> = inputs.chain([(rule.budget, graph.word(self.budget)), (rule.fence, self.fence)]).collect();
        let mut next = transplant(&rule.graph, &rule.roots(), graph, inputs);
        let (stops, strays) = (graph.or(next[count], next[count + 1]), graph.and(walker[RUNS], next[count + 1]));
        let (runs, taken) = (graph.and_not(walker[RUNS], stops), graph.with_int(Op::Add, walker[TAKEN], 1));
        for &(own, ..) in &self.blueprint.record.fields {
            next[own] = graph.select(runs, next[own], walker[VARIABLES + own]);
        }
        let head = [runs, graph.select(runs, taken, walker[TAKEN]), graph.or(walker[STRAYS], strays)];
        *walker = [&head, &next[..count]].concat();
    }
}
