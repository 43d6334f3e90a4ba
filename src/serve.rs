//! The `serve` command.

use std::io::{IsTerminal, Write, stdout};
use std::path::PathBuf;

use clap::Args;
use trommel_serve::{Options, Server};

use crate::arguments::{BackendName, StagingArguments};
use crate::failure::{Failure, note};

#[derive(Args)]
pub struct ServeArguments {
    /// The model or the shader-graph document to open with
    file: Option<PathBuf>,
    /// The folder outside which no file is read [default: that of the file, or else the working directory]
    #[arg(long)]
    folder: Option<PathBuf>,
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Only print the address, and open no browser
    #[arg(long)]
    no_open: bool,
    /// What does the work
    #[arg(long, value_enum, default_value_t)]
    backend: BackendName,
    #[command(flatten)]
    staging: StagingArguments,
}

pub fn run(arguments: ServeArguments) -> Result<(), Failure> {
    let mut options = Options::default();
    // A folder in the place of the file is the folder to serve.
    (options.file, options.folder) = match arguments.file {
        Some(folder) if folder.is_dir() && arguments.folder.is_none() => (None, Some(folder)),
        file => (file, arguments.folder),
    };
    options.port = arguments.port;
    options.backend = arguments.backend.into();
    options.tuning = arguments.staging.tuning();
    options.examples = trommel_examples::FILES;
    let server = Server::bind(options).map_err(|cause| Failure::BadInput(format!("error: {cause}")))?;
    writeln!(stdout(), "{}", server.url())?;
    note("The workbench is at that address until you press Ctrl-C.");
    if !arguments.no_open && stdout().is_terminal() {
        // The address is on the screen for a machine without a browser.
        open::that_detached(server.url()).ok();
    }
    server.run().map_err(|cause| Failure::Run(format!("error: the workbench has failed: {cause}")))
}
