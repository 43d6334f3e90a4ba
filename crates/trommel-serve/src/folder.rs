//! The only files that the workbench reads.

use std::io;
use std::path::{Component, Path, PathBuf};

use trommel::table::{Data, Error, LARGEST_FILE, file_and_part, read_text};

#[derive(Clone)]
pub struct Folder {
    root: PathBuf,
    /// What a model's paths are relative to.
    base: PathBuf,
}

/// Resolves each `..` without asking the file system.
fn tidied(path: &Path) -> PathBuf {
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
    pub fn new(root: Option<&Path>, file: Option<&Path>) -> Result<Folder, String> {
        let real =
            |path: &Path| path.canonicalize().map_err(|cause| format!("cannot read {}: {cause}", path.display()));
        let base = file.map(real).transpose()?.and_then(|file| file.parent().map(Path::to_owned));
        let root = real(root.or(base.as_deref()).unwrap_or(Path::new(".")))?;
        if !root.is_dir() {
            return Err(format!("{} is not a folder", root.display()));
        }
        Ok(Folder { base: base.unwrap_or_else(|| root.clone()), root })
    }

    fn outside(&self) -> io::Error {
        let root = self.root.display();
        io::Error::other(format!("it is outside {root}; drop the file on the page, or serve a wider --folder"))
    }

    /// Refuses a link that leads outside, and a pipe or a device, which could be read for ever.
    fn admit(&self, file: &Path) -> io::Result<()> {
        match file.canonicalize()? {
            real if !real.starts_with(&self.root) => Err(self.outside()),
            real if !real.is_file() => Err(io::Error::other("it is not a plain file")),
            _ => Ok(()),
        }
    }

    /// Reads a path of a model. Whether something outside the folder exists makes no difference to the error.
    pub fn data(&self, path: &Path) -> Result<Data, Error> {
        let path = tidied(&self.base.join(path));
        if !path.starts_with(&self.root) {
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
