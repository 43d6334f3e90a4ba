//! The grammar of declarations and of statements in functions.

use trommel_space::Arrangement;

use super::ast::{Block, Declaration, Declared, Expr, Form, Function, Name, Pick, Statement, Take};
use super::expressions::assigning_operator;
use super::parser::Parser;
use super::tokens::{Token, TokenKind};
use crate::diagnostic::{Complaint, Result};

pub(super) const DECLARATIONS: [&str; 18] = [
    "param", "table", "matrix", "keys", "pick", "let", "fn", "require", "maximize", "minimize", "distinct", "show",
    "state", "step", "until", "use", "assert", "expect",
];

impl<'a> Parser<'a> {
    pub fn model(&mut self) -> Result<Vec<Declaration<'a>>> {
        self.lines("", Self::declaration)
    }

    pub fn block(&mut self) -> Result<Block<'a>> {
        if !self.accept_past_breaks("{") {
            return Err(self.unexpected("`{`"));
        }
        self.nested(|parser| parser.lines("}", Self::statement))
    }

    /// One item a line, up to and with `closing`.
    fn lines<T>(&mut self, closing: &str, line: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut lines = Vec::new();
        while !self.accept_past_breaks(closing) {
            self.skip_breaks();
            lines.push(line(self)?);
            if self.peek().kind != TokenKind::Break && self.peek().text != closing {
                return Err(self.unexpected("the end of the line"));
            }
        }
        Ok(lines)
    }

    fn declaration(&mut self) -> Result<Declaration<'a>> {
        let first = self.take();
        Ok(match first.text {
            "param" => Declaration::Param(self.declared()?, self.assigned()?),
            "table" => Declaration::Table(self.name()?, self.any_assigned()?),
            "matrix" => Declaration::Matrix(self.name()?, self.any_assigned()?),
            "keys" => Declaration::Keys(self.name()?, self.any_assigned()?),
            "use" if self.peek().text != "=" => {
                let path = self.expression()?;
                let Form::Text(text) = *path.form else {
                    return Err(Complaint::at(path.span, "expected the path of a file, in quotes"));
                };
                Declaration::Use(self.since(first.span), text)
            }
            "pick" => Declaration::Pick(self.pick()?),
            "let" => Declaration::Let(self.declared()?, self.assigned()?),
            "fn" => Declaration::Function(self.function()?),
            "require" => Declaration::Require(self.expression()?),
            "assert" | "expect" if self.peek().text != "=" => {
                Declaration::Check { refuses: first.text == "assert", condition: self.expression()? }
            }
            "maximize" | "minimize" => {
                Declaration::Objective { maximize: first.text == "maximize", score: self.expression()? }
            }
            "distinct" => Declaration::Distinct(self.expression()?),
            "show" => Declaration::Show(self.shown()?),
            "state" => Declaration::State(self.declared()?, self.assigned()?),
            "step" => Declaration::Step(first.span, self.block()?),
            "until" => Declaration::Until(self.expression()?),
            _ => return Err(self.not_a_declaration(first)),
        })
    }

    fn not_a_declaration(&self, first: Token<'_>) -> Complaint {
        let complaint = Complaint::at(first.span, format!("a statement cannot start with `{}`", first.text));
        match first.text {
            "var" | "for" | "while" | "if" | "return" => complaint.help("it belongs inside a function"),
            "import" | "include" => complaint.help("write `use \"file.trm\"`"),
            "def" => complaint.help("write `fn`"),
            "//" => complaint.help("a comment starts with `#`"),
            _ if first.kind == TokenKind::Symbol || matches!(first.text, "and" | "or") => {
                complaint.help("to continue a line, end it with the operator or wrap it in ( )")
            }
            name if self.peek().text == "=" => complaint.help(format!("to name a value, write `let {name} = ...`")),
            word => complaint.suggest(word, DECLARATIONS),
        }
    }

    fn annotation(&mut self, mark: &str) -> Result<Option<Name<'a>>> {
        self.accept(mark).then(|| self.name()).transpose()
    }

    fn declared(&mut self) -> Result<Declared<'a>> {
        Ok(Declared { name: self.name()?, ty: self.annotation(":")? })
    }

    fn assigned(&mut self) -> Result<Expr<'a>> {
        self.expect("=")?;
        self.expression()
    }

    fn any_assigned(&mut self) -> Result<Option<Expr<'a>>> {
        let has_ended = matches!(self.peek().kind, TokenKind::Break | TokenKind::End);
        (!has_ended).then(|| self.assigned()).transpose()
    }

    /// What stands in the brackets of a pick, and the closing one.
    fn take_count(&mut self) -> Result<Take<'a>> {
        let first = self.peek().span;
        let is_range = |parser: &Self| matches!(parser.peek().text, ".." | "..=");
        let start = (!is_range(self)).then(|| self.end_of_range()).transpose()?;
        let take = match start {
            Some(count) if !is_range(self) => Take::Count(count),
            start => {
                let inclusive = self.take().text == "..=";
                let end = (self.peek().text != "]").then(|| self.end_of_range()).transpose()?;
                Take::Subset { span: self.since(first), sizes: [start, end], inclusive }
            }
        };
        self.expect("]").map(|()| take)
    }

    fn pick(&mut self) -> Result<Pick<'a>> {
        let mut declared = self.declared()?;
        let mut take = Take::One;
        if self.accept("[") {
            take = self.take_count()?;
            declared.ty = declared.ty.or(self.annotation(":")?);
        }
        self.expect("from")?;
        let source = self.expression()?;
        let word = self.peek();
        let is_unordered = self.accept("unordered");
        let is_ordered = !is_unordered && self.accept("ordered");
        let repeats = self.accept("repeating");
        let is_multiset = repeats && !is_ordered && (is_unordered || self.accept("unordered"));
        if matches!(take, Take::Subset { .. }) && (is_ordered || repeats) {
            let complaint = Complaint::at(word.span, "a subset has no order, and holds each item once at most");
            return Err(complaint.help("give the number of items, as in `pick x[3]`"));
        }
        let arrangement = match (is_ordered, repeats && !is_multiset) {
            (_, true) => Arrangement::Repeating,
            (true, false) => Arrangement::Permutation,
            (false, false) => Arrangement::Combination,
        };
        Ok(Pick { declared, take, source, arrangement, is_multiset })
    }

    fn function(&mut self) -> Result<Function<'a>> {
        let name = self.name()?;
        self.expect("(")?;
        Ok(Function {
            name,
            parameters: self.list(")", Self::declared)?,
            returns: self.annotation("->")?,
            body: self.block()?,
        })
    }

    fn shown(&mut self) -> Result<Vec<(Option<Name<'a>>, Expr<'a>)>> {
        let mut shown = Vec::new();
        while shown.is_empty() || self.accept(",") {
            let named = self.ahead(1).text == "=";
            shown.push(if named { (Some(self.name()?), self.assigned()?) } else { (None, self.expression()?) });
        }
        Ok(shown)
    }

    fn statement(&mut self) -> Result<Statement<'a>> {
        let first = self.peek();
        if first.text == "if" {
            return self.expression().map(Statement::Expr);
        }
        if !matches!(first.text, "let" | "var" | "while" | "for" | "break" | "continue" | "return") {
            return self.assignment_or_value();
        }
        Ok(match self.take().text {
            "while" => {
                let condition = self.expression()?;
                Statement::While { span: self.since(first.span), condition, body: self.block()? }
            }
            "for" => {
                let name = self.name()?;
                self.expect("in")?;
                let source = self.expression()?;
                Statement::For { span: self.since(first.span), name, source, body: self.block()? }
            }
            "break" => Statement::Break(first.span),
            "continue" => Statement::Continue(first.span),
            "return" => Statement::Return(self.expression()?),
            word => Statement::Let { declared: self.declared()?, mutable: word == "var", value: self.assigned()? },
        })
    }

    fn assignment_or_value(&mut self) -> Result<Statement<'a>> {
        let target = self.expression()?;
        let operator = assigning_operator(self.peek().text);
        if operator.is_none() && self.peek().text != "=" {
            return Ok(Statement::Expr(target));
        }
        self.take();
        let (variable, index) =
            if let Form::Index(array, index) = *target.form { (array, Some(index)) } else { (target, None) };
        let Form::Name(text) = *variable.form else {
            return Err(Complaint::at(variable.span, "only a `var`, or an item of one, can be assigned to"));
        };
        Ok(Statement::Assign { name: Name { text, span: variable.span }, index, operator, value: self.expression()? })
    }
}
