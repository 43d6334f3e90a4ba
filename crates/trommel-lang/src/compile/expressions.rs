//! Evaluating expressions.

use trommel_ir::{Op, Value};

use super::values::{Array, Kind, Scalar, Val};
use super::{Compiler, Global, Meaning};
use crate::diagnostic::{Complaint, Result, Span};
use crate::syntax::ast::{Arm, Block, Clause, Comparison, Expr, Form, Prefix, Statement};
use crate::{hints, limits};

/// An item of a comprehension, and the condition under which it counts.
pub(super) struct Guarded {
    pub item: Scalar,
    pub guard: Option<Scalar>,
}

impl<'a> Compiler<'a> {
    /// Evaluates an expression, and leaves it as the place to complain about.
    pub(super) fn evaluate(&mut self, expr: &Expr<'a>) -> Result<Val> {
        self.at = expr.span;
        self.spend(1)?;
        let value = limits::with_stack(|| self.evaluate_form(&expr.form, expr.span));
        self.at = expr.span;
        value
    }

    pub(super) fn evaluate_scalar(&mut self, expr: &Expr<'a>) -> Result<Scalar> {
        let value = self.evaluate(expr)?;
        self.scalar(&value)
    }

    pub(super) fn evaluate_condition(&mut self, expr: &Expr<'a>) -> Result<Scalar> {
        let scalar = self.evaluate_scalar(expr)?;
        self.condition(scalar)
    }

    pub(super) fn evaluate_array(&mut self, expr: &Expr<'a>) -> Result<Array> {
        let value = self.evaluate(expr)?;
        self.array(value)
    }

    fn evaluate_form(&mut self, form: &Form<'a>, span: Span) -> Result<Val> {
        match form {
            Form::Whole(value) => Ok(Val::Scalar(self.whole(*value))),
            Form::Decimal(number) => Ok(Val::Scalar(self.decimal(*number))),
            Form::Bool(value) => Ok(Val::Scalar(self.truth(*value))),
            Form::Text(text) => Ok(Val::Scalar(self.text(text))),
            Form::Name(name) => self.look_up(name),
            Form::Array(parts) => self.array_literal(parts, span),
            Form::Comprehension(item, clauses) => {
                let items = self.comprehend(item, clauses, false)?;
                self.at = span;
                self.collection(items)
            }
            Form::Prefix(prefix, operand) => {
                let value = self.evaluate(operand)?;
                self.at = span;
                self.map(&value, |this, item| this.prefixed(*prefix, item))
            }
            Form::Binary(operator, a, b) => {
                let a = self.evaluate(a)?;
                let b = self.evaluate(b)?;
                self.at = span;
                self.zip(&a, &b, |this, a, b| this.operate(*operator, a, b))
            }
            Form::Compare(first, chain) => {
                let left = self.evaluate(first)?;
                self.comparisons(&left, chain, span)
            }
            Form::And(a, b) | Form::Or(a, b) => {
                let a = self.evaluate(a)?;
                self.short_circuit(matches!(form, Form::Or(..)), &a, |this| this.evaluate(b))
            }
            Form::Range { start, end, inclusive } => {
                let start = self.evaluate_scalar(start)?;
                let end = self.evaluate_scalar(end)?;
                self.at = span;
                self.range_between(start, end, *inclusive)
            }
            Form::Where(rows, condition) => self.filter(rows, condition),
            Form::If { arms, otherwise } => self.conditional(arms, otherwise.as_ref(), span),
            Form::Call(name, arguments) => self.call(*name, arguments, span),
            Form::Index(value, index) => {
                let value = self.evaluate(value)?;
                let index = self.evaluate(index)?;
                self.at = span;
                self.index(value, &index)
            }
            Form::Slice(array, parts) => self.slice(array, parts, span),
            Form::Column(rows, name) => {
                let rows = self.evaluate(rows)?;
                self.column(&rows, *name)
            }
        }
    }

