//! From the IR to other IR, or to facts about it.

pub mod bounds;
pub mod differentiate;
pub mod forms;
pub mod link;
pub mod lost_gradient;
pub mod overflow;
pub(crate) mod unify;
