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
    /// The point of `1.200` has been taken to mark decimals, in a file where it could separate thousands.
    Decimals(usize),
}

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];
/// What may separate thousands beside either decimal mark: spaces of several widths, and Swiss apostrophes.
const SPACES: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

fn without_currency(text: &str) -> &str {
    text.trim_matches(|letter: char| CURRENCIES.contains(&letter) || letter.is_whitespace())
}

/// Whether the groups of a whole number's digits are thousands. That keeps `1,5` and `0,125` from being read as such.
fn are_thousands(groups: &[&str]) -> bool {
    let leads_well = (1..=3).contains(&groups[0].len()) && !groups[0].starts_with('0');
    leads_well && groups[1..].iter().all(|group| group.len() == 3)
}

/// The value of a cell such as `0xFF`. One of more than 64 bits, such as an address or a long digest, stays text.
pub(crate) fn hexadecimal(cell: &str) -> Option<Number> {
    let digits = cell.strip_prefix("0x").or(cell.strip_prefix("0X")).filter(|digits| !digits.starts_with('+'))?;
    Some(Number::Exact { digits: u64::from_str_radix(digits, 16).ok()?.into(), scale: 0 })
}

/// The number that a cell stands for, if its decimals follow this mark.
pub(crate) fn parse(cell: &str, mark: Mark) -> Option<Number> {
    if mark == Mark::Point
        && let Some(plain) = Number::parse(cell)
    {
        return Some(plain);
    }
    if let Some(whole) = hexadecimal(cell) {
        return Some(whole);
    }
    // Accountants put a negative amount in brackets.
    let bracketed = cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let signed = without_currency(bracketed.unwrap_or(cell).trim_end_matches('%'));
    let negated = signed.strip_prefix(['-', '−']);
    let sign = if bracketed.or(negated).is_some() { "-" } else { "" };
    let magnitude = without_currency(negated.unwrap_or(signed));

    let (decimal, thousands) = match mark {
        Mark::Point => ('.', ','),
        Mark::Comma => (',', '.'),
    };
    let (whole, point, fraction) = match magnitude.split_once(decimal) {
        Some((whole, fraction)) => (whole, ".", fraction),
        None => (magnitude, "", ""),
    };
    let groups: Vec<_> = whole.split(|letter| letter == thousands || SPACES.contains(&letter)).collect();
    if groups.len() > 1 && !are_thousands(&groups) {
        return None;
    }
    Number::parse(&format!("{sign}{}{point}{fraction}", groups.concat()))
}

/// The mark that a cell can only have been written with, if there is one.
pub(crate) fn evidence(cell: &str) -> Option<Mark> {
    if !cell.contains(['.', ',']) {
        return None;
    }
    match (parse(cell, Mark::Point), parse(cell, Mark::Comma)) {
        (Some(_), None) => Some(Mark::Point),
        (None, Some(_)) => Some(Mark::Comma),
        _ => None,
    }
}
