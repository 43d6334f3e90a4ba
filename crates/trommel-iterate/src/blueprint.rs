//! All that is decided before the first step: the two transitions, and what lies where.
//!
//! A running candidate is a *row* of words: its id, its variables, and the givens that lanes cannot look up. One that
//! has stopped is a *record*: the low word of its step, its id, and the variables that the host needs. A row without
//! its givens is a *state*, which is all that is kept to go on with later.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use trommel_ir::{Compiler, Evaluator, Graph, Node, NodeId, Table, Type, Value, transplant};
use trommel_space::{Arrangement, Dynamics, LOOP_BUDGET, Problem, Slot, Space, Variable, load_inputs, slot_input};

use crate::starters::Starters;
use crate::transition::Transition;

/// The bit of a record's id that hands the candidate to the host.
pub(crate) const STRAY: u32 = 1 << 31;
/// What depends on one slot with fewer items than this is computed once for each. A longer table saves a word in each
/// row, but takes longer to make and falls out of the cache.
const TABULATED_ITEMS: u64 = 1 << 16;
/// The rows that a thread seeds at a time: enough to outweigh its copy of the interpreter.
pub(crate) const SEEDED_ROWS: usize = 4096;

/// Where lanes get a given, or the start of a variable.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Constant(Value),
    /// At the position `(id + offset) / stride % items`.
    Tabled {
        table: Arc<Table>,
        offset: u32,
        stride: u32,
        items: u32,
    },
    /// The host computes it and puts it in the row, from this word on.
    Stored(usize),
}

/// A variable that records or states hold.
#[derive(Debug)]
pub(crate) struct RecordField {
    /// Its place among the variables of a transition, which lack the steady ones.
    pub in_transition: usize,
    /// Its place among those of the problem.
    pub in_problem: usize,
    pub ty: Type,
    /// Its first word in a record or a state.
    word: usize,
}

impl RecordField {
    #[inline]
    pub fn read(&self, record: &[u32]) -> Value {
        Value::from_words(self.ty, &record[self.word..][..self.ty.words()])
    }
}

/// How to read a record or a state.
#[derive(Debug, Default)]
pub(crate) struct RecordFormat {
    pub words: usize,
    pub fields: Vec<RecordField>,
    /// The variables of the problem: right for those that never change, and zero for the others.
    pub steady: Vec<Value>,
}

impl RecordFormat {
    /// The step and the id, which come before the fields.
    pub const HEAD_WORDS: usize = 2;

    /// One that holds, after a head of some words, the moving variables that are `wanted`.
    fn new(
        problem: &Problem,
        dynamics: &Dynamics,
        steady: &[usize],
        lanes: &Transition,
        head_words: usize,
        wanted: impl Fn(&Variable) -> bool,
    ) -> Self {
        let mut format = RecordFormat { words: head_words, ..RecordFormat::default() };
        for (place, variable) in dynamics.variables.iter().enumerate() {
            let start = problem.graph.value(variable.start).filter(|_| steady.contains(&place));
            format.steady.push(start.unwrap_or_default());
        }
        let moving = (0..dynamics.variables.len()).filter(|place| !steady.contains(place));
        for ((in_transition, variable), in_problem) in lanes.dynamics.variables.iter().enumerate().zip(moving) {
            if wanted(variable) {
                let ty = lanes.graph.ty(variable.now);
                format.fields.push(RecordField { in_transition, in_problem, ty, word: format.words });
                format.words += ty.words();
            }
        }
        format
    }
}

pub(crate) struct Blueprint {
    space: Space,
    /// The problem's graph without the variables that never change.
    pub source: Graph,
    pub host: Transition,
    pub lanes: Transition,
    pub starts: Vec<Origin>,
    pub givens: Vec<Origin>,
    pub row_words: usize,
    pub record: Arc<RecordFormat>,
    pub state: RecordFormat,
    pub may_stray: bool,
    /// What makes native code for the host's part.
    pub compiler: Option<Compiler>,
    /// Computes what is stored in a new row.
    seeder: Evaluator,
    /// The type of each of its outputs, and the first word of that in a row.
    seeded: Vec<(Type, usize)>,
}

