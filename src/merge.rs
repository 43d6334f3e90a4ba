//! The `merge` command: the output of a whole search, from the checkpoints of its shards.

use trommel::Goal;
use trommel::checkpoint::{Merge, OutputFormat};

use crate::arguments::{MergeArguments, ModelArguments};
use crate::failure::Failure;
use crate::output::{Sheet, Sink};

pub fn run(arguments: &MergeArguments) -> Result<(), Failure> {
    let merge = Merge::open(&arguments.checkpoints)?;
    let source = merge.source();
    let moved = ModelArguments {
        model: arguments.model.clone().unwrap_or_else(|| source.model.clone()),
        set: source.set.clone(),
        table: [&source.table[..], &arguments.table].concat(),
    };
    let model = moved.load()?;
    let inputs = [model.files(), &merge.files()].concat();
    let format = arguments.format.map(OutputFormat::from).or(merge.output_format()).unwrap_or(OutputFormat::Table);
    let mut search = merge.search(&model)?;
    let sheet = Sheet { is_per_row: search.is_per_row(), ..Sheet::of(std::slice::from_ref(&model)) };
    let mut sink = Sink::new(sheet, format, arguments.output.as_deref(), &inputs, None)?;
    if search.goal() == Goal::Count {
        return Ok(sink.count(search.finish()?.results)?);
    }
    for found in search {
        sink.print(&found?)?;
    }
    Ok(sink.finish()?)
}
