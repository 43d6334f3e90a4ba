//! One result, step by step.

use serde::Deserialize;
use serde_json::{Value, json};
use trommel::text::{cell, explanation_lines, printable};
use trommel::{Datum, Explanation, Field, Found, ItemType};

use crate::Bench;
use crate::notice::Notice;
use crate::source::Source;

#[derive(Deserialize)]
pub struct Question {
    /// The run that found it, and the place of its member. Without a run, the source is compiled.
    run: Option<u64>,
    #[serde(default)]
    member: usize,
    source: Option<Source>,
    /// As text, since JavaScript would round it.
    number: String,
}

/// The lines of `trommel explain`, and the cells of each picked row.
pub fn explain(bench: &Bench, question: Question) -> Result<Value, Notice> {
    let models = match (question.run, &question.source) {
        (Some(run), _) => {
            bench.runs.get(run).ok_or_else(|| Notice::new("later runs have displaced this one; run it again"))?
        }
        (None, Some(source)) => [source.model(bench)?].into(),
        (None, None) => return Err(Notice::new("it needs a run or a source")),
    };
    let model = models.get(question.member).ok_or_else(|| Notice::new("there is no such member"))?;
    let explanation = Explanation::new(model, question.number.parse().map_err(Notice::new)?)?;
    let rows = model.picks().iter().flat_map(|pick| picked_rows(explanation.candidate(), pick));
    Ok(json!({"lines": explanation_lines(&explanation), "rows": rows.collect::<Value>()}))
}

/// Each is the name of its place, the heading and the text of each cell that is neither blank nor zero, and what the row is called.
fn picked_rows(found: &Found<'_>, pick: &Field) -> Vec<Value> {
    let (model, types) = (found.model(), found.model().item_types());
    let row = |((name, item), ty): ((String, &Datum<'_>), &ItemType)| {
        let (&Datum::Row { number, .. }, &ItemType::Row(table)) = (item, ty) else { return None };
        let cells =
            model.tables()[table].1.telling_cells(number - 1).map(|(heading, cell)| [heading, cell].map(printable));
        Some(json!([name, cells.collect::<Vec<_>>(), cell(&[*item])]))
    };
    found.printed(pick, |items| pick.item_names().zip(items).zip(pick.of(&types)).filter_map(row).collect())
}
