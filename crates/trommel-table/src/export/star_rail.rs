//! Honkai: Star Rail, as HSR-Scanner, reliquary_archiver and the Fribbels optimizer write it.
//!
//! The figures for main stats are the game's, as github.com/kel-z/HSR-Data lists them (Unlicense).

use std::collections::HashMap;

use serde_json::Value;

use super::Export;
use super::item::{Item, NOBODY, Stat, field, quoted, stat, stat_columns, text};
use crate::CellType::{Number, Text};
use crate::{Format, Table, decode};

const SOURCES: [&str; 3] = ["HSR-Scanner", "HSR_Scanner", "reliquary_archiver"];
const LATEST_VERSION: u64 = 4;

const SLOTS: [&str; 6] = ["Head", "Hands", "Body", "Feet", "PlanarSphere", "LinkRope"];
/// The slots whose main stat is flat. On the others it is a percentage, which only the optimizer marks.
const FLAT_SLOTS: [&str; 2] = ["Head", "Hands"];
const PERCENT_SLOTS: &[&str] = &["Body", "Feet", "PlanarSphere", "LinkRope"];
const SPHERE: &[&str] = &["PlanarSphere"];

/// With the main stat of a five-star relic at level 0.
const STATS: [Stat; 21] = [
    stat("hp", "HP", 112.896, 42.338, &["Head"]),
    stat("atk", "ATK", 56.448, 21.169, &["Hands"]),
    stat("def", "DEF", 0.0, 21.169, &[]),
    stat("spd", "SPD", 4.032, 2.6, &["Feet"]),
    stat("hp_pct", "HP%", 6.912, 4.32, PERCENT_SLOTS),
    stat("atk_pct", "ATK%", 6.912, 4.32, PERCENT_SLOTS),
    stat("def_pct", "DEF%", 8.64, 5.4, PERCENT_SLOTS),
    stat("crit_rate", "CRIT Rate", 5.184, 3.24, &["Body"]),
    stat("crit_dmg", "CRIT DMG", 10.368, 6.48, &["Body"]),
    stat("effect_hit", "Effect Hit Rate", 6.912, 4.32, &["Body"]),
    stat("effect_res", "Effect RES", 0.0, 4.32, &[]),
    stat("break_effect", "Break Effect", 10.368, 6.48, &["LinkRope"]),
    stat("energy_regen", "Energy Regeneration Rate", 3.1104, 0.0, &["LinkRope"]),
    stat("healing", "Outgoing Healing Boost", 5.5296, 0.0, &["Body"]),
    stat("physical_dmg", "Physical DMG Boost", 6.2208, 0.0, SPHERE),
    stat("fire_dmg", "Fire DMG Boost", 6.2208, 0.0, SPHERE),
    stat("ice_dmg", "Ice DMG Boost", 6.2208, 0.0, SPHERE),
    stat("lightning_dmg", "Lightning DMG Boost", 6.2208, 0.0, SPHERE),
    stat("wind_dmg", "Wind DMG Boost", 6.2208, 0.0, SPHERE),
    stat("quantum_dmg", "Quantum DMG Boost", 6.2208, 0.0, SPHERE),
    stat("imaginary_dmg", "Imaginary DMG Boost", 6.2208, 0.0, SPHERE),
];

/// A relic can be raised by so many levels for each of its stars, and gains a roll at each such step.
const LEVELS_PER_GRADE: u32 = 3;
/// The part of its first value that a main stat gains with each level.
const GAIN_PER_LEVEL: f64 = 0.35;
/// What speed gains instead, for grades 2 to 5.
const SPEED_PER_LEVEL: [f64; 4] = [1.0, 1.0, 1.1, 1.4];

/// The first value of a main stat is in proportion to the grade.
fn main_value(stat: &Stat, grade: u32, level: u32) -> f64 {
    let (first, level) = (stat.main * f64::from(grade) / 5.0, f64::from(level));
    // The game's tables give a percentage to four decimals.
    let rounded = |percent: f64| (percent * 1e4).round() / 1e4;
    match stat.column {
        "spd" => first + level * SPEED_PER_LEVEL[grade as usize - 2],
        "hp" | "atk" => first + level * GAIN_PER_LEVEL * first,
        _ => rounded(first) + level * rounded(GAIN_PER_LEVEL * first),
    }
}

/// The key of a stat, or that of the percentage of the same name if one is meant and there is also a flat one.
fn stat_key(name: &str, is_percent: bool) -> String {
    if is_percent && ["HP", "ATK", "DEF"].contains(&name) { format!("{name}%") } else { name.to_owned() }
}

/// The cells of two columns of one of the examples' tables.
fn pairs(file: &str, columns: [&str; 2]) -> Vec<[String; 2]> {
    let text = trommel_examples::file(file).and_then(|bytes| decode(bytes).ok()).expect("the examples have it");
    let table = Table::parse(&text, Format::Csv).expect("it is a table");
    let places = columns.map(|column| table.find(column)[0]);
    (0..table.rows()).map(|row| places.map(|place| table.cell(place, row).to_owned())).collect()
}

