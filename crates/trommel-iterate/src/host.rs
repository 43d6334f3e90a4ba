//! Iteration of one candidate at a time, for the reference back end and for the *strays* that lanes could not vouch for.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use trommel_ir::{Evaluator, Value};
use trommel_search::{Error, Interrupt};
use trommel_space::{Dynamics, LOOP_BUDGET, load_inputs};

use crate::blueprint::{Blueprint, RecordFormat, STRAY};
use crate::starters::Starters;
use crate::wave::step_of;

struct Stray {
    id: u32,
    /// The step whose test comes next.
    step: u64,
    /// Those of the host's transition.
    inputs: Vec<Value>,
    fate: Fate,
}

impl Stray {
    /// The same with the variables of a record or a state.
    fn with(mut self, format: &RecordFormat, words: &[u32]) -> Stray {
        for field in &format.fields {
            self.inputs[field.in_transition] = field.read(words);
        }
        self
    }

    /// Appends those variables.
    fn write(&self, format: &RecordFormat, words: &mut Vec<u32>) {
        for field in &format.fields {
            words.extend(self.inputs[field.in_transition].to_words(field.ty));
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Running,
    Done,
    Dropped,
}

/// A loop that ran out of turns. The least is the one to report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Overrun {
    pub step: u64,
    id: u32,
    /// Its place in the problem's list.
    pub place: usize,
}

/// The first overrun that any thread has met.
struct FirstOverrun {
    overrun: Mutex<Option<Overrun>>,
    /// Its step, which spares nearly every look the lock.
    step: AtomicU64,
}

impl FirstOverrun {
    fn get(&self) -> Option<Overrun> {
        *self.overrun.lock().expect("no holder panics")
    }

    fn offer(&self, overrun: Overrun) {
        let mut first = self.overrun.lock().expect("no holder panics");
        *first = Some(first.map_or(overrun, |first| first.min(overrun)));
        self.step.fetch_min(overrun.step, Ordering::Relaxed);
    }

