//! The grammar of expressions, by precedence climbing: an operand, and then, in a loop, each operator that binds more
//! tightly than the one that the caller is parsing the right side of.

use trommel_table::Number;

use super::ast::{Arm, Clause, Comparison, Expr, Form, Operator, Prefix};
use super::parser::Parser;
use super::tokens::{Token, TokenKind};
use crate::diagnostic::{Complaint, Result};

/// How tightly operators bind, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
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

const OPERATORS: [(&str, Operator, Precedence); 12] = [
    ("|", Operator::BitOr, Precedence::BitOr),
    ("^", Operator::BitXor, Precedence::BitXor),
    ("&", Operator::BitAnd, Precedence::BitAnd),
    ("<<", Operator::ShiftLeft, Precedence::Shift),
    (">>", Operator::ShiftRight, Precedence::Shift),
    ("+", Operator::Add, Precedence::Sum),
    ("-", Operator::Subtract, Precedence::Sum),
    ("*", Operator::Multiply, Precedence::Product),
    ("/", Operator::Divide, Precedence::Product),
    ("//", Operator::FloorDivide, Precedence::Product),
    ("%", Operator::Modulo, Precedence::Product),
    ("**", Operator::Power, Precedence::Power),
];

/// The operator of an assignment such as `+=`.
pub(super) fn assigning_operator(text: &str) -> Option<Operator> {
    OPERATORS.iter().find(|entry| Some(entry.0) == text.strip_suffix('=')).map(|entry| entry.1)
}

impl<'a> Parser<'a> {
    pub fn expression(&mut self) -> Result<Expr<'a>> {
        self.tighter_than(Precedence::Loosest)
    }

    /// An expression that stops at `..`.
    pub fn end_of_range(&mut self) -> Result<Expr<'a>> {
        self.tighter_than(Precedence::Range)
    }

    fn tighter_than(&mut self, floor: Precedence) -> Result<Expr<'a>> {
        self.nested(|parser| {
            let start = parser.peek().span;
            let mut left = parser.operand()?;
            while let Some(level) = parser.next_precedence().filter(|&level| level > floor) {
                let form = parser.infix(left, level)?;
                left = parser.finish(start, form)?;
            }
            Ok(left)
        })
    }

    fn next_precedence(&self) -> Option<Precedence> {
        match self.peek().text {
            "where" => Some(Precedence::Where),
            "or" => Some(Precedence::Or),
            "and" => Some(Precedence::And),
            ".." | "..=" => Some(Precedence::Range),
            _ if self.next_comparison().is_some() => Some(Precedence::Compare),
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

    fn infix(&mut self, left: Expr<'a>, level: Precedence) -> Result<Form<'a>> {
        if level == Precedence::Compare {
            let mut chain = Vec::new();
            while let Some(comparison) = self.next_comparison() {
                // `not in` is two tokens.
                self.accept("not");
                self.take();
                chain.push((comparison, self.tighter_than(level)?));
            }
            return Ok(Form::Compare(left, chain));
        }
        let symbol = self.take().text;
        // A power groups to the right.
        let right = self.tighter_than(level.min(Precedence::Product))?;
        if let Some(&(_, operator, _)) = OPERATORS.iter().find(|entry| entry.0 == symbol) {
            return Ok(Form::Binary(operator, left, right));
        }
        Ok(match symbol {
            "where" => Form::Where(left, right),
            "or" => Form::Or(left, right),
            "and" => Form::And(left, right),
            ".." | "..=" => Form::Range { start: left, end: right, inclusive: symbol == "..=" },
            _ => unreachable!("`{symbol}` has a precedence but no form"),
        })
    }

    fn operand(&mut self) -> Result<Expr<'a>> {
        let start = self.peek().span;
        let (prefix, level) = match self.peek().text {
            "not" => (Prefix::Not, Precedence::Not),
            "-" => (Prefix::Minus, Precedence::Product),
            "+" => (Prefix::Plus, Precedence::Product),
            "~" => (Prefix::Invert, Precedence::Product),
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
                self.subscript(value)?
            } else if !matches!(*value.form, Form::Whole(_)) && self.accept(".") {
                Form::Column(value, self.any_word()?)
            } else {
                return Ok(value);
            };
            value = self.finish(start, form)?;
        }
    }

    /// An index or a slice, and the closing bracket.
    fn subscript(&mut self, value: Expr<'a>) -> Result<Form<'a>> {
        let part =
            |parser: &mut Self| (!matches!(parser.peek().text, ":" | "]")).then(|| parser.expression()).transpose();
        let start = (self.peek().text != ":").then(|| self.expression()).transpose()?;
        let form = match (start, self.accept(":")) {
            (Some(index), false) => Form::Index(value, index),
            (start, _) => {
                let end = part(self)?;
                Form::Slice(value, [start, end, if self.accept(":") { part(self)? } else { None }])
            }
        };
        self.expect("]").map(|()| form)
    }

    fn atom(&mut self) -> Result<Expr<'a>> {
        let token = self.peek();
        let form = match (token.kind, token.text) {
            (TokenKind::Whole | TokenKind::Decimal | TokenKind::Text, _) => literal(self.take())?,
            (_, "true" | "false") => Form::Bool(self.take().text == "true"),
            (_, "if") => return self.conditional(),
            (_, "(") => {
                self.take();
                let inside = self.expression()?;
                self.expect(")")?;
                return Ok(Expr { span: self.since(token.span), ..inside });
            }
            (_, "[") => self.items("]")?,
            (TokenKind::Word | TokenKind::QuotedName, _) => self.name_or_call()?,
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
    if token.kind == TokenKind::Text {
        return Ok(Form::Text(unescape(&token.text[1..token.text.len() - 1])));
    }
    let digits = token.text.replace('_', "").to_lowercase();
    let whole = |digits: &str, radix: u32| i128::from_str_radix(digits, radix).ok().map(Form::Whole);
    let form = match digits.split_at_checked(2) {
        _ if token.kind == TokenKind::Decimal => Number::parse(&digits).map(Form::Decimal),
        Some(("0x", rest)) => whole(rest, 16),
        Some(("0o", rest)) => whole(rest, 8),
        Some(("0b", rest)) => whole(rest, 2),
        _ => whole(&digits, 10),
    };
    form.ok_or_else(|| Complaint::at(token.span, "this number is too large"))
}

/// A backslash quotes a quote or another backslash. Any other is itself, as in a Windows path.
fn unescape(text: &str) -> String {
    let mut plain = String::new();
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        let escaped = letters.next_if(|next| letter == '\\' && matches!(next, '"' | '\'' | '\\'));
        plain.push(escaped.unwrap_or(letter));
    }
    plain
}
