//! What the items of both games have in common: their fields, their stats, and how they can be misread.

use serde_json::Value;

use super::Export;
use crate::{CellType, Error};

/// Who wears an item that is not worn. It is a word, so that the column is text.
pub const NOBODY: &str = "nobody";

/// A scan shows a substat rounded, and so up to this much of it above what its rolls come to.
const ROUNDING: f64 = 0.03;

#[derive(Clone, Copy)]
pub struct Stat {
    pub column: &'static str,
    /// As exports spell it.
    pub key: &'static str,
    /// What a game scales to give its value as a main stat, or zero if it cannot be one.
    pub main: f64,
    /// Its best roll at five stars, or zero if it cannot be a substat.
    pub roll: f64,
    /// The slots that can have it as their main stat.
    pub slots: &'static [&'static str],
}

pub const fn stat(column: &'static str, key: &'static str, main: f64, roll: f64, slots: &'static [&str]) -> Stat {
    Stat { column, key, main, roll, slots }
}

/// An item as it is being read. Nothing that is wrong with it stops that.
pub struct Item<'a> {
    json: &'a Value,
    stats: &'static [Stat],
    values: Vec<f64>,
    faults: Vec<String>,
}

/// The first of some fields that an object has. Each format has its own names for them.
pub fn field<'a>(json: &'a Value, names: &[&str]) -> &'a Value {
    names.iter().map(|name| &json[name]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

/// A text or a number as text. Anything else is blank.
pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number: &f64| number.abs() < 1e9)
}

/// A text from the file, cut to a length that suits a message.
pub fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(Error::QUOTED_LETTERS).collect::<String>())
}

/// To three decimals, as the games' tables give a stat. That drops the noise of binary fractions.
fn numeral(value: f64) -> String {
    ((value * 1e3).round() / 1e3).to_string()
}

impl<'a> Item<'a> {
    pub fn new(json: &'a Value, stats: &'static [Stat]) -> Self {
        Item { json, stats, values: vec![0.0; stats.len()], faults: Vec::new() }
    }

    pub fn note(&mut self, fault: String) {
        self.faults.push(fault);
    }

    /// A field that must be there.
    pub fn text(&mut self, what: &str, names: &[&str]) -> String {
        let text = text(field(self.json, names));
        if text.is_empty() {
            self.note(format!("no {what}"));
        }
        text
    }

    /// A number of stars or a level, which should be from `least` to `most`.
    pub fn rank(&mut self, what: &str, names: &[&str], least: u32, most: u32) -> u32 {
        let Some(rank) = number(field(self.json, names)).filter(|rank| *rank >= 0.0).map(|rank| rank as u32) else {
            self.note(format!("no {what}"));
            return least;
        };
        if !(least..=most).contains(&rank) {
            self.note(format!("{what} {rank}, which must be from {least} to {most}"));
        }
        rank
    }

    /// The one of some slots that has this name, or else the name.
    pub fn slot(&mut self, name: String, slots: &[&str]) -> String {
        let known = slots.iter().find(|slot| slot.eq_ignore_ascii_case(&name));
        if known.is_none() && !name.is_empty() {
            self.note(format!("the unknown slot {}", quoted(&name)));
        }
        known.map_or(name, |&slot| slot.to_owned())
    }

    fn find(&mut self, key: &str) -> Option<usize> {
        let place = self.stats.iter().position(|stat| stat.key.eq_ignore_ascii_case(key));
        if place.is_none() && !key.is_empty() {
            self.note(format!("the unknown stat {}", quoted(key)));
        }
        place
    }

    /// Adds its main stat, and gives the column of that.
    pub fn add_main(&mut self, key: &str, slot: &str, value: impl FnOnce(&Stat) -> f64) -> String {
        let Some(place) = self.find(key) else { return "none".to_owned() };
        let stat = &self.stats[place];
        let is_slot = self.stats.iter().any(|other| other.slots.contains(&slot));
        if is_slot && !stat.slots.contains(&slot) {
            self.note(format!("the main stat {}, which no {slot} has", stat.column));
        }
        self.values[place] += value(stat);
        stat.column.to_owned()
    }

    /// Adds its substats, none of which can have more than so many rolls. `key_of` gives a [`Stat::key`].
    pub fn add_substats(&mut self, most_rolls: f64, key_of: impl Fn(&str) -> String) {
        let Some(substats) = field(self.json, &["substats", "subStats"]).as_array() else {
            return self.note("no list of substats".to_owned());
        };
        for substat in substats {
            let Some(place) = self.find(&key_of(&text(field(substat, &["key", "stat"])))) else { continue };
            let Stat { column, roll, .. } = self.stats[place];
            let Some(value) = number(&substat["value"]) else {
                self.note(format!("no number for {column}"));
                continue;
            };
            if !(0.0..=most_rolls * roll * (1.0 + ROUNDING)).contains(&value) {
                self.note(format!("{column} {}, which no substat can be", numeral(value)));
            }
            self.values[place] += value;
        }
    }

    /// Adds it to an export, as a row with these cells between its id and its stats, and after those.
    pub fn finish(self, id: String, before: Vec<String>, after: Option<String>, export: &mut Export) {
        if !self.faults.is_empty() {
            export.misreads.push(format!("{id} has {}", self.faults.join(", and ")));
        }
        export
            .rows
            .push([id].into_iter().chain(before).chain(self.values.into_iter().map(numeral)).chain(after).collect());
    }
}

pub fn stat_columns(stats: &[Stat]) -> impl Iterator<Item = (&'static str, CellType)> {
    stats.iter().map(|stat| (stat.column, CellType::Number))
}
