//! A short local search that raises the bar before a sweep.
//!
//! Where scores rise with the number, every candidate would otherwise beat the bar and go to the host. The scout
//! offers only true results, so it changes how long a search takes and never its answer.

use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use trommel_space::{Arrangement, Problem, Space};

use crate::Interrupt;
use crate::judge::{Hit, Judge, Verdict};
use crate::ranking::Ranking;

/// The operations that the scout may interpret.
const EFFORT: usize = 20_000_000;
/// More time than those take, unless loops multiply them.
const LONGEST: Duration = Duration::from_millis(400);
/// The latest finds that it varies, besides the best.
const PARENTS: usize = 64;

pub(crate) fn scout(problem: &Problem, numbers: &Range<u128>, ranking: &mut Ranking, interrupt: &Interrupt) {
    let interrupt = interrupt.or_after(LONGEST);
    let (space, mut judge, mut random) = (&problem.space, Judge::new(problem, true, &interrupt), Rng::with_seed(0));
    let roots = problem.requirements.iter().map(|it| it.holds).chain(problem.objective.map(|it| it.score));
    let per_turn = problem.graph.operation_count(&roots.collect::<Vec<_>>()) + 100;
    // Nothing is known of how long a loop runs.
    let affordable = EFFORT / if problem.overruns.is_empty() { per_turn } else { 100 * per_turn };
    // A longer search is worth more tries, and so is each result that the bar waits for.
    let share = |shift: u32, most: usize| ((numbers.end - numbers.start) >> shift).min(most as u128) as usize;
    let tries = (share(16, 10_000) + share(10, ranking.wanted().min(affordable) * 20)).min(affordable);
    let mut finds = Vec::new();
    for attempt in (0..tries).take_while(|_| !interrupt.is_due()) {
        let parent = if random.bool() {
            ranking.numbers().next()
        } else {
            random.choice(finds.iter().rev().take(PARENTS).copied())
        };
        let number = match parent.filter(|_| attempt > tries / 8) {
            None => Some(random.u128(numbers.clone())),
            Some(parent) if random.u8(..4) == 0 => nudged(parent, numbers.end - numbers.start, &mut random),
            Some(parent) => with_one_slot_changed(space, parent, &mut random),
        };
        if let Some(number) = number.filter(|number| numbers.contains(number))
            && let Verdict::Kept(score, key) = judge.glance(&space.positions(number))
            && ranking.offer(Hit { number, score, key })
        {
            finds.push(number);
        }
    }
}

/// A value moved by a distance whose number of bits is random.
fn nudged(value: u128, reach: u128, random: &mut Rng) -> Option<u128> {
    let bits = random.u32(..=reach.ilog2());
    let distance = random.u128(1..=1 << bits);
    if random.bool() { value.checked_add(distance) } else { value.checked_sub(distance) }
}

fn with_one_slot_changed(space: &Space, number: u128, random: &mut Rng) -> Option<u128> {
    let (mut positions, slot) = (space.positions(number), random.choice(0..space.slots().len())?);
    let (pick, slots) = &space.picks()[space.slots()[slot].pick];
    let position =
        if random.bool() { random.u128(..pick.items()) } else { nudged(positions[slot].into(), pick.items(), random)? };
    let position = (position < pick.items()).then_some(position as u64)?;
    match slots.clone().find(|&other| positions[other] == position && pick.arrangement() != Arrangement::Repeating) {
        Some(holder) => positions.swap(slot, holder),
        None => positions[slot] = position,
    }
    if pick.arrangement() == Arrangement::Combination {
        positions[slots.clone()].sort_unstable();
    }
    Some(space.number(&positions))
}
