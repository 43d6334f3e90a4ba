//! The grammar of expressions, by precedence climbing.

use trommel_table::Number;

use super::ast::{Arm, Clause, Comparison, Expr, Form, Operator, Prefix};
use super::cursor::Cursor;
use super::tokens::{Class, Token};
use crate::diagnostic::{Complaint, Result};

/// How tightly operators bind, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Loosest,
    Where,
    Or,
    And,
    Not,
    Compare,
    Range,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Power,
}

const OPERATORS: [(&str, Operator, Level); 12] = [
    ("|", Operator::BitOr, Level::BitOr),
    ("^", Operator::BitXor, Level::BitXor),
    ("&", Operator::BitAnd, Level::BitAnd),
    ("<<", Operator::ShiftLeft, Level::Shift),
    (">>", Operator::ShiftRight, Level::Shift),
    ("+", Operator::Add, Level::Sum),
    ("-", Operator::Subtract, Level::Sum),
    ("*", Operator::Multiply, Level::Product),
    ("/", Operator::Divide, Level::Product),
    ("//", Operator::FloorDivide, Level::Product),
    ("%", Operator::Modulo, Level::Product),
    ("**", Operator::Power, Level::Power),
];

/// The operator of an assignment such as `+=`.
pub(super) fn assigning_operator(text: &str) -> Option<Operator> {
    OPERATORS.iter().find(|entry| Some(entry.0) == text.strip_suffix('=')).map(|entry| entry.1)
}

