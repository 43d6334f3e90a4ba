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
    /// The number of steps.
    pub steps: NodeId,
    /// Whether the rows have yet to start.
    pub is_fresh: NodeId,
    /// See [`Transition::fence`](crate::transition::Transition::fence).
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

/// What the loop carries for a row: whether it runs, its steps so far, whether it strays, and then its variables.
type RowState = Vec<NodeId>;
const RUNS: usize = 0;
const TAKEN: usize = 1;
const STRAYS: usize = 2;
const VARIABLES: usize = 3;

impl StepLoop<'_> {
    /// The outcome of each row, and the variables of the loops. None of those matters once all the rows have stopped.
    pub fn build(&self, graph: &mut Graph, rows: &[Vec<NodeId>]) -> (Vec<Outcome>, Vec<NodeId>) {
        let (mut states, givens): (Vec<_>, Vec<_>) = rows.iter().map(|row| self.load(graph, row)).unzip();
        let mut loop_variables = Vec::new();
        // Two loops: one of unrolled turns, and one of single steps for the remainder.
        for (op, length) in [(Op::Div, self.unrolled), (Op::Rem, 1)] {
            let turns = graph.with_int(op, self.steps, self.unrolled.into());
            states = self.repeat(graph, turns, length, states, &givens, &mut loop_variables);
        }
        let outcome = |(state, row): (RowState, &Vec<NodeId>)| {
            // A device may end a loop early. The host then takes over the rows that were still running.
            let is_short = graph.binary(Op::Lt, state[TAKEN], self.steps);
            let is_cut = graph.and(state[RUNS], is_short);
            let strays = graph.or(state[STRAYS], is_cut);
            let flagged = graph.with_int(Op::Or, row[0], STRAY.into());
            Outcome {
                taken: state[TAKEN],
                id: graph.select(strays, flagged, row[0]),
                variables: state[VARIABLES..].to_vec(),
            }
        };
        (states.into_iter().zip(rows).map(outcome).collect(), loop_variables)
    }

    /// The state of a row, and its givens.
    fn load(&self, graph: &mut Graph, row: &[NodeId]) -> (RowState, Vec<NodeId>) {
        let transition = &self.blueprint.lanes;
        let is_absent = graph.with_int(Op::Eq, row[0], ABSENT.into());
        let fetch = |graph: &mut Graph, origin: &Origin, ty: Type| match origin {
            Origin::Constant(value) => graph.constant(ty, *value),
            Origin::Stored(word) => graph.join_words(ty, &row[*word..][..ty.words()]),
            Origin::Tabled { table, offset, stride, items } => {
                let number = graph.with_int(Op::Add, row[0], (*offset).into());
                let leading_digits = graph.with_int(Op::Div, number, (*stride).into());
                let position = graph.with_int(Op::Rem, leading_digits, (*items).into());
                graph.lookup(table, position)
            }
        };
        let mut state = vec![graph.not(is_absent), graph.word(0), graph.bool(false)];
        let mut word = 1;
        for (variable, origin) in transition.dynamics.variables.iter().zip(&self.blueprint.starts) {
            let ty = transition.graph.ty(variable.now);
            let start = fetch(graph, origin, ty);
            let held = fetch(graph, &Origin::Stored(word), ty);
            state.push(graph.select(self.is_fresh, start, held));
            word += ty.words();
        }
        let givens = transition.givens.iter().zip(&self.blueprint.givens);
        (state, givens.map(|(&given, origin)| fetch(graph, origin, transition.graph.ty(given))).collect())
    }

    /// Takes `turns` times `length` steps, or fewer if all the rows stop.
    fn repeat(
        &self,
        graph: &mut Graph,
        turns: NodeId,
        length: u32,
        states: Vec<RowState>,
        givens: &[Vec<NodeId>],
        loop_variables: &mut Vec<NodeId>,
    ) -> Vec<RowState> {
        let width = states[0].len();
        // The loop's variables are its condition, the turns that are left, and then the state of each row.
        let pack = |graph: &mut Graph, left: NodeId, states: &[RowState]| {
            let running: Vec<_> = states.iter().map(|state| state[RUNS]).collect();
            let is_due = graph.join_words(Type::Bool, &[left]);
            let any_runs = graph.any(&running);
            [vec![graph.and(any_runs, is_due), left], states.concat()].concat()
        };
        let unpack = |nodes: &[NodeId]| nodes[2..].chunks(width).map(<[_]>::to_vec).collect::<Vec<_>>();
        let init = pack(graph, turns, &states);
        let variables: Vec<_> =
            init.iter().map(|&id| graph.loop_variable(0, graph.ty(id), Bounds::of_type(graph.ty(id)))).collect();
        let mut states = unpack(&variables);
        for _ in 0..length {
            for (state, givens) in states.iter_mut().zip(givens) {
                self.step(graph, state, givens);
            }
        }
        let left = graph.with_int(Op::Sub, variables[1], 1);
        let next = pack(graph, left, &states);
        loop_variables.extend(&variables);
        unpack(&graph.close_loop(&variables, &init, &next))
    }

    /// Tests, and takes one step.
    fn step(&self, graph: &mut Graph, state: &mut RowState, givens: &[NodeId]) {
        let transition = &self.blueprint.lanes;
        let variables = transition.dynamics.variables.iter().map(|variable| variable.now);
        let mut inputs: Vec<_> = variables.zip(state[VARIABLES..].iter().copied()).collect();
        inputs.extend(transition.givens.iter().copied().zip(givens.iter().copied()));
        inputs.push((transition.budget, graph.word(self.budget)));
        inputs.push((transition.fence, self.fence));
        let mut roots = transplant(&transition.graph, &transition.roots(), graph, inputs);
        let (next, &mut [is_done, needs_host]) = roots.split_last_chunk_mut().expect("the two tests come last");
        let stops = graph.or(is_done, needs_host);
        let strays = graph.and(state[RUNS], needs_host);
        let runs = graph.and_not(state[RUNS], stops);
        let taken = graph.with_int(Op::Add, state[TAKEN], 1);
        for field in &self.blueprint.record.fields {
            let place = field.in_transition;
            next[place] = graph.select(runs, next[place], state[VARIABLES + place]);
        }
        let head = [runs, graph.select(runs, taken, state[TAKEN]), graph.or(state[STRAYS], strays)];
        *state = [&head[..], next].concat();
    }
}
