//! How a model uses its params and tables, read off its text alone: which columns it needs, and what a param is compared
//! with. The compiler cannot tell, since it needs the data and passes over the branches that the defaults do not take.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;
use trommel_table::{Column, Table};

use crate::syntax::ast::{Block, Clause, Comparison, Declaration, Expr, Form, Function, Statement};
use crate::{Model, limits};

/// The most expressions that are visited. Calls can multiply them, and a survey is only advice.
const MOST_VISITS: usize = 200_000;
/// More than this is no list to choose from.
const MOST_CHOICES: usize = 500;

/// Some rows of a table: those whose cells in some columns are these texts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Rows {
    table: String,
    fixed: Vec<(String, String)>,
}

/// What is known of a value, or of each item of an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Origin {
    Unknown,
    Param(Rc<str>),
    Texts(Rc<[String]>),
    Rows(Rc<Rows>),
    Cells(Rc<Rows>, Rc<str>),
}

/// The texts that a param is compared with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choices {
    /// Those of columns are sorted, and the others in the model's order.
    pub texts: Vec<String>,
    /// Whether an `assert` allows no others.
    pub are_all: bool,
}

/// How a model uses its params and tables.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    columns: IndexMap<String, IndexSet<Rc<str>>>,
    /// For each param, what it is compared with, and whether that is in an `assert`.
    compared: IndexMap<Rc<str>, IndexSet<(Origin, bool)>>,
}

