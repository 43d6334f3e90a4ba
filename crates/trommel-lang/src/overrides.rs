//! What a user gives in place of a model's defaults and files.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use trommel_table::Data;

use crate::diagnostic::{Complaint, Result};
use crate::joining::USED;
use crate::{Input, InputKind};

type Read = dyn Fn(&Path) -> std::result::Result<Data, trommel_table::Error> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Reader(pub Arc<Read>);

impl Default for Reader {
    fn default() -> Self {
        Reader(Arc::new(Data::read))
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Reader")
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Supply {
    Path(PathBuf),
    Data(Data),
}

/// Replacements for what a model declares. Of two for one name, the later counts.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub(crate) params: Vec<(String, String)>,
    pub(crate) files: Vec<(String, Supply)>,
    pub(crate) reader: Reader,
}

impl Overrides {
    /// Replaces a `param` by a value written as in a model. Text needs no quotes.
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.params.push((name.to_owned(), value.to_string()));
        self
    }

    /// Replaces the file of a table, a matrix or a key set, relative to the working directory.
    pub fn table(mut self, name: &str, path: impl Into<PathBuf>) -> Self {
        self.files.push((name.to_owned(), Supply::Path(path.into())));
        self
    }

    /// Replaces such a file by data in memory.
    pub fn data(mut self, name: &str, data: Data) -> Self {
        self.files.push((name.to_owned(), Supply::Data(data)));
        self
    }

    /// Reads every path with this function, and not with [`Data::read`]. It can keep a model within a folder.
    pub fn reader(
        self,
        read: impl Fn(&Path) -> std::result::Result<Data, trommel_table::Error> + Send + Sync + 'static,
    ) -> Self {
        Overrides { reader: Reader(Arc::new(read)), ..self }
    }

    /// Those that name one of some inputs or a used file, and the others.
    pub(crate) fn split_by(self, inputs: &[Input<'_>]) -> (Overrides, Overrides) {
        let has =
            |name: &str, is_param| inputs.iter().any(|it| it.name == name && (it.kind == InputKind::Param) == is_param);
        let params: (Vec<_>, _) = self.params.into_iter().partition(|(name, _)| has(name, true));
        let files: (Vec<_>, _) =
            self.files.into_iter().partition(|(name, _)| name.starts_with(USED) || has(name, false));
        let known = Overrides { params: params.0, files: files.0, reader: self.reader.clone() };
        (known, Overrides { params: params.1, files: files.1, reader: self.reader })
    }

    /// Complains of one that names nothing in the model.
    pub(crate) fn check(&self, inputs: &[Input<'_>]) -> Result<()> {
        let params = self.params.iter().map(|(name, _)| (name, true));
        let files = self.files.iter().filter(|(name, _)| !name.starts_with(USED)).map(|(name, _)| (name, false));
        for (name, is_param) in params.chain(files) {
            let declared = || inputs.iter().filter(|it| (it.kind == InputKind::Param) == is_param).map(|it| it.name);
            if declared().all(|known| known != name) {
                let what = if is_param { "param" } else { "table, matrix or key set" };
                let complaint = Complaint::general(format!("the model has no {what} named `{name}`"));
                return Err(complaint.suggest(name, declared()));
            }
        }
        Ok(())
    }
}
