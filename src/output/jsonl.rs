//! JSON Lines. Numbers that JSON readers would round, or that JSON cannot spell, are strings.

use serde_json::json;
use trommel::{Datum, Field, Found, Model};

use super::{Printer, Sheet};
use trommel::sheet::{after, before};

pub struct JsonLines<'a> {
    sheet: Sheet<'a>,
    /// One for each model.
    templates: Vec<Template<'a>>,
}

struct Template<'a> {
    /// Each field, behind the text that comes before its value.
    fields: Vec<(String, &'a Field)>,
    ending: &'static str,
}

impl<'a> JsonLines<'a> {
    pub fn new(sheet: Sheet<'a>) -> Self {
        JsonLines { sheet, templates: sheet.models.iter().map(Template::new).collect() }
    }
}

impl<'a> Template<'a> {
    fn new(model: &'a Model) -> Self {
        let mut fields = Vec::new();
        if let Some(score) = model.score() {
            fields.push((", \"score\": ".to_owned(), score));
        }
        let (scores, picks) =
            if model.scores().len() > 1 { (model.scores(), "], \"picks\": {") } else { (&[][..], ", \"picks\": {") };
        for (place, score) in scores.iter().enumerate() {
            fields.push((if place == 0 { ", \"scores\": [" } else { ", " }.to_owned(), score));
        }
        for (opening, group) in [(picks, model.picks()), ("}, \"show\": {", model.shows())] {
            for (place, field) in group.iter().enumerate() {
                let before = if place == 0 { opening } else { ", " };
                fields.push((format!("{before}{}: ", json!(field.name())), field));
            }
        }
        Template { fields, ending: if model.shows().is_empty() { "}, \"show\": {}" } else { "}" } }
    }
}

fn quoted(number: impl itoa::Integer, text: &mut Vec<u8>) {
    text.push(b'"');
    text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    text.push(b'"');
}

/// A value as a line of results has it.
pub fn json_value(datum: Datum<'_>) -> serde_json::Value {
    match datum {
        Datum::Null => json!(null),
        Datum::Bool(value) => json!(value),
        Datum::Int(value) => json!(value),
        Datum::U64(value) => json!(value.to_string()),
        Datum::Real(value) if value.is_finite() => json!(value),
        Datum::Real(value) => json!(value.to_string()),
        Datum::Text(value) => json!(value),
        Datum::Row { number, .. } => json!(number),
    }
}

fn datum(datum: Datum<'_>, text: &mut Vec<u8>) {
    match datum {
        // This spares the commonest large value an allocation.
        Datum::U64(value) => quoted(value, text),
        _ => serde_json::to_writer(text, &json_value(datum)).expect("memory takes any JSON"),
    }
}

impl Printer for JsonLines<'_> {
    fn print(&mut self, found: &Found<'_>, text: &mut Vec<u8>) {
        let template = &self.templates[self.sheet.place_of(found)];
        text.push(b'{');
        for (name, value) in before(found) {
            text.extend(format!("\"{name}\": {}, ", json_value(value)).as_bytes());
        }
        if let Some(step) = found.step() {
            text.extend(b"\"step\": ");
            text.extend(itoa::Buffer::new().format(step).as_bytes());
            text.extend(b", ");
        }
        text.extend(b"\"number\": ");
        // The digits of 64 bits take half the time.
        match u64::try_from(found.number()) {
            Ok(number) => quoted(number, text),
            Err(_) => quoted(found.number(), text),
        }
        for (before, field) in &template.fields {
            text.extend(before.as_bytes());
            if field.is_array() {
                text.push(b'[');
            }
            found.printed(field, |items| {
                for (place, &item) in items.iter().enumerate() {
                    if place > 0 {
                        text.extend(b", ");
                    }
                    datum(item, text);
                }
            });
            if field.is_array() {
                text.push(b']');
            }
        }
        text.extend(template.ending.as_bytes());
        for (name, value) in after(found) {
            text.extend(format!(", \"{name}\": {}", json_value(value)).as_bytes());
        }
        text.extend(b"}\n");
    }
}
