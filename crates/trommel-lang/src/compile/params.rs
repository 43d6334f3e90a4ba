//! `param`: its default, and the text that a user gives in its place.

use super::Compiler;
use super::values::{Kind, Scalar, Val};
use crate::diagnostic::{Complaint, Result, Source};
use crate::syntax::ast::{Declared, Expr, Form};
use crate::{Plain, syntax};

/// The words between the commas of a text without brackets, if they are given for a list of texts.
fn words_for<'t>(default: &Val, text: &'t str) -> Option<Vec<&'t str>> {
    let Val::Array(array) = default else { return None };
    let is_bare = text.trim_start().starts_with(char::is_alphabetic) && !text.contains(['(', '[', '"']);
    let words = text.split(',').map(str::trim).filter(|word| !word.is_empty());
    (is_bare && (array.length() == 0 || array.kind() == Kind::Text)).then(|| words.collect())
}

impl<'a> Compiler<'a> {
    pub(super) fn param(&mut self, declared: Declared<'a>, default: &Expr<'a>) -> Result<Val> {
        let name = declared.name.text;
        let value = self.evaluate(default)?;
        let value = self.annotated(value, declared.ty)?;
        let is_constant = if let Val::Array(array) = &value {
            self.stored(array).is_some()
        } else {
            self.known(self.scalar(&value)?).is_some()
        };
        if !is_constant {
            return Err(self.complaint("a `param` must be constant").help("name a value that varies with `let`"));
        }
        self.note_default(name, &value);
        let Some((_, text)) = self.overrides.params.iter().rfind(|(param, _)| param == name) else { return Ok(value) };
        let replaced = self.replacement(&value, text).and_then(|value| self.annotated(value, declared.ty));
        replaced
            .map_err(|cause| Complaint::at(default.span, format!("cannot set `{name}` to {text:?}: {}", cause.message)))
    }

    fn note_default(&mut self, name: &str, value: &Val) {
        let &Val::Scalar(scalar) = value else { return };
        let plain = self.known(scalar).and_then(|known| match scalar.kind {
            Kind::Bool => Some(Plain::Bool(known.as_bool())),
            Kind::Text => self.layout.texts.get(known.as_int() as usize).cloned().map(Plain::Text),
            _ => None,
        });
        self.layout.defaults.extend(plain.map(|plain| (name.to_owned(), plain)));
    }

    /// Reads the text that replaces a param's default.
    fn replacement(&mut self, default: &Val, text: &'a str) -> Result<Val> {
        let parsed = syntax::parse_expression(text);
        let wants_text = matches!(default, Val::Scalar(Scalar { kind: Kind::Text, .. }));
        let is_quoted = parsed.as_ref().is_ok_and(|it| matches!(*it.form, Form::Text(_)));
        if wants_text && !is_quoted {
            return Ok(Val::Scalar(self.text(text)));
        }
        if let Some(words) = words_for(default, text) {
            return Ok(Val::items(words.into_iter().map(|word| self.text(word)).collect()));
        }
        let value = self.evaluate_apart(&parsed?, text)?;
        let (wanted, given) = default.kind().zip(value.kind()).ok_or_else(|| self.complaint("it is not constant"))?;

        let is_array = |value: &Val| matches!(value, Val::Array(_));
        let is_empty = |value: &Val| matches!(value, Val::Array(array) if array.length() == 0);
        // Any number may replace any other, but not a bool or text. An empty array has no kind to keep to.
        let family = |kind: Kind| (kind.is_number(), kind == Kind::Bool);
        let kinds_agree = family(wanted) == family(given) || is_empty(default) || is_empty(&value);
        if is_array(default) != is_array(&value) || !kinds_agree {
            let shape = if is_array(default) { "an array, each item " } else { "" };
            return Err(self.complaint(format!("expected {shape}{wanted}")));
        }
        self.map(&value, |this, item| this.like_default(item, wanted))
    }

    /// Evaluates an expression that sees none of the model's names, and whose places lie in its own text.
    fn evaluate_apart(&mut self, expr: &Expr<'a>, text: &'a str) -> Result<Val> {
        let at = self.at;
        let source = std::mem::replace(&mut self.source, Source::alone("--set", text));
        let visible_before = std::mem::replace(&mut self.frame.visible_before, 0);
        let value = self.evaluate(expr);
        self.at = at;
        self.source = source;
        self.frame.visible_before = visible_before;
        value
    }

    /// Gives an item the kind of the default, where the model's arithmetic depends on that.
    fn like_default(&mut self, item: Scalar, wanted: Kind) -> Result<Scalar> {
        if self.known(item).is_none() {
            return Err(self.complaint("it is a fault"));
        }
        match wanted {
            Kind::Decimal(_) if item.kind.is_integer() => Ok(self.recast(item, Kind::Decimal(0))),
            Kind::I32 | Kind::U32 | Kind::U64 | Kind::Single | Kind::Real => self.coerce(item, wanted),
            Kind::Bool | Kind::Whole | Kind::Int | Kind::Decimal(_) | Kind::Text | Kind::Row(_) => Ok(item),
        }
    }
}
