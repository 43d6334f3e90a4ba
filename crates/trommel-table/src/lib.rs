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

mod column;
mod data;
mod delimited;
mod file;
mod grid;
mod json;
mod keys;
mod matrix;
mod notation;
mod number;
mod table;
mod workbook;

pub use column::{Column, Numbers};
pub use data::{CellType, Contents, Data};
pub use file::{Error, Format, LARGEST_FILE, decode, file_and_part, read_text};
pub use keys::Keys;
pub use matrix::Matrix;
pub use notation::Remark;
pub use number::Number;
pub use table::Table;
