//! The two exports: the save file of the Fribbels optimizer, and version 4 of HSR-Scanner.

use serde::Deserialize;
use serde_json::Value;

use super::stats::find;

const PARTS: [&str; 6] = ["Head", "Hands", "Body", "Feet", "PlanarSphere", "LinkRope"];
/// The parts whose main stat is flat. On the others it is a percentage, which a scan does not mark.
const FLAT_PARTS: [&str; 2] = ["Head", "Hands"];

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
    let read = |amount: &Amount| {
        let stat = find(amount.stat.trim_end_matches('_'), amount.stat.ends_with('_'))?;
        Ok((stat, amount.value))
    };
    amounts.iter().map(read).collect()
}

fn saved(json: &Value) -> Result<Relic, String> {
    let saved = Saved::deserialize(json).map_err(|cause| cause.to_string())?;
    Ok(Relic {
        part: part(&saved.part)?,
        substats: substats(&saved.substats)?,
        main: find(&saved.main.stat, false)?,
        main_value: Some(saved.main.value),
        set: saved.set,
        grade: saved.grade,
        level: saved.enhance,
        wearer: wearer(saved.equipped_by.unwrap_or_default()),
    })
}

fn scanned(json: &Value, characters: &Value) -> Result<Relic, String> {
    let scanned = Scanned::deserialize(json).map_err(|cause| cause.to_string())?;
    let part = part(&scanned.slot)?;
    let id = scanned.location.unwrap_or_default();
    let character = characters.as_array().into_iter().flatten().find(|character| character["id"] == id);
    let name = character.and_then(|character| character["name"].as_str());
    Ok(Relic {
        part,
        substats: substats(&scanned.substats)?,
        main: find(&scanned.mainstat, !FLAT_PARTS.contains(&part))?,
        main_value: None,
        set: scanned.name,
        grade: scanned.rarity,
        level: scanned.level,
        wearer: name.map_or_else(|| wearer(id), str::to_owned),
    })
}

/// The relics, and whether they come from a scan.
pub fn read(text: &str) -> Result<(Vec<Relic>, bool), String> {
    const KNOWN: &str = "Trommel reads the optimizer's save file, and version 4 of HSR-Scanner";
    let json: Value = serde_json::from_str(text).map_err(|cause| format!("it is not JSON ({cause}); {KNOWN}"))?;
    let is_scan = !json["source"].is_null();
    if is_scan && (json["source"] != "HSR-Scanner" || json["version"] != 4) {
        return Err(format!("it is version {} of {}; {KNOWN}", json["version"], json["source"]));
    }
    let listed = json["relics"].as_array().ok_or_else(|| format!("it has no list of `relics`; {KNOWN}"))?;
    let mut relics = Vec::new();
    for (number, relic) in (1..).zip(listed) {
        let read = if is_scan { scanned(relic, &json["characters"]) } else { saved(relic) };
        relics.push(read.map_err(|cause| format!("relic {number}: {cause}"))?);
    }
    Ok((relics, is_scan))
}
