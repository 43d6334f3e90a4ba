//! The command line.

mod names;
mod search;

use std::num::NonZero;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Parser};
use indexmap::IndexSet;
use trommel::checkpoint::OutputFormat;
use trommel::{Goal, Members, Mishap, Model, Overrides, Settings, Tuning, Width};

use crate::failure::{Failure, note};
use crate::graph::GraphArguments;
use crate::new::NewArguments;
use crate::serve::ServeArguments;
use crate::values::{assignment, count, mishap, range, seconds, threads, width};
use names::PrecisionName;
pub use names::{BackendName, Code, Format};
pub use search::{SearchArguments, TeamArguments};

/// Tries everything and keeps the few: exact exhaustive search on any GPU or CPU.
#[derive(Parser)]
#[command(name = "trommel", version)]
pub enum Command {
    /// Find the best results of a model, all of them, or their number
    Search(Box<SearchArguments>),
    /// Give each member of a team its best result, with no row of a table going to two of them
    Team(TeamArguments),
    /// Run the candidates of a model step by step, and report them in the order in which they finish
    Iterate(IterateArguments),
    /// Run a shader-graph document
    Run(GraphArguments),
    /// Open a workbench in the browser
    Serve(ServeArguments),
    /// Join the results of shards, given their checkpoints
    Merge(MergeArguments),
    /// Turn a Honkai: Star Rail or Genshin Impact inventory into a table
    Import(ImportArguments),
    /// Write an example into a folder, to edit it
    New(NewArguments),
    /// Show every let, each require and the score of one candidate
    Explain(ExplainArguments),
    /// Validate a model or a shader-graph document; for a model, print the size of its space
    Check(ModelArguments),
    /// Print the IR or the WGSL of a model, or the WGSL or a JavaScript module of a document
    Emit(EmitArguments),
    /// List the GPUs and the CPU
    Devices,
    /// Print a script that completes commands and options in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Manual {
        /// Write it into this folder instead, with a page for each command
        folder: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct ModelArguments {
    /// The model file, or the name of an example, such as star_rail/damage
    pub model: PathBuf,
    /// Replace a param
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Replace the file of a table, a matrix or a key set; a table may be a game's export
    #[arg(long, value_name = "NAME=PATH", value_parser = assignment)]
    pub table: Vec<(String, String)>,
}

#[derive(Args)]
pub struct GoalArguments {
    /// The best K results, or the first K without an objective [default with an objective: 10]
    #[arg(long, value_name = "K", group = "goal")]
    top: Option<usize>,
    /// Every result, by rising number [default without an objective]
    #[arg(long, group = "goal")]
    all: bool,
    /// Only the number of results
    #[arg(long, group = "goal")]
    count: bool,
    #[command(flatten)]
    scope: ScopeArguments,
}

#[derive(Args)]
struct ScopeArguments {
    /// Only the candidates numbered from A up to, but not including, B
    #[arg(long, value_name = "A..B", value_parser = range)]
    range: Option<Range<u128>>,
    /// Use only WebGPU's default features
    #[arg(long)]
    baseline: bool,
}

#[derive(Args)]
pub struct SavingArguments {
    /// Save the run to this file as it goes, and resume from it if it is there
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// The least time between two checkpoints
    #[arg(long, value_name = "SECONDS", default_value = "3", value_parser = seconds, requires = "checkpoint")]
    pub checkpoint_every: Duration,
}

#[derive(Args)]
pub struct StagingArguments {
    /// Stage a failure of each GPU after N readbacks, for tests
    #[arg(long, hide = true, value_name = "loss|zeros|hang=N", value_parser = mishap)]
    mishap: Option<(Mishap, usize)>,
}

#[derive(Args)]
pub struct MergeArguments {
    /// The checkpoint of every shard, in any order
    #[arg(required = true, value_name = "CHECKPOINT")]
    pub checkpoints: Vec<PathBuf>,
    /// Where the model is now, if it has moved
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Where a file that was given with --table is now
    #[arg(long, value_name = "NAME=PATH", value_parser = assignment)]
    pub table: Vec<(String, String)>,
    /// How to write the results [default: as the shards of --all did, or else table]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// Write the results to a file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct ImportArguments {
    /// An export of HSR-Scanner or reliquary_archiver, a save file of the Fribbels optimizer, or a GOOD file
    pub file: PathBuf,
    /// Give each item the main stat that it would have at its top level
    #[arg(long)]
    pub max_level: bool,
    /// Write the table to a file
    #[arg(short, long, value_name = "FILE.csv")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct IterateArguments {
    #[command(flatten)]
    pub model: ModelArguments,
    /// Give up on a candidate after this many steps [default: go on until all have finished]
    #[arg(long, value_name = "N", value_parser = count)]
    max_steps: Option<u64>,
    /// The reals of `step` and `until`
    #[arg(long, value_enum, default_value_t)]
    precision: PrecisionName,
    /// Draw the candidates of two picks, rows and then columns; rows of text then need --format or --output
    #[arg(long, value_name = "FILE.png", conflicts_with = "count")]
    pub image: Option<PathBuf>,
    /// The shown value that colours the image [default: step]
    #[arg(long, visible_alias = "colour", value_name = "NAME", requires = "image")]
    pub color: Option<String>,
    /// Only the first K to finish
    #[arg(long, value_name = "K", conflicts_with = "count")]
    top: Option<usize>,
    /// Only the number that finish
    #[arg(long)]
    count: bool,
    #[command(flatten)]
    scope: ScopeArguments,
    #[command(flatten)]
    pub saving: SavingArguments,
    #[command(flatten)]
    staging: StagingArguments,
    #[command(flatten)]
    pub run: RunArguments,
}

#[derive(Args)]
pub struct MachineArguments {
    /// What does the work
    #[arg(long, value_enum, default_value_t)]
    pub backend: BackendName,
    /// How many threads the CPU uses [default: one for each core]
    #[arg(long, value_name = "N", value_parser = threads)]
    pub threads: Option<NonZero<usize>>,
    /// The bits of the CPU's vectors: 128, 256 or 512 [default: the most that it has]
    #[arg(long, value_name = "BITS", value_parser = width, env = "TROMMEL_VECTOR_WIDTH")]
    pub vector_width: Option<Width>,
}

#[derive(Args)]
pub struct RunArguments {
    #[command(flatten)]
    machine: MachineArguments,
    /// How to write the results [default: table]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// Write the results to a file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write the counts and the times of the run to a JSON file
    #[arg(long, value_name = "FILE")]
    pub summary: Option<PathBuf>,
}

#[derive(Args)]
pub struct ExplainArguments {
    #[command(flatten)]
    pub model: ModelArguments,
    /// The number of the candidate
    #[arg(long, value_name = "N", required_unless_present = "pick", conflicts_with = "pick")]
    pub number: Option<u128>,
    /// A pick of the candidate, once for each: a value, a row's name, or # and a row's number; commas between items
    #[arg(long, value_name = "NAME=ITEMS", value_parser = assignment)]
    pub pick: Vec<(String, String)>,
}

#[derive(Args)]
pub struct EmitArguments {
    #[command(flatten)]
    pub model: ModelArguments,
    /// What to print
    #[arg(value_enum, default_value_t)]
    pub code: Code,
    /// For a document, print a JavaScript module that runs it in a browser
    #[arg(long, conflicts_with = "code")]
    pub standalone: bool,
    #[command(flatten)]
    goal: GoalArguments,
    /// The reals of `step` and `until`
    #[arg(long, value_enum, default_value_t)]
    precision: PrecisionName,
}

impl ModelArguments {
    fn overrides(&self) -> Overrides {
        let mut overrides = Overrides::default();
        for (name, value) in &self.set {
            overrides = overrides.set(name, value);
        }
        for (name, path) in &self.table {
            overrides = overrides.table(name, path);
        }
        overrides
    }

