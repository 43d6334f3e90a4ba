//! Members: the rows of a table, each of which gives a model its own params.

use std::path::{Path, PathBuf};

use trommel_table::{Column, Data, Table};

use crate::diagnostic::{Complaint, Source};
use crate::script::locate;
use crate::{Diagnostic, Input, InputKind, Model, Overrides, Script, limits};

/// A model for each row of a table. A row's cells replace the params of the same names, and a blank one keeps the default.
/// Three columns are no params, and none is needed: `name`, `weight`, and `model` for another model file.
#[derive(Clone, Debug)]
pub struct Members {
    models: Vec<Model>,
    weights: Vec<f64>,
    shared: Vec<String>,
    file: Option<PathBuf>,
}

fn refusal(complaint: Complaint) -> Diagnostic {
    Source::alone("", "").error(complaint)
}

/// The table of members.
struct Roster {
    table: Table,
    /// What messages call it, and what its paths are relative to.
    called: String,
    folder: PathBuf,
}

impl Roster {
    fn column(&self, name: &str) -> Result<Option<usize>, Complaint> {
        match self.table.find(name)[..] {
            [] => Ok(None),
            [column] => Ok(Some(column)),
            _ => Err(Complaint::general(format!("{} has more than one column named `{name}`", self.called))),
        }
    }

    fn text(&self, column: Option<usize>, row: usize) -> Option<&str> {
        column.map(|column| self.table.cell(column, row).trim()).filter(|cell| !cell.is_empty())
    }

    /// A cell that is no text, as a model would write it, whatever the notation of its file.
    fn value(&self, column: usize, row: usize) -> Result<String, Complaint> {
        let cell = self.table.cell(column, row).trim();
        let unreadable = |cause| Complaint::general(format!("cannot read {}: {cause}", self.called));
        Ok(match self.table.column(column).map_err(unreadable)? {
            Column::Numbers { numbers, .. } => numbers.numeral(row),
            _ if cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("false") => cell.to_ascii_lowercase(),
            Column::Bools(_) | Column::Text { .. } => cell.to_owned(),
        })
    }

    fn weight(&self, row: usize, name: &str) -> Result<f64, Complaint> {
        let column = self.column("weight")?;
        let Some((column, cell)) = column.zip(self.text(column, row)) else { return Ok(1.0) };
        let weight = self.value(column, row)?.parse::<f64>().ok().filter(|weight| weight.is_finite() && *weight > 0.0);
        weight.ok_or_else(|| {
            Complaint::general(format!("a weight must be a positive number, and that of {name} is {cell:?}"))
        })
    }

