//! Values as JSON, and as the words that hold them.

use crate::Json;
use crate::types::{Scalar, Ty};

/// The characters of JSON that a message quotes: enough to recognise it, on one line with the rest.
const EXCERPT_LENGTH: usize = 60;

/// The start of some JSON, for a message.
pub(crate) fn excerpt(json: &Json) -> String {
    let text = json.to_string();
    text.char_indices().nth(EXCERPT_LENGTH).map_or(text.clone(), |(end, _)| format!("{}...", &text[..end]))
}

/// A number, a bool, or the name of a float that JSON lacks.
pub(crate) fn number(json: &Json) -> Option<f64> {
    match json {
        Json::Bool(truth) => Some(u8::from(*truth).into()),
        Json::String(name) => name.parse().ok().filter(|value: &f64| !value.is_finite()),
        _ => json.as_f64(),
    }
}

/// A whole number that is not negative. The format does not tell `2.0` from `2`.
pub(crate) fn natural(json: &Json) -> Option<u64> {
    json.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|number| number as u64)
}

pub(crate) fn word(scalar: Scalar, value: f64) -> u32 {
    match scalar {
        Scalar::Float => (value as f32).to_bits(),
        Scalar::Int => value as i128 as u32,
        Scalar::Bool => (value != 0.0).into(),
    }
}

/// The words of a value. A member that is missing is zero.
pub(crate) fn encode(ty: &Ty, json: &Json) -> Result<Vec<u32>, String> {
    let wrong = || format!("expected {ty}, found {}", excerpt(json));
    let mut words = Vec::new();
    match ty {
        Ty::Opaque => {}
        Ty::Scalar(scalar) => words.push(word(*scalar, number(json).ok_or_else(wrong)?)),
        Ty::Vector(..) | Ty::Matrix(_) | Ty::Array(..) | Ty::List(_) => {
            let (element, length) = ty.elements().ok_or_else(wrong)?;
            for item in json.as_array().filter(|items| items.len() == length).ok_or_else(wrong)? {
                words.extend(encode(&element, item)?);
            }
        }
        Ty::Struct(declared) => {
            let is_member = |name: &String| declared.members.iter().any(|member| member.id == *name);
            let given = json.as_object().filter(|given| given.keys().all(is_member)).ok_or_else(wrong)?;
            for member in &declared.members {
                match given.get(&member.id) {
                    Some(value) => words.extend(encode(&member.ty, value)?),
                    None => words.resize(words.len() + member.ty.words(), 0),
                }
            }
        }
    }
    // What has no contents still takes a word.
    words.resize(ty.words(), 0);
    Ok(words)
}

/// Like [`encode`], but a bare number stands for every scalar.
pub(crate) fn encode_fill(ty: &Ty, json: &Json) -> Result<Vec<u32>, String> {
    match number(json) {
        Some(value) => Ok(ty.scalars().into_iter().map(|scalar| word(scalar, value)).collect()),
        None => encode(ty, json),
    }
}

pub(crate) fn decode(ty: &Ty, words: &[u32]) -> Json {
    match (ty, ty.elements()) {
        (Ty::Scalar(Scalar::Float), _) => match f32::from_bits(words[0]) {
            // Through its shortest numeral, so that 0.1 is not written with seventeen digits.
            value if value.is_finite() && value.fract() != 0.0 => value.to_string().parse::<f64>().ok().into(),
            value if value.is_finite() => f64::from(value).into(),
            value => value.to_string().replace("inf", "Infinity").into(),
        },
        (Ty::Scalar(Scalar::Int), _) => words[0].cast_signed().into(),
        (Ty::Scalar(Scalar::Bool), _) => (words[0] != 0).into(),
        (Ty::Struct(declared), _) => {
            declared.placed().map(|(first, it)| (it.id.clone(), decode(&it.ty, &words[first..]))).collect()
        }
        (_, Some((element, length))) => {
            words.chunks(element.words()).take(length).map(|words| decode(&element, words)).collect()
        }
        (Ty::Vector(..) | Ty::Matrix(_) | Ty::Array(..) | Ty::List(_) | Ty::Opaque, None) => Json::Null,
    }
}
