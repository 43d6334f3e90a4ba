//! The parser's place in the tokens, and the steps that all of its rules share.

use super::ast::{Expr, Form, Name};
use super::tokens::{Token, TokenKind, tokenize};
use crate::diagnostic::{Complaint, Result, Span};
use crate::limits;

/// The words that cannot be names. Those that only begin a statement, such as `show`, can.
pub(super) const RESERVED: [&str; 17] = [
    "and", "break", "continue", "else", "false", "fn", "for", "from", "if", "in", "let", "not", "or", "return", "true",
    "var", "while",
];

pub(super) struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    nesting: usize,
    /// Where each expression that has no parent yet starts, and its longest path to a leaf.
    heights: Vec<(usize, u32)>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        Ok(Parser { tokens: tokenize(text)?, next: 0, nesting: 0, heights: Vec::new() })
    }

    /// The token at a place. The end repeats for ever.
    fn token(&self, place: usize) -> Token<'a> {
        self.tokens[place.min(self.tokens.len() - 1)]
    }

    pub fn ahead(&self, steps: usize) -> Token<'a> {
        self.token(self.next + steps)
    }

    pub fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    pub fn at_end(&self) -> bool {
        self.peek().kind == TokenKind::End
    }

    pub fn take(&mut self) -> Token<'a> {
        self.next += 1;
        self.token(self.next - 1)
    }

    /// From `first` to the last token taken.
    pub fn since(&self, first: Span) -> Span {
        first.to(self.token(self.next - 1).span)
    }

    pub fn accept(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.next += usize::from(found);
        found
    }

    /// Like [`Parser::accept`], also at the start of a later line.
    pub fn accept_past_breaks(&mut self, text: &str) -> bool {
        let before = self.next;
        self.skip_breaks();
        let found = self.accept(text);
        if !found {
            self.next = before;
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.accept(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    pub fn skip_breaks(&mut self) {
        while self.peek().kind == TokenKind::Break {
            self.next += 1;
        }
    }

    pub fn unexpected(&self, wanted: &str) -> Complaint {
        let token = self.peek();
        let found = match token.kind {
            TokenKind::End => "the end".to_owned(),
            TokenKind::Break => "the end of the line".to_owned(),
            TokenKind::Word
            | TokenKind::QuotedName
            | TokenKind::Whole
            | TokenKind::Decimal
            | TokenKind::Text
            | TokenKind::Symbol => format!("`{}`", token.text),
        };
        let span =
            if token.kind == TokenKind::Break { Span { end: token.span.start, ..token.span } } else { token.span };
        let complaint = Complaint::at(span, format!("expected {wanted}, found {found}"));
        match token.text {
            "=" => complaint.help("to compare, write `==`"),
            "&&" => complaint.help("write `and`"),
            "||" => complaint.help("write `or`"),
            "!" => complaint.help("write `not`"),
            "//" => complaint.help("a comment starts with `#`"),
            "if" => complaint.help("a choice is written `if condition { a } else { b }`"),
            ":" if wanted == "`{`" => complaint.help("a block stands between `{` and `}`"),
            "." => complaint.help("a point needs a digit after it, as in `1.0`"),
            _ => complaint,
        }
    }

    /// A name that is not reserved.
    pub fn name(&mut self) -> Result<Name<'a>> {
        let word = self.peek().text;
        if RESERVED.contains(&word) {
            return Err(self.unexpected("a name").help(format!("`{word}` is reserved; in backticks it is a name")));
        }
        self.any_word()
    }

    /// A name, reserved or not.
    pub fn any_word(&mut self) -> Result<Name<'a>> {
        if !matches!(self.peek().kind, TokenKind::Word | TokenKind::QuotedName) {
            return Err(self.unexpected("a name"));
        }
        let token = self.take();
        Ok(Name { text: token.text.trim_matches('`'), span: token.span })
    }

    /// Items between commas, up to and with `closing`.
    pub fn list<T>(&mut self, closing: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(closing) {
            items.push(item(self)?);
            if !self.accept(",") && self.peek().text != closing {
                return Err(self.unexpected(&format!("`,` or `{closing}`")));
            }
        }
        Ok(items)
    }

    /// The expression that runs from `start` to here.
    pub fn finish(&mut self, start: Span, form: Form<'a>) -> Result<Expr<'a>> {
        // A chain of operators is parsed by a loop, so its tree can be deep where the nesting is not. The children of
        // this expression are those without a parent that start within it.
        let children = self.heights.partition_point(|&(at, _)| at < start.start);
        let height = self.heights.drain(children..).map(|(_, height)| height + 1).max().unwrap_or(0);
        if height > limits::EXPRESSION_HEIGHT {
            let message = format!("this chains more operators than the limit of {}", limits::EXPRESSION_HEIGHT);
            return Err(Complaint::at(start, message).help("use `sum` over an array, or name a part with `let`"));
        }
        self.heights.push((start.start, height));
        Ok(Expr { form: Box::new(form), span: self.since(start) })
    }

    /// Applies a rule one level deeper.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == limits::NESTING {
            let message = format!("this is nested more deeply than the limit of {} levels", limits::NESTING);
            return Err(Complaint::at(self.peek().span, message).help("name a part of it with `let`"));
        }
        self.nesting += 1;
        let parsed = limits::with_stack(|| rule(self));
        self.nesting -= 1;
        parsed
    }
}
