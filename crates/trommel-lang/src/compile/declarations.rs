//! The statements at the top of a model.

use trommel_ir::{Op, Type};
use trommel_space::{Clause, Objective, Requirement};

use super::values::{Kind, Scalar, Val};
use super::{Compiler, Flow, Global, Meaning};
use crate::diagnostic::{Complaint, Result, Source, Span};
use crate::syntax::ast::{Declaration, Declared, Expr, Form, Name};
use crate::{Field, syntax};

impl<'a> Compiler<'a> {
    pub(super) fn declare(&mut self, declaration: &'a Declaration<'a>) -> Result<()> {
        self.flow = Flow::start(&mut self.graph);
        self.motion.enter(declaration);
        let (name, value) = match declaration {
            Declaration::Param(declared, default) => (declared.name, self.param(*declared, default)?),
            Declaration::Table(name, path) => (*name, self.table(*name, path)?),
            Declaration::Matrix(name, path) => (*name, self.matrix(*name, path)?),
            Declaration::Keys(name, path) => (*name, self.keys(*name, path)?),
            Declaration::Pick(pick) => {
                let value = self.pick(pick)?;
                let field = self.field(pick.declared.name.text, &value)?;
                self.layout.picks.push(field);
                (pick.declared.name, value)
            }
            Declaration::Let(declared, value) => {
                let value = self.evaluate(value)?;
                let value = self.annotated(value, declared.ty)?;
                self.explain(format!("let {}", declared.name.text), &value);
                (declared.name, value)
            }
            Declaration::Function(function) => return self.define(function.name, Meaning::Function(function)),
            Declaration::Require(expr) => {
                let (condition, what) =
                    (self.evaluate_condition(expr)?, format!("require {}", self.source.quote(expr.span)));
                if !self.variables_behind(&[condition.node, condition.fault, self.flow.stuck]).is_empty() {
                    let complaint =
                        self.complaint("a `require` is tested at the start, but this changes with the steps");
                    return Err(complaint.help("a `let` after the `step` follows the state; move it before"));
                }
                let requirement = self.requirement(condition, &what);
                self.explain(what, &Val::Scalar(condition));
                let clauses = self.clauses(expr, requirement.clauses[0].clone());
                self.requirements.push(Requirement { clauses, ..requirement });
                return Ok(());
            }
            Declaration::Objective { maximize, score } => return self.rank_by(*maximize, score),
            Declaration::Distinct(key) => return self.tell_apart_by(key),
            Declaration::Show(shown) => return shown.iter().try_for_each(|(name, value)| self.show(*name, value)),
            Declaration::State(declared, value) => {
                return self
                    .state(*declared, value)
                    .and_then(|state| self.define(declared.name, Meaning::State(state)));
            }
            Declaration::Step(span, body) => return self.step(*span, body),
            Declaration::Until(condition) => return self.until(condition),
        };
        self.define(name, Meaning::Value(value, self.flow))
    }

    fn define(&mut self, name: Name<'a>, meaning: Meaning<'a>) -> Result<()> {
        match self.globals.insert(name.text, Global { meaning, span: name.span }) {
            Some(earlier) => Err(twice(name.span, &format!("`{}` is declared", name.text), earlier.span)),
            None => Ok(()),
        }
    }

    fn param(&mut self, declared: Declared<'a>, default: &Expr<'a>) -> Result<Val> {
        let (name, value) = (declared.name.text, self.evaluate(default)?);
        let value = self.annotated(value, declared.ty)?;
        let constant = if let Val::Array(array) = &value {
            self.stored(array).is_some()
        } else {
            self.known(self.scalar(&value)?).is_some()
        };
        if !constant {
            return Err(self.complaint("a `param` must be constant").help("name a value that varies with `let`"));
        }
        let Some((_, text)) = self.overrides.params.iter().rfind(|(param, _)| param == name) else { return Ok(value) };
        let replaced = self.replacement(&value, text).and_then(|value| self.annotated(value, declared.ty));
        replaced
            .map_err(|cause| Complaint::at(default.span, format!("cannot set `{name}` to {text:?}: {}", cause.message)))
    }

