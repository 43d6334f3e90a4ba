//! `use`: one text from several files. Each file stands in place of the first statement that uses it, so that what is
//! declared before something also lies before it in the text.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use trommel_table::Data;

use crate::diagnostic::{Complaint, Source, Span};
use crate::overrides::Supply;
use crate::syntax::ast::Declaration;
use crate::{Diagnostic, Overrides, Script, limits, syntax};

/// What the names of used files start with, among a model's data.
pub(crate) const USED: &str = "use ";

#[derive(Clone, Debug)]
pub(crate) struct File {
    pub name: String,
    pub text: String,
    /// Its folder, relative to the model's.
    pub folder: PathBuf,
    /// The statement of the model's own text that led to it, unless it is that text.
    pub used_at: Option<Span>,
}

/// A part of a file, and where it starts in the joined text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub start: usize,
    pub file: usize,
    pub offset: usize,
}

/// A [`Script`] with the files that it uses.
#[derive(Clone, Debug)]
pub struct Joined {
    pub(crate) script: Script,
    pub(crate) text: String,
    pub(crate) files: Vec<File>,
    pub(crate) pieces: Vec<Piece>,
    /// What each used file was read from, and the paths of those that were not given.
    pub(crate) data: Vec<(String, Data)>,
    pub(crate) paths: Vec<PathBuf>,
}

/// A path without `.`, and without `..` where that follows a folder.
fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match (part, tidy.components().next_back()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(tidy.pop()),
            _ => tidy.push(part),
        }
    }
    tidy
}

/// What tells a file from others, however its path is written.
fn identity(path: &Path) -> PathBuf {
    tidied(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()))
}

struct Joiner<'a> {
    joined: Joined,
    overrides: &'a Overrides,
    /// The files so far, and those of them that are not finished.
    seen: Vec<PathBuf>,
    open: Vec<PathBuf>,
}

impl Joined {
    pub(crate) fn new(script: &Script, overrides: &Overrides) -> Result<Joined, Diagnostic> {
        let (text, files, pieces, data, paths) = Default::default();
        let joined = Joined { script: script.clone(), text, files, pieces, data, paths };
        let own = identity(Path::new(&script.name));
        let mut joiner = Joiner { joined, overrides, seen: vec![own.clone()], open: vec![own] };
        joiner.add(File {
            name: script.name.clone(),
            text: script.text.clone(),
            folder: PathBuf::new(),
            used_at: None,
        })?;
        Ok(joiner.joined)
    }

    pub(crate) fn source(&self) -> Source<'_> {
        Source { name: &self.script.name, text: &self.text, files: &self.files, pieces: &self.pieces }
    }
}

impl Joiner<'_> {
    fn add(&mut self, file: File) -> Result<(), Diagnostic> {
        let number = self.joined.files.len();
        self.joined.files.push(file.clone());
        let refuse = |complaint| {
            let pieces = [Piece { start: 0, file: 0, offset: 0 }];
            Source { name: &file.name, text: &file.text, files: std::slice::from_ref(&file), pieces: &pieces }
                .error(complaint)
        };
        if self.joined.files.iter().map(|file| file.text.len() as u64).sum::<u64>() > limits::MODEL_BYTES {
            let message = format!("the model is larger than the limit of {} MiB", limits::MODEL_BYTES >> 20);
            return Err(refuse(Complaint::general(message)));
        }
        let mut copied = 0;
        for declaration in syntax::parse_model(&file.text).map_err(refuse)? {
            let Declaration::Use(span, written) = declaration else { continue };
            self.copy(number, copied..span.start);
            copied = span.end;
            let used = self.read(&file, span, &written).map_err(|cause| refuse(Complaint::at(span, cause)))?;
            if let Some(used) = used {
                self.add(used)?;
                self.open.pop();
                // The file may end in a comment.
                self.joined.text.push('\n');
            }
        }
        self.copy(number, copied..file.text.len());
        Ok(())
    }

    fn copy(&mut self, file: usize, bytes: Range<usize>) {
        let Joined { text, files, pieces, .. } = &mut self.joined;
        pieces.push(Piece { start: text.len(), file, offset: bytes.start });
        text.push_str(&files[file].text[bytes]);
    }

    /// Opens the file that a statement uses, unless it has been used before.
    fn read(&mut self, user: &File, span: Span, written: &str) -> Result<Option<File>, String> {
        let relative = tidied(&user.folder.join(written));
        let path = self.joined.script.folder.join(&relative);
        let (name, identity) = (path.display().to_string(), identity(&path));
        if self.open.contains(&identity) {
            return Err(format!("{name} uses itself, in a cycle"));
        } else if self.seen.contains(&identity) {
            return Ok(None);
        } else if self.open.len() > limits::USE_DEPTH {
            return Err(format!("files use one another more deeply than the limit of {}", limits::USE_DEPTH));
        }
        let key = format!("{USED}{}", relative.display());
        let data = match self.overrides.files.iter().rfind(|(own, _)| *own == key) {
            Some((_, Supply::Data(data))) => Ok(data.clone()),
            Some((_, Supply::Path(_))) | None => {
                self.joined.paths.push(path.clone());
                (self.overrides.reader.0)(&path)
            }
        };
        let unreadable = |cause: trommel_table::Error| format!("cannot read {name}: {cause}");
        let data = data.map_err(unreadable)?;
        let contents = data.contents().ok_or_else(|| format!("{name} is not a file"))?;
        let text = trommel_table::decode(&contents.bytes).map_err(unreadable)?.into_owned();
        self.joined.data.push((key, data));
        self.seen.push(identity.clone());
        self.open.push(identity);
        let folder = relative.parent().unwrap_or(Path::new("")).to_owned();
        Ok(Some(File { name, text, folder, used_at: user.used_at.or(Some(span)) }))
    }
}
