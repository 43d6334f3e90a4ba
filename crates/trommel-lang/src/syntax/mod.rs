//! Text to a syntax tree.

pub(crate) mod ast;
mod expressions;
mod parser;
mod statements;
mod tokens;

use crate::diagnostic::Result;
use parser::Parser;

/// Parses a model.
pub(crate) fn parse_model(text: &str) -> Result<Vec<ast::Declaration<'_>>> {
    Parser::new(text)?.model()
}

/// Parses text that is one expression.
pub(crate) fn parse_expression(text: &str) -> Result<ast::Expr<'_>> {
    let mut parser = Parser::new(text)?;
    let expression = parser.expression()?;
    if parser.at_end() { Ok(expression) } else { Err(parser.unexpected("the end")) }
}
