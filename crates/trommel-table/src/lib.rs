//! Files to typed columns. Numbers are read as exact decimals, never through a float.
//!
//! ```
//! use trommel_table::{Column, Format, Numbers, Table};
//!
//! let table = Table::parse("name,weight\nhelm,2.5\nboots,3\n", Format::Csv)?;
//! let Column::Numbers { numbers, .. } = table.column(1)? else { panic!("weights are numbers") };
//! assert_eq!(numbers, Numbers::Decimals { digits: vec![25, 30], scale: 1 });
//! # Ok::<(), trommel_table::Error>(())
//! ```
//!
//! The feature `xlsx`, which is on by default, reads workbooks.

mod cells;
mod column;
mod data;
mod delimited;
mod error;
pub mod examples;
mod export;
mod file;
mod grid;
mod header;
mod json;
mod keys;
mod matrix;
mod moment;
mod notation;
mod number;
mod table;
#[cfg(feature = "xlsx")]
mod workbook;

pub use column::{Column, Numbers};
pub use data::{CellType, Contents, Data};
pub use error::Error;
pub use export::Export;
pub use file::{Format, LARGEST_FILE, decode, file_and_part, read_text};
pub use grid::MOST_CELLS;
pub use keys::Keys;
pub use matrix::Matrix;
pub use moment::Moment;
pub use notation::Remark;
pub use number::Number;
pub use table::Table;
