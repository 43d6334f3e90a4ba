//! Delimited text.

use crate::grid::{Grid, Row, SAMPLED_ROWS, usual_width};
use crate::{Error, Format};

/// The rows that are not blank, with their cells trimmed.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Result<Row, Error>> {
    let mut reader = csv::ReaderBuilder::new();
    let records = reader
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes())
        .into_records();
    let rows = records.map(|record| {
        record.map(|cells| (cells.position().map_or(0, |at| at.line() as usize), cells)).map_err(Error::from)
    });
    rows.filter(|row| !row.as_ref().is_ok_and(|(_, cells)| cells.as_slice().is_empty()))
}

/// The delimiter is the one that cuts most rows alike. A comma comes last in a tie, since it may mark decimals.
pub(crate) fn read(text: &str, format: Format, has_header: bool) -> Result<Grid, Error> {
    let agreement = |&delimiter: &u8| {
        let (width, count) = usual_width(&rows(text, delimiter).take(SAMPLED_ROWS).flatten().collect::<Vec<_>>());
        if width > 1 { count } else { 0 }
    };
    let best = b",|;\t".iter().copied().max_by_key(agreement).filter(|best| agreement(best) > 0);
    let delimiter = best.filter(|_| format != Format::Tsv).unwrap_or(if format == Format::Tsv { b'\t' } else { b',' });
    // Spreadsheets take a first line such as this for the name of the delimiter.
    let rows = rows(text, delimiter).skip(text.starts_with("sep=").into());
    Ok(Grid { delimiter: Some(delimiter), ..Grid::from_rows(rows, has_header)? })
}
