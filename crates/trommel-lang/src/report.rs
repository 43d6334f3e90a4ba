//! The values that are reported beside a result.

use std::ops::Range;
use std::sync::Arc;

use trommel_ir::{Compiler, Evaluator, NodeId, Value};
use trommel_space::{FIRST_VARIABLE_INPUT, LOOP_BUDGET, Problem, load_inputs};

use crate::compile::{Kind, Scalar};
use crate::naming::PickSource;

/// One reported value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Datum<'a> {
    /// A fault, such as a division by zero.
    Null,
    /// A `bool`.
    Bool(bool),
    /// An `int`, an `i32` or a `u32`.
    Int(i64),
    /// A `u64`.
    U64(u64),
    /// A `real` or an `f32`, or the nearest one to a decimal.
    Real(f64),
    /// Text.
    Text(&'a str),
    /// A row of a table.
    Row {
        /// Its number among the data rows, from 1.
        number: usize,
        /// Its cell in the column `name` or `id`, if there is one.
        name: Option<&'a str>,
    },
}

/// The type of a reported value, and what its [word](Reporter::word) holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemType {
    /// Zero or one.
    Bool,
    /// The bits of an `i64`.
    Int,
    /// A `u64`.
    U64,
    /// The bits of an `f64`.
    Real,
    /// A place in [`Model::texts`](crate::Model::texts).
    Text,
    /// A row, from 0, of the table at this place in [`Model::tables`](crate::Model::tables).
    Row(usize),
}

impl ItemType {
    pub(crate) fn of(kind: Kind) -> ItemType {
        match kind {
            Kind::Bool => ItemType::Bool,
            Kind::Int | Kind::I32 | Kind::U32 => ItemType::Int,
            Kind::U64 => ItemType::U64,
            Kind::Single | Kind::Real => ItemType::Real,
            Kind::Text => ItemType::Text,
            Kind::Row(table) => ItemType::Row(table),
            Kind::Whole | Kind::Decimal(_) => unreachable!("reported values have a settled type"),
        }
    }
}

/// How a report writes some items as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Writing {
    /// Each in hexadecimal, as `0xff`.
    Hex,
    /// All together, as the bytes of one text in UTF-8.
    Chars,
    /// They are texts already, and so long that each needs a line of its own.
    Lines,
}

/// The [telling ids](trommel_table::Table::telling_ids) of a table.
type Ids = Arc<[(String, bool)]>;

/// The score, a pick, a shown value or a step: a named part of a report.
#[derive(Clone, Debug)]
pub struct Field {
    pub(crate) name: String,
    pub(crate) is_array: bool,
    pub(crate) places: Range<usize>,
    /// If so, as many bools follow its places, and say which items are there.
    pub(crate) is_subset: bool,
    pub(crate) writing: Option<Writing>,
    /// Those of its table, if its items are rows of one that has them.
    pub(crate) ids: Option<Ids>,
}

impl Field {
    /// What the model calls it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is an array, even one of a single item.
    pub fn is_array(&self) -> bool {
        self.is_array
    }

    /// Whether it is an array whose length varies. Its items then fill the first of its places, and the others are null.
    pub fn is_subset(&self) -> bool {
        self.is_subset
    }

    /// How its items are written, if it is made by `hex`, `chars` or `describe`.
    pub fn writing(&self) -> Option<Writing> {
        self.writing
    }

    /// Whether its items are rows of a table in which a name does not tell all rows apart, and an id does.
    pub fn needs_ids(&self) -> bool {
        self.ids.is_some()
    }

    /// The id of one of those rows.
    pub fn id_of(&self, item: Datum<'_>) -> Option<&str> {
        let Datum::Row { number, .. } = item else { return None };
        Some(&self.ids.as_ref()?[number - 1].0)
    }

    /// Its places in a report.
    pub fn places(&self) -> Range<usize> {
        self.places.clone()
    }

    /// What each of its items is called, as in `bag[2]`.
    pub fn item_names(&self) -> impl Iterator<Item = String> {
        (0..if self.is_array { self.places.len() } else { 1 })
            .map(|place| if self.is_array { format!("{}[{place}]", self.name) } else { self.name.clone() })
    }

