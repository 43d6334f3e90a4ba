//! The options' values that are chosen by name.

use clap::ValueEnum;
use trommel::checkpoint::OutputFormat;
use trommel::{Backend, By, Precision};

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
pub enum ByName {
    /// The sum of weight times score
    Total,
    /// The sum of weight times score over the member's best score alone
    #[default]
    Share,
    /// Each member in turn takes its best from what is left
    Priority,
}

impl From<ByName> for By {
    fn from(name: ByName) -> Self {
        match name {
            ByName::Total => By::Total,
            ByName::Share => By::Share,
            ByName::Priority => By::Priority,
        }
    }
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum PrecisionName {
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
