//! The Trommel model language: text and tables in, a [`Problem`](trommel_space::Problem) out.
//!
//! Functions are inlined and arrays unrolled, so a model becomes one graph of scalars. Each value carries a second,
//! bool node that says whether it is a fault. The language is described in `docs/language.md`.
//!
//! ```
//! use trommel_lang::{Datum, Model, Overrides};
//!
//! let model = Model::from_text("pick x from 3..9\nshow square = x * x", &Overrides::default())?;
//! assert_eq!(model.problem().space.size(), 6);
//! let values = model.reporter().report(&[2]).unwrap();
//! assert_eq!(model.shows()[0].of(&values), [Datum::Int(25)]);
//! # Ok::<(), trommel_lang::Diagnostic>(())
//! ```

mod compile;
mod diagnostic;
mod hints;
mod joining;
mod limits;
mod members;
mod model;
mod naming;
mod overrides;
mod recipe;
mod report;
mod script;
mod survey;
mod syntax;

pub use diagnostic::Diagnostic;
pub use joining::Joined;
pub use members::Members;
pub use model::Model;
pub use overrides::Overrides;
pub use recipe::Recipe;
pub use report::{Datum, Field, ItemType, Overrun, Reporter, Writing};
pub use script::{Input, InputKind, Script};
#[doc(hidden)]
pub use {report::Plain, survey::Choices, survey::Survey};