    /// Its items in a report.
    pub fn of<'a, T>(&self, report: &'a [T]) -> &'a [T] {
        &report[self.places()]
    }

    /// The same without the places that a subset leaves empty.
    pub fn present<'r, 'a>(&self, report: &'r [Datum<'a>]) -> &'r [Datum<'a>] {
        let items = self.of(report);
        if !self.is_subset {
            return items;
        }
        let guards = &report[self.places.end..][..items.len()];
        &items[..guards.iter().filter(|&&guard| guard != Datum::Bool(false)).count()]
    }

    /// Visits its items as they are printed: those that are present, or the texts that `hex` and `chars` make of them. A row
    /// that shares its name is called by its id.
    pub fn printed<T>(&self, report: &[Datum<'_>], visit: impl FnOnce(&[Datum<'_>]) -> T) -> T {
        let items = self.present(report);
        if let Some(ids) = &self.ids {
            let called = items.iter().map(|&item| match item {
                Datum::Row { number, .. } if ids[number - 1].1 => Datum::Row { number, name: Some(&ids[number - 1].0) },
                _ => item,
            });
            return visit(&called.collect::<Vec<_>>());
        }
        let integer = |item: &Datum<'_>| match *item {
            Datum::Int(value) => Some(i128::from(value)),
            Datum::U64(value) => Some(value.into()),
            _ => None,
        };
        let hex = |value: i128| format!("{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs());
        let texts: Vec<Option<String>> = match self.writing {
            None | Some(Writing::Lines) => return visit(items),
            Some(Writing::Hex) => items.iter().map(|item| integer(item).map(hex)).collect(),
            Some(Writing::Chars) => {
                let bytes: Option<Vec<_>> = items.iter().map(|item| u8::try_from(integer(item)?).ok()).collect();
                vec![bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())]
            }
        };
        visit(&texts.iter().map(|text| text.as_deref().map_or(Datum::Null, Datum::Text)).collect::<Vec<_>>())
    }
}

/// What the default of a param comes to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Plain {
    /// A bool.
    Bool(bool),
    /// A text.
    Text(String),
}

/// What a report holds, and what is needed to name it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub scores: Vec<Field>,
    /// What each objective says.
    pub objective_texts: Vec<String>,
    /// The type of the first [`Objective::score`](trommel_space::Objective::score), before it is settled for a report.
    pub score_kind: Option<Kind>,
    pub picks: Vec<Field>,
    pub shows: Vec<Field>,
    pub items: Vec<Scalar>,
    /// Like [`Problem::stuck`], for each shown value.
    pub stuck: Vec<NodeId>,
    /// The same for an explanation: each `let` and `require`.
    pub steps: Vec<Field>,
    pub step_items: Vec<Scalar>,
    /// What each pick chooses from.
    pub sources: Vec<PickSource>,
    pub texts: Vec<String>,
    /// The params whose defaults are a text or a bool, with those.
    pub defaults: Vec<(String, Plain)>,
    /// For each table, the names of its rows, or none.
    pub row_names: Vec<Vec<String>>,
    /// For each table, what [`Field::ids`] has.
    pub row_ids: Vec<Option<Ids>>,
}

/// A loop of a shown value ran out of turns. This is its place in [`Problem::overruns`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overrun(pub usize);

