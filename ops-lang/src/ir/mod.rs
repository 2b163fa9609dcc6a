//! The one form that all stages read.
//!
//! It borrows everything, so that `#[op]` can write it out as a `static`.

pub(crate) mod builder;
mod code;
mod compound;
pub(crate) mod dtype;
pub mod form;
mod op;
mod primitive;
mod signature;
pub mod storage;
pub mod uses;

pub use code::{Block, Call, Expr, Field, Function, Loop, Range, Stmt, Subject, Value};
pub use compound::{Access, Grouping, Key, Kind, Structure, TableLeaf};
pub use op::{Columns, Constant, Op, RowLoop, Rule};
pub use primitive::{Derivative, Divisor, Literal, Primitive, Reduction, Slope, Typing};
pub use signature::{Arg, Class, Role, Signature, Type};
