//! The `import` command: a Honkai: Star Rail inventory as a table.

mod formats;
mod stats;

use std::io::{Write, stdout};

use crate::arguments::ImportArguments;
use crate::failure::{Failure, note};
use crate::output::{as_text, create};
use formats::Relic;
use stats::STATS;

fn row(number: usize, relic: &Relic, at_max_level: bool) -> Result<Vec<String>, String> {
    let (mut values, top_level) = ([0.0; STATS.len()], 3 * relic.grade);
    values[relic.main] = match relic.main_value.filter(|_| !at_max_level || relic.level >= top_level) {
        Some(value) => value,
        None => stats::main_value(
            relic.main,
            relic.grade,
            if at_max_level { relic.level.max(top_level) } else { relic.level },
        )?,
    };
    relic.substats.iter().for_each(|&(stat, value)| values[stat] += value);
    let labels = [
        format!("r{number}"),
        relic.part.to_owned(),
        as_text(&relic.set),
        relic.grade.to_string(),
        relic.level.to_string(),
        STATS[relic.main].column.to_owned(),
    ];
    Ok(labels
        .into_iter()
        .chain(values.map(|value| ((value * 1e3).round() / 1e3).to_string()))
        .chain([as_text(&relic.wearer)])
        .collect())
}

pub fn run(arguments: &ImportArguments) -> Result<(), Failure> {
    let path = &arguments.file;
    let text = trommel_table::read_text(path, trommel_table::LARGEST_FILE)
        .map_err(|cause| Failure::unreadable(path, cause))?;
    let (relics, is_scan) = formats::read(&text).map_err(|cause| Failure::unreadable(path, cause))?;
    let header = ["id", "part", "set", "grade", "level", "main"]
        .into_iter()
        .chain(STATS.map(|stat| stat.column))
        .chain(["worn_by"]);
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(header).map_err(std::io::Error::from)?;
    for (number, relic) in (1..).zip(&relics) {
        let row = row(number, relic, arguments.max_level)
            .map_err(|cause| Failure::unreadable(path, format!("relic {number}: {cause}")))?;
        table.write_record(row).map_err(std::io::Error::from)?;
    }
    let bytes = table.into_inner().map_err(csv::IntoInnerError::into_error)?;
    match &arguments.output {
        Some(output) => create(output, std::slice::from_ref(path))?.write_all(&bytes)?,
        None => stdout().write_all(&bytes)?,
    }
    if is_scan {
        note("note: a scan lacks the hidden decimals of speed, so a relic may have up to 0.9 more than the table says");
    }
    Ok(())
}
