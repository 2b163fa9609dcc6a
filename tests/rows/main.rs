//! Row ops, against plain Rust and closed forms. Each op that is declared here also has its generated tests.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod accuracy;
mod calls;
mod hard;
mod language;
mod memory;
mod models;
mod order;
