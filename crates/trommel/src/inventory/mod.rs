//! A Honkai: Star Rail inventory as a table.

mod formats;
mod stats;

use crate::text::{as_text, csv};
use formats::Relic;
use stats::STATS;

/// A relic can be raised by so many levels for each of its stars.
const LEVELS_PER_GRADE: u8 = 3;

/// To three decimals, as the game's tables give a stat. That drops the noise of adding binary fractions.
fn numeral(value: f64) -> String {
    ((value * 1e3).round() / 1e3).to_string()
}

fn row(number: usize, relic: &Relic, at_max_level: bool) -> Result<Vec<String>, String> {
    let level = if at_max_level { relic.level.max(LEVELS_PER_GRADE.saturating_mul(relic.grade)) } else { relic.level };
    let mut values = [0.0; STATS.len()];
    values[relic.main] = match relic.main_value {
        Some(value) if level == relic.level => value,
        _ => stats::main_value(relic.main, relic.grade, level)?,
    };
    for &(stat, value) in &relic.substats {
        values[stat] += value;
    }
    let mut cells = vec![
        format!("r{number}"),
        relic.part.to_owned(),
        as_text(&relic.set),
        relic.grade.to_string(),
        relic.level.to_string(),
        STATS[relic.main].column.to_owned(),
    ];
    cells.extend(values.map(numeral));
    cells.push(as_text(&relic.wearer));
    Ok(cells)
}

/// The relics of a Honkai: Star Rail account.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inventory {
    /// A table with a row for each relic.
    pub csv: String,
    /// What the export leaves uncertain.
    pub caveat: Option<&'static str>,
}

impl Inventory {
    /// Reads a save file of the Fribbels optimizer, or an export of HSR-Scanner in its version 4. With `at_max_level`,
    /// each relic gets the main stat that it would have at its top level. An error is a clause that says what is wrong.
    pub fn import(text: &str, at_max_level: bool) -> Result<Inventory, String> {
        let (relics, is_scan) = formats::read(text)?;
        let labels = ["id", "part", "set", "grade", "level", "main"].into_iter();
        let header = labels.chain(STATS.map(|stat| stat.column)).chain(["worn_by"]).map(str::to_owned).collect();
        let mut rows = vec![header];
        for (number, relic) in (1..).zip(&relics) {
            rows.push(row(number, relic, at_max_level).map_err(|cause| format!("relic {number}: {cause}"))?);
        }
        let caveat =
            "a scan lacks the hidden decimals of speed, so a relic may have up to 0.9 more than the table says";
        Ok(Inventory { csv: csv(rows), caveat: is_scan.then_some(caveat) })
    }

    /// Whether some JSON is meant as such an export, and not as a table.
    pub fn is_export(text: &str) -> bool {
        serde_json::from_str::<serde_json::Value>(text).is_ok_and(|json| json["relics"][0]["substats"].is_array())
    }
}