    /// The declaration of a name at the top of the model, if it comes before the code being compiled.
    pub(super) fn global(&self, name: &str) -> Option<&Global<'a>> {
        self.globals.get(name).filter(|global| global.span.start < self.frame.visible_before)
    }

    fn look_up(&mut self, name: &str) -> Result<Val> {
        if let Some(cell) = self.cell_in_scope(name)? {
            return Ok(cell);
        }
        if let Some(local) = self.frame.local(name) {
            return Ok(self.frame.locals[local].value.clone());
        }
        match self.global(name).map(|global| global.meaning.clone()) {
            Some(Meaning::Value(value, statement)) => {
                // A loop that was stuck in the declaration matters only where its value is used.
                let none = self.graph.word(0);
                let stuck = self.graph.select(self.flow.path, statement.stuck, none);
                self.flow.stuck = self.graph.binary(Op::Max, self.flow.stuck, stuck);
                self.inherit_bad_index(statement);
                Ok(value)
            }
            Some(Meaning::State(state)) => Ok(self.iteration.seen(state)),
            Some(Meaning::Function(_)) => {
                Err(self.complaint(format!("`{name}` is a function")).help(format!("call it: `{name}(...)`")))
            }
            None if name == "pi" => Ok(Val::Scalar(self.constant(Kind::Real, Value::float(std::f64::consts::PI)))),
            None => Err(self.undeclared(name)),
        }
    }

    fn undeclared(&self, name: &str) -> Complaint {
        let columns = self.columns_in_scope().iter().map(String::as_str);
        let locals = self.frame.locals.iter().map(|local| local.name);
        let mut globals: Vec<_> = self.globals.keys().copied().filter(|name| self.global(name).is_some()).collect();
        // A hash map's order would make the message differ from build to build.
        globals.sort_unstable();
        let names = columns.chain(locals).chain(globals).chain(["true", "false"]);
        let complaint = self.complaint(format!("`{name}` is not declared before this point"));
        match hints::value_spelling(name) {
            Some(spelling) => complaint.help(spelling),
            None => complaint.suggest(name, names),
        }
    }

    fn array_literal(&mut self, parts: &[Expr<'a>], span: Span) -> Result<Val> {
        let mut items = Vec::new();
        for part in parts {
            // A comprehension is joined as a named array is. A list in a list is more likely meant as a row of a grid.
            if let Form::Array(_) = *part.form {
                return Err(nested_array(part));
            }
            let value = self.evaluate(part)?;
            items.extend(self.scalars(&value)?);
        }
        self.at = span;
        self.gather(items)
    }

    /// `a or b` if `decisive` is true, else `a and b`.
    fn short_circuit(&mut self, decisive: bool, a: &Val, b: impl FnOnce(&mut Self) -> Result<Val>) -> Result<Val> {
        // Each item of an array decides for itself, so nothing can be assumed of the right side as a whole.
        let b = if let &Val::Scalar(a) = a { self.assuming(self.condition(a)?, !decisive, b)? } else { b(self)? };
        self.zip(a, &b, |this, a, b| this.connect(decisive, a, b))
    }

    fn comparisons(&mut self, left: &Val, chain: &[(Comparison, Expr<'a>)], span: Span) -> Result<Val> {
        let comparison = chain[0].0;
        let right = self.evaluate(&chain[0].1)?;
        self.at = span;
        let first = match comparison {
            Comparison::In => self.map(left, |this, item| this.contains(&right, item))?,
            Comparison::NotIn => self.map(left, |this, item| {
                let found = this.contains(&right, item)?;
                this.prefixed(Prefix::Not, found)
            })?,
            Comparison::Equal
            | Comparison::NotEqual
            | Comparison::Less
            | Comparison::AtMost
            | Comparison::Greater
            | Comparison::AtLeast => self.zip(left, &right, |this, a, b| this.compare(comparison, a, b))?,
        };
        if chain.len() == 1 {
            return Ok(first);
        }
        self.short_circuit(false, &first, |this| limits::with_stack(|| this.comparisons(&right, &chain[1..], span)))
    }

    /// The value of a chain from the first of `arms` on.
    fn conditional(&mut self, arms: &[Arm<'a>], otherwise: Option<&Block<'a>>, span: Span) -> Result<Val> {
        let (arm, later) = arms.split_first().expect("an `if` has an arm");
        let lacks_else = || Complaint::at(span, "an `if` that gives a value needs an `else`");
        if later.is_empty() && otherwise.is_none() {
            return Err(lacks_else());
        }
        let first = |this: &mut Self| this.block_value(&arm.body, span);
        let rest = |this: &mut Self| match later.first() {
            Some(next) => limits::with_stack(|| this.conditional(later, otherwise, next.keyword.to(span))),
            None => this.block_value(otherwise.ok_or_else(lacks_else)?, span),
        };
        let condition = self.evaluate_condition(&arm.condition)?;
        if let Some(taken) = self.known(condition) {
            return if taken.as_bool() { first(self) } else { rest(self) };
        }
        let yes = self.assuming(condition, true, first)?;
        let no = self.assuming(condition, false, rest)?;
        self.at = span;
        self.choose_values(condition, &yes, &no)
    }

    fn block_value(&mut self, block: &Block<'a>, span: Span) -> Result<Val> {
        let is_let = |statement: &Statement<'_>| matches!(statement, Statement::Let { mutable: false, .. });
        if let Some((Statement::Expr(value), lets)) = block.split_last()
            && lets.iter().all(is_let)
        {
            return self.scoped(|this| {
                for statement in lets {
                    this.execute(statement, false)?;
                }
                this.evaluate(value)
            });
        }
        Err(Complaint::at(span, "each branch of this `if` must end with a value, after nothing but `let`s"))
    }

    /// The items of a comprehension. Its conditions must be constant, unless `masked` lets them become guards.
    pub(super) fn comprehend(&mut self, item: &Expr<'a>, clauses: &[Clause<'a>], masked: bool) -> Result<Vec<Guarded>> {
        if let Form::Array(_) | Form::Comprehension(..) = *item.form {
            return Err(nested_array(item));
        }
        let mut items = Vec::new();
        self.unroll(clauses, masked, None, &mut |this, guard| {
            let value = this.evaluate(item)?;
            items.extend(this.scalars(&value)?.into_iter().map(|item| Guarded { item, guard }));
            Ok(())
        })?;
        Ok(items)
    }

    /// Visits each combination of some clauses' items, with their names bound, and with the guard that it has.
    pub(super) fn unroll(
        &mut self,
        clauses: &[Clause<'a>],
        masked: bool,
        guard: Option<Scalar>,
        visit: &mut dyn FnMut(&mut Self, Option<Scalar>) -> Result<()>,
    ) -> Result<()> {
        let Some((clause, later)) = clauses.split_first() else { return visit(self, guard) };
        let mut rest = |this: &mut Self, own: Option<Scalar>| {
            let mut unroll = |this: &mut Self, guard| limits::with_stack(|| this.unroll(later, masked, guard, visit));
            let Some(own) = own else { return unroll(this, guard) };
            let guard = guard.map_or(Ok(own), |outer| this.connect(false, outer, own))?;
            this.assuming(own, true, |this| unroll(this, Some(guard)))
        };
        match clause {
            Clause::For(name, source) => {
                let source = self.evaluate(source)?;
                for (member, own) in self.turns_of(&source)? {
                    self.scoped(|this| {
                        this.frame.bind(name.text, member, false);
                        rest(this, own)
                    })?;
                }
                Ok(())
            }
            Clause::If(condition) => {
                let condition = self.evaluate_condition(condition)?;
                match self.known(condition) {
                    Some(known) if known.as_bool() => rest(self, None),
                    Some(_) => Ok(()),
                    None if masked || guard.is_some() => rest(self, Some(condition)),
                    None => Err(self
                        .complaint("this condition must be constant, because an array has a fixed length")
                        .help("directly inside `sum`, `count`, `all`, `min` and the like it may vary")),
                }
            }
        }
    }
}

fn nested_array(inner: &Expr<'_>) -> Complaint {
    Complaint::at(inner.span, "an array cannot hold another").help("declare a grid of numbers with `matrix`")
}
