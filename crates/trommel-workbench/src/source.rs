//! What the page has in its editor and its controls.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;
use trommel::table::examples::path_of;
use trommel::table::{self, Contents, Data, file_and_part};
use trommel::{Diagnostic, Input, InputKind, Joined, Model, Overrides, Script};

use crate::Bench;
use crate::folder::tidied;
use crate::notice::Notice;

#[derive(Deserialize)]
struct Dropped {
    id: u64,
    /// A sheet, or a list in JSON.
    part: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub name: String,
    pub text: String,
    /// If so, the name is its path among the examples.
    #[serde(default)]
    is_example: bool,
    #[serde(default)]
    pub params: IndexMap<String, String>,
    #[serde(default)]
    files: IndexMap<String, Dropped>,
}

pub fn is_document(name: &str) -> bool {
    name.to_lowercase().ends_with(".json")
}

impl Source {
    pub fn script(&self) -> Script {
        Script { name: self.name.clone(), text: self.text.clone(), folder: PathBuf::new() }
    }

    /// Forgets the settings of controls whose declarations have been edited away.
    pub fn keep_only(&mut self, inputs: &[Input<'_>]) {
        let is_declared =
            |name: &str, is_param| inputs.iter().any(|it| it.name == name && (it.kind == InputKind::Param) == is_param);
        self.params.retain(|name, _| is_declared(name, true));
        self.files.retain(|name, _| is_declared(name, false));
    }

    /// What reads its paths. It stays within the examples and the folder.
    pub fn files_beside(&self, bench: &Bench) -> impl Fn(&Path) -> Result<Data, table::Error> + use<> {
        let folder = bench.setup.folder.clone();
        let examples = bench.setup.examples;
        // An example reads the files that lie beside it among the examples.
        let beside = Path::new(&self.name).parent().filter(|_| self.is_example).map(Path::to_owned);
        move |path| {
            let (file, part) = file_and_part(path);
            let wanted = beside.as_ref().map(|beside| tidied(&beside.join(file)));
            let Some(&(name, bytes)) = examples.iter().find(|(name, _)| wanted.as_deref() == Some(Path::new(name)))
            else {
                return folder.data(path);
            };
            let name = path_of(name).display().to_string();
            Ok(Contents { name, part: part.map(str::to_owned), bytes: bytes.to_vec() }.into())
        }
    }

    fn reader(&self, bench: &Bench) -> Overrides {
        Overrides::default().reader(self.files_beside(bench))
    }

    pub fn joined(&self, bench: &Bench) -> Result<Joined, Notice> {
        self.script().join(&self.reader(bench)).map_err(|error| self.in_model(&error))
    }

    /// Its reader, its params and its uploads.
    pub fn overrides(&self, bench: &Bench) -> Result<Overrides, Notice> {
        let mut overrides = self.reader(bench);
        for (name, value) in &self.params {
            overrides = overrides.set(name, value);
        }
        for (name, file) in &self.files {
            let Some(data) = bench.uploads().get(file.id, file.part.as_deref()) else {
                return Err(Notice::new(format!("later uploads have displaced the file for `{name}`; drop it again")));
            };
            overrides = overrides.data(name, data);
        }
        Ok(overrides)
    }

    pub fn model(&self, bench: &Bench) -> Result<Model, Notice> {
        self.script().compile(&self.overrides(bench)?).map_err(|error| self.in_model(&error))
    }

    pub fn warnings(&self, model: &Model) -> Vec<Notice> {
        model.warnings().iter().map(|warning| self.in_model(warning)).collect()
    }

    pub fn in_model(&self, diagnostic: &Diagnostic) -> Notice {
        Notice::in_model(diagnostic, &self.text)
    }
}
