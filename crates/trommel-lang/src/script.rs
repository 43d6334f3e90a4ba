//! A model's text, before it is compiled.

use std::path::{Path, PathBuf};

use trommel_table::examples;

use crate::diagnostic::{Complaint, Source, Span};
use crate::syntax::ast::{Declaration, Expr, Name};
use crate::{Diagnostic, Joined, Model, Overrides, Survey, compile, limits, syntax};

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
    /// Where its paragraph starts in the text. Blank lines part paragraphs.
    pub paragraph: usize,
    /// The lines of comment with which that starts, as written.
    pub heading: &'a str,
    /// Any others that stand right above it.
    pub preface: &'a str,
}

/// The files that a model's path or name may stand for, where paths are relative to a folder. A name without its extension
/// may also be that of a model in a further folder, or of an example.
fn candidates(folder: &Path, written: &Path, further: Option<&Path>) -> Vec<PathBuf> {
    let among_examples = examples::path_of("");
    let folders = [Some(folder), further, Some(&among_examples)].into_iter().flatten();
    [folder.join(written)]
        .into_iter()
        .chain(folders.map(|folder| folder.join(written).with_added_extension("trm")))
        .collect()
}

/// The first of those that is there, relative to the working directory.
pub(crate) fn locate(written: &Path) -> PathBuf {
    let is_file = |path: &PathBuf| match examples::example_at(path) {
        Some(example) => examples::has(&example),
        None => path.exists() && !path.is_dir(),
    };
    candidates(Path::new(""), written, None).into_iter().find(is_file).unwrap_or(written.to_owned())
}

fn unreadable(path: &Path, cause: &trommel_table::Error) -> Diagnostic {
    let name = path.display().to_string();
    let complaint = Complaint::general(format!("cannot read the model {name}: {cause}"));
    let may_be_example = path.extension().is_none();
    Source::alone(&name, "").error(complaint.suggest(&name, examples::models().filter(|_| may_be_example)))
}

impl Script {
    /// Reads a model file. If there is none at the path, it may be one with `.trm` added, or else the name of an example,
    /// such as `star_rail/damage`.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Script, Diagnostic> {
        let path = &locate(path.as_ref());
        let text = trommel_table::read_text(path, limits::MODEL_BYTES).map_err(|cause| unreadable(path, &cause))?;
        Ok(Script::at(path, text))
    }

    fn at(path: &Path, text: String) -> Script {
        Script { name: path.display().to_string(), text, folder: path.parent().unwrap_or(Path::new("")).to_owned() }
    }

    /// Another model that a file in a folder names, and its path. It is read as this one's tables are.
    pub(crate) fn other(
        &self,
        folder: &Path,
        written: &str,
        overrides: &Overrides,
    ) -> Result<(Script, PathBuf), Diagnostic> {
        let read = |path: &Path| {
            let data = (overrides.reader.0)(path)?;
            Ok(trommel_table::decode(data.contents().map_or(&[], |file| &file.bytes))?.into_owned())
        };
        let paths = candidates(folder, Path::new(written), Some(&self.folder));
        let found = paths.iter().find_map(|path| Some((path, read(path).ok()?)));
        let (path, text) = match found {
            Some(found) => found,
            None => (&paths[0], read(&paths[0]).map_err(|cause| unreadable(&paths[0], &cause))?),
        };
        Ok((Script::at(path, text), path.clone()))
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

    /// How its params and tables are used. No data is read.
    #[doc(hidden)]
    pub fn survey(&self) -> Result<Survey, Diagnostic> {
        Ok(Survey::of(&parse(self.source())?))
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

/// For a place in a text, what [`Input::paragraph`], [`Input::heading`] and [`Input::preface`] hold.
fn comments_above(text: &str, place: usize) -> (usize, &str, &str) {
    /// No group of inputs is longer, and looking further from each would take time by the square.
    const MOST_LINES: usize = 200;
    let is_comment = |line: &&str| line.trim_start().starts_with('#');
    let line = text[..place].rfind('\n').map_or(0, |end| end + 1);
    let above = || text[..line].split_inclusive('\n').rev().take(MOST_LINES);
    let paragraph = line - above().take_while(|line| !line.trim().is_empty()).map(str::len).sum::<usize>();
    let heading: usize = text[paragraph..line].split_inclusive('\n').take_while(is_comment).map(str::len).sum();
    let preface = line - above().take_while(is_comment).map(str::len).sum::<usize>();
    (paragraph, &text[paragraph..paragraph + heading], if preface > paragraph { &text[preface..line] } else { "" })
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
            | Declaration::Check { .. }
            | Declaration::Objective { .. }
            | Declaration::Distinct(_)
            | Declaration::Show(_)
            | Declaration::State(..)
            | Declaration::Step(..)
            | Declaration::Until(_) => return None,
        };
        let comment = text[span.end..].trim_start_matches([' ', '\t']).strip_prefix('#');
        let remark = comment.and_then(|comment| comment.lines().next()).unwrap_or_default().trim();
        let (paragraph, heading, preface) = comments_above(text, name.span.start);
        Some(Input { name: name.text, kind, written: &text[span.start..span.end], remark, paragraph, heading, preface })
    };
    declarations.iter().filter_map(input).collect()
}
