//! A model's text, before it is compiled.

use std::path::{Path, PathBuf};

use crate::diagnostic::{Complaint, Source, Span};
use crate::syntax::ast::{Declaration, Expr, Name};
use crate::{Diagnostic, Joined, Model, Overrides, compile, limits, syntax};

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
    /// Its default or its path, as written, or nothing if its data must be given.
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
            Source::alone(&name, "").error(Complaint::general(format!("cannot read the model {name}: {cause}")))
        })?;
        Ok(Script { name, text, folder: path.parent().unwrap_or(Path::new("")).to_owned() })
    }

    /// Text whose paths are relative to the working directory.
    pub fn from_text(text: &str) -> Script {
        Script { name: "model".to_owned(), text: text.to_owned(), folder: PathBuf::new() }
    }

    /// Its own params, tables, matrices and key sets, in order. No file is read; [`Script::join`] has those of used files too.
    pub fn inputs(&self) -> Result<Vec<Input<'_>>, Diagnostic> {
        let source = Source::alone(&self.name, &self.text);
        Ok(inputs(&self.text, &parse(source)?))
    }

    /// Reads the files that it uses.
    pub fn join(&self, overrides: &Overrides) -> Result<Joined, Diagnostic> {
        Joined::new(self, overrides)
    }

    /// Reads its files and compiles it.
    pub fn compile(&self, overrides: &Overrides) -> Result<Model, Diagnostic> {
        let joined = self.join(overrides)?;
        let source = joined.source();
        let declarations = parse(source)?;
        let compiled = overrides
            .check(&inputs(source.text, &declarations))
            .and_then(|()| compile::compile(source, &declarations, self, overrides));
        let mut model = compiled.map_err(|complaint| source.error(complaint))?;
        model.data.extend_from_slice(&joined.data);
        model.files.extend_from_slice(&joined.paths);
        Ok(model)
    }
}

impl Joined {
    /// The params, tables, matrices and key sets of all its files, in order.
    pub fn inputs(&self) -> Result<Vec<Input<'_>>, Diagnostic> {
        Ok(inputs(&self.text, &parse(self.source())?))
    }
}

fn parse(source: Source<'_>) -> Result<Vec<Declaration<'_>>, Diagnostic> {
    // Joining has held the files to the limit, and has added a line break after each.
    let parsed = if source.files.is_empty() && source.text.len() as u64 > limits::MODEL_BYTES {
        Err(Complaint::general(format!("the model is larger than the limit of {} MiB", limits::MODEL_BYTES >> 20)))
    } else {
        syntax::parse_model(source.text)
    };
    parsed.map_err(|complaint| source.error(complaint))
}

fn inputs<'a>(text: &'a str, declarations: &[Declaration<'a>]) -> Vec<Input<'a>> {
    let place = |name: &Name<'_>, path: &Option<Expr<'_>>| {
        path.as_ref().map_or(Span { start: name.span.end, ..name.span }, |path| path.span)
    };
    let input = |declaration: &Declaration<'a>| {
        let (name, kind, span) = match declaration {
            Declaration::Param(declared, default) => (declared.name, InputKind::Param, default.span),
            Declaration::Table(name, path) => (*name, InputKind::Table, place(name, path)),
            Declaration::Matrix(name, path) => (*name, InputKind::Matrix, place(name, path)),
            Declaration::Keys(name, path) => (*name, InputKind::Keys, place(name, path)),
            Declaration::Use(..)
            | Declaration::Pick(_)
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
