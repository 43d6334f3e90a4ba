//! What a search would run, without running it.

use trommel_plan::{Machine, Plan};
use trommel_space::Problem;

use crate::engine::{self, HARDWARE_GPU, Setup, cpu};
use crate::task::Task;
use crate::{Error, Options, Settings, collector};

fn task(problem: &Problem, options: &Options) -> Result<Task, Error> {
    Task::new(problem, options, collector::demand(problem, options))
}

/// The WGSL with which a GPU would search: the sift of outer choices if there is one, and then the sweep.
pub fn shaders(problem: &Problem, settings: &Settings) -> Result<Vec<String>, Error> {
    if problem.space.size() == 0 || problem.space.slots().is_empty() {
        return Ok(Vec::new());
    }
    let options = Options::of(settings);
    let machine = Machine { emulates_doubles: !options.capabilities().float64, ..HARDWARE_GPU };
    let setup = Setup::new(problem, &task(problem, options)?, machine);
    let shaders = engine::shaders(&problem.space, &setup, options.capabilities())?;
    Ok(shaders.iter().map(|shader| shader.source().to_owned()).collect())
}

/// The plans that a GPU and the CPU would choose from, best first.
pub fn plans(problem: &Problem, settings: &Settings) -> Result<String, Error> {
    let task = task(problem, Options::of(settings))?;
    let mut lines = Vec::new();
    for (name, machine) in [("gpu", HARDWARE_GPU), ("cpu", cpu::MACHINE)] {
        let subject = task.subject(problem, machine);
        let plans = Plan::ranked(&subject, task.demand.only_counts, task.candidates());
        lines.extend(plans.iter().map(|plan| format!("{name}: {}", plan.describe())));
    }
    Ok(lines.join("\n"))
}
