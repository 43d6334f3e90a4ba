//! Why a search has no results, in words.

use std::fmt;
use std::time::Duration;

use trommel_clock::Instant;
use trommel_ir::{Graph, NodeId, Value};
use trommel_space::{Clause, Comparison, Direction, Limit, rounded};

use super::conflict::{Conflict, ConflictSearch, Part};
use super::{Inquiry, Query};
use crate::{Backend, Interrupt, Processor};

/// How long a person waits for an explanation: this long for the conflict, and as long for how near candidates come.
const PATIENCE: Duration = Duration::from_secs(3);
/// More clauses than this are counted and not listed.
const MOST_LISTED: usize = 12;

/// Requirements that no candidate meets together. It displays as a sentence, with a line for each if there are several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle(String);

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// An integer in full, or a real to the twelve digits that comparisons go by.
fn number_text(graph: &Graph, node: NodeId, value: Value) -> String {
    if graph.ty(node).is_float() { real_text(value.as_float()) } else { value.as_int().to_string() }
}

fn real_text(value: f64) -> String {
    rounded(value).to_string()
}

fn limit_of(clause: &Clause) -> Option<&Limit> {
    clause.comparison.as_ref()?.limit.as_ref()
}

impl Inquiry<'_> {
    /// For a search that has ended on this processor without results, a smallest set of requirements that cannot hold
    /// together. There is none if there were no candidates.
    pub fn obstacle(&self, processor: &Processor) -> Option<Obstacle> {
        let graph = &self.problem.graph;
        let mut clauses: Vec<Part<'_>> = Vec::new();
        for requirement in &self.problem.requirements {
            let real = requirement.clauses.iter().filter(|clause| !graph.is(clause.holds, true));
            clauses.extend(real.map(|clause| (clause, requirement.stuck)));
        }
        if self.numbers.is_empty() || clauses.is_empty() {
            return None;
        }
        if let Some(crossed) = self.crossed_limits() {
            return Some(Obstacle(crossed));
        }
        let gpu = match processor {
            Processor::Gpu(gpu) if trommel_gpu::CAN_WAIT && !gpu.adapter().is_software => {
                Some(Backend::Device(gpu.clone()))
            }
            Processor::Gpu(_) | Processor::Cpu { .. } | Processor::Reference => None,
        };
        let conflict = match clauses.iter().position(|(clause, _)| graph.is(clause.holds, false)) {
            Some(never) => Conflict { clauses: vec![never], is_smallest: true },
            None => ConflictSearch::new(self, &clauses, gpu).run(&self.options.interrupt.or_after(PATIENCE)),
        };
        let parts: Vec<_> = conflict.clauses.iter().map(|&place| clauses[place]).collect();
        Some(Obstacle(self.describe(&parts, conflict.is_smallest)))
    }

    /// The sentence for a minimum above a maximum of the same value, if there is such a pair.
    fn crossed_limits(&self) -> Option<String> {
        let graph = &self.problem.graph;
        let clauses = self.problem.requirements.iter().flat_map(|requirement| &requirement.clauses);
        let limits = |direction| {
            let limits = clauses.clone().filter_map(|clause| Some((clause, limit_of(clause)?)));
            limits.filter(move |(_, limit)| limit.direction == direction)
        };
        let bound = |limit: &Limit| graph.value(limit.bound).unwrap_or_default().to_f64(graph.ty(limit.bound));
        for (first, minimum) in limits(Direction::Above) {
            for (second, maximum) in limits(Direction::Below) {
                // Reals that are nearer than this may compare as equal, and equal constants may be different values.
                let is_crossed = bound(minimum) - bound(maximum) > 1e-9 * bound(minimum).abs();
                if is_crossed && minimum.value == maximum.value && minimum.value_text == maximum.value_text {
                    return Some(format!(
                        "the minimum of `{}` is above its maximum, by {}\n  {}\n  {}",
                        minimum.value_text,
                        real_text(bound(minimum) - bound(maximum)),
                        self.statement(first),
                        self.statement(second)
                    ));
                }
            }
        }
        None
    }

    /// A clause, with the value of its bound if that has a name.
    fn statement(&self, clause: &Clause) -> String {
        let graph = &self.problem.graph;
        let Some(Limit { bound, bound_text: Some(name), .. }) = limit_of(clause) else {
            return clause.description.clone();
        };
        let value = number_text(graph, *bound, graph.value(*bound).unwrap_or_default());
        format!("{}, where `{name}` is {value}", clause.description)
    }

    fn describe(&self, parts: &[Part<'_>], is_smallest: bool) -> String {
        let deadline = Instant::now() + PATIENCE;
        let listed = parts.len().min(MOST_LISTED);
        let line = |place: usize| {
            let time = deadline.saturating_duration_since(Instant::now()) / (listed - place) as u32;
            let statement = self.statement(parts[place].0);
            match self.nearest(parts, place, &self.options.interrupt.or_after(time)) {
                Some(nearest) if parts.len() == 1 => format!("{statement}; {nearest}"),
                Some(nearest) => format!("{statement}; given the others, {nearest}"),
                None => statement,
            }
        };
        if parts.len() == 1 {
            return format!("no candidate meets {}", line(0));
        }
        let caveat = if is_smallest { "" } else { " (fewer may be to blame, but finding out takes long)" };
        let mut lines = vec![format!("no candidate meets these {} requirements together{caveat}", parts.len())];
        lines.extend((0..listed).map(line));
        if listed < parts.len() {
            lines.push(format!("and {} more", parts.len() - listed));
        }
        lines.join("\n  ")
    }

    /// How near the candidates that meet the other parts come to the one at a place, if that can be proved in time.
    fn nearest(&self, parts: &[Part<'_>], place: usize, limit: &Interrupt) -> Option<String> {
        let (clause, own_stuck) = parts[place];
        let comparison = clause.comparison.as_ref()?;
        let mut question = Query::about(self.problem);
        for (_, &(other, stuck)) in parts.iter().enumerate().filter(|&(other, _)| other != place) {
            question.require(other.holds, stuck);
        }
        question.require(comparison.is_defined, own_stuck);
        question.rank_by(comparison.nearest);
        let number = self.find(&question, limit).ok()??;
        let outcome = match self.miss(comparison, number, limit)? {
            Some(miss) => format!("which misses by {miss}"),
            None => "which only ties".to_owned(),
        };
        let Some(Limit { value, value_text, .. }) = &comparison.limit else {
            return Some(format!("the nearest is candidate {number}, {outcome}"));
        };
        let value = number_text(&self.problem.graph, *value, self.value(*value, number, limit)?);
        Some(format!("the nearest that `{value_text}` comes is {value}, in candidate {number}, {outcome}"))
    }

    /// By how much a candidate misses a comparison, which is nothing if it ties.
    fn miss(&self, comparison: &Comparison, number: u128, limit: &Interrupt) -> Option<Option<String>> {
        let graph = &self.problem.graph;
        if let Some(Limit { value, bound, .. }) = comparison.limit
            && graph.ty(value).is_int()
            && graph.ty(bound).is_int()
        {
            let miss = self.value(value, number, limit)?.as_int().abs_diff(graph.value(bound)?.as_int());
            return Some((miss > 0).then(|| miss.to_string()));
        }
        let miss = self.value(comparison.miss, number, limit)?.as_float();
        Some((miss > 0.0).then(|| real_text(miss)))
    }
}
