//! The only files that the workbench reads.

use std::io;
use std::path::{Component, Path, PathBuf};

use trommel::table::examples::example_at;
use trommel::table::{Data, Error, LARGEST_FILE, file_and_part, read_text};

/// A folder, and all within it. The default is none, and leaves only the examples.
#[derive(Clone, Default)]
pub struct Folder {
    root: Option<PathBuf>,
    /// What a model's paths are relative to.
    base: PathBuf,
}

/// Resolves each `..` without asking the file system.
pub fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    tidy
}

impl Folder {
    /// The given folder, or else that of the file, or else the working directory.
    pub fn new(root: Option<&Path>, file: Option<&Path>) -> Result<Folder, String> {
        let real =
            |path: &Path| path.canonicalize().map_err(|cause| format!("cannot read {}: {cause}", path.display()));
        let base = file.map(real).transpose()?.and_then(|file| file.parent().map(Path::to_owned));
        let root = real(root.or(base.as_deref()).unwrap_or(Path::new(".")))?;
        if !root.is_dir() {
            return Err(format!("{} is not a folder", root.display()));
        }
        Ok(Folder { base: base.unwrap_or_else(|| root.clone()), root: Some(root) })
    }

    fn outside(&self) -> io::Error {
        let Some(root) = self.root.as_deref().map(Path::display) else {
            return io::Error::other("this page has no folder; drop the file on it");
        };
        io::Error::other(format!("it is outside {root}; drop the file on the page, or serve a wider --folder"))
    }

    fn holds(&self, path: &Path) -> bool {
        self.root.as_ref().is_some_and(|root| path.starts_with(root))
    }

    /// Refuses a link that leads outside, and a pipe or a device, which could be read for ever.
    fn admit(&self, file: &Path) -> io::Result<()> {
        match file.canonicalize()? {
            real if !self.holds(&real) => Err(self.outside()),
            real if !real.is_file() => Err(io::Error::other("it is not a plain file")),
            _ => Ok(()),
        }
    }

    /// Reads a path of a model. Whether something outside the folder exists makes no difference to the error.
    pub fn data(&self, path: &Path) -> Result<Data, Error> {
        if example_at(path).is_some() {
            return Data::read(path);
        }
        let path = tidied(&self.base.join(path));
        if !self.holds(&path) {
            return Err(self.outside().into());
        }
        self.admit(file_and_part(&path).0)?;
        Data::read(&path)
    }

    /// Reads the file that the page opens with.
    pub fn text(&self, file: &Path) -> Result<String, String> {
        let text = self.admit(file).map_err(Error::from).and_then(|()| read_text(file, LARGEST_FILE));
        text.map_err(|cause| format!("cannot read {}: {cause}", file.display()))
    }
}
