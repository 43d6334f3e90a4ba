//! Loops of uneven length, with lanes that are refilled.
//!
//! A vector would wait for its longest loop. Here the candidates of a part take a few turns of it in each *round*, and
//! then those that have left it give their lanes to others. All of a round have taken the same number of turns, so a
//! loop over a table still reads it without a gather.

use std::sync::Mutex;

use rayon::prelude::*;
use trommel_cpu::{Blueprint, Routine, Runner, Width};
use trommel_ir::{Bounds, Lockstep, Loop, Node, NodeId, Op, Turns, Type, transplant};
use trommel_plan::{Plan, Uneven};
use trommel_space::Space;

use super::contest::Contest;
use super::routines::{Indexed, read_values};
use super::vectors::{Rows, places};
use crate::Error;

/// The instructions of a round for one vector: at least enough to hide its loads and stores, and at most so many that a
/// round of some thousand candidates takes a moment.
const SHORTEST_ROUND: f64 = 100.0;
const LONGEST_ROUND: f64 = (1 << 18) as f64;
/// Rounds get longer if fewer than one in this many lanes leave, and shorter if twice as many do. A lane that leaves
/// idles for half a round.
const STAYING: usize = 8;

/// One loop. A candidate's row has its index and what earlier loops have found, then the variables that are used after
/// this loop, then the other variables and what the loop reads.
struct Leg {
    /// Makes the rows, from their first words.
    start: Routine,
    /// Takes a round, and marks the lanes that have left the loop.
    round: Routine,
    row_words: usize,
    /// The words of a row that are needed after the loop.
    kept_words: usize,
    turn_instructions: f64,
}

pub(super) struct Refilling {
    legs: Vec<Leg>,
    /// Marks each cell as unsure or as sure, from what the loops have found.
    finish: Routine,
    /// Whether this is faster than leaving the loops whole.
    pub contest: Mutex<Contest>,
}

/// A routine whose steps read an index and the `found` values, with the copies of all that it is given.
fn reading(space: &Space, plan: &Plan, found: &[NodeId]) -> (Blueprint, NodeId, Vec<(NodeId, NodeId)>) {
    let Indexed { mut blueprint, words, threshold, cell } = Indexed::new(space, plan, true, false);
    let mut given = plan.inputs(&cell, &threshold);
    given.extend(read_values(&plan.filter.emitter, found, &mut blueprint.graph, &mut (words.len() as u32..)));
    blueprint.stepped += plan.words(found);
    (blueprint, words[words.len() - 1], given)
}

/// How a loop lies in a row, after the values that were `found` before it.
struct Row<'a> {
    plan: &'a Plan,
    repeat: &'a Loop,
    found: &'a [NodeId],
    /// The places of the variables in the order of the row, and how many of them are used after the loop.
    places: Vec<usize>,
    kept: usize,
    captured: Vec<NodeId>,
}

