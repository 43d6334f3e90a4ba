//! The items that nobody needs.

use crate::{Error, Model, Search, Settings};

/// The rows of a table, from 1, that no result of any of some models picks. With [`Settings::within`], only results near
/// their model's best count. A search that runs out of time gives [`Error::Interrupted`], since it proves nothing.
///
/// ```
/// use trommel::table::{CellType, Data};
/// use trommel::{Model, Overrides, Settings, unused_rows};
///
/// let gear = Data::from_columns([("power", CellType::Number, ["10", "2", "9"])])?;
/// let text = "table gear\npick item from gear\nmaximize item.power";
/// let model = Model::from_text(text, &Overrides::default().data("gear", gear))?;
/// assert_eq!(unused_rows(&[model], "gear", &Settings::default().within(20.0))?, [2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn unused_rows(models: &[Model], table: &str, settings: &Settings) -> Result<Vec<usize>, Error> {
    let settings = settings.clone().per_row(table);
    let files = || models.iter().filter_map(|model| model.data().iter().find(|(name, _)| name == table));
    if files().zip(files().skip(1)).any(|((_, one), (_, other))| one.fingerprint() != other.fingerprint()) {
        return Err(Error::Question(format!("the models have different tables named `{table}`")));
    }
    let mut is_used = Vec::new();
    for model in models {
        let mut search = Search::new(model, &settings)?;
        let rows = model.tables().iter().find(|(name, _)| name == table).map_or(0, |(_, table)| table.rows());
        is_used.resize(rows, false);
        for found in &mut search {
            is_used[found?.row().expect("it is the best of a row") - 1] = true;
        }
        if search.is_out_of_time() {
            return Err(Error::Interrupted);
        }
    }
    Ok((1..).zip(is_used).filter(|&(_, is_used)| !is_used).map(|(row, _)| row).collect())
}
