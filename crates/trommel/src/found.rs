//! One result.

use trommel_lang::{Datum, Field, Model, Overrun};

use crate::Error;

/// A result, with its score, its picks and its shown values.
#[derive(Clone, Debug)]
pub struct Found<'a> {
    pub(crate) model: &'a Model,
    pub(crate) number: u128,
    pub(crate) tags: Tags<'a>,
    pub(crate) report: Vec<Datum<'a>>,
}

/// A score as a real.
pub(crate) fn real(score: Option<Datum<'_>>) -> f64 {
    match score {
        Some(Datum::Int(score)) => score as f64,
        Some(Datum::U64(score)) => score as f64,
        Some(Datum::Real(score)) => score,
        _ => f64::NAN,
    }
}

/// What a result has from the run that found it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tags<'a> {
    pub step: Option<u64>,
    pub row: Option<usize>,
    /// Its member's score alone, and the team's sum.
    pub team: Option<(Datum<'a>, f64)>,
}

impl<'a> Found<'a> {
    /// The candidate with a number in the space, computed by the interpreter.
    pub(crate) fn of(model: &'a Model, number: u128) -> Result<Self, Error> {
        let problem = model.problem();
        let report = model.reporter().report(&problem.space.positions(number));
        let report = report.map_err(|Overrun(place)| Error::overrun(problem, place))?;
        Ok(Found { model, number, tags: Tags::default(), report })
    }

    /// The model that it is a result of.
    pub fn model(&self) -> &'a Model {
        self.model
    }

    /// Its number in the space.
    pub fn number(&self) -> u128 {
        self.number
    }

    /// The steps that it took, if it comes from an [`Iteration`](crate::Iteration).
    pub fn step(&self) -> Option<u64> {
        self.tags.step
    }

    /// The row, from 1, of which it is the best result, if [that was asked for](crate::Settings::per_row).
    pub fn row(&self) -> Option<usize> {
        self.tags.row
    }

    /// The name of its member, if its model is one of some [`Members`](crate::Members).
    pub fn member(&self) -> Option<&'a str> {
        self.model.member()
    }

    /// The best score that its member could reach alone, if it comes from a [`Team`](crate::Team).
    pub fn alone(&self) -> Option<Datum<'a>> {
        self.tags.team.map(|(alone, _)| alone)
    }

    /// The sum of its team, if it comes from one.
    pub fn total(&self) -> Option<f64> {
        self.tags.team.map(|(_, total)| total)
    }

    /// Its score by each objective.
    pub fn scores(&self) -> impl Iterator<Item = Datum<'a>> {
        self.model.scores().iter().map(|score| self.items(score)[0])
    }

    /// Its score by the first objective, if the model has one.
    pub fn score(&self) -> Option<Datum<'a>> {
        self.scores().next()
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
