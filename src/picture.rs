//! An iteration as a picture: a pixel for each candidate.

use std::fs::File;
use std::io::{self, BufWriter};

use trommel::{Datum, Field, Found, Model, Palette, Wave};

use crate::failure::Failure;

/// Each pixel holds a double until the end, so the largest picture takes 2 GiB.
const MOST_PIXELS: u128 = 1 << 28;

pub struct Picture<'a> {
    width: u32,
    /// What colours a pixel, if not its step.
    shown: Option<&'a Field>,
    /// By candidate number. It is a NaN for one that has not finished or has no number to show.
    values: Vec<f64>,
}

impl<'a> Picture<'a> {
    pub fn new(model: &'a Model, colored_by: Option<&str>) -> Result<Self, Failure> {
        let refuse = |cause: String| Failure::BadInput(format!("error: {cause}"));
        let space = &model.problem().space;
        let [width, _] = model.grid().ok_or_else(|| {
            refuse("`--image` needs a model with two picks of one item each: rows, then columns".to_owned())
        })?;
        if space.size() > MOST_PIXELS {
            return Err(refuse(format!(
                "an image has at most {MOST_PIXELS} pixels, and this one would have {}",
                space.size()
            )));
        }
        let shown = match colored_by.map(|name| (name, model.shows().iter().find(|field| field.name() == name))) {
            None | Some(("step", None)) => None,
            Some((_, Some(field))) if model.is_number(field) => Some(field),
            Some((name, Some(_))) => {
                return Err(refuse(format!("`--color` needs one number, and `{name}` is not that")));
            }
            Some((name, None)) => {
                let names: String = model.shows().iter().map(|field| format!(", `{}`", field.name())).collect();
                return Err(refuse(format!("the model does not show `{name}`; `--color` can be `step`{names}")));
            }
        };
        Ok(Picture { width: width as u32, shown, values: vec![f64::NAN; space.size() as usize] })
    }

    /// Paints a wave, and says so, if steps are what colours the picture.
    pub fn paint_steps(&mut self, wave: &Wave) -> bool {
        if self.shown.is_some() {
            return false;
        }
        for (step, number) in wave.iter() {
            self.values[number as usize] = step as f64;
        }
        true
    }

    /// Paints a candidate, if a shown value is what colours the picture.
    pub fn paint_shown(&mut self, found: &Found<'_>) {
        let Some(field) = self.shown else { return };
        self.values[found.number() as usize] = match found.items(field)[0] {
            Datum::Bool(value) => value.into(),
            Datum::Int(value) => value as f64,
            Datum::U64(value) => value as f64,
            Datum::Real(value) => value,
            Datum::Null | Datum::Text(_) | Datum::Row { .. } => f64::NAN,
        };
    }

    pub fn save(self, file: File) -> io::Result<()> {
        let pixels = Palette::fitting(&self.values).color_all(&self.values);
        let mut encoder = png::Encoder::new(BufWriter::new(file), self.width, self.values.len() as u32 / self.width);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(pixels.as_flattened())?;
        Ok(writer.finish()?)
    }
}
