//! Genshin Impact, in the GOOD format.
//!
//! Main stats are fitted so that, rounded as the game shows them, they equal its table at every rarity and level, as
//! github.com/frzyc/genshin-optimizer (MIT) has that.

use serde_json::Value;

use super::Export;
use super::item::{Item, NOBODY, Stat, quoted, stat, stat_columns, text};
use crate::CellType::{Number, Text};

const LATEST_VERSION: u64 = 3;

const SLOTS: [&str; 5] = ["flower", "plume", "sands", "goblet", "circlet"];
const PERCENT_SLOTS: &[&str] = &["sands", "goblet", "circlet"];
const GOBLET: &[&str] = &["goblet"];

/// With the main stat of a five-star artifact at level 20.
const STATS: [Stat; 19] = [
    stat("hp", "hp", 4780.05, 298.75, &["flower"]),
    stat("atk", "atk", 311.2, 19.45, &["plume"]),
    stat("def", "def", 0.0, 23.15, &[]),
    stat("hp_pct", "hp_", 46.62, 5.83, PERCENT_SLOTS),
    stat("atk_pct", "atk_", 46.62, 5.83, PERCENT_SLOTS),
    stat("def_pct", "def_", 58.275, 7.29, PERCENT_SLOTS),
    stat("elemental_mastery", "eleMas", 186.5023, 23.31, PERCENT_SLOTS),
    stat("energy_recharge", "enerRech_", 51.8, 6.48, &["sands"]),
    stat("crit_rate", "critRate_", 31.08, 3.89, &["circlet"]),
    stat("crit_dmg", "critDMG_", 62.165, 7.77, &["circlet"]),
    stat("healing", "heal_", 35.867, 0.0, &["circlet"]),
    stat("physical_dmg", "physical_dmg_", 58.275, 0.0, GOBLET),
    stat("pyro_dmg", "pyro_dmg_", 46.62, 0.0, GOBLET),
    stat("hydro_dmg", "hydro_dmg_", 46.62, 0.0, GOBLET),
    stat("electro_dmg", "electro_dmg_", 46.62, 0.0, GOBLET),
    stat("cryo_dmg", "cryo_dmg_", 46.62, 0.0, GOBLET),
    stat("anemo_dmg", "anemo_dmg_", 46.62, 0.0, GOBLET),
    stat("geo_dmg", "geo_dmg_", 46.62, 0.0, GOBLET),
    stat("dendro_dmg", "dendro_dmg_", 46.62, 0.0, GOBLET),
];

/// The top level of each rarity. An artifact gains a roll at every fourth level.
const TOP_LEVELS: [u32; 5] = [4, 4, 12, 16, 20];
const LEVELS_PER_ROLL: u32 = 4;

/// The parts of its last value that a five-star main stat starts with, and gains with each level.
const FIRST: f64 = 0.15;
const GAIN: f64 = 0.0425;
/// What each rarity has of those two, for flat HP and ATK, and for the other stats.
const FLAT_SHARES: [(f64, f64); 5] = [(0.18, 0.24), (0.36, 0.36), (0.6, 0.6), (0.9, 0.9), (1.0, 1.0)];
const SHARES: [(f64, f64); 5] = [(0.45, 0.6), (0.6, 0.6), (0.75, 0.75), (0.9, 0.9), (1.0, 1.0)];

fn main_value(stat: &Stat, rarity: u32, level: u32) -> f64 {
    let (shares, parts) = if matches!(stat.column, "hp" | "atk") { (FLAT_SHARES, 1.0) } else { (SHARES, 10.0) };
    let (of_first, of_gain) = shares[rarity as usize - 1];
    (stat.main * (FIRST * of_first + GAIN * of_gain * f64::from(level)) * parts).round() / parts
}

fn add_artifact(json: &Value, at_max_level: bool, export: &mut Export) {
    let mut item = Item::new(json, &STATS);
    let slot = item.text("slot", &["slotKey"]);
    let slot = item.slot(slot, &SLOTS);
    let set = item.text("set", &["setKey"]);
    let written_rarity = item.rank("rarity", &["rarity"], 1, 5);
    let rarity = written_rarity.clamp(1, 5);
    let top_level = TOP_LEVELS[rarity as usize - 1];
    let written_level = item.rank("level", &["level"], 0, top_level);
    let level = if at_max_level { top_level } else { written_level.min(top_level) };
    let main = item.text("main stat", &["mainStatKey"]);
    let main = item.add_main(&main, &slot, |stat| main_value(stat, rarity, level));
    item.add_substats(f64::from(1 + top_level / LEVELS_PER_ROLL), str::to_owned);
    let wearer = Some(text(&json["location"])).filter(|name| !name.is_empty()).unwrap_or(NOBODY.to_owned());
    let cells = vec![slot, set, main, written_rarity.to_string(), written_level.to_string(), wearer];
    item.finish(format!("a{}", export.rows.len() + 1), cells, None, export);
}

pub fn is_export(json: &Value) -> bool {
    json["format"] == "GOOD"
}

pub fn read(json: &Value, at_max_level: bool) -> Result<Export, String> {
    let version = text(&json["version"]);
    if version.parse().is_ok_and(|version: u64| version > LATEST_VERSION) {
        return Err(format!("it is version {version} of {}", quoted("GOOD")));
    }
    let artifacts = json["artifacts"].as_array().ok_or("it is a GOOD file without a list of `artifacts`")?;
    let labels = [("id", Text), ("part", Text), ("set", Text), ("main", Text), ("rarity", Number), ("level", Number)];
    let columns = labels.into_iter().chain([("worn_by", Text)]).chain(stat_columns(&STATS)).collect();
    let mut export = Export { columns, rows: Vec::new(), misreads: Vec::new(), caveat: None };
    artifacts.iter().for_each(|artifact| add_artifact(artifact, at_max_level, &mut export));
    Ok(export)
}
