//! Tables as singles. Each is converted once for all its look-ups and all layouts.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use trommel_ir::{Table, Type, Value};

use super::estimate::LIMIT;

/// A table is tame if no entry is more than this many times its median. An error sized for the greatest then leaves a
/// usual entry two thirds of its bits.
const TAME_TABLE_SPREAD: f64 = 256.0;

/// A table of `f32`, scaled by its median size.
#[derive(Clone)]
pub(super) struct Singles {
    pub scale: f64,
    pub entries: Arc<Table>,
    pub range: (f64, f64),
    /// Whether each entry is too large for that scale, or no number.
    pub untrusted: Arc<Table>,
    pub is_tame: bool,
}

impl Singles {
    fn new(table: &Table) -> Singles {
        let values: Vec<_> = table.values().iter().map(|value| value.to_f64(table.ty())).collect();
        let mut sizes: Vec<_> = values.iter().map(|value| value.abs()).filter(|size| size.is_normal()).collect();
        let middle = sizes.len() / 2;
        let usual = if sizes.is_empty() { 1.0 } else { *sizes.select_nth_unstable_by(middle, f64::total_cmp).1 };
        let largest = sizes.into_iter().fold(usual, f64::max);
        let trusted = |value: &f64| value.abs() <= usual * LIMIT / 2.0;
        let singles: Vec<_> =
            values.iter().map(|value| if trusted(value) { Type::F32.round(value / usual) } else { 0.0 }).collect();
        let range =
            singles.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(lo, hi), &value| (lo.min(value), hi.max(value)));
        Singles {
            scale: usual,
            entries: Table::new(Type::F32, singles.into_iter().map(Value::float).collect()),
            range,
            untrusted: Table::new(Type::Bool, values.iter().map(|value| Value::bool(!trusted(value))).collect()),
            is_tame: largest <= TAME_TABLE_SPREAD * usual,
        }
    }
}

/// The tables that have been converted.
#[derive(Default)]
pub(super) struct Converted(Mutex<FxHashMap<Arc<Table>, Singles>>);

impl Converted {
    pub fn singles(&self, table: &Arc<Table>) -> Singles {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(table.clone()).or_insert_with(|| Singles::new(table)).clone()
    }
}
