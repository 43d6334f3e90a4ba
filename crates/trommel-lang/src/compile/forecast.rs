//! A lower bound on the work of unrolling declarations, so that a model past the limit is refused before it is built.
//!
//! This is an abstract interpretation that builds no nodes. It knows only constant integers and the lengths of arrays,
//! and counts only what [`Compiler::spend`] is sure to count: it enters no branch and no loop statement. So leaving a
//! form out is always safe, and only makes a refusal slower.

use rustc_hash::FxHashMap;

use super::values::{Array, Kind, Progression, Val};
use super::{Compiler, Meaning};
use crate::diagnostic::{Result, Span};
use crate::limits;
use crate::syntax::ast::{
    Block, Clause, Comparison, Declaration, Declared, Expr, Form, Function, Name, Operator, Statement,
};

/// What is certain of a value.
#[derive(Clone, Copy)]
enum Known {
    Nothing,
    Int(i64),
    Bool(bool),
    /// So many integers that count up from the first.
    Range {
        first: i64,
        length: u128,
    },
    Array {
        length: u128,
    },
}

impl Known {
    fn range(start: Known, end: Known, inclusive: bool) -> Known {
        let (Known::Int(first), Known::Int(end)) = (start, end) else { return Known::Nothing };
        let length = i128::from(end) - i128::from(first) + i128::from(inclusive);
        Known::Range { first, length: length.max(0) as u128 }
    }

    fn length(self) -> Option<u128> {
        if let Known::Range { length, .. } | Known::Array { length } = self { Some(length) } else { None }
    }

    /// An array of as many other items, if this is one.
    fn mapped(self) -> Known {
        self.length().map_or(Known::Nothing, |length| Known::Array { length })
    }

    fn declared(self, declared: Declared<'_>) -> Known {
        if declared.ty.is_none_or(|ty| ty.text == "int") { self } else { self.mapped() }
    }
}

#[derive(Clone, Copy)]
enum Definition<'a> {
    Value(Known),
    Function(&'a Function<'a>),
}

/// The count has passed the limit.
struct PastLimit;

type Counted<T> = std::result::Result<T, PastLimit>;

struct Forecast<'c, 'a> {
    compiler: &'c Compiler<'a>,
    work: u128,
    /// What the declarations that are not compiled yet will define, each with its place in the text.
    ahead: FxHashMap<&'a str, (usize, Definition<'a>)>,
    /// As in a [`Frame`](super::Frame).
    locals: Vec<(&'a str, Known)>,
    visible_before: usize,
}

impl<'a> Compiler<'a> {
    /// The least that the count of work will be after the next declarations. It complains if that is past the limit.
    pub(super) fn forecast(&mut self, declarations: &'a [Declaration<'a>]) -> Result<u128> {
        let mut forecast = Forecast {
            compiler: self,
            work: self.work,
            ahead: FxHashMap::default(),
            locals: Vec::new(),
            visible_before: usize::MAX,
        };
        for declaration in declarations {
            if let Err(span) = forecast.declaration(declaration) {
                self.at = span;
                return Err(self.too_much_work());
            }
        }
        Ok(forecast.work)
    }
}

