//! The commands that only look: `check`, `emit` and `devices`.

use std::io::{Write, stdout};

use crate::arguments::{Code, EmitArguments, ModelArguments};
use crate::failure::Failure;

pub fn check(arguments: &ModelArguments) -> Result<(), Failure> {
    let size = arguments.load()?.problem().space.size();
    Ok(writeln!(stdout(), "{}: {size} candidates", arguments.model.display())?)
}

pub fn emit(arguments: &EmitArguments) -> Result<(), Failure> {
    let model = arguments.model.load()?;
    let code = match arguments.code {
        Code::Ir => model.listing(),
        Code::Wgsl => {
            trommel::shaders(&model, &arguments.settings())?.join("\n// The next shader is a module of its own.\n\n")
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
