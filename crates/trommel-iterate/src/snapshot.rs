//! An iteration's anchor and the waves before it, as a checkpoint stores them. How that is done must never change.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::blueprint::{Blueprint, RecordFormat};
use crate::course::{Anchor, Course};
use crate::starters::Starters;
use crate::{Standing, Wave};

/// The words of a candidate's number.
const NUMBER_WORDS: usize = 4;
/// Those before the records of a wave: two for the step after its last, and one for how many it has.
const WAVE_HEAD_WORDS: usize = 3;

/// For each variable in a state or a record, its place among those of the model and its type.
type Columns = Vec<(usize, String)>;

/// All that an iteration needs to give its results again, and to go on.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    is_complete: bool,
    /// The step whose test comes next.
    step: u64,
    started: u128,
    finished: u128,
    dropped: u128,
    /// Whether requirements chose the candidates that started.
    is_listed: bool,
    state: Columns,
    record: Columns,
    /// How many states there are.
    states: usize,
    /// The numbers of the candidates if they are listed, then the states, then the waves.
    #[serde(skip)]
    pub words: Vec<u32>,
}

fn columns(format: &RecordFormat) -> Columns {
    format.fields.iter().map(|field| (field.in_problem, field.ty.to_string())).collect()
}

fn split(number: u128, words: usize) -> impl Iterator<Item = u32> {
    (0..words).map(move |word| (number >> (32 * word)) as u32)
}

fn join(words: &[u32]) -> u128 {
    words.iter().rev().fold(0, |number, &word| number << 32 | u128::from(word))
}

impl Snapshot {
    pub(crate) fn of(course: &Course) -> Snapshot {
        let Anchor { standing, ref states, waves, is_end } = course.anchor;
        let mut words = Vec::new();
        if let Starters::Listed(numbers) = &*course.starters {
            words.extend(numbers.iter().flat_map(|&number| split(number, NUMBER_WORDS)));
        }
        words.extend(states);
        for wave in course.history.iter().flatten().take(waves) {
            words.extend(split(wave.steps.end.into(), 2).chain([wave.len() as u32]));
            words.extend(&wave.records);
        }
        Snapshot {
            is_complete: is_end,
            step: standing.steps,
            started: standing.started,
            finished: standing.finished,
            dropped: standing.dropped,
            is_listed: matches!(*course.starters, Starters::Listed(_)),
            state: columns(&course.blueprint.state),
            record: columns(&course.blueprint.record),
            states: states.len() / course.blueprint.state.words,
            words,
        }
    }

    /// Who started among some candidates, the anchor and its waves, unless they do not fit the blueprint.
    pub(crate) fn restore(
        self,
        blueprint: &Blueprint,
        numbers: Range<u128>,
    ) -> Option<(Arc<Starters>, Anchor, Vec<Wave>)> {
        let Snapshot { step, started, finished, dropped, .. } = self;
        if self.state != columns(&blueprint.state) || self.record != columns(&blueprint.record) {
            return None;
        }
        let candidates = numbers.end - numbers.start;
        let mut rest = &self.words[..];
        let starters = Arc::new(if self.is_listed {
            let listed = rest.split_off(..usize::try_from(started).ok()?.checked_mul(NUMBER_WORDS)?)?;
            Starters::Listed(listed.chunks(NUMBER_WORDS).map(join).collect())
        } else {
            Starters::Range(numbers)
        });
        let states = rest.split_off(..self.states.checked_mul(blueprint.state.words)?)?.to_vec();
        let mut waves: Vec<Wave> = Vec::new();
        while !rest.is_empty() {
            let head = rest.split_off(..WAVE_HEAD_WORDS)?;
            let end = join(&head[..2]) as u64;
            // Records hold only the low word of their step, and take the high word from the start of their wave.
            let start = waves.last().map_or(0, |wave| wave.steps.end).max(end.checked_sub(1)? & !u64::from(u32::MAX));
            let records = rest.split_off(..head[2] as usize * blueprint.record.words)?.to_vec();
            waves.push(Wave {
                steps: start..end,
                records,
                format: blueprint.record.clone(),
                starters: starters.clone(),
            });
        }
        let standing = Standing { candidates, started, finished, dropped, steps: step };
        let anchor = Anchor { standing, states, waves: waves.len(), is_end: self.is_complete };
        (starters.size() == started).then_some((starters, anchor, waves))
    }
}
