//! The pixels of an iteration, and the colours that `--image` would give them.

use serde_json::{Value, json};
use trommel::{Columns, Error, ItemType, Iteration, Model, Palette};

pub struct Pixels {
    /// Those that have not been sent: for each its step, its number, the value that colours it as a single, and if it
    /// `is_exact` that value's own 64 bits. A fault is a NaN whose own bits are zero.
    /// They go in whole waves, since a part of one would show as a stripe.
    pub bytes: Vec<u8>,
    is_exact: bool,
    /// The place and the type of the shown value that colours them, if the step does not.
    shown: Option<(usize, ItemType)>,
    /// By candidate number. It is a NaN for one that has not finished.
    values: Vec<f64>,
}

impl Pixels {
    pub fn new(model: &Model, pixels: usize, color: Option<&str>, is_exact: bool) -> Pixels {
        let shown = model.shows().iter().find(|field| Some(field.name()) == color && model.is_number(field));
        let shown = shown.map(|field| field.places().start).map(|place| (place, model.item_types()[place]));
        Pixels { bytes: Vec::new(), is_exact, shown, values: vec![f64::NAN; pixels] }
    }

    /// How to read a value's own bits.
    pub fn kind(&self) -> &'static str {
        match self.shown {
            Some((_, ItemType::Real)) => "real",
            Some((_, ItemType::Bool)) => "bool",
            Some((_, ItemType::U64)) | None => "u64",
            Some((_, ItemType::Int | ItemType::Text | ItemType::Row(_))) => "int",
        }
    }

    /// The knots of the palette for the pixels so far.
    pub fn knots(&self) -> Value {
        json!(Palette::fitting(&self.values).knots())
    }

    fn push(&mut self, step: u64, number: u128, value: f64, word: u64) {
        let words = [u32::try_from(step).unwrap_or(u32::MAX), number as u32, (value as f32).to_bits()];
        self.bytes.extend(words.map(u32::to_le_bytes).as_flattened());
        if self.is_exact {
            self.bytes.extend(word.to_le_bytes());
        }
        self.values[number as usize] = value;
    }

    fn push_shown(&mut self, columns: &Columns, (place, ty): (usize, ItemType)) {
        let column = &columns.items[place];
        for (at, &word) in column.words.iter().enumerate() {
            let value = match ty {
                _ if column.faults.binary_search(&at).is_ok() => f64::NAN,
                ItemType::Real => f64::from_bits(word),
                ItemType::U64 => word as f64,
                ItemType::Int | ItemType::Bool | ItemType::Text | ItemType::Row(_) => word.cast_signed() as f64,
            };
            self.push(columns.steps[at], columns.numbers[at], value, word);
        }
    }

    /// Takes the next wave, and says whether there was one.
    pub fn gather(&mut self, iteration: &mut Iteration<'_>) -> Result<bool, Error> {
        let Some(shown) = self.shown else {
            let Some(wave) = iteration.next_wave()? else { return Ok(false) };
            for (step, number) in wave.iter() {
                self.push(step, number, step as f64, step);
            }
            return Ok(true);
        };
        while let Some(columns) = iteration.next_columns()? {
            self.push_shown(&columns, shown);
            if !iteration.has_unread() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
