//! All that is decided before the first step: the two rules, and what lies where.
//!
//! A running candidate is a *row* of words: its id, its variables, and the givens that lanes cannot look up. One that
//! has stopped is a *record*: the low word of its step, its id, and the variables that the host needs.

use std::ops::Range;
use std::sync::Arc;

use trommel_ir::{Graph, Interpreter, Node, NodeId, Table, Type, Value, transplant};
use trommel_space::{Arrangement, Dynamics, LOOP_BUDGET, Problem, Space, Variable, load_inputs, slot_input};

use crate::starters::Starters;
use crate::transition::Transition;

/// The bit of a record's id that hands the candidate to the host.
pub(crate) const STRAY: u32 = 1 << 31;
/// What depends on one slot with fewer items than this is computed once for each.
const TABULATED_ITEMS: u64 = 1 << 16;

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

/// How to read a record.
#[derive(Debug, Default)]
pub(crate) struct RecordFormat {
    pub words: usize,
    /// For each variable that it holds: its place in the rules, its place in the problem, its type and its first word.
    pub fields: Vec<(usize, usize, Type, usize)>,
    /// The variables of the problem: right for those that never change, and zero for the others.
    pub steady: Vec<Value>,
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
    pub may_stray: bool,
    /// Computes what is stored in a new row, and where each of its outputs goes.
    seeder: (Interpreter, Vec<(Type, usize)>),
}

/// The dynamics in a new graph, without the variables at `steady` places, which keep their start.
fn without(problem: &Problem, dynamics: &Dynamics, steady: &[usize]) -> (Graph, Dynamics, Vec<NodeId>) {
    let (source, mut graph, mut replacements) = (&problem.graph, Graph::default(), Vec::new());
    let mut source = source.clone();
    for (number, slot) in problem.space.slots().iter().enumerate().filter(|(_, slot)| slot.greatest < TABULATED_ITEMS) {
        // The graph folds ops on the entries of a table into new tables.
        let positions =
            Table::new(slot.ty, (0..=slot.greatest).map(|at| Value::int(at.max(slot.least).into())).collect());
        let position = slot_input(&mut graph, &problem.space, number);
        replacements.push((slot_input(&mut source, &problem.space, number), graph.lookup(&positions, position)));
    }
    let variables = &dynamics.variables;
    replacements.extend(steady.iter().map(|&it| (variables[it].now, graph.bool(source.is(variables[it].start, true)))));
    let tests = [dynamics.is_done, dynamics.is_faulty, dynamics.test_stuck, dynamics.step_stuck];
    let roots: Vec<_> = variables.iter().flat_map(|it| [it.now, it.start, it.next]).chain(tests).collect();
    let copies = transplant(&source, &roots, &mut graph, replacements);
    let (all, &[is_done, is_faulty, test_stuck, step_stuck]) = copies.split_last_chunk().expect("the tests are there");
    let copied =
        all.as_chunks().0.iter().zip(variables).map(|(&[now, start, next], it)| Variable { now, start, next, ..*it });
    let (kept, dropped): (Vec<_>, Vec<_>) = copied.enumerate().partition(|(place, _)| !steady.contains(place));
    let variables = kept.into_iter().map(|(_, variable)| variable).collect();
    let next = dropped.into_iter().map(|(_, variable)| variable.next).collect();
    (graph, Dynamics { variables, is_done, is_faulty, test_stuck, step_stuck }, next)
}

/// Leaves out the bools that provably keep a constant start, as most of those that track faults do.
fn without_steady(problem: &Problem, dynamics: &Dynamics) -> (Graph, Dynamics, Vec<usize>) {
    let start = |place: usize| problem.graph.value(dynamics.variables[place].start);
    let is_bool = |place: usize| problem.graph.ty(dynamics.variables[place].now) == Type::Bool;
    let mut steady: Vec<_> = (0..dynamics.variables.len()).filter(|&it| is_bool(it) && start(it).is_some()).collect();
    loop {
        let (graph, rest, next) = without(problem, dynamics, &steady);
        let (assumed, mut next) = (steady.len(), next.into_iter());
        steady.retain(|&place| next.next().and_then(|next| graph.value(next)) == start(place));
        if steady.len() == assumed {
            return (graph, rest, steady);
        }
    }
}