    /// Adds the params of a row to some overrides.
    fn set(
        &self,
        row: usize,
        name: &str,
        inputs: &[Input<'_>],
        mut overrides: Overrides,
    ) -> Result<Overrides, Complaint> {
        let params = || inputs.iter().filter(|input| input.kind == InputKind::Param);
        let mut used = Vec::new();
        for reserved in ["name", "weight", "model"] {
            used.extend(self.column(reserved)?);
        }
        // A column that has one param's very name is not taken for another that is spelled alike.
        let (exact, alike): (Vec<&Input<'_>>, Vec<_>) =
            params().partition(|it| self.table.names().iter().any(|name| name == it.name));
        for param in [exact, alike].concat() {
            let column = self.column(param.name)?.filter(|column| !used.contains(column));
            used.extend(column);
            if let Some((column, cell)) = column.zip(self.text(column, row)) {
                let is_text = param.written.starts_with(['"', '\'']);
                overrides = overrides.set(param.name, if is_text { cell.to_owned() } else { self.value(column, row)? });
            }
        }
        let mut headings = self.table.names().iter().enumerate();
        match headings.find(|&(column, _)| !used.contains(&column) && self.text(Some(column), row).is_some()) {
            None => Ok(overrides),
            Some((_, heading)) => {
                let message =
                    format!("in {}, {name} has a cell under `{heading}`, and its model has no such param", self.called);
                Err(Complaint::general(message).suggest(heading, params().map(|param| param.name)))
            }
        }
    }
}

impl Members {
    /// Compiles a model file for each row of a file of members. The overrides apply to each model that has their name, and
    /// a cell wins over them.
    pub fn from_files(
        model: impl AsRef<Path>,
        members: impl AsRef<Path>,
        overrides: &Overrides,
    ) -> Result<Members, Diagnostic> {
        let (model, members) = (&locate(model.as_ref()), members.as_ref());
        let unreadable = |cause| refusal(Complaint::general(format!("cannot read {}: {cause}", members.display())));
        let data = (overrides.reader.0)(members).map_err(unreadable)?;
        let file = Some(trommel_table::file_and_part(members).0.to_owned());
        Ok(Members { file, ..Members::compile(&Script::from_file(model)?, Some(model), &data, overrides)? })
    }

    /// The same for a model's text and a table in memory.
    pub fn new(script: &Script, members: &Data, overrides: &Overrides) -> Result<Members, Diagnostic> {
        Members::compile(script, None, members, overrides)
    }

    fn compile(
        script: &Script,
        path: Option<&Path>,
        data: &Data,
        overrides: &Overrides,
    ) -> Result<Members, Diagnostic> {
        let file = data.contents().map(|contents| contents.name.as_str());
        let called = file.unwrap_or("the table of members").to_owned();
        let refuse = |cause: String| refusal(Complaint::general(cause));
        let table = Table::read(data).map_err(|cause| refuse(format!("cannot read {called}: {cause}")))?;
        if !(1..=limits::MEMBERS).contains(&table.rows()) {
            return Err(refuse(format!(
                "{called} has {} members, and must have from 1 to {}",
                table.rows(),
                limits::MEMBERS
            )));
        }
        if table.ends_with_totals() {
            return Err(refuse(format!(
                "the last row of {called} looks like a total and not a member; remove or rename it"
            )));
        }
        let folder = file.and_then(|file| Path::new(file).parent()).map(Path::to_owned).unwrap_or_default();
        let roster = Roster { table, called, folder };
        let (names, others) = (roster.column("name").map_err(refusal)?, roster.column("model").map_err(refusal)?);
        let mut members = Members { models: Vec::new(), weights: Vec::new(), shared: Vec::new(), file: None };
        let mut unused = overrides.clone();
        for row in 0..roster.table.rows() {
            let name = roster.text(names, row).map_or_else(|| (row + 1).to_string(), str::to_owned);
            let called = format!("the member {name:?}");
            let other = roster.text(others, row).map(|other| script.other(&roster.folder, other, overrides));
            let (own, other) = other.transpose()?.map_or((script.clone(), None), |(own, path)| (own, Some(path)));
            let joined = own.join(overrides)?;
            let inputs = joined.inputs()?;
            unused = unused.split_by(&inputs).1;
            let overrides =
                roster.set(row, &called, &inputs, overrides.clone().split_by(&inputs).0).map_err(refusal)?;
            let model = own.compile(&overrides).map_err(|diagnostic| diagnostic.about(&called))?;
            members.weights.push(roster.weight(row, &called).map_err(refusal)?);
            members.models.push(Model { member: Some(name), ..model.read_from(other.as_deref().or(path)) });
        }
        unused.check(&script.join(overrides)?.inputs()?).map_err(refusal)?;
        Ok(members)
    }

    /// Lets any number of a team's members have the same row of the table with this name.
    pub fn sharing(mut self, table: &str) -> Result<Members, Diagnostic> {
        let tables = || self.models.iter().flat_map(Model::tables).map(|(name, _)| name.as_str());
        if tables().all(|name| name != table) {
            return Err(refusal(
                Complaint::general(format!("no member has a table named `{table}`")).suggest(table, tables()),
            ));
        }
        self.shared.push(table.to_owned());
        Ok(self)
    }

    /// The model of each member, in order. Each knows its [member's name](Model::member).
    pub fn models(&self) -> &[Model] {
        &self.models
    }

    /// The weight of each member.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The names of the tables that are [shared](Members::sharing).
    pub fn shared(&self) -> &[String] {
        &self.shared
    }

    /// The files that they were made from.
    pub fn files(&self) -> Vec<PathBuf> {
        self.models.iter().flat_map(Model::files).chain(&self.file).cloned().collect()
    }
}
