//! A smallest set of clauses that no candidate meets together.
//!
//! This is the method of implicit hitting sets. Each candidate that has been seen fails some clauses, and a conflict
//! must hold one of them. So the smallest set that hits all those failures is tried next: either no candidate meets it,
//! and it is the answer, or one does, and its failures are added. Where proofs are slow, a deletion filter at least
//! drops the clauses that a known conflict can do without.

use std::time::Duration;

use trommel_ir::{Interpreter, NodeId};
use trommel_space::Clause;

use super::{Inquiry, Query, SAMPLED_TURNS};
use crate::{Backend, Interrupt};

/// A few hundred samples meet every clause that is not rare, at less cost than one search.
const SAMPLES: usize = 512;
/// The time of a search in the first round. Most take less, so a hard one does not keep the easy ones waiting.
const FIRST_SLICE: Duration = Duration::from_millis(40);
const SLICE_GROWTH: u32 = 4;
/// Each of a round's two methods gets the time of this many searches, so that neither starves the other.
const SLICES_PER_METHOD: u32 = 8;
/// From this slice on, a GPU repays compiling for it.
const SLICE_FOR_GPU: Duration = Duration::from_millis(500);

/// A clause, with [`Requirement::stuck`](trommel_space::Requirement::stuck).
pub(super) type Part<'a> = (&'a Clause, NodeId);

/// Places among the clauses, rising.
type Set = Vec<usize>;

pub(super) struct Conflict {
    pub clauses: Set,
    /// Whether it is proved that no conflict has fewer.
    pub is_smallest: bool,
}

pub(super) struct ConflictSearch<'a> {
    inquiry: &'a Inquiry<'a>,
    clauses: &'a [Part<'a>],
    /// Computes whether each clause holds, and then whether each is stuck.
    tester: Interpreter,
    /// The clauses that each candidate seen fails. None is a superset of another.
    failures: Vec<Set>,
    /// The smallest set that is proved to conflict.
    best: Set,
    /// The sets that this round has not had the time to decide.
    undecided: Vec<Set>,
    slice: Duration,
    gpu: Option<Backend>,
}

impl<'a> ConflictSearch<'a> {
    /// No candidate may meet all the clauses.
    pub fn new(inquiry: &'a Inquiry<'a>, clauses: &'a [Part<'a>], gpu: Option<Backend>) -> Self {
        let outputs: Vec<_> =
            clauses.iter().map(|part| part.0.holds).chain(clauses.iter().map(|part| part.1)).collect();
        ConflictSearch {
            inquiry,
            clauses,
            tester: Interpreter::new(&inquiry.problem.graph, &outputs),
            failures: Vec::new(),
            best: (0..clauses.len()).collect(),
            undecided: Vec::new(),
            slice: FIRST_SLICE,
            gpu,
        }
    }

    pub fn run(mut self, limit: &Interrupt) -> Conflict {
        let sampling = limit.or_after(FIRST_SLICE);
        for number in self.inquiry.samples().take(SAMPLES).take_while(|_| !sampling.is_due()) {
            self.note_failures(number, &[], &sampling);
        }
        while self.best.len() > 1 {
            if limit.is_due() {
                return Conflict { clauses: self.best, is_smallest: false };
            }
            self.undecided.clear();
            if self.try_hitting_sets(&limit.or_after(self.slice * SLICES_PER_METHOD)) {
                break;
            }
            self.try_deleting(&limit.or_after(self.slice * SLICES_PER_METHOD));
            self.slice = (self.slice * SLICE_GROWTH).min(Duration::from_secs(60));
        }
        Conflict { clauses: self.best, is_smallest: true }
    }

    /// Tries the sets that could be smaller than the best, and says whether none is left.
    fn try_hitting_sets(&mut self, limit: &Interrupt) -> bool {
        while let Some(set) = (1..self.best.len()).find_map(|size| self.hitting_set(&mut Vec::new(), size, limit)) {
            self.try_set(set, limit);
        }
        !limit.is_due() && self.undecided.iter().all(|set| set.len() >= self.best.len())
    }

    /// Extends `chosen` to a set of at most `size` clauses that has one of each failure, and that is still to be tried.
    fn hitting_set(&self, chosen: &mut Set, size: usize, limit: &Interrupt) -> Option<Set> {
        if limit.is_due() {
            return None;
        }
        let missed = self.failures.iter().filter(|failure| !hits(chosen, failure));
        let Some(failure) = missed.min_by_key(|failure| failure.len()) else {
            let mut set = chosen.clone();
            set.sort_unstable();
            return (!self.undecided.contains(&set)).then_some(set);
        };
        if chosen.len() == size {
            return None;
        }
        failure.iter().find_map(|&clause| {
            chosen.push(clause);
            let set = self.hitting_set(chosen, size, limit);
            chosen.pop();
            set
        })
    }

    fn try_deleting(&mut self, limit: &Interrupt) {
        for clause in self.best.clone() {
            let rest: Set = self.best.iter().copied().filter(|&other| other != clause).collect();
            if !rest.is_empty()
                && self.failures.iter().all(|failure| hits(&rest, failure))
                && !self.undecided.contains(&rest)
            {
                self.try_set(rest, limit);
            }
        }
    }

    fn try_set(&mut self, set: Set, limit: &Interrupt) {
        let mut question = Query::about(self.inquiry.problem);
        for &(clause, stuck) in set.iter().map(|&place| &self.clauses[place]) {
            question.require(clause.holds, stuck);
        }
        if let Some(gpu) = self.gpu.as_ref().filter(|_| self.slice >= SLICE_FOR_GPU) {
            question.backend = gpu.clone();
        }
        match self.inquiry.find_any(question, &limit.or_after(self.slice)) {
            Ok(None) => self.best = set,
            Ok(Some(number)) if self.note_failures(number, &set, limit) => {}
            Ok(Some(_)) | Err(_) => self.undecided.push(set),
        }
    }

    /// Notes the clauses that a candidate may fail, given some that it meets. It says whether it could tell.
    fn note_failures(&mut self, number: u128, met: &[usize], limit: &Interrupt) -> bool {
        if !self.inquiry.run(&mut self.tester, number, SAMPLED_TURNS, limit) {
            return false;
        }
        let count = self.clauses.len();
        let surely_holds =
            |place| self.tester.output(place).as_bool() && self.tester.output(count + place).as_int() == 0;
        let failure: Set = (0..count).filter(|&place| !met.contains(&place) && !surely_holds(place)).collect();
        if !self.failures.iter().any(|known| is_subset(known, &failure)) {
            self.failures.retain(|known| !is_subset(&failure, known));
            self.failures.push(failure);
        }
        true
    }
}

fn hits(set: &[usize], failure: &Set) -> bool {
    set.iter().any(|clause| failure.binary_search(clause).is_ok())
}

fn is_subset(part: &Set, whole: &Set) -> bool {
    part.iter().all(|clause| whole.binary_search(clause).is_ok())
}