    /// Reads the text that replaces a param's default.
    fn replacement(&mut self, default: &Val, text: &'a str) -> Result<Val> {
        let kind_of = |value: &Val| match value {
            Val::Scalar(scalar) => Some((scalar.kind, false)),
            Val::Array(array) => Some((array.kind(), true)),
            _ => None,
        };
        let parsed = syntax::parse_expression(text);
        if kind_of(default) == Some((Kind::Text, false))
            && !parsed.as_ref().is_ok_and(|it| matches!(*it.form, Form::Text(_)))
        {
            return Ok(Val::Scalar(self.text(text)));
        }
        // It sees none of the model's names, and its places lie in its own text.
        let outer = (self.at, self.source, self.frame.horizon);
        (self.source, self.frame.horizon) = (Source { name: "--set", text }, 0);
        let value = parsed.and_then(|parsed| self.evaluate(&parsed));
        (self.at, self.source, self.frame.horizon) = outer;
        let value = value?;
        let ((wanted, is_array), (given, gives_array)) =
            kind_of(default).zip(kind_of(&value)).ok_or_else(|| self.complaint("it is not constant"))?;
        let family = |kind: Kind| (kind.is_number(), kind == Kind::Bool);
        let empty = |value: &Val| matches!(value, Val::Array(array) if array.length() == 0);
        if is_array != gives_array || family(wanted) != family(given) && !empty(default) && !empty(&value) {
            return Err(self.complaint(format!(
                "expected {}",
                if is_array { format!("an array, each item {wanted}") } else { wanted.to_string() }
            )));
        }
        self.map(&value, |this, item| match wanted {
            _ if this.known(item).is_none() => Err(this.complaint("it is a fault")),
            Kind::Decimal(_) if item.kind.is_integer() => Ok(this.recast(item, Kind::Decimal(0))),
            Kind::U32 | Kind::U64 | Kind::Real => this.coerce(item, wanted),
            _ => Ok(item),
        })
    }

    /// The requirement of the statement just compiled.
    fn requirement(&mut self, condition: Scalar, what: &str) -> Requirement {
        let finished = self.graph.with_int(Op::Eq, self.flow.stuck, 0);
        let (met, unknown) = (self.graph.and_not(condition.node, condition.fault), self.graph.not(finished));
        let description = self.source.cite(what, self.at);
        self.stuck = self.graph.binary(Op::Max, self.stuck, self.flow.stuck);
        let holds = self.graph.or(met, unknown);
        let is_fault = self.graph.and(condition.fault, finished);
        let mut bad_index = self.bad_index(self.flow);
        if !self.variables_behind(&[bad_index]).is_empty() {
            // The index lies in a value that follows the state, and of which the condition uses another part.
            bad_index = self.graph.word(0);
        }
        let clauses = vec![Clause { holds, description: description.clone(), comparison: None }];
        Requirement { holds, description, is_fault, bad_index, stuck: self.flow.stuck, clauses }
    }

    fn rank_by(&mut self, maximize: bool, expr: &Expr<'a>) -> Result<()> {
        if let Some((_, earlier)) = self.objective {
            return Err(twice(expr.span, "the objective is given", earlier).help("combine the two into one score"));
        }
        let score = self.evaluate_scalar(expr)?;
        let score = self.number(score)?;
        let is_number = self.graph.binary(Op::Eq, score.node, score.node);
        let what = format!("{} {}", if maximize { "maximize" } else { "minimize" }, self.source.quote(expr.span));
        let requirement = self.requirement(score.with(Kind::Bool, is_number), &what);
        self.requirements.push(requirement);
        self.layout.score = Some(self.field("score", &Val::Scalar(score))?);
        self.objective = Some((Objective { score: score.node, maximize }, expr.span));
        Ok(())
    }

    fn tell_apart_by(&mut self, expr: &Expr<'a>) -> Result<()> {
        if let Some((_, earlier)) = self.distinct {
            return Err(twice(expr.span, "`distinct` is given", earlier).help("combine the two into one key"));
        }
        let key = self.evaluate_scalar(expr)?;
        let key = if key.kind.is_number() { self.integer(key).and_then(|key| self.typed(key))? } else { key };
        let (always, what) = (self.graph.bool(true), format!("distinct {}", self.source.quote(expr.span)));
        let requirement = self.requirement(key.with(Kind::Bool, always), &what);
        self.requirements.push(requirement);
        self.distinct = Some((self.graph.cast(key.node, Type::U64), expr.span));
        Ok(())
    }

    fn show(&mut self, name: Option<Name<'a>>, expr: &Expr<'a>) -> Result<()> {
        self.flow = Flow::start(&mut self.graph);
        let value = self.evaluate(expr)?;
        let label = match (name, &*expr.form) {
            (Some(Name { text, .. }), _) | (None, &Form::Name(text)) => text.to_owned(),
            _ => self.source.quote(expr.span),
        };
        if self.layout.shows.iter().any(|field| field.name == label) {
            return Err(Complaint::at(name.map_or(expr.span, |name| name.span), format!("`{label}` is shown twice")));
        }
        let field = self.field(&label, &value)?;
        self.layout.shows.push(field);
        self.layout.stuck.push(self.flow.stuck);
        Ok(())
    }

    /// Adds a value to the report.
    fn field(&mut self, name: &str, value: &Val) -> Result<Field> {
        let (start, items) = (self.layout.items.len(), self.reported(value)?);
        self.layout.items.extend(items);
        Ok(Field {
            name: name.to_owned(),
            is_array: !matches!(value, Val::Scalar(_)),
            places: start..self.layout.items.len(),
        })
    }
}

pub(super) fn twice(second: Span, what: &str, first: Span) -> Complaint {
    Complaint::at(second, format!("{what} twice")).label(first, "first here")
}