impl Row<'_> {
    fn start(&self, space: &Space, guard: NodeId) -> Blueprint {
        let (mut blueprint, index, given) = reading(space, self.plan, self.found);
        let graph = &mut blueprint.graph;
        let firsts = self.places.iter().map(|&place| self.repeat.init[place]);
        let roots: Vec<_> = self.found.iter().copied().chain(firsts).chain(self.captured.clone()).collect();
        let mut values = transplant(&self.plan.filter.emitter, &[&roots[..], &[guard]].concat(), graph, given);
        let guard = values.pop().expect("the guard is the last root");
        let running = self.found.len() + self.place_of_running();
        values[running] = graph.and(values[running], guard);
        blueprint.stored = [index].into_iter().chain(values).flat_map(|value| graph.to_words(value)).collect();
        blueprint
    }

    fn place_of_running(&self) -> usize {
        self.places.iter().position(|&place| place == 0).expect("each variable has a place")
    }

    /// Its fixed input is the number of turns.
    fn round(&self) -> Blueprint {
        let Row { plan, repeat, .. } = *self;
        let source = &plan.filter.emitter;
        let mut blueprint = Blueprint { fixed: 1, ..Blueprint::default() };
        let graph = &mut blueprint.graph;
        let turns = graph.word_input(0);
        let passed = 1 + plan.words(self.found) as u32;
        blueprint.stored = (1..=passed).map(|number| graph.word_input(number)).collect();
        let mut numbers = passed + 1..;
        let own: Vec<_> = self.places.iter().map(|&place| repeat.variables[place]).collect();
        let firsts: Vec<_> = read_values(source, &own, graph, &mut numbers).into_iter().map(|it| it.1).collect();
        let captured = read_values(source, &self.captured, graph, &mut numbers);
        blueprint.stepped = numbers.start as usize - 1;

        let is_unkept = |place: usize| !self.places[..self.kept].contains(&place);
        let alike = Lockstep::new(source, repeat, |id| source.value(id).is_some(), is_unkept).uniform;
        let uniform: Vec<_> = own.iter().zip(&firsts).filter(|it| alike.contains(it.0)).map(|it| *it.1).collect();
        blueprint.uniform = graph.needed(&uniform);

        // The loop's own flag becomes a plain variable, beside one that also minds the end of the round.
        let running = self.place_of_running();
        let goes_on = graph.loop_variable(0, Type::Bool, Bounds::of_type(Type::Bool));
        let taken = graph.loop_variable(0, Type::U32, Bounds::of_type(Type::U32));
        let variables: Vec<_> =
            own.iter().map(|&it| graph.loop_variable(0, source.ty(it), source.bounds(it))).collect();
        let nexts: Vec<_> = self.places.iter().map(|&place| repeat.next[place]).collect();
        let given = own.iter().copied().zip(variables.iter().copied()).chain(captured.iter().copied());
        let nexts = transplant(source, &nexts, graph, given);
        let after = graph.with_int(Op::Add, taken, 1);
        let is_over = graph.binary(Op::Eq, after, turns);
        let has_more = graph.and_not(nexts[running], is_over);
        let zero = graph.word(0);
        let exits = graph.close_loop_of(
            Turns::Open,
            &[&[goes_on, taken], &variables[..]].concat(),
            &[&[firsts[running], zero], &firsts[..]].concat(),
            &[&[has_more, after], &nexts[..]].concat(),
        );
        let lasts = &exits[2..];
        blueprint.unmasked = variables[self.kept..].iter().copied().filter(|&it| it != variables[running]).collect();
        blueprint.marked = vec![graph.not(lasts[running])];
        let values = lasts.iter().copied().chain(captured.iter().map(|it| it.1));
        blueprint.stored.extend(values.flat_map(|value| graph.to_words(value)));
        blueprint
    }
}

impl Refilling {
    pub fn new(space: &Space, plan: &Plan, uneven: &Uneven, width: Width) -> Result<Refilling, Error> {
        let source = &plan.filter.emitter;
        let roots = [uneven.test.sure, uneven.test.maybe];
        let needed = source.needed(&roots);
        let mut found = Vec::new();
        let mut drafts = Vec::new();
        for &(id, turn_instructions) in &uneven.loops {
            let Node::Loop(repeat) = &source[id] else { unreachable!("the plan lists loops") };
            let exit = |&exit: &NodeId| match source[exit] {
                Node::Exit(of, place) if of == id => Some((exit, place as usize)),
                _ => None,
            };
            let (exits, mut places): (Vec<_>, Vec<_>) = needed.iter().filter_map(exit).unzip();
            let others: Vec<_> = (0..repeat.variables.len()).filter(|place| !places.contains(place)).collect();
            places.extend(others);
            let mut captured: Vec<_> =
                repeat.captured.iter().copied().filter(|&it| source.value(it).is_none()).collect();
            captured.sort_unstable();
            captured.dedup();
            let row = Row { plan, repeat, found: &found, places, kept: exits.len(), captured };
            let blueprints = (row.start(space, uneven.guard), row.round());
            found.extend(exits);
            drafts.push((blueprints, 1 + plan.words(&found), turn_instructions.max(1.0)));
        }
        let compile = |((start, round), kept_words, turn_instructions): ((Blueprint, Blueprint), usize, f64)| {
            let row_words = round.stepped;
            let (start, round) = (Routine::compile(start, width)?, Routine::compile(round, width)?);
            Ok(Leg { start, round, row_words, kept_words, turn_instructions })
        };
        let legs = drafts.into_par_iter().map(compile).collect::<Result<_, Error>>()?;
        let (mut finish, _, given) = reading(space, plan, &found);
        let test = transplant(source, &roots, &mut finish.graph, given);
        finish.marked = vec![finish.graph.and_not(test[1], test[0]), test[0]];
        Ok(Refilling { legs, finish: Routine::compile(finish, width)?, contest: Mutex::default() })
    }

