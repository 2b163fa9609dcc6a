//! From the IR to other IR, or to facts about it.
//!
//! `#[op]` runs these passes on one op, whose callees and constants it can't see. For a GPU the same passes
//! run on the op and on all that it calls, at known dtypes, in [`link`].

pub mod bounds;
mod dead_code;
pub mod demand;
pub mod dependence;
pub mod differentiate;
mod flatten;
pub mod forms;
pub mod hoist;
pub mod link;
pub mod lost_gradient;
pub mod overflow;
pub mod pullback;
pub mod rows;
mod share;
mod specialise;
mod structures;
mod type_variables;

pub use share::share_subexpressions;
