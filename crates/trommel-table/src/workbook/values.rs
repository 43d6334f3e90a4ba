//! The text and the value of a workbook's cell.

use calamine::{DataRef, ExcelDateTime};

use crate::Moment;
use crate::cells::Value;

/// The serial of 1 January 10000 in the 1900 system. A spreadsheet shows no date from there on.
const END_OF_DATES: f64 = 2_958_466.0;

/// A whole number is padded with zeros to `digits`.
pub(super) fn read(data: &DataRef<'_>, digits: usize, is_1904: bool) -> (String, Value) {
    match data {
        // A spreadsheet shows 15 digits, and what lies past them is the noise of binary fractions.
        DataRef::Float(number) if number.fract() != 0.0 => {
            let rounded: f64 = format!("{number:.14e}").parse().unwrap_or(*number);
            (rounded.to_string(), Value::Number)
        }
        DataRef::Float(number) => (format!("{number:0digits$}"), Value::Number),
        DataRef::Int(number) => (number.to_string(), Value::Number),
        DataRef::DateTime(serial) => match moment(serial) {
            Some(moment) => (moment.to_string(), Value::Days(serial.as_f64())),
            None => (serial.as_f64().to_string(), Value::Number),
        },
        DataRef::DateTimeIso(text) => match Moment::parse(text.trim_end_matches('Z')) {
            Some(moment) => (moment.to_string(), Value::Days(moment.serial(is_1904))),
            None => (text.trim().to_owned(), Value::Written),
        },
        other => (calamine::Data::from(other.clone()).to_string().trim().to_owned(), Value::Written),
    }
}

/// What a number with the format of a date or a time stands for, unless it is outside the calendar.
fn moment(serial: &ExcelDateTime) -> Option<Moment> {
    let days = serial.as_f64();
    // A time of day is a serial with no whole days.
    if days.abs() < 1.0 || serial.is_duration() && days.abs() < END_OF_DATES {
        return Some(Moment::of_span(days));
    }
    if !(1.0..END_OF_DATES).contains(&days) {
        return None;
    }
    let (year, month, day, hour, minute, second, milli) = serial.to_ymd_hms_milli();
    let seconds = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
    Some(Moment { date: Some([year.into(), month.into(), day.into()]), millis: seconds * 1000 + i64::from(milli) })
}
