//! Models, and what they are made from.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value, json};
use trommel::table::{Contents, Data, decode, examples, file_and_part};
use trommel::{Backend, Explanation, Inventory, Members, Model, Overrides, Script, Settings};
use trommel_workbench::tidied;
use wasm_bindgen::prelude::wasm_bindgen;

use crate::failure::Failure;
use crate::order::{Order, number};
use crate::rows::Rows;

fn text_of(name: &str, bytes: &[u8]) -> Result<String, Failure> {
    Ok(decode(bytes).map_err(|cause| Failure::bad_input(format!("cannot read {name}: {cause}")))?.into_owned())
}

/// A game's export as a table, in JSON.
#[wasm_bindgen(js_name = importInventory)]
pub fn import_inventory(name: &str, bytes: &[u8], at_max_level: bool) -> Result<String, Failure> {
    let inventory = Inventory::import(&text_of(name, bytes)?, at_max_level);
    let Inventory { csv, caveat, misreads, .. } =
        inventory.map_err(|cause| Failure::bad_input(format!("cannot import {name}: {cause}")))?;
    Ok(json!({"csv": csv, "caveat": caveat, "misreads": misreads}).to_string())
}

/// A model's text, with all that is given for it.
#[wasm_bindgen]
pub struct Recipe {
    script: Script,
    overrides: Overrides,
    /// What its paths lead to.
    files: Arc<HashMap<PathBuf, Vec<u8>>>,
    members: Option<Data>,
}

#[wasm_bindgen]
impl Recipe {
    fn of(script: Script) -> Recipe {
        Recipe { script, overrides: Overrides::default(), files: Arc::default(), members: None }
    }

    #[wasm_bindgen(js_name = ofFile)]
    pub fn of_file(name: String, bytes: &[u8]) -> Result<Recipe, Failure> {
        let folder = Path::new(&name).parent().map(Path::to_owned).unwrap_or_default();
        Ok(Recipe::of(Script { text: text_of(&name, bytes)?, name, folder }))
    }

    #[wasm_bindgen(js_name = ofExample)]
    pub fn of_example(name: &str) -> Result<Recipe, Failure> {
        if examples::models().all(|example| example != name) {
            let known = examples::models().collect::<Vec<_>>().join(", ");
            return Err(Failure::bad_input(format!(
                "`{name}` is neither a model's text nor an example; there are {known}"
            )));
        }
        Ok(Recipe::of(Script::from_file(name)?))
    }

    pub fn file(&mut self, path: &str, bytes: Vec<u8>) {
        Arc::make_mut(&mut self.files).insert(tidied(Path::new(path)), bytes);
    }

    pub fn param(&mut self, name: &str, written: &str) {
        self.overrides = std::mem::take(&mut self.overrides).set(name, written);
    }

    pub fn data(&mut self, input: &str, name: String, part: Option<String>, bytes: Vec<u8>) {
        self.overrides = std::mem::take(&mut self.overrides).data(input, Contents { name, part, bytes }.into());
    }

    pub fn members(&mut self, name: String, part: Option<String>, bytes: Vec<u8>) {
        self.members = Some(Contents { name, part, bytes }.into());
    }

    fn overrides(&self) -> Overrides {
        let files = self.files.clone();
        self.overrides.clone().reader(move |path| {
            if examples::example_at(path).is_some() {
                return Data::read(path);
            }
            let (file, part) = file_and_part(path);
            let file = tidied(file);
            let bytes =
                files.get(&file).ok_or_else(|| io::Error::other("it is not among the `files` that were given"))?;
            Ok(Contents { name: file.display().to_string(), part: part.map(str::to_owned), bytes: bytes.clone() }
                .into())
        })
    }

    /// What it declares, in JSON.
    pub fn inputs(&self) -> Result<String, Failure> {
        let joined = self.script.join(&self.overrides())?;
        let inputs = joined.inputs()?.into_iter();
        let inputs = inputs.map(|it| json!({"name": it.name, "kind": it.kind.keyword(), "written": it.written}));
        Ok(inputs.collect::<Value>().to_string())
    }

    pub fn compile(&self) -> Result<Compiled, Failure> {
        Ok(Compiled(Rc::new(match &self.members {
            Some(members) => Models::Members(Members::new(&self.script, members, &self.overrides())?),
            None => Models::One(Box::new(self.script.compile(&self.overrides())?)),
        })))
    }
}

pub enum Models {
    One(Box<Model>),
    Members(Members),
}

impl Models {
    pub fn all(&self) -> &[Model] {
        match self {
            Models::One(model) => std::slice::from_ref(model),
            Models::Members(members) => members.models(),
        }
    }
}

/// A model, or that of each member. Its answers are JSON.
#[wasm_bindgen]
pub struct Compiled(pub(crate) Rc<Models>);

#[wasm_bindgen]
impl Compiled {
    /// What JavaScript knows of each model.
    pub fn describe(&self) -> String {
        let described = self.0.all().iter().map(|model| {
            let warnings: Vec<_> = model.warnings().iter().map(ToString::to_string).collect();
            json!({
                "member": model.member(),
                "size": model.problem().space.size().to_string(),
                "iterates": model.iterates(),
                "hasObjective": model.score().is_some(),
                "isDistinct": model.problem().distinct.is_some(),
                "warnings": warnings,
            })
        });
        described.collect::<Value>().to_string()
    }

    pub fn outline(&self) -> Result<String, Failure> {
        Ok(json!(trommel::outline(&self.0.all()[0], &Settings::default())?).to_string())
    }

    pub fn explain(&self, member: usize, candidate: &str) -> Result<String, Failure> {
        let model = self.0.all().get(member).ok_or_else(|| Failure::bad_input("there is no such member"))?;
        let explanation = Explanation::new(model, number(candidate)?)?;
        let mut rows = Rows::default();
        rows.push_explanation(&explanation);
        Ok(rows.take())
    }

    /// The rows that no result picks. It never pauses, and so cannot use a GPU.
    pub fn unused(&self, order: &str) -> Result<String, Failure> {
        let order: Order = serde_json::from_str(order)?;
        let backend = if matches!(order.backend(), Backend::Reference) { Backend::Reference } else { Backend::Cpu };
        let (models, name) = (self.0.all(), order.per_row.as_deref().unwrap_or_default());
        let unused = trommel::unused_rows(models, name, &order.settings()?.backend(backend))?;
        let table = models[0].tables().iter().position(|(own, _)| own == name).expect("the search has found it");
        let mut rows = Rows::default();
        for row in unused {
            rows.item(&models[0], table, row);
        }
        Ok(rows.take())
    }
}

impl Compiled {
    /// Its models, where a team's members may all pick the same rows of some tables.
    pub fn sharing(&self, tables: &[String]) -> Result<Rc<Models>, Failure> {
        let (Models::Members(members), [_, ..]) = (&*self.0, tables) else { return Ok(self.0.clone()) };
        let members = tables.iter().try_fold(members.clone(), |members, table| members.sharing(table))?;
        Ok(Rc::new(Models::Members(members)))
    }
}
