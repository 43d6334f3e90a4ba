//! The statements at the top of a model.

use trommel_ir::{Op, Type};
use trommel_space::{Clause, Objective, Requirement};

use super::values::{Kind, Scalar, Subset, Val};
use super::{Compiler, Flow, Global, Meaning};
use crate::diagnostic::{Complaint, Result, Span};
use crate::syntax::ast::{Declaration, Expr, Form, Name};
use crate::{Field, Writing, limits};

impl<'a> Compiler<'a> {
    pub(super) fn declare(&mut self, declaration: &'a Declaration<'a>) -> Result<()> {
        self.flow = Flow::start(&mut self.graph);
        self.iteration.enter(declaration);
        let (name, value) = match declaration {
            Declaration::Param(declared, default) => (declared.name, self.param(*declared, default)?),
            Declaration::Table(name, path) => (*name, self.table(*name, path.as_ref())?),
            Declaration::Matrix(name, path) => (*name, self.matrix(*name, path.as_ref())?),
            Declaration::Keys(name, path) => (*name, self.keys(*name, path.as_ref())?),
            Declaration::Use(..) => unreachable!("its file stands in its place"),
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
            Declaration::Require(condition) => return self.require(condition),
            Declaration::Check { refuses, condition } => return self.check(*refuses, condition),
            Declaration::Objective { maximize, score } => return self.rank_by(*maximize, score),
            Declaration::Distinct(key) => return self.distinct_by(key),
            Declaration::Show(shown) => {
                for (name, value) in shown {
                    self.show(*name, value)?;
                }
                return Ok(());
            }
            Declaration::State(declared, value) => {
                let state = self.state(*declared, value)?;
                return self.define(declared.name, Meaning::State(state));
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

    fn require(&mut self, expr: &Expr<'a>) -> Result<()> {
        let condition = self.evaluate_condition(expr)?;
        let what = format!("require {}", self.source.quote(expr.span));
        if !self.variables_behind(&[condition.node, condition.fault, self.flow.stuck]).is_empty() {
            let complaint = self.complaint("a `require` is tested at the start, but this changes with the steps");
            return Err(complaint.help("a `let` after the `step` follows the state; move it before"));
        }
        let requirement = self.requirement(condition, &what);
        self.explain(what, &Val::Scalar(condition));
        let clauses = self.clauses(expr, requirement.clauses[0].clone());
        self.requirements.push(Requirement { clauses, ..requirement });
        Ok(())
    }

    /// The requirement of the statement just compiled.
    pub(super) fn requirement(&mut self, condition: Scalar, what: &str) -> Requirement {
        // A candidate whose loop is stuck passes, so that it reaches the judge and stops the search with an error.
        let finished = self.graph.with_int(Op::Eq, self.flow.stuck, 0);
        let met = self.graph.and_not(condition.node, condition.fault);
        let unknown = self.graph.not(finished);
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
        Requirement { holds, description, is_objective: false, is_fault, bad_index, stuck: self.flow.stuck, clauses }
    }

    fn rank_by(&mut self, maximize: bool, expr: &Expr<'a>) -> Result<()> {
        if self.objectives.len() == limits::OBJECTIVES {
            return Err(Complaint::at(
                expr.span,
                format!("a model can have at most {} objectives", limits::OBJECTIVES),
            ));
        }
        let score = self.evaluate_scalar(expr)?;
        let score = self.number(score)?;
        // A score that is a fault or a NaN rejects the candidate, as a requirement would.
        let is_number = self.graph.binary(Op::Eq, score.node, score.node);
        let what = format!("{} {}", if maximize { "maximize" } else { "minimize" }, self.source.quote(expr.span));
        let requirement = self.requirement(score.with(Kind::Bool, is_number), &what);
        let is_first = self.objectives.is_empty();
        self.requirements.push(Requirement { is_objective: is_first, ..requirement });
        self.objectives.push((Objective { score: score.node, maximize }, expr.span));
        let name = if is_first { "score".to_owned() } else { format!("score_{}", self.objectives.len()) };
        let field = self.field(&name, &Val::Scalar(score))?;
        self.layout.scores.push(field);
        self.layout.score_kind.get_or_insert(score.kind);
        self.layout.objective_texts.push(self.source.quote(expr.span));
        Ok(())
    }

    fn distinct_by(&mut self, expr: &Expr<'a>) -> Result<()> {
        if let Some((_, earlier)) = self.distinct {
            return Err(twice(expr.span, "`distinct` is given", earlier).help("combine the two into one key"));
        }
        let key = self.evaluate_scalar(expr)?;
        let key = if key.kind.is_number() { self.integer(key).and_then(|key| self.typed(key))? } else { key };
        // A key that is a fault rejects the candidate.
        let always = self.graph.bool(true);
        let what = format!("distinct {}", self.source.quote(expr.span));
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
        let (field, items) = self.laid_out(name.to_owned(), value, self.layout.items.len())?;
        self.layout.items.extend(items);
        Ok(field)
    }

    /// The field of a value whose places start here, and the items of those places.
    pub(super) fn laid_out(&mut self, name: String, value: &Val, start: usize) -> Result<(Field, Vec<Scalar>)> {
        let (writing, value) =
            if let Val::Written(writing, value) = value { (Some(*writing), &**value) } else { (None, value) };
        let (items, guards) = match value {
            Val::Subset(Subset { items, guards, .. }) => {
                let items =
                    items.iter().zip(guards.iter()).map(|(&item, guard)| self.failing(item, guard.fault)).collect();
                (self.reported(&Val::items(items))?, &guards[..])
            }
            _ => (self.reported(value)?, &[][..]),
        };
        let is_array = !matches!(value, Val::Scalar(_)) && writing != Some(Writing::Chars);
        let is_subset = matches!(value, Val::Subset(_));
        let ids = if let Some(Kind::Row(table)) = value.kind() { self.layout.row_ids[table].clone() } else { None };
        Ok((
            Field { name, is_array, places: start..start + items.len(), is_subset, writing, ids },
            [&items, guards].concat(),
        ))
    }
}

pub(super) fn twice(second: Span, what: &str, first: Span) -> Complaint {
    Complaint::at(second, format!("{what} twice")).label(first, "first here")
}
