//! Finding a candidate from the names or the values of its picks.

use std::sync::Arc;

use trommel_ir::{Table, Value};
use trommel_space::Arrangement;
use trommel_table::Number;

use crate::compile::Kind;
use crate::diagnostic::{Complaint, Result, Source};
use crate::{Diagnostic, Model};

/// What a pick chooses from.
#[derive(Clone, Debug)]
pub(crate) struct PickSource {
    pub kind: Kind,
    pub items: Items,
    pub length: u128,
    /// Whether each position is that of its item plus its place, as in `repeating unordered`.
    pub is_raised: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Items {
    Evenly {
        first: i128,
        step: i128,
    },
    /// With the numbers of their spellings, if they have any.
    Listed {
        values: Arc<Table>,
        texts: Option<Arc<Table>>,
    },
}

impl Model {
    /// The number of the candidate with these picks, each given as a name and its items. Commas separate the items of
    /// an array. A row is its `name` or `id` cell, or `#` and its number.
    pub fn number_of(&self, picks: &[(String, String)]) -> std::result::Result<u128, Diagnostic> {
        let positions = self.positions_of(picks).map_err(|complaint| Source::alone("", "").error(complaint))?;
        Ok(self.problem.space.number(&positions))
    }

    fn positions_of(&self, picks: &[(String, String)]) -> Result<Vec<u64>> {
        let names = || self.picks().iter().map(|field| field.name());
        if let Some((unknown, _)) = picks.iter().find(|(name, _)| names().all(|known| known != name)) {
            return Err(
                Complaint::general(format!("the model has no pick named `{unknown}`")).suggest(unknown, names())
            );
        }
        let mut positions = Vec::new();
        for (place, name) in names().enumerate() {
            let text = picks.iter().rfind(|(own, _)| own == name).map(|(_, text)| text.as_str());
            positions.extend(self.positions_in_pick(place, text)?);
        }
        Ok(positions)
    }

    /// The positions of the items that a text names, for the pick at a place.
    fn positions_in_pick(&self, place: usize, text: Option<&str>) -> Result<Vec<u64>> {
        let name = self.picks()[place].name();
        let (pick, slots) = &self.problem.space.picks()[place];
        let PickSource { kind, items, length, is_raised } = &self.layout.sources[place];
        let is_subset = self.picks()[place].is_subset();
        // The name of a single item may hold a comma.
        let separates = |letter| letter == ',' && slots.len() > 1;
        let named = text.filter(|text| !(is_subset && text.trim().is_empty()));
        let words: Vec<_> = named.map_or(Vec::new(), |text| text.split(separates).map(str::trim).collect());
        if is_subset && text.is_none() {
            return Err(Complaint::general(format!("`{name}` needs its items named, if it has any")));
        } else if !is_subset && words.len() != slots.len() {
            let message = format!("`{name}` needs {} of its items named, not {}", slots.len(), words.len());
            return Err(Complaint::general(message));
        }
        let mut positions = Vec::new();
        for word in words {
            let mut places = self.places_spelled(items, word);
            if places.is_empty() {
                for value in self.values_of(*kind, word) {
                    places.extend(places_of(items, *length, value));
                }
            }
            if is_subset || pick.arrangement() != Arrangement::Repeating && !is_raised {
                places.retain(|place| !positions.contains(place));
            }
            match places[..] {
                [_, _, ..] if matches!(kind, Kind::Row(_)) => {
                    let message = format!("several rows that `{name}` can pick are called {word:?}");
                    return Err(Complaint::general(message).help("give the row's number, as in `#12`"));
                }
                [position, ..] => positions.push(position),
                [] => return Err(Complaint::general(format!("`{name}` cannot pick {word:?}"))),
            }
        }
        if pick.arrangement() == Arrangement::Combination {
            positions.sort_unstable();
        }
        if *is_raised {
            (0..).zip(&mut positions).for_each(|(place, position)| *position += place);
        } else if is_subset {
            return Ok((0..slots.len() as u64).map(|item| positions.contains(&item).into()).collect());
        }
        Ok(positions)
    }

    /// The places of the items that are shown as this word, such as a date.
    fn places_spelled(&self, items: &Items, word: &str) -> Vec<u64> {
        let Items::Listed { texts: Some(texts), .. } = items else { return Vec::new() };
        let is_word = |text: &Value| self.layout.texts[text.as_int() as usize] == word;
        (0..).zip(texts.values()).filter(|(_, text)| is_word(text)).map(|(place, _)| place).collect()
    }

    /// The values of a kind that a word can stand for.
    fn values_of(&self, kind: Kind, word: &str) -> Vec<Value> {
        let places = |names: &[String]| {
            (0..).zip(names).filter(|(_, name)| *name == word).map(|(place, _)| Value::int(place)).collect::<Vec<_>>()
        };
        let value = match kind {
            Kind::Text => return places(&self.layout.texts),
            Kind::Row(table) if self.layout.row_names[table].iter().any(|name| name == word) => {
                return places(&self.layout.row_names[table]);
            }
            Kind::Row(table) => {
                let ids = self.layout.row_ids[table].iter().flat_map(|ids| ids.iter());
                let by_id = (0..).zip(ids).find(|(_, (id, tells))| *tells && id == word).map(|(place, _)| place);
                let by_number = word.trim_start_matches('#').parse::<u32>().ok().map(|number| i128::from(number) - 1);
                by_id.or(by_number).map(Value::int)
            }
            Kind::Bool => word.parse().ok().map(Value::bool),
            Kind::Single => word.parse::<f32>().ok().map(|single| Value::float(single.into())),
            Kind::Real => word.parse().ok().map(Value::float),
            Kind::Decimal(scale) => Number::parse(word).and_then(|number| number.digits_at(scale)).map(Value::int),
            Kind::Whole | Kind::Int | Kind::I32 | Kind::U32 | Kind::U64 => {
                Number::parse(word).and_then(|number| number.digits_at(0)).map(Value::int)
            }
        };
        value.into_iter().collect()
    }
}

fn places_of(items: &Items, count: u128, value: Value) -> Vec<u64> {
    match items {
        Items::Listed { values: table, .. } => {
            (0..).zip(table.values()).filter(|(_, item)| **item == value).map(|(place, _)| place).collect()
        }
        Items::Evenly { first, step } => {
            let distance = value.as_int().checked_sub(*first).filter(|distance| distance % step == 0);
            let place = distance.and_then(|distance| u64::try_from(distance / step).ok());
            Vec::from_iter(place.filter(|&place| u128::from(place) < count))
        }
    }
}
