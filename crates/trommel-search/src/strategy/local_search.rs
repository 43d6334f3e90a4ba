//! A short local search that raises the bar before a sweep.
//!
//! Where scores rise with the number, every candidate would otherwise beat the bar and go to the host. This is hill
//! climbing from random starts. It offers only true results, so it changes how long a search takes and never its answer.

use std::time::Duration;

use fastrand::Rng;
use trommel_plan::instructions_of;
use trommel_space::{Arrangement, Problem, Space};

use crate::Error;
use crate::collector::Collector;
use crate::judge::{Hit, Judge, Verdict};
use crate::task::Task;

/// The operations that it may interpret, which take about as long as compiling for the sweep does.
const EFFORT: usize = 20_000_000;
/// More time than those take, unless loops multiply them.
const LONGEST: Duration = Duration::from_millis(400);
/// What a try costs besides the rule, in operations, and the turns that an open loop is guessed to take.
const OVERHEAD: usize = 100;
const GUESSED_TURNS: usize = 100;
/// The latest finds that it varies, besides the best.
const PARENTS: usize = 64;

/// How many candidates are worth trying.
fn tries(problem: &Problem, task: &Task) -> usize {
    let roots = problem.roots();
    let counted = if problem.graph.has_loops() { instructions_of(&problem.graph, &roots) as usize } else { 0 };
    let per_turn = problem.graph.operation_count(&roots).max(counted).saturating_add(OVERHEAD);
    let affordable =
        EFFORT / if problem.overruns.is_empty() { per_turn } else { per_turn.saturating_mul(GUESSED_TURNS) };
    // A try costs what sweeping some thousands does, so a short search gets few. Climbing takes some thousands of
    // tries, and each result that the bar waits for takes a score more.
    let climbing = (task.candidates() >> 16).min(10_000);
    let filling = (task.candidates() >> 10).min(20 * task.demand.most.unwrap_or(0) as u128);
    (climbing + filling).min(affordable as u128) as usize
}

/// Offers some good results to a collector that ranks.
pub(crate) fn raise_bar(problem: &Problem, task: &Task, collector: &mut dyn Collector) -> Result<(), Error> {
    let space = &problem.space;
    let interrupt = task.interrupt.or_after(LONGEST);
    let mut judge = Judge::new(problem, true, &interrupt, task.compiler);
    let mut random = Rng::with_seed(0);
    let mut finds = Vec::new();
    let tries = tries(problem, task);
    for attempt in (0..tries).take_while(|_| !interrupt.is_due()) {
        let latest = finds.iter().rev().take(PARENTS).copied();
        let parent = if random.bool() { collector.kept().next() } else { random.choice(latest) };
        // The first eighth of the tries are the random starts.
        let number = match parent.filter(|_| attempt > tries / 8) {
            None => Some(random.u128(task.numbers.clone())),
            Some(parent) if random.u8(..4) == 0 => nudged(parent, task.candidates(), &mut random),
            Some(parent) => neighbour(space, parent, &mut random),
        };
        if let Some(number) = number.filter(|number| task.numbers.contains(number))
            && let Verdict::Kept(score, key) = judge.glance(&space.positions(number))
            && collector.offer(vec![Hit { number, score, key }].into())? > 0
        {
            finds.push(number);
        }
    }
    Ok(())
}

/// A value moved by a distance whose number of bits is random.
fn nudged(value: u128, reach: u128, random: &mut Rng) -> Option<u128> {
    let bits = random.u32(..=reach.ilog2());
    let distance = random.u128(1..=1 << bits);
    if random.bool() { value.checked_add(distance) } else { value.checked_sub(distance) }
}

fn neighbour(space: &Space, number: u128, random: &mut Rng) -> Option<u128> {
    let mut positions = space.positions(number);
    let slot = random.choice(0..space.slots().len())?;
    let (pick, slots) = space.pick_of(slot);
    let position =
        if random.bool() { random.u128(..pick.items()) } else { nudged(positions[slot].into(), pick.items(), random)? };
    let position = (position < pick.items()).then_some(position as u64)?;
    match slots.clone().find(|&other| positions[other] == position && pick.arrangement() != Arrangement::Repeating) {
        // A tour gains most by reversing a part, and a schedule by moving an item.
        Some(holder) => match (&mut positions[slot.min(holder)..=slot.max(holder)], random.u8(..4)) {
            (part, 0) => part.reverse(),
            (part, 1) => part.rotate_left(1),
            (part, 2) => part.rotate_right(1),
            _ => positions.swap(slot, holder),
        },
        None => positions[slot] = position,
    }
    if pick.arrangement() == Arrangement::Combination {
        positions[slots.clone()].sort_unstable();
    }
    Some(space.number(&positions))
}
