//! What the page has in its editor and its controls.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;
use trommel::graph::Document;
use trommel::table::Contents;
use trommel::{Input, InputKind, Model, Overrides, Script};

use crate::Bench;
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

    /// Overrides whose reader stays within the examples and the folder.
    pub fn reader(&self, bench: &Bench) -> Overrides {
        let folder = bench.folder.clone();
        let examples = bench.options.examples;
        // An example reads the files that lie beside it among the examples.
        let beside = Path::new(&self.name).parent().filter(|_| self.is_example).map(Path::to_owned);
        Overrides::default().reader(move |path| {
            let wanted = beside.as_ref().map(|beside| beside.join(path));
            match examples.iter().find(|(name, _)| wanted.as_deref() == Some(Path::new(name))) {
                Some(&(name, bytes)) => {
                    Ok(Contents { name: name.to_owned(), part: None, bytes: bytes.to_vec() }.into())
                }
                None => folder.data(path),
            }
        })
    }

    /// The same with the params and the uploads.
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
        self.script().compile(&self.overrides(bench)?).map_err(|error| Notice::in_model(&error, &self.text))
    }

    pub fn warnings(&self, model: &Model) -> Vec<Notice> {
        model.warnings().iter().map(|warning| Notice::in_model(warning, &self.text)).collect()
    }

    pub fn document(&self) -> Result<Document, Notice> {
        Document::from_text(&self.text).map_err(|error| Notice::in_document(&error, &self.name))
    }
}
