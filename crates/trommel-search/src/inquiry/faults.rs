//! The candidates that a fault rejects. Filters and bounds drop them like any others, so it takes a search to find them.

use std::sync::Arc;
use std::time::Duration;

use trommel_ir::{Bounds, Graph, Interpreter, NodeId, Op, Table, Type, Value, transplant};
use trommel_space::Indexing;

use super::{Inquiry, Query, SAMPLED_TURNS};
use crate::{Goal, Interrupt};

/// Enough to meet a fault that one candidate in a hundred has, at less cost than compiling a search.
const SAMPLES: usize = 512;
/// How long each of the ways to look for bad indices may take. A user does not notice it.
const PATIENCE: Duration = Duration::from_millis(150);

/// The faults of a problem, as nodes of a question's graph. Requirements count in their order, as statements would.
struct Faults {
    question: Query,
    /// Whether the first requirement that rejects a candidate does so by a fault.
    is_faulted: NodeId,
    /// The [`bad_index`](trommel_space::Requirement::bad_index) of that requirement, or else zero.
    bad_index: NodeId,
    /// The loops of the requirements up to the last that can fault.
    stuck: NodeId,
}

impl Faults {
    fn of(inquiry: &Inquiry<'_>) -> Faults {
        let mut question = Query::about(inquiry.problem);
        let graph = &mut question.problem.graph;
        let mut is_faulted = graph.bool(false);
        let mut earlier_hold = graph.bool(true);
        let mut bad_index = graph.word(0);
        let mut stuck = bad_index;
        let mut earlier_stuck = bad_index;
        for requirement in &inquiry.problem.requirements {
            earlier_stuck = graph.binary(Op::Max, earlier_stuck, requirement.stuck);
            let is_first_fault = graph.and(earlier_hold, requirement.is_fault);
            if !graph.is(is_first_fault, false) {
                is_faulted = graph.or(is_faulted, is_first_fault);
                bad_index = graph.select(is_first_fault, requirement.bad_index, bad_index);
                stuck = earlier_stuck;
            }
            earlier_hold = graph.and(earlier_hold, requirement.holds);
        }
        Faults { question, is_faulted, bad_index, stuck }
    }

    /// Asks for the candidates that meet a condition, or whose loops have yet to say.
    fn ask(&mut self, condition: NodeId) {
        let graph = &mut self.question.problem.graph;
        let is_stuck = graph.join_words(Type::Bool, &[self.stuck]);
        let holds = graph.or(condition, is_stuck);
        self.question.problem.requirements.clear();
        self.question.require(holds, self.stuck);
    }
}

