//! The language, from the side of someone who declares ops.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod bodies;
mod fuzz;
mod gradients;
mod names;
mod no_false_alarms;
mod powers;
