//! The answers that need no run.

use serde::Deserialize;
use serde_json::{Value, json};
use trommel::table::decode;
use trommel::text::{explanation_lines, printable};
use trommel::{Datum, Explanation, Field, ItemType, Model};

use crate::notice::Notice;
use crate::source::{Source, is_document};
use crate::{Bench, uploads};

/// What the page can open: the file, and the examples.
pub fn menu(bench: &Bench) -> Result<Value, Notice> {
    let mut entries = Vec::new();
    if let Some(file) = &bench.options.file {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let text = bench.folder.text(file).map_err(Notice::new)?;
        entries.push(json!({"name": name, "text": text, "isExample": false}));
    }
    for (name, bytes) in bench.options.examples {
        if name.ends_with(".trm") || is_document(name) {
            let text = decode(bytes).map_err(Notice::new)?;
            entries.push(json!({"name": name, "text": text, "isExample": true}));
        }
    }
    Ok(json!({"entries": entries, "largestUpload": uploads::LARGEST}))
}

/// The view and the inputs of a source, as far as it has any, and all that is wrong with it.
pub fn check(bench: &Bench, mut source: Source) -> Result<Value, Notice> {
    if is_document(&source.name) {
        let document = source.document()?;
        let inputs: Vec<_> = document.inputs().iter().map(|input| input.description()).collect();
        let shaders = document.shaders().map_err(|error| Notice::in_document(&error, &source.name))?;
        return Ok(json!({"view": "graph", "inputs": inputs, "shaders": shaders}));
    }
    let script = source.script();
    let notice = |error| Notice::in_model(&error, &script.text);
    let joined = script.join(&source.reader(bench)).map_err(notice)?;
    let inputs = joined.inputs().map_err(notice)?;
    source.keep_only(&inputs);
    let inputs = inputs
        .iter()
        .map(|it| json!({"name": it.name, "kind": it.kind.keyword(), "written": it.written, "remark": it.remark}));
    let inputs: Value = inputs.collect();
    Ok(match source.model(bench) {
        Ok(model) => {
            let view = if model.iterates() { "iterate" } else { "search" };
            json!({"view": view, "inputs": inputs, "warnings": source.warnings(&model)})
        }
        Err(error) => json!({"inputs": inputs, "error": error}),
    })
}

#[derive(Deserialize)]
pub struct Question {
    source: Source,
    /// As text, since JavaScript would round it.
    number: String,
}

/// The lines of `trommel explain`, and the cells of each picked row.
pub fn explain(bench: &Bench, question: Question) -> Result<Value, Notice> {
    let model = question.source.model(bench)?;
    let explanation = Explanation::new(&model, question.number.parse().map_err(Notice::new)?)?;
    let rows = model.picks().iter().flat_map(|pick| picked_rows(&model, pick, explanation.candidate().items(pick)));
    Ok(json!({"lines": explanation_lines(&explanation), "rows": rows.collect::<Value>()}))
}

/// Each is its name, and the heading and the text of each cell that is neither blank nor zero.
fn picked_rows(model: &Model, pick: &Field, items: &[Datum<'_>]) -> Vec<Value> {
    let types = model.item_types();
    let row = |((name, item), ty): ((String, &Datum<'_>), &ItemType)| {
        let (&Datum::Row { number, .. }, &ItemType::Row(table)) = (item, ty) else { return None };
        let table = &model.tables()[table].1;
        let cells =
            table.names().iter().enumerate().map(|(column, heading)| (heading, table.cell(column, number - 1).trim()));
        let told = cells.filter(|(_, cell)| !cell.is_empty() && cell.parse() != Ok(0.0));
        Some(json!([name, told.map(|(heading, cell)| [printable(heading), printable(cell)]).collect::<Vec<_>>()]))
    };
    pick.item_names().zip(items).zip(pick.of(&types)).filter_map(row).collect()
}
