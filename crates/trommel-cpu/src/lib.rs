//! Compiles Trommel's IR to native vector code at run time, with no compiler on the user's machine.
//!
//! A [`Blueprint`] says what one lane computes in one step. Its [`Routine`] runs many steps on all the lanes of a
//! vector: 16 with AVX-512 and 8 with AVX2, from this crate's own x86 emitter, and 4 on any other processor, from
//! Cranelift. Within WebAssembly it is a module of WebAssembly, with 4 lanes. Lanes that loop differently are masked.
//!
//! A whole kernel, with its memories and barriers, becomes a [`Shader`] in the same way, or a [`Procedure`] if one
//! thread runs it alone. This crate knows nothing of models.
//!
//! ```
//! use trommel_cpu::{Blueprint, Routine, Width};
//! use trommel_ir::Op;
//!
//! // Counts, for a limit in each lane, the squares that are below it.
//! let mut blueprint = Blueprint { fixed: 1, stepped: 1, is_shared: true, ..Blueprint::default() };
//! let [limit, x] = [0, 1].map(|number| blueprint.graph.word_input(number));
//! let square = blueprint.graph.binary(Op::Mul, x, x);
//! blueprint.counted.push(blueprint.graph.binary(Op::Lt, square, limit));
//!
//! let routine = Routine::compile(blueprint, Width::widest())?;
//! let mut runner = routine.runner();
//! runner.fixed_mut()[..2].copy_from_slice(&[10, 30]);
//! runner.run(6, &[1, 2, 3, 4, 5, 6], &mut []);
//! assert_eq!(runner.counts()[..2], [3, 5]);
//! # Ok::<(), trommel_cpu::Error>(())
//! ```

#![cfg_attr(not(feature = "native"), allow(dead_code, reason = "only the code generators read a program"))]

mod builder;
mod coroutine;
mod elementary;
mod expand;
mod fusion;
mod host;
#[cfg(all(feature = "native", not(target_family = "wasm")))]
mod jit;
mod kernel;
mod lower;
#[cfg(all(feature = "native", not(target_family = "wasm")))]
mod portable;
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only the x86 emitter asks some things of it"))]
mod program;
mod routine;
#[cfg(feature = "native")]
mod scalar;
#[cfg(all(feature = "native", target_family = "wasm"))]
mod wasm;
mod width;
#[cfg(all(feature = "native", target_arch = "x86_64"))]
mod x86;

pub use kernel::{Procedure, Shader};
pub use routine::{Blueprint, Error, Mark, Routine, Runner};
pub use width::Width;

/// What compiles a graph to scalar code, for an [`Evaluator`](trommel_ir::Evaluator), if this crate can.
#[cfg(feature = "native")]
pub const SCALAR_COMPILER: Option<trommel_ir::Compiler> = Some(scalar::compile);
/// What compiles a graph to scalar code, for an [`Evaluator`](trommel_ir::Evaluator), if this crate can.
#[cfg(not(feature = "native"))]
pub const SCALAR_COMPILER: Option<trommel_ir::Compiler> = None;
