//! One result.

use trommel_lang::{Datum, Field, Model};

/// A result, with its score, its picks and its shown values.
#[derive(Clone, Debug)]
pub struct Found<'a> {
    pub(crate) model: &'a Model,
    pub(crate) number: u128,
    pub(crate) step: Option<u64>,
    pub(crate) report: Vec<Datum<'a>>,
}

impl<'a> Found<'a> {
    /// Its number in the space.
    pub fn number(&self) -> u128 {
        self.number
    }

    /// The steps that it took, if it comes from an [`Iteration`](crate::Iteration).
    pub fn step(&self) -> Option<u64> {
        self.step
    }

    /// Its score, if the model has an objective.
    pub fn score(&self) -> Option<Datum<'a>> {
        self.model.score().map(|score| self.items(score)[0])
    }

    /// The items of the pick with this name.
    pub fn pick(&self, name: &str) -> Option<&[Datum<'a>]> {
        self.named(self.model.picks(), name)
    }

    /// The items of the shown value with this name: one, unless it is an array.
    pub fn shown(&self, name: &str) -> Option<&[Datum<'a>]> {
        self.named(self.model.shows(), name)
    }

    /// The items of one of the model's fields.
    pub fn items(&self, field: &Field) -> &[Datum<'a>] {
        field.present(&self.report)
    }

    /// Visits those items as they are printed. They differ for `hex` and `chars`, which make texts of integers.
    pub fn printed<T>(&self, field: &Field, visit: impl FnOnce(&[Datum<'_>]) -> T) -> T {
        field.printed(&self.report, visit)
    }

    fn named(&self, fields: &[Field], name: &str) -> Option<&[Datum<'a>]> {
        fields.iter().find(|field| field.name() == name).map(|field| self.items(field))
    }
}
