//! One number, as written.

/// The most digits after the point that an exact number may have. A double still holds ten to this power.
const LARGEST_SCALE: i64 = 300;

/// The value of a numeral.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// `digits / 10^scale`, with the least scale that is exact.
    Exact {
        /// The number without its point.
        digits: i128,
        /// How many digits follow the point.
        scale: u32,
    },
    /// The nearest float to a numeral that 128 bits cannot hold.
    Rounded(f64),
}

impl Number {
    /// Reads digits with an optional sign, point and exponent. Words such as `inf` and `NaN` are not numbers.
    pub fn parse(text: &str) -> Option<Number> {
        if !Number::is_numeral(text) {
            return None;
        }
        let rounded = text.parse::<f64>().ok().filter(|value| value.is_finite())?;
        Some(exact(text).unwrap_or(Number::Rounded(rounded)))
    }

    /// Whether a text has only the letters of a plain numeral.
    pub(crate) fn is_numeral(text: &str) -> bool {
        text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte))
    }

    /// The digits of the same number with `scale` of them after the point, if they fit.
    pub fn digits_at(self, scale: u32) -> Option<i128> {
        match self {
            Number::Exact { digits: 0, .. } => Some(0),
            Number::Exact { digits, scale: own } => digits.checked_mul(10_i128.checked_pow(scale.checked_sub(own)?)?),
            Number::Rounded(_) => None,
        }
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        match self {
            Number::Exact { digits, scale } => format!("{digits}e-{scale}").parse().expect("a valid numeral"),
            Number::Rounded(value) => value,
        }
    }
}

/// The exact value of a valid numeral, if its digits fit.
fn exact(text: &str) -> Option<Number> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = [whole, fraction].concat();
    let significant = all.trim_end_matches('0');
    if !significant.contains(|digit: char| digit.is_ascii_digit()) {
        return Some(Number::Exact { digits: 0, scale: 0 });
    }
    // Trailing zeros and the exponent move the point. If it moves past the digits, they are padded.
    let zeros = (all.len() - significant.len()) as i64;
    let scale = fraction.len() as i64 - zeros - i64::from(exponent.parse::<i32>().ok()?);
    let padding = 10_i128.checked_pow(u32::try_from((-scale).max(0)).ok()?)?;
    let digits = significant.parse::<i128>().ok()?.checked_mul(padding)?;
    (scale <= LARGEST_SCALE).then_some(Number::Exact { digits, scale: scale.max(0) as u32 })
}
