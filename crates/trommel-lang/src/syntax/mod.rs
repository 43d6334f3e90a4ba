//! Text to a syntax tree.

pub(crate) mod ast;
mod cursor;
mod expressions;
mod statements;
mod tokens;

use crate::diagnostic::Result;
use cursor::Cursor;

/// Parses a model.
pub(crate) fn parse_model(text: &str) -> Result<Vec<ast::Declaration<'_>>> {
    Cursor::new(text)?.model()
}

/// Parses text that is one expression.
pub(crate) fn parse_expression(text: &str) -> Result<ast::Expr<'_>> {
    let mut cursor = Cursor::new(text)?;
    let expression = cursor.expression()?;
    if cursor.at_end() { Ok(expression) } else { Err(cursor.unexpected("the end")) }
}
