//! A model's text, before it is compiled.

use std::path::{Path, PathBuf};

use crate::diagnostic::{Complaint, Source};
use crate::syntax::ast::Declaration;
use crate::{Diagnostic, Model, Overrides, compile, limits, syntax};

/// A model's text, which can be compiled with various [`Overrides`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    /// What messages call it.
    pub name: String,
    /// The text.
    pub text: String,
    /// What its paths are relative to.
    pub folder: PathBuf,
}

/// What an [`Input`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    /// A `param`.
    Param,
    /// A `table`.
    Table,
    /// A `matrix`.
    Matrix,
    /// A key set.
    Keys,
}

impl InputKind {
    /// The word that declares it.
    pub fn keyword(self) -> &'static str {
        match self {
            InputKind::Param => "param",
            InputKind::Table => "table",
            InputKind::Matrix => "matrix",
            InputKind::Keys => "keys",
        }
    }
}

/// A declaration that [`Overrides`] can replace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Input<'a> {
    /// Its name.
    pub name: &'a str,
    /// What it is.
    pub kind: InputKind,
    /// Its default or its path, as written.
    pub written: &'a str,
    /// The comment at the end of its line.
    pub remark: &'a str,
}

impl Script {
    /// Reads a model file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Script, Diagnostic> {
        let path = path.as_ref();
        let name = path.display().to_string();
        let text = trommel_table::read_text(path, limits::MODEL_BYTES).map_err(|cause| {
            Source { name: &name, text: "" }.error(Complaint::general(format!("cannot read the model {name}: {cause}")))
        })?;
        Ok(Script { name, text, folder: path.parent().unwrap_or(Path::new("")).to_owned() })
    }

    /// Text whose paths are relative to the working directory.
    pub fn from_text(text: &str) -> Script {
        Script { name: "model".to_owned(), text: text.to_owned(), folder: PathBuf::new() }
    }

    fn source(&self) -> Source<'_> {
        Source { name: &self.name, text: &self.text }
    }

    fn parse(&self) -> Result<Vec<Declaration<'_>>, Diagnostic> {
        let parsed = if self.text.len() as u64 > limits::MODEL_BYTES {
            Err(Complaint::general(format!("the model is larger than the limit of {} MiB", limits::MODEL_BYTES >> 20)))
        } else {
            syntax::parse_model(&self.text)
        };
        parsed.map_err(|complaint| self.source().error(complaint))
    }

    /// Its params, tables, matrices and key sets, in order. No file is read.
    pub fn inputs(&self) -> Result<Vec<Input<'_>>, Diagnostic> {
        Ok(inputs(&self.text, &self.parse()?))
    }

    /// Reads its tables and compiles it.
    pub fn compile(&self, overrides: &Overrides) -> Result<Model, Diagnostic> {
        let source = self.source();
        let declarations = self.parse()?;
        overrides
            .check(&inputs(&self.text, &declarations))
            .and_then(|()| compile::compile(source, &declarations, self, overrides))
            .map_err(|complaint| source.error(complaint))
    }
}

fn inputs<'a>(text: &'a str, declarations: &[Declaration<'a>]) -> Vec<Input<'a>> {
    let input = |declaration: &Declaration<'a>| {
        let (name, kind, span) = match declaration {
            Declaration::Param(declared, default) => (declared.name, InputKind::Param, default.span),
            Declaration::Table(name, path) => (*name, InputKind::Table, path.span),
            Declaration::Matrix(name, path) => (*name, InputKind::Matrix, path.span),
            Declaration::Keys(name, path) => (*name, InputKind::Keys, path.span),
            Declaration::Pick(_)
            | Declaration::Let(..)
            | Declaration::Function(_)
            | Declaration::Require(_)
            | Declaration::Objective { .. }
            | Declaration::Distinct(_)
            | Declaration::Show(_)
            | Declaration::State(..)
            | Declaration::Step(..)
            | Declaration::Until(_) => return None,
        };
        let comment = text[span.end..].trim_start_matches([' ', '\t']).strip_prefix('#');
        let remark = comment.and_then(|comment| comment.lines().next()).unwrap_or_default().trim();
        Some(Input { name: name.text, kind, written: &text[span.start..span.end], remark })
    };
    declarations.iter().filter_map(input).collect()
}