/// The dynamics in a new graph, without the variables at `steady` places, which are taken to keep their start. Last
/// come the values that those would have after a step.
fn without(problem: &Problem, dynamics: &Dynamics, steady: &[usize]) -> (Graph, Dynamics, Vec<NodeId>) {
    let mut source = problem.graph.clone();
    let mut graph = Graph::default();
    let mut replacements = Vec::new();
    for (number, slot) in problem.space.slots().iter().enumerate().filter(|(_, slot)| slot.greatest < TABULATED_ITEMS) {
        // A position becomes a lookup of itself, as the graph folds ops on the entries of a table into new tables.
        let entries = (0..=slot.greatest).map(|at| Value::int(at.max(slot.least).into()));
        let positions = Table::new(slot.ty, entries.collect());
        let position = slot_input(&mut graph, &problem.space, number);
        replacements.push((slot_input(&mut source, &problem.space, number), graph.lookup(&positions, position)));
    }
    let variables = &dynamics.variables;
    for &place in steady {
        let start = graph.bool(source.is(variables[place].start, true));
        replacements.push((variables[place].now, start));
    }
    let tests = [dynamics.is_done, dynamics.is_faulty, dynamics.test_stuck, dynamics.step_stuck];
    let roots: Vec<_> = variables.iter().flat_map(|it| [it.now, it.start, it.next]).chain(tests).collect();
    let copies = transplant(&source, &roots, &mut graph, replacements);
    let (all, &[is_done, is_faulty, test_stuck, step_stuck]) = copies.split_last_chunk().expect("the tests are there");
    let mut moving = Vec::new();
    let mut steady_next = Vec::new();
    for (place, &[now, start, next]) in all.as_chunks().0.iter().enumerate() {
        if steady.contains(&place) {
            steady_next.push(next);
        } else {
            moving.push(Variable { now, start, next, ..variables[place] });
        }
    }
    (graph, Dynamics { variables: moving, is_done, is_faulty, test_stuck, step_stuck }, steady_next)
}

/// Leaves out the bools that provably keep a constant start, as most of those that track faults do.
///
/// This is optimistic constant propagation: assume that all of them do, fold a step, give up on those that it changes,
/// and repeat until the rest bear the assumption out.
fn without_steady(problem: &Problem, dynamics: &Dynamics) -> (Graph, Dynamics, Vec<usize>) {
    let start = |place: usize| problem.graph.value(dynamics.variables[place].start);
    let is_bool = |place: usize| problem.graph.ty(dynamics.variables[place].now) == Type::Bool;
    let mut steady: Vec<_> = (0..dynamics.variables.len()).filter(|&it| is_bool(it) && start(it).is_some()).collect();
    loop {
        let (graph, rest, next) = without(problem, dynamics, &steady);
        let assumed = steady.len();
        let mut next = next.into_iter();
        steady.retain(|&place| next.next().and_then(|next| graph.value(next)) == start(place));
        if steady.len() == assumed {
            return (graph, rest, steady);
        }
    }
}

impl Blueprint {
    /// `numbers` are those of the candidates that start, if they are known to be all of a range.
    pub fn new(
        problem: &Problem,
        dynamics: &Dynamics,
        real: Type,
        numbers: Option<&Range<u128>>,
        compiler: Option<Compiler>,
    ) -> Blueprint {
        let space = problem.space.clone();
        let (mut source, moving, steady) = without_steady(problem, dynamics);
        let [host, lanes] = [false, true].map(|is_for_lanes| Transition::new(&mut source, &moving, real, is_for_lanes));
        let may_stray = !lanes.graph.is(lanes.needs_host, false);
        // The host goes on from the record of a stray, and so needs all its variables.
        let is_recorded = |variable: &Variable| may_stray || variable.is_reported;
        let record = RecordFormat::new(problem, dynamics, &steady, &lanes, RecordFormat::HEAD_WORDS, is_recorded);
        let state = RecordFormat::new(problem, dynamics, &steady, &lanes, 1, |_| true);

        // A row starts with its id.
        let mut row_words = 1;
        let mut origins = Vec::new();
        let mut outputs = Vec::new();
        let mut seeded = Vec::new();
        for (place, &id) in lanes.start_sources.iter().chain(&lanes.given_sources).enumerate() {
            let origin = computable(&source, id, &space, numbers).unwrap_or(Origin::Stored(row_words));
            let is_stored = matches!(origin, Origin::Stored(_));
            if is_stored {
                outputs.push(id);
                seeded.push((source.ty(id), row_words));
            }
            // A variable needs its words between batches, wherever its start comes from.
            if is_stored || place < moving.variables.len() {
                row_words += source.ty(id).words();
            }
            origins.push(origin);
        }
        let givens = origins.split_off(moving.variables.len());
        let seeder = Evaluator::new(&source, &outputs, compiler);
        Blueprint {
            space,
            source,
            host,
            lanes,
            starts: origins,
            givens,
            row_words,
            record: Arc::new(record),
            state,
            may_stray,
            compiler,
            seeder,
            seeded,
        }
    }