/// What is left of a set's name in every spelling that it has had.
fn set_key(name: &str) -> String {
    name.replace("Pan-Galactic", "Pan-Cosmic").replace(|letter: char| !letter.is_alphanumeric(), "").to_lowercase()
}

/// Today's names for what an export calls sets and wearers.
struct Names {
    sets: HashMap<String, String>,
    wearers: HashMap<String, String>,
}

impl Names {
    fn new(json: &Value) -> Names {
        let sets = pairs("star_rail/sets.csv", ["name"; 2]).into_iter().map(|[name, same]| (set_key(&name), same));
        let known = pairs("star_rail/characters.csv", ["id", "wearer"]);
        let listed = json["characters"].as_array().into_iter().flatten().map(|it| [&it["id"], &it["name"]].map(text));
        let wearers = known.into_iter().chain(listed.filter(|[_, name]| !name.is_empty())).map(Into::into);
        Names { sets: sets.collect(), wearers: wearers.collect() }
    }

    fn set(&self, name: String) -> String {
        self.sets.get(&set_key(&name)).cloned().unwrap_or(name)
    }

    fn wearer(&self, location: String) -> String {
        match self.wearers.get(&location) {
            _ if location.is_empty() => NOBODY.to_owned(),
            Some(name) => name.clone(),
            None if location.starts_with(|first: char| first.is_ascii_digit()) => format!("character {location}"),
            None => location,
        }
    }
}

fn add_relic(json: &Value, names: &Names, at_max_level: bool, export: &mut Export) {
    let mut item = Item::new(json, &STATS);
    let slot = match item.text("slot", &["slot", "slotKey", "part"]).replace(' ', "").as_str() {
        "Hand" => "Hands".to_owned(),
        "Foot" => "Feet".to_owned(),
        slot => item.slot(slot.to_owned(), &SLOTS),
    };
    let set = names.set(item.text("set", &["set", "setKey", "name"]));
    let written_grade = item.rank("rarity", &["rarity", "grade"], 2, 5);
    let grade = written_grade.clamp(2, 5);
    let top_level = LEVELS_PER_GRADE * grade;
    let written_level = item.rank("level", &["level", "enhance"], 0, top_level);
    let level = if at_max_level { top_level } else { written_level.min(top_level) };
    let main = match json["main"]["stat"].as_str() {
        Some(key) => key.to_owned(),
        None => stat_key(&item.text("main stat", &["mainstat", "mainStatKey"]), !FLAT_SLOTS.contains(&&*slot)),
    };
    let saved_value = json["main"]["value"].as_f64().filter(|_| level == written_level);
    let main = item.add_main(&main, &slot, |stat| saved_value.unwrap_or_else(|| main_value(stat, grade, level)));
    // Scanners end a percentage with `_`.
    item.add_substats(f64::from(1 + grade), |key| stat_key(key.trim_end_matches('_'), key.ends_with('_')));
    let wearer = names.wearer(text(field(json, &["location", "equippedBy"])));
    let cells = vec![slot, set, written_grade.to_string(), written_level.to_string(), main];
    item.finish(format!("r{}", export.rows.len() + 1), cells, Some(wearer), export);
}

/// The first versions of the scanner, and the optimizer, do not name themselves.
fn looks_like_relic(json: &Value) -> bool {
    field(json, &["substats", "subStats"]).is_array() && !field(json, &["main", "mainstat", "mainStatKey"]).is_null()
}

pub fn is_export(json: &Value) -> bool {
    let is_named = SOURCES.iter().any(|source| json["source"] == *source);
    json["relics"].as_array().is_some_and(|relics| is_named || relics.iter().any(looks_like_relic))
}

pub fn read(json: &Value, at_max_level: bool) -> Result<Export, String> {
    let (source, version) = (text(&json["source"]), text(&json["version"]));
    let is_known = SOURCES.contains(&&*source) && !version.parse().is_ok_and(|version: u64| version > LATEST_VERSION);
    if !source.is_empty() && !is_known {
        return Err(format!("it is version {} of {}", quoted(&version).trim_matches('"'), quoted(&source)));
    }
    let relics = json["relics"].as_array().ok_or("it has no list of `relics`")?;
    if !relics.is_empty() && !is_export(json) {
        return Err("none of its `relics` has a main stat and substats".to_owned());
    }
    let is_scan = source != "reliquary_archiver" && relics.iter().any(|relic| relic["main"].is_null());
    let caveat = "a scan lacks the hidden decimals of speed, so a relic may have up to 0.9 more than the table says";
    let labels = [("id", Text), ("part", Text), ("set", Text), ("grade", Number), ("level", Number), ("main", Text)];
    let columns = labels.into_iter().chain(stat_columns(&STATS)).chain([("worn_by", Text)]).collect();
    let mut export = Export { columns, rows: Vec::new(), misreads: Vec::new(), caveat: is_scan.then_some(caveat) };
    let names = Names::new(json);
    relics.iter().for_each(|relic| add_relic(relic, &names, at_max_level, &mut export));
    Ok(export)
}
