//! `pick`: the space, and the values that its slots stand for.

use trommel_space::{Pick, TooLarge, slot_input};

use super::Compiler;
use super::conversions::named_kind;
use super::values::{Array, Kind, Stored, Val};
use crate::diagnostic::{Complaint, Result};
use crate::naming::Items;
use crate::syntax::ast::{self, Expr};

impl<'a> Compiler<'a> {
    pub(super) fn pick(&mut self, pick: &ast::Pick<'a>) -> Result<Val> {
        let take = pick.take.as_ref().map(|take| self.take(take)).transpose()?;
        let source = self.evaluate(&pick.source)?;
        let kind = pick.declared.ty.map(named_kind).transpose()?;
        let constant = if let Val::Array(array) = &source { self.stored(array) } else { None };
        let mut source = constant.ok_or_else(|| {
            let complaint = self.complaint("a pick needs a table, a constant range or a constant array");
            complaint.help("picks are independent; relate them with `require`")
        })?;
        let name = pick.declared.name;
        let items = source.length();
        let too_large = |cause: TooLarge| Complaint::at(name.span.to(pick.source.span), cause.to_string());
        let choices = Pick::new(items, take.unwrap_or(1), pick.arrangement).map_err(too_large)?;
        if choices.size() == 0 {
            let message = format!("`{}` has {items} items to choose from, so there are no candidates", name.text);
            self.warn(self.complaint(message));
        }
        let slots = self.space.push(choices).map_err(too_large)?;
        let kind = self.settle_source(&mut source, kind)?;
        let items = match &source {
            Array::Progression(range) => Items::Evenly { first: range.first, step: range.step },
            Array::Stored(Stored { values, spellings, .. }) => {
                Items::Listed { values: values.clone(), texts: spellings.as_ref().map(|it| it.texts.clone()) }
            }
            Array::Items(_) | Array::MatrixRow(..) | Array::Memory(_) => unreachable!("the source is stored"),
        };
        self.layout.sources.push((source.kind(), items));
        let mut picked = Vec::new();
        for slot in slots {
            let position = slot_input(&mut self.graph, &self.space, slot);
            let item = self.item_at(&source, position);
            picked.push(kind.map_or(Ok(item), |kind| self.declared_as(item, kind))?);
        }
        Ok(if take.is_some() { Val::items(picked) } else { Val::Scalar(picked[0]) })
    }

    /// Gives integers without a type the one that is declared, or else their default. A range takes it at once, so that
    /// its terms are computed in it. Returns the kind, if any, that each picked item is still to be given.
    fn settle_source(&self, source: &mut Array, declared: Option<Kind>) -> Result<Option<Kind>> {
        if let Array::Progression(range) = source
            && range.kind.is_integer()
        {
            let kind = match declared.filter(|kind| kind.is_integer()) {
                Some(kind) => kind,
                None if range.kind == Kind::Whole => self.default_kind(range.ends())?,
                None => range.kind,
            };
            *range = self.retyped(*range, kind)?;
        }
        if let Array::Stored(Stored { kind: Kind::Whole, values, .. }) = source
            && declared.is_none()
        {
            let values = values.values().iter().map(|value| value.as_int());
            let ends = (values.clone().min().unwrap_or(0), values.max().unwrap_or(0));
            return self.default_kind(ends).map(Some);
        }
        Ok(declared)
    }

    fn take(&mut self, take: &Expr<'a>) -> Result<usize> {
        let count = self.evaluate_scalar(take)?;
        let count = self.count_like(count)?;
        let count = self.known(count).and_then(|count| usize::try_from(count.as_int()).ok());
        count.ok_or_else(|| self.complaint("the number of items to pick must be a constant, and not negative"))
    }
}