impl Blueprint {
    /// `numbers` are those of the candidates that start, if they are known to be all of a range.
    pub fn new(problem: &Problem, dynamics: &Dynamics, real: Type, numbers: Option<&Range<u128>>) -> Blueprint {
        let (space, (mut source, moving, steady)) = (problem.space.clone(), without_steady(problem, dynamics));
        let [host, lanes] = [false, true].map(|is_for_lanes| Transition::new(&mut source, &moving, real, is_for_lanes));
        let (may_stray, mut stored) = (!lanes.graph.is(lanes.needs_host, false), Vec::new());
        let (mut row_words, mut origins) = (1, Vec::new());
        for (place, &id) in lanes.start_sources.iter().chain(&lanes.given_sources).enumerate() {
            let origin = computable(&source, id, &space, numbers).unwrap_or(Origin::Stored(row_words));
            let is_stored = matches!(origin, Origin::Stored(_));
            stored.extend(is_stored.then_some((id, (source.ty(id), row_words))));
            row_words += if is_stored || place < moving.variables.len() { source.ty(id).words() } else { 0 };
            origins.push(origin);
        }
        let start =
            |place: usize| problem.graph.value(dynamics.variables[place].start).filter(|_| steady.contains(&place));
        let values = (0..dynamics.variables.len()).map(|place| start(place).unwrap_or_default());
        let mut record = RecordFormat { words: 2, fields: Vec::new(), steady: values.collect() };
        let places = (0..dynamics.variables.len()).filter(|place| !steady.contains(place));
        for ((own, variable), place) in lanes.dynamics.variables.iter().enumerate().zip(places) {
            if may_stray || variable.is_reported {
                record.words +=
                    record.fields.push_mut((own, place, lanes.graph.ty(variable.now), record.words)).2.words();
            }
        }
        let (givens, (outputs, places)) = (origins.split_off(moving.variables.len()), stored.into_iter().unzip());
        let outputs: Vec<_> = outputs;
        let (seeder, record) = ((Interpreter::new(&source, &outputs), places), Arc::new(record));
        Blueprint { space, source, host, lanes, starts: origins, givens, row_words, record, may_stray, seeder }
    }

    pub fn space(&self) -> &Space {
        &self.space
    }

    /// Whether a new row holds more than its id.
    pub fn stores_any(&self) -> bool {
        !self.seeder.1.is_empty()
    }

    /// Fills the rows of candidates that have not started, from this id on. They must hold zeros.
    pub fn seed(&self, starters: &Starters, first: u32, rows: &mut [u32]) {
        rows.iter_mut().step_by(self.row_words).zip(first..).for_each(|(word, id)| *word = id);
        if !self.stores_any() {
            return;
        }
        let (mut interpreter, mut inputs) = (self.seeder.0.clone(), Vec::new());
        starters.visit(&self.space, first..first + (rows.len() / self.row_words) as u32, |id, positions| {
            load_inputs(&mut inputs, LOOP_BUDGET, positions);
            interpreter.run(&inputs);
            let row = &mut rows[(id - first) as usize * self.row_words..];
            for (output, &(ty, start)) in self.seeder.1.iter().enumerate() {
                row[start..].iter_mut().zip(interpreter.output(output).to_words(ty)).for_each(|(to, word)| *to = word);
            }
        });
    }

    /// The operations in a step, and the loops among them.
    pub fn weight(&self) -> (usize, usize) {
        let (graph, roots) = (&self.lanes.graph, self.lanes.roots());
        let loops = graph.needed(&roots).into_iter().filter(|&id| matches!(graph[id], Node::Loop(_))).count();
        (graph.operation_count(&roots).max(1), loops)
    }

    /// Whether a step computes with a type for which `test` holds.
    pub fn uses(&self, test: impl Fn(Type) -> bool) -> bool {
        self.lanes.graph.needed(&self.lanes.roots()).into_iter().any(|id| test(self.lanes.graph.ty(id)))
    }
}

/// How lanes can get a value from the id alone, if they can.
fn computable(source: &Graph, id: NodeId, space: &Space, numbers: Option<&Range<u128>>) -> Option<Origin> {
    let (table, slot) = match &source[id] {
        Node::Const(value) => return Some(Origin::Constant(*value)),
        Node::Lookup(table, index) if let Node::Input(number) = source[*index] => (table.clone(), number as usize - 1),
        _ => return None,
    };
    let numbers = numbers.filter(|numbers| numbers.end <= u32::MAX.into())?;
    let items = |slot: &trommel_space::Slot| space.picks()[slot.pick].0.items();
    space.picks().iter().all(|(pick, _)| pick.arrangement() == Arrangement::Repeating).then_some(())?;
    let stride = space.slots()[slot + 1..].iter().map(items).product::<u128>().try_into().ok()?;
    Some(Origin::Tabled {
        table,
        offset: numbers.start as u32,
        stride,
        items: items(&space.slots()[slot]).try_into().ok()?,
    })
}
