//! One candidate, step by step.

use trommel_lang::Overrun;

use crate::{Datum, Error, Field, Found, Model};

/// Every `let` and `require` of a model for one candidate, whether or not it is a result.
///
/// ```
/// use trommel::{Datum, Explanation, Model, Overrides};
///
/// let model = Model::from_text("pick x from 0..9\nlet twice = 2 * x\nrequire twice > 10", &Overrides::default())?;
/// let explanation = Explanation::new(&model, 4)?;
/// let steps: Vec<_> = explanation.steps().map(|(step, items)| (step.name(), items[0])).collect();
/// assert_eq!(steps, [("let twice", Datum::Int(8)), ("require twice > 10", Datum::Bool(false))]);
/// assert!(!explanation.is_result());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Explanation<'a> {
    candidate: Found<'a>,
    steps: Vec<Datum<'a>>,
    is_result: bool,
}

impl<'a> Explanation<'a> {
    /// Explains the candidate with this number. [`Model::number_of`] finds it from the picks.
    pub fn new(model: &'a Model, number: u128) -> Result<Self, Error> {
        let problem = model.problem();
        if number >= problem.space.size() {
            return Err(Error::Number { number, size: problem.space.size() });
        }
        let (positions, overrun) = (problem.space.positions(number), |Overrun(place)| Error::overrun(problem, place));
        let is_result = trommel_search::is_result(problem, &positions)?;
        let candidate = Found::of(model, number)?;
        Ok(Explanation { candidate, steps: model.explainer().report(&positions).map_err(overrun)?, is_result })
    }

    /// Its picks, its score and its shown values.
    pub fn candidate(&self) -> &Found<'a> {
        &self.candidate
    }

    /// Each `let` and `require` with its items, in the model's order.
    pub fn steps(&self) -> impl Iterator<Item = (&'a Field, &[Datum<'a>])> {
        self.candidate.model.steps().iter().map(|step| (step, step.present(&self.steps)))
    }

    /// As [`Found::printed`], for one of those steps.
    pub fn printed<T>(&self, step: &Field, visit: impl FnOnce(&[Datum<'_>]) -> T) -> T {
        step.printed(&self.steps, visit)
    }

    /// Whether it meets every requirement, and has a score if the model ranks.
    pub fn is_result(&self) -> bool {
        self.is_result
    }
}