    /// Compiles the model, and prints its warnings.
    pub fn load(&self) -> Result<Model, Failure> {
        let model = Model::from_file(&self.model, &self.overrides())?;
        model.warnings().iter().for_each(note);
        Ok(model)
    }

    /// The same for each member in a file. A warning that several have is printed once.
    pub fn load_members(&self, path: &Path) -> Result<Members, Failure> {
        let members = Members::from_files(&self.model, path, &self.overrides())?;
        let warnings = members.models().iter().flat_map(Model::warnings).map(ToString::to_string);
        warnings.collect::<IndexSet<_>>().iter().for_each(note);
        Ok(members)
    }
}

/// Settings with an option, if it was given.
fn with<T>(settings: Settings, option: Option<T>, set: impl FnOnce(Settings, T) -> Settings) -> Settings {
    match option {
        Some(value) => set(settings, value),
        None => settings,
    }
}

impl ScopeArguments {
    fn settings(&self, goal: Option<Goal>) -> Settings {
        let settings = with(Settings::default().baseline(self.baseline), goal, Settings::goal);
        with(settings, self.range.clone(), Settings::range)
    }
}

impl StagingArguments {
    pub fn tuning(&self) -> Tuning {
        let mut tuning = Tuning::default();
        tuning.mishap = self.mishap;
        tuning
    }
}

impl GoalArguments {
    fn goal(&self) -> Option<Goal> {
        self.top.map(Goal::Top).or(self.all.then_some(Goal::All)).or(self.count.then_some(Goal::Count))
    }

    fn settings(&self) -> Settings {
        self.scope.settings(self.goal())
    }
}

impl RunArguments {
    /// Whether the choice of back end is left to Trommel.
    pub fn is_automatic(&self) -> bool {
        matches!(self.machine.backend, BackendName::Auto)
    }

    pub fn format(&self) -> OutputFormat {
        self.format.unwrap_or_default().into()
    }

    /// Fails if a checkpoint would replace an output, of which the command may have a further one.
    pub fn check_checkpoint(&self, path: &Path, further: &Option<PathBuf>) -> Result<(), Failure> {
        let own_files =
            [path.to_owned(), path.with_added_extension("numbers")].map(|own| std::path::absolute(own).ok());
        let mut outputs = [&self.output, &self.summary, further].into_iter().flatten();
        let is_output = outputs.any(|output| own_files.contains(&std::path::absolute(output).ok()));
        if is_output { Err(Failure::checkpoint(path, "it is also an output")) } else { Ok(()) }
    }

    fn apply(&self, settings: Settings) -> Settings {
        let settings = with(settings, self.machine.threads, Settings::threads);
        with(settings, self.machine.vector_width, Settings::width).backend(self.machine.backend.into())
    }
}

impl IterateArguments {
    pub fn settings(&self) -> Settings {
        let settings = self
            .scope
            .settings(self.top.map(Goal::Top).or(self.count.then_some(Goal::Count)))
            .tuning(self.staging.tuning());
        self.run.apply(with(settings, self.max_steps, Settings::max_steps).precision(self.precision.into()))
    }
}

impl EmitArguments {
    pub fn settings(&self) -> Settings {
        self.goal.settings().precision(self.precision.into())
    }
}