    fn precedes(&self, stray: &Stray) -> bool {
        self.step.load(Ordering::Relaxed) <= stray.step
            && self.get().is_some_and(|it| (it.step, it.id) < (stray.step, stray.id))
    }
}

pub(crate) struct Host {
    /// Computes the starts and the givens.
    seeder: Evaluator,
    test: Evaluator,
    step: Evaluator,
    variables: usize,
    /// No step is taken after the test of this one.
    last_step: u64,
    strays: Vec<Stray>,
}

impl Host {
    pub fn new(blueprint: &Blueprint, last_step: u64) -> Host {
        let transition = &blueprint.host;
        let Dynamics { ref variables, is_done, is_faulty, test_stuck, step_stuck } = transition.dynamics;
        let sources = [&transition.start_sources[..], &transition.given_sources].concat();
        let next: Vec<_> = [step_stuck].into_iter().chain(variables.iter().map(|variable| variable.next)).collect();
        Host {
            seeder: Evaluator::new(&blueprint.source, &sources, blueprint.compiler),
            test: Evaluator::new(&transition.graph, &[test_stuck, is_done, is_faulty], blueprint.compiler),
            step: Evaluator::new(&transition.graph, &next, blueprint.compiler),
            variables: variables.len(),
            last_step,
            strays: Vec::new(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.strays.is_empty()
    }

    fn fresh(&self, seeder: &mut Evaluator, blueprint: &Blueprint, starters: &Starters, id: u32) -> Stray {
        let mut inputs = Vec::new();
        load_inputs(&mut inputs, LOOP_BUDGET, &blueprint.space().positions(starters.number(id)));
        seeder.run(&inputs);
        let mut inputs: Vec<_> =
            (0..self.variables + blueprint.host.givens.len()).map(|it| seeder.output(it)).collect();
        // The budget and the fence lie between the variables and the givens.
        inputs.splice(self.variables..self.variables, [Value::int(LOOP_BUDGET.into()), Value::int(0)]);
        Stray { id, step: 0, inputs, fate: Fate::Running }
    }

    /// Takes every candidate from its start.
    pub fn adopt_all(&mut self, blueprint: &Blueprint, starters: &Starters) {
        let ids = (0..starters.size() as u32).into_par_iter();
        self.strays =
            ids.map_init(|| self.seeder.clone(), |seeder, id| self.fresh(seeder, blueprint, starters, id)).collect();
    }

    /// Takes candidates that are in these states before the test of a step.
    pub fn adopt_states(&mut self, blueprint: &Blueprint, starters: &Starters, step: u64, states: &[u32]) {
        let stray = |seeder: &mut Evaluator, state: &[u32]| {
            Stray { step, ..self.fresh(seeder, blueprint, starters, state[0]) }.with(&blueprint.state, state)
        };
        self.strays = states.par_chunks(blueprint.state.words).map_init(|| self.seeder.clone(), stray).collect();
    }

    /// Appends the state of each stray.
    pub fn export(&self, blueprint: &Blueprint, states: &mut Vec<u32>) {
        for stray in &self.strays {
            states.push(stray.id);
            stray.write(&blueprint.state, states);
        }
    }

    /// Takes the strays out of the records of these steps, and says how many there were.
    pub fn adopt(
        &mut self,
        blueprint: &Blueprint,
        starters: &Starters,
        steps: &Range<u64>,
        records: &mut Vec<u32>,
    ) -> usize {
        let format = &blueprint.record;
        let is_stray = |record: &&[u32]| record[1] & STRAY != 0;
        let stray = |seeder: &mut Evaluator, record: &[u32]| {
            let fresh = self.fresh(seeder, blueprint, starters, record[1] & !STRAY);
            Stray { step: step_of(steps, record), ..fresh }.with(format, record)
        };
        let found: Vec<_> =
            records.par_chunks(format.words).filter(is_stray).map_init(|| self.seeder.clone(), stray).collect();
        let count = found.len();
        if count > 0 {
            *records = records.chunks(format.words).filter(|record| !is_stray(record)).flatten().copied().collect();
            self.strays.extend(found);
        }
        count
    }

    /// Runs the strays up to, but not including, the test of step `end`. Appends the records of those that finish,
    /// and returns the steps at which faults dropped others. After an interruption, the same call goes on.
    pub fn run(
        &mut self,
        blueprint: &Blueprint,
        end: u64,
        records: &mut Vec<u32>,
        interrupt: &Interrupt,
    ) -> Result<(Vec<u64>, Option<Overrun>), Error> {
        let first = FirstOverrun { overrun: Mutex::new(None), step: AtomicU64::new(u64::MAX) };
        let mut strays = std::mem::take(&mut self.strays);
        let evaluators = || [self.test.clone(), self.step.clone()];
        let walked = strays
            .par_iter_mut()
            .try_for_each_init(evaluators, |evaluators, stray| self.walk(stray, end, evaluators, &first, interrupt));
        if let Err(error) = walked {
            self.strays = strays;
            return Err(error);
        }
        let mut dropped = Vec::new();
        for stray in strays.extract_if(.., |stray| stray.fate != Fate::Running) {
            if stray.fate == Fate::Dropped {
                dropped.push(stray.step);
                continue;
            }
            records.extend([stray.step as u32, stray.id]);
            stray.write(&blueprint.record, records);
        }
        self.strays = strays;
        Ok((dropped, first.get()))
    }

    /// Tests and steps one stray until it stops, reaches `end`, or is past an overrun.
    fn walk(
        &self,
        stray: &mut Stray,
        end: u64,
        [test, step]: &mut [Evaluator; 2],
        first: &FirstOverrun,
        interrupt: &Interrupt,
    ) -> Result<(), Error> {
        // Runs one of the two, and says whether its loops came to their end.
        let completes = |evaluator: &mut Evaluator, stray: &Stray| {
            if interrupt.is_due() || !evaluator.run_unless(&stray.inputs, &|| interrupt.is_due()) {
                return Err(Error::Interrupted);
            }
            // The first output is zero, or else the place of the loop that ran out, counted from one.
            let Some(place) = (evaluator.output(0).as_int() as usize).checked_sub(1) else { return Ok(true) };
            first.offer(Overrun { step: stray.step, id: stray.id, place });
            Ok(false)
        };
        while stray.step < end && !first.precedes(stray) && completes(test, stray)? {
            let is_done = test.output(1).as_bool();
            let is_faulty = test.output(2).as_bool();
            if is_done || is_faulty {
                stray.fate = if is_done { Fate::Done } else { Fate::Dropped };
                break;
            }
            if stray.step == self.last_step || !completes(step, stray)? {
                break;
            }
            for own in 0..self.variables {
                stray.inputs[own] = step.output(1 + own);
            }
            stray.step += 1;
        }
        Ok(())
    }
}
