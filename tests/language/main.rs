//! The language, from the side of someone who declares ops.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod bodies;
mod chain_rule;
mod fuzz;
mod gradients;
mod large;
mod names;
mod no_false_alarms;
mod passes;
mod powers;
mod requirements;