    pub fn space(&self) -> &Space {
        &self.space
    }

    /// Whether a new row holds more than its id.
    pub fn stores_any(&self) -> bool {
        !self.seeded.is_empty()
    }

    /// Fills the rows of candidates that have not started, from this id on. They must hold zeros.
    pub fn seed(&self, starters: &Starters, first: u32, rows: &mut [u32]) {
        for (word, id) in rows.iter_mut().step_by(self.row_words).zip(first..) {
            *word = id;
        }
        self.store(starters, rows);
    }

    /// The rows of candidates that are in these states.
    pub fn rows(&self, starters: &Starters, states: &[u32]) -> Vec<u32> {
        let state_words = self.state.words;
        let mut rows = vec![0; states.len() / state_words * self.row_words];
        let parts = rows.par_chunks_mut(SEEDED_ROWS * self.row_words).zip(states.par_chunks(SEEDED_ROWS * state_words));
        parts.for_each(|(rows, states)| {
            let copy = |rows: &mut [u32], words: usize| {
                for (row, state) in rows.chunks_mut(self.row_words).zip(states.chunks(state_words)) {
                    row[..words].copy_from_slice(&state[..words]);
                }
            };
            // The ids say what to store, and that includes starts, which the states then replace.
            copy(rows, 1);
            self.store(starters, rows);
            copy(rows, state_words);
        });
        rows
    }

    /// Puts into rows that have their ids what the host computes for them.
    fn store(&self, starters: &Starters, rows: &mut [u32]) {
        if !self.stores_any() {
            return;
        }
        let mut seeder = self.seeder.clone();
        let mut inputs = Vec::new();
        let mut positions = Vec::new();
        let mut following = None;
        for row in rows.chunks_mut(self.row_words) {
            let number = starters.number(row[0]);
            if following.replace(number + 1) == Some(number) {
                self.space.advance(&mut positions);
            } else {
                positions = self.space.positions(number);
            }
            load_inputs(&mut inputs, LOOP_BUDGET, &positions);
            seeder.run(&inputs);
            for (output, &(ty, start)) in self.seeded.iter().enumerate() {
                for (to, word) in row[start..].iter_mut().zip(seeder.output(output).to_words(ty)) {
                    *to = word;
                }
            }
        }
    }

    /// The operations in a step, but at least one.
    pub fn operations(&self) -> usize {
        self.lanes.graph.operation_count(&self.lanes.roots()).max(1)
    }

    /// The loops in a step.
    pub fn loops(&self) -> usize {
        let graph = &self.lanes.graph;
        graph.needed(&self.lanes.roots()).into_iter().filter(|&id| matches!(graph[id], Node::Loop(_))).count()
    }

    /// Whether a step computes with a type for which `test` holds.
    pub fn uses(&self, test: impl Fn(Type) -> bool) -> bool {
        self.lanes.graph.needed(&self.lanes.roots()).into_iter().any(|id| test(self.lanes.graph.ty(id)))
    }
}

/// How lanes can get a value from the id alone, if they can.
fn computable(source: &Graph, id: NodeId, space: &Space, numbers: Option<&Range<u128>>) -> Option<Origin> {
    if let Node::Const(value) = source[id] {
        return Some(Origin::Constant(value));
    }
    let Node::Lookup(table, index) = &source[id] else { return None };
    let Node::Input(input) = source[*index] else { return None };
    // The budget of loop turns is the first input, and the slots follow.
    let slot = input as usize - 1;
    // A position is a digit of the candidate's number only in a plain product, and lanes divide only words.
    let numbers = numbers.filter(|numbers| numbers.end <= u32::MAX.into())?;
    if space.picks().iter().any(|(pick, _)| pick.arrangement() != Arrangement::Repeating) {
        return None;
    }
    let items = |slot: &Slot| space.picks()[slot.pick].0.items();
    Some(Origin::Tabled {
        table: table.clone(),
        offset: numbers.start as u32,
        stride: space.slots()[slot + 1..].iter().map(items).product::<u128>().try_into().ok()?,
        items: items(&space.slots()[slot]).try_into().ok()?,
    })
}
