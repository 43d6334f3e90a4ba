//! `assert` and `expect`: what a model asks of its params and tables.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};

use super::Compiler;
use super::values::{Kind, Val};
use crate::diagnostic::{Complaint, Result};
use crate::hints::likeliest;
use crate::syntax::ast::{Comparison, Expr, Form};

/// The most texts that a message lists. A game has fewer sets than this.
const MOST_LISTED: usize = 100;

impl<'a> Compiler<'a> {
    pub(super) fn check(&mut self, refuses: bool, condition: &Expr<'a>) -> Result<()> {
        let Some(complaint) = self.breach(condition)? else { return Ok(()) };
        if refuses {
            return Err(complaint);
        }
        self.warnings.push(self.source.warning(complaint));
        Ok(())
    }

    fn breach(&mut self, condition: &Expr<'a>) -> Result<Option<Complaint>> {
        if let Form::Compare(left, chain) = &*condition.form
            && let [(Comparison::In, right)] = &chain[..]
        {
            let (items, choices) = (self.evaluate(left)?, self.evaluate(right)?);
            if let (Some(texts), Val::Array(_)) = (self.constant_texts(&items)?, &choices)
                && let Some(choices) = self.constant_texts(&choices)?
            {
                let names = [left, right].map(|side| self.source.quote(side.span));
                self.at = condition.span;
                return Ok(self.strangers(&texts, matches!(items, Val::Scalar(_)), choices, names));
            }
        }
        let value = self.evaluate(condition)?;
        for item in self.scalars(&value)? {
            let item = self.condition(item)?;
            let holds = self.known(item).ok_or_else(|| {
                self.complaint("this must be constant, and not a fault").help("to test candidates, write `require`")
            })?;
            if !holds.as_bool() {
                return Ok(Some(self.complaint(format!("`{}` does not hold", self.source.quote(condition.span)))));
            }
        }
        Ok(None)
    }

    /// The texts of a value or an array, if they are constant.
    pub(super) fn constant_texts(&mut self, value: &Val) -> Result<Option<Vec<String>>> {
        if !matches!(value, Val::Scalar(_) | Val::Array(_)) {
            return Ok(None);
        }
        let items = self.scalars(value)?.into_iter();
        let numbers = items.map(|item| self.known(item).filter(|_| item.kind == Kind::Text));
        Ok(numbers.map(|number| self.layout.texts.get(number?.as_int() as usize).cloned()).collect())
    }

    /// Names the texts that are not among some choices, the commonest first.
    fn strangers(&self, texts: &[String], is_one: bool, choices: Vec<String>, names: [String; 2]) -> Option<Complaint> {
        let [left, right] = names;
        let choices: IndexSet<_> = choices.into_iter().collect();
        let mut counts = IndexMap::<&str, usize>::new();
        for text in texts.iter().filter(|&text| !choices.contains(text)) {
            *counts.entry(text).or_default() += 1;
        }
        counts.sort_by_key(|_, &count| Reverse(count));
        let (&commonest, _) = counts.first()?;
        let message = if is_one {
            format!("`{left}` is {commonest:?}, which is not in `{right}`")
        } else {
            let listed = counts.iter().take(MOST_LISTED).map(|(text, count)| format!("{text:?} ({count})"));
            let more = (counts.len() > MOST_LISTED).then(|| format!("{} others", counts.len() - MOST_LISTED));
            let (total, listed) = (counts.values().sum::<usize>(), listed.chain(more).collect::<Vec<_>>().join(", "));
            format!("`{right}` lacks {total} of the {} items of `{left}`: {listed}", texts.len())
        };
        // A column's choices are listed only for the sake of a likely slip.
        let choices: Vec<_> = choices.iter().map(String::as_str).collect();
        let is_helpful = is_one || likeliest(commonest, &choices).is_some();
        Some(self.complaint(message).suggest(commonest, choices.into_iter().filter(|_| is_helpful)))
    }
}