impl<'a> Forecast<'_, 'a> {
    /// Counts a declaration, or gives the place of the expression that passes the limit.
    fn declaration(&mut self, declaration: &'a Declaration<'a>) -> std::result::Result<(), Span> {
        let mut count = |expr: &Expr<'a>| self.expr(expr).map_err(|PastLimit| expr.span);
        let (name, definition) = match declaration {
            Declaration::Let(declared, value) => (declared.name, Definition::Value(count(value)?.declared(*declared))),
            Declaration::Function(function) => (function.name, Definition::Function(function)),
            Declaration::Param(_, expr)
            | Declaration::Require(expr)
            | Declaration::Objective { score: expr, .. }
            | Declaration::Distinct(expr)
            | Declaration::State(_, expr)
            | Declaration::Until(expr) => return count(expr).map(drop),
            Declaration::Pick(pick) => return count(&pick.source).map(drop),
            Declaration::Show(shown) => {
                for (_, expr) in shown {
                    count(expr)?;
                }
                return Ok(());
            }
            Declaration::Use(..)
            | Declaration::Check { .. }
            | Declaration::Table(..)
            | Declaration::Matrix(..)
            | Declaration::Keys(..)
            | Declaration::Step(..) => {
                return Ok(());
            }
        };
        self.ahead.insert(name.text, (name.span.start, definition));
        Ok(())
    }

    fn spend(&mut self, work: u128) -> Counted<()> {
        self.work += work;
        if self.work > limits::UNROLLING { Err(PastLimit) } else { Ok(()) }
    }

    /// Counts a visit to each item of an array.
    fn visit(&mut self, value: Known) -> Counted<Known> {
        self.spend(value.length().unwrap_or(0))?;
        Ok(value.mapped())
    }

    fn expr(&mut self, expr: &Expr<'a>) -> Counted<Known> {
        // Directly inside `sum`, a comprehension is not an expression of its own.
        self.spend((!matches!(*expr.form, Form::Comprehension(..))).into())?;
        limits::with_stack(|| self.form(&expr.form))
    }

    fn form(&mut self, form: &Form<'a>) -> Counted<Known> {
        match form {
            Form::Whole(value) => return Ok(i64::try_from(*value).map_or(Known::Nothing, Known::Int)),
            Form::Name(name) => return Ok(self.look_up(name)),
            Form::Binary(operator, a, b) => return self.binary(*operator, a, b),
            Form::Compare(first, chain) => return self.comparisons(first, chain),
            Form::Range { start, end, inclusive } => {
                return Ok(Known::range(self.expr(start)?, self.expr(end)?, *inclusive));
            }
            Form::Call(name, arguments) => return self.call(*name, arguments),
            Form::Column(rows, _) => return Ok(self.expr(rows)?.mapped()),
            Form::Comprehension(item, clauses) => self.unroll(item, clauses)?,
            Form::Array(parts) => {
                for part in parts {
                    self.expr(part)?;
                }
            }
            Form::And(a, b) | Form::Or(a, b) | Form::Index(a, b) => {
                self.expr(a)?;
                self.expr(b)?;
            }
            Form::Prefix(_, first) | Form::Where(first, _) | Form::Slice(first, _) => {
                self.expr(first)?;
            }
            Form::If { arms, .. } => {
                self.expr(&arms[0].condition)?;
            }
            Form::Decimal(_) | Form::Bool(_) | Form::Text(_) => {}
        }
        Ok(Known::Nothing)
    }

    /// What a name at the top of the model stands for, if the code being counted can see it.
    fn definition(&self, name: &str) -> Option<Definition<'a>> {
        let compiled = self.compiler.globals.get(name).map(|global| {
            let definition = match &global.meaning {
                Meaning::Value(value, _) => Definition::Value(self.known_of(value)),
                Meaning::Function(function) => Definition::Function(function),
                Meaning::State(_) => Definition::Value(Known::Nothing),
            };
            (global.span.start, definition)
        });
        let (start, definition) = compiled.or_else(|| self.ahead.get(name).copied())?;
        (start < self.visible_before).then_some(definition)
    }

    fn look_up(&self, name: &str) -> Known {
        if let Some(&(_, known)) = self.locals.iter().rfind(|(local, _)| *local == name) {
            return known;
        }
        if let Some(Definition::Value(known)) = self.definition(name) { known } else { Known::Nothing }
    }

    fn known_of(&self, value: &Val) -> Known {
        if let Val::Scalar(scalar) = value
            && let (Kind::Whole | Kind::Int, Some(constant)) = (scalar.kind, self.compiler.known(*scalar))
        {
            return i64::try_from(constant.as_int()).map_or(Known::Nothing, Known::Int);
        }
        let Val::Array(array) = value else { return Known::Nothing };
        if let Array::Progression(Progression { kind: Kind::Whole | Kind::Int, first, step: 1, length }) = *array
            && let Ok(first) = i64::try_from(first)
        {
            return Known::Range { first, length };
        }
        Known::Array { length: array.length() }
    }

    fn binary(&mut self, operator: Operator, a: &Expr<'a>, b: &Expr<'a>) -> Counted<Known> {
        let a = self.expr(a)?;
        let b = self.expr(b)?;
        let (Known::Int(a), Known::Int(b)) = (a, b) else {
            let a = self.visit(a)?;
            let b = self.visit(b)?;
            return Ok(if a.length().is_some() { a } else { b });
        };
        let value = match operator {
            Operator::Add => a.checked_add(b),
            Operator::Subtract => a.checked_sub(b),
            Operator::Multiply => a.checked_mul(b),
            Operator::Power => u32::try_from(b).ok().and_then(|exponent| a.checked_pow(exponent)),
            Operator::FloorDivide => (b > 0).then(|| a.div_euclid(b)),
            Operator::Modulo => (b > 0).then(|| a.rem_euclid(b)),
            Operator::Divide
            | Operator::BitAnd
            | Operator::BitOr
            | Operator::BitXor
            | Operator::ShiftLeft
            | Operator::ShiftRight => None,
        };
        Ok(value.map_or(Known::Nothing, Known::Int))
    }

    fn comparisons(&mut self, first: &Expr<'a>, chain: &[(Comparison, Expr<'a>)]) -> Counted<Known> {
        let first = self.expr(first)?;
        let mut last = Known::Nothing;
        for (_, side) in chain {
            last = self.expr(side)?;
        }
        let (Known::Int(a), [(comparison, _)], Known::Int(b)) = (first, chain, last) else { return Ok(Known::Nothing) };
        Ok(match comparison {
            Comparison::Equal => Known::Bool(a == b),
            Comparison::NotEqual => Known::Bool(a != b),
            Comparison::Less => Known::Bool(a < b),
            Comparison::AtMost => Known::Bool(a <= b),
            Comparison::Greater => Known::Bool(a > b),
            Comparison::AtLeast => Known::Bool(a >= b),
            Comparison::In | Comparison::NotIn => Known::Nothing,
        })
    }

    fn unroll(&mut self, item: &Expr<'a>, clauses: &[Clause<'a>]) -> Counted<()> {
        match clauses.split_first() {
            None => {
                let value = self.expr(item)?;
                self.visit(value)?;
            }
            Some((Clause::If(condition), rest)) => {
                if let Known::Bool(true) = self.expr(condition)? {
                    limits::with_stack(|| self.unroll(item, rest))?;
                }
            }
            Some((Clause::For(name, source), rest)) => {
                let source = self.expr(source)?;
                self.visit(source)?;
                for place in 0..source.length().unwrap_or(0) as i64 {
                    let term = if let Known::Range { first, .. } = source { first.checked_add(place) } else { None };
                    self.locals.push((name.text, term.map_or(Known::Nothing, Known::Int)));
                    limits::with_stack(|| self.unroll(item, rest))?;
                    self.locals.pop();
                }
            }
        }
        Ok(())
    }

    fn call(&mut self, name: Name<'_>, arguments: &[Expr<'a>]) -> Counted<Known> {
        let values = arguments.iter().map(|argument| self.expr(argument)).collect::<Counted<Vec<_>>>()?;
        if let Some(Definition::Function(function)) = self.definition(name.text) {
            let bound = function.parameters.iter().zip(values);
            let locals = bound.map(|(&parameter, value)| (parameter.name.text, value.declared(parameter))).collect();
            let outer_locals = std::mem::replace(&mut self.locals, locals);
            let outer_horizon = std::mem::replace(&mut self.visible_before, function.name.span.start);
            self.opening(&function.body)?;
            self.locals = outer_locals;
            self.visible_before = outer_horizon;
            return Ok(Known::Nothing);
        }
        Ok(match (name.text, &values[..]) {
            ("len", [array]) => array.length().and_then(|it| it.try_into().ok()).map_or(Known::Nothing, Known::Int),
            ("range", &[end]) => Known::range(Known::Int(0), end, false),
            ("range", &[start, end]) => Known::range(start, end, false),
            ("sum" | "product" | "count" | "all" | "any" | "min" | "max", &[array]) => {
                self.visit(array)?;
                Known::Nothing
            }
            _ => Known::Nothing,
        })
    }

    /// Counts the statements of a function up to the first that may leave it.
    fn opening(&mut self, body: &Block<'a>) -> Counted<()> {
        for statement in body {
            match statement {
                Statement::Let { declared, mutable, value } => {
                    let value = self.expr(value)?.declared(*declared);
                    self.locals.push((declared.name.text, if *mutable { value.mapped() } else { value }));
                }
                Statement::Assign { value, .. } => {
                    self.expr(value)?;
                }
                Statement::Return(value) | Statement::Expr(value) => {
                    // An `if` that stands as a statement is not counted as an expression.
                    if !matches!(*value.form, Form::If { .. }) {
                        self.expr(value)?;
                    }
                    break;
                }
                Statement::While { .. } | Statement::For { .. } | Statement::Break(_) | Statement::Continue(_) => break,
            }
        }
        Ok(())
    }
}
