//! Text to tokens. A line break is a token only where it ends a statement.

use logos::Logos;

use crate::diagnostic::{Complaint, Result, Span};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\u{a0}]+")]
#[logos(skip(r"#[^\n]*", allow_greedy = true))]
pub(super) enum TokenKind {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    Word,
    #[regex(r"`[^`\n]*`")]
    QuotedName,
    #[regex(r"[0-9][0-9_]*|0[xX][0-9a-fA-F_]+|0[bB][01_]+|0[oO][0-7_]+")]
    Whole,
    #[regex(r"([0-9][0-9_]*)?\.[0-9][0-9_]*([eE][+-]?[0-9]+)?|[0-9][0-9_]*[eE][+-]?[0-9]+")]
    Decimal,
    #[regex(r#""([^"\\\n]|\\[^\n])*"|'([^'\\\n]|\\[^\n])*'"#)]
    Text,
    #[regex(r"(\*\*|//|<<|>>|[-+*/%&|^<>=!])=?|\.\.=?|->|&&|\|\||[~.,:()\[\]{}]")]
    Symbol,
    #[regex(r"[\n;]")]
    Break,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub span: Span,
}

impl Token<'_> {
    /// Whether a statement cannot end with it, so that a line break after it is only space.
    fn awaits_more(&self) -> bool {
        match self.kind {
            TokenKind::Symbol => !matches!(self.text, ")" | "]" | "}"),
            TokenKind::Word => matches!(self.text, "and" | "or" | "not" | "in"),
            TokenKind::QuotedName
            | TokenKind::Whole
            | TokenKind::Decimal
            | TokenKind::Text
            | TokenKind::Break
            | TokenKind::End => false,
        }
    }
}

/// The tokens of `text`, the last of which is [`TokenKind::End`].
pub(super) fn tokenize(text: &str) -> Result<Vec<Token<'_>>> {
    let mut tokens = Vec::<Token<'_>>::new();
    let mut open = Vec::<Token<'_>>::new();
    for (kind, range) in TokenKind::lexer(text).spanned() {
        let span = Span { start: range.start, end: range.end };
        let kind = kind.map_err(|()| stray(text, range.start))?;
        let token = Token { kind, text: &text[range], span };
        match token.text {
            "(" | "[" | "{" => open.push(token),
            ")" | "]" | "}" => close(open.pop(), token)?,
            "\n" if open.last().is_some_and(|bracket| bracket.text != "{") => continue,
            // After a dot, a word such as `in` is the name of a column.
            "\n" if matches!(&tokens[..], [.., before, last] if last.awaits_more() && before.text != ".") => continue,
            _ => {}
        }
        tokens.push(token);
    }
    if let Some(bracket) = open.pop() {
        return Err(Complaint::at(bracket.span, format!("this `{}` is never closed", bracket.text)));
    }
    let end = text.trim_end().len();
    tokens.push(Token { kind: TokenKind::End, text: "", span: Span { start: end, end } });
    Ok(tokens)
}

fn close(opening: Option<Token<'_>>, closing: Token<'_>) -> Result<()> {
    let complaint = || Complaint::at(closing.span, format!("this `{}` closes nothing", closing.text));
    match opening {
        Some(opening) if matches!((opening.text, closing.text), ("(", ")") | ("[", "]") | ("{", "}")) => Ok(()),
        Some(opening) => Err(complaint().label(opening.span, "this is still open")),
        None => Err(complaint()),
    }
}

fn stray(text: &str, start: usize) -> Complaint {
    let found = text[start..].chars().next().unwrap_or_default();
    let span = Span { start, end: start + found.len_utf8() };
    match found {
        '"' | '\'' | '`' => Complaint::at(span, "this quote is not closed on its line"),
        '“' | '”' | '‘' | '’' => {
            Complaint::at(span, "this quote is curly").help("use straight quotes, as in \"text\"")
        }
        _ => Complaint::at(span, format!("the character {found:?} has no meaning here")),
    }
}