impl Inquiry<'_> {
    fn can_fault(&self) -> bool {
        self.problem.requirements.iter().any(|requirement| !self.problem.graph.is(requirement.is_fault, false))
    }

    /// How many candidates a fault rejects, if they can be counted in this time.
    pub fn faulted(&self, time: Duration) -> Option<u128> {
        if !self.can_fault() {
            return Some(0);
        }
        let mut faults = Faults::of(self);
        faults.ask(faults.is_faulted);
        let mut search = self.search(&faults.question, Goal::Count, &self.options.interrupt.or_after(time)).ok()?;
        while search.advance().ok()?.is_some() {}
        Some(search.progress().results)
    }

    /// A warning for each index that rejects a candidate by being out of range. Where the bounds of an index allow
    /// that and a short search cannot tell, the warning says so.
    pub fn index_warnings(&self) -> Vec<String> {
        let indexings = &self.problem.indexings;
        if indexings.is_empty() || !self.can_fault() {
            return Vec::new();
        }
        let mut faults = Faults::of(self);
        let mut warned: Vec<Arc<str>> = Vec::new();
        let mut warnings = Vec::new();
        let sampling = self.options.interrupt.or_after(PATIENCE);
        let searching = self.options.interrupt.or_after(2 * PATIENCE);
        let mut samples = self.samples().take(SAMPLES).take_while(|_| !sampling.is_due());
        let mut tester = Interpreter::new(&faults.question.problem.graph, &[faults.bad_index, faults.stuck]);
        loop {
            let mut blame = |number: u128, turns: u32, limit: &Interrupt| {
                let is_known = self.run(&mut tester, number, turns, limit) && tester.output(1).as_int() == 0;
                let place = (tester.output(0).as_int() as usize).checked_sub(1).filter(|_| is_known)?;
                Some((number, &indexings[place])).filter(|(_, indexing)| !warned.contains(&indexing.description))
            };
            let mut example = samples.find_map(|number| blame(number, SAMPLED_TURNS, &sampling));
            if example.is_none() {
                let is_news = self.is_news(&mut faults, &warned);
                faults.ask(is_news);
                match self.find(&faults.question, &searching) {
                    Ok(None) => return warnings,
                    Ok(Some(number)) => example = blame(number, trommel_space::LOOP_BUDGET, &searching),
                    Err(_) => {}
                }
            }
            let Some((number, indexing)) = example else { break };
            warnings.push(self.example_warning(indexing, number));
            warned.push(indexing.description.clone());
        }
        warnings.extend(self.doubts(&faults, warned));
        warnings
    }

    /// Whether an index that has had no warning rejects the candidate.
    fn is_news(&self, faults: &mut Faults, warned: &[Arc<str>]) -> NodeId {
        let graph = &mut faults.question.problem.graph;
        let each = self.problem.indexings.iter().map(|indexing| !warned.contains(&indexing.description));
        let table = Table::new(Type::Bool, [false].into_iter().chain(each).map(Value::bool).collect());
        let is_new = graph.lookup(&table, faults.bad_index);
        // The second condition follows from the first, but it is the one that bounds can refute.
        graph.and(is_new, faults.is_faulted)
    }

    fn example_warning(&self, indexing: &Indexing, number: u128) -> String {
        let Indexing { description, length, index } = indexing;
        let value = index.and_then(|index| self.value(index, number, &self.options.interrupt.or_after(PATIENCE)));
        let value = value.map(|value| format!(" {},", value.as_int())).unwrap_or_default();
        format!(
            "an index out of range rejects candidates: for candidate {number}, the index in {description} is{value} outside 0..{length}"
        )
    }

    /// Warnings for the indices that the requirements use and do not provably guard. Those inside loops are left out,
    /// since nothing is known of their bounds.
    fn doubts(&self, faults: &Faults, mut warned: Vec<Arc<str>>) -> Vec<String> {
        let graph = &faults.question.problem.graph;
        let needed = graph.needed(&[faults.bad_index]);
        let limit = self.options.interrupt.or_after(PATIENCE);
        let mut warnings = Vec::new();
        for (number, indexing) in (1..).zip(&self.problem.indexings).take_while(|_| !limit.is_due()) {
            let Indexing { description, length, index: Some(index) } = indexing else { continue };
            if warned.contains(description) || needed.binary_search(index).is_err() {
                continue;
            }
            let (least, greatest) = graph.bounds(*index).ends();
            let outsides = [(least, greatest.min(-1)), (least.max(*length as i128), greatest)];
            let is_possible = |&(lo, hi): &(i128, i128)| {
                lo <= hi && may_blame(graph, faults.bad_index, number, *index, Bounds::int(lo, hi))
            };
            if let Some(&(lo, hi)) = outsides.iter().find(|outside| is_possible(outside)) {
                let example = if lo < 0 { hi } else { lo };
                warnings.push(format!(
                    "an index out of range may reject candidates: the bounds of the index in {description} allow {example}, outside 0..{length}, and a short search could not rule that out"
                ));
                warned.push(description.clone());
            }
        }
        warnings
    }
}

/// Whether `bad_index` can still be `number` once an index is known to have these bounds. A guard then folds away.
fn may_blame(graph: &Graph, bad_index: NodeId, number: i128, index: NodeId, bounds: Bounds) -> bool {
    let mut copy = Graph::default();
    let assumed = copy.input(u32::MAX, graph.ty(index), bounds);
    let blamed = transplant(graph, &[bad_index], &mut copy, [(index, assumed)])[0];
    copy.bounds(blamed).contains(Value::int(number))
}
