//! JSON Lines. Numbers that JSON readers would round, or that JSON cannot spell, are strings.

use serde_json::json;
use trommel::{Datum, Field, Found, Model};

use super::Printer;

pub struct JsonLines<'a> {
    /// Each field, behind the text that comes before its value.
    fields: Vec<(String, &'a Field)>,
    ending: &'static str,
}

impl<'a> JsonLines<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut fields: Vec<_> = model.score().map(|score| (", \"score\": ".to_owned(), score)).into_iter().collect();
        for (opening, group) in [(", \"picks\": {", model.picks()), ("}, \"show\": {", model.shows())] {
            let separators = [opening].into_iter().chain(std::iter::repeat(", "));
            fields.extend(
                separators.zip(group).map(|(before, field)| (format!("{before}{}: ", json!(field.name())), field)),
            );
        }
        JsonLines { fields, ending: if model.shows().is_empty() { "}, \"show\": {}}\n" } else { "}}\n" } }
    }
}

fn quoted(number: impl itoa::Integer, text: &mut Vec<u8>) {
    [b"\"", itoa::Buffer::new().format(number).as_bytes(), b"\""]
        .into_iter()
        .for_each(|part| text.extend_from_slice(part));
}

fn datum(datum: Datum<'_>, text: &mut Vec<u8>) {
    let value = match datum {
        Datum::U64(value) => return quoted(value, text),
        Datum::Null => json!(null),
        Datum::Bool(value) => json!(value),
        Datum::Int(value) => json!(value),
        Datum::Real(value) if value.is_finite() => json!(value),
        Datum::Real(value) => json!(value.to_string()),
        Datum::Text(value) => json!(value),
        Datum::Row { number, .. } => json!(number),
    };
    serde_json::to_writer(text, &value).expect("memory takes any JSON");
}

impl Printer for JsonLines<'_> {
    fn print(&mut self, found: &Found<'_>, text: &mut Vec<u8>) {
        text.push(b'{');
        if let Some(step) = found.step() {
            ["\"step\": ", itoa::Buffer::new().format(step), ", "]
                .into_iter()
                .for_each(|part| text.extend(part.as_bytes()));
        }
        text.extend(b"\"number\": ");
        quoted(found.number(), text);
        for (before, field) in &self.fields {
            text.extend(before.as_bytes());
            text.extend(field.is_array().then_some(b'['));
            for (place, &item) in found.items(field).iter().enumerate() {
                text.extend(if place == 0 { &b""[..] } else { b", " });
                datum(item, text);
            }
            text.extend(field.is_array().then_some(b']'));
        }
        text.extend(self.ending.as_bytes());
    }
}
