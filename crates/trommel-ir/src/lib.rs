//! Trommel's one intermediate representation.
//!
//! Values live in a [`Graph`]: pure, typed, shared and folded as they are built, each with sound [`Bounds`].
//! A [`Kernel`] adds effects to a graph, as a tree of statements over memories. What an op means is stated
//! once, in the table behind [`Op`]; the [`Interpreter`] is the reference for every back end.
//!
//! This crate knows nothing of devices, files or search.
//!
//! ```
//! use trommel_ir::{Bounds, Graph, Interpreter, Op, Type, Value};
//!
//! let mut graph = Graph::default();
//! let x = graph.input(0, Type::I64, Bounds::int(0, 9));
//! let square = graph.binary(Op::Mul, x, x);
//! assert_eq!(graph.bounds(square), Bounds::int(0, 81));
//!
//! let mut interpreter = Interpreter::new(&graph, &[square]);
//! interpreter.run(&[Value::int(7)]);
//! assert_eq!(interpreter.output(0).as_int(), 49);
//! ```

mod arrays;
mod bounds;
mod branch;
mod build;
pub mod conformance;
pub mod elementary;
mod evaluate;
mod events;
mod graph;
mod interpret;
mod kernel;
mod lockstep;
mod op;
mod print;
mod simplify;
mod storage;
mod streamline;
mod transplant;
mod types;
mod verify;

pub use bounds::Bounds;
pub use evaluate::{Compiled, Compiler, Evaluator};
pub use graph::{Graph, Loop, Node, NodeId, Table, Turns};
pub use interpret::Interpreter;
pub use kernel::{
    Access, Builtin, Divergence, Host, Kernel, KernelBuilder, KernelInterpreter, Memory, MemoryId, Stage, Statement,
    Update, VariableId, Varyings,
};
pub use lockstep::Lockstep;
pub use op::{NEAR, Op, Signature};
pub use print::listing;
pub use storage::{Buffer, Filling, Storage};
pub use streamline::streamlined;
pub use transplant::transplant;
pub use types::{Type, Value};
pub use verify::{Invalid, Verified, verify_graph};
