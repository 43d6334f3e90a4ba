//! Dates and times, in the notation of ISO 8601.

use std::fmt;

const MILLIS_IN_DAY: i64 = 86_400_000;

/// A date, a date with a time, or a time alone, to the millisecond and without a zone.
///
/// It displays as `2024-02-29`, `2024-02-29T13:30:00` or `13:30:00`, with any milliseconds after a point. A date at
/// midnight has no time. A time alone may be a span, and so pass 24 hours or be negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Moment {
    /// The year, the month and the day.
    pub(crate) date: Option<[i64; 3]>,
    pub(crate) millis: i64,
}

impl Moment {
    /// Reads what it displays as. A space may stand for the `T`, and the seconds may be left out.
    pub fn parse(text: &str) -> Option<Moment> {
        if let Some(date) = parse_date(text) {
            return Some(Moment { date: Some(date), millis: 0 });
        }
        if let Some((date, time)) = text.split_once(['T', ' ']) {
            let millis = parse_time(time).filter(|&millis| millis < MILLIS_IN_DAY)?;
            return Some(Moment { date: Some(parse_date(date)?), millis });
        }
        let millis = match text.strip_prefix('-') {
            Some(span) => -parse_time(span)?,
            None => parse_time(text)?,
        };
        Some(Moment { date: None, millis })
    }

    /// A number that is greater for a later moment. Differences of ranks mean nothing.
    pub fn rank(self) -> i64 {
        let [year, month, day] = self.date.unwrap_or_default();
        ((year * 12 + month) * 31 + day) * MILLIS_IN_DAY + self.millis
    }
}

/// What a workbook needs. It holds a moment as a *serial*: the days since its epoch.
#[cfg(feature = "xlsx")]
impl Moment {
    pub(crate) fn of_span(days: f64) -> Moment {
        Moment { date: None, millis: (days * MILLIS_IN_DAY as f64).round() as i64 }
    }

    pub(crate) fn serial(self, is_1904: bool) -> f64 {
        // The 1900 system counts a 29 February 1900 that never was, so later dates count from 30 December 1899.
        let epoch = if is_1904 { [1904, 1, 1] } else { [1899, 12, 30] };
        let days = self.date.map_or(0, |date| day_number(date) - day_number(epoch));
        days as f64 + self.millis as f64 / MILLIS_IN_DAY as f64
    }
}

/// The days of the Gregorian calendar up to a date. Years start in March here, which puts a leap day last and makes
/// every five months 153 days long.
#[cfg(feature = "xlsx")]
fn day_number([year, month, day]: [i64; 3]) -> i64 {
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    let leap_days = year / 4 - year / 100 + year / 400;
    365 * year + leap_days + (153 * month + 2) / 5 + day
}

/// A number of digits alone, few enough to leave room for scaling.
fn natural(text: &str) -> Option<i64> {
    let value: u32 = text.parse().ok().filter(|_| !text.starts_with('+'))?;
    Some(value.into())
}

fn parse_date(text: &str) -> Option<[i64; 3]> {
    let (year, rest) = text.split_once('-').filter(|(year, _)| year.len() == 4)?;
    let (month, day) = rest.split_once('-')?;
    let month = natural(month).filter(|month| (1..=12).contains(month))?;
    let day = natural(day).filter(|day| (1..=31).contains(day))?;
    Some([natural(year)?, month, day])
}

/// The milliseconds in hours and minutes, with any seconds and their fraction.
fn parse_time(text: &str) -> Option<i64> {
    let (hours, rest) = text.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let (seconds, fraction) = seconds.split_once('.').unwrap_or((seconds, "0"));
    let sixtieths = |text: &str| natural(text).filter(|&count| count < 60);
    let seconds = (natural(hours)? * 60 + sixtieths(minutes)?) * 60 + sixtieths(seconds)?;
    natural(fraction)?;
    Some(seconds * 1000 + natural(&format!("{fraction:0<3.3}"))?)
}

impl fmt::Display for Moment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.date {
            Some([year, month, day]) if self.millis == 0 => return write!(out, "{year:04}-{month:02}-{day:02}"),
            Some([year, month, day]) => write!(out, "{year:04}-{month:02}-{day:02}T")?,
            None if self.millis < 0 => out.write_str("-")?,
            None => {}
        }
        let seconds = self.millis.unsigned_abs() / 1000;
        write!(out, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        match self.millis.unsigned_abs() % 1000 {
            0 => Ok(()),
            fraction => write!(out, ".{fraction:03}"),
        }
    }
}
