//! The `explain` command.

use std::io::{Write, stdout};

use trommel::Explanation;
use trommel::text::{cell, printable};
use unicode_width::UnicodeWidthStr;

use crate::arguments::ExplainArguments;
use crate::failure::Failure;

/// A longer label does not push the other values to the right.
const WIDEST_LABEL: usize = 40;

pub fn run(arguments: &ExplainArguments) -> Result<(), Failure> {
    let model = arguments.model.load()?;
    let explanation = Explanation::new(&model, arguments.number.map_or_else(|| model.number_of(&arguments.pick), Ok)?)?;
    let candidate = explanation.candidate();
    let mut lines = vec![("number".to_owned(), candidate.number().to_string())];
    lines.extend(model.picks().iter().map(|pick| (format!("pick {}", pick.name()), cell(candidate.items(pick)))));
    lines.extend(explanation.steps().map(|(step, items)| (step.name().to_owned(), cell(items))));
    lines.extend(model.shows().iter().map(|shown| (format!("show {}", shown.name()), cell(candidate.items(shown)))));
    lines.extend(candidate.score().map(|score| ("score".to_owned(), cell(&[score]))));
    lines.push(("result".to_owned(), if explanation.is_result() { "yes" } else { "no" }.to_owned()));
    let width = lines.iter().map(|(label, _)| label.width()).filter(|&width| width <= WIDEST_LABEL).max().unwrap_or(0);
    for (label, value) in lines {
        writeln!(stdout(), "{}{}  {value}", printable(&label), " ".repeat(width.saturating_sub(label.width())))?;
    }
    Ok(())
}
