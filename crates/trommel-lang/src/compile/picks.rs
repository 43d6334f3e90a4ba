//! `pick`: the space, and the values that its slots stand for.

use trommel_ir::{NodeId, Op, Value};
use trommel_space::{Arrangement, Holding, Pick, Reading, Stock, TooLarge, Values, slot_input};

use super::Compiler;
use super::conversions::named_kind;
use super::values::{Array, Kind, Progression, Scalar, Stored, Subset, Val};
use crate::diagnostic::{Complaint, Result};
use crate::naming::{Items, PickSource};
use crate::syntax::ast::{self, Expr, Take};

impl<'a> Compiler<'a> {
    pub(super) fn pick(&mut self, pick: &ast::Pick<'a>) -> Result<Val> {
        let take = if let Take::Count(count) = &pick.take { self.take(count)? } else { 1 };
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
        // Positions that never fall become rising ones if each is raised by its place.
        let raises = pick.is_multiset && items > 0;
        let choices = match pick.take {
            Take::Subset { .. } => self.subset_choices(name.text, items, name.span.to(pick.source.span))?,
            Take::One | Take::Count(_) => {
                let positions = items + if raises { take.saturating_sub(1) as u128 } else { 0 };
                Pick::new(positions, take, pick.arrangement).map_err(too_large)?
            }
        };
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
        let values = match &items {
            &Items::Evenly { first, step } => Values::Evenly { first, step },
            Items::Listed { values, .. } => Values::Listed(values.clone()),
        };
        let is_subset = matches!(pick.take, Take::Subset { .. });
        let is_unordered = is_subset || pick.arrangement == Arrangement::Combination;
        let own_pick = self.layout.sources.len();
        self.layout.sources.push(PickSource { kind: source.kind(), items, length: source.length(), is_raised: raises });
        let (mut picked, mut guards) = (Vec::new(), Vec::new());
        for (place, slot) in slots.enumerate() {
            let position = slot_input(&mut self.graph, &self.space, slot);
            let item = if is_subset {
                guards.push(self.is_chosen(position));
                self.nth(&source, place as u32)
            } else {
                self.item_below(&source, position, if raises { place } else { 0 })
            };
            let stock = match source.kind() {
                Kind::Row(table) => Stock::Rows(table),
                _ if is_unordered => Stock::Pick(own_pick),
                _ => Stock::Slot(slot),
            };
            let lowered = Reading::Lowered(if raises { place as u64 } else { 0 });
            let reading = if is_subset { Reading::IfChosen(place as u64) } else { lowered };
            self.holdings.push(Holding { stock, values: values.clone(), reading, node: item.node });
            picked.push(kind.map_or(Ok(item), |kind| self.declared_as(item, kind))?);
        }
        match &pick.take {
            Take::One => Ok(Val::Scalar(picked[0])),
            Take::Count(_) => Ok(Val::items(picked)),
            Take::Subset { span, sizes, inclusive } => {
                let subset = Subset { items: picked.into(), guards: guards.into(), is_prefix: false };
                let has_size = self.has_size(&subset, sizes, *inclusive)?;
                self.at = *span;
                if !self.graph.is(has_size.node, true) {
                    let requirement =
                        self.requirement(has_size, &format!("pick {}[{}]", name.text, self.source.quote(*span)));
                    self.requirements.push(requirement);
                }
                Ok(Val::Subset(subset))
            }
        }
    }

    /// The item that lies so many places below a position.
    fn item_below(&mut self, source: &Array, position: NodeId, places: usize) -> Scalar {
        let stored = match source {
            _ if places == 0 => None,
            Array::Stored(stored) => Some(stored.clone()),
            Array::Progression(Progression { kind: kind @ Kind::Row(_), length, .. }) => {
                Some(Stored::new(*kind, (0..*length as i128).map(Value::int).collect()))
            }
            _ => None,
        };
        if let Some(stored) = stored {
            // A table of its own is read by the position itself, which bounds and folding need.
            let below = (0..source.length() as usize + places).map(|at| Value::int(at.saturating_sub(places) as i128));
            return self.stored_item(&stored.at(&below.collect::<Vec<_>>()), position);
        }
        let place = self.graph.with_int(Op::Sub, position, places as i128);
        self.item_at(source, place)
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

    pub(super) fn take(&mut self, take: &Expr<'a>) -> Result<usize> {
        let count = self.evaluate_scalar(take)?;
        let count = self.count_like(count)?;
        let count = self.known(count).and_then(|count| usize::try_from(count.as_int()).ok());
        count.ok_or_else(|| self.complaint("the number of items to pick must be a constant, and not negative"))
    }
}
