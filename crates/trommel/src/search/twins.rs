//! Noticing picks that are interchangeable, so that each result comes once for each of their orders.

use rustc_hash::FxHashSet;
use trommel_search::Results;
use trommel_space::rounded;

use crate::{Datum, Explanation, Model};

/// The first results that are looked through for two that differ only by an exchange, and those that are then exchanged.
const SEARCHED: usize = 256;
const TRIED: usize = 8;
/// With more single picks than this, their pairs would take too long.
const MOST_PICKS: usize = 32;

/// Whether a candidate is a result, and if so its scores as they rank.
fn standing(model: &Model, positions: &[u64]) -> Option<Vec<String>> {
    let explanation = Explanation::new(model, model.problem().space.number(positions)).ok()?;
    let ranked = |score: Datum<'_>| {
        if let Datum::Real(real) = score { format!("{}", rounded(real)) } else { format!("{score:?}") }
    };
    explanation.is_result().then(|| explanation.candidate().scores().map(ranked).collect())
}

/// A hint, if some results show that two picks of one item are interchangeable.
pub(super) fn hint(model: &Model, results: &Results) -> Option<String> {
    let problem = model.problem();
    let first: Vec<_> = (0..SEARCHED).map_while(|place| results.get(place)).map(|(_, positions)| positions).collect();
    let seen: FxHashSet<_> = first.iter().copied().collect();
    let picks = model.picks().iter().zip(problem.space.picks()).filter(|(field, _)| !field.is_array());
    let singles: Vec<_> = picks.map(|(field, (_, slots))| (field.name(), slots.start)).take(MOST_PICKS).collect();
    let are_twins = |a: usize, b: usize| {
        let exchanged = |positions: &[u64]| {
            let mut positions = positions.to_vec();
            positions.swap(a, b);
            positions
        };
        let unlike = || first.iter().filter(|positions| positions[a] != positions[b]);
        let has_same_items = |positions: &[u64]| {
            let at = |slot: usize, position: u64| problem.holdings[slot].at(position);
            [positions[a], positions[b]].into_iter().all(|position| at(a, position) == at(b, position))
        };
        problem.space.pick_of(a).0.items() == problem.space.pick_of(b).0.items()
            && unlike().any(|positions| seen.contains(&exchanged(positions)[..]))
            && unlike().all(|positions| has_same_items(positions))
            && unlike()
                .take(TRIED)
                .all(|positions| standing(model, positions) == standing(model, &exchanged(positions)))
    };
    let names = singles.iter().enumerate().find_map(|(place, &(name, slot))| {
        let twins = singles[place + 1..].iter().filter(|&&(_, other)| are_twins(slot, other)).map(|&(name, _)| name);
        Some([name].into_iter().chain(twins).collect::<Vec<_>>()).filter(|names| names.len() > 1)
    })?;
    let (last, others) = names.split_last()?;
    let stem = Some(names[0].trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '_'))
        .filter(|it| !it.is_empty());
    Some(format!(
        "`{}` and `{last}` seem interchangeable, so each result comes in each of their orders; `pick {}[{}] from ...` gives it \
         once, and sooner",
        others.join("`, `"),
        stem.unwrap_or("x"),
        names.len()
    ))
}
