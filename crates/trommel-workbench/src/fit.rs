//! Which of a model's files a dropped one can replace.

use serde::Deserialize;
use serde_json::{Value, json};
use trommel::table::{Data, Keys, Matrix, Table};
use trommel::{Input, InputKind, Survey};

use crate::Bench;
use crate::notice::Notice;
use crate::source::Source;

#[derive(Deserialize)]
pub struct Question {
    source: Source,
    upload: u64,
}

/// The columns that an input needs of some data, if it has them all. Otherwise, those that it lacks.
fn needs<'a>(input: &Input<'_>, survey: &'a Survey, data: &Data, table: Option<&Table>) -> Result<usize, Vec<&'a str>> {
    let is_read = match input.kind {
        InputKind::Table => {
            let table = table.ok_or(Vec::new())?;
            let lacked: Vec<_> = survey.columns(input.name).filter(|column| table.find(column).is_empty()).collect();
            return if lacked.is_empty() { Ok(survey.columns(input.name).count()) } else { Err(lacked) };
        }
        InputKind::Matrix => Matrix::read(data).is_ok(),
        InputKind::Keys => Keys::read(data).is_ok(),
        InputKind::Param => false,
    };
    if is_read { Ok(0) } else { Err(Vec::new()) }
}

/// The inputs that an upload fits, the closest first, and what it lacks for the others. It goes by columns alone, so
/// nothing else that is wrong with the model stands in the way.
pub fn fit(bench: &Bench, Question { source, upload }: Question) -> Result<Value, Notice> {
    let data = bench.uploads().get(upload, None).ok_or_else(|| Notice::new("later uploads have displaced the file"))?;
    let joined = source.joined(bench)?;
    let (inputs, survey) =
        joined.inputs().and_then(|it| Ok((it, joined.survey()?))).map_err(|it| source.in_model(&it))?;
    let table = Table::read(&data);
    let unreadable = table.as_ref().err().map(ToString::to_string);
    let (mut fits, mut lacks) = (Vec::new(), Vec::new());
    for input in &inputs {
        match needs(input, &survey, &data, table.as_ref().ok()) {
            Ok(columns) => fits.push((columns, json!({"name": input.name, "written": input.written}))),
            Err(lacked) if lacked.is_empty() => {}
            Err(lacked) => lacks.push(json!({"name": input.name, "columns": lacked})),
        }
    }
    fits.sort_by_key(|&(columns, _)| std::cmp::Reverse(columns));
    Ok(
        json!({"fits": fits.into_iter().map(|(_, input)| input).collect::<Value>(), "lacks": lacks, "unreadable": unreadable}),
    )
}
