//! Reading the values of options.

use std::num::NonZero;
use std::ops::Range;
use std::time::Duration;

use trommel::{Mishap, Width};

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it needs an `=` between the name and the value")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

pub fn count(text: &str) -> Result<u64, &'static str> {
    text.replace('_', "").parse().map_err(|_| "it must be a whole number below 2^64")
}

pub fn threads(text: &str) -> Result<NonZero<usize>, String> {
    // Past the cores of a large machine, a number is a slip that would only exhaust its memory.
    const MOST: usize = 1024;
    let threads = text.parse::<NonZero<usize>>().ok();
    threads.filter(|threads| threads.get() <= MOST).ok_or(format!("it must be from 1 to {MOST}"))
}

pub fn width(text: &str) -> Result<Width, &'static str> {
    Width::ALL.into_iter().find(|width| width.bits().to_string() == text).ok_or("it must be 128, 256 or 512")
}

pub fn range(text: &str) -> Result<Range<u128>, String> {
    let (start, end) = text.split_once("..").ok_or("it needs `..` between its two ends")?;
    let number = |text: &str, missing: u128| {
        let digits = text.trim().replace('_', "");
        if digits.is_empty() {
            return Ok(missing);
        }
        let number = match digits.strip_prefix("0x") {
            Some(hex) => u128::from_str_radix(hex, 16),
            None => digits.parse(),
        };
        number.map_err(|_| format!("`{text}` is not a whole number below 2^128"))
    };
    Ok(number(start, 0)?..number(end, u128::MAX)?)
}

/// A number of bytes, with a unit as in `500M`, `8 GB` or `1.5GiB`. Each unit is 1,024 of the one before.
pub fn size(text: &str) -> Result<usize, String> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = text[digits.len()..].to_lowercase();
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == unit.trim_end_matches(['b', 'i']));
    match (digits.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number >= 0.0 => Ok((number * 1024_f64.powi(power as i32)) as usize),
        _ => Err("expected a size, such as 500M or 8G".to_owned()),
    }
}

pub fn shard(text: &str) -> Result<(u32, u32), &'static str> {
    const REFUSAL: &str = "it must be I/N, with I from 1 to N";
    let (shard, shards) = text.split_once('/').ok_or(REFUSAL)?;
    let shard = shard.trim().parse().map_err(|_| REFUSAL)?;
    let shards = shards.trim().parse().map_err(|_| REFUSAL)?;
    if (1..=shards).contains(&shard) { Ok((shard, shards)) } else { Err(REFUSAL) }
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds| (0.0..=1e6).contains(seconds))
        .map(Duration::from_secs_f64)
        .ok_or("it must be from 0 to 1000000")
}

pub fn percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse::<f64>().ok();
    percent
        .filter(|percent| percent.is_finite() && *percent >= 0.0)
        .ok_or("it must be a percentage from 0 up, such as 2.5")
}

pub fn mishap(text: &str) -> Result<(Mishap, usize), &'static str> {
    let (name, after) = assignment(text)?;
    let mishap = match name.as_str() {
        "loss" => Mishap::Loss,
        "zeros" => Mishap::Zeros,
        "hang" => Mishap::Hang,
        _ => return Err("it must be loss, zeros or hang"),
    };
    Ok((mishap, count(&after)? as usize))
}