    /// The memory with which one thread refills lanes.
    pub fn refiller(&self) -> Refiller<'_> {
        let finish = self.finish.runner();
        let legs = self.legs.iter().map(|leg| {
            let [rows, spare, done] =
                [leg.row_words, leg.row_words, leg.kept_words].map(|words| Rows::new(words, finish.lanes()));
            LegRunner { leg, start: leg.start.runner(), round: leg.round.runner(), rows, spare, done }
        });
        Refiller { legs: legs.collect(), finish }
    }
}

pub(super) struct Refiller<'a> {
    legs: Vec<LegRunner<'a>>,
    finish: Runner<'a>,
}

impl<'a> Refiller<'a> {
    /// Examines the cells with these indices into a job's box, unless `goes_on` fails. It returns the indices in a new
    /// order, and the runner whose marks are about that order.
    pub fn examine(
        &mut self,
        job: &[u32],
        indices: &[u32],
        goes_on: impl Fn() -> bool,
    ) -> Option<(Vec<u32>, &Runner<'a>)> {
        let mut rows = &Rows::of_words(indices, self.finish.lanes());
        for leg in &mut self.legs {
            rows = leg.run(job, rows, &goes_on)?;
        }
        self.finish.fix(job);
        rows.map(&mut self.finish, &mut Rows::new(0, rows.lanes));
        Some((rows.first_words(), &self.finish))
    }
}

struct LegRunner<'a> {
    leg: &'a Leg,
    start: Runner<'a>,
    round: Runner<'a>,
    /// The rows that are in the loop, room for them after a round, and those that have left it.
    rows: Rows,
    spare: Rows,
    done: Rows,
}

impl LegRunner<'_> {
    /// Takes some rows through the loop, and returns what is kept of them.
    fn run(&mut self, job: &[u32], before: &Rows, goes_on: &impl Fn() -> bool) -> Option<&Rows> {
        let LegRunner { leg, start, round, rows, spare, done } = self;
        let lanes = before.lanes;
        done.count = 0;
        start.fix(job);
        before.map(start, rows);
        let [fewest, most] = [SHORTEST_ROUND, LONGEST_ROUND].map(|it| (it / leg.turn_instructions).ceil() as u32);
        let mut turns = fewest;
        let mut leaving = Vec::new();
        while rows.count > 0 {
            goes_on().then_some(())?;
            round.fix(&[turns]);
            rows.map(round, spare);
            std::mem::swap(rows, spare);
            leaving.clear();
            leaving.extend(round.marks().iter().flat_map(|&mark| places(mark, 1, lanes)).filter(|&it| it < rows.count));
            match STAYING * leaving.len() / rows.count {
                0 => turns = most.min(2 * turns),
                1 => {}
                _ => turns = fewest.max(turns / 2),
            }
            // From the last on, so that the row which fills a gap is one that stays.
            for &place in leaving.iter().rev() {
                rows.swap_remove(place, done);
            }
        }
        Some(done)
    }
}
