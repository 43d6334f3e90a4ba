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

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::{parser::RESERVED, statements::DECLARATIONS};
    use crate::compile::{builtin_names, type_names};

    /// The words that the editors' grammar gives a scope.
    fn words(scope: &str) -> BTreeSet<String> {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../editors/trommel.tmLanguage.json");
        let grammar: serde_json::Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
        let pattern = grammar["repository"][scope]["match"].as_str().unwrap();
        let list = pattern.split_once("\\b(").unwrap().1.split_once(")\\b").unwrap().0;
        list.split('|').map(str::to_owned).collect()
    }

    #[test]
    fn the_grammar_for_editors_has_the_words_of_the_language() {
        let owned = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect::<BTreeSet<_>>();
        assert_eq!(words("declarations"), owned(&DECLARATIONS));
        assert_eq!(&words("keywords") | &words("truths"), owned(&RESERVED));
        assert_eq!(words("builtins"), owned(&builtin_names().collect::<Vec<_>>()));
        assert_eq!(words("types"), owned(&type_names().collect::<Vec<_>>()));
    }
}
