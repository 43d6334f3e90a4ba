//! A numeral is read as the standard library reads it, and any cells are a column or get an error.
#![no_main]

use trommel::table::{Format, Keys, Matrix, Number, Table};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let (Some(number), Ok(expected)) = (Number::parse(text), text.parse::<f64>()) {
        let found = number.to_f64();
        assert!(found == expected || found.is_nan() && expected.is_nan(), "{found} is not {expected}");
    }
    for format in [Format::Csv, Format::Tsv, Format::Json, Format::JsonLines] {
        if let Ok(table) = Table::parse(text, format) {
            for place in 0..table.names().len() {
                table.column(place).ok();
            }
        }
        Matrix::parse(text, format).ok();
    }
    Keys::parse(text).ok();
});
