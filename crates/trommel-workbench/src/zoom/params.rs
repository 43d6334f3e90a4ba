//! The params that a zoom may change.

use indexmap::IndexMap;

/// The most numbers that are fitted. Each costs several compilations of the model in every round.
const MOST_NUMBERS: usize = 64;

/// The params that are written as a number, or as a list of numbers.
pub struct Params {
    /// For each its name, and its length if it is a list.
    shapes: Vec<(String, Option<usize>)>,
    pub numbers: Vec<f64>,
}

impl Params {
    pub fn new<'a>(texts: impl Iterator<Item = (&'a str, &'a str)>) -> Params {
        let mut params = Params { shapes: Vec::new(), numbers: Vec::new() };
        for (name, written) in texts {
            let list = written.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            let numbers =
                list.unwrap_or(written).split(',').map(|numeral| numeral.trim().replace('_', "").parse().ok());
            let numbers: Vec<f64> = numbers.collect::<Option<_>>().unwrap_or_default();
            if (1..=MOST_NUMBERS - params.numbers.len()).contains(&numbers.len()) {
                params.shapes.push((name.to_owned(), list.map(|_| numbers.len())));
                params.numbers.extend(numbers);
            }
        }
        params
    }

    /// The params that these numbers change, as a model would write them.
    pub fn written(&self, numbers: &[f64]) -> IndexMap<&str, String> {
        let mut first = 0;
        let mut changed = IndexMap::new();
        for (name, length) in &self.shapes {
            let own = first..first + length.unwrap_or(1);
            first = own.end;
            let new = &numbers[own.clone()];
            if *new != self.numbers[own] {
                let text = if length.is_some() { format!("{new:?}") } else { format!("{:?}", new[0]) };
                changed.insert(name.as_str(), text);
            }
        }
        changed
    }
}