impl Survey {
    pub(crate) fn of(declarations: &[Declaration<'_>]) -> Survey {
        let mut surveyor = Surveyor::default();
        declarations.iter().for_each(|declaration| surveyor.declare(declaration));
        surveyor.survey
    }

    /// The columns that the model reads of a table.
    pub fn columns(&self, table: &str) -> impl Iterator<Item = &str> {
        self.columns.get(table).into_iter().flatten().map(|column| &**column)
    }

    /// What a param can sensibly be, given the tables of a model that was compiled from the same text.
    pub fn choices(&self, param: &str, model: &Model) -> Option<Choices> {
        let compared = self.compared.get(param)?;
        let are_all = compared.iter().any(|&(_, is_asserted)| is_asserted);
        let mut texts = IndexSet::new();
        for (origin, _) in compared.iter().filter(|&&(_, is_asserted)| is_asserted == are_all) {
            match origin {
                Origin::Texts(own) => texts.extend(own.iter().cloned()),
                Origin::Cells(rows, column) => {
                    let table = model.tables().iter().find(|(name, _)| *name == rows.table);
                    texts.extend(table.and_then(|(_, table)| cells(table, rows, column)).into_iter().flatten());
                }
                Origin::Unknown | Origin::Param(_) | Origin::Rows(_) => {}
            }
        }
        (1..=MOST_CHOICES).contains(&texts.len()).then(|| Choices { texts: texts.into_iter().collect(), are_all })
    }
}

/// The different cells that some rows have in a column of text.
fn cells(table: &Table, rows: &Rows, column: &str) -> Option<IndexSet<String>> {
    let place = |column: &str| table.find(column).first().copied();
    let column = place(column).filter(|&place| matches!(table.column(place), Ok(Column::Text { .. })))?;
    let fixed: Vec<_> = rows.fixed.iter().filter_map(|(column, text)| Some((place(column)?, text))).collect();
    let kept =
        table.filled_rows(column).filter(|&row| fixed.iter().all(|&(place, text)| table.cell(place, row) == text));
    let mut cells = IndexSet::new();
    for row in kept {
        cells.insert(table.cell(column, row).to_owned());
        if cells.len() > MOST_CHOICES {
            break;
        }
    }
    cells.sort();
    Some(cells)
}

#[derive(Default)]
struct Surveyor<'a> {
    survey: Survey,
    globals: FxHashMap<&'a str, Origin>,
    functions: FxHashMap<&'a str, &'a Function<'a>>,
    /// What each call has given. One that is under way is there too, which ends a recursion.
    calls: FxHashMap<(&'a str, Vec<Origin>), Origin>,
    locals: Vec<(&'a str, Origin)>,
    /// Inside a `where`, its rows.
    filtered: Option<Rc<Rows>>,
    visits: usize,
}

impl<'a> Surveyor<'a> {
    fn declare(&mut self, declaration: &'a Declaration<'a>) {
        let (name, origin) = match declaration {
            Declaration::Param(declared, default) => {
                self.visit(default);
                (declared.name, Origin::Param(declared.name.text.into()))
            }
            Declaration::Table(name, _) => {
                (*name, Origin::Rows(Rows { table: name.text.to_owned(), fixed: Vec::new() }.into()))
            }
            Declaration::Matrix(name, Some(value)) => (*name, self.visit_all([value])),
            Declaration::Matrix(name, None) | Declaration::Keys(name, _) => (*name, Origin::Unknown),
            Declaration::Pick(pick) => (pick.declared.name, self.visit(&pick.source)),
            Declaration::Let(declared, value) | Declaration::State(declared, value) => {
                (declared.name, self.visit(value))
            }
            Declaration::Function(function) => {
                self.functions.insert(function.name.text, function);
                return;
            }
            Declaration::Check { refuses: true, condition } => return self.assertion(condition),
            Declaration::Check { condition: value, .. }
            | Declaration::Require(value)
            | Declaration::Objective { score: value, .. }
            | Declaration::Distinct(value)
            | Declaration::Until(value) => return drop(self.visit(value)),
            Declaration::Show(shown) => return drop(self.visit_all(shown.iter().map(|(_, value)| value))),
            Declaration::Step(_, body) => return drop(self.block(body)),
            Declaration::Use(..) => return,
        };
        self.globals.insert(name.text, origin);
    }

    fn assertion(&mut self, condition: &'a Expr<'a>) {
        self.visit(condition);
        if let Form::Compare(item, chain) = &*condition.form
            && let [(Comparison::In, choices)] = &chain[..]
        {
            let (item, choices) = (self.visit(item), self.visit(choices));
            self.note(&item, &choices, true);
        }
    }

    fn note(&mut self, param: &Origin, other: &Origin, is_asserted: bool) {
        if let (Origin::Param(name), Origin::Texts(_) | Origin::Cells(..)) = (param, other) {
            self.survey.compared.entry(name.clone()).or_default().insert((other.clone(), is_asserted));
        }
    }

    fn column(&mut self, rows: Rc<Rows>, column: &str) -> Origin {
        self.survey.columns.entry(rows.table.clone()).or_default().insert(column.into());
        Origin::Cells(rows, column.into())
    }

    fn look_up(&mut self, name: &str) -> Origin {
        let local = self.locals.iter().rfind(|(own, _)| *own == name).map(|(_, origin)| origin);
        match (local.or(self.globals.get(name)), self.filtered.clone()) {
            (Some(origin), _) => origin.clone(),
            (None, Some(rows)) if name != "pi" => self.column(rows, name),
            (None, _) => Origin::Unknown,
        }
    }

    fn visit_all(&mut self, exprs: impl IntoIterator<Item = &'a Expr<'a>>) -> Origin {
        exprs.into_iter().for_each(|expr| drop(self.visit(expr)));
        Origin::Unknown
    }

    fn visit(&mut self, expr: &'a Expr<'a>) -> Origin {
        self.visits += 1;
        if self.visits > MOST_VISITS { Origin::Unknown } else { limits::with_stack(|| self.form(&expr.form)) }
    }

    fn form(&mut self, form: &'a Form<'a>) -> Origin {
        match form {
            Form::Whole(_) | Form::Decimal(_) | Form::Bool(_) => Origin::Unknown,
            Form::Text(text) => Origin::Texts([text.clone()].into()),
            Form::Name(name) => self.look_up(name),
            Form::Array(items) => either(items.iter().map(|item| self.visit(item)).collect()),
            Form::Comprehension(item, clauses) => self.comprehension(item, clauses),
            Form::Prefix(_, operand) => self.visit_all([operand]),
            Form::Binary(_, a, b) | Form::And(a, b) | Form::Or(a, b) | Form::Range { start: a, end: b, .. } => {
                self.visit_all([a, b])
            }
            Form::Compare(first, chain) => {
                let mut left = self.visit(first);
                for (_, right) in chain {
                    let right = self.visit(right);
                    self.note(&left, &right, false);
                    self.note(&right, &left, false);
                    left = right;
                }
                Origin::Unknown
            }
            Form::Where(rows, condition) => self.filter(rows, condition),
            Form::If { arms, otherwise } => {
                self.visit_all(arms.iter().map(|arm| &arm.condition));
                either(arms.iter().map(|arm| &arm.body).chain(otherwise).map(|body| self.block(body)).collect())
            }
            Form::Call(name, arguments) => {
                let arguments = arguments.iter().map(|argument| self.visit(argument)).collect();
                self.call(name.text, arguments)
            }
            Form::Index(array, index) => {
                self.visit(index);
                self.visit(array)
            }
            Form::Slice(array, ends) => {
                self.visit_all(ends.iter().flatten());
                self.visit(array)
            }
            Form::Column(rows, name) => match self.visit(rows) {
                Origin::Rows(rows) => self.column(rows, name.text),
                _ => Origin::Unknown,
            },
        }
    }

    fn comprehension(&mut self, item: &'a Expr<'a>, clauses: &'a [Clause<'a>]) -> Origin {
        let outer = self.locals.len();
        for clause in clauses {
            match clause {
                Clause::For(name, source) => self.bind(name.text, source),
                Clause::If(condition) => drop(self.visit(condition)),
            }
        }
        let item = self.visit(item);
        self.locals.truncate(outer);
        item
    }

    fn bind(&mut self, name: &'a str, value: &'a Expr<'a>) {
        let origin = self.visit(value);
        self.locals.push((name, origin));
    }

    fn filter(&mut self, rows: &'a Expr<'a>, condition: &'a Expr<'a>) -> Origin {
        let Origin::Rows(mut rows) = self.visit(rows) else { return Origin::Unknown };
        let mut clauses = vec![condition];
        while let Some(clause) = clauses.pop() {
            match &*clause.form {
                Form::And(a, b) => clauses.extend([a, b]),
                Form::Compare(column, chain) => {
                    if let (Form::Name(column), [(Comparison::Equal, text)]) = (&*column.form, &chain[..])
                        && let Form::Text(text) = &*text.form
                    {
                        Rc::make_mut(&mut rows).fixed.push(((*column).to_owned(), text.clone()));
                    }
                }
                _ => {}
            }
        }
        let outer = self.filtered.replace(rows.clone());
        self.visit(condition);
        self.filtered = outer;
        Origin::Rows(rows)
    }

    fn call(&mut self, name: &'a str, arguments: Vec<Origin>) -> Origin {
        let Some(&function) = self.functions.get(name) else {
            let ("lookup", [keys @ Origin::Cells(rows, _), wanted]) = (name, &arguments[..]) else {
                return Origin::Unknown;
            };
            self.note(wanted, keys, false);
            return Origin::Rows(rows.clone());
        };
        let key = (name, arguments.clone());
        if let Some(known) = self.calls.get(&key) {
            return known.clone();
        }
        self.calls.insert(key.clone(), Origin::Unknown);
        let own = function.parameters.iter().map(|parameter| parameter.name.text).zip(arguments).collect();
        let outer = (std::mem::replace(&mut self.locals, own), self.filtered.take());
        let result = self.block(&function.body);
        (self.locals, self.filtered) = outer;
        self.calls.insert(key, result.clone());
        result
    }

    /// It gives what its last statement does.
    fn block(&mut self, block: &'a Block<'a>) -> Origin {
        let outer = self.locals.len();
        let mut last = Origin::Unknown;
        for statement in block {
            last = Origin::Unknown;
            match statement {
                Statement::Let { declared, value, .. } => self.bind(declared.name.text, value),
                Statement::Assign { index, value, .. } => drop(self.visit_all(index.iter().chain([value]))),
                Statement::While { condition, body, .. } => drop((self.visit(condition), self.block(body))),
                Statement::For { name, source, body, .. } => {
                    self.bind(name.text, source);
                    self.block(body);
                    self.locals.pop();
                }
                Statement::Break(_) | Statement::Continue(_) => {}
                Statement::Return(value) | Statement::Expr(value) => last = self.visit(value),
            }
        }
        self.locals.truncate(outer);
        last
    }
}

/// What is known of a value that is one of several.
fn either(origins: Vec<Origin>) -> Origin {
    let join = |a, b| match (a, b) {
        (a, b) if a == b => a,
        (Origin::Texts(a), Origin::Texts(b)) if a.len() <= MOST_CHOICES => Origin::Texts([a, b].concat().into()),
        (texts @ Origin::Texts(_), Origin::Texts(_)) => texts,
        (Origin::Rows(a), Origin::Rows(b)) if a.table == b.table => {
            let fixed = a.fixed.iter().filter(|fixed| b.fixed.contains(fixed)).cloned().collect();
            Origin::Rows(Rows { table: a.table.clone(), fixed }.into())
        }
        _ => Origin::Unknown,
    };
    origins.into_iter().reduce(join).unwrap_or(Origin::Unknown)
}
