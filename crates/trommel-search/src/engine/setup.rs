//! The plan that an engine runs, and the limits of its batches.

use trommel_plan::{Kind, Machine, Plan, Subject};
use trommel_space::Problem;

use crate::task::Task;

/// The most candidates in a batch. The fastest GPU takes a few tenths of a second for them.
const LARGEST_BATCH: u128 = 1 << 40;
/// The same if they run open loops, whose cost can jump.
pub(super) const LARGEST_LOOPING_BATCH: u128 = 1 << 22;
/// With stages or counted loops, the most instructions of a batch in which every candidate takes them all. A small GPU
/// runs that many before a desktop resets it.
const MOST_BATCH_INSTRUCTIONS: f64 = 2e12;
/// The most words of records in a batch. With 8 MiB, a slow reader holds little memory.
const RECORD_SPACE: usize = 1 << 21;
/// A record is taken to have at least this many words, since the host keeps more of a result than that.
const LEAST_RECORD_WORDS: usize = 4;
/// The most outer choices in a batch, so that places among them fit a word with room to spare.
const MOST_OUTER: u32 = 1 << 30;
/// A machine reaches its slowest rate on a rule of up to this many instructions.
const SHORT_RULE: f64 = 1000.0;

pub(crate) struct Setup {
    pub machine: Machine,
    pub plan: Plan,
    /// Whether an exact filter would pass less.
    pub has_singles: bool,
    #[cfg_attr(not(feature = "gpu"), expect(dead_code, reason = "only a GPU can lack them"))]
    pub has_doubles: bool,
    /// The [`Machine::scattered_items`] with which the CPU would go the other way about the rule's arrays, if it can.
    pub rival: Option<u32>,
    pub record_words: usize,
    /// The most records, outer choices and candidates in a batch.
    pub capacity: usize,
    pub most_outer: u32,
    pub most_candidates: u128,
}

impl Setup {
    pub fn new(problem: &Problem, task: &Task, machine: Machine) -> Setup {
        let subject = task.subject(problem, machine);
        let mut plans = Plan::ranked(&subject, task.demand.only_counts, task.candidates());
        let plan = plans.swap_remove(task.tuning.plan % plans.len());
        Setup::around(plan, problem, &subject, task, machine)
    }

    /// The same for the leaves of a tree, if the machine can sweep them.
    #[cfg(feature = "gpu")]
    pub fn for_leaves(problem: &Problem, task: &Task, machine: Machine) -> Option<Setup> {
        let subject = task.subject(problem, machine);
        Plan::for_listed_boxes(&subject, task.demand.only_counts)
            .map(|plan| Setup::around(plan, problem, &subject, task, machine))
    }

    /// A low guess at the candidates that it tests in a second, if they run no open loops.
    pub fn slowest_rate(&self) -> f64 {
        self.machine.slowest_rate * (SHORT_RULE / self.plan.most_instructions).min(1.0)
    }

    fn around(plan: Plan, problem: &Problem, subject: &Subject<'_>, task: &Task, machine: Machine) -> Setup {
        let record_words = problem.space.slots().iter().map(|slot| slot.ty.words()).sum::<usize>();
        let largest = if subject.has_open_loops() {
            LARGEST_LOOPING_BATCH
        } else if plan.has_loops() {
            ((MOST_BATCH_INSTRUCTIONS / plan.most_instructions) as u128).min(LARGEST_BATCH)
        } else {
            LARGEST_BATCH
        };
        let scattered = if machine.kind == Kind::Vectors { subject.scattered_items() } else { 0 };
        Setup {
            rival: (scattered > 0).then_some(if scattered <= machine.scattered_items { 0 } else { scattered }),
            machine,
            plan,
            has_singles: subject.has_singles(),
            has_doubles: subject.has_doubles(),
            record_words,
            capacity: (RECORD_SPACE / record_words.max(LEAST_RECORD_WORDS)).min(task.tuning.most_records).max(1),
            most_outer: MOST_OUTER,
            most_candidates: largest.min(task.tuning.most_candidates),
        }
    }
}
