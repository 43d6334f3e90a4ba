//! The command line.

use std::num::NonZero;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, ValueEnum};
use trommel::checkpoint::OutputFormat;
use trommel::{Backend, Goal, Mishap, Model, Overrides, Precision, Settings, Tuning, Width};

use crate::failure::{Failure, note};
use crate::graph::GraphArguments;
use crate::serve::ServeArguments;
use crate::values::{assignment, count, mishap, range, seconds, shard, size, threads, width};

/// Tries everything and keeps the few: exact exhaustive search on any GPU or CPU.
#[derive(Parser)]
#[command(name = "trommel", version)]
pub enum Command {
    /// Find the best results of a model, all of them, or their number
    Search(SearchArguments),
    /// Run the candidates of a model step by step, and report them in the order in which they finish
    Iterate(IterateArguments),
    /// Run a shader-graph document
    Run(GraphArguments),
    /// Open a workbench in the browser
    Serve(ServeArguments),
    /// Join the results of shards, given their checkpoints
    Merge(MergeArguments),
    /// Turn a Honkai: Star Rail inventory into a table
    Import(ImportArguments),
    /// Show every let, each require and the score of one candidate
    Explain(ExplainArguments),
    /// Validate a model or a shader-graph document; for a model, print the size of its space
    Check(ModelArguments),
    /// Print the IR or the WGSL of a model, or the WGSL or a JavaScript module of a document
    Emit(EmitArguments),
    /// List the GPUs and the CPU
    Devices,
}

#[derive(Args)]
pub struct ModelArguments {
    /// The model file
    pub model: PathBuf,
    /// Replace a param
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Replace the file of a table, a matrix or a key set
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
pub struct SearchArguments {
    #[command(flatten)]
    pub model: ModelArguments,
    #[command(flatten)]
    goal: GoalArguments,
    /// Sweep the whole space, without ruling out parts of it by their bounds
    #[arg(long)]
    no_prune: bool,
    /// Search only the Ith of N equal parts, from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(u32, u32)>,
    /// Stop after this long with what has been found, and exit with 3
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time_limit: Option<Duration>,
    /// The most memory for merged states, such as 500M or 8G [default: half of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<usize>,
    /// Start with the best results in the checkpoint of another search of this model, and prune with their bar
    #[arg(long, value_name = "CHECKPOINT", conflicts_with_all = ["all", "count"])]
    pub start_from: Vec<PathBuf>,
    /// Save the search to this file as it goes, and resume from it if it is there
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// The least time between two checkpoints
    #[arg(long, value_name = "SECONDS", default_value = "3", value_parser = seconds, requires = "checkpoint")]
    pub checkpoint_every: Duration,
    /// The most GPUs to use [default: the best, and all others of the same model]
    #[arg(long, value_name = "N", value_parser = threads)]
    gpus: Option<NonZero<usize>>,
    /// Stage a failure of each GPU after N readbacks, for tests
    #[arg(long, hide = true, value_name = "loss|zeros|hang=N", value_parser = mishap)]
    mishap: Option<(Mishap, usize)>,
    #[command(flatten)]
    pub run: RunArguments,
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
    /// A save file of the Fribbels optimizer, or an export of HSR-Scanner in its version 4
    pub file: PathBuf,
    /// Give each relic the main stat that it would have at its top level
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

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum BackendName {
    /// The CPU or a hardware GPU, whichever suits the job
    #[default]
    Auto,
    /// The best GPU, even a software one
    Gpu,
    /// Native vector code on all cores
    Cpu,
    /// The interpreter, which defines the answer
    Reference,
}

impl From<BackendName> for Backend {
    fn from(name: BackendName) -> Self {
        match name {
            BackendName::Auto => Backend::Auto,
            BackendName::Gpu => Backend::Gpu,
            BackendName::Cpu => Backend::Cpu,
            BackendName::Reference => Backend::Reference,
        }
    }
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum PrecisionName {
    /// 32 bits: faster, above all on a GPU
    Single,
    /// 64 bits
    #[default]
    Double,
}

impl From<PrecisionName> for Precision {
    fn from(name: PrecisionName) -> Self {
        match name {
            PrecisionName::Single => Precision::Single,
            PrecisionName::Double => Precision::Double,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Aligned columns, for people
    #[default]
    Table,
    /// Comma-separated values, for spreadsheets
    Csv,
    /// One JSON object a line, for programs
    Jsonl,
}

impl From<Format> for OutputFormat {
    fn from(format: Format) -> Self {
        match format {
            Format::Table => OutputFormat::Table,
            Format::Csv => OutputFormat::Csv,
            Format::Jsonl => OutputFormat::Jsonl,
        }
    }
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Code {
    /// The shaders that a GPU would run
    #[default]
    Wgsl,
    /// The model as the interpreter runs it
    Ir,
}

impl ModelArguments {
    /// Compiles the model, and prints its warnings.
    pub fn load(&self) -> Result<Model, Failure> {
        let mut overrides = Overrides::default();
        for (name, value) in &self.set {
            overrides = overrides.set(name, value);
        }
        for (name, path) in &self.table {
            overrides = overrides.table(name, path);
        }
        let model = Model::from_file(&self.model, &overrides)?;
        for warning in model.warnings() {
            note(warning);
        }
        Ok(model)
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

    fn apply(&self, settings: Settings) -> Settings {
        let settings = with(settings, self.machine.threads, Settings::threads);
        with(settings, self.machine.vector_width, Settings::width).backend(self.machine.backend.into())
    }
}

impl SearchArguments {
    pub fn goal(&self, model: &Model) -> Goal {
        self.goal.goal().unwrap_or(Goal::usual(model.score().is_some()))
    }

    pub fn settings(&self) -> Settings {
        let mut tuning = Tuning::default();
        tuning.mishap = self.mishap;
        let settings = self.goal.settings().prune(!self.no_prune).tuning(tuning);
        let settings = with(settings, self.shard, |settings, (shard, shards)| settings.shard(shard, shards));
        let settings = with(settings, self.memory, Settings::memory);
        self.run.apply(with(settings, self.gpus, Settings::gpus))
    }
}

impl IterateArguments {
    pub fn settings(&self) -> Settings {
        let settings = self.scope.settings(self.top.map(Goal::Top).or(self.count.then_some(Goal::Count)));
        self.run.apply(with(settings, self.max_steps, Settings::max_steps).precision(self.precision.into()))
    }
}

impl EmitArguments {
    pub fn settings(&self) -> Settings {
        self.goal.settings().precision(self.precision.into())
    }
}
