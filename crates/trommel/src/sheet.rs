//! Which columns results have. Members may have different models, whose columns then stand side by side.

use crate::{Datum, Found, Model};

/// What is printed.
#[derive(Clone, Copy)]
pub struct Sheet<'a> {
    /// The one model, or that of each member.
    pub models: &'a [Model],
    /// Whether results have a `row`.
    pub is_per_row: bool,
    /// Whether they have `alone` and `total`.
    pub is_team: bool,
}

impl<'a> Sheet<'a> {
    /// That of a plain search.
    pub fn of(models: &'a [Model]) -> Self {
        Sheet { models, is_per_row: false, is_team: false }
    }

    /// The place of a result's model.
    pub fn place_of(&self, found: &Found<'_>) -> usize {
        self.models
            .iter()
            .position(|model| std::ptr::eq(model, found.model()))
            .expect("a result is of one of the models")
    }

    /// The headings of the columns before and after a model's own.
    fn margins(&self) -> (Vec<&'static str>, &'static [&'static str]) {
        let before = [self.models[0].member().map(|_| "member"), self.is_per_row.then_some("row")];
        (before.into_iter().flatten().collect(), if self.is_team { &["alone", "total"] } else { &[] })
    }
}

/// A result's values before its model's own, with their names.
pub fn before<'a>(found: &Found<'a>) -> impl Iterator<Item = (&'static str, Datum<'a>)> + use<'a> {
    let (member, row) = (found.member().map(Datum::Text), found.row().map(|row| Datum::Int(row as i64)));
    [member.map(|member| ("member", member)), row.map(|row| ("row", row))].into_iter().flatten()
}

/// Those after them.
pub fn after<'a>(found: &Found<'a>) -> impl Iterator<Item = (&'static str, Datum<'a>)> + use<'a> {
    found
        .alone()
        .zip(found.total())
        .into_iter()
        .flat_map(|(alone, total)| [("alone", alone), ("total", Datum::Real(total))])
}

/// The headings of all columns, and where each model's own stand among them.
pub struct Headings<'a> {
    /// What they are of.
    pub sheet: Sheet<'a>,
    /// The headings.
    pub names: Vec<String>,
    places: Vec<Vec<usize>>,
}

impl<'a> Headings<'a> {
    /// Puts the columns of the models together.
    pub fn new(sheet: Sheet<'a>, own_names: impl Fn(&Model) -> Vec<String>) -> Self {
        let (before, after) = sheet.margins();
        let mut names: Vec<_> = before.iter().map(|&name| name.to_owned()).collect();
        let mut places = Vec::<Vec<_>>::new();
        for model in sheet.models {
            // A model may have a name twice, as when it shows a pick, and then takes a second column of that name.
            let mut free: Vec<_> = (before.len()..names.len()).collect();
            let place = |name: String| match free.iter().position(|&place| names[place] == name) {
                Some(found) => free.remove(found),
                None => {
                    names.push(name);
                    names.len() - 1
                }
            };
            places.push(own_names(model).into_iter().map(place).collect());
        }
        names.extend(after.iter().map(|&name| name.to_owned()));
        Headings { sheet, names, places }
    }

    /// For each model, the places of its own columns.
    pub fn places(&self) -> &[Vec<usize>] {
        &self.places
    }

    /// Lays out something for each of a result's own columns, and what `margin` makes of its other values.
    pub fn row<T: Clone + Default>(
        &self,
        found: &Found<'_>,
        own: impl Iterator<Item = T>,
        margin: impl Fn(Datum<'_>) -> T,
    ) -> Vec<T> {
        let mut row = Vec::with_capacity(self.names.len());
        row.extend(before(found).map(|(_, value)| margin(value)));
        row.resize(self.names.len() - after(found).count(), T::default());
        self.places[self.sheet.place_of(found)].iter().zip(own).for_each(|(&place, cell)| row[place] = cell);
        row.extend(after(found).map(|(_, value)| margin(value)));
        row
    }
}
