//! The `explain` command.

use std::io::{Write, stdout};

use trommel::Explanation;
use trommel::text::explanation_lines;
use unicode_width::UnicodeWidthStr;

use crate::arguments::ExplainArguments;
use crate::failure::Failure;

/// A longer label does not push the other values to the right.
const WIDEST_LABEL: usize = 40;

pub fn run(arguments: &ExplainArguments) -> Result<(), Failure> {
    let model = arguments.model.load()?;
    let number = match arguments.number {
        Some(number) => number,
        None => model.number_of(&arguments.pick)?,
    };
    let explanation = Explanation::new(&model, number)?;
    let lines = explanation_lines(&explanation);
    let width = lines.iter().map(|(label, _)| label.width()).filter(|&width| width <= WIDEST_LABEL).max().unwrap_or(0);
    for (label, value) in lines {
        writeln!(stdout(), "{label}{}  {value}", " ".repeat(width.saturating_sub(label.width())))?;
    }
    Ok(())
}
