//! What the page needs to know of a source before it runs.

use serde_json::{Value, json};
use trommel::{Input, InputKind, Model, Plain, Survey};

use crate::notice::Notice;
use crate::source::{Source, is_document};
use crate::{Bench, documents};

/// Some lines of comment as one text.
fn prose(comment: &str) -> String {
    comment.lines().map(|line| line.trim().trim_start_matches('#').trim()).collect::<Vec<_>>().join(" ")
}

/// What a control needs. Its choices, and what its default comes to, are known only if the model compiles.
fn described(input: &Input<'_>, survey: &Survey, model: Option<&Model>) -> Value {
    let model = model.filter(|_| input.kind == InputKind::Param);
    let choices = model.and_then(|model| survey.choices(input.name, model));
    let default = model.and_then(|model| model.default_of(input.name)).map(|default| match default {
        Plain::Bool(truth) => json!(truth),
        Plain::Text(text) => json!(text),
    });
    json!({
        "name": input.name,
        "kind": input.kind.keyword(),
        "written": input.written,
        "remark": input.remark,
        "paragraph": input.paragraph,
        "heading": prose(input.heading),
        "preface": prose(input.preface),
        "choices": choices.map(|choices| json!({"texts": choices.texts, "areAll": choices.are_all})),
        "default": default,
    })
}

/// The tables that a model picks from.
fn picked_tables(model: &Model) -> Vec<&str> {
    let types = model.item_types();
    let is_picked = |place| model.picks().iter().any(|pick| pick.of(&types).contains(&trommel::ItemType::Row(place)));
    model.tables().iter().enumerate().filter(|&(place, _)| is_picked(place)).map(|(_, (name, _))| &**name).collect()
}

/// The view and the inputs of a source, as far as it has any, and all that is wrong with it.
pub fn check(bench: &Bench, mut source: Source) -> Result<Value, Notice> {
    if is_document(&source.name) {
        return documents::check(&source);
    }
    let joined = source.joined(bench)?;
    let (inputs, survey) =
        joined.inputs().and_then(|it| Ok((it, joined.survey()?))).map_err(|it| source.in_model(&it))?;
    source.keep_only(&inputs);
    let model = source.model(bench);
    let inputs: Value = inputs.iter().map(|input| described(input, &survey, model.as_ref().ok())).collect();
    Ok(match model {
        Ok(model) => json!({
            "view": if model.iterates() { "iterate" } else { "search" },
            "inputs": inputs,
            "objectives": model.scores().len(),
            "picked": picked_tables(&model),
            "warnings": source.warnings(&model),
        }),
        Err(error) => json!({"inputs": inputs, "error": error}),
    })
}
