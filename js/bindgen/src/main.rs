//! `trommel-bindgen MODULE FOLDER [--names]` writes `engine.js` and `engine_bg.wasm`. The names serve stack traces.
//!
//! It does the work of wasm-bindgen's own command. Unlike that, it always has the version that the lock file does.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [module, folder, flags @ ..] = &arguments[..] else { return Err("give a module and a folder".into()) };
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .out_name("engine")
        .web(true)?
        .omit_default_module_path(true)
        .remove_name_section(flags != ["--names"])
        .remove_producers_section(true)
        .generate(folder)?;
    Ok(())
}