/// Computes the fields of candidates.
#[derive(Clone, Debug)]
pub struct Reporter<'a> {
    layout: &'a Layout,
    items: &'a [Scalar],
    /// Its outputs are the value and the fault of each item, and then so many numbers of loops that may be stuck.
    evaluator: Evaluator,
    stuck: usize,
    runs_loops: bool,
    /// Computes the start of each of the variables.
    starter: Evaluator,
    variables: usize,
    inputs: Vec<Value>,
    /// The places of the subsets, and if there are any, the item that stands at each place of the report.
    subsets: Vec<Range<usize>>,
    order: Vec<Option<usize>>,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(
        problem: &Problem,
        layout: &'a Layout,
        (fields, items): (impl Iterator<Item = &'a Field>, &'a [Scalar]),
        stuck: &[NodeId],
        compiler: Option<Compiler>,
    ) -> Self {
        let outputs: Vec<_> =
            items.iter().flat_map(|item| [item.node, item.fault]).chain(stuck.iter().copied()).collect();
        let starts: Vec<_> = problem.dynamics.iter().flat_map(|it| &it.variables).map(|it| it.start).collect();
        let subsets: Vec<_> = fields.filter(|field| field.is_subset).map(Field::places).collect();
        Reporter {
            order: (0..if subsets.is_empty() { 0 } else { items.len() }).map(Some).collect(),
            subsets,
            starter: Evaluator::new(&problem.graph, &starts, compiler),
            variables: starts.len(),
            layout,
            items,
            stuck: stuck.len(),
            runs_loops: problem.graph.runs_loop(&outputs),
            evaluator: Evaluator::new(&problem.graph, &outputs, compiler),
            inputs: Vec::new(),
        }
    }

    /// Whether computing the fields runs a loop, and so may take long.
    pub fn runs_loops(&self) -> bool {
        self.runs_loops
    }

    /// The items of every field of the candidate at these positions. If it has a state, that is at its start.
    pub fn report(&mut self, positions: &[u64]) -> Result<Vec<Datum<'a>>, Overrun> {
        if self.variables > 0 {
            load_inputs(&mut self.inputs, LOOP_BUDGET, positions);
            self.starter.run(&self.inputs);
        }
        let state: Vec<_> = (0..self.variables).map(|place| self.starter.output(place)).collect();
        self.report_in(positions, &state)
    }

    /// The same with these values of its variables.
    pub fn report_in(&mut self, positions: &[u64], state: &[Value]) -> Result<Vec<Datum<'a>>, Overrun> {
        self.compute(positions, state)?;
        Ok(self.data())
    }

    /// Like [`Reporter::report_in`], but it leaves the items to be taken with [`Reporter::word`] or [`Reporter::data`].
    pub fn compute(&mut self, positions: &[u64], state: &[Value]) -> Result<(), Overrun> {
        self.compute_unless(positions, state, &|| false).map(drop)
    }

    /// The same, but a long loop gives up once `stops` says so. It returns whether there are items to take.
    pub fn compute_unless(
        &mut self,
        positions: &[u64],
        state: &[Value],
        stops: &dyn Fn() -> bool,
    ) -> Result<bool, Overrun> {
        let first = if state.is_empty() { 1 + positions.len() } else { FIRST_VARIABLE_INPUT as usize };
        self.inputs.resize(first + state.len(), Value::default());
        self.inputs[0] = Value::int(LOOP_BUDGET.into());
        for (input, &position) in self.inputs[1..].iter_mut().zip(positions) {
            *input = Value::int(position.into());
        }
        self.inputs[first..].copy_from_slice(state);
        if !self.evaluator.run_unless(&self.inputs, stops) {
            return Ok(false);
        }
        for places in &self.subsets {
            let output = |place: usize| self.evaluator.output(2 * places.len() + place).as_bool();
            let mut present = places.clone().filter(|place| output(2 * place) || output(2 * place + 1));
            self.order[places.clone()].fill_with(|| present.next());
        }
        let items = self.items.len();
        let stuck = (0..self.stuck).map(|place| self.evaluator.output(2 * items + place).as_int());
        match stuck.max() {
            None | Some(0) => Ok(true),
            Some(number) => Err(Overrun(number as usize - 1)),
        }
    }

    /// The items that were last computed.
    pub fn data(&self) -> Vec<Datum<'a>> {
        (0..self.items.len()).map(|place| self.datum(place, self.word(place))).collect()
    }

    /// The item that was last computed at a place, as its [`ItemType`] describes, unless it is a fault.
    #[inline]
    pub fn word(&self, place: usize) -> Option<u64> {
        let place = self.order.get(place).copied().unwrap_or(Some(place))?;
        let word = self.evaluator.output(2 * place).as_int() as u64;
        (!self.evaluator.output(2 * place + 1).as_bool()).then_some(word)
    }

    /// What such a word of the item at a place stands for.
    #[inline]
    pub fn datum(&self, place: usize, word: Option<u64>) -> Datum<'a> {
        let Some(word) = word else { return Datum::Null };
        match ItemType::of(self.items[place].kind) {
            ItemType::Bool => Datum::Bool(word != 0),
            ItemType::Int => Datum::Int(word.cast_signed()),
            ItemType::U64 => Datum::U64(word),
            ItemType::Real => Datum::Real(f64::from_bits(word)),
            ItemType::Text => Datum::Text(&self.layout.texts[word as usize]),
            ItemType::Row(table) => {
                let name = self.layout.row_names[table].get(word as usize).map(String::as_str);
                Datum::Row { number: word as usize + 1, name }
            }
        }
    }
}
