//! The two exports: the save file of the Fribbels optimizer, and version 4 of HSR-Scanner.

use serde::Deserialize;
use serde_json::Value;

use super::stats::find;

const PARTS: [&str; 6] = ["Head", "Hands", "Body", "Feet", "PlanarSphere", "LinkRope"];

/// Stats are their places in [`STATS`](super::stats::STATS).
pub struct Relic {
    pub part: &'static str,
    pub set: String,
    pub grade: u8,
    pub level: u8,
    pub main: usize,
    pub main_value: Option<f64>,
    pub substats: Vec<(usize, f64)>,
    pub wearer: String,
}

#[derive(Deserialize)]
struct Amount {
    #[serde(alias = "key")]
    stat: String,
    value: f64,
}

#[derive(Deserialize)]
struct Saved {
    part: String,
    set: String,
    grade: u8,
    enhance: u8,
    main: Amount,
    substats: Vec<Amount>,
    #[serde(rename = "equippedBy")]
    equipped_by: Option<String>,
}

#[derive(Deserialize)]
struct Scanned {
    slot: String,
    name: String,
    rarity: u8,
    level: u8,
    mainstat: String,
    substats: Vec<Amount>,
    location: Option<String>,
}

fn part(name: &str) -> Result<&'static str, String> {
    PARTS.into_iter().find(|part| *part == name.replace(' ', "")).ok_or_else(|| format!("there is no slot {name:?}"))
}

/// Always words, so that the column is text.
fn wearer(id: String) -> String {
    if id.is_empty() { "nobody".to_owned() } else { format!("character {id}") }
}

/// The scanner ends a percentage with `_`.
fn substats(amounts: &[Amount]) -> Result<Vec<(usize, f64)>, String> {
    amounts
        .iter()
        .map(|Amount { stat, value }| Ok((find(stat.trim_end_matches('_'), stat.ends_with('_'))?, *value)))
        .collect()
}

fn saved(json: &Value) -> Result<Relic, String> {
    let Saved { part: slot, set, grade, enhance, main, substats: amounts, equipped_by } =
        Saved::deserialize(json).map_err(|cause| cause.to_string())?;
    let (part, substats, wearer) = (part(&slot)?, substats(&amounts)?, wearer(equipped_by.unwrap_or_default()));
    Ok(Relic {
        part,
        set,
        grade,
        level: enhance,
        main: find(&main.stat, false)?,
        main_value: Some(main.value),
        substats,
        wearer,
    })
}

fn scanned(json: &Value, characters: &Value) -> Result<Relic, String> {
    let Scanned { slot, name, rarity, level, mainstat, substats: amounts, location } =
        Scanned::deserialize(json).map_err(|cause| cause.to_string())?;
    let (part, substats, id) = (part(&slot)?, substats(&amounts)?, location.unwrap_or_default());
    let named = characters
        .as_array()
        .into_iter()
        .flatten()
        .find(|character| character["id"] == id)
        .and_then(|character| character["name"].as_str());
    let (main, wearer) =
        (find(&mainstat, !PARTS[..2].contains(&part))?, named.map_or_else(|| wearer(id), str::to_owned));
    Ok(Relic { part, set: name, grade: rarity, level, main, main_value: None, substats, wearer })
}

/// The relics, and whether they come from a scan.
pub fn read(text: &str) -> Result<(Vec<Relic>, bool), String> {
    const KNOWN: &str = "Trommel reads the optimizer's save file, and version 4 of HSR-Scanner";
    let json: Value = serde_json::from_str(text).map_err(|cause| format!("it is not JSON ({cause}); {KNOWN}"))?;
    let is_scan = !json["source"].is_null();
    if is_scan && (json["source"] != "HSR-Scanner" || json["version"] != 4) {
        return Err(format!("it is version {} of {}; {KNOWN}", json["version"], json["source"]));
    }
    let relics = json["relics"].as_array().ok_or_else(|| format!("it has no list of `relics`; {KNOWN}"))?;
    let relic = |(number, relic)| {
        if is_scan { scanned(relic, &json["characters"]) } else { saved(relic) }
            .map_err(|cause| format!("relic {number}: {cause}"))
    };
    Ok(((1..).zip(relics).map(relic).collect::<Result<_, _>>()?, is_scan))
}