impl<'a> Cursor<'a> {
    pub fn expression(&mut self) -> Result<Expr<'a>> {
        self.tighter_than(Level::Loosest)
    }

    fn tighter_than(&mut self, floor: Level) -> Result<Expr<'a>> {
        self.nested(|cursor| {
            let start = cursor.peek().span;
            let mut left = cursor.operand()?;
            while let Some(level) = cursor.next_level().filter(|&level| level > floor) {
                let form = cursor.infix(left, level)?;
                left = cursor.finish(start, form)?;
            }
            Ok(left)
        })
    }

    fn next_level(&self) -> Option<Level> {
        match self.peek().text {
            "where" => Some(Level::Where),
            "or" => Some(Level::Or),
            "and" => Some(Level::And),
            ".." | "..=" => Some(Level::Range),
            _ if self.next_comparison().is_some() => Some(Level::Compare),
            text => OPERATORS.iter().find(|entry| entry.0 == text).map(|entry| entry.2),
        }
    }

    fn next_comparison(&self) -> Option<Comparison> {
        Some(match self.peek().text {
            "==" => Comparison::Equal,
            "!=" => Comparison::NotEqual,
            "<" => Comparison::Less,
            "<=" => Comparison::AtMost,
            ">" => Comparison::Greater,
            ">=" => Comparison::AtLeast,
            "in" => Comparison::In,
            "not" if self.ahead(1).text == "in" => Comparison::NotIn,
            _ => return None,
        })
    }

    fn infix(&mut self, left: Expr<'a>, level: Level) -> Result<Form<'a>> {
        if level == Level::Compare {
            let mut chain = Vec::new();
            while let Some(comparison) = self.next_comparison() {
                self.accept("not");
                self.take();
                chain.push((comparison, self.tighter_than(level)?));
            }
            return Ok(Form::Compare(left, chain));
        }
        let symbol = self.take().text;
        // A power groups to the right.
        let right = self.tighter_than(level.min(Level::Product))?;
        Ok(match (OPERATORS.iter().find(|entry| entry.0 == symbol), level) {
            (Some(entry), _) => Form::Binary(entry.1, left, right),
            (_, Level::Where) => Form::Where(left, right),
            (_, Level::Or) => Form::Or(left, right),
            (_, Level::And) => Form::And(left, right),
            _ => Form::Range { start: left, end: right, inclusive: symbol == "..=" },
        })
    }

    fn operand(&mut self) -> Result<Expr<'a>> {
        let start = self.peek().span;
        let (prefix, level) = match self.peek().text {
            "not" => (Prefix::Not, Level::Not),
            "-" => (Prefix::Minus, Level::Product),
            "+" => (Prefix::Plus, Level::Product),
            "~" => (Prefix::Invert, Level::Product),
            _ => return self.postfixed(),
        };
        self.take();
        let operand = self.tighter_than(level)?;
        self.finish(start, Form::Prefix(prefix, operand))
    }

    fn postfixed(&mut self) -> Result<Expr<'a>> {
        let start = self.peek().span;
        let mut value = self.atom()?;
        loop {
            let form = if self.accept("[") {
                let index = self.expression()?;
                self.expect("]")?;
                Form::Index(value, index)
            } else if !matches!(*value.form, Form::Whole(_)) && self.accept(".") {
                Form::Column(value, self.any_word()?)
            } else {
                return Ok(value);
            };
            value = self.finish(start, form)?;
        }
    }

    fn atom(&mut self) -> Result<Expr<'a>> {
        let token = self.peek();
        let form = match (token.class, token.text) {
            (Class::Whole | Class::Decimal | Class::Text, _) => literal(self.take())?,
            (_, "true" | "false") => Form::Bool(self.take().text == "true"),
            (_, "if") => return self.conditional(),
            (_, "(") => {
                self.take();
                let inside = self.expression()?;
                self.expect(")")?;
                return Ok(Expr { span: self.since(token.span), ..inside });
            }
            (_, "[") => self.items("]")?,
            (Class::Word | Class::QuotedName, _) => self.name_or_call()?,
            _ => return Err(self.unexpected("a value")),
        };
        self.finish(token.span, form)
    }

    fn name_or_call(&mut self) -> Result<Form<'a>> {
        let name = self.name()?;
        let opening = self.peek();
        if opening.text != "(" {
            return Ok(Form::Name(name.text));
        }
        Ok(match self.items(")")? {
            Form::Array(arguments) => Form::Call(name, arguments),
            comprehension => Form::Call(name, vec![self.finish(opening.span, comprehension)?]),
        })
    }

    /// An opening bracket, and the list or the comprehension up to `closing`.
    fn items(&mut self, closing: &str) -> Result<Form<'a>> {
        self.take();
        if self.accept(closing) {
            return Ok(Form::Array(Vec::new()));
        }
        let first = self.expression()?;
        if self.peek().text == "for" {
            return Ok(Form::Comprehension(first, self.clauses(closing)?));
        }
        if !self.accept(",") && self.peek().text != closing {
            return Err(self.unexpected(&format!("`,` or `{closing}`")));
        }
        let rest = self.list(closing, Self::expression)?;
        Ok(Form::Array(std::iter::once(first).chain(rest).collect()))
    }

    fn clauses(&mut self, closing: &str) -> Result<Vec<Clause<'a>>> {
        let mut clauses = Vec::new();
        while !self.accept(closing) {
            if self.accept("if") {
                clauses.push(Clause::If(self.expression()?));
            } else if self.accept("for") || self.accept(",") {
                let name = self.name()?;
                self.expect("in")?;
                clauses.push(Clause::For(name, self.expression()?));
            } else {
                return Err(self.unexpected(&format!("`{closing}`")));
            }
        }
        Ok(clauses)
    }

    fn conditional(&mut self) -> Result<Expr<'a>> {
        let mut arms = Vec::new();
        let otherwise = loop {
            arms.push(Arm { keyword: self.take().span, condition: self.expression()?, body: self.block()? });
            if !self.accept_past_breaks("else") {
                break None;
            }
            if self.peek().text != "if" {
                break Some(self.block()?);
            }
        };
        self.finish(arms[0].keyword, Form::If { arms, otherwise })
    }
}

fn literal<'a>(token: Token<'_>) -> Result<Form<'a>> {
    if token.class == Class::Text {
        return Ok(Form::Text(unescape(&token.text[1..token.text.len() - 1])));
    }
    let digits = token.text.replace('_', "").to_lowercase();
    let whole = |digits: &str, radix: u32| i128::from_str_radix(digits, radix).ok().map(Form::Whole);
    let form = match digits.split_at_checked(2) {
        _ if token.class == Class::Decimal => Number::parse(&digits).map(Form::Decimal),
        Some(("0x", rest)) => whole(rest, 16),
        Some(("0o", rest)) => whole(rest, 8),
        Some(("0b", rest)) => whole(rest, 2),
        _ => whole(&digits, 10),
    };
    form.ok_or_else(|| Complaint::at(token.span, "this number is too large"))
}

/// A backslash quotes a quote or another backslash. Any other is itself, as in a Windows path.
fn unescape(text: &str) -> String {
    let (mut plain, mut letters) = (String::new(), text.chars().peekable());
    while let Some(letter) = letters.next() {
        plain.push(letters.next_if(|next| letter == '\\' && matches!(next, '"' | '\'' | '\\')).unwrap_or(letter));
    }
    plain
}
