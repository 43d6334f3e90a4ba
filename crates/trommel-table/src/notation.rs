//! Numbers as people write them: with a decimal comma, separators of thousands, a currency or a percent sign.

use crate::Number;

/// What marks the decimals. The other may then separate thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    Point,
    Comma,
}

/// A reading that the file does not make certain, with the place of the first cell that it bears on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]

pub enum Remark {
    /// `12.5%` has been read as 12.5, and not 0.125.
    Percent(usize),
    /// The comma of `1,200` has been taken to separate thousands.
    Thousands(usize),
    /// The point of `1.200` has been taken to mark decimals, in a file with semicolons.
    Decimals(usize),
}

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];
const SPACES: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

pub(crate) fn parse(cell: &str, mark: Mark) -> Option<Number> {
    if mark == Mark::Point
        && let Some(plain) = Number::parse(cell)
    {
        return Some(plain);
    }
    let bracketed = cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    fn bare(text: &str) -> &str {
        text.trim_matches(|letter: char| CURRENCIES.contains(&letter) || letter.is_whitespace())
    }
    let signed = bare(bracketed.unwrap_or(cell).trim_end_matches('%'));
    let negated = signed.strip_prefix(['-', '−']);
    let (decimal, thousands) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
    let size = bare(negated.unwrap_or(signed));
    let (whole, fraction) = size.split_once(decimal).map_or((size, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<_> = whole.split(|letter| letter == thousands || SPACES.contains(&letter)).collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    let sign = if bracketed.or(negated).is_some() { "-" } else { "" };
    let numeral =
        format!("{sign}{}{}", groups.concat(), fraction.map_or(String::new(), |fraction| format!(".{fraction}")));
    Number::parse(&numeral).filter(|_| groups.len() == 1 || is_grouped)
}

/// The mark that a cell can only have been written with, if there is one.
pub(crate) fn evidence(cell: &str) -> Option<Mark> {
    match [Mark::Point, Mark::Comma].map(|mark| cell.contains(['.', ',']) && parse(cell, mark).is_some()) {
        [true, false] => Some(Mark::Point),
        [false, true] => Some(Mark::Comma),
        _ => None,
    }
}
