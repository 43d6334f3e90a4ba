//! How a search will run, in words: what is compiled for what, what bounds can use, and what costs most.

use trommel_bound::Blindness;
use trommel_cpu::Width;
use trommel_plan::{Machine, Plan, Shape};
use trommel_space::Problem;

use super::challenge;
use crate::engine::{HARDWARE_GPU, cpu};
use crate::task::Task;
use crate::{Error, Options, Settings, collector};

/// More lines of a model than this are counted and not listed.
const MOST_LISTED: usize = 3;

/// A few lines on how a search with these settings would run. It plans the search, and does not start it.
pub fn outline(problem: &Problem, settings: &Settings) -> Result<Vec<String>, Error> {
    let options = Options::of(settings);
    let task = Task::new(problem, options, collector::demand(problem, options))?;
    if task.candidates() == 0 || problem.space.slots().is_empty() {
        return Ok(Vec::new());
    }
    let mut lines = Vec::new();
    for (name, code, machine) in [("cpu", "vector code", cpu::MACHINE), ("gpu", "a shader", HARDWARE_GPU)] {
        lines.push(format!("{name}: {}", compilation(problem, &task, code, machine)));
    }
    let (seen, unseen) = sight(problem, &task);
    lines.push(match &seen[..] {
        [] => "pruned by: nothing".to_owned(),
        places => format!("pruned by: {}", listed(problem, places)),
    });
    lines.extend(unseen.iter().take(MOST_LISTED).map(|&it| format!("not pruned by: {}", reason(problem, it))));
    lines.extend(by_prefixes(problem, &task).map(|ways| format!("may go slot by slot: {ways}")));
    if problem.requirements.len() > 1 {
        lines.extend(dearest(problem, &task).map(|line| format!("costs most: {line}")));
    }
    Ok(lines)
}

/// The strategies on prefixes that a search would try.
fn by_prefixes(problem: &Problem, task: &Task) -> Option<&'static str> {
    challenge::seconds_to_read(problem, task)?;
    let merges = challenge::chain(problem, task, Width::widest()).may_merge() && !task.demand.is_streamed;
    Some(if merges { "by backtracking, or by merging prefixes that have equal states" } else { "by backtracking" })
}

/// Why a search takes long, as the end of a sentence.
pub(super) fn culprit(problem: &Problem, task: &Task) -> Option<String> {
    let dearest = dearest(problem, task)?;
    let (_, unseen) = sight(problem, task);
    let blind =
        unseen.iter().find(|_| task.prunes).map(|&(place, why)| (&problem.requirements[place].description, why));
    Some(match blind {
        Some((line, why)) if line == dearest => format!("{line} costs most, and defeats the bounds: {}", cause(why)),
        Some((line, why)) => format!("{dearest} costs most, and {line} defeats the bounds: {}", cause(why)),
        None => format!("{dearest} costs most"),
    })
}

fn dearest<'a>(problem: &'a Problem, task: &Task) -> Option<&'a String> {
    task.rule_for_filters(problem)
        .dearest()
        .map(|place| &problem.requirements[place].description)
        .filter(|it| !it.is_empty())
}

fn listed(problem: &Problem, places: &[usize]) -> String {
    let lines: Vec<_> = places.iter().take(MOST_LISTED).map(|&it| &*problem.requirements[it].description).collect();
    match places.len() - lines.len() {
        0 => lines.join(", "),
        more => format!("{}, and {more} more", lines.join(", ")),
    }
}

fn compilation(problem: &Problem, task: &Task, code: &str, machine: Machine) -> String {
    let subject = task.subject(problem, machine);
    let plan = Plan::ranked(&subject, task.demand.only_counts, task.candidates()).swap_remove(0);
    let traits = [
        (plan.layout.shape != Shape::Direct, "work shared among candidates"),
        (task.rule_for_filters(problem).has_tables, "tables of dear functions"),
        (plan.sift.is_some() || plan.staged_share.is_some(), "early exits"),
        (plan.uneven.is_some(), "refilled lanes"),
        (subject.has_doubles(), "exact doubles"),
        (subject.has_open_loops(), "loops whose longest runs go to scalar code"),
    ];
    let traits: Vec<_> = traits.iter().filter(|(has, _)| *has).map(|(_, name)| *name).collect();
    let mut line = if traits.is_empty() { code.to_owned() } else { format!("{code}, with {}", traits.join(", ")) };
    if !subject.left_out.is_empty() {
        line += &format!("; scalar code on the CPU for {}", listed(problem, &subject.left_out));
    }
    line
}

/// The places of the requirements that bounds can use, and of those that they cannot with the reason, worst first.
fn sight(problem: &Problem, task: &Task) -> (Vec<usize>, Vec<(usize, Blindness)>) {
    let rule = &task.rule_for_bounds(problem).problem;
    let may_stick = !rule.graph.is(rule.stuck, false);
    let mut seen = Vec::new();
    let mut unseen = Vec::new();
    for (place, requirement) in rule.requirements.iter().enumerate() {
        let roots = rule.roots_of(place);
        // What a question adds is no line of the model.
        let is_idle = requirement.description.is_empty() || roots.iter().all(|&root| rule.graph.value(root).is_some());
        match Blindness::of(&rule.graph, &roots) {
            _ if is_idle || requirement.is_objective && !task.demand.is_ranked => {}
            Some(why) => unseen.push((place, why)),
            // The open loop is named with its own line.
            None if requirement.is_objective && may_stick => {}
            None => seen.push(place),
        }
    }
    unseen.sort_by_key(|&(_, why)| why);
    (seen, unseen)
}

fn reason(problem: &Problem, (place, why): (usize, Blindness)) -> String {
    format!("{}: {}", problem.requirements[place].description, cause(why))
}

fn cause(why: Blindness) -> &'static str {
    match why {
        Blindness::OpenLoop => "it runs a loop with no small limit on its turns, beside which no score is bounded",
        Blindness::Loop => "it runs a loop that is too long to unroll, or that can end early",
        Blindness::Array => "it uses an array at an index that varies",
        Blindness::Mixing => "it mixes bits, or its arithmetic wraps",
    }
}
