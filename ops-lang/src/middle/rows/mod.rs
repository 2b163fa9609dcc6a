//! Ops that reduce along a row, and the sums of every backward pass.
//!
//! A body is cut at its reductions into elementwise segments ([`outline`]), which is all that a macro can do, and all
//! that rustc compiles. Once callees can be seen, they are joined into one flat [`Program`], and a reverse sweep over
//! that gives the backward pass. A call runs it in one or more stages, each by a [`Schedule`].

mod inline;
mod link;
pub mod outline;
mod program;
mod routine;
mod schedule;
pub mod segment;
mod stages;
mod steps;
mod sweep;
pub mod uniformity;
mod varying;

pub use program::{Operand, Operation, Output, Program, Slot, Step, Store};
pub use routine::{Builtin, Routine, RoutineKind};
pub use schedule::{Pass, Schedule};
pub use stages::Use;
