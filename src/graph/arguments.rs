//! The options of `run`.

use std::path::PathBuf;

use clap::Args;
use trommel::graph::Options;

use crate::arguments::{BackendName, MachineArguments};
use crate::failure::Failure;
use crate::values::assignment;

#[derive(Args)]
pub struct GraphArguments {
    /// The shader-graph document
    pub document: PathBuf,
    /// Set an input to a JSON value, or bind a texture to a PNG file; a {} in its name stands for the frame's number
    #[arg(long, value_name = "ID=VALUE|FILE.png", value_parser = assignment)]
    pub input: Vec<(String, String)>,
    /// How many frames to run [default: 1]
    #[arg(long, value_name = "N")]
    pub frames: Option<u32>,
    /// The viewport [default: the size of the first PNG input, or 1280x720]
    #[arg(long, value_name = "WxH", value_parser = size)]
    pub size: Option<[u32; 2]>,
    /// The time of the first frame, in seconds [default: 0]
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    pub time: Option<f64>,
    /// The frames in a second of the document's time [default: 60]
    #[arg(long, value_name = "N", value_parser = rate)]
    pub fps: Option<f64>,
    /// Write the last frame as a picture, or every frame if the name has a {} for its number
    #[arg(short, long, value_name = "FILE.png")]
    pub output: Option<String>,
    /// The texture to write [default: the one with isOutput, or else output_tex, or else the last]
    #[arg(long, value_name = "ID", requires = "output")]
    pub texture: Option<String>,
    /// Take the entry, inputs, builtins, frames, viewport and resources from a JSON file
    #[arg(long, value_name = "FILE")]
    pub setup: Option<PathBuf>,
    /// Write the result and every resource to a JSON file
    #[arg(long, value_name = "FILE")]
    pub dump: Option<PathBuf>,
    /// Run on the interpreter, and stop at the first access that is out of bounds
    #[arg(long, conflicts_with = "backend")]
    strict: bool,
    /// Compile the entry as a compute shader of one thread
    #[arg(long)]
    as_shader: bool,
    /// Use only WebGPU's default features and limits
    #[arg(long)]
    baseline: bool,
    #[command(flatten)]
    pub machine: MachineArguments,
}

fn size(text: &str) -> Result<[u32; 2], &'static str> {
    let side = |side: &str| side.trim().parse().ok().filter(|&side| side > 0);
    let sides = text.split_once(['x', 'X']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    sides.ok_or("it must be a width and a height, as in 640x360")
}

fn rate(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|rate: &f64| rate.is_normal() && *rate > 0.0).ok_or("it must be a number above zero")
}

impl GraphArguments {
    /// Opens the back end.
    pub fn options(&self) -> Result<Options, Failure> {
        let backend = if self.strict { BackendName::Reference } else { self.machine.backend };
        let mut options = Options::new(trommel::graph_backend(&backend.into(), self.baseline)?);
        options.reports_bounds = self.strict;
        options.entry_as_shader = self.as_shader;
        options.width = self.machine.vector_width.unwrap_or(options.width);
        Ok(options)
    }
}
