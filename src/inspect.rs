//! The commands that only look: `check`, `emit` and `devices`.

use std::io::{Write, stdout};

use trommel::graph::Document;

use crate::arguments::{Code, EmitArguments, ModelArguments};
use crate::failure::{Failure, warn};
use crate::graph::{failure, is_document};

const BETWEEN_SHADERS: &str = "\n// The next shader is a module of its own.\n\n";

pub fn check(arguments: &ModelArguments) -> Result<(), Failure> {
    let path = &arguments.model;
    if is_document(path) {
        Document::from_file(path).and_then(|document| document.check_entry()).map_err(|error| failure(path, error))?;
        return Ok(writeln!(stdout(), "{}: valid", path.display())?);
    }
    let model = arguments.load()?;
    for warning in trommel::index_warnings(&model, &trommel::Settings::default())? {
        warn(&warning);
    }
    let size = model.problem().space.size();
    writeln!(stdout(), "{}: {size} candidates", arguments.model.display())?;
    for line in trommel::outline(&model, &trommel::Settings::default())? {
        writeln!(stdout(), "  {line}")?;
    }
    Ok(())
}

pub fn emit(arguments: &EmitArguments) -> Result<(), Failure> {
    let path = &arguments.model.model;
    let of_document = |emit: fn(Document) -> Result<String, _>| {
        Document::from_file(path).and_then(emit).map_err(|error| failure(path, error))
    };
    let code = match (is_document(path), arguments.standalone, arguments.code) {
        (true, true, _) => of_document(|document| document.standalone())?,
        (true, false, Code::Wgsl) => of_document(|document| Ok(document.shaders()?.join(BETWEEN_SHADERS)))?,
        (true, false, Code::Ir) => {
            return Err(Failure::BadInput("error: `ir` is for a model, not a document".to_owned()));
        }
        (false, true, _) => {
            return Err(Failure::BadInput("error: `--standalone` is for a shader-graph document".to_owned()));
        }
        (false, false, Code::Ir) => arguments.model.load()?.listing(),
        (false, false, Code::Wgsl) => {
            trommel::shaders(&arguments.model.load()?, &arguments.settings())?.join(BETWEEN_SHADERS)
        }
    };
    Ok(stdout().write_all(code.as_bytes())?)
}

pub fn devices() -> Result<(), Failure> {
    let adapters = trommel::adapters();
    if adapters.is_empty() {
        writeln!(stdout(), "gpu: none found")?;
    }
    for adapter in adapters {
        let traits = [
            (adapter.is_software, "software"),
            (adapter.capabilities.int64, "64-bit integers"),
            (adapter.capabilities.float64, "doubles"),
            (adapter.capabilities.subgroups, "subgroups"),
        ];
        let traits: String = traits.iter().filter(|(has, _)| *has).flat_map(|(_, name)| [", ", name]).collect();
        writeln!(stdout(), "gpu: {} ({}{traits})", adapter.name, adapter.api)?;
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    Ok(writeln!(stdout(), "cpu: {} ({threads} threads, {})", std::env::consts::ARCH, trommel::Width::widest())?)
}
